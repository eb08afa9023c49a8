"""What the body touches, found from its pose: Bullet has no contacts yet after a reset."""

import math

from railgrind.common.compiled.boxtree import next_near
from railgrind.common.compiled.kernels import law, subroutine
from railgrind.common.compiled.vectors import (
    Vector,
    clamp,
    dot,
    load,
    norm,
    store,
    subtract,
    unit,
)
from railgrind.courses.circuits.walls import nearest_walls
from railgrind.courses.ground import Ground, touch_floor
from railgrind.courses.pieces import Touch, is_surely_clear, touch_piece
from railgrind.sim.body import (
    MOST_GROUND_CONTACTS,
    RESTING_SPEED,
    Body,
    Contact,
    ContactKind,
    State,
)
from railgrind.sim.character.surfaces import SUPPORT_GAP
from railgrind.sim.character.sweep import Colliders
from railgrind.sim.geometry import Geometry, ground_in

_CONTACT_RELEASE = 0.01  # m of clearance that ends a contact, so that one graze is one hit
_NEAR = 0.12  # m of clearance within which a wall counts as near
_FORESIGHT = 1.1  # ticks of travel within which walls are looked for
_FLUSH = 1e-5  # m; mesh files hold single precision
_TIE = 1e-9  # m


@law
def touch_of(contact: Contact) -> Touch:
    return Touch(contact.distance, load(contact.point), load(contact.normal), load(contact.face))


@law
def gather_ground(body: Body, ground: Ground) -> None:
    """Begin the body's contacts anew, with the places where it touches the ground."""
    centre, reach = load(body.position), body.config.physics.radius + SUPPORT_GAP
    body.contact_count = 0
    if body.state == State.GRIND:
        return
    floor = touch_floor(ground, centre)
    if floor.distance <= reach:
        _add(body, floor, ContactKind.GROUND)
    row = next_near(ground.tree, len(ground.pieces), -1, centre, reach)
    while row >= 0:
        if not is_surely_clear(ground.pieces[row], centre, centre, reach):
            touch = touch_piece(ground.pieces[row], centre)
            if touch.distance <= reach:
                _offer(body, touch)
        row = next_near(ground.tree, len(ground.pieces), row, centre, reach)


@law
def gather_walls(body: Body, geometry: Geometry) -> None:
    """Add the places where it touches a circuit's walls, and note how near those are."""
    centre, radius = load(body.position), body.config.physics.radius
    walls = geometry.walls[:0] if body.state == State.GRIND else geometry.walls
    reach = max(_NEAR, _FORESIGHT * norm(load(body.reported_velocity)) * body.config.physics.dt)
    places = nearest_walls(walls, geometry.wall_tree, centre, radius + reach)
    body.wall_clearance = min(places[0][0] - radius, reach) if len(walls) else 0.0
    clearance = min(places[0][0], _distance_to_steep(body)) - radius
    body.touching_wall = clearance < (_CONTACT_RELEASE if body.touching_wall else 0.0)
    body.wall_nearness = clamp(1.0 - clearance / _NEAR, 0.0, 1.0) ** 2
    for distance, point in places:
        if 0.0 < distance < radius:
            normal = unit(subtract(centre, point))
            _add(body, Touch(distance, point, normal, normal), ContactKind.WALL)


@law
def colliders_near(body: Body, geometry: Geometry, travel: float) -> Colliders:
    """What the body may meet in its next `travel` metres."""
    walls = geometry.walls if body.wall_clearance <= travel else geometry.walls[:0]
    return Colliders(ground_in(geometry), walls, geometry.wall_tree)


@law
def _distance_to_steep(body: Body) -> float:
    """Of the steep ground that counts as a wall. An edge that the body falls past does not."""
    nearest = math.inf
    for k in range(body.contact_count if body.steep_is_wall else 0):
        contact: Contact = body.contacts[k]
        closing = -dot((contact.normal[0], contact.normal[1], 0.0), load(body.last_velocity))
        if contact.kind == ContactKind.STEEP and (closing > RESTING_SPEED or body.touching_wall):
            nearest = min(nearest, contact.distance)
    return nearest


@subroutine
def _offer(body: Body, touch: Touch) -> None:
    """Keep only local minima of the distance, so that no seam can kick the body."""
    for k in range(body.contact_count):
        if _hides(touch_of(body.contacts[k]), touch):
            return
    offered, body.contact_count = body.contact_count, 0
    for k in range(offered):
        kept = touch_of(body.contacts[k])
        if not _hides(touch, kept):
            _add(body, kept, ContactKind.GROUND)
    if body.contact_count < MOST_GROUND_CONTACTS:
        _add(body, touch, ContactKind.GROUND)
        return
    farthest = 0
    for k in range(body.contact_count):
        if body.contacts[k].distance > body.contacts[farthest].distance:
            farthest = k
    if touch.distance < body.contacts[farthest].distance:
        _write(body.contacts[farthest], touch, ContactKind.GROUND)


@law
def _hides(first: Touch, second: Touch) -> bool:
    """Whether `second` is no nearer, and on or behind the plane of `first`."""
    if abs(first.distance - second.distance) <= _TIE:
        is_nearer = first.face[2] >= second.face[2]
    else:
        is_nearer = first.distance < second.distance
    return is_nearer and _height_over(first, second.point) <= _FLUSH


@law
def _height_over(touch: Touch, point: Vector) -> float:
    return dot(subtract(point, touch.point), touch.normal)


@law
def _add(body: Body, touch: Touch, kind: ContactKind) -> None:
    _write(body.contacts[body.contact_count], touch, kind)
    body.contact_count += 1


@law
def _write(contact: Contact, touch: Touch, kind: ContactKind) -> None:
    contact.distance, contact.kind = touch.distance, kind.value
    store(contact.point, touch.point)
    store(contact.normal, touch.normal)
    store(contact.face, touch.face)

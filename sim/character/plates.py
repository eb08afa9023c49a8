"""How Bullet resolves each contact: as a plate, turned so that it cannot launch the body."""

import math
from typing import NamedTuple

from railgrind.common.compiled.kernels import law, subroutine
from railgrind.common.compiled.vectors import (
    UP,
    ZERO,
    Vector,
    add,
    advance,
    dot,
    horizontal,
    load,
    norm,
    scale,
    store,
)
from railgrind.controllers.ground import in_surface
from railgrind.courses.ground import Ground
from railgrind.courses.pieces import is_on_face
from railgrind.sim.body import (
    SLOP,
    SOLVER_ITERATIONS,
    Body,
    Contact,
    ContactKind,
    is_landing,
)
from railgrind.sim.character.contacts import touch_of
from railgrind.sim.character.surfaces import SUPPORT_GAP, resting_height

_SETTLED = 0.01  # m/s that the last iteration of the solver may still add
_SQUARE = 0.005  # the sine of a lean too slight to matter
_WALL_LIKE = 0.33  # the sine of a slope from which a level push is at most three times the dip
_DEEPEST_PLATE = 0.9  # radii; a plate pushes the wrong way once the centre is behind it
# Bullet keeps an old contact that still lines up, as it would when a plate is turned right round.
_OFF_CENTRE = (0.11, 0.07, 0.13)  # m


class Forecast(NamedTuple):
    """What Bullet's solver will make of the body's contacts, before it moves the body on."""

    centre: Vector
    velocity: Vector  # m/s
    is_settled: bool  # by its last iteration


@law
def runs_at(contact: Contact, velocity: Vector) -> bool:
    closing: float = -(contact.normal[0] * velocity[0] + contact.normal[1] * velocity[1])
    return closing > 1e-9


@law
def shape_plates(body: Body, ground: Ground) -> None:
    centre, radius = load(body.position), body.config.physics.radius
    is_falling = not body.supported or is_landing(body)
    had_plates, body.plate_count = body.plate_count > 0, 0
    for k in range(body.contact_count):
        contact: Contact = body.contacts[k]
        touch, depth = touch_of(contact), radius - contact.distance
        if contact.kind < ContactKind.STEEP:
            is_floor = ground.has_floor and touch.point[2] == 0.0 and touch.normal == UP
            contact.has_plate = depth > 0.0 and is_falling and not is_floor  # Bullet has the floor
            if contact.has_plate and contact.kind == ContactKind.LEDGE:
                rest = resting_height(touch, centre, radius, body.config.ground.step_height)
                _set_plate(body, contact, UP, rest - centre[2])
        else:
            contact.has_plate = depth > 0.0 and not body.is_wedged  # those would fight each other
            if body.supported or _flies_at_ledge(body, contact):
                _stand_upright(body, contact)
        if contact.has_plate and contact.distance <= 0.0:
            _set_plate(body, contact, load(contact.normal), radius)
        if contact.has_plate and contact.kind != ContactKind.WALL:
            aside = in_surface(_OFF_CENTRE, load(contact.normal))
            store(contact.point, add(load(contact.point), aside))
        body.plate_count += contact.has_plate
    body.colliders_changed |= had_plates or body.plate_count > 0


@subroutine
def resolve_plates(body: Body, ground: Ground, velocity: Vector) -> Forecast:
    """By the same projected Gauss-Seidel as Bullet's, over the plates and the floor."""
    radius, push = body.config.physics.radius, ZERO
    floor_depth = radius - body.position[2] if ground.has_floor else 0.0
    floor_push = floor_impulse = more_push = more_impulse = 0.0
    count = body.contact_count if body.plate_count else 0
    for k in range(count):
        body.contacts[k].push = body.contacts[k].impulse = 0.0
    for _ in range(SOLVER_ITERATIONS if count else 1):
        more_push = more_impulse = 0.0
        if floor_depth > 0.0:
            push, floor_push, _ = _solved(push, UP, floor_depth - SLOP, floor_push)
            velocity, floor_impulse, _ = _solved(velocity, UP, 0.0, floor_impulse)
        for k in range(count):
            contact: Contact = body.contacts[k]
            if contact.has_plate:
                normal, depth = load(contact.normal), radius - SLOP - contact.distance
                push, contact.push, added = _solved(push, normal, depth, contact.push)
                more_push += added
                velocity, contact.impulse, added = _solved(velocity, normal, 0.0, contact.impulse)
                more_impulse += added
    is_settled = more_push <= SUPPORT_GAP and more_impulse <= _SETTLED
    return Forecast(add(load(body.position), push), velocity, is_settled)


@law
def _solved(
    vector: Vector, normal: Vector, least: float, total: float
) -> tuple[Vector, float, float]:
    """Bring the part along `normal` to `least`, by a `total` that is never negative.

    Gives the vector, the new total and the change in it.
    """
    added = max(least - dot(vector, normal), -total)
    return advance(vector, normal, added), total + added, added


@law
def is_across_plates(body: Body, move: Vector) -> bool:
    """Whether `move` has a part across any plate, either way."""
    for k in range(body.contact_count):
        contact: Contact = body.contacts[k]
        if contact.has_plate and abs(dot(move, load(contact.normal))) > SLOP:
            return True
    return False


@law
def withdraw_plates(body: Body) -> None:
    body.colliders_changed |= body.plate_count > 0
    body.plate_count = 0
    for k in range(body.contact_count):
        body.contacts[k].has_plate = False


@law
def _flies_at_ledge(body: Body, contact: Contact) -> bool:
    """Whether a flight has run into the edge of a high ledge, and has not just fallen onto it."""
    touch = touch_of(contact)
    is_top_edge = not is_on_face(touch) and touch.normal[2] > 0.0
    is_ahead = runs_at(contact, load(body.velocity))
    return is_top_edge and is_ahead and _has_run_into(body, contact, horizontal(touch.normal))


@law
def _has_run_into(body: Body, contact: Contact, share: float) -> bool:
    """Whether a level move could dip so deep, where the normal has this `share` across the move."""
    physics, depth = body.config.physics, body.config.physics.radius - contact.distance
    return depth <= 2 * norm(load(body.velocity)) * physics.dt * share


@law
def _stand_upright(body: Body, contact: Contact) -> None:
    """Make a wall square to the ground, so that it neither lifts the body nor presses it down."""
    touch, radius = touch_of(contact), body.config.physics.radius
    lean = dot(touch.normal, load(body.ground_normal))
    if abs(lean) <= _SQUARE or not contact.has_plate:
        return
    across = in_surface(touch.normal, load(body.ground_normal))
    share, depth = norm(across), radius - touch.distance
    # What lies nearly underfoot would fling the body away. The next move lifts it out instead.
    contact.has_plate = share > _WALL_LIKE or (share > 0.01 and _has_run_into(body, contact, share))
    if contact.has_plate:
        push = depth / share
        if not is_on_face(touch):  # an edge is cleared sooner than a face with its normal
            off_edge = math.sqrt(radius**2 - (touch.distance * lean) ** 2) - touch.distance * share
            push = min(push, 2 * off_edge)
        _set_plate(body, contact, scale(across, 1.0 / share), push)


@law
def _set_plate(body: Body, contact: Contact, normal: Vector, depth: float) -> None:
    radius = body.config.physics.radius
    contact.distance = radius - min(depth, _DEEPEST_PLATE * radius)
    store(contact.point, advance(load(body.position), normal, -contact.distance))
    store(contact.normal, normal)

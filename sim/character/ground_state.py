"""The ground state: whether a body is supported, by what, and with what velocity it goes on."""

import math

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
    subtract,
    unit,
)
from railgrind.controllers.ground import in_surface, redirected, surface_speed
from railgrind.courses.ground import Ground
from railgrind.sim.body import RESTING_SPEED, Body, Contact, ContactKind, State, body_up, sag_of
from railgrind.sim.character.contacts import colliders_near, gather_ground, gather_walls, touch_of
from railgrind.sim.character.penetration import find_clear_sphere, follow
from railgrind.sim.character.plates import runs_at, shape_plates
from railgrind.sim.character.stance import Stance, stance_of, take_stance
from railgrind.sim.character.step_up import is_step
from railgrind.sim.character.surfaces import (
    SUPPORT_GAP,
    is_overhead,
    is_smooth,
    is_walkable,
    resting_height,
)
from railgrind.sim.character.sweep import Colliders, along_planes, collide_and_slide
from railgrind.sim.geometry import Geometry, ground_in

_PROBE = 2 * SUPPORT_GAP  # m that a wedged body is tried downward
_RATTLE = 2.0  # times gravity · dt², within which the bottom of a pit catches the body
_DEEPEST_SLOPE = 0.15  # radii; a wall can push a walking body a little way into rising ground
_UPRIGHT = 1e-3  # sine of the lean up to which a face is a wall, and no slope


@law
def update_ground_state(body: Body, geometry: Geometry, is_placed: bool) -> None:
    """From a new report, work out the body's contacts, its support and its velocity."""
    ground, before = ground_in(geometry), UP if is_placed else load(body.ground_normal)
    velocity = subtract(load(body.reported_velocity), load(body.carry))
    # Only a user's own body or force can lift it off the ground that it walks on.
    is_walking = body.is_walking and (
        body.plate_count > 0 or dot(velocity, before) <= RESTING_SPEED
    )
    if is_walking:
        velocity = _turned_into(velocity, before, load(body.foothold.normal), False)
        before = load(body.foothold.normal)
    body.supported, body.is_wedged = is_walking and body.keeps_foothold, False
    if not body.supported:
        centre = load(body.position)
        take_stance(body, Stance(centre, advance(centre, UP, -body.config.physics.radius), UP))
    gather_ground(body, ground)
    _classify(body, ground, velocity)
    gather_walls(body, geometry)
    if not body.supported and body.state != State.GRIND:
        _land(body, velocity, is_placed)
        if not body.supported and body.contact_count and body_up(body)[2] > 0.99:
            _wedge(body, colliders_near(body, geometry, math.inf), velocity)
        if body.supported:
            velocity = _turned_into(velocity, before, load(body.foothold.normal), not is_placed)
    if body.supported and body.plate_count > 0:
        velocity = _held_to(velocity, load(body.foothold.normal), body.run_speed)
    store(body.velocity, velocity)
    store(body.ground_normal, load(body.foothold.normal))
    is_flying = not (body.supported or body.state == State.GRIND)
    body.is_deflected = is_flying and (body.is_deflected or _is_held_off(body))
    shape_plates(body, ground)


@law
def _is_held_off(body: Body) -> bool:
    """Whether it touches a steep slope, or hangs still on an edge that it is pressed against."""
    is_still = norm(load(body.velocity)) < RESTING_SPEED
    for k in range(body.contact_count):
        contact: Contact = body.contacts[k]
        is_steep = _UPRIGHT < contact.face[2] < body.config.ground.slope_cosine
        if is_steep or (is_still and contact.normal[2] > _UPRIGHT):
            return True
    return False


@law
def _held_to(velocity: Vector, normal: Vector, most: float) -> Vector:
    """Contacts on two sides can turn a fall into a run, but not one faster than `most` m/s."""
    speed = surface_speed(velocity, normal)
    if speed <= most + 1e-9:
        return velocity
    return advance(velocity, in_surface(velocity, normal), most / speed - 1.0)


@law
def _turned_into(velocity: Vector, before: Vector, normal: Vector, lands: bool) -> Vector:
    """The velocity that goes on in a new surface, with the speed that it had in the old one."""
    if normal == before:
        return velocity
    speed, falling = surface_speed(velocity, before), dot(velocity, before)
    if lands:  # a fall is not turned into speed, so hopping downhill gains nothing
        speed, falling = min(speed, surface_speed(velocity, normal)), dot(velocity, normal)
    return advance(
        redirected(in_surface(velocity, before), speed, normal), normal, min(falling, 0.0)
    )


@law
def _classify(body: Body, ground: Ground, velocity: Vector) -> None:
    radius, limits = body.config.physics.radius, body.config.ground
    has_headroom = True
    for k in range(body.contact_count):
        has_headroom = has_headroom and not is_overhead(load(body.contacts[k].normal))
    for k in range(body.contact_count):
        contact: Contact = body.contacts[k]
        touch = touch_of(contact)
        # A walking body would have been lifted onto it by now, if there were a way up.
        depth = radius - touch.distance if body.supported else 0.0
        is_refused = depth > _DEEPEST_SLOPE * radius and horizontal(touch.normal) > 1e-9
        if is_smooth(ground, touch, velocity, radius, limits) and not is_refused:
            continue
        # In the air, an edge that the body is leaving or merely falls past is no ledge.
        may_step = body.supported or horizontal(touch.normal) < 1e-9 or runs_at(contact, velocity)
        may_step = may_step and touch.normal[2] > (-1e-6 if body.supported else 1e-6)
        may_step = may_step and depth <= SUPPORT_GAP
        may_step = may_step and (has_headroom or horizontal(touch.normal) < 1e-9)
        is_ledge = may_step and is_step(ground, touch, stance_of(body), radius, limits)
        contact.kind = ContactKind.LEDGE.value if is_ledge else ContactKind.STEEP.value


@law
def _land(body: Body, velocity: Vector, is_placed: bool) -> None:
    """Rest on the nearest ground or ledge that the feet reach and the body is not leaving."""
    centre, radius = load(body.position), body.config.physics.radius
    nearest = radius * body_up(body)[2] + SUPPORT_GAP
    for k in range(body.contact_count):
        contact: Contact = body.contacts[k]
        is_ground = contact.kind == ContactKind.GROUND
        normal = load(contact.normal) if is_ground else UP
        is_leaving = dot(velocity, normal) > RESTING_SPEED and not is_placed
        if contact.kind < ContactKind.STEEP and contact.distance <= nearest and not is_leaving:
            most = radius if is_ground else body.config.ground.step_height
            rest = (centre[0], centre[1], resting_height(touch_of(contact), centre, radius, most))
            take_stance(body, Stance(rest, load(contact.point), normal))
            body.supported, nearest = True, contact.distance


@subroutine
def _wedge(body: Body, colliders: Colliders, velocity: Vector) -> None:
    """Rest on any number of faces that hold the body up together, as in a slot or a pit."""
    clear = follow(body, colliders, find_clear_sphere(body, colliders), load(body.position)).end
    radius, limits = body.clear_radius, body.config.ground
    if radius == 0.0:
        return
    reach = _PROBE + _RATTLE * sag_of(body) * body.config.physics.dt
    below = advance(clear, UP, -100 * reach)  # so far that no slide gets there
    _, planes, is_caught = collide_and_slide(colliders, clear, below, radius, ZERO, _PROBE)
    # In a groove it may slide on, so there the force that bears it must be a walkable slope's.
    normal = unit(add(along_planes(scale(UP, -1.0), planes), UP))
    is_in_groove = not is_caught and planes[1] != ZERO and is_walkable(normal, limits)
    if not (is_caught or is_in_groove):
        # Each push out of a dip lifts the body, so in a steep pit it could rattle for ever.
        clear, planes, is_caught = collide_and_slide(colliders, clear, below, radius, ZERO, reach)
        is_caught &= max(planes[0][2], planes[1][2], planes[2][2]) < limits.slope_cosine
    normal = normal if is_in_groove else UP
    if (is_caught or is_in_groove) and dot(velocity, normal) <= RESTING_SPEED:
        take_stance(body, Stance(clear, advance(clear, planes[0], -radius), normal))
        store(body.clear_centre, clear)
        body.supported = body.is_wedged = True

"""What a body's contacts mean: whether it is supported, and with what velocity it goes on."""

from railgrind.common.compiled.kernels import law, subroutine
from railgrind.common.compiled.vectors import (
    UP,
    Vector,
    advance,
    cross,
    dot,
    horizontal,
    load,
    square_to,
    store,
    subtract,
    unit,
)
from railgrind.controllers.ground import in_surface, redirected, surface_speed
from railgrind.courses.ground import Ground
from railgrind.sim.body import RESTING_SPEED, Body, Contact, ContactKind, State, body_up, is_landing
from railgrind.sim.character.contacts import gather_ground, gather_walls, touch_of
from railgrind.sim.character.plates import runs_at, shape_plates
from railgrind.sim.character.snap import (
    SUPPORT_GAP,
    Stance,
    is_low,
    is_overhead,
    is_smooth,
    is_walkable,
    resting_height,
)
from railgrind.sim.geometry import Geometry, ground_in

_DEEPEST_SLOPE = 0.15  # radii; a wall can push a carried body a little way into rising ground


@law
def stance_of(body: Body) -> Stance:
    hold = body.foothold
    return Stance(load(hold.centre), load(hold.point), load(hold.normal))


@law
def take_stance(body: Body, stance: Stance) -> None:
    store(body.foothold.centre, stance.centre)
    store(body.foothold.point, stance.point)
    store(body.foothold.normal, stance.normal)


@law
def find_support(body: Body, geometry: Geometry, is_placed: bool) -> None:
    """From a new report, work out the body's contacts, its support and its velocity."""
    ground, before = ground_in(geometry), UP if is_placed else load(body.ground_normal)
    velocity = subtract(load(body.reported_velocity), load(body.carry))
    # Only a user's own body or force can lift it off the ground that it is carried along.
    is_carried = body.is_carried and (
        body.plate_count > 0 or dot(velocity, before) <= RESTING_SPEED
    )
    if is_carried:
        velocity = _turned_into(velocity, before, load(body.foothold.normal), False)
        before = load(body.foothold.normal)
    body.supported, is_wedged = is_carried and body.keeps_foothold, False
    if not body.supported:
        centre = load(body.position)
        take_stance(body, Stance(centre, advance(centre, UP, -body.config.physics.radius), UP))
    gather_ground(body, ground)
    _classify(body, ground, velocity)
    gather_walls(body, geometry)
    if not body.supported and body.state != State.GRIND:
        is_wedged = not _land(body, velocity, is_placed) and _wedge(body, velocity)
        if body.supported:
            velocity = _turned_into(velocity, before, load(body.foothold.normal), not is_placed)
    if body.supported and body.plate_count > 0:
        velocity = _held_to(velocity, load(body.foothold.normal), body.run_speed)
    store(body.velocity, velocity)
    store(body.ground_normal, load(body.foothold.normal))
    body.is_jammed = body.supported and ((is_wedged and is_landing(body)) or _is_squeezed(body))
    shape_plates(body, ground)


@law
def _held_to(velocity: Vector, normal: Vector, most: float) -> Vector:
    """Contacts on two sides can turn a fall into a run, but not one faster than `most` m/s."""
    speed = surface_speed(velocity, normal)
    if speed <= most + 1e-9:
        return velocity
    return advance(velocity, in_surface(velocity, normal), most / speed - 1.0)


@law
def _is_squeezed(body: Body) -> bool:
    """Whether it is pressed into two walls that no push along the ground would clear."""
    radius, normal = body.config.physics.radius, load(body.ground_normal)
    for i in range(body.contact_count):
        for j in range(i):
            first: Contact = body.contacts[i]
            second: Contact = body.contacts[j]
            one, other = (
                in_surface(load(first.normal), normal),
                in_surface(load(second.normal), normal),
            )
            if (
                min(first.surface, second.surface) >= ContactKind.STEEP
                and first.distance + second.distance < 2 * radius - SUPPORT_GAP
                and dot(unit(one), unit(other)) < -0.5
            ):
                return True
    return False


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
    radius, footing = body.config.physics.radius, body.config.ground
    has_headroom = True
    for k in range(body.contact_count):
        has_headroom = has_headroom and not is_overhead(load(body.contacts[k].normal))
    for k in range(body.contact_count):
        contact: Contact = body.contacts[k]
        touch = touch_of(contact)
        # A carried body would have been lifted onto it by now, if there were a way up.
        depth = radius - touch.distance if body.supported else 0.0
        is_refused = depth > _DEEPEST_SLOPE * radius and horizontal(touch.normal) > 1e-9
        if is_smooth(ground, touch, radius, footing) and not is_refused:
            continue
        # In the air, an edge that the body is leaving or merely falls past is no ledge.
        may_step = body.supported or horizontal(touch.normal) < 1e-9 or runs_at(contact, velocity)
        may_step = may_step and touch.normal[2] > (-1e-6 if body.supported else 1e-6)
        may_step = may_step and depth <= SUPPORT_GAP
        may_step = may_step and (has_headroom or horizontal(touch.normal) < 1e-9)
        is_ledge = may_step and is_low(ground, touch, stance_of(body), radius, footing)
        contact.surface = ContactKind.LEDGE.value if is_ledge else ContactKind.STEEP.value


@law
def _land(body: Body, velocity: Vector, is_placed: bool) -> bool:
    """Rest on the nearest ground or ledge that the feet reach and the body is not leaving."""
    centre, radius = load(body.position), body.config.physics.radius
    nearest = radius * body_up(body)[2] + SUPPORT_GAP
    for k in range(body.contact_count):
        contact: Contact = body.contacts[k]
        normal = load(contact.normal) if contact.surface == ContactKind.GROUND else UP
        is_leaving = dot(velocity, normal) > RESTING_SPEED and not is_placed
        if contact.surface < ContactKind.STEEP and contact.distance <= nearest and not is_leaving:
            rest = (centre[0], centre[1], resting_height(touch_of(contact), centre, radius))
            take_stance(body, Stance(rest, load(contact.point), normal))
            body.supported, nearest = True, contact.distance
    return body.supported


@subroutine
def _wedge(body: Body, velocity: Vector) -> bool:
    """Rest between contacts that hold the body up together, as in a slot or a steep pit."""
    count = body.contact_count if body_up(body)[2] > 0.99 else 0
    for i in range(count):
        if body.contacts[i].surface == ContactKind.WALL:  # they come last, and are no ground
            break
        first = load(body.contacts[i].normal)
        for j in range(i + 1, count):
            second = load(body.contacts[j].normal)
            groove = unit(cross(first, second))
            normal = square_to(UP, groove)
            holds = min(_turn(first, normal, groove), _turn(normal, second, groove)) > 0.0
            holds = holds and is_walkable(normal, body.config.ground)
            for k in range(j + 1, count):
                if _surround_up(first, second, load(body.contacts[k].normal)):
                    holds, normal = True, UP
            if holds and dot(velocity, normal) <= RESTING_SPEED:
                take_stance(body, Stance(load(body.position), load(body.contacts[i].point), normal))
                body.supported = True
                return True
    return False


@law
def _turn(start: Vector, end: Vector, axis: Vector) -> float:
    return dot(cross(start, end), axis)


@law
def _surround_up(a: Vector, b: Vector, c: Vector) -> bool:
    """Whether straight up is a mix of the three directions."""
    sense = _turn(a, b, c)
    return min(_turn(a, b, UP) * sense, _turn(b, c, UP) * sense, _turn(c, a, UP) * sense) > 0.0

"""What a body's contacts mean: whether it is supported, and how Bullet is to resolve each."""

from railgrind.common.compiled.kernels import law, subroutine
from railgrind.common.compiled.vectors import (
    UP,
    Vector,
    advance,
    cross,
    dot,
    horizontal,
    load,
    norm,
    scale,
    square_to,
    store,
    subtract,
    unit,
)
from railgrind.controllers.ground import in_surface, redirected, surface_speed
from railgrind.courses.ground import Ground
from railgrind.courses.pieces import is_on_face
from railgrind.sim.body import Body, Contact, State, Surface, body_up
from railgrind.sim.contact import gather_ground, gather_walls, touch_of
from railgrind.sim.footing import (
    SUPPORT_GAP,
    Stance,
    is_low,
    is_smooth,
    is_walkable,
    resting_height,
)
from railgrind.sim.geometry import Geometry, ground_in

RESTING_SPEED = 1e-3  # m/s into or off a surface that still count as resting on it
_SQUARE = 0.005  # the sine of a lean too slight to matter
_DEEPEST_PLATE = 0.9  # radii; a plate pushes the wrong way once the centre is behind it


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
def is_landing(body: Body) -> bool:
    """Whether the ground has yet to stop what is left of a fall."""
    return dot(load(body.velocity), load(body.ground_normal)) < -RESTING_SPEED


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
    store(body.velocity, velocity)
    store(body.ground_normal, load(body.foothold.normal))
    _shape_plates(body, ground, is_wedged)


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
    for k in range(body.contact_count):
        contact: Contact = body.contacts[k]
        touch = touch_of(contact)
        if is_smooth(ground, touch, radius, footing):
            continue
        # In the air, an edge that the body is leaving or merely falls past is no ledge.
        may_step = body.supported or horizontal(touch.normal) < 1e-9 or _runs_at(contact, velocity)
        may_step = may_step and touch.normal[2] > (-1e-6 if body.supported else 1e-6)
        is_ledge = may_step and is_low(ground, touch, stance_of(body), radius, footing)
        contact.surface = Surface.LEDGE.value if is_ledge else Surface.STEEP.value


@law
def _runs_at(contact: Contact, velocity: Vector) -> bool:
    closing: float = -(contact.normal[0] * velocity[0] + contact.normal[1] * velocity[1])
    return closing > 1e-9


@law
def _land(body: Body, velocity: Vector, is_placed: bool) -> bool:
    """Rest on the nearest ground or ledge that the feet reach and the body is not leaving."""
    centre, radius = load(body.position), body.config.physics.radius
    nearest = radius * body_up(body)[2] + SUPPORT_GAP
    for k in range(body.contact_count):
        contact: Contact = body.contacts[k]
        normal = load(contact.normal) if contact.surface == Surface.GROUND else UP
        is_leaving = dot(velocity, normal) > RESTING_SPEED and not is_placed
        if contact.surface < Surface.STEEP and contact.distance <= nearest and not is_leaving:
            rest = (centre[0], centre[1], resting_height(touch_of(contact), centre, radius))
            take_stance(body, Stance(rest, load(contact.point), normal))
            body.supported, nearest = True, contact.distance
    return body.supported


@subroutine
def _wedge(body: Body, velocity: Vector) -> bool:
    """Rest between contacts that hold the body up together, as in a slot or a steep pit."""
    count = body.contact_count if body_up(body)[2] > 0.99 else 0
    for i in range(count):
        if body.contacts[i].surface == Surface.WALL:  # they come last, and are no ground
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


@law
def _shape_plates(body: Body, ground: Ground, is_wedged: bool) -> None:
    """Turn each contact into the plate that Bullet gets. No plate may launch the body."""
    centre, radius = load(body.position), body.config.physics.radius
    is_falling = not body.supported or is_landing(body)
    had_plates, body.plate_count = body.plate_count > 0, 0
    for k in range(body.contact_count):
        contact: Contact = body.contacts[k]
        touch, depth = touch_of(contact), radius - contact.distance
        if contact.surface < Surface.STEEP:
            is_floor = ground.has_floor and touch.point[2] == 0.0 and touch.normal == UP
            contact.has_plate = depth > 0.0 and is_falling and not is_floor  # Bullet has the floor
            if contact.has_plate and contact.surface == Surface.LEDGE:
                _set_plate(body, contact, UP, resting_height(touch, centre, radius) - centre[2])
        else:
            contact.has_plate = depth > 0.0
            is_high_ledge = not is_on_face(touch) and touch.normal[2] > 0.0
            if (body.supported and not (is_wedged and is_falling)) or (
                not body.supported and is_high_ledge and _runs_at(contact, load(body.velocity))
            ):
                _stand_upright(body, contact)
        if contact.has_plate and contact.distance <= 0.0:
            _set_plate(body, contact, load(contact.normal), radius)
        body.plate_count += contact.has_plate
    body.colliders_changed |= had_plates or body.plate_count > 0


@law
def _stand_upright(body: Body, contact: Contact) -> None:
    """Make a wall square to the ground, so that it neither lifts the body nor presses it down."""
    normal, ground_normal = load(contact.normal), load(body.ground_normal)
    if abs(dot(normal, ground_normal)) > _SQUARE:
        across = in_surface(normal, ground_normal)
        share, depth = norm(across), body.config.physics.radius - contact.distance
        contact.has_plate &= share > 0.01
        if contact.has_plate:
            _set_plate(body, contact, scale(across, 1.0 / share), depth / share)


@law
def _set_plate(body: Body, contact: Contact, normal: Vector, depth: float) -> None:
    radius = body.config.physics.radius
    contact.distance = radius - min(depth, _DEEPEST_PLATE * radius)
    store(contact.point, advance(load(body.position), normal, -contact.distance))
    store(contact.normal, normal)

"""What the simulation adds to a command: the carry, which the next reading takes off again.

It keeps a supported body on the ground, as a rail's constraint keeps a rider on its path, and it
stops a fast body where its centre would otherwise pass through a surface.
"""

import math

from railgrind.common.compiled.boxtree import next_near
from railgrind.common.compiled.kernels import law, subroutine
from railgrind.common.compiled.vectors import (
    UP,
    ZERO,
    Vector,
    add,
    advance,
    dot,
    load,
    mix,
    norm,
    scale,
    store,
    subtract,
    unit,
)
from railgrind.controllers.ground import climb_of, in_surface, redirected, surface_speed
from railgrind.courses.circuits.walls import nearest_walls
from railgrind.courses.ground import cast_ray, touch_floor, touch_ground
from railgrind.courses.pieces import touch_piece
from railgrind.sim.body import Body, State, is_landing, on_foot
from railgrind.sim.character.ground_state import stance_of, take_stance
from railgrind.sim.character.snap import SLOP, SUPPORT_GAP, Stance, is_walkable, next_stance
from railgrind.sim.character.solver import (
    after_contacts,
    jam_correction,
    withdraw_plates,
    would_meet_plates,
)
from railgrind.sim.geometry import Geometry, ground_in

_STRIDE = 0.7  # radii; a longer move is looked at in parts
_MARGIN = 0.1  # radii; a move that ends this near to a surface counts as crossing it


@law
def guided(body: Body, geometry: Geometry, command: Vector) -> Vector:
    """The velocity that Bullet gets for a `command`."""
    physics, normal = body.config.physics, load(body.ground_normal)
    sag = physics.gravity * physics.dt  # m/s that Bullet takes off before it moves the body
    store(body.carry, ZERO)
    body.is_carried = (
        on_foot(body) and not body.is_jammed and dot(command, normal) <= sag * normal[2]
    )
    if body.plate_count > 0:
        net = command if body.is_carried else advance(command, UP, -sag)
        command = add(command, jam_correction(body, net))
    body.run_speed = surface_speed(command, normal) if on_foot(body) else math.inf
    body.keeps_foothold = body.is_carried
    if body.is_carried:
        return _along_ground(body, geometry, command)
    falling = advance(command, UP, -sag)
    if body.state == State.GRIND or not (_is_fast(body, falling) or _is_pressed(body, geometry)):
        return command
    start, falling = after_contacts(body, falling)
    reach = norm(falling) * physics.dt + physics.radius
    if not _is_anything_near(geometry, start, reach):
        return command
    held_back = scale(_detour(body, geometry, start, falling), 1.0 / physics.dt)
    if norm(held_back) < 1e-8:
        return command
    # In free flight gravity, too, acts only for the part of the tick in which the body moves.
    unused = norm(held_back) / norm(falling) if body.contact_count == 0 else 0.0
    store(body.carry, advance(held_back, UP, -sag * unused))
    return add(command, held_back)


@law
def _along_ground(body: Body, geometry: Geometry, command: Vector) -> Vector:
    physics, normal = body.config.physics, load(body.ground_normal)
    run, against_gravity = in_surface(command, normal), scale(UP, physics.gravity * physics.dt)
    if len(geometry.pieces) == 0 and not _is_fast(body, command):
        return command  # there is only the floor
    start, sliding = after_contacts(body, run)
    detour = _detour(body, geometry, start, in_surface(sliding, normal))
    is_on_floor = geometry.facts[0].ground and body.position[2] <= physics.radius + SUPPORT_GAP
    sinking = subtract(subtract(command, run), against_gravity)
    is_held = (is_on_floor or is_landing(body)) and not _is_fast(body, sinking)
    if is_held and dot(detour, normal) <= SUPPORT_GAP:
        # Bullet's own contact holds the body up, so only the slope's pull is made up for.
        detour, run = in_surface(detour, normal), command
        against_gravity = in_surface(against_gravity, normal)
    elif would_meet_plates(body, detour):
        # Bullet cannot tell the carry from the run, so this once the plates are resolved here.
        withdraw_plates(body)
        detour, run = add(detour, subtract(start, load(body.position))), in_surface(sliding, normal)
    if norm(detour) > 1e-10:
        store(body.carry, scale(detour, 1.0 / physics.dt))
    return add(add(run, load(body.carry)), against_gravity)


@law
def _is_fast(body: Body, velocity: Vector) -> bool:
    """Whether one tick could take the centre through a surface that it has not touched yet."""
    return norm(velocity) * body.config.physics.dt >= body.config.physics.radius - SLOP


@law
def _is_pressed(body: Body, geometry: Geometry) -> bool:
    """Whether being pushed out of one piece of ground could take it into another."""
    return body.plate_count > 0 and len(geometry.pieces) > 0


@subroutine
def _detour(body: Body, geometry: Geometry, start: Vector, velocity: Vector) -> Vector:
    """Metres from where `velocity` would take the body in this tick to where it is to end up."""
    radius, dt, footing = body.config.physics.radius, body.config.physics.dt, body.config.ground
    ground, speed, stance = ground_in(geometry), norm(velocity), stance_of(body)
    straight, push = advance(start, velocity, dt), subtract(start, load(body.position))
    may_cross = _is_fast(body, velocity) or _is_pressed(body, geometry)
    # Pushes from two sides add up, and nothing is known of what lies a radius away.
    centre = start = advance(start, unit(push), -max(norm(push) - (1.0 - _MARGIN) * radius, 0.0))
    if body.is_carried:  # a wall may have pushed it aside, so its height is the foothold's
        height = stance.centre[2] + climb_of(subtract(start, stance.centre), stance.normal)
        centre = (start[0], start[1], height)
    strides = max(math.ceil(speed * dt / (_STRIDE * radius)), 1)
    is_pushed = norm(push) > SUPPORT_GAP
    for stride in range(strides):
        move, is_buried = scale(velocity, dt / strides), False
        plane = stance.normal if body.keeps_foothold else ZERO
        # Unless it was pushed, all that the body touches at the start has been resolved.
        rest = scale(move, float(strides - stride))
        if (
            may_cross
            and (stride > 0 or is_pushed)
            and _would_cross(geometry, centre, rest, plane, radius)
        ):
            break
        stance = Stance(centre, stance.point, stance.normal)
        centre = add(centre, move)
        if body.keeps_foothold:
            holds, reached = next_stance(ground, stance, move, radius, footing)
            if holds:
                stance, centre = reached, reached.centre
                velocity = redirected(velocity, speed, stance.normal)
            else:
                # The ground may have ended under the foot of a wall, and not at a drop.
                below = cast_ray(ground, centre, scale(stance.normal, -1.0), radius - 2 * SLOP)
                is_buried = below.distance < radius and not is_walkable(below.normal, footing)
                body.keeps_foothold = is_buried
                stance = Stance(centre, stance.point, stance.normal)
        if is_buried:
            break
    take_stance(body, stance)
    return subtract(centre, straight)


@law
def short_of_crossing(geometry: Geometry, start: Vector, end: Vector, radius: float) -> Vector:
    """`end`, or where on the way there the centre must stop so as not to pass through anything."""
    strides = math.ceil(norm(subtract(end, start)) / (_STRIDE * radius))
    for stride in range(strides):
        centre = mix(start, end, stride / strides)
        if _would_cross(geometry, centre, subtract(end, centre), ZERO, radius):
            return centre
    return end


@law
def _is_anything_near(geometry: Geometry, centre: Vector, reach: float) -> bool:
    (to_wall, _), _ = nearest_walls(geometry.walls, geometry.wall_tree, centre, reach)
    return min(to_wall, touch_ground(ground_in(geometry), centre, reach).distance) <= reach


@subroutine
def _would_cross(
    geometry: Geometry, centre: Vector, move: Vector, plane: Vector, radius: float
) -> bool:
    """Whether a further `move` takes the centre past something that the sphere is pressed into.

    For a body on the ground, `plane` is that ground's normal, and passing over counts too.
    """
    ground, reach = ground_in(geometry), radius - SUPPORT_GAP
    floor = touch_floor(ground, centre)
    first, second = nearest_walls(geometry.walls, geometry.wall_tree, centre, reach)
    for distance, point in ((floor.distance, floor.point), first, second):
        if distance < reach and _passes(centre, move, point, plane, radius):
            return True
    row = next_near(ground.tree, len(ground.pieces), -1, centre, reach)
    while row >= 0:
        touch = touch_piece(ground.pieces[row], centre)
        if touch.distance < reach and _passes(centre, move, touch.point, plane, radius):
            return True
        row = next_near(ground.tree, len(ground.pieces), row, centre, reach)
    return False


@law
def _passes(centre: Vector, move: Vector, point: Vector, plane: Vector, radius: float) -> bool:
    away = in_surface(subtract(centre, point), plane)
    closing = -dot(move, unit(away))
    return closing > 1e-9 and norm(away) - closing < _MARGIN * radius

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
    norm,
    scale,
    store,
    subtract,
)
from railgrind.controllers.ground import climb_of, in_surface, redirected
from railgrind.courses.ground import cast_ray, touch_floor, touch_ground
from railgrind.courses.pieces import touch_piece
from railgrind.sim.body import Body, Contact, State, on_foot
from railgrind.sim.footing import SLOP, SUPPORT_GAP, Stance, is_walkable, next_stance
from railgrind.sim.geometry import Geometry, ground_in
from railgrind.sim.support import is_landing, stance_of, take_stance
from railgrind.sim.walls import nearest_walls

_STRIDE = 0.7  # radii; a longer move is looked at in parts
_SOLVER_ITERATIONS = 8


@law
def guided(body: Body, geometry: Geometry, command: Vector) -> Vector:
    """The velocity that Bullet gets for a `command`."""
    physics, normal = body.config.physics, load(body.ground_normal)
    sag = physics.gravity * physics.dt  # m/s that Bullet takes off before it moves the body
    store(body.carry, ZERO)
    body.is_carried = on_foot(body) and dot(command, normal) <= sag * normal[2]
    body.keeps_foothold = body.is_carried
    if body.is_carried:
        return _along_ground(body, geometry, command)
    falling = advance(command, UP, -sag)
    if body.state == State.GRIND or not _is_fast(body, falling):
        return command
    start, falling = _after_contacts(body, falling)
    reach = norm(falling) * physics.dt + physics.radius
    if _is_anything_near(geometry, start, reach):
        store(body.carry, scale(_detour(body, geometry, start, falling), 1.0 / physics.dt))
    return add(command, load(body.carry))


@law
def _along_ground(body: Body, geometry: Geometry, command: Vector) -> Vector:
    physics, normal = body.config.physics, load(body.ground_normal)
    run, against_gravity = in_surface(command, normal), scale(UP, physics.gravity * physics.dt)
    if len(geometry.pieces) == 0 and not _is_fast(body, run):
        return command  # there is only the floor
    start, sliding = _after_contacts(body, run)
    detour = _detour(body, geometry, start, in_surface(sliding, normal))
    is_on_floor = geometry.facts[0].ground and body.position[2] <= physics.radius + SUPPORT_GAP
    if (is_on_floor or is_landing(body)) and dot(detour, normal) <= SUPPORT_GAP:
        # Bullet's own contact holds the body up, so only the slope's pull is made up for.
        detour, run = in_surface(detour, normal), command
        against_gravity = in_surface(against_gravity, normal)
    if norm(detour) > 1e-10:
        store(body.carry, scale(detour, 1.0 / physics.dt))
    return add(add(run, load(body.carry)), against_gravity)


@law
def _is_fast(body: Body, velocity: Vector) -> bool:
    """Whether one tick could take the centre through a surface that it has not touched yet."""
    return norm(velocity) * body.config.physics.dt >= body.config.physics.radius


@subroutine
def _after_contacts(body: Body, velocity: Vector) -> tuple[Vector, Vector]:
    """The position and velocity that Bullet will go on from once it has resolved the plates."""
    radius, push = body.config.physics.radius, ZERO
    for _ in range(_SOLVER_ITERATIONS if body.contact_count else 0):
        for k in range(body.contact_count):
            contact: Contact = body.contacts[k]
            is_floor = contact.point[2] == 0.0 and contact.distance < radius
            if contact.has_plate or is_floor:
                normal, depth = load(contact.normal), radius - SLOP - contact.distance
                push = advance(push, normal, max(depth - dot(push, normal), 0.0))
                velocity = advance(velocity, normal, max(-dot(velocity, normal), 0.0))
    return add(load(body.position), push), velocity


@subroutine
def _detour(body: Body, geometry: Geometry, start: Vector, velocity: Vector) -> Vector:
    """Metres from where `velocity` would take the body in this tick to where it is to end up."""
    radius, dt, footing = body.config.physics.radius, body.config.physics.dt, body.config.ground
    ground, speed, stance = ground_in(geometry), norm(velocity), stance_of(body)
    straight, is_fast, centre = advance(start, velocity, dt), _is_fast(body, velocity), start
    if body.is_carried:  # a wall may have pushed it aside, so its height is the foothold's
        height = stance.centre[2] + climb_of(subtract(start, stance.centre), stance.normal)
        centre = (start[0], start[1], height)
    strides = max(math.ceil(speed * dt / (_STRIDE * radius)), 1)
    for stride in range(1, strides + 1):
        move, is_buried = scale(velocity, dt / strides), False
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
        rest = scale(velocity, dt * (strides - stride) / strides)
        plane = stance.normal if body.keeps_foothold else ZERO
        if is_buried or (is_fast and _would_cross(geometry, centre, rest, plane, radius)):
            break
    take_stance(body, stance)
    return subtract(centre, straight)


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
        if distance < reach and _passes(centre, move, point, plane):
            return True
    row = next_near(ground.tree, len(ground.pieces), -1, centre, reach)
    while row >= 0:
        touch = touch_piece(ground.pieces[row], centre)
        if touch.distance < reach and _passes(centre, move, touch.point, plane):
            return True
        row = next_near(ground.tree, len(ground.pieces), row, centre, reach)
    return False


@law
def _passes(centre: Vector, move: Vector, point: Vector, plane: Vector) -> bool:
    away = in_surface(subtract(centre, point), plane)
    return dot(add(away, move), away) < 0.0

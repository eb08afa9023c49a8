"""A body's states on a rail: its capture, each tick of its grind, and its exit."""

from railgrind.common.compiled.kernels import kernel, law
from railgrind.common.compiled.records import Table
from railgrind.common.compiled.rotations import forward_of, frame_yaw, load_rotation
from railgrind.common.compiled.vectors import (
    UP,
    ZERO,
    Vector,
    add,
    advance,
    dot,
    load,
    scale,
    store,
    subtract,
)
from railgrind.controllers.air import angular_velocity, is_jump
from railgrind.controllers.constants import TIMER_ROUNDING
from railgrind.rails.capture import find_capture
from railgrind.rails.constraint import (
    carrying_velocities,
    dismount,
    hold_back,
    join_at_level,
    may_jump_off,
    mount,
    travel,
)
from railgrind.rails.grind import lean_at, next_vertical, read_input
from railgrind.rails.path import Frame, Network, Path, frame_at, on_path
from railgrind.sim.body import Body, State, TickLog, feet_of, pose_of
from railgrind.sim.riders import is_taken, room_ahead


@law
def try_capture(body: Body, field: Table, rails: Network, has_ziplines: bool) -> bool:
    ride, pose, velocity = body.ride, pose_of(body), load(body.velocity)
    falling_back = ride.jumped_off and body.state == State.FALL
    barred = ride.rail if ride.cooldown > TIMER_ROUNDING and not falling_back else -1
    was, feet, facing = load(body.last_feet), feet_of(body), forward_of(pose.orientation)
    found = find_capture(rails, False, was, feet, facing, velocity, barred)
    if has_ziplines:
        grip = advance(pose.position, UP, body.config.grind.hang_depth)
        was = add(was, subtract(grip, feet))
        overhead = find_capture(rails, True, was, grip, facing, velocity, barred)
        found = overhead if overhead.distance < found.distance else found
    if found.rail < 0 or is_taken(field, found.rail, rails.paths[found.rail], found.s):
        return False
    _, ride.rail, ride.s, ride.direction = found
    path: Path = rails.paths[ride.rail]
    ride.hanging, frame = path.hang, frame_at(rails.samples, path, ride.s, ride.direction)
    mount(ride, frame, pose, velocity, body.config.grind, body.config.physics)
    body.state, body.colliders_changed = State.GRIND, True
    return True


@kernel
def put_on_rail(
    bodies: Table, seat: int, rails: Network, rail: int, s: float, level: int, boost: float
) -> None:
    """Make a body of a new scene a rider at a speed level, with `boost` m/s."""
    body: Body = bodies[seat]
    path: Path = rails.paths[rail]
    ride, frame = body.ride, frame_at(rails.samples, path, s, 1.0)
    body.state, ride.rail, ride.s, ride.direction = State.GRIND, rail, s, 1.0
    ride.hanging = path.hang
    pose = join_at_level(ride, frame, level, boost, body.config.grind, body.config.physics)
    store(body.position, pose.position)
    store(body.reported_velocity, scale(frame.tangent, ride.speed))
    for axis in range(4):
        body.orientation[axis] = pose.orientation[axis]


@law
def ride_on(
    body: Body, field: Table, velocity: Vector, frame: Frame, rails: Network, log: TickLog
) -> tuple[Vector, Vector]:
    """Carry out a commanded `velocity` on the rail; returns the linear and angular one for Bullet.

    The part along the tangent moves `s`, and a part along the rail's up is a jump.
    """
    ride, grind, physics = body.ride, body.config.grind, body.config.physics
    path: Path = rails.paths[ride.rail]
    ride.speed = dot(velocity, frame.tangent)
    log.rail, log.start, log.end = ride.rail, ride.s, ride.s
    if body.racing.meets_head_on:
        body.state = State.FALL
        return _leave(body, path, ZERO, False, log)
    if may_jump_off(ride, path, grind) and is_jump(velocity, frame.up, body.config.jump):
        if ride.hanging:  # a jump only lets go
            body.state = State.FALL
            return _leave(body, path, scale(frame.tangent, ride.speed), False, log)
        start_jump(body, frame.up, 0.0)
        return _leave(body, path, velocity, True, log)
    hold_back(ride, room_ahead(body, field, path) / physics.dt)
    log.end, exits = travel(ride, path, rails, log.entered, physics.dt)
    ride.s = on_path(path, log.end)
    frame = frame_at(rails.samples, path, ride.s, ride.direction)
    if exits:
        body.state = State.FALL
        return _leave(body, path, scale(frame.tangent, ride.speed), False, log)
    level, sideways = read_input(body.intent, frame_yaw(frame.tangent, frame.up))
    ride.vertical = next_vertical(ride.vertical, level, grind, physics.dt)
    ride.lean = lean_at(rails.samples, path, ride.s, ride.direction, sideways, grind)
    ride.elapsed += physics.dt
    return carrying_velocities(ride, frame, pose_of(body), grind, physics)


@law
def start_jump(body: Body, direction: Vector, climb: float) -> None:
    body.state, body.jump_elapsed, body.jump_climb = State.JUMP, 0.0, climb
    store(body.jump_direction, direction)
    body.tally.jumps += 1


@law
def _leave(
    body: Body, path: Path, velocity: Vector, jumped: bool, log: TickLog
) -> tuple[Vector, Vector]:
    dismount(body.ride, path, jumped)
    body.colliders_changed = log.exited = True
    return velocity, angular_velocity(load_rotation(body.orientation), 0.0, body.config.physics.dt)

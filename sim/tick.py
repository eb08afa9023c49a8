"""One tick, on either side of Bullet's step.

`command_field`: choose the state, let the client make a command, let the server correct it.
`read_stepped`: take in what Bullet reports, and see what that means on the course.
"""

import math

import numpy as np
from numpy.typing import NDArray

from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.records import Table
from railgrind.common.compiled.rotations import forward_of, frame_yaw, load_rotation, up_of
from railgrind.common.compiled.vectors import UP, ZERO, Vector, advance, horizontal, load, store
from railgrind.common.schema import Floats
from railgrind.controllers.air import angular_velocity, is_ground_jump, jump_is_over
from railgrind.controllers.command import Command
from railgrind.controllers.ground import climb_of
from railgrind.controllers.server import (
    Rules,
    Verdict,
    accepted,
    strict_in_air,
    strict_on_ground,
    turn_rule,
)
from railgrind.controllers.tilt import lean_tilt, next_tilt, tilt_target
from railgrind.rails.constraint import in_core_phase, may_jump_off
from railgrind.rails.path import Network, Path, frame_at
from railgrind.rails.server import forget_boost, strict_on_rail
from railgrind.sim.body import (
    Body,
    State,
    TickLog,
    air_acceleration_of,
    feet_of,
    may_jump_from_ground,
    motion_of,
    on_foot,
    sag_of,
)
from railgrind.sim.character.ground_state import update_ground_state
from railgrind.sim.character.move import move
from railgrind.sim.character.penetration import forget_clear_sphere
from railgrind.sim.client import command_off_rail, command_on_rail
from railgrind.sim.geometry import Geometry
from railgrind.sim.progress.update import locate, update_progress
from railgrind.sim.riders import find_head_ons, take_turn
from railgrind.sim.riding import ride_on, start_jump, try_capture

Cheats = NDArray[np.int64]  # one for each seat of a scene

_STILL = 1e-3  # m/s


@law
def command_field(
    field: Table,
    geometry: Geometry,
    world_gravity: float,
    cheats: Cheats,
    rules: int,
    logs: Table,
    velocities: Floats,
) -> None:
    """Fill `velocities` with each body's linear and angular one. All arrays go by seat."""
    racers = len(field)
    for seat in range(racers):
        _begin_tick(field[seat], racers, logs[seat])
    for seat in range(racers):
        logs[seat].entered = _choose_state(field[seat], field, geometry)
    if racers > 1:
        find_head_ons(field, geometry.rails)
    for _ in range(racers):
        seat = take_turn(field)
        body: Body = field[seat]
        linear, angular = _velocities_of(body, field, geometry, cheats[seat], rules, logs[seat])
        for axis in range(3):
            velocities[seat, axis], velocities[seat, axis + 3] = linear[axis], angular[axis]
        # Bodies share a world, so each makes up the difference to its own gravity.
        physics = body.config.physics
        velocities[seat, 2] += (world_gravity - physics.gravity) * physics.dt


@law
def _begin_tick(body: Body, racers: int, log: TickLog) -> None:
    log.rail, log.exited, log.gained = -1, False, 0.0
    body.racing.has_moved = False
    if racers > 1 and body.tally.stopped and not body.racing.is_out:
        body.racing.is_out = body.colliders_changed = True


@law
def _velocities_of(
    body: Body, field: Table, geometry: Geometry, cheat: int, rules: int, log: TickLog
) -> tuple[Vector, Vector]:
    """The linear and angular velocity for Bullet."""
    if body.racing.is_out:  # it stays where it ended
        _record(accepted(Command(ZERO, 0.0)), log)
        return (0.0, 0.0, sag_of(body)), ZERO
    if body.state == State.GRIND:
        linear, angular = _move_on_rail(body, field, geometry.rails, cheat, rules, log)
    else:
        linear, angular = _move_off_rail(body, cheat, rules, log)
    linear = move(body, geometry, linear)
    store(body.last_feet, feet_of(body))
    store(body.last_velocity, load(body.velocity))
    return linear, angular


@law
def _choose_state(body: Body, field: Table, geometry: Geometry) -> bool:
    """Returns whether a rail captured the body. Jumps and exits follow from the command."""
    if body.state == State.GRIND or body.racing.is_out:
        return False
    config, dt = body.config, body.config.physics.dt
    body.ride.cooldown -= dt
    if body.state == State.JUMP:
        body.jump_elapsed += dt
        if not _jump_has_ended(body):
            return False
    if body.supported:
        body.jump_wait = body.jump_wait - dt if on_foot(body) else config.jump.ground_time
        body.ride.jumped_off = False
    body.state = _resting_state(body)
    has_ziplines = geometry.facts[0].has_ziplines
    return config.grind.path_constraint and try_capture(body, field, geometry.rails, has_ziplines)


@law
def _jump_has_ended(body: Body) -> bool:
    # Only where a slope is involved can the ground catch up with a jump that still rises.
    if body.supported and (body.jump_climb != 0.0 or body.ground_normal[2] < 1.0):
        return True
    velocity = advance(load(body.velocity), UP, -body.jump_climb)
    direction, config = load(body.jump_direction), body.config
    return jump_is_over(velocity, direction, body.jump_elapsed, config.jump, config.physics.gravity)


@law
def _resting_state(body: Body) -> State:
    if not body.supported:
        return State.FALL
    still = horizontal(load(body.velocity)) < _STILL and body.intent.magnitude == 0.0
    return State.IDLE if still else State.LOCOMOTION


@law
def _move_off_rail(body: Body, cheat: int, rules: int, log: TickLog) -> tuple[Vector, Vector]:
    config, dt = body.config, body.config.physics.dt
    command = command_off_rail(body, cheat)
    motion, may_jump = motion_of(body), may_jump_from_ground(body)
    if rules == Rules.NONE:
        verdict = accepted(command)
    elif rules == Rules.TURN:
        verdict = turn_rule(command, motion, config.turning)
    elif on_foot(body):
        verdict = strict_on_ground(
            command, motion, may_jump, config.turning, config.gait, config.jump, dt
        )
    else:
        push = air_acceleration_of(body)
        verdict = strict_in_air(command, motion, push, config.turning, config.gait, config.jump, dt)
    _record(verdict, log)
    velocity, body.yaw_rate = verdict.command
    if on_foot(body) and is_ground_jump(velocity, motion.normal, config.jump):
        start_jump(body, motion.up, climb_of(velocity, motion.normal))
    target = tilt_target(body.intent, body.yaw, body.yaw_rate, config.tilt)
    body.tilt = next_tilt(body.tilt, target, config.tilt, dt)
    return velocity, angular_velocity(load_rotation(body.orientation), body.yaw_rate, dt)


@law
def _move_on_rail(
    body: Body, field: Table, rails: Network, cheat: int, rules: int, log: TickLog
) -> tuple[Vector, Vector]:
    ride, config = body.ride, body.config
    grind, dt = config.grind, config.physics.dt
    path: Path = rails.paths[ride.rail]
    frame = frame_at(rails.samples, path, ride.s, ride.direction)
    in_core, may_jump = in_core_phase(ride, grind), may_jump_off(ride, path, grind)
    verdict = accepted(command_on_rail(body, frame, in_core, may_jump, cheat))
    if rules == Rules.STRICT:
        verdict = strict_on_rail(
            verdict.command,
            frame,
            ride.speed,
            ride.server_boost,
            in_core,
            may_jump,
            grind,
            config.jump,
            dt,
        )
    _record(verdict, log)
    linear, angular = ride_on(body, field, verdict.command.velocity, frame, rails, log)
    if rules != Rules.STRICT:
        forget_boost(ride.server_boost, ride.speed, grind)
    body.yaw_rate = angular[2] if body.state == State.GRIND else 0.0
    body.tilt = next_tilt(body.tilt, lean_tilt(ride.lean, config.tilt), config.tilt, dt)
    return linear, angular


@law
def _record(verdict: Verdict, log: TickLog) -> None:
    log.reason, log.observed, log.limit = verdict.reason.value, verdict.observed, verdict.limit


@law
def read_stepped(body: Body, geometry: Geometry, report: Floats, log: TickLog) -> None:
    was_touching = body.touching_wall
    _take_report(body, report)
    update_ground_state(body, geometry, False)
    body.tick += 1
    if not body.tally.stopped:
        _count(body, geometry, was_touching, log)


@law
def read_placed(body: Body, geometry: Geometry, report: Floats, is_new: bool) -> None:
    """At the start of an episode, or after a user may have moved or pushed the body."""
    was_at, was_moving = load(body.position), load(body.reported_velocity)
    _take_report(body, report)
    has_moved = load(body.position) != was_at
    if not is_new:
        if not has_moved and load(body.reported_velocity) == was_moving:
            return
        body.is_walking, body.run_speed = False, math.inf
        store(body.carry, ZERO)
        forget_clear_sphere(body)
        body.route.may_rejoin |= has_moved
    update_ground_state(body, geometry, is_new)
    if is_new or has_moved:  # it did not travel the way there
        store(body.last_feet, feet_of(body))
    if is_new:
        if body.state != State.GRIND:
            body.state = _resting_state(body)
        locate(body, geometry)


@law
def _take_report(body: Body, report: Floats) -> None:
    for axis in range(3):
        body.position[axis] = report[axis]
        body.reported_velocity[axis], body.spin[axis] = report[7 + axis], report[10 + axis]
    for axis in range(4):
        body.orientation[axis] = report[3 + axis]
    orientation = load_rotation(body.orientation)
    body.yaw = frame_yaw(forward_of(orientation), up_of(orientation))


@law
def _count(body: Body, geometry: Geometry, was_touching: bool, log: TickLog) -> None:
    tally = body.tally
    tally.ticks += 1
    tally.grind_ticks += body.state == State.GRIND
    tally.wall_nearness += body.wall_nearness
    tally.wall_hits += body.touching_wall and not was_touching
    update_progress(body, geometry, log)

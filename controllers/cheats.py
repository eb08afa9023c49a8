"""Dishonest clients, for testing validation. Each changes only the command of an honest one."""

import math
from enum import IntEnum

from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.vectors import Vector, advance, dot, horizontal
from railgrind.controllers.air import air_gain, coasting, flying, pushed_forward
from railgrind.controllers.command import Command, Intent, Motion, with_velocity
from railgrind.controllers.ground import (
    climb_of,
    input_angle,
    laid_on,
    next_speed,
    running,
    steering_rate,
    surface_speed,
    turn_cap,
    velocity_toward,
    wanted_speed,
)
from railgrind.controllers.settings import Gait, Jump, Physics, Turning

_SPEED_GAIN = 1.5
_BURST_PERIOD = 2  # s
_BURST_SPEED = 90.0  # m/s for one tick, which steals 1.5 m at 60 Hz


class Cheat(IntEnum):
    NONE = 0
    SPEED = 1
    TURN = 2
    ACCELERATION = 3
    STRAFE = 4
    TELEPORT = 5
    FLY = 6
    RAIL_SPEED = 7


@law
def cheat_on_ground(
    cheat: int,
    honest: Command,
    motion: Motion,
    intent: Intent,
    turning: Turning,
    gait: Gait,
    dt: float,
) -> Command:
    angle = input_angle(intent, motion.yaw)
    speed = surface_speed(honest.velocity, motion.normal)
    if cheat == Cheat.TURN:
        return running(motion, speed, angle / dt, dt)
    if cheat == Cheat.STRAFE and intent.magnitude > 0.0:
        return Command(velocity_toward(intent.direction, speed, motion), honest.yaw_rate)
    if cheat == Cheat.SPEED or cheat == Cheat.ACCELERATION:
        reported = surface_speed(motion.velocity, motion.normal)
        speed = wanted_speed(intent, angle, turning, gait)
        if cheat == Cheat.SPEED:
            speed = next_speed(reported, _SPEED_GAIN * speed, gait, dt)
        rate = steering_rate(angle, turn_cap(max(reported, speed), turning), dt)
        return running(motion, speed, rate, dt)
    return honest


@law
def cheat_in_air(
    cheat: int,
    honest: Command,
    motion: Motion,
    intent: Intent,
    acceleration: float,
    turning: Turning,
    gait: Gait,
    jump: Jump,
    dt: float,
) -> Command:
    """A flight that gains no speed honestly gains none by a cheat either."""
    if cheat != Cheat.TURN and cheat != Cheat.SPEED and cheat != Cheat.ACCELERATION:
        return honest
    angle = input_angle(intent, motion.yaw)
    wanted = wanted_speed(intent, angle, turning, gait)
    if cheat == Cheat.SPEED:
        wanted *= _SPEED_GAIN
    if cheat == Cheat.ACCELERATION and acceleration > 0.0:
        acceleration = math.inf
    gain = air_gain(motion, wanted, acceleration, dt)
    if cheat == Cheat.TURN:
        return coasting(pushed_forward(motion, gain), angle / dt, dt)
    return flying(motion, gain, angle, turning, jump, dt)


@law
def cheat_off_rail(
    cheat: int,
    honest: Command,
    motion: Motion,
    intent: Intent,
    tick: int,
    jump: Jump,
    physics: Physics,
) -> Command:
    """The cheats that work alike on the ground and in the air."""
    x, y, z = honest.velocity
    if cheat == Cheat.FLY and intent.jump:
        return Command(
            (x, y, climb_of(honest.velocity, motion.normal) + jump.speed), honest.yaw_rate
        )
    if cheat == Cheat.TELEPORT and _follows_burst(tick + 1, physics):
        return Command(advance((x, y, z), _facing(motion), _BURST_SPEED), honest.yaw_rate)
    return honest


@law
def without_burst(
    cheat: int, motion: Motion, earlier: Vector, tick: int, physics: Physics
) -> Motion:
    """On the tick after a burst, a teleporter goes on from its `earlier` velocity."""
    after_burst = cheat == Cheat.TELEPORT and _follows_burst(tick, physics)
    if after_burst and horizontal(motion.velocity) > horizontal(earlier) + 1.0:
        burst = (motion.velocity[0] - earlier[0], motion.velocity[1] - earlier[1], 0.0)
        rising = motion.velocity[2] - climb_of(burst, motion.normal)
        return with_velocity(motion, (earlier[0], earlier[1], rising))
    return motion


@law
def cheat_on_rail(cheat: int, honest: Vector, tangent: Vector, max_speed: float) -> Vector:
    if cheat == Cheat.RAIL_SPEED:
        return advance(honest, tangent, _SPEED_GAIN * max_speed - dot(honest, tangent))
    return honest


@law
def _follows_burst(tick: int, physics: Physics) -> bool:
    return tick > 0 and tick % (_BURST_PERIOD * physics.tick_rate) == 0


@law
def _facing(motion: Motion) -> Vector:
    return laid_on((math.cos(motion.yaw), math.sin(motion.yaw), 0.0), 1.0, motion.normal)

"""Running: the faster the body goes, the wider it turns."""

import math

from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.vectors import Vector, advance, clamp, dot, norm, scale, unit, wrap
from railgrind.controllers.command import Command, Intent, Motion
from railgrind.controllers.constants import TURN
from railgrind.controllers.settings import Gait, Turning

_HALF_TURN_ROUNDING = 1e-9  # rad


@law
def in_surface(velocity: Vector, normal: Vector) -> Vector:
    """The part of a velocity that lies in the surface with this `normal`."""
    return advance(velocity, normal, -dot(velocity, normal))


@law
def surface_speed(velocity: Vector, normal: Vector) -> float:
    return norm(in_surface(velocity, normal))


@law
def climb_of(move: Vector, normal: Vector) -> float:
    """How much the surface rises under the level part of a move."""
    return -(normal[0] * move[0] + normal[1] * move[1]) / normal[2]


@law
def laid_on(level: Vector, speed: float, normal: Vector) -> Vector:
    """The velocity in the surface that, seen from above, points along the unit vector `level`."""
    climb = climb_of(level, normal)
    return scale((level[0], level[1], climb), speed / math.sqrt(1.0 + climb * climb))


@law
def redirected(velocity: Vector, speed: float, normal: Vector) -> Vector:
    """The velocity in the surface that, seen from above, points as `velocity` does."""
    return laid_on(unit((velocity[0], velocity[1], 0.0)), speed, normal)


@law
def turn_cap(speed: float, turning: Turning) -> float:
    """The fastest turn, in rad/s, at `speed` m/s."""
    return turning.base_rate / (1.0 + speed * turning.speed_decay)


@law
def speed_limit(yaw_rate: float, turning: Turning) -> float:
    """The highest speed, in m/s, at which a turn of `yaw_rate` rad/s is within the cap."""
    if abs(yaw_rate) > turning.base_rate:
        return 0.0
    if turning.speed_decay == 0.0 or yaw_rate == 0.0:
        return math.inf
    return (turning.base_rate / abs(yaw_rate) - 1.0) / turning.speed_decay


@law
def input_angle(intent: Intent, yaw: float) -> float:
    """The signed angle from facing to the input, in radians. Straight behind counts as left."""
    if intent.magnitude == 0.0:
        return 0.0
    angle = wrap(intent.direction - yaw, TURN)
    return math.pi if angle < _HALF_TURN_ROUNDING - math.pi else angle


@law
def cornering_brake(angle: float, turning: Turning) -> float:
    """The share of the gait's speed that is wanted while the input is `angle` rad off facing."""
    return 1.0 / (1.0 + abs(angle) * turning.brake_sensitivity)


@law
def wanted_speed(intent: Intent, angle: float, turning: Turning, gait: Gait) -> float:
    full = gait.sprint_speed if intent.sprint else gait.run_speed
    return cornering_brake(angle, turning) * intent.magnitude * full


@law
def next_speed(speed: float, wanted: float, gait: Gait, dt: float) -> float:
    """`speed` after one tick of speeding up or slowing toward `wanted`, in m/s."""
    return clamp(wanted, speed - gait.deceleration * dt, speed + gait.acceleration * dt)


@law
def steering_rate(angle: float, cap: float, dt: float) -> float:
    """The rate, in rad/s, that closes `angle` in one tick if `cap` allows."""
    return clamp(angle / dt, -cap, cap)


@law
def running(motion: Motion, speed: float, yaw_rate: float, dt: float) -> Command:
    """Turn, then move along the new facing."""
    return Command(velocity_toward(motion.yaw + yaw_rate * dt, speed, motion), yaw_rate)


@law
def velocity_toward(yaw: float, speed: float, motion: Motion) -> Vector:
    """`speed` m/s along the surface. The part into the surface stays Bullet's."""
    along = laid_on((math.cos(yaw), math.sin(yaw), 0.0), speed, motion.normal)
    return advance(along, motion.normal, dot(motion.velocity, motion.normal))


@law
def ground_command(
    motion: Motion, intent: Intent, turning: Turning, gait: Gait, dt: float
) -> Command:
    speed = surface_speed(motion.velocity, motion.normal)
    angle = input_angle(intent, motion.yaw)
    new_speed = next_speed(speed, wanted_speed(intent, angle, turning, gait), gait, dt)
    # Capping at the higher speed keeps an honest client legal while it speeds up.
    cap = turn_cap(max(speed, new_speed), turning)
    return running(motion, new_speed, steering_rate(angle, cap, dt), dt)

"""Jumping, falling and righting."""

import math

from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.rotations import (
    Quaternion,
    forward_of,
    frame_angles,
    from_angles,
    rotation_between,
    up_of,
)
from railgrind.common.compiled.vectors import (
    UP,
    Vector,
    add,
    advance,
    clamp,
    dot,
    horizontal,
    move_toward,
    scale,
    subtract,
    turned,
)
from railgrind.controllers.command import Command, Intent, Motion, with_velocity
from railgrind.controllers.ground import (
    climb_of,
    in_surface,
    input_angle,
    steering_rate,
    turn_cap,
    wanted_speed,
)
from railgrind.controllers.settings import Gait, Jump, Turning

_RIGHTING_RATE = math.pi / 0.4  # rad/s; upright from upside down in 0.4 s
_UPRIGHT = 1e-12  # sine of a tilt that is only rounding


@law
def air_turn_cap(speed: float, turning: Turning, jump: Jump) -> float:
    """The fastest turn in the air, in rad/s, at a horizontal `speed` in m/s."""
    return jump.air_control * turn_cap(speed, turning)


@law
def coasting(motion: Motion, yaw_rate: float, dt: float) -> Command:
    """Turn heading and facing together, keeping the speed. A take-off turns in its surface."""
    velocity = turned(motion.velocity, yaw_rate * dt)
    steeper = climb_of(subtract(velocity, motion.velocity), motion.normal)
    return Command(advance(velocity, UP, steeper), yaw_rate)


@law
def air_gain(motion: Motion, wanted: float, acceleration: float, dt: float) -> float:
    """The m/s by which one tick in the air raises the speed along the facing, toward `wanted`.

    The whole horizontal speed is not raised past `wanted` either, or sliding along a wall while
    facing it would gain without end.
    """
    if acceleration == 0.0:
        return 0.0
    along, aside, _ = turned(motion.velocity, -motion.yaw)
    most = math.sqrt(max(wanted * wanted - aside * aside, along * along))
    return clamp(min(wanted, most) - along, 0.0, acceleration * dt)


@law
def pushed_forward(motion: Motion, gain: float) -> Motion:
    """With `gain` m/s more along the facing."""
    if gain == 0.0:
        return motion
    return with_velocity(motion, add(motion.velocity, turned((gain, 0.0, 0.0), motion.yaw)))


@law
def air_command(
    motion: Motion,
    intent: Intent,
    acceleration: float,
    turning: Turning,
    gait: Gait,
    jump: Jump,
    dt: float,
) -> Command:
    """`acceleration` is `jump.air_acceleration`, or 0 in the tick of a take-off."""
    angle = input_angle(intent, motion.yaw)
    gain = air_gain(motion, wanted_speed(intent, angle, turning, gait), acceleration, dt)
    return flying(motion, gain, angle, turning, jump, dt)


@law
def flying(
    motion: Motion, gain: float, angle: float, turning: Turning, jump: Jump, dt: float
) -> Command:
    """Gain `gain` m/s along the facing, then steer toward an input `angle` rad off it."""
    pushed = pushed_forward(motion, gain)
    cap = air_turn_cap(max(horizontal(motion.velocity), horizontal(pushed.velocity)), turning, jump)
    return coasting(pushed, steering_rate(angle, cap, dt), dt)


@law
def taking_off(motion: Motion, jump: Jump) -> Motion:
    """The motion just after a push from the ground, which also stops what is left of a fall."""
    run = in_surface(motion.velocity, motion.normal)
    return with_velocity(motion, advance(run, motion.up, jump.speed))


@law
def is_jump(velocity: Vector, up: Vector, jump: Jump) -> bool:
    """Whether a commanded velocity is nearer to a jump along `up` than to none."""
    return jump.speed > 0.0 and dot(velocity, up) > jump.speed / 2


@law
def is_ground_jump(velocity: Vector, normal: Vector, jump: Jump) -> bool:
    """`is_jump`, for what a velocity rises by beyond the surface with this `normal`."""
    return is_jump(advance(velocity, UP, -climb_of(velocity, normal)), UP, jump)


@law
def jump_is_over(
    velocity: Vector, direction: Vector, elapsed: float, jump: Jump, gravity: float
) -> bool:
    """Jump becomes Fall when the body stops rising along `direction`, or its time (s) is up."""
    return dot(velocity, direction) <= 0.0 or elapsed >= jump.speed / gravity


@law
def angular_velocity(orientation: Quaternion, yaw_rate: float, dt: float) -> Vector:
    """The steering plus whatever rights the body, in rad/s. Righting leaves the yaw alone."""
    up = up_of(orientation)
    if horizontal(up) < _UPRIGHT and up[2] > 0.0:
        return (0.0, 0.0, yaw_rate)
    yaw, pitch, roll = frame_angles(forward_of(orientation), up)
    step = _RIGHTING_RATE * dt
    target = from_angles(
        yaw + yaw_rate * dt, move_toward(pitch, 0.0, step), move_toward(roll, 0.0, step)
    )
    return scale(rotation_between(orientation, target), 1.0 / dt)

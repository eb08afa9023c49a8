"""The client: it turns the input into a command, honestly or not."""

from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.rotations import frame_yaw
from railgrind.common.compiled.vectors import (
    UP,
    ZERO,
    advance,
    cross,
    horizontal,
    load,
    scale,
    turned,
)
from railgrind.controllers.air import air_command, taking_off
from railgrind.controllers.cheats import (
    cheat_in_air,
    cheat_off_rail,
    cheat_on_ground,
    cheat_on_rail,
    without_burst,
)
from railgrind.controllers.command import Command
from railgrind.controllers.ground import ground_command, redirected
from railgrind.rails.grind import clamped_boost, next_base, read_input, sloped_boost
from railgrind.rails.path import Frame
from railgrind.sim.body import Body, air_acceleration_of, may_jump_from_ground, motion_of, on_foot


@law
def command_off_rail(body: Body, cheat: int) -> Command:
    intent, config = body.intent, body.config
    physics, dt = config.physics, config.physics.dt
    if intent.is_raw:
        return _raw_command(body)
    motion = without_burst(cheat, motion_of(body), load(body.last_velocity), body.tick, physics)
    jumping = intent.jump and config.jump.speed > 0.0 and may_jump_from_ground(body)
    if on_foot(body) and not jumping:
        command = ground_command(motion, intent, config.turning, config.gait, dt)
        command = cheat_on_ground(cheat, command, motion, intent, config.turning, config.gait, dt)
    else:
        motion = taking_off(motion, config.jump) if jumping else motion
        push = 0.0 if jumping else air_acceleration_of(body)
        command = air_command(motion, intent, push, config.turning, config.gait, config.jump, dt)
        command = cheat_in_air(
            cheat, command, motion, intent, push, config.turning, config.gait, config.jump, dt
        )
    return cheat_off_rail(cheat, command, motion, intent, body.tick, config.jump, physics)


@law
def _raw_command(body: Body) -> Command:
    """Forward and left lie in the surface that the body stands on."""
    yaw_rate, normal = body.intent.raw[3], load(body.ground_normal)
    velocity = turned(load(body.intent.raw), body.yaw + yaw_rate * body.config.physics.dt)
    if normal[2] < 1.0:
        velocity = advance(redirected(velocity, horizontal(velocity), normal), UP, velocity[2])
    return Command(velocity, yaw_rate)


@law
def command_on_rail(body: Body, frame: Frame, in_core: bool, may_jump: bool, cheat: int) -> Command:
    intent, ride, grind, dt = body.intent, body.ride, body.config.grind, body.config.physics.dt
    level, _ = read_input(intent, frame_yaw(frame.tangent, frame.up))
    ride.base = next_base(ride.base, level, grind, dt)
    boost = sloped_boost(ride.boost, frame.tangent, grind, dt) if in_core else ride.boost
    ride.boost = clamped_boost(boost, ride.base, grind)
    if intent.is_raw:
        velocity = advance(ZERO, frame.tangent, intent.raw[0])
        velocity = advance(velocity, cross(frame.up, frame.tangent), intent.raw[1])
        return Command(advance(velocity, frame.up, intent.raw[2]), intent.raw[3])
    velocity = scale(frame.tangent, ride.base + ride.boost)
    if intent.jump and may_jump:
        velocity = advance(velocity, frame.up, body.config.jump.speed)
    return Command(cheat_on_rail(cheat, velocity, frame.tangent, grind.max_speed), 0.0)

"""What a body observes of itself and of the rail that it rides."""

import math

from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.vectors import Vector, load, subtract, turned
from railgrind.envs.terms.blocks import DISTANCE_UNIT, SPEED_UNIT, Block, Observations
from railgrind.envs.terms.term import block
from railgrind.rails.constraint import Ride, may_jump_off
from railgrind.rails.path import Frame, Network, Path, distance_to_exit, frame_at
from railgrind.sim.body import Body, State, camera_yaw_of, feet_of, may_jump_from_ground, speed_of
from railgrind.sim.geometry import Geometry
from railgrind.sim.progress.interface import distance_left

BODY = block(
    Block.BODY,
    ("speed", 0, 3, 1),
    ("sideways_speed", -3, 3, -1),
    ("vertical_speed", -3, 3, 1),
    ("supported", 0, 1, 1),
    ("may_jump", 0, 1, 1),
)


@law
def write_body(out: Observations, at: int, body: Body, geometry: Geometry) -> None:
    velocity = turned(load(body.velocity), -body.yaw)
    may_jump = may_jump_from_ground(body)
    if body.state == State.GRIND:
        may_jump = may_jump_off(body.ride, geometry.rails.paths[body.ride.rail], body.config.grind)
    out[at] = speed_of(body) / SPEED_UNIT
    out[at + 1] = velocity[1] / SPEED_UNIT
    out[at + 2] = velocity[2] / SPEED_UNIT
    out[at + 3] = body.supported
    out[at + 4] = may_jump


STATE = block(Block.STATE, ("state", 0, 1, 1))


@law
def write_state(out: Observations, at: int, body: Body) -> None:
    out[at] = body.state / State.JUMP.value


CAMERA = block(Block.CAMERA, ("camera_cos", -1, 1, 1), ("camera_sin", -1, 1, -1))


@law
def write_camera(out: Observations, at: int, body: Body) -> None:
    angle = camera_yaw_of(body) - body.yaw
    out[at], out[at + 1] = math.cos(angle), math.sin(angle)


FINISH = block(Block.FINISH, ("to_finish", 0, 1, 1))
_FINISH_HALFWAY = 60.0  # m at which the element is 0.5


@law
def write_finish(out: Observations, at: int, body: Body, geometry: Geometry) -> None:
    left = max(distance_left(body, geometry.facts[0]), 0.0)
    out[at] = left / (left + _FINISH_HALFWAY)


GRIND = block(
    Block.GRIND,
    ("grinding", 0, 1, 1),
    ("to_rail_exit", 0, 1.5, 1),
    ("boost", -2, 2, 1),
    ("rail_slope", -1, 1, 1),
    ("rail_slope_ahead", -1, 1, 1),
)
_SLOPE_LOOK_AHEAD = 8.0  # m


@law
def write_grind(out: Observations, at: int, body: Body, geometry: Geometry) -> None:
    for offset in range(5):
        out[at + offset] = 0.0
    if body.state == State.GRIND:
        ride, rails = body.ride, geometry.rails
        path: Path = rails.paths[ride.rail]
        ahead = ride.s + ride.direction * _SLOPE_LOOK_AHEAD
        out[at] = 1.0
        out[at + 1] = distance_to_exit(rails.exits, path, ride.s, ride.direction) / DISTANCE_UNIT
        out[at + 2] = ride.boost / SPEED_UNIT
        out[at + 3] = frame_at(rails.samples, path, ride.s, ride.direction).tangent[2]
        out[at + 4] = frame_at(rails.samples, path, ahead, ride.direction).tangent[2]


@law
def exit_ahead(ride: Ride, rails: Network) -> tuple[float, Frame]:
    """The arc length and frame at which a grind will end; on an endless rail, where it is now."""
    path: Path = rails.paths[ride.rail]
    ahead = distance_to_exit(rails.exits, path, ride.s, ride.direction)
    s = ride.s + ride.direction * ahead if math.isfinite(ahead) else ride.s
    return s, frame_at(rails.samples, path, s, ride.direction)


@law
def seen_from(body: Body, point: Vector) -> Vector:
    """Metres forward, left and up from the feet, in the level frame of the body's yaw."""
    return turned(subtract(point, feet_of(body)), -body.yaw)

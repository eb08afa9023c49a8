"""What the laws take and give: a player's intent, the body's motion and a velocity command."""

from typing import NamedTuple

from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.records import Array4, Record
from railgrind.common.compiled.vectors import Vector


class Intent(Record):
    """The input, held for one env step. Only the client sees it."""

    direction: float  # world yaw, rad
    magnitude: float  # 0..1
    sprint: bool
    jump: bool
    # Controls that are not tied to the world frame say directly what they mean on a rail.
    along_rail: bool
    rail_level: int
    rail_sideways: float  # -1..1, right is positive
    is_raw: bool
    raw: Array4  # forward, left and up in m/s, then the yaw rate in rad/s


class Motion(NamedTuple):
    """The body as Bullet reports it now."""

    velocity: Vector  # m/s
    yaw: float  # rad
    up: Vector
    normal: Vector  # of the ground that supports it; else straight up


class Command(NamedTuple):
    velocity: Vector  # m/s
    yaw_rate: float  # rad/s of steering about world z, without any righting


@law
def with_velocity(motion: Motion, velocity: Vector) -> Motion:
    return Motion(velocity, motion.yaw, motion.up, motion.normal)

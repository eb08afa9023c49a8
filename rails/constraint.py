"""The path constraint: mounting a rail, being carried along it by velocities, and leaving it."""

from typing import NamedTuple

from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.records import Array3, Record
from railgrind.common.compiled.rotations import (
    Quaternion,
    compose,
    frame_yaw,
    from_angles,
    from_frame,
    from_rotation_vector,
    rotation_between,
)
from railgrind.common.compiled.vectors import (
    UP,
    Vector,
    advance,
    load,
    scale,
    smoothstep,
    store,
    subtract,
)
from railgrind.controllers.constants import TIMER_ROUNDING
from railgrind.controllers.settings import Physics
from railgrind.rails.grind import clamped_boost, entry_boost, level_index, level_speed
from railgrind.rails.path import Frame, Network, Path, crosses, distance_to
from railgrind.rails.server import BoostBounds
from railgrind.rails.settings import Grind


class Pose(NamedTuple):
    position: Vector  # of the centre, m
    orientation: Quaternion


class Ride(Record):
    """The grind in progress, or the last one."""

    rail: int
    hanging: bool  # from a zipline
    s: float  # m of arc length
    direction: float  # +1 toward growing s, or -1
    speed: float  # m/s, as last commanded
    base: float  # m/s; the client's own account of its speed
    boost: float
    lean: float
    vertical: float
    elapsed: float  # s since the capture
    mount_offset: Array3  # from its place on the rail to where the body was captured, m
    mount_rotation: Array3  # likewise, as an axis times radians
    cooldown: float  # s until that rail may capture again
    jumped_off: bool
    server_boost: BoostBounds


@law
def in_core_phase(ride: Ride, grind: Grind) -> bool:
    return ride.elapsed >= grind.mount_time - TIMER_ROUNDING


@law
def may_jump_off(ride: Ride, path: Path, grind: Grind) -> bool:
    return path.jump_off and in_core_phase(ride, grind)


@law
def mount(
    ride: Ride, frame: Frame, pose: Pose, velocity: Vector, grind: Grind, physics: Physics
) -> None:
    """Begin a grind at `frame`, for a body that arrives in `pose` at `velocity`."""
    ride.elapsed = 0.0
    ride.base, ride.boost = grind.stand_speed, entry_boost(velocity, frame.tangent, grind)
    ride.speed, ride.vertical = ride.base + ride.boost, grind.stand_index
    ride.server_boost.low = ride.server_boost.high = ride.boost
    place, attitude = _pose_on_rail(ride, frame, grind, physics)
    store(ride.mount_offset, subtract(pose.position, place))
    store(ride.mount_rotation, rotation_between(attitude, pose.orientation))


@law
def join_at_level(
    ride: Ride, frame: Frame, level: int, boost: float, grind: Grind, physics: Physics
) -> Pose:
    """Take up a grind that is past its mount, with `boost` m/s. Returns the pose at `frame`."""
    ride.elapsed, ride.vertical = grind.mount_time, level_index(level, grind)
    ride.base = level_speed(level, grind)
    ride.boost = clamped_boost(boost, ride.base, grind)
    ride.server_boost.low = ride.server_boost.high = ride.boost
    ride.speed = ride.base + ride.boost
    return _pose_on_rail(ride, frame, grind, physics)


@law
def hold_back(ride: Ride, most: float) -> None:
    """Keep the speed to `most` m/s. The rest comes off the boost, for client and server alike."""
    if ride.speed > most:
        lost, ride.speed = ride.speed - most, most
        ride.boost -= lost
        ride.server_boost.low -= lost
        ride.server_boost.high -= lost


@law
def travel(ride: Ride, path: Path, rails: Network, entering: bool, dt: float) -> tuple[float, bool]:
    """The arc length, not wrapped, that this tick reaches, and whether the grind ends there."""
    end = ride.s + ride.direction * ride.speed * dt
    way = 1.0 if end >= ride.s else -1.0
    exits = not path.closed and not 0.0 <= end <= path.length
    for row in range(path.first_exit, path.first_exit + path.exits):
        mark = rails.exits[row]
        if crosses(path, mark, ride.s, end, entering):
            # A hair beyond, so that rounding cannot leave the event itself unreported.
            end, exits = ride.s + way * (distance_to(path, mark, ride.s, way) + 1e-9), True
    return end, exits


@law
def carrying_velocities(
    ride: Ride, frame: Frame, pose: Pose, grind: Grind, physics: Physics
) -> tuple[Vector, Vector]:
    """The linear and angular velocity that bring a body to its place at `frame` in one tick."""
    place, attitude = _pose_on_rail(ride, frame, grind, physics)
    if not in_core_phase(ride, grind):
        left = 1.0 - smoothstep(ride.elapsed / grind.mount_time)
        place = advance(place, load(ride.mount_offset), left)
        attitude = compose(from_rotation_vector(scale(load(ride.mount_rotation), left)), attitude)
    linear = scale(subtract(place, pose.position), 1.0 / physics.dt)
    angular = scale(rotation_between(pose.orientation, attitude), 1.0 / physics.dt)
    # Bullet takes a tick of gravity off before it moves the body.
    return advance(linear, UP, physics.gravity * physics.dt), angular


@law
def dismount(ride: Ride, path: Path, jumped: bool) -> None:
    ride.cooldown, ride.jumped_off = path.cooldown, jumped
    ride.boost = ride.lean = ride.vertical = 0.0


@law
def feet_below_zipline(grind: Grind, physics: Physics) -> float:
    """Metres from a zipline straight down to the feet of its rider."""
    return grind.hang_depth + physics.radius


@law
def _pose_on_rail(ride: Ride, frame: Frame, grind: Grind, physics: Physics) -> Pose:
    if ride.hanging:
        upright = from_angles(frame_yaw(frame.tangent, frame.up), 0.0, 0.0)
        return Pose(advance(frame.point, UP, -grind.hang_depth), upright)
    return Pose(advance(frame.point, frame.up, physics.radius), from_frame(frame.tangent, frame.up))

"""The scripted driver of a maze. Like the others, it sees only what an agent sees."""

from typing import NamedTuple

import numpy as np

from railgrind.agents.scripted.observed import Seen
from railgrind.common.schema import Floats, Mask
from railgrind.config import Config
from railgrind.controllers.kinematics import (
    air_swerve,
    corner_speed,
    flight_distance,
    launch,
    speed_after,
    turn_radius,
)
from railgrind.envs.terms.blocks import DISTANCE_UNIT, OFFSET_UNIT, SPEED_UNIT
from railgrind.envs.terms.maze import RAIL_POINTS, SHOWN_BRANCHES

_CATCH = 1.0  # m; the search radius that it expects of a rail
_EARLY = 1.2  # m before a platform's edge at which a jump may leave it
_BOOSTS = (-7.0, 0.0, 4.0), (1.6, 0.0, -1.6)  # m risen in a run-up, and the m/s that it comes to


class _Branch(NamedTuple):
    """The one that it has chosen, in metres and radians."""

    along: Floats
    gap: Floats
    forward: Floats
    aside: Floats
    rise: Floats
    left: Floats
    drop: Floats
    bearing: Floats
    angle: Floats
    room: Floats


_ELEMENTS = {
    **dict.fromkeys(("along", "gap", "forward"), DISTANCE_UNIT),
    **dict.fromkeys(("aside", "rise", "left"), OFFSET_UNIT),
    **{"up": -OFFSET_UNIT, "bearing": np.pi, "angle": np.pi},
    "room": DISTANCE_UNIT,
}


def maze_driver(seen: Seen, config: Config, step_time: float) -> tuple[Floats, Floats, Mask]:
    """Takes the branch whose next gap leaves the most to spare, however long the branch is."""
    branch, speed = _safest_branch(seen, config), seen["speed"] * SPEED_UNIT
    stride = speed * step_time
    level, rail_jump = _ride(seen, branch, config, speed, stride)
    run_steer, throttle, run_jump = _run(seen, branch, config, speed, stride)
    grinding, running = seen["grinding"] > 0, seen["supported"] > 0
    return (
        # On a rail steering only leans, but it counts from the first tick of a jump.
        np.where(running, run_steer, _fly(seen, branch, config, speed)),
        np.where(grinding, level, throttle),
        np.where(grinding, rail_jump, running & run_jump),
    )


def of_branches(seen: Seen, name: str, unit: float = 1.0) -> Floats:
    """One element, with a row for each branch."""
    return np.array([seen[f"branch_{k}_{name}"] for k in range(SHOWN_BRANCHES)]) * unit


def spare_reach(seen: Seen, config: Config) -> Floats:
    """Metres by which a jump would clear each branch's next gap. It is negative at a dead end."""
    boost = np.interp(of_branches(seen, "next_run_up", OFFSET_UNIT), *_BOOSTS)
    speed = np.minimum(config.grind.sprint_speed + boost, config.grind.max_speed)
    velocity = launch(speed, of_branches(seen, "next_slope"), config.jump.speed)
    depth = _CATCH - of_branches(seen, "next_rise", OFFSET_UNIT)
    reach = flight_distance(*velocity, depth, config.physics.gravity)
    spare = reach - of_branches(seen, "next_gap", DISTANCE_UNIT)
    is_shown = np.arange(SHOWN_BRANCHES)[:, None] + 0.5 < seen["branches"] * SHOWN_BRANCHES
    return np.where(is_shown, spare, -np.inf)


def _safest_branch(seen: Seen, config: Config) -> _Branch:
    best = spare_reach(seen, config).argmax(axis=0)
    return _Branch(*(best.choose(of_branches(seen, *element)) for element in _ELEMENTS.items()))


def _ride(
    seen: Seen, branch: _Branch, config: Config, speed: Floats, stride: Floats
) -> tuple[Floats, Mask]:
    """The level and the jump."""
    gravity, on_ring, hanging = config.physics.gravity, seen["on_ring"] > 0, seen["on_zipline"] > 0
    level, rolls = _fastest_take_off(seen, branch, config)
    level = np.where((branch.along < 12.0) & ~on_ring & ~hanging, level, 1.0)
    jump = config.jump.speed * ~hanging
    flight = flight_distance(*launch(speed, seen["rail_slope"], jump), branch.drop, gravity)
    leaves = np.select(
        [on_ring, hanging],
        [
            np.abs(branch.along) < 0.6 * stride,
            flight + stride / 2 > branch.forward,
        ],
        ~rolls
        & ((branch.along < 1.05 * stride) | (branch.along < 3.0) & (flight > branch.forward)),
    )
    return level, (hanging | (branch.gap > 0.5)) & leaves | _hops(seen, config, speed, stride)


def _fastest_take_off(seen: Seen, branch: _Branch, config: Config) -> tuple[Floats, Mask]:
    """The level that lands from the rail's end, and whether without a jump; else Sprint's jump."""
    grind, gravity = config.grind, config.physics.gravity
    speeds = np.repeat([grind.sprint_speed, grind.fast_speed, grind.stand_speed], 2)[:, None]
    speeds = np.maximum(speeds + seen["boost"] * SPEED_UNIT, grind.min_speed)
    jumps = np.tile([0.0, config.jump.speed], 3)[:, None]
    # It judges the end of the rail once it has that in view.
    velocity = launch(speeds, np.where(branch.along < 8.0, seen["rail_slope_ahead"], 0.0), jumps)
    nearest = flight_distance(*velocity, -branch.rise - _CATCH, gravity)
    furthest = flight_distance(*velocity, -branch.rise + _CATCH * 0.75, gravity)
    lands = (furthest > branch.gap) & (nearest < branch.gap + branch.room - _CATCH)
    lands &= (
        np.abs(branch.aside) <= air_swerve(speeds, branch.gap, config.turning, config.jump) + 1e-3
    )
    lands &= (branch.rise < _CATCH / 2) | (jumps > 0)
    lands[1] |= furthest[1] - 2.0 < branch.gap
    best = np.where(lands.any(axis=0), lands.argmax(axis=0), 1)
    return 1.0 - best // 2, best % 2 == 0


def _rail_left(seen: Seen, ahead: Floats) -> Floats:
    """Metres by which its rail lies to the left, so far `ahead`."""
    weights = np.array([np.interp(ahead, RAIL_POINTS, row) for row in np.eye(len(RAIL_POINTS))])
    lefts = np.array([seen[f"rail_left_{at:g}m"] for at in RAIL_POINTS])
    return np.asarray((weights * lefts).sum(axis=0) * OFFSET_UNIT)


def _hops(seen: Seen, config: Config, speed: Floats, stride: Floats) -> Mask:
    """Whether to jump an exit event now: as soon as a hop can come down on the rail."""
    hop = flight_distance(speed, config.jump.speed, -_CATCH, config.physics.gravity)
    to_exit = seen["to_rail_exit"] * DISTANCE_UNIT
    swerve = air_swerve(speed, hop, config.turning, config.jump)
    is_in_reach = np.abs(_rail_left(seen, hop)) < swerve + 0.1
    is_due = (to_exit < hop - 1.0) & is_in_reach | (to_exit < 1.05 * stride)
    return np.asarray((seen["rail_past_exit"] > 0) & is_due)


def _fly(seen: Seen, branch: _Branch, config: Config, speed: Floats) -> Floats:
    """Hold an arc through the entry; once that is near or behind, through the rail beyond it."""
    beyond = np.maximum(3.0 - branch.forward, 0.0)
    forward = branch.forward + beyond * np.cos(branch.angle)
    left = branch.left + beyond * np.sin(branch.angle)
    hopping = (seen["on_platform"] + seen["on_ring"] + seen["on_zipline"] == 0) & (branch.along > 6)
    # A hop aims where it will come down on its own rail.
    rise = seen["vertical_speed"] * SPEED_UNIT + seen["grinding"] * config.jump.speed
    drop = -seen["rail_up_0m"] * OFFSET_UNIT - _CATCH
    hop = np.maximum(flight_distance(speed, rise, drop, config.physics.gravity), 3.0)
    forward, left = np.where(hopping, (hop, _rail_left(seen, hop)), (forward, left))
    curvature: Floats = 2 * left / (forward**2 + left**2 + 1e-9)
    return 1.2 * curvature * turn_radius(speed, config.turning)


def _run(
    seen: Seen, branch: _Branch, config: Config, speed: Floats, stride: Floats
) -> tuple[Floats, Floats, Mask]:
    """Brake and turn toward the entry, and then sprint at it."""
    distance, bearing, has_run_up = _aim(branch, config, speed)
    edge = seen["edge_ahead"] * DISTANCE_UNIT
    brakes = min(config.gait.deceleration, 1e3)
    careful = speed_after(np.zeros_like(edge), brakes, np.maximum(edge - 1.0 - stride, 0.0))
    careful = np.maximum(careful, 1.0 * (np.abs(bearing) < 0.12))  # its aim is on the platform
    careful = np.minimum(careful, 2.0 / np.maximum(np.abs(bearing), 0.3))
    lined_up = has_run_up & (np.abs(bearing) < 0.12)
    radius = distance / (2 * np.abs(np.sin(bearing)) + 1e-9)
    too_fast = ~lined_up & (speed > corner_speed(radius, config.turning))
    throttle = np.where(lined_up, 1.0, 2 * careful * ~too_fast / config.gait.sprint_speed - 1)
    flight = flight_distance(speed, config.jump.speed, branch.drop, config.physics.gravity)
    jump = lined_up & (branch.gap > 1.0) & ((flight > branch.forward) | (edge < 1.05 * stride))
    # A platform is long enough to stop on in a straight line, but may be too narrow to turn on.
    return 8.0 * bearing * ~too_fast, throttle, jump


def _aim(branch: _Branch, config: Config, speed: Floats) -> tuple[Floats, Floats, Mask]:
    """The way to the entry if it has the run-up for that gap; else to where a run-up begins."""
    off_line, acceleration = branch.bearing - branch.angle, min(config.gait.acceleration, 1e3)
    # Far to the side `left` is clipped, so this solves the triangle with the take-off.
    beyond = np.sqrt(np.maximum(branch.along**2 - (branch.gap * np.sin(off_line)) ** 2, 0.0))
    distance = branch.gap * np.cos(off_line) + beyond
    leap = branch.gap / np.maximum(np.cos(off_line), 0.9)
    seconds = flight_distance(1.0, config.jump.speed, branch.drop + _CATCH, config.physics.gravity)
    run_up = np.maximum(distance - leap - np.minimum(4 * np.abs(branch.bearing), 1.2), 0.0)
    reached = speed_after(speed * np.cos(branch.bearing).clip(0.0), acceleration, run_up)
    clears = reached * seconds > leap + _EARLY
    has_run_up = (branch.gap < 1.0) | (np.cos(off_line) > 0.9) & clears
    back = branch.gap + ((branch.gap + _EARLY) / (seconds + 1e-9)) ** 2 / (2 * acceleration) + 2.5
    aim = distance * np.exp(1j * branch.bearing) - back * ~has_run_up * np.exp(1j * branch.angle)
    return np.abs(aim), np.angle(aim), has_run_up

"""What held the body in each step, as far as the log alone shows it.

A rail can do nearly anything, so only level running and jumps that follow a jump's arc are free of
one.
"""

from typing import NamedTuple

import numpy as np

from railgrind.audit.calibration import LoggedHeights
from railgrind.audit.conventions import DEFAULT_JITTER
from railgrind.audit.limits import rail_levels
from railgrind.audit.log import Log
from railgrind.audit.timeline import Rows, both_ends, covered, run_ends, running_total
from railgrind.common.schema import Floats, Mask
from railgrind.config import Config
from railgrind.controllers.kinematics import flight_time, jump_height

# Shapes are recognised within a fixed error, in seconds. Were it to follow `--jitter`, a wider one
# would take a rail for a jump, and accuse its rider.
SHAPE_ERROR = 2 * DEFAULT_JITTER

_MOST_GROUNDS = 1000
_LEVEL = 0.01  # m by which the height of a standing body may waver
_SETTLED = 0.3  # s at one height that make it a level
_BOOST_FADES = 3.0  # s after which a level rail is ridden at one of its own speeds
_UNSEEN_MOUNT = 0.1  # s for which a rail may draw the body before its height shows it


class Slopes(NamedTuple):
    """What the slope of the ground can have done in each step."""

    least_stretch: Floats  # of the speed along the surface over the horizontal one
    most_stretch: Floats
    climb: Floats  # m/s; the most at which the run can have risen, and so have left the ground
    touching: Mask  # it may have been on sloped ground, if only between the rows


def no_slopes(steps: int) -> Slopes:
    return Slopes(np.ones(steps), np.ones(steps), np.zeros(steps), np.zeros(steps, np.bool_))


class SupportMasks(NamedTuple):
    """Masks of steps."""

    free: Mask  # on the ground or in flight, so under the ground and air laws
    grounded: Mask  # free, and on the ground throughout
    airborne: Mask  # free, and in flight throughout
    open: Mask  # no wall was within reach, and no landing on a slope can have braked it
    standing: Mask  # of rows: on the ground
    heights: list[float]  # m; of a standing body, as logged
    sped: Mask  # a rail, or a fall against an edge, may have given it more than the top speed
    slopes: Slopes

    @property
    def jolted(self) -> Mask:
        """A landing on a slope may have pushed it back out of the ground, and so aside."""
        return self.slopes.touching & ~self.grounded


def height_error(log: Log) -> float:
    return _LEVEL + log.errors.position / 2


def usual_lifts(config: Config) -> tuple[float, float]:
    """The height, in metres, of a standing body's centre, and of its feet."""
    return config.physics.radius, 0.0


def too_short_for_a_jump(log: Log, config: Config) -> Mask:
    """The steps that cannot hide a whole jump between their two rows."""
    flight = flight_time(config.jump.speed, 0.0, config.physics.gravity) or np.inf
    return log.timeline.longest < flight - 2 * config.physics.dt


def level_spans(log: Log) -> tuple[Rows, Rows, Floats]:
    """The first and last rows of the spans that stay at one height, and their seconds."""
    timeline, heights, error = log.timeline, log.position[:, 2], height_error(log)
    starts, ends = timeline.spans(np.abs(log.moves[:, 2]) <= error, _SETTLED)
    seconds = timeline.clock[ends] - timeline.clock[starts]
    level = (np.abs(heights[ends] - heights[starts]) <= error) & (seconds > _SETTLED / 2)
    return starts[level], ends[level], seconds[level]


def footing_from_heights(log: Log, config: Config, known: LoggedHeights) -> SupportMasks:
    """`known` has what earlier windows showed, and gains what this one does."""
    timeline, heights = log.timeline, log.position[:, 2]
    standing, grounds = _standing_rows(log, config, known)
    hopping = _hopping_rows(log, config, standing)
    free = both_ends(standing | hopping) & timeline.joined
    # A change of level is a step up or down, which only a rail or a teleport could make.
    free &= ~both_ends(standing) | (np.abs(np.diff(heights)) <= 2 * height_error(log))
    free &= ~timeline.around(~free, _UNSEEN_MOUNT, _UNSEEN_MOUNT)
    grounded = free & both_ends(standing) & too_short_for_a_jump(log, config)
    aloft = hopping & (heights > heights[run_ends(~both_ends(standing) & hopping[1:])[0]])
    airborne, level = free & both_ends(aloft), no_slopes(len(free))
    return SupportMasks(
        free, grounded, airborne, np.zeros_like(free), standing, grounds, ~free, level
    )


def _standing_rows(log: Log, config: Config, known: LoggedHeights) -> tuple[Mask, list[float]]:
    """The rows on the ground, and the heights that were taken for ground."""
    timeline, heights, error = log.timeline, log.position[:, 2], height_error(log)
    if log.ground is not None:
        return np.abs(heights - log.ground) <= error, [log.ground]
    starts, ends, seconds = level_spans(log)
    path = running_total(log.strides)
    shortest = np.maximum(seconds - timeline.under(starts, ends), 1e-9)
    speeds = (path[ends] - path[starts]) / seconds
    # A level rail is only that slow at the top of a climb.
    climbed = heights[timeline.earlier(1.0)[starts]] < heights[starts] - error
    slow = (speeds * seconds / shortest < _too_slow_for_a_rail(config)) & ~climbed
    known.lowest = min(known.lowest, float(heights.min()))
    if slow.any():
        seen = np.append(heights[starts[slow]], known.grounds[:_MOST_GROUNDS])
        known.grounds = _distinct(seen, error)
    if not (grounds := known.grounds):
        grounds = _likely_ground(log, starts, speeds, config)
        return np.abs(heights - (grounds or [np.inf])[0]) <= error, grounds

    between = (np.array(grounds[1:]) + grounds[:-1]) / 2
    nearest = np.array(grounds)[np.searchsorted(between, heights)]
    standing = np.abs(heights - nearest) <= error
    # Nothing gets under a floor. Any other level is a platform, and a rail elsewhere may match it.
    on_floor = nearest < known.lowest + config.physics.radius
    first, last = run_ends(both_ends(standing | _hopping_rows(log, config, standing)))
    slow_steps = running_total(covered(starts[slow], ends[slow], len(log.strides)))
    return standing & (on_floor | (slow_steps[last] > slow_steps[first])), grounds


def _too_slow_for_a_rail(config: Config) -> float:
    grind = config.grind
    recovers = grind.slope_friction >= 1.0 and not grind.keep_entry_speed
    return max(0.5 * float(rail_levels(config).min()) * recovers, 0.8 * grind.min_speed)


def _distinct(heights: Floats, error: float) -> list[float]:
    """The middle one of each cluster of heights, from the lowest up."""
    ordered = np.sort(heights)
    bounds = np.flatnonzero(np.diff(ordered, prepend=-np.inf, append=np.inf) > error)
    return list(ordered[(bounds[:-1] + bounds[1:]) // 2].tolist())


def _likely_ground(log: Log, level_rows: Rows, speeds: Floats, config: Config) -> list[float]:
    """Where nobody slows down: the lowest level, if it is run for long at no rail's speed."""
    heights, error = log.position[:, 2], height_error(log)
    lowest = float(heights[level_rows].min() if len(level_rows) else heights[0])
    if np.mean(heights < lowest - config.physics.radius) > 0.02:
        return []
    if floors := [floor for floor in usual_lifts(config) if abs(lowest - floor) <= error]:
        return floors
    there = heights[level_rows] <= lowest + 2 * error
    seconds = log.timeline.durations[level_rows[there]].sum()
    if not there.any() or (seconds < _BOOST_FADES and np.ptp(heights) > 2 * error):
        return []
    like_a_rail = np.isclose(speeds[there, None], rail_levels(config), rtol=0.03).any(axis=1)
    return [float(np.median(heights[level_rows[there]]))] if like_a_rail.mean() < 0.3 else []


def _hopping_rows(log: Log, config: Config, standing: Mask) -> Mask:
    """The rows of each flight from the ground and back that follows a jump's arc."""
    timeline, heights, gravity = log.timeline, log.position[:, 2], config.physics.gravity
    first, last = run_ends(~both_ends(standing) & timeline.joined & ~standing[1:])
    last = np.minimum(last + 1, timeline.last)
    rows = np.flatnonzero(~standing & standing[first] & standing[last])
    rows = rows[np.abs(heights[last[rows]] - heights[first[rows]]) <= 2 * height_error(log)]
    _, flight = np.unique(first[rows], return_inverse=True)
    rise = heights[rows] - heights[first[rows]]
    error = height_error(log)
    tick = config.jump.speed * config.physics.dt  # m by which engines differ in a jump's height
    aloft = rise > 0  # a landing sinks into the ground for a tick

    def mean(values: Floats) -> Floats:
        totals = np.bincount(flight, values * aloft) / np.bincount(flight, aloft).clip(1)
        return np.asarray(totals[flight])

    def strays(clock: Floats) -> Mask:
        """With gravity's part taken out, the heights lie on a line, which places the apex."""
        time = clock[rows] - clock[first[rows]]
        time -= mean(time)
        line = rise + gravity * time**2 / 2
        rate = mean(line * time) / np.maximum(mean(time**2), 1e-9)
        top = mean(line) + rate**2 / (2 * gravity)
        arc = top - gravity * (time - rate / gravity) ** 2 / 2
        tolerance = 0.6 * SHAPE_ERROR * np.abs(rate - gravity * time) + 1.5 * error
        astray = aloft & (np.abs(arc - rise) > tolerance) | (mean(time**2) == 0)
        astray |= np.abs(top - jump_height(config.jump, gravity)) > tick + 2 * error
        return np.asarray(np.bincount(flight, astray | (-rise > 2 * tick + error))[flight] > 0)

    hopping = np.zeros_like(standing)
    hopping[rows] = ~strays(timeline.clock)
    if timeline.lag is not None:  # a flight in which a row was lost may fit the arrivals
        hopping[rows] |= ~strays(running_total(timeline.waits))
    return hopping

"""The limits off the ground: gravity, the height of a jump and the speed on a rail."""

import math

import numpy as np

from railgrind.audit.breaches import MARGIN, Breach, Measured, Spans, find_breaches, merged
from railgrind.audit.footing import SHAPE_ERROR, SupportMasks, height_error
from railgrind.audit.limits import rail_levels
from railgrind.audit.log import Log
from railgrind.audit.timeline import Rows, latest, least_since, running_total
from railgrind.common.schema import Floats, Mask
from railgrind.config import Config
from railgrind.controllers.kinematics import jump_height

_CLIMBS = (0.5, 1.0, 2.0, 4.0)  # s after a take-off at which to look
_RUN_UP = 0.25  # s before it
_HEADROOM = 0.2  # m
_SLIGHT_SLOPE = 0.005


def gravity_breaches(log: Log, footing: SupportMasks, config: Config) -> list[Breach]:
    """In flight, the vertical speed falls by gravity alone."""
    gravity, dt = config.physics.gravity, config.physics.dt
    timeline, clock, heights = log.timeline, log.timeline.clock, log.position[:, 2]

    def climb(starts: Rows, ends: Rows) -> tuple[Floats, Floats]:
        seconds = np.maximum(clock[ends] - clock[starts], 1e-9)
        rate = (heights[ends] - heights[starts]) / seconds
        over, under = timeline.over(starts, ends), timeline.under(starts, ends)
        mistimed = timeline.error + np.maximum(over, under)
        error = height_error(log) + mistimed * (np.abs(rate) + gravity * (seconds + over.clip(0)))
        return rate, error / np.maximum(seconds - under, 1e-9)

    def measure(starts: Rows, ends: Rows) -> Measured:
        middles = (starts + ends) // 2
        (was, first_error), (now, second_error) = climb(starts, middles), climb(middles, ends)
        due = was - gravity * (clock[ends] - clock[starts]) / 2
        return Measured(now, due, np.abs(now - due) > first_error + second_error + gravity * dt)

    return find_breaches("vertical", "m/s", log, footing.airborne, measure, (0.3, 0.6, 1))


def high_jumps(log: Log, footing: SupportMasks, config: Config) -> list[Breach]:
    """A flight that began on the ground, and met nothing since, stays under a jump's height.

    From a slope, the jump adds to the rate at which the run was rising.
    """
    slopes, gravity = footing.slopes, config.physics.gravity
    touched = footing.standing | np.append(slopes.touching, False)
    take_offs = latest(touched)[:-1]
    # It may have left the ground in any of the steps that were near it since it last ran.
    since = latest(footing.grounded | ~slopes.touching)
    # Or it only flew past, at the rate at which it came.
    came = np.maximum(log.moves[:, 2], 0.0) / np.maximum(log.timeline.shortest, config.physics.dt)
    came = (came * ~footing.grounded)[since] * slopes.touching
    climbs = np.maximum(-least_since(-slopes.climb, since), came)[take_offs]
    obstacles = running_total(~footing.free)
    rise = log.position[1:, 2] - log.position[take_offs, 2]
    unaided = touched[take_offs] & (obstacles[1:] == obstacles[take_offs])
    highest = (config.jump.speed + climbs) ** 2 / (2 * gravity)
    highest += climbs * log.timeline.longest[take_offs]
    steps = np.flatnonzero(unaided & (rise > highest + _HEADROOM))
    return merged("height", "m", log, Spans(steps, steps + 1, rise[steps], highest[steps]))


def steady_climbs(log: Log, footing: SupportMasks, config: Config) -> list[Breach]:
    """Flying, where the course is unknown: a straight climb past any jump, at the run-up's pace."""
    if config.grind.keep_entry_speed:
        return []
    timeline, heights = log.timeline, log.position[:, 2]
    path, landings = running_total(log.strides), running_total(footing.standing[1:])
    take_offs = np.flatnonzero(footing.standing[:-1] & ~footing.standing[1:] & timeline.joined)
    run_ups, highest = timeline.earlier(_RUN_UP), jump_height(config.jump, config.physics.gravity)
    take_offs = take_offs[run_ups[take_offs] < take_offs]
    found: dict[int, tuple[int, int, float, float]] = {}
    for seconds in _CLIMBS:
        ends = timeline.later(seconds)[take_offs]
        whole = timeline.clock[ends] - timeline.clock[take_offs] > seconds - config.physics.dt
        whole &= (landings[ends] == landings[take_offs]) & (ends > take_offs + 3)
        whole &= heights[ends] - heights[take_offs] > highest + _HEADROOM
        for start, end in zip(take_offs[whole].tolist(), ends[whole].tolist(), strict=True):
            if _is_flown(log, path, (run_ups[start], start, end), config):
                found[start] = start, end, heights[end] - heights[start], highest
    if not found:
        return []
    return merged("height", "m", log, Spans(*map(np.array, zip(*found.values(), strict=True))))


def _is_flown(log: Log, path: Floats, rows: tuple[int, int, int], config: Config) -> bool:
    """A rail sets the speed anew, a flight curves, and a slope takes its climb out of the pace."""
    (run_up, start, end), timeline, heights = rows, log.timeline, log.position[:, 2]
    clock, climb, blur = timeline.clock, slice(start + 1, end + 1), 3 * height_error(log)
    seconds = max(clock[end] - clock[start + 1], 1e-3)
    pace, rate = (np.ptp(values[climb]) / seconds for values in (path, heights))
    speed = math.hypot(pace, rate)
    along = path if pace > rate / 2 else clock
    if _wavering(heights[climb], along[climb]) > blur + rate * SHAPE_ERROR * (along is clock):
        return False
    if _wavering(path[run_up : end + 1], clock[run_up : end + 1]) > 1.5 * pace * SHAPE_ERROR + blur:
        return False
    before = (path[start] - path[run_up]) / max(clock[start] - clock[run_up], 1e-3)
    last_stride = path[start] - path[max(start - 1, run_up)] - log.errors.position
    before = max(before, last_stride / max(timeline.durations[max(start - 1, 0)], 1e-3))
    if pace < before * (1 + pace / speed) / 2:
        return False
    span = np.array([start + 1]), np.array([end])
    over, under = timeline.over(*span)[0], timeline.under(*span)[0]
    longest = seconds + SHAPE_ERROR + over
    if speed * seconds > config.gait.top_speed * longest * (1 + MARGIN):
        return True
    # A runner that speeds up on a slope keeps its pace too, but settles only at a gait's speed.
    gaits = config.gait.run_speed, config.gait.sprint_speed
    is_gait = np.isclose(speed, gaits, MARGIN + max(over, under) / seconds).any()
    is_steep = rate > pace * math.tan(math.radians(config.ground.max_slope_deg))
    return bool(is_steep or (not is_gait and _wavering(path[climb], clock[climb]) <= blur))


def _wavering(values: Floats, along: Floats) -> float:
    """How far the values stray from a straight line."""
    rate = (values[-1] - values[0]) / max(along[-1] - along[0], 1e-3)
    return float(np.ptp(values - rate * along))


def rail_speed_breaches(log: Log, riding: Mask, feet: Floats, config: Config) -> list[Breach]:
    """The fastest level, plus whatever can be left of the boost from the last descent."""
    timeline, grind, levels = log.timeline, config.grind, rail_levels(config)
    descents = -np.diff(feet[:, 2]) > _SLIGHT_SLOPE * log.strides + log.errors.position
    boosted = (descents & riding) | (~riding & grind.keep_entry_speed) | ~timeline.joined
    # The steps that may have gone to mounting a rail count by their own slope.
    boosted |= (
        ~riding
        & timeline.around(riding, config.physics.dt, 0.0)
        & (log.moves[:, 2] < -log.errors.position)
    )
    calm, rows = latest(boosted) + 1, timeline.steps[0]
    since = timeline.clock[rows] - timeline.clock[calm] - timeline.under(calm, rows)
    boost = (grind.max_speed - levels.min()) * np.exp(-grind.slope_friction * since.clip(0))
    slight = _SLIGHT_SLOPE + log.errors.position / np.maximum(log.strides, 1e-3)
    boost += slight * grind.downhill_acceleration / max(grind.slope_friction, 1e-9)
    base = levels.max() + max(grind.min_speed - levels.min(), 0.0)
    # A body that runs along a rail which lies flush with the ground looks the same.
    limits = np.maximum(np.minimum(base + boost.clip(0), grind.max_speed), config.gait.top_speed)
    allowed = running_total(limits * timeline.durations)

    def measure(starts: Rows, ends: Rows) -> Measured:
        seconds, over = timeline.seconds(starts, ends), timeline.over(starts, ends).clip(0)
        moved = np.linalg.norm(feet[ends] - feet[starts], axis=1)
        most = allowed[ends] - allowed[starts]
        slack = limits.max() * over + grind.max_speed * timeline.error
        slack += 2 * log.errors.position + _HEADROOM
        return Measured(moved / seconds, most / seconds, moved > most * (1 + MARGIN) + slack)

    needed = np.linalg.norm(np.diff(feet, axis=0), axis=1) / limits * riding
    return find_breaches("rail_speed", "m/s", log, riding, measure, (0.25, 0.5, 1, 2), needed)

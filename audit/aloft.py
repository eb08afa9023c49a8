"""The limits off the ground: gravity, the height of a jump and the speed on a rail."""

import numpy as np

from railgrind.audit.breaches import Breach, Measured, find_breaches, merged
from railgrind.audit.footing import Footing, height_error, rail_levels
from railgrind.audit.log import Log
from railgrind.audit.running import MARGIN
from railgrind.audit.timeline import Mask, Rows, latest, running_total
from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.controllers.kinematics import jump_height

_CLIMBS = (1.0, 2.0, 4.0)  # s after a take-off at which to look
_RUN_UP = 0.25  # s before it
_HEADROOM = 0.2  # m
_SLIGHT_SLOPE = 0.005


def gravity_breaches(log: Log, footing: Footing, config: Config) -> list[Breach]:
    """In flight, the vertical speed falls by gravity alone."""
    gravity, dt = config.physics.gravity, config.physics.dt
    clock, heights, errors = log.timeline.clock, log.position[:, 2], log.errors

    def climb(starts: Rows, ends: Rows) -> tuple[Floats, Floats]:
        seconds = np.maximum(clock[ends] - clock[starts], 1e-9)
        rate = (heights[ends] - heights[starts]) / seconds
        error = height_error(log) + errors.time * (np.abs(rate) + gravity * seconds)
        return rate, error / seconds

    def measure(starts: Rows, ends: Rows) -> Measured:
        middles = (starts + ends) // 2
        (was, first_error), (now, second_error) = climb(starts, middles), climb(middles, ends)
        due = was - gravity * (clock[ends] - clock[starts]) / 2
        return Measured(now, due, np.abs(now - due) > first_error + second_error + gravity * dt)

    return find_breaches("vertical", "m/s", log.timeline, footing.airborne, measure, (0.3, 0.6, 1))


def high_jumps(log: Log, footing: Footing, config: Config) -> list[Breach]:
    """A flight that began on the ground, and met nothing since, stays under a jump's height.

    From a slope, the jump adds to the rate at which the run was rising.
    """
    slopes, gravity = footing.slopes, config.physics.gravity
    touched = footing.standing | np.append(slopes.touching, False)
    take_offs = latest(touched)[:-1]
    obstacles, climbs = running_total(~footing.free), slopes.climb[take_offs]
    rise = log.position[1:, 2] - log.position[take_offs, 2]
    unaided = touched[take_offs] & (obstacles[1:] == obstacles[take_offs])
    highest = (config.jump.speed + climbs) ** 2 / (2 * gravity)
    highest += climbs * (log.timeline.durations[take_offs] + log.errors.time)
    steps = np.flatnonzero(unaided & (rise > highest + _HEADROOM))
    return merged("height", "m", log.timeline, steps, steps + 1, rise[steps], highest[steps])


def steady_climbs(log: Log, footing: Footing, config: Config, reach: float) -> list[Breach]:
    """Flying, where rails are unknown: a climb past any jump with the speed of the run-up kept.

    A rail sets the speed anew as it takes hold, and a slope goes on to change it.
    """
    if config.grind.keep_entry_speed:
        return []
    timeline, heights = log.timeline, log.position[:, 2]
    path, landings = running_total(log.strides), running_total(footing.standing[1:])
    take_offs = np.flatnonzero(footing.standing[:-1] & ~footing.standing[1:] & timeline.joined)
    run_ups, highest = timeline.earlier(_RUN_UP), jump_height(config.jump, config.physics.gravity)
    dt = config.physics.dt
    found: dict[int, Breach] = {}
    for seconds in _CLIMBS:
        ends = timeline.later(seconds)[take_offs]
        whole = timeline.clock[ends] - timeline.clock[take_offs] > seconds - dt
        whole &= landings[ends] == landings[take_offs]
        whole &= heights[ends] - heights[take_offs] > highest + _HEADROOM
        for start, end in zip(take_offs[whole].tolist(), ends[whole].tolist(), strict=True):
            rise = float(heights[end] - heights[start])
            # Short of that, it could have jumped onto a level rail at the rail's own speed.
            out_of_reach = seconds > _CLIMBS[0] and rise > highest + reach + _HEADROOM
            if _is_steady(log, path, run_ups[start], end, dt) and (
                out_of_reach or _is_steady(log, heights, start + 1, end, dt)
            ):
                found[start] = Breach(start, end, "height", rise, highest, "m")
    return list(found.values())


def _is_steady(log: Log, values: Floats, first: int, last: int, dt: float) -> bool:
    clock, values = log.timeline.clock[first : last + 1], values[first : last + 1]
    rate = (values[-1] - values[0]) / max(clock[-1] - clock[0], dt)
    astray = values - rate * (clock - clock[0])
    return bool(np.ptp(astray) <= 1.5 * abs(rate) * log.errors.time + 3 * height_error(log))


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
    since = timeline.clock[:-1] - timeline.clock[latest(boosted) + 1]
    boost = (grind.max_speed - levels.min()) * np.exp(-grind.slope_friction * since.clip(0))
    slight = _SLIGHT_SLOPE + log.errors.position / np.maximum(log.strides, 1e-3)
    boost += slight * grind.downhill_acceleration / max(grind.slope_friction, 1e-9)
    base = levels.max() + max(grind.min_speed - levels.min(), 0.0)
    # A body that runs along a rail which lies flush with the ground looks the same.
    limits = np.maximum(np.minimum(base + boost.clip(0), grind.max_speed), config.gait.top_speed)
    allowed = running_total(limits * timeline.durations)

    def measure(starts: Rows, ends: Rows) -> Measured:
        seconds = np.maximum(timeline.clock[ends] - timeline.clock[starts], 1e-3)
        moved = np.linalg.norm(feet[ends] - feet[starts], axis=1)
        most = allowed[ends] - allowed[starts]
        slack = grind.max_speed * log.errors.time + 2 * log.errors.position + _HEADROOM
        return Measured(moved / seconds, most / seconds, moved > most * (1 + MARGIN) + slack)

    return find_breaches("rail_speed", "m/s", timeline, riding, measure, (0.25, 0.5, 1, 2))

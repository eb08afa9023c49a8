"""The limits on running: speed, acceleration, braking, turning and direction.

Distances are horizontal. On a slope the laws hold along the surface, so a speed is stretched by as
little or as much as the ground there allows, whichever favours the player.
"""

import math
from functools import cached_property
from typing import Any, cast

import numpy as np

from railgrind.audit.breaches import SPANS, Breach, Measured, find_breaches, merged
from railgrind.audit.footing import Footing, fastest_speed, impossible_speed
from railgrind.audit.log import Log
from railgrind.audit.timeline import Mask, Rows, latest, running_total
from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.controllers.ground import turn_cap

MARGIN = 0.01  # of each limit
_SWERVE = 1.0  # rad between the steps before and after one
_SPEED_SPAN = 0.1  # s over which the speed of a step is taken


def caps(speeds: Floats, config: Config) -> Floats:
    """The server's turn cap at each of the speeds."""
    return cast(Floats, turn_cap(cast(Any, speeds), config.turning))


class Running:
    def __init__(self, log: Log, footing: Footing, config: Config, search_radius: float) -> None:
        self._log, self._footing, self._config = log, footing, config
        self._timeline, self._errors = log.timeline, log.errors
        physics = config.physics
        self._dt = physics.dt
        instant = impossible_speed(config) / physics.dt  # m/s²; as good as infinite, but finite
        self._acceleration = min(config.gait.acceleration, instant)
        self._deceleration = min(config.gait.deceleration, instant)
        self._mount = search_radius + 2.5 * physics.radius  # m that a mount may draw or swing it
        # A landing on a slope is pushed back out of the ground, and so aside.
        self._jolted = footing.slopes.touching & ~footing.grounded

    def teleports(self) -> list[Breach]:
        """Single steps far longer than their neighbours, and than any speed allows."""
        log, config, seconds = self._log, self._config, self._timeline.durations + self._errors.time
        rises = np.maximum(log.moves[:, 2], 0.0)
        drawn = np.minimum(1.5 * seconds / max(config.grind.mount_time, self._dt), 1.0)
        slack = 2 * self._errors.position + self._mount * drawn * ~self._footing.free
        slack += config.physics.radius * self._jolted
        reach = fastest_speed(config) * seconds * (1 + MARGIN)
        too_far = (log.strides > reach + slack) | (
            rises > reach + config.jump.speed * seconds + slack
        )
        distances = np.hypot(log.strides, rises)
        speeds = np.pad(distances / seconds, 1)
        steps = np.flatnonzero(too_far & (speeds[1:-1] > 1.5 * np.maximum(speeds[:-2], speeds[2:])))
        columns = (steps.tolist(), distances[steps].tolist(), reach[steps].tolist())
        return [
            Breach(step, step + 1, "teleport", moved, most, "m")
            for step, moved, most in zip(*columns, strict=True)
        ]

    def speed(self) -> list[Breach]:
        """Top speed, or a rail's speed while it is shed. Where a rail may be, a rail's."""
        footing, timeline, config = self._footing, self._timeline, self._config
        braked = running_total(timeline.durations * footing.grounded)[:-1]
        shed = self._deceleration * (braked - braked[latest(footing.sped)] - self._errors.time)
        fastest = fastest_speed(config)
        limits = np.clip(fastest - shed, config.gait.top_speed, fastest)
        allowed, held = running_total(limits * timeline.durations), running_total(footing.sped)
        level = running_total(limits * timeline.durations / footing.slopes.least_stretch)
        jolts = running_total(self._jolted)

        def measure(starts: Rows, ends: Rows) -> Measured:
            seconds, moved = self._seconds(starts, ends), self._log.least_distance(starts, ends)
            most, along = level[ends] - level[starts], allowed[ends] - allowed[starts]
            slack = limits[starts] * self._errors.time
            slack += self._mount * (1 + seconds) * (held[ends] > held[starts])
            slack += config.physics.radius * (jolts[ends] > jolts[starts])
            broken = moved > most * (1 + MARGIN) + slack
            stretch = np.divide(along, most, out=np.ones(len(most)), where=most > 0)
            return Measured(moved * stretch / seconds, along / seconds, broken)

        return find_breaches("speed", "m/s", timeline, timeline.joined, measure)

    def speed_changes(self, rails_known: bool) -> list[Breach]:
        """Acceleration anywhere, and braking where no wall could have done it."""
        footing, config = self._footing, self._config
        # Brushing the very end of a rail gives its Stand speed and leaves no other trace.
        brushed = 0.0 if rails_known else config.grind.stand_speed
        path = running_total(self._log.strides / np.sinc(self._log.turns / (2 * math.pi)))
        on_foot = running_total(self._timeline.durations * ~footing.airborne)

        def speeds(starts: Rows, ends: Rows) -> tuple[Floats, Floats, Floats]:
            """The mean speed of each span at its least, as logged and at its most."""
            seconds, error = self._seconds(starts, ends), self._errors.time
            along, (low, high) = path[ends] - path[starts], self._stretches(starts, ends)
            least = low * self._log.least_distance(starts, ends) / (seconds + error)
            most = high * (along + 2 * self._errors.position) / np.maximum(seconds - error, 1e-9)
            return least, low * along / seconds, most

        def change(starts: Rows, ends: Rows, rate: float) -> tuple[Any, Any, Floats]:
            middles = (starts + ends) // 2
            seconds = np.minimum(self._seconds(starts, ends) / 2, on_foot[ends] - on_foot[starts])
            most = rate * (seconds * (1 + MARGIN) + self._errors.time + self._dt)
            return speeds(starts, middles), speeds(middles, ends), most

        def gain(starts: Rows, ends: Rows) -> Measured:
            (_, was, at_most), (at_least, now, _), most = change(starts, ends, self._acceleration)
            broken = (at_least > np.maximum(at_most, brushed) + most) & (ends > starts + 1)
            return Measured(now, was + most, broken)

        def loss(starts: Rows, ends: Rows) -> Measured:
            (at_least, was, _), (_, now, at_most), most = change(starts, ends, self._deceleration)
            return Measured(now, was - most, (at_most < at_least - most) & (ends > starts + 1))

        # A landing turns the velocity to the facing at once, so its step is longer than it looks.
        ways = np.pad(self._log.moves[:, 0] + 1j * self._log.moves[:, 1], 1)
        swerves = np.abs(np.angle(ways[2:] * ways[:-2].conj())) > _SWERVE
        smooth = footing.free & ~self._jolted & (footing.grounded | footing.airborne | ~swerves)
        lengths, unwalled = (0.2, 0.5, 1.0, 2.0), smooth & footing.open
        return [
            *find_breaches("acceleration", "m/s", self._timeline, smooth, gain, lengths),
            *find_breaches("braking", "m/s", self._timeline, unwalled, loss, lengths),
        ]

    def turning(self) -> list[Breach]:
        control = np.where(self._footing.airborne, self._config.jump.air_control, 1.0)
        allowed = running_total(control * self._fastest_turns * self._timeline.durations)
        turned = running_total(self._log.turns)

        def measure(starts: Rows, ends: Rows) -> Measured:
            seconds, angle = self._seconds(starts, ends), np.abs(turned[ends] - turned[starts])
            most = allowed[ends] - allowed[starts]
            # A wrong time both shortens the span and inflates its speed, so it counts twice.
            edges = self._fastest_turns[starts] + self._fastest_turns[ends - 1]
            slack = edges * (self._errors.time + self._dt / 4) + self._errors.yaw
            return Measured(angle / seconds, most / seconds, angle > most * (1 + MARGIN) + slack)

        return find_breaches("turn", "rad/s", self._timeline, self._footing.free, measure)

    def direction(self) -> list[Breach]:
        """On the ground the body moves the way it faces, unless it slides along a wall.

        Sliding at an angle costs speed on every tick, so acceleration bounds how much there is.
        """
        log, errors, durations = self._log, self._errors, self._timeline.durations
        travel = log.moves[:, 0] + 1j * log.moves[:, 1]
        angles = np.abs(np.angle(travel * np.exp(-1j * (log.yaw[:-1] + log.turns / 2))))
        swing = np.maximum(np.abs(log.turns), self._fastest_turns * (durations + errors.time)) / 2
        blur = 2 * errors.position / np.maximum(log.strides, 1e-9) + errors.yaw
        astray = np.maximum(angles - swing - blur, 0.0)
        walled = ~self._footing.open
        slip = running_total(log.strides * np.where(walled, 1 - np.cos(astray), astray.clip(0, 1)))
        paid_for = running_total(2 * self._dt * self._acceleration * durations * walled)
        path, weighted = running_total(log.strides), running_total(log.strides * angles)
        impact = 3 * self._dt * fastest_speed(self._config)  # m; one hit, and the push back out

        def measure(starts: Rows, ends: Rows) -> Measured:
            mean = (weighted[ends] - weighted[starts]) / np.maximum(path[ends] - path[starts], 1e-9)
            broken = slip[ends] - slip[starts] > paid_for[ends] - paid_for[starts] + impact
            return Measured(mean, np.zeros(len(mean)), broken)

        steps = self._footing.grounded
        return find_breaches("direction", "rad", self._timeline, steps, measure, (*SPANS[1::2], 5))

    def through_walls(self, crossings: Mask) -> list[Breach]:
        steps = np.flatnonzero(crossings & self._footing.free)
        moved = self._log.strides[steps]
        return merged("wall", "m", self._timeline, steps, steps + 1, moved, np.zeros(len(steps)))

    @cached_property
    def _fastest_turns(self) -> Floats:
        """The most that the cap on the ground can have averaged in each step, in rad/s."""
        timeline, steps = self._timeline, np.arange(len(self._log.strides))
        # One short step gives a noisy speed, so it borrows from its neighbours.
        short = timeline.durations < _SPEED_SPAN
        starts = np.where(short, timeline.earlier(_SPEED_SPAN / 5)[:-1], steps)
        ends = np.maximum(timeline.later(_SPEED_SPAN)[starts], steps + 1)
        seconds = self._seconds(starts, ends)
        speeds = self._log.least_distance(starts, ends) / seconds * self._stretches(starts, ends)[0]
        # The cap is convex, so its mean is highest if the speed swings between two extremes.
        swing = max(self._acceleration, self._deceleration) * seconds / 2
        low = np.maximum(speeds - swing, 0.0)
        high = np.minimum(speeds + swing, np.maximum(speeds, fastest_speed(self._config)))
        share = (speeds - low) / np.maximum(high - low, 1e-9)
        rates = (1 - share) * caps(low, self._config) + share * caps(high, self._config)
        # After a wall hit the body may be at rest, wherever in the step the hit came.
        following = speeds[np.minimum(ends, timeline.last[:-1] - 1).clip(0)]
        hit = following < 0.75 * speeds - self._deceleration * seconds
        unseen = ends >= timeline.last[:-1]
        hit = timeline.around(hit | unseen, 0.0, _SPEED_SPAN) & ~self._footing.open
        return np.where(hit, self._config.turning.base_rate, rates)

    def _stretches(self, starts: Rows, ends: Rows) -> tuple[Floats, Floats]:
        """The least and the most metres along the surface for each horizontal one, in each span."""
        level, low, high = (total[ends] - total[starts] for total in self._slope_totals)
        return 1 + low / np.maximum(level, 1e-9), 1 + high / np.maximum(level, 1e-9)

    @cached_property
    def _slope_totals(self) -> list[Floats]:
        slopes, strides = self._footing.slopes, self._log.strides
        shares = (1.0, slopes.least_stretch - 1, slopes.most_stretch - 1)
        return [running_total(strides * share) for share in shares]

    def _seconds(self, starts: Rows, ends: Rows) -> Floats:
        return np.maximum(self._timeline.clock[ends] - self._timeline.clock[starts], 1e-3)

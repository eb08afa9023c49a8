"""The limits on running: acceleration, braking, turning and direction.

Distances are horizontal. On a slope the laws hold along the surface, so a speed is stretched by as
little or as much as the ground there allows, whichever favours the player.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np

from railgrind.audit.breaches import MARGIN, SPANS, Breach, Measured, Spans, find_breaches, merged
from railgrind.audit.footing import SupportMasks, height_error
from railgrind.audit.limits import caps, fastest_speed, impossible_speed
from railgrind.audit.log import Log
from railgrind.audit.timeline import Rows, least_since, running_total
from railgrind.common.schema import Floats, Mask
from railgrind.config import Config
from railgrind.controllers.kinematics import fall_time

_SWERVE = 1.0  # rad between the steps before and after one
_SPEED_SPAN = 0.1  # s over which the speed of a step is taken


class Running:
    def __init__(self, log: Log, footing: SupportMasks, config: Config) -> None:
        self._log, self._footing, self._config = log, footing, config
        self._timeline, self._errors = log.timeline, log.errors
        physics = config.physics
        self._dt = physics.dt
        instant = impossible_speed(config) / physics.dt  # m/s²; as good as infinite, but finite
        self._acceleration = min(config.gait.acceleration, instant)
        self._deceleration = min(config.gait.deceleration, instant)
        self._air_acceleration = min(config.jump.air_acceleration, instant)

    def speed_changes(self, rails_known: bool) -> list[Breach]:
        """Acceleration anywhere, and braking where no wall could have done it."""
        log, timeline, footing, config = self._log, self._timeline, self._footing, self._config
        # Brushing the very end of a rail gives its Stand speed and leaves no other trace.
        brushed = 0.0 if rails_known else config.grind.stand_speed
        path = running_total(self._log.strides / np.sinc(self._log.turns / (2 * math.pi)))
        on_foot = running_total(self._timeline.durations * ~footing.airborne)

        def speeds(starts: Rows, ends: Rows) -> tuple[Floats, Floats, Floats]:
            """The mean speed of each span at its least, as logged and at its most."""
            seconds = timeline.seconds(starts, ends)
            longest = np.maximum(seconds + timeline.error + timeline.over(starts, ends), 1e-9)
            shortest = np.maximum(seconds - timeline.error - timeline.under(starts, ends), 1e-9)
            along, (low, high) = path[ends] - path[starts], self._stretches(starts, ends)
            least = low * self._log.least_distance(starts, ends) / longest
            most = high * (along + 2 * self._errors.position) / shortest
            return least, low * along / seconds, most

        def change(starts: Rows, ends: Rows, rate: float) -> tuple[Any, Any, Floats]:
            """The air's rate holds for a loss too: it slows a body that flies backward."""
            middles, half = (starts + ends) // 2, timeline.seconds(starts, ends) / 2
            running = np.minimum(half, on_foot[ends] - on_foot[starts])
            flying = np.minimum(half, self._in_flight[ends] - self._in_flight[starts])
            air = self._air_acceleration * (flying > 0)
            # The higher rate counts for as long as it can have held, and the lower for the rest.
            higher, lower = np.maximum(rate, air), np.minimum(rate, air)
            seconds = np.where(air > rate, flying, running)
            most = lower * (half - seconds) * (1 + MARGIN)
            seconds += timeline.over(starts, ends)
            most += higher * (seconds * (1 + MARGIN) + timeline.error + self._dt)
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
        smooth = footing.free & ~footing.jolted & (footing.grounded | footing.airborne | ~swerves)
        lengths, unwalled = (0.2, 0.5, 1.0, 2.0), smooth & footing.open
        return [
            *find_breaches("acceleration", "m/s", log, smooth, gain, lengths),
            *find_breaches("braking", "m/s", log, unwalled, loss, lengths),
        ]

    def turning(self) -> list[Breach]:
        log, timeline, steps = self._log, self._timeline, self._footing.free & self._log.faced
        if not steps.any():
            return []
        control = np.where(self._footing.airborne, self._config.jump.air_control, 1.0)
        rates = control * self._fastest_turns
        allowed, turned = running_total(rates * timeline.durations), running_total(log.turns)
        # Even on an exact clock, the cap is uncertain around a jump and at a crawl.
        brisk = self._fastest_turns < self._config.turning.base_rate / 2
        rough = running_total(~(self._footing.grounded & brisk))
        lately = self._fastest_turns  # the highest cap in the longest span that ends with each step
        if timeline.lag is not None:
            unseen = timeline.first[:-1] == timeline.steps[0]  # it may have stood still before
            lately = np.where(unseen, self._config.turning.base_rate, lately)
            lately = -least_since(-lately, timeline.earlier(SPANS[-1] + _SPEED_SPAN)[:-1])

        def measure(starts: Rows, ends: Rows) -> Measured:
            seconds, angle = timeline.seconds(starts, ends), np.abs(turned[ends] - turned[starts])
            most, over = allowed[ends] - allowed[starts], timeline.over(starts, ends).clip(0)
            # A wrong time both shortens the span and inflates its speed, so it counts twice.
            edges = self._fastest_turns[starts] + self._fastest_turns[ends - 1]
            is_plain = np.isfinite(log.rounding[starts]) & (rough[ends] == rough[starts])
            error = np.where(is_plain, min(timeline.error, self._dt / 2), timeline.error)
            slack = edges * (error + self._dt / 4) + self._errors.yaw
            # At a crawl, a row that was overtaken may not show it, and so be later than it seems.
            crawled = lately[ends - 1] >= self._config.turning.base_rate / 2
            over += timeline.under(starts, starts) * crawled
            late = 2 * lately[ends - 1] * (1 + over / (2 * seconds))
            slack += over * np.minimum(late, self._config.turning.base_rate)
            return Measured(angle / seconds, most / seconds, angle > most * (1 + MARGIN) + slack)

        needed = np.where(rates > 0, np.abs(log.turns) / np.maximum(rates, 1e-9), timeline.waits)
        return find_breaches("turn", "rad/s", log, steps, measure, needed=needed)

    def direction(self) -> list[Breach]:
        """On the ground the body moves the way it faces, unless it slides along a wall.

        Sliding at an angle costs speed on every tick, so acceleration bounds how much there is.
        """
        log, errors, timeline = self._log, self._errors, self._timeline
        if not (steps := self._footing.grounded & log.faced).any():
            return []
        travel = log.moves[:, 0] + 1j * log.moves[:, 1]
        facing = np.where(log.faced, log.yaw[:-1] + log.turns / 2, 0.0)
        angles = np.abs(np.angle(travel * np.exp(-1j * facing)))
        swing = np.maximum(np.abs(log.turns), self._fastest_turns * timeline.longest) / 2
        blur = 2 * errors.position / np.maximum(log.strides, 1e-9) + errors.yaw
        astray = np.maximum(angles - swing - blur, 0.0)
        walled = ~self._footing.open
        slip = running_total(log.strides * np.where(walled, 1 - np.cos(astray), astray.clip(0, 1)))
        sliding = 2 * self._dt * self._acceleration  # m of slip that a second pays for
        paid_for = running_total(sliding * timeline.durations * walled)
        path, weighted = running_total(log.strides), running_total(log.strides * angles)
        impact = 3 * self._dt * fastest_speed(self._config)  # m; one hit, and the push back out

        def measure(starts: Rows, ends: Rows) -> Measured:
            mean = (weighted[ends] - weighted[starts]) / np.maximum(path[ends] - path[starts], 1e-9)
            paid = paid_for[ends] - paid_for[starts]
            paid += sliding * timeline.over(starts, ends).clip(0) * (paid > 0)
            broken = slip[ends] - slip[starts] > paid + impact
            return Measured(mean, np.zeros(len(mean)), broken)

        return find_breaches("direction", "rad", log, steps, measure, (*SPANS[1::2], 5))

    def through_walls(self, crossings: Mask) -> list[Breach]:
        steps = np.flatnonzero(crossings & self._footing.free)
        moved = self._log.strides[steps]
        return merged("wall", "m", self._log, Spans(steps, steps + 1, moved, np.zeros(len(steps))))

    @cached_property
    def _in_flight(self) -> Floats:
        """A running total of the seconds in which it may have flown, if too low to show."""
        unseen = fall_time(2 * height_error(self._log), self._config.physics.gravity)
        steps = self._timeline.around(~self._footing.grounded, unseen, unseen)
        return running_total(self._timeline.durations * steps)

    @cached_property
    def _fastest_turns(self) -> Floats:
        """The most that the cap on the ground can have averaged in each step, in rad/s."""
        timeline, steps = self._timeline, np.arange(len(self._log.strides))
        # One short step gives a noisy speed, so it borrows from its neighbours.
        short = timeline.durations < _SPEED_SPAN
        starts = np.where(short, timeline.earlier(_SPEED_SPAN / 5)[:-1], steps)
        ends = np.maximum(timeline.later(_SPEED_SPAN)[starts], steps + 1)
        seconds = timeline.seconds(starts, ends)
        speeds = self._log.least_distance(starts, ends) / seconds * self._stretches(starts, ends)[0]
        # The cap is convex, so its mean is highest if the speed swings between two extremes.
        air = self._air_acceleration * (self._in_flight[ends] > self._in_flight[starts])
        swing = np.maximum(max(self._acceleration, self._deceleration), air) * seconds / 2
        low = np.maximum(speeds - swing, 0.0)
        high = np.minimum(speeds + swing, np.maximum(speeds, fastest_speed(self._config)))
        share = (speeds - low) / np.maximum(high - low, 1e-9)
        rates = (1 - share) * caps(low, self._config) + share * caps(high, self._config)
        # After a wall hit the body may be at rest, wherever in the step the hit came.
        following = speeds[np.minimum(ends, timeline.last[:-1] - 1).clip(0)]
        waited = running_total(timeline.waits)  # a lost row must not look like a burst of speed
        hit = following < 0.75 * speeds * seconds / np.maximum(
            waited[ends] - waited[starts], seconds
        )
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

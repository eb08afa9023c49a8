"""The limit on distance, which holds on any ground and across any gap: speed and teleports."""

import math
from functools import cached_property

import numpy as np

from railgrind.audit.breaches import (
    MARGIN,
    SPANS,
    Breach,
    Measured,
    Spans,
    blamed_steps,
    find_breaches,
    merged,
)
from railgrind.audit.conventions import DEFAULT_JITTER
from railgrind.audit.footing import SupportMasks
from railgrind.audit.limits import fastest_speed, rail_levels
from railgrind.audit.log import Log
from railgrind.audit.timeline import Rows, latest, running_total
from railgrind.common.schema import Floats, Mask
from railgrind.config import Config
from railgrind.controllers.kinematics import flight_time, jump_height

# The second fits into a brief burst of speed, and the last outlasts a bad network's jitter.
_SPANS = (SPANS[0], 0.1, *SPANS[1:], 4.0)  # s
_CREEPING_SPANS = (0.25, 0.75, 2.0, 4.0)  # s
_STRAIGHT = 0.4  # s in which a bend hides too little to look into
_STEEPEST_STAIRS = 2.0  # m up for each m on


class Pace:
    """Steps are joined here across gaps too. Only a respawn or another player parts them."""

    def __init__(
        self, log: Log, footing: SupportMasks, config: Config, search_radius: float
    ) -> None:
        self._log, self._footing, self._config = log.joining(log.linked), footing, config
        self._timeline, self._search_radius = self._log.timeline, search_radius
        self._top, self._fastest = config.gait.top_speed, fastest_speed(config)
        self._mount = search_radius + 2.5 * config.physics.radius  # m it may draw or swing a body
        self.gaps = log.linked & ~log.timeline.joined
        self.leaps = self._leaps()

    def teleports(self) -> list[Breach]:
        """Leaps and gaps in which the body went further than any speed allows."""
        log, seconds = self._log, self._timeline.longest
        if not (self.leaps | self.gaps).any():
            return []
        limits, steps = self._reaches, np.flatnonzero(self._beyond & log.due[1:])
        reach = limits[steps] * seconds[steps] * (1 + MARGIN)
        rises = log.moves[steps, 2]
        rises = np.where(log.strides[steps] > reach, rises.clip(0), rises)
        distances = np.hypot(log.strides[steps], rises)
        gains = np.maximum(distances - reach, 0.0) / self._top
        columns = (steps.tolist(), distances.tolist(), reach.tolist(), gains.tolist())
        return [
            Breach(step, step + 1, "teleport", moved, most, "m", gain)
            for step, moved, most, gain in zip(*columns, strict=True)
        ]

    def speeding(self) -> list[Breach]:
        """Top speed, or a rail's speed while it is shed. Where a rail may be, a rail's."""
        steps = self._log.linked & ~self.gaps & ~self.leaps
        return find_breaches("speed", "m/s", self._log, steps, self._measure, _SPANS, self.needed)

    def creeping(self, found: list[Breach]) -> list[Breach]:
        """Gaps and leaps that are each within the tolerances, but not together."""
        if not (self.gaps | self.leaps).any():
            return []
        steps = self._log.linked & ~self._beyond & ~blamed_steps(found, len(self.gaps))
        unseen = running_total(self.gaps | self.leaps)
        broken = []
        for length in _CREEPING_SPANS:
            starts, ends = self._timeline.spans(steps, length)
            starts, ends = (rows[unseen[ends] > unseen[starts]] for rows in (starts, ends))
            speeds, limits, over = self._measure(starts, ends)
            seconds = self._seconds(starts, ends)
            broken.append(
                [each[over] for each in (starts, ends, speeds * seconds, limits * seconds)]
            )
        spans = Spans(*map(np.concatenate, zip(*broken, strict=True)))
        return merged("teleport", "m", self._log, spans, self.needed)

    @cached_property
    def needed(self) -> Floats:
        """The least seconds in which a fair player could have made each step."""
        distances = self._log.least_distance(*self._timeline.steps) * self._log.linked
        return distances * self._footing.slopes.least_stretch / self.sustained

    @cached_property
    def sustained(self) -> Floats:
        """Each step's limit, in m/s, with what mounting one rail after another could add."""
        return self._limits + self._draw * self._sped

    @cached_property
    def _reaches(self) -> Floats:
        """The m/s that a leap or a gap is held to."""
        return np.where(self.gaps, self._limits, self._fastest)

    @cached_property
    def _beyond(self) -> Mask:
        return (self.leaps | self.gaps) & self._too_far(self._timeline.longest, self._reaches)

    @cached_property
    def _sped(self) -> Mask:
        return self._footing.sped | self.leaps

    @cached_property
    def _limits(self) -> Floats:
        timeline, since = self._timeline, latest(self._sped)
        braked = running_total(timeline.durations * self._footing.grounded)[:-1]
        braked = braked - braked[since] - timeline.error - timeline.under(since, timeline.steps[0])
        braked += self._on_foot_in_gaps(since)
        shed = min(self._config.gait.deceleration, 1e9) * braked
        return np.clip(self._fastest - shed, self._top, self._fastest)

    def _on_foot_in_gaps(self, since: Rows) -> Floats:
        """Before each step, the least seconds on the ground in gaps, had it hopped all the way."""
        jump, gravity = self._config.jump, self._config.physics.gravity
        flight = flight_time(jump.speed, 0.0, gravity) or 0.0
        level = np.abs(self._log.moves[:, 2]) <= jump_height(jump, gravity)
        unseen = running_total(self._timeline.durations * (self.gaps & level & ~self._sped))[:-1]
        share = jump.ground_time / max(jump.ground_time + flight, 1e-9)
        return share * np.maximum(unseen - unseen[since] - flight, 0.0)

    @cached_property
    def _draw(self) -> float:
        """The m/s gained by a mount each second: its pull, less what its slow start loses."""
        grind, lost = self._config.grind, 0.0
        if not grind.keep_entry_speed:
            level = float(rail_levels(self._config).max())
            slow = (level - grind.stand_speed) * math.exp(-grind.level_smoothing * grind.mount_time)
            lost = max(self._fastest - level + slow, 0.0) * grind.mount_time
        return max(self._search_radius - lost, 0.0)

    @cached_property
    def _totals(self) -> list[Floats]:
        """Running totals of what `_measure` needs."""
        along, slopes = self._limits * self._timeline.durations, self._footing.slopes
        strides, most = self._log.strides, along / slopes.least_stretch
        marks = (self._limits > self._top, self._sped, self._footing.jolted)
        return [running_total(each) for each in (strides, along, most, *marks)]

    def _measure(self, starts: Rows, ends: Rows) -> Measured:
        log, timeline, config = self._log, self._timeline, self._config
        path, along, most, raised, held, jolts = (
            total[ends] - total[starts] for total in self._totals
        )
        over = timeline.over(starts, ends)
        seconds = np.maximum(timeline.seconds(starts, ends) + over, 1e-3)
        error = np.minimum(log.rounding[starts], timeline.error)
        rises = log.position[ends, 2] - log.position[starts, 2]
        rises -= jump_height(config.jump, config.physics.gravity) + config.ground.step_height
        late = over * np.where((raised > 0) & (over > 0), self._fastest, self._top)
        moved = log.least_distance(starts, ends)
        # Following a bend is slow, so it is done only where that could break a limit.
        bends = (seconds > _STRAIGHT) & ((path > (most + late) * (1 + MARGIN)) | (rises > 0))
        moved[bends] = log.least_path(starts[bends], ends[bends])
        slack = self._limits[starts] * error + config.physics.radius * (jolts > 0)
        slack += (self._mount + self._draw * seconds) * (held > 0)
        broken = moved > (most + late) * (1 + MARGIN) + slack
        stretch = np.divide(along, most, out=np.ones(len(most)), where=most > 0)
        speeds, limits = moved * stretch / seconds, (along + late) / seconds

        # A climb costs speed, except on stairs, which are taken at a run's pace.
        rises -= _STEEPEST_STAIRS * moved * (moved <= self._top * seconds * (1 + MARGIN) + slack)
        climbed = np.hypot(moved, rises.clip(0))
        fastest = (self._fastest + self._draw) * (seconds + error)
        steep = ~broken & (climbed > fastest * (1 + MARGIN) + self._mount)
        speeds[steep], limits[steep] = climbed[steep] / seconds[steep], self._fastest
        return Measured(speeds, limits, broken | steep)

    def _seconds(self, starts: Rows, ends: Rows) -> Floats:
        timeline = self._timeline
        return np.maximum(timeline.seconds(starts, ends) + timeline.over(starts, ends), 1e-3)

    def _leaps(self) -> Mask:
        """Single steps far longer than their neighbours, and than any speed allows.

        No other limit is tried across one, so what counts as one does not depend on `--jitter`.
        """
        log, timeline = self._log, self._timeline
        seconds = np.maximum(timeline.longest - timeline.error + 2 * DEFAULT_JITTER, 1e-3)
        too_far = self._too_far(seconds, np.full(len(seconds), self._fastest)) & ~self.gaps
        speeds = np.pad(np.linalg.norm(log.moves, axis=1) / seconds * ~self.gaps, 1)
        return np.asarray(too_far & (speeds[1:-1] > 1.5 * np.maximum(speeds[:-2], speeds[2:])))

    def _too_far(self, seconds: Floats, limits: Floats) -> Mask:
        log, config, timeline = self._log, self._config, self._timeline
        gravity, rises = config.physics.gravity, log.moves[:, 2]
        drawn = np.minimum(1.5 * seconds / max(config.grind.mount_time, config.physics.dt), 1.0)
        slack = 2 * log.errors.position + self._mount * drawn * ~self._footing.free
        slack += config.physics.radius * self._footing.jolted
        upward = (self._fastest * (1 + MARGIN) + config.jump.speed) * seconds + slack
        # A fall can be as fast as it likes, but only as the step before it leads up to.
        shortest = timeline.shortest * log.linked
        sinking = np.divide(slack - rises, shortest, np.full(len(rises), 1e9), where=shortest > 0)
        sinking = np.append(1e9, (sinking.clip(0) + gravity * seconds)[:-1])
        downward = upward + (sinking + gravity * seconds / 2) * seconds
        far = log.strides > limits * seconds * (1 + MARGIN) + slack
        far |= (rises > upward + config.ground.step_height) | (-rises > downward)
        return np.asarray(far & log.linked)

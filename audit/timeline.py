"""The times of a log's rows, how wrong they may be, and spans of them.

Step `k` is the move from row `k` to row `k + 1`. A *joined* step links two rows of one player
that are close enough in time to say what happened between them.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from railgrind.common.schema import Floats, Mask

Rows = NDArray[np.intp]

_BREAK = 60.0  # s that a step which is not joined takes on the clock: more than any span


class Lag(NamedTuple):
    """Where rows are timed by counting them: how their arrivals stand to that count, in seconds."""

    behind: Floats  # each row's arrival, less its time by the count
    prompt: Floats  # the least of that in the second before: what an undelayed row would have
    spread: Floats  # how late even such a row may have been
    queued: Floats  # how long it surely waited, as the backlog that came with it shows
    moved: Floats  # the count without the moves of rows that seemed overtaken, less the count
    bank: float  # the most by which a span may have been longer than it took to arrive


class Timeline:
    def __init__(self, elapsed: Floats, joined: Mask, error: float, lag: Lag | None = None) -> None:
        """Any span may be off by `error` seconds, and by what the `lag` allows."""
        self.elapsed, self.joined, self.error, self.lag = elapsed, joined, error, lag
        self.durations = np.where(joined, elapsed, 0.0)
        self.clock = running_total(np.where(joined, elapsed, _BREAK))
        self.first, self.last = run_ends(joined)  # of the stretch that each row is in
        self._ends: dict[float, Rows] = {}

    def joining(self, steps: Mask) -> "Timeline":
        return Timeline(self.elapsed, steps, self.error, self.lag)

    def seconds(self, starts: Rows, ends: Rows) -> Floats:
        """The length of each span on the clock. It is never 0."""
        return np.maximum(self.clock[ends] - self.clock[starts], 1e-3)

    def over(self, starts: Rows, ends: Rows) -> Floats:
        """The seconds by which the network may hide that each span was longer than on the clock.

        It lasted no longer than from when its first row could have arrived, until its last did,
        less what that one surely waited. If the rows came faster than they can have been sent, a
        backlog was clearing, and as much again is allowed for rows that were lost in it.
        """
        if (lag := self.lag) is None:
            return np.zeros(len(starts))
        late = lag.behind[ends] - lag.prompt[starts]
        hidden = np.maximum(late - lag.queued[ends], -late).clip(0)
        hidden += lag.spread[starts] + np.maximum(lag.moved[ends] - lag.moved[starts], 0.0)
        return np.asarray(np.minimum(hidden, lag.behind[ends] - lag.behind[starts] + lag.bank))

    def under(self, starts: Rows, ends: Rows) -> Floats:
        """The same for a span that was shorter."""
        if (lag := self.lag) is None:
            return np.zeros(len(starts))
        hidden = np.maximum(lag.behind[starts] - lag.prompt[ends], 0.0) + lag.spread[ends]
        return np.asarray(hidden + np.maximum(lag.moved[starts] - lag.moved[ends], 0.0))

    @cached_property
    def steps(self) -> tuple[Rows, Rows]:
        """Each step as a span."""
        starts = np.arange(len(self.joined))
        return starts, starts + 1

    @cached_property
    def longest(self) -> Floats:
        """The most seconds that each step can have taken."""
        return self.durations + self.error + self.over(*self.steps) * self.joined

    @cached_property
    def shortest(self) -> Floats:
        """The least, which may come out below 0."""
        return self.durations - self.error - self.under(*self.steps)

    @cached_property
    def waits(self) -> Floats:
        """Each joined step's seconds, with those that the count of rows left out."""
        if self.lag is None:
            return self.durations
        return self.durations + np.diff(self.lag.behind) * self.joined

    def later(self, seconds: float) -> Rows:
        """For each row, the next one at least `seconds` on, or else the last of its stretch."""
        if seconds not in self._ends:
            ends = np.searchsorted(self.clock, self.clock + seconds - 1e-6)
            self._ends[seconds] = np.clip(ends, np.arange(len(ends)) + 1, self.last)
        return self._ends[seconds]

    def earlier(self, seconds: float) -> Rows:
        """For each row, the last one at least `seconds` back, or else the first of its stretch."""
        starts = np.searchsorted(self.clock, self.clock - seconds + 1e-6) - 1
        return np.maximum(starts, self.first)

    def spans(self, steps: Mask, seconds: float) -> tuple[Rows, Rows]:
        """The first and last rows of each span of about `seconds` that holds only `steps`."""
        ends, breaks = self.later(seconds), running_total(~(steps & self.joined))
        starts = np.flatnonzero((breaks[ends] == breaks) & (ends > np.arange(len(ends))))
        return starts, ends[starts]

    def around(self, steps: Mask, before: float, after: float) -> Mask:
        """The `steps`, with all that come within so many seconds before or after one."""
        steps, near = steps & self.joined, np.zeros_like(steps)
        arrivals = [] if self.lag is None else [running_total(self.waits + _BREAK * ~self.joined)]
        for clock in (self.clock, *arrivals):
            starts, ends = clock[:-1], clock[1:]
            previous = np.maximum.accumulate(np.where(steps, ends, -np.inf))
            coming = np.minimum.accumulate(np.where(steps, starts, np.inf)[::-1])[::-1]
            near |= (starts - previous <= after) | (coming - ends <= before)
        return near


def running_total(per_step: Floats | Mask) -> Floats:
    """For each row, the sum over the steps before it."""
    totals = np.zeros(len(per_step) + 1)
    per_step.cumsum(out=totals[1:])
    return totals


def row_dots(first: Floats, second: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", first, second))


def both_ends(rows: Mask) -> Mask:
    """The steps that begin and end at one of `rows`."""
    return rows[:-1] & rows[1:]


def latest(marks: Mask) -> Rows:
    """For each index, the last marked one at or before it, or 0."""
    return np.maximum.accumulate(np.where(marks, np.arange(len(marks)), 0))


def run_ends(steps: Mask) -> tuple[Rows, Rows]:
    """For each row, the first and last rows that it is linked to by nothing but `steps`."""
    last = len(steps) - latest(np.append(True, ~steps[::-1]))[::-1]
    return latest(np.append(True, ~steps)), last


def covered(starts: Rows, ends: Rows, steps: int) -> Mask:
    """The steps that lie in any of the spans."""
    if not len(starts):
        return np.zeros(steps, np.bool_)
    changes = np.bincount(starts, minlength=steps + 1) - np.bincount(ends, minlength=steps + 1)
    return np.cumsum(changes[:-1]) > 0


def least_since(values: Floats, starts: Rows) -> Floats:
    """For each index, the least of the values from its start to itself."""
    least, lengths = values.copy(), np.arange(len(values)) - starts + 1
    runs, width = values, 1  # the least of the `width` values that end at each index
    while 2 * width <= lengths.max():
        runs = np.append(runs[:width], np.minimum(runs[width:], runs[:-width]))
        width *= 2
        rows = np.flatnonzero((width <= lengths) & (lengths < 2 * width))
        least[rows] = np.minimum(runs[rows], runs[starts[rows] + width - 1])
    return least

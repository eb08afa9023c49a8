"""The times of a log's rows, and spans of them.

Step `k` is the move from row `k` to row `k + 1`. A *joined* step links two rows of one player
that are close enough in time to say what happened between them.
"""

import numpy as np
from numpy.typing import NDArray

from railgrind.common.schema import Floats

Mask = NDArray[np.bool_]
Rows = NDArray[np.intp]

_BREAK = 60.0  # s that a step which is not joined takes on the clock: more than any span


class Timeline:
    def __init__(self, durations: Floats, joined: Mask) -> None:
        self.joined = joined
        self.durations = np.where(joined, durations, 0.0)
        self.clock = running_total(np.where(joined, durations, _BREAK))
        self.first, self.last = run_ends(joined)  # of the stretch that each row is in
        self._ends: dict[float, Rows] = {}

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
        ends, (_, furthest) = self.later(seconds), run_ends(steps & self.joined)
        starts = np.flatnonzero((ends <= furthest) & (ends > np.arange(len(ends))))
        return starts, ends[starts]

    def around(self, steps: Mask, before: float, after: float) -> Mask:
        """The `steps`, with all that come within so many seconds before or after one."""
        starts, ends = self.clock[:-1], self.clock[1:]
        steps = steps & self.joined
        previous = np.maximum.accumulate(np.where(steps, ends, -np.inf))
        coming = np.minimum.accumulate(np.where(steps, starts, np.inf)[::-1])[::-1]
        return (starts - previous <= after) | (coming - ends <= before)


def running_total(per_step: Floats | Mask) -> Floats:
    """For each row, the sum over the steps before it."""
    return np.append(0.0, np.cumsum(per_step, dtype=np.float64))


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
    changes = np.bincount(starts, minlength=steps + 1) - np.bincount(ends, minlength=steps + 1)
    return np.cumsum(changes[:-1]) > 0

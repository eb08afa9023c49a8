"""Trying a limit on spans of every length, and merging the spans that break it."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from railgrind.audit.timeline import Mask, Rows, Timeline, covered, running_total
from railgrind.common.schema import Floats

# A short span places a gross breach exactly; only a long one can show a slight breach.
SPANS = (0.0, 0.25, 0.5, 0.75, 1.0, 2.0)  # s; 0 is a single step
_PAUSE = 0.5  # s of calm that end a breach


class Measured(NamedTuple):
    """One entry for each span."""

    observed: Floats
    limit: Floats
    broken: Mask  # beyond every tolerance


class Breach(NamedTuple):
    first: int  # rows
    last: int
    reason: str
    observed: float  # at its worst
    limit: float
    unit: str


Measure = Callable[[Rows, Rows], Measured]
_Spans = tuple[Rows, Rows, Floats, Floats]  # starts, ends, observed, limit


def find_breaches(
    reason: str,
    unit: str,
    timeline: Timeline,
    steps: Mask,
    measure: Measure,
    lengths: Iterable[float] = SPANS,
) -> list[Breach]:
    """Where spans made of `steps` break a limit."""
    found: list[_Spans] = []
    for seconds in lengths:
        starts, ends = timeline.spans(steps, seconds)
        observed, limit, broken = measure(starts, ends)
        found.append((starts[broken], ends[broken], observed[broken], limit[broken]))
        # Longer spans leave out what is already blamed, so they do not spread the blame.
        steps = steps & ~covered(starts[broken], ends[broken], len(steps))
    return merged(reason, unit, timeline, *map(np.concatenate, zip(*found, strict=True)))


def merged(
    reason: str,
    unit: str,
    timeline: Timeline,
    starts: Rows,
    ends: Rows,
    observed: Floats,
    limit: Floats,
) -> list[Breach]:
    """One breach for each group of spans that overlap or nearly do."""
    if not len(starts):
        return []
    order = np.argsort(starts, kind="stable")
    starts, ends = starts[order], np.maximum.accumulate(ends[order])
    observed, limit = observed[order], limit[order]
    paused = timeline.clock[starts[1:]] - timeline.clock[ends[:-1]] > _PAUSE
    heads = np.flatnonzero(np.append(True, paused))
    excess = np.abs(observed - limit) / np.maximum(np.abs(limit), 0.1)
    worst = np.lexsort((-excess, running_total(paused)))[heads]
    columns = (starts[heads], ends[np.append(heads[1:], 0) - 1], observed[worst], limit[worst])
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return [Breach(first, last, reason, seen, most, unit) for first, last, seen, most in rows]

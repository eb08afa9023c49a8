"""What times of arrival alone say about when rows were sent.

A client sends at a steady rate, so its rows are a clock too: one that no delay can disturb, and
that only a lost row makes slow. Where the arrivals are uneven, rows are timed by that count, and
the arrivals bound how wrong it can be. Elsewhere the times stand as they are.
"""

import numpy as np

from railgrind.audit.conventions import MAX_GAP
from railgrind.audit.overtaking import FARTHEST_BACK
from railgrind.audit.timeline import Lag, Timeline, least_since, row_dots, run_ends, running_total
from railgrind.common.schema import Floats, Mask

_EVEN = 0.003  # s by which a row may miss its beat; also less than any client's interval
_SMOOTH = 10.0  # m/s²; motion that would need more does not bear a time out
_CRAWL = 1.0  # m/s; slower motion bears nothing out
_STALL = 0.1  # s off the beat
_WORSE = 2.5  # a step in the delay puts a row off its beat by half of it
_UNSETTLED = 1.5  # s before and after an uneven row in which none is trusted
_RECENT = 1.0  # s in which some row is taken to have come with little delay
_SAMPLES = 30  # rows that it takes for that, at the least
_BLOCK = 8.0  # s for which one rate of sending is fitted
_BEATS = 16  # steps over which an interval is measured, so that jitter averages out
_SLOWEST = 0.1  # s between rows, where nothing but a burst shows the rate
_BUNCHED = 0.25  # of the usual interval; rows that arrive closer together are a backlog
_HURRIED = 0.9  # of it; they were sent at least that far apart


def unevenness(arrivals: Timeline, moves: Floats) -> Floats:
    """For each row, the seconds by which it came off its beat.

    A long step in a long time is no sign of a network, so it is the lesser of that and the seconds
    by which it is off an even pace.
    """
    linked, waits = arrivals.joined, arrivals.durations
    before, after, lengths = waits[:-1], waits[1:], np.linalg.norm(moves, axis=1)
    both, path = before + after, lengths[:-1] + lengths[1:]
    astray = np.abs(lengths[:-1] * both - path * before)  # m, times `both`
    astray = np.maximum(astray - _SMOOTH * np.minimum(before, after) ** 2 * both / 2, 0.0)
    is_run = (path > _CRAWL * both) & (row_dots(moves[:-1], moves[1:]) > 0)
    off_pace = np.divide(astray, path, np.full(len(path), np.inf), where=is_run)
    off_beat = np.abs(after - before) / 2 * (linked[:-1] & linked[1:])
    seconds = np.minimum(off_beat, off_pace)
    # Rows may be lost in a stall, which makes its step look as long as it took.
    return np.pad(np.where((seconds > _EVEN) & (off_beat > _STALL), off_beat, seconds), 1)


def uneven_steps(arrivals: Timeline, off: Floats) -> Mask:
    """The steps near a row that is `off`, or near a burst."""
    shown = (off[:-1] > _EVEN) | (off[1:] > _EVEN) | (arrivals.durations < _EVEN)
    return arrivals.around(shown, _UNSETTLED, _UNSETTLED) & arrivals.joined


def counted_steps(arrivals: Timeline, uneven: Mask) -> Floats:
    """The seconds in each step, with the `uneven` ones at the rate of sending."""
    waits = arrivals.elapsed
    return np.where(uneven, np.minimum(_intervals(arrivals), np.maximum(waits, MAX_GAP)), waits)


def measure_lag(
    arrivals: Timeline, counted: Floats, moved: Floats, off: Floats, bank: float
) -> Lag:
    waits, counted, rows = arrivals.durations, counted * arrivals.joined, np.arange(len(off))
    behind = running_total(waits - counted)
    recent, coming = arrivals.earlier(_RECENT), arrivals.later(_RECENT)
    # A stall is one step far off its beat, and no more jitter than a lost row is.
    shakes = running_total(np.minimum(np.abs(waits - counted), counted))
    spread = np.maximum(
        (shakes - shakes[recent]) / np.maximum(rows - recent, 1),
        (shakes[coming] - shakes) / np.maximum(coming - rows, 1),
    )
    # Lost rows put the rest behind too. No row is far later than those around it are uneven.
    worst = -least_since(-off, arrivals.earlier(3 * _RECENT))[coming]
    enough = np.maximum(np.minimum(recent, rows - _SAMPLES), arrivals.first)
    prompt = np.maximum(least_since(behind, enough), behind - _WORSE * worst)
    # A player's first rows have too few before them to show that they are late.
    is_early = arrivals.clock - arrivals.clock[arrivals.first] < FARTHEST_BACK
    spread = np.where(is_early, _WORSE * worst, np.minimum(2 * spread, worst))
    return Lag(behind, prompt, spread, _queued(waits, counted, moved), moved, bank)


def _queued(waits: Floats, counted: Floats, moved: Floats) -> Floats:
    """A row waited at least as long as it took to send those that came in one burst behind it."""
    sent = counted + np.minimum(np.diff(moved), 0.0)  # a beat that was moved here shows nothing
    caught_up = running_total(_HURRIED * sent - waits)
    return (caught_up[run_ends(waits < _BUNCHED * sent)[1]] - caught_up - _STALL).clip(0)


def _intervals(arrivals: Timeline) -> Floats:
    """For each step, the usual seconds between its player's rows at about that time."""
    clock, first, last = arrivals.clock, arrivals.first[:-1], arrivals.last[:-1]
    length = np.maximum(clock[last] - clock[first], 1e-9)
    blocks = np.maximum(np.round(length / _BLOCK), 1.0)
    part = np.minimum((clock[:-1] - clock[first]) / length * blocks, blocks - 1).astype(np.intp)
    block = running_total((np.diff(part) != 0) | (np.diff(first) != 0)).astype(np.intp)
    starts = np.maximum(np.minimum(np.arange(len(first)) - _BEATS // 2, last - _BEATS), first)
    ends = np.minimum(starts + _BEATS, last)
    means = (clock[ends] - clock[starts]) / np.maximum(ends - starts, 1)
    sound = arrivals.joined & (means >= _EVEN)
    ordered = np.append(means[sound][np.lexsort((means[sound], block[sound]))], _SLOWEST)
    counts = np.bincount(block[sound], minlength=block[-1] + 1)
    middles = np.where(counts > 0, np.cumsum(counts) - (counts + 1) // 2, -1)
    return np.asarray(ordered[middles][block])

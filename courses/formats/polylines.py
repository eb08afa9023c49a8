"""Points through which a spline stays on the straight lines of a mesh file.

A tool exports a straight part as its two ends, and a curve as many short lines. A spline through
those vertices alone would swing wide of the first, and one that kept to every line would put kinks
in the second. So the two are told apart, and the whole is then sampled as a Godot curve is.

Lengths here are for a rail. They grow and shrink with the distance between the spline's samples.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from railgrind.common.schema import Floats
from railgrind.courses.formats.bezier import MIN_PARTS, SPACING, Bezier
from railgrind.courses.formats.corners import REVERSAL, rounded, turns_of
from railgrind.courses.formats.drawing import distances_along, unit_rows
from railgrind.rails.rail import SAMPLE_SPACING

_SAME_POINT = 1e-5  # m
_FEWEST_SAMPLES = 32  # a spline samples a short line more finely
_DETAIL = 0.2  # m; corners that are closer together fall between two samples, and count as one
_CORNER = np.radians(35)  # a vertex that turns by more is never part of a curve
_TIGHTEST_CURVE = 0.5  # m of radius
_KINK = 4.0  # times the usual turn of the vertices around it, from which one is a corner
# A sampled curve shows as several lines in a row, of like lengths, whose turns are alike too.
_CURVE_LINES = 6
_LIKE_LENGTHS = 2.0  # their ratio, at most
_LIKE_TURNS = 0.5  # the correlation of each with the next, at least
_FINE_TURN = np.radians(12)  # between the lines of a finely sampled curve
_STRAY, _CURVE_STRAY, _FINE_CURVE_STRAY = 0.02, 0.1, 0.25  # m that a spline may lie from a line
_MOST_FLATTENED = 3.0  # times that; an arc that strays further cannot be held in smoothly

_Mask = NDArray[np.bool_]


def following(vertices: Floats, closed: bool, spacing: float) -> tuple[Floats, Floats]:
    """Points for a spline that is sampled `spacing` metres apart, and the place of each.

    Place 2.5 is midway from the third vertex to the next. A smooth curve is returned as it is.
    """
    along = distances_along(np.vstack([vertices, vertices[:1]]) if closed else vertices)
    size = min(spacing, along[-1] / _FEWEST_SAMPLES) / SAMPLE_SPACING
    distinct = np.flatnonzero(np.append(np.diff(along), np.inf)[: len(vertices)] > _SAME_POINT)
    as_drawn = vertices, np.arange(len(vertices), dtype=np.float64)
    if len(distinct) < 3 or not np.isfinite(along[-1]):
        return as_drawn
    points, numbers = vertices[distinct] / size, np.append(distinct, len(vertices))
    is_smooth, excess = _smooth_vertices(points, closed)
    if is_smooth[slice(None) if closed else slice(1, -1)].all() and excess.max() <= 1:
        return as_drawn

    knots, points, is_smooth = _flattened(points, is_smooth, excess, closed)
    marks = distances_along(np.vstack([points, points[:1]]) if closed else points)
    stations = _stations(marks, turns_of(points, closed), is_smooth, closed)
    places = np.interp(stations, marks, np.arange(len(marks)))
    points = _path(points, is_smooth, closed).points_at(places)
    places = np.interp(np.interp(stations, marks, knots), np.arange(len(numbers)), numbers)
    if turns_of(points, closed).max() > REVERSAL:  # the spline refuses it, and says where
        return points * size, places
    points, sources, _ = rounded(points, closed)
    return points * size, places[sources]


def _smooth_vertices(points: Floats, closed: bool) -> tuple[_Mask, Floats]:
    """Those that lie inside a curve, and how many times too far an arc would stray from each line.

    Line `i` leads from vertex `i` to the next.
    """
    (chords, lengths), turns = _lines(points), turns_of(points, closed)
    before = np.roll(lengths, 1)
    shorter, longer = np.minimum(before, lengths), np.maximum(before, lengths)
    around = np.pad(turns, 2, "wrap") if closed else np.pad(turns[1:-1], 3, "symmetric")
    usual = np.median(sliding_window_view(around, 5), axis=1)
    is_kink = (turns > _KINK * usual) & (shorter * turns / 8 > _STRAY)
    is_gentle = (turns <= _CORNER) & (turns * _TIGHTEST_CURVE < longer) & ~is_kink
    if not closed:
        is_gentle[[0, -1]] = False

    # An arc that meets its chord at an angle lies a quarter of that angle times the chord from it.
    bends = np.where(is_gentle, turns / (before + lengths), 0.0)  # rad/m
    gentle_ends = np.maximum(is_gentle.astype(int) + np.roll(is_gentle, -1), 1)
    strays = lengths**2 * (bends + np.roll(bends, -1)) / gentle_ends / 4

    gentle_turns = turns * is_gentle
    is_fine = np.maximum(gentle_turns, np.roll(gentle_turns, -1)) <= _FINE_TURN
    in_curve = _curve_lines(chords, is_gentle & (longer <= _LIKE_LENGTHS * shorter))
    excess = strays / np.where(in_curve, np.where(is_fine, _FINE_CURVE_STRAY, _CURVE_STRAY), _STRAY)
    may_bend = excess <= np.where(in_curve, _MOST_FLATTENED, 1.0)
    is_smooth = is_gentle & may_bend & np.roll(may_bend, 1)
    return is_smooth, excess * (is_smooth | np.roll(is_smooth, -1))


def _curve_lines(chords: Floats, goes_on: _Mask) -> _Mask:
    """The lines that are samples of a curve, given the vertices through which one may go on."""
    runs = np.cumsum(~goes_on)
    runs[runs == 0] = runs[-1]  # a ring's first run goes on from its last
    turns = (chords - np.roll(chords, 1, axis=0)) * goes_on[:, None]
    alike = np.bincount(runs, np.sum(turns * np.roll(turns, -1, axis=0), axis=1))
    is_steady = alike >= _LIKE_TURNS * np.bincount(runs, np.sum(turns**2, axis=1))
    return np.asarray((is_steady & (np.bincount(runs) >= _CURVE_LINES))[runs])


def _flattened(
    points: Floats, is_smooth: _Mask, excess: Floats, closed: bool
) -> tuple[Floats, Floats, _Mask]:
    """The places, points and smoothness, with a vertex that holds in each arc of too much stray."""
    wide = np.flatnonzero(excess > 1)
    middles = (points[wide] + points[(wide + 1) % len(points)]) / 2
    bulges = _path(points, is_smooth, closed).points_at(wide.astype(np.float64) + 0.5) - middles
    return (
        np.insert(np.arange(len(points) + closed, dtype=np.float64), wide + 1, wide + 0.5),
        np.insert(points, wide + 1, middles + bulges / excess[wide, None], axis=0),
        np.insert(is_smooth, wide + 1, True),
    )


def _lines(points: Floats) -> tuple[Floats, Floats]:
    """The unit direction and the metres from each point to the next, round to the first."""
    steps = np.roll(points, -1, axis=0) - points
    return unit_rows(steps), np.linalg.norm(steps, axis=1)


def _path(points: Floats, is_smooth: _Mask, closed: bool) -> Bezier:
    """Arcs that meet at the smooth vertices, and straight lines between any other two."""
    chords, lengths = _lines(points)
    weighted = chords / np.maximum(lengths, _SAME_POINT)[:, None]
    tangents = unit_rows(weighted + np.roll(weighted, 1, axis=0))
    first, last = is_smooth[:, None], np.roll(is_smooth, -1)[:, None]
    out, into = (tangents - chords) * first, (np.roll(tangents, -1, axis=0) - chords) * last
    out, into = np.where(first, out, -into), np.where(last, into, -out)  # an arc is symmetric
    thirds = lengths[:, None] / 3
    handles_in, handles_out = np.roll(-(chords + into) * thirds, 1, axis=0), (chords + out) * thirds
    return Bezier(points, handles_in, handles_out, np.zeros(len(points)), closed)


def _stations(marks: Floats, turns: Floats, is_smooth: _Mask, closed: bool) -> Floats:
    """Metres along the line to its corners, and to even steps between them."""
    is_stop, ranks, length = ~is_smooth, turns.copy(), marks[-1]
    is_stop[0] = True
    if not closed:
        ranks[[0, -1]] = np.inf
    at, ranks = marks[: len(turns)][is_stop], ranks[is_stop]
    laps = np.concatenate([at - length, at, at + length]) if closed else at
    starts, ends = np.searchsorted(laps, [at - _DETAIL, at + _DETAIL])
    crowded, kept = np.flatnonzero(ends - starts > 1), np.ones(len(at), bool)
    for stop in crowded[np.argsort(-ranks[crowded], kind="stable")].tolist():
        if kept[stop]:  # the sharpest stands for those around it
            kept[np.arange(starts[stop], ends[stop]) % len(at)] = False
            kept[stop] = True
    stops = np.append(at[kept], at[kept][0] + length) if closed else at[kept]
    spans = np.diff(stops)
    parts = np.maximum(np.ceil(spans / SPACING - 1e-6), np.minimum(spans // _DETAIL, MIN_PARTS))
    steps = np.append(0, parts.cumsum())
    stations = np.interp(np.arange(steps[-1] + 1), steps, stops)
    return np.asarray(stations[:-1] % length if closed else stations)

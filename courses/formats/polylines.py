"""Points through which a spline stays on the straight lines of a mesh file.

A tool exports a straight part as its two ends, and a curve as many short lines. A spline through
those vertices alone would swing wide of the first, and one that kept to every line would put kinks
in the second. So each vertex gets the widest bend that stays near the lines. The less it looks like
part of a curve, the nearer that is, down to a corner, which is sampled as a Godot curve's is.

Lengths here are for a rail. They grow and shrink with the distance between the spline's samples.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from railgrind.common.errors import InputError
from railgrind.common.schema import Floats, Mask
from railgrind.courses.formats.bezier import MIN_PARTS, SPACING
from railgrind.courses.formats.corners import REVERSAL, rounded, turns_of
from railgrind.courses.formats.crowded import eased, finer_stations
from railgrind.courses.formats.drawing import distances_along, unit_rows
from railgrind.rails.rail import SAMPLE_SPACING
from railgrind.rails.spline import Curve, fit_curve

_SAME_POINT = 1e-5  # m
_FEWEST_SAMPLES = 32  # a spline samples a short line more finely
_DETAIL = 0.2  # m; corners that are closer together fall between two samples, and count as one
_STRAY = 0.1  # m that a curve may lie from its lines
_SLIGHT = 0.02  # m; a bend that cuts less from its vertex needs no others like it
_CURVE_VERTICES = 5  # in a row, at least
_CURVE_TO_CORNER = np.radians([30, 45])  # over these turns a vertex ceases to be part of a curve
_CIRCLE_VERTICES, _CIRCLE_STRAY = 48, 0.25  # a level circle of so many is kept, up to so many m off
_SUNK = 0.005  # m off a floor or a line that count as none
_LIFTS = 12  # at most
_UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True)
class _Path:
    """Straight lines with a parabola at each vertex. A ring's last vertex is its first again."""

    marks: Floats  # m along the drawn lines to each vertex
    vertices: Floats
    reaches: Floats  # m of line that the parabola takes on each side

    def lines_at(self, stations: Floats) -> NDArray[np.intp]:
        return np.searchsorted(self.marks[1:-1], stations)

    def points_at(self, stations: Floats) -> Floats:
        slopes = np.diff(self.vertices, axis=0) / np.diff(self.marks)[:, None]
        bends = slopes - np.roll(slopes, 1, axis=0)
        line = self.lines_at(stations)
        points = self.vertices[line] + slopes[line] * (stations - self.marks[line])[:, None]
        for end in (line, line + 1):
            within = np.maximum(self.reaches[end] - np.abs(stations - self.marks[end]), 0.0)
            shares = within**2 / np.maximum(4 * self.reaches[end], _SAME_POINT)
            points += bends[end % len(bends)] * shares[:, None]
        return np.asarray(points)


def following(vertices: Floats, closed: bool, spacing: float) -> tuple[Floats, Floats]:
    """Points for a spline that is sampled `spacing` metres apart, and the place of each.

    Place 2.5 is midway from the third vertex to the next. A smooth curve is returned as it is.
    """
    along = distances_along(_looped(vertices, closed))
    size = min(spacing, along[-1] / _FEWEST_SAMPLES) / SAMPLE_SPACING
    distinct = np.flatnonzero(np.append(np.diff(along), np.inf)[: len(vertices)] > _SAME_POINT)
    as_drawn = vertices, np.arange(len(vertices), dtype=np.float64)
    if len(distinct) < 3 or not np.isfinite(along[-1]):
        return as_drawn
    drawn = vertices[distinct] / size
    marks = distances_along(_looped(drawn, closed))
    reaches, shifts, is_corner = _bends(drawn, closed)
    if not is_corner.any() and _spline_follows(drawn, reaches, closed):
        return as_drawn

    path = _Path(marks, _looped(drawn + shifts, closed), _looped(reaches, closed))
    stations = _stations(marks, turns_of(drawn, closed), is_corner, closed)
    points = path.points_at(stations)
    if turns_of(points, closed).max() <= REVERSAL:  # or else the spline refuses it, and says where
        points, stations = _rideable(path, stations, _floors(drawn, closed), closed)
    numbers = np.append(distinct, len(vertices))[: len(marks)]
    return points * size, np.interp(stations, marks, numbers)


def _rideable(path: _Path, stations: Floats, floors: Floats, closed: bool) -> tuple[Floats, Floats]:
    """Points of the path with its sharp turns opened, above the floors, and their stations."""
    plain = path.points_at(stations)
    points, sources, _ = rounded(plain, closed)
    beneath = floors[path.lines_at(stations[sources])]
    arcs_fit = bool((points[:, 2] > beneath - _SUNK).all())
    finer = finer_stations(plain, stations, path.marks[-1], closed, arcs_fit)
    if finer is None:
        return _lifted(points, beneath, closed), stations[sources]
    stations, is_link = finer
    plain, beneath = path.points_at(stations), floors[path.lines_at(stations)]
    points = eased(plain, is_link, beneath, closed, is_loose=False)
    if _spline(points, closed) is None:
        points = eased(plain, is_link, beneath, closed, is_loose=True)
    return _lifted(points, beneath, closed), stations


def _looped(rows: Floats, closed: bool) -> Floats:
    return np.concatenate([rows, rows[:1]]) if closed else rows


def _bends(points: Floats, closed: bool) -> tuple[Floats, Floats, Mask]:
    """For each vertex: its parabola's reach, a shift outwards, and whether it is still a corner.

    A parabola cuts inside its vertex and the shift moves it back out, so the rail uses the room on
    both sides of the lines. Beneath them there is none.
    """
    steps = np.roll(points, -1, axis=0) - points
    chords, lengths, turns = unit_rows(steps), _sizes(steps), turns_of(points, closed)
    bends = (chords - np.roll(chords, 1, axis=0)) * (turns > 0)[:, None]
    inward, sizes = unit_rows(bends), np.maximum(_sizes(bends), 1e-12)
    widest = np.minimum(lengths, np.roll(lengths, 1)) / 2
    if not closed:
        widest[[0, -1]] = 0.0

    # A vertex is wholly like a curve's if one beside it turns the same way by half as much.
    gentle = np.interp(turns, _CURVE_TO_CORNER, (1.0, 0.0)) * (widest > 0)
    beside = (np.roll(bends * gentle[:, None], way, axis=0) for way in (-1, 1))
    support = np.maximum(*(np.sum(other * inward, axis=1) for other in beside))
    slight = gentle * np.maximum(1 - widest * sizes / 4 / _SLIGHT, 0.0)
    likeness = np.maximum(gentle * (2 * support / sizes).clip(0.0, 1.0), slight)
    # A row of vertices is as much a curve as its least one, and each counts by its best row.
    rows = np.min([np.roll(likeness, -k) for k in range(_CURVE_VERTICES)], axis=0)
    in_curve = np.max([np.roll(rows, k) for k in range(_CURVE_VERTICES)], axis=0)
    room = _STRAY * np.maximum(in_curve, slight)

    onward = unit_rows(chords + np.roll(chords, 1, axis=0))
    side = unit_rows(np.cross(onward, _UP))
    up = np.cross(side, onward)
    level, rising = (np.sum(inward * axis, axis=1) for axis in (side, up))
    deepest = 2 * room / (1 + _sizes(inward - side * level[:, None]))
    reaches = np.minimum(widest, 4 * deepest / sizes)
    cuts = reaches * sizes / 4
    shifts = up * np.maximum(-rising * cuts, 0.0)[:, None]
    shifts -= side * (level * np.minimum(cuts, room))[:, None]
    is_tight = 2 * reaches < SPACING * turns  # its radius is less than a step
    return reaches, shifts, is_tight | (reaches < np.minimum(widest, SPACING))


def _spline_follows(points: Floats, reaches: Floats, closed: bool) -> bool:
    """Whether a spline through the vertices alone stays about as near as their bends would."""
    if (curve := _spline(points, closed)) is None:
        return False
    steps = np.diff(_looped(points, closed), axis=0)
    line = np.minimum(curve.places.astype(int), len(steps) - 1)
    strays = _sizes(np.cross(curve.positions - points[line], unit_rows(steps)[line]))
    turns = turns_of(points, closed)
    most = min(_STRAY, np.max(reaches * turns) / 2 + _SUNK)
    if closed and len(points) >= _CIRCLE_VERTICES:
        radii = _sizes(points - points.mean(axis=0))
        most = _CIRCLE_STRAY if np.ptp(radii) + np.ptp(points[:, 2]) < _SUNK else most
    depths = _floors(points, closed)[line] - curve.positions[:, 2]
    return bool(strays.max() <= most and depths.max() <= _SUNK)


def _floors(points: Floats, closed: bool) -> Floats:
    """For each line, the height of the highest level floor under it and the two that it joins."""
    heights = np.pad(points[:, 2], (1, 2), "wrap" if closed else "edge")
    return np.asarray(np.min([heights[k : k + len(points)] for k in range(4)], axis=0))


def _lifted(points: Floats, floors: Floats, closed: bool) -> Floats:
    """The points, raised where their spline swings below the floors, as it does beside a corner."""
    curve = _spline(points, closed)
    for _ in range(_LIFTS):
        if curve is None:
            break
        before = np.minimum(curve.places.astype(int), len(points) + closed - 2)
        ends = np.array([before, (before + 1) % len(points)])
        depths = floors[ends].min(axis=0) - curve.positions[:, 2]
        if depths.max() <= _SUNK:
            break
        lifts = np.zeros(len(points))
        for end, away in zip(ends, (curve.places - before, before + 1 - curve.places), strict=True):
            np.maximum.at(lifts, end, depths * (depths > _SUNK) * (1 - away**2))
        if not closed:
            lifts[[0, -1]] = 0.0
        raised = points + lifts[:, None] * _UP
        if (curve := _spline(raised, closed)) is not None:
            points = raised
    return points


def _spline(points: Floats, closed: bool) -> Curve | None:
    try:
        return fit_curve(points, closed, SAMPLE_SPACING)
    except InputError:  # it is reported when the course is built
        return None


def _sizes(vectors: Floats) -> Floats:
    return np.asarray(np.linalg.norm(vectors, axis=1))


def _stations(marks: Floats, turns: Floats, is_corner: Mask, closed: bool) -> Floats:
    """Metres along the line to its corners, and to even steps between them."""
    is_stop, ranks, length = is_corner.copy(), turns.copy(), marks[-1]
    is_stop[0] = True
    if not closed:
        is_stop[-1], ranks[[0, -1]] = True, np.inf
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

"""The centre line and widths of a track that is given by its two edges."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from railgrind.common.errors import InputError
from railgrind.common.schema import Floats
from railgrind.courses.formats.drawing import Axes, Stroke, unit_rows, upright

_ACROSS = 0.5  # sine of the skew up to which a row's two points face each other
_CORNER = 0.6  # cosine of the turn at one point beyond which it is a corner, not a bend
_SAMPLES = 20_000  # along the edge on which partners are sought
_UNFOLDING_PASSES = 50
_NO_TRACK = "the two edges do not run side by side; list each once round the track, in order"


def between_edges(
    left: Floats, right: Floats, lines: NDArray[np.int64], up: Axes, notices: list[str]
) -> Stroke:
    """The edges may start anywhere, differ in their number of points and run opposite ways."""
    if len(left) != len(right) or not _in_step(_plan(left, up), _plan(right, up)):
        notices.append(
            "the two points of a row do not face each other, so the edges are paired by distance"
        )
        left_leads = len(left) >= len(right)
        lead, other = (left, right) if left_leads else (right, left)
        partners, opposed = _partners(lead, other, up)
        left, right = (lead, partners) if left_leads else (partners, lead)
        kept = _unfolded(_plan(left, up), _plan(right, up))
        if len(kept) < len(left):
            notices.append(f"{len(left) - len(kept):,} point(s) where an edge folds are left out")
        left, right, lines = left[kept], right[kept], lines[kept]
        along = _tangents(_plan(left + right, up))
        sides = np.sign(_cross(along, _plan(left - right, up))).mean()
        if abs(sides) < 0.9:
            raise InputError(_NO_TRACK)
        if opposed:
            notices.append("the edges run opposite ways; the lap keeps the left one on its left")
        if opposed and sides < 0:
            back = -np.arange(len(left))  # from the same start
            left, right, lines = left[back], right[back], lines[back]
    centre = (left + right) / 2
    before, after = _neighbours(_plan(centre, up))
    along = after - before
    area = _cross(along, _plan(left - right, up) / 2)
    half = np.abs(area) / np.maximum(np.linalg.norm(along, axis=1), 1e-300)
    rolls = _rolls(upright(centre, up), upright(left - right, up)) if left.shape[1] == 3 else None
    return Stroke(centre, True, lines, rolls, left_widths=half, right_widths=half)


def _rolls(centre: Floats, across: Floats) -> Floats:
    """The banking in degrees. Two points that face each other askew differ by the climb too."""
    before, after = _neighbours(centre)
    normals = np.cross(after - before, across)
    normals *= np.where(normals[:, 2:] < 0, -1.0, 1.0)  # whichever edge is the left one
    return np.degrees(
        np.arctan2(_cross(normals, unit_rows((after - before)[:, :2])), normals[:, 2])
    )


def _in_step(left: Floats, right: Floats) -> bool:
    skew = np.abs(_dot(_tangents((left + right) / 2), unit_rows(left - right)))
    same_way = np.median(_dot(_tangents(left), _tangents(right))) >= 0
    return bool(same_way and np.mean(skew > _ACROSS) < 0.02)


def _partners(lead: Floats, other: Floats, up: Axes) -> tuple[Floats, bool]:
    """The place on `other` across from each point of `lead`, and whether `other` runs back."""
    from scipy.spatial import KDTree  # slow to import, and most files never need it

    if not (
        np.ptp(_plan(other, up), axis=0).any() and np.abs(np.vstack([lead, other])).max() < 1e100
    ):
        raise InputError(_NO_TRACK)
    at, length = _smooth_ring(other)
    spacing = length / _SAMPLES
    points, samples = (
        _plan(lead, up),
        _plan(at(np.arange(_SAMPLES, dtype=np.float64) * spacing), up),
    )
    heading, sample_heading = _tangents(points), _tangents(samples)
    widths, nearest = KDTree(samples).query(points)
    way = 1 if _dot(heading, sample_heading[nearest]).sum() >= 0 else -1
    # Heading counts too, or a crossing or a hairpin would pair two different stretches.
    weight = np.median(widths)
    tree = KDTree(np.hstack([samples, way * weight * sample_heading]))
    nearest = tree.query(np.hstack([points, weight * heading]))[1]
    advances = (np.diff(nearest, append=nearest[0]) / _SAMPLES + 0.5) % 1 - 0.5  # laps
    if way * advances.sum() < 0.5 or np.abs(advances).sum() > 2:  # folds go back a little
        raise InputError(_NO_TRACK)
    beyond = _dot(points - samples[nearest], sample_heading[nearest])
    return at(nearest * spacing + beyond.clip(-spacing, spacing)), way < 0


def _unfolded(left: Floats, right: Floats) -> NDArray[np.intp]:
    """The pairs whose middles make no kink, as they do where a hairpin's inner edge folds over."""
    centre, half = (left + right) / 2, np.linalg.norm(left - right, axis=1) / 2
    kept = np.arange(len(centre))
    for _ in range(_UNFOLDING_PASSES):
        points = centre[kept]
        before, after = _neighbours(points)
        is_near = np.linalg.norm(after - before, axis=1) < 2 * half[kept]
        kinks = is_near & (_dot(unit_rows(points - before), unit_rows(after - points)) < _CORNER)
        if not kinks.any() or kinks.all():
            break
        kept = kept[~kinks]
    return kept


def _smooth_ring(points: Floats) -> tuple[Callable[[Floats], Floats], float]:
    """The place at any distance round the points, and their length. Sharp corners stay sharp."""
    from scipy.interpolate import CubicHermiteSpline

    ring = np.vstack([points, points[:1]])
    chords = np.linalg.norm(np.diff(ring, axis=0), axis=1)
    moves = chords > 1e-9 * chords.sum()
    points, stations = points[moves], np.append(0, chords[moves].cumsum())
    before, after = _neighbours(points)
    is_bend = (unit_rows(points - before) * unit_rows(after - points)).sum(axis=1) > _CORNER
    slopes = unit_rows(after - before) * is_bend[:, None]
    ring, slopes = np.vstack([points, points[:1]]), np.vstack([slopes, slopes[:1]])
    return CubicHermiteSpline(stations, ring, slopes, extrapolate="periodic"), stations[-1]


def _plan(vectors: Floats, up: Axes) -> Floats:
    return upright(vectors, up)[:, :2]


def _neighbours(points: Floats) -> tuple[Floats, Floats]:
    """The different point before each point of a ring, and the one after."""
    moved = np.append(True, np.any(points[1:] != points[:-1], axis=1))
    distinct, runs = points[moved], np.cumsum(moved) - 1
    return np.roll(distinct, 1, 0)[runs], np.roll(distinct, -1, 0)[runs]


def _tangents(points: Floats) -> Floats:
    before, after = _neighbours(points)
    return unit_rows(unit_rows(points - before) + unit_rows(after - points))


def _dot(a: Floats, b: Floats) -> Floats:
    return a[:, 0] * b[:, 0] + a[:, 1] * b[:, 1]


def _cross(a: Floats, b: Floats) -> Floats:
    return a[:, 0] * b[:, 1] - a[:, 1] * b[:, 0]

"""Sharp corners made into small arcs, since a rail's spline would double back at them."""

import numpy as np

from railgrind.common.schema import Floats
from railgrind.courses.formats.drawing import distances_along, unit_rows

REVERSAL = np.radians(175)  # a turn of more than this is no corner, but the way back
SHARP = np.radians(100)  # a spline takes less as it is
RADIUS = 0.22  # m; a rail turns by well under a right angle from one sample to the next
_ARC = np.linspace(-0.5, 0.5, 7)  # shares of the turn
_CLEARED = 0.7  # m on each side of a corner, in which the arc takes the place of the points
_MOST_CLEARED = 2  # points on each side, so that the next corner is left alone


def turns_of(points: Floats, is_ring: bool) -> Floats:
    """Radians at each point. A ring's last point is not its first again."""
    into, out = _chords(points)
    turns = np.arccos(np.clip(np.sum(into * out, axis=1), -1.0, 1.0))
    if not is_ring:
        turns[[0, -1]] = 0.0
    return np.asarray(turns)


def rounded(points: Floats, is_ring: bool) -> tuple[Floats, np.ndarray, Floats]:
    """The points in metres with the arcs in, the old index of each, and its rotation from there.

    A rotation is an axis times radians, and is zero off the arcs.
    """
    turns, count = turns_of(points, is_ring), len(points)
    corners = np.flatnonzero(turns > SHARP)
    if not len(corners):
        return points, np.arange(count), np.zeros_like(points)
    copies, along = np.ones(count, int), distances_along(np.vstack([points, points[:1]]))
    for step in (*range(-_MOST_CLEARED, 0), *range(1, _MOST_CLEARED + 1)):
        near = (corners + step) % count
        apart = (along[near] - along[corners]) * np.sign(step) % along[-1]
        copies[near[apart < _CLEARED]] = 0
    if not is_ring:
        copies[[0, -1]] = 1
    copies[corners] = len(_ARC)

    into, out = (chords[corners].repeat(len(_ARC), axis=0) for chords in _chords(points))
    half = turns[corners].repeat(len(_ARC))[:, None] / 2
    angles = 2 * half * np.tile(_ARC, len(corners))[:, None]
    # The centre lies so far in that the arc adds to the length what it cuts from the corner.
    inward, onward = unit_rows(out - into), unit_rows(out + into)
    offsets = inward * (half / np.sin(half) - np.cos(angles)) + onward * np.sin(angles)

    sources = np.arange(count).repeat(copies)
    points, rotations, on_arc = points[sources], np.zeros((len(sources), 3)), copies[sources] > 1
    points[on_arc] += RADIUS * offsets
    rotations[on_arc] = unit_rows(np.cross(into, out)) * angles
    order = np.roll(np.arange(len(sources)), 1 - copies[0] if copies[0] else 0)  # start past an arc
    return points[order], sources[order], rotations[order]


def _chords(points: Floats) -> tuple[Floats, Floats]:
    out = unit_rows(np.roll(points, -1, axis=0) - points)
    return np.roll(out, 1, axis=0), out

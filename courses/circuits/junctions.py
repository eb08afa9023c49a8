"""Where a circuit with heights runs into itself, and the one smooth ground that it has there.

Straight cross-sections disagree about the height wherever they overlap: inside a tight corner,
and where the track crosses itself on the level. A bridge is no junction.
"""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import distance_transform_edt
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from railgrind.common.errors import InputError
from railgrind.common.schema import Floats, Indices, Mask
from railgrind.controllers.constants import WALL_HEIGHT
from railgrind.courses.circuits.track import Track

# An edge's tightness is its distance from the centre line over the bend's radius: at 1 it folds.
_FOLDING = 0.9
_TIGHT = 0.3
# In half-widths of the track:
_MARGIN = 1.0  # around an overlap, in which the ground is wholly blended
_FADE = 3.0  # beyond that, over which the cross-sections take over again
_BLUR = 0.7  # the standard deviation of the blend
_ONE_CORNER = 6.0  # along the track, within which it cannot have bridged itself

_NEIGHBOURS = 64  # cross-sections that a point's height is blended from
_MOST_PAIRS = 4_000_000


def find_junctions(track: Track, creased: Mask, may_overlap: bool) -> tuple[Floats, list[Indices]]:
    """Each section's share of blended ground, and the stretches that make up each junction.

    Stretch k runs from section k to the next. `creased` marks those with a sharp edge.
    """
    count, bends = len(creased), np.diff(track.headings) / track.spacing
    tightness = np.maximum(bends * track.left[:-1], -bends * track.right[:-1])
    troubled = (tightness > _FOLDING) | (creased & (tightness > _TIGHT))
    if not (may_overlap or troubled.any()):
        return np.zeros(count), []
    (level, bridged), half = _overlaps(track), _half_width(track)
    troubled[level] = True
    shares = 1 - _eased((_metres_to(np.flatnonzero(troubled), track) / half - _MARGIN) / _FADE)
    shares *= _eased((_metres_to(bridged, track) - 2 * track.spacing) / half - 0.5)
    clashes = np.union1d(np.flatnonzero(tightness > 1), level)
    for x, y in track.centre[clashes[shares[clashes] < 0.5]]:
        raise InputError(
            f"near x = {x:.0f}, y = {y:.0f} a bridge is too close to where the track overlaps "
            "itself on the level, in a tight corner or a crossing; move them apart"
        )
    blended = (shares > 0) | (np.roll(shares, -1) > 0)
    onward = np.flatnonzero(blended & np.roll(blended, -1))
    links = np.vstack([np.column_stack([onward, (onward + 1) % count]), level])
    groups = _groups(links[blended[links].all(axis=1)], count)
    return shares, [rows for rows in groups if blended[rows[0]]]


def blended_heights(track: Track, rows: Indices, points: Floats) -> Floats:
    """The mean, at each point, of the planes of the sections `rows`. Nearer ones count more."""
    rises = np.diff(track.elevations)
    grades = (rises + np.roll(rises, 1)) / (2 * track.spacing)
    half = float(np.median(track.left[rows] + track.right[rows])) / 2
    rows = rows[:: max(1, int(half / 4 / track.spacing))]
    centres, tangents = track.centre[rows], track.tangents[rows]
    slopes = grades[rows, None] * tangents + track.cross_slopes[rows, None] * track.normals[rows]
    tree, heights = KDTree(centres), []
    for part in np.array_split(points, len(points) // 10_000 + 1):
        distances, near = tree.query(part, np.arange(min(_NEIGHBOURS, len(rows))) + 1)
        weights = np.exp((distances[:, :1] ** 2 - distances**2) / (2 * (_BLUR * half) ** 2))
        planes = np.sum((part[:, None] - centres[near]) * slopes[near], axis=2)
        heights.append(np.average(planes + track.elevations[rows[near]], 1, weights))
    return np.concatenate(heights)


def _overlaps(track: Track) -> tuple[Indices, Indices]:
    """The pairs of sections that overlap at about one height, and the sections of bridges."""
    count, half = len(track.centre) - 1, _half_width(track)
    rows = np.arange(0, count, max(1, int(half / 3 / track.spacing)))
    middles = np.mean(track.edges(), axis=0)[rows]
    reach = 1.05 * (track.left + track.right)[rows] / 2 + track.spacing / 4
    tree = KDTree(middles)
    if tree.count_neighbors(tree, 2 * reach.max()) > 2 * _MOST_PAIRS:
        raise InputError("lies over itself too often to keep its heights")
    pairs = tree.query_pairs(2 * reach.max(), output_type="ndarray")
    pairs = np.vstack([pairs, pairs[:, ::-1]])
    apart = np.linalg.norm(middles[pairs[:, 0]] - middles[pairs[:, 1]], axis=1)
    along = np.abs(rows[pairs[:, 0]] - rows[pairs[:, 1]])
    along = np.minimum(along, count - along) * track.spacing
    touching = reach[pairs].sum(axis=1)
    overlap = (apart < touching) & (along > 1.6 * touching)  # a half circle is π/2 of its chord
    pairs, apart, along = pairs[overlap], apart[overlap], along[overlap]
    # All the pairs of one crossing are judged together, by the two sections that are nearest.
    is_bridge = np.zeros(len(pairs), bool)
    beside = KDTree(pairs, boxsize=len(rows)).query_pairs(1.5, output_type="ndarray")
    for crossing in _groups(beside, len(pairs)):
        nearest = crossing[apart[crossing].argmin()]
        gap = np.ptp(track.elevations[rows[pairs[nearest]]])
        is_bridge[crossing] = gap >= WALL_HEIGHT and along[nearest] > _ONE_CORNER * half
    return rows[pairs[~is_bridge]], rows[pairs[is_bridge, 0]]


def _groups(links: Indices, count: int) -> Iterator[Indices]:
    """The numbers below `count`, grouped as `links` join them."""
    if count:
        graph = coo_array((np.ones(len(links)), tuple(links.T)), (count, count))
        labels = connected_components(graph, directed=False)[1]
        yield from np.split(np.argsort(labels, kind="stable"), np.bincount(labels).cumsum()[:-1])


def _half_width(track: Track) -> float:
    return float(np.median(track.left + track.right)) / 2


def _metres_to(rows: Indices, track: Track) -> Floats:
    """Along the track, from each section to the nearest of `rows`."""
    away = np.ones(len(track.centre) - 1)
    if not len(rows):
        return away * np.inf
    away[rows] = 0
    return np.asarray(distance_transform_edt(np.tile(away, 3), track.spacing).reshape(3, -1)[1])


def _eased(shares: Floats) -> Floats:
    shares = shares.clip(0, 1)
    return shares * shares * (3 - 2 * shares)

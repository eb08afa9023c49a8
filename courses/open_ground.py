"""Where to stand in a mesh level that names no start."""

import numpy as np
from numpy.typing import NDArray

from railgrind.common.compiled.vectors import Vector
from railgrind.common.schema import Floats, Indices
from railgrind.courses.ground import Ground, cast_rays, heights_below
from railgrind.courses.mesh import area_vectors, heights_at

_CANDIDATES = 2000
_EVEN_STEPS = (0.7549, 0.5698)  # their multiples fill the unit square evenly
_GENTLE, _WALKABLE = np.cos(np.radians([20, 45]))  # the z of a normal
_ROOM = 2.0  # m, all round and overhead
_EYE = 1.0  # m above the ground
_MOST_LAYERS = 16
_GAP = 1e-3  # m; faces nearer together than this are one
_TURNS = np.arange(8) * np.pi / 4
_AROUND = np.column_stack([np.cos(_TURNS), np.sin(_TURNS), np.zeros(8)])


def open_place(ground: Ground, triangles: Floats) -> Vector:
    """A point on walkable ground with room round it: at the origin, or else near the middle."""
    areas = area_vectors(triangles)
    sizes = np.linalg.norm(areas, axis=1)
    walkable = np.abs(areas[:, 2]) > _WALKABLE * sizes
    if not walkable.any():
        return (0.0, 0.0, 0.0)
    triangles, sizes = triangles[walkable], sizes[walkable]
    rises = areas[walkable, 2] / sizes
    shares = (np.arange(_CANDIDATES) + 0.5) / _CANDIDATES
    rows = np.searchsorted(sizes.cumsum(), shares * sizes.sum())
    points, rises_at = spread_over(triangles, rows), rises[rows]
    distances = np.linalg.norm(points - points.mean(axis=0), axis=1)
    heights, over_origin = heights_at(triangles, np.zeros(3))
    rises_at = np.concatenate([rises_at, rises[over_origin], [1.0] * ground.has_floor])
    heights = np.append(heights, [0.0] * ground.has_floor)
    points = np.vstack([points, np.outer(heights, (0, 0, 1))])
    distances = np.append(distances, -1 / (1 + np.abs(heights)))  # before all the others
    # A face's side tells a floor from a ceiling, and the faces above tell outside from inside.
    faults = (
        distances,
        np.abs(rises_at) < _GENTLE,
        _layers_above(ground, points) % 2,
        rises_at < 0,
        ~_has_room(ground, points),
        ground.has_floor & (points[:, 2] < 0),
    )
    x, y, z = points[np.lexsort(faults)[0]].tolist()  # the last fault weighs most
    return (x, y, z)


def spread_over(triangles: Floats, rows: Indices) -> Floats:
    """A point in the triangle of each row, by no random generator, whose stream may change."""
    one, other = np.outer(_EVEN_STEPS, np.arange(1, len(rows) + 1)) % 1
    low, high = np.minimum(one, other), np.maximum(one, other)
    weights = np.column_stack([low, high - low, 1 - high])
    return np.asarray(np.einsum("ij,ijk->ik", weights, triangles.take(rows, axis=0)))


def _has_room(ground: Ground, points: Floats) -> NDArray[np.bool_]:
    eyes = points + np.array([0, 0, _EYE])
    origins, ways = np.repeat(eyes, len(_AROUND), axis=0), np.tile(_AROUND, (len(eyes), 1))
    free = np.isinf(cast_rays(ground, origins, ways, _ROOM)[0])
    held = origins[:, 2] - heights_below(ground, origins + _ROOM * ways) < 2 * _EYE
    headroom = _up_to_ground(ground, points + np.array([0, 0, _GAP])) > _ROOM
    return np.asarray((free & held).reshape(len(eyes), -1).all(axis=1) & headroom)


def _layers_above(ground: Ground, points: Floats) -> Floats:
    layers, at = np.zeros(len(points)), points.copy()
    for _ in range(_MOST_LAYERS):
        at[:, 2] += _GAP
        distances = _up_to_ground(ground, at)
        layers += np.isfinite(distances)
        at[:, 2] += np.nan_to_num(distances, posinf=0.0)
    return layers


def _up_to_ground(ground: Ground, points: Floats) -> Floats:
    return cast_rays(ground, points, np.tile([0.0, 0.0, 1.0], (len(points), 1)), np.inf)[0]

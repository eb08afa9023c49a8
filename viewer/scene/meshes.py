"""Coloured triangles, and the few solids that the scenery is made of."""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from railgrind.common.schema import Floats

X, Y, Z = np.eye(3)
SUN = (-0.35, -0.45, 0.82)  # the way to it


class Paint(IntEnum):
    """Each value is the colour, as 0xRRGGBB."""

    ASPHALT = 0x555B69
    DASH = 0x7A8190
    WHITE = 0xF6F4EE
    RED = 0xE2483D
    BLACK = 0x22252D
    STEEL = 0xB4BFCC
    RAIL = 0xFFC21A
    POST = 0x6F7C96
    CABLE = 0xF0562D
    DECK = 0xDDB47C
    DECK_SIDE = 0xB98752
    CONCRETE = 0xCDCBC6
    SLOPE = 0xB4C0CF
    STEEP_SLOPE = 0x98AED2
    CLIFF = 0x77829B
    ROAD = 0x666C7A
    EDGE = 0x5A6070
    LINE = 0x4FD8FF
    LEAVES = 0x2F8F5B
    PALE_LEAVES = 0x58AC56
    BARK = 0x82593B
    SPARK = 0xFFF6B0
    SHADOW = 0x39424A


CHEQUERED = (Paint.DECK, Paint.CONCRETE, Paint.SLOPE, Paint.STEEP_SLOPE, Paint.ROAD)
GROUND_PAINTS = (*CHEQUERED, Paint.DECK_SIDE, Paint.CLIFF)  # drawn on both sides


def rgb_of(paints: Any) -> NDArray[np.int64]:
    return np.asarray((np.asarray(paints)[..., None] >> (16, 8, 0)) & 0xFF)


class ColouredMesh(NamedTuple):
    corners: Floats  # triangles × 3 × xyz, anticlockwise seen from outside
    paints: NDArray[np.int64]  # of each triangle

    def take(self, rows: Any) -> "ColouredMesh":
        return ColouredMesh(self.corners[rows], self.paints[rows])

    def parts(self, most_triangles: int) -> list["ColouredMesh"]:
        firsts = range(0, len(self.paints), most_triangles)
        return [self.take(slice(first, first + most_triangles)) for first in firsts]

    def by_texture(self) -> Iterator["ColouredMesh"]:
        """A body has one texture. Each paint of the ground has its own, and the rest share one."""
        kinds = np.where(np.isin(self.paints, GROUND_PAINTS), self.paints, 0)
        return (self.take(kinds == kind) for kind in np.unique(kinds))

    @property
    def normals(self) -> Floats:
        return normals_of(self.corners)


def normals_of(corners: Floats) -> Floats:
    first, second, third = corners.transpose(1, 0, 2)
    return normalised(np.cross(second - first, third - first))


def facing_the_sun(normals: Floats) -> Floats:
    """For triangles whose winding means nothing. Both sides are lit as the brighter one is."""
    return np.where((normals @ SUN < 0)[:, None], -normals, normals)


def square_to(way: Floats) -> Floats:
    """Two unit vectors, square to each other and to the unit vector `way`."""
    first = normalised(np.cross(np.eye(3)[np.argmin(abs(way))], way))
    return np.stack([first, np.cross(way, first)])


def normalised(vectors: Floats) -> Floats:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12))


def lifted(points: Floats, height: Any = 0.0) -> Floats:
    """Rows of x and y, given a z."""
    return np.column_stack([points[:, :2], np.full(len(points), height)])


def joined(meshes: Iterable[ColouredMesh]) -> ColouredMesh:
    nothing = ColouredMesh(np.empty((0, 3, 3)), np.empty(0, np.int64))
    return ColouredMesh(*(np.concatenate(parts) for parts in zip(nothing, *meshes, strict=True)))


def skin(rows: Floats, paint: Any) -> ColouredMesh:
    """The surface over a grid of points, or over each of many grids: … × rows × columns × xyz.

    It faces the side from which the rows advance upward and the columns to the right. `paint` is
    one for all, or one for each band between two rows.
    """
    low, high = rows[..., :-1, :, :], rows[..., 1:, :, :]
    a, b, c, d = low[..., :-1, :], low[..., 1:, :], high[..., 1:, :], high[..., :-1, :]
    corners = np.stack([a, b, c, a, c, d], axis=-2).reshape(-1, 3, 3)
    paints = np.broadcast_to(np.asarray(paint, np.int64)[..., None], a.shape[:-1])
    mesh = ColouredMesh(corners, np.repeat(paints.ravel(), 2))
    return mesh.take(mesh.normals.any(axis=1))


def flat(left: Floats, right: Floats, paint: Any) -> ColouredMesh:
    """A level strip that faces up, even where its edges fold over."""
    mesh = skin(np.stack([left, right], axis=-2), paint)
    folded = mesh.normals[:, 2] < 0
    mesh.corners[folded] = mesh.corners[folded, ::-1]
    return mesh


def lefts_of(path: Floats) -> Floats:
    """Level unit vectors to the left of a path."""
    steps = np.gradient(path, axis=0)
    if np.allclose(path[0], path[-1], rtol=0):
        steps[0] = steps[-1] = path[1] - path[-2]
    return normalised(np.cross(Z, steps))


def ribbon(path: Floats, width: float, paint: Any) -> ColouredMesh:
    half = lefts_of(path) * width / 2
    return flat(path + half, path - half, paint)


def swept(path: Floats, lefts: Floats, ups: Floats, profile: Any, paint: Any) -> ColouredMesh:
    """`profile`, as (left, up) points that pass over the top from left to right, along a path."""
    left, up = np.transpose(profile)[:, :, None]
    return skin(path[:, None] + lefts[..., None, :] * left + ups[..., None, :] * up, paint)


def circle(radius: float, sides: int) -> Floats:
    """A closed outline, anticlockwise."""
    angles = np.linspace(0.0, 2 * np.pi, sides + 1)
    return np.column_stack([radius * np.cos(angles), radius * np.sin(angles)])


def spires(levels: Floats, radii: Any, sides: int, paint: Any) -> ColouredMesh:
    """Upright posts or cones. `levels` holds the centres of each one's rings, from the bottom."""
    rings = lifted(circle(1.0, sides)) * np.asarray(radii)[..., None, None]
    return skin(levels[..., None, :] + rings, paint)


def posts(tops: Floats, bottom: Any, radius: float, paint: Paint) -> ColouredMesh:
    return spires(np.stack([lifted(tops, bottom), tops], axis=1), radius, 4, paint)


def rod(start: Floats, end: Floats, radius: float, paint: Paint) -> ColouredMesh:
    left, up = square_to(normalised(end - start))
    return swept(np.stack([start, end]), left, up, circle(radius, 6), paint)


def _cube() -> Floats:
    square = np.array([(1, 1, 1), (-1, 1, 1), (-1, -1, 1), (1, -1, 1)]) / 2
    faces = [np.roll(face, k, axis=1) for k in range(3) for face in (square, -square[::-1])]
    return np.array(faces)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3, 3)


CUBE = _cube()  # the triangles of a unit cube about the origin

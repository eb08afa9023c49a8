"""The surface of a circuit that keeps its heights, as one sheet whose rim is the walls' feet."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np
import shapely
from scipy.spatial import Delaunay, KDTree

from railgrind.common.compiled.kernels import kernel, law
from railgrind.common.compiled.vectors import Vector, cross, dot, load, subtract, unit
from railgrind.common.schema import Floats, Indices, Mask
from railgrind.courses.circuits.elevation import SMOOTH_BEND, looped
from railgrind.courses.circuits.junctions import blended_heights, find_junctions
from railgrind.courses.circuits.outline import edges_are_plain
from railgrind.courses.circuits.track import Track
from railgrind.courses.mesh import MAX_TRIANGLES, Faces, Mesh

_STRIP_WIDTH = 1.5  # m; a twisting surface creases along the diagonals of wider strips
_MOST_STRIPS = 32
_SAME_PLACE = 1e-6  # m


class Surface(NamedTuple):
    track: Track  # with the heights that the mesh has
    mesh: Mesh
    rims: list[Floats]  # closed: the last point repeats the first


def build_surface(track: Track) -> Surface:
    grid = _grid(track)
    count, columns, _ = grid.shape
    numbers = np.arange(count * columns).reshape(count, columns)
    ahead = np.roll(numbers, -1, axis=0)
    a, b, c, d = numbers[:, :-1], ahead[:, :-1], ahead[:, 1:], numbers[:, 1:]
    stretches = np.stack([a, b, c, a, c, d], axis=-1).reshape(count, -1, 2, 3)
    creased = _creased(grid)
    shares, junctions = find_junctions(
        track, creased, not edges_are_plain(track.centre, *track.edges())
    )
    if not junctions:
        mesh = Mesh(vertices=grid.reshape(-1, 3), faces=stretches.reshape(-1, 3))
        right, left = (np.vstack([edge, edge[:1]]) for edge in (grid[:, 0], grid[::-1, -1]))
        return Surface(track, mesh, [right, left])
    plain, elevations = np.ones(count, bool), track.elevations[:-1].copy()
    vertices, faces, total = [grid.reshape(-1, 3)], [], numbers.size
    for rows in junctions:
        plain[rows] = False
        sections = np.union1d(rows, (rows + 1) % count)
        kept = numbers[sections[shares[sections] < 1]].ravel()
        added, triangles = _paved(track, grid, rows, vertices[0][kept, :2])
        # Each vertex goes its section's share of the way to the blended ground.
        points = np.concatenate([grid[sections], track.centre_line[sections, None]], axis=1)
        blend = blended_heights(track, rows, points[..., :2].reshape(-1, 2))
        shortfall = (points[..., 2] - blend.reshape(len(sections), -1)) * (
            1 - shares[sections, None]
        )
        heights = blend.reshape(shortfall.shape) + shortfall
        grid[sections, :, 2], elevations[sections] = heights[:, :-1], heights[:, -1]
        nearest = KDTree(points[..., :2].reshape(-1, 2)).query(added)[1]
        z = blended_heights(track, rows, added) + shortfall.ravel()[nearest]
        vertices.append(np.column_stack([added, z]))
        faces.append(np.append(kept, total + np.arange(len(added)))[triangles])
        total += len(added)
    used, renumbered = np.unique(
        np.vstack([stretches[plain].reshape(-1, 3), *faces]), return_inverse=True
    )
    mesh = Mesh(vertices=np.vstack(vertices)[used], faces=renumbered.reshape(-1, 3))
    slopes = (grid[:, -1, 2] - grid[:, 0, 2]) / (track.left + track.right)[:-1]
    track = track._replace(elevations=looped(elevations), cross_slopes=looped(slopes))
    return Surface(track, mesh, [mesh.vertices[rim] for rim in _rims(mesh.faces)])


def _grid(track: Track) -> Floats:
    """The points of each cross-section, from right to left."""
    count, widths = len(track.centre) - 1, track.left + track.right
    strips = min(math.ceil(widths.max() / _STRIP_WIDTH), _MOST_STRIPS, MAX_TRIANGLES // (4 * count))
    offsets = np.linspace(-track.right, track.left, max(strips, 1) + 1, axis=1)[:-1, :, None]
    leftward = np.column_stack([track.normals, track.cross_slopes])
    return np.ascontiguousarray(track.centre_line[:-1, None] + leftward[:-1, None] * offsets)


@kernel
def _creased(grid: Floats) -> Mask:
    """Which stretches have a sharp edge. Each has two triangles in each strip."""
    count, columns, _ = grid.shape
    creased = np.zeros(count, np.bool_)
    for row in range(count):
        for strip in range(columns - 1):
            a, b = load(grid[row, strip]), load(grid[(row + 1) % count, strip])
            c, d = load(grid[(row + 1) % count, strip + 1]), load(grid[row, strip + 1])
            normal, before = _normal(a, b, c), load(grid[row - 1, strip])
            sides = _normal(a, c, d), _normal(before, d, load(grid[row - 1, strip + 1]))
            creased[row] |= min(dot(normal, sides[0]), dot(normal, sides[1])) < math.cos(
                SMOOTH_BEND
            )
    return creased


@law
def _normal(a: Vector, b: Vector, c: Vector) -> Vector:
    return unit(cross(subtract(b, a), subtract(c, a)))


def _paved(track: Track, grid: Floats, rows: Indices, kept: Floats) -> tuple[Floats, Faces]:
    """New points, and triangles of `kept` and them, that cover the stretches `rows` just once."""
    plan, ahead = grid[..., :2], (rows + 1) % len(grid)
    # Triangles, unlike the quadrilaterals between cross-sections, stay valid inside a fold.
    near, far = track.centre[rows], track.centre[ahead]
    corners = [
        np.stack(three, axis=1)
        for edge in (plan[:, 0], plan[:, -1])
        for three in ((near, far, edge[ahead]), (near, edge[ahead], edge[rows]))
    ]
    pieces = shapely.polygons(np.concatenate(corners))
    area = _without_pinholes(shapely.union_all(pieces[shapely.area(pieces) > 0]))
    cell = max(
        float(np.median(np.linalg.norm(plan[rows, 1] - plan[rows, 0], axis=1))), track.spacing
    )
    outline = shapely.get_coordinates(shapely.segmentize(area, max(cell, 2 * track.spacing)))
    # Where the junction meets the plain track, it must have that track's vertices and no others.
    mouths = shapely.multilinestrings(plan[np.setxor1d(rows, ahead)][:, [0, -1]])
    outline = outline[~shapely.dwithin(mouths, shapely.points(outline), _SAME_PLACE)]
    outline = np.unique(outline[KDTree(kept).query(outline)[0] > _SAME_PLACE], axis=0)
    inside = np.unique(np.round(plan[rows].reshape(-1, 2) / cell), axis=0) * cell
    inside = inside[shapely.contains_xy(area.buffer(-0.4 * cell), inside)]
    added = np.vstack([outline, inside[KDTree(kept).query(inside)[0] > 0.6 * cell]])
    points = np.vstack([kept, added])
    # A frame keeps the points of a straight edge off the hull, where they would make slivers.
    frame = np.ptp(points, axis=0).max() * np.array([(-2, -2), (-2, 2), (2, -2), (2, 2)])
    triangles = Delaunay(np.vstack([points - points.mean(axis=0), frame])).simplices
    triangles = triangles[triangles.max(axis=1) < len(points)]
    return added, triangles[shapely.contains_xy(area, points[triangles].mean(axis=1))]


def _without_pinholes(area: shapely.Geometry) -> shapely.Geometry:
    """Rounding leaves holes in a union that are no islands."""
    rings = shapely.get_rings(shapely.get_parts(area))
    return shapely.build_area(
        shapely.multilinestrings(rings[shapely.area(shapely.polygons(rings)) > 1e-3])
    )


def _rims(faces: Faces) -> list[list[int]]:
    """The rings of edges that have a triangle on one side only. All faces are wound alike."""
    starts, ends = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    alone = ~np.isin(starts << 32 | ends, ends << 32 | starts, assume_unique=True)
    onward = defaultdict(list)
    for start, end in zip(starts[alone].tolist(), ends[alone].tolist(), strict=True):
        onward[start].append(end)
    rims = []
    for start in list(onward):
        rim = [start]
        while onward[rim[-1]]:
            rim.append(onward[rim[-1]].pop())
        if len(rim) > 1:
            rims.append(rim)
    return rims

"""What a course looks like."""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.courses.course import Course, ground_of
from railgrind.courses.ground import Ground, heights_below
from railgrind.rails.rail import Rail
from railgrind.viewer.scene import meshes
from railgrind.viewer.scene.meshes import ColouredMesh, Paint, Z, lifted
from railgrind.viewer.scene.rail_dots import RailDots
from railgrind.viewer.scene.scale import Scale, Space, scale_of
from railgrind.viewer.scene.terrain import terrain
from railgrind.viewer.scene.trackside import GRASS, trackside

MOST_TRIANGLES = 2500 if sys.platform == "darwin" else 20_000  # that PyBullet takes as one shape

# In metres, for a body of the modelled radius at the usual pace.
_SEA_DEPTH = 7.0  # below the lowest thing in a void
_RAIL_RADIUS, _CABLE_RADIUS = 0.1, 0.035
_GANTRY_REACH = 1.3  # from a zipline to the posts on either side
_TILE, _SIGHT = 4.0, 130.0
_PIECE_SIZE = 24.0  # scenery is cut up so that what is out of sight need not be drawn
_PIECE_TRIANGLES = 2500


class Floor(NamedTuple):
    """The chequered plane under everything."""

    height: float
    dark: tuple[int, int, int]
    light: tuple[int, int, int]
    tile: float


class Scenery(NamedTuple):
    scale: Scale
    space: Space  # that the rest is in
    sight: float  # how far it is drawn
    floor: Floor
    pieces: list[ColouredMesh]
    centres: Floats  # of a ball round each piece
    radii: Floats
    rail_dots: RailDots


def build_scenery(
    course: Course, line: Floats | None = None, config: Config | None = None
) -> Scenery:
    """`line` is a racing line to paint on a flat track, as rows of x and y."""
    config = config or Config()
    size, pace = scale = scale_of(config)
    parts = list(terrain(course, config.ground.slope_cosine, size))
    floor = _floor(course, parts, scale)
    parts += [*trackside(course, floor.height, size), *_finish(course, config, size)]
    ground = ground_of(course)
    for rail in course.rails:
        parts += (_zipline if rail.hang else _rail)(rail, ground, floor.height, size)
    if line is not None:
        parts.append(meshes.ribbon(lifted(line), 0.16 * size, Paint.LINE))
    space = Space(np.round(course.start_pose()[0], -3) * (1, 1, 0), size)
    whole, sight = meshes.joined(parts), _SIGHT * max(size, pace, 1.0) / size
    whole = ColouredMesh(space.local(whole.corners), whole.paints)
    pieces = [piece for kind in whole.by_texture() for piece in _cut_up(kind, sight / _SIGHT)]
    bounds = [(piece.corners.min((0, 1)), piece.corners.max((0, 1))) for piece in pieces]
    low, high = np.reshape(bounds, (-1, 2, 3)).transpose(1, 0, 2)
    floor = floor._replace(height=floor.height / size, tile=floor.tile / size)
    radii = np.linalg.norm(high - low, axis=1) / 2
    dots = RailDots.along([(space.local(_axis(rail, size)), _paint(rail)) for rail in course.rails])
    return Scenery(scale, space, sight, floor, pieces, (low + high) / 2, radii, dots)


def _floor(course: Course, solids: list[ColouredMesh], scale: Scale) -> Floor:
    tile = _TILE * max(scale)
    if course.ground:
        return Floor(GRASS * scale.size, (121, 188, 98), (137, 201, 108), tile)
    heights = [course.start_pose()[0][2]]
    heights += [rail.curve.positions[:, 2].min() for rail in course.rails]
    heights += [solid.corners[..., 2].min(initial=np.inf) for solid in solids]
    heights += [feet[:, 2].min() for feet in course.circuit.wall_feet] if course.circuit else []
    depth = _SEA_DEPTH * max(scale.size, 1.0)
    return Floor(min(heights) - depth, (48, 128, 200), (60, 143, 212), 2 * tile)


def _cut_up(mesh: ColouredMesh, spread: float) -> Iterator[ColouredMesh]:
    middles = mesh.corners.mean(axis=1)
    cells = middles[:, :2] // (_PIECE_SIZE * spread)
    order = np.lexsort(cells.T)
    left = np.split(order, np.flatnonzero(np.diff(cells[order], axis=0).any(axis=1)) + 1)
    while left:
        if len(rows := left.pop()) <= _PIECE_TRIANGLES:
            yield mesh.take(rows)
        else:
            longest = np.ptp(middles[rows], axis=0).argmax()
            left += np.array_split(rows[np.argsort(middles[rows, longest], kind="stable")], 2)


def _axis(rail: Rail, size: float) -> Floats:
    """The feet are on top of a rail's tube."""
    return rail.curve.positions - (0.0 if rail.hang else _RAIL_RADIUS * size) * rail.ups


def _paint(rail: Rail) -> Paint:
    return Paint.CABLE if rail.hang else Paint.RAIL


def _rail(rail: Rail, ground: Ground, floor: float, size: float) -> Iterator[ColouredMesh]:
    axis = _axis(rail, size)
    yield _tube(rail, axis, _RAIL_RADIUS * size)
    rows = np.linspace(1, len(axis) - 2, int(rail.length / 6) + 2).astype(int)
    yield _posts(axis[rows[rail.ups[rows, 2] > 0.5]], ground, floor, size)


def _zipline(rail: Rail, ground: Ground, floor: float, size: float) -> Iterator[ColouredMesh]:
    """A cable between two gantries, whose posts leave room for the body beneath it."""
    axis = _axis(rail, size)
    yield _tube(rail, axis, _CABLE_RADIUS * size)
    for end in () if rail.closed else (0, -1):
        ahead = meshes.normalised(rail.curve.tangents[end] * (1, 1, 0) + 1e-6 * meshes.X)
        beam = axis[end] + np.outer((-1, 1), np.cross(Z, ahead) * _GANTRY_REACH * size)
        yield meshes.swept(beam, -ahead, Z, meshes.circle(0.09 * size, 6), Paint.CABLE)
        yield _posts(beam, ground, floor, size)


def _tube(rail: Rail, axis: Floats, radius: float) -> ColouredMesh:
    """It has a ring every 2 m, and more often in bends."""
    tangents = rail.curve.tangents
    turned = np.append(0.0, np.linalg.norm(np.diff(tangents, axis=0), axis=1).cumsum())
    along = np.linspace(0.0, rail.length, len(axis))
    rows = np.append(np.unique((along / 2 + turned / 0.1)[:-1] // 1, return_index=True)[1], -1)
    lefts, ups = np.cross(rail.ups, tangents)[rows], rail.ups[rows]
    if not rail.closed:  # rings of no size close the ends
        rows = np.pad(rows, 1, mode="edge")
        lefts, ups = (np.pad(vectors, ((1, 1), (0, 0))) for vectors in (lefts, ups))
    return meshes.swept(axis[rows], lefts, ups, meshes.circle(radius, 6), _paint(rail))


def _posts(tops: Floats, ground: Ground, floor: float, size: float) -> ColouredMesh:
    """Posts down to whatever lies below."""
    bottoms = np.maximum(heights_below(ground, tops) + GRASS * size, floor)
    clear = tops[:, 2] > bottoms
    return meshes.posts(tops[clear], bottoms[clear], 0.07 * size, Paint.POST)


def _finish(course: Course, config: Config, size: float) -> Iterator[ColouredMesh]:
    """A chequered hoop to pass through, where the course does not end with a lap."""
    last = course.rails[-1] if course.rails else None
    if course.finish is not None:
        centre, radius = np.array(course.finish.position), course.finish.radius
    elif course.circuit is None and last is not None and not last.closed:
        height = -config.grind.hang_depth if last.hang else config.physics.radius
        centre, radius = last.curve.positions[-1] + height * Z, 2.0 * size
    else:
        return
    ahead = meshes.X if last is None else last.curve.tangents[-1]
    ahead = meshes.normalised(ahead * (1, 1, 0) + 1e-6 * meshes.X)
    outward = meshes.circle(1.0, 24) @ np.stack([np.cross(Z, ahead), Z])
    paints, profile = np.resize([Paint.BLACK, Paint.WHITE], 24), meshes.circle(0.16 * size, 5)
    yield meshes.swept(centre + radius * outward, outward, -ahead, profile, paints)

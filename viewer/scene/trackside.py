"""What a circuit looks like. `size` is the body's, and 1 for the modelled radius."""

from collections.abc import Iterator

import numpy as np
import shapely

from railgrind.common.schema import Floats
from railgrind.controllers.constants import WALL_HEIGHT
from railgrind.courses.circuits.circuit import Circuit, Track
from railgrind.courses.course import Course, ground_of
from railgrind.courses.ground import heights_below
from railgrind.viewer.scene import meshes
from railgrind.viewer.scene.meshes import ColouredMesh, Paint, Z, lifted

# Heights over the true ground, far enough apart for a depth buffer to keep them in order.
GRASS, _ASPHALT, _MARKINGS = -0.09, -0.045, -0.02  # m, at size 1
_BARRIER = np.array([(0.12, GRASS), (0.06, 0.5), (-0.06, 0.5), (-0.12, GRASS)])
_TREE_ROOM = 4.0  # m from a trunk to a wall or rail
_PIER_SPACING = 16.0  # m


def trackside(course: Course, floor: float, size: float) -> Iterator[ColouredMesh]:
    """`floor` is the height of the grass or the sea."""
    if (circuit := course.circuit) is None:
        return
    track = circuit.track
    left, right = _across(track, track.left), _across(track, -track.right)
    if circuit.surface is None:
        yield meshes.flat(left + _ASPHALT * size * Z, right + _ASPHALT * size * Z, Paint.ASPHALT)
    else:
        corners = circuit.surface.triangles + _ASPHALT * size * Z
        yield ColouredMesh(corners, np.full(len(corners), Paint.ROAD))
        yield _piers(course, circuit, floor)
    sides = (_across(track, side * size) + _MARKINGS * size * Z for side in (0.06, -0.06))
    dashes = meshes.flat(
        next(sides), next(sides), np.where(track.stations[:-1] % 5 < 2, Paint.DASH, 0)
    )
    yield dashes.take(dashes.paints != 0)
    for feet in circuit.wall_feet:
        yield from _wall(feet, size)
        if not circuit.heights:
            yield meshes.ribbon(feet + _MARKINGS * size * Z, 0.6 * min(size, 1.0), Paint.WHITE)
    ahead = np.append(track.tangents[0], track.elevations[1] - track.elevations[0])
    yield from _start_line(left[0], right[0], ahead / (1.0, 1.0, track.stations[1]), size)
    if course.ground:
        yield from _trees(course, track, floor)


def _across(track: Track, offsets: Floats | float) -> Floats:
    """The points of the surface that lie so many metres to the left of the centre line."""
    plan = track.centre + track.normals * np.reshape(offsets, (-1, 1))
    return np.column_stack([plan, track.elevations + track.cross_slopes * offsets])


def _wall(feet: Floats, size: float) -> Iterator[ColouredMesh]:
    """A low barrier under an open fence, so that a wall hides nothing."""
    along = np.append(0.0, np.linalg.norm(np.diff(feet, axis=0), axis=1).cumsum())
    lefts, bulk = meshes.lefts_of(feet), min(size, 2.0)
    stripes = np.where(along[:-1] % 4 < 2, Paint.RED, Paint.WHITE)
    profile = _BARRIER * np.where(_BARRIER == GRASS, size, bulk)
    yield meshes.swept(feet, lefts, Z, profile, stripes)
    yield meshes.swept(
        feet + WALL_HEIGHT * Z, lefts, Z, meshes.circle(0.022 * size, 3), Paint.STEEL
    )
    feet = feet[np.unique(along // 4, return_index=True)[1]]
    yield meshes.posts(feet + WALL_HEIGHT * Z, feet[:, 2] + 0.5 * bulk, 0.03 * bulk, Paint.STEEL)


def _piers(course: Course, circuit: Circuit, floor: float) -> ColouredMesh:
    """They show how high the road is. None stands on other ground, where it would seem a wall."""
    track = circuit.track
    rows = np.unique(track.stations[:-1] // _PIER_SPACING, return_index=True)[1]
    tops = _across(track, 0.0)[rows] - Z
    below = heights_below(ground_of(course), tops)
    free = (tops[:, 2] > floor) & (below <= (0.0 if course.ground else -np.inf))
    return meshes.spires(
        np.stack([lifted(tops, floor), tops + 0.7 * Z], axis=1)[free], 0.5, 4, Paint.STEEL
    )


def _start_line(left: Floats, right: Floats, ahead: Floats, size: float) -> Iterator[ColouredMesh]:
    """Chequers on the track, and on a banner over it."""
    squares = int(np.clip(np.linalg.norm(left - right) / 0.5, 4, 40))
    across, up = np.linspace(left, right, squares + 1), max(size, 1.0) * Z
    for row in range(2):
        paints = np.where((np.arange(squares) + row) % 2, Paint.BLACK, Paint.WHITE)
        yield meshes.flat(across + 0.5 * row * ahead, across + 0.5 * (row - 1) * ahead, paints)
        banner = np.stack([across + (4.4 + 0.4 * (row + k)) * up for k in range(2)], axis=1)
        yield meshes.skin(banner + 0.02 * ahead, paints)
        yield meshes.skin(banner[:, ::-1] - 0.02 * ahead, paints)
    ends = across[[0, -1]]
    yield meshes.posts(ends + 5.3 * up, ends[:, 2] + GRASS * size, 0.12, Paint.WHITE)


def _trees(course: Course, track: Track, floor: float) -> Iterator[ColouredMesh]:
    """Firs beside a circuit, the same ones each time."""
    rng = np.random.default_rng(0)
    rows = rng.integers(len(track.centre), size=int(track.length / 6))
    gaps = rng.uniform(_TREE_ROOM, 22.0, len(rows))
    offsets = np.where(rows % 2, track.left[rows] + gaps, -track.right[rows] - gaps)
    spots = track.centre[rows] + track.normals[rows] * offsets[:, None]
    paths = [track.centre, *(rail.curve.positions[:, :2] for rail in course.rails)]
    room = _TREE_ROOM + max(track.left.max(), track.right.max())
    taken = shapely.STRtree(shapely.points(np.concatenate(paths)))
    spots = np.delete(spots, taken.query(shapely.points(spots), "dwithin", room)[0], axis=0)
    feet, sizes = lifted(spots, floor)[:, None], rng.uniform(0.8, 1.4, (len(spots), 1))
    greens = rng.choice([Paint.LEAVES, Paint.PALE_LEAVES], (len(spots), 1))
    for heights, radii, paint in (
        ((0.0, 0.9), (0.22, 0.22), Paint.BARK),
        ((0.9, 0.9, 2.6, 2.4, 4.6), (0.0, 1.5, 0.6, 1.1, 0.0), greens),
    ):
        yield meshes.spires(feet + (sizes * heights)[..., None] * Z, sizes * radii, 6, paint)

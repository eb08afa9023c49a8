"""A circuit as a row of gates that the body's centre passes in order, clear of the walls."""

import math
from typing import NamedTuple

import numpy as np
import shapely
from numpy.typing import NDArray

from railgrind.common.errors import InputError
from railgrind.common.schema import Floats
from railgrind.courses.circuits.circuit import Circuit, Track

_STRAIGHT_SPACING = 1.5  # m between gates, within a factor of two, where the track is straight
_BEND_SPACING = 0.25  # rad between gates in a bend, likewise
_COUNT_STEP = 32  # counts are multiples of this, so that like circuits share one solver
_LAUNCH = (0.0, 0.03, 0.12, 0.4)  # cross-sections past the start, where speed changes fastest
_TOUCH = 1e-4  # m


class Gates(NamedTuple):
    """The ends (x, y) of each gate. The first is the start point; the last is the finish line."""

    left: Floats
    right: Floats


def lap_gates(circuit: Circuit, start: Floats, radius: float) -> Gates:
    """The gates of one lap from the point `start` (x, y), for a body of `radius` metres."""
    track = circuit.track
    walls = _Walls(circuit.walls, radius)
    left, right = (_unfolded(edge, track, walls) for edge in track.edges())
    places = _places(track, _place_of(start, track))
    left, right = _clear_part(_at(places, left), _at(places, right), walls)
    left[0] = right[0] = start
    return Gates(left, right)


class _Walls:
    def __init__(self, outlines: list[Floats], radius: float) -> None:
        self._radius = radius
        ends = np.concatenate([np.stack([ring[:-1], ring[1:]], axis=1) for ring in outlines])
        self._tree = shapely.STRtree(shapely.linestrings(ends))

    def distance(self, points: Floats) -> Floats:
        _, metres = self._tree.query_nearest(
            shapely.points(points), return_distance=True, all_matches=False
        )
        return np.asarray(metres)

    def room(self, points: Floats) -> Floats:
        """Metres between the nearest wall and a body at each point."""
        return self.distance(points) - self._radius


def _unfolded(edge: Floats, track: Track, walls: _Walls) -> Floats:
    """The edge with each fold drawn back to the wall's corner, so that gates fan out from there.

    Plain cross-sections cross each other where a bend is tighter than the track is wide.
    """
    forward = np.einsum("ij,ij->i", np.diff(edge, axis=0), np.diff(track.centre, axis=0)) > 0
    if forward.all():
        return edge
    count = len(forward)
    sound = np.flatnonzero((walls.distance(edge[:-1]) < _TOUCH) & forward & np.roll(forward, 1))
    if not len(sound):
        raise InputError("the circuit is so wide that it has no inner wall to go around")
    edge = edge.copy()
    for before, after in zip(sound, np.append(sound[1:], sound[0] + count), strict=True):
        between = np.arange(before, after) % count
        if not forward[between].all():  # other gaps in a wall are crossings
            edge[between] = np.linspace(edge[before], edge[after % count], len(between) + 1)[:-1]
    edge[-1] = edge[0]
    return edge


def _place_of(point: Floats, track: Track) -> float:
    """Which cross-section runs through `point`: 2.5 is midway from the third to the fourth."""
    count = len(track.centre) - 1
    offsets = point - track.centre[:-1]
    nearest = int(np.linalg.norm(offsets, axis=1).argmin())
    aside = float(offsets[nearest] @ track.normals[nearest])
    if not -track.right[nearest] < aside < track.left[nearest]:
        raise InputError("the course starts outside its circuit")
    ahead = np.einsum("ij,ij->i", offsets, track.tangents[:-1])
    behind = nearest if ahead[nearest] >= 0 else nearest - 1
    span = ahead[behind] - ahead[(behind + 1) % count]
    return behind + (float(np.clip(ahead[behind] / span, 0, 1)) if span > 0 else 0.0)


def _places(track: Track, start: float) -> Floats:
    """The cross-sections that become gates: all of them in tight bends, fewer on straights."""
    count = len(track.centre) - 1
    sections = np.arange(math.ceil(start + 0.75), math.floor(start + count - 0.25) + 1)
    cosines = np.einsum("ij,ij->i", track.tangents[1:], track.tangents[:-1])
    turns = np.arccos(np.clip(cosines, -1, 1))
    turns = np.max([np.roll(turns, shift) for shift in range(-2, 4)], axis=0)
    density = track.length / count / _STRAIGHT_SPACING + turns[sections % count] / _BEND_SPACING
    # Thinning by powers of two keeps gates on the walls' own corners, evenly spread.
    rank = np.arange(len(sections)) + 2**20
    need = (rank & -rank) * density
    fixed = len(_LAUNCH) + 1
    wanted = _COUNT_STEP * math.ceil((np.count_nonzero(need >= 1) + fixed) / _COUNT_STEP) - fixed
    kept = np.sort(sections[np.argsort(-need, kind="stable")[:wanted]])
    return np.concatenate([start + np.array(_LAUNCH), kept, [start + count]])


def _at(places: Floats, ring: Floats) -> Floats:
    marks = np.arange(len(ring))
    return np.column_stack([np.interp(places % marks[-1], marks, axis) for axis in ring.T])


def _clear_part(left: Floats, right: Floats, walls: _Walls) -> tuple[Floats, Floats]:
    """The stretch of each gate that lies at least the body's radius from every wall."""
    inside = (left + right) / 2
    room = walls.room(inside)
    for gate in np.flatnonzero(room < 0):
        along = np.linspace(left[gate], right[gate], 65)
        rooms = walls.room(along)
        if rooms.max() < -_TOUCH:
            x, y = inside[gate]
            raise InputError(f"the circuit is too narrow for the body near ({x:.1f}, {y:.1f})")
        inside[gate], room[gate] = along[rooms.argmax()], rooms.max()
    return _march(inside, room, left, walls), _march(inside, room, right, walls)


def _march(points: Floats, room: Floats, targets: Floats, walls: _Walls) -> Floats:
    """Move each point toward its target until the body would touch a wall."""
    points, room = points.copy(), room.copy()
    moving: NDArray[np.intp] = np.flatnonzero(room > _TOUCH)
    while len(moving):
        rest = targets[moving] - points[moving]
        share = np.minimum(room[moving] / np.linalg.norm(rest, axis=1), 1.0)
        points[moving] += rest * share[:, None]
        room[moving] = walls.room(points[moving])
        moving = moving[(room[moving] > _TOUCH) & (share < 1.0)]
    return points

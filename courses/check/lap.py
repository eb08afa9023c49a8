"""Whether platforms, or holes between them, bar the way round a circuit.

The track is unrolled into a grid of places for the body's centre: rows along it, lanes across it.
From each patch of floor the body may jump to any other that is near and low enough, if no box that
is too tall parts them. Like a flight between rails, it gets the benefit of the doubt.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage
from scipy.spatial import KDTree

from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.controllers.kinematics import flight_distance, jump_height
from railgrind.courses.check.problem import SUNK, Problem, as_position, platform_bounds
from railgrind.courses.circuit import Track
from railgrind.courses.course import Course
from railgrind.rails.rail import Rail

Mask = NDArray[np.bool_]

# In radii of the body.
_ROW_SPACING = 0.25
_LANE_SPACING = 0.2
_SQUEEZE = 0.85  # from a box's side; less than 1, so that the grid cannot close a slot
_LEDGE = 0.7  # how far above its feet the round body still rolls over an edge
_MOST_ROWS, _MOST_LANES = 400_000, 64
_NEIGHBOURS = np.ones((3, 3))


class _Patch(NamedTuple):
    """Cells of the grid, from the row `first` on, and the heights in metres that go with them."""

    first: int
    cells: Mask
    low: float  # a box's bottom; for a floor or a rail, what the feet must get up to
    high: float

    @property
    def end(self) -> int:
        return self.first + len(self.cells)

    def within(self, first: int, end: int) -> tuple[slice, Mask]:
        """Its rows among those from `first` to `end`, and its cells there."""
        start = max(first, self.first)
        stop = max(min(end, self.end), start)
        return slice(start - first, stop - first), self.cells[
            start - self.first : stop - self.first
        ]


def lap_problems(course: Course, track: Track, config: Config) -> list[Problem]:
    if not course.platforms:
        return []
    lap = _Lap(course, track, config, 1)
    row = lap.furthest_row()
    if row >= lap.last_row:
        return []
    if course.finish is not None:  # which may be met from either side
        back = _Lap(course, track, config, -1)
        if back.furthest_row() >= back.last_row:
            return []
    where, box = f"{row * lap.spacing:.0f} m from the start", lap.box_at(row + 1)
    message = f"the circuit has a hole in its floor {where} that no jump clears"
    if box is not None:
        message = f"platforms[{box}] blocks the circuit {where}: no way leads past it or over it"
    return [Problem("blocked", message, as_position(lap.centre[row]))]


class _Lap:
    """The grid from the start, in the `direction` (±1) of the circuit."""

    def __init__(self, course: Course, track: Track, config: Config, direction: int) -> None:
        self._course, self._config = course, config
        radius = self._radius = config.physics.radius
        self._start = course.start_pose(radius)[0]
        self._rows = min(math.ceil(track.length / (_ROW_SPACING * radius)), _MOST_ROWS) + 1
        self.spacing = track.length / (self._rows - 1)
        nearest = np.linalg.norm(track.centre - self._start[:2], axis=1).argmin()
        past = (self._start[:2] - track.centre[nearest]) @ track.tangents[nearest]
        stations = track.stations[nearest] + past + direction * self.spacing * np.arange(self._rows)
        table = np.column_stack([track.centre, track.normals, track.left, track.right])
        table = np.column_stack(
            [np.interp(stations % track.length, track.stations, column) for column in table.T]
        )
        self.centre, self._normals = table[:, :2], table[:, 2:4]
        self._left, self._right = table[:, 4] - radius, table[:, 5] - radius
        self._reach = np.abs(table[:, 4:]).max(axis=1) + radius
        lanes = math.ceil((self._left + self._right).max() / (_LANE_SPACING * radius)) + 1
        self._lanes = np.linspace(0.0, 1.0, min(max(lanes, 2), _MOST_LANES))
        self._boxes = [
            (index, _Patch(first, cells, low[2], high[2]))
            for index, (low, high) in enumerate(platform_bounds(course).tolist())
            for first, cells in self._cells_near(low, high, _SQUEEZE * radius)
        ]
        self._boxes.sort(key=lambda entry: entry[1].low)
        self.last_row = self._rows - 1
        if course.finish is not None:
            apart = np.linalg.norm(self.centre - course.finish.position[:2], axis=1)
            self.last_row = int(np.argmax(apart <= max(course.finish.radius, apart.min())))

    def box_at(self, row: int) -> int | None:
        """The tallest platform there."""
        there = [(box.high, index) for index, box in self._boxes if box.first <= row < box.end]
        return max(there)[1] if there else None

    def furthest_row(self) -> int:
        left = self._floors()
        left += [patch for rail in self._course.rails for patch in self._rail_patches(rail)]
        reached = [patch for patch in left if self._holds_start(patch)]
        reached = sorted(reached, key=lambda patch: patch.low)[-1:]
        left = [patch for patch in left if all(patch is not start for start in reached)]
        for source in reached:
            if source.end > self.last_row:
                break
            arrives = self._jumps(source, left)
            reached += [patch for patch, does in zip(left, arrives, strict=True) if does]
            left = [patch for patch, does in zip(left, arrives, strict=True) if not does]
        return max((patch.end - 1 for patch in reached), default=0)

    def _places(self, rows: slice) -> Floats:
        offsets = self._lanes * (self._left + self._right)[rows, None] - self._right[rows, None]
        return np.asarray(self.centre[rows, None] + offsets[..., None] * self._normals[rows, None])

    def _cells_near(self, low: Floats, high: Floats, within: float) -> list[tuple[int, Mask]]:
        def distances(points: Floats) -> Floats:
            return np.asarray(np.linalg.norm(points - np.clip(points, low[:2], high[:2]), axis=-1))

        runs = ndimage.find_objects(ndimage.label(distances(self.centre) < self._reach)[0])
        found = []
        for (rows,) in runs:
            cells = distances(self._places(rows)) < within
            if len(used := np.flatnonzero(cells.any(axis=1))):
                found.append((int(rows.start + used[0]), cells[used[0] : used[-1] + 1]))
        return found

    def _free(self, first: int, end: int, floor: float, ceiling: float) -> Mask:
        """Where the body fits with its feet at some height from `floor` to `ceiling`."""
        feet = np.full((end - first, len(self._lanes)), floor)
        for _, box in self._boxes:  # from the lowest up, so that a stack lifts the feet to its top
            if box.high > floor and box.first < end and box.end > first:
                rows, cells = box.within(first, end)
                meets = cells & (box.low < feet[rows] + 2 * self._radius - SUNK)
                np.maximum(feet[rows], box.high, out=feet[rows], where=meets)
        return feet <= ceiling

    def _floors(self) -> list[_Patch]:
        """Each stretch of the ground, or of a platform's top, that can be run without a jump."""
        tops = [box for _, box in self._boxes if box.high > 0 or not self._course.ground]
        if self._course.ground:
            tops.append(_Patch(0, np.ones((self._rows, len(self._lanes)), np.bool_), 0.0, 0.0))
        floors = []
        for top in tops:
            free = top.cells & self._free(top.first, top.end, top.high, top.high + SUNK)
            labels = ndimage.label(free, _NEIGHBOURS)[0]
            for label, (rows, _) in enumerate(ndimage.find_objects(labels), 1):
                cells = labels[rows] == label
                floors.append(_Patch(top.first + rows.start, cells, top.high, top.high))
        return floors

    def _holds_start(self, patch: _Patch) -> bool:
        """Within a radius, since a start that touches a box or a wall is pushed clear of it."""
        if patch.low > self._start[2] + SUNK:
            return False
        rows, cells = patch.within(0, math.ceil(self._radius / self.spacing) + 1)
        apart = np.linalg.norm(self._places(rows)[cells] - self._start[:2], axis=-1)
        lane_width = (self._left[0] + self._right[0]) / (len(self._lanes) - 1)
        return bool((apart <= max(self._radius, lane_width)).any())

    def _rail_patches(self, rail: Rail) -> list[_Patch]:
        """The rows that a rail spans, since a rider passes through platforms and over holes."""
        if not (rail.automatic and self._config.grind.path_constraint):
            return []
        points, lap = rail.curve.positions, self._rows - 1
        rows = np.unwrap(KDTree(self.centre[::8]).query(points[:, :2])[1] * 8, period=lap)
        low, high = points[:, 2].min() - rail.search_radius, points[:, 2].max()
        patches = []
        for shift in (-lap, 0, lap):
            first, end = max(int(rows.min()) + shift, 0), min(int(rows.max()) + shift, lap) + 1
            if first < end:
                cells = np.ones((end - first, len(self._lanes)), np.bool_)
                patches.append(_Patch(first, cells, low, high))
        return patches

    def _jumps(self, source: _Patch, targets: list[_Patch]) -> list[bool]:
        """Whether a run and a jump lead from `source` to each target."""
        jump, gravity = self._config.jump, self._config.physics.gravity
        ceiling = source.high + jump_height(jump, gravity) + _LEDGE * self._radius
        drops = source.high - np.array([target.low for target in targets])
        spans = flight_distance(self._config.gait.top_speed, jump.speed, drops, gravity)
        spans = np.ceil(spans / self.spacing).astype(int) + 1  # rows
        most = int(spans.max(initial=1))
        first, end = max(source.first - most, 0), min(source.end + most, self._rows)
        labels = ndimage.label(self._free(first, end, source.high, ceiling), _NEIGHBOURS)[0]
        rows, cells = source.within(first, end)
        air = np.isin(labels, np.unique(labels[rows][cells])) & (labels > 0)

        def arrives(target: _Patch, span: int) -> bool:
            start, stop = max(source.first - span, 0), min(source.end + span, self._rows)
            if target.low > ceiling or target.first >= stop or target.end <= start:
                return False
            rows, cells = target.within(start, stop)
            return bool(air[start - first :][rows][cells].any())

        return list(map(arrives, targets, spans.tolist()))

"""A course as the audit asks about it: its ground, rails and walls, and where a body is logged."""

from statistics import median_low

import numpy as np
import shapely
from scipy.spatial import KDTree

from railgrind.audit.footing import height_error, level_spans, usual_lifts
from railgrind.audit.log import Log
from railgrind.audit.relief import Relief, is_sloped
from railgrind.audit.timeline import Rows
from railgrind.common.schema import Floats, Mask
from railgrind.config import Config
from railgrind.courses.course import Course
from railgrind.rails.constraint import feet_below_zipline
from railgrind.rails.rail import SAMPLE_SPACING

TALLEST = 4.0  # radii; the highest that a logged point, such as the eyes, may be

_ON_RAIL = 0.03  # m from the rail's line
_UP = np.array([0.0, 0.0, 1.0])


class CourseGround:
    def __init__(self, course: Course, config: Config) -> None:
        self.course, self.relief = course, Relief(course, config)
        self._config, self._radius = config, config.physics.radius
        rails = course.rails if config.grind.path_constraint else ()
        self.search_radius = max((rail.search_radius for rail in rails), default=0.0)
        # Under a zipline the body hangs upright.
        below = feet_below_zipline(config.grind, config.physics) * _UP
        self._paths = _stacked([rail.curve.positions - below * rail.hang for rail in rails])
        self._ups = _stacked([np.where(rail.hang, _UP, rail.ups) for rail in rails])
        self._tangents = _stacked([rail.curve.tangents for rail in rails])
        self.rails = KDTree(self._paths)  # where the feet are on them
        self._ridden: dict[float, KDTree] = {}  # where the logged point is, by its lift

        lines = course.circuit.wall_feet if course.circuit else []
        dense = [shapely.segmentize(shapely.linestrings(line), SAMPLE_SPACING) for line in lines]
        feet = _stacked([shapely.get_coordinates(line, include_z=True) for line in dense])
        self.wall_feet, self.wall_plan = KDTree(feet), KDTree(feet[:, :2])
        starts, ends = (
            _stacked([line[:-1] for line in lines]),
            _stacked([line[1:] for line in lines]),
        )
        self.walls = np.stack([starts, ends], axis=1)
        self.wall_lines = shapely.STRtree(shapely.linestrings(self.walls[..., :2]))

        self.lift = self._radius  # m from the feet to the logged point
        self._explained = dict.fromkeys(usual_lifts(config), 0)  # rows so far, by each
        self._lowest_lift: float | None = None  # that any window bore out

    def on_rails(self, log: Log, positions: Floats, lift: float) -> tuple[Mask, Floats]:
        """Which of the positions ride a rail, and the feet at each of those."""
        if not len(self._paths):
            return np.zeros(len(positions), np.bool_), positions
        if lift not in self._ridden:
            kept = {each: tree for each, tree in self._ridden.items() if each in self._explained}
            self._ridden = kept | {lift: KDTree(self._paths + lift * self._ups)}
        places, tolerance = self._ridden[lift], _ON_RAIL + log.errors.position
        apart, nearest = places.query(positions, distance_upper_bound=0.25 + tolerance)
        nearest = np.minimum(nearest, places.n - 1)
        across = np.cross(positions - places.data[nearest], self._tangents[nearest])
        on_rail = np.isfinite(apart) & (np.linalg.norm(across, axis=1) <= tolerance)
        return on_rail, positions - lift * self._ups[nearest]

    def learn_lift(self, log: Log) -> None:
        """It is a usual height, or else the lowest one that players have held."""
        if log.ground is not None:
            self.lift = log.ground
            return
        # Once anyone is seen to stand at a usual height, whoever stays above it is hovering.
        if self._lowest_lift in self._explained:
            return
        error, explained = height_error(log), self._explained
        now = {lift: self._rows_explained(log, lift) for lift in explained}
        for lift, rows in now.items():
            explained[lift] += rows
        usual, (starts, held) = max(explained, key=explained.__getitem__), self._held(log)
        if np.any(np.abs(held - usual) <= error):
            self._lowest_lift = usual
        elif len(held):
            lowest = np.full(log.player.max() + 1, np.inf)
            np.minimum.at(lowest, log.player[starts], held)
            floor = median_low(lowest[np.isfinite(lowest)].tolist())
            lift = float(np.median(held[np.abs(held - floor) <= 2 * error]))
            ceiling = TALLEST * self._radius if self._lowest_lift is None else self.lift - error
            if 0 < lift <= ceiling and self._rows_explained(log, lift) > 2 * now[usual]:
                self._lowest_lift = lift
        self.lift = usual if self._lowest_lift is None else self._lowest_lift

    def _rows_explained(self, log: Log, lift: float) -> int:
        """How many rows stand or ride, if the logged point is `lift` metres above the feet."""
        sample = log.position[:: len(log.position) // 5000 + 1]
        clearance = self.relief.underfoot(sample - lift * _UP, self._radius).clearance
        standing = np.abs(clearance) <= height_error(log)
        return int(np.count_nonzero(standing | self.on_rails(log, sample, lift)[0]))

    def _held(self, log: Log) -> tuple[Rows, Floats]:
        """Rows that keep their height over the ground, and the lift at each."""
        rows, _, _ = level_spans(log)
        rows = rows[:: len(rows) // 20_000 + 1]
        if self.relief.is_level:
            held = self.relief.underfoot(log.position[rows], 0.0).height
        else:
            rows, held = self._held_on_slopes(log, rows)
        return rows[np.isfinite(held)], held[np.isfinite(held)]  # not over a void

    def _held_on_slopes(self, log: Log, level_rows: Rows) -> tuple[Rows, Floats]:
        def lifts(rows: Rows) -> tuple[Floats, Mask]:
            depths, normals = self.relief.below(log.position[rows] + self._radius * _UP)
            return (depths - self._radius / normals[:, 2]).clip(max=1e9), is_sloped(normals)

        rows = np.arange(0, len(log.position), len(log.position) // 20_000 + 1)
        (held, kept), later = lifts(rows), log.timeline.later
        for seconds in (0.15, 0.3):
            kept &= np.abs(lifts(later(seconds)[rows])[0] - held) <= height_error(log) / 2
        rows = np.append(level_rows, rows[kept & (later(0.15)[rows] < later(0.3)[rows])])
        held = lifts(rows)[0]
        return rows, np.where(held < 1e9, held, np.inf)


def _stacked(lines: list[Floats]) -> Floats:
    return np.concatenate([np.empty((0, 3)), *lines])

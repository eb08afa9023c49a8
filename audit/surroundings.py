"""What held the body in each step, on a known course."""

from statistics import median_low
from typing import Any

import numpy as np
import shapely
from scipy.spatial import KDTree

from railgrind.audit.footing import (
    Footing,
    height_error,
    impossible_speed,
    level_spans,
    no_slopes,
    too_short_for_a_jump,
    usual_lifts,
)
from railgrind.audit.log import Log
from railgrind.audit.relief import Relief, is_sloped
from railgrind.audit.slopes import survey_slopes
from railgrind.audit.timeline import Mask, Rows, both_ends
from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.controllers.constants import WALL_HEIGHT
from railgrind.courses.course import Course
from railgrind.rails.rail import SAMPLE_SPACING, Rail

_ON_RAIL = 0.03  # m from the rail's line
_RIGHTING = 0.5  # s after an exit in which the logged point may swing round the centre
_FARTHEST = 0.4  # s at an impossible speed; half the longest honest step, and more
_TALLEST = 4.0  # radii; the highest that a logged point, such as the eyes, may be
_LONGEST_CHORD = 0.25  # s; a longer step may pass round the end of a wall


class Surroundings:
    def __init__(self, log: Log, course: Course, config: Config) -> None:
        self._log, self._course, self._config = log, course, config
        self._radius, self._gravity = config.physics.radius, config.physics.gravity
        self._relief = Relief(course, config)
        self._rails = course.rails if config.grind.path_constraint else ()
        self.search_radius = max((rail.search_radius for rail in self._rails), default=0.0)
        durations = log.timeline.durations + log.errors.time
        # How far from its nearer end the body may have been during each step.
        self._reach = 0.6 * np.linalg.norm(log.moves, axis=1) + self._gravity * durations**2 / 8
        farthest = _FARTHEST * impossible_speed(config)
        self._reach = np.minimum(self._reach + 2 * log.errors.position, farthest)
        self.lift = self._likely_lift() if log.ground is None else log.ground
        self._feet = log.position - (0.0, 0.0, self.lift)
        self._near_wall, self._wall_feet = self._steps_near_walls()

    def footing(self) -> Footing:
        log, timeline, error = self._log, self._log.timeline, height_error(self._log)
        row_reach = np.maximum(np.append(self._reach, 0.0), np.append(0.0, self._reach))
        centres = self._feet + np.array([0.0, 0.0, self._radius])
        at_level_edge, at_other_edge = self._relief.near_edges(centres, row_reach)
        underfoot = self._relief.underfoot(self._feet, self._radius)
        clearance, standing = underfoot.clearance, np.abs(underfoot.clearance) <= error
        low, high = np.sort([self._feet[:-1, 2], self._feet[1:, 2]], axis=0) - self._wall_feet
        high += self._gravity * timeline.durations**2 / 8
        on_wall_top = (
            self._near_wall & (high > WALL_HEIGHT - self._radius) & (low < WALL_HEIGHT + 1)
        )
        held = timeline.around(self._steps_near_rails(), 0.0, _RIGHTING)
        sped = ~timeline.joined | held | on_wall_top | ~both_ends(~at_level_edge)
        free = ~sped & both_ends(~at_other_edge)
        # Only a fall can turn into speed there: an edge that is run over gives none.
        falling = ~both_ends(standing) & (log.moves[:, 2] < 0)
        sped |= ~free & timeline.around(falling, 0.0, 0.0)
        grounded = free & both_ends(standing) & too_short_for_a_jump(log, self._config)
        # Had it landed between two rows, it could not have risen this far again.
        jump = self._config.jump
        rebound = jump.speed * (timeline.durations + log.errors.time - jump.ground_time)
        airborne = free & both_ends(clearance > error) & (clearance[1:] > rebound)
        slopes, unbraked = no_slopes(len(free)), ~self._near_wall
        if not self._relief.is_level:
            slopes, steady = survey_slopes(log, self._feet, underfoot, self._relief, self._config)
            grounded &= steady
            airborne &= ~slopes.touching
            unbraked &= grounded | ~slopes.touching
        return Footing(free, grounded, airborne, unbraked, standing, [self.lift], sped, slopes)

    def riding(self) -> tuple[Mask, Floats]:
        """The steps spent on a rail after mounting it, and the feet at each row of those."""
        timeline = self._log.timeline
        on_rail, feet = self._on_rails(self._log.position, self.lift)
        steps = both_ends(on_rail) & timeline.joined
        steps &= ~timeline.around(~steps, 0.0, self._config.grind.mount_time)
        return steps & (timeline.clock - timeline.clock[timeline.first] > _RIGHTING)[:-1], feet

    def wall_crossings(self) -> Mask:
        """The steps that pass through a wall, too low to clear it and far from any rail."""
        crossings = np.zeros_like(self._near_wall)
        if self._course.circuit is not None:
            short = self._log.timeline.durations <= _LONGEST_CHORD
            steps = np.flatnonzero(self._near_wall & short & self._log.timeline.joined)
            chords = np.stack([self._feet[steps], self._feet[steps + 1]], axis=1)
            lines = self._course.circuit.wall_feet
            walls = np.concatenate([np.stack([line[:-1], line[1:]], axis=1) for line in lines])
            tree = shapely.STRtree(shapely.linestrings(walls[..., :2]))
            chord, wall = tree.query(shapely.linestrings(chords[..., :2]), "intersects")
            feet, foot = chords[chord, :, 2], walls[wall, :, 2]
            through = feet.max(axis=1) < foot.min(axis=1) + WALL_HEIGHT - self._radius
            if self._course.circuit.heights:  # a bridge's walls may be passed under
                through &= feet.min(axis=1) > foot.max(axis=1) - self._radius
            crossings[steps[chord[through]]] = True
        return crossings

    def _likely_lift(self) -> float:
        """The metres from the feet to the logged point: a usual height, or the lowest one held."""
        log, error = self._log, height_error(self._log)
        usual = max(usual_lifts(self._config), key=self._rows_explained)
        starts, _, _ = level_spans(log)
        starts = starts[:: len(starts) // 20_000 + 1]
        held = self._relief.underfoot(log.position[starts], 0.0).height
        if not self._relief.is_level:
            starts, held = self._held_on_slopes(starts)
        starts, held = starts[np.isfinite(held)], held[np.isfinite(held)]  # not over a void
        # Once anyone is seen to stand at a usual height, whoever stays above it is hovering.
        if not len(held) or np.any(np.abs(held - usual) <= error):
            return usual
        lowest = np.full(len(log.names), np.inf)
        np.minimum.at(lowest, log.player[starts], held)
        floor = median_low(lowest[np.isfinite(lowest)].tolist())
        lift = float(np.median(held[np.abs(held - floor) <= 2 * error]))
        on_the_body = 0 < lift <= _TALLEST * self._radius
        better = self._rows_explained(lift) > 2 * self._rows_explained(usual)
        return lift if on_the_body and better else usual

    def _rows_explained(self, lift: float) -> int:
        """How many rows stand or ride, if the logged point is `lift` metres above the feet."""
        sample = self._log.position[:: len(self._log.position) // 5000 + 1]
        clearance = self._relief.underfoot(sample - (0.0, 0.0, lift), self._radius).clearance
        standing = np.abs(clearance) <= height_error(self._log)
        return int(np.count_nonzero(standing | self._on_rails(sample, lift)[0]))

    def _held_on_slopes(self, level_rows: Rows) -> tuple[Rows, Floats]:
        """The `level_rows`, and rows that keep their height over a slope; and the lift at each."""
        log = self._log

        def lifts(rows: Rows) -> tuple[Floats, Mask]:
            depths, normals = self._relief.below(log.position[rows] + (0.0, 0.0, self._radius))
            return (depths - self._radius / normals[:, 2]).clip(max=1e9), is_sloped(normals)

        rows = np.arange(0, len(log.position), len(log.position) // 20_000 + 1)
        (held, kept), later = lifts(rows), log.timeline.later
        for seconds in (0.15, 0.3):
            kept &= np.abs(lifts(later(seconds)[rows])[0] - held) <= height_error(log) / 2
        rows = np.append(level_rows, rows[kept & (later(0.15)[rows] < later(0.3)[rows])])
        held = lifts(rows)[0]
        return rows, np.where(held < 1e9, held, np.inf)

    def _path(self, rail: Rail) -> Floats:
        """Where the feet are on a rail. Under a zipline the body hangs upright."""
        below = (self._config.grind.hang_depth + self._radius) * rail.hang
        return rail.curve.positions - (0.0, 0.0, below)

    def _ups(self, rail: Rail) -> Floats:
        return np.tile([0.0, 0.0, 1.0], (len(rail.ups), 1)) if rail.hang else rail.ups

    def _on_rails(self, positions: Floats, lift: float) -> tuple[Mask, Floats]:
        if not self._rails:
            return np.zeros(len(positions), np.bool_), positions
        ups = np.concatenate([self._ups(rail) for rail in self._rails])
        places = np.concatenate([self._path(rail) for rail in self._rails]) + lift * ups
        tangents = np.concatenate([rail.curve.tangents for rail in self._rails])
        tolerance = _ON_RAIL + self._log.errors.position
        apart, nearest = KDTree(places).query(positions, distance_upper_bound=0.25 + tolerance)
        nearest = np.minimum(nearest, len(places) - 1)
        across = np.linalg.norm(np.cross(positions - places[nearest], tangents[nearest]), axis=1)
        return np.isfinite(apart) & (across <= tolerance), positions - lift * ups[nearest]

    def _steps_near_rails(self) -> Mask:
        lines = [self._path(rail) for rail in self._rails]
        swing = 2 * max(self._radius, min(self.lift, _TALLEST * self._radius))  # upside down
        return self._steps_near(lines, self._feet, self.search_radius + swing)

    def _steps_near_walls(self) -> tuple[Mask, Floats]:
        """Those steps, as seen from above, and for each the z of the nearest wall's foot."""
        circuit, heights = self._course.circuit, np.zeros(len(self._reach))
        lines = map(shapely.linestrings, circuit.wall_feet if circuit else [])
        points = [
            shapely.get_coordinates(shapely.segmentize(line, SAMPLE_SPACING), include_z=True)
            for line in lines
        ]
        near = self._steps_near([each[:, :2] for each in points], self._feet[:, :2], self._radius)
        if circuit and circuit.heights and near.any():
            feet = np.concatenate(points)
            heights[near] = feet[KDTree(feet).query(self._feet[:-1][near])[1], 2]
        return near, heights

    def _steps_near(self, lines: list[Any], positions: Floats, distance: float) -> Mask:
        if not lines:
            return np.zeros(len(self._reach), np.bool_)
        within = distance + SAMPLE_SPACING / 2 + self._reach
        tree = KDTree(np.concatenate(lines))
        apart, _ = tree.query(positions, distance_upper_bound=within.max())
        return np.asarray(np.minimum(apart[:-1], apart[1:]) < within)

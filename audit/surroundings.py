"""What held the body in each step, on a known course."""

import numpy as np
import shapely
from scipy.spatial import KDTree

from railgrind.audit.footing import (
    SupportMasks,
    height_error,
    no_slopes,
    too_short_for_a_jump,
)
from railgrind.audit.limits import fastest_speed, impossible_speed
from railgrind.audit.log import Log
from railgrind.audit.scenery import TALLEST, CourseGround
from railgrind.audit.slopes import survey_slopes
from railgrind.audit.timeline import both_ends
from railgrind.common.schema import Floats, Mask
from railgrind.config import Config
from railgrind.controllers.constants import WALL_HEIGHT
from railgrind.rails.rail import SAMPLE_SPACING

_RIGHTING = 0.5  # s after an exit in which the logged point may swing round the centre
_SLIDES = 0.05  # m down for each m on; a gentler slide gains too little to count
_FARTHEST = 0.4  # s at an impossible speed; half the longest honest step, and more
_LONGEST_CHORD = 0.25  # s; a longer step may pass round the end of a wall


class Surroundings:
    def __init__(self, log: Log, scenery: CourseGround, config: Config) -> None:
        self._log, self._scenery, self._relief, self._config = log, scenery, scenery.relief, config
        self._radius, self._gravity = config.physics.radius, config.physics.gravity
        # How far from its nearer end the body may have been during each step.
        sag = self._gravity * log.timeline.longest**2 / 8
        self._reach = 0.6 * np.linalg.norm(log.moves, axis=1) + sag + 2 * log.errors.position
        self._reach = np.minimum(self._reach, _FARTHEST * impossible_speed(config))
        scenery.learn_lift(log)
        self._lift, self._feet = scenery.lift, log.position - (0.0, 0.0, scenery.lift)
        swing = 2 * max(self._radius, min(self._lift, TALLEST * self._radius))  # upside down
        self._rail_range = scenery.search_radius + swing
        self._near_wall, self._wall_feet = self._steps_near_walls()

    def footing(self) -> SupportMasks:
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
        near_rail = self._steps_near(self._scenery.rails, self._feet, self._rail_range)
        held = timeline.around(near_rail, 0.0, _RIGHTING)
        sped = ~timeline.joined | held | on_wall_top | ~both_ends(~at_level_edge)
        free = ~sped & both_ends(~at_other_edge)
        # Only a fall can turn into speed there: an edge that is run over gives none.
        falling = ~both_ends(standing) & (log.moves[:, 2] < 0)
        sped |= ~free & timeline.around(falling, 0.0, 0.0)
        sped &= ~self._plain_gaps(centres)
        grounded = free & both_ends(standing) & too_short_for_a_jump(log, self._config)
        # Had it landed between two rows, it could not have risen this far again.
        jump = self._config.jump
        rebound = jump.speed * (timeline.longest - jump.ground_time)
        airborne = free & both_ends(clearance > error) & (clearance[1:] > rebound)
        slopes, unbraked = no_slopes(len(free)), ~self._near_wall
        if not self._relief.is_level:
            slopes, steady = survey_slopes(log, self._feet, underfoot, self._relief, self._config)
            on_crest = self._relief.on_crests(centres, underfoot)
            grounded &= steady & both_ends(~on_crest)
            sped |= both_ends(on_crest) & (log.moves[:, 2] < -log.strides * _SLIDES)
            airborne &= ~slopes.touching
            unbraked &= grounded | ~slopes.touching
        return SupportMasks(
            free, grounded, airborne, unbraked, standing, [self._lift], sped, slopes
        )

    def riding(self) -> tuple[Mask, Floats]:
        """The steps spent on a rail after mounting it, and the feet at each row of those."""
        timeline = self._log.timeline
        on_rail, feet = self._scenery.on_rails(self._log, self._log.position, self._lift)
        steps = both_ends(on_rail) & timeline.joined
        steps &= ~timeline.around(~steps, 0.0, self._config.grind.mount_time)
        return steps & (timeline.clock - timeline.clock[timeline.first] > _RIGHTING)[:-1], feet

    def wall_crossings(self) -> Mask:
        """The steps that pass through a wall, too low to clear it and far from any rail."""
        crossings, timeline = np.zeros_like(self._near_wall), self._log.timeline
        if (circuit := self._scenery.course.circuit) is not None:
            short = timeline.longest - timeline.error <= _LONGEST_CHORD + 1e-9
            steps = np.flatnonzero(self._near_wall & short & timeline.joined)
            chords = np.stack([self._feet[steps], self._feet[steps + 1]], axis=1)
            walls, tree = self._scenery.walls, self._scenery.wall_lines
            chord, wall = tree.query(shapely.linestrings(chords[..., :2]), "intersects")
            feet, foot = chords[chord, :, 2], walls[wall, :, 2]
            through = feet.max(axis=1) < foot.min(axis=1) + WALL_HEIGHT - self._radius
            if circuit.heights:  # a bridge's walls may be passed under
                through &= feet.min(axis=1) > foot.max(axis=1) - self._radius
            crossings[steps[chord[through]]] = True
        return crossings

    def _plain_gaps(self, centres: Floats) -> Mask:
        """The gaps in which no rail or edge was within reach, so that running is all they hide."""
        log = self._log
        plain = log.linked & ~log.timeline.joined
        if plain.any():
            seconds = log.joining(log.linked).timeline.longest[plain]
            reach = fastest_speed(self._config) * seconds / 2
            clear = np.ones(len(reach), np.bool_)
            for rows in np.flatnonzero(plain) + np.array([[0], [1]]):
                apart, _ = self._scenery.rails.query(self._feet[rows])
                clear &= apart > reach + self._rail_range + SAMPLE_SPACING
                clear &= ~np.logical_or(*self._relief.near_edges(centres[rows], reach))
            plain[plain] = clear
        return plain

    def _steps_near_walls(self) -> tuple[Mask, Floats]:
        """Those steps, as seen from above, and for each the z of the nearest wall's foot."""
        scenery, heights = self._scenery, np.zeros(len(self._reach))
        near = self._steps_near(scenery.wall_plan, self._feet[:, :2], self._radius)
        if (circuit := scenery.course.circuit) and circuit.heights and near.any():
            _, nearest = scenery.wall_feet.query(self._feet[:-1][near])
            heights[near] = scenery.wall_feet.data[nearest, 2]
        return near, heights

    def _steps_near(self, points: KDTree, positions: Floats, distance: float) -> Mask:
        if not points.n:
            return np.zeros(len(self._reach), np.bool_)
        within = distance + SAMPLE_SPACING / 2 + self._reach
        apart, _ = points.query(positions, distance_upper_bound=within.max())
        return np.asarray(np.minimum(apart[:-1], apart[1:]) < within)

"""Trying every limit on one window of rows."""

from typing import NamedTuple

import numpy as np

from railgrind.audit import aloft
from railgrind.audit.breaches import MARGIN, Breach, blamed_steps
from railgrind.audit.calibration import Calibration
from railgrind.audit.conventions import Conventions
from railgrind.audit.facing import upright
from railgrind.audit.footing import SupportMasks, footing_from_heights
from railgrind.audit.log import Log, RowWindow
from railgrind.audit.pace import Pace
from railgrind.audit.respawns import cut_at_respawns
from railgrind.audit.running import Running
from railgrind.audit.scenery import CourseGround
from railgrind.audit.surroundings import Surroundings
from railgrind.audit.timeline import running_total
from railgrind.audit.timing import put_in_order
from railgrind.common.schema import Floats, Mask
from railgrind.config import Config
from railgrind.courses.course import Course
from railgrind.rails.rail import Rail

_USUAL_SEARCH_RADIUS: float = Rail.model_fields["search_radius"].default


class AuditResult(NamedTuple):
    log: Log
    footing: SupportMasks
    breaches: list[Breach]
    unexplained: list[Breach]  # teleports across gaps, where they may be respawns
    judged: Mask  # of steps
    gaps: Mask
    continued: Mask  # by one player on one clock of the server's, if need be in a new life
    claimed: Floats  # s that each step's motion needs, as far as no breach has it already
    limits: Floats  # m/s in each step


class Judge:
    """It keeps what it has learned about the game, and nothing about any player."""

    def __init__(self, config: Config, course: Course | None, given: Conventions) -> None:
        self.config, self.calibration = config, Calibration(given)
        self.scenery = None if course is None else CourseGround(course, config)

    def verdict(self, window: RowWindow) -> AuditResult | None:
        """None if the window has no step."""
        config, given = self.config, self.calibration.given
        timed = put_in_order(window, given, self.calibration.facing, config)
        if not timed.linked.any():
            return None
        spawns = None if given.spawns is None else upright(given.spawns, given.up_axis)
        log = self.calibration.read(timed)
        log = cut_at_respawns(log, None if spawns is None else spawns * given.metres, config)
        if self.scenery is None:
            scene, radius = None, _USUAL_SEARCH_RADIUS
            footing = footing_from_heights(log, config, self.calibration.levels)
        else:
            scene, radius = Surroundings(log, self.scenery, config), self.scenery.search_radius
            footing = scene.footing()

        pace = Pace(log, footing, config, radius)
        breaches = pace.teleports() + pace.speeding()
        breaches += pace.creeping(breaches)
        excused = blamed_steps(breaches, len(pace.gaps)) | (pace.gaps & (spawns is None))
        claimed = pace.needed / (1 + MARGIN)
        claimed[excused] = np.minimum(claimed, np.diff(log.time).clip(0))[excused]
        unexplained = []
        if spawns is None:
            gaps = running_total(pace.gaps)
            unexplained = [each for each in breaches if gaps[each.last] > gaps[each.first]]
            breaches = [each for each in breaches if gaps[each.last] == gaps[each.first]]

        # A leap would break most other limits too.
        log = log.joining(log.timeline.joined & ~pace.leaps)
        footing = footing._replace(free=footing.free & ~pace.leaps)
        running, judged = Running(log, footing, config), footing.free
        breaches += running.speed_changes(rails_known=scene is not None)
        breaches += running.turning() + running.direction()
        if scene is None:
            breaches += aloft.steady_climbs(log, footing, config)
        else:
            riding, feet = scene.riding()
            judged = judged | riding
            breaches += aloft.rail_speed_breaches(log, riding, feet, config)
            breaches += aloft.gravity_breaches(log, footing, config)
            breaches += aloft.high_jumps(log, footing, config)
            breaches += running.through_walls(scene.wall_crossings())
        steps = judged, pace.gaps, timed.linked, claimed, pace.sustained
        return AuditResult(log, footing, breaches, unexplained, *steps)

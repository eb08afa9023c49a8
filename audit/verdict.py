"""An audit from end to end: the violations in a log, and what could not be judged."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from railgrind.audit import aloft
from railgrind.audit.breaches import Breach
from railgrind.audit.doubts import Doubts
from railgrind.audit.footing import Footing, footing_from_heights, usual_lifts
from railgrind.audit.log import Log, some_of
from railgrind.audit.running import MARGIN, Running
from railgrind.audit.surroundings import Surroundings
from railgrind.audit.timeline import Mask, Timeline
from railgrind.config import Config
from railgrind.courses.course import Course
from railgrind.rails.rail import Rail

AUDIT_FORMAT = 1
_USUAL_SEARCH_RADIUS: float = Rail.model_fields["search_radius"].default


class Violation(NamedTuple):
    player: str
    start: float  # s, on the log's own clock
    end: float
    line: int  # of the row at `start`
    reason: str
    observed: float
    limit: float
    unit: str


class Player(NamedTuple):
    name: str
    rows: int
    seconds: float
    judged_seconds: float
    violations: int


@dataclass(frozen=True, eq=False)
class Audit:
    log: Log
    footing: Footing
    breaches: list[Breach]  # by player and time
    judged: Mask  # of steps
    not_judged: list[str]
    doubts: list[str]  # that the log was read as it was meant

    @property
    def violations(self) -> list[Violation]:
        log = self.log
        return [
            Violation(
                player=log.names[log.player[breach.first]],
                start=round(float(log.time[breach.first]), 6),
                end=round(float(log.time[breach.last]), 6),
                line=int(log.lines[breach.first]),
                reason=breach.reason,
                observed=round(breach.observed, 4),
                limit=round(breach.limit, 4),
                unit=breach.unit,
            )
            for breach in self.breaches
        ]

    @property
    def players(self) -> list[Player]:
        log, count = self.log, len(self.log.names)
        durations, blamed = log.timeline.durations, [breach.first for breach in self.breaches]
        columns = (
            np.bincount(log.player, minlength=count),
            np.bincount(log.player[1:], durations, count).round(3),
            np.bincount(log.player[1:], durations * self.judged, count).round(3),
            np.bincount(log.player[blamed], minlength=count),
        )
        return [Player(*row) for row in zip(log.names, *(c.tolist() for c in columns), strict=True)]

    def as_json(self) -> dict[str, Any]:
        time, position, yaw = self.log.errors
        return {
            "format": AUDIT_FORMAT,
            "doubts": self.doubts,
            "clean": not self.breaches,
            "violations": [violation._asdict() for violation in self.violations],
            "players": [player._asdict() for player in self.players],
            "not_judged": self.not_judged,
            "notes": self.log.notes,
            "read_as": {**self.log.read_as, "ground": self.footing.heights},
            "tolerances": {
                "margin": MARGIN,
                "time": round(time / 2, 5),
                "position": round(position / 2, 7),
                "yaw": round(yaw / 2, 7),
            },
        }


def audit(log: Log, config: Config, course: Course | None = None) -> Audit:
    scene = None if course is None else Surroundings(log, course, config)
    footing = footing_from_heights(log, config) if scene is None else scene.footing()
    radius = _USUAL_SEARCH_RADIUS if scene is None else scene.search_radius
    breaches = Running(log, footing, config, radius).teleports()
    log, footing = _cut_at(breaches, log, footing)

    running, judged = Running(log, footing, config, radius), footing.free
    breaches += running.speed() + running.speed_changes(rails_known=scene is not None)
    if log.facing is not None:
        breaches += running.turning() + running.direction()
    if scene is None:
        breaches += aloft.steady_climbs(log, footing, config, radius)
    else:
        riding, feet = scene.riding()
        judged = judged | riding
        breaches += aloft.rail_speed_breaches(log, riding, feet, config)
        breaches += aloft.gravity_breaches(log, footing, config) + aloft.high_jumps(
            log, footing, config
        )
        breaches += running.through_walls(scene.wall_crossings())
    breaches.sort(key=lambda breach: (log.player[breach.first], log.time[breach.first]))
    not_judged = _not_judged(log, footing, judged, course)
    if scene is not None and log.ground is None and scene.lift not in usual_lifts(config):
        not_judged.append(
            f"Hovering from first row to last: {scene.lift:.2f} m is taken for the height at which "
            "a standing player is logged. --ground gives it."
        )
    doubts = Doubts(log, footing, breaches, config).sentences()
    return Audit(log, footing, breaches, judged, not_judged, doubts)


def _cut_at(teleports: list[Breach], log: Log, footing: Footing) -> tuple[Log, Footing]:
    """Without the teleports' steps, which would break most other limits too."""
    if not teleports:
        return log, footing
    joined = log.timeline.joined.copy()
    joined[[teleport.first for teleport in teleports]] = False
    cut = replace(log, timeline=Timeline(log.timeline.durations, joined))
    return cut, footing._replace(free=footing.free & joined, sped=footing.sped | ~joined)


def _not_judged(log: Log, footing: Footing, judged: Mask, course: Course | None) -> list[str]:
    durations = log.timeline.durations
    seconds = float(durations[~judged].sum())
    share = f"{seconds:,.1f} s ({seconds / max(durations.sum(), 1e-9):.0%})"
    found = []
    if not footing.standing.any():
        found.append("Running: no row was seen to be on the ground. --ground gives its height.")
    if log.facing is None:
        found.append("Turning and direction: no column was read as a yaw. --yaw names one.")
    steps = np.bincount(log.player[1:], durations > 0, len(log.names))
    if unseen := [repr(log.names[player]) for player in np.flatnonzero(steps == 0)]:
        found.append(f"Players with no two rows close enough in time: {some_of(unseen)}.")
    if seconds > 0:
        place = "off the ground, which may be rails or slopes"
        place = place if course is None else "close to a rail or an edge without riding a rail"
        found.append(f"{share} {place}: only gross speed, teleports and plain flying show there.")
    if course is None:
        found.append(
            "Braking, brief sliding and passing through walls: without --course, a wall could be "
            "anywhere. A rail that lies flush with the ground is taken for ground."
        )
    return found

"""How the body can get about a course: from rail to rail, or by way of floors."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from railgrind.config import Config
from railgrind.courses.check.flight import Floor, Goal, RailSurface, Surface, Target, crossing
from railgrind.courses.check.problem import SUNK, Problem, as_position, platform_bounds
from railgrind.courses.course import Course

_EVERYWHERE = 1e9  # m


@dataclass(frozen=True)
class Gap:
    """From the end of one rail to the start of the next."""

    from_rail: int
    to_rail: int
    distance: float  # m
    rise: float  # m
    crossed_by: str | None  # "run", "jump", "foot" (over the ground or platforms), or nothing


class Ways:
    def __init__(self, course: Course, config: Config) -> None:
        self._course, self._config = course, config
        self._rides = [RailSurface(rail, config) for rail in course.rails]
        self._floors = []
        if course.ground:
            corner = np.array([_EVERYWHERE, _EVERYWHERE, 0.0])
            self._floors.append(Floor(-corner, corner, config))
        for low, high in platform_bounds(course).tolist():
            self._floors.append(Floor(np.append(low[:2], high[2]), high, config))
        self._known: dict[tuple[Surface, Target], str | None] = {}
        self.gaps = [self._gap(index) for index in range(1, len(self._rides))]

    @cached_property
    def start_floor(self) -> Floor | None:
        """What the body drops onto from the start, where it has no speed."""
        start = np.array(self._course.start_pose(self._config.physics.radius)[0])
        below = [
            floor
            for floor in self._floors
            if floor.high[2] <= start[2] + SUNK
            and floor.distances(np.array([[*start[:2], floor.high[2]]]), SUNK)[0] < SUNK
        ]
        return max(below, key=lambda floor: floor.high[2], default=None)

    @cached_property
    def start_heading(self) -> int:
        """+1 or -1 as the first rail takes the body from the start onward or back, else 0."""
        if not self._rides:
            return 0
        radius, rail = self._config.physics.radius, self._rides[0].rail
        (x, y, z), yaw = self._course.start_pose(radius)
        spans = rail.curve.positions - (x, y, z - radius)
        distances = np.linalg.norm(spans, axis=1)
        if distances.min() > rail.search_radius + SUNK:  # it drops onto whatever is below it
            spans[:, 2] = np.maximum(spans[:, 2], 0.0)
            distances = np.linalg.norm(spans, axis=1)
        if distances.min() > rail.search_radius + SUNK:
            return 0
        along = rail.curve.tangents[distances.argmin()] @ (math.cos(yaw), math.sin(yaw), 0.0)
        return -1 if along < -1e-6 and not rail.closed else 1

    def problems(self) -> list[Problem]:
        starts, problems = [as_position(rail.curve.positions[0]) for rail in self._course.rails], []
        if not starts:
            return []
        if not self._config.grind.path_constraint:
            message = "no rail captures the body: grind.path_constraint is false"
            problems.append(Problem("no_grinding", message, starts[0]))
        if self.start_heading <= 0 and not self._on_foot(self._start_floors, self._rides[0]):
            if self.start_heading < 0:
                message = "the start faces back along rails[0]; turn it with yaw_deg"
                problems.append(Problem("start", message, starts[0]))
            else:
                message = "rails[0] cannot be reached from the start by any jump"
                problems.append(Problem("gap", message, starts[0]))
        for gap in self.gaps:
            if gap.crossed_by is None:
                message = (
                    f"no jump clears the gap from rails[{gap.from_rail}] to rails[{gap.to_rail}]: "
                    f"{gap.distance:.1f} m, rising {gap.rise:.1f} m"
                )
                problems.append(Problem("gap", message, starts[gap.to_rail]))
        return problems

    def rides_through(self, goal: Goal) -> bool:
        return any(ride.passes(goal) for ride in self._rides)

    def flies_from_a_rail_to(self, goal: Goal) -> bool:
        return any(self._crossing(ride, goal) for ride in reversed(self._rides))

    def runs_to(self, goal: Goal) -> bool:
        """From the start, or from where any rail can set the body down."""
        landings = [floor for ride in self._rides for floor in self._floors_from(ride)]
        return self._on_foot([*self._start_floors, *landings], goal)

    @property
    def _start_floors(self) -> list[Floor]:
        return [self.start_floor] if self.start_floor else []

    def _gap(self, index: int) -> Gap:
        source, target = self._rides[index - 1], self._rides[index]
        end, start = source.rail.curve.positions[-1], target.rail.curve.positions[0]
        way = self._crossing(source, target)
        if way is None and self._on_foot(self._floors_from(source), target):
            way = "foot"
        return Gap(index - 1, index, math.dist(end, start), float(start[2] - end[2]), way)

    def _floors_from(self, source: Surface) -> list[Floor]:
        return [floor for floor in self._floors if self._crossing(source, floor)]

    def _on_foot(self, floors: list[Floor], target: Target) -> bool:
        """Whether running and jumping from floor to floor leads from `floors` to `target`."""
        reached = list(dict.fromkeys(floors))
        for floor in reached:
            if self._crossing(floor, target):
                return True
            others = set(self._floors).difference(reached)
            reached += [other for other in others if self._crossing(floor, other)]
        return False

    def _crossing(self, source: Surface, target: Target) -> str | None:
        if (source, target) not in self._known:
            self._known[source, target] = crossing(source, target, self._config)
        return self._known[source, target]

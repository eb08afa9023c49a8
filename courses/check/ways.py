"""How the body can get about a course: from rail to rail, or by way of the ground."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain

import numpy as np

from railgrind.common.compiled.records import Table
from railgrind.config import Config
from railgrind.courses.check.flight import FinishBall, RailSurface, Target, crossing
from railgrind.courses.check.level import Level
from railgrind.courses.check.on_foot import Reach, blame_slopes, landings
from railgrind.courses.check.problem import SUNK, Problem, as_position
from railgrind.courses.check.search import Search
from railgrind.courses.course import Course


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
        self.level = Level(course, config)
        self.rides = [RailSurface(rail, config) for rail in course.rails]
        self.gaps = [self._gap(index) for index in range(1, len(self.rides))]

    @cached_property
    def start_spot(self) -> Table:
        """Where the body comes to stand from the start: one spot, or none."""
        return self.level.dropped_from_start(self.level.terrain())

    @cached_property
    def start_glides(self) -> Table:
        return self.level.glides_from_start(self.level.terrain())

    @cached_property
    def start_heading(self) -> int:
        """+1 or -1 as the first rail takes the body from the start onward or back, else 0."""
        if not self.rides:
            return 0
        rail, yaw = self.rides[0].rail, self.level.yaw
        spans = self.rides[0].centres - self.level.start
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
        if self.start_heading <= 0 and not self._on_foot(
            [self.start_spot, self.start_glides], [], self.rides[0], "rails[0]"
        ):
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
                    f"{gap.distance:.1f} m, rising {gap.rise:z.1f} m"
                )
                problems.append(Problem("gap", message, starts[gap.to_rail]))
        return problems

    def rides_through(self, goal: FinishBall) -> bool:
        return any(ride.passes(goal) for ride in self.rides)

    def flies_from_a_rail_to(self, goal: FinishBall) -> bool:
        return any(crossing(ride, goal, self._config) for ride in reversed(self.rides))

    def runs_to(self, goal: FinishBall) -> bool:
        """From the start, or from where any rail can set the body down."""
        return self._on_foot(
            [self.start_spot, self.start_glides], self.rides[::-1], goal, "the finish"
        )

    def _gap(self, index: int) -> Gap:
        source, target = self.rides[index - 1], self.rides[index]
        end, start = source.rail.curve.positions[-1], target.rail.curve.positions[0]
        way = crossing(source, target, self._config)
        if way is None and self._on_foot([], [source], target, f"rails[{index}]"):
            way = "foot"
        return Gap(index - 1, index, math.dist(end, start), float(start[2] - end[2]), way)

    def _on_foot(
        self, spots: Iterable[Table], rides: list[RailSurface], target: Target, name: str
    ) -> bool:
        """Whether running and jumping lead to `target`, from `spots` or after one of `rides`."""
        if not self.level.has_ground:
            return False
        search = Search(self.level, self.level.terrain(), Reach(target))
        if search.succeeds_from(chain(spots, *(landings(search, ride) for ride in rides))):
            return True
        blame_slopes(search, f"to {name}")
        return False

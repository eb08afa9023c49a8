"""A level's graph as an agent uses it: careful ways to any finish, and places that it connects."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order

from railgrind.common.compiled.records import Table, as_table
from railgrind.common.compiled.vectors import Vector, load
from railgrind.common.errors import InputError
from railgrind.common.schema import Indices
from railgrind.config import Config
from railgrind.courses.course import Course, Finish, Start, once_for_each
from railgrind.courses.navigation.caution import SURE, doubts_of
from railgrind.courses.navigation.graph import graph_of_level
from railgrind.courses.navigation.locating import find_node_near, nodes_from
from railgrind.courses.shapes import solids_of

_CAUTION = 2.0  # s of running that a second of doubt is worth
_WELL_WITHIN = 0.8  # of a finish's radius
_GOAL_RADIUS = 3.0  # of the body's
_FAR_ENOUGH = 20.0  # radii from a start to its goal, if the level has the room
_SHORT_RUN = 15.0  # m
_TRIES = 8  # of a start from which there is somewhere to go


class Guide:
    def __init__(
        self, course: Course, config: Config, start: Vector | None, finish: Finish | None
    ) -> None:
        self.graph = graph = graph_of_level(course, config, start, finish)
        self.solids = solids_of(course)
        self._radius, configs = config.physics.radius, as_table(config)
        doubts = doubts_of(
            self.solids, graph.nodes, graph.links, graph.is_leap, graph.cell, configs
        )
        graph.links[:, 2] += _CAUTION * doubts
        self._is_sure = doubts <= SURE
        self._regions: dict[int, Indices] = {}

    def goals_at(self, finish: Finish) -> Indices:
        apart = np.linalg.norm(self.graph.nodes["centre"] - finish.position, axis=1)
        return np.flatnonzero(apart <= _WELL_WITHIN * finish.radius)

    @cached_property
    def _sure_links(self) -> csr_array:
        ends = tuple(self.graph.links[self._is_sure, :2].T.astype(np.int32))
        return csr_array((np.ones(len(ends[0])), ends), (len(self.graph.nodes),) * 2)

    def places_from(self, node: int) -> Indices:
        """The ground that sure links lead to, less its edges if there is more."""
        graph = self.graph
        reached = np.sort(breadth_first_order(self._sure_links, node, return_predecessors=False))
        is_open = graph.nodes["is_open"][reached]
        return np.asarray(reached[is_open if is_open.sum() > 1 else graph.is_ground[reached]])

    def draw_ends(
        self, home: Vector, is_start: bool, rng: np.random.Generator
    ) -> tuple[Start, Finish]:
        """A start that can be reached from `home`, or that itself, and a goal that it leads to."""
        centres, first = self.graph.nodes["centre"], find_node_near(self.graph.nodes, home)
        if first not in self._regions:
            self._regions = {first: self.places_from(first)}
        region = self._regions[first]
        for tries_left in reversed(range(_TRIES)):
            is_drawn = bool(tries_left and len(region)) and not is_start
            node = int(rng.choice(region)) if is_drawn else first
            start = load(centres[node]) if is_drawn else home
            goals = self.places_from(node) if is_drawn else region
            apart = np.linalg.norm(centres[goals] - start, axis=1)
            least = min(_FAR_ENOUGH * self._radius, apart.max(initial=0) / 2)
            if len(goals := goals[apart > max(least, (_GOAL_RADIUS + 1) * self._radius)]):
                finish = Finish(
                    position=load(centres[rng.choice(goals)]), radius=_GOAL_RADIUS * self._radius
                )
                return Start(position=start, yaw_deg=rng.uniform(-180, 180)), finish
        raise InputError("no ground was found to draw a goal on; give the course a finish")


@once_for_each(by_content=True)
def _guide_of(course: Course, config: Config, start: Vector | None, finish: Finish | None) -> Guide:
    return Guide(course, config, start, finish)


class Ways(NamedTuple):
    guide: Guide
    onward: Table  # from each node
    start: Vector
    first: int  # the node there

    def from_start(self) -> Table:
        """The nodes that it passes."""
        return self.guide.graph.nodes[nodes_from(self.onward, self.first)]


def guide_between(course: Course, config: Config, start: Vector, finish: Finish | None) -> Guide:
    """One graph serves all ends, but for a finish in the air, or an end far out on the floor."""
    guide = _guide_of(course, config, None, None)
    nearest = guide.graph.nodes["centre"][find_node_near(guide.graph.nodes, start)]
    is_far_out = course.ground and math.dist(start[:2], nearest[:2]) > 2 * guide.graph.cell
    if is_far_out or (finish and not len(guide.goals_at(finish))):
        return _guide_of(course, config, start if course.ground else None, finish)
    return guide


def ways_to_finish(course: Course, config: Config) -> Ways:
    assert course.finish is not None
    start = course.start_pose(config.physics.radius, config.grind.hang_depth)[0]
    guide = guide_between(course, config, start, course.finish)
    onward = guide.graph.ways_to(guide.goals_at(course.finish), at_any_cost=True)
    return Ways(guide, onward, start, find_node_near(guide.graph.nodes, start))


def keeps_to_rails(course: Course, config: Config) -> bool:
    """Whether the way to the finish is all rails and leaps, but for a short run at either end."""
    ways = ways_to_finish(course, config)
    way = ways.from_start()
    ridden = np.flatnonzero(way["tangent"].any(axis=1))
    if not len(ridden):
        return False
    longest_run = max(ridden[0], len(way) - 1 - ridden[-1]) * ways.guide.graph.cell
    return bool(np.ptp(ridden) < len(ridden) and longest_run <= _SHORT_RUN)

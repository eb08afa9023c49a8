"""Builds the `Geometry` of a course."""

import math

import numpy as np

from railgrind.common.compiled.records import Table, layout
from railgrind.config import Config
from railgrind.courses.circuits.walls import Wall, build_walls
from railgrind.courses.course import Course, ground_of
from railgrind.courses.ground import lowest_top
from railgrind.rails.path import Network, build_network
from railgrind.sim.geometry import Facts, Geometry
from railgrind.sim.progress.goals import GOALS, goal_on
from railgrind.sim.progress.interface import Survey

_VOID_DEPTH = 5.0  # m below the lowest rail or ground at which a fall is final
_END_MARGIN = 1.5  # m from the body to the route's end within which passing it finishes
_NO_WALLS = np.zeros(0, layout(Wall)), np.tile([np.inf] * 3 + [-np.inf] * 3, (2, 1))


def build_geometry(course: Course, goal: str | None, config: Config) -> Geometry:
    goal, rails, ground = goal_on(course, goal), build_network(course.rails), ground_of(course)
    survey = GOALS[goal].build(course, rails, config)
    walls, wall_tree = build_walls(course.circuit.wall_feet) if course.circuit else _NO_WALLS
    return Geometry(
        _facts(course, list(GOALS).index(goal), survey, rails, config.physics.radius),
        walls,
        wall_tree,
        ground.pieces,
        ground.tree,
        rails,
        survey.route,
        survey.rail_stations,
        survey.tables,
    )


def _facts(course: Course, goal: int, survey: Survey, rails: Network, radius: float) -> Table:
    route, void_height = survey.route, -math.inf
    if not course.ground:
        heights = np.append(rails.samples["position"][:, 2], route["position"][:, 2])
        void_height = min(heights.min(), lowest_top(ground_of(course))) - _VOID_DEPTH
    if course.finish is None:
        finish = (False, route["position"][-1], radius + _END_MARGIN)
    else:
        finish = (True, course.finish.position, course.finish.radius)
    row = (course.ground, any(rail.hang for rail in course.rails), goal, survey.is_circuit, *finish)
    return np.array([(*row, route["station"][-1], void_height)], layout(Facts))

"""Where the way ended, and what seems to bar it there."""

import math
from typing import NamedTuple

import numpy as np

from railgrind.agents.search.search import Search
from railgrind.common.compiled.vectors import UP, Vector
from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.controllers.kinematics import jump_height
from railgrind.courses.check.problem import as_position
from railgrind.courses.course import Course, Finish, ground_of
from railgrind.courses.ground import DOWN, Ground, cast_rays, clearances, heights_below
from railgrind.courses.navigation.graph import graph_of_level
from railgrind.courses.shapes import platform_depths

_STEEPEST_DEG = 85.0  # the highest that `max_slope_deg` can be
_STEEPEST = math.cos(math.radians(_STEEPEST_DEG))
_MOST_PROBES = 4000
_LAP_AHEAD = 6.0  # m


class Barrier(NamedTuple):
    position: Vector  # of the body that came furthest along the way
    cause: str  # gap, slope, opening, ceiling, wall or height
    account: str  # in words
    nearest: float  # m from the goal, of any body; on a circuit, along the lap
    rails: tuple[int, int]  # that it was on, and that the way leads to; or -1


def find_barrier(search: Search) -> Barrier:
    """The graph's ways must lead to its goal."""
    graph, nodes, reached = search.graph, search.graph.nodes, np.flatnonzero(search.reached)
    last = reached[nodes["to_go"][reached].argmin()]
    onward = last if nodes["next"][last] < 0 else int(nodes["next"][last])
    here = search.archive.bodies["position"][search.archive.places["first"][last]]
    there = nodes["centre"][onward]
    nearest = np.linalg.norm(
        nodes["centre"][reached] - nodes["centre"][graph.goals[0]], axis=1
    ).min()
    if search.course.circuit is not None:
        nearest = nodes["to_go"][last] * search.config.gait.top_speed
        if search.course.finish:
            nearest = max(nearest, math.dist(here, search.course.finish.position))
        span = there - nodes["centre"][last]
        there = here + span * _LAP_AHEAD / graph.cell
        there = there if span.any() or not search.course.finish else search.course.finish.position
    is_walk = search.course.circuit is None and not nodes["leaps"][last]
    cause, account = _between(search.course, search.config, here, np.array(there), is_walk)
    rails = nodes["rail"][[last, onward]]
    on, to = np.where(rails < len(search.course.rails), rails, -1).tolist()
    if search.course.circuit is None and cause != "slope" and (steep := _steep_way(search)):
        return Barrier(steep[0], "slope", steep[1], float(nearest), (-1, -1))
    return Barrier(as_position(here), cause, account, float(nearest), (on, to))


def _steep_way(search: Search) -> tuple[Vector, str] | None:
    """The first slope that is too steep, on a way that there is only if slopes are no walls."""
    course, config, graph = search.course, search.config, search.graph
    graph.lead_to(graph.goals)
    if np.isfinite(graph.nodes["to_go"][search.reached]).any():
        return None
    (goal,) = graph.nodes[graph.goals]
    limits = config.ground.model_copy(update={"max_slope_deg": _STEEPEST_DEG})
    finish = Finish(position=goal["centre"], radius=goal["catch"])
    climber = graph_of_level(
        course, config.model_copy(update={"ground": limits}), course.start_pose()[0], finish
    )
    climber.lead_to(climber.goals)
    nodes, start = climber.nodes, graph.nodes["centre"][search.start_node]
    node = np.linalg.norm(nodes["centre"] - start, axis=1).argmin()
    while nodes["next"][node] >= 0:
        (below,), (face,) = _ranges(ground_of(course), nodes["centre"][[node]], DOWN)
        if nodes["rail"][node] < 0 and below < math.inf and face[2] < config.ground.slope_cosine:
            return as_position(nodes["centre"][node]), _as_slope(face, config)
        node = nodes["next"][node]
    return None


def _as_slope(face: Floats, config: Config) -> str:
    degrees, limit = math.degrees(math.acos(face[2])), config.ground.max_slope_deg
    return f"a slope of {degrees:.1f}°, where ground.max_slope_deg is {limit:g}"


def _between(
    course: Course, config: Config, here: Floats, there: Floats, is_walk: bool
) -> tuple[str, str]:
    """`is_walk` if the graph, which knows no width, sees ground and a clear line between them."""
    ground, radius = ground_of(course), config.physics.radius
    level, rise = (there - here) * (1, 1, 0), float(there[2] - here[2])
    distance = float(np.linalg.norm(level))
    count = min(math.ceil(4 * distance / radius) + 1, _MOST_PROBES)
    probes = np.linspace(here, here + level, count)
    room, normals = clearances(ground, probes, radius)
    is_held = probes[:, 2] - heights_below(ground, probes) < 2 * radius + config.ground.step_height
    blocked = np.flatnonzero(
        (room < 0.99 * radius) & (normals[:, 2] < config.ground.slope_cosine)
        | (room < 0.5 * radius) & (rise <= 0.0)
    )
    if len(blocked):
        first = blocked[0]
        return _solid(course, config, probes[first], level / max(distance, 1e-9), is_walk)
    if not is_held.all():
        width = distance * np.count_nonzero(~is_held) / count
        gap = f"a gap of {distance if not is_held[0] else width:.1f} m, rising {rise:z.1f} m"
        overhead = _ranges(ground, probes, UP)[0].min() - radius
        if overhead < jump_height(config.jump, config.physics.gravity):
            return "ceiling", f"{gap}, under a ceiling that leaves {overhead:.1f} m to jump"
        return "gap", gap
    if _ranges(ground, probes[-1:], UP if rise > 0.0 else DOWN)[0][0] < abs(rise):
        return "ceiling", f"a {'ceiling' if rise > 0.0 else 'floor'} between it and the way on"
    if rise > radius:
        return "height", f"a rise of {rise:.1f} m"
    return "opening", "an opening that the body did not get through"


def _solid(
    course: Course, config: Config, centre: Floats, way: Floats, is_walk: bool
) -> tuple[str, str]:
    """What a body at `centre` is stopped by, going that `way`."""
    ground, radius = ground_of(course), config.physics.radius
    (distance,), (away,) = clearances(ground, centre[None].copy(), radius)
    point = centre - away * distance
    (ahead,), (face,) = _ranges(ground, centre[None], as_position(way))
    if ahead < 4 * radius and _STEEPEST < face[2] < config.ground.slope_cosine:
        return "slope", _as_slope(face, config)
    if away[2] < -0.3:
        return "ceiling", f"a ceiling that is lower than the body's {2 * radius:g} m"
    if is_walk or (ahead > 2 * radius and away[2] < 0.1):
        return "opening", f"an opening that is narrower than the body's {2 * radius:g} m"
    met = np.flatnonzero(platform_depths(course, as_position(point)) > -0.02)
    return "wall", f"a wall{f', platforms[{met[0]}]' if len(met) else ''}"


def _ranges(ground: Ground, origins: Floats, direction: Vector) -> tuple[Floats, Floats]:
    return cast_rays(ground, origins.copy(), np.tile(direction, (len(origins), 1)), np.inf)

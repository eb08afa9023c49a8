"""What is wrong with where a course starts and finishes."""

import math

import numpy as np
import shapely

from railgrind.common.compiled.vectors import Vector
from railgrind.config import Config
from railgrind.courses.check.problem import SUNK, Problem, as_position
from railgrind.courses.circuits.circuit import Circuit
from railgrind.courses.course import Course, Finish, ground_of
from railgrind.courses.ground import heights_below
from railgrind.courses.shapes import platform_depths
from railgrind.rails.rail import Rail


def start_problems(course: Course, config: Config) -> list[Problem]:
    start, _ = course.start_pose(config.physics.radius, config.grind.hang_depth)
    is_held = any(_sample_in_reach(rail, start, config) is not None for rail in course.rails)
    if course.circuit is not None and _beyond_walls(course.circuit, start) >= 0:
        message = "the start is outside the circuit's walls"
    elif not is_held and (solid := _solid_round(course, start, SUNK)):  # a rail passes through all
        message = f"the start is {solid}; its position is that of the body's centre"
    else:
        return []
    return [Problem("start", message, start)]


def start_doubts(course: Course, config: Config) -> list[Problem]:
    if course.circuit is not None or not course.rails or (rail := course.rails[0]).closed:
        return []
    start, yaw = course.start_pose(config.physics.radius, config.grind.hang_depth)
    sample = _sample_in_reach(rail, start, config)
    if sample is None or rail.curve.tangents[sample] @ (math.cos(yaw), math.sin(yaw), 0) > -1e-6:
        return []
    message = "the start faces back along rails[0]; turn it with yaw_deg"
    return [Problem("start", message, as_position(rail.curve.positions[0]))]


def finish_problems(course: Course, config: Config) -> list[Problem]:
    fault = course.finish and _finish_fault(course, course.finish, config)
    if course.finish is None or not fault:
        return []
    return [Problem("finish", f"the finish {fault}", course.finish.position)]


def _finish_fault(course: Course, finish: Finish, config: Config) -> str | None:
    radius, centre = config.physics.radius, np.array(finish.position)
    x, y, z = start = course.start_pose(radius, config.grind.hang_depth)[0]
    is_held = any(_sample_in_reach(rail, start, config) is not None for rail in course.rails)
    lands = (
        z if is_held else min(heights_below(ground_of(course), np.array([start]))[0] + radius, z)
    )
    if np.linalg.norm(centre - (x, y, np.clip(centre[2], lands, z))) <= finish.radius:
        way_out = "leave [finish] out for one lap" if course.circuit else "move it"
        return f"takes in the start, so a run ends at once; {way_out}"
    if course.rails:  # which may carry the body into a solid, or over a wall
        return None
    if solid := _solid_round(course, finish.position, finish.radius - radius + SUNK):
        return f"is {solid}, out of the body's reach"
    if course.circuit and _beyond_walls(course.circuit, finish.position) + radius > finish.radius:
        return "is outside the circuit's walls"
    return None


def _sample_in_reach(rail: Rail, centre: Vector, config: Config) -> int | None:
    """The nearest, if the rail takes hold of a body there."""
    below = -config.grind.hang_depth if rail.hang else config.physics.radius
    distances = np.linalg.norm(rail.curve.positions - centre + (0.0, 0.0, below), axis=1)
    return int(distances.argmin()) if distances.min() <= rail.search_radius + SUNK else None


def _solid_round(course: Course, point: Vector, depth: float) -> str | None:
    """What `point` is more than `depth` metres inside of, in words."""
    if course.ground and -point[2] > depth:
        return "under the ground"
    inside = np.flatnonzero(platform_depths(course, point) > depth)
    return f"inside platforms[{inside[0]}]" if len(inside) else None


def _beyond_walls(circuit: Circuit, point: Vector) -> float:
    """Metres to the nearest wall; negative on the track."""
    place, rings = shapely.Point(point[:2]), [shapely.Polygon(ring) for ring in circuit.walls]
    distance = min((ring.exterior.distance(place) for ring in rings), default=0.0)
    return float(-distance if sum(ring.contains(place) for ring in rings) % 2 else distance)

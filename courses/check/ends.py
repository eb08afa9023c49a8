"""What is wrong with where a course starts and finishes."""

import numpy as np
import shapely

from railgrind.common.compiled.vectors import Vector
from railgrind.config import Config
from railgrind.courses.check.flight import Goal
from railgrind.courses.check.problem import SUNK, Problem, as_position, platform_bounds
from railgrind.courses.check.ways import Ways
from railgrind.courses.circuit import Circuit
from railgrind.courses.course import Course, Finish


def start_problems(course: Course, config: Config, ways: Ways) -> list[Problem]:
    start = course.start_pose(config.physics.radius)[0]
    is_held = course.circuit is None and ways.start_heading != 0  # a rail goes through anything
    if course.circuit is not None and _beyond_walls(course.circuit, start) >= 0:
        message = "the start is outside the circuit's walls"
    elif not is_held and (solid := _solid_round(course, start, SUNK)):
        message = f"the start is {solid}; its position is that of the body's centre"
    elif ways.start_floor is None and not course.rails and (course.platforms or not course.circuit):
        message = "the start is over the void, with nothing to stand on"
    else:
        return []
    return [Problem("start", message, start)]


def finish_problems(course: Course, config: Config, ways: Ways) -> list[Problem]:
    if course.finish is not None:
        fault = _finish_fault(course, course.finish, config, ways)
        return [Problem("finish", f"the finish {fault}", course.finish.position)] if fault else []
    if course.circuit is not None or not course.rails or course.rails[-1].closed:
        return []
    rail, radius = course.rails[-1], config.physics.radius
    end = rail.curve.positions[-1]
    goal = Goal(end + radius * rail.ups[-1], radius + rail.search_radius, config)
    if ways.rides_through(goal) or ways.flies_from_a_rail_to(goal) or ways.runs_to(goal):
        return []
    message = "the end of the last rail cannot be reached: an exit comes first, and no jump"
    return [Problem("finish", message, as_position(end))]


def _finish_fault(course: Course, finish: Finish, config: Config, ways: Ways) -> str | None:
    radius, centre = config.physics.radius, np.array(finish.position)
    x, y, z = course.start_pose(radius)[0]
    lands = z if ways.start_heading or not ways.start_floor else ways.start_floor.high[2] + radius
    if np.linalg.norm(centre - (x, y, np.clip(centre[2], min(lands, z), z))) <= finish.radius:
        way_out = "leave [finish] out for one lap" if course.circuit else "move it"
        return f"takes in the start, so a run ends at once; {way_out}"
    goal = Goal(centre, finish.radius, config)
    if ways.rides_through(goal):
        return None
    if solid := _solid_round(course, finish.position, finish.radius - radius + SUNK):
        return f"is {solid}, out of the body's reach"
    if ways.flies_from_a_rail_to(goal):
        return None
    if course.circuit and _beyond_walls(course.circuit, finish.position) + radius > finish.radius:
        return "is outside the circuit's walls"
    if ways.runs_to(goal) or not (ways.start_floor or course.rails):  # then the start is at fault
        return None
    return "cannot be reached by any run or jump"


def _solid_round(course: Course, point: Vector, depth: float) -> str | None:
    """What `point` is more than `depth` metres inside of, in words."""
    if course.ground and -point[2] > depth:
        return "under the ground"
    boxes = platform_bounds(course)
    margins = np.minimum(point - boxes[:, 0], boxes[:, 1] - point)
    depths = np.where(
        margins.min(axis=1) > 0,
        margins.min(axis=1),
        -np.linalg.norm(np.minimum(margins, 0), axis=1),
    )
    inside = np.flatnonzero(depths > depth)
    return f"inside platforms[{inside[0]}]" if len(inside) else None


def _beyond_walls(circuit: Circuit, point: Vector) -> float:
    """Metres to the nearest wall; negative on the track."""
    place, rings = shapely.Point(point[:2]), [shapely.Polygon(ring) for ring in circuit.walls]
    distance = min((ring.exterior.distance(place) for ring in rings), default=0.0)
    return float(-distance if sum(ring.contains(place) for ring in rings) % 2 else distance)

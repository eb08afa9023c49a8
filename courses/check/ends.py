"""What is wrong with where a course starts and finishes."""

import numpy as np
import shapely

from railgrind.common.compiled.vectors import Vector
from railgrind.config import Config
from railgrind.courses.check.flight import FinishBall
from railgrind.courses.check.problem import SUNK, Problem, as_position
from railgrind.courses.check.shapes import platform_depths
from railgrind.courses.check.ways import Ways
from railgrind.courses.circuits.circuit import Circuit
from railgrind.courses.course import Course, Finish, ground_of
from railgrind.courses.ground import heights_below


def start_problems(course: Course, config: Config, ways: Ways) -> list[Problem]:
    radius, start = config.physics.radius, ways.level.start
    is_held = course.circuit is None and ways.start_heading != 0  # a rail goes through anything
    if course.circuit is not None and _beyond_walls(course.circuit, start) >= 0:
        message = "the start is outside the circuit's walls"
    elif not is_held and (solid := _solid_round(course, start, SUNK)):
        message = f"the start is {solid}; its position is that of the body's centre"
    elif (
        not course.rails
        and (ways.level.has_ground or not course.circuit)
        and _over_void(course, start, radius)
        and not len(ways.start_glides)
    ):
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
    goal = FinishBall(ways.rides[-1].end, radius + rail.search_radius, config)
    if ways.rides_through(goal) or ways.flies_from_a_rail_to(goal) or ways.runs_to(goal):
        return []
    message = "the end of the last rail cannot be reached: an exit comes first, and no jump"
    return [Problem("finish", message, as_position(end))]


def _finish_fault(course: Course, finish: Finish, config: Config, ways: Ways) -> str | None:
    radius, centre = config.physics.radius, np.array(finish.position)
    x, y, z = ways.level.start
    lands = z if ways.start_heading else min(ways.start_spot["centre"][:, 2], default=z)
    if np.linalg.norm(centre - (x, y, np.clip(centre[2], min(lands, z), z))) <= finish.radius:
        way_out = "leave [finish] out for one lap" if course.circuit else "move it"
        return f"takes in the start, so a run ends at once; {way_out}"
    goal = FinishBall(centre, finish.radius, config)
    if ways.rides_through(goal):
        return None
    if solid := _solid_round(course, finish.position, finish.radius - radius + SUNK):
        return f"is {solid}, out of the body's reach"
    if ways.flies_from_a_rail_to(goal):
        return None
    if course.circuit and _beyond_walls(course.circuit, finish.position) + radius > finish.radius:
        return "is outside the circuit's walls"
    if not course.rails and _over_void(course, (x, y, z), radius):  # then the start is at fault
        return None
    if ways.runs_to(goal):
        return None
    return "cannot be reached by any run or jump"


def _over_void(course: Course, centre: Vector, radius: float) -> bool:
    """Whether there is no ground below, nor a slot too narrow to fall through."""
    sides = np.array([(0, 0, 0), (1, 0, 0), (0, 1, 0)]) * 0.9 * radius
    points = centre + np.concatenate([sides, -sides])
    below = np.isfinite(heights_below(ground_of(course), points))
    return not below.reshape(2, -1).all(axis=0).any()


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

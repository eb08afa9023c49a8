"""A plain goal: progress runs along the straight line from the start to the finish, if any."""

import numpy as np

from railgrind.common.compiled.kernels import law
from railgrind.config import Config
from railgrind.courses.course import Course
from railgrind.rails.path import Network
from railgrind.sim.body import Body, feet_of
from railgrind.sim.geometry import Geometry
from railgrind.sim.progress.interface import (
    Goal,
    Survey,
    Whereabouts,
    feet_at_finish,
    feet_at_start,
    passes_finish,
)
from railgrind.sim.route import route_along, station_in, straight_to


def _check(course: Course) -> None:
    """Any course will do."""


def _build(course: Course, rails: Network, config: Config) -> Survey:
    start, facing = feet_at_start(course, config)
    end = start if course.finish is None else feet_at_finish(course.finish, config)
    route = route_along([([start], [facing], [0.0]), straight_to(end, start, 0.0, facing)])
    return Survey(route, np.zeros(len(rails.samples)))


@law
def _locate(body: Body, geometry: Geometry) -> float:
    return station_in(geometry.route, 0, feet_of(body))


@law
def _advance(body: Body, geometry: Geometry) -> Whereabouts:
    return Whereabouts(_locate(body, geometry), True, True)


PLAIN = Goal(_check, _build, _locate, _advance, passes_finish)

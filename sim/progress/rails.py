"""A run of rails: from the start along each in turn, straight across the gaps, to the finish."""

import math

import numpy as np

from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.vectors import clamp, load, norm, subtract, wrap
from railgrind.common.errors import InputError
from railgrind.config import Config
from railgrind.courses.course import Course
from railgrind.rails.constraint import feet_below_zipline
from railgrind.rails.path import Network, Path
from railgrind.sim.body import Body, State, TickLog, feet_of
from railgrind.sim.geometry import Facts, Geometry
from railgrind.sim.progress.interface import (
    Goal,
    Survey,
    Whereabouts,
    distance_left,
    feet_at_finish,
    feet_at_start,
    passes_finish,
    rail_station,
)
from railgrind.sim.route import (
    Stretch,
    cell_at,
    nearest_cell,
    route_along,
    station_in,
    straight_to,
    walk,
)

_SAMPLES_PER_SECTION = 4


def _check(course: Course) -> None:
    if not course.rails:
        raise InputError(
            "has no rails" + "; a circuit alone suits Cornering" * bool(course.circuit)
        )


def _build(course: Course, rails: Network, config: Config) -> Survey:
    under_zipline = np.array([0.0, 0.0, feet_below_zipline(config.grind, config.physics)])
    feet = [rail.curve.positions - under_zipline * rail.hang for rail in course.rails]
    (end, _), station = feet_at_start(course, config), 0.0
    toward = feet[0][0] - end
    apart = float(np.linalg.norm(toward))
    heading = toward / apart if apart > config.physics.radius else course.rails[0].curve.tangents[0]
    stretches: list[Stretch] = [([end], [heading], [station])]
    rail_stations = []
    for rail, positions in zip(course.rails, feet, strict=True):
        _, tangents, _, length = rail.curve
        station += math.dist(positions[0], end)
        stations = np.linspace(station, station + length, len(positions))
        rows = np.append(np.arange(0, len(positions) - 1, _SAMPLES_PER_SECTION), -1)
        stretches.append((positions[rows], tangents[rows], stations[rows]))
        rail_stations.append(stations)
        end, station = positions[-1], stations[-1]
    if course.finish is not None:
        stretches.append(straight_to(feet_at_finish(course.finish, config), end, station, heading))
    return Survey(route_along(stretches), np.concatenate(rail_stations))


@law
def _locate(body: Body, geometry: Geometry) -> float:
    route, feet, cell = geometry.route, feet_of(body), 0
    # A ring of rail ends where it starts, and a body placed there has all of it ahead.
    if norm(subtract(feet, load(route[0].position))) > body.config.physics.radius:
        cell = nearest_cell(route, feet, (math.cos(body.yaw), math.sin(body.yaw), 0.0))
    body.route.cell = walk(route, False, cell, feet)
    return station_in(route, body.route.cell, feet)


@law
def _advance(body: Body, geometry: Geometry) -> Whereabouts:
    route = geometry.route
    if body.state != State.GRIND:
        body.route.cell = walk(route, False, body.route.cell, feet_of(body))
        return Whereabouts(station_in(route, body.route.cell, feet_of(body)), True, True)
    path: Path = geometry.rails.paths[body.ride.rail]
    station = rail_station(geometry, path, body.ride.s)
    if path.closed:
        # Once round is all that a closed rail is worth, and its seam is no step back.
        start = rail_station(geometry, path, 0.0)
        station = body.route.station + wrap(station - body.route.station, path.length)
        station = clamp(station, start, start + path.length)
    body.route.cell = cell_at(route, station)[0]
    return Whereabouts(station, True, True)


@law
def _has_finished(body: Body, geometry: Geometry, log: TickLog) -> bool:
    facts: Facts = geometry.facts[0]
    return passes_finish(body, geometry, log) and (
        facts.finish_is_given
        or distance_left(body, facts) <= 1e-9
        or _has_ridden_off(body, geometry, log)
    )


@law
def _has_ridden_off(body: Body, geometry: Geometry, log: TickLog) -> bool:
    """The last rail's end, in an earlier tick. The route is too coarse to follow a short hook."""
    ride, paths = body.ride, geometry.rails.paths
    is_off_the_last = log.rail < 0 and ride.rail == len(paths) - 1 and ride.direction > 0.0
    return bool(is_off_the_last and ride.s >= paths[ride.rail].length)


RAILS = Goal(_check, _build, _locate, _advance, _has_finished, is_on_rails=True)

"""A lap of a circuit: progress runs along its centre line."""

import math
from typing import Annotated, NamedTuple

import numpy as np

from railgrind.common.compiled.boxtree import BoxTree, build_tree, next_near
from railgrind.common.compiled.directory import tables_as
from railgrind.common.compiled.kernels import kernel, law
from railgrind.common.compiled.records import RowsOf, Table, layout
from railgrind.common.compiled.vectors import ZERO, load, wrap
from railgrind.common.errors import InputError
from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.controllers.constants import WALL_HEIGHT
from railgrind.courses.circuits.circuit import Track
from railgrind.courses.course import Course, ground_of
from railgrind.rails.path import Network
from railgrind.sim.body import Body, State, TickLog, feet_of
from railgrind.sim.geometry import Facts, Geometry
from railgrind.sim.progress.interface import (
    Goal,
    Survey,
    Whereabouts,
    distance_left,
    passes_finish,
    rail_station,
)
from railgrind.sim.progress.obstacles import NO_OBSTACLES, Obstacle, find_obstacles
from railgrind.sim.route import Section, cell_at, circuit_cell, nearest_cell, station_in, walk

# Inside a corner tighter than the half-width, a short step may skip this many widths of the lap.
_LONGEST_CUT = 4.0
_NEAR_THE_TRACK = 0.5  # m from a cell's bounds; a point further off is not worth a walk to it


class LapTables(NamedTuple):
    route_tree: BoxTree
    obstacles: Annotated[Table, RowsOf(Obstacle)]


@law
def lap_in(geometry: Geometry) -> LapTables:
    return tables_as(LapTables, geometry.goal_tables)


def _check(course: Course) -> None:
    if course.circuit is None:
        raise InputError("has no circuit" + "; rails alone suit RailGrind" * bool(course.rails))


def _build(course: Course, rails: Network, config: Config) -> Survey:
    assert course.circuit is not None
    track, obstacles = course.circuit.track, NO_OBSTACLES
    route, tree = _route_round(track)
    if course.platforms:
        obstacles = find_obstacles(ground_of(course).pieces, route, tree, track.cross_slopes)
    stations = [_stations_along(route, tree, rail.curve.positions) for rail in course.rails]
    rail_stations = np.concatenate([np.empty(0), *stations])
    return Survey(route, rail_stations, LapTables(tree, obstacles), is_circuit=True)


def _route_round(track: Track) -> tuple[Table, BoxTree]:
    """The tree is of the cells as seen from above."""
    route = np.zeros(len(track.centre), layout(Section))
    route["position"][:, :2], route["tangent"][:, :2] = track.centre, track.tangents
    level = route["position"].copy()
    route["position"][:, 2] = track.elevations
    route["station"], route["heading"] = track.stations, track.headings
    route["left"], route["right"] = track.left, track.right
    reach = np.maximum(track.left, track.right)
    return route, build_tree(level[:-1], level[1:], np.maximum(reach[:-1], reach[1:]))


@kernel
def _stations_along(route: Table, tree: BoxTree, points: Floats) -> Floats:
    """A station, not wrapped, for each point of a rail on a circuit.

    The first and last stretches that lie over the track have its stations. Those between share
    the difference evenly, so a shortcut pays as it is ridden, whatever it passes over.
    """
    stations, lap = np.zeros(len(points)), route[-1].station
    first_start = first_end = last_start = last_end = -1
    cell = 0
    for k in range(len(points)):
        below = points[k, 0], points[k, 1], 0.0
        is_near = next_near(tree, len(route) - 1, -1, below, _NEAR_THE_TRACK) >= 0
        found = circuit_cell(route, tree, cell, load(points[k])) if is_near else -1
        if found < 0:
            continue
        cell = found
        stations[k] = station_in(route, cell, load(points[k]))
        if first_start < 0:
            first_start = last_start = k
        elif last_end < k - 1:
            last_start = k
        last_end = k
        if last_start == first_start:
            first_end = k
    if first_start < 0:
        stations += route[nearest_cell(route, load(points[0]), ZERO)].station
        return stations
    for k in range(len(points)):
        if k <= first_start or k > last_end:
            stations[k] = stations[first_start if k <= first_start else last_end]
        elif first_end < k < last_start:
            rest = wrap(stations[last_start] - stations[k - 1], lap)
            stations[k] = stations[k - 1] + rest / (last_start - k + 1)
        else:
            stations[k] = stations[k - 1] + wrap(stations[k] - stations[k - 1], lap)
    return stations


@law
def _locate(body: Body, geometry: Geometry) -> float:
    route, feet = geometry.route, feet_of(body)
    cell = nearest_cell(route, feet, (math.cos(body.yaw), math.sin(body.yaw), 0.0))
    body.route.cell = walk(route, True, cell, feet)
    return station_in(route, body.route.cell, feet)


@law
def _advance(body: Body, geometry: Geometry) -> Whereabouts:
    """The station stays as it was while the body is not over its own branch of the track."""
    route, centre, lap = geometry.route, load(body.position), geometry.facts[0].length
    if body.state == State.GRIND:
        station = rail_station(geometry, geometry.rails.paths[body.ride.rail], body.ride.s) % lap
        body.route.cell, body.route.may_rejoin = cell_at(route, station)[0], True
        return Whereabouts(station, True, True)
    off_course = Whereabouts(body.route.station, False, True)
    cell = circuit_cell(route, lap_in(geometry).route_tree, body.route.cell, centre)
    if cell < 0:
        body.route.may_rejoin = True
        return off_course
    body.route.may_rejoin |= abs(centre[2] - route[cell].position[2]) > WALL_HEIGHT
    station, width = station_in(route, cell, centre), route[cell].left + route[cell].right
    skipped = abs(wrap(station - body.route.station, lap))
    if skipped > 2.0 + _LONGEST_CUT * width and not body.route.may_rejoin:
        return off_course
    body.route.cell = cell
    body.route.may_rejoin &= not body.supported
    return Whereabouts(station, True, True)


@law
def _has_finished(body: Body, geometry: Geometry, log: TickLog) -> bool:
    facts: Facts = geometry.facts[0]
    if facts.finish_is_given:
        return passes_finish(body, geometry, log)
    return distance_left(body, facts) <= 1e-9


LAP = Goal(_check, _build, _locate, _advance, _has_finished)

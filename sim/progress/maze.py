"""A maze: the station is the length of the shortest way through, less the distance to go.

The nodes of its graph are the ways of `ways.py`.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from railgrind.common.compiled.directory import tables_as
from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.records import RowsOf, Table
from railgrind.common.compiled.vectors import ZERO
from railgrind.common.errors import InputError
from railgrind.config import Config
from railgrind.courses.course import Course
from railgrind.rails.path import Network
from railgrind.sim.body import Body, State, feet_of
from railgrind.sim.geometry import Geometry
from railgrind.sim.progress.interface import Goal, Survey, Whereabouts, feet_at_start, passes_finish
from railgrind.sim.progress.links import MOST_WAYS, build_maze
from railgrind.sim.progress.maze_obstacles import HAZARDS, PRACTISED, hazard_ahead
from railgrind.sim.progress.rails import RAILS
from railgrind.sim.progress.ways import (
    Link,
    Way,
    distance_from,
    distance_in_air,
    distance_on,
    least_to_go,
    platform_under,
)
from railgrind.sim.route import route_along
from railgrind.sim.tally import Trigger

_MOST_TOLL = 20.0  # m of headway
_HALF_TOLL_AT = 50.0  # m by which a branch is longer than the shortest


class MazeTables(NamedTuple):
    ways: Annotated[Table, RowsOf(Way)]
    links: Annotated[Table, RowsOf(Link)]


@law
def maze_in(geometry: Geometry) -> MazeTables:
    return tables_as(MazeTables, geometry.goal_tables)


def _check(course: Course) -> None:
    RAILS.check(course)
    if course.finish is None:
        raise InputError("has no finish; rails that are ridden in order suit RailGrind")
    if len(course.rails) + len(course.platforms) > MOST_WAYS:
        raise InputError(f"has more rails and platforms than a maze's limit of {MOST_WAYS}")


def _build(course: Course, rails: Network, config: Config) -> Survey:
    """A maze has no one route, so that has just the two ends."""
    assert course.finish is not None
    maze = MazeTables(*build_maze(course, course.finish, rails, config))
    x, y, z = feet_at_start(course, config)[0]
    length = distance_from(*maze, rails, (x, y, z), config.physics.radius)[1]
    if length == math.inf:
        raise InputError(
            f"{repr(course.name) if course.name else 'the course'} has no open way from its start "
            "to its finish along rails and platforms, so progress cannot be measured; change the "
            "course or the settings (physics.gravity, jump.speed, the speeds), or use Sandbox"
        )
    route = route_along([([(x, y, z), course.finish.position], [ZERO, ZERO], [0.0, length])])
    return Survey(route, np.zeros(len(rails.samples)), maze)


@law
def _locate(body: Body, geometry: Geometry) -> float:
    (ways, links), radius = maze_in(geometry), body.config.physics.radius
    if body.state == State.GRIND:
        to_go = _distance_to_go(body, ways, links)
    else:
        body.route.node, to_go = distance_from(ways, links, geometry.rails, feet_of(body), radius)
    body.route.may_rejoin = to_go == math.inf
    station: float = 0.0 if body.route.may_rejoin else geometry.facts[0].length - to_go
    body.route.headway_station, body.route.fork_station = station, -math.inf
    return station


@law
def _advance(body: Body, geometry: Geometry) -> Whereabouts:
    """The station stays as it was while no way leads on. Practice ends on the next rail."""
    ways, links = maze_in(geometry)
    left, length = body.route.node, geometry.facts[0].length
    to_go = _distance_to_go(body, ways, links)
    if body.route.is_practice and body.route.node != left and body.state == State.GRIND:
        body.trigger = Trigger.OFF_COURSE if to_go == math.inf else Trigger.FINISH
    if to_go == math.inf:
        return Whereabouts(body.route.station, True, True)
    was_put_here, body.route.may_rejoin = body.route.may_rejoin, False
    if body.route.is_practice:
        is_past_a_fork = body.route.node != left and ways[left].links > 1
        fork_station = length - least_to_go(ways[left], links) if is_past_a_fork else -math.inf
        _count_headway(body, length - to_go, fork_station)
    return Whereabouts(length - to_go, True, not was_put_here)


@law
def _count_headway(body: Body, station: float, fork_station: float) -> None:
    """Unlike progress, it depends on no best so far, which a learner cannot see.

    A flight is settled when it lands. Landing on a longer branch costs only a toll, so that it
    still beats a fall. No fork gives that twice, so no round trip earns anything.
    """
    route = body.route
    gained = station - route.headway_station
    if gained < 0.0 and not (body.supported or body.state == State.GRIND):
        return
    if gained < 0.0 and fork_station > route.fork_station:
        gained *= _MOST_TOLL / (_HALF_TOLL_AT - gained)
    route.headway_station, route.fork_station = station, max(route.fork_station, fork_station)
    body.tally.headway += gained


@law
def _distance_to_go(body: Body, ways: Table, links: Table) -> float:
    """Metres to the finish, or infinity. Notes the way that the body is on."""
    way, feet = -1, feet_of(body)
    if body.state == State.GRIND:
        way = body.ride.rail
    elif body.supported:
        way = platform_under(ways, feet, body.config.physics.radius)
    if way < 0:
        return distance_in_air(ways[body.route.node], links, feet)
    body.route.node = way
    return distance_on(ways[way], links, body.ride.s, feet)


def _obstacle_at(body: np.void, geometry: Geometry) -> str:
    way, s = body["route"]["node"], body["ride"]["s"]
    return HAZARDS[hazard_ahead(maze_in(geometry).ways, geometry.rails, way, s)]


MAZE = Goal(
    *(_check, _build, _locate, _advance, passes_finish),
    is_on_rails=True,
    obstacle_at=_obstacle_at,
    practised=PRACTISED,
)

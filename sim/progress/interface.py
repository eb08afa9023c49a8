"""What a kind of goal provides, and what the kinds share.

A kind gives each place a *station*: the metres by which it is nearer to the finish than the start
is. A new kind is a file with a `Goal`, and an entry in `goals.py`.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from railgrind.common.compiled.directory import AnyTables
from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.records import Table
from railgrind.common.compiled.vectors import (
    Vector,
    advance,
    clamp,
    load,
    mix,
    nearest_fraction,
    norm,
    subtract,
)
from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.courses.course import Course, Finish
from railgrind.rails.path import Network, Path, sample_at
from railgrind.sim.body import Body, State, TickLog
from railgrind.sim.geometry import Facts, Geometry
from railgrind.sim.progress.standings import past_the_line


class Survey(NamedTuple):
    """What a goal adds to a course's `Geometry`."""

    route: Table  # at least its two ends, since the last station is the length of the way
    rail_stations: Floats
    tables: AnyTables = ()  # its own, which its laws get back with `tables_as`
    is_circuit: bool = False


class Whereabouts(NamedTuple):
    station: float  # m
    is_on_course: bool
    has_travelled: bool  # else it was put there, and the change of station is no progress


USUAL_OBSTACLES = ("rail", "wall", "ground", "gap")


def _by_state(body: np.void, geometry: Geometry) -> str:
    is_at = (body["state"] == State.GRIND, body["touching_wall"], body["supported"], True)
    return USUAL_OBSTACLES[is_at.index(True)]


class Goal(NamedTuple):
    """`locate`, `advance` and `has_finished` are laws."""

    # Refuses a course that lacks something. The message goes on from the course's name.
    check: Callable[[Course], None]
    build: Callable[[Course, Network, Config], Survey]
    # The station of a body that was just placed.
    locate: Callable[[Body, Geometry], float]
    # Where a tick has taken it. Both may leave notes in `body.route`, but not set its station.
    advance: Callable[[Body, Geometry], Whereabouts]
    has_finished: Callable[[Body, Geometry, TickLog], bool]
    is_on_rails: bool = False  # so the speeds of a grind set the time that it takes
    obstacle_at: Callable[[np.void, Geometry], str] = _by_state  # the kind that a body is at
    practised: tuple[str, ...] = ()  # the kinds that the keyword `practice` can start before
    follows_settings: bool = False  # so it is built for each episode's, and not for the env's
    # For a course without a finish: a copy with a start, which may be given, and one it leads to.
    draw_ends: Callable[[Course, Config, Vector | None, np.random.Generator], Course] | None = None


def feet_at_start(course: Course, config: Config) -> tuple[Floats, Floats]:
    """And the level direction that the body faces."""
    radius = config.physics.radius
    (x, y, z), yaw = course.start_pose(radius, config.grind.hang_depth)
    return np.array([x, y, z - radius]), np.array([math.cos(yaw), math.sin(yaw), 0.0])


def feet_at_finish(finish: Finish, config: Config) -> Floats:
    return np.subtract(finish.position, (0.0, 0.0, config.physics.radius))


@law
def rail_station(geometry: Geometry, path: Path, s: float) -> float:
    row, fraction = sample_at(path, s)
    before: float = geometry.rail_stations[row]
    after: float = geometry.rail_stations[row + 1]
    return before + fraction * (after - before)


@law
def distance_left(body: Body, facts: Facts) -> float:
    """Metres of route to its end, or to the end of the lap."""
    return facts.length - (past_the_line(body) if facts.is_circuit else body.route.station)


@law
def share_done(body: Body, facts: Facts) -> float:
    """Of the route or the lap, from 0 to 1."""
    return clamp(1.0 - distance_left(body, facts) / facts.length, 0.0, 1.0) if facts.length else 0.0


@law
def passes_finish(body: Body, geometry: Geometry, log: TickLog) -> bool:
    """At any moment of the last tick, since a small finish fits between two."""
    facts: Facts = geometry.facts[0]
    centre, finish = load(body.position), load(facts.finish)
    was = advance(centre, load(body.velocity), -body.config.physics.dt)
    closest = mix(was, centre, nearest_fraction(finish, was, centre))
    return norm(subtract(closest, finish)) <= facts.finish_radius

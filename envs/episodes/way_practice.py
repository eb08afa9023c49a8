"""Practice on the way to any finish: before a leap, before a rail, or from anywhere."""

import math
from collections.abc import Mapping
from contextlib import suppress

import numpy as np

from railgrind.common.compiled.vectors import UP, advance, heading, load
from railgrind.common.errors import InputError
from railgrind.common.schema import Indices
from railgrind.courses.navigation.locating import find_node_near, nodes_from
from railgrind.envs.episodes.episodes import Episodes
from railgrind.envs.episodes.starts import EpisodeStart
from railgrind.envs.options.levels import bounds_of, draw_index
from railgrind.envs.terms.scoring import Outcome
from railgrind.sim.progress.finish import WayTables, way_in, with_drawn_ends
from railgrind.sim.simulation import Placement

_SECONDS = 6.0
_OTHER_GOAL = 0.005  # share of the episodes after which the course has another start and finish
_RETRY_SHARE = 0.75  # of failures: the next episode starts before the place of the failure
_STUCK = 1.0  # m/s
_RUN_UP = (0.0, 12.0)  # m before an obstacle
_FACING_THE_WAY = 0.6  # share of the starts


def practise_on_way(
    episodes: Episodes,
    start: EpisodeStart,
    weights: Mapping[str, float],
    stayed: int | None,
    rng: np.random.Generator,
) -> EpisodeStart:
    """`stayed` is the env, if its last episode was on the same course."""
    retries = stayed is not None and _has_failed(episodes, stayed) and rng.random() < _RETRY_SHARE
    config = start.config or episodes.keywords.config
    if not retries and rng.random() < _OTHER_GOAL:
        with suppress(InputError):  # it may have no ground to draw on
            start = start._replace(course=with_drawn_ends(start.course, config, None, rng))
    start = start._replace(course=episodes.simulation.prepare(start.course, config))
    geometry = episodes.simulation.geometry(start.course)
    way = way_in(geometry)
    centre = advance(load(geometry.route["position"][0]), UP, config.physics.radius)
    route = nodes_from(way.onward, find_node_near(way.nodes, centre))
    # Not on a roof that only leads down to the way: no further from the finish than the start is.
    is_place = way.nodes["is_open"] & (way.onward["to_go"] < geometry.facts["length"][0])
    # Pads and beams have no open ground, so starts there are on the way itself.
    is_place[route] = way.nodes["rail"][route] < 0
    places = np.flatnonzero(is_place)
    if retries and stayed is not None:
        obstacle: int | None = _last_node(episodes, stayed, way)
    else:
        obstacle = _draw_obstacle(way, route, weights, rng)
    if obstacle is not None:
        places = _places_before(way, places, obstacle, rng)
    if not len(places):
        return start
    node = rng.choice(places)
    place, yaw = way.nodes["centre"][node], rng.uniform(-math.pi, math.pi)
    if way.onward["next"][node] >= 0 and rng.random() < _FACING_THE_WAY:
        yaw = heading(way.nodes["centre"][way.onward["next"][node]] - place)
    return start._replace(
        placements=[Placement(load(place), yaw, 0.0, 0.0)], practice_time=_SECONDS
    )


def _has_failed(episodes: Episodes, env: int) -> bool:
    is_stuck = np.linalg.norm(episodes.simulation.bodies["velocity"][env]) < _STUCK
    return bool(episodes.outcomes[env] == Outcome.FELL or is_stuck)


def _last_node(episodes: Episodes, env: int, way: WayTables) -> int:
    """Under other settings, the same course has another graph."""
    nodes = way_in(episodes.simulation.geometry(episodes.course(env))).nodes
    node = int(episodes.simulation.bodies["route"]["node"][env])
    return node if nodes is way.nodes else find_node_near(way.nodes, load(nodes["centre"][node]))


def _draw_obstacle(
    way: WayTables, route: Indices, weights: Mapping[str, float], rng: np.random.Generator
) -> int | None:
    """The take-off of a leap, the doubtful ones most often; none for practice on the ground."""
    kind = list(weights)[draw_index(bounds_of(list(weights.values())), rng)]
    to_rail = way.nodes["tangent"][route[1:]].any(axis=1)
    is_of_kind = way.onward["leaps"][route[:-1]] & (to_rail == (kind == "rail"))
    if kind == "ground" or not is_of_kind.any():
        return None
    return int(route[draw_index(bounds_of(-np.diff(way.onward["to_go"][route]) * is_of_kind), rng)])


def _places_before(
    way: WayTables, places: Indices, obstacle: int, rng: np.random.Generator
) -> Indices:
    """Those that have at least as far to go as it, at about a drawn distance."""
    places = places[way.onward["to_go"][places] >= way.onward["to_go"][obstacle]]
    apart = np.linalg.norm(way.nodes["centre"][places] - way.nodes["centre"][obstacle], axis=1)
    off = np.abs(apart - rng.uniform(*_RUN_UP))
    return np.asarray(places[off <= off.min(initial=math.inf) + 1.0])

"""Practice at the obstacles of a maze."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from railgrind.common.schema import Floats
from railgrind.envs.episodes.episodes import Episodes
from railgrind.envs.episodes.run_ups import RunUps, source_of
from railgrind.envs.episodes.starts import EpisodeStart
from railgrind.envs.options.levels import bounds_of, draw_index
from railgrind.envs.terms.scoring import Outcome
from railgrind.sim.geometry import Geometry
from railgrind.sim.progress.maze import maze_in
from railgrind.sim.progress.maze_obstacles import HAZARDS, Hazard, hazard_ahead

_ON_RAIL, _ON_PLATFORM = 5.3, 12.0  # s that an episode lasts at most, by where it starts
_RETRY_SHARE = 0.4  # of failures: the next episode starts before the obstacle that was failed
_BY_A_DEAD_END = 4.0  # times as often as another fork, one that has a dead end is drawn
_SETBACKS = (-300.0, 200.0)  # m, as on a longer branch; below 0 there is none


class Drill(NamedTuple):
    hazard: Hazard
    way: int


def practise_in_maze(
    episodes: Episodes,
    start: EpisodeStart,
    weights: Mapping[str, float],
    stayed: int | None,
    generator: np.random.Generator,
) -> EpisodeStart:
    """`stayed` is the env, if its last episode was on the same course."""
    drill = None
    if stayed is not None:
        has_failed = episodes.outcomes[stayed] in (Outcome.FELL, Outcome.OFF_COURSE)
        if has_failed and generator.random() < _RETRY_SHARE:
            drill = _failed_drill(episodes, stayed)
    config, geometry = (
        start.config or episodes.keywords.config,
        episodes.simulation.geometry(start.course),
    )
    if not config.grind.path_constraint:  # no rail may be ridden
        return start
    drills = _drills_in(geometry)
    if drill is None or not (drills[drill] and weights.get(HAZARDS[drill.hazard])):
        drill = _draw_drill(drills, weights, generator)
    run_ups = RunUps(geometry, config, episodes.row_of(start.config), generator)
    hazard, way = drill
    if maze_in(geometry).ways[way]["is_platform"]:
        placement, seconds = run_ups.to_platform(way), _ON_PLATFORM
    else:
        places = {Hazard.EXIT_EVENT: run_ups.to_exit, Hazard.RAIL: run_ups.along_rail}
        placement, seconds = places.get(hazard, run_ups.to_leap)(way), _ON_RAIL
    setback = max(generator.uniform(*_SETBACKS), 0.0)
    return start._replace(placements=[placement], practice_time=seconds, setback=setback)


def _failed_drill(episodes: Episodes, env: int) -> Drill:
    """The fault of a dead end lies at the fork before it."""
    simulation = episodes.simulation
    body, geometry = simulation.bodies[env], simulation.geometry(episodes.course(env))
    (ways, links), way = maze_in(geometry), int(body["route"]["node"])
    hazard = hazard_ahead(ways, geometry.rails, way, body["ride"]["s"])
    if hazard is Hazard.DEAD_END and len(rows := np.flatnonzero(links["target"] == way)):
        way = source_of(ways, rows[0])
        hazard = Hazard(ways[way]["hazard"])
    return Drill(hazard, way)


def _drills_in(geometry: Geometry) -> Floats:
    """By kind of obstacle and by way, the weight of practising that there. A dead end has none."""
    (ways, links), paths = maze_in(geometry), geometry.rails.paths
    hazards, firsts = ways["hazard"], ways["first_link"]
    dead_before = np.append(0, np.isinf(links["to_go"]).cumsum())
    has_dead_end = dead_before[firsts + ways["links"]] > dead_before[firsts]
    is_there = np.arange(len(Hazard))[:, None] == hazards
    is_there[Hazard.RAIL, : len(paths)] = True
    is_there[Hazard.EXIT_EVENT, : len(paths)] = paths["exits"] > 0
    weights = np.where(has_dead_end, _BY_A_DEAD_END, 1.0) * (hazards != Hazard.DEAD_END)
    return np.asarray(is_there * weights)


def _draw_drill(drills: Floats, weights: Mapping[str, float], rng: np.random.Generator) -> Drill:
    """A kind by its weight, and then one of its ways. A maze that has none of those gives any."""
    present = drills.any(axis=1)
    wanted = present * np.array([weights.get(name, 0.0) for name in HAZARDS])
    hazard = Hazard(draw_index(bounds_of(wanted if wanted.any() else 1.0 * present), rng))
    return Drill(hazard, draw_index(bounds_of(drills[hazard]), rng))

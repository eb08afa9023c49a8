"""Practice: short episodes that start anywhere in a maze, and often just before a leap.

From the start of a maze, a learner meets each obstacle only once it passes all those before, and
random actions seldom find the moment for a jump.
"""

import math

import numpy as np

from railgrind.common.compiled.records import Table, as_table
from railgrind.common.compiled.vectors import add, heading, horizontal, load, subtract, turned
from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.controllers.kinematics import air_swerve, flight_distance, launch
from railgrind.envs.episodes.episodes import Episodes
from railgrind.envs.episodes.starts import EpisodeStart, draw_start
from railgrind.envs.options.levels import NO_LEVEL, Levels
from railgrind.envs.options.reset_options import ResetOptions
from railgrind.envs.terms.scoring import Outcome
from railgrind.rails.exit_speed import sprint_along
from railgrind.sim.geometry import Geometry
from railgrind.sim.progress.maze import maze_in
from railgrind.sim.progress.ways import FINISH
from railgrind.sim.simulation import Placement, RailPlacement

_EPISODES_PER_COURSE = 24  # on average; a course takes longer to make than an episode to play
_ON_RAIL, _ON_PLATFORM = 5.3, 8.5  # s that an episode lasts, by where it starts
_PLATFORM_WEIGHT, _FORK_WEIGHT = 1.5, 3.0  # how much oftener they are drawn than a plain rail
_RETRY_SHARE = 0.6  # of falls: the next episode starts on the way that it fell from
_NEAR_SHARE = 0.4  # of the starts on rails
_NEAR, _FAR = (0.0, 3.0), (11.0, 29.0)  # m before a take-off
_EXIT_SHARE = 0.6  # of the starts on a rail that has exit events
_BEFORE_EXIT = (2.0, 22.0)  # m
_AIM_ERROR = 0.3  # rad
_MARGIN = 0.5  # m from the end of a rail or the edge of a platform


def next_start(
    episodes: Episodes,
    levels: Levels,
    env: int,
    generator: np.random.Generator,
    options: ResetOptions,
    is_seeded: bool,
) -> EpisodeStart:
    """`draw_start`, or practice if the env asks for that. A seed leaves no trace of the past."""
    keywords = episodes.keywords
    if not keywords.practice or options.position is not None:
        return draw_start(keywords, levels, env, generator, options)
    may_stay = options.course is None and options.level is None and not is_seeded
    level = int(episodes.cards["level"][env]) if episodes.simulation.is_populated else NO_LEVEL
    if not (may_stay and level != NO_LEVEL and generator.integers(_EPISODES_PER_COURSE)):
        return _moved(episodes, draw_start(keywords, levels, env, generator, options), generator)
    same = options.model_copy(update={"course": episodes.course(env)})
    start = draw_start(keywords, levels, env, generator, same)._replace(level=level)
    retries = episodes.outcomes[env] == Outcome.FELL and generator.random() < _RETRY_SHARE
    way = int(episodes.simulation.bodies["route"]["node"][env]) if retries else None
    return _moved(episodes, start, generator, way)


def _moved(
    episodes: Episodes, start: EpisodeStart, rng: np.random.Generator, way: int | None = None
) -> EpisodeStart:
    """To `way`, or to a drawn one if that is none or a dead end."""
    config = start.config or episodes.keywords.config
    if not config.grind.path_constraint:  # no rail may be ridden
        return start
    geometry = episodes.simulation.geometry(start.course)
    ways, links = maze_in(geometry)
    weights = _weights(ways, links)
    if way is None or not weights[way]:
        way = int(rng.choice(len(weights), p=weights / weights.sum()))
    is_platform = ways[way]["is_platform"]
    place, seconds = (_on_platform, _ON_PLATFORM) if is_platform else (_on_rail, _ON_RAIL)
    return start._replace(placements=[place(geometry, way, config, rng)], seconds=seconds)


def _weights(ways: Table, links: Table) -> Floats:
    """How often each way is drawn. A dead end never is."""
    sources = np.repeat(np.arange(len(ways)), ways["links"])
    weights = np.zeros(len(ways))
    weights[sources[np.isfinite(links["to_go"])]] = 1.0
    weights[ways["is_platform"]] *= _PLATFORM_WEIGHT
    weights[ways["links"] > 1] *= _FORK_WEIGHT
    return weights


def _links_of(way: np.void, geometry: Geometry) -> Table:
    return maze_in(geometry).links[way["first_link"] : way["first_link"] + way["links"]]


def _on_rail(
    geometry: Geometry, rail: int, config: Config, rng: np.random.Generator
) -> RailPlacement:
    """Before a take-off or an exit event, with the boost of a sprint from the rail's start."""
    way, path = maze_in(geometry).ways[rail], geometry.rails.paths[rail]
    if path["exits"] and rng.random() < _EXIT_SHARE:
        event = geometry.rails.exits[path["first_exit"] + rng.integers(path["exits"])]
        s = event - rng.uniform(*_BEFORE_EXIT)
    else:
        links = _links_of(way, geometry)
        link = rng.choice(links[np.isfinite(links["to_go"])])
        is_near = rng.random() < _NEAR_SHARE and _suits_a_sprint(way, link, geometry, config)
        s = link["take_off_s"] - rng.uniform(*(_NEAR if is_near else _FAR))
    length = float(way["length"])
    s = s % length if way["is_ring"] else max(min(s, length - _MARGIN), min(_MARGIN, length / 2))
    ridden = geometry.rails.samples[path["first"] :][: round(s / length * path["intervals"]) + 1]
    _, boost = sprint_along(ridden["position"].copy(), as_table(config)["grind"])
    return RailPlacement(rail, float(s), boost)


def _suits_a_sprint(way: np.void, link: np.void, geometry: Geometry, config: Config) -> bool:
    """Else it overshoots or cannot turn in time, and a start near the take-off would be lost."""
    if link["target"] == FINISH:
        return True
    is_platform = maze_in(geometry).ways[link["target"]]["is_platform"]
    catch = 0.0 if is_platform else geometry.rails.paths[link["target"]]["search_radius"]
    span = subtract(load(link["entry"]), load(link["take_off"]))
    speed, rise = launch(way["top_speed"], link["slope"], 0.0)
    rolled = flight_distance(speed, rise, -span[2], config.physics.gravity)
    swerve = air_swerve(speed, horizontal(span), config.turning, config.jump)
    return bool(rolled < horizontal(span) + link["room"] and abs(link["aside"]) <= swerve + catch)


def _on_platform(
    geometry: Geometry, platform: int, config: Config, rng: np.random.Generator
) -> Placement:
    """At rest, and half of the time facing a way on."""
    way = maze_in(geometry).ways[platform]
    reach = np.maximum((way["half_length"] - _MARGIN, way["half_width"] - _MARGIN), 0.0)
    x, y = rng.uniform(-reach, reach)
    centre = add(load(way["centre"]), turned((x, y, config.physics.radius), way["yaw"]))
    entry = load(rng.choice(_links_of(way, geometry)["entry"]))
    aimed = heading(subtract(entry, centre)) + rng.normal(0.0, _AIM_ERROR)
    return Placement(centre, rng.choice((aimed, rng.uniform(-math.pi, math.pi))), 0.0, 0.0)

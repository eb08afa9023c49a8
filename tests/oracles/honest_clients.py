"""Honest clients under the server, on every task and on random levels."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from oracles.settings import drawn_game, drawn_settings
from oracles.worlds import WORLDS, world

import railgrind
from railgrind import scripted_policy
from railgrind.sim.body import State

TASKS = ("Cornering", "RailGrind", "GrindRace")
COLUMNS = ("ticks", "wall hits", "landings", "grinds", "ticks on rails", "corrections")
_BODIES = 32
_LEVELS = 3  # in a stint


class Stint(NamedTuple):
    task: str
    driver: str
    rules: str
    config: dict[str, Any]
    ground: str | None = None  # a kind of random level, in place of the task's own courses


def stints(rounds: int, drivers: tuple[str, ...], rng: np.random.Generator) -> Iterator[Stint]:
    pairs = [*itertools.product(TASKS, drivers), ("Sandbox", "random")]
    for number, (task, driver) in itertools.product(range(rounds), pairs):
        rules = "turn" if number % 6 == 5 else "strict"
        yield Stint(task, driver, rules, drawn_settings(rng) if number % 3 else {})


def shaped_stints(rounds: int, rng: np.random.Generator) -> Iterator[Stint]:
    for number, ground in itertools.product(range(rounds), WORLDS):
        config = drawn_game(number, rng)
        scripted = ground == "hill_circuit" and number % 3 == 0
        task, driver = ("Cornering", "scripted") if scripted else ("Sandbox", "random")
        yield Stint(task, driver, "strict", config, ground)


def drive(
    stint: Stint, ticks: int, rng: np.random.Generator, bodies: int = _BODIES
) -> Counter[str]:
    """The `COLUMNS` after at least `ticks`. Landings are seen once a step, so some go uncounted."""
    env_id, keywords = f"railgrind/{stint.task}-v0", dict[str, Any](config=stint.config)
    if stint.driver == "random":
        keywords["controls"] = str(rng.choice(["steer", "stick", "discrete"]))
        keywords["action_repeat"] = int(rng.choice([1, 4, 4, 9]))
    if stint.ground:
        keywords["course"] = [world(stint.ground, rng) for _ in range(_LEVELS)]
        # Short episodes keep the bodies among the shapes, and bring back those that fell.
        tick_rate = railgrind.Config(**stint.config).physics.tick_rate
        keywords["max_episode_steps"] = 12 * tick_rate // keywords.get("action_repeat", 4)
    elif stint.task == "Sandbox":
        keywords["course"] = ["coaster", "rail_park", "hairpin"]
    envs = railgrind.VectorServerValidation(gym.make_vec(env_id, bodies, **keywords), stint.rules)
    seed = int(rng.integers(2**31))
    envs.action_space.seed(seed)
    observations, _ = envs.reset(seed=seed)
    act = _driver(stint, envs, rng)
    simulation = envs.unwrapped._envs.episodes.simulation
    counts, hits = Counter[str](), np.zeros(bodies, np.int64)
    while counts["ticks"] < ticks:
        airborne = np.isin(simulation.bodies["state"], (State.JUMP, State.FALL))
        observations, *_, info = envs.step(act(observations))
        stepped = info["time"] > 0  # the rest were reset instead
        counts["ticks"] += int(stepped.sum()) * simulation.logs.shape[1]
        counts["wall hits"] += int(np.maximum(info["wall_hits"] - hits, 0).sum())
        counts["landings"] += int((airborne & stepped & simulation.bodies["supported"]).sum())
        counts["grinds"] += int(simulation.logs["entered"].sum())
        counts["ticks on rails"] += int((simulation.logs["rail"] >= 0).sum())
        counts["corrections"] += int(info["violations"].sum())
        hits = info["wall_hits"]
    envs.close()
    return counts


def _driver(stint: Stint, envs: Any, rng: np.random.Generator) -> Callable[[Any], Any]:
    env_id = f"railgrind/{stint.task}-v0"
    if stint.driver == "scripted":
        return scripted_policy(env_id, stint.config)
    if stint.driver == "shipped":
        return railgrind.load_policy(env_id)
    held = envs.action_space.sample()

    def act(_: Any) -> Any:
        """Holding an action for a while builds up speed, which fresh noise would not."""
        changed = rng.random(len(held)) < 0.2
        held[changed] = envs.action_space.sample()[changed]
        return held

    return act

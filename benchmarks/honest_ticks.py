"""Does the server ever correct an honest client? Exits with status 1 if it does.

    python benchmarks/honest_ticks.py [TICKS]

Every task is driven at random, by script and by its shipped policy: first with the default
settings, then with settings drawn far from them. Then as many ticks again are driven on random
levels with slopes, steps, slots and ziplines, under drawn gravity, tick rate and radius.
"""

import itertools
import math
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from worlds import WORLDS, drawn_physics, world  # type: ignore[import-not-found]

import railgrind
from railgrind import scripted_policy
from railgrind.common.progress import track
from railgrind.sim.body import State

TASKS = ("Cornering", "RailGrind", "GrindRace")
DRIVERS = ("random", "scripted", "shipped")
COLUMNS = ("ticks", "wall hits", "landings", "grinds", "ticks on rails", "corrections")
ROUNDS = 12
SHAPED_ROUNDS = 24
_BODIES = 32
_LEVELS = 3  # in a stint


class Stint(NamedTuple):
    task: str
    driver: str
    rules: str
    config: dict[str, Any]
    ground: str | None = None  # a kind of random level, in place of the task's own courses


def drawn_settings(rng: np.random.Generator) -> dict[str, Any]:
    """Each value is spread over a range, or is now and then an extreme that is allowed."""

    def draw(low: float, high: float, *extremes: float) -> float:
        extreme = extremes and rng.random() < 0.25
        return float(rng.choice(extremes) if extreme else rng.uniform(low, high))

    return {
        "turning": {
            "base_rate": draw(2, 10, 40),
            "speed_decay": draw(0.05, 0.6, 0),
            "brake_sensitivity": draw(0.5, 5, 0),
        },
        "gait": {
            "run_speed": draw(4, 20),
            "sprint_speed": draw(8, 29),
            "acceleration": draw(3, 30, math.inf),
            "deceleration": draw(3, 30, math.inf),
        },
        "jump": {
            "speed": draw(2, 10, 0),
            "air_control": draw(0, 1, 0, 1),
            "ground_time": draw(0, 0.5, 0),
        },
        "grind": {
            "speeds": [draw(2, 10, 0), draw(6, 16), draw(10, 26)],
            "mount_time": draw(0.05, 0.5, 0),
            "level_smoothing": draw(1, 10, 0, 100),
            "keep_entry_speed": bool(rng.integers(2)),
            "use_camera_input": bool(rng.integers(2)),
            "downhill_acceleration": draw(2, 25, 0),
            "uphill_deceleration": draw(2, 25, 0),
            "slope_friction": draw(0.2, 4, 0),
            "min_speed": draw(0.2, 8, 0),
            "max_speed": draw(10, 27),
        },
    }


def drawn_game(number: int, rng: np.random.Generator) -> dict[str, Any]:
    """Of each eight numbers, six draw the physics, four the controller, and one a great speed."""
    config: dict[str, Any] = drawn_physics(rng) if number % 4 else {}
    if number % 2:
        config |= drawn_settings(rng)
        turning = config["turning"]
        turning["base_rate"] = min(turning["base_rate"], 13.0)  # about the most that 20 Hz allows
    if number % 8 == 7:
        config["gait"] |= {"sprint_speed": rng.uniform(30, 100), "acceleration": 100}
    return config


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
    simulation = envs.unwrapped._envs.episodes.simulation  # type: ignore[attr-defined]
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


def tabulate(plan: list[Stint], ticks: int, rng: np.random.Generator) -> int:
    """Print a table by the kind of ground, or else by the driver. Gives the corrections."""
    totals: dict[str, Counter[str]] = {}
    for stint in track(plan, len(plan), "driving"):
        counts = drive(stint, math.ceil(ticks / len(plan)), rng)
        totals.setdefault(stint.ground or stint.driver, Counter()).update(counts)
        if counts["corrections"]:
            print(f"corrected: {stint}", file=sys.stderr)
    totals["all"] = sum(totals.values(), Counter())
    headings = ["ground" if plan[0].ground else "driver", *COLUMNS]
    print(f"| {' | '.join(heading.capitalize() for heading in headings)} |")
    print("| --- " * len(headings) + "|")
    for name, counts in totals.items():
        print(f"| {name} | {' | '.join(f'{counts[column]:,}' for column in COLUMNS)} |")
    return totals["all"]["corrections"]


def main(ticks: int = 10_000_000) -> int:
    rng = np.random.default_rng(0)
    corrections = tabulate(list(stints(ROUNDS, DRIVERS, rng)), ticks, rng)
    print()
    rng = np.random.default_rng(1)
    corrections += tabulate(list(shaped_stints(SHAPED_ROUNDS, rng)), ticks, rng)
    return int(corrections > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

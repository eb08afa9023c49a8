"""Dishonest clients before the referee: to one script, and at random on random levels."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from oracles.referee import Referee
from oracles.settings import drawn_game
from oracles.worlds import world

import railgrind

CHEATS = ("speed", "turn", "acceleration", "strafe", "teleport", "fly", "rail_speed")
COURSE = railgrind.Course.model_validate(
    {"start": {"position": (0, 0, 0.5)}, "rails": [[(6, 0, 0.3), (60, 0, 0.3)]]}
)

# Seconds, then the stick's bearing to the left in degrees, and whether jump is held.
SCRIPT = ((8.0, 0, False), (1.5, 90, False), (1.5, -45, False), (2.0, -45, True), (2.0, 0, False))


class CheatResult(NamedTuple):
    breaches: Counter[str]  # ticks on which the referee saw each limit broken
    corrections: Counter[str]  # ticks that the server corrected, by reason


def play(cheat: str | None, rules: str) -> CheatResult:
    """Sprint onto a rail and off its end, swerve twice, then hop."""
    env = gym.make(
        "railgrind/Sandbox-v0", course=COURSE, controls="stick", action_repeat=1, cheat=cheat
    )
    if rules != "none":
        env = railgrind.ServerValidation(env, rules)
    with env:
        env.reset(seed=0)
        referee, corrections = Referee(env), Counter[str]()
        for seconds, bearing, jump in SCRIPT:
            left = math.radians(bearing)
            for _ in range(round(seconds * 60)):
                info = env.step([-math.sin(left), math.cos(left), 1, 1 if jump else -1])[4]
                corrections.update(str(r) for r in info.get("violation_reasons", ()) if r)
                referee.watch()
    return CheatResult(referee.breaches, corrections)


def extreme_commands(rng: np.random.Generator) -> Iterator[Any]:
    """The corners of the raw action space, where a learner ends up."""
    while True:
        action = rng.choice([-1.0, 0.0, 1.0], 4, p=[0.15, 0.6, 0.25])
        action[0] = rng.choice([1.0, 1.0, 1.0, 0.0, -1.0])
        yield from [action] * rng.choice([1, 2, 15, 40])


def _sprints(rng: np.random.Generator) -> Iterator[Any]:
    """Stick actions that mostly lead onward, with a jump now and then."""
    while True:
        bearing = rng.normal(0.0, rng.choice([0.1, 1.0]))
        action = [math.sin(bearing), math.cos(bearing), 1, rng.choice([-1, -1, -1, 1])]
        yield from [action] * rng.choice([2, 15, 40])


def roam(
    client: str, rules: str, ground: str, seed: int, ticks: int = 400, **jump: float
) -> Referee:
    """One random run on a random level. The seed decides the level, and the settings but `jump`."""
    rng = np.random.default_rng(seed)
    config = drawn_game(seed, rng)
    config["jump"] = config.get("jump", {}) | jump
    env = gym.make(
        "railgrind/Sandbox-v0",
        course=world(ground, rng),
        config=config,
        controls="raw" if client == "raw" else "stick",
        cheat=client if client in CHEATS else None,
        action_repeat=1,
    )
    with railgrind.ServerValidation(env, rules) as env:
        env.reset(seed=seed, options={"speed": rng.uniform(0, 15)})
        referee, actions = Referee(env), (extreme_commands if client == "raw" else _sprints)(rng)
        for action in itertools.islice(actions, ticks):
            _, _, terminated, truncated, _ = env.step(action)
            referee.watch()
            if terminated or truncated:
                break
    return referee

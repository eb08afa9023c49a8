"""What does each dishonest client get away with? Exits with status 1 if any gets past `strict`.

    python benchmarks/cheat_table.py [ROUNDS]

First each plays one script against every rule set. Then each is driven at random on every kind of
random level, under drawn settings.
"""

import itertools
import math
import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from honest_ticks import drawn_game  # type: ignore[import-not-found]
from referee import Referee  # type: ignore[import-not-found]
from worlds import WORLDS, world  # type: ignore[import-not-found]

import railgrind
from railgrind.common.progress import track

CHEATS = ("speed", "turn", "acceleration", "strafe", "teleport", "fly", "rail_speed")
CLIENTS = ("honest", *CHEATS, "raw")
RULES = ("none", "turn", "strict")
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


def roam(client: str, rules: str, ground: str, seed: int, ticks: int = 400) -> Referee:
    """One random run on a random level. The seed alone decides the level and the settings."""
    rng = np.random.default_rng(seed)
    config = drawn_game(seed, rng)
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


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common()) or "none"


def _scripted_table() -> int:
    print("| Client | No server | `turn` | `strict` | What `strict` corrected |")
    print("| --- | --- | --- | --- | --- |")
    passed = 0
    for cheat in (None, *CHEATS):
        outcomes = [play(cheat, rules) for rules in RULES]
        counts = [*(outcome.breaches for outcome in outcomes), outcomes[-1].corrections]
        print(f"| {f'`{cheat}`' if cheat else 'honest'} | {' | '.join(map(_listed, counts))} |")
        passed += outcomes[-1].breaches.total()
    return passed


def _roaming_table(rounds: int) -> int:
    breaches = {key: Counter[str]() for key in itertools.product(CLIENTS, ("none", "strict"))}
    seen, plan = Counter[str](), list(itertools.product(range(rounds), WORLDS, CLIENTS))
    for seed, (_, ground, client) in enumerate(track(plan, len(plan), "roaming")):
        for rules in ("none", "strict"):
            referee = roam(client, rules, ground, seed)
            breaches[client, rules].update(referee.breaches)
        seen.update(referee.seen)
    print("| Client | No server | `strict` |\n| --- | --- | --- |")
    for client in CLIENTS:
        free, held = (_listed(breaches[client, rules]) for rules in ("none", "strict"))
        print(f"| {client if client == 'honest' else f'`{client}`'} | {free} | {held} |")
    print(f"\nTicks under `strict`: {_listed(seen)}")
    return sum(breaches[client, "strict"].total() for client in CLIENTS)


def main(rounds: int = 6) -> int:
    passed = _scripted_table()
    print()
    return int(passed + _roaming_table(rounds) > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

"""Every dishonest client against every rule set, as a Markdown table.

python benchmarks/cheat_table.py
"""

import math
from collections import Counter
from typing import NamedTuple

import gymnasium as gym
from referee import Referee  # type: ignore[import-not-found]

import railgrind

CHEATS = ("speed", "turn", "acceleration", "strafe", "teleport", "fly", "rail_speed")
RULES = ("none", "turn", "strict")
COURSE = railgrind.Course.model_validate(
    {"start": {"position": (0, 0, 0.5)}, "rails": [[(6, 0, 0.3), (60, 0, 0.3)]]}
)

# Seconds, then the stick's bearing to the left in degrees, and whether jump is held.
SCRIPT = ((8.0, 0, False), (1.5, 90, False), (1.5, -45, False), (2.0, -45, True), (2.0, 0, False))


class Outcome(NamedTuple):
    breaches: Counter[str]  # ticks on which the referee saw each limit broken
    corrections: Counter[str]  # ticks that the server corrected, by reason


def play(cheat: str | None, rules: str) -> Outcome:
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
    return Outcome(referee.breaches, corrections)


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.most_common()) or "none"


def main() -> None:
    print("| Client | No server | `turn` | `strict` | What `strict` corrected |")
    print("| --- | --- | --- | --- | --- |")
    for cheat in (None, *CHEATS):
        outcomes = [play(cheat, rules) for rules in RULES]
        counts = [*(outcome.breaches for outcome in outcomes), outcomes[-1].corrections]
        print(f"| {f'`{cheat}`' if cheat else 'honest'} | {' | '.join(map(_listed, counts))} |")


if __name__ == "__main__":
    main()

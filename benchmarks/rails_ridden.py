"""Which of GrindRace's rails a policy rides: `rails_ridden.py [POLICY]`, on 200 test courses"""

import sys
from collections import defaultdict
from typing import Any

import gymnasium as gym

import railgrind
from railgrind.agents.policy import Policy
from railgrind.rails.rail import Rail

_DETOUR_HEIGHT = 4.8  # m; the generator's detours climb above this, and its shortcuts do not
_JUMP_HEIGHT = 1.0  # m at the entry, above which running feet are not caught


def kind_of(rail: Rail) -> str:
    heights = rail.points[:, 2]
    if heights.max() > _DETOUR_HEIGHT:
        return "detours"
    return "shortcuts that need a jump" if heights[0] > _JUMP_HEIGHT else "low shortcuts"


def rails_ridden(policy: Policy, seeds: range, split: str = "test") -> dict[str, list[bool]]:
    """For each kind of rail, whether each one was caught."""
    ridden = defaultdict(list)
    with railgrind.ServerValidation(gym.make("railgrind/GrindRace-v0", split=split)) as env:
        core: Any = env.unwrapped
        grinding = core.observation_names.index("grinding")
        for seed in seeds:
            (observation, info), caught = env.reset(seed=seed), set()
            while "outcome" not in info:
                observation, *_, info = env.step(policy(observation))
                if observation[grinding]:
                    caught.add(core.telemetry().rail)
            for number, rail in enumerate(core.course.rails):
                ridden[kind_of(rail)].append(number in caught)
    return dict(ridden)


def main(source: str = "GrindRace") -> None:
    for kind, each in sorted(rails_ridden(railgrind.load_policy(source), range(200)).items()):
        print(f"{kind}: {sum(each)} of {len(each)}")


if __name__ == "__main__":
    main(*sys.argv[1:])

"""How often policies pass each kind of obstacle in 200 test mazes: `maze_obstacles.py POLICY…`"""

import sys
from collections import Counter
from itertools import groupby
from typing import Any

import gymnasium as gym

import railgrind
from railgrind.agents.policy import Policy
from railgrind.sim.progress.maze import maze_in
from railgrind.sim.progress.maze_obstacles import HAZARDS, PRACTISED, Hazard


def tries(policy: Policy, seeds: range) -> tuple[Counter[str], Counter[str]]:
    """Those passed and those failed, by kind. Taking a dead end fails the fork before it."""
    passed, failed = Counter[str](), Counter[str]()
    with railgrind.ServerValidation(gym.make("railgrind/RailMaze-v0", split="test")) as env:
        core: Any = env.unwrapped
        simulation = core._episodes.simulation
        for seed in seeds:
            (observation, info), visited = env.reset(seed=seed), []
            while "outcome" not in info:
                observation, *_, info = env.step(policy(observation))
                visited.append(int(simulation.bodies["route"]["node"][0]))
            geometry = simulation.geometry(core.course)
            hazards, exits = maze_in(geometry).ways["hazard"], geometry.rails.paths["exits"]
            ways = [way for way, _ in groupby(visited) if hazards[way] != Hazard.DEAD_END]
            if not info["is_success"]:
                last = HAZARDS[hazards[ways.pop()]]
                failed[last if info["obstacle"] == "dead_end" else info["obstacle"]] += 1
            rails = [way for way in ways if way < len(exits)]
            passed.update(HAZARDS[hazards[way]] for way in ways if hazards[way] != Hazard.RAIL)
            passed.update(rail=len(rails), exit_event=int(exits[rails].sum()))
    return passed, failed


def main(*sources: str) -> None:
    counts = [tries(railgrind.load_policy(source), range(200)) for source in sources]
    print(f"| Obstacle | {' | '.join(sources)} |\n| --- |{' --- |' * len(sources)}")
    for kind in PRACTISED:
        totals = [(passed[kind], passed[kind] + failed[kind]) for passed, failed in counts]
        cells = [f"{ok / tried:.1%} of {tried}" if tried else "Not met" for ok, tried in totals]
        print(f"| `{kind}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(*sys.argv[1:] or ["RailMaze"])

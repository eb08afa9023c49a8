"""Episodes as a release played them. Run as a script, this records those that are missing.

A trace keeps its actions, so replaying it needs no driver. This file uses only the public API, and
so runs against any release that has the scenario's features. A recorded trace is never edited.
"""

import json
import math
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

import railgrind

FOLDER = Path(__file__).parent
_OBSERVATION_INTERVAL = 5  # steps; all of them would take megabytes
_NUMBERS = ("time", "position", "orientation", "velocity", "yaw", "yaw_rate", "speed", "tilt")
_NUMBERS += ("boost", "lean", "vertical", "camera_yaw", "progress", "wall_hits")
_WORDS = ("state", "rail", "events", "corrections")
_SUMMARY = ("is_success", "time", "wall_hits", "grind_time", "episode_violations")
_TERMS = ("progress", "bend_progress", "time", "wall_hit", "wall_contact", "jump", "finish", "fail")
_TERMS += ("violation",)


class Scenario(NamedTuple):
    task: str
    driver: str
    outcome: str | None  # None if it is cut off while running
    steps: int = 2000
    seed: int = 0
    keywords: dict[str, Any] | None = None
    server: dict[str, Any] | None = None
    options: dict[str, Any] | None = None


# Steep enough for the least and the most speed, with a bend, an event and a jump between.
_HILL = [(0, 0, 0), (8, 0, 0), (12, 0, 3), (14, 0, 9), (17, 1, 13), (24, 6, 13), (30, 14, 5)]
_HILL += [(34, 20, -12), (40, 30, -20), (46, 50, -20), (46, 90, -20)]
_COASTER = {
    "ground": False,
    "rails": [{"points": _HILL, "events": [{"name": "crest", "at": 0.25}]}],
}
_STEPS = {"platforms": [{"position": (x, 0, 0), "size": (8, 30, x / 10)} for x in (10, 18)]}
_RING = {"circuit": [(9 * math.cos(k / 2), 9 * math.sin(k / 2)) for k in range(12)]}
# Side views (x, z) of a step, a convex edge and a slope, each just past its limit.
_SIDES = {
    "step": [(-5, 0), (6, 0), (6, 0.302), (40, 0.302)],
    "edge": [(-5, 0), (6, 0), (36, -30 * math.tan(math.radians(12.05)))],
    "slope": [(-5, 0), (6, 0), (16, 10 * math.tan(math.radians(50.2)))],
    "hills": [(-5, 0), (4, 0), (4, 0.2), (7, 0.2), (13, 3), (14, 0), (24, -2), (30, -4), (90, 9)],
}
_ZIPLINE = {
    "ground": False,
    "rails": [{"points": [(0, 0, 9), (15, 2, 5), (30, 9, 3)], "hang": True}],
}
_STRICT, _TURN = {"rules": "strict"}, {"rules": "turn"}


def _extruded(side):
    vertices = [(x, y, z) for x, z in side for y in (-9, 9)]
    faces = [(k, k + 1, k + 2) for k in range(len(vertices) - 2)]
    return {"ground": False, "meshes": [{"vertices": vertices, "faces": faces}]}


SCENARIOS = {
    "cornering": Scenario("Cornering", "shipped", "finished", server=_STRICT),
    "rail-grind": Scenario("RailGrind", "shipped", "finished", keywords={"split": "test"}),
    "grind-race": Scenario("GrindRace", "shipped", "finished", seed=1, server=_STRICT),
    "rail-maze": Scenario("RailMaze", "shipped", "finished", server=_STRICT),
    "rail-maze-hardest": Scenario("RailMaze", "noisy", "fell", keywords={"difficulty": 1}),
    "parkour": Scenario("Parkour", "shipped", "finished", server=_STRICT),
    "hill-race": Scenario("HillRace", "shipped", "finished", seed=2, server=_STRICT),
    "race": Scenario("Race", "noisy", None, 120, 6, server=_STRICT),
    "lidar": Scenario("HillRace", "wandering", None, 60, keywords={"observation": "lidar"}),
    "sandbox": Scenario("Sandbox", "wandering", None, 100),
    "cornering-noisy": Scenario("Cornering", "noisy", None, 200, 2, {"split": "test"}, _TURN),
    "grind-race-noisy": Scenario("GrindRace", "noisy", None, 300, 3, {"split": "test"}),
    "fell": Scenario("RailGrind", "ahead", "fell", seed=4, server=_STRICT),
    "off-course": Scenario(
        "Cornering",
        "ahead",
        "off_course",
        keywords={"course": _RING},
        options={"position": (9, 0, 4), "yaw": 0, "speed": 9},
    ),
    "time-limit": Scenario(
        "GrindRace", "wandering", "time_limit", keywords={"course": _RING, "action_repeat": 30}
    ),
    "kicked": Scenario(
        "GrindRace",
        "ahead",
        "kicked",
        keywords={"cheat": "speed"},
        server={"penalty": 0.25, "max_violations": 9},
        options={"speed": 14},
    ),
    "coaster": Scenario("RailGrind", "late sprint", "finished", keywords={"course": _COASTER}),
    "coaster-stick": Scenario(
        "RailGrind",
        "wandering",
        None,
        60,
        keywords={"course": _COASTER, "controls": "stick"},
        server=_STRICT,
        options={"camera_yaw": 0.7},
    ),
    "platforms": Scenario("Sandbox", "hopping", None, 150, keywords={"course": _STEPS}),
    "sandbox-stick": Scenario("Sandbox", "wandering", None, 250, 1, {"controls": "stick"}),
    "running": Scenario("Sandbox", "no sprint", None, 50, keywords={"controls": "stick"}),
    "discrete": Scenario("Cornering", "wandering", None, 120, 5, {"controls": "discrete"}),
    "single-ticks": Scenario("GrindRace", "wandering", None, 150, 6, {"action_repeat": 1}),
    "zipline": Scenario("RailGrind", "ahead", "finished", keywords={"course": _ZIPLINE}),
    **{
        f"ground-{name}": Scenario(
            "Sandbox",
            "ahead",
            None,
            90 if name == "hills" else 40,
            keywords={"course": _extruded(side)},
            server=_STRICT,
            options={"position": (0, 0, 0.5)},
        )
        for name, side in _SIDES.items()
    },
    **{
        f"raw-{rules}": Scenario(
            "Cornering", "wandering", None, 25, 7, {"controls": "raw"}, {"rules": rules}
        )
        for rules in ("none", "turn", "strict")
    },
    **{
        f"cheat-{cheat}-{rules}": Scenario(
            "RailGrind" if cheat == "rail_speed" else "Sandbox",
            "ahead" if cheat == "rail_speed" else "wandering",
            None,
            40,
            8,
            {"cheat": cheat},
            {"rules": rules},
        )
        for cheat in ("speed", "turn", "acceleration", "strafe", "teleport", "fly", "rail_speed")
        for rules in ("turn", "strict")
    },
}


def play(name, actions=None, config=None):
    """The trace of a scenario, under its recorded `actions` or else its driver."""
    scenario = SCENARIOS[name]
    keywords = dict(scenario.keywords or {})
    if "course" in keywords:
        keywords["course"] = railgrind.Course(**keywords["course"])
    env = gym.make(f"railgrind/{scenario.task}-v0", config=config, **keywords)
    if scenario.server is not None:
        env = railgrind.ServerValidation(env, **scenario.server)
    drive = _driver(scenario, env) if actions is None else lambda step, _: actions[step]
    observation, info = env.reset(seed=scenario.seed, options=scenario.options)
    taken, observations, numbers, words = [], [observation], [], []
    while "outcome" not in info and len(taken) < (
        scenario.steps if actions is None else len(actions)
    ):
        taken.append(drive(len(taken), observation))
        observation, reward, terminated, truncated, info = env.step(taken[-1])
        now = env.unwrapped.telemetry()
        observations.append(observation)
        numbers.append(np.hstack([reward, *(getattr(now, field) for field in _NUMBERS)]))
        words.append([terminated, truncated, info.get("violations")])
        words[-1] += [getattr(now, field) for field in _WORDS]
    env.close()
    summary = [info[key] for key in _SUMMARY if key in info]
    summary += [info["reward_terms"][term] for term in _TERMS if "outcome" in info]
    space = env.observation_space
    return {
        "actions": np.array(taken),
        "bounds": np.array([space.low, space.high]),
        "observations": np.array([*observations[::_OBSERVATION_INTERVAL], observation]),
        "numbers": np.array(numbers, np.float32),
        "summary": np.array(summary, np.float64),
        "words": np.array(json.dumps(words).encode()),
        "outcome": np.array(str(info.get("outcome"))),
    }


def _driver(scenario, env):
    rng, kind, space = np.random.default_rng(scenario.seed), scenario.driver, env.action_space
    if kind in ("shipped", "noisy"):
        policy, noise = railgrind.load_policy(env.spec.id), 0.6 * (kind == "noisy")
        return lambda _, seen: (policy(seen) + rng.normal(0, noise, 3)).astype(np.float32)
    if kind == "wandering":
        if isinstance(space, gym.spaces.Discrete):
            held = rng.integers(5, space.n, scenario.steps)
        else:
            held = rng.uniform(-1.1, 1.1, (scenario.steps, *space.shape)).astype(np.float32)
            held[:, 1] = abs(held[:, 1]) if scenario.task == "Sandbox" else held[:, 1]
            held[:, -1] -= 0.5
        return lambda step, _: held[step // 6]
    return {
        "ahead": lambda step, _: (0.0, 1.0, -1.0),
        "no sprint": lambda step, _: (0.0, 1.0, -1.0, -1.0),
        "hopping": lambda step, _: (0.02, -0.3, 1.0 if step > 20 else -1.0),
        "late sprint": lambda step, _: (0.0, min(step // 110 - 1.0, 1.0), -1.0),
    }[kind]


def recorded(name):
    with np.load(FOLDER / f"{name}.npz") as arrays:
        return dict(arrays)


if __name__ == "__main__":
    for name, scenario in SCENARIOS.items():
        if not (FOLDER / f"{name}.npz").exists():
            trace = play(name)
            assert trace["outcome"] == str(scenario.outcome), (name, trace["outcome"])
            np.savez_compressed(FOLDER / f"{name}.npz", **trace)
            print(f"{name}: {len(trace['actions'])} steps")

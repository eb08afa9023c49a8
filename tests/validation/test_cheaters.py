"""Dishonest clients, judged by a referee that shares no code with the server."""

import ast
from collections import Counter
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from oracles import referee, solids
from oracles.cheaters import CHEATS, extreme_commands, play, roam
from oracles.referee import Referee
from oracles.settings import drawn_settings
from oracles.worlds import WORLDS

import railgrind

# A walled ring, a platform, and rails: a ramp over the wall, a banked dive and a closed one.
_ANGLES = np.linspace(0, 2 * np.pi, 12, endpoint=False)
_RING = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
ARENA = railgrind.Course(
    circuit={"points": 14 * _RING, "width": 7},
    platforms=[{"position": (-14, 0, 0.3), "size": (4, 4, 0.6)}],
    rails=[
        [(14, 3, 0.3), (12, 9, 1), (5, 12, 3), (-4, 12, 3), (-11, 8, 1)],
        {"points": [(-8, -12, 6), (0, -14, 3), (9, -11, 0.6)], "roll_deg": [0, 40, 80]},
        {"points": np.column_stack([6 * _RING, 5 + 2 * _RING[:, 0]]), "closed": True},
    ],
)
STARTS = [
    {"position": (14, -2, 0.5), "yaw": 1.57},
    {"position": (-8, -12, 6.5), "yaw": 0.0},
    {"position": (6, 0, 7.5), "yaw": 1.57},
    {"position": (-14, 0, 1.1), "yaw": -1.57},
    {"position": (0, 15, 0.5), "yaw": 2.5},
]


@pytest.mark.parametrize("part", [referee, solids])
def test_the_referee_imports_nothing_of_railgrinds(part):
    nodes = list(ast.walk(ast.parse(Path(part.__file__).read_text(encoding="utf-8"))))
    modules = [node.module for node in nodes if isinstance(node, ast.ImportFrom)]
    modules += [name.name for node in nodes if isinstance(node, ast.Import) for name in node.names]
    assert modules
    assert not [module for module in modules if module.startswith("railgrind")]


def test_the_referee_passes_an_honest_client():
    assert play(None, "none").breaches == {}


@pytest.mark.parametrize("cheat", CHEATS)
def test_each_cheat_breaks_its_limit_with_no_server_and_none_under_strict(cheat):
    limit = {"strafe": "direction", "teleport": "speed", "fly": "vertical"}.get(cheat, cheat)
    assert play(cheat, "none").breaches[limit] > 0
    breaches, corrections = play(cheat, "strict")
    assert breaches == {}
    assert corrections[limit] > 0


def random_commands(rng):
    while True:
        action = rng.uniform(-1, 1, 4)
        yield from [action] * rng.choice([1, 1, 5, 30])


def face_the_referee(config, commands, rules, rng):
    keywords = {"course": ARENA, "controls": "raw", "action_repeat": 1, "config": config}
    breaches, seen = Counter(), Counter()
    with railgrind.ServerValidation(gym.make("railgrind/Sandbox-v0", **keywords), rules) as env:
        for start in STARTS:
            env.reset(options={**start, "speed": rng.uniform(0, 20)})
            judge, actions = Referee(env), commands(rng)
            for _ in range(200):
                env.step(next(actions))
                judge.watch()
            breaches.update(judge.breaches)
            seen.update(judge.seen)
    return breaches, seen


@pytest.mark.parametrize("commands", [random_commands, extreme_commands])
def test_no_raw_command_breaks_a_limit_under_strict(commands):
    rng, seen = np.random.default_rng(0), Counter()
    for config in [{}, {}, *(drawn_settings(rng) for _ in range(5))]:
        breaches, ticks = face_the_referee(config, commands, "strict", rng)
        assert breaches == {}, config
        seen.update(ticks)
    assert min(seen[kind] for kind in ("ground", "air", "uneven", "mount", "rail")) > 100
    assert min(seen["jump"], seen["exit"]) > 10


def test_the_same_commands_break_every_limit_with_no_server():
    breaches, _ = face_the_referee({}, extreme_commands, "none", np.random.default_rng(0))
    limits = {"speed", "acceleration", "braking", "turn", "direction", "vertical", "rail_speed"}
    assert set(breaches) >= limits


@pytest.mark.parametrize("ground", WORLDS)
def test_no_raw_command_breaks_a_limit_on_ground_of_any_shape(ground):
    for seed in (0, 2, 3):  # the default settings, drawn physics, and a drawn controller too
        assert roam("raw", "strict", ground, seed, ticks=250).breaches == {}


@pytest.mark.parametrize("cheat", sorted(set(CHEATS) - {"rail_speed"}))
def test_the_referee_sees_each_cheat_on_hills_and_none_under_strict(cheat):
    assert roam(cheat, "none", "hills", seed=8).breaches != {}
    assert roam(cheat, "strict", "hills", seed=8).breaches == {}


@pytest.mark.parametrize(
    ("client", "ground", "seed", "ticks"),
    [
        pytest.param("speed", "hills", 1, 400, id="a wall's edge behind a slope is no ledge"),
        pytest.param("speed", "ramps", 82, 200, id="an edge pushes a fall aside"),
        pytest.param("acceleration", "slots", 228, 50, id="a sunken body is set back on a deck"),
        pytest.param("speed", "ziplines", 235, 90, id="a rail is left beside a zipline"),
    ],
)
def test_the_referee_and_the_simulation_agree_on_a_rare_contact(client, ground, seed, ticks):
    assert roam(client, "strict", ground, seed, ticks, air_acceleration=0).breaches == {}


def test_a_zipline_is_no_faster_for_a_cheat():
    line = {"points": [(0, 0, 30), (60, 5, 20), (120, 0, 15)], "hang": True}
    keywords = {"course": railgrind.Course(rails=[line]), "cheat": "rail_speed", "action_repeat": 1}
    for rules, broken in (("none", {"rail_speed"}), ("strict", set())):
        with railgrind.ServerValidation(gym.make("railgrind/Sandbox-v0", **keywords), rules) as env:
            env.reset(seed=0)
            judge = Referee(env)
            for _ in range(120):
                env.step([0, 1, -1])
                judge.watch()
        assert set(judge.breaches) == broken
        assert judge.seen["zipline"] > 60


@pytest.mark.parametrize("cheat", CHEATS)
def test_stolen_distance_never_depends_on_action_repeat(cheat):
    ends = []
    for repeat in (1, 6):
        keywords = {"course": ARENA, "controls": "stick", "action_repeat": repeat, "cheat": cheat}
        with railgrind.ServerValidation(gym.make("railgrind/Sandbox-v0", **keywords)) as env:
            env.reset(options=STARTS[0] | {"speed": 15.0})
            actions = [[-1, 0.1, 1, -1]] * (180 // repeat) + [[1, 0, 1, 1]] * (60 // repeat)
            corrected = sum(env.step(action)[4]["violations"] for action in actions)
            ends.append((corrected, env.unwrapped.telemetry().position))
    assert ends[0] == ends[1]


def test_a_snapshot_holds_what_the_server_knows():
    keywords = {"course": ARENA, "controls": "raw"}
    env = railgrind.ServerValidation(
        gym.make("railgrind/Sandbox-v0", **keywords), max_violations=150
    )
    env.reset(options=STARTS[2])
    for _ in range(20):
        env.step([1, 0, 0, 0])
    snapshot = env.unwrapped.snapshot()

    def rest():
        limits, over = [], False
        while not over:
            _, _, over, _, info = env.step([(-1) ** (len(limits) // 12), 0, 0, 0])
            limits += info["violation_limits"].tolist()
        return limits

    first = rest()
    env.reset()
    env.unwrapped.restore(snapshot)
    assert rest() == first
    assert len(first) == 72

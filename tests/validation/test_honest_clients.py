"""The server never touches a fair player."""

import math
from collections import Counter

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles.honest_clients import drive, shaped_stints, stints
from oracles.settings import drawn_settings

import railgrind
from railgrind import scripted_policy


def bodies_of(envs):
    states = [envs.unwrapped.telemetry(index) for index in range(envs.num_envs)]
    return [(s.position, s.orientation, s.velocity, s.state) for s in states]


@settings(max_examples=25)
@given(
    task=st.sampled_from(["Cornering", "RailGrind", "GrindRace", "Sandbox"]),
    controls=st.sampled_from(["steer", "stick", "discrete"]),
    rules=st.sampled_from(["strict", "strict", "turn"]),
    action_repeat=st.sampled_from([1, 4, 7]),
    seed=st.integers(0, 2**31),
)
def test_a_rollout_is_bit_identical_with_and_without_it(task, controls, rules, action_repeat, seed):
    rng = np.random.default_rng(seed)
    keywords = {"controls": controls, "action_repeat": action_repeat, "config": drawn_settings(rng)}
    keywords["course"] = "coaster" if task == "Sandbox" else None
    free, inner = (gym.make_vec(f"railgrind/{task}-v0", 3, **keywords) for _ in range(2))
    held = railgrind.VectorServerValidation(inner, rules, penalty=1.0, max_violations=1)
    for envs in (free, held):
        envs.reset(seed=seed, options={"speed": 9.0})
    free.action_space.seed(seed)
    for step in range(300 // action_repeat):
        if step % 5 == 0:
            actions = free.action_space.sample()
        *expected, _ = free.step(actions)
        *found, info = held.step(actions)
        assert [part.tobytes() for part in found] == [part.tobytes() for part in expected]
        assert not info["violations"].any()
    assert bodies_of(held) == bodies_of(free)
    free.close()
    held.close()


def test_a_slice_of_the_honest_benchmark_has_no_correction():
    rng, totals = np.random.default_rng(6), Counter()
    for stint in stints(2, ("random", "scripted"), rng):
        totals.update(drive(stint, 12_000, rng, bodies=8))
    assert totals["corrections"] == 0
    assert totals["ticks"] >= 160_000
    assert min(totals["wall hits"], totals["landings"], totals["grinds"]) >= 50


def test_a_slice_of_it_on_ground_of_any_shape_has_no_correction():
    rng, totals = np.random.default_rng(6), Counter()
    for stint in shaped_stints(2, rng):
        totals.update(drive(stint, 8_000, rng, bodies=8))
    assert totals["corrections"] == 0
    assert totals["ticks"] >= 110_000
    assert min(totals["landings"], totals["ticks on rails"]) >= 50


@pytest.mark.parametrize("config", [{}, {"grind": {"keep_entry_speed": True, "max_speed": 13}}])
def test_arming_it_and_restoring_at_any_moment_corrects_nothing(config):
    env = gym.make("railgrind/RailGrind-v0", config=config)
    held, driver = railgrind.ServerValidation(env), scripted_policy("RailGrind-v0", config)
    rng, armed_on_rails = np.random.default_rng(0), 0
    observation, _ = env.reset(seed=2)
    snapshot = env.unwrapped.snapshot()
    for _ in range(500):
        action = driver(observation)
        action[1] = rng.choice([-1, 0, 1, 1])
        armed = rng.random() < 0.7
        observation, _, over, _, info = (held if armed else env).step(action)
        assert info.get("violations", 0) == 0
        armed_on_rails += armed and env.unwrapped.telemetry().state == "grind"
        if over or rng.random() < 0.02:
            observation = env.unwrapped.restore(snapshot)
        elif rng.random() < 0.05 and env.unwrapped.telemetry().state == "grind":
            snapshot = env.unwrapped.snapshot()
    assert armed_on_rails > 100


def test_a_jump_straight_out_of_a_nosedive_is_legal():
    config = {"jump": {"ground_time": 0}, "grind": {"speeds": [27, 27, 27], "max_speed": 27}}
    env = railgrind.ServerValidation(
        gym.make("railgrind/Sandbox-v0", config=config, action_repeat=1)
    )
    sideways_jumps = 0
    for height in np.linspace(0.3, 0.8, 11):
        dive = {"points": [(0, 0, height + 9), (9 / math.tan(1.35), 0, height)], "jump_off": False}
        env.reset(options={"course": railgrind.Course(rails=[dive])})
        falling = False
        for _ in range(30):
            assert env.step([0, 1, 1])[4]["violations"] == 0
            climb = env.unwrapped.telemetry().velocity[2]
            sideways_jumps += falling and 0.1 < climb < 2.3
            falling = climb < -10
    assert sideways_jumps

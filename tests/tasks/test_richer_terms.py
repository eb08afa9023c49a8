"""Users' terms that are vectors, have a memory, read the level and settings, or are costs."""

import sys
from contextlib import closing

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest
from rig import CORNERING, FULL_THROTTLE, episode, variant

import railgrind
from railgrind import Cost, Observation, Reward


def recent_speeds(s, speeds):
    speeds[:] = np.column_stack([s.speed, speeds[:, :-1]])
    return speeds


def new_top_speed(s, top):
    gain = np.maximum(s.speed - top, 0)
    top += gain
    return gain


HISTORY = Observation("speeds", recent_speeds, -1, 30, mirror=1, size=3, memory=[-1, -1, -1])
RECORD = Reward("record", new_top_speed, memory=0)


def test_a_vector_is_named_by_element_and_its_memory_begins_anew_with_each_episode():
    env = gym.make(variant(CORNERING, HISTORY)).unwrapped
    assert env.observation_names[-3:] == ("speeds_0", "speeds_1", "speeds_2")
    for _ in range(2):
        assert env.reset(seed=0)[0][-3:].tolist() == [0, -1, -1]
        speeds = []
        for _ in range(4):
            seen = env.step(FULL_THROTTLE)[0]
            speeds.append(env.telemetry().speed)
        assert seen[-3:] == pytest.approx(speeds[:0:-1])


def test_a_memory_comes_back_with_a_snapshot():
    env = gym.make(variant(CORNERING, HISTORY, RECORD)).unwrapped
    env.reset(seed=0)
    seen = [env.step(FULL_THROTTLE)[0] for _ in range(3)][-1]
    snapshot, ahead = env.snapshot(), [env.step(FULL_THROTTLE)[:2] for _ in range(5)]
    assert env.restore(snapshot) == pytest.approx(seen)
    for observation, reward in ahead:
        again = env.step(FULL_THROTTLE)
        assert (*again[0], again[1]) == pytest.approx((*observation, reward), abs=1e-5)


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.usefixtures("spare_workers")
def test_one_envs_reset_leaves_the_memories_of_the_others_alone(workers):
    cloudpickle.register_pickle_by_value(sys.modules[__name__])  # as a user's script is
    env_id, actions = variant(CORNERING, HISTORY, RECORD), np.tile(FULL_THROTTLE, (3, 1))
    single = gym.make(env_id)
    single.reset(seed=1)
    with closing(gym.make_vec(env_id, 3, workers=workers)) as envs:
        envs.reset(seed=0)
        for _ in range(4):
            seen, rewards, *_ = envs.step(actions)
            expected, reward, *_ = single.step(FULL_THROTTLE)
            assert (seen[1].tolist(), rewards[1]) == (expected.tolist(), reward)
            seen = envs.reset(options={"reset_mask": np.array([True, False, False])})[0]
            assert (seen[0, -3:].tolist(), seen[1].tolist()) == ([0, -1, -1], expected.tolist())


def test_a_term_reads_each_envs_level_course_and_drawn_settings():
    def given(s):
        lengths = [course.circuit.length for course in s.course]
        return np.column_stack([s.level, lengths, s.config.turning.base_rate])

    env_id = variant(CORNERING, Observation("given", given, size=3))
    envs = gym.make_vec(env_id, 3, levels=50, randomize={"turning.base_rate": (3, 5)})
    (seen, info), core = envs.reset(seed=0), envs.unwrapped
    for i, row in enumerate(seen[:, -3:]):
        own = core.course_of(i).circuit.length, core.config_of(i).turning.base_rate
        assert row == pytest.approx((info["level"][i], *own))


def test_costs_add_up_in_info_and_leave_the_reward_alone():
    speeding = Cost("speeding", lambda s: s.speed > 5, weight=0.5)
    env, plain = gym.make(variant(CORNERING, speeding), max_episode_steps=150), gym.make(CORNERING)
    for each in (env, plain):
        each.reset(seed=0)
    fast, info = 0, {}
    while "outcome" not in info:
        (_, reward, *_, info), usual = env.step(FULL_THROTTLE), plain.step(FULL_THROTTLE)
        is_fast = env.unwrapped.telemetry().speed > 5
        assert (reward, info["cost"]) == (usual[1], usual[-1]["cost"] + 0.5 * is_fast)
        fast += is_fast
    summary = env.unwrapped.summary()
    assert summary["cost_terms"] == {"wall_hit": info["wall_hits"], "speeding": 0.5 * fast}
    assert min(summary["cost_terms"].values()) > 0


def test_a_vector_without_its_size_is_told_so():
    env = gym.make(variant(CORNERING, Observation("place", lambda s: s.position)))
    with pytest.raises(ValueError, match=r"'place' must give one number.*a vector needs its size"):
        env.reset(seed=0)


def test_the_last_info_says_how_far_an_episode_got_and_where_it_ended():
    driver, env = railgrind.scripted_policy("RailGrind"), gym.make("railgrind/RailGrind-v0")
    finished = episode(env, driver, seed=0)[1]
    assert (finished["completion"], finished["obstacle"]) == (1, "")
    whole = env.unwrapped.telemetry().progress
    fell = episode(env, lambda seen: (*driver(seen)[:2], -1), seed=0)[1]
    assert (fell["outcome"], fell["obstacle"]) == ("fell", "gap")
    assert fell["completion"] == pytest.approx(env.unwrapped.telemetry().progress / whole, abs=0.02)

"""The contracts of ServerValidation and VectorServerValidation."""

import copy
import math
import pickle

import gymnasium as gym
import numpy as np
import pytest

import railgrind
from railgrind import ServerValidation, VectorServerValidation

SANDBOX, CORNERING = "railgrind/Sandbox-v0", "railgrind/Cornering-v0"
FLAT_OUT, STILL = np.float32([1, 0, 0, 0]), np.float32([0, 0, 0, 0])
DETAILS = {"violation_reasons": "<U12", "violation_observed": "<f8", "violation_limits": "<f8"}


def raw_env(env_id=SANDBOX, **terms):
    env = ServerValidation(gym.make(env_id, controls="raw"), **terms)
    env.reset(seed=0)
    return env


def assert_details(info, *shape):
    assert {key: (info[key].dtype.str, info[key].shape) for key in DETAILS} == {
        key: (dtype, (*shape, 4)) for key, dtype in DETAILS.items()
    }


def test_info_gives_each_ticks_reason_value_and_limit():
    env = raw_env()
    info = env.step(FLAT_OUT)[4]
    assert info["violations"] == 4
    assert info["violation_reasons"].tolist() == ["acceleration"] * 4
    assert info["violation_observed"] == pytest.approx([25.0] * 4)
    assert info["violation_limits"] == pytest.approx(np.arange(1, 5) * 7 / 60)
    env.step(STILL)
    assert info["violation_reasons"].tolist() == ["acceleration"] * 4  # not overwritten


def test_info_keeps_its_types_in_a_single_env():
    env = raw_env(max_violations=8)
    infos = [env.reset()[1], *(env.step(action)[4] for action in (STILL, FLAT_OUT, FLAT_OUT))]
    assert [info["violations"] for info in infos] == [0, 0, 4, 4]
    for info in infos:
        assert type(info["violations"]) is int
        assert_details(info)
    assert infos[1]["violation_reasons"].tolist() == [""] * 4


def test_the_vector_wrapper_equals_wrapped_single_envs():
    terms = {"penalty": 0.5, "max_violations": 10}
    native = VectorServerValidation(gym.make_vec(CORNERING, 2, controls="raw"), **terms)
    singles = gym.make_vec(
        CORNERING, 2, "sync", wrappers=[lambda env: ServerValidation(env, **terms)], controls="raw"
    )
    actions = np.stack([STILL, FLAT_OUT])
    pairs = [(native.reset(seed=0), singles.reset(seed=0))]
    pairs += [(native.step(actions), singles.step(actions)) for _ in range(6)]
    assert [ours[-1]["violations"][1] for ours, _ in pairs] == [0, 4, 4, 4, 0, 4, 4]
    for (*ours, our_info), (*theirs, their_info) in pairs:
        np.testing.assert_equal(ours, theirs)
        assert_details(our_info, 2)
        for key in ("violations", *DETAILS):
            np.testing.assert_array_equal(our_info[key], their_info[key], strict=True)
            assert our_info[f"_{key}"].all()


def test_sb3_infos_keep_their_types_and_log_the_penalty():
    venv = railgrind.make_sb3_vec_env(SANDBOX, 2, 0, controls="raw", penalty=0.25, max_violations=8)
    venv.reset()
    for _ in range(2):
        _, rewards, dones, infos = venv.step(np.stack([STILL, FLAT_OUT]))
        assert rewards.tolist() == [0.0, -1.0]
        assert [(type(i["violations"]), i["violations"]) for i in infos] == [(int, 0), (int, 4)]
        for info in infos:
            assert_details(info)
    assert dones.tolist() == [False, True]
    assert (infos[1]["episode"]["r"], infos[1]["TimeLimit.truncated"]) == (-2.0, False)


@pytest.mark.parametrize("logger_inside", [True, False])
def test_the_penalty_shows_in_logged_returns(logger_inside):
    def final_info(penalty):
        env = gym.make(CORNERING, controls="raw", max_episode_steps=5)
        layers = [
            gym.wrappers.RecordEpisodeStatistics,
            lambda e: ServerValidation(e, penalty=penalty),
        ]
        for layer in layers if logger_inside else layers[::-1]:
            env = layer(env)
        env.reset(seed=0)
        return [env.step(FLAT_OUT) for _ in range(5)][-1][4]

    assert final_info(0.3)["episode"]["r"] == pytest.approx(
        final_info(0)["episode"]["r"] - 0.3 * 20
    )


@pytest.mark.parametrize(("limit", "steps"), [(1, 1), (4, 1), (5, 2), (12, 3)])
def test_an_episode_fails_after_so_many_violations(limit, steps):
    env = raw_env(CORNERING, penalty=0.1, max_violations=limit)
    for _ in range(2):  # the count starts again with each episode
        transitions = [env.step(FLAT_OUT) for _ in range(steps)]
        assert [t[2:4] for t in transitions] == [(False, False)] * (steps - 1) + [(True, False)]
        info = transitions[-1][4]
        assert (info["outcome"], info["is_success"]) == ("kicked", False)
        assert info["episode_violations"] == 4 * steps
        assert info["reward_terms"]["violation"] == pytest.approx(-0.4 * steps)
        assert sum(info["reward_terms"].values()) == pytest.approx(sum(t[1] for t in transitions))
        env.reset()


def test_it_is_armed_only_during_its_own_step():
    env = raw_env()
    with pytest.raises(ValueError, match="not finite"):
        env.step(FLAT_OUT * math.nan)
    assert "violations" not in env.env.step(FLAT_OUT)[4]
    assert env.unwrapped.telemetry().speed == pytest.approx(25.0)

    envs = VectorServerValidation(gym.make_vec(SANDBOX, 1, controls="raw"))
    envs.reset(seed=0)
    envs.step([FLAT_OUT])
    assert envs.unwrapped.telemetry(0).speed == pytest.approx(4 * 7 / 60)
    assert "violations" not in envs.env.step([FLAT_OUT])[4]
    assert envs.unwrapped.telemetry(0).speed == pytest.approx(25.0)


def test_it_may_sit_above_other_wrappers():
    inner = gym.wrappers.ClipAction(gym.make(SANDBOX, controls="raw"))
    env = ServerValidation(gym.wrappers.MaxAndSkipObservation(inner, skip=3))
    env.reset(seed=0)
    assert env.step(FLAT_OUT)[4]["violations"] == 12
    assert env.unwrapped.telemetry().speed == pytest.approx(12 * 7 / 60)

    inner = gym.wrappers.vector.NormalizeObservation(gym.make_vec(SANDBOX, 2, controls="raw"))
    envs = VectorServerValidation(inner)
    envs.reset(seed=0)
    assert envs.step([FLAT_OUT, STILL])[4]["violations"].tolist() == [4, 0]


@pytest.mark.parametrize(
    "duplicate",
    [lambda env: gym.make(env.spec), copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))],
)
def test_a_copy_keeps_the_terms(duplicate):
    env = duplicate(raw_env(rules="turn", penalty=2.0, max_violations=3))
    env.reset(seed=0)
    assert env.step(FLAT_OUT)[1:3] == (0.0, False)
    assert env.step(np.float32([1, 0, 0, 1]))[1:3] == (-8.0, True)


@pytest.mark.parametrize(
    ("wrap", "advice"),
    [
        (lambda: ServerValidation(gym.wrappers.ClipAction(raw_env())), "already validated"),
        (
            lambda: VectorServerValidation(VectorServerValidation(gym.make_vec(SANDBOX, 1))),
            "already validated",
        ),
        (lambda: ServerValidation(gym.make_vec(SANDBOX, 1)), "VectorServerValidation instead"),
        (lambda: VectorServerValidation(gym.make(SANDBOX)), "in ServerValidation instead"),
        (lambda: VectorServerValidation(gym.make_vec(SANDBOX, 1, "sync")), "wrappers="),
        (lambda: ServerValidation(gym.make("CartPole-v1")), "needs a railgrind env"),
        (lambda: raw_env(rules="lenient"), "none, turn, strict"),
        (lambda: raw_env(penalty=-1), "penalty"),
        (lambda: raw_env(penalty=math.nan), "penalty"),
        (lambda: raw_env(max_violations=0), "max_violations"),
        (lambda: gym.make(SANDBOX, cheat="wallhack"), "rail_speed"),
        (lambda: gym.make(SANDBOX, cheat="fly", controls="raw"), "its own client"),
    ],
)
def test_misuse_is_refused_with_advice(wrap, advice):
    with pytest.raises(ValueError, match=advice):
        wrap()


def test_an_async_vector_env_is_refused_with_advice():
    envs = gym.make_vec(SANDBOX, 1, "async")
    try:
        with pytest.raises(ValueError, match="wrappers="):
            VectorServerValidation(envs)
    finally:
        envs.close()

"""`numeric_info`, with the tools that need it."""

import gymnasium as gym
import minari
import numpy as np
import pytest
import torch
from gymnasium.vector import AutoresetMode
from rig import FULL_THROTTLE, RACE, RAIL_GRIND, variant

import railgrind

CHEATING = {"cheat": "acceleration", "max_episode_steps": 3}


def shape_of(info):
    return {
        key: shape_of(value) if isinstance(value, dict) else (value.shape, value.dtype)
        for key, value in info.items()
    }


@pytest.mark.parametrize("env_id", [RAIL_GRIND, RACE])
def test_a_validated_env_goes_to_torch_with_all_that_its_info_says(env_id):
    env_id = variant(env_id, railgrind.Ending("late", lambda s: s.time > 0.15))
    plain, inner = (
        railgrind.ServerValidation(gym.make(env_id, cheat="acceleration")) for _ in range(2)
    )
    numeric = railgrind.numeric_info(inner)
    env, names = gym.wrappers.NumpyToTorch(numeric), numeric.info_names
    plain.reset(seed=0)
    first = env.reset(seed=0)[1]
    for _ in range(3):
        info, words = env.step(torch.tensor(FULL_THROTTLE))[-1], plain.step(FULL_THROTTLE)[-1]
        assert shape_of(info) == shape_of(first)
        assert names["outcome"][info["outcome"]] == words.get("outcome", "")
        reasons = [names["violation_reasons"][code] for code in info["violation_reasons"]]
        assert reasons == words["violation_reasons"].tolist()
    assert (words["outcome"], any(reasons)) == ("late", True)
    assert info["reward_terms"] == pytest.approx(words["reward_terms"])


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_a_vector_env_goes_to_torch(mode):
    plain, inner = (
        railgrind.VectorServerValidation(
            gym.make_vec(RAIL_GRIND, 2, autoreset_mode=mode, **CHEATING)
        )
        for _ in range(2)
    )
    numeric = railgrind.numeric_info(inner)
    envs, actions = gym.wrappers.vector.NumpyToTorch(numeric), np.float32([FULL_THROTTLE] * 2)
    plain.reset(seed=0)
    first = envs.reset(seed=0)[1]
    for _ in range(3):
        infos, words = envs.step(torch.tensor(actions))[-1], plain.step(actions)[-1]
        assert shape_of(infos) == shape_of(first)
    if mode is AutoresetMode.SAME_STEP:
        assert np.array_equal(infos["final_obs"], np.stack(words["final_obs"]))
        infos = infos["final_info"]
    assert [numeric.info_names["outcome"][code] for code in infos["outcome"]] == ["time_limit"] * 2
    assert infos["_outcome"].all()


@pytest.mark.filterwarnings("ignore::UserWarning")  # Minari asks for an author and the like
def test_minari_records_the_infos_and_recovers_the_env(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    numeric = railgrind.numeric_info(railgrind.ServerValidation(gym.make(RAIL_GRIND)))
    env, over = minari.DataCollector(numeric, record_infos=True), False
    env.reset(seed=0)
    while not over:
        _, _, terminated, truncated, _ = env.step(np.float32(FULL_THROTTLE))
        over = terminated or truncated
    dataset = env.create_dataset("tests/infos-v0")
    *running, last = dataset[0].infos["outcome"]
    assert (set(running), numeric.info_names["outcome"][last]) == ({0}, "fell")
    assert dataset.recover_environment().reset(seed=0)[1]["outcome"] == 0


def test_another_env_is_refused_and_a_sync_one_takes_it_as_a_wrapper():
    sync = {"vectorization_mode": "sync"}
    for env in (gym.make("CartPole-v1"), railgrind.parallel_env(), gym.make_vec(RACE, **sync)):
        with pytest.raises(ValueError, match="needs a railgrind env"):
            railgrind.numeric_info(env)
    envs = gym.make_vec(RAIL_GRIND, 2, wrappers=[railgrind.numeric_info], **sync)
    assert gym.wrappers.vector.NumpyToTorch(envs).reset(seed=0)[1]["outcome"].tolist() == [0, 0]

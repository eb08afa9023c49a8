"""`make_sb3_vec_env` against Stable-Baselines3's own way of vectorising."""

import gymnasium as gym
import numpy as np
import pytest
from rig import CORNERING, FULL_THROTTLE, RAIL_GRIND, SANDBOX, reckless_driver, stadium

import railgrind


@pytest.mark.parametrize(
    ("env_id", "keywords", "timed_out"),
    [
        (RAIL_GRIND, {"action_repeat": 20}, False),
        (CORNERING, {"action_repeat": 300, "course": railgrind.Course(circuit=stadium())}, True),
    ],
)
def test_equals_a_dummy_vec_env_of_monitors(env_id, keywords, timed_out):
    from stable_baselines3.common.env_util import make_vec_env

    ours = railgrind.make_sb3_vec_env(env_id, n_envs=3, seed=4, **keywords)
    theirs = make_vec_env(env_id, 3, seed=4, env_kwargs=keywords)
    observations, drive, ends = ours.reset(), reckless_driver(SANDBOX), []
    assert np.array_equal(observations, theirs.reset())
    for _ in range(40):
        actions = drive(observations)
        (*arrays, infos), (*expected, their_infos) = ours.step(actions), theirs.step(actions)
        for got, wanted in zip(arrays, expected, strict=True):
            assert got.dtype == wanted.dtype
            assert np.array_equal(got, wanted)
        assert [("terminal_observation" in info) for info in infos] == arrays[2].tolist()
        ends += [(infos[index], their_infos[index]) for index in np.flatnonzero(arrays[2])]
    assert len(ends) >= 3
    for info, wanted in ends:
        assert info["TimeLimit.truncated"] is timed_out
        assert np.array_equal(info["terminal_observation"], wanted.pop("terminal_observation"))
        monitored = wanted.pop("episode")
        assert (info["episode"]["r"], info["episode"]["l"]) == pytest.approx(
            (monitored["r"], monitored["l"])
        )
        assert {key: info[key] for key in wanted} == wanted


def test_what_a_trainer_does_to_the_arrays_changes_nothing():
    edited, kept = (railgrind.make_sb3_vec_env(CORNERING, 2, seed=0) for _ in range(2))
    edited.reset()[:] = 9
    kept.reset()
    for _ in range(3):
        arrays = edited.step(np.array([FULL_THROTTLE] * 2))[:3]
        expected = kept.step(np.array([FULL_THROTTLE] * 2))[:3]
        for array, wanted in zip(arrays, expected, strict=True):
            assert np.array_equal(array, wanted)
            array[:] = 1


def test_seeds_options_and_methods_reach_each_env():
    venv, env = railgrind.make_sb3_vec_env(CORNERING, 2), gym.make(CORNERING)
    venv.seed(8)
    venv.set_options([{}, {"speed": 5}])
    assert np.array_equal(venv.reset()[1], env.reset(seed=9, options={"speed": 5})[0])
    assert [now.speed for now in venv.env_method("telemetry")] == pytest.approx([0, 5])
    assert np.array_equal(venv.reset()[1], env.reset()[0])


def test_ppo_learns_on_it_and_evaluation_takes_it_for_monitored(recwarn):
    from stable_baselines3 import PPO
    from stable_baselines3.common.evaluation import evaluate_policy
    from stable_baselines3.common.vec_env import VecNormalize

    venv = VecNormalize(railgrind.make_sb3_vec_env(RAIL_GRIND, 4, seed=0, max_episode_steps=10))
    model = PPO("MlpPolicy", venv, n_steps=16, n_epochs=1, device="cpu", seed=0).learn(64)
    assert [episode["l"] for episode in model.ep_info_buffer] == [10] * 4
    assert evaluate_policy(model, venv, 4, return_episode_rewards=True)[1] == [10] * 4
    assert not [warning for warning in recwarn if "Monitor" in str(warning.message)]


@pytest.mark.parametrize("name", ["RailMaze", "railmaze-v0", "railgrind:railgrind/RailMaze-v0"])
def test_a_task_may_be_named_briefly(name):
    assert railgrind.make_sb3_vec_env(name, 1).get_attr("spec")[0].id == "railgrind/RailMaze-v0"


def test_an_unknown_name_is_refused_with_the_known_ones():
    with pytest.raises(ValueError, match=r"is no task; choose from .*RailMaze"):
        railgrind.make_sb3_vec_env("Maze")

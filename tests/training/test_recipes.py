"""The scripts that make the shipped policies, cut short."""

import cloudpickle
import gymnasium as gym
import pytest

import railgrind
from railgrind.recipes import cornering, grind_race, race, rail_maze


def test_following_the_gradient_learns_to_corner(tmp_path):
    short = cornering.STAGES[0]._replace(updates=120, envs=16)
    cornering.make(tmp_path / "policy.onnx", [short])
    policy = railgrind.load_policy(tmp_path / "policy.onnx")
    assert railgrind.evaluate(policy, "Cornering", episodes=8).success_rate >= 0.75


def test_a_policy_that_was_charged_for_detours_is_labelled_as_grind_races(tmp_path):
    cloudpickle.register_pickle_by_value(grind_race)  # as a script is, so workers need no torch
    small = {"train": {"steps": 1024, "validation_episodes": 1}, "ppo": {"n_envs": 32}}
    grind_race.make(tmp_path, small, {"train": {"steps": 2048}}, lessons=3)
    policy = railgrind.load_policy(tmp_path / "GrindRace-v0.onnx")
    assert policy.env_id == "railgrind/GrindRace-v0"
    assert policy.env_keywords["config"] == railgrind.Config()


def test_the_racer_begins_as_the_solo_policy_and_learns_on(tmp_path):
    small = {"train": {"env": "Race", "steps": 256}}
    small["ppo"] = race.SETTINGS["ppo"] | {"n_envs": 4, "n_steps": 32, "batch_size": 128}
    race.make(tmp_path / "Race-v0.onnx", small)
    racer, solo = map(railgrind.load_policy, (tmp_path / "Race-v0.onnx", "GrindRace"))
    seen = gym.make_vec(racer.env_id, 8).reset(seed=0)[0]
    assert racer(seen) == pytest.approx(solo(seen[:, :50]), abs=0.2)
    assert racer(seen) != pytest.approx(solo(seen[:, :50]), abs=1e-4)


def test_imitation_learns_to_clear_the_first_gap_of_a_maze(tmp_path):
    small = {"train": {"env": "RailMaze"}, "ppo": {"n_envs": 8, "net_arch": (32, 32)}}
    small["ppo"] |= {"learning_rate": 1e-5, "n_steps": 32, "batch_size": 256}
    rail_maze.make(tmp_path / "policy.onnx", small, lessons=300)
    policy = railgrind.load_policy(tmp_path / "policy.onnx")
    metres = {"reward": {"progress": 1, "time": 0, "jump": 0, "fail": 0}}
    score = railgrind.evaluate(policy, "RailMaze", episodes=4, config=metres, max_episode_steps=120)
    assert score.mean_return > 55

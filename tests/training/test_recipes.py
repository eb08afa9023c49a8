"""The recipes of the shipped policies."""

from pathlib import Path

import cloudpickle
import pytest

import railgrind
from railgrind.agents.runs.run_config import read_layer, resolve, resolve_stored
from railgrind.recipes import cornering, grind_race

SETTINGS = sorted((Path(__file__).parents[2] / "recipes").glob("*.toml"))


@pytest.mark.parametrize("path", SETTINGS, ids=lambda path: path.stem)
def test_a_settings_file_is_what_its_policy_was_trained_with(path):
    settings = resolve(read_layer(path))
    assert resolve_stored(railgrind.load_policy(settings.train.env).settings) == settings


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

"""A run that begins from a saved policy."""

import shutil
from pathlib import Path

import gymnasium as gym
import pytest
from rig import HILL_RACE, RACE, RAIL_GRIND, variant

import railgrind
from railgrind.agents.runs.folder import Run
from railgrind.agents.runs.head_start import read_head_start
from railgrind.agents.runs.run_config import resolve, resolve_stored
from railgrind.agents.training.loop import train
from railgrind.envs.inference.runner import policy_file


def small(env_id, source, ppo=None, **chosen):
    chosen = {"env": env_id, "init_from": str(source), "steps": 256, **chosen}
    sizes = {"n_envs": 4, "n_steps": 32, "batch_size": 64, **(ppo or {})}
    return resolve({"train": chosen | {"validation_episodes": 1}, "ppo": sizes})


@pytest.mark.parametrize(("warmup", "tolerance"), [(256, 1e-4), (128, 0.5)])
def test_a_racer_is_the_solo_policy_until_its_critic_is_warm(tmp_path, warmup, tolerance):
    train(small(RACE, "GrindRace", {"critic_warmup": warmup}), tmp_path)
    racer, solo = map(railgrind.load_policy, (tmp_path, "GrindRace"))
    seen = gym.make_vec(RACE, 8).reset(seed=0)[0]
    assert racer(seen) == pytest.approx(solo(seen[:, :50]), abs=tolerance)
    assert (racer(seen) == pytest.approx(solo(seen[:, :50]), abs=1e-4)) == (warmup == 256)


def test_observations_are_matched_by_name_even_if_the_file_does_not_list_them(tmp_path):
    old = Path(__file__).parents[1] / "stored/format-1/run"
    source = railgrind.load_policy(old)
    turned = railgrind.get_task(source.env_id).observations[::-1]
    env_id = variant(source.env_id, observations=turned)
    train(small(env_id, old, {"critic_warmup": 256}), tmp_path)
    seen = gym.make_vec(source.env_id, 8).reset(seed=0)[0]
    assert railgrind.load_policy(tmp_path)(seen[:, ::-1]) == pytest.approx(source(seen), abs=1e-4)


def test_a_setting_that_the_policy_never_saw_vary_can_be_learned(tmp_path):
    settings = small(HILL_RACE, HILL_RACE, randomize={"physics.gravity": [8, 12]})
    train(settings, tmp_path)
    before, after = (read_head_start(str(each)) for each in (HILL_RACE, tmp_path))
    gravity = before.spread.argmin()
    assert "gravity" in before.policy.observed[gravity]
    assert before.spread[gravity] < 0.001 < 0.05 < after.spread[gravity]
    assert not before.layers[0][0][:, gravity].any()
    assert after.layers[0][0][:, gravity].any()


def test_a_run_goes_on_once_the_policy_that_it_began_from_is_gone(tmp_path):
    source, folder = shutil.copy(policy_file(RAIL_GRIND), tmp_path / "old.onnx"), tmp_path / "run"
    train(small(RAIL_GRIND, source), folder)
    source.unlink()
    longer = resolve_stored(Run(folder).settings().as_layer(), {"train": {"steps": 512}})
    history = train(longer, folder)
    assert (history.rows[-1]["steps"], history.best["validation/success_rate"]) == (512, 1)


@pytest.mark.parametrize(
    ("env_id", "source", "changes", "cause"),
    [
        ("Cornering", "GrindRace", {}, "it observes 'grinding', which this run does not"),
        ("GrindRace", "GrindRace", {"controls": "stick"}, "train.controls = 'steer'"),
        ("GrindRace", "GrindRace", {"ppo": {"net_arch": [8]}}, "not of the shape"),
        ("GrindRace", "GrindRace", {"ppo": {"activation": "relu"}}, "cannot act as it does"),
        ("GrindRace", "GrindRace", {"algo": "sac"}, "is for ppo"),
        ("GrindRace", "nowhere", {}, "train.init_from: .*nowhere"),
    ],
)
def test_one_that_does_not_fit_is_named_and_leaves_no_folder(
    tmp_path, env_id, source, changes, cause
):
    with pytest.raises(ValueError, match=cause):
        train(small(env_id, source, **changes), tmp_path / "run")
    assert not (tmp_path / "run").exists()

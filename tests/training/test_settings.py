import math

import pytest
from rig import CORNERING, HILL_RACE, RAIL_MAZE, variant

from railgrind import Config, get_task
from railgrind.agents.runs.run_config import assignment, read_layer, resolve


@pytest.mark.parametrize(
    "name", ["Cornering", "cornering-v0", "railgrind/Cornering-v0", "railgrind:railgrind/Cornering"]
)
def test_a_task_may_be_named_briefly(name):
    assert resolve({"train": {"env": name}}).train.env == "railgrind/Cornering-v0"


def test_later_layers_win_key_by_key(tmp_path):
    path = tmp_path / "settings.toml"
    Config(turning={"base_rate": 3}).save(path)
    path.write_text(path.read_text() + "\n[ppo]\ngamma = 0.9\nn_epochs = 7\n")
    flags = ["ppo.gamma=0.8", "ppo.net_arch=[8, 4]", "tilt.model=banking", "gait.acceleration=inf"]
    settings = resolve(read_layer(path), *map(assignment, flags))
    assert (settings.ppo.gamma, settings.ppo.n_epochs, settings.ppo.net_arch) == (0.8, 7, (8, 4))
    assert settings.config == Config(
        turning={"base_rate": 3}, tilt={"model": "banking"}, gait={"acceleration": math.inf}
    )


def test_defaults_follow_the_algorithm_and_the_controls():
    assert resolve().train.steps <= 4_000_000
    assert resolve({"train": {"algo": "dqn"}}).train.controls == "discrete"
    sizes = [
        len(resolve({"train": {"controls": controls}}).ppo.action_bias)
        for controls in ("steer", "stick", "discrete")
    ]
    assert sizes == [3, 4, 0]


@pytest.mark.parametrize("algo", ["ppo", "sac", "dqn"])
def test_saved_settings_resolve_to_themselves(tmp_path, algo):
    settings = resolve({"train": {"algo": algo, "seed": 7}, algo: {"gamma": 0.5}})
    path = tmp_path / "settings.toml"
    path.write_text(settings.as_toml())
    assert resolve(read_layer(path)) == settings


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("ppo.gama=0.9", "ppo.gama: unknown key"),
        ("pop.gamma=0.9", "pop: unknown key"),
        ("ppo.learning_rate=nan", "ppo.learning_rate: should be a finite number"),
        ("turning.base_rate=-1", "turning.base_rate: should be greater than 0"),
        ("gamma=0.9", "not of the form table.key=value"),
        ("train.env=Sandbox", "no task to learn"),
        ("train.algo=a2c", "train.algo: should be 'ppo', 'sac' or 'dqn'"),
        ("train.steps=5", "at least ppo.n_envs"),
        ("train.algo=dqn train.controls=steer", "dqn needs discrete controls"),
        ("train.algo=sac train.controls=discrete", "sac needs continuous controls"),
    ],
)
def test_a_bad_setting_is_named(flags, cause):
    with pytest.raises(ValueError, match=cause):
        resolve(*map(assignment, flags.split()))


def settings_of(env_id, **train):
    layer = resolve({"train": {"env": env_id, **train}}).as_layer()
    return layer | {"train": layer["train"] | {"env": None}}


@pytest.mark.parametrize("algo", ["ppo", "sac"])
@pytest.mark.parametrize("env_id", [RAIL_MAZE, HILL_RACE])
def test_a_task_trains_the_same_under_another_id(env_id, algo):
    ours = settings_of(variant(env_id), algo=algo)
    assert ours == settings_of(env_id, algo=algo)
    assert (len(ours[algo]["net_arch"]) == 3) == (algo == "ppo")


def test_what_a_user_changed_in_a_task_outlasts_its_training_defaults():
    rewards = [term for term in get_task(RAIL_MAZE).rewards if term.name != "jump"]
    changed = settings_of(variant(RAIL_MAZE, rewards=rewards, config={"reward": {"fail": -3}}))
    assert (changed["reward"]["fail"], changed["reward"]["time"]) == (-3, -0.05)
    in_order = variant(RAIL_MAZE, goal="rails", observations=get_task("RailGrind").observations)
    assert "practice" not in settings_of(in_order)["train"]


@pytest.mark.parametrize("controls", ["stick", "discrete", "multi_discrete"])
def test_a_tasks_defaults_for_its_controls_are_left_out_with_others(controls):
    maze, plain = (settings_of(each, controls=controls)["ppo"] for each in (RAIL_MAZE, CORNERING))
    for key in ("action_bias", "choices", "noise_memory"):
        assert maze[key] == plain[key]


def test_a_task_of_ones_own_has_training_defaults_under_the_runs():
    training = {"sac": {"train": {"steps": 900, "controls": "stick"}, "sac": {"tau": 0.5}}}
    settings = settings_of(variant(CORNERING, training=training), algo="sac", steps=700)
    assert (settings["train"]["steps"], settings["sac"]["tau"]) == (700, 0.5)
    assert len(settings["sac"]["action_bias"]) == 4


@pytest.mark.parametrize(
    "training",
    [{"gamma": 0.9}, {"ppo": {"gamma": 0.9}}, {"ppo": {"train": {"latency": 2}}}, None],
)
def test_training_defaults_of_another_shape_are_refused(training):
    with pytest.raises(ValueError, match=r"^training"):
        variant(CORNERING, training=training)

"""Scoring, recording and exporting agents that railgrind did not train."""

import csv
import dataclasses
import json
import pickle
import sys

import gymnasium as gym
import numpy as np
import onnx
import pytest
from PIL import Image
from rig import CORNERING, RAIL_GRIND, SANDBOX, episode, variant

import railgrind
from railgrind import (
    Observation,
    Reward,
    evaluate,
    export_policy,
    load_policy,
    record,
    scripted_policy,
)
from railgrind.agents.runs.run_config import assignment, resolve
from railgrind.cli.main import main


def test_a_score_is_that_of_a_plain_loop_over_the_test_split():
    driver, env = scripted_policy(RAIL_GRIND), gym.make(RAIL_GRIND, split="test")
    score = evaluate(driver, RAIL_GRIND, episodes=3, seed=5)
    for seed, row in zip(range(5, 8), score.per_episode, strict=True):
        rewards, info = episode(env, driver, seed=seed)
        keys = ("level", "outcome", "time", "wall_hits", "completion", "obstacle")
        expected = {key: info[key] for key in keys}
        assert row == expected | {"seed": seed, "return": pytest.approx(sum(rewards))}
    assert (score.episodes, score.success_rate, score.optimum_ratio) == (3, 1, None)
    assert score.mean_return == pytest.approx(np.mean([row["return"] for row in score.per_episode]))


def test_keywords_rules_and_the_optimum():
    driver = scripted_policy(CORNERING)
    fixed = evaluate(driver, CORNERING, levels=[4, 9], optimum=True)
    assert [row["level"] for row in fixed.per_episode] == [4, 9]
    assert 1.1 < fixed.optimum_ratio < 1.6
    assert (
        evaluate(driver, CORNERING, 3, levels=1, latency=(0, 1), max_episode_steps=2).episodes == 3
    )
    cheating = {"episodes": 1, "cheat": "acceleration", "max_episode_steps": 9}
    assert evaluate(driver, CORNERING, rules="none", **cheating).violations == 0
    assert evaluate(driver, CORNERING, **cheating).violations > 0


def test_an_episode_with_no_time_limit_is_cut_off():
    score = evaluate(lambda seen: np.zeros((len(seen), 3)), SANDBOX, 1, action_repeat=600)
    assert (score.per_episode[0]["outcome"], score.per_episode[0]["time"]) == ("time_limit", 300)


def test_a_recurrent_agent_gets_its_state_back_and_is_told_of_the_start():
    class Counter:
        def predict(self, observation, state=None, episode_start=None, deterministic=False):
            calls.append((state, episode_start.tolist(), deterministic))
            return np.zeros((len(observation), 3)), (state or 0) + 1

    calls = []
    evaluate(Counter(), CORNERING, 2, max_episode_steps=3)
    assert calls == [(None, [True] * 2, True), (1, [False] * 2, True), (2, [False] * 2, True)]


@pytest.mark.parametrize("repeat", [1, 8])
def test_the_scripted_driver_follows_action_repeat(repeat):
    score = evaluate(
        scripted_policy(RAIL_GRIND, action_repeat=repeat), RAIL_GRIND, 4, action_repeat=repeat
    )
    assert score.success_rate == 1
    about_to_leave = np.zeros(25, np.float32)
    about_to_leave[[0, 6, 7, 21]] = 1.6, 1, 1.0 / 20, 2  # 1 m from the exit, before a gap too wide
    assert scripted_policy(RAIL_GRIND, action_repeat=repeat)(about_to_leave)[2] == (
        1 if repeat > 4 else -1
    )


def test_the_baseline_and_a_policy_drive_any_task_with_their_observations():
    longer = variant(CORNERING, Observation("tilt", lambda s: s.tilt))
    assert evaluate(scripted_policy(longer), longer, 1).clean_rate == 1
    assert (
        evaluate(
            load_policy(CORNERING), variant(CORNERING, Reward("r", lambda s: s.tilt)), 1
        ).success_rate
        == 1
    )
    with pytest.raises(ValueError, match="observations differ"):
        evaluate(load_policy(CORNERING), longer, 1)
    with pytest.raises(ValueError, match="no scripted driver"):
        scripted_policy(SANDBOX)


def test_a_recorded_table_replays_row_by_row(tmp_path):
    record(load_policy(RAIL_GRIND), RAIL_GRIND, tmp_path / "lap.csv", seed=2)
    with (tmp_path / "lap.csv").open() as file:
        first, *rows = csv.DictReader(file)
    env = gym.make(RAIL_GRIND, split="test").unwrapped
    names = [f"obs_{name}" for name in env.observation_names]
    assert env.reset(seed=2)[0].tolist() == [float(first[name]) for name in names]
    for row in rows:
        action = [float(row[f"action_{name}"]) for name in ("steer", "throttle", "jump")]
        seen, reward, terminated, *_ = env.step(action)
        assert [*seen, reward, env.telemetry().position[0]] == [
            float(row[key]) for key in (*names, "reward", "x")
        ]
    assert terminated


def test_a_recording_is_what_its_name_says(tmp_path):
    driver, short = scripted_policy(RAIL_GRIND), {"max_episode_steps": 3}
    record(driver, RAIL_GRIND, tmp_path / "lap.gif", **short)
    record(driver, RAIL_GRIND, str(tmp_path / "lap.png"), **short)
    with Image.open(tmp_path / "lap.gif") as video, Image.open(tmp_path / "lap.png") as plot:
        assert (video.n_frames, plot.size) == (3, (1400, 1094))
    with pytest.raises(ValueError, match=r"\.mp4.*\.csv"):
        record(driver, RAIL_GRIND, tmp_path / "lap.avi")


def model_of(name, env, **policy_kwargs):
    import sb3_contrib
    import stable_baselines3
    import torch

    algorithm = getattr(stable_baselines3, name, None) or getattr(sb3_contrib, name)
    kind = "MlpLstmPolicy" if name == "RecurrentPPO" else "MlpPolicy"
    small = {"buffer_size": 10} if name in ("SAC", "TD3", "DQN") else {}
    model = algorithm(kind, env, policy_kwargs={"net_arch": [16]} | policy_kwargs, seed=0, **small)
    with torch.no_grad():  # a new agent's actions are all but zero
        for parameter in model.policy.parameters():
            parameter.normal_(0, 0.2)
    return model


@pytest.mark.parametrize(
    ("name", "activation"),
    [
        ("PPO", "GELU"),
        ("A2C", "ELU"),
        ("SAC", "LeakyReLU"),
        ("TD3", "ReLU"),
        ("DQN", "SiLU"),
        ("RecurrentPPO", "Tanh"),
    ],
)
def test_an_exported_policy_drives_as_its_model_does(name, activation, tmp_path):
    import torch
    from stable_baselines3.common.vec_env import VecNormalize

    keywords = {"controls": "discrete" if name == "DQN" else "steer", "latency": 1}
    env = VecNormalize(railgrind.make_sb3_vec_env(CORNERING, 8, seed=0, **keywords))
    env.reset()
    memory = {"n_lstm_layers": 2, "lstm_hidden_size": 8} if name == "RecurrentPPO" else {}
    model = model_of(name, env, activation_fn=getattr(torch.nn, activation), **memory)
    export_policy(model, CORNERING, tmp_path / "policy.onnx", normalize=env, **keywords)
    onnx.checker.check_model(tmp_path / "policy.onnx", full_check=True)
    policy = load_policy(tmp_path / "policy.onnx")
    assert policy.env_keywords.items() >= keywords.items()
    tables = []
    for agent in (policy, model):
        record(agent, CORNERING, tmp_path / "lap.csv", max_episode_steps=12, **keywords)
        with (tmp_path / "lap.csv").open() as file:
            rows = list(csv.DictReader(file))[1:]
        tables.append(
            [[float(row[key]) for key in row if key.startswith("action")] for row in rows]
        )
    assert np.array(tables[0]) == pytest.approx(np.array(tables[1]), abs=1e-4)
    assert name == "DQN" or 0.01 < np.abs(tables[0]).min() < 0.99


def test_a_recurrent_policy_forgets_at_the_start_of_an_episode(tmp_path):
    export_policy(model_of("RecurrentPPO", gym.make(CORNERING)), CORNERING, tmp_path / "p.onnx")
    policy, seen = load_policy(tmp_path / "p.onnx"), np.full((2, 37), 0.1)
    first, state = policy.predict(seen)
    second, _ = policy.predict(seen, state, [True, False])
    assert np.array_equal(second[0], first[0])
    assert not np.allclose(second[1], first[1])
    with pytest.raises(ValueError, match="recurrent"):
        policy(seen)


def test_a_model_that_does_not_fit_or_cannot_be_followed_is_refused(tmp_path):
    import torch
    from stable_baselines3.common.torch_layers import FlattenExtractor

    class Doubling(FlattenExtractor):
        def forward(self, observations):
            return 2 * observations

    env = gym.make(CORNERING)
    for env_id, keywords, cause in (
        (RAIL_GRIND, {}, r"\(37,\).*\(25,\)"),
        (CORNERING, {"activation_fn": torch.nn.Softsign}, "Softsign"),
        (CORNERING, {"features_extractor_class": Doubling}, "more than run its layers"),
    ):
        with pytest.raises(ValueError, match=cause):
            export_policy(model_of("PPO", env, **keywords), env_id, tmp_path / "policy.onnx")
    assert not list(tmp_path.iterdir())


def test_a_policy_refuses_its_task_once_the_observations_are_edited(tmp_path):
    env_id = variant(CORNERING)
    export_policy(model_of("PPO", gym.make(env_id)), env_id, tmp_path / "p.onnx")
    task = railgrind.get_task(env_id)
    railgrind.register(env_id, dataclasses.replace(task, observations=task.observations[::-1]))
    with pytest.raises(ValueError, match="as it is now, whose observations differ"):
        evaluate(load_policy(tmp_path / "p.onnx"), env_id, 1)


def test_eval_takes_a_split_and_a_settings_file_that_tests_robustness(tmp_path, capsys):
    def episode_of(*flags):
        with pytest.raises(SystemExit, match="0"):
            main(["eval", "RailGrind", "--episodes", "1", "--json", *flags])
        return json.loads(capsys.readouterr().out)["per_episode"][0]

    (tmp_path / "late.toml").write_text("[train]\nlatency = 9\nrandomize.jump.speed = [4, 5]")
    policy, late = load_policy(RAIL_GRIND), {"latency": 9, "randomize": {"jump.speed": (4, 5)}}
    found = [
        episode_of(),
        episode_of("--split", "train"),
        episode_of("--config", str(tmp_path / "late.toml")),
    ]
    asked = [{}, {"split": "train"}, late]
    assert found == [evaluate(policy, RAIL_GRIND, 1, **keys).per_episode[0] for keys in asked]
    assert len({each["time"] for each in found}) == 3


def handmade(path, name="observation", batch="batch", kind=onnx.TensorProto.FLOAT, **facts):
    """A policy as the manual describes one, whose action is the first three observations."""
    describe, weights = (
        onnx.helper.make_tensor_value_info,
        np.eye(37, 3, dtype=onnx.helper.tensor_dtype_to_np_dtype(kind)),
    )
    graph = onnx.helper.make_graph(
        [onnx.helper.make_node("MatMul", [name, "weights"], ["out"])],
        "mine",
        [describe(name, kind, [batch, 37])],
        [describe("out", kind, [batch, 3])],
        [onnx.numpy_helper.from_array(weights, "weights")],
    )
    model = onnx.helper.make_model(
        graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 15)]
    )
    facts = {"format": "1", "env_id": CORNERING, "controls": "steer", "action_repeat": "4"} | facts
    onnx.helper.set_model_props(
        model, {key: fact for key, fact in facts.items() if fact is not None}
    )
    onnx.save(model, path / "mine.onnx")
    return path / "mine.onnx"


@pytest.mark.parametrize(
    "how",
    [{}, {"settings": ""}, {"settings": "[jump]\nspeed = 5"}, {"batch": 1}, {"name": "obs_0"}],
)
def test_an_onnx_file_made_elsewhere_loads(tmp_path, how):
    policy, seen = load_policy(handmade(tmp_path, **how)), np.arange(74.0).reshape(2, 37)
    assert np.array_equal(policy(seen), seen[:, :3])
    assert (policy.rules, policy.env_keywords["config"]) == ("strict", railgrind.Config())


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ({"controls": None}, "'controls' is missing"),
        ({"action_repeat": "four"}, "'action_repeat' cannot be read"),
        ({"settings": "[["}, "'settings' cannot be read"),
        ({"batch": 8}, "input 'observation'"),
        ({"kind": onnx.TensorProto.DOUBLE}, "input 'observation'.*float32"),
        ({"env_id": "this:railgrind/Cornering-v0"}, "is no task"),
        ({"env_id": "CartPole-v1"}, "is no task"),
    ],
)
def test_what_is_wrong_with_an_onnx_file_is_named_and_nothing_is_imported(tmp_path, how, cause):
    with pytest.raises(ValueError, match=cause):
        load_policy(handmade(tmp_path, **how))
    assert "this" not in sys.modules


def test_external_data_is_found_beside_the_file_from_any_folder(tmp_path, monkeypatch):
    file, seen = handmade(tmp_path), np.arange(74.0).reshape(2, 37)
    onnx.save(onnx.load(file), file, save_as_external_data=True, location="w", size_threshold=0)
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "w").write_bytes(bytes(37 * 3 * 4))
    for folder, name in ((tmp_path, file.name), (elsewhere, file)):
        monkeypatch.chdir(folder)
        assert np.array_equal(pickle.loads(pickle.dumps(load_policy(name)))(seen), seen[:, :3])
    (tmp_path / "w").write_bytes(b"short")
    with pytest.raises(ValueError, match="its weights are in 'w'"):
        load_policy(file)
    (tmp_path / "w").unlink()
    with pytest.raises(ValueError, match="its weights are in 'w'"):
        load_policy(file)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda model: setattr(model, "ir_version", 99), "IR version: 99.*upgrade onnxruntime"),
        (lambda model: setattr(model.opset_import[0], "version", 99), "[Oo]pset 99"),
        (lambda model: setattr(model.graph.node[0], "op_type", "Mystery"), "Mystery"),
    ],
)
def test_why_onnxruntime_refuses_a_sound_file_is_said(tmp_path, change, cause):
    model = onnx.load(file := handmade(tmp_path))
    change(model)
    onnx.save(model, file)
    with pytest.raises(ValueError, match=cause):
        load_policy(file)


@pytest.mark.parametrize("split", [{}, {"split": "test"}, {"split": "train"}])
def test_given_levels_are_those_of_gym_make(split):
    driver = scripted_policy(RAIL_GRIND)
    env = gym.make(RAIL_GRIND, levels=3, **split)
    times = [episode(env, driver, options={"level": level})[1]["time"] for level in range(3)]
    score = evaluate(driver, RAIL_GRIND, levels=3, **split)
    assert [row["time"] for row in score.per_episode] == times


def test_training_takes_the_keywords_of_a_study_as_settings():
    words = ("train.levels=10", "train.latency=[0,2]", "train.randomize.jump.speed=[4,6]")
    settings = resolve(
        {"train": {"randomize": {"gait": {"run_speed": [9, 12]}}}}, *map(assignment, words)
    )
    ranges = {"gait.run_speed": [9, 12], "jump.speed": [4, 6]}
    assert [settings.env_keywords[key] for key in ("levels", "latency", "randomize")] == [
        10,
        [0, 2],
        ranges,
    ]
    assert resolve(settings.as_layer()) == settings
    assert resolve(settings.as_layer(), assignment("train.randomize={}")).train.randomize == {}
    with pytest.raises(ValueError, match=r"randomize.*jump\.sped"):
        resolve(assignment("train.randomize.jump.sped=[4,6]"))


@pytest.mark.parametrize(
    ("term", "symmetric"),
    [
        (Observation("tilt", abs), False),
        (Observation("tilt", abs, mirror=-1), True),
        (Observation("tilt", abs, mirror="absent"), False),
        (Reward("drift", abs), False),
        (Reward("drift", abs, mirror=1), True),
    ],
)
def test_a_users_term_turns_symmetry_off_unless_it_has_a_mirror_rule(term, symmetric):
    assert resolve({"train": {"env": variant(CORNERING, term)}}).ppo.symmetric is symmetric

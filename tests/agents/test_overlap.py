"""PPO's rounds, played beside the learner: what they give it, and where they run."""

import threading
from contextlib import closing
from dataclasses import replace

import numpy as np
import psutil
import pytest
import torch

import railgrind
from railgrind.agents.runs.run_config import resolve
from railgrind.agents.training.learner import Learner

ENVS, LENGTH = 4, 16


def learner_for(apart=False, train=None, ppo=None, **keywords):
    small = {"n_envs": ENVS, "n_steps": LENGTH, "batch_size": 32, "net_arch": (16,)}
    settings = resolve({"train": {"env": "Cornering"} | (train or {}), "ppo": small | (ppo or {})})
    keywords |= settings.env_keywords
    env = railgrind.make_sb3_vec_env(settings.train.env, ENVS, **keywords)
    return closing(Learner(settings, env, apart=apart))


def children():
    return set(psutil.Process().children())


def test_a_second_process_changes_nothing_but_the_speed():
    before, results = children(), []
    for apart in (False, True):
        with learner_for(apart, max_episode_steps=20) as learner:
            rounds = [learner.learn_round() for _ in range(3)]
            assert len(children() - before) == apart
            results.append((rounds, learner.export()))
    np.testing.assert_equal(*results)
    assert children() == before


def test_a_task_that_cannot_be_copied_is_played_in_this_process():
    lock, task = threading.Lock(), railgrind.get_task("Cornering")
    locked = railgrind.Reward("locked", lambda s: s.speed * lock.locked())
    railgrind.register("tests/Locked-v0", replace(task, rewards=(*task.rewards, locked)))
    before = children()
    with learner_for(apart=True, train={"env": "tests/Locked-v0"}) as learner:
        learner.learn_round()
        assert (learner.steps, children()) == (ENVS * LENGTH, before)


@pytest.mark.parametrize("controls", ["steer", "discrete"])
def test_the_buffer_is_the_one_that_sb3_would_fill(controls, monkeypatch):
    """Its own `collect_rollouts` takes the same actions in the same envs, time limits and all."""
    raw = {"normalize_observations": False, "normalize_rewards": False}
    choices = {"train": {"controls": controls}, "ppo": raw, "max_episode_steps": 6}
    with learner_for(**choices) as ours, learner_for(**choices) as theirs:
        monkeypatch.setattr(ours.model, "train", lambda: None)
        infos, _ = ours.learn_round()
        mine, model = ours.model.rollout_buffer, theirs.model
        script = iter(torch.from_numpy(mine.actions))

        def act_alike(observations):
            actions = next(script).squeeze(-1)
            return actions, *model.policy.evaluate_actions(observations, actions)[:2]

        monkeypatch.setattr(model.policy, "forward", act_alike)
        monkeypatch.setattr(model, "train", lambda: None)
        model.learn(ENVS * LENGTH)
    for name in ("observations", "rewards", "log_probs", "values", "advantages", "returns"):
        expected = getattr(model.rollout_buffer, name)
        assert getattr(mine, name) == pytest.approx(expected, abs=1e-4), name
    returns = [episode["r"] for episode in model.ep_info_buffer]
    assert [info["episode"]["r"] for info in infos] == pytest.approx(returns)
    assert len(returns) == 2 * ENVS


def test_actions_are_drawn_as_the_policy_says(monkeypatch):
    bias = {"n_steps": 256, "action_bias": (0.0, 0.5, -2.0), "log_std_init": -1.0}
    with learner_for(ppo=bias) as learner:
        monkeypatch.setattr(learner.model, "train", lambda: None)
        learner.learn_round()
        actions = learner.model.rollout_buffer.actions.reshape(-1, 3)
    assert actions.mean(axis=0) == pytest.approx(bias["action_bias"], abs=0.05)
    assert actions.std(axis=0) == pytest.approx(np.exp(-1.0), rel=0.1)

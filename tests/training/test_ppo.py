"""PPO: where its rounds are played, what they give the learner, and what it makes of them."""

import threading
from contextlib import closing
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import product

import gymnasium as gym
import numpy as np
import psutil
import pytest
import torch
from scipy import stats
from stable_baselines3 import PPO

import railgrind
from railgrind.agents.policy import Policy
from railgrind.agents.runs.run_config import resolve
from railgrind.agents.training.learner import Learner
from railgrind.agents.training.ppo import OverlappedPPO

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


def in_step_with(ours, theirs, monkeypatch):
    """Ours takes in a whole round before it normalises any of it, and SB3 a step at a time.

    So SB3 gets our final statistics, whose `update` only records. Gives its own, still untouched.
    """
    untouched = {}
    for name in ("obs_rms", "ret_rms") if ours.norm_obs else ():
        untouched[name], final = getattr(theirs, name), deepcopy(getattr(ours, name))
        monkeypatch.setattr(final, "update", Recorder())
        setattr(theirs, name, final)
    return untouched


class Recorder(list):
    def __call__(self, batch):
        self.append(np.array(batch, np.float64))


@pytest.mark.parametrize(
    ("controls", "ppo"),
    [
        ("steer", {}),
        ("discrete", {}),
        ("steer", {"normalize_observations": False, "normalize_rewards": False}),
    ],
)
def test_the_buffer_is_the_one_that_sb3_would_fill(controls, ppo, monkeypatch):
    """Its own `collect_rollouts` takes the same actions in the same envs, time limits and all."""
    choices = {"train": {"controls": controls}, "ppo": ppo, "max_episode_steps": 6}
    with learner_for(**choices) as ours, learner_for(**choices) as theirs:
        own, normaliser = (each.model.get_vec_normalize_env() for each in (ours, theirs))
        for each in (own, normaliser) if own.norm_obs else ():  # as after earlier rounds
            each.obs_rms.update(np.random.default_rng(0).normal(0.3, 0.5, (50, 37)))
        as_played = deepcopy(own)
        monkeypatch.setattr(ours.model, "train", lambda: None)
        infos, _ = ours.learn_round()
        mine, model = ours.model.rollout_buffer, theirs.model
        untouched = in_step_with(own, normaliser, monkeypatch)
        script = iter(torch.from_numpy(mine.actions))

        def act_alike(observations):
            actions = next(script).squeeze(-1)
            seen = torch.from_numpy(as_played.normalize_obs(normaliser.get_original_obs()))
            log_probs = model.policy.get_distribution(seen).log_prob(actions)
            return actions, model.policy.predict_values(observations), log_probs

        monkeypatch.setattr(model.policy, "forward", act_alike)
        monkeypatch.setattr(model, "train", lambda: None)
        model.learn(ENVS * LENGTH)
    for name in ("observations", "rewards", "log_probs", "values", "advantages", "returns"):
        expected = getattr(model.rollout_buffer, name)
        assert getattr(mine, name) == pytest.approx(expected, abs=1e-4), name
    assert len(untouched) == (0 if ppo else 2)
    for name, statistics in untouched.items():
        final = getattr(normaliser, name)
        for batch in final.update[:LENGTH]:  # a round's last observation is the next one's first
            statistics.update(batch)
        assert statistics.count == pytest.approx(final.count)
        assert statistics.mean == pytest.approx(final.mean, abs=1e-6), name
        assert statistics.var == pytest.approx(final.var, abs=1e-6), name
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


def updated(train, bounds_coef=0.0, **choices):
    """The model after `train` on a first rollout, and its log."""
    ppo = choices.pop("ppo", {}) | {"bounds_coef": bounds_coef, "symmetric": False}
    with learner_for(train=choices, ppo=ppo) as learner:
        learner.model.train = partial(train, learner.model)
        return learner.model, learner.learn_round()[1]


@pytest.mark.parametrize(
    ("choices", "epochs"),
    [
        ({"ppo": {"ent_coef": 0.01, "batch_size": 21, "clip_range": 0.01}}, 2),
        ({"ppo": {"ent_coef": 0.01}, "controls": "discrete"}, 2),
        ({"ppo": {"target_kl": 1e-7}}, 1),
    ],
)
@pytest.mark.filterwarnings("ignore:You have specified a mini-batch size")
def test_without_symmetry_or_the_bounds_loss_an_update_is_sb3s(choices, epochs):
    (ours, log), (theirs, expected) = (
        updated(each.train, **choices) for each in (OverlappedPPO, PPO)
    )
    torch.testing.assert_close(ours.policy.state_dict(), theirs.policy.state_dict(), rtol=0, atol=0)
    assert log == pytest.approx(expected)
    assert log["train/n_updates"] == epochs


def test_the_bounds_loss_is_the_square_of_what_a_mean_action_has_beyond_a_half():
    """A new agent's mean action is its bias, to within its small last weights."""
    ppo = {"action_bias": (0.0, 0.9, -2.0), "batch_size": ENVS * LENGTH, "n_epochs": 1}
    (free, free_log), (bound, bound_log) = (
        updated(OverlappedPPO.train, weight, ppo=ppo | {"max_grad_norm": 1e9})
        for weight in (0.0, 0.3)
    )
    excess = np.array([0.0, 0.4, -1.5])
    added = bound_log["train/loss"] - free_log["train/loss"]
    assert added == pytest.approx(0.3 * excess @ excess, rel=0.01)
    slopes = bound.policy.action_net.bias.grad - free.policy.action_net.bias.grad
    assert slopes.numpy() == pytest.approx(0.3 * 2 * excess, abs=0.01)


def test_choices_are_played_as_often_as_the_loss_takes_them_to_be(monkeypatch):
    ppo = {"n_steps": 1024, "choices": (0, 3, 2), "action_bias": (0.0, 0.2, -0.2)}
    with learner_for(ppo=ppo | {"log_std_init": -0.5}) as learner:
        monkeypatch.setattr(learner.model, "train", lambda: None)
        learner.learn_round()
        buffer = learner.model.rollout_buffer
    actions, log_probs = buffer.actions.reshape(-1, 3), buffer.log_probs.ravel()
    chances = np.exp(log_probs - stats.norm.logpdf(actions[:, 0], scale=np.exp(-0.5)))
    for choice in product((-1, 0, 1), (-1, 1)):
        played = (actions[:, 1:] == choice).all(axis=1)
        assert played.mean() == pytest.approx(chances[played].mean(), abs=0.025)


def test_noise_with_a_memory_lasts_and_is_no_wider(monkeypatch):
    ppo = {"n_steps": 512, "noise_memory": (0.8, 0.0, 0.0), "log_std_init": -1.0}
    with learner_for(ppo=ppo) as learner:
        monkeypatch.setattr(learner.model, "train", lambda: None)
        learner.learn_round()
        actions = learner.model.rollout_buffer.actions
    lasting = [stats.pearsonr(each[1:].ravel(), each[:-1].ravel())[0] for each in actions.T[:2].mT]
    assert lasting == pytest.approx([0.8, 0.0], abs=0.06)
    assert actions[..., 0].std() == pytest.approx(np.exp(-1.0), rel=0.12)


@pytest.mark.parametrize("weight", [0.0, 0.5])
def test_the_actor_learns_values_only_if_asked(weight):
    """Its last layer is 0, so no other gradient reaches the hidden one."""
    ppo = {"actor_vf_coef": weight, "batch_size": ENVS * LENGTH, "n_epochs": 1}
    with learner_for(ppo=ppo) as learner:
        policy = learner.model.policy
        policy.action_net.weight.data.zero_()
        learner.learn_round()
    assert policy.mlp_extractor.policy_net[0].weight.grad.any() == bool(weight)


def test_a_multi_discrete_policy_is_symmetric_and_saved_as_it_acts():
    with learner_for(train={"controls": "multi_discrete"}, ppo={"learning_rate": 0.1}) as learner:
        learner.learn_round()
        model, policy = learner.model, Policy(learner.export())
    normaliser = model.get_vec_normalize_env()
    seen = np.random.default_rng(0).normal(size=(64, 37)).astype(np.float32)
    chosen = model.predict(seen, deterministic=True)[0]
    assert (policy(normaliser.unnormalize_obs(seen)) == chosen).all()
    order, signs = railgrind.get_task("Cornering").mirror_map()
    mirrored = model.predict(seen[:, order] * signs, deterministic=True)[0]
    assert (mirrored == chosen * (-1, 1, 1) + (6, 0, 0)).all()
    assert len(set(chosen[:, 0])) > 1


def test_an_agent_ignores_a_setting_that_never_varied(monkeypatch):
    monkeypatch.setattr("railgrind.agents.training.learner._ALL_SEEN_BY", 0)
    with learner_for(train={"env": "HillRace"}, ppo={"n_steps": 1024}) as learner:
        learner.learn_round()
        policy = Policy(learner.export())
    usual, heavier = (
        gym.make(policy.env_id, config={"physics": {"gravity": gravity}}).reset(seed=0)[0]
        for gravity in (9.8, 9.81)
    )
    assert (usual != heavier).any()
    assert policy(usual) == pytest.approx(policy(heavier), abs=1e-7)

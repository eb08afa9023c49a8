"""Short real runs, in this process."""

import csv
import signal
import tomllib

import gymnasium as gym
import numpy as np
import pytest
import torch
from mishaps import series
from stable_baselines3 import PPO
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from railgrind import Config, load_policy
from railgrind.agents.evaluation.episodes import episodes_of_run
from railgrind.agents.policy import Policy
from railgrind.agents.runs.folder import Run
from railgrind.agents.runs.run_config import resolve
from railgrind.agents.sb3 import make_sb3_vec_env
from railgrind.agents.training.learner import Learner
from railgrind.agents.training.loop import train

SMALL = {"n_envs": 8, "batch_size": 64, "net_arch": (16, 16)}
SMALL_OFF_POLICY = SMALL | {"learning_starts": 1800, "buffer_size": 1600, "gradient_steps": 1}


def brief(steps=1024, **choices):
    return resolve(
        {"train": {"env": "Cornering", "steps": steps, "validation_episodes": 1, **choices}},
        {"ppo": SMALL | {"n_steps": 32}, "sac": SMALL_OFF_POLICY, "dqn": SMALL_OFF_POLICY},
    )


def learner_for(settings):
    env = make_sb3_vec_env(settings.train.env, settings.learning.n_envs, **settings.env_keywords)
    return Learner(settings, env)


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("learned")
    choices = {"env": "Cornering", "steps": 100_000, "validation_episodes": 16}
    ppo = {"n_envs": 32, "batch_size": 256, "validate_every": 50_000}
    return folder, train(resolve({"train": choices, "ppo": ppo}), folder)


def test_ppo_improves(learned):
    _, returns = series(learned[1], "rollout/ep_rew_mean")
    assert np.mean(returns[-5:]) > np.mean(returns[:5]) + 10
    assert learned[1].best["validation/success_rate"] >= 0.5


def test_the_folder_holds_the_whole_run(learned):
    folder, history = learned
    manifest = tomllib.loads((folder / "run.toml").read_text())
    assert manifest["versions"]["torch"].split("+")[0] == torch.__version__.split("+")[0]
    assert Run(folder).settings().ppo.n_envs == 32
    assert (folder / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert (folder / "policy.onnx").read_bytes() == (folder / "checkpoints/best.onnx").read_bytes()
    assert PPO.load(folder / "checkpoints/best.zip").num_timesteps == history.best["steps"]
    with (folder / "progress.csv").open() as file:
        assert int(list(csv.DictReader(file))[-1]["steps"]) == 100_000
    tags = EventAccumulator(str(folder / "tensorboard")).Reload().Tags()["scalars"]
    assert {f"reward/{term}" for term in Config().reward.model_dump()} <= set(tags)


def test_reward_terms_add_up_to_the_return(learned):
    row = next(row for row in reversed(learned[1].rows) if "rollout/ep_rew_mean" in row)
    terms = sum(value for name, value in row.items() if name.startswith("reward/"))
    assert terms == pytest.approx(row["rollout/ep_rew_mean"], abs=1e-3)


def test_episodes_depend_on_their_seed_alone(learned):
    policy = load_policy(learned[0])
    together = list(episodes_of_run(policy, 5, seed=10).drive(policy))
    assert list(episodes_of_run(policy, 3, seed=12).drive(policy, batch=2)) == together[2:]
    assert len({episode.time for episode in together}) > 1


@pytest.mark.parametrize(
    ("env_id", "keywords", "cause"),
    [
        ("railgrind/RailGrind-v0", {}, "trained on railgrind/Cornering-v0"),
        ("railgrind/Cornering-v0", {"controls": "stick"}, "controls='steer', not 'stick'"),
        ("railgrind/Cornering-v0", {"action_repeat": 2}, "action_repeat=4, not 2"),
    ],
)
def test_a_policy_refuses_an_env_that_it_does_not_fit(learned, env_id, keywords, cause):
    policy = load_policy(learned[0] / "policy.onnx")
    with gym.make(policy.env_id, **policy.env_keywords) as env:
        policy.check(env)
        assert env.action_space.contains(policy(env.reset(seed=0)[0]))
    with gym.make(env_id, **keywords) as env, pytest.raises(ValueError, match=cause):
        policy.check(env)
    with pytest.raises(ValueError, match=r"not an array of shape \(3,\)"):
        policy(np.zeros(3))


@pytest.mark.parametrize("activation", ["tanh", "relu", "silu"])
def test_each_activation_is_exported(activation):
    learner = learner_for(resolve(brief().as_layer(), {"ppo": {"activation": activation}}))
    learner.learn_round()
    normaliser = learner.model.get_vec_normalize_env()
    observations = normaliser.venv.reset()
    expected, _ = learner.model.predict(normaliser.normalize_obs(observations), deterministic=True)
    assert Policy(learner.export())(observations) == pytest.approx(expected, abs=1e-6)


def test_the_same_seed_gives_the_same_policy(tmp_path):
    for name, seed in (("first", 1), ("again", 1), ("other", 2)):
        train(brief(seed=seed), tmp_path / name)
    first, again, other = (tmp_path / name / "policy.onnx" for name in ("first", "again", "other"))
    assert first.read_bytes() == again.read_bytes()
    observation = np.zeros(load_policy(first).shape)
    assert not np.array_equal(load_policy(first)(observation), load_policy(other)(observation))


@pytest.mark.parametrize(
    "choices", [{"algo": "ppo"}, {"controls": "discrete"}, {"algo": "sac"}, {"algo": "dqn"}]
)
def test_the_export_and_a_checkpoint_both_hold_the_learner(tmp_path, choices):
    settings = brief(8192, **choices)
    learner, restored = learner_for(settings), learner_for(settings)
    learner.learn_round()
    model, normaliser = learner.model, learner.model.get_vec_normalize_env()
    # Some far outside what was seen, so that clipping counts.
    observations = normaliser.venv.reset() * np.linspace(1, 30, 8, dtype=np.float32)[:, None]
    expected, _ = model.predict(normaliser.normalize_obs(observations), deterministic=True)
    assert Policy(learner.export())(observations) == pytest.approx(expected, abs=1e-5)

    learner.save(tmp_path / "saved.zip", {"note": 1}, with_replay=True)
    assert restored.restore(tmp_path / "saved.zip") == {"note": 1}
    assert restored.export() == learner.export()
    for name, state in model.get_parameters().items():
        again = restored.model.get_parameters()[name]
        torch.testing.assert_close(again.get("state", again), state.get("state", state))
    assert restored.model.get_vec_normalize_env().obs_rms.count == normaliser.obs_rms.count
    if settings.train.algo != "ppo":
        replay = restored.model.replay_buffer
        assert (replay.full, replay.pos) == (True, model.replay_buffer.pos)
        assert np.array_equal(replay.observations, model.replay_buffer.observations)
    if settings.train.algo == "sac":
        assert restored.model.log_ent_coef == model.log_ent_coef
    restored.learn_round()
    assert restored.steps == 2 * learner.steps


@pytest.mark.usefixtures("spare_workers")
def test_workers_change_nothing_but_the_speed(tmp_path):
    alone, shared = (train(brief(workers=n), tmp_path / str(n)) for n in (1, 2))
    assert shared == alone


@pytest.mark.usefixtures("drawn_curves")
def test_ctrl_c_saves_and_the_schedule_goes_on(tmp_path):
    def interrupt(row):
        if row["steps"] == 512:
            signal.raise_signal(signal.SIGINT)

    settings = brief(1000)
    with pytest.raises(KeyboardInterrupt):
        train(settings, tmp_path, on_progress=interrupt)
    assert (tmp_path / "curves.png").read_bytes().startswith(b"\x89PNG")
    later = []
    history = train(settings, tmp_path, on_progress=later.append)
    steps, rates = series(history, "train/learning_rate")
    assert later[0]["steps"] == 768
    assert steps == [256, 512, 768, 1000]
    first, last = settings.ppo.learning_rate, settings.ppo.final_learning_rate
    assert rates == pytest.approx(np.interp([0, 256, 512, 768], [0, 1000], [first, last]))


def test_a_run_is_never_overwritten(tmp_path):
    train(brief(), tmp_path)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    with pytest.raises(ValueError, match="holds a run"):
        train(brief(), tmp_path, resume=False)
    with pytest.raises(ValueError, match=r"trained with train\.seed = 0"):
        train(brief(seed=1), tmp_path)
    with pytest.raises(ValueError, match="1,024 steps already"):
        train(brief(512), tmp_path)
    with pytest.raises(ValueError, match="not empty"):
        train(brief(), tmp_path / "checkpoints")
    with Run(tmp_path).writing(), pytest.raises(ValueError, match="another process"):
        train(brief(2048), tmp_path)
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

"""A checkpoint in the hands of Stable-Baselines3 alone, and on other versions and devices."""

import subprocess
import sys

import numpy as np
import pytest
from stable_baselines3 import PPO
from torch.utils._python_dispatch import TorchDispatchMode

import railgrind
from railgrind.agents.policy import Policy
from railgrind.agents.runs.run_config import resolve
from railgrind.agents.training.learner import Learner

SMALL = {"n_envs": 8, "batch_size": 64, "net_arch": (16, 16)}
KINDS = {
    "PPO": {"algo": "ppo"},
    "PPO-discrete": {"controls": "discrete"},
    "SAC": {"algo": "sac"},
    "DQN": {"algo": "dqn"},
}
WITHOUT_RAILGRIND = """
import sys, warnings
import numpy as np
import stable_baselines3

sys.modules["railgrind"] = None
warnings.filterwarnings("error", "Could not deserialize")
for name in sys.argv[1:]:
    model = getattr(stable_baselines3, name[:3]).load(name, device="cpu")
    np.save(f"{name}-actions", model.predict(np.load(f"{name}.npy"), deterministic=True)[0])
"""


def learner_for(**choices):
    off_policy = SMALL | {"learning_starts": 1900, "buffer_size": 2048, "gradient_steps": 1}
    tables = {"ppo": SMALL, "sac": off_policy, "dqn": off_policy}
    settings = resolve({"train": {"env": "Cornering", **choices}, **tables})
    return Learner(settings, railgrind.make_sb3_vec_env("Cornering", 8, **settings.env_keywords))


def test_sb3_loads_a_checkpoint_without_railgrind_and_it_acts_as_the_policy(tmp_path):
    expected = {}
    for name, choices in KINDS.items():
        learner = learner_for(**choices)
        learner.learn_round()
        learner.save(tmp_path / f"{name}.zip", {}, with_replay=False)
        seen = learner.model.get_vec_normalize_env().venv.reset().repeat(8, axis=0)
        seen *= np.linspace(1, 30, len(seen), dtype=np.float32)[:, None]  # so that clipping counts
        np.save(tmp_path / name, seen)
        expected[name] = Policy(learner.export())(seen)
    subprocess.run([sys.executable, "-c", WITHOUT_RAILGRIND, *KINDS], cwd=tmp_path, check=True)
    for name, actions in expected.items():
        assert np.load(tmp_path / f"{name}-actions.npy") == pytest.approx(actions, abs=1e-5), name


def test_a_loaded_checkpoint_learns_on_and_is_exported(tmp_path):
    learner, envs = learner_for(), railgrind.make_sb3_vec_env("Cornering", 8)
    envs.seed(0)
    learner.learn_round()
    learner.save(tmp_path / "saved.zip", {}, with_replay=False)
    model, seen = PPO.load(tmp_path / "saved.zip", envs), envs.reset()
    before = model.predict(seen, deterministic=True)[0]
    railgrind.export_policy(model.learn(256), "Cornering", tmp_path / "policy.onnx")
    after = railgrind.load_policy(tmp_path / "policy.onnx")(seen)
    assert 0 < np.abs(after - before).max() < 0.5


def test_a_counter_that_sb3_renames_is_not_dropped_in_silence(tmp_path):
    learner = learner_for()
    del learner.model._n_updates
    with pytest.raises(AttributeError, match="_n_updates"):
        learner.save(tmp_path / "saved.zip", {}, with_replay=False)


def test_learning_does_without_the_operator_that_mps_lacks():
    class Watching(TorchDispatchMode):
        def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
            used.add(operator.overloadpacket.__name__)
            return operator(*args, **kwargs or {})

    used = set()
    with Watching():
        learner_for().learn_round()
    assert "addmm" in used
    assert "take" not in used

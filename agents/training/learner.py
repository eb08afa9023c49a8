"""One Stable-Baselines3 model, trained a round at a time and saved whole."""

import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import DQN, SAC
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.utils import ConstantSchedule, LinearSchedule, get_device
from stable_baselines3.common.vec_env import VecEnv, VecNormalize, VecTransposeImage

from railgrind.agents.export.networks import as_onnx
from railgrind.agents.policy import Policy
from railgrind.agents.runs.folder import fixed_differences
from railgrind.agents.runs.head_start import read_head_start
from railgrind.agents.runs.hyperparameters import Dqn, Learning, OffPolicy, Ppo, Sac
from railgrind.agents.runs.run_config import RunConfig, resolve_stored
from railgrind.agents.sb3_adapter import Sb3VecEnv
from railgrind.agents.training.checkpoint import (
    Checkpoint,
    UnusableCheckpoint,
    read_checkpoint,
    write_checkpoint,
)
from railgrind.agents.training.collector import Collector
from railgrind.agents.training.constant_inputs import ignore_constant_inputs
from railgrind.agents.training.grafting import check_graft, graft
from railgrind.agents.training.lessons import Coach, Lesson, Weaknesses
from railgrind.agents.training.ppo import Additions, OverlappedPPO
from railgrind.agents.training.self_play import Pool
from railgrind.agents.training.soap import Soap
from railgrind.agents.training.symmetry import Mirror
from railgrind.common.errors import InputError
from railgrind.envs.episodes.infos import Info
from railgrind.envs.inference.runner import Runner
from railgrind.envs.options.keywords import read_keywords

_OFF_POLICY_ROUND = 2048  # steps
_ALL_SEEN_BY = 100_000  # steps, after which an element that has not varied counts as constant
_PICTURE_FEATURES = 128
_ACTIVATIONS = {"tanh": torch.nn.Tanh, "relu": torch.nn.ReLU, "silu": torch.nn.SiLU}
_OUR_OWN = {*Learning.model_fields, "action_bias", "learn_ent_coef"}
_OUR_OWN |= {"log_std_init", "optimizer", "symmetric", *Additions._fields}
_REPLAY = ("observations", "next_observations", "actions", "rewards", "dones", "timeouts")


class Learner:
    def __init__(
        self, settings: RunConfig, env: Sb3VecEnv, given_courses: bool = False, apart: bool = False
    ) -> None:
        """With `apart`, PPO's envs move to a process of their own. The result is the same."""
        device = _usable_device(settings.train.device)
        torch.set_num_threads(settings.train.threads)
        torch.distributions.Distribution.set_default_validate_args(False)
        self._settings = self._restored_settings = settings
        learning = settings.learning
        self._normaliser = VecNormalize(
            VecTransposeImage(env) if is_image_space(env.observation_space) else env,
            norm_obs=learning.normalize_observations,
            norm_reward=learning.normalize_rewards,
            gamma=learning.gamma,
        )
        self._pool, self._coach = Pool(settings.self_play), Coach(env.envs)
        self._weaknesses = Weaknesses(env.envs.unwrapped.keywords.practice)  # type: ignore[attr-defined]
        # First, so that its process starts up while torch does.
        self._collector = Collector(env.envs, apart and isinstance(learning, Ppo))
        self.model = _build(learning, self._normaliser, self._collector, self._seed(0), device)
        # Given courses may all turn one way. Their normalised observations are then no mirror
        # images of each other, and a tied network could not even hold a steady turn.
        if isinstance(learning, Ppo) and learning.symmetric and not given_courses:
            assert isinstance(self.model, OverlappedPPO)
            self.model.symmetry.tie_actor_critic(self.model.policy, _mirror_of(settings))
        self.model.set_logger(Logger(None, []))

    @property
    def steps(self) -> int:
        return self.model.num_timesteps

    @property
    def finished(self) -> bool:
        """Whether one more step of every env would pass the run's total."""
        return self.steps + self.model.n_envs > self._settings.train.steps

    def learn_round(self) -> tuple[list[Info], dict[str, float]]:
        """Collect and learn a little. Gives the ended episodes' infos and the algorithm's log."""
        model, learning, total = self.model, self._settings.learning, self._settings.train.steps
        # SB3 would stretch its schedules over this one call, so they are set from the whole run.
        remaining = 1.0 - self.steps / total
        rate = LinearSchedule(learning.learning_rate, learning.final_learning_rate, 1.0)
        model.lr_schedule = ConstantSchedule(rate(remaining))
        left = (total - self.steps) // model.n_envs  # steps of each env
        opponents = self._pool.at(self.steps, self.export) if self._settings.is_race else ()
        lesson = Lesson(opponents, self._weaknesses.weights())
        if isinstance(learning, Ppo):
            assert isinstance(model, OverlappedPPO)
            model.share_left, length = remaining, min(learning.n_steps, left)
            following = min(learning.n_steps, left - length)
            infos = model.learn_round(length, following, self._seed(self.steps), lesson)
        else:
            self._coach.prepare(lesson)
            length = min(max(_OFF_POLICY_ROUND // model.n_envs, 1), left)
            infos = self._learn_off_policy(learning, length, remaining)
        self._weaknesses.note(infos)
        if self.steps >= _ALL_SEEN_BY:
            ignore_constant_inputs(model)
        log = {name: float(value) for name, value in model.logger.name_to_value.items()}
        model.logger.dump()
        return infos, log

    def begin_from(self, source: str) -> None:
        """Take over the actor of a saved policy."""
        start, train, model = read_head_start(source), self._settings.train, self.model
        names = read_keywords(train.env, **self._settings.env_keywords).observation_names
        assert isinstance(model, OverlappedPPO)
        try:
            if start.policy.observed is None:  # its task tells what it observes
                start = start._replace(policy=Policy(start.policy.model))
            policy = start.policy
            sensor = policy.settings.get("train", {}).get("observation", "features")
            found = {"controls": policy.controls, "action_repeat": policy.action_repeat}
            for name, theirs in (found | {"observation": sensor}).items():
                if theirs != getattr(train, name):
                    raise InputError(f"it was trained with train.{name} = {theirs!r}")
            graft(model, start, names)
            check_graft(Runner(self.export()), start, names)
        except InputError as error:
            raise InputError(f"train.init_from: {source}: {error}") from None
        model.symmetry.drop_unless_kept()

    def close(self) -> None:
        self._collector.close()

    def export(self) -> bytes:
        return as_onnx(self.model, self._normaliser, self._settings.as_layer())

    def export_as_restored(self) -> bytes:
        """Right after `restore`, the same bytes as `export` gave when the checkpoint was saved."""
        return as_onnx(self.model, self._normaliser, self._restored_settings.as_layer())

    def save(self, path: Path, notes: dict[str, Any], *, with_replay: bool) -> None:
        """Write SB3's own archive, with the normalisation and the caller's `notes` added."""
        arrays = {
            "normalisation": {
                f"{name}_{field}": getattr(statistics, field)
                for name, statistics in self._statistics()
                for field in ("mean", "var", "count")
            }
        }
        if self._settings.is_race:
            arrays["pool"] = self._pool.as_arrays()
        if with_replay and (replay := self._replay) is not None:
            rows = {name: getattr(replay, name)[: replay.size()] for name in _REPLAY}
            arrays["replay"] = rows | {"pos": replay.pos}
        counters = {name: getattr(self.model, name) for name in self._counters()}
        state = {"counters": counters, "notes": notes, "settings": self._settings.as_toml()}
        write_checkpoint(path, self.model, state, arrays)

    def restore(self, path: Path) -> dict[str, Any]:
        """Go on from a checkpoint, with fresh episodes. Gives its notes."""
        checkpoint = read_checkpoint(path)
        try:
            saved = checkpoint.state.get("settings")  # the first release kept none
            settings = resolve_stored(tomllib.loads(saved)) if saved else self._settings
            change = next(fixed_differences(settings, self._settings), None)
            if change is None:
                self.take(checkpoint)
                self._restored_settings = settings
                return dict(checkpoint.state["notes"])
        except (ValueError, LookupError, RuntimeError, TypeError, AttributeError):
            raise UnusableCheckpoint(f"{path.name} does not fit the run's settings") from None
        key, kept, asked = change
        raise InputError(
            f"{path} was trained with {key} = {kept!r}, but the run's settings.toml gives "
            f"{asked!r}; put back whichever file was changed"
        )

    @property
    def _replay(self) -> Any:
        return getattr(self.model, "replay_buffer", None)

    def _learn_off_policy(self, learning: OffPolicy, length: int, remaining: float) -> list[Info]:
        model: Any = self.model
        if isinstance(model, DQN):
            ends = (model.exploration_initial_eps, model.exploration_final_eps)
            model.exploration_rate = LinearSchedule(*ends, model.exploration_fraction)(remaining)
            model.exploration_schedule = ConstantSchedule(model.exploration_rate)
        model.gradient_steps = 0 if self._lacks_replay(learning) else learning.gradient_steps
        ended = _EndedEpisodes()
        model.learn(length * model.n_envs, ended, log_interval=None, reset_num_timesteps=False)
        return ended.infos

    def _lacks_replay(self, learning: OffPolicy) -> bool:
        """After a checkpoint without a buffer, learning from the first few steps would overfit."""
        wanted = min(learning.learning_starts, self.steps)
        return not self._replay.full and self._replay.pos * self.model.n_envs < wanted

    def take(self, checkpoint: Checkpoint) -> None:
        """Go on from a checkpoint of the same network, whatever it was trained on."""
        tensors, arrays = checkpoint.tensors, checkpoint.arrays["normalisation"]
        # The model says what it needs: no name in the file may choose an attribute.
        self.model.set_parameters({name: tensors[name] for name in self.model.get_parameters()})
        for name in self.model._get_torch_save_params()[1]:
            getattr(self.model, name).data.copy_(tensors["pytorch_variables"][name].data)
        for name in self._counters():
            setattr(self.model, name, int(checkpoint.state["counters"][name]))
        for name, statistics in self._statistics():
            statistics.mean, statistics.var = arrays[f"{name}_mean"], arrays[f"{name}_var"]
            statistics.count = arrays[f"{name}_count"][()]
        if isinstance(self.model, OverlappedPPO):
            self.model.symmetry.drop_unless_kept()  # as it was when it began from a policy
        self._pool.take(checkpoint.arrays.get("pool", {}))
        if self._replay is not None:
            self._replay.reset()
            if "replay" in checkpoint.arrays:
                self._restore_replay(checkpoint.arrays["replay"])
        self.model.set_random_seed(self._seed(self.steps))

    def _restore_replay(self, arrays: dict[str, Any]) -> None:
        replay = self._replay
        for name in _REPLAY:
            getattr(replay, name)[: len(arrays[name])] = arrays[name]
        replay.pos, replay.full = int(arrays["pos"]), len(arrays["dones"]) == replay.buffer_size
        # The episodes under way are cut off here, so that no return runs on into the new ones.
        last = replay.pos - 1
        replay.timeouts[last, replay.dones[last] == 0] = 1.0
        replay.dones[last] = 1.0

    def _seed(self, steps: int) -> int:
        """Hashed, since env `i` gets seed + i and runs with nearby seeds must share no courses."""
        return int(np.random.SeedSequence([self._settings.train.seed, steps]).generate_state(1)[0])

    def _counters(self) -> list[str]:
        """If SB3 renames one, saving fails, where a resumed run would lose it in silence."""
        names = ["num_timesteps", "_episode_num", "_n_updates"]
        return names + ["_n_calls"] * isinstance(self.model, DQN)

    def _statistics(self) -> Iterator[tuple[str, Any]]:
        if self._normaliser.norm_obs:
            yield "observation", self._normaliser.obs_rms
        yield "return", self._normaliser.ret_rms


class _EndedEpisodes(BaseCallback):
    def __init__(self) -> None:
        super().__init__()
        self.infos: list[Info] = []

    def _on_step(self) -> bool:
        self.infos += [self.locals["infos"][i] for i in self.locals["dones"].nonzero()[0]]
        return True


def _usable_device(name: str) -> torch.device:
    """SB3 would fall back on the CPU without a word."""
    try:
        device = get_device() if name == "auto" else torch.device(name)
        torch.ones(1, device=device).cpu()
    except Exception as error:  # each of torch's back ends refuses in a way of its own
        cause = str(error).partition("\n")[0].partition(". ")[0]
        raise InputError(f"train.device: torch cannot use {name!r:.60}: {cause:.200}") from None
    return torch.device("cpu") if device.type == "cpu" else device  # SB3 takes cpu:0 for a GPU


def _build(
    learning: Ppo | Sac | Dqn,
    env: VecNormalize,
    collector: Collector,
    seed: int,
    device: torch.device,
) -> OverlappedPPO | SAC | DQN:
    network: dict[str, Any] = {
        "net_arch": list(learning.net_arch),
        "activation_fn": _ACTIVATIONS[learning.activation],
        "optimizer_kwargs": {"eps": 1e-5, "fused": True},
    }
    kind = "CnnPolicy" if is_image_space(env.observation_space) else "MlpPolicy"
    if kind == "CnnPolicy":
        network["features_extractor_kwargs"] = {"features_dim": _PICTURE_FEATURES}
        if learning.normalize_observations:
            raise InputError("normalize_observations must be false with pixels")
    keywords = learning.model_dump(exclude=_OUR_OWN - {"learning_rate", "gamma"})
    keywords |= {"policy_kwargs": network, "seed": seed, "device": device}
    if isinstance(learning, Dqn):
        return DQN(kind, env, train_freq=1, **keywords)
    if isinstance(learning, Sac):
        if learning.learn_ent_coef:
            keywords["ent_coef"] = f"auto_{learning.ent_coef}"
        sac = SAC(kind, env, **keywords)
        _set_bias(sac.actor.mu, learning.action_bias, env)
        return sac
    network["log_std_init"] = learning.log_std_init
    if learning.optimizer == "soap":
        network |= {"optimizer_class": Soap, "optimizer_kwargs": {}}
    elements = env.action_space.shape[0] if isinstance(env.action_space, spaces.Box) else 0
    for name in ("choices", "noise_memory"):
        if len(getattr(learning, name)) not in (0, elements):
            raise InputError(f"ppo.{name} needs one number for each element of a continuous action")
    additions = Additions(*(getattr(learning, name) for name in Additions._fields))
    ppo = OverlappedPPO(kind, env, collector, additions, **keywords)
    _set_bias(ppo.policy.action_net, learning.action_bias, env)
    return ppo


def _mirror_of(settings: RunConfig) -> Mirror:
    keywords = read_keywords(settings.train.env, **settings.env_keywords)
    if settings.train.controls not in ("steer", "multi_discrete"):
        raise InputError('ppo.symmetric needs the "steer" or the "multi_discrete" controls')
    if not keywords.observations:
        raise InputError("ppo.symmetric cannot be on with pixels")
    try:
        return Mirror(*map(torch.tensor, keywords.task.mirror_map(keywords.observations)))
    except InputError as error:
        raise InputError(f"ppo.symmetric cannot be on: {error}") from None


def _set_bias(layer: Any, bias: tuple[float, ...], env: VecEnv) -> None:
    if not bias:
        return
    if len(bias) != len(layer.bias):
        kind = "elements" if isinstance(env.action_space, spaces.Box) else "choices"
        raise InputError(
            f"action_bias: has {len(bias)} numbers for {len(layer.bias)} action {kind}"
        )
    layer.bias.data.copy_(torch.tensor(bias))

"""Playing a round of steps for PPO, in a process of its own if there is a core to spare.

Nothing here needs torch, so that process starts quickly and spends its time on the envs.
"""

import pickle
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from railgrind.agents.training.choices import Choices, draw, pick
from railgrind.agents.training.lessons import Coach, Lesson
from railgrind.common.errors import WorkerError
from railgrind.common.worker import Worker
from railgrind.envs.episodes.infos import Info, info_of
from railgrind.envs.inference.onnx_files import open_session
from railgrind.envs.inference.runner import Array
from railgrind.envs.terms.blocks import Observations
from railgrind.envs.validation import VectorServerValidation


class Request(NamedTuple):
    actor: bytes  # ONNX, from raw observations to the mean action or to the logits
    spread: Array | None  # the standard deviation of each element of a continuous action
    choices: Choices
    noise_memory: tuple[float, ...]
    length: int  # steps of each env
    seed: int | None  # starts the episodes and the noise afresh
    lesson: Lesson


class Rollout(NamedTuple):
    """The arrays are indexed by step, then by env."""

    observations: Observations  # raw, with one more step: where the envs stand now
    actions: Array  # as drawn, before any clipping
    outputs: Array  # the actor's
    rewards: Array
    dones: NDArray[np.bool_]
    cut_short: dict[tuple[int, int], Observations]  # the last one of each truncated episode
    infos: list[Info]  # the last one of each episode that ended


class RolloutPlayer:
    """Steps envs that reset in the same step, with actions drawn round an actor's."""

    def __init__(self, envs: VectorServerValidation) -> None:
        self._envs, self._coach = envs, Coach(envs)

    def play(self, request: Request) -> Rollout:
        envs, session = self._envs, open_session(request.actor)
        self._coach.prepare(request.lesson)
        if request.seed is not None:
            self._observations = envs.reset(seed=request.seed)[0]
            self._noise = np.random.default_rng([request.seed, 1])  # unlike the first env's stream
            self._drift: Array = np.zeros((), np.float32)
            self._returns, self._lengths = np.zeros(envs.num_envs), np.zeros(envs.num_envs, int)
        steps, cut_short, infos = [], {}, []
        for step in range(request.length):
            seen = self._observations
            (outputs,) = session.run(None, {"observation": np.asarray(seen, np.float32)})
            drawn, actions = self._draw(outputs, request)
            self._observations, rewards, terminated, truncated, batched = envs.step(actions)
            dones = terminated | truncated
            steps.append((seen, drawn, outputs, rewards, dones))
            self._returns += rewards
            self._lengths += 1
            for env in dones.nonzero()[0].tolist():
                episode = {"r": float(self._returns[env]), "l": int(self._lengths[env])}
                infos.append(info_of(batched["final_info"], env) | {"episode": episode})
                self._returns[env], self._lengths[env] = 0.0, 0
                if not terminated[env]:
                    cut_short[step, env] = batched["final_obs"][env]
        observed, *others = zip(*steps, strict=True)
        drawn, outputs, rewards, dones = map(np.stack, others)
        observations = np.stack([*observed, self._observations])
        return Rollout(observations, drawn, outputs, rewards, dones, cut_short, infos)

    def _draw(self, outputs: Array, request: Request) -> tuple[Array, Array]:
        """The actions as they are learned from, and as the envs take them."""
        space = self._envs.single_action_space
        if request.spread is not None:
            fresh = self._noise.standard_normal(outputs.shape, np.float32)
            kept = np.array(request.noise_memory or 0.0, np.float32)
            self._drift = kept * self._drift + np.sqrt(1 - kept**2) * fresh
            drawn = draw(outputs, request.spread, request.choices, self._drift)
            return drawn, drawn.clip(-1.0, 1.0)
        if isinstance(space, spaces.MultiDiscrete):
            groups = np.hsplit(outputs, space.nvec.cumsum()[:-1])
            picked = np.column_stack([pick(group, self._noise) for group in groups])
        else:
            picked = pick(outputs, self._noise)
        return picked, picked


class Collector:
    """Each `start` has one `result`, which is the same wherever the round is played."""

    def __init__(self, envs: VectorServerValidation, apart: bool) -> None:
        """With `apart`, a copy of the envs plays in another process, if they can be copied."""
        self._envs, self._player = envs, RolloutPlayer(envs)
        self._worker = _worker_for(envs) if apart else None
        self._arriving = self._worker is not None

    def start(self, request: Request) -> None:
        self._request = request
        if self._arriving:
            self._await_arrival()
        if self._worker is not None:
            self._worker.send("play", request)

    def result(self) -> Rollout:
        if self._worker is None:
            return self._player.play(self._request)
        rollout: Rollout = self._worker.receive()
        return rollout

    def close(self) -> None:
        if self._worker is not None:
            self._worker.stop()
        self._worker, self._arriving = None, False

    def _await_arrival(self) -> None:
        assert self._worker is not None
        self._arriving = False
        try:
            self._worker.receive()
        except WorkerError:
            raise
        except Exception:  # a user's task needs a module that only this process can import
            self.close()
        else:
            self._envs.close()


def _worker_for(envs: VectorServerValidation) -> Worker | None:
    try:
        copy = pickle.dumps(envs, pickle.HIGHEST_PROTOCOL)
    except Exception:  # a user's task holds something like an open file, which may raise anything
        return None
    worker = Worker()
    worker.send(_player_of, copy)
    return worker


def _player_of(copy: bytes) -> Any:
    return RolloutPlayer(pickle.loads(copy))

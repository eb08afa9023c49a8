"""The loops that the benchmark times. Each `run` takes about that many env steps."""

import importlib
import pickle
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from time import perf_counter
from typing import Any, Self

import gymnasium as gym
import numpy as np
import pybullet

from railgrind.agents.runs.run_config import resolve
from railgrind.agents.sb3 import make_sb3_vec_env
from railgrind.cli.bench.timing import Timing, Workload
from railgrind.common.worker import Worker
from railgrind.controllers.settings import Physics
from railgrind.envs.episodes.snapshots import EpisodeState, Snapshot, joined
from railgrind.envs.registry import get_task, register
from railgrind.envs.terms.term import Reward
from railgrind.envs.validation import ServerValidation, VectorServerValidation

ENV_ID = "railgrind/GrindRace-v0"
HILL_RACE = "railgrind/HillRace-v0"
HOPPER_MODULE = "pybullet_envs_gymnasium"
ENVPOOL_MODULE = "envpool"

_SPHERES, _TICKS = 64, 4
_POOLED_HOPPERS = 64
_MOMENT_INTERVAL = 3  # steps
_PHYSICS = Physics()

Driver = Callable[[Any], Any]


class BareLoop:
    """Bullet's own cost: write, step and read spheres that slide side by side on a plane."""

    def __init__(self) -> None:
        client = self._client = pybullet.connect(pybullet.DIRECT)
        pybullet.setGravity(0, 0, -_PHYSICS.gravity, client)
        pybullet.setTimeStep(_PHYSICS.dt, client)
        here = {"physicsClientId": client}
        plane = pybullet.createCollisionShape(pybullet.GEOM_PLANE, **here)
        sphere = pybullet.createCollisionShape(pybullet.GEOM_SPHERE, _PHYSICS.radius, **here)
        pybullet.createMultiBody(0, plane, useMaximalCoordinates=True, **here)
        self._bodies = [
            pybullet.createMultiBody(
                1, sphere, -1, (0, 3 * row, _PHYSICS.radius), useMaximalCoordinates=True, **here
            )
            for row in range(_SPHERES)
        ]
        for body in self._bodies:  # frictionless, like the character
            pybullet.changeDynamics(body, -1, lateralFriction=0, **here)

    def run(self, steps: int) -> Timing:
        bodies, clients, rounds = self._bodies, [self._client] * _SPHERES, steps // _SPHERES
        linear, angular = [(10.0, 0.0, 0.0)] * _SPHERES, [(0.0, 0.0, 0.0)] * _SPHERES
        began = perf_counter()
        for _ in range(rounds * _TICKS):  # the loops over bodies stay in C, and keep nothing
            deque(map(pybullet.resetBaseVelocity, bodies, linear, angular, clients), 0)
            pybullet.stepSimulation(self._client)
            deque(map(pybullet.getBasePositionAndOrientation, bodies, clients), 0)
            deque(map(pybullet.getBaseVelocity, bodies, clients), 0)
        return Timing(rounds * _SPHERES, perf_counter() - began)

    def close(self) -> None:
        pybullet.disconnect(self._client)


class SingleEnv:
    """An env from `gym.make`. Its steps and resets are timed, and the driver is not."""

    def __init__(self, env: gym.Env[Any, Any], driver: Driver) -> None:
        self._env, self._driver = env, driver
        self._observation, _ = env.reset(seed=0)

    def run(self, steps: int) -> Timing:
        env, observation, seconds, resets = self._env, self._observation, 0.0, 0
        for _ in range(steps):
            action = self._driver(observation)
            began = perf_counter()
            observation, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                observation, _ = env.reset()
                resets += 1
            seconds += perf_counter() - began
        self._observation = observation
        return Timing(steps, seconds, resets)

    def close(self) -> None:
        self._env.close()


def our_single_env(driver: Driver) -> SingleEnv:
    return SingleEnv(ServerValidation(gym.make(ENV_ID)), driver)


class Peer:
    """Another project's env. It has a process to itself, since it may print on stdout from C."""

    def __init__(self, build: Callable[[], Workload]) -> None:
        self._worker = Worker()
        self._worker.call(build)

    def run(self, steps: int) -> Timing:
        return self._worker.call("run", steps)  # type: ignore[no-any-return]

    def close(self) -> None:
        self._worker.stop()


def bullet_hopper() -> SingleEnv:
    """Under random actions."""
    importlib.import_module(HOPPER_MODULE)
    env = gym.make("HopperBulletEnv-v0")
    env.action_space.seed(0)
    return SingleEnv(env, lambda _: env.action_space.sample())


class PooledHoppers:
    """EnvPool's MuJoCo Hopper on one thread, under random actions."""

    def __init__(self) -> None:
        self._envs = importlib.import_module(ENVPOOL_MODULE).make(
            "Hopper-v4", env_type="gymnasium", num_envs=_POOLED_HOPPERS, num_threads=1, seed=0
        )
        self._envs.reset()
        self._random = np.random.default_rng(0)

    def run(self, steps: int) -> Timing:
        shape = (max(steps // _POOLED_HOPPERS, 1), _POOLED_HOPPERS, *self._envs.action_space.shape)
        batches, resets = self._random.uniform(-1.0, 1.0, shape), 0
        began = perf_counter()
        for actions in batches:
            _, _, terminated, truncated, _ = self._envs.step(actions)
            resets += int(np.count_nonzero(terminated | truncated))
        return Timing(len(batches) * _POOLED_HOPPERS, perf_counter() - began, resets)

    def close(self) -> None:
        self._envs.close()


def variants() -> dict[str, tuple[str, dict[str, Any]]]:
    """What users add to the 64 envs: a label and the keywords of each."""
    task, drift = get_task(ENV_ID), Reward("drift", lambda s: abs(s.tilt) * s.speed, weight=0.1)
    register("bench/Drift-v0", replace(task, rewards=(*task.rewards, drift)))
    # Narrow, so that the driver's laps stay as they are and only the drawing is timed.
    ranges = {"turning.base_rate": (4, 4.1), "gait.acceleration": (7, 7.2), "jump.speed": (5, 5.1)}
    return {
        "users_reward": ("64 envs with a NumPy reward", {"id": "bench/Drift-v0"}),
        "randomized": ("64 envs with drawn settings", {"id": ENV_ID, "randomize": ranges}),
    }


def moments_of_episodes(driver: Driver, episodes: int, keywords: dict[str, Any]) -> Snapshot:
    """Evenly spaced moments of whole episodes.

    Envs that start from a random choice of them end as often as in a long run, from the first
    step on. Driving 4,096 envs until their episodes fall out of step would take minutes.
    """
    envs = VectorServerValidation(gym.make_vec(num_envs=episodes, **keywords))
    core: Any = envs.unwrapped
    observations, _ = envs.reset(seed=0)
    running, moments = np.ones(episodes, np.bool_), []
    while running.any():
        snapshot: Snapshot = core.snapshot()
        moments.append(snapshot.pick(np.flatnonzero(running).tolist()))
        for _ in range(_MOMENT_INTERVAL):
            observations, _, terminated, truncated, _ = envs.step(driver(observations))
            running &= ~(terminated | truncated)
    envs.close()
    return joined(moments)


class VectorEnv:
    """Envs that show `observations`. Their steps and resets are timed, and the driver is not."""

    def __init__(self, envs: Any, observations: Any, driver: Driver) -> None:
        self._envs, self.observations = envs, observations
        self._driver = driver

    @classmethod
    def from_moments(cls, size: int, driver: Driver, moments: Snapshot, **keywords: Any) -> Self:
        envs: Any = VectorServerValidation(gym.make_vec(num_envs=size, **keywords))
        random, count = np.random.default_rng(size), len(moments.episodes)
        chosen = moments.pick(random.choice(count, size, replace=size > count).tolist())
        pairs = zip(chosen.episodes, random.spawn(size), strict=True)
        # Each env gets a copy of its course: a shared one would sit in the processor's cache.
        episodes = (_copied(episode)._replace(generator=own) for episode, own in pairs)
        start = replace(chosen, episodes=tuple(episodes))
        return cls(envs, envs.unwrapped.restore(start), driver)

    @property
    def core(self) -> Any:
        return self._envs.unwrapped

    def step(self) -> Any:
        """Once, untimed. Gives the actions."""
        actions = self._driver(self.observations)
        self.observations = self._envs.step(actions)[0]
        return actions

    def run(self, steps: int) -> Timing:
        envs, rounds = self._envs, max(steps // self._envs.num_envs, 1)
        seconds, resets = 0.0, 0
        for _ in range(rounds):
            actions = self._driver(self.observations)
            began = perf_counter()
            self.observations, _, terminated, truncated, _ = envs.step(actions)
            seconds += perf_counter() - began
            resets += int(np.count_nonzero(terminated | truncated))
        return Timing(rounds * envs.num_envs, seconds, resets)

    def close(self) -> None:
        self._envs.close()


def with_sensor(sensor: str, driver: Driver, moments: Snapshot) -> VectorEnv:
    """The driver reads only features, so it drives a twin that has them."""
    twin = VectorEnv.from_moments(_SPHERES, driver, moments, id=ENV_ID)
    return VectorEnv.from_moments(
        _SPHERES, lambda _: twin.step(), moments, id=ENV_ID, observation=sensor
    )


class Restores:
    """Each of 64 envs goes back to a saved moment, and is observed there. That counts as a step."""

    def __init__(self, driver: Driver, moments: Snapshot) -> None:
        self._envs = VectorEnv.from_moments(_SPHERES, driver, moments, id=ENV_ID)

    def run(self, steps: int) -> Timing:
        core, rounds, seconds = self._envs.core, max(steps // _SPHERES, 1), 0.0
        snapshot = core.snapshot()
        for _ in range(rounds):
            self._envs.step()
            began = perf_counter()
            self._envs.observations = core.restore(snapshot)
            seconds += perf_counter() - began
        return Timing(rounds * _SPHERES, seconds)

    def close(self) -> None:
        self._envs.close()


def _copied(state: EpisodeState) -> EpisodeState:
    """`deepcopy` would make read-only arrays writable, and Numba would compile for those anew."""
    return pickle.loads(pickle.dumps(state, pickle.HIGHEST_PROTOCOL))  # type: ignore[no-any-return]


class Training:
    """A new PPO agent with the default settings, collecting and learning on one core.

    A second process would play its next round while another workload is being timed.
    """

    def __init__(self) -> None:
        from railgrind.agents.training.learner import Learner

        settings = resolve({"train": {"env": ENV_ID, "algo": "ppo"}})
        env: Any = make_sb3_vec_env(ENV_ID, settings.ppo.n_envs, **settings.env_keywords)
        self._env, self._learner = env, Learner(settings, env)

    def run(self, steps: int) -> Timing:
        learner = self._learner
        before, began = learner.steps, perf_counter()
        while learner.steps - before < steps:
            learner.learn_round()
        return Timing(learner.steps - before, perf_counter() - began)

    def close(self) -> None:
        self._env.close()

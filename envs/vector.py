"""The native Gymnasium vector env: many bodies in one process."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from railgrind.common.errors import InputError
from railgrind.envs.batch import Batch, Snapshot, observation_space
from railgrind.envs.config import Config
from railgrind.envs.controls import action_space
from railgrind.envs.courses.course import Course
from railgrind.envs.options import (
    DEFAULT_RESET,
    NO_SERVER,
    read_reset_options,
    read_setup,
    whole_number,
)
from railgrind.envs.rendering import Frame, Renderer, render_metadata
from railgrind.envs.sim.body import Outcome
from railgrind.envs.sim.telemetry import Telemetry
from railgrind.envs.tasks.task import Observations

Mask = NDArray[np.bool_]
Seeds = int | Sequence[int | None] | None
Transitions = tuple[Observations, NDArray[np.float64], Mask, Mask, dict[str, Any]]


class RailgrindVectorEnv(VectorEnv[Observations, Any, Any]):
    """Made by `gym.make_vec("railgrind/…")`. It steps as a `SyncVectorEnv` of single envs would."""

    metadata = render_metadata() | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        task: str,
        num_envs: int = 1,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        **keywords: Any,
    ) -> None:
        self.setup = read_setup(task, **keywords)
        self.num_envs = whole_number(num_envs, "num_envs")
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.render_mode = render_mode
        self.metadata = render_metadata(self.setup.action_repeat)
        self.metadata["autoreset_mode"] = self.autoreset_mode
        self.single_observation_space = observation_space(self.setup)
        self.single_action_space = action_space(self.setup.controls)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        if max_episode_steps is not None:
            whole_number(max_episode_steps, "max_episode_steps")
        self._renderer = Renderer(render_mode)
        self._batch = Batch(self.setup, self.num_envs, max_episode_steps)
        self._generators: dict[int, np.random.Generator] = {}
        self.server = NO_SERVER  # VectorServerValidation sets it for the length of its own calls

    def reset(
        self, *, seed: Seeds = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, dict[str, Any]]:
        """Env `i` gets `seed + i`. The option `reset_mask` picks the envs to reset."""
        options = dict(options or {})
        mask = np.array(options.pop("reset_mask", np.ones(self.num_envs, np.bool_)))
        if mask.shape != (self.num_envs,) or mask.dtype != np.bool_:
            raise InputError(f"reset_mask must be {self.num_envs} booleans")
        if not mask.all():
            self._batch.require_reset()
        checked = read_reset_options(self.setup.task, options)
        seeds = spread_seeds(seed, self.num_envs)
        chosen = np.flatnonzero(mask).tolist()
        unseeded = [i for i in chosen if seeds[i] is not None or i not in self._generators]
        self._generators |= {i: seeding.np_random(seeds[i])[0] for i in unseeded}
        if isinstance(seed, int):
            super().reset(seed=seed)
        for index in chosen:
            self._batch.reset(index, self._generators[index], checked)
        self._show()
        return self._batch.observe(), self._infos(mask)

    def step(self, actions: Any) -> Transitions:
        batch, mode = self._batch, self.autoreset_mode
        was_over = self._over()
        if was_over and mode is AutoresetMode.DISABLED:
            raise InputError(f"env {was_over[0]} has ended; reset it with the option reset_mask")
        any_over = batch.step(actions, self.action_space.shape or (), self.server)
        self._autoreset(was_over)
        results = batch.results
        outcome = (
            results["reward"].copy(),
            results["terminated"].copy(),
            results["truncated"].copy(),
        )
        over = self._over() if any_over else []
        if mode is AutoresetMode.SAME_STEP and over:
            infos = self._final_infos(over)
            self._autoreset(over)
            infos |= self._infos(np.ones(self.num_envs, np.bool_))
        else:
            infos = self._infos(np.ones(self.num_envs, np.bool_), over)
        self._show()
        return batch.observe(), *outcome, infos

    def _over(self) -> list[int]:
        outcomes = self._batch.simulation.bodies["outcome"]
        return (outcomes != Outcome.RUNNING.value).nonzero()[0].tolist()  # type: ignore[no-any-return]

    def _autoreset(self, indices: list[int]) -> None:
        for index in indices:
            self._batch.reset(index, self._generators[index], DEFAULT_RESET)

    def _infos(self, mask: Mask, over: Sequence[int] = ()) -> dict[str, Any]:
        results = self._batch.results
        infos = {key: results[key].copy() for key in ("is_success", "time", "wall_hits")}
        if self.server is not NO_SERVER:
            infos["violations"] = results["violations"].copy()
            infos |= self._batch.corrections(slice(None))
        if not mask.all():
            for values in infos.values():
                values[~mask] = values.dtype.type()
        infos |= {f"_{key}": mask.copy() for key in infos}
        for index in over:
            self._add_info(infos, self._batch.summary(index), index)
        return infos

    def _final_infos(self, over: list[int]) -> dict[str, Any]:
        mask = np.zeros(self.num_envs, np.bool_)
        mask[over] = True
        observations = np.full(self.num_envs, None, dtype=object)
        for index in over:
            observations[index] = self._batch.observe(slice(index, index + 1))[0]
        return {
            "final_obs": observations,
            "_final_obs": mask,
            "final_info": self._infos(mask, over),
            "_final_info": mask.copy(),
        }

    def _show(self) -> None:
        if self.render_mode == "human":
            self._renderer.render(self._batch, 0)

    def render(self) -> tuple[Frame, ...] | None:
        """A picture of each env; or the first env in the window."""
        self._show()
        if self.render_mode != "rgb_array":
            return None
        frames = (self._renderer.render(self._batch, index) for index in range(self.num_envs))
        return tuple(frame for frame in frames if frame is not None)

    def close_extras(self, **kwargs: Any) -> None:
        self._renderer.close()
        self._batch.close()

    def telemetry(self, index: int) -> Telemetry:
        return self._batch.simulation.telemetry(self._checked(index))

    def course_of(self, index: int) -> Course:
        """The course of one env's current episode."""
        return self._batch.simulation.course(self._checked(index))

    def snapshot(self) -> Snapshot:
        self._batch.require_reset()
        return self._batch.snapshot([self._generators[i] for i in range(self.num_envs)])

    def restore(self, snapshot: Snapshot) -> Observations:
        """Go back to a snapshot's moment. Returns the observations there."""
        self._generators = dict(enumerate(self._batch.restore(snapshot)))
        return self._batch.observe()

    @property
    def config(self) -> Config:
        return self.setup.config

    def _checked(self, index: int) -> int:
        self._batch.require_reset()
        if not -self.num_envs <= index < self.num_envs:
            raise InputError(f"there is no env {index} among {self.num_envs}")
        return int(index) % self.num_envs


def spread_seeds(seed: Seeds, count: int) -> list[int | None]:
    if seed is None:
        return [None] * count
    if not isinstance(seed, Sequence | np.ndarray):
        return [int(seed) + index for index in range(count)]
    if len(seed) != count:
        raise InputError(f"there are {len(seed)} seeds for {count} envs")
    return [None if one is None else int(one) for one in seed]

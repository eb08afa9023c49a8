"""The native Gymnasium vector env: many bodies in one process, or in several."""

from collections.abc import Sequence
from functools import partial
from typing import Any, cast

import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import NDArray

from railgrind.common.errors import InputError
from railgrind.common.schema import Mask
from railgrind.config import Config
from railgrind.courses.course import Course
from railgrind.envs.episodes.server import NO_SERVER, corrections
from railgrind.envs.episodes.snapshots import Snapshot
from railgrind.envs.options.controls import action_space
from railgrind.envs.options.keywords import read_keywords, with_levels, with_opponent
from railgrind.envs.options.reset_options import spread_reset_options
from railgrind.envs.options.values import whole_number
from railgrind.envs.parallel.local import LocalEnvs, StepResult, VectorKeywords
from railgrind.envs.parallel.member import Member
from railgrind.envs.parallel.workers import WorkerEnvs
from railgrind.envs.rendering import Image, render_metadata
from railgrind.envs.specs import PlainSpec
from railgrind.envs.terms.blocks import Observations
from railgrind.sim.telemetry import Telemetry

Seeds = int | Sequence[int | None] | None
Transitions = tuple[Observations, NDArray[np.float64], Mask, Mask, dict[str, Any]]

_INFO_KEYS = ("is_success", "time", "wall_hits", "cost", "level")


class RailgrindVectorEnv(VectorEnv):
    """Made by `gym.make_vec("railgrind/…")`. It steps as a `SyncVectorEnv` of single envs would.

    `workers` is the number of processes that share the envs, this one included. It changes
    nothing but the speed.
    """

    metadata = render_metadata() | {"autoreset_mode": AutoresetMode.NEXT_STEP}
    spec: Any = PlainSpec()

    def __init__(
        self,
        task: str,
        num_envs: int = 1,
        render_mode: str | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        max_episode_steps: int | None = None,
        workers: int = 1,
        **keywords: Any,
    ) -> None:
        checked = self.keywords = read_keywords(task, **keywords)
        self.num_envs = whole_number(num_envs, "num_envs")
        self.autoreset_mode = AutoresetMode(autoreset_mode)
        self.render_mode = render_mode
        self.metadata = render_metadata(checked.action_repeat, checked.config.physics.tick_rate)
        self.metadata["autoreset_mode"] = self.autoreset_mode
        self.single_observation_space = checked.observation_space
        self.observation_names = checked.observation_names
        self.single_action_space = action_space(checked.controls)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        if max_episode_steps is not None:
            whole_number(max_episode_steps, "max_episode_steps")
        if whole_number(workers, "workers") > self.num_envs:
            raise InputError(f"workers: {workers} is more than the {self.num_envs} envs to share")
        given = VectorKeywords(checked, self.autoreset_mode, max_episode_steps, render_mode)
        size = self.num_envs
        self._envs = (
            LocalEnvs(given, size) if workers == 1 else WorkerEnvs(given, size, int(workers))
        )
        self._users_attributes: list[dict[str, Any]] = [{} for _ in range(size)]
        self._ran_short = False
        self._everyone = np.ones(size, np.bool_)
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
            self._envs.require_reset()
        checked = spread_reset_options(self.keywords, options, self.num_envs)
        seeds = spread_seeds(seed, self.num_envs)
        resets = {
            i: (None if seeds[i] is None else seeding.np_random(seeds[i])[0], checked[i])
            for i in np.flatnonzero(mask).tolist()
        }
        if isinstance(seed, int):
            super().reset(seed=seed)
        report = self._envs.reset(resets)
        self._show()
        return report.observations, self._infos(report, mask, ~mask)

    def step(self, actions: Any) -> Transitions:
        if self.autoreset_mode is AutoresetMode.DISABLED and (ended := self._envs.ended()):
            raise InputError(f"env {ended[0]} has ended; reset it with the option reset_mask")
        # All processes make courses in the same step, so that none waits for another's.
        report = self._envs.step(actions, self.server, prepare_courses=self._ran_short)
        self._ran_short = report.ran_short
        if report.finals:
            infos = self._final_infos(report)
            infos |= self._infos(report, self._everyone, infos["_final_obs"])
            for index, (_, level) in report.finals.items():
                infos["level"][index] = level
        else:
            infos = self._add_summaries(self._infos(report, self._everyone), report)
        self._show()
        results = report.results
        return (
            report.observations,
            results["reward"].copy(),
            results["terminated"].copy(),
            results["truncated"].copy(),
            infos,
        )

    def _infos(self, report: StepResult, mask: Mask, blank: Mask | None = None) -> dict[str, Any]:
        """`mask` marks the envs that have an info, and `blank` those whose values are zeroed."""
        results = report.results
        infos = {key: results[key].copy() for key in _INFO_KEYS}
        if self.server is not NO_SERVER:
            infos["violations"] = results["violations"].copy()
            infos |= corrections(report.logs)
        if blank is not None:
            for values in infos.values():
                values[blank] = values.dtype.type()
        return infos | {f"_{key}": mask.copy() for key in infos}

    def _add_summaries(self, infos: dict[str, Any], report: StepResult) -> dict[str, Any]:
        for index, summary in report.summaries.items():
            self._add_info(infos, summary, index)
        return infos

    def _final_infos(self, report: StepResult) -> dict[str, Any]:
        mask = np.zeros(self.num_envs, np.bool_)
        observations = np.full(self.num_envs, None, dtype=object)
        for index, (observation, _) in report.finals.items():
            mask[index], observations[index] = True, observation
        return {
            "final_obs": observations,
            "_final_obs": mask,
            "final_info": self._add_summaries(self._infos(report, mask, ~mask), report),
            "_final_info": mask.copy(),
        }

    def _show(self) -> None:
        if self.render_mode == "human":
            self._envs.ask(0, "image")  # the window follows the first env

    def render(self) -> tuple[Image, ...] | None:
        """A picture of each env; or the first env in the window."""
        self._show()
        return tuple(self._envs.images()) if self.render_mode == "rgb_array" else None

    def close_extras(self, **kwargs: Any) -> None:
        self._envs.close()

    @property
    def members(self) -> list[Member]:
        """Each env, as far as it can be asked by itself."""
        kept = enumerate(self._users_attributes)
        return [Member(self, partial(self._ask, index), attributes) for index, attributes in kept]

    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Each env's attribute of that name, or its result if it is a method."""
        values = [getattr(member, name) for member in self.members]
        return tuple(value(*args, **kwargs) if callable(value) else value for value in values)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        """Keep something of your own with each env. A list or tuple has a value for each."""
        if not isinstance(values, list | tuple):
            values = [values] * self.num_envs
        if len(values) != self.num_envs:
            raise InputError(f"there are {len(values)} values of {name} for {self.num_envs} envs")
        for member, value in zip(self.members, values, strict=True):
            setattr(member, name, value)

    def telemetry(self, index: int) -> Telemetry:
        return cast(Telemetry, self._ask(index, "telemetry"))

    def rivals_of(self, index: int) -> tuple[Telemetry, ...]:
        """The telemetry of one env's rivals."""
        return cast(tuple[Telemetry, ...], self._ask(index, "rivals"))

    def set_opponent(self, opponent: Any) -> None:
        """Change that keyword, as self-play does. It holds in the races under way too."""
        self.keywords = with_opponent(self.keywords, opponent)
        self._envs.oppose(self.keywords.opponents)

    def set_levels(self, **changes: Any) -> None:
        """Change `difficulty`, `levels`, their `weights` or `practice`, for each next episode."""
        self.keywords = with_levels(self.keywords, changes)
        self._envs.set_levels(changes)

    def course_of(self, index: int) -> Course:
        """The course of one env's current episode."""
        return cast(Course, self._ask(index, "course"))

    def config_of(self, index: int) -> Config:
        """The settings of one env's current episode."""
        return cast(Config, self._ask(index, "config"))

    def snapshot(self) -> Snapshot:
        return self._envs.snapshot()

    def restore(self, snapshot: Snapshot) -> Observations:
        """Go back to a snapshot's moment, which may be a single env's. Returns the observations."""
        return self._envs.restore(snapshot)

    @property
    def config(self) -> Config:
        """The settings that each episode's are drawn from."""
        return self.keywords.config

    def _ask(self, index: int, what: str) -> Any:
        self._envs.require_reset()
        if not -self.num_envs <= index < self.num_envs:
            raise InputError(f"there is no env {index} among {self.num_envs}")
        return self._envs.ask(int(index) % self.num_envs, what)


def spread_seeds(seed: Seeds, count: int) -> list[int | None]:
    if seed is None:
        return [None] * count
    if not isinstance(seed, Sequence | np.ndarray):
        return [int(seed) + index for index in range(count)]
    if len(seed) != count:
        raise InputError(f"there are {len(seed)} seeds for {count} envs")
    return [None if one is None else int(one) for one in seed]

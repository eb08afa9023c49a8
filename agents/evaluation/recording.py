"""One episode, recorded step by step."""

import logging
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import numpy as np

from railgrind.agents.evaluation.episodes import Agent, EpisodeSet, steps_of
from railgrind.agents.optimal.lap import OptimalLap, optimal_lap
from railgrind.common.errors import InputError
from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.courses.course import Course
from railgrind.envs.options.controls import ELEMENTS, Controls
from railgrind.envs.single import RailgrindEnv
from railgrind.viewer.lap import Lap


@dataclass(frozen=True)
class Recording(Lap):
    """A lap, with what the agent did, earned and saw at each of its moments."""

    exchanges: list[dict[str, Any]]

    def optimum(self) -> OptimalLap | None:
        """The optimal lap, if the course has a flat circuit and the solver finds one."""
        if self.course.circuit is None or self.course.circuit.heights:
            return None
        try:
            return optimal_lap(self.course, self.config)
        except InputError as error:
            logging.getLogger("railgrind").warning("the optimal line is left out: %s", error)
            return None


def record_run(course: Course, config: Config, actions: Floats) -> Recording:
    """The run that a search found."""
    with closing(RailgrindEnv("railgrind/Sandbox-v0", course=course, config=config)) as env:
        env.reset(seed=0)
        moments = [env.telemetry()]
        for action in actions:
            env.step(action)
            moments.append(env.telemetry())
    return Recording(course, config, moments, "finished", [])


def record_lap(episodes: EpisodeSet, agent: Agent, seed: int) -> Recording:
    """The episode that an evaluation of `episodes` has for `seed`."""
    controls = episodes.checked.controls
    acted = (
        ["action"] if controls is Controls.DISCRETE else [f"action_{e}" for e in ELEMENTS[controls]]
    )
    names = [*acted, "reward", *(f"obs_{term.name}" for term in episodes.checked.observations)]
    with episodes.started(agent, range(seed, seed + 1)) as (envs, observations):
        core, shown = envs.unwrapped, len(episodes.checked.observations)  # none of a picture
        moments, rows = (
            [core.telemetry(0)],
            [[*[None] * len(acted), None, *observations[0, :shown].tolist()]],
        )
        rivals = [core.rivals_of(0)]
        for step in steps_of(agent, envs, observations):
            moments.append(core.telemetry(0))
            rivals.append(core.rivals_of(0))
            action = np.ravel(step.actions).tolist()
            rows.append([*action, step.rewards.item(), *step.observations[0, :shown].tolist()])
            if step.over[0]:
                break
        exchanges = [dict(zip(names, row, strict=True)) for row in rows]
        course, config, outcome = core.course_of(0), core.config_of(0), step.infos["outcome"][0]
        return Recording(course, config, moments, outcome, exchanges, rivals=rivals)

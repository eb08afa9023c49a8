"""How an agent sees a task and acts in it. In a race, each may do so in a way of its own."""

from typing import Any, NamedTuple

from gymnasium import spaces

from railgrind.envs.options.controls import Controls
from railgrind.envs.sensors.sensing import Sensor, elements_shown, observation_space
from railgrind.envs.tasks.task import Task
from railgrind.envs.terms.body import CAMERA
from railgrind.envs.terms.term import Observation

MAX_ACTION_REPEAT = 600  # ticks


class Interface(NamedTuple):
    task: Task
    sensor: Sensor
    controls: Controls
    action_repeat: int

    @property
    def observations(self) -> tuple[Observation, ...]:
        """A stick is relative to the camera, so with one the policy is told where that looks."""
        camera = CAMERA if self.controls is Controls.STICK else ()
        return elements_shown(self.sensor, self.task.observations + camera, bool(self.task.rivals))

    @property
    def observation_space(self) -> "spaces.Box[Any]":
        return observation_space(self.sensor, self.observations)

    @property
    def observation_names(self) -> tuple[str, ...]:
        return tuple(term.name for term in self.observations)

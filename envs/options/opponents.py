"""Who drives the rivals in a race that has one agent: the keyword `opponent`."""

import os
from dataclasses import dataclass
from typing import Any, Self

import cloudpickle

from railgrind.common.errors import InputError
from railgrind.envs.inference.any_agent import Agent, predictor
from railgrind.envs.inference.runner import Runner, policy_file, read_model
from railgrind.envs.options.controls import Controls
from railgrind.envs.options.interface import MAX_ACTION_REPEAT, Interface
from railgrind.envs.options.values import choose, whole_number
from railgrind.envs.registry import get_task, short_name
from railgrind.envs.sensors.sensing import Sensor
from railgrind.envs.terms.term import Observation, users_terms

SHIPPED_RACER = "railgrind/Race-v0"


@dataclass(frozen=True)
class Opponent:
    """An agent, and how it sees and acts."""

    agent: Agent
    sensor: Sensor
    observations: tuple[Observation, ...]
    users_rows: list[int]  # where those that are not built in stand among the task's
    controls: Controls
    action_repeat: int

    def __reduce__(self) -> tuple[Any, ...]:
        """An agent is often a lambda, which `pickle` cannot take to a worker by itself."""
        return _unpickled, (cloudpickle.dumps(vars(self)),)

    def __deepcopy__(self, memo: object) -> Self:
        return self


def _unpickled(fields: bytes) -> Opponent:
    return Opponent(**cloudpickle.loads(fields))


def read_opponents(given: Any, env_id: str, usual: Interface) -> tuple[Opponent, ...]:
    """One agent or saved policy, or a list of them. The `usual` interface is the env's own."""
    sources = given if isinstance(given, list | tuple) else [given]
    if not sources:
        raise InputError("opponent: a list of them needs at least one")
    try:
        return tuple(_read_opponent(source, env_id, usual) for source in sources)
    except InputError as error:
        raise InputError(f"opponent: {error}") from None


def _read_opponent(source: Any, env_id: str, usual: Interface) -> Opponent:
    if source is None or isinstance(source, str | os.PathLike):
        source = read_model(policy_file(SHIPPED_RACER if source is None else source), Runner)
    own = _as_trained(source, env_id, usual) if isinstance(source, Runner) else usual
    predictor(source, own.observation_space.shape)
    on_offer = [term.name for term in users_terms(usual.task.observations)]
    wanted = [term.name for term in users_terms(own.observations)]
    if missing := set(wanted) - set(on_offer):
        raise InputError(f"it observes {min(missing)!r}, which {env_id} lacks")
    rows = list(map(on_offer.index, wanted))
    return Opponent(source, own.sensor, own.observations, rows, own.controls, own.action_repeat)


def _as_trained(policy: Runner, env_id: str, usual: Interface) -> Interface:
    """A saved policy sees and acts as it did in training, whatever the agent does."""
    task = usual.task if policy.env_id == env_id else get_task(policy.env_id)
    if task.goal != "lap":
        raise InputError(f"a {short_name(policy.env_id)} policy cannot run a lap")
    train = policy.settings.get("train")
    sensor = train.get("observation", "features") if isinstance(train, dict) else "features"
    own = Interface(
        task=task,
        sensor=choose(Sensor, sensor, "observation"),
        controls=choose(Controls, policy.controls, "controls"),
        action_repeat=whole_number(policy.action_repeat, "action_repeat", most=MAX_ACTION_REPEAT),
    )
    is_known = policy.observed in (None, own.observation_names)
    if not is_known or policy.shape != own.observation_space.shape:
        raise InputError(f"it was trained with other observations than {policy.env_id} has now")
    return own

"""Who drives the rivals in a race that has one agent: the keyword `opponent`."""

import math
import os
from dataclasses import dataclass
from typing import Any, Self

import cloudpickle
import numpy as np

from railgrind.common.compiled.records import Table
from railgrind.common.errors import InputError
from railgrind.common.schema import Floats, Indices
from railgrind.controllers.server import Rules
from railgrind.envs.inference.any_agent import Agent, predictor
from railgrind.envs.inference.runner import Array, Runner, policy_file, read_model
from railgrind.envs.options import controls
from railgrind.envs.options.controls import Controls
from railgrind.envs.options.keywords import MAX_ACTION_REPEAT, Keywords, choose, whole_number
from railgrind.envs.registry import get_task, short_name
from railgrind.envs.sensors.sensing import Sensing, Sensor, observation_space
from railgrind.envs.terms.term import Observation, users_terms
from railgrind.sim.simulation import Simulation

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


def read_opponents(given: Any, keywords: Keywords) -> tuple[Opponent, ...]:
    """One agent or saved policy, or a list of them."""
    sources = given if isinstance(given, list | tuple) else [given]
    if not sources:
        raise InputError("opponent: a list of them needs at least one")
    try:
        return tuple(_read_opponent(source, keywords) for source in sources)
    except InputError as error:
        raise InputError(f"opponent: {error}") from None


def _read_opponent(source: Any, keywords: Keywords) -> Opponent:
    if source is None or isinstance(source, str | os.PathLike):
        source = read_model(policy_file(SHIPPED_RACER if source is None else source), Runner)
    own = _as_trained(source, keywords) if isinstance(source, Runner) else keywords
    predictor(source, own.observation_space.shape)
    on_offer = [term.name for term in users_terms(keywords.task.observations)]
    wanted = [term.name for term in users_terms(own.observations)]
    if missing := set(wanted) - set(on_offer):
        raise InputError(f"it observes {min(missing)!r}, which {keywords.env_id} lacks")
    rows = list(map(on_offer.index, wanted))
    return Opponent(source, own.sensor, own.observations, rows, own.controls, own.action_repeat)


def _as_trained(policy: Runner, keywords: Keywords) -> Keywords:
    """A saved policy sees and acts as it did in training, whatever the agent does."""
    task = keywords.task if policy.env_id == keywords.env_id else get_task(policy.env_id)
    if task.goal != "lap":
        raise InputError(f"a {short_name(policy.env_id)} policy cannot run a lap")
    train = policy.settings.get("train")
    sensor = train.get("observation", "features") if isinstance(train, dict) else "features"
    own = keywords._replace(
        task=task,
        sensor=choose(Sensor, sensor, "observation"),
        controls=choose(Controls, policy.controls, "controls"),
        action_repeat=whole_number(policy.action_repeat, "action_repeat", most=MAX_ACTION_REPEAT),
    )
    is_known = policy.observed in (None, own.observation_names)
    if not is_known or policy.shape != own.observation_space.shape:
        raise InputError(f"it was trained with other observations than {policy.env_id} has now")
    return own


class _Driver:
    def __init__(self, opponent: Opponent) -> None:
        self.opponent, self.sensing = opponent, Sensing(opponent.sensor, opponent.observations)
        self.action_shape = controls.action_space(opponent.controls).shape or ()
        shape = observation_space(opponent.sensor, opponent.observations).shape
        self._predict, self._is_recurrent = predictor(opponent.agent, shape), False

    def decide(self, seen: Array, starts: Array, memories: Array, rows: Indices) -> Any:
        """A state may have any form, so an agent that keeps one is asked about each rival alone."""
        if not self._is_recurrent:
            actions, state = self._predict(seen, None, starts)
            if state is None:
                return actions
            self._is_recurrent = True
        actions = []
        for k, row in enumerate(rows):
            action, memories[row] = self._predict(seen[k : k + 1], memories[row], starts[k : k + 1])
            actions.append(action)
        return np.concatenate(actions)


class Opponents:
    """Drives all but the first racer of each scene. A rival's card picks its opponent."""

    def __init__(self, keywords: Keywords, simulation: Simulation, cards: Table) -> None:
        self._keywords, self._simulation, self._cards = keywords, simulation, cards
        self._rivals = np.flatnonzero(np.arange(len(cards)) % keywords.racers)
        self.memories = np.full(len(cards), None, object)  # the states of recurrent agents
        shape = controls.action_space(keywords.controls).shape or ()
        self._actions = np.zeros((len(cards), *shape))
        self.replace(keywords.opponents or read_opponents(None, keywords))

    def replace(self, opponents: tuple[Opponent, ...]) -> None:
        self._drivers, self.memories[:] = list(map(_Driver, opponents)), None
        ticks = self._keywords.action_repeat
        span = math.gcd(ticks, *(opponent.action_repeat for opponent in opponents))
        self._spans = [range(first, first + span) for first in range(0, ticks, span)]

    def save_memories(self, rows: slice) -> bytes:
        """As bytes, since an agent may change its state in place."""
        return bytes(cloudpickle.dumps(self.memories[rows]))

    def load_memories(self, rows: slice, saved: bytes) -> None:
        self.memories[rows] = cloudpickle.loads(saved)

    def step(self, rules: Rules, users: Floats, agents_actions: Any) -> Floats:
        """Step the simulation, pausing wherever an opponent may be due to act.

        Gives every racer's action, for users' terms. It is 0 for one that has other controls.
        """
        self._actions[:: self._keywords.racers] = agents_actions
        for ticks in self._spans:
            try:
                self._act(users)
            except InputError as error:
                raise InputError(f"opponent: {error}") from None
            self._simulation.step(rules, ticks)
        return self._actions

    def _act(self, users: Floats) -> None:
        bodies, addresses, cards = self._simulation.bodies, self._simulation.addresses, self._cards
        racing = self._rivals[~bodies["tally"]["stopped"][self._rivals]]
        picks, ticks = cards["opponent"][racing] % len(self._drivers), bodies["tick"][racing]
        for number, driver in enumerate(self._drivers):
            opponent = driver.opponent
            is_due = (picks == number) & (ticks % opponent.action_repeat == 0)
            if not len(rows := racing[is_due]):
                continue
            seen = driver.sensing(bodies, addresses, cards, users[opponent.users_rows], rows)
            actions = driver.decide(seen, ticks[is_due] == 0, self.memories, rows)
            shape = (len(rows), *driver.action_shape)
            numbers = controls.as_numbers(actions, opponent.controls, shape)
            controls.hold(numbers, opponent.controls, bodies, rows, opponent.action_repeat)
            self._actions[rows] = actions if opponent.controls is self._keywords.controls else 0.0

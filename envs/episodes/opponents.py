"""Driving the rivals in a race that has one agent."""

import math
from typing import Any

import cloudpickle
import numpy as np

from railgrind.common.compiled.records import Table
from railgrind.common.errors import InputError
from railgrind.common.schema import Floats, Indices
from railgrind.controllers.server import Rules
from railgrind.envs.inference.any_agent import predictor
from railgrind.envs.inference.runner import Array
from railgrind.envs.options import controls
from railgrind.envs.options.keywords import Keywords
from railgrind.envs.options.opponents import Opponent, read_opponents
from railgrind.envs.sensors.sensing import Sensing, observation_space
from railgrind.sim.simulation import Simulation


class _Opponent:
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
        self.replace(
            keywords.opponents or read_opponents(None, keywords.env_id, keywords.interface)
        )

    def replace(self, opponents: tuple[Opponent, ...]) -> None:
        self._drivers, self.memories[:] = list(map(_Opponent, opponents)), None
        ticks = self._keywords.action_repeat
        span = math.gcd(ticks, *(opponent.action_repeat for opponent in opponents))
        self._spans = [range(first, first + span) for first in range(0, ticks, span)]

    def save_memories(self, rows: slice) -> bytes:
        """As bytes, since an agent may change its state in place."""
        is_blank = all(memory is None for memory in self.memories[rows])
        return b"" if is_blank else bytes(cloudpickle.dumps(self.memories[rows]))

    def load_memories(self, rows: slice, saved: bytes) -> None:
        self.memories[rows] = cloudpickle.loads(saved) if saved else None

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

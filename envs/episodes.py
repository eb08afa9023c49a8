"""Any number of episodes of one task, in one simulation. Every env is a face of this."""

import copy
import warnings
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded

from railgrind.common.compiled.records import Table, as_bytes, as_table, layout
from railgrind.common.errors import InputError
from railgrind.common.schema import Floats
from railgrind.config import Config, RewardWeights
from railgrind.courses.course import Course
from railgrind.envs import controls
from railgrind.envs.keywords import Keywords
from railgrind.envs.sensors.sensing import Sensing
from railgrind.envs.server import Server
from railgrind.envs.snapshots import EpisodeState, Snapshot, fit_of, fitted
from railgrind.envs.starts import Start
from railgrind.envs.terms.blocks import Observations
from railgrind.envs.terms.pace import bend_delays
from railgrind.envs.terms.scoring import (
    NO_DEADLINE,
    Outcome,
    Result,
    Scorecard,
    endings_by_outcome,
    reweigh,
    rules_of,
    score_step,
)
from railgrind.envs.terms.users import UsersTerms
from railgrind.sim.simulation import Scene, Simulation, new_scene
from railgrind.sim.telemetry import Telemetry

_WEIGHTS, _TOTALS = 0, 1  # the rows of an episode's ledger


class Episodes:
    def __init__(self, keywords: Keywords, size: int, max_steps: int | None = None) -> None:
        self.keywords, self.size, self._max_steps = keywords, size, max_steps
        task, ticks = keywords.task, keywords.action_repeat
        self.simulation = Simulation(size, keywords.config, ticks, keywords.cheat, task.goal)
        self.cards, self.results = np.zeros(size, layout(Scorecard)), np.zeros(size, layout(Result))
        self._outcomes = self.cards["outcome"]
        self._ledger = np.zeros((size, 2, len(task.rewards)))
        self._sources, self._kinds = rules_of(task.rewards, task.endings)
        self._endings = endings_by_outcome(task.endings)
        self._sensing = Sensing(keywords.sensor, keywords.observations)
        self._users = UsersTerms(
            task.users, self.simulation, controls.action_space(keywords.controls)
        )
        bodies = as_bytes(self.simulation.bodies)
        self._backup = (np.empty_like(bodies), bodies)  # to undo a step that a user's term fails
        self._queue = controls.ActionQueue(keywords.controls, size, keywords.latency[1])
        self._last_tick = max_steps * ticks if max_steps else NO_DEADLINE
        self._usual_row = as_table(keywords.config)
        self._configs: list[Config | None] = [None] * size  # None for the env's own
        self._delays: dict[int, Floats] = {}  # keeps alive what the cards point to
        self._closed = self._warned = False

    def begin(self, index: int, start: Start) -> None:
        self.require_open()
        task, config = self.keywords.task, start.config or self.keywords.config
        if start.course.rails and not config.grind.path_constraint and not self._warned:
            self._warned = True
            warnings.warn("grind.path_constraint is false, so no rail will be ground", stacklevel=3)
        self.cards[index] = self.results[index] = self._ledger[index] = 0
        row = self._configure(index, start.course, start.config)
        scene = new_scene(
            start.course, start.placement, row, task.armed_triggers, task.steep_is_wall
        )
        self.simulation.begin(index, scene)
        length = float(self.simulation.geometry(start.course).facts["length"][0])
        card = self.cards[index]
        card["deadline"], card["latency"] = task.deadline(length, config), start.latency
        card["level"] = self.results[index]["level"] = start.level
        self._queue.clear(index)
        self._users.clear(index)

    def step(self, actions: Any, shape: tuple[int, ...], server: Server) -> int:
        """Step every episode and fill `results`. Returns how many are over."""
        self.require_reset()
        keywords, simulation, users = self.keywords, self.simulation, self._users
        bodies, ticks = simulation.bodies, keywords.action_repeat
        numbers = given = controls.as_numbers(actions, keywords.controls, shape)
        simulation.notice_users_changes()
        before = users.moment() if users.terms else None
        if before is not None:
            np.copyto(*self._backup)
        if keywords.latency[1]:
            numbers = self._queue.exchange(numbers, bodies["tick"] // ticks, self.cards["latency"])
        controls.hold(numbers, keywords.controls, bodies, ticks)
        simulation.step(server.rules)
        if before is not None:
            try:
                users.step(before, actions, self._outcomes == Outcome.RUNNING.value)
            except InputError:
                self._undo(self._backup[0].view(bodies.dtype), before.logs)
                raise
        if keywords.latency[1]:
            self.cards["last_action"] = given[:, :3]
        return score_step(
            bodies,
            simulation.addresses,
            simulation.logs,
            self.cards,
            self._ledger,
            self._sources,
            self._kinds,
            users.scores,
            self._last_tick,
            server.penalty,
            server.max_violations,
            self.results,
        )

    def observe(self, only: list[int] | None = None) -> Observations:
        """A new array, with a row for every episode or for `only` some."""
        bodies, addresses = self.simulation.bodies, self.simulation.addresses
        users = self._users.observations()
        if only is None:
            return self._sensing(bodies, addresses, self.cards, users)
        cards, users = self.cards.take(only), users.take(only, axis=1)
        return self._sensing(bodies.take(only), addresses[only], cards, users)

    def summary(self, index: int) -> dict[str, Any]:
        """What the last `info` of an episode adds."""
        card, tally = self.cards[index], self.simulation.bodies[index]["tally"]
        names = [term.name for term in self.keywords.task.rewards]
        totals = dict(zip(names, self._ledger[index, _TOTALS].tolist(), strict=True))
        totals = totals or dict.fromkeys(RewardWeights.model_fields, 0.0)  # Sandbox lists them too
        return {
            "outcome": self._endings[int(card["outcome"])].name,
            "grind_time": int(tally["grind_ticks"]) / self.keywords.config.physics.tick_rate,
            "episode_violations": int(card["violations"]),
            "reward_terms": totals | {"violation": 0.0 - float(card["penalty"])},
        }

    def telemetry(self, index: int) -> Telemetry:
        self.require_reset()
        return self.simulation.telemetry(index)

    def course(self, index: int) -> Course:
        self.require_reset()
        return self.simulation.courses[index]

    def config(self, index: int) -> Config:
        return self._configs[index] or self.keywords.config

    def reconfigure(self, index: int, config: Config | None) -> None:
        """Change the settings of an episode under way. None stands for the env's own."""
        simulation, weights = self.simulation, self._ledger[index, _WEIGHTS].copy()
        simulation.reconfigure(index, self._configure(index, simulation.courses[index], config))
        if (weights != self._ledger[index, _WEIGHTS]).any():
            reweigh(simulation.bodies, self.cards, self._ledger, self._sources, self._kinds, index)

    def snapshot(self, generators: dict[int, np.random.Generator]) -> Snapshot:
        """Of the episodes that `generators` names."""
        self.require_reset()
        arrays = self._arrays()
        states = (
            EpisodeState(
                self.simulation.scene(index),
                self._configs[index],
                tuple(array[index : index + 1].copy() for array in arrays),
                copy.deepcopy(generator),
            )
            for index, generator in generators.items()
        )
        return Snapshot(fit_of(self.keywords), tuple(states))

    def restore(self, snapshot: Snapshot) -> list[np.random.Generator]:
        """Returns the random generators to go on with."""
        self.require_open()
        states = fitted(snapshot, self.keywords, self.size).episodes
        self._users.detach()
        arrays = self._arrays()
        for index, (scene, config, rows, _) in enumerate(states):
            for array, row in zip(arrays, rows, strict=True):
                array[index : index + 1] = row
            self.simulation.load(index, scene, keep_world=True)
            self.reconfigure(index, config)
        return [copy.deepcopy(state.generator) for state in states]

    def require_open(self) -> None:
        if self._closed:
            raise InputError("this env is closed; make a new one")

    def require_reset(self) -> None:
        if self._closed or not self.simulation.is_populated:
            self.require_open()
            raise ResetNeeded("call reset() first")

    def close(self) -> None:
        self._closed = True
        self.simulation.close()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy gets Bullet worlds of its own. The generators are their owner's to copy."""
        live = self.simulation.is_populated and not self._closed
        unused = dict.fromkeys(range(self.size), np.random.default_rng(0))
        state = self.snapshot(unused) if live else None
        return Episodes, (self.keywords, self.size, self._max_steps), state

    def __setstate__(self, snapshot: Snapshot) -> None:
        self.restore(snapshot)

    def _configure(self, index: int, course: Course, config: Config | None) -> Table:
        """Set all that follows from an episode's settings. Returns their row, for its bodies."""
        self._configs[index] = config
        row = self._usual_row if config is None else as_table(config)
        weights = dict(self.config(index).reward)
        self._ledger[index, _WEIGHTS] = [weights[term.name] for term in self.keywords.task.rewards]
        geometry, address = self.simulation.geometry(course), 0
        if geometry.facts["is_circuit"][0]:
            self._delays[index] = bend_delays(geometry.route, row)
            address = self._delays[index].ctypes.data
        self.cards["delays"][index] = address
        return row

    def _arrays(self) -> tuple[Table, ...]:
        """With the scenes, these are all that the episodes have to go on from."""
        return self.cards, self._ledger, self._queue.waiting, *self._users.arrays()

    def _undo(self, bodies: Table, logs: Table) -> None:
        """Put the scenes back. The queue needs nothing, as the next action takes the same place."""
        for index, course in self.simulation.courses.items():
            scene = Scene(course, bodies[index : index + 1], logs[index : index + 1])
            self.simulation.load(index, scene, keep_world=True)

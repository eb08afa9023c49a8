"""Any number of episodes of one task, in one simulation. Every env is a face of this.

An episode has one body, or in a race several. Those that the caller drives are its *agents*, and
results, observations and telemetry go by agent. In a Gymnasium env, episode `i` has just agent `i`.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from numpy.typing import NDArray

from railgrind.common.compiled.records import Table, as_bytes, as_table, layout
from railgrind.common.errors import InputError
from railgrind.config import Config
from railgrind.courses.course import Course
from railgrind.envs.episodes.infos import blank_summary
from railgrind.envs.episodes.opponents import Opponents
from railgrind.envs.episodes.server import Server
from railgrind.envs.episodes.snapshots import EpisodeState, Setup, Snapshot, check_fit, fit_of
from railgrind.envs.episodes.starts import EpisodeStart
from railgrind.envs.options import controls
from railgrind.envs.options.keywords import Keywords
from railgrind.envs.options.opponents import Opponent
from railgrind.envs.sensors.sensing import Sensing
from railgrind.envs.terms.bend_cost import bend_delays
from railgrind.envs.terms.blocks import Block, Observations
from railgrind.envs.terms.costs import CostTotals
from railgrind.envs.terms.observing import blocks_of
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
from railgrind.sim.progress.goals import GOALS
from railgrind.sim.simulation import SavedScenes, Simulation
from railgrind.sim.telemetry import Telemetry

_WEIGHTS, _TOTALS = 0, 1  # the rows of an episode's ledger


class Episodes:
    def __init__(self, keywords: Keywords, size: int, max_steps: int | None = None) -> None:
        self.keywords, self.size, self._max_steps = keywords, size, max_steps
        task, ticks = keywords.task, keywords.action_repeat
        self.simulation = Simulation(size, keywords.config, ticks, keywords.cheats, task.goal)
        count = len(self.simulation.bodies)
        self.cards, self._results = (np.zeros(count, layout(each)) for each in (Scorecard, Result))
        self._outcomes = self.cards["outcome"]
        agents = slice(0, count, keywords.racers // keywords.agents)
        self.results, self.outcomes = self._results[agents], self._outcomes[agents]
        self.logs, self._agents = self.simulation.logs[agents], np.arange(count)[agents].copy()
        self._opponents = None
        if keywords.agents < keywords.racers:
            self._opponents = Opponents(keywords, self.simulation, self.cards)
        self._ledger = np.zeros((count, 2, len(task.rewards)))
        self._sources, self._kinds = rules_of(task.rewards, task.endings)
        self._endings = endings_by_outcome(task.endings)
        shows_goal = Block.GOAL in blocks_of(task.observations)
        self._sensing = Sensing(keywords.sensor, keywords.observations, shows_goal)
        self._configs, space = [keywords.config] * count, controls.action_space(keywords.controls)
        self._users = UsersTerms(task.users, self.simulation, space, self.cards, self._configs)
        self._costs = CostTotals(task.costs, count) if task.has_own_costs else None
        self._queue = controls.ActionQueue(keywords.controls, count, keywords.latency[1])
        self._last_tick = max_steps * ticks if max_steps else NO_DEADLINE
        self._usual_row = as_table(keywords.config)
        self._fits, self._everyone = fit_of(keywords), np.arange(size)
        own_arrays = self.cards, self._ledger, self._queue.waiting
        totals = [self._costs.totals] if self._costs else []
        self._own_arrays = list(map(self._by_episode, (*own_arrays, *totals)))
        self._setups: dict[int, Setup] = {}
        self._delays = np.zeros(size, np.intp)  # the addresses of those in the setups, or 0
        self._closed = self._warned = False

    def begin(self, index: int, start: EpisodeStart) -> None:
        self.require_open()
        task, config = self.keywords.task, start.config or self.keywords.config
        if start.course.rails and not config.grind.path_constraint and not self._warned:
            self._warned = True
            warnings.warn("grind.path_constraint is false, so no rail will be ground", stacklevel=3)
        course = self.simulation.prepare(start.course, start.config)  # it may refuse
        length = float(self.simulation.geometry(course).facts["length"][0])
        rows = self.simulation.bodies_of(index)
        self.cards[rows] = self._results[rows] = self._ledger[rows] = 0
        row = self._configure(index, course, start.config)
        rules = task.armed_triggers, task.steep_is_wall, task.keeps_best_progress, start.is_practice
        self.simulation.begin(index, course, start.placements, row, *rules)
        cards = self.cards[rows]
        cards["deadline"], cards["opponent"] = task.deadline(length, config), start.opponents
        cards["is_altered"] = start.is_altered
        if start.is_practice:
            cards["deadline"] = round(start.practice_time * config.physics.tick_rate)
            self.simulation.bodies["route"]["station"][rows] += start.setback
        cards["latency"][: self.keywords.agents] = start.latency
        cards["level"] = self._results["level"][rows] = start.level
        self._queue.clear(rows)
        self._users.clear(rows)
        if self._costs is not None:
            self._costs.totals[rows] = 0.0
        if self._opponents is not None:
            self._opponents.memories[rows] = None

    def step(self, actions: Any, shape: tuple[int, ...], server: Server) -> int:
        """Step every episode and fill `results`. Returns how many agents have ended."""
        self.require_reset()
        keywords, simulation, users = self.keywords, self.simulation, self._users
        bodies, ticks, agents = simulation.bodies, keywords.action_repeat, self._agents
        numbers = given = controls.as_numbers(actions, keywords.controls, shape)
        simulation.notice_users_changes()
        before = users.moment() if users.terms else None
        if before is not None:
            backup = simulation.save(self._everyone)
            memories = list(map(self._memories, range(self.size))) if self._opponents else []
        if keywords.latency[1]:
            steps, latencies = bodies["tick"][agents] // ticks, self.cards["latency"][agents]
            numbers = self._queue.exchange(numbers, agents, steps, latencies)
        controls.hold(numbers, keywords.controls, bodies, agents, ticks)
        if self._opponents is None:
            simulation.step(server.rules)
        else:
            actions = self._opponents.step(server.rules, users.observations(), actions)
        if before is not None:
            try:
                users.step(before, actions, self._outcomes == Outcome.RUNNING.value)
            except InputError:  # the queue needs nothing, as the next action takes the same place
                simulation.load(self._everyone, backup, keep_world=True)
                self._remind(memories)
                raise
        if keywords.latency[1]:
            self.cards["last_action"][agents] = given[:, :3]
        over = score_step(
            bodies,
            simulation.addresses,
            simulation.logs,
            self.cards,
            self._delays,
            self._ledger,
            self._sources,
            self._kinds,
            users.scores,
            self._last_tick,
            server.penalty,
            server.max_violations,
            self._results,
        )
        if self._costs is not None:
            self._costs.add_step(self._results, users.scores)
        return over if self._opponents is None else int(np.count_nonzero(self.outcomes))

    def observe(self, only: list[int] | None = None) -> Observations:
        """A new array, with a row for every agent or for `only` some."""
        bodies, addresses = self.simulation.bodies, self.simulation.addresses
        rows = self._agents if only is None else self._agents[only]
        return self._sensing(bodies, addresses, self.cards, self._users.observations(), rows)

    def summary(self, agent: int) -> dict[str, Any]:
        """What its last `info` adds. An episode that is still running counts as cut short."""
        row = self._agents[agent]
        card, body = self.cards[row], self.simulation.bodies[row]
        tally, summary = body["tally"], blank_summary(self.keywords)
        names = [term.name for term in self.keywords.task.rewards]
        summary["reward_terms"] |= zip(names, self._ledger[row, _TOTALS].tolist(), strict=True)
        summary["reward_terms"]["violation"] -= float(card["penalty"])
        summary["outcome"] = self._endings[int(card["outcome"]) or Outcome.TIME_LIMIT].name
        summary["grind_time"] = int(tally["grind_ticks"]) / self.keywords.config.physics.tick_rate
        summary["episode_violations"] = int(card["violations"])
        summary["completion"] = float(card["completion"])
        summary["obstacle"] = "" if tally["succeeded"] else self.simulation.obstacle_at(row)
        if self._costs is not None:
            summary["cost_terms"] = self._costs.totals_of(row)
        if self.keywords.racers > 1:
            summary |= {"place": int(body["racing"]["place"]), "contacts": int(tally["contacts"])}
        return summary

    def telemetry(self, agent: int) -> Telemetry:
        self.require_reset()
        return self.simulation.telemetry(self._agents[agent])

    def field(self, index: int) -> list[Telemetry]:
        """The telemetry of all an episode's racers, by seat."""
        self.require_reset()
        rows = self.simulation.bodies_of(index)
        return list(map(self.simulation.telemetry, range(rows.start, rows.stop)))

    def rivals(self, index: int) -> tuple[Telemetry, ...]:
        return tuple(self.field(index)[1:]) if self.keywords.racers > 1 else ()

    def oppose(self, opponents: tuple[Opponent, ...]) -> None:
        """They take over at once, in the races that are under way too."""
        assert self._opponents is not None
        self.keywords = self.keywords._replace(opponents=opponents)
        self._opponents.replace(opponents)

    def course(self, index: int) -> Course:
        self.require_reset()
        return self.simulation.course(index)

    def config(self, index: int) -> Config:
        setup = self._setups.get(index)
        return (setup and setup.config) or self.keywords.config

    def row_of(self, config: Config | None) -> Table:
        """Settings as compiled code takes them. None stands for the env's own."""
        return (
            self._usual_row
            if config is None or config is self.keywords.config
            else as_table(config)
        )

    def reconfigure(self, index: int, config: Config | None) -> None:
        """Change the settings of an episode under way. None stands for the env's own."""
        simulation, rows = self.simulation, self.simulation.bodies_of(index)
        ledger, weights = self._ledger[rows], self._ledger[rows, _WEIGHTS].copy()
        simulation.reconfigure(index, self._configure(index, simulation.course(index), config))
        if (weights != ledger[:, _WEIGHTS]).any():
            reweigh(simulation.bodies[rows], self.cards[rows], ledger, self._sources, self._kinds)

    def snapshot(self, generators: dict[int, np.random.Generator]) -> Snapshot:
        """Of the episodes that `generators` names. Nobody may draw from those afterwards."""
        self.require_reset()
        indices = np.array(list(generators))
        _, bodies, logs = self.simulation.save(indices)
        states = tuple(
            EpisodeState(self._setups[index], self._memories(index), generator)
            for index, generator in generators.items()
        )
        arrays = (bodies, logs, *(array[indices] for array in self._arrays()))
        return Snapshot(self._fits, self.keywords.config, states, arrays)

    def restore(self, snapshot: Snapshot) -> list[np.random.Generator]:
        """Returns the snapshot's own random generators, which must be copied before a draw."""
        self.require_open()
        check_fit(snapshot, self._fits, self.size)
        self._users.detach()
        states = snapshot.episodes * (self.size // len(snapshot.episodes))
        setups, memories, generators = zip(*states, strict=True)
        bodies, logs, *others = snapshot.arrays
        if GOALS[self.keywords.task.goal].follows_settings:
            prepare = self.simulation.prepare
            setups = tuple(s._replace(course=prepare(s.course, s.config)) for s in setups)
        scenes = SavedScenes([setup.course for setup in setups], bodies, logs)
        self.simulation.load(self._everyone, scenes, keep_world=True)
        for array, rows in zip(self._arrays(), others, strict=True):
            array[:] = rows
        for index, setup in enumerate(setups):
            if setup is not self._setups.get(index):
                self._set_up(index, setup)
        if snapshot.config != self.keywords.config:
            for index, setup in enumerate(setups):
                self.reconfigure(index, setup.config)
        self._remind(memories)
        return list(generators)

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
        row = self.row_of(config)
        geometry = self.simulation.geometry(course)
        delays = bend_delays(geometry.route, row) if geometry.facts["is_circuit"][0] else None
        self._set_up(index, Setup(course, config, delays))
        weights, rows = dict(self.config(index).reward), self.simulation.bodies_of(index)
        self._ledger[rows, _WEIGHTS] = [weights[term.name] for term in self.keywords.task.rewards]
        return row

    def _set_up(self, index: int, setup: Setup) -> None:
        self._setups[index], rows = setup, self.simulation.bodies_of(index)
        self._configs[rows] = [self.config(index)] * self.keywords.racers
        self._delays[index] = 0 if setup.delays is None else setup.delays.ctypes.data

    def _arrays(self) -> list[NDArray[Any]]:
        """By episode. With the scenes and the memories, they are all that an episode has."""
        return [*self._own_arrays, *map(self._by_episode, self._users.arrays())]

    def _by_episode(self, array: NDArray[Any]) -> NDArray[Any]:
        lumps = as_bytes(array) if array.dtype.names else array
        return lumps.reshape(self.size, self.keywords.racers, *lumps.shape[1:])

    def _memories(self, index: int) -> bytes:
        if self._opponents is None:
            return b""
        return self._opponents.save_memories(self.simulation.bodies_of(index))

    def _remind(self, memories: Sequence[bytes]) -> None:
        if self._opponents is not None:
            for index, saved in enumerate(memories):
                self._opponents.load_memories(self.simulation.bodies_of(index), saved)

"""The envs of a vector env that one process steps, resets and draws."""

from collections.abc import Mapping
from copy import deepcopy
from itertools import filterfalse, islice
from typing import Any, NamedTuple

import numpy as np
from gymnasium.vector import AutoresetMode

from railgrind.common.compiled.kernels import kernel
from railgrind.common.compiled.records import Table
from railgrind.common.schema import Floats
from railgrind.envs.episodes.episodes import Episodes
from railgrind.envs.episodes.practice import next_start
from railgrind.envs.episodes.server import Server
from railgrind.envs.episodes.snapshots import Snapshot
from railgrind.envs.options.controls import action_space
from railgrind.envs.options.keywords import Keywords, with_levels
from railgrind.envs.options.levels import Levels
from railgrind.envs.options.opponents import Opponent
from railgrind.envs.options.reset_options import DEFAULT_RESET, ResetOptions
from railgrind.envs.rendering import Image, Renderer
from railgrind.envs.terms.blocks import Observations
from railgrind.envs.terms.scoring import Outcome
from railgrind.sim.addresses import Addresses, geometry_at
from railgrind.sim.body import Body
from railgrind.sim.progress.interface import distance_left

Resets = Mapping[int, tuple[np.random.Generator | None, ResetOptions]]  # None keeps the env's own

_COURSES_AT_ONCE = 16


class VectorKeywords(NamedTuple):
    keywords: Keywords
    autoreset_mode: AutoresetMode
    max_steps: int | None
    render_mode: str | None


class StepResult(NamedTuple):
    """What a step or a reset came to. `results` and `logs` hold only until the next one."""

    observations: Observations
    results: Table  # these and the logs are from before any reset in the same step
    logs: Table
    summaries: dict[int, dict[str, Any]]  # of the episodes that ended, by env
    finals: dict[int, tuple[Observations, int]]  # the last observation and the next level
    ran_short: bool  # an episode ended before the course of the next was ready


class LocalEnvs:
    def __init__(self, given: VectorKeywords, size: int) -> None:
        self._autoresets = given.autoreset_mode is not AutoresetMode.DISABLED
        self._same_step = given.autoreset_mode is AutoresetMode.SAME_STEP
        self._action_shape = (size, *(action_space(given.keywords.controls).shape or ()))
        self._renderer = Renderer(given.render_mode)
        self._levels = Levels(given.keywords)
        self.episodes = Episodes(given.keywords, size, given.max_steps)
        self._generators: dict[int, np.random.Generator] = {}
        self._shared: set[int] = set()  # the envs whose generators a snapshot may hold too
        self._may_have_ended = False  # spares most steps the search

    def reset(self, resets: Resets) -> StepResult:
        self._begin(resets)
        episodes = self.episodes
        return StepResult(episodes.observe(), episodes.results, episodes.logs, {}, {}, False)

    def step(self, actions: Any, server: Server, prepare_courses: bool) -> StepResult:
        episodes, was_over = self.episodes, self.ended()
        if prepare_courses:
            self._prepare_courses()
        self._may_have_ended = episodes.step(actions, self._action_shape, server) > 0
        self._autoreset(was_over)
        over = self.ended()
        ran_short = self._autoresets and not all(map(self._levels.is_ready, over))
        summaries = {index: episodes.summary(index) for index in over}
        results, logs, finals = episodes.results, episodes.logs, {}
        observations = episodes.observe()
        if over and self._same_step:
            results, logs = results.copy(), logs.copy()
            self._autoreset(over)
            finals = {i: (observations[i].copy(), int(episodes.results["level"][i])) for i in over}
            observations[over] = episodes.observe(over)
        return StepResult(observations, results, logs, summaries, finals, ran_short)

    def ended(self) -> list[int]:
        """The envs whose episodes are over."""
        if not self._may_have_ended:
            return []
        return self.episodes.outcomes.nonzero()[0].tolist()

    def ask(self, index: int, what: str) -> Any:
        """One env's `telemetry`, `rivals`, `course`, `config`, `snapshot` or `image`."""
        if what == "snapshot":
            self._shared.add(index)
            return self.episodes.snapshot({index: self._generators[index]})
        if what == "image":
            return self._renderer.render(self.episodes, index)
        return getattr(self.episodes, what)(index)

    def oppose(self, opponents: tuple[Opponent, ...]) -> None:
        self.episodes.oppose(opponents)

    def set_levels(self, changes: Mapping[str, Any]) -> None:
        self._levels.change(with_levels(self._levels.keywords, changes))

    def images(self) -> list[Image]:
        return [self.ask(index, "image") for index in range(self.episodes.size)]

    def snapshot(self) -> Snapshot:
        self._shared = set(self._generators)
        return self.episodes.snapshot(dict(sorted(self._generators.items())))

    def restore(self, snapshot: Snapshot) -> Observations:
        self._generators = dict(enumerate(self.episodes.restore(snapshot)))
        self._shared, self._may_have_ended = set(self._generators), True
        return self.episodes.observe()

    def require_reset(self) -> None:
        self.episodes.require_reset()

    def close(self) -> None:
        self._renderer.close()
        self.episodes.close()

    def _autoreset(self, indices: list[int]) -> None:
        if indices:
            self._begin(dict.fromkeys(indices, (None, DEFAULT_RESET)))

    def _begin(self, resets: Resets) -> None:
        """Every start is drawn before any begins, so that a bad one changes no episode."""
        generators, starts = {}, {}
        for index, (given, options) in resets.items():
            generators[index] = given or self._own_generator(index)
            starts[index] = next_start(
                self.episodes, self._levels, index, generators[index], options, given is not None
            )
            start = starts[index]
            self.episodes.simulation.prepare(start.course, start.config)  # which may refuse it
        for index, start in starts.items():
            self.episodes.begin(index, start)
        self._generators |= generators
        self._shared -= generators.keys()

    def _own_generator(self, index: int) -> np.random.Generator:
        """Copying one takes longer than restoring its episode, so that waits for a draw."""
        generator = self._generators.get(index) or np.random.default_rng()
        return deepcopy(generator) if index in self._shared else generator

    def _prepare_courses(self) -> None:
        """Make and index the next courses of a few envs: those likely to need theirs first."""
        simulation, levels = self.episodes.simulation, self._levels
        seconds = _least_time_left(simulation.bodies, simulation.addresses, self.episodes.cards)
        soonest = seconds[:: simulation.racers].argsort().tolist()
        waiting = islice(filterfalse(levels.is_ready, soonest), _COURSES_AT_ONCE)
        prepared = [levels.prepare(index, self._generators[index]) for index in waiting]
        for level in prepared:  # a loop of its own, so that its code stays in cache
            simulation.prepare(level.course, level.config)


@kernel
def _least_time_left(bodies: Table, addresses: Addresses, cards: Table) -> Floats:
    """Roughly the seconds left in each episode, if its body runs at top speed from here."""
    seconds = np.zeros(len(bodies))
    for i in range(len(bodies)):
        body: Body = bodies[i]
        if cards[i].outcome == Outcome.RUNNING:
            left = distance_left(body, geometry_at(addresses, i).facts[0])
            allowed = (cards[i].deadline - body.tick) * body.config.physics.dt
            seconds[i] = min(left / body.config.gait.top_speed, allowed)
    return seconds

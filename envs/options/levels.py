"""Levels: the numbers that name courses.

A vector env makes several courses ahead of need, so that its processes can all do that in the same
step. A series also costs a little less, its code being in the processor's cache. No result changes.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from railgrind.common.errors import InputError
from railgrind.common.schema import Floats
from railgrind.config import Config, ConfigLike
from railgrind.courses.course import Course
from railgrind.envs.options.keywords import Keywords
from railgrind.envs.options.randomization import as_tables, draw, own_ranges
from railgrind.envs.registry import short_name

NO_LEVEL = -1  # of a course that a reset was given

_MOST_KEPT = 1000  # a fixed set of up to so many levels is generated only once


def bounds_of(weights: ArrayLike) -> Floats:
    """The running share of each weight, for `draw_index`."""
    sums = np.cumsum(np.divide(weights, np.max(weights)))
    return np.asarray(sums / sums[-1])


def draw_index(bounds: Floats, generator: np.random.Generator) -> int:
    return int(bounds.searchsorted(generator.random(), side="right"))


class Level(NamedTuple):
    number: int
    course: Course
    config: Config | None = None  # that it was laid out for, if its task does that


class Levels:
    """An env's curriculum: what its next episodes are drawn from."""

    def __init__(self, keywords: Keywords) -> None:
        self._kept = {k: Level(k, course) for k, course in enumerate(keywords.courses)}
        self._ready: dict[int, Level] = {}  # by env
        self._renewed: set[int] | None = None  # the envs that have drawn since a change of levels
        self._take(keywords)

    def change(self, keywords: Keywords) -> None:
        """Draw by these `keywords` from now on."""
        old = self.keywords
        self._take(keywords)
        if keywords.difficulty != old.difficulty:
            self._kept, self._ready = {}, {}
        elif not keywords.courses and keywords.levels is not old.levels:
            self._kept = {level: kept for level, kept in self._kept.items() if self._keeps(level)}
        if (keywords.difficulty, keywords.levels, keywords.weights) != (
            (old.difficulty, old.levels, old.weights)
        ):
            self._renewed = set()

    def _take(self, keywords: Keywords) -> None:
        self.keywords, self._drawn_from = keywords, keywords.levels
        self._keeps_all = bool(keywords.courses) or len(keywords.levels) <= _MOST_KEPT
        self._bounds = bounds_of(keywords.weights) if keywords.weights else None

    def _keeps(self, level: int) -> bool:
        return self._keeps_all and level in self._drawn_from

    def is_outdated(self, env: int) -> bool:
        """Whether the levels have changed since an env last got a course."""
        return self._renewed is not None and env not in self._renewed

    def draw(self, generator: np.random.Generator) -> int:
        if self._bounds is None:
            return self._drawn_from[int(generator.integers(len(self._drawn_from)))]
        return self._drawn_from[draw_index(self._bounds, generator)]

    def get(self, number: int, env: int, config: ConfigLike) -> Level:
        """`config` is what a reset lays over the settings."""
        if self._renewed is not None:
            self._renewed.add(env)
        if config is not None and self.keywords.levels_have_settings:
            return self._generate(number, config)
        if number in self._kept:
            return self._kept[number]
        ready = self._ready.pop(env, None)
        level = ready if ready and ready.number == number else self._generate(number)
        if self._keeps(number):
            self._kept[number] = level
        return level

    def is_ready(self, env: int) -> bool:
        """In practice it counts as ready: most resets stay on their course."""
        return self._keeps_all or bool(self.keywords.practice) or env in self._ready

    def prepare(self, env: int, generator: np.random.Generator) -> Level:
        """Make the level that `draw` would give, and leave `generator` as it is."""
        state = generator.bit_generator.state
        level = self.draw(generator)
        generator.bit_generator.state = state
        self._ready[env] = self._generate(level)
        return self._ready[env]

    def _generate(self, level: int, asked: ConfigLike = None) -> Level:
        keywords = self.keywords
        # The split is part of the course's own seed, so no level gives the same course in both.
        rng = np.random.default_rng(np.array([level, keywords.split], np.uint32))
        culprit = f"level {level} of {keywords.env_id}: its courses function"
        given: dict[str, Any] = (
            {} if keywords.difficulty is None else {"difficulty": keywords.difficulty}
        )
        if keywords.levels_have_settings:
            given["config"] = _settings_of_level(keywords, rng.spawn(1)[0], asked)
        try:
            course = keywords.task.courses(rng, **given)
        except Exception as error:
            raise InputError(f"{culprit} raised {type(error).__name__}: {error}") from error
        if not isinstance(course, Course):
            raise InputError(f"{culprit} must give a Course, not {course!r:.60}")
        name = f"{short_name(keywords.env_id)} {keywords.split.name.lower()} {level}"
        course = keywords.adopt(course if course.name else course.model_copy(update={"name": name}))
        return Level(level, course, given.get("config"))


def _settings_of_level(keywords: Keywords, rng: np.random.Generator, asked: ConfigLike) -> Config:
    task, config, ranges = keywords.task, keywords.config, keywords.randomize
    assert task.level_settings is not None
    if keywords.episode_ranges:
        config = task.configured(draw(keywords.episode_ranges, rng), config)
    keys = set(keywords.drawn_by_level)
    if asked is not None:
        config, keys = task.configured(asked, config), keys & own_ranges(task, asked).keys()
    own = {key: ranges[key] for key in keys}
    return task.configured(as_tables(task.level_settings(own, config, rng)), config)

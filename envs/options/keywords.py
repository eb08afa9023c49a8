"""The keywords of an env, checked."""

import math
import os
import warnings
from collections.abc import Mapping, Sequence
from enum import IntEnum
from inspect import signature
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from gymnasium import spaces

from railgrind.common.errors import InputError
from railgrind.config import Config, ConfigLike
from railgrind.controllers.cheats import Cheat
from railgrind.courses.course import Course
from railgrind.envs.options.controls import Controls
from railgrind.envs.options.interface import MAX_ACTION_REPEAT, Interface
from railgrind.envs.options.opponents import Opponent, read_opponents
from railgrind.envs.options.randomization import Ranges, drawn_by_level, read_ranges
from railgrind.envs.options.values import choose, is_list, whole_number
from railgrind.envs.registry import TASKS, full_id, short_name
from railgrind.envs.sensors.sensing import Sensor
from railgrind.envs.tasks.task import Task
from railgrind.envs.terms.term import Observation
from railgrind.sim.body import MOST_RACERS
from railgrind.sim.progress.goals import GOALS

if TYPE_CHECKING:
    from railgrind.viewer.avatar.figure import Figure

MAX_LATENCY = 1000  # steps
GENERATED_LEVELS = range(2**32)  # in each split


class Split(IntEnum):
    TRAIN = 0
    TEST = 1


class Keywords(NamedTuple):
    env_id: str
    task: Task
    courses: tuple[Course, ...]  # none means generated ones
    split: Split
    levels: Sequence[int]  # that resets draw from. A given course's level is its index
    difficulty: float | None  # None for the generator's own
    config: Config
    randomize: Ranges
    latency: tuple[int, int]  # the least and the most, in steps
    controls: Controls
    action_repeat: int
    cheats: tuple[Cheat, ...]  # one for each racer
    avatar: "Figure | None"  # None for the dinosaur
    sensor: Sensor
    practice: Mapping[str, float]  # how often each kind of obstacle is practised; {} for none
    drawn_by_level: tuple[str, ...] = ()  # those of `randomize` that come with a generated level
    weights: tuple[float, ...] = ()  # how often each of `levels` is drawn; none means alike
    agents: int = 1  # the racers that the caller drives: the first, or all
    opponents: tuple[Opponent, ...] = ()  # who may drive the rest; none means the shipped racer

    @property
    def racers(self) -> int:
        return len(self.cheats)

    @property
    def interface(self) -> Interface:
        return Interface(self.task, self.sensor, self.controls, self.action_repeat)

    @property
    def observations(self) -> tuple[Observation, ...]:
        return self.interface.observations

    @property
    def observation_space(self) -> "spaces.Box[Any]":
        return self.interface.observation_space

    @property
    def observation_names(self) -> tuple[str, ...]:
        return self.interface.observation_names

    @property
    def varies(self) -> bool:
        """Whether two episodes on one level can differ."""
        is_drawn = bool(self.episode_ranges) or self.latency[0] < self.latency[1]
        has_open_end = GOALS[self.task.goal].draw_ends and not all(c.finish for c in self.courses)
        return is_drawn or self.racers > 1 or bool(self.practice or has_open_end)

    @property
    def episode_ranges(self) -> Ranges:
        return {key: ends for key, ends in self.randomize.items() if key not in self.drawn_by_level}

    @property
    def levels_have_settings(self) -> bool:
        return self.task.lays_out_levels and not self.courses

    def adopt(self, course: Course) -> Course:
        try:
            return self.task.adopt(course)
        except InputError as error:
            name = f"course {course.name!r}" if course.name else "the course"
            raise InputError(
                f"{name} does not suit {short_name(self.env_id)}: it {error}"
            ) from None


def read_keywords(
    task: str,
    course: Any = None,
    split: str = "train",
    levels: Any = None,
    config: ConfigLike = None,
    randomize: Any = None,
    latency: Any = None,
    controls: str = "steer",
    action_repeat: int = 4,
    cheat: Any = None,
    avatar: Any = None,
    difficulty: Any = None,
    observation: str = "features",
    rivals: Any = None,
    opponent: Any = None,
    practice: Any = False,
    **unknown: Any,
) -> Keywords:
    if unknown:
        raise InputError(
            f"unknown keyword {next(iter(unknown))!r}; an env takes {', '.join(KEYWORD_NAMES)} "
            "and render_mode"
        )
    env_id = full_id(task)
    settings = TASKS[env_id].configured(config)
    keywords = Keywords(
        env_id,
        TASKS[env_id],
        (),
        choose(Split, split, "split"),
        _read_levels(levels),
        _read_difficulty(difficulty, env_id),
        settings,
        read_ranges(randomize, TASKS[env_id], settings, config),
        _read_latency(TASKS[env_id].latency if latency is None else latency),
        choose(Controls, controls, "controls"),
        whole_number(action_repeat, "action_repeat", most=MAX_ACTION_REPEAT),
        _read_cheats(cheat, 1 + _read_rivals(rivals, env_id)),
        read_avatar(avatar),
        choose(Sensor, observation, "observation"),
        _read_practice(practice, env_id),
    )
    by_level = drawn_by_level(keywords.randomize, keywords.task, randomize, config)
    keywords = keywords._replace(drawn_by_level=by_level)
    if any(keywords.cheats) and keywords.controls is Controls.RAW:
        raise InputError('cheat cannot be combined with controls="raw", which is its own client')
    if opponent is not None:
        keywords = with_opponent(keywords, opponent)
    return keywords if course is None else _with_courses(keywords, course)


KEYWORD_NAMES = tuple(signature(read_keywords).parameters)[1:-1]


def episode_keywords(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Leaves out the keywords that say how episodes are shown or batched."""
    theirs = ("render_mode", "avatar", "autoreset_mode", "max_episode_steps", "workers")
    return {name: value for name, value in keywords.items() if name not in theirs}


def read_avatar(file: Any) -> "Figure | None":
    if file is None:
        return None
    if not isinstance(file, str | os.PathLike):
        raise InputError(f"avatar must be the path of a URDF file, not {file!r:.60}")
    from railgrind.viewer.avatar.figure import read_figure

    return read_figure(Path(file))


def with_opponent(keywords: Keywords, opponent: Any) -> Keywords:
    _require_race(keywords.env_id, "opponent")
    opponents = read_opponents(opponent, keywords.env_id, keywords.interface)
    return keywords._replace(opponents=opponents)


def with_levels(keywords: Keywords, changes: Mapping[str, Any]) -> Keywords:
    """What `set_levels` does. New levels are drawn alike, unless weights come with them."""
    for name in changes.keys() - {"difficulty", "levels", "weights", "practice"}:
        raise InputError(f"set_levels takes difficulty, levels, weights and practice, not {name!r}")
    env_id, given = keywords.env_id, range(len(keywords.courses))
    if "difficulty" in changes:
        keywords = keywords._replace(difficulty=_read_difficulty(changes["difficulty"], env_id))
        if given and keywords.difficulty is not None:
            raise InputError("difficulty shapes generated courses, so it cannot go with course")
    if "levels" in changes:
        levels = _read_levels(changes["levels"], given or GENERATED_LEVELS)
        keywords = keywords._replace(levels=levels, weights=())
    if changes.get("weights") is not None:
        keywords = keywords._replace(weights=_read_level_weights(changes["weights"], keywords))
    elif "weights" in changes:
        keywords = keywords._replace(weights=())
    if "practice" in changes:
        keywords = keywords._replace(practice=_read_practice(changes["practice"], env_id))
    return keywords


def _read_level_weights(weights: Any, keywords: Keywords) -> tuple[float, ...]:
    if keywords.levels is GENERATED_LEVELS:
        raise InputError("weights needs levels: a count or a list, with a weight for each")
    if not is_list(weights) or len(weights) != len(keywords.levels):
        raise InputError(f"weights must be a list of {len(keywords.levels)}, one for each level")
    return _read_weights(weights, "weights")


def _read_weights(weights: Any, name: str) -> tuple[float, ...]:
    for weight in weights:
        if not isinstance(weight, Real | np.bool_) or not 0 <= float(weight) < math.inf:
            raise InputError(f"{name}: a weight is a finite number from 0 up, not {weight!r:.60}")
    if not any(weights):
        raise InputError(f"{name}: at least one weight must be above 0")
    return tuple(map(float, weights))


def _with_courses(keywords: Keywords, source: Any) -> Keywords:
    from railgrind.courses.lookup import find_courses  # it loads every file reader

    if keywords.levels is not GENERATED_LEVELS:
        raise InputError("levels picks among generated courses, so it cannot go with course")
    if keywords.difficulty is not None:
        raise InputError("difficulty shapes generated courses, so it cannot go with course")
    courses = tuple(map(keywords.adopt, find_courses(source)))
    if keywords.split is Split.TEST:
        warnings.warn(
            'split="test" picks generated courses; the given course is served in either split',
            stacklevel=5,
        )
    return keywords._replace(courses=courses, levels=range(len(courses)))


def _read_levels(levels: Any, among: range = GENERATED_LEVELS) -> Sequence[int]:
    if levels is None:
        return among
    if not is_list(levels):
        return range(whole_number(levels, "levels", most=len(among)))
    if not len(levels):
        raise InputError("levels must be a count, or a list with at least one level")
    ends = (levels[0], levels[-1]) if isinstance(levels, range) else levels
    checked = [whole_number(level, "levels: a level", 0, among[-1]) for level in ends]
    return levels if isinstance(levels, range) else tuple(checked)


def _read_difficulty(difficulty: Any, env_id: str) -> float | None:
    if difficulty is None:
        return None
    if not TASKS[env_id].has_difficulty:
        others = ", ".join(short_name(other) for other in TASKS if TASKS[other].has_difficulty)
        raise InputError(f"difficulty: {short_name(env_id)} has none; it is for {others}")
    is_number = isinstance(difficulty, Real) and not isinstance(difficulty, bool)
    if not (is_number and 0 <= difficulty <= 1):
        raise InputError(f"difficulty must be a number from 0 to 1, not {difficulty!r:.60}")
    return float(difficulty)


def _read_practice(practice: Any, env_id: str) -> dict[str, float]:
    kinds = GOALS[TASKS[env_id].goal].practised
    if isinstance(practice, bool | np.bool_):
        practice = dict.fromkeys((kinds or ["any"]) if practice else (), 1.0)
    if not isinstance(practice, Mapping):
        raise InputError(
            f"practice must be True or False, or weights by obstacle, not {practice!r:.60}"
        )
    if not practice:
        return {}
    if not kinds:
        raise InputError(f"practice: {short_name(env_id)} has none; it is for RailMaze and Parkour")
    for kind in practice.keys() - set(kinds):
        raise InputError(f"practice: {kind!r:.60} is no obstacle; they are {', '.join(kinds)}")
    return dict(zip(practice, _read_weights(list(practice.values()), "practice"), strict=True))


def _read_rivals(rivals: Any, env_id: str) -> int:
    if rivals is None and not TASKS[env_id].rivals:
        return 0
    _require_race(env_id, "rivals")
    return whole_number(
        TASKS[env_id].rivals if rivals is None else rivals, "rivals", 1, MOST_RACERS - 1
    )


def _require_race(env_id: str, keyword: str) -> None:
    if not TASKS[env_id].rivals:
        raise InputError(f"{keyword}: {short_name(env_id)} is no race; Race is")


def _read_cheats(cheat: Any, racers: int) -> tuple[Cheat, ...]:
    """One name is the first racer's."""
    names = cheat if racers > 1 and is_list(cheat) else [cheat, *[None] * (racers - 1)]
    if len(names) != racers:
        raise InputError(f"cheat has {len(names)} entries for {racers} racers")
    return tuple(choose(Cheat, "none" if name is None else name, "cheat") for name in names)


def _read_latency(latency: Any) -> tuple[int, int]:
    ends = latency if is_list(latency) else (latency, latency)
    steps = [whole_number(end, "latency", 0, MAX_LATENCY) for end in ends]
    if len(steps) != 2 or steps[0] > steps[1]:
        raise InputError(f"latency must be a number of steps or a range (low, high), not {latency}")
    return steps[0], steps[1]

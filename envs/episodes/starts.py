"""How an episode starts: its course, settings, latency and places, all drawn before it does."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from railgrind.common.compiled.vectors import Vector
from railgrind.config import Config
from railgrind.courses.course import Course
from railgrind.courses.grid import grid
from railgrind.envs.options.keywords import Keywords
from railgrind.envs.options.levels import NO_LEVEL, Level, Levels
from railgrind.envs.options.randomization import draw
from railgrind.envs.options.reset_options import Posing, ResetOptions
from railgrind.sim.progress.goals import GOALS
from railgrind.sim.simulation import Placement, RailPlacement

_AS_DRAWN = Posing()


class EpisodeStart(NamedTuple):
    course: Course
    level: int
    config: Config | None  # None for the env's own
    latency: int  # steps
    placements: Sequence[Placement | RailPlacement]  # one for each racer
    opponents: list[int]  # and a draw that picks who drives it
    is_altered: bool  # by the options of its reset
    practice_time: float = 0.0  # s after which it is cut short, if it is practice
    setback: float = 0.0  # m by which it begins behind its best progress

    @property
    def is_practice(self) -> bool:
        return self.practice_time > 0.0


def draw_start(
    keywords: Keywords,
    levels: Levels,
    env: int,
    generator: np.random.Generator,
    options: ResetOptions,
) -> EpisodeStart:
    if options.course is not None:
        return start_on(Level(NO_LEVEL, options.course), keywords, generator, options)
    number = levels.draw(generator) if options.level is None else options.level
    return start_on(levels.get(number, env, options.config), keywords, generator, options)


def start_on(
    level: Level, keywords: Keywords, generator: np.random.Generator, options: ResetOptions
) -> EpisodeStart:
    (number, course, config), latency, racers = level, keywords.latency[0], keywords.racers
    poses, opponents = [], [0]
    if keywords.varies:
        (own_stream,) = generator.spawn(1)  # so that a seed gives the same levels with and without
        if racers > 1:
            poses = _lined_up(course, keywords, own_stream, options.slot)
            opponents = own_stream.integers(2**31, size=racers).tolist()
        if config is None and (ranges := keywords.episode_ranges):
            config = keywords.task.configured(draw(ranges, own_stream), keywords.config)
        latency = int(own_stream.integers(*keywords.latency, endpoint=True))
    if options.config is not None:
        config = keywords.task.configured(options.config, config or keywords.config)
    own = config or keywords.config
    if options.finish is not None:
        course = course.model_copy(update={"finish": options.finish})
    goal = GOALS[keywords.task.goal]
    if goal.follows_settings:
        if options.position or (course.finish is None and config is not level.config):
            course = _with_start(course, options.position)
        config = own  # so that they stay with its way, in a snapshot too
    if goal.draw_ends and course.finish is None:
        course = goal.draw_ends(course, own, options.position, generator.spawn(1)[0])
    poses = poses or [course.start_pose(own.physics.radius, own.grind.hang_depth)]
    placements = list(map(_placed, poses, (options, *options.rivals, *[_AS_DRAWN] * racers)))
    return EpisodeStart(
        course, number, config, latency, placements, opponents, options.alters_level
    )


def _with_start(course: Course, position: Vector | None) -> Course:
    """Always a copy, so that what is kept for it ends with the episode."""
    moved = course.start.model_copy(update={"position": position} if position else {})
    return course.model_copy(update={"start": moved})


def _lined_up(
    course: Course, keywords: Keywords, rng: np.random.Generator, slot: int | None
) -> list[tuple[Vector, float]]:
    """The racers keep their order, so drawing the first one's slot rotates them all."""
    slots = grid(course, keywords.racers, keywords.config.physics.radius, rng)
    drawn = int(rng.integers(len(slots)))
    first = drawn if slot is None else slot
    return slots[first:] + slots[:first]


def _placed(pose: tuple[Vector, float], asked: Posing) -> Placement:
    yaw = pose[1] if asked.yaw is None else asked.yaw
    return Placement(asked.position or pose[0], yaw, asked.speed, asked.camera_yaw)

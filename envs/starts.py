"""How an episode starts: its course, settings, latency and place, all drawn before it does."""

from typing import NamedTuple

import numpy as np

from railgrind.config import Config
from railgrind.courses.course import Course
from railgrind.envs.keywords import Keywords
from railgrind.envs.levels import NO_LEVEL, Levels
from railgrind.envs.randomization import draw
from railgrind.envs.reset_options import ResetOptions
from railgrind.sim.simulation import Placement


class Start(NamedTuple):
    course: Course
    level: int
    config: Config | None  # None for the env's own
    latency: int  # steps
    placement: Placement


def draw_start(
    keywords: Keywords,
    levels: Levels,
    env: int,
    generator: np.random.Generator,
    options: ResetOptions,
) -> Start:
    course, level = options.course, NO_LEVEL
    if course is None:
        level = levels.draw(generator) if options.level is None else options.level
        course = levels.course(level, env)
    config, latency = None, keywords.latency[0]
    if keywords.varies:
        (own_stream,) = generator.spawn(1)  # so that a seed gives the same levels with and without
        if keywords.randomize:
            config = keywords.task.configured(draw(keywords.randomize, own_stream), keywords.config)
        latency = int(own_stream.integers(*keywords.latency, endpoint=True))
    if options.config is not None:
        config = keywords.task.configured(options.config, config or keywords.config)
    own = config or keywords.config
    position, yaw = course.start_pose(own.physics.radius, own.grind.hang_depth)
    yaw = yaw if options.yaw is None else options.yaw
    placement = Placement(options.position or position, yaw, options.speed, options.camera_yaw)
    return Start(course, level, config, latency, placement)

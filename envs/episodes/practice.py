"""Practice: short episodes that start just before a course's obstacles.

From the start of a course, a learner meets each obstacle only once it passes all those before, and
random actions seldom find the moment for a jump.
"""

import numpy as np

from railgrind.envs.episodes.episodes import Episodes
from railgrind.envs.episodes.maze_practice import practise_in_maze
from railgrind.envs.episodes.starts import EpisodeStart, draw_start, start_on
from railgrind.envs.episodes.way_practice import practise_on_way
from railgrind.envs.options.levels import NO_LEVEL, Level, Levels
from railgrind.envs.options.reset_options import ResetOptions

_EPISODES_PER_COURSE = 48  # on average; a course takes longer to make than an episode to play
_BY_GOAL = {"maze": practise_in_maze, "finish": practise_on_way}


def next_start(
    episodes: Episodes,
    levels: Levels,
    env: int,
    generator: np.random.Generator,
    options: ResetOptions,
    is_seeded: bool,
) -> EpisodeStart:
    """`draw_start`, or practice if the env asks for that. A seed leaves no trace of the past."""
    keywords, weights = episodes.keywords, levels.keywords.practice
    if not weights or options.position is not None:
        return draw_start(keywords, levels, env, generator, options)
    is_named = options.course is not None or options.level is not None
    is_altered = options.alters_level or episodes.cards["is_altered"][env]
    may_stay = not (is_named or is_seeded or is_altered or levels.is_outdated(env))
    level = int(episodes.cards["level"][env]) if episodes.simulation.is_populated else NO_LEVEL
    stayed = None
    if may_stay and level in levels.keywords.levels and generator.integers(_EPISODES_PER_COURSE):
        laid_out_for = episodes.config(env) if keywords.levels_have_settings else None
        start = start_on(
            Level(level, episodes.course(env), laid_out_for), keywords, generator, options
        )
        stayed = env
    else:
        start = draw_start(keywords, levels, env, generator, options)
    practise = _BY_GOAL[str(keywords.task.goal)]
    return practise(episodes, start, weights, stayed, generator)

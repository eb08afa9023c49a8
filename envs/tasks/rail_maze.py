"""RailMaze: find and ride the fastest way through a branching network of rails over a void."""

from railgrind.courses.generators.mazes import random_maze
from railgrind.envs.tasks.task import Task
from railgrind.envs.terms.body import BODY, GRIND
from railgrind.envs.terms.maze import BRANCHES, COMPASS, WAY

# `to_finish` is left out: it follows the shortest way, and finding that is the task.
RAIL_MAZE = Task(
    BODY + GRIND + COMPASS + WAY + BRANCHES, random_maze, goal="maze", steep_is_wall=True
)

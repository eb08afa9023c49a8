"""The kinds of goal, by the names that tasks give them."""

from railgrind.courses.course import Course
from railgrind.sim.progress.finish import FINISH
from railgrind.sim.progress.lap import LAP
from railgrind.sim.progress.maze import MAZE
from railgrind.sim.progress.plain import PLAIN
from railgrind.sim.progress.rails import RAILS

GOALS = {"lap": LAP, "rails": RAILS, "maze": MAZE, "finish": FINISH, None: PLAIN}


def goal_on(course: Course, goal: str | None) -> str | None:
    """Where a task names none, progress runs round the circuit or along the rails, if any."""
    return goal or ("lap" if course.circuit else "rails" if course.rails else None)

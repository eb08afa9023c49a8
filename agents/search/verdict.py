"""A course's review, completed by playing it. Only a run passes a course that has a goal."""

from collections.abc import Iterator
from dataclasses import replace

from railgrind.agents.search.barrier import Barrier
from railgrind.agents.search.playtest import STEPS, Playtest, play
from railgrind.config import Config
from railgrind.courses.check.problem import Problem
from railgrind.courses.check.review import Review, review
from railgrind.courses.course import Course

# With one of these there is nothing to play.
_FATAL = {"small_circuit", "no_ground", "start", "finish"}


def check_course(
    course: Course, config: Config, steps: int = STEPS, seed: int = 0
) -> tuple[Review, Playtest, bool]:
    """Also says whether Ctrl-C cut the search short."""
    reviewed, found, is_cut_short = review(course, config), Playtest(), False
    if not _FATAL.isdisjoint(problem.kind for problem in reviewed.problems):
        return replace(reviewed, problems=reviewed.problems + reviewed.doubts), found, False
    try:
        play(found, course, config, steps, seed)
    except KeyboardInterrupt:
        if not found.steps:
            raise
        is_cut_short = True
    problems = list(reviewed.problems)
    notices = ["the search was interrupted, so this is only what it had found"] * is_cut_short
    if found.run is None and found.only_falls:
        message = "the start is over the void, with nothing to stand on"
        start = Problem("start", message, course.start_pose(config.physics.radius)[0])
        problems += reviewed.doubts
        problems += [] if any(problem.kind == "start" for problem in problems) else [start]
    elif found.run is None and found.barrier is not None:
        doubted = {doubt.kind for doubt in reviewed.doubts}
        unfinished = _unfinished(course, found.barrier, found.steps, steps, is_cut_short)
        problems += [*reviewed.doubts, *(each for each in unfinished if each.kind not in doubted)]
    else:
        notices += [doubt.message for doubt in reviewed.doubts]
    if found.run is None and found.barrier is None:
        notices.append("there is no goal to reach; give the course a [finish] to have it proved")
    crossings = zip(reviewed.gaps, found.crossings, strict=True)
    gaps = [replace(gap, crossed_by=way) for gap, way in crossings]
    return replace(reviewed, gaps=gaps, problems=problems, notices=notices), found, is_cut_short


def _unfinished(
    course: Course, barrier: Barrier, searched: int, steps: int, is_cut_short: bool
) -> Iterator[Problem]:
    (x, y, z), (on, to) = barrier.position, barrier.rails
    kind, goal = "finish", "reached the finish"
    if course.circuit is not None and (course.finish is None or barrier.cause == "wall"):
        kind, goal = "blocked", goal if course.finish else "got round the circuit"
    elif course.finish is None:
        kind, goal = (
            kind if on == len(course.rails) - 1 else "gap",
            "reached the end of the last rail",
        )
    where = f"on rails[{on}] " * (on >= 0) + f"at ({x:z.1f}, {y:z.1f}, {z:z.1f})"
    onward = f" on the way to rails[{to}]" * (to not in (-1, on))
    message = (
        f"no run {goal}. The nearest came within {barrier.nearest:,.1f} m. The way ends {where}, "
        f"at {barrier.account}{onward}. {searched:,} steps were searched"
    )
    message += " so far" if is_cut_short else f"; to search longer, give --steps {4 * steps}"
    yield Problem(kind, message, barrier.position)
    if barrier.cause == "slope":
        yield Problem("too_steep", f"the way is too steep: {barrier.account}", barrier.position)

"""A course drawn from above and from the side."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from railgrind.common.compiled.vectors import Vector
from railgrind.common.files.text import printable
from railgrind.common.schema import Floats
from railgrind.controllers.constants import WALL_HEIGHT
from railgrind.courses.check.problem import Area
from railgrind.courses.check.review import Review
from railgrind.courses.course import Course
from railgrind.viewer.plots.ground import draw_ground

_RAIL_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9")
_MOST_LABELS = 30


def course_figure(
    course: Course,
    review: Review,
    run: Floats | None = None,
    traps: Sequence[Area] = (),
    unreached: Sequence[Area] = (),
) -> Figure:
    """`run` has the positions of one."""
    figure = Figure(figsize=(10, 9), dpi=120, layout="constrained")
    above, side = figure.subplots(2, height_ratios=(5, 2))
    _draw(above, course, review, (0, 1), "From above")
    # Seen along its shorter extent, less of a course hides behind itself.
    along = 0 if above.dataLim.width >= above.dataLim.height else 1
    _draw(side, course, review, (along, 2), "From the side")
    for axes, view in ((above, [0, 1]), (side, [along, 2])):
        if run is not None:
            axes.plot(*run[:, view].T, "k:", linewidth=1.2, zorder=3, label="run")
        _mark(axes, view, [each.position for each in traps], "v", "#7b3294", "trap")
        _mark(axes, view, [each.position for each in unreached], "P", "0.2", "not reached")
    if course.ground:
        side.axhline(0.0, color="#8c6d46", linewidth=1, zorder=0)
    figure.suptitle(printable(course.name[:80]), parse_math=False, fontweight="bold")
    figure.legend(*above.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _draw(axes: Axes, course: Course, review: Review, view: tuple[int, int], title: str) -> None:
    across, up = view
    key = draw_ground(axes, course, view)
    if key is not None and up == 1:
        axes.figure.colorbar(key, ax=axes, label="height of the ground (m)", fraction=0.03)
    if course.circuit is not None and up == 1:
        axes.plot(*course.circuit.track.centre.T, color="0.7", linewidth=0.6, linestyle="--")
        for feet in course.circuit.wall_feet:
            axes.plot(*feet[:, :2].T, color="0.2", linewidth=1)
    elif course.circuit is not None and course.circuit.heights:
        for feet in course.circuit.wall_feet:
            axes.plot(*feet[:, view].T, color="0.2", linewidth=0.6)
    elif course.circuit is not None:
        places = np.concatenate(course.circuit.walls)[:, across]
        axes.fill_between([places.min(), places.max()], 0.0, WALL_HEIGHT, color="0.85", zorder=0.6)
    for index, rail in enumerate(course.rails):
        line, colour = rail.curve.positions[:, view], _RAIL_COLOURS[index % len(_RAIL_COLOURS)]
        style = "o--" if rail.hang else "o-"
        axes.plot(*line.T, style, color=colour, linewidth=2, markevery=[0], markersize=4)
        if len(course.rails) <= _MOST_LABELS:
            axes.annotate(str(index), line[0], (3, 5), textcoords="offset points", color=colour)
    if any(rail.hang for rail in course.rails):
        axes.plot([], [], "--", color="0.3", linewidth=2, label="zipline")

    mark = partial(_mark, axes, view)
    mark([course.start_pose()[0]], "o", "black", "start")
    mark([course.finish.position] if course.finish else [], "s", "black", "finish")
    if review.circuit and (corner := review.circuit.tightest_corner):
        label = f"tightest corner: {corner.radius:.1f} m, {corner.speed:.1f} m/s"
        mark([corner.position], "D", "#7b3294", label)
    mark([problem.position for problem in review.problems], "X", "red", "problem")
    axes.set(title=title, xlabel=f"{'xyz'[across]} (m)", ylabel=f"{'xyz'[up]} (m)")
    axes.set_aspect("equal", adjustable="datalim")
    axes.grid(color="0.93")
    axes.set_axisbelow(True)


def _mark(
    axes: Axes, view: Sequence[int], points: list[Vector], style: str, colour: str, label: str
) -> None:
    if points:
        places = np.array(points)[:, view].T
        axes.plot(*places, style, color=colour, label=label, ms=9, fillstyle="none", zorder=4)

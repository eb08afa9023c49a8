"""The picture of a lap: its line from above, its traces, and the settings' turning circles."""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure, SubFigure
from matplotlib.transforms import ScaledTranslation

from railgrind.common.files.text import printable
from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.controllers.kinematics import turn_radius
from railgrind.sim.telemetry import Telemetry
from railgrind.viewer.lap import Lap
from railgrind.viewer.plots.ground import draw_ground, ground_triangles
from railgrind.viewer.readout import RACER_COLOURS

_BLUE, _GOLD, _ORANGE, _RED = "#0072b2", "#f0b000", "#f0562d", "#d62728"
_LONG = 2.0  # times its width, beyond which a map gets the whole width of the picture
_INK = 0.85  # darkens a racer's colour, so that white shows on white


class Optimum(Protocol):
    @property
    def time(self) -> float: ...

    @property
    def line(self) -> Floats: ...


def lap_figure(lap: Lap, optimum: Optimum | None, measured: tuple[Floats, Floats]) -> Figure:
    """`measured` has the speeds and the radii of turning circles that were driven."""
    extent = _extent(lap)
    view = (1, 0) if extent[1] > _LONG * extent[0] else (0, 1)
    figure, above, traces, circles = _lay_out(*extent[list(view)])
    title = f"{lap.course.name[:60] or 'The lap'}: {lap.summary}"
    if optimum is not None:
        without_rails = " without rails" if lap.course.rails else ""
        title += f" (optimal lap{without_rails}: {optimum.time:.2f} s)"
    figure.suptitle(printable(title), parse_math=False, fontweight="bold")
    _draw_course(above, lap, view)
    _draw_lap(above, lap, optimum, view)
    _draw_traces(traces, lap)
    _draw_circles(circles, lap.config, measured)
    return figure


def _extent(lap: Lap) -> Floats:
    """Of all that the map shows, along x and y, in metres."""
    course = lap.course
    parts = [np.array([now.position for now in lap.moments]), ground_triangles(course)]
    parts += [rail.curve.positions for rail in course.rails]
    parts += course.circuit.wall_feet if course.circuit else ()
    points = np.concatenate([part.reshape(-1, 3) for part in parts])
    return np.asarray(np.ptp(points[:, :2], axis=0))


def _lay_out(width: float, height: float) -> tuple[Figure, Axes, SubFigure, Axes]:
    """The picture for a map of that shape, and its places for the map, traces and circles."""
    if width <= _LONG * height:
        figure = Figure(figsize=(14, 9), dpi=100, layout="constrained")
        left, traces = figure.subfigures(1, 2, squeeze=False, width_ratios=(7, 6))[0]
        above, circles = left.subplots(2, height_ratios=(5, 2))
        return figure, above, traces, circles
    inches = (1.5 + max(11.0 * height / width, 2.0), 7.0)
    figure = Figure(figsize=(14, sum(inches)), dpi=100, layout="constrained")
    top, bottom = figure.subfigures(2, 1, squeeze=False, height_ratios=inches)[:, 0]
    traces, right = bottom.subfigures(1, 2, squeeze=False, width_ratios=(9, 4))[0]
    return figure, top.subplots(), traces, right.subplots()


def _rivals(lap: Lap) -> Iterator[tuple[str, Floats, list[Telemetry]]]:
    """The name and colour of each, and its moments until it left the race."""
    colours = list(RACER_COLOURS.items())[1:]
    for (name, colour), moments in zip(colours, zip(*lap.rivals, strict=True), strict=False):
        last = np.argmax([now.time for now in moments])  # a clock stops as its racer leaves
        yield f"{name} rival", _INK * np.array(colour), list(moments[: last + 1])


def _draw_course(axes: Axes, lap: Lap, view: tuple[int, int]) -> None:
    """`view` has the axes of the world that run across the map and up it."""
    course = lap.course
    if (key := draw_ground(axes, course, view)) is not None:
        label = "height of the ground (m)"
        axes.figure.colorbar(key, ax=axes, label=label, fraction=0.04, pad=0.02, location="left")
    for feet in course.circuit.wall_feet if course.circuit else ():
        axes.plot(*feet[:, view].T, color="0.55", linewidth=0.8)
    for hang, colour, label in ((False, _GOLD, "rail"), (True, _ORANGE, "zipline")):
        if rails := [rail.curve.positions[:, view] for rail in course.rails if rail.hang == hang]:
            axes.add_collection(
                LineCollection(rails, color=colour, linewidth=7, alpha=0.5, label=label)
            )
    axes.set(title="From above", xlabel=f"{'xy'[view[0]]} (m)", ylabel=f"{'xy'[view[1]]} (m)")
    axes.yaxis.set_inverted(view == (1, 0))  # turned, and not mirrored
    axes.set_aspect("equal", adjustable="datalim")


def _draw_lap(axes: Axes, lap: Lap, optimum: Optimum | None, view: tuple[int, int]) -> None:
    points = np.array([now.position for now in lap.moments])[:, view]
    speeds = np.array([now.speed for now in lap.moments])
    steps = list(np.stack([points[:-1], points[1:]], axis=1))
    line = LineCollection(steps, array=speeds[1:], linewidth=2.8, capstyle="round", zorder=3)
    axes.add_collection(line)
    axes.figure.colorbar(line, ax=axes, label="speed (m/s)", fraction=0.04, pad=0.02)
    if optimum is not None:
        axes.plot(
            *optimum.line[:, view].T,
            "--",
            color="#e4007c",
            linewidth=1,
            label="optimal line",
            zorder=4,
        )
    for name, ink, moments in _rivals(lap):
        path = np.array([now.position for now in moments])[:, view]
        axes.plot(*path.T, color=ink, linewidth=1, label=name, zorder=2.5)
    jumping = np.array([now.state == "jump" for now in lap.moments], int)
    hits = np.diff([now.wall_hits for now in lap.moments]) > 0
    for places, marker, colour, label in (
        (points[:1], "o", "white", "start"),
        (points[:-1][np.diff(jumping) > 0], "^", "white", "jump"),
        (points[1:][hits], "X", _RED, "wall hit"),
    ):
        if len(places):
            x, y = places.T
            axes.scatter(x, y, s=70, c=colour, marker=marker, edgecolors="k", label=label, zorder=5)
    axes.autoscale_view()
    below = axes.transAxes + ScaledTranslation(0, -0.4, axes.figure.dpi_scale_trans)  # inches
    axes.legend(
        loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=below, ncols=5, frameon=False
    )


def _draw_traces(figure: SubFigure, lap: Lap) -> None:
    moments = lap.moments
    times, grinding = [now.time for now in moments], [now.state == "grind" for now in moments]
    rates, caps = np.array(lap.turns(), float).T
    traces = {
        "Speed (m/s)": [now.speed for now in moments],
        "Turn rate (rad/s; left is positive)": rates,
        "Tilt (degrees; right is positive)": np.degrees([now.tilt for now in moments]),
    }
    course = lap.course
    if course.platforms or course.meshes or (course.circuit and course.circuit.heights):
        traces["Height of the centre (m)"] = [now.position[2] for now in moments]
    traces["Boost from a rail's slope (m/s)"] = np.where(grinding, [n.boost for n in moments], 0.0)
    is_race = any(lap.rivals)
    panels = list(figure.subplots(len(traces) + is_race, sharex=True))
    if is_race:
        _draw_gains(panels.pop(0), lap)
    panels[1].fill_between(times, -caps, caps, color="0.87", linewidth=0, label="within the cap")
    panels[1].legend(loc="upper right", frameon=False)
    for axes, (title, values) in zip(panels, traces.items(), strict=True):
        axes.plot(times, values, color=_BLUE, linewidth=1.3)
        shading = axes.fill_between(
            times, 0, 1, grinding, color=_GOLD, alpha=0.2, transform=axes.get_xaxis_transform()
        )
        axes.set_title(title)
        axes.grid(alpha=0.3)
    if any(grinding):
        panels[0].legend([shading], ["on a rail"], loc="lower right", frameon=False)
    else:
        panels[-1].set_ylim(-1, 1)
        panels[-1].text(0.5, 0.6, "no rail was ridden", ha="center", transform=panels[-1].transAxes)
    panels[-1].set(xlabel="time (s)", xlim=(0, lap.time))


def _draw_gains(axes: Axes, lap: Lap) -> None:
    for name, ink, moments in _rivals(lap):
        pairs = zip(moments, lap.moments, strict=False)
        gains = [rival.progress - own.progress for rival, own in pairs]
        axes.plot([now.time for now in moments], gains, color=ink, linewidth=1.3, label=name)
    axes.axhline(0.0, color="0.35", linewidth=0.8)
    axes.set_title("Each rival's gain since the start (m)")
    axes.grid(alpha=0.3)


def _draw_circles(axes: Axes, config: Config, measured: tuple[Floats, Floats]) -> None:
    speeds = np.linspace(0.0, config.gait.top_speed, 100)
    radii = turn_radius(speeds, config.turning)
    axes.plot(speeds, radii, color="0.35", label="v (1 + speed_decay · v) / base_rate")
    axes.plot(*measured, "o", color=_BLUE, label="measured in Bullet")
    axes.set(title="Tightest turn with these settings", xlabel="speed v (m/s)", ylabel="radius (m)")
    axes.legend(frameon=False)
    axes.grid(alpha=0.3)

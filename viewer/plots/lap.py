"""The picture of a lap: its line from above, its traces, and the settings' turning circles."""

from typing import Protocol

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure, SubFigure

from railgrind.common.files.text import printable
from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.controllers.kinematics import turn_radius
from railgrind.viewer.lap import Lap
from railgrind.viewer.plots.ground import draw_ground

_BLUE, _GOLD, _ORANGE, _RED = "#0072b2", "#f0b000", "#f0562d", "#d62728"


class Optimum(Protocol):
    @property
    def time(self) -> float: ...

    @property
    def line(self) -> Floats: ...


def lap_figure(lap: Lap, optimum: Optimum | None, measured: tuple[Floats, Floats]) -> Figure:
    """`measured` has the speeds and the radii of turning circles that were driven."""
    figure = Figure(figsize=(14, 9), dpi=100, layout="constrained")
    left, right = figure.subfigures(1, 2, squeeze=False, width_ratios=(7, 6))[0]
    above, circles = left.subplots(2, height_ratios=(5, 2))
    title = f"{lap.course.name[:60] or 'The lap'}: {lap.summary}"
    if optimum is not None:
        without_rails = " without rails" if lap.course.rails else ""
        title += f" (optimal lap{without_rails}: {optimum.time:.2f} s)"
    figure.suptitle(printable(title), parse_math=False, fontweight="bold")
    _draw_course(above, lap)
    _draw_lap(above, lap, optimum)
    _draw_traces(right, lap)
    _draw_circles(circles, lap.config, measured)
    return figure


def _draw_course(axes: Axes, lap: Lap) -> None:
    course = lap.course
    if (key := draw_ground(axes, course, (0, 1))) is not None:
        label = "height of the ground (m)"
        axes.figure.colorbar(key, ax=axes, label=label, fraction=0.04, pad=0.02, location="left")
    for feet in course.circuit.wall_feet if course.circuit else ():
        axes.plot(*feet[:, :2].T, color="0.55", linewidth=0.8)
    for hang, colour, label in ((False, _GOLD, "rail"), (True, _ORANGE, "zipline")):
        if rails := [rail.curve.positions[:, :2] for rail in course.rails if rail.hang == hang]:
            axes.add_collection(
                LineCollection(rails, color=colour, linewidth=7, alpha=0.5, label=label)
            )
    axes.set(title="From above", xlabel="x (m)", ylabel="y (m)")
    axes.set_aspect("equal", adjustable="datalim")


def _draw_lap(axes: Axes, lap: Lap, optimum: Optimum | None) -> None:
    points = np.array([now.position[:2] for now in lap.moments])
    speeds = np.array([now.speed for now in lap.moments])
    steps = list(np.stack([points[:-1], points[1:]], axis=1))
    line = LineCollection(steps, array=speeds[1:], linewidth=2.8, capstyle="round", zorder=3)
    axes.add_collection(line)
    axes.figure.colorbar(line, ax=axes, label="speed (m/s)", fraction=0.04, pad=0.02)
    if optimum is not None:
        axes.plot(
            *optimum.line.T, "--", color="#e4007c", linewidth=1, label="optimal line", zorder=4
        )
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
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.08), ncols=5, frameon=False)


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
    panels = list(figure.subplots(len(traces), sharex=True))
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


def _draw_circles(axes: Axes, config: Config, measured: tuple[Floats, Floats]) -> None:
    speeds = np.linspace(0.0, config.gait.top_speed, 100)
    radii = turn_radius(speeds, config.turning)
    axes.plot(speeds, radii, color="0.35", label="v (1 + speed_decay · v) / base_rate")
    axes.plot(*measured, "o", color=_BLUE, label="measured in Bullet")
    axes.set(title="Tightest turn with these settings", xlabel="speed v (m/s)", ylabel="radius (m)")
    axes.legend(frameon=False)
    axes.grid(alpha=0.3)

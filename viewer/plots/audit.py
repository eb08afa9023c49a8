"""Speed against turn rate, over the region that the rules allow."""

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from railgrind.common.files.text import printable
from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.controllers.ground import turn_cap

_MOST_DOTS = 20_000  # of each colour


def audit_figure(
    speeds: Floats, rates: Floats, flagged: NDArray[np.bool_], config: Config, title: str
) -> Figure:
    figure = Figure(figsize=(8, 5), dpi=130, layout="constrained")
    axes = figure.add_subplot()
    legal = np.linspace(0.0, config.gait.top_speed, 200)
    caps = np.array([turn_cap(speed, config.turning) for speed in legal])
    axes.fill_between(legal, caps, color="#cfe8d5", label="Legal on the ground")
    air = config.jump.air_control * caps
    axes.plot(legal, air, "--", color="#3c7d4e", linewidth=1, label="Cap in the air")
    for dots, colour, label in (
        (np.flatnonzero(~flagged), "#34495e", "Passed"),
        (np.flatnonzero(flagged), "#d62728", "During a violation"),
    ):
        dots = dots[:: len(dots) // _MOST_DOTS + 1]
        axes.plot(speeds[dots], rates[dots], ".", c=colour, ms=4, label=label, rasterized=True)
    axes.set(xlabel="Speed (m/s)", ylabel="Turn rate (rad/s)", xlim=(0, None), ylim=(0, None))
    axes.set_title(printable(title), parse_math=False)
    axes.legend(loc="upper right", markerscale=2)
    return figure

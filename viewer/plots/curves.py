"""The learning-curve picture."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from railgrind.common.files.writing import replacing
from railgrind.common.schema import Floats

CurvePoint = Mapping[str, float]  # "steps", and figures by their TensorBoard names

_POINTS = 60  # of a training curve; rounds are pooled down to this many
_PANELS = {
    "ep_rew_mean": "Return",
    "success_rate": "Finished",
    "clean_rate": "Finished with no wall hit",
    "mean_time": "Time to finish (s)",
    "grind_share": "Share of time on rails",
    "violations": "Corrected ticks per episode",
}
_OFTEN_ZERO = {"grind_share": 0.1, "violations": 1.0}  # the least that each axis spans


def draw_curves(history: Sequence[CurvePoint], best: CurvePoint, title: str, path: Path) -> None:
    figure = Figure(figsize=(11, 6), dpi=100, layout="constrained")
    figure.suptitle(title, parse_math=False)
    panels = figure.subplots(2, 3, sharex=True)
    for axes, (name, label) in zip(panels.flat, _PANELS.items(), strict=True):
        axes.plot(*_pooled(history, f"rollout/{name}"), label="training, with exploration")
        key = f"validation/{name}"
        points = np.reshape([(row["steps"], row[key]) for row in history if key in row], (-1, 2))
        axes.plot(*points.T, "o-", markersize=4, label="validation")
        if best:
            axes.axvline(best["steps"], color="grey", linestyle=":", label="best checkpoint")
        if name.endswith("_rate"):
            axes.set_ylim(-0.03, 1.03)
        elif name in _OFTEN_ZERO:
            top = max(axes.get_ylim()[1], _OFTEN_ZERO[name])
            axes.set_ylim(-0.03 * top, top)
        axes.set_title(label, fontsize="medium")
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))
        axes.grid(alpha=0.3)
    for axes in panels[-1]:
        axes.set_xlabel("Steps")
        axes.set_xlim(left=0)
    handles, labels = panels[0, 0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=3, frameon=False)
    with replacing(path) as scratch:
        figure.savefig(scratch)


def _pooled(history: Sequence[CurvePoint], name: str) -> tuple[Floats, Floats]:
    """Means over neighbouring rounds, weighted by how many episodes ended in each."""
    rows = [row for row in history if name in row]
    steps, values, weights = (
        np.array([row[key] for row in rows]) for key in ("steps", name, "rollout/episodes")
    )
    pools = np.arange(len(rows)) * min(_POINTS, len(rows)) // max(len(rows), 1)
    totals = np.bincount(pools, weights)
    return np.bincount(pools, steps * weights) / totals, np.bincount(
        pools, values * weights
    ) / totals

"""An episode as a file: a video, a picture or a table."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from railgrind.agents.evaluation.episodes import Agent, episodes_for
from railgrind.agents.evaluation.recording import Recording, record_lap, save_csv
from railgrind.agents.evaluation.turning_circles import measure_circles
from railgrind.agents.evaluation.watching import film_laps
from railgrind.common.errors import InputError
from railgrind.common.files.text import PathLike
from railgrind.common.files.writing import replacing
from railgrind.envs.keywords import read_avatar
from railgrind.viewer.cameras import Camera
from railgrind.viewer.plots.course import PICTURE_SUFFIXES
from railgrind.viewer.plots.lap import lap_figure
from railgrind.viewer.video import VIDEO_FORMATS


def record(
    agent: Agent,
    env_id: str,
    path: PathLike,
    seed: int = 0,
    *,
    rules: str | None = "strict",
    **env_keywords: Any,
) -> None:
    """Save the episode that `evaluate` has for `seed`, as the end of `path` says.

    That is .mp4 or .gif for a video; .png, .svg, .pdf or .jpg for the plot; or .csv for a table.
    """
    file, suffixes = Path(path), (*VIDEO_FORMATS, *PICTURE_SUFFIXES, ".csv")
    if (suffix := file.suffix.lower()) not in suffixes:
        raise InputError(f"{file}: the name of a recording ends in one of {' '.join(suffixes)}")
    figure = read_avatar(env_keywords.get("avatar"))
    lap = record_lap(episodes_for(agent, env_id, 1, seed, rules, env_keywords), agent, seed)
    if suffix in VIDEO_FORMATS:
        film_laps(file, iter([replace(lap, figure=figure)]), None, Camera.CHASE)
    elif suffix in PICTURE_SUFFIXES:
        save_plot(file, lap)
    else:
        save_csv(file, lap)


def save_plot(path: Path, lap: Recording) -> None:
    figure = lap_figure(lap, lap.optimum(), measure_circles(lap.config))
    with replacing(path) as scratch:
        figure.savefig(scratch)

"""Showing an agent's laps, in the window or as a video."""

import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from railgrind.agents.evaluation.episodes import Agent, EpisodeSet
from railgrind.agents.evaluation.recording import Recording, record_lap
from railgrind.common.progress import track
from railgrind.viewer.scene.cameras import Camera
from railgrind.viewer.scene.scenery import Scenery, build_scenery
from railgrind.viewer.shots import Shot
from railgrind.viewer.video.writer import Size, format_of, write_video
from railgrind.viewer.window.window import Window, WindowClosedError

_PAUSE = 1.5  # s for which a lap's result stays in the window
_ROUNDING = 1e-9  # s


def laps_of(episodes: EpisodeSet, agent: Agent) -> Iterator[Recording]:
    """One for each seed from the first on, without end. The first is driven, or refused, now."""
    later = (record_lap(episodes, agent, seed) for seed in itertools.count(episodes.seed + 1))
    return itertools.chain([record_lap(episodes, agent, episodes.seed)], later)


def show_laps(
    window: Window,
    laps: Iterable[Recording],
    seconds: float | None,
    report: Callable[[Recording], None],
) -> None:
    """Until the window is closed, or for so many simulated seconds."""
    left = math.inf if seconds is None else seconds
    with suppress(WindowClosedError):
        for lap in laps:
            scenery, shots = _scenery(lap), lap.reel().shots
            for shot in shots:
                window.show(scenery, shot)
                if shot.readout.time >= left - _ROUNDING:
                    return
            left -= lap.time
            report(lap)
            window.show(scenery, shots[-1], notice=lap.summary)
            time.sleep(_PAUSE)


def film_laps(
    path: Path,
    laps: Iterator[Recording],
    seconds: float | None,
    camera: Camera,
    size: Size | None = None,
) -> float:
    """Film the first lap, or as many as fill `seconds`. Returns the video's length in seconds."""
    rate, first = format_of(path).frame_rate, next(laps)
    count = max(round((first.time if seconds is None else seconds) * rate), 1)
    frames = itertools.islice(_frames(itertools.chain([first], laps), rate), count)
    write_video(path, track(frames, count, "filming"), camera, size)
    return count / rate


def _frames(laps: Iterable[Recording], rate: int) -> Iterator[tuple[Scenery, Shot]]:
    for lap in laps:
        scenery, reel = _scenery(lap), lap.reel()
        for frame in range(max(round(lap.time * rate), 1)):
            yield scenery, reel.at((frame + 1) / rate)


def _scenery(lap: Recording) -> Scenery:
    optimum = lap.optimum()
    return build_scenery(lap.course, None if optimum is None else optimum.line, lap.config)

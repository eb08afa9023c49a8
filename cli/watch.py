"""`railgrind watch`"""

import itertools
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from railgrind.cli.agent import RunArgument, agent_and_episodes, is_left_to_search, searched_lap
from railgrind.cli.options import (
    AvatarOption,
    CheatOption,
    ConfigOption,
    CourseOption,
    ForceOption,
    ImportOption,
    OpponentOption,
    RivalsOption,
    RulesOption,
    ScaleOption,
    SeedOption,
    UpOption,
    given_courses,
)
from railgrind.common.errors import InputError
from railgrind.envs.options.keywords import read_avatar
from railgrind.viewer.scene.cameras import Camera

_LONGEST = 86_400.0  # s


def watch(
    run: RunArgument = None,
    course: CourseOption = None,
    scale: ScaleOption = None,
    up: UpOption = None,
    seconds: Annotated[
        float | None,
        typer.Option(
            metavar="N",
            help="Simulated seconds to show. Default: until the window closes; a video, one lap.",
        ),
    ] = None,
    video: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Record an .mp4 or .gif instead; needs no display."),
    ] = None,
    size: Annotated[
        str | None,
        typer.Option(
            metavar="WxH", help="The video's pixels. Default: 640x360, or 480x270 for a .gif."
        ),
    ] = None,
    camera: Annotated[Camera, typer.Option(help="The camera to start with.")] = Camera.CHASE,
    seed: SeedOption = 0,
    config: ConfigOption = None,
    rules: RulesOption = None,
    cheat: CheatOption = None,
    opponent: OpponentOption = None,
    rivals: RivalsOption = None,
    avatar: AvatarOption = None,
    force: ForceOption = False,
    modules: ImportOption = None,
) -> None:
    """See an agent drive, in a window or as a video."""
    from railgrind.agents.evaluation.recording import Recording
    from railgrind.agents.evaluation.watching import film_laps, laps_of, show_laps
    from railgrind.viewer.video.writer import check_video
    from railgrind.viewer.window.messages import WindowOptions
    from railgrind.viewer.window.window import NoWindowError, Window

    if seconds is not None and not 0 < seconds <= _LONGEST:
        raise InputError(f"--seconds must be above 0 and at most {_LONGEST:.0f}, not {seconds:g}")
    if video is not None and camera is Camera.FREE:
        raise InputError("--camera free follows the mouse, so it cannot be used with --video")
    if video is None and size is not None:
        raise InputError("--size is that of a video, so it needs --video FILE")
    pixels = None if size is None else _pixels(size)
    courses, figure = given_courses(course, scale, up), read_avatar(avatar)
    chosen = courses[seed % len(courses)] if courses else None
    is_plain = run is None and cheat is None and opponent is None and rivals is None
    if is_plain and chosen and is_left_to_search(chosen, seed, config):
        if (lap := searched_lap(chosen, seed, config)) is None:
            raise InputError("no run reached the goal of this level; railgrind check says why")
        recordings: Iterator[Recording] = itertools.repeat(lap)
    else:
        policy, episodes = agent_and_episodes(
            run, courses, seed, config, rules, cheat=cheat, opponent=opponent, rivals=rivals
        )
        recordings = laps_of(episodes, policy)
    laps = (replace(lap, figure=figure) for lap in recordings)
    if video is not None:
        check_video(video, force, pixels)
        print(f"Saved {video} ({film_laps(video, laps, seconds, camera, pixels):.1f} s)")
        return
    try:
        window = Window(WindowOptions(camera))
    except NoWindowError as error:
        raise InputError(f"{error}; record instead with --video FILE.mp4 or FILE.gif") from None
    with closing(window):
        show_laps(window, laps, seconds, lambda lap: print(f"The agent {lap.summary}.", flush=True))


def _pixels(size: str) -> tuple[int, int]:
    if not (sides := re.fullmatch(r"(\d{1,9}) *[xX×] *(\d{1,9})", size.strip())):
        raise InputError(f"--size is a width and a height, as in 1280x720, not {size!r:.60}")
    return int(sides[1]), int(sides[2])

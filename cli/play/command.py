"""`railgrind play`"""

from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from railgrind.agents.policy import Policy
from railgrind.cli.agent import (
    SANDBOX,
    RunArgument,
    agent_and_episodes,
    is_left_to_search,
    layer_in,
    overlaid,
    searched_lap,
    usual_task,
)
from railgrind.cli.options import (
    AvatarOption,
    ConfigOption,
    CourseOption,
    ForceOption,
    ImportOption,
    RivalsOption,
    ScaleOption,
    SeedOption,
    UpOption,
    given_courses,
)
from railgrind.common.errors import InputError
from railgrind.config import Config
from railgrind.courses.course import Course
from railgrind.envs.options.keywords import read_avatar
from railgrind.envs.registry import find_id
from railgrind.envs.terms.conditions import CONDITIONS

if TYPE_CHECKING:
    from railgrind.agents.evaluation.episodes import EpisodeSet
    from railgrind.viewer.lap import Lap


def play(
    run: RunArgument = None,
    course: CourseOption = None,
    scale: ScaleOption = None,
    up: UpOption = None,
    seed: SeedOption = 0,
    config: ConfigOption = None,
    save: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Where Enter saves the settings. Default: tuned.toml. "
            "In the file of --config, only what you moved changes.",
        ),
    ] = None,
    rivals: RivalsOption = None,
    avatar: AvatarOption = None,
    force: ForceOption = False,
    modules: ImportOption = None,
) -> None:
    """Drive with the keyboard against an agent's ghost, and tune the settings with sliders.

    `railgrind play Sandbox` has no ghost and no ending. HillRace's and Parkour's ghosts follow
    the sliders.
    In a race the agent drives your rivals instead.
    """
    from railgrind.agents.evaluation.recording import record_lap
    from railgrind.cli.play.game import KEYS, Game
    from railgrind.cli.play.saving import SettingsFile, unit_of
    from railgrind.cli.play.sliders import changes, sliders_for
    from railgrind.viewer.window.messages import WindowOptions
    from railgrind.viewer.window.window import NoWindowError, Window, WindowClosedError

    courses, figure = given_courses(course, scale, up), read_avatar(avatar)
    chosen = courses[seed % len(courses)] if courses else Course(name="open ground")
    redrive, race = None, dict[str, Any](rivals=rivals)
    nothing_to_race = bool(courses) and not (chosen.circuit or chosen.rails or chosen.finish)
    ghost: Lap | None
    if run is None and courses and is_left_to_search(chosen, seed, config):
        task, ghost, settings = SANDBOX, searched_lap(chosen, seed, config), Config()
    elif nothing_to_race if run is None else find_id(run) == SANDBOX:
        task, ghost, settings = SANDBOX, None, Config()
    else:
        given = [chosen] if courses else []
        run = run or f"railgrind/{usual_task(given, layer_in(config))}-v0"
        policy, episodes = agent_and_episodes(run, given, seed, rivals=rivals)
        if set(CONDITIONS) <= set(episodes.checked.observations):
            first = overlaid(policy.env_id, episodes.checked.config, config)
            ghost = _test_drive(episodes, policy, seed, first)
            # A level that was laid out for the settings must not change with the sliders.
            same = episodes.with_keywords(course=[ghost.course], levels=None, difficulty=None)
            redrive = partial(_test_drive, same, policy, seed)
        else:
            ghost = record_lap(episodes, policy, seed)
        task, chosen, settings = policy.env_id, ghost.course, ghost.config
        if episodes.checked.racers > 1:
            ghost, race = None, {"rivals": episodes.checked.racers - 1, "opponent": policy}
    settings, file = overlaid(task, settings, config), SettingsFile.chosen(save, config, force)
    unit = unit_of(config)
    try:
        window = Window(WindowOptions(keys=KEYS, sliders=sliders_for(settings, unit), unit=unit))
    except NoWindowError as error:
        raise InputError(f"{error}; play needs a window, but `watch --video` does not") from None
    report = partial(print, flush=True)
    with (
        closing(window),
        closing(
            Game(window, task, chosen, settings, ghost, file, report, figure, redrive, seed, **race)
        ) as game,
    ):
        with suppress(WindowClosedError, KeyboardInterrupt):
            while True:
                game.step()
        if unsaved := changes(game.saved_config, game.config, unit):
            print("Changed but not saved:", *unsaved, sep="\n  ")


def _test_drive(episodes: "EpisodeSet", policy: Policy, seed: int, config: Config) -> "Lap":
    """A lap under just these settings."""
    from railgrind.agents.evaluation.recording import record_lap

    return record_lap(episodes.with_keywords(config=config, randomize={}, latency=0), policy, seed)

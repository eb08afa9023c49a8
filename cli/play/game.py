"""Driving by keyboard, against a ghost or among rivals, with settings that change as you go."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from railgrind.cli.play.saving import SettingsFile
from railgrind.cli.play.sliders import tuned
from railgrind.common.errors import InputError
from railgrind.config import Config
from railgrind.courses.course import Course
from railgrind.envs.episodes.episodes import Episodes
from railgrind.envs.episodes.server import NO_SERVER
from railgrind.envs.episodes.starts import draw_start
from railgrind.envs.options.keywords import read_keywords
from railgrind.envs.options.levels import Levels
from railgrind.envs.options.reset_options import ResetOptions
from railgrind.envs.terms.scoring import ENDINGS
from railgrind.sim.telemetry import Telemetry
from railgrind.viewer.avatar.figure import Figure
from railgrind.viewer.lap import Lap, summarise
from railgrind.viewer.scene.scenery import build_scenery
from railgrind.viewer.shots import Follower
from railgrind.viewer.window.messages import Inputs
from railgrind.viewer.window.window import Window

KEYS = "WASD or arrows move   Shift sprint   Space jump   R restart   Enter save   P next page"

_STEP_RATE = 30  # Hz, as nearly as whole ticks allow; keys are read once a step
_DIRECTIONS = {1j: {"w", "up"}, -1j: {"s", "down"}, -1: {"a", "left"}, 1: {"d", "right"}}
_MOVING_KEYS = {"space"}.union(*_DIRECTIONS.values())
_PROMPT = "Move to start"
_NOTICE_STEPS = 120
_SETTLING_STEPS = 8  # after a slider has moved, since a new lap for the ghost takes a moment


def stick_action(inputs: Inputs, now: Telemetry) -> list[float]:
    """Up is away from the viewer's camera. On a rail it is along the rail, through loops too."""
    held = inputs.held
    stick = complex(sum(way for way, keys in _DIRECTIONS.items() if keys & held))
    ahead = now.yaw if now.state == "grind" else inputs.view_yaw
    turn = ahead - now.camera_yaw
    stick *= complex(math.cos(turn), math.sin(turn)) / max(abs(stick), 1.0)
    return [stick.real, stick.imag, *(1.0 if key in held else -1.0 for key in ("shift", "space"))]


class Game:
    """The clock starts at the first key, and has no limit. `report` is told each result."""

    def __init__(
        self,
        window: Window,
        task: str,
        course: Course,
        config: Config,
        ghost: Lap | None,
        settings_file: SettingsFile,
        report: Callable[[str], None],
        figure: Figure | None = None,
        redrive: Callable[[Config], Lap] | None = None,
        seed: int = 0,
        **race: Any,
    ) -> None:
        """`redrive` gives the ghost's lap under other settings. `race` has a race's keywords."""
        self._redrive, self._still_steps = redrive, 0
        self._window, self._file, self._report = window, settings_file, report
        self._first_config = self.saved_config = config
        self._sliders: dict[str, float] = {}
        ticks = max(round(config.physics.tick_rate / _STEP_RATE), 1)
        keywords = read_keywords(
            task, course, config=config, controls="stick", action_repeat=ticks, latency=0, **race
        )
        endings = tuple(each for each in keywords.task.endings if each.counts_as != "timeout")
        if not endings and ghost:  # a level in the sandbox is there to be run
            endings = tuple(each for each in ENDINGS if each.name in ("finished", "fell"))
        self._episodes = Episodes(
            keywords._replace(task=replace(keywords.task, endings=endings)), 1
        )
        self._levels, self._generator = Levels(keywords), np.random.default_rng(seed)
        self._scenery, self._figure = build_scenery(course, config=config), figure
        self._follower = Follower(course, figure)
        self._race(ghost)
        self._restart(_PROMPT)

    @property
    def config(self) -> Config:
        return self._episodes.config(0)

    def telemetry(self) -> Telemetry:
        return self._episodes.telemetry(0)

    def step(self) -> None:
        """Show the present, then act on the keys. Raises `WindowClosedError` at the end."""
        now = self.telemetry()
        ghost = self._ghost_reel.at(now.time) if self._ghost_reel else None
        notice = self._notice if self._notice_steps > 0 else ""
        shot = self._follower.shoot(now, self.config, self._episodes.rivals(0))
        inputs = self._window.show(self._scenery, shot, ghost, notice)
        if inputs.sliders:
            self._tune(inputs.sliders)
        self._still_steps = 0 if inputs.sliders else self._still_steps + 1
        if self._still_steps == _SETTLING_STEPS:
            self._update_ghost()
        if "enter" in inputs.pressed:
            self._save()
        if "r" in inputs.pressed:
            self._restart(_PROMPT)
        elif now.time > 0 or inputs.pressed & _MOVING_KEYS:
            self._notice_steps -= 1 if now.time > 0 else _NOTICE_STEPS
            if self._episodes.step(stick_action(inputs, now), (4,), NO_SERVER):
                self._finish()

    def close(self) -> None:
        self._episodes.close()

    def _race(self, ghost: Lap | None) -> None:
        self._ghost = ghost
        self._ghost_reel = replace(ghost, figure=self._figure).reel() if ghost else None

    def _update_ghost(self) -> None:
        if self._redrive and self._ghost and self._ghost.config != self.config:
            self._race(ghost := self._redrive(self.config))
            self._say(f"With these settings the ghost {ghost.summary}.")

    def _restart(self, notice: str) -> None:
        keywords, options = self._episodes.keywords, ResetOptions(config=self.config)
        self._episodes.begin(0, draw_start(keywords, self._levels, 0, self._generator, options))
        self._say(notice)

    def _finish(self) -> None:
        outcome, rivals = self._episodes.summary(0)["outcome"], self._episodes.keywords.racers - 1
        result = f"You {summarise(outcome, self.telemetry(), rivals)}."
        if self._ghost is not None:
            result += f" The ghost {self._ghost.summary}."
        self._report(result)
        self._restart(result)

    def _tune(self, moved: dict[str, float]) -> None:
        self._sliders |= moved
        try:
            config = tuned(self._first_config, self._sliders)
        except InputError as error:
            self._say(f"Not applied: {error}")
            return
        self._episodes.reconfigure(0, config)
        if self.telemetry().time == 0:  # nothing moves, so the HUD would keep the old cap
            self._follower = Follower(self._follower.course, self._figure)

    def _save(self) -> None:
        try:
            self._file.save(self.saved_config, self.config)
        except InputError as error:
            self._say(str(error))
        else:
            self.saved_config = self.config
            self._say(f"Saved {self._file.path}")
        self._report(self._notice)

    def _say(self, notice: str) -> None:
        self._notice, self._notice_steps = notice, _NOTICE_STEPS

"""One episode, recorded step by step, and saved as a table."""

import csv
import logging
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from railgrind.agents.evaluation.episodes import Agent, EpisodeSet, steps_of
from railgrind.agents.optimal.lap import OptimalLap, optimal_lap
from railgrind.common.errors import InputError
from railgrind.common.files.writing import replacing
from railgrind.envs.controls import ELEMENTS, Controls
from railgrind.sim.telemetry import Telemetry
from railgrind.viewer.lap import Lap

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass(frozen=True)
class Recording(Lap):
    """A lap, with what the agent did, earned and saw at each of its moments."""

    exchanges: list[dict[str, Any]]

    def optimum(self) -> OptimalLap | None:
        """The optimal lap, if the course has a circuit and the solver finds one."""
        if self.course.circuit is None:
            return None
        try:
            return optimal_lap(self.course, self.config)
        except InputError as error:
            logging.getLogger("railgrind").warning("the optimal line is left out: %s", error)
            return None


def record_lap(episodes: EpisodeSet, agent: Agent, seed: int) -> Recording:
    """The episode that an evaluation of `episodes` has for `seed`."""
    controls = episodes.checked.controls
    acted = (
        ["action"] if controls is Controls.DISCRETE else [f"action_{e}" for e in ELEMENTS[controls]]
    )
    names = [*acted, "reward", *(f"obs_{term.name}" for term in episodes.checked.observations)]
    with episodes.started(agent, range(seed, seed + 1)) as (envs, observations):
        core, shown = envs.unwrapped, len(episodes.checked.observations)  # none of a picture
        moments, rows = (
            [core.telemetry(0)],
            [[*[None] * len(acted), None, *observations[0, :shown].tolist()]],
        )
        rivals = [core.rivals_of(0)]
        for step in steps_of(agent, envs, observations):
            moments.append(core.telemetry(0))
            rivals.append(core.rivals_of(0))
            action = np.ravel(step.actions).tolist()
            rows.append([*action, step.rewards.item(), *step.observations[0, :shown].tolist()])
            if step.over[0]:
                break
        exchanges = [dict(zip(names, row, strict=True)) for row in rows]
        course, config, outcome = core.course_of(0), core.config_of(0), step.infos["outcome"][0]
        return Recording(course, config, moments, outcome, exchanges, rivals=rivals)


def save_csv(path: Path, lap: Recording) -> None:
    steps = zip(lap.moments, lap.turns(), lap.exchanges, strict=True)
    rows = [_row(now, *turn) | exchange for now, turn, exchange in steps]
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def _row(now: Telemetry, turn_rate: float, turn_cap: float | None) -> dict[str, object]:
    events = ";".join(now.events)
    return {
        "time": now.time,
        **dict(zip(("x", "y", "z"), now.position, strict=True)),
        **dict(zip(("vx", "vy", "vz"), now.velocity, strict=True)),
        **{name: getattr(now, name) for name in ("speed", "yaw", "yaw_rate")},
        "turn_rate": turn_rate,
        "turn_cap": turn_cap,
        **{name: getattr(now, name) for name in ("tilt", "state", "rail", "boost", "lean")},
        **{name: getattr(now, name) for name in ("vertical", "progress", "wall_hits")},
        # A spreadsheet would run an event's name as a formula.
        "events": f"'{events}" if events.startswith(_FORMULA_STARTS) else events,
        "corrections": ";".join(now.corrections),
    }

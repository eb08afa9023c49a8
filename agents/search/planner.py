"""A faster run than a driver's own, found by trying departures from it on snapshots.

At each stage, many copies of the episode depart from the driver in different ways for a second
or two, and then follow it. The one that gets furthest without a fault is driven for a second.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from gymnasium.utils import seeding
from numpy.typing import NDArray
from scipy.stats import qmc

from railgrind.common.schema import Floats
from railgrind.envs.episodes.episodes import Episodes
from railgrind.envs.episodes.server import NO_SERVER
from railgrind.envs.episodes.starts import draw_start
from railgrind.envs.options.keywords import Keywords
from railgrind.envs.options.levels import Levels
from railgrind.envs.options.reset_options import DEFAULT_RESET
from railgrind.envs.terms.blocks import Observations
from railgrind.envs.terms.scoring import Outcome

BatchDriver = Callable[[Observations], NDArray[np.float32]]

_STAGE = 15  # steps
_HORIZON = 100  # steps; long enough for a shortcut to make up for its slow ramp
_FAULT = 1e6  # what a wall hit or a failure counts for; above any time or distance


class Plan(NamedTuple):
    time: float  # s; infinite unless the finish is clean
    actions: Floats  # of the "steer" controls, for each step from the reset


class Planner:
    def __init__(self, keywords: Keywords, driver: BatchDriver, width: int) -> None:
        """`width` departures are tried at each stage. The first is none at all."""
        self._keywords, self._driver = keywords, driver
        self._real, self._trials = Episodes(keywords, 1), Episodes(keywords, width)

    def plan(self, seed: int, rng: np.random.Generator) -> Plan:
        """For the episode that `reset(seed=seed)` begins. The actions replay it exactly."""
        real, keywords, taken = self._real, self._keywords, []
        generator = seeding.np_random(seed)[0]
        real.begin(0, draw_start(keywords, Levels(keywords), 0, generator, DEFAULT_RESET))
        begun = np.zeros((_STAGE, 2, 3))  # the rest of the last departure, which all trials keep
        while True:
            departures = _departures(rng, self._trials.size, real.telemetry(0).state == "grind")
            departures[:_STAGE] += begun[:, None]
            self._trials.restore(real.snapshot({0: generator}))
            driven, begun = np.split(departures[:, self._costs(departures).argmin()], 2)
            for departure in driven:
                taken.append(self._actions(real, departure)[0])
                if real.step(taken[-1], (3,), NO_SERVER):
                    (result,) = real.results
                    is_clean = result["is_success"] and not result["wall_hits"]
                    return Plan(float(result["time"]) if is_clean else np.inf, np.array(taken))

    def close(self) -> None:
        self._real.close()
        self._trials.close()

    def _actions(self, episodes: Episodes, departures: Floats) -> Floats:
        kept, added = 1.0 - departures[..., 0, :].clip(max=1.0), departures[..., 1, :]
        return np.asarray(kept * self._driver(episodes.observe()) + added, np.float32).clip(-1, 1)

    def _costs(self, departures: Floats) -> Floats:
        """The lowest is that of the first clean finish, or else of the most progress."""
        trials = self._trials
        tally, outcomes = trials.simulation.bodies["tally"], trials.cards["outcome"]
        for step in range(_HORIZON):
            now = departures[step] if step < len(departures) else np.zeros((2, 3))
            trials.step(self._actions(trials, now), (trials.size, 3), NO_SERVER)
            is_clean = (outcomes == Outcome.FINISHED.value) & (tally["wall_hits"] == 0)
            if is_clean.any():
                return np.where(is_clean, trials.results["time"], np.inf)
        has_failed = ~np.isin(outcomes, (Outcome.RUNNING.value, Outcome.FINISHED.value))
        return np.asarray(_FAULT * (tally["wall_hits"] + has_failed) - tally["progress"])


def _departures(rng: np.random.Generator, width: int, on_rail: bool) -> Floats:
    """By step and trial: the share of each of the driver's actions to drop, and what to add."""
    departures = np.zeros((2 * _STAGE, width, 2, 3))
    dropped, added = departures[:, :, 0], departures[:, :, 1]
    sizes = rng.choice([0.03, 0.1, 0.3], (width, 1)) * (1.0, 4.0)
    first, last = rng.normal((0.0, 0.3), 1.0, (2, width, 2)) * sizes
    added[:_STAGE, :, :2] = np.linspace(first, last, _STAGE)
    added[:_STAGE, rng.random(width) < 0.15, 2] = -2.0
    # On a rail, little is left to choose but when to jump and where to steer in the air.
    leapers = range(round(width * (0.1 if on_rail else 0.85)), width)
    # An even spread finds a narrow window sooner than chance does.
    spread = (qmc.Halton(2, scramble=False).random(len(leapers)) + rng.random(2)) % 1.0
    for trial, (when, steer) in zip(leapers, spread * (_STAGE, 2.5) - (0.0, 1.0), strict=True):
        moment = int(when)
        added[:, trial], added[:moment, trial, 2], added[moment, trial, 2] = 0.0, -2.0, 2.0
        if steer <= 1.0:  # else the driver steers
            flight = slice(moment, moment + _STAGE)
            dropped[flight, trial, 0], added[flight, trial, 0] = 1.0, steer
    departures[:, 0] = 0.0
    return departures

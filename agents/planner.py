"""A faster run than a driver's own, found by trying departures from it on snapshots.

At each stage, many copies of the episode depart from the driver in different ways for a second,
and then follow it to the end. The one that finishes first without a fault is driven. A shorter
horizon would cost less, but would shun each shortcut for its slow ramp.
"""

from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import numpy as np
from gymnasium.utils import seeding
from numpy.typing import NDArray

from railgrind.common.schema import Floats
from railgrind.envs.episodes import Episodes
from railgrind.envs.keywords import Keywords
from railgrind.envs.levels import Levels
from railgrind.envs.reset_options import DEFAULT_RESET
from railgrind.envs.server import NO_SERVER
from railgrind.envs.starts import draw_start
from railgrind.envs.terms.blocks import Observations
from railgrind.envs.terms.scoring import Outcome

Driver = Callable[[Observations], NDArray[np.float32]]

_STAGE = 15  # steps
_FAULT = 1e6  # what a wall hit or a failure counts for; above any time or distance


class Plan(NamedTuple):
    time: float  # s; infinite unless the finish is clean
    actions: Floats  # of the "steer" controls, for each step from the reset


class Planner:
    def __init__(self, keywords: Keywords, driver: Driver, width: int) -> None:
        """`width` departures are tried at each stage. The first is none at all."""
        self._keywords, self._driver = keywords, driver
        self._real, self._trials = Episodes(keywords, 1), Episodes(keywords, width)

    def plan(self, seed: int, rng: np.random.Generator) -> Plan:
        """For the episode that `reset(seed=seed)` begins. The actions replay it exactly."""
        real, keywords, taken = self._real, self._keywords, []
        generator = seeding.np_random(seed)[0]
        real.begin(0, draw_start(keywords, Levels(keywords), 0, generator, DEFAULT_RESET))
        while True:
            departures = _departures(rng, self._trials.size)
            self._trials.restore(real.snapshot({0: generator}))
            for nudge in departures[:, self._times_after(departures).argmin()]:
                taken.append(self._actions(real, nudge)[0])
                if real.step(taken[-1], (3,), NO_SERVER):
                    (result,) = real.results
                    is_clean = result["is_success"] and not result["wall_hits"]
                    return Plan(float(result["time"]) if is_clean else np.inf, np.array(taken))

    def close(self) -> None:
        self._real.close()
        self._trials.close()

    def _actions(self, episodes: Episodes, nudges: Floats | float) -> Floats:
        return np.asarray(self._driver(episodes.observe()) + nudges, np.float32).clip(-1.0, 1.0)

    def _times_after(self, departures: Floats) -> Floats:
        """Each trial's time at the finish, or for one that fails, more the sooner it did so."""
        trials = self._trials
        tally, outcomes = trials.simulation.bodies["tally"], trials.cards["outcome"]
        for step in count():
            nudges = departures[step] if step < _STAGE else 0.0
            trials.step(self._actions(trials, nudges), (trials.size, 3), NO_SERVER)
            is_clean = (outcomes == Outcome.FINISHED.value) & (tally["wall_hits"] == 0)
            if is_clean.any() or tally["stopped"].all():
                break
        faults = tally["wall_hits"] + (outcomes != Outcome.FINISHED.value)
        return np.where(is_clean, trials.results["time"], _FAULT * faults - tally["progress"])


def _departures(rng: np.random.Generator, width: int) -> Floats:
    """What to add to the driver's actions, by step and trial. A nudge of 2 overrules it."""
    nudges = np.zeros((_STAGE, width, 3))
    sizes = rng.choice([0.03, 0.1, 0.3], (width, 1)) * (1.0, 4.0)
    first, last = rng.normal((0.0, 0.3), 1.0, (2, width, 2)) * sizes
    nudges[..., :2] = np.linspace(first, last, _STAGE)
    nudges[:, rng.random(width) < 0.2, 2] = -2.0
    jumpers = np.flatnonzero(rng.random(width) < 0.4)
    nudges[rng.integers(_STAGE, size=len(jumpers)), jumpers, 2] = 2.0
    nudges[:, 0] = 0.0
    return nudges

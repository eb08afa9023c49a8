"""A moment of an env, to go back to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from railgrind.common.errors import InputError
from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.courses.course import Course
from railgrind.envs.options.keywords import Keywords


class Setup(NamedTuple):
    """What an episode keeps from its start to its end."""

    course: Course
    config: Config | None  # if it was drawn, or given to the reset
    delays: Floats | None  # its `bend_delays`, on a circuit


class EpisodeState(NamedTuple):
    """What a snapshot has of an episode besides its rows. None of it is ever changed."""

    setup: Setup
    memories: bytes  # the states of its recurrent opponents
    generator: np.random.Generator


@dataclass(frozen=True)
class Snapshot:
    """Everything needed to replay from a moment, for `restore`. Not a storage format."""

    fits: dict[str, object]  # what an env must have in common with the one that it was taken of
    config: Config  # that env's own
    episodes: tuple[EpisodeState, ...]
    arrays: tuple[NDArray[Any], ...]  # each with a row for each episode

    def pick(self, episodes: Sequence[int]) -> Self:
        arrays = tuple(array[list(episodes)] for array in self.arrays)
        return replace(self, episodes=tuple(self.episodes[k] for k in episodes), arrays=arrays)


def joined(parts: Sequence[Snapshot]) -> Snapshot:
    episodes = tuple(chain.from_iterable(part.episodes for part in parts))
    arrays = map(np.concatenate, zip(*(part.arrays for part in parts), strict=True))
    return replace(parts[0], episodes=episodes, arrays=tuple(arrays))


def fit_of(keywords: Keywords) -> dict[str, object]:
    physics, latency = keywords.config.physics, keywords.latency[1]
    return {
        "task": keywords.env_id,
        "rewards": [term.name for term in keywords.task.rewards],
        "endings": [term.name for term in keywords.task.endings],
        "costs": [term.name for term in keywords.task.costs],
        "terms of your own": [(term.name, np.shape(term.memory)) for term in keywords.task.users],
        "rivals": keywords.racers - 1,
        "agents": keywords.agents,
        "action_repeat": keywords.action_repeat,
        "physics.tick_rate": physics.tick_rate,
        "physics.radius": physics.radius,
        "latency": latency,
        # Only then does it hold actions, which other controls would take differently.
        "controls": keywords.controls.name.lower() if latency or keywords.task.users else None,
    }


def check_fit(snapshot: object, fits: dict[str, object], size: int) -> None:
    """It must have an episode for each of `size` envs, or one for them all."""
    if not isinstance(snapshot, Snapshot):
        raise InputError(f"restore takes what snapshot() returned, not {snapshot!r:.60}")
    for name, ours in fits.items():
        if (theirs := snapshot.fits[name]) != ours:
            raise InputError(
                f"the snapshot was taken with {name} = {theirs}, and this env has {ours}"
            )
    count = len(snapshot.episodes)
    if count not in (1, size):
        raise InputError(f"the snapshot is of {count} envs, and this env has {size}")

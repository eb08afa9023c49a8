"""A moment of an env, to go back to."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from railgrind.common.errors import InputError
from railgrind.config import Config
from railgrind.envs.options.keywords import Keywords
from railgrind.sim.simulation import Scene


class EpisodeState(NamedTuple):
    scene: Scene
    config: Config | None  # if it was drawn, or given to the reset
    rows: tuple[NDArray[Any], ...]  # of the arrays that `Episodes` keeps
    memories: bytes  # the states of its recurrent opponents
    generator: np.random.Generator


@dataclass(frozen=True)
class Snapshot:
    """Everything needed to replay from a moment, for `restore`. Not a storage format."""

    fits: dict[str, object]  # what an env must have in common with the one that it was taken of
    episodes: tuple[EpisodeState, ...]


def fit_of(keywords: Keywords) -> dict[str, object]:
    physics, latency = keywords.config.physics, keywords.latency[1]
    return {
        "task": keywords.env_id,
        "rewards": [term.name for term in keywords.task.rewards],
        "endings": [term.name for term in keywords.task.endings],
        "rivals": keywords.racers - 1,
        "agents": keywords.agents,
        "action_repeat": keywords.action_repeat,
        "physics.tick_rate": physics.tick_rate,
        "physics.radius": physics.radius,
        "latency": latency,
        # Only then does it hold actions, which other controls would take differently.
        "controls": keywords.controls.name.lower() if latency or keywords.task.users else None,
    }


def fitted(snapshot: object, keywords: Keywords, size: int) -> Snapshot:
    """`snapshot` with an episode for each of `size` envs. One of a single env goes to them all."""
    if not isinstance(snapshot, Snapshot):
        raise InputError(f"restore takes what snapshot() returned, not {snapshot!r:.60}")
    for name, ours in fit_of(keywords).items():
        if (theirs := snapshot.fits[name]) != ours:
            raise InputError(
                f"the snapshot was taken with {name} = {theirs}, and this env has {ours}"
            )
    count = len(snapshot.episodes)
    if count not in (1, size):
        raise InputError(f"the snapshot is of {count} envs, and this env has {size}")
    return replace(snapshot, episodes=snapshot.episodes * (size // count))

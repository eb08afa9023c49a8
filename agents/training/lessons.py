"""What a learner meets in its next round: its rivals, and the obstacles that it fails at."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from railgrind.agents.training.self_play import Selves
from railgrind.envs.episodes.infos import Info
from railgrind.envs.inference.runner import Runner
from railgrind.envs.validation import VectorServerValidation

_FORKS = ("fork", "ring", "platform")  # where a dead end is chosen
_RESTS = ("ring", "platform", "long_jump")  # where time runs out on an agent that dares nothing
_MEMORY = 0.98  # of the falls, from one round to the next
_LEAST_SHARE = 0.003  # of the falls, as which a kind that has none still counts


class Lesson(NamedTuple):
    opponents: Selves  # none unless it is a race
    practice: Mapping[str, float]  # the keyword's weights; none unless it practises


class Coach:
    """Keeps some envs up to date with the lessons."""

    def __init__(self, envs: VectorServerValidation) -> None:
        self._core: Any = envs.unwrapped
        self._opponents: Selves = ()

    def prepare(self, lesson: Lesson) -> None:
        if lesson.opponents != self._opponents:
            self._core.set_opponent(list(map(Runner, lesson.opponents)))
            self._opponents = lesson.opponents
        if lesson.practice:
            self._core.set_levels(practice=lesson.practice)


class Weaknesses:
    """The recent falls at each kind of obstacle."""

    def __init__(self, usual: Mapping[str, float]) -> None:
        self._usual, self._falls = usual, dict.fromkeys(usual, 1.0)

    def note(self, infos: Sequence[Info]) -> None:
        falls = Counter(
            info["obstacle"]
            for info in infos
            if info["outcome"] in ("fell", "off_course") or info["obstacle"] in _RESTS
        )
        for kind, before in self._falls.items():
            dead_ends = falls["dead_end"] / len(_FORKS) * (kind in _FORKS)
            self._falls[kind] = _MEMORY * before + falls[kind] + dead_ends

    def weights(self) -> dict[str, float]:
        """Falls rise with practice too. By their root, it settles in step with the failure rate."""
        least = _LEAST_SHARE * sum(self._falls.values()) + 1.0
        return {kind: w * math.sqrt(self._falls[kind] + least) for kind, w in self._usual.items()}

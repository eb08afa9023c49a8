"""How a step travels between processes: as built-in types.

Arrays, enums and named tuples take several times as long to pickle, and every core waits for that.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces

from railgrind.common.compiled.records import layout
from railgrind.controllers.server import Rules
from railgrind.envs.episodes.server import Server
from railgrind.envs.parallel.local import LocalEnvs, Resets, StepResult
from railgrind.envs.terms.scoring import Result
from railgrind.sim.body import TickLog

Packed = tuple[Any, ...]  # the fields of a `StepResult`, with its arrays as bytes


class PackingEnvs(LocalEnvs):
    def packed_reset(self, resets: Resets) -> Packed:
        return _packed(self.reset(resets))

    def packed_step(
        self, actions: bytes, rules: int, penalty: float, max_violations: int, prepare_courses: bool
    ) -> Packed:
        """`actions` are float64."""
        numbers = np.frombuffer(actions).reshape(self._action_shape)
        server = Server(Rules(rules), penalty, max_violations)
        return _packed(self.step(numbers, server, prepare_courses))


def _packed(report: StepResult) -> Packed:
    return (*(array.tobytes() for array in report[:3]), *report[3:])


def joined(
    reports: Sequence[Packed], firsts: Sequence[int], space: "spaces.Box[Any]"
) -> StepResult:
    """One report for shares that lie end to end. `firsts` has the index of each one's first env."""
    observations, results, logs, summaries, finals, ran_short = zip(*reports, strict=True)
    table = np.frombuffer(b"".join(results), layout(Result))
    return StepResult(
        np.frombuffer(bytearray().join(observations), space.dtype).reshape(-1, *space.shape),
        table,
        np.frombuffer(b"".join(logs), layout(TickLog)).reshape(len(table), -1),
        _renumbered(summaries, firsts),
        _renumbered(finals, firsts),
        any(ran_short),
    )


def _renumbered(shares: Sequence[dict[int, Any]], firsts: Sequence[int]) -> dict[int, Any]:
    return {
        first + row: value
        for first, share in zip(firsts, shares, strict=True)
        for row, value in share.items()
    }

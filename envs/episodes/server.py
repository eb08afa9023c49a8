"""The terms on which a server judges an env's steps, and what it reports."""

import math
from numbers import Real
from typing import Any, NamedTuple

from railgrind.common.compiled.records import Table
from railgrind.common.errors import InputError
from railgrind.controllers.server import Rules
from railgrind.envs.options.values import choose, whole_number
from railgrind.sim.telemetry import REASON_NAMES


class Server(NamedTuple):
    rules: Rules
    penalty: float  # taken off the reward for each corrected tick
    max_violations: int  # 0 for no limit


NO_SERVER = Server(Rules.NONE, 0.0, 0)


def read_server(rules: str, penalty: float, max_violations: int | None) -> Server:
    if not isinstance(penalty, Real) or not 0 <= penalty < math.inf:
        raise InputError(f"penalty must be a finite number of at least 0, not {penalty!r}")
    limit = 0 if max_violations is None else whole_number(max_violations, "max_violations")
    return Server(choose(Rules, rules, "rules"), float(penalty), limit)


def corrections(logs: Table) -> dict[str, Any]:
    """The server's findings in each tick of a step."""
    return {
        "violation_reasons": REASON_NAMES[logs["reason"]],
        "violation_observed": logs["observed"].copy(),
        "violation_limits": logs["limit"].copy(),
    }

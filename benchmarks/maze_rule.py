"""How far a rule of ten lines gets in RailMaze, on 200 test levels: `maze_rule.py [DIFFICULTY]`

The rule is handed the observation by name, in metres and radians, which does not count toward its
lines.
"""

import sys
from math import sqrt
from types import SimpleNamespace as Seen
from typing import Any

import numpy as np

import railgrind
from railgrind.common.schema import Floats
from railgrind.envs.terms.blocks import DISTANCE_UNIT, OFFSET_UNIT

Action = tuple[float, float, float]


def ten_lines(s: Seen) -> Action:
    air = lambda b: (5 + sqrt(max(45 - 19.6 * b.next_rise, 0))) / 9.8 + b.next_slope  # noqa: E731
    b = max(s.branches, key=lambda b: (16 - b.next_run_up / 4) * air(b) - b.next_gap)  # type: ignore[no-untyped-call]
    roll = b.room < 9 and not s.to_ring and b.gap < (25 if s.rail_slope > 0.2 else 13)
    level = (-1 if b.gap < 7 else 0) if roll and b.up < -4.5 and not s.on_zipline else 1
    throttle = -0.6 if s.supported and abs(b.bearing) > 0.15 else level
    aim = s.rail_left_8m if b.along > 9 and not s.on_ring + s.on_platform else b.left
    due = s.edge_ahead < 1.2 if s.supported else b.along < 1.2
    leap = b.forward < 13 if s.on_zipline else due and b.gap > 1.5 and not roll
    hop = s.rail_past_exit and s.to_rail_exit < (10 if abs(s.rail_left_12m) < 1.5 else 1.2)
    return 0.6 * aim, throttle, 1 if leap or hop else -1


_NAMES = [term.name for term in railgrind.get_task("RailMaze").observations]
_UNITS = {
    ("along", "gap", "forward", "room", "exit", "edge_ahead"): DISTANCE_UNIT,
    ("left", "up", "rise", "m"): OFFSET_UNIT,
    ("bearing", "angle"): np.pi,
}
_SCALES = [next((_UNITS[ends] for ends in _UNITS if n.endswith(ends)), 1.0) for n in _NAMES]
_BRANCH = [name.removeprefix("branch_0_") for name in _NAMES if name.startswith("branch_0_")]
_FIRSTS = range(_NAMES.index("branch_0_along"), len(_NAMES), len(_BRANCH))


def drive(observations: Floats) -> Any:
    actions = []
    for row in (observations * _SCALES).tolist():
        seen = Seen(**dict(zip(_NAMES[: _FIRSTS[0]], row, strict=False)))
        firsts = _FIRSTS[: max(round(seen.branches * len(_FIRSTS)), 1)]
        seen.branches = [Seen(**dict(zip(_BRANCH, row[k:], strict=False))) for k in firsts]
        actions.append(ten_lines(seen))
    return np.array(actions, np.float32)


def main(difficulty: str = "0.5") -> None:
    score = railgrind.evaluate(drive, "RailMaze", difficulty=float(difficulty))
    print(f"finished {score.success_rate:.1%}, in {score.mean_time or 0:.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])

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
from railgrind.envs.terms.blocks import DISTANCE_UNIT, OFFSET_UNIT, SPEED_UNIT

Action = tuple[float, float, float]


def ten_lines(s: Seen) -> Action:
    air: Any = lambda up, rise: (up + sqrt(max(up * up + 19.6 * (0.8 - rise), 0))) / 9.8  # noqa: E731
    b = max(s.branches, key=lambda b: 15 * air(5 + 9 * b.next_slope, b.next_rise) - b.next_gap)
    far = [(v * air(j + v * s.rail_slope, b.rise), v, j) for v in (6, 12, 15.5) for j in (0, 5)]
    _, v, j = min([f for f in far if f[0] > b.gap and b.rise < -3 * s.to_platform] or far[-1:])
    throttle = 0.4 if s.supported and abs(b.bearing) > 0.4 else 1 if b.along > 12 else v / 5 - 2.3
    aim = s.rail_left_8m if b.along > 9 and not s.on_ring + s.on_platform else b.left
    leap = (s.edge_ahead if s.supported else b.along) < 1.1 and b.gap > 1.5 and j
    hop = s.rail_past_exit and s.to_rail_exit < (10 if abs(s.rail_left_12m) < 1.5 else 1.2)
    jump = b.forward < 16 * air(-1.6, b.up + 0.8) + 0.5 if s.on_zipline else leap or hop
    return 0.6 * aim, -1 if s.supported and abs(b.bearing) > s.speed / 12 + 0.1 else throttle, jump


_NAMES = [term.name for term in railgrind.get_task("RailMaze").observations]
_UNITS = {
    ("along", "gap", "forward", "room", "exit", "edge_ahead"): DISTANCE_UNIT,
    ("left", "up", "rise", "aside", "m"): OFFSET_UNIT,
    ("bearing", "angle"): np.pi,
    ("speed",): SPEED_UNIT,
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

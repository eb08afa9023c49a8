"""The obstacles of a maze. Each branch runs from a fork's entry, out to its lane, and over one.

A branch gives back the builder of its last rail, for the join to finish. `side` is 1 for the left
lane, -1 for the right and 0 for the middle; whatever strays from a lane strays outward.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from railgrind.courses.generators.gap_sizing import (
    CATCH,
    DEFAULTS,
    JUMP,
    SPRINT,
    across,
    air_turn,
    exit_speed,
    longest_jump,
    shortest_jump,
)
from railgrind.courses.generators.rail_builder import RailBuilder, Waypoint
from railgrind.rails.constraint import feet_below_zipline
from railgrind.rails.rail import Rail

LANDING = 8.0  # m of straight rail after an entry: more than any window
TAKE_OFF = 8.0  # m of level, straight rail before a gap, likewise

_LEAST_WINDOW = 1.4  # m; a step at the top speed is 1.2 m
_STAND, _FAST = DEFAULTS.grind.stand_speed, DEFAULTS.grind.fast_speed  # m/s
_SHARPEST = 0.76  # rad; a jump that turns by over 45° is no link
_HOP = longest_jump(SPRINT, -2 * CATCH)  # m in the air, from a rail back onto it


class MazeRailBuilder(RailBuilder):
    """Builds a rail that begins with a straight landing, and may have exit events."""

    def __init__(self, entry: Waypoint, landing: float = LANDING) -> None:
        super().__init__(*entry)
        self.exits: list[float] = []  # m along it
        self.run(landing)


@dataclass
class Draft:
    """A maze as far as it is drawn."""

    rng: np.random.Generator
    difficulty: float
    warming_up: bool = False  # each size may be as easy as at difficulty 0
    rails: list[Rail] = field(default_factory=list)
    platforms: list[dict[str, Any]] = field(default_factory=list)

    def draw(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def side(self) -> int:
        return 1 if self.rng.random() < 0.5 else -1

    def graded(self, easiest: float, usual: float, hardest: float) -> float:
        """A size that is given for the difficulties 0, 0.5 and 1."""
        grade = 2 * self.difficulty * self.draw(0.0 if self.warming_up else 0.9, 1.0)
        return usual + (grade - 1) * (usual - easiest if grade < 1 else hardest - usual)

    def dares(self, chance: float = 1.0) -> bool:
        """Whether to add something that RailGrind lacks. From difficulty 0.4 on, at `chance`."""
        return self.rng.random() < chance * min(self.difficulty / 0.4, 1.0)

    def window(self) -> float:
        """Metres of rail from which a jump clears a gap."""
        return self.graded(4.5, 2.6, _LEAST_WINDOW)

    def lay(self, builder: MazeRailBuilder, hang: bool = False) -> None:
        events = [
            {"name": "hurdle", "at": at / builder.length, "exit": True} for at in builder.exits
        ]
        fields = {"points": np.array(builder.points), "hang": hang, "events": events}
        self.rails.append(Rail.model_validate(fields))

    def gap_after(
        self, builder: MazeRailBuilder, drop: float, window: float | None = None
    ) -> Waypoint:
        """Lay the rail, and give the entry that lies a jump beyond it."""
        self.lay(builder)
        window = self.window() if window is None else window
        steer = self.draw(-1.0, 1.0) * self.graded(0.2, 0.6, 0.85)
        return across(builder.place, exit_speed(builder), drop, window, steer)


def gap(draft: Draft, builder: MazeRailBuilder, side: int) -> MazeRailBuilder:
    builder.run(TAKE_OFF)
    return MazeRailBuilder(draft.gap_after(builder, draft.draw(-0.5, 5.0)))


def boost_gap(draft: Draft, builder: MazeRailBuilder, side: int) -> MazeRailBuilder:
    """A descent, and a gap that Sprint alone would not clear."""
    _descend(draft, builder)
    drop = draft.draw(4.0, 6.0)
    gained = longest_jump(exit_speed(builder), drop) - longest_jump(SPRINT, drop)
    return MazeRailBuilder(draft.gap_after(builder, drop, min(draft.window(), gained - CATCH / 2)))


def _descend(draft: Draft, builder: MazeRailBuilder) -> None:
    builder.run(draft.draw(18.0, 22.0), 0.0, -draft.draw(7.0, 9.0))
    builder.run(3.0)


def high_rail(draft: Draft, builder: MazeRailBuilder, side: int) -> MazeRailBuilder:
    """A rail too high for a jump from the level, and a ramp to jump from."""
    pitch, rise, window = _ramp(draft, builder), draft.draw(1.0, 2.5), draft.window()
    # The earliest take-off is the lowest too.
    back, down = window * math.cos(pitch), window * math.sin(pitch)
    ahead = longest_jump(exit_speed(builder), -rise - down, pitch) - back
    return MazeRailBuilder(builder.place.moved(ahead, 0.0, rise))


def ski_jump(draft: Draft, builder: MazeRailBuilder, side: int) -> MazeRailBuilder:
    """A ramp that throws a sprinter onto a short landing, which a jump from it overshoots."""
    pitch, drop = _ramp(draft, builder), draft.draw(0.0, 4.0)
    ahead = longest_jump(exit_speed(builder), drop - CATCH, pitch, jump=0.0)
    return _short_landing(draft, builder.place.moved(ahead - 1.0, 0.0, -drop), side)


def _ramp(draft: Draft, builder: MazeRailBuilder) -> float:
    """Lays the rail, and gives the pitch at its end."""
    pitch = draft.draw(0.28, 0.4)
    builder.run(3.0)
    builder.ramp(pitch, 5.0)
    draft.lay(builder)
    return pitch


def _short_landing(draft: Draft, entry: Waypoint, side: int) -> MazeRailBuilder:
    builder = MazeRailBuilder(entry, draft.graded(12.0, 2.0, 0.5))
    builder.run(5.0, 0.9 * (side or draft.side()))
    return builder


def wide_gap(draft: Draft, builder: MazeRailBuilder, side: int) -> MazeRailBuilder:
    """A dead end that looks like another obstacle, but for a gap that no jump clears."""
    kind, short_by = draft.rng.random(), CATCH + draft.graded(5.0, 1.5, 0.5)
    if kind < 0.25:
        pitch, drop = _ramp(draft, builder), draft.draw(-2.5, 2.0)
        ahead = longest_jump(exit_speed(builder), drop, pitch) + short_by
        return MazeRailBuilder(builder.place.moved(ahead, 0.0, -drop))
    if kind < 0.5:
        _descend(draft, builder)
    else:
        builder.run(TAKE_OFF)
    return MazeRailBuilder(draft.gap_after(builder, draft.draw(-1.0, 6.0), -short_by))


def hurdle(draft: Draft, builder: MazeRailBuilder, side: int) -> MazeRailBuilder:
    """An exit event on a gentle arc between two bends, which is little longer than a hop."""
    curvature = air_turn(SPRINT, 1.0) * draft.side() * draft.graded(0.1, 0.8, 0.95)
    spare = 1.0 + draft.window()
    before = draft.draw(spare + 1.0, _HOP - 1.0)
    builder.run(6.0, 0.8 * side)
    builder.run(before, curvature * before)
    builder.exits.append(builder.length)
    builder.run(_HOP + spare - before, curvature * (_HOP + spare - before))
    builder.run(7.0, -1.1 * side)
    return builder


def zipline(draft: Draft, builder: MazeRailBuilder, side: int) -> MazeRailBuilder:
    """A line that goes on past the rail below it, so that the rider must let go in time."""
    builder.run(TAKE_OFF)
    overhead = feet_below_zipline(DEFAULTS.grind, DEFAULTS.physics)
    entry = draft.gap_after(builder, draft.draw(-0.3, 1.0))
    line, slope = MazeRailBuilder(entry.moved(0.0, 0.0, overhead), 0.0), draft.draw(0.05, 0.15)
    to_rail, beyond = draft.draw(32.0, 36.0), 9.0
    line.move(to_rail + beyond, 0.0, -slope * (to_rail + beyond))
    draft.lay(line, hang=True)
    below = entry.moved(to_rail, 0.0, -slope * to_rail - draft.draw(3.0, 8.0))
    return _short_landing(draft, below, side)


def short_rail(draft: Draft, builder: MazeRailBuilder, side: int) -> MazeRailBuilder:
    """A drop onto a rail that Sprint overshoots. One of the slower levels lands on it."""
    _swerve(draft, builder, side)
    speed, jump = ((_STAND, 0.0), (_FAST, 0.0), (_FAST, JUMP))[draft.rng.integers(3)]
    drop = draft.draw(3.0, 9.0) if jump else draft.draw(5.0, 9.0)
    entry = builder.place.moved(shortest_jump(speed, drop, jump) - 0.5, 0.0, -drop)
    short = MazeRailBuilder(entry, draft.graded(12.0, 1.0, 0.5))
    for _ in range(3):
        short.run(1.3, -side * math.pi / 6)
    short.run(3.0)
    draft.lay(short)
    # A rider may leave it at any speed, so the next rail lies close below.
    return MazeRailBuilder(short.place.moved(1.0, 0.0, -1.8), 10.0)


def sharp_turn(draft: Draft, builder: MazeRailBuilder, side: int) -> MazeRailBuilder:
    """A rail so far aside that only a slow flight turns tightly enough."""
    _swerve(draft, builder, side)
    drop = draft.draw(1.0, 4.0)
    length = longest_jump(_STAND, drop) - 1.2
    turn = min(draft.graded(0.0, 0.8, 0.95) * air_turn(_STAND, length), _SHARPEST)
    return MazeRailBuilder(
        builder.place.along_arc(length, -side * turn).moved(0.0, 0.0, -drop), 14.0
    )


def _swerve(draft: Draft, builder: MazeRailBuilder, side: int) -> None:
    """Ends a rail just after a bend, so that a jump from earlier on points the wrong way."""
    builder.run(8.0)  # out of reach of the fork
    builder.run(7.0, 0.8 * side)
    builder.run(3.0)
    draft.lay(builder)

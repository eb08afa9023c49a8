"""Networks of rails over a void. In each stage a trunk forks into branches, which join again.

Every stage has a branch that can be ridden, and each of its gaps is sized by `gap_sizing.py`, so
every maze can be finished under the default settings. Stages follow each other and branches keep to
lanes, so no rail lies in the way of another's flight.
"""

import math
from collections.abc import Callable

import numpy as np

from railgrind.courses.course import Course
from railgrind.courses.generators import branches
from railgrind.courses.generators.branches import TAKE_OFF, Draft, MazeRailBuilder
from railgrind.courses.generators.gap_sizing import (
    CATCH,
    DEFAULTS,
    SPRINT,
    across,
    exit_speed,
    longest_jump,
)
from railgrind.courses.generators.rail_builder import Waypoint
from railgrind.rails.rail import Rail

Entries = dict[int, Waypoint]  # of a fork's branches, by side: 1 is left, -1 right and 0 the middle
ObstacleMaker = Callable[[Draft, MazeRailBuilder, int], MazeRailBuilder]

_START = {"position": (4.0, 0.0, -0.5), "size": (16.0, 8.0, 1.0)}
_MOST_YAW = 0.5  # rad between a stage and the maze, so that it never comes back on itself
_JOIN_ANGLE = 0.25  # rad between branches that join
_JOIN_APPROACH = 28.0  # m from the trunk at which they have lined up
_PLATFORM_EXITS = ((1, -1), (1, 0), (0, -1), *[(1, 0, -1)] * 3)
_STRAIGHT_ON: tuple[ObstacleMaker, ...] = (
    branches.boost_gap,
    branches.high_rail,
    branches.ski_jump,
    branches.zipline,
)
_STRAYING: tuple[ObstacleMaker, ...] = (branches.hurdle, branches.short_rail, branches.sharp_turn)
_ON_TRUNKS = _STRAIGHT_ON[1:] + 2 * _STRAYING


def random_maze(rng: np.random.Generator, difficulty: float = 0.5) -> Course:
    """Two to four stages. At difficulty 0 nothing forks, and the only obstacles are gaps.

    The first stage is a warm-up, in which a new agent meets mild forms of the obstacles. The last
    forks at a platform. The hardest obstacle, a long jump, comes just before the finish.
    """
    draft = Draft(rng, difficulty, warming_up=True, platforms=[_START])
    # The first rail is straight, so that a new agent can find out what a jump is for.
    first = MazeRailBuilder(
        Waypoint(7.0, draft.draw(-1.0, 1.0), 0.2, draft.draw(-0.15, 0.15)), 24.0
    )
    draft.lay(first)
    builder = MazeRailBuilder(across(first.place, SPRINT, draft.draw(0.0, 2.5), 6.0))
    kinds = rng.integers(3, size=1 + round(2 * difficulty))
    for fork in (*((_air_fork, _ring, _platform)[kind] for kind in kinds), _platform):
        builder = _trunk(draft, builder)
        axis, entries = (fork if draft.dares() else _no_fork)(draft, builder)
        builder = _join(draft, axis, _branches(draft, axis, entries))
        draft.warming_up = False
    builder = _trunk(draft, builder)
    if draft.dares():
        builder = long_jump(draft, builder)
    draft.lay(builder)
    radius = DEFAULTS.physics.radius
    return Course.model_validate(
        {
            "ground": False,
            "start": {"position": (0.0, 0.0, radius), "yaw_deg": draft.draw(-15.0, 15.0)},
            "finish": {"position": builder.place.moved(0.0, 0.0, radius)[:3]},
            "platforms": draft.platforms,
            "rails": draft.rails,
        }
    )


def _trunk(draft: Draft, builder: MazeRailBuilder) -> MazeRailBuilder:
    """The stretch that no way avoids. It ends lined up for a fork."""
    if draft.dares():
        builder.run(8.0, -builder.yaw)
        builder = _ON_TRUNKS[draft.rng.integers(len(_ON_TRUNKS))](draft, builder, draft.side())
    builder.run(draft.draw(8.0, 14.0), draft.draw(-_MOST_YAW, _MOST_YAW) - builder.yaw)
    builder.run(TAKE_OFF)
    return builder


def _no_fork(draft: Draft, builder: MazeRailBuilder) -> tuple[Waypoint, Entries]:
    return builder.place, {draft.side(): draft.gap_after(builder, draft.draw(-0.5, 2.5))}


def _air_fork(draft: Draft, builder: MazeRailBuilder) -> tuple[Waypoint, Entries]:
    """Two or three rails begin side by side, and steering in the air picks one."""
    draft.lay(builder)
    sides = (1, 0, -1) if draft.rng.random() < 0.65 else (1, -1)
    speed, drop, window = exit_speed(builder), draft.draw(1.5, 3.0), draft.window()
    steer = 0.8 if 0 in sides else draft.graded(0.5, 0.7, 0.9)
    return builder.place, {s: across(builder.place, speed, drop, window, s * steer) for s in sides}


def _ring(draft: Draft, builder: MazeRailBuilder) -> tuple[Waypoint, Entries]:
    """A level circle, with a rail along its tangent at each of two places."""
    side, radius = draft.side(), draft.graded(10.0, 6.5, 4.5)
    entry = draft.gap_after(builder, draft.draw(0.0, 2.0))

    def round_by(angle: float) -> Waypoint:
        return entry.along_arc(radius * angle, side * angle)

    points = [round_by(math.tau * k / 16)[:3] for k in range(16)]
    draft.rails.append(Rail(points=np.array(points), closed=True))
    turns = {side: draft.draw(1.3, 1.7), -side: draft.draw(4.9, 5.2)}
    return entry, {
        s: across(round_by(turn), SPRINT, draft.draw(0.0, 2.0), 3.0) for s, turn in turns.items()
    }


def _landing(
    draft: Draft, builder: MazeRailBuilder, width: float, left: float
) -> tuple[Waypoint, float]:
    """A platform that is long enough to stop on. Gives the middle of its top, and its length."""
    draft.lay(builder)
    speed, drop, window = exit_speed(builder), draft.draw(0.0, 2.0), draft.window()
    # A platform catches nothing that comes in below its top.
    near = across(builder.place, speed, drop - CATCH, window).moved(0.0, 0.0, -CATCH)
    length = window + speed**2 / (2 * DEFAULTS.gait.deceleration) + 3.5
    centre = near.moved(length / 2, left)
    draft.platforms.append(
        {
            "position": centre.moved(0.0, 0.0, -0.5)[:3],
            "size": (length, width, 1.0),
            "rotation_deg": (0.0, 0.0, math.degrees(centre.yaw)),
        }
    )
    return centre, length


def _platform(draft: Draft, builder: MazeRailBuilder) -> tuple[Waypoint, Entries]:
    """Rails leave two or three of its sides, from beyond a gap."""
    width, entries = draft.graded(24.0, 15.5, 15.0), {}
    centre, length = _landing(draft, builder, width, 0.0)
    for side in _PLATFORM_EXITS[draft.rng.integers(len(_PLATFORM_EXITS))]:
        if side:
            edge = centre.moved(length * draft.draw(0.1, 0.3), side * width / 2)
        else:
            edge = centre.moved(length / 2, width * draft.draw(-0.3, 0.3))
        gap = draft.graded(-1.0, 12.0, 12.5)
        entries[side] = edge.turned(side * math.pi / 2).moved(gap, 0.0, 0.2)
    return centre.moved(-length / 2), entries


def long_jump(draft: Draft, builder: MazeRailBuilder) -> MazeRailBuilder:
    """A gap beside a platform, whose run-up takes most of the width. The rider lands anywhere."""
    side, width = draft.side(), draft.graded(26.0, 20.0, 19.0)
    to_edge = draft.draw(2.5, width - 5.0)
    centre, length = _landing(draft, builder, width, side * (to_edge - width / 2))
    edge = centre.moved(length * draft.draw(-0.35, 0.35), side * width / 2)
    gap = draft.graded(-1.0, 15.0, 15.5)
    return MazeRailBuilder(edge.turned(side * math.pi / 2).moved(gap, 0.0, 0.2))


def _branches(draft: Draft, axis: Waypoint, entries: Entries) -> dict[int, MazeRailBuilder]:
    """Draw each branch over its obstacle. At least one is no dead end."""
    sure, builders = list(entries)[draft.rng.integers(len(entries))], {}
    for side, entry in entries.items():
        obstacle: ObstacleMaker = branches.gap
        if side != sure and draft.dares(0.45):
            obstacle = branches.wide_gap
        elif draft.dares(0.85):
            choices = _STRAIGHT_ON + _STRAYING * abs(side)
            obstacle = choices[draft.rng.integers(len(choices))]
        builder = MazeRailBuilder(entry)
        forward, left = axis.sees(builder.place)
        lane = side * max(side * left + 6.0, draft.draw(18.0, 26.0)) if side else left
        forward += max(abs(lane - left) * 1.2, 14.0)
        # What is left of a slope's boost would blur the speed levels where those decide.
        rise = 0.0 if obstacle in _STRAYING else draft.draw(-1.0, 3.0)
        builder.curve_to(axis.moved(forward, lane, entry.z - axis.z + rise))
        builders[side] = obstacle(draft, builder, side)
        if draft.dares(0.5):
            _detour(draft, builders[side], side)
    return builders


def _detour(draft: Draft, builder: MazeRailBuilder, side: int) -> None:
    """A spiral or some loops, which only cost time. The middle lane has no room for a spiral."""
    turns = int(draft.rng.integers(2, 5))
    builder.run(7.0)  # clear of the flight before it
    if side and draft.rng.random() < 0.85:
        builder.run(turns * math.tau * draft.draw(7.0, 10.0), turns * math.tau * side, turns * 2.5)
    else:
        drift = 3.0 * (side or draft.side())
        for k in range(turns):
            builder.loop(draft.draw(5.0, 7.0), drift * (-1) ** k)
            builder.run(5.0)
    builder.run(4.0)


def _join(draft: Draft, axis: Waypoint, builders: dict[int, MazeRailBuilder]) -> MazeRailBuilder:
    """Bring the branches together. Gives the trunk that they all jump to."""
    seen = [axis.sees(builder.place) for builder in builders.values()]
    middle = sum(left for _, left in seen) / len(seen)
    forward = max(ahead + max(0.8 * abs(left - middle), 20.0) for ahead, left in seen)
    height = sum(builder.place.z for builder in builders.values()) / len(builders)
    trunk = axis.moved(forward + _JOIN_APPROACH, middle, height - axis.z)
    for side, builder in builders.items():
        drop = draft.draw(-0.3, 2.0)
        lined_up = trunk.turned(-side * _JOIN_ANGLE).moved(-_JOIN_APPROACH, 0.0, drop)
        builder.curve_to(lined_up)
        builder.run(TAKE_OFF)
        # On the level the speed only comes nearer to Sprint's.
        gap = longest_jump(min(exit_speed(builder), SPRINT), drop) - draft.window()
        builder.run(max(_JOIN_APPROACH - TAKE_OFF - gap, 0.0))
        draft.lay(builder)
    return MazeRailBuilder(trunk)

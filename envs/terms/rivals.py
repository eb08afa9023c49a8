"""What a racer observes of its standing and of the rivals nearest to it."""

import math

from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.records import Table
from railgrind.common.compiled.vectors import load, norm, subtract, turned
from railgrind.envs.terms.blocks import DISTANCE_UNIT, OFFSET_UNIT, SPEED_UNIT, Block, Observations
from railgrind.envs.terms.term import block
from railgrind.sim.body import Body, State
from railgrind.sim.progress.standings import past_the_line

RIVALS_SEEN = 3  # however many there are, so that one policy suits every size of field
RIVAL_SIGHT = 12.0  # m

_ELEMENTS = (
    ("nearness", 0, 1, 1),
    ("forward", -3, 3, 1),
    ("left", -3, 3, -1),
    ("up", -3, 3, 1),
    ("forward_speed", -3, 3, 1),
    ("left_speed", -3, 3, -1),
    ("lead", -3, 3, 1),
    ("grinding", 0, 1, 1),
)
_WIDTH = len(_ELEMENTS)
RIVALS = block(
    Block.RIVALS,
    *(
        (f"rival_{k + 1}_{name}", low, high, mirror)
        for k in range(RIVALS_SEEN)
        for name, low, high, mirror in _ELEMENTS
    ),
)


@law
def write_rivals(out: Observations, at: int, body: Body, field: Table) -> None:
    """The nearest comes first. Where there is none in sight, all its elements are 0."""
    out[at : at + RIVALS_SEEN * _WIDTH] = 0.0
    shown = 1 << body.racing.seat
    for _ in range(RIVALS_SEEN):
        seat, distance = _nearest(body, field, shown)
        if seat < 0:
            break
        rival: Body = field[seat]
        offset = turned(subtract(load(rival.position), load(body.position)), -body.yaw)
        velocity = turned(subtract(load(rival.velocity), load(body.velocity)), -body.yaw)
        out[at] = 1.0 - distance / RIVAL_SIGHT
        for axis in range(3):
            out[at + 1 + axis] = offset[axis] / OFFSET_UNIT
        out[at + 4], out[at + 5] = velocity[0] / SPEED_UNIT, velocity[1] / SPEED_UNIT
        out[at + 6] = (past_the_line(rival) - past_the_line(body)) / OFFSET_UNIT
        out[at + 7] = rival.state == State.GRIND
        shown, at = shown | 1 << seat, at + _WIDTH


@law
def _nearest(body: Body, field: Table, left_out: int) -> tuple[int, float]:
    """The seat, or -1, and the metres to it. `left_out` has a bit for each seat."""
    nearest, least = -1, RIVAL_SIGHT
    for seat in range(len(field)):
        rival: Body = field[seat]
        distance = norm(subtract(load(rival.position), load(body.position)))
        if distance < least and not (left_out >> seat & 1 or rival.tally.stopped):
            nearest, least = seat, distance
    return nearest, least


STANDING = block(
    Block.STANDING, ("place", 0, 1, 1), ("lead", -2, 2, 1), ("touching_rival", 0, 1, 1)
)


@law
def write_standing(out: Observations, at: int, body: Body, field: Table) -> None:
    best = -math.inf  # of the rivals that have not given up
    for seat in range(len(field)):
        rival: Body = field[seat]
        if seat != body.racing.seat and (rival.tally.succeeded or not rival.tally.stopped):
            best = max(best, past_the_line(rival))
    out[at] = (body.racing.place - 1) / max(len(field) - 1, 1)
    out[at + 1] = (past_the_line(body) - best) / DISTANCE_UNIT
    out[at + 2] = body.racing.touching != 0

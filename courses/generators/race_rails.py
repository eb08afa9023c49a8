"""Rails that leave a circuit over its wall and come back to it further round the lap."""

import math

import numpy as np

from railgrind.common.compiled.kernels import kernel, law
from railgrind.common.compiled.vectors import (
    UP,
    Vector,
    advance,
    cross,
    dot,
    load,
    norm,
    scale,
    store,
    subtract,
    unit,
)
from railgrind.common.schema import Floats
from railgrind.courses.circuits.circuit import Track
from railgrind.rails.rail import Rail
from railgrind.rails.spline import cubic_offset

# Lengths along the lap are in cross-sections, which are about a metre apart.
_START, _RUN_UP, _RAMP_UP, _RAMP_DOWN, _RUN_OUT = 15, 5, 9, 6, 16
_SHORTEST_SPAN, _LONGEST_SPAN, _STRIDE = 36, 135, 3
_STRAIGHT = 0.45  # rad; a stretch that turns less is fit for a ramp
_CORNER_COST = 7.0  # m of running that a radian of corner is worth, roughly
_LEAST_WORTH = 0.9  # of a shortcut: the way round over the way across, with the ramps' cost
_SIDE_ROOM = 0.75  # m from a ramp to the wall, so that the rest of the track is free of it
_OVER_WALL = 2.6  # m
_RAMPS_UP = ((0.3, 0.85, 1.95), (1.7, 1.75, 2.15))  # m; running feet are caught by the first only
_RAMP_DOWN_HEIGHTS = (1.95, 1.3)  # m; ending above running feet
_TIGHTEST_TURN = 0.45  # rad/m

RUN_ON, JUMP_ON, DETOUR = 0, 1, 2


def race_rails(rng: np.random.Generator, track: Track) -> list[Rail]:
    """A shortcut to run onto and, as room allows, more of those, some to jump onto, and a detour.

    They come in lap order. There are none if the circuit has no place for the first.
    """
    second = RUN_ON if rng.random() < 0.6 else JUMP_ON
    sections = np.column_stack([track.centre, track.tangents, track.left, track.right])
    headings = track.headings
    turning = np.append(0.0, np.cumsum(np.abs(headings[1:] - headings[:-1])))
    outside = -math.copysign(1.0, headings[-1] - headings[0])
    taken = np.zeros(len(turning), np.bool_)
    by_entry = {}
    for kind in (RUN_ON, second, DETOUR, JUMP_ON):
        entry, points = _place_rail(sections, turning, taken, kind, outside, rng.random(3))
        if len(points):
            by_entry[entry] = Rail(points=points)
        elif not by_entry:
            break
    return [by_entry[entry] for entry in sorted(by_entry)]


@kernel
def _place_rail(
    sections: Floats, turning: Floats, taken: np.ndarray, kind: int, outside: float, draws: Floats
) -> tuple[int, Floats]:
    """The entry and points of the best rail of a kind on a free stretch, which it then takes."""
    best = -math.inf if kind == DETOUR else _LEAST_WORTH
    best_entry, best_end, points = 0, 0, np.empty((0, 3))
    for entry in range(_START, len(turning) - _SHORTEST_SPAN - _RUN_OUT, _STRIDE):
        if taken[entry] or turning[entry + _RAMP_UP] - turning[entry - _RUN_UP] > _STRAIGHT:
            continue
        for end in range(entry, min(entry + _LONGEST_SPAN, len(turning) - _RUN_OUT), _STRIDE):
            if taken[end]:
                break
            span = end - entry
            if (
                span < _SHORTEST_SPAN
                or turning[end + _RUN_OUT] - turning[end - _RAMP_DOWN] > _STRAIGHT
            ):
                continue
            corners = _CORNER_COST * (turning[end] - turning[entry])
            chord = norm(subtract(_beside(sections, end, 0.0), _beside(sections, entry, 0.0)))
            # A detour goes beside the fastest stretch, so that it is sure to cost time.
            worth = -corners / span if kind == DETOUR else (span + corners) / (chord + 45.0)
            if worth > best:
                candidate = _rail_points(sections, entry, end, kind, outside, draws)
                if _bends_gently(candidate):
                    best, best_entry, best_end, points = worth, entry, end, candidate
    margin = _RUN_OUT + _RUN_UP
    for section in range(max(best_entry - margin, 0), min(best_end + margin, len(taken))):
        taken[section] |= len(points) > 0
    return best_entry, points


@law
def _tangent(sections: Floats, section: int) -> Vector:
    return (sections[section, 2], sections[section, 3], 0.0)


@law
def _beside(sections: Floats, section: int, left: float) -> Vector:
    centre = (sections[section, 0], sections[section, 1], 0.0)
    return advance(centre, cross(UP, _tangent(sections, section)), left)


@kernel
def _rail_points(
    sections: Floats, entry: int, end: int, kind: int, outside: float, draws: Floats
) -> Floats:
    """A ramp up along one wall, a span over the walls, and a ramp down the middle of the track."""
    side = sections[entry, 4] - _SIDE_ROOM if draws[0] < 0.5 else _SIDE_ROOM - sections[entry, 5]
    start = _beside(sections, entry + _RAMP_UP, side)
    chord = subtract(_beside(sections, end - _RAMP_DOWN, 0.0), start)
    pull = max(norm(chord), 27.0)  # m; a short chord still needs room to turn in
    leaving = scale(_tangent(sections, entry + _RAMP_UP), pull)
    arriving = scale(_tangent(sections, end - _RAMP_DOWN), pull)
    swing, hump = 0.0, 1.5 * draws[2]  # m, sideways and up, at the middle
    if kind == DETOUR:
        swing, hump = outside * norm(chord) * (0.55 + 0.25 * draws[1]), 3.0 + 4.0 * draws[2]
    count = int(pull / 3) + 8
    points = np.empty((count + 5, 3))
    for k in range(3):
        height = _RAMPS_UP[1 if kind == JUMP_ON else 0][k]
        store(points[k], advance(_beside(sections, entry + 3 * k, side), UP, height))
    for k in range(count):
        u = k / (count - 1)
        bump = math.sin(math.pi * u) ** 2
        point = advance(start, cubic_offset(chord, leaving, arriving, u), 1.0)
        point = advance(point, unit(cross(UP, chord)), swing * bump)
        store(points[3 + k], advance(point, UP, _OVER_WALL + hump * bump))
    for k in range(2):
        below = _beside(sections, end - 3 + 3 * k, 0.0)
        store(points[3 + count + k], advance(below, UP, _RAMP_DOWN_HEIGHTS[k]))
    return points


@law
def _bends_gently(points: Floats) -> bool:
    for k in range(1, len(points) - 1):
        before = subtract(load(points[k]), load(points[k - 1]))
        after = subtract(load(points[k + 1]), load(points[k]))
        turn = math.atan2(norm(cross(before, after)), dot(before, after))
        if turn > _TIGHTEST_TURN * (norm(before) + norm(after)) / 2:
            return False
    return True

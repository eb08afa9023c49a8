"""Rails that leave a circuit over its wall and come back to it further round the lap."""

import math

import numpy as np

from railgrind.common.schema import Floats
from railgrind.envs.courses.circuit import Track
from railgrind.rails.rail import Rail

# Lengths along the lap are in cross-sections, which are about a metre apart.
_RUN_UP, _RAMP_UP, _RAMP_DOWN, _RUN_OUT = 5, 9, 6, 16
_SHORTEST_SPAN, _LONGEST_SPAN = 40, 110
_STRAIGHT = 0.3  # rad; a stretch that turns less is fit for a ramp
_SIDE_ROOM = 0.75  # m from a ramp to the wall, so that the rest of the track is free of it
_LOW_ENTRY, _HIGH_ENTRY = 0.3, 1.7  # m; running feet are caught by the first only
_OVER_WALL, _EXIT = 2.6, 1.3  # m
_TIGHTEST_TURN = 0.35  # rad/m
_MOST_RAILS = 4


def race_rails(rng: np.random.Generator, track: Track) -> list[Rail]:
    """Shortcuts to run onto, shortcuts to jump onto, and detours. One is of the first kind."""
    turning = np.append(0.0, np.cumsum(np.abs(np.diff(track.headings))))
    sections = np.arange(_RUN_UP + 10, len(turning) - _RUN_OUT - 1)
    entries = sections[turning[sections + _RAMP_UP] - turning[sections - _RUN_UP] < _STRAIGHT]
    exits = sections[turning[sections + _RUN_OUT] - turning[sections - _RAMP_DOWN] < _STRAIGHT]
    rails: list[Rail] = []
    kinds = ["run", *(("run", "jump", "detour")[k] for k in rng.integers(3, size=_MOST_RAILS - 1))]
    if rng.random() < 0.5:
        kinds[:2] = kinds[1::-1]
    free_from = 0
    while len(rails) < _MOST_RAILS:
        near = entries[entries >= free_from][:25]
        if not len(near):
            break
        entry = int(near[rng.integers(len(near))])
        kind = kinds[len(rails)]
        ends = exits[(exits >= entry + _SHORTEST_SPAN) & (exits <= entry + _LONGEST_SPAN)]
        free_from = entry + 8
        if not len(ends):
            continue
        chords = np.hypot(*(track.centre[ends] - track.centre[entry]).T)
        # A shortcut ends where it cuts the most for its length, a detour as soon as it can.
        end = int(ends[0 if kind == "detour" else np.argmin((chords + 25.0) / (ends - entry))])
        points = _rail_points(rng, track, entry, end, kind)
        if points is not None:
            rails.append(Rail(points=points))
            free_from = end + _RUN_OUT + _RUN_UP
    return rails if "run" in kinds[: len(rails)] else []


def _rail_points(
    rng: np.random.Generator, track: Track, entry: int, end: int, kind: str
) -> Floats | None:
    """None if the two ramps cannot be joined by a gentle curve."""
    draws = rng.random(4)
    sections = [entry, entry + 3, entry + 6, entry + _RAMP_UP, end - _RAMP_DOWN, end - 3, end]
    centres = track.centre[sections] @ np.array([1, 1j])
    tangents = track.tangents[sections] @ np.array([1, 1j])
    side = track.left[entry] - _SIDE_ROOM if draws[0] < 0.5 else _SIDE_ROOM - track.right[entry]
    ramps = centres + 1j * tangents * np.repeat([side, 0.0], [4, 3])

    start, finish = ramps[3], ramps[4]
    chord = abs(finish - start)
    handle = max(0.35 * chord, 9.0)
    u = np.linspace(0.0, 1.0, int(chord / 3) + 8)
    middle = (
        (1 - u) ** 3 * start
        + 3 * u * (1 - u) ** 2 * (start + handle * tangents[3])
        + 3 * u**2 * (1 - u) * (finish - handle * tangents[4])
        + u**3 * finish
    )
    bump = np.sin(math.pi * u) ** 2
    if kind == "detour":
        outward = 1j * (finish - start) / chord * math.copysign(1.0, side)
        middle += outward * bump * (end - entry) * (0.6 + 0.3 * draws[1])
    steps = np.diff(middle)
    if (np.abs(np.angle(steps[1:] / steps[:-1])) > _TIGHTEST_TURN * np.abs(steps[1:])).any():
        return None

    hump = 3.0 + 4.0 * draws[2] if kind == "detour" else 1.5 * draws[2]
    up = (_HIGH_ENTRY, _HIGH_ENTRY + 0.05, 2.15) if kind == "jump" else (_LOW_ENTRY, 0.85, 1.95)
    plan = np.concatenate([ramps[:3], middle, ramps[5:]])
    heights = np.concatenate([up, _OVER_WALL + hump * bump, (1.95, _EXIT)])
    return np.column_stack([plan.real, plan.imag, heights])

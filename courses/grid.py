"""The starting grid of a race on a circuit: two staggered columns behind the start line."""

import math

import numpy as np

from railgrind.common.compiled.vectors import Vector
from railgrind.common.errors import InputError
from railgrind.courses.course import Course, ground_of
from railgrind.courses.ground import lowest_clear

STAGGER = 3.0  # radii from each slot back to the next
_WIDEST = 4.0  # radii of room beside the centre line that a column may use
_LANE = (0.35, 0.65)  # shares of that room, between which a racer stands


def start_line(course: Course) -> float:
    """Metres along the circuit to where a race starts and finishes."""
    assert course.circuit is not None
    if course.start.position is None:
        return 0.0
    track = course.circuit.track
    distances = np.linalg.norm(track.centre_line - course.start.position, axis=1)
    return float(track.stations[distances.argmin()])


def grid(
    course: Course, racers: int, radius: float, rng: np.random.Generator
) -> list[tuple[Vector, float]]:
    """The centre and yaw of each slot, from the pole back."""
    assert course.circuit is not None
    track, setbacks = course.circuit.track, np.arange(racers) * STAGGER * radius
    if setbacks[-1] >= track.length / 3:
        raise InputError(f"a lap of {track.length:.1f} m is too short for a grid of {racers}")
    stations = (start_line(course) - setbacks) % track.length
    columns = (*track.centre_line.T, track.headings, track.left, track.right, track.cross_slopes)
    x, y, z, yaws, left, right, bank = (np.interp(stations, track.stations, c) for c in columns)
    sides = (-1.0) ** (np.arange(racers) + rng.integers(2))
    room = np.clip(np.where(sides > 0, left, right) - radius, 0.0, _WIDEST * radius)
    offsets = sides * room * rng.uniform(*_LANE, racers)
    x, y, z = x - offsets * np.sin(yaws), y + offsets * np.cos(yaws), z + offsets * bank + radius
    ground, slots = ground_of(course), np.column_stack([x, y, z, yaws]).tolist()
    return [
        ((x, y, lowest_clear(ground, (x, y, z), radius)), math.remainder(yaw, math.tau))
        for x, y, z, yaw in slots
    ]

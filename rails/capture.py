"""Which rail, if any, takes hold of the character."""

import math
from typing import NamedTuple

from railgrind.common.compiled.boxtree import next_near
from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.vectors import (
    Vector,
    clamp,
    dot,
    load,
    mix,
    nearest_fraction,
    norm,
    subtract,
)
from railgrind.rails.path import Network, Path, frame_at, on_path

_TIE = 1e-6  # a dot product this small gives no direction


class Capture(NamedTuple):
    distance: float  # m
    rail: int  # or -1
    s: float  # m of arc length
    direction: float  # of travel: +1 toward growing s, or -1


@law
def find_capture(
    network: Network,
    hang: bool,
    was: Vector,
    feet: Vector,
    facing: Vector,
    velocity: Vector,
    barred: int,
) -> Capture:
    """The closest rail that the feet came near on their way from `was`, other than `barred`.

    With `hang` only ziplines count, and else none does. For them, `feet` stands for the grip.
    """
    samples = network.samples
    reach = norm(subtract(feet, was))
    best = Capture(math.inf, -1, 0.0, 1.0)
    row = next_near(network.tree, len(samples), -1, feet, reach)
    while row >= 0:
        rail = samples[row].rail
        path: Path = network.paths[rail]
        s, distance = 0.0, math.inf
        may_capture = path.automatic and path.hang == hang and rail != barred
        while row >= 0 and samples[row].rail == rail:
            if may_capture and row < path.first + path.intervals:
                start, end = load(samples[row].position), load(samples[row + 1].position)
                fraction = nearest_fraction(feet, start, end)
                now = norm(subtract(feet, mix(start, end, fraction)))
                if (
                    now < min(distance, path.search_radius + reach + _TIE)
                    and _segment_gap(was, feet, start, end) <= path.search_radius
                ):
                    s, distance = (row - path.first + fraction) / path.intervals * path.length, now
            row = next_near(network.tree, len(samples), row, feet, reach)
        if distance < best.distance:
            direction = _travel_direction(frame_at(samples, path, s, 1.0).tangent, facing, velocity)
            if path.closed or (s < path.length - _TIE if direction > 0 else s > _TIE):
                best = Capture(distance, rail, on_path(path, s), direction)
    return best


@law
def _travel_direction(tangent: Vector, facing: Vector, velocity: Vector) -> float:
    along = dot(facing, tangent)
    if abs(along) <= _TIE:
        along = dot(velocity, tangent)
    return -1.0 if along < -_TIE else 1.0


@law
def _segment_gap(a: Vector, b: Vector, c: Vector, d: Vector) -> float:
    """The least distance between segments ab and cd."""
    first, second, between = subtract(b, a), subtract(d, c), subtract(c, a)
    skew = dot(first, first) * dot(second, second) - dot(first, second) ** 2
    along = dot(between, first) * dot(second, second) - dot(between, second) * dot(first, second)
    on_first = mix(a, b, clamp(along / skew, 0.0, 1.0) if skew > 1e-18 else 0.0)
    on_second = mix(c, d, nearest_fraction(on_first, c, d))
    return norm(subtract(on_second, mix(a, b, nearest_fraction(on_second, a, b))))

"""Random circuits: a polygon with chicanes and hairpins, its corners rounded, the whole bent."""

import math

import numpy as np

from railgrind.common.compiled.kernels import kernel, law
from railgrind.common.compiled.vectors import (
    advance,
    heading,
    load,
    norm,
    store,
    subtract,
    turned,
    wrap,
)
from railgrind.common.schema import Floats
from railgrind.controllers.constants import TURN
from railgrind.courses.circuits.circuit import Circuit

_POINT_SPACING = 1.5  # m
_WIDTH_SWING = 0.15  # share by which the width varies round a lap
_RIPPLE = 0.05  # of the width, at most, by which an edge wavers, as surveyed ones do
_LARGEST_RADIUS = 36.0  # m; sprinting needs 20.8
_ROOMY_SIDE = 40.0  # m; a side this long may get a hairpin or a chicane
_CHICANE_CHANCE = 0.5  # at most; hairpins come first


def random_circuit(
    rng: np.random.Generator,
    narrowest: float,
    widest: float,
    hairpin_chance: float,
    inner_radius: float = 0.1,
) -> Circuit:
    """A lap of about 200 to 700 m whose mean width, in metres, lies between the two given.

    No inner wall is planned to bend more tightly than `inner_radius`.
    """
    width = narrowest * (widest / narrowest) ** rng.random()
    # The least radius, in metres. Real circuits have inner walls that come almost to a point.
    tightest = 0.5 * width + inner_radius + (0.15 * width + 0.3) * rng.random() ** 2
    while True:
        corners = _polygon(rng.random((11, 7)), rng.random(4), tightest, hairpin_chance)
        openness = rng.random(len(corners)) ** 2  # squared, so that most corners need braking
        radii = 1.1 * tightest * (_LARGEST_RADIUS / tightest) ** openness
        line = _rounded(corners, radii, tightest)
        if len(line):
            points, left, right = _varied(line, width, rng.random(19))
            circuit = Circuit(points=points, left_widths=left, right_widths=right)
            if circuit.is_plain:
                return circuit


@law
def _between(low: float, high: float, draw: float) -> float:
    return low + (high - low) * draw


@kernel
def _polygon(draws: Floats, shape: Floats, tightest: float, hairpin_chance: float) -> Floats:
    """Corners in order round the origin. The arrays hold draws in 0..1."""
    count = 6 + int(shape[0] * (len(draws) - 5))
    size, stretch = _between(58.0, 78.0, shape[1]), _between(1.0, 1.45, shape[2])
    way = 1.0 if shape[3] < 0.5 else -1.0
    tips = np.zeros((count, 3))
    for i in range(count):
        angle = way * (i + 0.7 * draws[i, 0]) * TURN / count
        reach = size * _between(0.3, 1.15, draws[i, 1])
        store(tips[i], (reach * math.cos(angle) * stretch, reach * math.sin(angle) / stretch, 0.0))
    corners, filled = np.zeros((5 * count, 3)), 0
    for i in range(count):
        start, side = load(tips[i]), subtract(load(tips[(i + 1) % count]), load(tips[i]))
        store(corners[filled], start)
        filled += 1
        if norm(side) < _ROOMY_SIDE:
            continue
        middle = advance(start, side, _between(0.4, 0.6, draws[i, 3]))
        if draws[i, 2] > 1.0 - hairpin_chance:
            half = tightest * _between(1.1, 2.5, draws[i, 4] ** 2) / norm(side)
            outward = turned(side, -way * math.pi / 2)
            tip = advance(middle, outward, _between(14.0, 34.0, draws[i, 5]) / norm(side))
            flare = _between(0.0, 10.0, draws[i, 6]) / norm(side)
            store(corners[filled], advance(middle, side, -half - flare))
            store(corners[filled + 1], advance(tip, side, -half))
            store(corners[filled + 2], advance(tip, side, half))
            store(corners[filled + 3], advance(middle, side, half + flare))
            filled += 4
        elif draws[i, 2] < _CHICANE_CHANCE:
            swerve = math.copysign(_between(0.5, 1.5, draws[i, 4]), draws[i, 5] - 0.5)
            half = max(_between(2.5, 7.0, draws[i, 6]), tightest) / norm(side)
            store(corners[filled], advance(middle, turned(side, swerve), -half))
            store(corners[filled + 1], advance(middle, turned(side, swerve), half))
            filled += 2
    return corners[:filled]


@kernel
def _rounded(corners: Floats, radii: Floats, tightest: float) -> Floats:
    """Points round the polygon with arcs for corners, from part way along its longest straight.

    Empty if some corner has no room for a radius of `tightest`.
    """
    count = len(corners)
    sides, yaws, turns, cuts = np.empty((4, count))
    for i in range(count):
        side = subtract(load(corners[(i + 1) % count]), load(corners[i]))
        sides[i], yaws[i] = norm(side), heading(side)
    for i in range(count):
        turns[i] = wrap(yaws[i] - yaws[i - 1], TURN)
        cuts[i] = min(radii[i] * math.tan(abs(turns[i]) / 2), 0.5 * min(sides[i], sides[i - 1]))
        radii[i] = cuts[i] / math.tan(abs(turns[i]) / 2)
        if not radii[i] >= tightest:
            return np.empty((0, 3))
    first, longest, lap = 0, 0.0, 0.0
    for i in range(count):
        sides[i] -= cuts[i] + cuts[(i + 1) % count]
        lap += sides[i] + radii[i] * abs(turns[i])
        if sides[i] > longest:
            first, longest = i, sides[i]
    points = np.empty((int(lap / _POINT_SPACING), 3))
    i, along = first, radii[first] * abs(turns[first]) + 0.3 * longest
    for k in range(len(points)):
        while along > radii[i] * abs(turns[i]) + sides[i]:
            along -= radii[i] * abs(turns[i]) + sides[i]
            i = (i + 1) % count
        # Measured from the end of corner i's arc: back round it, or on along the straight.
        past = along - radii[i] * abs(turns[i])
        bend = math.copysign(1.0 / radii[i], turns[i])
        offset = (cuts[i] + past, 0.0, 0.0)
        if past < 0.0:
            offset = (
                cuts[i] + math.sin(past * bend) / bend,
                (1 - math.cos(past * bend)) / bend,
                0.0,
            )
        store(points[k], advance(load(corners[i]), turned(offset, yaws[i]), 1.0))
        along += lap / len(points)
    return points


@kernel
def _varied(line: Floats, width: float, draws: Floats) -> tuple[Floats, Floats, Floats]:
    """Bend the plane a little, turn it, and let each edge wander. Returns points and widths."""
    points, left, right = np.empty((len(line), 2)), np.empty(len(line)), np.empty(len(line))
    swell, ripple = 6.0 * draws[0] ** 2, _RIPPLE * width * draws[14] ** 3  # m
    for k in range(len(line)):
        x, y, _ = load(line[k])
        x += swell * math.sin(y / _between(16.0, 30.0, draws[1]) + TURN * draws[2])
        y += swell * math.sin(x / _between(16.0, 30.0, draws[3]) + TURN * draws[4])
        points[k, 0], points[k, 1], _ = turned((x, y, 0.0), TURN * draws[5])
        lap = TURN * k / len(line)
        slow = math.sin(lap * int(2 + 3 * draws[6]) + TURN * draws[7])
        quick = math.sin(lap * int(6 + 10 * draws[8]) + TURN * draws[9])
        half = width / 2 * (1.0 + _WIDTH_SWING * (0.7 * slow + 0.3 * draws[10] * quick))
        shift = 0.1 * draws[11] * math.sin(lap * int(3 + 8 * draws[12]) + TURN * draws[13])
        left[k] = half * (1.0 + shift) + ripple * _waver(k, draws[15], draws[16])
        right[k] = half * (1.0 - shift) + ripple * _waver(k, draws[17], draws[18])
    return points, left, right


@law
def _waver(point: int, pitch: float, phase: float) -> float:
    """In ±1: waves of 6 to 13 m that swell and fade. `pitch` and `phase` are draws."""
    angle = TURN * (point * _POINT_SPACING / _between(6.0, 13.0, pitch) + phase)
    return math.sin(angle) * math.sin(0.17 * angle) ** 2

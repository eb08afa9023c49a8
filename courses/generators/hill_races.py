"""Random circuits laid over hills, with banked corners, rails, blocks and ramps."""

import math

import numpy as np

from railgrind.common.schema import Floats
from railgrind.courses.circuits.circuit import Circuit, Track
from railgrind.courses.course import Course, Platform
from railgrind.courses.generators.circuits import random_circuit
from railgrind.courses.generators.race_rails import race_rails
from railgrind.rails.rail import Rail

_MOST_BANKING_DEG = 12.0
_FULL_BANKING_RADIUS = 14.0  # m; tighter corners are banked no further
_LANE = 2.2  # m that every obstacle leaves free, or that a ramp is wide
_BLOCK_HEIGHT, _HURDLE_HEIGHT = 1.8, 0.55  # m; the weakest jump that is drawn rises 0.62 m
_RAMP_LENGTH, _RAMP_RISE = 6.0, 0.8  # m
_BURIED = 0.6  # m of each box below the surface, so that no gap opens where that bends
_RAMP_POINTS = 4  # of a rail, which lie over the track at its entry

# Lengths along the lap are in cross-sections, which are about a metre apart.
_START, _APART, _CLEAR_OF_RAILS = 30, 24, 14
_RUN_UP, _RUN_OUT, _LANDING = 7, 3, 20
_STRAIGHT = 0.45  # rad; a stretch that turns less is fit for an obstacle


def hill_race(rng: np.random.Generator) -> Course:
    while True:
        plan = random_circuit(rng, 4.8, 7.0, hairpin_chance=0.6, inner_radius=2.5)
        # A sudden bend would crease the sloping surface along its inner edge.
        points = np.column_stack([_eased(axis, 9) for axis in plan.points.T])
        flat = Circuit(points=points, left_widths=plan.left_widths, right_widths=plan.right_widths)
        if flat.is_plain and (rails := race_rails(rng, flat.track)):
            break
    hills = _Hills(rng)
    circuit = Circuit(
        points=np.column_stack([flat.points, hills.height(flat.points)]),
        left_widths=flat.left_widths,
        right_widths=flat.right_widths,
        heights=True,
        roll_deg=_roll(flat.points, hills, rng.uniform(0.4, 1.0) * _MOST_BANKING_DEG),
    )
    return Course(
        circuit=circuit,
        rails=tuple(_lifted(rail, circuit.track, hills) for rail in rails),
        platforms=tuple(_obstacles(rng, circuit.track, rails)),
    )


class _Hills:
    """Three waves across the land, which together rise by at most one in four."""

    def __init__(self, rng: np.random.Generator) -> None:
        ways, rates = rng.uniform(0, math.tau, 3), math.tau / rng.uniform(90.0, 240.0, 3)
        self._waves = rates * np.array([np.cos(ways), np.sin(ways)])
        self._phases, self._heights = (
            rng.uniform(0, math.tau, 3),
            rng.uniform(0.04, 0.083, 3) / rates,
        )

    def height(self, points: Floats) -> Floats:
        return np.asarray(np.sin(points[:, :2] @ self._waves + self._phases) @ self._heights)


def _roll(points: Floats, hills: _Hills, banking_deg: float) -> Floats:
    """Degrees at each point: the hillside's own, with the outside of a bend raised."""
    steps = np.diff(points @ (1, 1j), append=points[0] @ (1, 1j))
    curvatures = np.angle(steps / np.roll(steps, 1)) / np.abs(steps)
    shares = (curvatures * _FULL_BANKING_RADIUS).clip(-1.0, 1.0)
    leftward = np.column_stack([-steps.imag, steps.real]) / np.abs(steps)[:, None]
    hillside = hills.height(points + leftward / 2) - hills.height(points - leftward / 2)
    return np.asarray(np.degrees(np.arctan(hillside)) - banking_deg * _eased(shares, 21))


def _eased(values: Floats, points: int) -> Floats:
    """Round the lap, over an odd number of points."""
    weights, half = np.hanning(points), points // 2
    looped = np.concatenate([values[-half:], values, values[:half]])
    return np.convolve(looped, weights / weights.sum(), "valid")


def _section_near(track: Track, point: Floats) -> int:
    x, y = track.centre.T
    return int(((x - point[0]) ** 2 + (y - point[1]) ** 2).argmin())


def _lifted(rail: Rail, track: Track, hills: _Hills) -> Rail:
    """As far above the track at its entry as it was on the flat, and then above the hills."""
    points, rises = rail.points.copy(), hills.height(rail.points)
    for k in range(_RAMP_POINTS):
        section = _section_near(track, points[k])
        left = (points[k, :2] - track.centre[section]) @ track.normals[section]
        extra = track.elevations[section] + left * track.cross_slopes[section] - rises[k]
        rises[k] += extra
    rises[_RAMP_POINTS:] += extra * np.linspace(1.0, 0.0, len(rises) - _RAMP_POINTS)
    points[:, 2] += rises
    return Rail(points=points)


def _obstacles(rng: np.random.Generator, track: Track, rails: list[Rail]) -> list[Platform]:
    count = len(track.centre)
    turning = np.append(0.0, np.cumsum(np.abs(np.diff(track.headings))))
    free = np.ones(count, np.bool_)
    for rail in rails:
        for end in (rail.points[1], rail.points[-1]):
            section = _section_near(track, end)
            free[max(section - _CLEAR_OF_RAILS, 0) : section + _LANDING] = False
    sections = np.arange(_START, count - _LANDING)
    is_straight = turning[sections + _RUN_OUT] - turning[sections - _RUN_UP] < _STRAIGHT
    has_landing = turning[sections + _LANDING] - turning[sections - _RUN_UP] < _STRAIGHT
    platforms = []
    for fits, build, most in ((has_landing, _ramp_and_hurdle, 2), (is_straight, _block, 5)):
        for _ in range(most):
            if len(places := sections[fits & free[sections]]):
                section = int(rng.choice(places))
                platforms += build(rng, track, section)
                free[max(section - _APART, 0) : section + _APART] = False
    return platforms


def _block(rng: np.random.Generator, track: Track, section: int) -> list[Platform]:
    """Too high to jump. It leaves a lane on one side, and on the other whatever is left."""
    side, width = rng.choice([-1.0, 1.0]), track.left[section] + track.right[section]
    lane = rng.uniform(_LANE, max(width / 2, _LANE))
    size = min(rng.uniform(1.2, 3.5), width - lane)
    left = _middle(track, section) + side * (width / 2 - lane - size / 2)
    return [_box(track, section, left, rng.uniform(1.0, 2.5), size, _BLOCK_HEIGHT)]


def _ramp_and_hurdle(rng: np.random.Generator, track: Track, section: int) -> list[Platform]:
    """A hurdle across the track, to be jumped or cleared from the ramp that leads up to it."""
    lip = section + round(_RAMP_LENGTH / 2)
    width = track.left[lip] + track.right[lip]
    left = _middle(track, section) + rng.uniform(-1.0, 1.0) * max(width - _LANE - 0.4, 0.0) / 2
    return [
        _box(track, section, left, _RAMP_LENGTH, _LANE, _RAMP_RISE / 2 - 0.05, _RAMP_RISE),
        _box(track, lip, _middle(track, lip), 0.4, width, _HURDLE_HEIGHT),
    ]


def _middle(track: Track, section: int) -> float:
    """Metres to the left of the centre line."""
    return float(track.left[section] - track.right[section]) / 2


def _box(
    track: Track,
    section: int,
    left: float,
    length: float,
    width: float,
    height: float,
    rise: float = 0.0,
) -> Platform:
    """Square to the surface, but for a top that climbs by `rise`. `height` is at its middle."""
    (dx, dy), cross_slope = track.tangents[section], track.cross_slopes[section]
    ahead, behind = (
        track.elevations[k] + left * track.cross_slopes[k] for k in (section + 2, section - 2)
    )
    grade, depth = (ahead - behind) / (4 * track.spacing), height + _BURIED
    x, y = track.centre[section] + left * np.array([-dy, dx])
    z = track.elevations[section] + left * cross_slope + height - depth / 2
    angles = math.atan(cross_slope), -math.atan(grade + rise / length), math.atan2(dy, dx)
    roll, pitch, yaw = map(math.degrees, angles)
    return Platform(
        position=(x, y, z), size=(length, width, depth), rotation_deg=(roll, pitch, yaw)
    )

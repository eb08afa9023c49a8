"""Cornering on a wider mix of circuits, with the faults that real ones have. None is a real one."""

import math
from dataclasses import replace
from functools import cache

import numpy as np
import shapely
from scipy.ndimage import gaussian_filter1d

import railgrind
from railgrind.common.schema import Floats
from railgrind.courses.circuits.circuit import Circuit

ROUGH_CORNERING = "recipes/RoughCornering-v0"
ROUGH = "rough"  # the name of each course that is not Cornering's own

_CORNERING = railgrind.get_task("railgrind/Cornering-v0")
_ROUGH_SHARE = 0.45
_ROUGH_COURSES = 2500  # they are kept, since the walls of a folded edge are slow to find
_NARROWEST_HALF = 0.72  # m from the centre line to an edge; the body's radius is 0.5
_GRAIN = 0.1  # m between the points of a line as it is drawn
_CHICANE_SHARE = 0.25  # of the groups of corners
_MOST_STRAY = 2.1  # rad by which a line may head away from the way round


def surveyed(rng: np.random.Generator) -> Circuit:
    """Long and mostly narrow, with edges that waver as if traced from photographs."""
    width = 1.75 * 3.0 ** (rng.random() ** 1.4)
    line = _line(rng, width, tightest=width * rng.uniform(0.45, 0.9), longest=80.0)[::12]
    count, grain = len(line), rng.uniform(0.7, 3.5)
    halves = width / 2 * np.exp(rng.uniform(0.02, 0.15) * _noise(rng, count, rng.uniform(8, 40)))
    roughness = 0.05 * width * rng.random() ** 1.5
    # A survey's centre line is smoothed, so the inner kerb may stick out at an apex.
    steps = np.diff(line @ (1, 1j), append=line[0] @ (1, 1j))
    turns, kerbs = np.angle(steps / np.roll(steps, 1)), rng.uniform(-0.1, 0.35, count)
    left, right = (
        np.maximum(
            halves * (1.0 - kerbs * inward.clip(0.0, 0.5)) + roughness * _patchy(rng, count, grain),
            _NARROWEST_HALF,
        )
        for inward in (turns, -turns)
    )
    line += _kinks(rng, count, 0.08 * rng.random() ** 2, rng.uniform(2.0, 5.0))
    return Circuit(points=line, left_widths=left, right_widths=right)


def model_scale(rng: np.random.Generator) -> Circuit:
    """A track for model cars: of one width, with corners so tight that the inner edge folds."""
    width = rng.uniform(1.85, 2.5)
    line = _line(rng, width, tightest=rng.uniform(0.35, 1.1), longest=36.0)[::4]
    line += _kinks(rng, len(line), 0.1 * rng.random() ** 2, rng.uniform(2.5, 6.0))
    return Circuit(points=line, width=width)


def _line(rng: np.random.Generator, width: float, tightest: float, longest: float) -> Floats:
    """A closed line that keeps clear of itself. The lengths are in metres."""
    while True:
        curvatures = _curvatures(rng, width, tightest, longest)
        headings = np.cumsum(curvatures) * _GRAIN
        steps = _GRAIN * np.column_stack([np.cos(headings), np.sin(headings)])
        # The straighter parts are stretched or shrunk until the ends meet.
        elastic = steps * (np.abs(curvatures) < 0.02)[:, None]
        stretch = 1.0 - elastic @ np.linalg.lstsq(elastic.T @ elastic, steps.sum(axis=0))[0]
        line: Floats = np.cumsum(steps * stretch[:, None], axis=0)
        ring = shapely.LinearRing(line[::8])
        if 0.25 < stretch.min() < stretch.max() < 2.0 and ring.is_simple:
            band = ring.buffer(0.5 * width, quad_segs=3)
            if band.area > 0.985 * width * ring.length:
                return line


def _curvatures(rng: np.random.Generator, width: float, tightest: float, longest: float) -> Floats:
    """In 1/m round a lap: straights, each followed by a few corners close together."""
    corners, heading, groups = [], 0.0, int(rng.integers(7, 11))
    for group in range(groups):
        gap, way = longest * rng.uniform(0.1 if group else 0.6, 1.0), rng.choice([-1.0, 1.0])
        # From afar a tight chicane looks almost straight, since its two turns cancel.
        chicane = rng.random() < _CHICANE_SHARE
        openness = 0.0 if chicane else rng.random() ** 2.5
        for _ in range(2 if chicane else rng.choice([1, 1, 1, 2, 2, 3, 4])):
            angle = rng.uniform(1.0, 2.1) if chicane else 0.2 + 3.1 * rng.beta(1.5, 2.2)
            stray = heading - math.tau * (group + 0.5) / groups
            if abs(stray + way * angle) > _MOST_STRAY:
                way = -math.copysign(1.0, stray)
            # A hairpin has to be wide enough to keep its legs apart.
            least = max(tightest, 0.55 * width * (angle - 2.0))
            radius = least * (0.5 * longest / least) ** (openness * rng.uniform(0.5, 1.0))
            radius *= 1.0 + rng.random() ** 3
            turn = way * min(angle, 0.8 * longest / radius)
            corners.append((gap, turn, radius))
            heading += turn
            gap = width * (0.1 + (1.2 if chicane else 5.0) * rng.random() ** 2)
            way *= -1.0 if chicane else rng.choice([-1.0, 1.0])
    gaps, turns, radii = np.transpose(corners)
    turns += (math.tau - heading) * np.abs(turns) / np.abs(turns).sum()
    points = np.ceil(np.column_stack([gaps, np.abs(turns) * radii + _GRAIN]) / _GRAIN).astype(int)
    bends = np.column_stack([np.zeros(len(turns)), turns / (points[:, 1] * _GRAIN)])
    curvatures = np.roll(np.repeat(bends.ravel(), points.ravel()), -points[0, 0] // 3)
    easing = tightest * rng.uniform(0.05, 0.7) / _GRAIN
    return np.asarray(gaussian_filter1d(curvatures, easing, mode="wrap"))


def _noise(rng: np.random.Generator, count: int, grain: float) -> Floats:
    """Round a lap, with a standard deviation of 1, and smooth over about `grain` points."""
    smooth: Floats = gaussian_filter1d(rng.standard_normal(count), grain, mode="wrap")
    return np.asarray((smooth - smooth.mean()) / smooth.std())


def _patchy(rng: np.random.Generator, count: int, grain: float) -> Floats:
    """Noise that comes and goes."""
    return _noise(rng, count, grain) * np.minimum(np.abs(_noise(rng, count, 5 * grain)), 1.5)


def _kinks(rng: np.random.Generator, count: int, size: float, grain: float) -> Floats:
    return size * np.column_stack([_patchy(rng, count, grain) for _ in range(2)])


@cache
def rough_course(number: int) -> railgrind.Course:
    rng = np.random.default_rng(number)
    while True:
        try:
            circuit = model_scale(rng) if number % 2 else surveyed(rng)
        except ValueError:  # the line doubles back on itself
            continue
        return railgrind.Course(name=ROUGH, circuit=circuit)


def _courses(rng: np.random.Generator) -> railgrind.Course:
    if rng.random() < _ROUGH_SHARE:
        return rough_course(int(rng.integers(_ROUGH_COURSES)))
    return _CORNERING.courses(rng)


railgrind.register(ROUGH_CORNERING, replace(_CORNERING, courses=_courses))

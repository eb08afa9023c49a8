"""The figures of a course, and the faults that can be read off its geometry."""

import math
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np
import shapely

from railgrind.common.compiled.vectors import Vector
from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.controllers.kinematics import corner_speed
from railgrind.courses.check.ends import finish_problems, start_doubts, start_problems
from railgrind.courses.check.problem import Problem, as_position
from railgrind.courses.check.rails import rail_doubts, rail_problems
from railgrind.courses.circuits.circuit import Circuit, Track
from railgrind.courses.course import Course
from railgrind.rails.rail import Rail

_STRAIGHT = 1e6  # m; a bend this wide is rounding


@dataclass(frozen=True)
class Corner:
    radius: float  # m
    at: float  # m from the start
    speed: float  # m/s, the most at which it can be followed
    position: Vector


@dataclass(frozen=True)
class CircuitFigures:
    length: float  # m
    points: int
    min_width: float  # m
    max_width: float
    crosses_itself: bool
    tightest_corner: Corner | None


@dataclass(frozen=True)
class RailFigures:
    length: float  # m
    points: int
    closed: bool
    lowest: float  # z, m
    highest: float
    tightest_corner: Corner | None


@dataclass(frozen=True)
class Gap:
    """From the end of one rail to the start of the next."""

    from_rail: int
    to_rail: int
    distance: float  # m
    rise: float  # m
    crossed_by: str | None = None  # in play: "run", "jump", or "foot" (by way of the ground)


@dataclass(frozen=True)
class Review:
    circuit: CircuitFigures | None
    rails: list[RailFigures]
    gaps: list[Gap]
    problems: list[Problem]
    doubts: list[Problem]  # which are problems only if no run reaches the goal
    notices: list[str] = field(default_factory=list)


def review(course: Course, config: Config) -> Review:
    circuit, problems, doubts = None, [], []
    if course.circuit is not None:
        circuit = _circuit_figures(course.circuit, config)
        problems += _circuit_problems(course, course.circuit, config)
        doubts += [] if problems else _circuit_doubts(course.circuit, config)
    problems += rail_problems(course, config)
    if not any(problem.kind == "small_circuit" for problem in problems):  # it has no sound walls
        problems += start_problems(course, config) + finish_problems(course, config)
    doubts += [*rail_doubts(course, config), *start_doubts(course, config)]
    rails = [_rail_figures(rail, config) for rail in course.rails]
    gaps = [_gap(index, *pair) for index, pair in enumerate(pairwise(course.rails))]
    return Review(circuit, rails, gaps, problems, doubts)


def _gap(index: int, source: Rail, target: Rail) -> Gap:
    end, start = source.curve.positions[-1], target.curve.positions[0]
    return Gap(index, index + 1, math.dist(end, start), float(start[2] - end[2]))


def _tightest(positions: Floats, tangents: Floats, length: float) -> tuple[float, float, Vector]:
    """The least radius, how far along it is, and where."""
    spacing = length / (len(tangents) - 1)
    bends = 2 * np.arcsin(np.minimum(np.linalg.norm(np.diff(tangents, axis=0), axis=1) / 2, 1))
    index = int(bends.argmax())
    radius = spacing / max(float(bends[index]), 1e-300)
    return radius, (index + 0.5) * spacing, as_position(positions[index : index + 2].mean(axis=0))


def _widths(circuit: Circuit) -> Floats:
    """At each given point, since the narrowest may fall between two cross-sections."""
    left, right = circuit.left_widths, circuit.right_widths
    if circuit.width is None and left is not None and right is not None:
        return left + right
    return circuit.track.left[:1] + circuit.track.right[:1]


def _circuit_figures(circuit: Circuit, config: Config) -> CircuitFigures:
    track, widths = circuit.track, _widths(circuit)
    centre = np.column_stack([track.centre, track.elevations])
    radius, at, position = _tightest(centre, track.tangents, track.length)
    return CircuitFigures(
        track.length,
        len(circuit.points),
        float(widths.min()),
        float(widths.max()),
        not shapely.is_simple(shapely.linearrings(track.centre)),
        Corner(
            radius,
            at,
            min(float(corner_speed(radius, config.turning)), config.gait.top_speed),
            position,
        ),
    )


def _rail_figures(rail: Rail, config: Config) -> RailFigures:
    positions, tangents, _, length = rail.curve
    radius, at, position = _tightest(positions, tangents, length)
    # A rail holds the body in any bend, so only the grind's own limit applies.
    corner = Corner(radius, at, config.grind.max_speed, position) if radius < _STRAIGHT else None
    low, high = float(positions[:, 2].min()), float(positions[:, 2].max())
    return RailFigures(length, len(rail.points), rail.closed, low, high, corner)


def _circuit_problems(course: Course, circuit: Circuit, config: Config) -> list[Problem]:
    track, widths = circuit.track, _widths(circuit)
    if track.length < math.pi * widths.mean():  # even as a ring it would have no infield
        message = (
            f"the circuit is too small for its width: {track.length:.3g} m round and "
            f"{widths.mean():.3g} m wide; if its unit is not the metre, give a scale"
        )
        return [Problem("small_circuit", message, as_position(track.centre[0]))]
    if not (circuit.heights or course.ground or course.platforms or course.meshes):
        start = course.start_pose(config.physics.radius)[0]
        return [Problem("no_ground", "the circuit has no floor: ground is false", start)]
    return []


def _circuit_doubts(circuit: Circuit, config: Config) -> list[Problem]:
    track, widths, radius, problems = circuit.track, _widths(circuit), config.physics.radius, []
    if widths.min() <= 2 * radius:
        index = np.linalg.norm(track.centre - circuit.points[widths.argmin(), :2], axis=1).argmin()
        message = (
            f"the circuit is too narrow: {widths.min():.2f} m wide {track.stations[index]:.0f} m "
            f"into the lap, and the body is {2 * radius:g} m wide"
        )
        problems.append(Problem("narrow_passage", message, as_position(track.centre[index])))
    return problems + (_steep_track(track, config) if circuit.heights else [])


def _steep_track(track: Track, config: Config) -> list[Problem]:
    """The steepest place on the centre line, by its grade and its banking together."""
    grades = np.diff(track.elevations) / np.diff(track.stations)
    banking = (track.cross_slopes[:-1] + track.cross_slopes[1:]) / 2
    angles = np.degrees(np.arctan(np.hypot(grades, banking)))
    index, limit = int(angles.argmax()), config.ground.max_slope_deg
    if angles[index] <= limit + 1e-6:
        return []
    message = (
        f"the circuit is too steep: {angles[index]:.1f}° {track.stations[index]:.0f} m into the "
        f"lap, and ground.max_slope_deg is {limit:g}"
    )
    place = np.append(track.centre[index], track.elevations[index])
    return [Problem("too_steep", message, as_position(place))]

"""The figures of a course, and what is wrong with its design under given settings."""

import math
from dataclasses import dataclass

import numpy as np
import shapely

from railgrind.common.compiled.vectors import Vector
from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.controllers.kinematics import corner_speed
from railgrind.courses.check.ends import finish_problems, start_problems
from railgrind.courses.check.lap import lap_problems
from railgrind.courses.check.problem import SUNK, Problem, as_position
from railgrind.courses.check.ways import Gap, Ways
from railgrind.courses.circuits.circuit import Circuit, Track
from railgrind.courses.course import Course
from railgrind.rails.constraint import feet_below_zipline
from railgrind.rails.rail import Rail

_STRAIGHT = 1e6  # m; a bend this wide is rounding
_GAVE_UP = "the search for a way reached its limit before it found one, so the way may be barred"
_NO_LAP_TO_SEARCH = {"small_circuit", "narrow_passage", "no_ground", "start", "too_steep"}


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
class Review:
    circuit: CircuitFigures | None
    rails: list[RailFigures]
    gaps: list[Gap]
    problems: list[Problem]
    notices: list[str]  # on what could not be judged


def review(course: Course, config: Config) -> Review:
    circuit, problems = None, []
    if course.circuit is not None:
        circuit = _circuit_figures(course.circuit, config)
        problems += _circuit_problems(course, course.circuit, config)
    rails = [_rail_figures(rail, config) for rail in course.rails]
    for index, rail in enumerate(course.rails):
        problems += _rail_problems(course, index, rail, config)
    ways = Ways(course, config)
    if not any(problem.kind == "small_circuit" for problem in problems):  # it has no sound walls
        problems += start_problems(course, config, ways) + finish_problems(course, config, ways)
    if course.circuit is not None and not {each.kind for each in problems} & _NO_LAP_TO_SEARCH:
        problems += lap_problems(ways.level, course.circuit, ways.rides)
    problems += ways.problems()
    problems += ways.level.too_steep  # last, since any search above may add to it
    return Review(circuit, rails, ways.gaps, problems, [_GAVE_UP] * ways.level.gave_up)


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
    track, widths, problems = circuit.track, _widths(circuit), []
    radius = config.physics.radius
    if track.length < math.pi * widths.mean():  # even as a ring it would have no infield
        message = (
            f"the circuit is too small for its width: {track.length:.3g} m round and "
            f"{widths.mean():.3g} m wide; if its unit is not the metre, give a scale"
        )
        return [Problem("small_circuit", message, as_position(track.centre[0]))]
    if widths.min() <= 2 * radius:
        index = np.linalg.norm(track.centre - circuit.points[widths.argmin()], axis=1).argmin()
        message = (
            f"the circuit is too narrow: {widths.min():.2f} m wide {track.stations[index]:.0f} m "
            f"into the lap, and the body is {2 * radius:g} m wide"
        )
        problems.append(Problem("narrow_passage", message, as_position(track.centre[index])))
    if circuit.heights:
        problems += _steep_track(track, config)
    elif not (course.ground or course.platforms or course.meshes):
        start = course.start_pose(radius)[0]
        problems.append(Problem("no_ground", "the circuit has no floor: ground is false", start))
    return problems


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


def _rail_problems(course: Course, index: int, rail: Rail, config: Config) -> list[Problem]:
    positions, problems = rail.curve.positions, []
    lowest = int(positions[:, 2].argmin())
    feet_below = feet_below_zipline(config.grind, config.physics)
    if course.ground and positions[lowest, 2] < -SUNK:
        message = (
            f"rails[{index}] goes through the ground, {-positions[lowest, 2]:.2f} m below it "
            f"{lowest / (len(positions) - 1) * rail.length:.0f} m along; "
            "raise it with offset, or set ground = false"
        )
        problems.append(Problem("rail_through_ground", message, as_position(positions[lowest])))
    elif course.ground and rail.hang and (sunk := feet_below - positions[lowest, 2]) > SUNK:
        message = f"rails[{index}] hangs too low: it drags the body {sunk:.2f} m into the ground"
        problems.append(Problem("rail_through_ground", message, as_position(positions[lowest])))
    if not rail.automatic:
        message = f"rails[{index}] never captures the body: automatic is false"
        problems.append(Problem("rail_not_automatic", message, as_position(positions[0])))
    if index and course.circuit is None and not (rail.closed or course.rails[index - 1].closed):
        before = course.rails[index - 1].curve
        to_start, to_end = (math.dist(before.positions[-1], positions[k]) for k in (0, -1))
        if to_end < to_start / 2 and before.tangents[-1] @ rail.curve.tangents[-1] < 0:
            message = f"rails[{index}] runs backwards: it ends where rails[{index - 1}] leads"
            problems.append(Problem("rail_reversed", message, as_position(positions[-1])))
    return problems

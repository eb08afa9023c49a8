"""A course as the tables that the tick reads."""

import math
from typing import Literal, NamedTuple

import numpy as np

from railgrind.common.compiled.boxtree import build_tree
from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.records import Array3, Record, Table, layout
from railgrind.common.errors import InputError
from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.courses.circuits.circuit import Track
from railgrind.courses.circuits.walls import Wall, build_walls
from railgrind.courses.course import Course, Finish, ground_of
from railgrind.courses.ground import Ground, lowest_top
from railgrind.rails.constraint import feet_below_zipline
from railgrind.rails.path import Network, build_network
from railgrind.sim.progress.links import build_maze
from railgrind.sim.progress.obstacles import NO_OBSTACLES, find_obstacles
from railgrind.sim.progress.ways import Link, Way, distance_from
from railgrind.sim.route import Section, lap_stations

Goal = Literal["lap", "rails", "maze"] | None  # what progress runs along

_VOID_DEPTH = 5.0  # m below the lowest rail or ground at which a fall is final
_RAIL_END_MARGIN = 1.5  # m from the body to the last rail's end within which passing it finishes
_SAMPLES_PER_SECTION = 4


class Facts(Record):
    ground: bool
    has_ziplines: bool
    is_circuit: bool  # the route is a closed lap
    finish_is_given: bool  # else the route's end is the finish
    finish: Array3
    finish_radius: float  # m
    length: float  # of the route, m
    void_height: float  # m


class Geometry(NamedTuple):
    facts: Table  # one row
    route: Table
    route_tree: Floats
    walls: Table
    wall_tree: Floats
    pieces: Table
    piece_tree: Floats
    rail_stations: Floats  # of each rail sample
    ways: Table  # of a maze; else these two are empty
    links: Table
    obstacles: Table  # on a circuit
    rails: Network


@law
def ground_in(geometry: Geometry) -> Ground:
    return Ground(geometry.facts[0].ground, geometry.pieces, geometry.piece_tree)


def build_geometry(course: Course, goal: Goal, config: Config) -> Geometry:
    """The route runs round the circuit, unless there is none or the goal is another."""
    rails, ground = build_network(course.rails), ground_of(course)
    is_circuit = course.circuit is not None and goal in ("lap", None)
    (ways, links), route_tree, obstacles = _NO_MAZE, _EMPTY_TREE, NO_OBSTACLES
    if course.circuit is not None and is_circuit:
        route, route_tree = _lap_route(course.circuit.track)
        if course.platforms:
            slopes = course.circuit.track.cross_slopes
            obstacles = find_obstacles(ground.pieces, route, route_tree, slopes)
        stations = [lap_stations(route, route_tree, rail.curve.positions) for rail in course.rails]
    elif course.finish is not None and goal == "maze":
        ways, links = build_maze(course, course.finish, rails, config)
        route = _maze_route(course, course.finish, (ways, links), rails, config)
        stations = [np.zeros(len(rails.samples))]
    else:
        route, stations = _rail_route(course, config)
    walls, wall_tree = build_walls(course.circuit.wall_feet) if course.circuit else _NO_WALLS
    return Geometry(
        _facts(course, is_circuit, route, rails, config.physics.radius),
        route,
        route_tree,
        walls,
        wall_tree,
        ground.pieces,
        ground.tree,
        np.concatenate([np.empty(0), *stations]),
        ways,
        links,
        obstacles,
        rails,
    )


_EMPTY_TREE = np.tile([np.inf] * 3 + [-np.inf] * 3, (2, 1))
_NO_MAZE = np.zeros(0, layout(Way)), np.zeros(0, layout(Link))
_NO_WALLS = np.zeros(0, layout(Wall)), _EMPTY_TREE


def _facts(course: Course, is_circuit: bool, route: Table, rails: Network, radius: float) -> Table:
    void_height = -math.inf
    if not course.ground:
        heights = np.append(rails.samples["position"][:, 2], route["position"][:, 2])
        void_height = min(heights.min(), lowest_top(ground_of(course))) - _VOID_DEPTH
    if course.finish is None:
        finish = (False, route["position"][-1], radius + _RAIL_END_MARGIN)
    else:
        finish = (True, course.finish.position, course.finish.radius)
    row = (course.ground, any(rail.hang for rail in course.rails), is_circuit, *finish)
    return np.array([(*row, route["station"][-1], void_height)], layout(Facts))


def _flat(points: Floats) -> Floats:
    lifted = np.zeros((len(points), 3))
    lifted[:, :2] = points
    return lifted


def _lap_route(track: Track) -> tuple[Table, Floats]:
    route = np.zeros(len(track.centre), layout(Section))
    centre = _flat(track.centre)
    route["position"], route["tangent"] = centre, _flat(track.tangents)
    route["position"][:, 2] = track.elevations
    route["station"], route["heading"] = track.stations, track.headings
    route["left"], route["right"] = track.left, track.right
    reach = np.maximum(track.left, track.right)
    return route, build_tree(centre[:-1], centre[1:], np.maximum(reach[:-1], reach[1:]))


def _maze_route(
    course: Course, finish: Finish, maze: tuple[Table, Table], rails: Network, config: Config
) -> Table:
    """A maze has no one route. This has its two ends, and the length of the shortest way."""
    radius = config.physics.radius
    (x, y, z), _ = course.start_pose(radius, config.grind.hang_depth)
    length = distance_from(*maze, rails, (x, y, z - radius), radius)[1]
    if length == math.inf:
        raise InputError(
            f"{repr(course.name) if course.name else 'the course'} has no open way from its start "
            "to its finish along rails and platforms, so progress cannot be measured; change the "
            "course or the settings (physics.gravity, jump.speed, the speeds), or use Sandbox"
        )
    route = np.zeros(2, layout(Section))
    route["position"] = (x, y, z - radius), finish.position
    route["station"][1] = length
    return route


def _rail_route(course: Course, config: Config) -> tuple[Table, list[Floats]]:
    """From the start along each rail in turn to the finish, straight across the gaps."""
    radius = config.physics.radius
    (x, y, z), yaw = course.start_pose(radius, config.grind.hang_depth)
    under_zipline = np.array([0.0, 0.0, feet_below_zipline(config.grind, config.physics)])
    feet = [rail.curve.positions - under_zipline * rail.hang for rail in course.rails]
    end, heading, station = (
        np.array([x, y, z - radius]),
        [math.cos(yaw), math.sin(yaw), 0],
        0.0,
    )
    if course.rails:
        toward = feet[0][0] - end
        apart = float(np.linalg.norm(toward))
        heading = toward / apart if apart > radius else course.rails[0].curve.tangents[0]
    pieces = [([end], [heading], [station])]
    rail_stations = []
    for rail, positions in zip(course.rails, feet, strict=True):
        _, tangents, _, length = rail.curve
        station += math.dist(positions[0], end)
        stations = np.linspace(station, station + length, len(positions))
        rows = np.append(np.arange(0, len(positions) - 1, _SAMPLES_PER_SECTION), -1)
        pieces.append((positions[rows], tangents[rows], stations[rows]))
        rail_stations.append(stations)
        end, station = positions[-1], stations[-1]
    if course.finish is not None or not course.rails:
        goal = end if course.finish is None else np.array(course.finish.position) - (0, 0, radius)
        apart = math.dist(goal, end)
        pieces.append(([goal], [(goal - end) / apart if apart else heading], [station + apart]))
    route = np.zeros(sum(len(piece[0]) for piece in pieces), layout(Section))
    for field, parts in zip(
        ("position", "tangent", "station"), zip(*pieces, strict=True), strict=True
    ):
        route[field] = np.concatenate(parts)
    return route, rail_stations

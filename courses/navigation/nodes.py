"""The places of a level at which a body can be: on the ground, and riding a rail either way."""

import math
from collections.abc import Sequence

import numpy as np

from railgrind.common.compiled.kernels import borrowing_kernel
from railgrind.common.compiled.records import Array3, Record, Table, as_table, layout
from railgrind.common.compiled.vectors import Vector, load
from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.courses.course import Course
from railgrind.courses.ground import clearances
from railgrind.courses.open_ground import spread_over
from railgrind.courses.shapes import face_normals, solids_of, strip, upper_triangles
from railgrind.rails.grind import clamped_boost, sloped_boost
from railgrind.rails.rail import Rail
from railgrind.rails.settings import Grind

MOST_NODES = 20_000  # on the ground, roughly; and as many on rails
_RAIL_SPACING = 2.0  # m
_SAMPLES = 8  # in each cell of the ground
_LEAST_ROOM = 0.6  # radii from a centre to the nearest solid
_FLOOR_MARGIN = 25.0  # m round all else, for a run-up
_CELL_BITS, _RANK_BITS = 17, 12
_CELL_MASK = 2**_CELL_BITS - 1


class Onward(Record):
    """The way on from a node, toward some goal."""

    to_go: float  # s
    next: int  # or -1
    leaps: bool  # to the next


class GraphNode(Onward):
    """Its way on is toward the goal that was set last."""

    centre: Array3  # of a body there
    tangent: Array3  # the direction of travel on a rail; zero on the ground
    rail: int  # or -1
    patch: int  # the same for the nodes of one stretch of ground, or one way along a rail
    speed: float  # m/s at a sprint
    jump: float  # m/s
    catch: float  # m by which a flight may miss it
    may_leave: bool  # at will, or because its rail ends or has an exit
    is_open: bool  # on the ground, with a walk in every direction


def ground_nodes(course: Course, config: Config, ends: Sequence[Vector]) -> tuple[Table, float]:
    """One in each cell of a grid that has room to stand in, and the cells' width in metres.

    Of the endless floor, it covers what lies round all else and round the `ends`.
    """
    radius, triangles = config.physics.radius, upper_triangles(course)
    if course.ground:
        triangles = np.concatenate([triangles, _floor(course, triangles, ends)])
    triangles = triangles[face_normals(triangles)[:, 2] >= config.ground.slope_cosine]
    sides = triangles[:, 1:, :2] - triangles[:, :1, :2]
    areas = np.abs(sides[:, 0, 0] * sides[:, 1, 1] - sides[:, 0, 1] * sides[:, 1, 0]) / 2
    cell = max(2 * radius, math.sqrt(areas.sum() / MOST_NODES))
    lengths = np.linalg.norm(sides, axis=2).max(axis=1, initial=0.0) / cell
    along = lengths * min(1.0, _SAMPLES * MOST_NODES / max(lengths.sum(), 1.0))  # for slivers
    counts = np.ceil(np.maximum(_SAMPLES * areas / cell**2, along)).astype(int)
    rows = np.repeat(np.arange(len(triangles)), counts)
    size = np.array([cell, cell, max(1.5 * radius, cell / 2)])
    centres = spread_over(triangles + radius * face_normals(triangles)[:, None], rows)
    centres = centres[_one_for_each_cell(centres / size * 3)]  # a fine mesh has far too many
    room = clearances(solids_of(course), centres, radius)[0]
    centres, room = centres[room > _LEAST_ROOM * radius], room[room > _LEAST_ROOM * radius]
    centres = centres[_one_for_each_cell(centres / size, is_poor=room < 0.99 * radius)]
    return standing_at(centres, config), cell


def standing_at(centres: Floats, config: Config) -> Table:
    nodes = np.zeros(len(centres), layout(GraphNode))
    nodes["centre"], nodes["rail"], nodes["may_leave"] = centres, -1, True
    nodes["speed"], nodes["jump"] = config.gait.top_speed, config.jump.speed
    nodes["catch"] = config.ground.step_height
    return nodes


def _floor(course: Course, triangles: Floats, ends: Sequence[Vector]) -> Floats:
    if course.circuit is not None:  # the rest is outside its walls
        return strip(*(np.pad(edge, ((0, 0), (0, 1))) for edge in course.circuit.track.edges()))
    points = [triangles.reshape(-1, 3), np.reshape(ends, (-1, 3))]
    points += [rail.curve.positions for rail in course.rails]
    plan = np.concatenate(points)[:, :2] if any(map(len, points)) else np.zeros((1, 2))
    (west, south), (east, north) = plan.min(0) - _FLOOR_MARGIN, plan.max(0) + _FLOOR_MARGIN
    corners = np.array([(west, south, 0), (east, south, 0), (east, north, 0), (west, north, 0)])
    return corners[[(0, 1, 2), (0, 2, 3)]]


def _one_for_each_cell(places: Floats, is_poor: np.ndarray | bool = False) -> np.ndarray:
    """The row that is nearest to the middle of each unit cube. A poor one is the last resort."""
    cells = np.floor(places + 0.01)  # round heights are common, and must not fall on a border
    off_centre = np.abs(places[:, :2] - cells[:, :2] - 0.5) @ np.ones(2) + is_poor
    x, y, z = cells.astype(np.int64).T & _CELL_MASK
    keys = ((z << _CELL_BITS | y) << _CELL_BITS | x) << _RANK_BITS  # one key sorts far quicker
    order = (keys | (off_centre * 2 ** (_RANK_BITS - 2)).astype(np.int64)).argsort(kind="stable")
    return np.asarray(order[np.diff(keys[order], prepend=-1) != 0])


def rail_nodes(course: Course, config: Config) -> list[Table]:
    """For each rail that can be ridden, the nodes of each way along it, in the order of travel."""
    spacing = max(_RAIL_SPACING, 2 * sum(rail.length for rail in course.rails) / MOST_NODES)
    ways = []
    for index, rail in enumerate(course.rails):
        if rail.automatic and config.grind.path_constraint:
            nodes = _along(rail, spacing, config)
            nodes["rail"], backward = index, nodes[::-1].copy()
            backward["rail"], backward["tangent"] = index, -backward["tangent"]
            ways += [nodes, backward]
    for way in ways:
        way["may_leave"][-1] |= not course.rails[way["rail"][0]].closed
        _sprint(way, as_table(config)["grind"], spacing)
    return ways


def _along(rail: Rail, spacing: float, config: Config) -> Table:
    positions, tangents, _, length = rail.curve
    count = math.ceil(length / spacing) + 1
    rows = np.linspace(0, len(positions) - 1, count).round().astype(int)
    lift = (0, 0, -config.grind.hang_depth) if rail.hang else rail.ups[rows] * config.physics.radius
    nodes = standing_at(positions[rows] + lift, config)
    nodes["tangent"], nodes["catch"] = tangents[rows], rail.search_radius
    nodes["may_leave"] = rail.jump_off
    nodes["may_leave"][[round(e.at * (count - 1)) for e in rail.events if e.exit]] = True
    nodes["jump"] *= rail.jump_off and not rail.hang
    return nodes


@borrowing_kernel
def _sprint(way: Table, grinds: Table, spacing: float) -> None:
    grind: Grind = grinds[0]
    boost = 0.0
    for k in range(len(way)):
        way[k].speed = speed = max(grind.sprint_speed + boost, 0.1)
        for _ in range(4):
            boost = sloped_boost(boost, load(way[k].tangent), grind, min(spacing / speed, 1.0) / 4)
            boost = clamped_boost(boost, grind.sprint_speed, grind)

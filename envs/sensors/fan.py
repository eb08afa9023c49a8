"""Casting a fan of rays in one upright plane, so that they share the search of each tree."""

import math
from enum import IntEnum
from typing import NamedTuple

from railgrind.common.compiled.boxtree import next_across
from railgrind.common.compiled.kernels import law, subroutine
from railgrind.common.compiled.records import Array3, Record, Table
from railgrind.common.compiled.vectors import (
    UP,
    Vector,
    add,
    load,
    norm,
    scale,
    store,
    subtract,
    unit,
)
from railgrind.controllers.constants import WALL_HEIGHT
from railgrind.courses.circuits.walls import Wall
from railgrind.courses.pieces import Piece, hit_piece
from railgrind.sim.body import Body
from railgrind.sim.geometry import Geometry

RAIL_RADIUS = 0.15  # m; over half the spacing of a rail's samples, so no ray slips between two


class Fan(NamedTuple):
    """Ray k rises by `top - k * step` for each metre that it goes along the level `facing`."""

    eye: Vector
    facing: Vector
    top: float
    step: float
    reach: float  # m, seen from above
    spread: float  # m by which a ray widens in each metre, or it would miss a distant rail


class Solid(IntEnum):
    NOTHING = 0
    GROUND = 1
    WALL = 2


class Echo(Record):
    """What one ray met. Ranges are metres seen from above, and infinite for a miss."""

    solid: int
    range: float
    normal: Array3
    rail: int  # the first one in front of the solid, or -1. Rails hide nothing
    rail_range: float
    rival_range: float  # to the first one in front of the solid


@subroutine
def cast_fan(geometry: Geometry, fan: Fan, echoes: Table) -> None:
    """Fill one of `echoes` for each ray."""
    for k in range(len(echoes)):
        echo: Echo = echoes[k]
        echo.solid, echo.range, echo.rail, echo.rail_range = 0, math.inf, -1, math.inf
        echo.rival_range, slope = math.inf, slope_of(fan, k)
        if geometry.facts[0].ground and slope < 0.0:
            _note(echo, fan, Solid.GROUND, max(fan.eye[2], 0.0) / -slope, UP)
    eye, facing, reach = fan.eye, fan.facing, fan.reach
    walls, pieces, rails = geometry.walls, geometry.pieces, geometry.rails
    row = next_across(geometry.wall_tree, len(walls), -1, eye, facing, reach, 0.0)
    while row >= 0:
        if _meet_wall(walls[row], fan, echoes):
            reach = _longest(echoes, reach)
        row = next_across(geometry.wall_tree, len(walls), row, eye, facing, reach, 0.0)
    row = next_across(geometry.piece_tree, len(pieces), -1, eye, facing, reach, 0.0)
    while row >= 0:
        _meet_piece(pieces[row], fan, echoes)
        row = next_across(geometry.piece_tree, len(pieces), row, eye, facing, reach, 0.0)
    row = next_across(rails.tree, len(rails.samples), -1, eye, facing, reach, fan.spread)
    while row >= 0:
        _meet_rail(load(rails.samples[row].position), rails.samples[row].rail, fan, echoes)
        row = next_across(rails.tree, len(rails.samples), row, eye, facing, reach, fan.spread)


@subroutine
def meet_rivals(body: Body, field: Table, fan: Fan, echoes: Table) -> None:
    """Add the others in a race to the `echoes` of `cast_fan`."""
    for seat in range(len(field)):
        rival: Body = field[seat]
        if seat != body.racing.seat and not rival.tally.stopped:
            _meet_rival(load(rival.position), rival.config.physics.radius, fan, echoes)


@law
def slope_of(fan: Fan, ray: int) -> float:
    return fan.top - ray * fan.step


@law
def _seen(fan: Fan, point: Vector) -> Vector:
    """Metres along the fan, to its left, and above the eye."""
    x, y, z = subtract(point, fan.eye)
    return x * fan.facing[0] + y * fan.facing[1], y * fan.facing[0] - x * fan.facing[1], z


@law
def _rays_between(fan: Fan, count: int, low: float, high: float) -> tuple[int, int]:
    """The first ray whose slope is from `low` to `high`, and the one after the last."""
    first, last = (fan.top - high) / fan.step - 1e-6, (fan.top - low) / fan.step + 1e-6
    return math.ceil(min(max(first, 0.0), count)), math.floor(max(min(last, count - 1), -1.0)) + 1


@law
def _note(echo: Echo, fan: Fan, solid: Solid, distance: float, normal: Vector) -> None:
    if distance < echo.range and distance <= fan.reach:
        echo.solid, echo.range = solid.value, distance
        store(echo.normal, normal)


@law
def _longest(echoes: Table, reach: float) -> float:
    """Metres beyond which no ray has anything left to meet."""
    longest = 0.0
    for k in range(len(echoes)):
        longest = max(longest, echoes[k].range)
        if longest >= reach:
            return reach
    return longest


@law
def _meet_wall(wall: Wall, fan: Fan, echoes: Table) -> bool:
    """Whether it crosses the fan."""
    start, end = _seen(fan, load(wall.start)), _seen(fan, load(wall.end))
    if start[1] * end[1] > 0.0 or start[1] == end[1]:
        return False
    fraction = start[1] / (start[1] - end[1])
    distance = start[0] + fraction * (end[0] - start[0])
    if distance > 0.0:
        foot = wall.start_height + fraction * (wall.end_height - wall.start_height) - fan.eye[2]
        x, y, _ = unit(subtract(load(wall.end), load(wall.start)))
        normal = scale((-y, x, 0.0), math.copysign(1.0, end[1] - start[1]))
        rays = _rays_between(fan, len(echoes), foot / distance, (foot + WALL_HEIGHT) / distance)
        for k in range(rays[0], rays[1]):
            _note(echoes[k], fan, Solid.WALL, distance, normal)
    return distance > 0.0


@law
def _meet_piece(piece: Piece, fan: Fan, echoes: Table) -> None:
    origin, first, last = load(piece.origin), 0, len(echoes)
    a = _seen(fan, origin)
    if piece.is_box:
        if abs(a[1]) > norm(load(piece.half)):
            return
    else:
        b, c = _seen(fan, add(origin, load(piece.u))), _seen(fan, add(origin, load(piece.v)))
        if min(a[1], b[1], c[1]) > 1e-9 or max(a[1], b[1], c[1]) < -1e-9:
            return
        if min(a[0], b[0], c[0]) > 0.0:
            slopes = a[2] / a[0], b[2] / b[0], c[2] / c[0]
            first, last = _rays_between(fan, len(echoes), min(slopes), max(slopes))
    for k in range(first, last):
        hit = hit_piece(piece, fan.eye, (fan.facing[0], fan.facing[1], slope_of(fan, k)))
        _note(echoes[k], fan, Solid.GROUND, hit.distance, hit.normal)


@law
def _meet_rival(centre: Vector, radius: float, fan: Fan, echoes: Table) -> None:
    """A ray that meets it only by its width reads the range at which it passes."""
    along, left, up = _seen(fan, centre)
    widened = radius + fan.spread * along
    if along <= 0.0 or abs(left) >= widened:
        return
    for k in range(len(echoes)):
        echo: Echo = echoes[k]
        slope = slope_of(fan, k)
        stretch = 1.0 + slope**2  # the square of the ray's length in each level metre
        miss = left**2 + (up - slope * along) ** 2 / stretch  # squared
        depth = math.sqrt(max(radius**2 - miss, 0.0) / stretch)
        distance = max((along + slope * up) / stretch - depth, 0.0)
        if miss < widened**2 and distance < min(echo.range, echo.rival_range, fan.reach):
            echo.rival_range = distance


@law
def _meet_rail(point: Vector, rail: int, fan: Fan, echoes: Table) -> None:
    """A rail is a string of beads, one at each of its samples."""
    along, left, up = _seen(fan, point)
    square = (RAIL_RADIUS + fan.spread * along) ** 2 - left**2  # of the radius in the fan's plane
    if not (0.0 < along <= fan.reach and 0.0 < square < along**2 + up**2):
        return
    radius, tangent = math.sqrt(square), math.sqrt(along**2 + up**2 - square)
    low = (up * tangent - along * radius) / max(along * tangent + up * radius, 1e-12)
    high = (up * tangent + along * radius) / max(along * tangent - up * radius, 1e-12)
    first, last = _rays_between(fan, len(echoes), low, high)
    for k in range(first, last):
        echo: Echo = echoes[k]
        if along < min(echo.range, echo.rail_range):
            echo.rail, echo.rail_range = rail, along

"""A run and a flight over ground of any shape, as the search for a way tries them.

The sphere is moved in short steps and pushed out of whatever it meets. It slides along a wall
without losing speed, which gives it the benefit of the doubt.
"""

import math
from typing import NamedTuple

import numpy as np

from railgrind.common.compiled.kernels import kernel, law, subroutine
from railgrind.common.compiled.records import Array3, Record, Table, layout
from railgrind.common.compiled.vectors import (
    UP,
    Vector,
    advance,
    dot,
    horizontal,
    load,
    norm,
    scale,
    store,
    subtract,
    turned,
    unit,
)
from railgrind.common.schema import Floats
from railgrind.controllers.kinematics import air_distance, air_speed
from railgrind.courses.check.lane import keep_in_lane
from railgrind.courses.ground import Ground, cast_ray, touch_ground

LONGEST_FLIGHT = 20.0  # s
CRAWL = 1e-6  # m/s; next to no speed, but with a heading to gain along
_ON_FACE = 0.97  # cosine between a contact and a face, above which its edge counts as the face
_DOWN = (0.0, 0.0, -1.0)
_PUSHES = 12

# In radii of the body.
_STRIDE = 0.5  # with `_SINK`, less than 1: the centre never crosses a surface
_SINK = 0.25  # by which a running body is pressed down, to follow a convex edge
_OVERLAP = 0.004  # that counts as touching
_BUMP = 0.02  # that is too small to count
_SIGHT = 4.0  # to which a flight looks for room, and further once it has found some

_FREE, _HELD, _STUCK = 0, 1, 2


class Terrain(NamedTuple):
    ground: Ground
    lane: Floats  # the cross-sections of a circuit that the body is kept on, or none
    radius: float  # m
    slope_cosine: float
    step_height: float  # m
    gravity: float  # m/s²
    air_acceleration: float  # m/s²
    lowest: float  # z below which nothing is left to land on or to reach


class Spot(Record):
    """Where a move ended."""

    centre: Array3
    foot: Array3  # the point of the ground that bears the body
    normal: Array3  # of the ground there
    wall: Array3  # the point of the last wall that it touched
    station: float  # m along the lane, counting on from lap to lap
    standing: bool
    met_wall: bool
    met_edge: bool
    miss: float  # m, the least from a flight to the point that it was aimed at
    steps: int  # the work that the move took
    origin: int  # a label that each spot hands on to those reached from it


def spots_at(centres: Floats, radius: float, stations: Floats | float = 0.0) -> Table:
    spots = np.zeros(len(centres), layout(Spot))
    spots["centre"], spots["foot"] = centres, centres - (0.0, 0.0, radius)
    spots["normal"], spots["station"] = UP, stations
    return spots


@kernel
def run(terrain: Terrain, spots: Table, headings: Floats, lengths: Floats) -> None:
    """Move each spot along its level unit heading, until a wall or an edge stops it."""
    radius, before = terrain.radius, spots[:1].copy()
    for i in range(len(spots)):
        spot: Spot = spots[i]
        spot.met_wall, spot.met_edge, spot.steps = False, False, 0
        way, left = load(headings[i]), lengths[i]
        while left > _OVERLAP * radius:
            before[0] = spots[i]
            was, slope = load(spot.centre), slope_along(load(spot.normal), way)
            stride = min(left, _STRIDE * radius / math.hypot(1.0, slope))
            store(
                spot.centre, advance(advance(was, way, stride), UP, slope * stride - _SINK * radius)
            )
            state, _ = _settle(terrain, spots, i, radius)
            spot.steps += 1
            left -= stride
            if state != _HELD:
                wall = load(spot.wall)
                spots[i] = before[0]
                spot.met_edge, spot.met_wall = state == _FREE, state == _STUCK
                store(spot.wall, wall)
                break
            if norm(subtract(load(spot.centre), was)) < stride / 10:
                break


@kernel
def fly(
    terrain: Terrain,
    spots: Table,
    velocities: Floats,
    wanted: Floats,
    turn_rates: Floats,
    aims: Floats,
) -> None:
    """Move each spot along its arc, until it lands or is lost.

    Its level speed rises toward `wanted`, in m/s, as fast as the air allows.
    """
    radius, gravity, push = terrain.radius, terrain.gravity, terrain.air_acceleration
    for i in range(len(spots)):
        spot: Spot = spots[i]
        spot.met_wall, spot.met_edge, spot.steps = False, False, 0
        velocity, aim = load(velocities[i]), load(aims[i])
        state, room, time = _FREE, 0.0, 0.0
        spot.miss = norm(subtract(load(spot.centre), aim))
        while state == _FREE and time < LONGEST_FLIGHT and spot.centre[2] > terrain.lowest:
            was, stride = load(spot.centre), max(room, _STRIDE * radius)
            level = horizontal(velocity)
            lacking = max(wanted[i] - level, 0.0) if push > 0.0 else 0.0
            speed = norm(velocity) + lacking
            dt = 2 * stride / (speed + math.sqrt(speed**2 + 2 * gravity * stride))
            velocity = advance(turned(velocity, turn_rates[i] * dt / 2), UP, -gravity * dt / 2)
            if lacking > 0.0:
                velocity = _at_level_speed(velocity, air_distance(level, wanted[i], push, dt) / dt)
            store(spot.centre, advance(was, velocity, dt))
            if lacking > 0.0:
                velocity = _at_level_speed(velocity, air_speed(level, wanted[i], push, dt))
            velocity = advance(turned(velocity, turn_rates[i] * dt / 2), UP, -gravity * dt / 2)
            x, y, z = load(spot.centre)
            store(spot.foot, (x, y, max(z, was[2]) - radius))
            store(spot.normal, UP)
            state, room = _settle(terrain, spots, i, max(_SIGHT * radius, 2 * room))
            apart = norm(subtract(load(spot.centre), aim))
            spot.miss, room = min(spot.miss, apart), min(room, apart / 4)
            spot.steps += 1
            time += dt
        spot.standing = state == _HELD


@law
def _at_level_speed(velocity: Vector, speed: float) -> Vector:
    return advance((0.0, 0.0, velocity[2]), unit((velocity[0], velocity[1], 0.0)), speed)


@law
def slope_along(normal: Vector, way: Vector) -> float:
    """Metres of rise for each metre along the level unit `way`."""
    return -dot(normal, way) / normal[2]


@law
def _height_on(foot: Vector, plane: Vector, point: Vector) -> float:
    """The z under `point` of the ground that bears the body, if that goes on and never falls."""
    return foot[2] + max(slope_along(plane, (point[0] - foot[0], point[1] - foot[1], 0.0)), 0.0)


@subroutine
def _settle(terrain: Terrain, spots: Table, row: int, sight: float) -> tuple[int, float]:
    """Lift the sphere out of ground and push it out of walls. Also gives the room round it (m)."""
    spot: Spot = spots[row]
    radius, state = terrain.radius, _FREE
    foot, plane, centre = load(spot.foot), load(spot.normal), load(spot.centre)
    for _ in range(_PUSHES):
        if len(terrain.lane):
            centre, spot.station = keep_in_lane(terrain.lane, centre, spot.station, radius)
        distance, point, normal, face = touch_ground(terrain.ground, centre, sight)
        depth = radius - min(distance, sight)
        if depth < _OVERLAP * radius:
            store(spot.centre, centre)
            return state, -depth
        aside = horizontal(normal)
        highest = _height_on(foot, plane, point) + terrain.step_height
        is_ground = face[2] >= terrain.slope_cosine and dot(normal, face) > _ON_FACE
        if is_ground and point[2] > highest:  # it must lead back down to where the body was
            is_ground = dot(subtract(point, foot), face) <= terrain.step_height + _BUMP * radius
        if is_ground or _is_ledge(terrain, centre, point, highest):
            # Enough to clear that point. On a slope the next push finds a higher one.
            over = point[2] + math.sqrt(max(radius**2 - (distance * aside) ** 2, 0.0))
            centre, state = (centre[0], centre[1], over), _HELD
            store(spot.foot, point)
            if is_ground:  # an edge keeps the slope before it: a kerb is no ramp, but a lip is
                store(spot.normal, face)
        else:
            # A wall gives no lift, however it leans. A ceiling presses the body down.
            level_push = scale((normal[0], normal[1], 0.0), 1 / max(aside**2, 0.01))
            away = normal if normal[2] < 0.0 else level_push
            centre, spot.met_wall = advance(centre, away, depth), True
            store(spot.wall, point)
    return _STUCK, 0.0


@law
def _is_ledge(terrain: Terrain, centre: Vector, point: Vector, highest: float) -> bool:
    """Whether what the body touches at `point` ends below `highest`, the z of the tallest step."""
    radius, span = terrain.radius, subtract(point, centre)
    if point[2] > highest + 1e-6 or span[2] > _OVERLAP * radius:
        return False
    # Ground may go on rising behind the edge, as steeply as ground can.
    cosine = terrain.slope_cosine
    behind = min((highest - point[2]) * cosine / math.sqrt(1 - cosine**2), radius)
    origin, way = (centre[0], centre[1], highest + 1e-5), unit((span[0], span[1], 0.0))
    edge = horizontal(span) + _BUMP * radius
    if cast_ray(terrain.ground, origin, way, edge + behind).distance < math.inf:
        return False
    # The side of a steep ramp is low at every point, but nowhere has a top to stand on.
    depth = highest - point[2] + _SINK * radius
    top = cast_ray(terrain.ground, advance(origin, way, edge), _DOWN, depth)
    if top.normal[2] >= cosine:
        return True
    top = cast_ray(terrain.ground, advance(origin, way, edge + behind), _DOWN, depth)
    return top.distance < highest - point[2] and top.normal[2] >= cosine

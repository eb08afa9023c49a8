"""A small picture from the body, with one ray for each pixel, so it needs no display."""

import math

import numpy as np
from numpy.typing import NDArray

from railgrind.common.compiled.kernels import kernel, law
from railgrind.common.compiled.records import Table, layout
from railgrind.common.compiled.vectors import (
    UP,
    Vector,
    advance,
    clamp,
    dot,
    load,
    mix,
    scale,
    turned,
    wrap,
)
from railgrind.common.schema import Indices
from railgrind.controllers.constants import TURN
from railgrind.envs.sensors.fan import (
    Echo,
    Fan,
    Fans,
    Solid,
    aim,
    cast_fans,
    fan_of,
    meet_rivals,
    slope_of,
)
from railgrind.envs.terms.way import goal_seen
from railgrind.sim.addresses import Addresses, geometry_at
from railgrind.sim.body import Body, field_of, speed_of
from railgrind.sim.geometry import Geometry

SIDE = 64  # pixels
BAR_ROWS = 3  # at the bottom for the speed, and at the top for a goal
BAR_SPEED = 32.0  # m/s at which the bar is full

_PITCH = 2.4 / SIDE  # the tangent from one pixel to the next; the view is 100° wide
_EYE = 0.8  # radii above the centre
_REACH = 50.0  # m
_HAZE = 25.0  # m at which half of a colour is lost
_MARK = 2.5  # pixels from the middle of the goal's mark to its end
_TILE = 2.0  # m
_SKY, _VOID = (170.0, 205.0, 240.0), (25.0, 30.0, 50.0)
_GROUND, _STEEP, _WALL = (70.0, 130.0, 70.0), (120.0, 70.0, 190.0), (215.0, 60.0, 50.0)
_RAIL, _ZIPLINE, _RIVAL = (255.0, 215.0, 0.0), (0.0, 255.0, 230.0), (20.0, 40.0, 255.0)
_ECHO, _FANS = layout(Echo), layout(Fans)


@kernel
def photograph(
    bodies: Table, addresses: Addresses, rows: Indices, shows_goal: bool, out: NDArray[np.uint8]
) -> None:
    """Fill `out`, which is indexed by body, row, column and colour."""
    fans, echoes = np.empty(1, _FANS), np.empty((SIDE, SIDE - BAR_ROWS), _ECHO)
    for picture, i in enumerate(rows):
        geometry, field = geometry_at(addresses, i), field_of(bodies, i)
        _photograph(bodies[i], field, geometry, fans[0], echoes, out[picture])
        if shows_goal:
            _mark_goal(bodies[i], geometry, out[picture])


@law
def _mark_goal(body: Body, geometry: Geometry, out: NDArray[np.uint8]) -> None:
    """On a black bar that spans a full turn, a magenta mark that pales with distance."""
    bearing, farness = goal_seen(body, geometry)
    middle = (SIDE - 1) / 2 - bearing / TURN * SIDE
    for column in range(SIDE):
        strength = 255 * clamp(_MARK - abs(wrap(column - middle, float(SIDE))), 0.0, 1.0)
        for row in range(BAR_ROWS):
            out[row, column, 0] = out[row, column, 2] = int(strength)
            out[row, column, 1] = int(strength * farness)


@law
def _photograph(
    body: Body, field: Table, geometry: Geometry, fans: Fans, echoes: Table, out: NDArray[np.uint8]
) -> None:
    middle, lit = (SIDE - 1) / 2, speed_of(body) / BAR_SPEED * SIDE
    eye = advance(load(body.position), UP, _EYE * body.config.physics.radius)
    for column in range(SIDE):
        left = (middle - column) * _PITCH
        shrink = 1.0 / math.hypot(1.0, left)
        facing, step = turned((shrink, left * shrink, 0.0), body.yaw), _PITCH * shrink
        aim(fans, column, Fan(eye, facing, middle * step, step, _REACH, step / 2))
    cast_fans(geometry, fans, echoes)
    for column in range(SIDE):
        fan = fan_of(fans, column)
        if body.racing.racers > 1:
            meet_rivals(body, field, fan, echoes[column])
        for row in range(SIDE - BAR_ROWS):
            colour = _colour(echoes[column, row], fan, slope_of(fan, row), body, geometry)
            for channel in range(3):
                out[row, column, channel] = int(colour[channel])
        for row in range(SIDE - BAR_ROWS, SIDE):
            for channel in range(3):
                out[row, column, channel] = int(255 * clamp(lit - column, 0.0, 1.0))


@law
def _colour(echo: Echo, fan: Fan, slope: float, body: Body, geometry: Geometry) -> Vector:
    if echo.rival_range < echo.rail_range:
        return _hazy(_RIVAL, echo.rival_range)
    if echo.rail >= 0:
        return _hazy(_ZIPLINE if geometry.rails.paths[echo.rail].hang else _RAIL, echo.rail_range)
    if echo.solid == Solid.NOTHING:
        return _SKY if slope >= 0.0 or geometry.facts[0].ground else _VOID
    normal = load(echo.normal)
    if echo.solid == Solid.GROUND and normal[2] >= body.config.ground.slope_cosine:
        x, y, _ = advance(fan.eye, fan.facing, echo.range)
        is_dark = (math.floor(x / _TILE) + math.floor(y / _TILE)) & 1
        colour = scale(_GROUND, 1.0 - 0.15 * is_dark - 0.8 * dot(normal, fan.facing))
    else:  # lit from the eye, so that no direction in the world stands out
        light = 0.6 + 0.4 * abs(dot(normal, fan.facing))
        colour = scale(_WALL if echo.solid == Solid.WALL else _STEEP, light)
    return _hazy(colour, echo.range)


@law
def _hazy(colour: Vector, distance: float) -> Vector:
    return mix(colour, _SKY, distance / (distance + _HAZE))

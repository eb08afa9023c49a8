"""Three rings of rays round the body. Each tells of the first solid, rail and rival on it."""

import math

import numpy as np

from railgrind.common.compiled.kernels import kernel, law
from railgrind.common.compiled.records import Table, layout
from railgrind.common.compiled.vectors import dot, load
from railgrind.common.schema import Indices
from railgrind.envs.sensors.fan import (
    Echo,
    Fan,
    Fans,
    aim,
    cast_fans,
    fan_of,
    meet_rivals,
    slope_of,
)
from railgrind.envs.terms.blocks import Block, Observations
from railgrind.envs.terms.term import block
from railgrind.sim.addresses import Addresses, geometry_at
from railgrind.sim.body import Body, field_of
from railgrind.sim.geometry import Geometry

_SIDE = (3, 6, 10, 15, 21, 28, 37, 48, 65, 90, 135)  # closest together where a fast body goes
BEARINGS = (*(-each for each in reversed(_SIDE)), 0, *_SIDE, 180)  # degrees to the left
RINGS = ("up", "level", "down")
REACH = 30.0  # m
HALF_NEAR = 4.0  # m at which an element is 0.5
RING_SLOPE = 0.175  # about 10°

_COSINES, _SINES = np.cos(np.radians(BEARINGS)), np.sin(np.radians(BEARINGS))
_RAYS = len(RINGS) * len(BEARINGS)
_ECHO, _FANS = layout(Echo), layout(Fans)

RACE_LIDAR = block(
    Block.LIDAR,
    *(
        (f"{kind}_{ring}_{bearing}", 0, 1, f"{kind}_{ring}_{180 if bearing == 180 else -bearing}")
        for kind in ("solid", "rail", "rival")
        for ring in RINGS
        for bearing in BEARINGS
    ),
)
LIDAR = RACE_LIDAR[:-_RAYS]


@kernel
def scan(bodies: Table, addresses: Addresses, rows: Indices, first: int, out: Observations) -> None:
    """Fill `out` from the column `first` on. Rivals are shown if it has room for them."""
    fans, echoes = np.empty(1, _FANS), np.empty((len(BEARINGS), len(RINGS)), _ECHO)
    for row, i in enumerate(rows):
        geometry, field = geometry_at(addresses, i), field_of(bodies, i)
        _scan(bodies[i], field, geometry, fans[0], echoes, out[row, first:])


@law
def _scan(
    body: Body, field: Table, geometry: Geometry, fans: Fans, echoes: Table, out: Observations
) -> None:
    normal, cos, sin = load(body.ground_normal), math.cos(body.yaw), math.sin(body.yaw)
    for n in range(len(BEARINGS)):
        facing = cos * _COSINES[n] - sin * _SINES[n], sin * _COSINES[n] + cos * _SINES[n], 0.0
        grade = -dot(normal, facing) / normal[2]  # the rings lean with the ground underfoot
        top, spread = grade + RING_SLOPE, RING_SLOPE / 2
        aim(fans, n, Fan(load(body.position), facing, top, RING_SLOPE, REACH, spread))
    cast_fans(geometry, fans, echoes)
    shows_rivals = len(out) > 2 * _RAYS
    for n in range(len(BEARINGS)):
        fan = fan_of(fans, n)
        if shows_rivals:
            meet_rivals(body, field, fan, echoes[n])
        for ring in range(len(RINGS)):
            echo: Echo = echoes[n, ring]
            at, slope = ring * len(BEARINGS) + n, slope_of(fan, ring)
            out[at] = _nearness(echo.range, slope)
            out[at + _RAYS] = _nearness(echo.rail_range, slope)
            if shows_rivals:
                out[at + 2 * _RAYS] = _nearness(echo.rival_range, slope)


@law
def _nearness(level_range: float, slope: float) -> float:
    return HALF_NEAR / (HALF_NEAR + level_range * math.sqrt(1.0 + slope * slope))

"""Three rings of rays round the body. Each tells of the first solid, rail and rival on it."""

import math

import numpy as np

from railgrind.common.compiled.kernels import kernel, law
from railgrind.common.compiled.records import Table, layout
from railgrind.common.compiled.vectors import dot, load, turned
from railgrind.common.schema import Indices
from railgrind.envs.sensors.fan import Echo, Fan, cast_fan, meet_rivals, slope_of
from railgrind.envs.terms.blocks import Block, Observations
from railgrind.envs.terms.term import block
from railgrind.sim.addresses import Addresses, geometry_at
from railgrind.sim.body import Body, field_of

_SIDE = (3, 6, 10, 15, 21, 28, 37, 48, 65, 90, 135)  # closest together where a fast body goes
BEARINGS = (*(-each for each in reversed(_SIDE)), 0, *_SIDE, 180)  # degrees to the left
RINGS = ("up", "level", "down")
REACH = 30.0  # m
HALF_NEAR = 4.0  # m at which an element is 0.5
RING_SLOPE = 0.175  # about 10°

_ANGLES = np.radians(BEARINGS)
_RAYS = len(RINGS) * len(BEARINGS)
_ECHO = layout(Echo)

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
    echoes, shows_rivals = np.empty(len(RINGS), _ECHO), out.shape[1] - first > 2 * _RAYS
    for row, i in enumerate(rows):
        body: Body = bodies[i]
        geometry, normal = geometry_at(addresses, i), load(body.ground_normal)
        for k in range(len(_ANGLES)):
            facing = turned((1.0, 0.0, 0.0), body.yaw + _ANGLES[k])
            grade = -dot(normal, facing) / normal[2]  # the rings lean with the ground underfoot
            top, spread = grade + RING_SLOPE, RING_SLOPE / 2
            fan = Fan(load(body.position), facing, top, RING_SLOPE, REACH, spread)
            cast_fan(geometry, fan, echoes)
            if shows_rivals:
                meet_rivals(body, field_of(bodies, i), fan, echoes)
            for ring in range(len(RINGS)):
                at, slope = first + ring * len(_ANGLES) + k, slope_of(fan, ring)
                out[row, at] = _nearness(echoes[ring].range, slope)
                out[row, at + _RAYS] = _nearness(echoes[ring].rail_range, slope)
                if shows_rivals:
                    out[row, at + 2 * _RAYS] = _nearness(echoes[ring].rival_range, slope)


@law
def _nearness(level_range: float, slope: float) -> float:
    return HALF_NEAR / (HALF_NEAR + level_range * math.sqrt(1.0 + slope * slope))

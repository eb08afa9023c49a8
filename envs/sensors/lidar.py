"""Three rings of rays round the body. Each ray tells of the first solid and the first rail."""

import math

import numpy as np

from railgrind.common.compiled.kernels import kernel, law
from railgrind.common.compiled.records import Table, layout
from railgrind.common.compiled.vectors import dot, load, turned
from railgrind.envs.sensors.fan import Echo, Fan, cast_fan, slope_of
from railgrind.envs.terms.blocks import Block, Observations
from railgrind.envs.terms.term import block
from railgrind.sim.addresses import Addresses, geometry_at
from railgrind.sim.body import Body

_SIDE = (3, 6, 10, 15, 21, 28, 37, 48, 65, 90, 135)  # closest together where a fast body goes
BEARINGS = (*(-each for each in reversed(_SIDE)), 0, *_SIDE, 180)  # degrees to the left
RINGS = ("up", "level", "down")
REACH = 30.0  # m
HALF_NEAR = 4.0  # m at which an element is 0.5
RING_SLOPE = 0.175  # about 10°

_ANGLES = np.radians(BEARINGS)
_ECHO = layout(Echo)

LIDAR = block(
    Block.LIDAR,
    *(
        (f"{kind}_{ring}_{bearing}", 0, 1, f"{kind}_{ring}_{180 if bearing == 180 else -bearing}")
        for kind in ("solid", "rail")
        for ring in RINGS
        for bearing in BEARINGS
    ),
)


@kernel
def scan(bodies: Table, addresses: Addresses, out: Observations) -> None:
    """Fill the last elements of each row of `out`."""
    echoes, rays = np.empty(len(RINGS), _ECHO), len(RINGS) * len(_ANGLES)
    for i in range(len(bodies)):
        body: Body = bodies[i]
        geometry, normal = geometry_at(addresses, i), load(body.ground_normal)
        for k in range(len(_ANGLES)):
            facing = turned((1.0, 0.0, 0.0), body.yaw + _ANGLES[k])
            grade = -dot(normal, facing) / normal[2]  # the rings lean with the ground underfoot
            top, spread = grade + RING_SLOPE, RING_SLOPE / 2
            fan = Fan(load(body.position), facing, top, RING_SLOPE, REACH, spread)
            cast_fan(geometry, fan, echoes)
            for ring in range(len(RINGS)):
                at, slope = ring * len(_ANGLES) + k, slope_of(fan, ring)
                out[i, at - 2 * rays] = _nearness(echoes[ring].range, slope)
                out[i, at - rays] = _nearness(echoes[ring].rail_range, slope)


@law
def _nearness(level_range: float, slope: float) -> float:
    return HALF_NEAR / (HALF_NEAR + level_range * math.sqrt(1.0 + slope * slope))

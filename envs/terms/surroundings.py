"""What a body observes round it on any level: rays, a height scan, and the nearest rails."""

import math

import numpy as np

from railgrind.common.compiled.boxtree import next_near
from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.vectors import UP, Vector, advance, dot, load, subtract, turned
from railgrind.controllers.kinematics import flight_distance, jump_height
from railgrind.courses.ground import DOWN, Ground, cast_ray
from railgrind.envs.terms.blocks import CLEARANCE_UNIT, OFFSET_UNIT, Block, Observations
from railgrind.envs.terms.body import seen_from
from railgrind.envs.terms.term import block
from railgrind.envs.terms.track import squashed
from railgrind.envs.terms.way import pace_of
from railgrind.rails.constraint import feet_below_zipline
from railgrind.rails.path import Sample
from railgrind.sim.body import Body, State, feet_of, flight_of
from railgrind.sim.geometry import Geometry
from railgrind.sim.progress.finish import solids_in

# By degrees to either side: how many seconds ahead the ground is probed.
_PROBES = {
    0: (0.1, 0.2, 0.35, 0.55, 0.8, 1.1, 1.5),
    15: (0.25, 0.55, 1.0),
    40: (0.15, 0.35, 0.7),
    90: (0.12, 0.3),
}
_SPOKES = {side * angle: times for angle, times in _PROBES.items() for side in (1, -1)}
_ANGLES = np.radians(list(_SPOKES))
_COSINES, _SINES = np.cos(_ANGLES), np.sin(_ANGLES)
_TIMES = np.concatenate(list(_SPOKES.values()))
_FIRSTS = np.cumsum([0, *map(len, _SPOKES.values())])
_DEPTH = 12.0  # m; anything deeper is a void
_RAIL_SIGHT = 8.0  # m
_LANDINGS = (0.8, 1.0, 1.3)  # of a flight's length

SCAN = block(
    Block.SCAN,
    *(
        element
        for angle, times in _SPOKES.items()
        for element in (
            *((f"{ray}_ray_{angle}", 0, 1, f"{ray}_ray_{-angle}") for ray in ("low", "high")),
            *((f"height_{angle}_{t:g}s", -2, 2, f"height_{-angle}_{t:g}s") for t in times),
        )
    ),
    *((f"landing_{share:g}", -2, 2, 1) for share in _LANDINGS),
    ("height", -2, 0, 1),
    ("headroom", 0, 1, 1),
    ("slope", -2, 2, 1),
    ("cross_slope", -2, 2, -1),
)


@law
def write_scan(out: Observations, at: int, body: Body, geometry: Geometry) -> None:
    """The high rays are level with the top of a jump, or lower under a ceiling.

    The ground is probed downward from them, and is as high as can be behind what stops one.
    """
    solids, centre, config = solids_in(geometry), load(body.position), body.config
    radius, pace = config.physics.radius, pace_of(body)
    above = jump_height(config.jump, config.physics.gravity) + radius
    headroom = min(cast_ray(solids, centre, UP, above).distance, above)
    eye, feet = advance(centre, UP, 0.95 * headroom), centre[2] - radius
    normal, cos, sin = load(body.ground_normal), math.cos(body.yaw), math.sin(body.yaw)
    ahead = math.inf
    for n in range(len(_ANGLES)):
        facing = cos * _COSINES[n] - sin * _SINES[n], sin * _COSINES[n] + cos * _SINES[n], 0.0
        reach, grade = pace * max(_TIMES[_FIRSTS[n + 1] - 1], 0.5), -dot(normal, facing) / normal[2]
        low = cast_ray(solids, centre, (facing[0], facing[1], grade), reach).distance
        high = cast_ray(solids, eye, facing, reach).distance
        out[at], out[at + 1] = _nearness(low, pace), _nearness(high, pace)
        ahead, at = high if n == 0 else ahead, at + 2
        for k in range(_FIRSTS[n], _FIRSTS[n + 1]):
            out[at] = _height(solids, eye, facing, pace * _TIMES[k], high, feet)
            at += 1
    under = _height(solids, centre, UP, 0.0, math.inf, feet)
    speed, rise = flight_of(body)
    drop = (
        0.0 if body.supported else min(cast_ray(solids, centre, DOWN, 3.0).distance - radius, 1.0)
    )
    flight = flight_distance(speed, rise, drop, config.physics.gravity)
    for share in _LANDINGS:
        out[at] = _height(solids, eye, (cos, sin, 0.0), share * flight, ahead, feet)
        at += 1
    forward, left, up = turned(normal, -body.yaw)
    out[at], out[at + 1] = under, headroom / above
    out[at + 2], out[at + 3] = -forward / up, -left / up


@law
def _nearness(distance: float, pace: float) -> float:
    return 1.0 / (1.0 + 3 * distance / pace)


@law
def _height(
    solids: Ground, eye: Vector, facing: Vector, distance: float, free: float, feet: float
) -> float:
    """Of the ground over the feet, squashed. It is 2 behind a wall, and -2 over a void."""
    if distance >= free:
        return 2.0
    depth = cast_ray(solids, advance(eye, facing, distance), DOWN, _DEPTH).distance
    return squashed(eye[2] - depth - feet) if depth < math.inf else -2.0


def _rail(name: str) -> list[tuple[str, float, float, int]]:
    return [
        (f"{name}_nearness", 0, 1, 1),
        (f"{name}_forward", -2, 2, 1),
        (f"{name}_left", -2, 2, -1),
        (f"{name}_up", -2, 2, 1),
        (f"{name}_angle", -1, 1, -1),
    ]


NEAR_RAILS = block(Block.NEAR_RAILS, *_rail("rail"), *_rail("zipline"))
_EACH_RAIL = len(NEAR_RAILS) // 2


@law
def write_near_rails(out: Observations, at: int, body: Body, geometry: Geometry) -> None:
    """The nearest point of another rail than the one ridden, as the feet would be on it."""
    rails, ridden = geometry.rails, body.ride.rail if body.state == State.GRIND else -1
    for offset in range(2 * _EACH_RAIL):
        out[at + offset] = 0.0
    for hangs in range(1 + geometry.facts[0].has_ziplines):
        lift = hangs * feet_below_zipline(body.config.grind, body.config.physics)
        eye, nearest, least = advance(feet_of(body), UP, lift), -1, _RAIL_SIGHT
        row = next_near(rails.tree, len(rails.samples), -1, eye, least)
        while row >= 0:
            sample: Sample = rails.samples[row]
            span, path = subtract(load(sample.position), eye), rails.paths[sample.rail]
            is_open = path.automatic and path.hang == hangs and sample.rail != ridden
            if is_open and dot(span, span) < least**2:
                nearest, least = row, math.sqrt(dot(span, span))
            row = next_near(rails.tree, len(rails.samples), row, eye, least)
        if nearest >= 0:
            first, sample = at + hangs * _EACH_RAIL, rails.samples[nearest]
            forward, left, up = seen_from(body, load(sample.position))
            x, y, _ = turned(load(sample.tangent), -body.yaw)
            out[first], out[first + 1] = 1.0 - least / _RAIL_SIGHT, forward / OFFSET_UNIT
            out[first + 2], out[first + 3] = left / OFFSET_UNIT, (up - lift) / CLEARANCE_UNIT
            out[first + 4] = 2 * x * y  # the same either way along it

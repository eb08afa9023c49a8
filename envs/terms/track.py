"""The walls and the way ahead on a circuit.

Walls are seen as the edges of the branch being driven, so an open crossing looks like any other
stretch. Their distance is given as the steering that would just graze them, which is what a
driver needs to know, and which holds under any turning settings.
"""

import math

from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.records import Table
from railgrind.common.compiled.vectors import Vector, advance, dot, heading, load, subtract
from railgrind.controllers.kinematics import turn_radius
from railgrind.envs.terms.blocks import CLEARANCE_UNIT, CURVATURE_UNIT, Block, Observations
from railgrind.envs.terms.body import exit_ahead
from railgrind.envs.terms.term import block
from railgrind.sim.body import Body, State, speed_of
from railgrind.sim.geometry import Geometry
from railgrind.sim.progress.interface import rail_station
from railgrind.sim.route import cell_at, edge_distances, lap_cell_at, section_at

STRETCH_ENDS = (1.5, 3.0, 5.0, 7.5, 10.5, 14.0, 18.0, 23.0, 30.0)  # m ahead along the centre line
SLOWEST_JUDGED = 3.0  # m/s; below this, steering is judged as at this speed
_PROBE_SPACING = 1.5  # m, at most, between the edge points of a stretch
_CLOSE = 3.0  # m ahead within which they are twice as dense


def _stretch(end: float) -> list[tuple[str, float, float, int | str]]:
    left, right, bend = (f"{name}_{end:g}m" for name in ("left_wall", "right_wall", "curvature"))
    return [(left, -2, 2, f"-{right}"), (right, -2, 2, f"-{left}"), (bend, -3, 3, -1)]


TRACK = block(
    Block.TRACK,
    ("left_clearance", -0.5, 3, "right_clearance"),
    ("right_clearance", -0.5, 3, "left_clearance"),
    ("track_cos", -1, 1, 1),
    ("track_sin", -1, 1, -1),
    *(element for end in STRETCH_ENDS for element in _stretch(end)),
)


@law
def full_lock_radius(body: Body) -> float:
    """The radius, in metres, that a steer of 1 holds."""
    return turn_radius(max(speed_of(body), SLOWEST_JUDGED), body.config.turning)


@law
def arc_curvature(offset: Vector, facing: Vector) -> float:
    """1/m, left positive, of the arc that leaves along `facing` and passes through `offset`."""
    left = facing[0] * offset[1] - facing[1] * offset[0]
    return 2.0 * left / max(offset[0] ** 2 + offset[1] ** 2, 1e-6)


@law
def squashed(steer: float) -> float:
    """Nearly itself where it can be steered, and inside ±2 however large."""
    return steer / (1.0 + abs(steer) / 2)


@law
def viewpoint(body: Body, geometry: Geometry) -> tuple[float, Vector, float]:
    """The station, place and yaw from which the track is seen. On a rail, those of its exit."""
    if body.state != State.GRIND:
        return body.route.station, load(body.position), body.yaw
    s, (eye, tangent, _) = exit_ahead(body.ride, geometry.rails)
    station = rail_station(geometry, geometry.rails.paths[body.ride.rail], s)
    return station % geometry.facts[0].length, eye, heading(tangent)


@law
def write_track(out: Observations, at: int, body: Body, geometry: Geometry) -> None:
    route, (station, eye, yaw) = geometry.route, viewpoint(body, geometry)
    radius, half_width = full_lock_radius(body), body.config.physics.radius
    facing = (math.cos(yaw), math.sin(yaw), 0.0)
    cell, fraction = cell_at(route, station)
    left, right = edge_distances(route, cell, eye)
    _, tangent, _, _ = section_at(route, cell, fraction)
    out[at] = (left - half_width) / CLEARANCE_UNIT
    out[at + 1] = (right - half_width) / CLEARANCE_UNIT
    out[at + 2] = dot(tangent, facing)
    out[at + 3] = facing[0] * tangent[1] - facing[1] * tangent[0]
    at += 4
    start, last_heading = 0.0, _heading(route, cell, fraction, 0)
    for end in STRETCH_ENDS:
        probes = math.ceil((end - start) / _PROBE_SPACING) * (2 if end <= _CLOSE else 1)
        left_bound, right_bound, laps = math.inf, -math.inf, 0
        for probe in range(1, probes + 1):
            probed = station + start + (end - start) * probe / probes
            laps, cell, fraction = lap_cell_at(route, probed)
            centre, tangent, left, right = section_at(route, cell, fraction)
            offset, normal = subtract(centre, eye), (-tangent[1], tangent[0], 0.0)
            left_edge = advance(offset, normal, left - half_width)
            right_edge = advance(offset, normal, half_width - right)
            left_bound = min(left_bound, arc_curvature(left_edge, facing))
            right_bound = max(right_bound, arc_curvature(right_edge, facing))
        next_heading = _heading(route, cell, fraction, laps)
        out[at] = squashed(left_bound * radius)
        out[at + 1] = squashed(right_bound * radius)
        out[at + 2] = (next_heading - last_heading) / (end - start) / CURVATURE_UNIT
        start, last_heading, at = end, next_heading, at + 3


@law
def _heading(route: Table, cell: int, fraction: float, laps: int) -> float:
    turn: float = route[cell + 1].heading - route[cell].heading
    per_lap: float = route[-1].heading - route[0].heading
    before: float = route[cell].heading
    return before + fraction * turn + laps * per_lap

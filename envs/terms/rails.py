"""What a body observes of the rails ahead: the next one on a circuit, or the route and its gap."""

import math

from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.vectors import (
    UP,
    Vector,
    advance,
    heading,
    load,
    subtract,
    turned,
    wrap,
)
from railgrind.controllers.constants import TURN
from railgrind.envs.terms.blocks import (
    CLEARANCE_UNIT,
    DISTANCE_UNIT,
    OFFSET_UNIT,
    Block,
    Observations,
)
from railgrind.envs.terms.body import exit_ahead, seen_from
from railgrind.envs.terms.term import block
from railgrind.envs.terms.track import arc_curvature, full_lock_radius, squashed
from railgrind.rails.constraint import feet_below_zipline
from railgrind.rails.path import Path, frame_at
from railgrind.sim.body import Body, State, feet_of
from railgrind.sim.geometry import Geometry
from railgrind.sim.route import cell_at, section_at

RAIL_SIGHT = 40.0  # m along the lap
_RAIL_MEMORY = 3.0  # m past its entry for which a rail stays in view
_ROUTE_POINTS = (0.0, 4.0, 8.0, 14.0, 20.0)  # m ahead along the route

NEXT_RAIL = block(
    Block.NEXT_RAIL,
    ("height", 0, 3, 1),
    ("rail_in_sight", 0, 1, 1),
    ("rail_nearness", 0, 2.2, 1),
    ("rail_steer", -2, 2, -1),
    ("rail_offset", -3, 3, -1),
    ("rail_angle", -1, 1, -1),
    ("rail_height", 0, 3, 1),
    ("rail_gain", -1, 2, 1),
)


@law
def write_next_rail(out: Observations, at: int, body: Body, geometry: Geometry) -> None:
    """The rail whose entry comes next round the lap: the end at which it runs with the lap."""
    rails, lap = geometry.rails, geometry.facts[0].length
    best, nearest, direction, span = -1, RAIL_SIGHT, 1.0, 0.0
    for rail in range(len(rails.paths) if body.state != State.GRIND else 0):
        path: Path = rails.paths[rail]
        first = geometry.rail_stations[path.first]
        last = geometry.rail_stations[path.first + path.intervals]
        ahead = wrap(min(first, last) - body.route.station, lap)
        if path.automatic and -_RAIL_MEMORY < ahead < nearest:
            best, nearest, span = rail, ahead, abs(last - first)
            direction = 1.0 if last >= first else -1.0
    for offset in range(1, 8):
        out[at + offset] = 0.0
    out[at] = _over_track(
        geometry, body.route.station, body.position[2] - body.config.physics.radius
    )
    if best < 0:
        return
    path = rails.paths[best]
    entry = frame_at(rails.samples, path, 0.0 if direction > 0 else path.length, direction)
    feet = _feet_at(body, path, entry.point)
    offset_seen = seen_from(body, feet)
    angle = wrap(heading(entry.tangent) - body.yaw, TURN)
    beside = offset_seen[1] * math.cos(angle) - offset_seen[0] * math.sin(angle)
    aim = (max(offset_seen[0], 2.0), offset_seen[1], 0.0)
    out[at + 1] = 1.0
    out[at + 2] = (RAIL_SIGHT - nearest) / DISTANCE_UNIT
    out[at + 3] = squashed(arc_curvature(aim, (1.0, 0.0, 0.0)) * full_lock_radius(body))
    out[at + 4] = beside / CLEARANCE_UNIT
    out[at + 5] = angle / math.pi
    out[at + 6] = _over_track(geometry, (body.route.station + nearest) % lap, feet[2])
    out[at + 7] = span / path.length - 1.0


@law
def _over_track(geometry: Geometry, station: float, z: float) -> float:
    centre = section_at(geometry.route, *cell_at(geometry.route, station))[0]
    return (z - centre[2]) / CLEARANCE_UNIT


@law
def _feet_at(body: Body, path: Path, point: Vector) -> Vector:
    """Where the feet are when the body is at this point of a rail."""
    hanging = feet_below_zipline(body.config.grind, body.config.physics)
    return advance(point, UP, -hanging) if path.hang else point


ROUTE = block(
    Block.ROUTE,
    *(
        (f"route_{side}_{ahead:g}m", -3, 3, mirror)
        for ahead in _ROUTE_POINTS
        for side, mirror in (("left", -1), ("up", 1))
    ),
)


@law
def write_route(out: Observations, at: int, body: Body, geometry: Geometry) -> None:
    for ahead in _ROUTE_POINTS:
        point = section_at(geometry.route, *cell_at(geometry.route, body.route.station + ahead))[0]
        _, left, up = seen_from(body, point)
        out[at], out[at + 1] = left / OFFSET_UNIT, up / OFFSET_UNIT
        at += 2


GAP = block(
    Block.GAP,
    ("gap_forward", -1, 2, 1),
    ("gap_left", -3, 3, -1),
    ("gap_up", -3, 3, 1),
    ("gap_angle", -1, 1, -1),
)


@law
def write_gap(out: Observations, at: int, body: Body, geometry: Geometry) -> None:
    """The start of the next rail, seen from this rail's exit, or else from the feet."""
    rails, ride = geometry.rails, body.ride
    eye, yaw, following = feet_of(body), body.yaw, 0
    if body.state == State.GRIND:
        _, (eye, tangent, _) = exit_ahead(ride, rails)
        eye = _feet_at(body, rails.paths[ride.rail], eye)
        following, yaw = ride.rail + 1, heading(tangent)
    else:
        while (
            following < len(rails.paths)
            and geometry.rail_stations[rails.paths[following].first] < body.route.station
        ):
            following += 1
    offset, angle = (0.0, 0.0, 0.0), 0.0
    if following < len(rails.paths):
        start = rails.samples[rails.paths[following].first]
        offset = turned(
            subtract(_feet_at(body, rails.paths[following], load(start.position)), eye), -yaw
        )
        angle = wrap(heading(load(start.tangent)) - yaw, TURN)
    out[at] = offset[0] / DISTANCE_UNIT
    out[at + 1], out[at + 2] = offset[1] / OFFSET_UNIT, offset[2] / OFFSET_UNIT
    out[at + 3] = angle / math.pi

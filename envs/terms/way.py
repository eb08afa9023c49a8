"""What a body observes of its goal, and of the graph's way there."""

import math

from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.vectors import Vector, horizontal, load, mix, subtract, turned
from railgrind.controllers.kinematics import flight_distance
from railgrind.envs.terms.blocks import CLEARANCE_UNIT, OFFSET_UNIT, Block, Observations
from railgrind.envs.terms.term import block
from railgrind.envs.terms.track import arc_curvature, full_lock_radius, squashed
from railgrind.sim.body import Body, flight_of, speed_of
from railgrind.sim.geometry import Geometry
from railgrind.sim.progress.finish import point_after, way_in

SIGHTS = (0.25, 0.5, 0.9, 1.4, 2.2)  # s ahead along the way
LEAST_PACE = 5.0  # m/s, at which a slower body still looks ahead
LEAP_SIGHT = 2.5  # s
NEAREST = 1.1  # a leap's nearness at its take-off. It is 0.1 as it comes into sight
_GOAL_HALFWAY = 20.0  # m at which the element is 0.5
_MOST_NODES = 200
_FORWARD = (1.0, 0.0, 0.0)

GOAL = block(Block.GOAL, ("goal_cos", -1, 1, 1), ("goal_sin", -1, 1, -1), ("to_goal", 0, 1, 1))


@law
def write_goal(out: Observations, at: int, body: Body, geometry: Geometry) -> None:
    bearing, out[at + 2] = goal_seen(body, geometry)
    out[at], out[at + 1] = math.cos(bearing), math.sin(bearing)


@law
def goal_seen(body: Body, geometry: Geometry) -> tuple[float, float]:
    """Radians to the left, and the straight distance as a number from 0 to 1."""
    x, y, z = _seen(body, load(geometry.facts[0].finish))
    distance = math.sqrt(x * x + y * y + z * z)
    return math.atan2(y, x), distance / (distance + _GOAL_HALFWAY)


@law
def pace_of(body: Body) -> float:
    """The metres ahead that a second of sight stands for."""
    return max(speed_of(body), LEAST_PACE)


@law
def _seen(body: Body, centre: Vector) -> Vector:
    return turned(subtract(centre, load(body.position)), -body.yaw)


def _leap(name: str) -> list[tuple[str, float, float, int]]:
    return [
        (f"{name}_nearness", 0, NEAREST, 1),
        (f"{name}_start_forward", -2, 2, 1),
        (f"{name}_start_left", -2, 2, -1),
        (f"{name}_forward", -2, 2, 1),
        (f"{name}_left", -2, 2, -1),
        (f"{name}_up", -2, 2, 1),
        (f"{name}_length", 0, 2, 1),
        (f"{name}_overshoot", -2, 2, 1),
        (f"{name}_steer", -2, 2, -1),
        (f"{name}_onto_rail", 0, 1, 1),
    ]


WAY_AHEAD = block(
    Block.WAY_AHEAD,
    *(
        (f"way_{side}_{sight:g}s", -2, 2, mirror)
        for sight in SIGHTS
        for side, mirror in (("forward", 1), ("left", -1), ("up", 1))
    ),
    *_leap("leap"),
    *_leap("next_leap"),
)
_FIRST_LEAP, _EACH_LEAP = 3 * len(SIGHTS), len(_leap(""))


@law
def write_way_ahead(out: Observations, at: int, body: Body, geometry: Geometry) -> None:
    """A point is given as a share of how far along it is. A leap out of sight is all zeros."""
    way, pace, node = way_in(geometry), pace_of(body), body.route.node
    for offset in range(_FIRST_LEAP, _FIRST_LEAP + 2 * _EACH_LEAP):
        out[at + offset] = 0.0
    last, along, points, leaps = load(body.position), 0.0, 0, 0
    for _ in range(_MOST_NODES):
        point = point_after(geometry, node)
        if way.onward[node].leaps and leaps < 2:
            first = at + _FIRST_LEAP + leaps * _EACH_LEAP
            out[first] = NEAREST - along / (LEAP_SIGHT * pace)
            _write_leap(out, first + 1, body, geometry, node)
            leaps += 1
        length = horizontal(subtract(point, last)) + 1e-9
        while points < len(SIGHTS) and SIGHTS[points] * pace <= along + length:
            between = mix(last, point, (SIGHTS[points] * pace - along) / length)
            _write_point(out, at + 3 * points, _seen(body, between), SIGHTS[points] * pace)
            points += 1
        last, along, node = point, along + length, way.onward[node].next
        if node < 0 or along > LEAP_SIGHT * pace:
            break
    for k in range(points, len(SIGHTS)):
        _write_point(out, at + 3 * k, _seen(body, last), SIGHTS[k] * pace)


@law
def _write_point(out: Observations, at: int, point: Vector, along: float) -> None:
    out[at], out[at + 1], out[at + 2] = point[0] / along, point[1] / along, point[2] / along


@law
def _write_leap(out: Observations, at: int, body: Body, geometry: Geometry, node: int) -> None:
    """The overshoot is that of a jump now, or of the flight under way."""
    way, config = way_in(geometry), body.config
    start = _seen(body, load(way.nodes[node].centre))
    end, gravity = _seen(body, point_after(geometry, node)), config.physics.gravity
    speed, rise = flight_of(body)
    longest = flight_distance(
        config.gait.sprint_speed, config.jump.speed, start[2] - end[2], gravity
    )
    overshoot = flight_distance(speed, rise, -end[2], gravity) - horizontal(end)
    out[at], out[at + 1] = squashed(start[0] / OFFSET_UNIT), squashed(start[1] / OFFSET_UNIT)
    out[at + 2], out[at + 3] = squashed(end[0] / OFFSET_UNIT), squashed(end[1] / OFFSET_UNIT)
    out[at + 4] = squashed(end[2] / CLEARANCE_UNIT)
    out[at + 5] = horizontal(subtract(end, start)) / (longest + config.physics.radius)
    out[at + 6] = squashed(overshoot / CLEARANCE_UNIT)
    out[at + 7] = squashed(arc_curvature(end, _FORWARD) * full_lock_radius(body))
    out[at + 8] = way.nodes[way.onward[node].next].rail >= 0

"""A play-tester of many minds. Each idea for a few seconds of play is drawn at random.

Most ideas follow the graph's way, each with its own line, speed and moment to jump. The rest stray
from it. None has to be good, since the search keeps only what worked.
"""

import math
from enum import IntEnum
from typing import NamedTuple

from railgrind.common.compiled.boxtree import next_near
from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.records import Array3, Record, Table
from railgrind.common.compiled.vectors import (
    UP,
    Vector,
    add,
    advance,
    clamp,
    dot,
    heading,
    horizontal,
    load,
    scale,
    store,
    subtract,
    turned,
    unit,
)
from railgrind.common.schema import Floats
from railgrind.controllers.constants import TURN
from railgrind.controllers.ground import turn_cap
from railgrind.controllers.kinematics import corner_speed, flight_distance, speed_after
from railgrind.courses.ground import DOWN, cast_ray
from railgrind.courses.navigation.nodes import GraphNode
from railgrind.rails.path import Network, distance_to_exit
from railgrind.sim.body import Body, State, flight_of, speed_of
from railgrind.sim.geometry import Geometry, ground_in

TICKS = 4  # in a step
DRAWS = 12  # that an idea takes
_RAIL_SIGHT = 25.0  # m
_CAREFUL = 1.2  # an idea's `care`, which half of them are below
_MOST_NODES_AHEAD = 64
_GRAIN = 1024  # actions are multiples of one part in so many, so single precision holds them too


class JumpTiming(IntEnum):
    """When to jump."""

    NEVER = 0
    LAST_MOMENT = 1  # before an edge or a rail's exit
    TO_LAND = 2  # so as to come down on what the way leaps to
    EARLY = 3  # `lead` metres before where the way leaps
    ANY_TIME = 4  # in the step `moment`


class Idea(Record):
    steps: int  # for which it has been followed
    length: int  # after which another is drawn
    strays: bool  # toward `point`, and not along the way
    point: Array3
    stops: bool  # there
    sight: float  # s of running that it looks ahead
    lines_up: bool  # for a leap, with where the way goes after it
    aside: float  # m to the left of the way
    pace: float  # share of the top speed
    care: float  # share of the speed that a bend allows
    dawdle: float  # share of the first step's pace, which shifts where all later steps fall
    timing: int
    lead: float  # share of a level jump's length
    moment: int
    swerve: float  # added to the steering in the air
    aim: int  # the node that a flight makes for, or -1


class _Ahead(NamedTuple):
    point: Vector  # to steer for
    to_leap: float  # m along the way; infinite if none is in sight
    landing: int  # the node that it leads to, or else the last in sight


@law
def draw_idea(
    idea: Idea, body: Body, rails: Network, straying: float, is_lost: bool, draws: Floats
) -> None:
    """`straying` is the share of ideas that do."""
    config, centre = body.config, load(body.position)
    idea.steps, idea.length, idea.aim = 0, 10 + int(50 * draws[0]), -1
    idea.strays = is_lost or draws[1] < straying
    idea.sight, idea.care = 0.1 + 0.7 * draws[2], 0.7 + 2.0 * draws[3] ** 2
    idea.aside = 6 * config.physics.radius * _mostly_none(draws[4], 0.6)
    idea.pace = 1.0 - abs(_mostly_none(draws[5], 0.65))
    idea.dawdle = 1.0 - abs(_mostly_none(draws[6], 0.6))
    idea.lines_up = not idea.strays and draws[10] < 0.3
    idea.swerve = _mostly_none(draws[7], 0.7)
    idea.timing = _timing(draws[8], idea.strays).value
    idea.lead, idea.moment = 1.1 * draws[9] - 0.1, int(draws[9] ** 2 * idea.length)
    if idea.strays:
        distance = 2 * config.physics.radius * (2.0 + 30.0 * draws[2] ** 2)
        point = add(centre, turned((distance, 0.0, 0.0), TURN * draws[10]))
        idea.stops = draws[11] < 0.4
        if draws[11] > 0.7:
            point = _some_rail(rails, body, draws[10], point)
        store(idea.point, point)


@law
def _mostly_none(draw: float, share: float) -> float:
    """0 for that share of the draws, and evenly from -1 to 1 for the rest."""
    return 0.0 if draw < share else 2 * (draw - share) / (1.0 - share) - 1.0


@law
def _timing(draw: float, strays: bool) -> JumpTiming:
    if draw < (0.4 if strays else 0.12):
        return JumpTiming.NEVER
    if draw < 0.45 + 0.15 * strays:
        return JumpTiming.LAST_MOMENT
    if draw < 0.65 + 0.1 * strays:
        return JumpTiming.TO_LAND
    return JumpTiming.EARLY if draw < 0.88 and not strays else JumpTiming.ANY_TIME


@law
def _some_rail(rails: Network, body: Body, draw: float, otherwise: Vector) -> Vector:
    """A point of a rail in sight that a jump might reach."""
    config, centre, seen, chosen = body.config, load(body.position), 0, otherwise
    reach = config.jump.speed**2 / (2 * config.physics.gravity) + config.grind.hang_depth
    row = next_near(rails.tree, len(rails.samples), -1, centre, _RAIL_SIGHT)
    while row >= 0:
        point = load(rails.samples[row].position)
        if point[2] < centre[2] + reach:
            seen += 1
            if (draw * 7919 * seen) % 1.0 * seen < 1.0:  # each is as likely as any other
                chosen = advance(point, UP, config.physics.radius)
        row = next_near(rails.tree, len(rails.samples), row, centre, _RAIL_SIGHT)
    return chosen


@law
def act(idea: Idea, body: Body, geometry: Geometry, nodes: Table, node: int) -> Vector:
    """The steering, throttle and jump of the next step. `node` is -1 in the air."""
    idea.steps += 1
    throttle, jumps = 2 * idea.pace * (idea.dawdle if idea.steps == 1 else 1.0) - 1.0, False
    if node < 0:
        steer = _fly(idea, body, nodes, body.velocity[2])
        throttle = -1.0 if _has_speed_enough(idea, body, nodes) else throttle
    else:
        ahead = _Ahead(load(idea.point), math.inf, -1)
        if not idea.strays:
            ahead = _look_ahead(idea, body, nodes, node)
        idea.aim, jumps = ahead.landing, _is_time(idea, body, geometry, nodes, ahead)
        if body.state == State.GRIND or jumps:
            steer = _fly(idea, body, nodes, flight_of(body)[1])
        else:
            steer, speed = _run(idea, body, ahead.point)
            throttle = min(throttle, 2 * speed / body.config.gait.sprint_speed - 1.0)
    return _rounded(steer), _rounded(throttle), 1.0 if jumps else -1.0


@law
def _rounded(element: float) -> float:
    return math.floor(clamp(element, -1.0, 1.0) * _GRAIN + 0.5) / _GRAIN


@law
def _look_ahead(idea: Idea, body: Body, nodes: Table, node: int) -> _Ahead:
    """Where the way leaps, the point is beyond the leap, so that the run-up is straight."""
    config, speed = body.config, max(speed_of(body), 4.0)
    sight = idea.sight * speed + 2 * config.physics.radius
    jump = flight_distance(config.gait.top_speed, config.jump.speed, 0.0, config.physics.gravity)
    point, along, landing = load(nodes[node].centre), 0.0, node
    for _ in range(_MOST_NODES_AHEAD):
        here: GraphNode = nodes[node]
        if here.next < 0 or along > sight + 1.5 * jump:
            break
        onward = load(nodes[here.next].centre)
        if here.leaps:
            is_near = along < sight + 2 * jump * (idea.sight - 0.1)
            if idea.lines_up and nodes[here.next].next >= 0:
                beyond = load(nodes[nodes[here.next].next].centre)
                onward, is_near = _on_line(load(body.position), onward, beyond, sight), True
            return _Ahead(onward if is_near else point, along, here.next)
        span = subtract(onward, load(here.centre))
        if along < sight:
            left = scale((-span[1], span[0], 0.0), idea.aside / max(horizontal(span), 1e-9))
            point, landing = add(onward, left), here.next
        node, along = here.next, along + horizontal(span)
    return _Ahead(point, math.inf, landing)


@law
def _on_line(centre: Vector, landing: Vector, beyond: Vector, sight: float) -> Vector:
    """The point `sight` metres ahead on the line through the two others, seen from above."""
    way = unit((beyond[0] - landing[0], beyond[1] - landing[1], 0.0))
    return advance(landing, way, min(dot(subtract(centre, landing), way) + sight, 0.0))


@law
def _run(idea: Idea, body: Body, point: Vector) -> tuple[float, float]:
    """The steering toward a point, and the most m/s at which to get there."""
    config, offset = body.config, _seen(body, point)
    bearing, distance = heading(offset), horizontal(offset)
    bend = abs(math.sin(bearing)) if offset[0] > 0.0 else 2.0
    speed = idea.care * corner_speed(distance / (2 * bend + 1e-9), config.turning)
    if idea.strays and idea.stops:
        speed = min(speed, speed_after(0.0, min(config.gait.deceleration, 1e3), 0.7 * distance))
    if idea.strays and distance < config.physics.radius + speed_of(body) * 0.1:
        idea.length = 0
    turn = turn_cap(speed_of(body), config.turning) * TICKS * config.physics.dt
    return bearing / min(turn, math.pi / 2), speed


@law
def _fly(idea: Idea, body: Body, nodes: Table, rise: float) -> float:
    """Steer on an arc to the place on the way at which the flight comes down."""
    config, speed = body.config, horizontal(load(body.velocity))
    if idea.aim < 0 and not idea.strays:
        return idea.swerve
    point, aim = load(idea.point), idea.aim
    for _ in range(_MOST_NODES_AHEAD if aim >= 0 else 0):
        node: GraphNode = nodes[aim]
        point = load(node.centre)
        drop = body.position[2] - point[2] - (node.catch / 2 if node.rail >= 0 else 0.0)
        flight = flight_distance(speed, rise, drop, config.physics.gravity)
        offset = _seen(body, point)
        is_far_enough = offset[0] > 0.0 and horizontal(offset) >= max(flight, 1.5)
        if node.next < 0 or is_far_enough or (node.leaps and offset[0] > config.physics.radius):
            break
        aim = node.next
    offset = _seen(body, point)
    curvature = 2 * offset[1] / (offset[0] ** 2 + offset[1] ** 2 + 1e-9)
    turn = 1.3 * curvature * max(speed, 1.0) / turn_cap(speed, config.turning)
    return turn + idea.swerve / 2


@law
def _has_speed_enough(idea: Idea, body: Body, nodes: Table) -> bool:
    """With air acceleration, a careful idea gains no more than its landing needs."""
    config = body.config
    if idea.aim < 0 or idea.care > _CAREFUL or config.jump.air_acceleration == 0.0:
        return False
    offset, (speed, rise) = _seen(body, load(nodes[idea.aim].centre)), flight_of(body)
    gain = min(config.jump.air_acceleration, 1e3) * TICKS * config.physics.dt
    flight = flight_distance(speed + gain / 2, rise, -offset[2], config.physics.gravity)
    return flight > offset[0]


@law
def _seen(body: Body, point: Vector) -> Vector:
    """Metres forward, to the left and up."""
    return turned(subtract(point, load(body.position)), -body.yaw)


@law
def _is_time(idea: Idea, body: Body, geometry: Geometry, nodes: Table, ahead: _Ahead) -> bool:
    config, (speed, rise), to_leap = body.config, flight_of(body), ahead.to_leap
    step_time, gravity = TICKS * config.physics.dt, config.physics.gravity
    stride = speed_of(body) * step_time
    if idea.timing == JumpTiming.NEVER or idea.timing == JumpTiming.ANY_TIME:
        return idea.timing == JumpTiming.ANY_TIME and idea.steps > idea.moment
    if body.state == State.GRIND:
        ride, rails = body.ride, geometry.rails
        to_exit = distance_to_exit(rails.exits, rails.paths[ride.rail], ride.s, ride.direction)
        is_last = to_exit <= 1.02 * stride
        is_last |= (
            idea.timing == JumpTiming.LAST_MOMENT and to_leap < stride and to_exit > 6 * stride
        )
        to_leap = min(to_leap, to_exit)
    else:
        beyond = advance(load(body.position), load(body.velocity), step_time)
        depth = 2 * config.physics.radius + config.ground.step_height + stride * 0.2
        is_last = cast_ray(ground_in(geometry), beyond, DOWN, depth).distance == math.inf
        is_last &= stride > 0.0 and (idea.strays or to_leap < math.inf)
    if idea.timing == JumpTiming.EARLY:
        return is_last or to_leap < idea.lead * flight_distance(speed, rise, 0.0, gravity)
    if idea.timing == JumpTiming.TO_LAND and (idea.strays or ahead.to_leap < math.inf):
        point = ahead.point if idea.strays else load(nodes[ahead.landing].centre)
        offset = _seen(body, point)
        flight = flight_distance(speed, rise, -offset[2], gravity)
        is_last |= abs(offset[1]) < offset[0] / 2 and offset[0] < flight * (1.0 - idea.lead / 4)
    return is_last

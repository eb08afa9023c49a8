"""How far each link of the graph is to be doubted.

The graph is hopeful, which suits a search that can try a leap a thousand times. An agent has one
try, so its way must allow for the run-up and for the width of the body.
"""

import math

import numpy as np

from railgrind.common.compiled.kernels import kernel, law
from railgrind.common.compiled.records import Table
from railgrind.common.compiled.vectors import (
    UP,
    Vector,
    advance,
    horizontal,
    load,
    mix,
    subtract,
    unit,
)
from railgrind.common.schema import Floats, Mask
from railgrind.config import Config
from railgrind.controllers.kinematics import flight_distance, jump_height, speed_after
from railgrind.courses.ground import DOWN, Ground, cast_ray, touch_ground
from railgrind.courses.navigation.links import is_in_sight, leap_need
from railgrind.courses.navigation.nodes import GraphNode

SURE = 2.5  # s of doubt, up to which a link is taken to be playable
_AT_THE_LIMIT = 3.0  # s, for a leap that needs all the reach
_EASY = 0.75  # share of the reach, beyond which doubt rises steeply
_BEYOND_EASY = 100.0  # s, times the square of the excess
_NO_ROOM = 10.0  # s
_OVERRUN, _LONGEST_OVERRUN = 1.5, 2.5  # s/m², and m
_RUN_UPS = (1.5, 4.0, 8.0, 14.0)  # m behind a take-off at which ground is looked for
_LEAST_ROOM = 0.85  # radii from a walk to a wall or a ceiling
_INSET = 0.7  # cells by which a leap is longer than its gap


@kernel
def doubts_of(
    ground: Ground, nodes: Table, links: Floats, is_leap: Mask, cell: float, configs: Table
) -> Floats:
    """The seconds to add to each link."""
    doubts = np.empty(len(links))
    for k in range(len(links)):
        source, target = nodes[int(links[k, 0])], nodes[int(links[k, 1])]
        if is_leap[k]:
            doubts[k] = _doubt_of_leap(ground, source, target, cell, configs[0])
        else:
            doubts[k] = _NO_ROOM * _is_tight(ground, source, target, configs[0].physics.radius)
    return doubts


@law
def _is_tight(ground: Ground, source: GraphNode, target: GraphNode, radius: float) -> bool:
    """What is low enough to step onto does not count."""
    middle = mix(load(source.centre), load(target.centre), 0.5)
    touch = touch_ground(ground, middle, _LEAST_ROOM * radius)
    return source.rail < 0 and touch.distance < math.inf and touch.normal[2] < 0.35


@law
def _doubt_of_leap(
    ground: Ground, source: GraphNode, target: GraphNode, cell: float, config: Config
) -> float:
    if source.rail >= 0:
        need = leap_need(source, target, config)
        doubt = 0.0
    else:
        need = _need_on_foot(ground, source, target, cell, config)
        doubt = _NO_ROOM * (not _has_room(ground, source, target, config))
        doubt += _OVERRUN * min(_overrun(ground, source, target, config), _LONGEST_OVERRUN) ** 2
    return doubt + _AT_THE_LIMIT * need**2 + _BEYOND_EASY * max(need - _EASY, 0.0) ** 2


@law
def _need_on_foot(
    ground: Ground, source: GraphNode, target: GraphNode, cell: float, config: Config
) -> float:
    """The share of a jump's length that it takes, or nearly that of its height."""
    start, gravity = load(source.centre), config.physics.gravity
    span, top = subtract(load(target.centre), start), config.gait.sprint_speed
    rise = span[2] - 0.7 * target.catch * (target.rail >= 0)
    seconds = flight_distance(1.0, source.jump, -rise, gravity)
    run_up = _run_up(ground, start, unit((-span[0], -span[1], 0.0)), config)
    speed = min(speed_after(0.0, min(config.gait.acceleration, 1e3), run_up), top)
    speed = min(speed + min(config.jump.air_acceleration, 1e3) * seconds / 2, top)
    length = max(horizontal(span) - _INSET * cell, 0.0) / (speed * seconds + 1e-9)
    return min(max(length, 0.8 * rise / (jump_height(config.jump, gravity) + 1e-9)), 2.0)


@law
def _overrun(ground: Ground, source: GraphNode, target: GraphNode, config: Config) -> float:
    """Metres from the landing to where the body can stop or jump again, if that is no ground."""
    end, radius = load(target.centre), config.physics.radius
    span = subtract(end, load(source.centre))
    seconds = flight_distance(1.0, source.jump, -span[2], config.physics.gravity)
    speed = min(horizontal(span) / (seconds + 1e-9), config.gait.sprint_speed)
    length = min(speed**2 / (2 * config.gait.deceleration), speed * config.jump.ground_time)
    above = advance(advance(end, unit((span[0], span[1], 0.0)), length), UP, radius)
    is_held = target.rail >= 0 or cast_ray(ground, above, DOWN, 4 * radius).distance < math.inf
    return 0.0 if is_held else length


@law
def _run_up(ground: Ground, start: Vector, back: Vector, config: Config) -> float:
    """Metres of ground in a straight line behind a take-off."""
    radius, found = config.physics.radius, 0.5
    free = cast_ray(ground, advance(start, UP, radius), back, _RUN_UPS[-1]).distance
    for distance in _RUN_UPS:
        above = advance(advance(start, back, distance), UP, radius)
        depth = 2 * radius + config.ground.step_height + 0.3 * distance
        if distance > free or cast_ray(ground, above, DOWN, depth).distance == math.inf:
            break
        found = distance
    return found


@law
def _has_room(ground: Ground, source: GraphNode, target: GraphNode, config: Config) -> bool:
    """For the body's two lower corners: level with the higher end, or at the top of a jump."""
    start, end, radius = load(source.centre), load(target.centre), config.physics.radius
    x, y, _ = unit((end[0] - start[0], end[1] - start[1], 0.0))
    lowest = max(start[2], end[2] - target.catch * (target.rail >= 0))
    apex = max(start[2] + jump_height(config.jump, config.physics.gravity), lowest)
    for height in (lowest, apex):
        is_clear = is_in_sight(ground, start, (start[0], start[1], height + 0.9 * radius), 0.0)
        for side in (-0.7 * radius, 0.7 * radius):
            first = (start[0] - y * side, start[1] + x * side, height - 0.8 * radius)
            last = (end[0] - y * side, end[1] + x * side, first[2])
            is_clear = is_clear and is_in_sight(ground, first, last, 2 * radius)
        if is_clear:
            return True
    return False

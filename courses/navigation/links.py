"""Which nodes seem to lead to which: by a short walk, or by a leap."""

import math

import numpy as np

from railgrind.common.compiled.boxtree import BoxTree, next_near_column
from railgrind.common.compiled.kernels import kernel, law
from railgrind.common.compiled.records import Table
from railgrind.common.compiled.vectors import (
    Vector,
    advance,
    dot,
    heading,
    horizontal,
    load,
    mix,
    norm,
    subtract,
    turned,
    unit,
)
from railgrind.common.schema import Floats, Indices, Mask
from railgrind.config import Config
from railgrind.controllers.kinematics import air_swerve, flight_distance, launch
from railgrind.courses.ground import DOWN, Ground, cast_ray
from railgrind.courses.navigation.nodes import GraphNode

SECTORS = 8  # of the compass
LEAPS = 8 * SECTORS  # that are kept from a node, and as many to it
_PROBES = 4  # of the ground on a walk
_LONGEST_LEAP = 80.0  # m
_HOPE = 1.2  # times the estimated reach, within which a leap may yet be made
# Seconds that a leap is charged: any, one at the limit of the reach, and one beyond it.
_RISK, _RISK_AT_LIMIT, _RISK_BEYOND = 0.3, 1.0, 30.0


@kernel
def are_walks(ground: Ground, centres: Floats, pairs: Indices, configs: Table) -> Mask:
    walks = np.empty(len(pairs), np.bool_)
    for k in range(len(pairs)):
        start, end = load(centres[pairs[k, 0]]), load(centres[pairs[k, 1]])
        walks[k] = _is_walk(ground, start, end, configs[0])
    return walks


@law
def _is_walk(ground: Ground, start: Vector, end: Vector, config: Config) -> bool:
    """Whether the ground between them is unbroken, with no step too high and no face too steep."""
    limits, radius = config.ground, config.physics.radius
    stride = horizontal(subtract(end, start)) / _PROBES
    height = gradient = 0.0
    for k in range(_PROBES + 1):
        centre = mix(start, end, k / _PROBES)
        below = cast_ray(ground, centre, DOWN, 2 * radius + limits.step_height + stride)
        if below.distance == math.inf or below.normal[2] < limits.slope_cosine:
            return False
        before, height = height, centre[2] - below.distance
        steepest, gradient = gradient, horizontal(below.normal) / below.normal[2]
        unseen = max(stride - 2 * radius, 0.0)  # probes so far apart may have stairs between them
        most = limits.step_height + max(steepest, gradient) * stride + unseen / 2 + 1e-6
        if k > 0 and abs(height - before) > most:
            return False
    return is_in_sight(ground, start, end, 0.0)


@law
def is_in_sight(ground: Ground, start: Vector, end: Vector, short_by: float) -> bool:
    span = subtract(end, start)
    reach = norm(span) - short_by
    return reach <= 0.0 or cast_ray(ground, start, unit(span), reach).distance == math.inf


@kernel
def find_leaps(
    ground: Ground, nodes: Table, order: Indices, tree: BoxTree, closed: Mask, configs: Table
) -> Floats:
    """Rows of a source, a target and the seconds between them. `tree` is over `nodes[order]`.

    `closed` has the sectors round each node in which no walk leads on. Only those are searched, for
    the easiest leap to or from each of a few patches.
    """
    found, count = np.empty((4 * LEAPS, 3)), 0
    best = np.empty((2, LEAPS, 2))  # away and back: the other node, and the seconds
    for row in range(len(nodes)):
        if count + 2 * LEAPS > len(found):
            found = np.concatenate((found, found))
        if _has_any(closed[row]):
            _choose(nodes, row, order, tree, closed[row], configs[0], best)
            count = _keep_clear(ground, nodes, row, configs[0], best, found, count)
    return found[:count]


@law
def _has_any(flags: Mask) -> bool:
    has_any = False
    for k in range(len(flags)):
        has_any |= flags[k]
    return has_any


@law
def _choose(
    nodes: Table,
    row: int,
    order: Indices,
    tree: BoxTree,
    closed: Mask,
    config: Config,
    best: Floats,
) -> None:
    for slot in range(LEAPS):
        best[0, slot, 1] = best[1, slot, 1] = math.inf
    here: GraphNode = nodes[row]
    x, y, z = centre = load(here.centre)
    speed, drop = max(here.speed, config.gait.top_speed), z - tree[1, 2] + here.catch
    reach = flight_distance(speed, config.jump.speed, drop, config.physics.gravity)
    reach = min(_HOPE * reach, _LONGEST_LEAP) + here.catch
    foot, top = (x, y, tree[1, 2]), tree[1, 5]
    k = next_near_column(tree, len(order), -1, foot, top, reach)
    while k >= 0:
        there: GraphNode = nodes[order[k]]
        span = subtract(load(there.centre), centre)
        sector = _sector_of(span)
        if closed[sector] and order[k] != row and (here.rail < 0 or there.rail != here.rail):
            level = (span[2] > config.physics.radius) - (span[2] < -config.physics.radius)
            slot = sector + SECTORS * ((3 * there.patch + level) % (LEAPS // SECTORS))
            for way in range(2):
                source, target = (here, there) if way == 0 else (there, here)
                if best[way, slot, 1] > horizontal(span) / source.speed:
                    seconds = _leap_time(source, target, config)
                    if seconds < best[way, slot, 1]:
                        best[way, slot, 0], best[way, slot, 1] = order[k], seconds
        k = next_near_column(tree, len(order), k, foot, top, reach)


@law
def _sector_of(span: Vector) -> int:
    """Counter-clockwise from the one round +x."""
    x, y, _ = span
    if abs(y) <= 0.4142 * abs(x):
        return 0 if x > 0.0 else 4
    if abs(x) <= 0.4142 * abs(y):
        return 2 if y > 0.0 else 6
    return (1 if x > 0.0 else 3) if y > 0.0 else (7 if x > 0.0 else 5)


@law
def _leap_time(source: GraphNode, target: GraphNode, config: Config) -> float:
    """With a charge for its risk; infinite if it is out of the question."""
    need = leap_need(source, target, config)
    if need == math.inf:
        return math.inf
    span = subtract(load(target.centre), load(source.centre))
    falling = math.sqrt(2 * abs(span[2]) / config.physics.gravity)
    risk = _RISK + _RISK_AT_LIMIT * need**2 + _RISK_BEYOND * (need > 1.0)
    return max(horizontal(span) / source.speed, falling) + risk


@law
def leap_need(source: GraphNode, target: GraphNode, config: Config) -> float:
    """The share of the reach, or of the swerve, that it takes at a sprint."""
    span, gravity = subtract(load(target.centre), load(source.centre)), config.physics.gravity
    speed, rise = launch(source.speed, source.tangent[2], source.jump)
    depth, distance = target.catch - span[2], horizontal(span)
    if not source.may_leave or rise * max(rise, 0.0) / (2 * gravity) + depth < 0.0:
        return math.inf
    if config.jump.air_acceleration > 0.0:
        speed = max(speed, config.gait.top_speed)
    reach = flight_distance(max(speed, 0.0), rise, depth, gravity)
    need = distance / (reach + config.physics.radius)
    if need > _HOPE or dot(span, (target.tangent[0], target.tangent[1], 0.0)) < 0.0:
        return math.inf
    if source.rail >= 0:
        ahead, aside, _ = turned(span, -heading(load(source.tangent)))
        swerve = air_swerve(min(speed, config.grind.fast_speed), ahead, config.turning, config.jump)
        if ahead < 0.0 or abs(aside) > swerve + target.catch:
            return math.inf
        need = max(need, abs(aside) / (swerve + target.catch))
    return need


@law
def _keep_clear(
    ground: Ground, nodes: Table, row: int, config: Config, best: Floats, found: Floats, count: int
) -> int:
    for way in range(2):
        for slot in range(LEAPS):
            if best[way, slot, 1] < math.inf:
                other = int(best[way, slot, 0])
                source, target = (row, other) if way == 0 else (other, row)
                if _has_room(ground, nodes[source], nodes[target], config):
                    found[count, 0], found[count, 1] = source, target
                    found[count, 2] = best[way, slot, 1]
                    count += 1
    return count


@law
def _has_room(ground: Ground, source: GraphNode, target: GraphNode, config: Config) -> bool:
    """For a flight that goes up, across and down: as low as it can, or as high."""
    start, end = load(source.centre), load(target.centre)
    apex = start[2] + source.jump**2 / (2 * config.physics.gravity)
    lowest = max(start[2], end[2] - target.catch / 2)
    for height in (lowest, max(apex, lowest)):
        first, last = (start[0], start[1], height), (end[0], end[1], height)
        if (
            is_in_sight(ground, first, last, 0.0)
            and is_in_sight(ground, advance(start, DOWN, -1e-6), first, 0.0)
            and is_in_sight(ground, last, end, target.catch)
        ):
            return True
    return False

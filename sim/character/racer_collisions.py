"""What is kept of a contact between racers, once Bullet has resolved it."""

import math

from railgrind.common.compiled.kernels import law, subroutine
from railgrind.common.compiled.records import Table
from railgrind.common.compiled.rotations import forward_of, frame_yaw, load_rotation, up_of
from railgrind.common.compiled.vectors import (
    UP,
    ZERO,
    Vector,
    advance,
    clamp,
    dot,
    horizontal,
    load,
    mix,
    nearest_fraction,
    norm,
    scale,
    store,
    subtract,
    unit,
)
from railgrind.common.schema import Floats
from railgrind.controllers.ground import laid_on
from railgrind.sim.addresses import Addresses, geometry_at
from railgrind.sim.body import Body, field_of, is_solid, sag_of, speed_of
from railgrind.sim.character.contacts import colliders_near
from railgrind.sim.character.penetration import confined

_RELEASE = 0.1  # radii of clearance that end a contact, so that leaning on a rival counts once
_OVERLAP = 0.1  # radii by which two that were stopped early press into each other
_ROUNDING = 1e-9  # m


@subroutine
def settle_shoves(bodies: Table, addresses: Addresses, commands: Floats, reports: Floats) -> None:
    """Between Bullet's step and its reading. It may change the place that a report gives."""
    for i in range(len(bodies)):
        store(bodies[i].racing.stepped_to, load(reports[i]))
    for i in range(len(bodies)):
        body: Body = bodies[i]
        field, start, end = field_of(bodies, i), load(body.position), load(body.racing.stepped_to)
        share = _share_before_meeting(body, field)
        stop = end if share == 1.0 else mix(start, end, share)
        is_shoved, reach = _is_shoved(body, field), math.inf
        if is_shoved:
            most = max(body.config.gait.top_speed, speed_of(body))
            _keep_velocity(body, reports[i], commands[i, 2], most)
            reach = most * body.config.physics.dt
            stop = _within_reach(start, stop, reach)
        if is_shoved or share < 1.0:  # nothing foresaw this move
            stop = confined(body, colliders_near(body, geometry_at(addresses, i), math.inf), stop)
            if _within_reach(start, stop, reach) != stop:  # sliding clear took it too far
                stop = start
        store(reports[i], stop)
        body.racing.is_put_back = stop != end


@law
def _share_before_meeting(body: Body, field: Table) -> float:
    """How much of this tick's move it makes: all, unless its centre would enter a rival."""
    radius, share = body.config.physics.radius, 1.0
    for seat in range(len(field) if is_solid(body) else 0):
        before = subtract(load(field[seat].position), load(body.position))
        after = subtract(load(field[seat].racing.stepped_to), load(body.racing.stepped_to))
        if is_solid(field[seat]) and norm(before) >= 2 * radius:
            nearest = nearest_fraction(ZERO, before, after)
            miss, move = norm(mix(before, after, nearest)), subtract(after, before)
            if miss < radius:
                along = -dot(before, unit(move))
                aside = dot(before, before) - along**2
                travel = along - math.sqrt(((2 - _OVERLAP) * radius) ** 2 - aside)
                share = min(share, travel / norm(move))
    return share


@law
def _is_shoved(body: Body, field: Table) -> bool:
    """Whether it began the tick in contact with a rival. Counts the contacts that are new."""
    radius, before = body.config.physics.radius, body.racing.touching
    body.racing.touching, is_shoved = 0, False
    for seat in range(len(field) if is_solid(body) else 0):
        other: Body = field[seat]
        if seat != body.racing.seat and is_solid(other):
            clearance = norm(subtract(load(other.position), load(body.position))) - 2 * radius
            was_touching = before >> seat & 1 == 1
            if clearance < (_RELEASE * radius if was_touching else _ROUNDING):
                body.racing.touching |= 1 << seat
                body.tally.contacts += not was_touching
            is_shoved |= clearance < _ROUNDING
    return is_shoved


@law
def _keep_velocity(body: Body, report: Floats, commanded_rise: float, most: float) -> None:
    """Keep the part along the facing, up to `most` m/s. Nothing throws a racer up.

    The rest goes into the carry, which the reading takes off.
    """
    reported, orientation = load(report[7:]), load_rotation(report[3:])
    velocity = subtract(reported, load(body.carry))
    yaw = frame_yaw(forward_of(orientation), up_of(orientation))
    normal = load(body.ground_normal) if body.is_walking else UP
    facing = laid_on((math.cos(yaw), math.sin(yaw), 0.0), 1.0, normal)
    kept = scale(facing, clamp(dot(velocity, facing), 0.0, most))
    if not body.is_walking:
        rise = max(commanded_rise - body.carry[2] - sag_of(body), 0.0)
        kept = advance(kept, UP, min(velocity[2], rise))
    store(body.carry, subtract(reported, kept))


@law
def _within_reach(start: Vector, end: Vector, reach: float) -> Vector:
    """Being pushed apart takes a racer no further, seen from above, than it could have gone."""
    travel = horizontal(subtract(end, start))
    if travel <= reach + _ROUNDING:
        return end
    x, y, _ = mix(start, end, reach / travel)
    return x, y, end[2]

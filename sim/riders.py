"""Racers on one rail: they keep two radii apart, or fall when they meet head on.

A `field` is the bodies of one scene. Gaps are arc lengths.
"""

import math

from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.records import Table
from railgrind.rails.path import Network, Path, distance_to
from railgrind.sim.body import Body, State


@law
def _rides(body: Body, rail: int) -> bool:
    return body.state == State.GRIND and body.ride.rail == rail and not body.racing.is_out


@law
def is_taken(field: Table, rail: int, path: Path, s: float) -> bool:
    """Whether a rider is too near to arc length `s` for another to mount there."""
    for seat in range(len(field)):
        other: Body = field[seat]
        if _rides(other, rail):
            onward = abs(distance_to(path, other.ride.s, s, 1.0))
            back = abs(distance_to(path, other.ride.s, s, -1.0))
            if min(onward, back) < 2 * other.config.physics.radius:
                return True
    return False


@law
def find_head_ons(field: Table, rails: Network) -> None:
    """Mark the riders that this tick would bring within two radii of one that comes at them."""
    for seat in range(len(field)):
        body: Body = field[seat]
        ride, physics = body.ride, body.config.physics
        body.racing.meets_head_on = False
        for other_seat in range(len(field) if _rides(body, ride.rail) else 0):
            other: Body = field[other_seat]
            if _rides(other, ride.rail) and other.ride.direction != ride.direction:
                gap = distance_to(rails.paths[ride.rail], other.ride.s, ride.s, ride.direction)
                closing = (ride.speed + other.ride.speed) * physics.dt
                body.racing.meets_head_on |= 0.0 <= gap < 2 * physics.radius + closing


@law
def take_turn(field: Table) -> int:
    """The seat to move next. Leaders go first, so that a follower knows just what room it has."""
    chosen, foremost = -1, -math.inf
    for seat in range(len(field)):
        body: Body = field[seat]
        along = body.ride.direction * body.ride.s
        if not body.racing.has_moved and (chosen < 0 or along > foremost):
            chosen, foremost = seat, along
    field[chosen].racing.has_moved = True
    return chosen


@law
def room_ahead(body: Body, field: Table, path: Path) -> float:
    """The metres that a rider may travel in this tick."""
    ride, physics, room = body.ride, body.config.physics, math.inf
    for seat in range(len(field)):
        other: Body = field[seat]
        if _rides(other, ride.rail) and other.ride.direction == ride.direction:
            gap = distance_to(path, other.ride.s, ride.s, ride.direction)
            # Only a leader past the seam of a closed rail has yet to move.
            to_come = 0.0 if other.racing.has_moved else other.ride.speed * physics.dt
            if gap > 0.0:
                room = min(room, max(gap + to_come - 2 * physics.radius, 0.0))
    return room

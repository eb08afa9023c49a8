"""Jumps from the ground: how they leave a slope, and how one is aimed at a point."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from railgrind.common.compiled.kernels import kernel, law
from railgrind.common.compiled.records import Table
from railgrind.common.compiled.vectors import Vector, horizontal, load, scale, subtract
from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.controllers.kinematics import air_speed_for, air_time, flight_distance
from railgrind.courses.check.moves import CRAWL, Spot, slope_along

_RUN_UPS = 8  # speeds at which to take off, for a jump that gains in the air


class Legs(NamedTuple):
    top_speed: float  # m/s, along the surface
    rise: float  # m/s that a jump adds
    gravity: float  # m/s²
    radius: float  # m
    air_acceleration: float  # m/s²

    def farthest(self, drop: float) -> float:
        """Metres that no jump from any slope exceeds, if it lands up to `drop` metres lower."""
        speed, drop = self.top_speed + self.rise, max(drop, 0.0)
        coasting = speed / self.gravity * math.sqrt(speed**2 + 2 * self.gravity * drop)
        gaining = float(flight_distance(self.top_speed, speed, drop, self.gravity))
        return max(coasting, gaining) if self.air_acceleration else coasting


def legs_of(config: Config) -> Legs:
    physics = config.physics
    # Bullet takes a tick of gravity off before it moves the body.
    rise = max(config.jump.speed - physics.gravity * physics.dt / 2, 0.0)
    return Legs(
        config.gait.top_speed, rise, physics.gravity, physics.radius, config.jump.air_acceleration
    )


def launch(spots: Table, headings: Floats, speeds: Floats, legs: Legs) -> Floats:
    """Set each spot square on its face, and give the velocity of a jump at a level speed (m/s)."""
    normals = spots["normal"]
    spots["centre"] = spots["foot"] + legs.radius * normals
    slopes = -np.einsum("ij,ij->i", normals, headings) / normals[:, 2]
    speeds = np.minimum(speeds, legs.top_speed / np.hypot(1.0, slopes))
    velocities: Floats = headings * speeds[:, None]
    velocities[:, 2] = slopes * speeds + legs.rise
    return velocities


@kernel
def best_leaps(
    legs: Legs, spots: Table, points: Floats, within: float, by_spot: bool
) -> tuple[NDArray[np.int64], Floats]:
    """For each point, the spot with the shortest jump to `within` metres of it, or -1.

    With `by_spot`, it is the point for each spot. Also gives each jump's level speeds, in m/s:
    that of its take-off, and that which it gains toward in the air.
    """
    count = len(spots) if by_spot else len(points)
    best, costs, speeds = np.full(count, -1), np.full(count, np.inf), np.zeros((count, 2))
    for row in range(len(spots)):
        spot: Spot = spots[row]
        normal, foot = load(spot.normal), load(spot.foot)
        origin = subtract(foot, scale(normal, -legs.radius))
        for column in range(len(points)):
            span, index = subtract(load(points[column]), origin), row if by_spot else column
            distance = horizontal(span)
            if distance < costs[index]:
                miss, speed, wanted = _aimed(legs, normal, span)
                cost = distance + 100 * miss  # one that falls short is a last resort
                if miss <= within and cost < costs[index]:
                    best[index] = column if by_spot else row
                    costs[index], speeds[index, 0], speeds[index, 1] = cost, speed, wanted
    return best, speeds


@law
def _aimed(legs: Legs, normal: Vector, span: Vector) -> tuple[float, float, float]:
    """By how many metres the best jump passes under the end of `span`, and its level speeds."""
    distance = max(horizontal(span), 1e-9)
    slope = slope_along(normal, (span[0] / distance, span[1] / distance, 0.0))
    fastest = legs.top_speed / math.sqrt(1.0 + slope**2)
    # Above the slope's own line, the arc is that of a jump on level ground, at any speed.
    height = span[2] - slope * distance
    sinking = math.sqrt(max(legs.rise**2 - 2 * legs.gravity * height, 0.0))
    time = max((legs.rise + sinking) / legs.gravity, distance / fastest)
    short = max(height - legs.rise * time + legs.gravity * time**2 / 2, 0.0)
    speed = distance / time
    descent = slope + (legs.rise - legs.gravity * time) / speed
    best = short / math.sqrt(1.0 + descent**2), speed, speed
    # A slope holds the level speed down, and a run down one takes from the jump. The air does not.
    for run_up in range(_RUN_UPS + 1 if legs.air_acceleration > 0.0 and short > 1e-9 else 0):
        speed = max(fastest * run_up / _RUN_UPS, CRAWL)
        miss, wanted = _gaining(legs, speed, legs.rise + slope * speed, distance, span[2])
        if miss <= best[0]:
            best = miss, speed, wanted
    return best


@law
def _gaining(
    legs: Legs, speed: float, rise: float, distance: float, height: float
) -> tuple[float, float]:
    """For a take-off at a level `speed`: the metres that it falls short, and the speed to want."""
    push, gravity = legs.air_acceleration, legs.gravity
    soonest = air_time(speed, legs.top_speed, push, distance)
    time = min(max(flight_distance(1.0, rise, -height, gravity), soonest), distance / speed)
    short = max(height - rise * time + gravity * time**2 / 2, 0.0)
    wanted = air_speed_for(speed, push, distance, time)
    return short / math.hypot(1.0, (rise - gravity * time) / wanted), wanted

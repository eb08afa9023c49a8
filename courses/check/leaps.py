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
from railgrind.courses.check.moves import Spot, slope_along


class Legs(NamedTuple):
    top_speed: float  # m/s, along the surface
    rise: float  # m/s that a jump adds
    gravity: float  # m/s²
    radius: float  # m

    def farthest(self, drop: float) -> float:
        """Metres that no jump from any slope exceeds, if it lands up to `drop` metres lower."""
        speed = self.top_speed + self.rise
        return speed / self.gravity * math.sqrt(speed**2 + 2 * self.gravity * max(drop, 0.0))


def legs_of(config: Config) -> Legs:
    physics = config.physics
    # Bullet takes a tick of gravity off before it moves the body.
    rise = max(config.jump.speed - physics.gravity * physics.dt / 2, 0.0)
    return Legs(config.gait.top_speed, rise, physics.gravity, physics.radius)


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

    With `by_spot`, it is the point for each spot. Also gives each jump's level speed, in m/s.
    """
    count = len(spots) if by_spot else len(points)
    best, costs, speeds = np.full(count, -1), np.full(count, np.inf), np.zeros(count)
    for row in range(len(spots)):
        spot: Spot = spots[row]
        normal, foot = load(spot.normal), load(spot.foot)
        origin = subtract(foot, scale(normal, -legs.radius))
        for column in range(len(points)):
            span, index = subtract(load(points[column]), origin), row if by_spot else column
            distance = horizontal(span)
            if distance < costs[index]:
                miss, speed = _aimed(legs, normal, span)
                cost = distance + 100 * miss  # one that falls short is a last resort
                if miss <= within and cost < costs[index]:
                    best[index] = column if by_spot else row
                    costs[index], speeds[index] = cost, speed
    return best, speeds


@law
def _aimed(legs: Legs, normal: Vector, span: Vector) -> tuple[float, float]:
    """By how many metres the best jump passes under the end of `span`, and its level speed."""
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
    return short / math.sqrt(1.0 + descent**2), speed

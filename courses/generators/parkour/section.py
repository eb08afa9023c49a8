"""A stretch of a level while it is built, and the sizes that a character's settings allow."""

import math
from typing import NamedTuple

import numpy as np

from railgrind.common.compiled.vectors import Vector
from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.controllers.kinematics import flight_distance, jump_height, speed_after
from railgrind.courses.mesh import Faces

_SLAB = 0.5  # m
_WALL = 0.4  # m
_FASTEST_HOP = 12.0  # m/s that a gap is sized for
_LONGEST_RUN = 40.0  # m, to gain or lose speed


class SectionBox(NamedTuple):
    position: Vector
    size: Vector
    rotation_deg: Vector = (0.0, 0.0, 0.0)


class LevelSection:
    """It begins at the origin and leads along +x. `x`, `y` and `z` are where it ends so far."""

    def __init__(self, rng: np.random.Generator, config: Config, hardness: float) -> None:
        self.rng, self.config, self.hardness = rng, config, hardness
        self.x = self.y = self.z = 0.0
        self.blocks: list[SectionBox] = []
        self.rails: list[tuple[Floats, bool]] = []  # the points, and whether it is a zipline
        self.terrain: tuple[Floats, Faces] | None = None
        self.body = 2 * config.physics.radius  # m
        self.jump_height = jump_height(config.jump, config.physics.gravity)  # m

    def draw(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def graded(self, easy: float, hard: float) -> float:
        """Between the two, about as far as the section is hard."""
        return easy + (hard - easy) * min(max(self.hardness + self.draw(-0.2, 0.2), 0.0), 1.0)

    def hop_speed(self, least: float, most: float) -> float:
        """In m/s: between those shares of a sprint."""
        return self.draw(least, most) * min(self.config.gait.sprint_speed, _FASTEST_HOP)

    def jump_length(self, speed: float, rise: float) -> float:
        """Metres to a landing `rise` metres up."""
        return flight_distance(speed, self.config.jump.speed, -rise, self.config.physics.gravity)

    def hop_from(self, side: float, rise: float) -> float:
        """The most metres that a jump covers after a stop on a pad of that side."""
        gait, seconds = self.config.gait, self.jump_length(1.0, rise)
        speed = speed_after(0.0, min(gait.acceleration, 1e3), side)
        speed += min(self.config.jump.air_acceleration, 1e3) * seconds / 2
        return min(speed, gait.sprint_speed) * seconds

    def run_up(self, speed: float) -> float:
        """Metres from rest to `speed`."""
        return min(speed**2 / (2 * self.config.gait.acceleration), _LONGEST_RUN)

    def run_out(self, speed: float) -> float:
        """Metres from `speed` to rest."""
        return min(speed**2 / (2 * self.config.gait.deceleration), _LONGEST_RUN)

    def floor(self, length: float, width: float, rise: float = 0.0, aside: float = 0.0) -> None:
        """One that rises is solid down to the last. Its middle is `aside` metres to the left."""
        depth, self.z = _SLAB + max(rise, 0.0), self.z + rise
        middle = (self.x + length / 2, self.y + aside, self.z - depth / 2)
        self.blocks.append(SectionBox(middle, (length, width, depth)))
        self.x += length

    def slope(self, length: float, width: float, rise: float) -> None:
        pitch = math.atan2(rise, length)
        x = self.x + length / 2 + math.sin(pitch) * _SLAB / 2
        z = self.z + rise / 2 - math.cos(pitch) * _SLAB / 2
        size = (math.hypot(length, rise), width, _SLAB)
        self.blocks.append(SectionBox((x, self.y, z), size, (0.0, -math.degrees(pitch), 0.0)))
        self.x, self.z = self.x + length, self.z + rise

    def stand(self, x: float, y: float, size: Vector, yaw_deg: float = 0.0) -> None:
        """Put a box on the floor."""
        self.blocks.append(SectionBox((x, y, self.z + size[2] / 2), size, (0.0, 0.0, yaw_deg)))

    @property
    def wall_height(self) -> float:
        """Too high to jump onto."""
        return self.jump_height + self.config.ground.step_height + 1.2 * self.body

    def wall_across(self, x: float, right: float, left: float, door: float, width: float) -> None:
        """From `x` on, between two y, with a doorway of that `width` at the y of `door`."""
        for low, high in ((right, door - width / 2), (door + width / 2, left)):
            if high - low > 0.05:
                self.stand(x + _WALL / 2, (low + high) / 2, (_WALL, high - low, self.wall_height))

    def walls_beside(self, x: float, middle: float, width: float, low: float, high: float) -> None:
        """From `x` to the end, either side of a floor that lies between two heights."""
        size = (self.x - x, _WALL, high - low + self.wall_height)
        for side in (-1, 1):
            y = middle + side * (width + _WALL) / 2
            self.blocks.append(SectionBox(((x + self.x) / 2, y, low + size[2] / 2), size))

    def bounds(self) -> tuple[float, float]:
        """The least and the greatest y that it takes up."""
        ys = [0.0, self.y]
        for (_, y, _), (_, width, _), _ in self.blocks:
            ys += [y - width / 2, y + width / 2]
        lines = [points for points, _ in self.rails] + ([self.terrain[0]] if self.terrain else [])
        for points in lines:
            ys += [points[:, 1].min() - self.body, points[:, 1].max() + self.body]
        return min(ys), max(ys)

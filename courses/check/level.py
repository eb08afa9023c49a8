"""What all the searches of one course share."""

import math
from functools import cached_property

import numpy as np

from railgrind.common.compiled.records import Table
from railgrind.common.schema import Floats
from railgrind.config import Config
from railgrind.controllers.air import air_turn_cap
from railgrind.courses.check.lane import NO_LANE
from railgrind.courses.check.leaps import legs_of
from railgrind.courses.check.moves import CRAWL, Terrain, fly, spots_at
from railgrind.courses.check.problem import Problem
from railgrind.courses.check.shapes import all_triangles, rims
from railgrind.courses.course import Course, ground_of
from railgrind.rails.constraint import feet_below_zipline

MOST_STEPS = 12_000_000  # of the sphere, in all the searches together
STEERING = np.linspace(-1.0, 1.0, 5)  # shares of the turn cap in the air
_GLIDES = 16  # speeds to gain toward, in the fall from the start


class Level:
    def __init__(self, course: Course, config: Config) -> None:
        self.course, self.config, self.legs = course, config, legs_of(config)
        self.steps_left = MOST_STEPS
        self.gave_up = False
        self.too_steep: list[Problem] = []  # slopes that are all that barred a way
        self.start, self.yaw = course.start_pose(config.physics.radius, config.grind.hang_depth)
        vertices = all_triangles(course).reshape(-1, 3)
        self.has_ground = course.ground or len(vertices) > 0
        points = [vertices, np.array([self.start])]
        points += [rail.curve.positions for rail in course.rails]
        points += [np.array([course.finish.position])] if course.finish else []
        self.low, self.high = np.concatenate(points).min(0), np.concatenate(points).max(0)

    @cached_property
    def rims(self) -> Floats:
        return rims(self.course, self.config)

    def terrain(self, lane: Floats = NO_LANE) -> Terrain:
        physics, footing = self.config.physics, self.config.ground
        lowest = min(self.low[2], 0.0) if self.course.ground else self.low[2]
        lowest -= feet_below_zipline(self.config.grind, physics)
        laws = physics.radius, footing.slope_cosine, footing.step_height, physics.gravity
        push = self.config.jump.air_acceleration
        return Terrain(ground_of(self.course), lane, *laws, push, float(lowest))

    def dropped_from_start(self, terrain: Terrain, station: float = 0.0) -> Table:
        """Where the body comes to stand from the start, at which it has no speed; or nowhere."""
        centres = np.array([self.start])
        spots = spots_at(centres, terrain.radius, station)
        fly(terrain, spots, np.zeros((1, 3)), np.zeros(1), np.zeros(1), centres)
        return np.compress(spots["standing"], spots)

    def glides_from_start(self, terrain: Terrain, station: float = 0.0) -> Table:
        """Where else it can come down, by gaining speed as it falls."""
        turning, jump = self.config.turning, self.config.jump
        speeds = np.linspace(self.legs.top_speed, 0.0, _GLIDES * (jump.air_acceleration > 0), False)
        turns = np.outer([air_turn_cap(speed, turning, jump) for speed in speeds], STEERING).ravel()
        centres = np.tile(self.start, (len(turns), 1))
        velocities = np.tile((math.cos(self.yaw), math.sin(self.yaw), 0.0), (len(turns), 1)) * CRAWL
        spots = spots_at(centres, terrain.radius, station)
        fly(terrain, spots, velocities, np.repeat(speeds, len(STEERING)), turns, centres + np.inf)
        return np.compress(spots["standing"], spots)

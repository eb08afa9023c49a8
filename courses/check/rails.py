"""What is wrong with a course's rails."""

import math
from collections.abc import Iterator

import numpy as np

from railgrind.common.compiled.vectors import UP
from railgrind.config import Config
from railgrind.courses.check.problem import SUNK, Problem, as_position
from railgrind.courses.course import Course, ground_of
from railgrind.courses.ground import DOWN, cast_rays
from railgrind.rails.constraint import feet_below_zipline


def rail_problems(course: Course, config: Config) -> Iterator[Problem]:
    """Where a rider's feet are under the floor, or under other ground that its head is over."""
    for index, rail in enumerate(course.rails):
        positions = rail.curve.positions
        height = feet_below_zipline(config.grind, config.physics) if rail.hang else 0.0
        feet, height = positions - np.multiply(UP, height), max(height, 2 * config.physics.radius)
        heads, downs = feet + np.multiply(UP, height), np.tile(DOWN, (len(feet), 1))
        distances, normals = cast_rays(ground_of(course), heads, downs, height)
        is_upright = rail.hang | (rail.ups[:, 2] > 0.0)
        is_ground = is_upright & (normals[:, 2] >= config.ground.slope_cosine)
        depths = np.where(is_ground, height - distances, -np.inf)
        if rail.hang:  # feet may drag over a deck, as long as they are not let go of inside it
            depths[:-1][depths[:-1] < config.physics.radius] = 0.0
        depths = np.maximum(depths, -feet[:, 2]) if course.ground else depths
        deepest = int(depths.argmax())
        if depths[deepest] <= SUNK:
            continue
        depth, along = depths[deepest], deepest / (len(positions) - 1) * rail.length
        message = (
            f"rails[{index}] hangs too low: it drags the body {depth:.2f} m into the ground"
            if rail.hang
            else f"rails[{index}] goes through the ground, {depth:.2f} m below it"
        )
        message += f" {along:.0f} m along; raise it with offset"
        message += ", or set ground = false" * bool(course.ground and feet[deepest, 2] < 0.0)
        yield Problem("rail_through_ground", message, as_position(positions[deepest]))


def rail_doubts(course: Course, config: Config) -> Iterator[Problem]:
    if course.rails and not config.grind.path_constraint:
        message = "no rail captures the body: grind.path_constraint is false"
        yield Problem("no_grinding", message, as_position(course.rails[0].curve.positions[0]))
    for index, rail in enumerate(course.rails):
        positions = rail.curve.positions
        if not rail.automatic:
            message = f"rails[{index}] never captures the body: automatic is false"
            yield Problem("rail_not_automatic", message, as_position(positions[0]))
        if index and course.circuit is None and not (rail.closed or course.rails[index - 1].closed):
            before = course.rails[index - 1].curve
            to_start, to_end = (math.dist(before.positions[-1], positions[k]) for k in (0, -1))
            if to_end < to_start / 2 and before.tangents[-1] @ rail.curve.tangents[-1] < 0:
                message = f"rails[{index}] runs backwards: it ends where rails[{index - 1}] leads"
                yield Problem("rail_reversed", message, as_position(positions[-1]))

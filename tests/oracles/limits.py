"""Levels with one obstacle of any size, and the largest that a plain sprint and jump gets past."""

import math
from collections.abc import Callable
from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np

from railgrind import Config, Course

SETTINGS = {
    "default": Config(),
    "roblox": Config(
        units="studs",
        physics={"gravity": 196.2},
        gait={"run_speed": 16, "sprint_speed": 32, "acceleration": 200, "deceleration": 200},
        jump={"speed": 51.8},
    ),
    "heavy": Config(
        physics={"gravity": 20, "radius": 0.8, "tick_rate": 40},
        jump={"speed": 8, "air_acceleration": 10},
        ground={"max_slope_deg": 35},
    ),
}
EDGE = 40.0  # m from the start to the obstacle
_TRIALS = 32

Build = Callable[[float, Config], Course]


def box(x: tuple[float, float], y: tuple[float, float], z: tuple[float, float]) -> dict[str, Any]:
    return {"position": np.mean([x, y, z], axis=1).tolist(), "size": np.ptp([x, y, z], 1).tolist()}


def _level(config: Config, finish: tuple[float, float], *platforms: dict[str, Any]) -> Course:
    radius = config.physics.radius
    return Course(
        ground=False,
        start={"position": (0, 0, radius)},
        finish={"position": (finish[0], 0, finish[1] + radius), "radius": 2},
        platforms=[box((-3, EDGE), (-4, 4), (-1, 0)), *platforms],
    )


def gap(width: float, config: Config) -> Course:
    far = EDGE + width
    return _level(config, (far + 20, 0), box((far, far + 30), (-4, 4), (-1, 0)))


def ledge(height: float, config: Config) -> Course:
    return _level(config, (EDGE + 20, height), box((EDGE, EDGE + 30), (-4, 4), (-1, height)))


def slope(degrees: float, config: Config) -> Course:
    """It is too high to be got up by the speed of a run."""
    top, corners = 30.0, []
    end = EDGE + top / math.tan(math.radians(degrees))
    for x, z in ((EDGE, 0), (end, top)):
        corners += [(x, -4, z), (x, 4, z)]
    level = _level(config, (end + 50, top), box((end, end + 60), (-4, 4), (top - 0.1, top)))
    ramp = {"vertices": corners, "faces": [(0, 2, 3), (0, 3, 1)]}
    return Course(**dict(level) | {"meshes": [ramp]})


def door(width: float, config: Config) -> Course:
    """It is off to one side, in a wall too long and high to get round."""
    sides = ((-40, 1.3), (1.3 + width, 40))
    walls = [box((EDGE, EDGE + 0.4), y, (-30, 10)) for y in sides]
    return _level(config, (EDGE + 10, 0), box((EDGE, EDGE + 20), (-4, 4), (-1, 0)), *walls)


def is_sprinted(course: Course, config: Config) -> bool:
    """From starts a little apart, each with its own place to jump."""
    radius, rng = config.physics.radius, np.random.default_rng(0)
    envs = gym.make_vec("railgrind/Sandbox-v0", _TRIALS, course=course, config=config)
    stride = 4 * config.physics.dt * config.gait.top_speed
    starts = [(x, 0, radius) for x in np.linspace(0, stride, _TRIALS)]
    take_offs = EDGE - stride - rng.uniform(0, 10, _TRIALS) * (course.finish.position[2] > radius)
    with closing(envs):
        envs.reset(seed=0)
        for start, mask in zip(starts, np.eye(_TRIALS, dtype=bool), strict=True):
            envs.reset(options={"position": start, "reset_mask": mask})
        places = envs.unwrapped._envs.episodes.simulation.bodies["position"]
        for _ in range(3 * config.physics.tick_rate):
            is_due = (places[:, 0] > take_offs) & (places[:, 0] < EDGE)
            envs.step([(0, 1, 1 if each else -1) for each in is_due])
            if (np.linalg.norm(places - course.finish.position, axis=1) < 2).any():
                return True
    return False


def largest(build: Build, config: Config, most: float) -> float:
    low, high = 0.1, most
    while high - low > 0.003 * high:
        middle = (low + high) / 2
        low, high = (middle, high) if is_sprinted(build(middle, config), config) else (low, middle)
    return low


def pairs(config: Config) -> dict[str, tuple[Course, Course]]:
    """For each obstacle, a level 3% inside its limit, and one 3% outside what nothing can pass."""
    physics, jump, speed = config.physics, config.jump.speed, config.gait.top_speed
    apex, radius = jump**2 / (2 * physics.gravity), physics.radius
    # The centre must stay above the far edge, and come within a radius of it.
    flight = (jump + math.sqrt(jump**2 + 2 * physics.gravity * radius)) / physics.gravity
    limit = config.ground.max_slope_deg
    sizes: dict[Build, tuple[float, float]] = {
        gap: (largest(gap, config, 40), speed * flight + 2 * radius),
        ledge: (largest(ledge, config, 5), apex + radius),
        slope: (limit, limit),
    }
    levels = {
        build.__name__: (build(0.97 * inside, config), build(1.03 * outside, config))
        for build, (inside, outside) in sizes.items()
    }
    return levels | {"door": (door(2.06 * radius, config), door(1.94 * radius, config))}

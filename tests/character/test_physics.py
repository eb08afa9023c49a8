"""Gravity, the tick and the radius, read from Bullet against closed forms."""

import gymnasium as gym
import numpy as np
import pytest
import shapely
from rig import (
    CORNERING,
    JUMP,
    NO_INPUT,
    RAIL_GRIND,
    bullet,
    episode,
    reckless_driver,
    run,
    sandbox,
    stadium,
    started,
    stick,
)

import railgrind

WORLDS = [
    {"gravity": 25.0, "tick_rate": 120, "radius": 0.25},
    {"gravity": 4.0, "tick_rate": 30, "radius": 1.0},
]
pytestmark = pytest.mark.parametrize("physics", WORLDS)


def test_a_jump_rises_as_the_integrator_says(physics):
    gravity, rate, radius = physics.values()
    env = started(sandbox(physics=physics))
    resting = run(env, NO_INPUT, 5, bullet)[-1].position[2]
    assert resting == pytest.approx(radius, abs=1e-4)  # Bullet lets a body sink by 0.01 mm
    heights = [now.position[2] for now in run(env, JUMP, round(5 / gravity * rate), bullet)]
    times = np.arange(1, len(heights) + 1) / rate
    assert heights == pytest.approx(resting + 5 * times - gravity * times * (times + 1 / rate) / 2)


def test_running_takes_the_same_time(physics):
    env = started(sandbox(physics=physics))
    assert run(env, stick(), physics["tick_rate"], bullet)[-1].speed == pytest.approx(7)
    assert (env.telemetry().time, env.metadata["render_fps"]) == (1, physics["tick_rate"])


def test_a_rail_carries_the_centre_a_radius_above_it(physics):
    env = started(sandbox({"rails": [[(0, 0, 3), (90, 0, 3)]]}, physics=physics))
    heights = [now.position[2] for now in run(env, stick(), physics["tick_rate"], bullet)]
    assert env.telemetry().state == "grind"
    assert heights == pytest.approx([3 + physics["radius"]] * len(heights), abs=1e-6)


def test_a_wall_stops_the_centre_a_radius_short(physics):
    env = started(
        sandbox({"circuit": stadium()}, physics=physics), position=(50, 0, physics["radius"])
    )
    y = run(env, stick(np.pi / 2), 3 * physics["tick_rate"], bullet)[-1].position[1]
    assert y == pytest.approx(2 - physics["radius"], abs=0.02)


def test_a_larger_body_starts_clear_of_its_platform(physics):
    env = gym.make(RAIL_GRIND, config={"physics": physics}).unwrapped
    env.reset(seed=0)
    assert env.telemetry().position[2] == max(physics["radius"], 0.5)


def test_the_server_the_driver_and_the_optimum_follow(physics):
    course, config = (
        railgrind.Course(circuit={"points": stadium(40, 12), "width": 7}),
        {"physics": physics},
    )
    env = railgrind.ServerValidation(gym.make(CORNERING, course=course, config=config))
    _, info = episode(env, railgrind.scripted_policy(CORNERING, config))
    assert (info["outcome"], info["wall_hits"], info["episode_violations"]) == ("finished", 0, 0)
    lap = railgrind.optimal_lap(course, config)
    assert 0.6 * info["time"] < lap.time < info["time"]
    walls = shapely.MultiLineString(course.circuit.walls)
    nearest = shapely.distance(walls, shapely.points(lap.line)).min()
    assert nearest == pytest.approx(physics["radius"], abs=0.01)
    _, info = episode(env, reckless_driver(CORNERING))
    assert info["episode_violations"] == 0

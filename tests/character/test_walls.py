"""Walls: contact, hits, tight corners and crossings."""

import math

import gymnasium as gym
import numpy as np
import pybullet
import pytest
import shapely
from rig import (
    DT,
    NO_INPUT,
    SANDBOX,
    bullet,
    figure_of_eight,
    ring,
    run,
    run_until,
    sandbox,
    stadium,
    started,
    stick,
)

import railgrind

STRAIGHT = {"circuit": {"points": stadium(), "width": 4}}  # walls at y = ±2 for x in 0..120
SQUARE = [(x, 0) for x in range(20)] + [(20, y) for y in range(20)]
SQUARE += [(20 - x, 20 - y) for x, y in SQUARE]


@pytest.mark.parametrize("angle", [0.05, 0.4, -1.0, math.pi / 2])
def test_a_wall_takes_the_speed_across_it_and_nothing_else(angle):
    env = started(sandbox(STRAIGHT), position=(40, 0, 0.5), yaw=angle, speed=15.4)
    run_until(env, stick(angle, sprint=True), lambda now: now.wall_hits)
    (after,) = run(env, stick(angle, sprint=True), 1, bullet)
    assert after.velocity == pytest.approx([15.4 * math.cos(angle), 0, 0], abs=1e-6)
    assert after.position[1:] == pytest.approx([math.copysign(1.5, angle), 0.5], abs=1e-4)
    assert (after.yaw, *after.spin) == pytest.approx((angle, 0, 0, 0), abs=1e-9)


@pytest.mark.parametrize(("side", "radius"), [(1, 18.5), (-1, 21.5)])
def test_sliding_along_a_curved_wall_gives_no_hop_and_no_kick(side, radius):
    def into_wall(env):
        x, y, _ = env.telemetry().position
        return stick(math.atan2(y, x) + math.pi / 2 + side * 0.2, sprint=True)

    env = sandbox({"circuit": {"points": ring(20)[:, :2], "width": 4}})
    started(env, position=(radius + side * 0.1, 0, 0.5), yaw=math.pi / 2 + side * 0.2, speed=9)
    path = run(env, into_wall, 400, bullet)[10:]
    assert env.telemetry().wall_hits == 1
    assert [now.position[2] for now in path] == pytest.approx([0.5] * 390, abs=1e-4)
    # A contact is seen after the tick that begins it, so the body dips in by a tick's travel.
    dip = 15.4 * math.sin(0.2) * DT
    assert [math.hypot(*now.position[:2]) for now in path] == pytest.approx([radius] * 390, abs=dip)
    assert np.diff([now.speed for now in path]).max() <= 7 * DT + 1e-9
    assert min(now.speed for now in path) > 2


def test_a_hit_is_the_start_of_a_contact():
    env = started(sandbox(STRAIGHT, action_repeat=120), position=(30, 0, 0.5))
    assert run(env, stick(1.0), 1)[0].wall_hits == 1
    assert run(env, stick(1.0), 1)[0].wall_hits == 1
    assert run(env, stick(-1.0), 2)[-1].wall_hits == 2


def test_passing_a_millimetre_from_a_wall_is_no_hit():
    env = started(sandbox(STRAIGHT, action_repeat=120), position=(30, 1.499, 0.5), yaw=0, speed=9)
    assert run(env, stick(), 1)[0].wall_hits == 0


@pytest.mark.parametrize("speed", [15.4, 29.9])
def test_no_wall_is_tunnelled(speed):
    env = sandbox(STRAIGHT, action_repeat=20, gait={"run_speed": speed, "acceleration": math.inf})
    for angle in (math.pi / 2, 0.7, -2.0):
        for offset in np.linspace(0, 0.5, 20):
            started(env, position=(60, offset, 0.5), yaw=angle, speed=speed)
            (after,) = run(env, stick(angle), 1)
            assert (abs(after.position[1]), after.wall_hits) == pytest.approx((1.5, 1), abs=1e-4)


def test_no_jump_from_the_ground_clears_a_wall_but_a_high_flight_does():
    env = sandbox(STRAIGHT, action_repeat=10)
    for y in np.linspace(-1.4, 1.4, 8):
        started(env, position=(60, y, 0.5), yaw=math.pi / 2, speed=4)
        assert max(now.position[1] for now in run(env, stick(1.57, jump=True), 12)) < 1.6
    started(env, position=(60, 0, 2.7), yaw=math.pi / 2, speed=18)
    assert run(env, NO_INPUT, 3)[-1].position[1] == pytest.approx(9)


@pytest.mark.parametrize(
    "circuit",
    [
        {"points": SQUARE, "width": 6},
        {"points": stadium(20, 1.5), "width": 2.8},
        {"points": stadium(20, 1.0), "width": 5},
        {"points": figure_of_eight(15), "width": 4},
    ],
    ids=["square", "hairpins", "merged", "crossing"],
)
def test_walls_hold_where_edges_fold_or_cross(circuit):
    course = railgrind.Course(circuit=circuit)
    line, half = shapely.LinearRing(course.circuit.track.centre), circuit["width"] / 2
    for outline in course.circuit.walls:
        assert shapely.distance(line, shapely.points(outline)) == pytest.approx(half, abs=0.15)

    envs = gym.make_vec(SANDBOX, 8, course=course, controls="stick", action_repeat=12)
    envs.reset(seed=0, options={"speed": 12})
    rng, places = np.random.default_rng(0), []
    for _ in range(8):
        actions = np.array([stick(angle, sprint=True) for angle in rng.uniform(-3, 3, 8)])
        for _ in range(10):
            *_, infos = envs.step(actions)
            places += [envs.unwrapped.telemetry(index).position for index in range(8)]
    assert infos["wall_hits"].min() > 0
    assert shapely.distance(line, shapely.points(places)).max() < half - 0.2
    assert np.array(places)[:, 2] == pytest.approx(0.5, abs=1e-4)


def test_users_rays_meet_the_walls():
    env = started(sandbox(STRAIGHT))
    starts, ends = [(60, 0, 1), (60, 0, 2.1)], [(60, 9, 1), (60, 9, 2.1)]
    low, high = pybullet.rayTestBatch(starts, ends, physicsClientId=env.client_id)
    assert low[3] == pytest.approx((60, 2, 1), abs=1e-3)
    assert high[0] == -1


def test_users_rays_meet_long_walls_in_meshes_that_macos_allows(monkeypatch):
    create, sizes = pybullet.createCollisionShape, []

    def counting(*arguments, **keywords):
        sizes.append(len(keywords.get("vertices", ())))
        return create(*arguments, **keywords)

    monkeypatch.setattr(pybullet, "createCollisionShape", counting)
    env = started(sandbox({"circuit": stadium(straight=2000)}))
    for x in range(5, 2000, 50):
        (hit,) = pybullet.rayTest((x, 60, 1), (x, 70, 1), physicsClientId=env.client_id)
        assert hit[3][1] == pytest.approx(62, abs=0.01)
    assert max(sizes) <= 8192 < sum(sizes) / 4

"""The ground law on slopes, steps and edges, read from Bullet against closed forms."""

import math

import numpy as np
import pybullet
import pytest
from oracles.terrain import incline, profile, scattered, triangulated
from rig import JUMP, NO_INPUT, bullet, run, run_until, sandbox, started, stick

WORLDS = [
    {"gravity": 9.8, "tick_rate": 60, "radius": 0.5},
    {"gravity": 54.9, "tick_rate": 120, "radius": 0.25},
    {"gravity": 4.0, "tick_rate": 30, "radius": 1.0},
]
RUN_SPEED = 11.76
in_each_world = pytest.mark.parametrize("physics", WORLDS)
of_each_kind = pytest.mark.parametrize("kind", ["mesh", "platform"])


def on_incline(degrees, physics, kind="mesh", yaw=0.0):
    """An env with the body at rest over the origin, and the slope's normal."""
    angle = math.radians(degrees)
    env = sandbox(incline(degrees, kind), physics=physics)
    started(env, position=(0, 0, physics["radius"] / math.cos(angle)), yaw=yaw, camera_yaw=yaw)
    return env, np.array([-math.sin(angle), 0, math.cos(angle)])


def ledge(height, start=20.0, length=200.0):
    return {"position": (start + length / 2, 0, height / 2), "size": (length, 40, height)}


def run_past(env, x, action=None):
    return run_until(env, stick() if action is None else action, lambda now: now.position[0] > x)


@in_each_world
@of_each_kind
@pytest.mark.parametrize(("degrees", "yaw"), [(30, 0), (-45, 0), (49, 1.0), (20, math.pi / 2)])
def test_a_slope_neither_speeds_nor_slows_the_run(physics, kind, degrees, yaw):
    env, normal = on_incline(degrees, physics, kind, yaw)
    rate = physics["tick_rate"]
    readings = run(env, stick(), 3 * rate, bullet)
    positions = np.array([now.position for now in readings])
    moves = np.diff(positions, axis=0) * rate
    expected = np.minimum(7 * np.arange(2, 3 * rate + 1) / rate, RUN_SPEED)
    assert np.linalg.norm(moves, axis=1) == pytest.approx(expected, abs=2e-3)
    assert positions @ normal == pytest.approx(physics["radius"], abs=1e-4)
    assert math.atan2(moves[-1, 1], moves[-1, 0]) == pytest.approx(yaw, abs=1e-6)
    now = env.telemetry()
    assert (now.state, now.speed) == ("locomotion", pytest.approx(RUN_SPEED))
    assert now.ground_normal == pytest.approx(normal)
    assert readings[-1].up == pytest.approx((0, 0, 1))


@in_each_world
@of_each_kind
def test_a_body_without_input_stays_on_a_slope(physics, kind):
    env, _ = on_incline(45, physics, kind)
    start = bullet(env).position
    assert {now.state for now in run(env, NO_INPUT, 300)} == {"idle"}
    assert bullet(env).position == pytest.approx(start, abs=1e-4)


@in_each_world
@of_each_kind
def test_a_steeper_slope_is_slid_down_without_friction(physics, kind):
    env, _ = on_incline(60, physics, kind)
    readings = run(env, NO_INPUT, physics["tick_rate"], bullet)
    expected = physics["gravity"] * math.sin(math.radians(60))
    assert env.telemetry().state == "fall"
    assert np.linalg.norm(readings[-1].velocity) == pytest.approx(expected, rel=0.04)


@in_each_world
def test_a_jump_adds_to_the_velocity_in_the_surface(physics):
    env, _ = on_incline(20, physics)
    gravity, rate, _ = physics.values()
    before = run(env, stick(), 2 * rate, bullet)[-1]
    flight = run(env, stick(jump=True), round(8 / gravity * rate), bullet)
    times = np.arange(1, len(flight) + 1) / rate
    expected = before.position + np.outer(times, before.velocity + np.array([0, 0, 5]))
    expected[:, 2] -= gravity * times * (times + 1 / rate) / 2
    assert [now.position for now in flight] == pytest.approx(expected, abs=1e-6)


@in_each_world
def test_the_flight_off_a_ramp_is_a_parabola(physics):
    gravity, rate, radius = physics.values()
    course = profile((-5, 0), (20, 0), (30, 10 * math.tan(0.4)))
    env = started(sandbox(course, physics=physics), position=(0, 0, radius))
    states = [now.state for now in run_until(env, stick(), lambda now: now.state == "fall")]
    assert set(states[:-1]) == {"locomotion"}
    start, flight = bullet(env), run(env, stick(), rate, bullet)
    launch = RUN_SPEED * np.array([math.cos(0.4), 0, math.sin(0.4)])
    assert start.velocity + np.array([0, 0, gravity / rate]) == pytest.approx(launch)
    times = np.arange(1, rate + 1) / rate
    expected = start.position + np.outer(times, start.velocity)
    expected[:, 2] -= gravity * times * (times + 1 / rate) / 2
    assert [now.position for now in flight] == pytest.approx(expected)


@pytest.mark.parametrize(("degrees", "flies"), [(5, False), (11.9, False), (12.1, True)])
def test_only_a_gentle_edge_is_followed(degrees, flies):
    course = profile((-5, 0), (20, 0), (120, -100 * math.tan(math.radians(degrees))))
    readings = run_past(started(sandbox(course), position=(0, 0, 0.5)), 60)
    assert ("fall" in {now.state for now in readings}) == flies
    assert readings[-1].speed == pytest.approx(RUN_SPEED)


def test_a_concave_edge_keeps_the_speed():
    course = profile((-5, 0), (20, 0), (40, 20))
    readings = run_past(started(sandbox(course), position=(0, 0, 0.5), speed=RUN_SPEED), 35)
    assert [now.speed for now in readings] == pytest.approx([RUN_SPEED] * len(readings))
    assert {now.state for now in readings} == {"locomotion"}


def test_hopping_downhill_gains_nothing():
    env, _ = on_incline(-30, WORLDS[0])
    readings = run(env, stick(jump=True), 900)
    on_foot = [now.speed for now in readings if now.state == "locomotion"]
    assert len(on_foot) > 50
    assert len(readings) - len(on_foot) > 500
    assert max(on_foot) <= RUN_SPEED + 1e-6


@in_each_world
@pytest.mark.parametrize("height", [0.02, 0.2, 0.3])
@pytest.mark.parametrize("yaw", [0.0, 0.6])
def test_a_kerb_is_stepped_onto_with_no_launch_and_no_loss(physics, height, yaw):
    env = sandbox({"platforms": [ledge(height)]}, physics=physics)
    readings = run_past(started(env, speed=RUN_SPEED, yaw=yaw, camera_yaw=yaw), 25)
    heights = [now.position[2] - physics["radius"] for now in readings]
    assert (max(heights), heights[-1]) == pytest.approx((height, height), abs=1e-4)
    assert [now.speed for now in readings] == pytest.approx([RUN_SPEED] * len(readings))
    assert {now.state for now in readings} == {"locomotion"}


@in_each_world
@pytest.mark.parametrize("height", [0.31, 0.45, 3.0])
def test_a_higher_ledge_is_a_wall(physics, height):
    env = started(sandbox({"platforms": [ledge(height)]}, physics=physics), speed=RUN_SPEED)
    readings = run(env, stick(), 4 * physics["tick_rate"])
    assert max(now.position[2] for now in readings) == pytest.approx(physics["radius"], abs=1e-3)
    assert 20 - physics["radius"] - 1e-3 < readings[-1].position[0] < 20
    assert readings[-1].wall_hits == 0  # the released ids count a circuit's walls alone


def test_stairs_are_run_up_at_full_speed():
    steps = [ledge(0.18 * k, 10 + 0.28 * k) for k in range(1, 21)]
    readings = run_past(started(sandbox({"platforms": steps}), speed=RUN_SPEED), 20)
    assert {now.state for now in readings} == {"locomotion"}
    assert min(now.speed for now in readings) == pytest.approx(RUN_SPEED)
    assert max(now.position[2] for now in readings) == pytest.approx(0.5 + 3.6, abs=1e-4)


@pytest.mark.parametrize("width", [0.3, 0.7, 0.95])
def test_a_body_in_a_slot_is_supported_and_can_jump_out(width):
    sides = [{"position": (0, side * (5 + width / 2), 1), "size": (60, 10, 2)} for side in (-1, 1)]
    env = started(sandbox({"platforms": sides}), position=(0, 0, 3))
    resting = run(env, NO_INPUT, 90)[-1]
    assert resting.state == "idle"
    assert resting.position[2] == pytest.approx(2 + math.sqrt(0.25 - width**2 / 4), abs=5e-3)
    assert run(env, stick(), 60)[-1].speed == pytest.approx(7)
    assert max(now.position[2] for now in run(env, JUMP, 40)) > 3.3


@in_each_world
def test_a_floor_of_random_triangles_or_platforms_gives_the_same_run_as_the_plane(physics):
    rng = np.random.default_rng(0)
    mesh = triangulated(scattered(rng, 20_000, 150), lambda x, y: 0)
    tiles = [
        {"position": (6 * x - 90, 6 * y - 90, -0.5), "size": (6, 6, 1)}
        for x, y in np.ndindex(30, 30)
    ]
    actions = [stick(*rng.uniform((-2, 0.3), (2, 1)), *rng.random(2) < 0.3) for _ in range(16)]
    paths = []
    for course in ({}, {"ground": False, "meshes": [mesh]}, {"ground": False, "platforms": tiles}):
        env = started(sandbox(course, physics=physics), position=(0, 0, physics["radius"]))
        held = physics["tick_rate"] // 2
        paths.append([now.position for action in actions for now in run(env, action, held)])
    assert np.ptp(paths[0], axis=0).min() > 0.15
    assert np.abs(np.subtract(paths[1:], paths[0])).max() < 1e-3


FAST = {"gait": {"run_speed": 100, "sprint_speed": 100, "acceleration": math.inf}}
SHEET = {"vertices": [(30, -90, -9), (30, 90, -9), (30, 0, 90)], "faces": [(0, 1, 2)]}
PANE = {"position": (30, 0, 0), "size": (0.01, 180, 90)}


@pytest.mark.parametrize("physics", [*WORLDS, {"tick_rate": 20, "radius": 0.1}])
@pytest.mark.parametrize("course", [{"meshes": [SHEET]}, {"platforms": [PANE]}])
@pytest.mark.parametrize("jump", [False, True])
def test_no_speed_passes_through_a_thin_wall(physics, course, jump):
    env = sandbox(course, physics=physics, **FAST)
    for x in np.linspace(20, 25, 7):
        started(env, position=(x, 0, physics["radius"]), speed=100)
        reached = max(now.position[0] for now in run(env, stick(jump=jump), 20))
        assert 29.99 - physics["radius"] < reached < 30


@pytest.mark.parametrize("course", [{}, profile((-9, 0), (9, 0))])
def test_no_fall_passes_through_the_ground(course):
    env = sandbox(course, physics={"gravity": 200, "tick_rate": 20, "radius": 0.1})
    for height in np.linspace(40, 60, 7):
        readings = run(started(env, position=(0, 0, height)), NO_INPUT, 25)
        assert min(now.velocity[2] for now in readings) < -100
        assert min(now.position[2] for now in readings) > 0
        assert readings[-1].state == "idle"


def test_a_snapshot_on_a_slope_replays_exactly():
    env = started(sandbox(profile((-5, 0), (5, 0), (15, 4), (16, 0), (90, -9))), position=(0, 0, 1))
    run(env, stick(), 100)
    assert env.telemetry().ground_normal[2] < 1
    snapshot = env.snapshot()
    first = run(env, stick(0.2), 200)
    env.restore(snapshot)
    assert run(env, stick(0.2), 200) == first


def test_a_users_own_ball_rolls_down_a_mesh():
    env, _ = on_incline(20, WORLDS[0])
    here = {"physicsClientId": env.client_id}
    shape = pybullet.createCollisionShape(pybullet.GEOM_SPHERE, 0.3, **here)
    ball = pybullet.createMultiBody(1, shape, basePosition=(0, 5, 0.4), **here)
    run(env, NO_INPUT, 120)
    x, _, z = pybullet.getBasePositionAndOrientation(ball, **here)[0]
    assert x < -2
    assert z - x * math.tan(math.radians(20)) == pytest.approx(0.32, abs=0.05)

"""The ground laws against closed forms, read from Bullet."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rig import DT, NO_INPUT, bullet, run, sandbox, started, stick


def off_facing(angle, magnitude=1.0, sprint=False):
    return lambda env: stick(bullet(env).yaw + angle, magnitude, sprint)


@pytest.mark.parametrize(
    ("speed", "turning", "radius"),
    [
        (4.2, {}, 2.31),
        (15.4, {}, 20.8),
        (10.0, {"base_rate": 2.5, "speed_decay": 0.1}, 8.0),
        (9.0, {"base_rate": 3.0, "speed_decay": 0.0}, 3.0),
    ],
)
@pytest.mark.parametrize("side", [1, -1])
def test_tightest_circle(speed, turning, radius, side):
    env = sandbox(turning=turning | {"brake_sensitivity": 0}, gait={"run_speed": speed})
    path = run(started(env, speed=speed), off_facing(side * 1.0), 150, bullet)
    x, y, _ = np.transpose([reading.position for reading in path])
    # x² + y² = 2ax + 2by + c is linear in the centre (a, b).
    (a, b, _), *_ = np.linalg.lstsq(np.column_stack([2 * x, 2 * y, np.ones_like(x)]), x**2 + y**2)
    assert np.hypot(x - a, y - b) == pytest.approx(radius, rel=1e-3)
    assert b == pytest.approx(side * radius, rel=2e-3)


@pytest.mark.parametrize(
    ("speed", "magnitude", "judged"), [(0, 1, 0.5), (5, 1, 5.5), (5, 0.1, 5), (15, 1, 15)]
)
def test_turn_cap_is_taken_at_the_higher_of_old_and_new_speed(speed, magnitude, judged):
    env = started(sandbox(gait={"acceleration": 30}), speed=speed)
    (after,) = run(env, stick(0.2, magnitude), 1, bullet)
    assert after.spin == pytest.approx([0, 0, 4 / (1 + 0.286 * judged)], abs=1e-9)
    assert after.yaw == pytest.approx(after.spin[2] * DT)


def test_small_turn_stops_at_the_input():
    path = run(started(sandbox(), speed=5), stick(0.01), 5, bullet)
    assert [reading.yaw for reading in path] == pytest.approx([0.01] * 5)


@pytest.mark.parametrize(("sensitivity", "angle"), [(2.5, 0.4), (2.5, -2.0), (0.7, 1.0), (0, 3.0)])
def test_brake_scales_the_target_and_never_compounds(sensitivity, angle):
    env = started(sandbox(turning={"brake_sensitivity": sensitivity}), speed=11.76)
    path = run(env, off_facing(angle), 150, bullet)
    settled = 11.76 / (1 + abs(angle) * sensitivity)
    expected = np.maximum(11.76 - 7 * DT * np.arange(1, 151), settled)
    assert [reading.speed for reading in path] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("gait", "action", "rate", "top"),
    [
        ({}, stick(), 7, 11.76),
        ({}, stick(sprint=True), 7, 15.4),
        ({}, stick(magnitude=0.25, sprint=True), 7, 3.85),
        ({"acceleration": 20, "sprint_speed": 29}, stick(sprint=True), 20, 29),
        ({"acceleration": math.inf, "run_speed": 3}, stick(), math.inf, 3),
    ],
)
def test_acceleration_and_top_speed(gait, action, rate, top):
    path = run(started(sandbox(gait=gait)), action, 160, bullet)
    speeds = np.minimum(rate * DT * np.arange(1, 161), top)
    assert [reading.velocity[0] for reading in path] == pytest.approx(speeds)
    assert path[-1].position == pytest.approx([speeds.sum() * DT, 0, 0.5], abs=1e-4)


@pytest.mark.parametrize("rate", [7, 11, math.inf])
def test_deceleration_without_input(rate):
    path = run(started(sandbox(gait={"deceleration": rate}), speed=10, yaw=2), NO_INPUT, 99, bullet)
    assert [r.speed for r in path] == pytest.approx(
        np.maximum(10 - rate * DT * np.arange(1, 100), 0)
    )
    assert path[-1].yaw == pytest.approx(2)


def test_nothing_damps_a_coasting_body():
    env = started(sandbox(action_repeat=600, gait={"deceleration": 1e-12}), speed=18)
    (after,) = run(env, NO_INPUT, 1, bullet)
    assert (after.speed, after.position[0]) == pytest.approx((18, 180))


@pytest.mark.parametrize("yaw", [0, 0.3, math.pi / 2, math.pi, -2.0])
@pytest.mark.parametrize("right", [0.0, -0.0])
def test_input_straight_behind_turns_left(yaw, right):
    env = started(sandbox(), yaw=yaw, camera_yaw=yaw, speed=3)
    assert run(env, [right, -1, -1, -1], 1, bullet)[0].spin[2] == pytest.approx(4 / (1 + 0.286 * 3))


def test_idle_is_supported_still_and_without_input():
    env = started(sandbox(action_repeat=300))
    assert env.telemetry().state == "idle"
    assert run(env, NO_INPUT, 1)[0].state == "idle"
    assert bullet(env).position == pytest.approx([0, 0, 0.5], abs=1e-4)
    assert run(env, stick(), 1)[0].state == "locomotion"
    assert bullet(env).speed == pytest.approx(11.76)  # Bullet did not put it to sleep
    assert run(env, NO_INPUT, 1)[0].state == "idle"
    assert started(env, speed=1).telemetry().state == "locomotion"
    assert started(env, position=(0, 0, 0.51)).telemetry().state == "fall"


@settings(max_examples=25)
@given(
    base_rate=st.floats(0.5, 40),
    decay=st.floats(0, 1),
    rate=st.floats(1, 100),
    inputs=st.lists(
        st.tuples(st.floats(-4, 4), st.floats(0, 1), st.booleans()), min_size=3, max_size=6
    ),
)
def test_any_input_moves_along_facing_within_the_limits(base_rate, decay, rate, inputs):
    turning = {"base_rate": base_rate, "speed_decay": decay}
    env = sandbox(turning=turning, gait={"acceleration": rate, "deceleration": 2 * rate})
    before = bullet(started(env, speed=6))
    for held in inputs:
        for after in run(env, stick(*held), 8, bullet):
            assert after.velocity[:2] == pytest.approx(after.speed * after.forward[:2], abs=1e-6)
            assert -2 * rate * DT - 1e-9 <= after.speed - before.speed <= rate * DT + 1e-9
            cap = base_rate / (1 + decay * max(before.speed, after.speed))
            assert abs(math.remainder(after.yaw - before.yaw, math.tau)) <= cap * DT + 1e-9
            assert after.speed <= 15.4 + 1e-9
            before = after

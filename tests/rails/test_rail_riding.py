"""Speed, lean, pose and accuracy on a rail."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rig import (
    DT,
    NO_INPUT,
    bullet,
    degrees_between,
    events_of,
    figure_of_eight,
    ring,
    run,
    run_until,
    sandbox,
    stadium,
    started,
    stick,
    vertical_loop,
)


def slope(descent=0.0, yaw=0.0, length=600.0):
    """A straight rail whose tangent sinks by `descent` metres a metre."""
    level = math.sqrt(1 - descent**2)
    way = np.array([level * math.cos(yaw), level * math.sin(yaw), -descent])
    return {"ground": False, "rails": [[(0, 0, 0), length * way]]}


def circle(clockwise, radius=10):
    return {"rails": [{"points": ring(radius, 3, clockwise), "closed": True}]}


@pytest.mark.parametrize(
    ("grind", "action", "stand", "level", "indices"),
    [
        ({}, NO_INPUT, 6, 6, (1, 1)),
        ({}, stick(), 6, 12, (1, 2)),
        ({}, stick(sprint=True), 6, 16, (1, 3)),
        ({}, stick(magnitude=0.29, sprint=True), 6, 6, (1, 1)),
        ({}, stick(math.acos(0.31)), 6, 12, (1, 2)),
        ({}, stick(math.pi, sprint=True), 6, 6, (1, 1)),
        ({"level_smoothing": 100}, stick(), 6, 12, (1, 2)),
        ({"speeds": [2, 3, 5, 9], "stand_index": 2, "fast_index": 4}, stick(), 3, 9, (2, 4)),
    ],
)
def test_base_and_vertical_follow_the_level(grind, action, stand, level, indices):
    env = started(sandbox(slope(), grind=grind), speed=10)
    assert env.telemetry().vertical == 0
    path = run(env, action, 40, lambda env: (bullet(env).velocity[0], env.telemetry().vertical))
    gone = 1 - (1 - min(grind.get("level_smoothing", 4) * DT, 1)) ** np.arange(1, 41)
    speeds, verticals = np.transpose(path)
    assert speeds == pytest.approx(stand + (level - stand) * gone)
    assert verticals == pytest.approx(indices[0] + (indices[1] - indices[0]) * gone)


@pytest.mark.parametrize(
    ("descent", "grind", "terminal", "friction"),
    [
        (0.5, {}, 4.9, 1),
        (-0.3, {}, -2.94, 1),
        (0.5, {"downhill_acceleration": 4, "slope_friction": 0.5}, 4, 0.5),
        (-0.5, {"uphill_deceleration": 30, "slope_friction": 90}, -1 / 6, 90),
    ],
)
def test_slope_brings_boost_to_its_terminal_speed(descent, grind, terminal, friction):
    env = started(sandbox(slope(descent), action_repeat=12, grind=grind))
    assert run(env, NO_INPUT, 1)[0].boost == 0  # no slope acts while mounting
    speeds = [np.linalg.norm(reading.velocity) for reading in run(env, NO_INPUT, 100, bullet)]
    assert speeds == pytest.approx(6 + terminal * (1 - np.exp(-friction * 0.2 * np.arange(1, 101))))


def test_without_friction_boost_grows_evenly():
    env = started(sandbox(slope(0.25), action_repeat=132, grind={"slope_friction": 0}))
    assert run(env, NO_INPUT, 1)[0].boost == pytest.approx(9.8 * 0.25 * 2)


def test_slope_is_taken_in_the_direction_of_travel():
    env = started(sandbox(slope(0.28), action_repeat=600), position=(192, 0, -55.5), yaw=math.pi)
    assert run(env, NO_INPUT, 1)[0].boost == pytest.approx(-9.8 * 0.28, abs=1e-3)


@pytest.mark.parametrize(("entry", "kept"), [(14, 14), (2, 2), (25, 18), (0, 0.5)])
def test_entry_speed_can_be_kept(entry, kept):
    env = sandbox(slope(), action_repeat=12, grind={"keep_entry_speed": True})
    first, second = run(started(env, speed=entry), NO_INPUT, 2, bullet)
    assert first.speed == pytest.approx(kept)
    assert second.speed == pytest.approx(6 + (kept - 6) * math.exp(-0.2))


@pytest.mark.parametrize(
    ("descent", "grind", "limit"),
    [(0.8, {}, 18), (-0.8, {}, 0.5), (0.8, {"max_speed": 9}, 9), (-0.8, {"min_speed": 3}, 3)],
)
def test_boost_itself_is_clamped_so_it_cannot_wind_up(descent, grind, limit):
    env = started(sandbox(slope(descent), action_repeat=600, grind=grind | {"slope_friction": 0}))
    (after,) = run(env, NO_INPUT, 1)
    assert np.linalg.norm(bullet(env).velocity) == pytest.approx(limit)
    assert after.boost == pytest.approx(limit - 6)


@pytest.mark.parametrize(
    ("course", "grind", "lean"),
    [
        (circle(clockwise=True), {}, 0.6),
        (circle(clockwise=False, radius=40), {}, -0.6),
        (circle(clockwise=True), {"curve_look_ahead": 0.1, "curve_lean_angle_deg": 90}, 0.4),
        (circle(clockwise=True), {"curve_look_ahead": 0.2}, 1),
        (circle(clockwise=True), {"curve_look_ahead_metres": 2}, 0.2 / math.radians(30)),
        ({"rails": [[(0, 0, 20), (60, 0, 2), (120, 0, 20)]]}, {}, 0),
        ({"rails": [vertical_loop()]}, {"curve_look_ahead": 0.3}, 0),
    ],
)
def test_lean_follows_the_curve_ahead_across_the_seam_too(course, grind, lean):
    path = run(started(sandbox(course, action_repeat=4, grind=grind)), NO_INPUT, 170)
    leans = [reading.lean for reading in path if reading.state == "grind"]
    assert len(leans) > 100
    assert leans == pytest.approx([lean] * len(leans), abs=1e-3)


def test_lean_changes_side_with_the_direction_of_travel():
    env = started(sandbox(circle(clockwise=True)), yaw=math.pi / 2)
    assert run(env, NO_INPUT, 1)[0].lean == pytest.approx(-0.6, abs=1e-3)


def test_look_ahead_stops_at_an_open_end():
    arc = {"rails": [ring(10, 3, clockwise=True)[:25]]}  # half a turn; 5% of it is 9°
    path = run_until(started(sandbox(arc)), NO_INPUT, lambda now: "exit" in now.events)
    left = [math.degrees(math.atan2(now.position[1], now.position[0])) + 180 for now in path[:-1]]
    assert [now.lean for now in path[:-1]] == pytest.approx(np.minimum(left, 9) / 30, abs=0.01)


def test_horizontal_is_the_inputs_part_to_the_right_of_travel():
    env = started(sandbox(slope(yaw=2.0), grind={"level_smoothing": 60}), camera_yaw=0.5)
    (after,) = run(env, stick(1.5 - math.pi / 6, 0.8), 1)
    assert (after.lean, after.speed, after.camera_yaw) == pytest.approx((0.4, 12, 0.5))
    (after,) = run(env, stick(1.5 + math.pi / 2), 1)
    assert (after.lean, after.speed) == pytest.approx((-1, 6))


def test_horizontal_adds_to_the_curve_and_the_sum_is_clamped():
    env = started(sandbox(circle(clockwise=True), controls="steer"))
    assert run(env, [0.5, 0, -1], 1)[0].lean == pytest.approx(0.1, abs=1e-3)
    assert run(env, [-0.5, 0, -1], 1)[0].lean == 1


def test_with_camera_input_the_stick_is_relative_to_the_rail():
    env = sandbox(circle(clockwise=True), action_repeat=20, grind={"use_camera_input": True})
    path = run(started(env, camera_yaw=1), [-0.2, 0.9, -1, -1], 24)[8:]
    assert [(now.speed, now.lean) for now in path] == [pytest.approx((12, 0.4), abs=1e-3)] * 16
    assert [now.camera_yaw for now in path] == [now.yaw for now in path]


@pytest.mark.parametrize("radius", [1.5, 8])
def test_core_phase_keeps_to_a_vertical_circle(radius):
    points = ring(radius, count=96)[:, [0, 2, 1]]
    grind = {"speeds": [18] * 3, "downhill_acceleration": 0, "uphill_deceleration": 0}
    env = sandbox({"ground": False, "rails": [{"points": points, "closed": True}]}, grind=grind)
    path = run(started(env, position=(0, 0.3, 0.5 - radius), yaw=0), NO_INPUT, 200, bullet)
    for tick, now in enumerate(path[11:], 12):
        angle = 18 * tick * DT / radius
        inward = np.array([-math.sin(angle), 0, math.cos(angle)])
        assert np.linalg.norm(now.position + (radius - 0.5) * inward) < 1e-3
        assert degrees_between(now.up, inward) < 0.5
        assert degrees_between(now.forward, (math.cos(angle), 0, math.sin(angle))) < 0.5
        assert now.velocity * DT == pytest.approx(now.position - path[tick - 2].position, abs=1e-9)


def test_core_phase_keeps_to_a_banked_helix():
    def frame(angle):
        point = np.array([6 * math.cos(angle), 6 * math.sin(angle), -2.5 * angle])
        tangent = np.array([-6 * math.sin(angle), 6 * math.cos(angle), -2.5]) / 6.5
        inward = np.array([-math.cos(angle), -math.sin(angle), 0])
        return point, tangent, math.cos(0.5) * np.cross(tangent, inward) + math.sin(0.5) * inward

    points = [frame(angle)[0] for angle in np.linspace(-1, 12, 200)]
    rail = {"points": points, "roll_deg": [math.degrees(-0.5)] * 200}
    env = sandbox({"ground": False, "rails": [rail]}, "steer")
    started(env, position=(6, 0, 0.5), yaw=math.pi / 2)
    angle = 0.0
    for tick in range(200):
        angle += run(env, [0, 1, -1], 1)[0].speed * DT / 6.5
        now, (point, tangent, up) = bullet(env), frame(angle)
        if tick >= 11:
            assert np.linalg.norm(now.position - point - 0.5 * up) < 1e-3
            assert degrees_between([now.forward, now.up], [tangent, up]).max() < 0.5


def test_a_rail_may_cross_itself():
    points = np.column_stack([figure_of_eight(12), np.full(160, 2.0)])
    events = [{"at": at, "name": f"{at}"} for at in (0.1, 0.4, 0.6, 0.9)]
    env = sandbox({"rails": [{"points": points, "closed": True, "events": events}]}, "steer", 60)
    path = run(started(env), [0, -1, -1], 24)
    assert events_of(path) == ["enter", *["0.1", "0.4", "0.6", "0.9"] * 2]


def test_walls_platforms_and_the_floor_do_not_move_a_grinding_body():
    course = {
        "circuit": {"points": stadium(), "width": 4},
        "rails": [[(50, 0, 0.3), (50, 30, -2.7)]],
        "platforms": [{"position": (50, 8, 0), "size": (4, 4, 4)}],
    }
    env = sandbox(course, action_repeat=4, grind={"downhill_acceleration": 0})
    path = run(started(env, position=(50, 0, 0.8), yaw=1.5), NO_INPUT, 60)[3:]
    velocity = 6 * np.array([0, 30, -3]) / math.hypot(30, 3)
    assert np.allclose([now.velocity for now in path], velocity)
    assert path[-1].wall_hits == 0


@settings(max_examples=15)
@given(
    drift=st.floats(-6, 6),
    slowest=st.floats(0.5, 6),
    fastest=st.floats(6, 25),
    friction=st.floats(0, 3),
    inputs=st.lists(st.tuples(st.floats(-1, 1), st.floats(-1, 1)), min_size=8, max_size=8),
)
def test_any_input_keeps_a_ride_within_its_bounds(drift, slowest, fastest, friction, inputs):
    grind = {"min_speed": slowest, "max_speed": fastest, "slope_friction": friction}
    env = started(sandbox({"rails": [vertical_loop(8, drift)]}, "steer", 5, grind=grind))
    for steer, throttle in inputs:
        for now in run(env, [steer, throttle, -1], 4):
            assert now.state == "grind"
            assert slowest - 1e-9 <= now.speed <= fastest + 1e-9
            assert -1 <= now.lean <= 1 <= now.vertical <= 3
            assert abs(now.tilt) <= math.radians(25)

"""What each kind of action means."""

import math

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from rig import DT, bullet, run, sandbox, started, stick, vertical_loop

AT_ONCE = {"acceleration": math.inf, "deceleration": math.inf}


@pytest.mark.parametrize(("controls", "size"), [("steer", 3), ("stick", 4), ("raw", 4)])
def test_boxes(controls, size):
    assert sandbox(controls=controls).action_space == spaces.Box(-1, 1, (size,), np.float32)


@pytest.mark.parametrize("camera_yaw", [0.0, 2.0])
@pytest.mark.parametrize(
    ("right", "forward", "angle", "speed"),
    [(0, 1, 0, 11.76), (1, 0, -90, 11.76), (-1, 1, 45, 11.76), (0.3, -0.4, -143.1301, 5.88)],
)
def test_stick_is_relative_to_the_camera(camera_yaw, right, forward, angle, speed):
    env = started(sandbox(action_repeat=300), yaw=1, camera_yaw=camera_yaw)
    (after,) = run(env, [right, forward, 0, 0], 1, bullet)
    heading = camera_yaw + math.radians(angle)
    expected = [speed * math.cos(heading), speed * math.sin(heading), 0]
    assert after.velocity == pytest.approx(expected, abs=1e-5)
    assert env.telemetry().camera_yaw == camera_yaw


def test_stick_observation_ends_with_the_camera_as_seen_from_the_body():
    observation, _ = sandbox().reset(options={"yaw": 0.5, "camera_yaw": 2.0})
    assert observation[-2:] == pytest.approx([math.cos(1.5), math.sin(1.5)])


@pytest.mark.parametrize(("value", "held"), [(-1, False), (0, False), (1e-3, True)])
def test_a_button_is_held_above_zero(value, held):
    env = sandbox(gait=AT_ONCE)
    assert run(started(env), [0, 1, value, -1], 1)[0].speed == pytest.approx(
        15.4 if held else 11.76
    )
    assert (run(started(env), [0, 1, -1, value], 1)[0].state == "jump") is held
    assert (run(started(sandbox(controls="steer")), [0, 1, value], 1)[0].state == "jump") is held


def test_a_step_holds_its_input_in_the_world_frame():
    coarse, fine = started(sandbox(action_repeat=12)), started(sandbox())
    for action in (stick(2.0), stick(-1.0, jump=True), stick(0.1, sprint=True)):
        assert run(coarse, action, 3)[-1] == run(fine, action, 36)[-1]


@pytest.mark.parametrize(("throttle", "speed"), [(-1, 0), (-0.5, 3.85), (0, 7.7), (1, 15.4)])
def test_throttle_is_a_share_of_the_sprint(throttle, speed):
    env = started(sandbox(controls="steer", gait=AT_ONCE), speed=5, camera_yaw=1)
    assert run(env, [0, throttle, -1], 1, bullet)[0].velocity[:2] == pytest.approx([speed, 0])


@pytest.mark.parametrize("steer", [1, 0.25, -0.6])
@pytest.mark.parametrize("ticks", [1, 4])
def test_steer_is_a_share_of_the_turn_that_a_step_allows(steer, ticks):
    env = sandbox(controls="steer", action_repeat=ticks, turning={"brake_sensitivity": 0})
    (after,) = run(started(env, speed=7.7, yaw=1), [steer, 0, -1], 1, bullet)
    assert after.yaw - 1 == pytest.approx(steer * 4 / (1 + 0.286 * 7.7) * ticks * DT)


def test_steering_works_at_full_brake():
    (after,) = run(started(sandbox(controls="steer")), [1, -1, -1], 1, bullet)
    assert (after.spin[2], after.speed) == pytest.approx((4, 0), abs=1e-4)


@pytest.mark.parametrize(("throttle", "speed"), [(-0.4, 6), (-0.3, 12), (0.3, 12), (0.4, 16)])
def test_throttle_alone_picks_the_level_through_a_loop(throttle, speed):
    grind = {"level_smoothing": 60, "downhill_acceleration": 0, "uphill_deceleration": 0}
    env = started(sandbox({"rails": [vertical_loop()]}, "steer", 4, grind=grind))
    speeds = [reading.speed for reading in run(env, [1, throttle, -1], int(15 * 48 / speed))]
    assert speeds == pytest.approx([speed] * len(speeds))


def test_discrete_actions_are_steer_actions():
    discrete, steer = sandbox(controls="discrete"), sandbox(controls="steer")
    meanings = [(s, throttle, -1) for throttle in (-1, 0, 1) for s in (-1, -1 / 3, 0, 1 / 3, 1)]
    meanings += [(0, throttle, 1) for throttle in (-1, 0, 1)]
    assert discrete.action_space == spaces.Discrete(len(meanings))
    for number, meaning in enumerate(meanings):
        expected = run(started(steer, speed=7.5), meaning, 3)
        assert run(started(discrete, speed=7.5), number, 3) == expected


def test_raw_is_the_velocity_command_in_the_new_facing():
    env = started(sandbox(controls="raw"), position=(0, 0, 5), yaw=1)
    (after,) = run(env, [0.4, -0.2, 0.3, 0.5], 1, bullet)
    level = (10 - 2j) * np.exp(1j * (1 + 2 * DT))
    assert after.velocity == pytest.approx([level.real, level.imag, 3 - 9.8 * DT])
    assert after.spin == pytest.approx([0, 0, 2])


@pytest.mark.parametrize("controls", ["steer", "stick", "raw"])
def test_actions_out_of_range_are_clipped(controls):
    env = sandbox(controls=controls)
    wild = np.array([7.0, 1e30, -3.0, -2.0])[: env.action_space.shape[0]]
    assert run(started(env), wild, 9) == run(started(env), wild.clip(-1, 1), 9)


def test_a_multi_discrete_action_is_a_steer_action():
    chosen, steered = (
        gym.make("railgrind/Cornering-v0", controls=name) for name in ("multi_discrete", "steer")
    )
    for env in (chosen, steered):
        env.reset(seed=0)
    for choices, action in [((6, 2, 0), (1, 1, -1)), ((3, 1, 1), (0, 0, 1)), ((0, 0, 0), [-1] * 3)]:
        for _ in range(8):
            assert (chosen.step(np.array(choices))[0] == steered.step(action)[0]).all()
    for bad in [(7, 0, 0), (0, 0, 2), (0.5, 0, 0), (-1, 0, 0)]:
        with pytest.raises(ValueError, match="whole numbers from 0 up to 6, 2, 1"):
            chosen.step(bad)

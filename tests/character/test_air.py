"""Jumping, falling, landing and righting."""

import math

import numpy as np
import pytest
from rig import (
    DT,
    GRAVITY,
    JUMP,
    NO_INPUT,
    bullet,
    degrees_between,
    run,
    run_until,
    sandbox,
    started,
    stick,
)


def flight(height, rise, ticks):
    """Heights after each tick. Bullet takes gravity off the velocity first, then moves."""
    times = DT * np.arange(1, ticks + 1)
    return height + rise * times - GRAVITY * times * (times + DT) / 2


@pytest.mark.parametrize("push", [5.0, 3.0, 8.5])
def test_jump_arc_keeps_the_horizontal_speed(push):
    env = started(sandbox(jump={"speed": push}), speed=9)
    ticks = int(2 * push / GRAVITY / DT) - 2
    path = run(env, JUMP, 1, bullet) + run(env, stick(sprint=True), ticks - 1, bullet)
    assert [reading.position[2] for reading in path] == pytest.approx(flight(0.5, push, ticks))
    assert [reading.speed for reading in path] == pytest.approx([9] * ticks)


def test_free_fall_is_neither_damped_nor_clamped():
    env = started(sandbox({"ground": False}, action_repeat=450), speed=18)
    after = run(env, NO_INPUT, 2, bullet)[-1]
    assert after.velocity == pytest.approx([18, 0, -15 * GRAVITY])
    assert after.position == pytest.approx([270, 0, flight(0.5, 0, 900)[-1]])


@pytest.mark.parametrize("push", [5.0, 2.0])
def test_jump_becomes_fall_at_the_top_and_lands_without_a_bounce(push):
    env = started(sandbox(jump={"speed": push}))
    path = run(env, JUMP, 1) + run(env, NO_INPUT, 90)
    states = [reading.state for reading in path]
    assert list(dict.fromkeys(states)) == ["jump", "fall", "idle"]
    assert states.count("jump") == math.ceil(push / GRAVITY / DT)
    assert [r.position[2] for r in path if r.state == "idle"] == pytest.approx(
        [0.5] * states.count("idle"), abs=1e-4
    )


def test_a_ceiling_ends_the_jump_early():
    env = started(sandbox({"platforms": [{"position": (0, 0, 2), "size": (9, 9, 1)}]}))
    path = run(env, JUMP, 1) + run_until(env, NO_INPUT, lambda now: now.state == "fall")
    assert len(path) < 12
    assert path[-1].position[2] == pytest.approx(1.0, abs=0.01)


def test_jump_speed_zero_turns_jumping_off():
    path = run(started(sandbox(jump={"speed": 0})), stick(jump=True), 30)
    assert {reading.state for reading in path} == {"locomotion"}
    assert path[-1].speed == pytest.approx(3.5)


@pytest.mark.parametrize("share", [0.5, 0.2, 0.0])
def test_heading_and_facing_turn_together_in_the_air(share):
    env = started(sandbox(jump={"air_control": share}), position=(0, 0, 50), speed=10)
    after = run(env, stick(-2.5), 60, bullet)[-1]
    yaw = -share * 4 / (1 + 0.286 * 10)
    assert after.yaw == pytest.approx(yaw)
    assert after.velocity == pytest.approx([10 * math.cos(yaw), 10 * math.sin(yaw), -GRAVITY])


@pytest.mark.parametrize(("wait", "ticks"), [(0.2, 12), (0.5, 30), (0.0, 0)])
def test_the_next_jump_waits_after_a_landing_but_not_after_a_reset(wait, ticks):
    env = started(sandbox(jump={"ground_time": wait}))
    assert run(env, JUMP, 1)[0].state == "jump"
    run_until(env, JUMP, lambda now: now.state == "fall")
    path = run_until(env, JUMP, lambda now: now.state == "jump")
    assert [reading.state for reading in path].count("idle") == ticks


def test_speed_above_the_gait_is_shed_after_landing():
    env = started(sandbox(gait={"deceleration": 5}), position=(0, 0, 2), speed=18)
    *airborne, _ = run_until(env, stick(), lambda now: now.state == "locomotion")
    assert airborne[-1].speed == pytest.approx(18)
    speeds = [reading.speed for reading in run(env, stick(), 90, bullet)]
    assert speeds == pytest.approx(np.maximum(18 - 5 * DT * np.arange(2, 92), 11.76))


def test_hopping_cannot_keep_a_rails_speed():
    env = started(sandbox(action_repeat=240), speed=18)
    assert run(env, stick(sprint=True, jump=True), 1)[0].speed == pytest.approx(15.4)


@pytest.mark.parametrize("roll", [180, 90, -45])
@pytest.mark.parametrize("rise", [0, 8, -30])
def test_the_body_rights_itself_within_half_a_second(roll, rise):
    rail = {"points": [(0, 0, 90), (3, 4, 90 + rise)], "roll_deg": [roll, roll]}
    env = started(sandbox({"rails": [rail]}))
    run_until(env, NO_INPUT, lambda now: "exit" in now.events)
    assert degrees_between(bullet(env).up, (0, 0, 1)) > 30
    after = run(env, NO_INPUT, 29, bullet)[-1]
    assert after.up == pytest.approx([0, 0, 1], abs=1e-9)
    assert after.yaw == pytest.approx(math.atan2(4, 3))


def test_platforms_carry_the_body_over_their_seams_and_not_past_their_edge():
    boxes = [{"position": (10 * k, 0, 2.5), "size": (10, 8, 1)} for k in range(3)]
    env = sandbox({"ground": False, "platforms": boxes})
    started(env, position=(0.1, 0.3, 3.5), speed=11.76)  # a tick ends right on the first seam
    *carried, _ = run_until(env, stick(), lambda now: now.position[0] > 25)
    assert [reading.speed for reading in carried] == pytest.approx([11.76] * len(carried), abs=1e-3)
    assert [r.position[2] for r in carried] == pytest.approx([3.5] * len(carried), abs=3e-3)
    assert carried[-1].state == "locomotion"
    assert run(env, stick(), 30)[-1].position[2] < 2.5


def test_a_jump_lands_on_a_platform_and_a_run_is_stopped_by_it():
    env = sandbox({"platforms": [{"position": (25, 0, 0.4), "size": (40, 9, 0.8)}]}, "stick", 90)
    (landed,) = run(started(env, speed=8), stick(jump=True, magnitude=0), 1)
    assert landed.position[0] > 5
    assert landed.position[2] >= 1.3 - 1e-4
    (stopped,) = run(started(env, speed=8), stick(), 1)
    assert stopped.position == pytest.approx((4.5, 0, 0.5), abs=0.01)

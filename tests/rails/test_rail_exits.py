"""Ends, events and jumps."""

import math

import numpy as np
import pytest
from rig import (
    DT,
    GRAVITY,
    JUMP,
    NO_INPUT,
    bullet,
    events_of,
    ring,
    run,
    run_until,
    sandbox,
    started,
    stick,
)

ONE_TICK_OF_GRAVITY = np.array([0, 0, -GRAVITY * DT])
TANGENT = np.array([0.48, 0.64, -0.6])
RAIL_UP = np.array([0.36, 0.48, 0.8])


def has_left(now):
    return "exit" in now.events


def descent(**options):
    return {"ground": False, "rails": [{"points": [(0, 0, 0), 200 * TANGENT], **options}]}


def circle(*events):
    return {"rails": [{"points": ring(5, 9), "closed": True, "events": events}]}


@pytest.mark.parametrize("events", [[], [{"at": 0.9, "name": "gap", "exit": True}]])
def test_momentum_is_carried_out_once(events):
    env = started(sandbox(descent(events=events), grind={"slope_friction": 2}))
    left = run_until(env, stick(0.9), has_left)[-1]
    assert (left.state, left.rail, left.boost, left.lean, left.vertical) == ("fall", None, 0, 0, 0)
    carried = (12 + 9.8 * 0.6 / 2) * TANGENT
    assert bullet(env).velocity == pytest.approx(carried + ONE_TICK_OF_GRAVITY)
    assert np.dot(left.position, TANGENT) == pytest.approx(180 if events else 200, abs=0.26)
    assert run(env, NO_INPUT, 9, bullet)[-1].velocity == pytest.approx(
        carried + 10 * ONE_TICK_OF_GRAVITY
    )


@pytest.mark.parametrize("push", [5, 2])
@pytest.mark.parametrize(("roll", "up"), [(0, RAIL_UP), (180, -RAIL_UP), (90, (0.8, -0.6, 0))])
def test_a_jump_adds_its_speed_along_rail_up(push, roll, up):
    course, grind = descent(roll_deg=[roll, roll]), {"slope_friction": 60}
    env = started(sandbox(course, jump={"speed": push}, grind=grind))
    run(env, NO_INPUT, 40)
    (left,) = run(env, JUMP, 1)
    assert (left.state, left.events) == ("jump", ("exit",))
    expected = (6 + 9.8 * 0.6 / 60) * TANGENT + push * np.array(up) + ONE_TICK_OF_GRAVITY
    assert bullet(env).velocity == pytest.approx(expected)
    # Gravity never stops a body that jumped sideways or down, so there the time limit decides.
    path = run_until(env, NO_INPUT, lambda now: now.state != "jump")
    assert len(path) == math.ceil(push / GRAVITY / DT)


def test_a_jump_waits_for_the_core_phase():
    assert len(run_until(started(sandbox(descent())), JUMP, has_left)) == 13


def test_a_rail_may_forbid_jumping_off():
    env = started(sandbox(descent(jump_off=False), action_repeat=120))
    assert run(env, JUMP, 1)[0].events == ("enter",)


@pytest.mark.parametrize("way", [1, -1])
def test_a_closed_rail_never_ends_and_reports_each_event_once_a_lap(way):
    marks = {"a": 0.0, "b": 0.001, "c": 0.3, "d": 0.999}
    env = sandbox(circle(*({"at": at, "name": name} for name, at in marks.items())), "steer", 60)
    started(env, position=(-5, 0, 9.5), yaw=-way * math.pi / 2)
    lap = list("dabc" if way > 0 else "cbad")
    assert events_of(run(env, [0, -1, -1], 16)) == ["enter", *lap * 3]


def test_events_at_both_ends_of_an_open_rail_are_reported():
    events = [{"at": 1, "name": "last"}, {"at": 0, "name": "first"}]
    env = sandbox({"rails": [{"points": [(0, 0, 0.3), (9, 0, 0.3)], "events": events}]}, "stick", 9)
    for x, yaw, names in ((-2, 0, ["first", "last"]), (11, math.pi, ["last", "first"])):
        started(env, position=(x, 0, 0.5), yaw=yaw, speed=5)
        assert events_of(run_until(env, NO_INPUT, has_left)) == ["enter", *names, "exit"]


@pytest.mark.parametrize("at", [0, 1, 0.002, 0.998, 0.3])
@pytest.mark.parametrize("way", [1, -1])
def test_no_exit_event_is_missed_at_top_speed(at, way):
    course = circle(
        {"at": at, "name": "gap", "exit": True}, {"at": (at + way * 1e-3) % 1, "name": "beyond"}
    )
    env = sandbox(course, action_repeat=60, grind={"speeds": [29] * 3, "max_speed": 29})
    for angle in np.linspace(3.0, 3.1, 8):
        position = (5 * math.cos(angle), 5 * math.sin(angle), 9.5)
        started(env, position=position, yaw=angle + way * math.pi / 2)
        (after,) = run(env, NO_INPUT, 1)
        assert after.events == ("enter", "gap", "exit")
        assert after.speed == pytest.approx(29)
        heading = np.array(after.velocity[:2]) / 29
        leaving = way * np.array([-math.sin(at * math.tau), math.cos(at * math.tau)])
        assert heading == pytest.approx(leaving, abs=1e-3)


@pytest.mark.parametrize(
    ("events", "jump"),
    [([], False), ([{"at": 0.1, "name": "gap", "exit": True}], False), ([], True)],
)
def test_the_camera_is_restored_on_every_exit(events, jump):
    env = sandbox(descent(events=events), "stick", 4, grind={"use_camera_input": True})
    *riding, left = run_until(started(env, camera_yaw=-1), stick(jump=jump), has_left)
    assert riding[-1].camera_yaw == pytest.approx(math.atan2(4, 3))
    assert left.camera_yaw == -1
    assert run(env, stick(), 1)[0].yaw_rate < 0  # forward is the old camera's again

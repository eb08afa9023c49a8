"""Capture, mounting and re-entry."""

import math

import numpy as np
import pytest
from rig import DT, JUMP, NO_INPUT, bullet, events_of, run, run_until, sandbox, started, stick

LINE = [(0, 0, 0.3), (100, 0, 0.3)]


def line(**options):
    return {"rails": [{"points": LINE, **options}]}


@pytest.mark.parametrize("radius", [1.0, 0.4, 3.0])
def test_feet_within_the_search_radius_are_captured_without_input(radius):
    env = sandbox(line(search_radius=radius))
    for distance, rail in ((radius - 0.002, 0), (radius + 0.002, None)):
        started(env, position=(50.1, math.sqrt(distance**2 - 0.3**2), 0.5))
        assert run(env, NO_INPUT, 2)[-1].rail == rail


def test_a_rail_that_is_not_automatic_never_captures():
    env = started(sandbox(line(automatic=False), action_repeat=60), position=(-3, 0, 0.5))
    assert not events_of(run(env, stick(), 3))


def test_without_the_path_constraint_it_warns_once_and_never_grinds():
    env = sandbox(line(), action_repeat=60, grind={"path_constraint": False})
    with pytest.warns(UserWarning, match="path_constraint") as caught:  # noqa: PT031
        started(env)
        started(env)
    assert len(caught) == 1
    assert not events_of(run(env, stick(), 3))


def test_no_thin_rail_is_missed_at_top_speed():
    course = {"rails": [{"points": [(5, -9, 0), (5, 9, 0)], "search_radius": 0.02}]}
    env = sandbox(course, action_repeat=20, gait={"run_speed": 29.9})
    for offset in np.linspace(0, 0.5, 25):
        started(env, position=(offset, offset, 0.5), yaw=0, speed=29.9)
        assert run(env, stick(), 1)[0].events == ("enter",)


@pytest.mark.parametrize(("y", "rail"), [(0.35, 0), (0.45, 1)])
def test_the_closest_rail_wins(y, rail):
    course = {"rails": [{"points": LINE, "search_radius": 5}, np.add(LINE, (0, 0.8, 0))]}
    assert run(started(sandbox(course), position=(9, y, 0.5)), NO_INPUT, 1)[0].rail == rail


@pytest.mark.parametrize(
    ("yaw_deg", "way"), [(0, 1), (89, 1), (91, -1), (180, -1), (-100, -1), (90, 1), (-90, 1)]
)
def test_facing_picks_the_direction_and_a_still_tie_goes_to_growing_s(yaw_deg, way):
    env = started(sandbox(line(), action_repeat=30), position=(50, 0, 0.5), yaw=np.radians(yaw_deg))
    (after,) = run(env, NO_INPUT, 1, bullet)
    assert after.velocity == pytest.approx([6 * way, 0, 0], abs=1e-6)
    assert after.forward == pytest.approx([way, 0, 0], abs=1e-6)


def test_a_tie_goes_to_velocity():
    env = sandbox({"rails": [[(0, 0, 0), (0, 0, 50)]], "ground": False}, action_repeat=40)
    started(env, position=(-3, 0, 40), yaw=0, speed=6)  # level, and falling past a pole
    (after,) = run(env, NO_INPUT, 1)
    assert after.state == "grind"
    assert after.velocity[2] < -6


@pytest.mark.parametrize(
    ("x", "yaw", "rail"), [(-0.3, 0, 0), (-0.3, 3, None), (100.3, 0, None), (100.3, 3, 0)]
)
def test_facing_off_an_open_end_is_not_captured(x, yaw, rail):
    env = started(sandbox(line()), position=(x, 0, 0.5), yaw=yaw)
    assert run(env, NO_INPUT, 3)[-1].rail == rail


@pytest.mark.parametrize(("mount_time", "ticks"), [(0.2, 12), (0.5, 30), (0.0, 1)])
def test_the_body_is_drawn_on_over_the_mount_time_while_s_advances(mount_time, ticks):
    env = sandbox(line(), grind={"mount_time": mount_time})
    path = run(started(env, position=(10, 0.8, 0.5), yaw=0.6), NO_INPUT, ticks, bullet)
    assert [r.position[0] for r in path] == pytest.approx(10 + 6 * DT * np.arange(1, ticks + 1))
    gaps = [0.8, *(reading.position[1] for reading in path)]
    assert all(0 < step <= 1.5 * 0.8 / ticks for step in -np.diff(gaps))
    assert path[-1].position[1:] == pytest.approx([0, 0.8], abs=1e-9)
    assert path[-1].forward == pytest.approx([1, 0, 0], abs=1e-9)


def test_no_rail_captures_during_a_jump():
    env = sandbox({"rails": [np.add(LINE, (0, 0, 1.2))]})
    started(env, position=(10, 0, 0.5))
    path = run(env, JUMP, 1) + run_until(env, NO_INPUT, lambda now: now.state != "jump")
    assert (len(path), path[-1].state) == (math.ceil(5 / 9.8 / DT) + 1, "grind")


@pytest.mark.parametrize("cooldown", [1.0, 0.25])
def test_the_rail_just_left_waits_for_its_cooldown(cooldown):
    env = started(sandbox(line(cooldown=cooldown, events=[{"at": 0.1, "name": "x", "exit": True}])))
    run_until(env, stick(), lambda now: "exit" in now.events)
    off = run_until(env, stick(), lambda now: "enter" in now.events)
    assert len(off) == round(cooldown / DT)


def test_another_rail_captures_during_the_cooldown():
    env = started(sandbox({"rails": [[(0, 0, 3), (5, 0, 3)], [(5.5, 0, 3), (50, 0, 3)]]}))
    rails = [reading.rail for reading in run(env, NO_INPUT, 70)]
    assert (rails[0], rails.count(None), rails[-1]) == (0, 1, 1)


@pytest.mark.parametrize("drop", [0, 150])
def test_after_a_jump_the_same_rail_captures_in_fall_and_not_before(drop):
    rail = {"points": [(0, 0, 200), (100, 0, 200 - drop)], "cooldown": 60, "search_radius": 4}
    env = started(sandbox({"rails": [rail]}))
    (*_, leaving) = run_until(env, JUMP, lambda now: now.state == "jump")
    assert (leaving.velocity[2] < 0) == (drop > 0)
    path = run_until(env, NO_INPUT, lambda now: now.state != "jump")
    assert (len(path), path[-1].state) == (math.ceil(5 / 9.8 / DT), "grind")


def test_landing_ends_the_exception_to_the_cooldown():
    env = started(sandbox(line(cooldown=60, roll_deg=[30, 30])))
    run_until(env, JUMP, lambda now: now.state == "jump")
    landed = run_until(env, NO_INPUT, lambda now: now.state == "idle")[-1]
    assert landed.position[1] < -2
    back = run_until(env, stick(math.pi / 2, 0.3), lambda now: now.position[1] > 2)
    assert not events_of(back)

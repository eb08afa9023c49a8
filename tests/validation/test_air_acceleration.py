"""`jump.air_acceleration` in Bullet: the law, its closed forms and the server's rule."""

import math

import gymnasium as gym
import numpy as np
import pybullet
import pytest
from oracles.referee import Referee
from rig import DT, NO_INPUT, SANDBOX, bullet, run, sandbox, started, stick

import railgrind

RUN, SPRINT = 11.76, 15.4  # m/s
HIGH_UP = (0, 0, 200)
RAW_SCALE = np.array([25.0, 10.0, 10.0, 4.0])
ROBLOX = {
    "units": "studs",
    "physics": {"gravity": 196.2},
    "gait": {"run_speed": 16, "sprint_speed": 32, "acceleration": 200, "deceleration": 200},
}


def falling(rate, speed=0.0, course=None, **options):
    env = sandbox(course, jump={"air_acceleration": rate})
    return started(env, position=HIGH_UP, speed=speed, **options)


def thrown(env, velocity):
    """Give the body a level velocity that need not lie along its facing."""
    pybullet.resetBaseVelocity(env.body_id, (*velocity, 0), (0, 0, 0), env.client_id)
    return env


@pytest.mark.parametrize("rate", [0.0, 3.0, 40.0, math.inf])
@pytest.mark.parametrize(
    ("action", "wanted"),
    [(stick(sprint=True), SPRINT), (stick(), RUN), (stick(magnitude=0.5), RUN / 2), (NO_INPUT, 0)],
)
def test_speed_rises_at_that_rate_to_what_the_gait_wants_and_never_falls(rate, action, wanted):
    readings, times = run(falling(rate, speed=7.0), action, 120, bullet), np.arange(1, 121) * DT
    due = np.minimum(7.0 + rate * times, max(wanted, 7.0))
    assert [each.speed for each in readings] == pytest.approx(due, abs=1e-9)
    assert [each.velocity[2] for each in readings] == pytest.approx(-9.8 * times, abs=1e-9)
    # Bullet holds each tick's last speed throughout it.
    assert [each.position[0] for each in readings] == pytest.approx(due.cumsum() * DT, abs=1e-6)


def test_nothing_is_gained_in_the_tick_of_a_take_off():
    env = started(sandbox(jump={"air_acceleration": 30}), speed=2.0)
    speeds = [each.speed for each in run(env, stick(jump=True), 3, bullet)]
    assert speeds == pytest.approx([2.0, 2.5, 3.0])


def test_a_turn_in_the_air_is_capped_and_braked_at_the_speed_that_it_gains():
    (reading,) = run(falling(math.inf), stick(0.4), 1, bullet)
    assert reading.speed == pytest.approx(RUN / (1 + 2.5 * 0.4))
    assert reading.yaw == pytest.approx(0.5 * 4 / (1 + 0.286 * reading.speed) * DT)


@pytest.mark.parametrize(
    ("before", "after"),
    [((0, 9), (math.sqrt(RUN**2 - 81), 9)), ((0, 14), (0, 14)), ((-20, 0), (RUN, 0))],
)
def test_the_whole_speed_is_not_raised_past_the_gaits(before, after):
    (reading,) = run(thrown(falling(math.inf), before), stick(), 1, bullet)
    assert reading.velocity[:2] == pytest.approx(after)


@pytest.mark.parametrize("rate", [20.0, math.inf])
@pytest.mark.parametrize("degrees", [10, 45, 80])
def test_sliding_along_a_wall_while_facing_it_gains_no_more_than_a_sprint(rate, degrees):
    wall = {"position": (0, 1, 150), "size": (400, 1, 300)}
    env = falling(rate, course={"platforms": [wall]}, yaw=math.radians(degrees))
    readings = run(env, stick(math.radians(degrees), sprint=True), 300, bullet)
    assert max(each.speed for each in readings) <= SPRINT + 1e-9
    assert readings[-1].velocity[0] > 0.95 * SPRINT
    assert abs(readings[-1].position[1]) < 0.01


@pytest.mark.parametrize(("rate", "gets_up"), [(0, False), (30, True), (math.inf, True)])
def test_a_standing_jump_gets_onto_a_crate_only_with_it(rate, gets_up):
    crate = {"platforms": [{"position": (10.5, 0, 0.5), "size": (20, 6, 1)}]}
    env = sandbox(crate, **ROBLOX, jump={"speed": 51.8, "air_acceleration": rate})
    run(started(env, position=(0, 0, 0.5)), stick(), 30)
    readings = run(env, stick(jump=True), 120)
    assert (
        any(each.state == "locomotion" and each.position[2] > 1.49 for each in readings) == gets_up
    )


@pytest.mark.parametrize("controls", ["stick", "raw"])
@pytest.mark.parametrize("degrees", [55, 80, 89])
def test_pushing_at_a_steep_slope_climbs_no_higher_than_a_sprinting_jump(degrees, controls):
    far = 1 + 300 / math.tan(math.radians(degrees))
    corners = [(1, -9, 0), (far, -9, 300), (far, 9, 300), (1, 9, 0)]
    course = railgrind.Course(meshes=[{"vertices": corners, "faces": [(0, 1, 2), (0, 2, 3)]}])
    config = {"jump": {"air_acceleration": math.inf}}
    env = gym.make(SANDBOX, course=course, config=config, controls=controls, action_repeat=1)
    action = stick(sprint=True, jump=True) if controls == "stick" else (1, 0, 0.5, 0)
    with railgrind.ServerValidation(env) as env:
        env.reset(seed=0, options={"position": (0, 0, 0.5)})
        heights = [
            each.position[2] for each in run(env, action, 240, lambda e: bullet(e.unwrapped))
        ]
    assert 1.7 < max(heights) < 0.5 + (SPRINT**2 + 5**2) / (2 * 9.8)


def judged(rate, command, velocity=(5.0, 0.0), position=HIGH_UP):
    """What the server finds in one raw command, in m/s and rad/s, and the velocity after it."""
    config = {"jump": {"air_acceleration": rate}}
    env = gym.make(SANDBOX, controls="raw", action_repeat=1, config=config)
    with railgrind.ServerValidation(env) as env:
        env.reset(seed=0, options={"position": position})
        thrown(env.unwrapped, velocity)
        info = env.step(np.pad(command, (0, 4 - len(command))) / RAW_SCALE)[4]
        keys = ("violation_reasons", "violation_observed", "violation_limits")
        return tuple(info[key][0] for key in keys), bullet(env.unwrapped).velocity


@pytest.mark.parametrize(
    ("rate", "before", "command", "finding", "after"),
    [
        (0, (5, 0), (5.1,), ("acceleration", 5.1, 5.0), (5, 0)),
        (30, (5, 0), (5.0,), ("", 0, 0), (5, 0)),
        (30, (5, 0), (5.2,), ("", 0, 0), (5.2, 0)),
        (30, (5, 0), (5.5,), ("", 0, 0), (5.5, 0)),
        (30, (5, 0), (5.6,), ("acceleration", 5.6, 5.5), (5.5, 0)),
        (30, (5, 0), (4.9,), ("braking", 4.9, 5.0), (5, 0)),
        (30, (5, 0), (5.0, 1.0), ("acceleration", math.sqrt(26), 5.0), (5, 0)),
        (30, (5, 0), (5.5, 0, 1.0), ("vertical", 1.0, 0), (5.5, 0)),
        (30, (-5, 0), (-4.5,), ("", 0, 0), (-4.5, 0)),
        (30, (-5, 0), (-5.1,), ("acceleration", 5.1, 5.0), (-5, 0)),
        (math.inf, (5, 0), (25.0,), ("acceleration", 25.0, SPRINT), (SPRINT, 0)),
        (math.inf, (18, 0), (18.1,), ("acceleration", 18.1, 18.0), (18, 0)),
        (math.inf, (0, 9.24), (15.0, 9.24), ("acceleration", 17.617537, SPRINT), (12.32, 9.24)),
    ],
)
def test_the_server_allows_that_gain_and_no_other(rate, before, command, finding, after):
    found, velocity = judged(rate, command, before)
    assert found == pytest.approx(finding, abs=1e-6)
    assert velocity[:2] == pytest.approx(after, abs=1e-9)


def test_the_server_caps_a_turn_at_the_speed_gained_and_allows_a_take_off_no_gain():
    found, _ = judged(math.inf, (15.0, 0, 0, 0.7))
    assert found == pytest.approx(("turn", 0.7, 0.5 * 4 / (1 + 0.286 * 15)))
    found, _ = judged(math.inf, (6.0, 0, 5.0), position=(0, 0, 0.5))
    assert found == pytest.approx(("acceleration", 6.0, 5.0))


@pytest.mark.parametrize(
    ("cheat", "limit"), [(None, None), ("acceleration",) * 2, ("speed",) * 2, ("turn",) * 2]
)
def test_the_referee_sees_each_cheat_in_the_air_and_none_under_strict(cheat, limit):
    keywords = {"controls": "stick", "action_repeat": 1, "cheat": cheat}
    for rules in ("none", "strict"):
        env = gym.make(SANDBOX, config={"jump": {"air_acceleration": 20}}, **keywords)
        with railgrind.ServerValidation(env, rules) as env:
            env.reset(seed=0, options={"position": HIGH_UP})
            referee, corrections = Referee(env), 0
            for action in [stick(sprint=True)] * 70 + [stick(0.5)] * 10:
                corrections += env.step(action)[4]["violations"]
                referee.watch()
        assert referee.seen["gain"] > 30 or rules == "none"
        assert set(referee.breaches) == ({limit} if cheat and rules == "none" else set())
        assert (corrections > 0) == bool(cheat and rules == "strict")


def test_it_can_be_drawn_for_each_episode():
    keywords = {"action_repeat": 1, "randomize": {"jump.air_acceleration": (0, 20)}}
    with gym.make(SANDBOX, controls="stick", **keywords) as env:
        rates = set()
        for seed in range(3):
            env.reset(seed=seed, options={"position": HIGH_UP})
            rates.add(rate := env.unwrapped.config.jump.air_acceleration)
            assert run(env.unwrapped, stick(), 6, bullet)[-1].speed == pytest.approx(rate * 6 * DT)
    assert len(rates) == 3


@pytest.mark.parametrize("rate", [-1.0, -math.inf, math.nan])
def test_it_must_be_zero_or_more(rate):
    with pytest.raises(ValueError, match="air_acceleration"):
        railgrind.Config(jump={"air_acceleration": rate})

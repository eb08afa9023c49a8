"""The laws of racers, against closed forms. A step is a tick, and every racer is driven here."""

import math
from itertools import combinations

import numpy as np
import pytest
from oracles import races
from rig import DT, ring, stadium

import railgrind

TOP, BRAKING = 15.4, 7 * DT  # m/s, and what a tick of speeding up or braking makes
WIDE = {"circuit": {"points": stadium(), "width": 20}}
RAIL = {"rails": [[(10, 0, 4), (110, 0, 4)]]}
FULL, NO_INPUT = (0, 1, -1), (0, -1, -1)


def race(*poses, course=WIDE, **keywords):
    """Each pose is a position, a yaw and a speed."""
    env = railgrind.parallel_env(len(poses), course=course, action_repeat=1, **keywords)
    first, *rivals = (dict(zip(("position", "yaw", "speed"), pose, strict=True)) for pose in poses)
    env.reset(seed=0, options=first | {"rivals": rivals})
    return env


def tick(env, *actions):
    """Every racer's telemetry after it. No honest racer may be corrected."""
    infos = env.step(dict(zip(env.possible_agents, actions, strict=True)))[-1]
    assert not any(info["violations"] for info in infos.values())
    return [env.telemetry(name) for name in env.possible_agents]


def until_contact(env, *actions):
    """The telemetry before and after the tick in which the first racer meets another."""
    after = [env.telemetry(name) for name in env.possible_agents]
    for _ in range(200):
        before, after = after, tick(env, *actions)
        if after[0].contacts:
            return before, after
    raise AssertionError("they never met")


def test_a_rear_end_collision_leaves_both_at_their_mean_speed():
    env = race(((20, 0, 0.5), 0, 15), ((23.05, 0, 0.5), 0, 5))
    before, after = until_contact(env, NO_INPUT, NO_INPUT)
    mean = (before[0].speed + before[1].speed) / 2 - BRAKING
    assert [each.speed for each in after] == pytest.approx([mean, mean], abs=1e-6)
    for _ in range(30):
        after = tick(env, FULL, NO_INPUT)
    assert [(each.contacts, each.wall_hits) for each in after] == [(1, 0), (1, 0)]


@pytest.mark.parametrize("degrees", [30, 60, 90, 130])
def test_a_side_collision_keeps_what_an_inelastic_one_leaves_along_each_facing(degrees):
    yaw = math.radians(degrees)
    facings = np.array([(math.cos(yaw), math.sin(yaw), 0), (1, 0, 0)])
    starts = (40, 0, 0.5) - facings * [[5.0], [3.2]]
    env = race((tuple(starts[0]), yaw, 12), (tuple(starts[1]), 0, 8))
    before, after = until_contact(env, NO_INPUT, NO_INPUT)
    velocities = facings * [[each.speed - BRAKING] for each in before]
    normal = np.subtract(before[1].position, before[0].position)
    normal /= np.linalg.norm(normal)
    exchange = normal * ((velocities[0] - velocities[1]) @ normal) / 2
    kept = np.vecdot(velocities + np.outer((-1, 1), exchange), facings).clip(0)
    assert np.linalg.norm(exchange) > 1
    assert [each.velocity for each in after] == pytest.approx(facings * kept[:, None], abs=1e-4)


@pytest.mark.parametrize("ahead", [TOP, 20.0])
def test_a_shove_takes_nobody_past_its_top_speed_or_the_speed_that_it_had(ahead):
    env = race(((20, 0, 0.5), 0, 29), ((22, 0, 0.5), 0, ahead))
    before, after = until_contact(env, FULL, FULL)
    assert after[0].speed > before[1].speed + 3
    assert after[1].speed == pytest.approx(before[1].speed)
    assert after[1].position[0] - before[1].position[0] == pytest.approx(before[1].speed * DT)


def test_two_that_meet_head_on_at_the_greatest_speed_stop_and_do_not_pass():
    config = {"gait": {"sprint_speed": 100}}
    env = race(((20, 0, 0.5), 0, 100), ((45, 0, 0.5), math.pi, 100), config=config)
    _, after = until_contact(env, FULL, FULL)
    assert after[1].position[0] - after[0].position[0] == pytest.approx(1, abs=1e-3)
    assert [each.speed for each in after] == pytest.approx([0, 0], abs=1e-6)


def test_nobody_is_shoved_through_a_wall():
    config = {"gait": {"sprint_speed": 100}}
    env = race(((40, -2, 0.5), math.pi / 2, 100), ((40, 9.4, 0.5), 0, 0), config=config)
    assert max(each.position[1] for _ in range(40) for each in tick(env, FULL, NO_INPUT)) < 10


@pytest.mark.parametrize("course", [RAIL, {"rails": [{"points": ring(4, 4), "closed": True}]}])
def test_a_rider_that_catches_up_is_held_two_radii_behind_at_the_leaders_speed(course):
    curve = railgrind.Course(**course).rails[0].curve
    poses = [
        (tuple(curve.positions[k] + (0, 0, 0.5)), math.atan2(*curve.tangents[k, 1::-1]), 0)
        for k in (5, 25, 45)
    ]
    env = race(*poses, course=WIDE | course)
    ticks = [tick(env, FULL, FULL, NO_INPUT) for _ in range(400)]
    gaps = [math.dist(a.position, b.position) for now in ticks for a, b in combinations(now, 2)]
    assert min(gaps) == pytest.approx(1, abs=0.15 * (course is not RAIL) + 1e-6)
    for now in ticks[-100:]:
        assert [each.speed for each in now] == pytest.approx([6, 6, 6], abs=1e-6)
        assert [each.state for each in now] == ["grind"] * 3


def test_riders_that_meet_head_on_both_fall():
    env = race(((30, 0, 4.5), 0, 1), ((50, 0, 4.5), math.pi, 1), course=WIDE | RAIL)
    ticks = [tick(env, FULL, FULL) for _ in range(130)]
    (first, second), *_ = (now for now in ticks if "exit" in now[0].events)
    assert (first.state, second.state) == ("fall", "fall")
    assert 1 <= second.position[0] - first.position[0] < 1 + 32 * DT
    assert [each.position[2] for each in ticks[-1]] == pytest.approx([0.5, 0.5], abs=0.1)


def test_a_rider_and_a_runner_pass_through_each_other():
    low = {"rails": [{"points": [(10, 0, 0.85), (110, 0, 0.85)], "search_radius": 0.3}]}
    env = race(((11, 0, 1.35), 0, 5), ((30, 0, 0.5), 0, 0), course=WIDE | low)
    ticks = [tick(env, FULL, NO_INPUT) for _ in range(120)]
    assert min(math.dist(rider.position, runner.position) for rider, runner in ticks) < 0.9
    rider, runner = ticks[-1]
    assert (rider.state, rider.contacts, runner.contacts) == ("grind", 0, 0)
    assert runner.position == pytest.approx((30, 0, 0.5), abs=1e-4)


def test_one_that_has_ended_leaves_the_world_and_places_go_by_time_and_then_progress():
    course = WIDE | {"finish": {"position": (40, 0, 0.5), "radius": 1}}
    lane = [((x, 0, 0.5), 0, TOP) for x in (25, 30)]
    env = race(*lane, ((50, 5, 0.5), 0, 0), ((60, 5, 0.5), 0, 0), course=course)
    for _ in range(70):
        last = tick(env, FULL, FULL, NO_INPUT, NO_INPUT)
    assert env.agents == ["racer_2", "racer_3"]
    assert [each.place for each in last] == [2, 1, 4, 3]
    assert [each.contacts for each in last] == [0] * 4
    assert math.dist(last[0].position, last[1].position) < 0.5


@pytest.mark.parametrize("number", [0, 2, 7, 13])
def test_ramming_gets_nobody_corrected_or_past_the_top_speed(number):
    counts = races.drive("rammer", number, 15_000, np.random.default_rng(number))
    assert counts["ticks in contact"] > 200
    assert (counts["corrections"], counts["too fast"]) == (0, 0)

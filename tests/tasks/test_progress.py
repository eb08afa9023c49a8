"""Progress, rewards and endings."""

import math

import gymnasium as gym
import numpy as np
import pytest
from rig import (
    CORNERING,
    FULL_THROTTLE,
    GRIND_RACE,
    NO_INPUT,
    RAIL_GRIND,
    TASKS,
    episode,
    events_of,
    figure_of_eight,
    first_episodes,
    reckless_driver,
    ring,
    run,
    run_until,
    sandbox,
    stadium,
    started,
    stick,
)

import railgrind
from railgrind import scripted_policy

OVAL = {"points": stadium(), "width": 8}
EIGHT = {"points": figure_of_eight(), "width": 5}
PROGRESS_ONLY = {"progress": 1} | dict.fromkeys(
    ("bend_progress", "time", "wall_hit", "wall_contact", "jump", "finish", "fail"), 0
)


def task(env_id, course, **keywords):
    return gym.make(env_id, course=railgrind.Course(**course), **keywords).unwrapped


def holding(action):
    return lambda observation: action


def test_progress_is_distance_along_the_centre_line_in_any_lane():
    course = {"circuit": {"points": ring(30)[:, :2], "width": 9}}
    env = started(sandbox(course, action_repeat=10), position=(0, 33, 0.5), yaw=math.pi)
    for now in run(env, lambda env: stick(env.telemetry().yaw + 0.04, 0.6), 30):
        angle = math.atan2(-now.position[0], now.position[1])
        assert now.progress == pytest.approx(30 * angle, abs=2e-3)
    assert now.progress > 15


def test_with_no_circuit_or_rail_progress_is_along_the_line_to_the_finish():
    env = sandbox({"finish": {"position": (50, 0, 0.5)}}, "steer", action_repeat=30)
    path = run(started(env, yaw=0.9), FULL_THROTTLE, 20)
    along = [now.position[0] for now in path]
    assert [now.progress for now in path] == pytest.approx(np.minimum(along, 50))
    assert along[-1] > 50


def test_a_lap_ends_as_a_success_at_the_tick_that_crosses_the_line():
    env = task(CORNERING, {"circuit": OVAL}, config={"reward": PROGRESS_ONLY})
    rewards, info = episode(env, scripted_policy(CORNERING))
    assert (info["is_success"], info["outcome"], info["wall_hits"]) == (True, "finished", 0)
    assert sum(rewards) - (240 + 60 * math.pi) == pytest.approx(0.13, abs=0.14)
    assert 0 <= len(rewards) / 15 - info["time"] < 1 / 15


@pytest.mark.parametrize("env_id", TASKS)
def test_the_reward_is_the_sum_of_its_weighted_terms(env_id):
    weights = {"progress": 2, "time": -3, "wall_hit": -5, "jump": -7, "finish": 11, "fail": -13}
    env = gym.make(env_id, config={"reward": weights}).unwrapped
    rewards, info = episode(env, reckless_driver(env_id), seed=1)
    terms = info["reward_terms"]
    assert sum(rewards) == pytest.approx(sum(terms.values()))
    assert terms["progress"] == pytest.approx(2 * env.telemetry().progress)
    assert terms["time"] == pytest.approx(-3 * info["time"])
    assert terms["wall_hit"] == -5 * info["wall_hits"]
    assert (terms["wall_contact"] < 0) == (info["wall_hits"] > 0)
    assert terms["jump"] < 0
    assert terms["finish"] == 11 * info["is_success"]
    assert terms["fail"] == -13 * (info["outcome"] in ("fell", "off_course"))


def test_rocking_over_the_line_earns_nothing():
    env = task(CORNERING, {"circuit": OVAL}, controls="raw", config={"reward": PROGRESS_ONLY})
    env.reset()
    steps = [env.step([way * 0.2, 0, 0, 0]) for way in ([-1] * 5 + [1] * 10 + [-1] * 5) * 4]
    assert not any(step[2] for step in steps)
    assert sum(step[1] for step in steps) == pytest.approx(0, abs=1e-6)
    assert sum(step[1] for step in steps[:5]) == pytest.approx(-5 / 3, abs=0.01)


def test_a_lap_in_reverse_costs_a_lap():
    course = {"circuit": {"points": ring(12)[:, :2], "width": 6}}
    env = task(CORNERING, course, controls="raw", config={"reward": PROGRESS_ONLY})
    env.reset(options={"yaw": -math.pi / 2})
    steps = [env.step([12 / 25, 0, 0, -1 / 4]) for _ in range(120)]
    assert not any(step[2] for step in steps)
    assert sum(step[1] for step in steps) == pytest.approx(-8 * 12, abs=0.3)


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("env_id", [GRIND_RACE, RAIL_GRIND])
@pytest.mark.parametrize("radius", [3, 8])  # inside the walls, and out over them
def test_circling_a_closed_rail_earns_nothing(env_id, way, radius):
    circle = {"points": ring(radius, 3) + np.array([60, 0, 0]), "closed": True}
    course = {"circuit": OVAL, "rails": [circle, [(90, 0, 3), (99, 0, 3)]]}
    speeds = {"speeds": [radius * math.tau / 4] * 3}  # a lap is four seconds
    env = task(env_id, course, action_repeat=240, config={"grind": speeds})
    started(env, position=(60, radius, 3.5), yaw=math.pi * (way > 0))
    path = run(env, FULL_THROTTLE, 6)
    assert path[-1].state == "grind"
    assert path[-1].progress == pytest.approx(path[0].progress, abs=0.01)


def test_hopping_on_and_off_a_rail_earns_only_the_ground_covered():
    course = {"circuit": OVAL, "rails": [[(10, 0, 0.3), (100, 0, 0.3)]]}
    env = started(task(GRIND_RACE, course), position=(10, 0, 0.5), yaw=0, speed=9)
    path = run_until(env, [0, 1, 1], lambda now: now.position[0] > 110)
    assert events_of(path).count("enter") > 5
    for now in path:
        assert now.progress == pytest.approx(now.position[0] - 10, abs=0.3)


def test_a_shortcut_pays_as_it_is_ridden_and_reversing_it_takes_that_back():
    across = [(100, 0, 3), (100, 60, 3)]
    env = task(GRIND_RACE, {"circuit": OVAL, "rails": [across]})
    for y, way in ((0, 1), (60, -1)):
        started(env, position=(100, y, 3.5), yaw=way * math.pi / 2)
        path = run_until(env, FULL_THROTTLE, lambda now: "exit" in now.events)
        assert path[-1].progress == pytest.approx(way * (40 + 30 * math.pi), abs=0.01)
        assert np.abs(np.diff([now.progress for now in path])).max() < 3


def test_progress_follows_the_driven_branch_through_a_crossing():
    env = task(CORNERING, {"circuit": EIGHT}, config={"reward": PROGRESS_ONLY})
    rewards, info = episode(env, scripted_policy(CORNERING))
    assert (info["is_success"], info["wall_hits"]) == (True, 0)
    assert 0 < min(rewards) <= max(rewards) < 1.3
    assert sum(rewards) == pytest.approx(env.course.circuit.length, abs=0.3)


@pytest.mark.parametrize("yaw_deg", [-135, -45])
def test_a_start_in_the_crossing_takes_the_branch_that_it_faces(yaw_deg):
    env = task(CORNERING, {"circuit": EIGHT}, action_repeat=90)
    started(env, position=(0, 0, 0.5), yaw=math.radians(yaw_deg))
    (after,) = run(env, FULL_THROTTLE, 1)
    assert after.progress == pytest.approx(math.hypot(*after.position[:2]), abs=0.01)


def test_turning_onto_the_other_branch_is_off_course():
    env = task(CORNERING, {"circuit": EIGHT}, controls="raw")
    options = {"position": (0, 0, 0.5), "yaw": math.radians(-135)}
    _, info = episode(env, holding([0, 0.5, 0, 0]), options=options)
    assert (info["outcome"], info["wall_hits"]) == ("off_course", 0)
    assert abs(env.telemetry().progress) < 0.1


@pytest.mark.parametrize(
    ("name", "scale"), [("Budapest", 0.25), ("Suzuka", 0.25), ("YasMarina_centerline", 1)]
)
def test_real_circuits_are_lapped_even_along_their_walls(real_data, name, scale):
    course = railgrind.Course.load(real_data / "circuits" / f"{name}.csv", scale=scale)
    envs = gym.make_vec(CORNERING, 3, course=course, config={"reward": PROGRESS_ONLY})
    observations, _ = envs.reset(seed=0)
    driver, running = scripted_policy(CORNERING), np.ones(3, bool)
    while running.any():
        # One drives cleanly, one leans on the left wall and one on the right.
        actions = driver(observations) + np.array([(0, 0, 0), (0.45, 0.3, 0), (-0.45, 0.3, 0)])
        observations, rewards, terminated, truncated, infos = envs.step(actions)
        assert np.abs(rewards[running]).max() < 3
        for index in np.flatnonzero(running & (terminated | truncated)):
            assert infos["outcome"][index] == "finished"
            assert (infos["wall_hits"][index] > 0) == (index > 0)
            running[index] = False


def test_landing_outside_the_circuit_is_a_failure_but_flying_over_it_is_not():
    env = task(GRIND_RACE, {"circuit": OVAL})
    options = {"position": (60, 0, 9), "yaw": -math.pi / 2, "speed": 9}
    rewards, info = episode(env, holding(FULL_THROTTLE), options=options)
    assert (info["outcome"], info["is_success"]) == ("off_course", False)
    assert info["time"] == pytest.approx(math.sqrt(2 * 8.5 / 9.8), abs=1 / 60)
    assert rewards[-1] < -5


def test_a_flight_may_rejoin_the_circuit_anywhere():
    env = task(GRIND_RACE, {"circuit": OVAL}, action_repeat=240, controls="stick")
    env.reset(options={"position": (100, 0, 45), "yaw": math.pi / 2, "speed": 19})
    _, _, terminated, _, _ = env.step(NO_INPUT)
    assert not terminated
    assert env.telemetry().progress == pytest.approx(40 + 30 * math.pi, abs=0.01)


def test_a_fall_into_the_void_is_a_failure():
    course = {"ground": False, "rails": [[(0, 0, 0), (9, 0, 0)], [(60, 0, -3), (70, 0, -3)]]}
    env = task(RAIL_GRIND, course, action_repeat=1)
    _, info = episode(env, holding(FULL_THROTTLE))
    assert (info["outcome"], info["is_success"]) == ("fell", False)
    assert env.telemetry().position[2] == pytest.approx(-8.1, abs=0.12)


def test_the_end_of_the_last_rail_is_the_finish_unless_one_is_given():
    course = {"ground": False, "rails": [[(0, 0, 0), (30, 0, 0)]]}
    _, info = episode(task(RAIL_GRIND, course), holding([0, -1, -1]))
    assert (info["is_success"], info["time"]) == (True, pytest.approx(5, abs=0.02))
    course["platforms"] = [{"position": (40, 0, -0.5), "size": (20, 4, 1)}]
    course["finish"] = {"position": (45, 0, 0.5), "radius": 3}
    env = task(RAIL_GRIND, course, action_repeat=1)
    assert episode(env, holding(FULL_THROTTLE))[1]["is_success"]
    assert env.telemetry().position[0] == pytest.approx(42.13, abs=0.14)


def test_a_given_finish_replaces_the_lap():
    env = task(CORNERING, {"circuit": OVAL, "finish": {"position": (50, 0, 0.5)}}, action_repeat=1)
    assert episode(env, scripted_policy(CORNERING))[1]["is_success"]
    assert env.telemetry().position[0] == pytest.approx(48.13, abs=0.14)


def test_no_small_finish_is_missed_at_top_speed():
    finish = {"position": (50, 0, 0.5), "radius": 0.02}
    env = task(CORNERING, {"circuit": OVAL, "finish": finish}, action_repeat=20)
    for x in np.linspace(47, 47.25, 10):
        env.reset(options={"position": (x, 0, 0.5), "yaw": 0, "speed": 15.4})
        assert env.step(FULL_THROTTLE)[4]["is_success"]


def test_cornering_drops_a_courses_rails():
    env = started(task(CORNERING, {"circuit": OVAL, "rails": [[(0, 0, 0), (30, 0, 0)]]}))
    assert run(env, FULL_THROTTLE, 1)[0].state == "locomotion"


@pytest.mark.parametrize("straight", [20, 300])
def test_the_step_limit_fits_the_course_and_is_no_ending(straight):
    env = task(CORNERING, {"circuit": {"points": stadium(straight)}}, action_repeat=60)
    env.reset()
    seconds = math.ceil(15 + (2 * straight + 60 * math.pi) / (15.4 / 4))
    steps = [env.step([0, -1, -1]) for _ in range(seconds)]
    assert [step[2:4] for step in steps] == [(False, False)] * (seconds - 1) + [(False, True)]
    assert (steps[-1][4]["outcome"], steps[-1][4]["is_success"]) == ("time_limit", False)


def test_the_sandbox_never_pays_or_ends():
    env = started(sandbox({"ground": False, "finish": {"position": (0, 0, -9)}}, action_repeat=600))
    assert [env.step(stick(jump=True))[1:4] for _ in range(3)] == [(0, False, False)] * 3


def test_holding_jump_gains_no_time():
    envs = gym.make_vec(CORNERING, 4, course=railgrind.Course(circuit=OVAL))
    driver = scripted_policy(CORNERING)
    running = first_episodes(envs, driver)["time"][0]
    # Each hopper begins at another speed, the last at the top one.
    least = np.array([0.0, 0.8, 1.3, 1.53])

    def hopping(observations):
        actions = driver(observations)
        actions[:, 2] = observations[:, 0] >= least
        return actions

    assert first_episodes(envs, hopping)["time"].min() >= running - 0.05

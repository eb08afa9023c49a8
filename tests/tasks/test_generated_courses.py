"""The generated courses are varied, can be finished, and cannot be finished without skill."""

import gymnasium as gym
import numpy as np
import pytest
from rig import CORNERING, FULL_THROTTLE, GRIND_RACE, RACE, RAIL_GRIND, TASKS, first_episodes

import railgrind
from railgrind import scripted_policy

WITH_OWN_COURSES = [env_id for env_id in TASKS if env_id != RACE]  # it has GrindRace's


def courses(env_id, count, split="test"):
    env = gym.make(env_id, split=split).unwrapped
    return [(env.reset(seed=seed), env.course)[1] for seed in range(count)]


def length(course):
    return course.circuit.length if course.circuit else sum(rail.length for rail in course.rails)


def on_each(env_id, given, policy):
    """How the first episode ends on each of the `given` courses."""
    envs = gym.make_vec(env_id, len(given))
    envs.reset(seed=0)
    for index, course in enumerate(given):
        mask = np.arange(len(given)) == index
        observations, _ = envs.reset(options={"course": course, "reset_mask": mask})
    return first_episodes(envs, policy, observations)


@pytest.mark.parametrize("env_id", WITH_OWN_COURSES)
def test_train_and_test_share_no_course_and_none_repeats(env_id):
    lengths = [length(c) for split in ("train", "test") for c in courses(env_id, 100, split)]
    assert len(set(lengths)) == 200
    assert max(lengths) > 1.5 * min(lengths)


@pytest.mark.parametrize("env_id", WITH_OWN_COURSES)
def test_a_seed_gives_one_course_under_any_settings(env_id):
    env = gym.make(env_id, split="test", controls="raw", config={"jump": {"speed": 8}}).unwrapped
    env.reset(seed=2)
    assert env.course == courses(env_id, 3)[2]
    env.reset()
    assert env.course != courses(env_id, 3)[2]


@pytest.mark.parametrize("env_id", [CORNERING, GRIND_RACE])
def test_circuits_run_both_ways_vary_in_width_and_need_braking(env_id):
    tracks = [course.circuit.track for course in courses(env_id, 100)]
    assert 30 < sum(track.headings[-1] > track.headings[0] for track in tracks) < 70
    widths = [np.mean(track.left + track.right) for track in tracks]
    assert max(widths) > 1.5 * min(widths)
    # A sprint turns no tighter than 20.8 m.
    radii = [1 / np.abs(np.diff(t.headings) / np.diff(t.stations)).max() for t in tracks]
    assert np.percentile(radii, 90) < 20.8 / 2


@pytest.mark.parametrize("env_id", WITH_OWN_COURSES)
def test_the_scripted_driver_finishes(env_id):
    envs = gym.make_vec(env_id, 64, split="test")
    ended = first_episodes(envs, scripted_policy(env_id))
    assert ended["is_success"].all()
    assert np.mean(ended["wall_hits"] == 0) >= 0.9
    assert (ended["grind_time"].sum() / ended["time"].sum() > 0.05) == (env_id != CORNERING)


@pytest.mark.parametrize("jump", [-1, 1])
@pytest.mark.parametrize("env_id", WITH_OWN_COURSES)
def test_full_throttle_without_steering_finishes_at_most_a_tenth(env_id, jump):
    # An action that never changes means the same however long a step is.
    envs = gym.make_vec(env_id, 10, split="test", action_repeat=60)
    assert first_episodes(envs, lambda _: [(0, 1, jump)] * 10)["is_success"].mean() <= 0.1


def test_every_gap_needs_a_jump():
    env, pairs = gym.make(RAIL_GRIND, action_repeat=60), []
    for course in courses(RAIL_GRIND, 8):
        pairs += [course.rails[k : k + 2] for k in range(len(course.rails) - 1)]
    for rails in pairs:
        env.reset(options={"course": railgrind.Course(ground=False, rails=rails)})
        while not (step := env.step(FULL_THROTTLE))[2]:
            assert env.unwrapped.telemetry().rail != 1
        assert step[4]["outcome"] == "fell"


def test_the_right_rails_save_time():
    given = courses(GRIND_RACE, 32)
    with_rails = on_each(GRIND_RACE, given, scripted_policy(GRIND_RACE))
    without = on_each(CORNERING, given, scripted_policy(CORNERING))
    assert without["is_success"].all()
    rode = with_rails["grind_time"] > 0
    assert rode.mean() >= 0.75
    assert np.mean(with_rails["time"][rode] < without["time"][rode]) >= 0.9
    assert with_rails["time"].mean() < 0.95 * without["time"].mean()


def test_some_rails_need_a_jump_and_some_are_longer_than_the_track_beside_them():
    heights, gains = [], []
    for course in courses(GRIND_RACE, 60):
        track = course.circuit.track
        for rail in course.rails:
            ends = rail.points[[0, -1], None, :2]
            first, last = np.linalg.norm(track.centre - ends, axis=2).argmin(axis=1)
            heights.append(rail.points[0, 2])
            gains.append(track.stations[last] - track.stations[first] - rail.length)
    assert 0.1 < np.mean(np.array(heights) > 1) < 0.7
    assert 0.05 < np.mean(np.array(gains) < -5) < 0.5

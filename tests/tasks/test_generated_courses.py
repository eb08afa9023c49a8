"""The generated courses are varied, can be finished, and cannot be finished without skill."""

from functools import cache
from itertools import chain

import gymnasium as gym
import numpy as np
import pytest
from rig import CORNERING, FULL_THROTTLE, GRIND_RACE, HILL_RACE, PARKOUR, RACE, RAIL_GRIND, TASKS
from tasks.batches import on_each

import railgrind
from railgrind import scripted_policy

# Race has GrindRace's, and Parkour's depend on the settings.
WITH_OWN_COURSES = [env_id for env_id in TASKS if env_id not in (RACE, PARKOUR)]


def generated(env_id, split):
    env = gym.make(env_id, split=split).unwrapped
    for seed in range(100):
        env.reset(seed=seed)
        yield env.course


@cache
def courses(env_id):
    return list(generated(env_id, "test"))


@cache
def scripted_runs(env_id):
    return on_each(env_id, courses(env_id)[:64], scripted_policy(env_id))


def length(course):
    return course.circuit.length if course.circuit else sum(rail.length for rail in course.rails)


@pytest.mark.parametrize("env_id", WITH_OWN_COURSES)
def test_train_and_test_share_no_course_and_none_repeats(env_id):
    lengths = list(map(length, chain(generated(env_id, "train"), courses(env_id))))
    assert len(set(lengths)) == 200
    assert max(lengths) > 1.5 * min(lengths)


@pytest.mark.parametrize("env_id", WITH_OWN_COURSES)
def test_a_seed_gives_one_course_under_any_settings(env_id):
    env = gym.make(env_id, split="test", controls="raw", config={"jump": {"speed": 8}}).unwrapped
    env.reset(seed=2)
    assert env.course == courses(env_id)[2]
    env.reset()
    assert env.course != courses(env_id)[2]


@pytest.mark.parametrize("env_id", [CORNERING, GRIND_RACE])
def test_circuits_run_both_ways_vary_in_width_and_need_braking(env_id):
    tracks = [course.circuit.track for course in courses(env_id)]
    assert 30 < sum(track.headings[-1] > track.headings[0] for track in tracks) < 70
    widths = [np.mean(track.left + track.right) for track in tracks]
    assert max(widths) > 1.5 * min(widths)
    # A sprint turns no tighter than 20.8 m.
    radii = [1 / np.abs(np.diff(t.headings) / np.diff(t.stations)).max() for t in tracks]
    assert np.percentile(radii, 90) < 20.8 / 2


@pytest.mark.parametrize("env_id", WITH_OWN_COURSES)
def test_the_scripted_driver_finishes(env_id):
    ended = scripted_runs(env_id)
    assert ended["is_success"].all()
    assert not ended["episode_violations"].any()
    assert np.mean(ended["wall_hits"] == 0) >= 0.9
    assert (ended["grind_time"].sum() / ended["time"].sum() > 0.05) == (env_id != CORNERING)


@pytest.mark.parametrize("env_id", WITH_OWN_COURSES)
def test_full_throttle_without_steering_finishes_at_most_a_tenth(env_id):
    actions = np.repeat([(0, 1, -1), (0, 1, 1)], 10, axis=0)  # running, and hopping
    # An action that never changes means the same however long a step is.
    ended = on_each(env_id, courses(env_id)[:10] * 2, lambda _: actions, action_repeat=60)
    assert ended["is_success"].reshape(2, 10).mean(axis=1).max() <= 0.1


def test_hill_races_have_hills_banking_rails_and_obstacles():
    for course in courses(HILL_RACE)[:12]:
        track = course.circuit.track
        assert np.ptp(track.elevations) > 2
        assert np.abs(track.cross_slopes).max() > 0.05
        assert course.rails
        assert course.platforms


def test_every_gap_needs_a_jump():
    env, pairs = gym.make(RAIL_GRIND, action_repeat=60), []
    for course in courses(RAIL_GRIND)[:8]:
        pairs += [course.rails[k : k + 2] for k in range(len(course.rails) - 1)]
    for rails in pairs:
        env.reset(options={"course": railgrind.Course(ground=False, rails=rails)})
        while not (step := env.step(FULL_THROTTLE))[2]:
            assert env.unwrapped.telemetry().rail != 1
        assert step[4]["outcome"] == "fell"


def test_the_right_rails_save_time():
    with_rails = {key: values[:32] for key, values in scripted_runs(GRIND_RACE).items()}
    without = on_each(CORNERING, courses(GRIND_RACE)[:32], scripted_policy(CORNERING))
    assert without["is_success"].all()
    rode = with_rails["grind_time"] > 0
    assert rode.mean() >= 0.75
    assert np.mean(with_rails["time"][rode] < without["time"][rode]) >= 0.9
    assert with_rails["time"].mean() < 0.95 * without["time"].mean()


def test_some_rails_need_a_jump_and_some_are_longer_than_the_track_beside_them():
    heights, gains = [], []
    for course in courses(GRIND_RACE)[:60]:
        track = course.circuit.track
        for rail in course.rails:
            ends = rail.points[[0, -1], None, :2]
            first, last = np.linalg.norm(track.centre - ends, axis=2).argmin(axis=1)
            heights.append(rail.points[0, 2])
            gains.append(track.stations[last] - track.stations[first] - rail.length)
    assert 0.1 < np.mean(np.array(heights) > 1) < 0.7
    assert 0.05 < np.mean(np.array(gains) < -5) < 0.5

"""`set_levels`: what later episodes are drawn from, in every kind of env."""

import copy
from collections import Counter
from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
from rig import CORNERING, FULL_THROTTLE, RAIL_GRIND, RAIL_MAZE
from stable_baselines3.common.vec_env import VecNormalize

import railgrind


def levels_of(env, count):
    return [env.reset()[1]["level"] for _ in range(count)]


def test_levels_are_drawn_by_their_weights():
    env = gym.make(RAIL_GRIND, levels=[7, 8, 9]).unwrapped
    env.reset(seed=0)
    env.set_levels(weights=np.array([3e200, 0, 1e200]))
    drawn = Counter(levels_of(env, 400))
    assert drawn.keys() == {7, 9}
    assert 265 < drawn[7] < 335
    env.set_levels(levels=[1, 2, 3])
    assert set(levels_of(env, 40)) == {1, 2, 3}


def test_the_episode_under_way_goes_on_and_the_next_is_as_with_the_keyword():
    env, unchanged = (gym.make(RAIL_MAZE, levels=[4]).unwrapped for _ in range(2))
    for each in (env, unchanged):
        each.reset(seed=0)
    env.set_levels(difficulty=0.0)
    assert (env.step(FULL_THROTTLE)[0] == unchanged.step(FULL_THROTTLE)[0]).all()
    easy = gym.make(RAIL_MAZE, levels=[4], difficulty=0.0).unwrapped
    for each in (env, copy.deepcopy(env), easy):
        each.reset()
        assert len(each.course.rails) < len(unchanged.course.rails)
    assert env.course == easy.course


@pytest.mark.parametrize("practice", [False, True])
@pytest.mark.usefixtures("spare_workers")
def test_it_holds_from_each_envs_next_episode_however_many_workers_there_are(practice):
    """A vector env makes courses ahead of need, and practice stays on one for many episodes."""
    runs = []
    for workers in (1, 2):
        keywords = {"workers": workers, "practice": practice, "max_episode_steps": 2}
        with closing(gym.make_vec(RAIL_MAZE, 3, difficulty=0, **keywords)) as envs:
            first, actions = envs.reset(seed=0)[1]["level"], np.tile(FULL_THROTTLE, (3, 1))
            envs.unwrapped.set_levels(levels=[5, 6], weights=[0, 1])
            steps = [envs.step(actions) for _ in range(6)]
        assert (steps[0][-1]["level"] == first).all()
        assert all((step[-1]["level"] == 6).all() for step in steps[2:])
        runs.append([step[0] for step in steps])
    np.testing.assert_equal(*runs)


def test_given_courses_are_levels_too():
    env = gym.make(CORNERING, course=["hairpin"] * 2).unwrapped
    env.set_levels(weights=[0, 1])
    assert set(levels_of(env, 10)) == {1}
    with pytest.raises(ValueError, match="levels"):
        env.set_levels(levels=[2])


def test_it_is_reached_through_sb3_and_pettingzoo():
    envs = VecNormalize(railgrind.make_sb3_vec_env(RAIL_GRIND, 2))
    for change, level in (
        (envs.set_levels, 3),
        (lambda **k: envs.env_method("set_levels", **k), 4),
    ):
        change(levels=[level])
        envs.reset()
        assert [info["level"] for info in envs.step(np.zeros((2, 3)))[-1]] == [level] * 2
    race = railgrind.parallel_env()
    race.set_levels(levels=[11])
    assert {info["level"] for info in race.reset(seed=0)[1].values()} == {11}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"levels": None, "weights": [1]}, "weights needs levels"),
        ({"levels": 3, "weights": [1, 1]}, "a list of 3"),
        ({"levels": 2, "weights": [1, np.nan]}, "finite number from 0 up"),
        ({"levels": 2, "weights": [1, -1]}, "finite number from 0 up"),
        ({"levels": 2, "weights": [0, 0]}, "at least one weight"),
        ({"difficulty": 0.3}, "difficulty"),
        ({"level": 3}, "not 'level'"),
    ],
)
def test_a_bad_change_is_named_and_changes_nothing(changes, cause):
    env = gym.make(RAIL_GRIND, levels=[9]).unwrapped
    with pytest.raises(ValueError, match=cause):
        env.set_levels(**changes)
    assert levels_of(env, 3) == [9] * 3

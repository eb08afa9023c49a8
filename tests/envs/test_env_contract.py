"""What Gymnasium and Stable-Baselines3 expect of every env."""

import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from rig import (
    CORNERING,
    ENV_IDS,
    FULL_THROTTLE,
    GRIND_RACE,
    HILL_RACE,
    PARKOUR,
    RAIL_GRIND,
    reckless_driver,
    rollouts,
    stadium,
)

import railgrind


@pytest.mark.parametrize("controls", ["steer", "stick", "discrete", "raw"])
@pytest.mark.parametrize("env_id", ENV_IDS)
def test_both_checkers_pass_without_a_warning(env_id, controls):
    from stable_baselines3.common.env_checker import check_env as check_sb3_env

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(env_id, controls=controls).unwrapped, skip_render_check=True)
        check_sb3_env(gym.make(env_id, controls=controls))


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_an_env_can_be_made_again_from_its_spec(env_id):
    env = railgrind.ServerValidation(gym.make(env_id, split="test", config={"jump": {"speed": 6}}))
    assert data_equivalence(*rollouts([gym.make(env.spec), env], env_id, 50), exact=True)


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_observations_keep_to_their_space_and_none_is_constant(env_id):
    shown = {"randomize": {"physics.gravity": (9, 11)}} if env_id == HILL_RACE else {}
    if env_id == PARKOUR:  # it is shown these too, for a study that draws them
        others = ("downhill_acceleration", "uphill_deceleration", "slope_friction")
        ranges = {"grind": dict.fromkeys(others, (1, 9)), "jump.ground_time": (0.1, 0.3)}
        ranges["jump.air_acceleration"] = (5, 20)
        shown = {"randomize": ranges, "latency": (0, 1), "practice": {"rail": 1, "ground": 1}}
    envs, drive = gym.make_vec(env_id, 8, **shown), reckless_driver(env_id)
    space, seen = envs.single_observation_space, [envs.reset(seed=0)[0]]
    for _ in range(700):  # the next step resets, so terminal observations are among these
        seen.append(envs.step(drive(seen[-1]))[0])
    seen = np.concatenate(seen)
    assert space.is_bounded()
    assert seen.dtype == space.dtype == np.float32
    assert ((space.low <= seen) & (seen <= space.high)).all()
    assert seen.std(axis=0).min() > 1e-3


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_no_memory_is_shared_between_calls(env_id):
    def arrays(transition):
        values = [*transition[:-1], *transition[-1].values()]
        return [value for value in values if isinstance(value, np.ndarray)]

    single = railgrind.ServerValidation(gym.make(env_id))
    vector = railgrind.VectorServerValidation(gym.make_vec(env_id, 2))
    for env, action in ((single, FULL_THROTTLE), (vector, [FULL_THROTTLE] * 2)):
        found = arrays(env.reset(seed=0)) + arrays(env.step(action)) + arrays(env.step(action))
        assert not any(np.shares_memory(a, b) for k, a in enumerate(found) for b in found[:k])


@pytest.mark.parametrize("env_id", [CORNERING, RAIL_GRIND, GRIND_RACE])
def test_observations_are_relative_to_the_body(env_id):
    def observations(angle, shift):
        def moved(points):
            points = np.array(points, float)
            plane = (points[:, 0] + 1j * points[:, 1]) * np.exp(1j * angle) + shift
            return np.column_stack([plane.real, plane.imag, points[:, 2:]])

        rails = [moved([(9, 0.5, 0.3), (25, 1, 1)]), moved([(32, 0, 0.5), (50, 2, 2), (58, 9, 1)])]
        course = railgrind.Course(circuit={"points": moved(stadium(50, 12))}, rails=rails)
        env = gym.make(env_id, course=course)
        return [env.reset()[0], *(env.step([0.01, 1, -1])[0] for _ in range(70))]

    assert np.allclose(observations(0, 0), observations(2.5, 300 - 70j), atol=1e-4)


def test_reset_options_place_the_body_for_one_episode():
    env, course = gym.make(CORNERING).unwrapped, railgrind.Course(circuit=stadium())
    options = {"position": np.array([9, 1, 2]), "yaw": np.float32(0.5), "speed": 3, "camera_yaw": 1}
    env.reset(seed=0, options=options | {"course": course})
    now = env.telemetry()
    assert (*now.position, now.yaw, now.speed, now.camera_yaw) == pytest.approx(
        (9, 1, 2, 0.5, 3, 1)
    )
    assert env.course == course
    env.reset()
    assert env.course != course
    assert (env.telemetry().speed, env.telemetry().camera_yaw) == (0, 0)


def test_a_list_of_courses_is_drawn_from_by_the_seed():
    given = [railgrind.Course(name=name, circuit=stadium()) for name in "abc"]
    env = gym.make(CORNERING, course=given).unwrapped
    first, second = ([(env.reset(seed=s), env.course.name)[1] for s in range(20)] for _ in "12")
    assert first == second
    assert set(first) == set("abc")


def test_telemetry_is_a_frozen_record_of_plain_values():
    env = gym.make(RAIL_GRIND).unwrapped
    env.reset(seed=0)
    env.step(FULL_THROTTLE)
    now = env.telemetry()
    assert now.time == 4 / 60
    assert {type(value) for value in vars(now).values()} <= {float, int, str, tuple, type(None)}
    with pytest.raises(AttributeError):
        now.speed = 0

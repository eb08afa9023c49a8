"""Left and right as one."""

import gymnasium as gym
import numpy as np
import pytest
from rig import TASKS

import railgrind
from railgrind import scripted_policy
from railgrind.agents.policy import Policy
from railgrind.agents.runs.run_config import resolve
from railgrind.agents.training.learner import Learner


def reflected(course):
    """The course with y negated."""
    fields = course.model_dump()
    for part in (fields["circuit"], *fields["rails"]):
        for point in part["points"] if part else ():
            point[1] *= -1
    if circuit := fields["circuit"]:
        circuit |= {"left_widths": circuit["right_widths"], "right_widths": circuit["left_widths"]}
    for part in filter(None, (fields["finish"], *fields["platforms"])):
        part["position"] = np.multiply(part["position"], (1, -1, 1)).tolist()
    for box in fields["platforms"]:
        box["rotation_deg"] = np.multiply(box["rotation_deg"], (-1, 1, -1)).tolist()
    if fields["start"]["yaw_deg"]:
        fields["start"]["yaw_deg"] *= -1
    return railgrind.Course(**fields)


def mirrored(observations, env):
    order, signs = railgrind.get_task(env.spec.id).mirror_map()
    return observations[..., order] * signs


@pytest.mark.parametrize("env_id", TASKS)
def test_a_reflected_course_gives_the_mirrored_observations(env_id):
    env, twin, driver = (
        gym.make(env_id).unwrapped,
        gym.make(env_id).unwrapped,
        scripted_policy(env_id),
    )
    seen, _ = env.reset(seed=3)
    twin.reset(options={"course": reflected(env.course)})
    for _ in range(300):
        action = driver(seen)
        seen = env.step(action)[0]
        assert twin.step(action * (-1, 1, 1))[0] == pytest.approx(mirrored(seen, env), abs=1e-3)


def test_the_policy_stays_symmetric_as_it_learns():
    small = {"n_envs": 8, "n_steps": 32, "batch_size": 64, "normalize_observations": False}
    settings = resolve({"ppo": small | {"net_arch": (15, 16)}})
    learner = Learner(settings, railgrind.make_sb3_vec_env(settings.train.env, 8))
    env = gym.make(settings.train.env).unwrapped
    seen = np.random.default_rng(0).normal(size=(32, *env.observation_space.shape))
    before = Policy(learner.export())(seen)
    for _ in range(3):
        learner.learn_round()
    policy = Policy(learner.export())
    assert np.abs(policy(seen) - before)[:, 0].max() > 0.01
    assert policy(mirrored(seen, env)) == pytest.approx(policy(seen) * (-1, 1, 1), abs=1e-5)

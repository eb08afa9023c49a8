"""Left and right as one."""

import gymnasium as gym
import numpy as np
import pytest
from rig import HILL_RACE, PARKOUR, RACE, TASKS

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
        if circuit["heights"]:
            circuit["roll_deg"] = np.negative(circuit["roll_deg"])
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


@pytest.mark.parametrize(
    "env_id", [each for each in TASKS if each not in (HILL_RACE, RACE, PARKOUR)]
)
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


def test_a_reflected_race_gives_the_mirrored_observations():
    driver = scripted_policy(RACE)
    env, twin = (gym.make(RACE, opponent=driver).unwrapped for _ in range(2))
    seen, _ = env.reset(seed=3)
    first, *rivals = (
        {"position": tuple(np.multiply(each.position, (1, -1, 1))), "yaw": -each.yaw}
        for each in (env.telemetry(), *env.rivals())
    )
    twin.reset(options={"course": reflected(env.course), "rivals": rivals, **first})
    for _ in range(150):
        action = driver(seen)
        seen = env.step(action)[0]
        assert twin.step(action * (-1, 1, 1))[0] == pytest.approx(mirrored(seen, env), abs=1e-3)


def test_a_reflected_hill_race_is_seen_mirrored_from_each_place():
    """Its triangles are not cut as mirror images, so two runs would drift apart."""
    env, driver = gym.make(HILL_RACE).unwrapped, scripted_policy(HILL_RACE)
    twins = gym.make_vec(HILL_RACE, 1, latency=0).unwrapped
    seen, _ = env.reset(seed=3)
    courses, sights = {1: env.course, -1: reflected(env.course)}, []
    for step in range(400):
        seen = env.step(driver(seen))[0]
        now = env.telemetry()
        for side in (1, -1) if step % 8 == 0 and now.state == "locomotion" else ():
            pose = {"position": np.multiply(now.position, (1, side, 1)), "yaw": now.yaw * side}
            options = pose | {"course": courses[side], "config": env.config, "speed": 0.0}
            sights.append(twins.reset(seed=0, options=options)[0][0])
    names = env.observation_names
    ours, theirs = np.array(sights[::2]), mirrored(np.array(sights[1::2]), env)
    of_triangles = np.isin(names, ("slope", "cross_slope", "supported", "may_jump"))
    assert ours[:, ~of_triangles] == pytest.approx(theirs[:, ~of_triangles], abs=1e-3)
    assert np.median(np.abs(ours - theirs)[:, of_triangles], axis=0).max() < 0.03
    assert (
        np.abs(ours[:, [names.index("cross_slope"), names.index("obstacle_left_gap")]]).max(0).min()
        > 0.3
    )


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

"""Bullet's C API and PyBullet's Python functions step the bodies alike."""

import sys

import gymnasium as gym
import numpy as np
import pybullet
import pytest
from rig import TASKS

import railgrind
from railgrind.controllers.settings import Physics
from railgrind.sim.bullet import stepping
from railgrind.sim.bullet.world import World

needs_c_api = pytest.mark.skipif(not stepping.HAS_C_API, reason="this build of PyBullet hides it")


@pytest.fixture(params=[pytest.param("c", marks=needs_c_api), "python"])
def world(request, monkeypatch):
    if request.param == "python":
        monkeypatch.setattr(stepping, "HAS_C_API", False)
    world = World(3, Physics())
    yield world
    world.close()


@pytest.mark.skipif(sys.platform != "linux", reason="other builds may hide the client's handle")
def test_the_c_api_is_found_in_the_pybullet_that_pip_installs():
    assert stepping.HAS_C_API
    world = World(1, Physics())
    assert all(stepping.find_answers(world.client_id, world.bodies[0]))


def test_reports_are_what_pybullet_says(world):
    velocities = np.arange(18.0).reshape(3, 6) / 10
    world.step(velocities)
    for body, report in zip(world.bodies, world.reports, strict=True):
        pose = pybullet.getBasePositionAndOrientation(body, world.client_id)
        motion = pybullet.getBaseVelocity(body, world.client_id)
        assert report.tolist() == [number for part in pose + motion for number in part]
    assert world.reports[:, 7:] == pytest.approx(velocities - (0, 0, 9.8 / 60, 0, 0, 0))


def step_often(world):
    for tick in range(1000):
        world.step(np.full((3, 6), tick / 100))


def test_no_object_is_left_behind(world):
    step_often(world)
    before = sys.getallocatedblocks()
    step_often(world)
    assert sys.getallocatedblocks() < before + 100


def test_a_failed_call_raises_pybullets_own_error(world):
    pybullet.removeBody(world.bodies[1], world.client_id)
    with pytest.raises(pybullet.error, match="GetBasePositionAndOrientation failed"):
        world.step(np.zeros((3, 6)))
    world.close()
    with pytest.raises(pybullet.error, match="Not connected"):
        world.step(np.zeros((3, 6)))


def test_the_process_wide_contact_setting_is_put_back(world):
    """With Bullet's default, a contact is found while a ball is still a little above the floor."""
    world.step(np.zeros((3, 6)))
    theirs = {"physicsClientId": pybullet.connect(pybullet.DIRECT)}
    plane = pybullet.createCollisionShape(pybullet.GEOM_PLANE, **theirs)
    ball = pybullet.createCollisionShape(pybullet.GEOM_SPHERE, 1.0, **theirs)
    pybullet.createMultiBody(0, plane, **theirs)
    pybullet.createMultiBody(1, ball, basePosition=(0, 0, 1.005), **theirs)
    pybullet.performCollisionDetection(**theirs)
    contacts = pybullet.getContactPoints(**theirs)
    pybullet.disconnect(**theirs)
    assert len(contacts) == 1


def noisy_rollout(env_id):
    envs = railgrind.VectorServerValidation(gym.make_vec(env_id, 6))
    policy, noise = railgrind.load_policy(env_id), np.random.default_rng(0)
    seen, hits = [envs.reset(seed=0)[0]], 0
    for _ in range(400):
        observations, *_, infos = envs.step(policy(seen[-1]) + noise.normal(0, 0.4, (6, 3)))
        seen.append(observations)
        hits += infos["wall_hits"].sum()
    ends = [envs.unwrapped.telemetry(index) for index in range(6)]
    envs.close()
    assert hits > 0 or railgrind.get_task(env_id).goal != "lap"
    return np.array(seen).tobytes(), ends


@needs_c_api
@pytest.mark.parametrize("env_id", TASKS)
def test_rollouts_are_identical_either_way(env_id, monkeypatch):
    through_c = noisy_rollout(env_id)
    monkeypatch.setattr(stepping, "HAS_C_API", False)
    assert noisy_rollout(env_id) == through_c

"""Bullet's C API and PyBullet's Python functions step the bodies alike."""

import ctypes
import sys
from importlib import metadata

import gymnasium as gym
import numba
import numpy as np
import pybullet
import pytest
from rig import FULL_THROTTLE, GRIND_RACE, TASKS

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
    assert all(World(1, Physics())._answers)


def test_a_build_that_was_not_tested_gets_the_public_calls(monkeypatch):
    monkeypatch.setattr(metadata.Distribution, "version", "3.2.8")
    assert not stepping._is_tested_build()


@needs_c_api
def test_what_a_dead_client_left_in_memory_is_not_taken_for_the_answer(monkeypatch):
    """Every pose that an earlier world had is planted just ahead of the true answer."""
    find, left_behind = stepping.find_answers, [(-3e7, 0, 10, 0, 0, 0, 1)]

    def find_among_leftovers(client_id, body):
        to_pose, _ = find(client_id, body)
        poses = np.array(left_behind, np.float64)
        place = status_of(client_id) + to_pose - 4096
        assert 0 < poses.nbytes < 1024
        ctypes.memmove(place, poses.ctypes.data, poses.nbytes)
        left_behind.append(stepping.read_body(client_id, body)[:7])
        return find(client_id, body)

    expected = World(1, Physics())._answers
    monkeypatch.setattr(stepping, "find_answers", find_among_leftovers)
    assert [World(1, Physics())._answers for _ in range(3)] == [expected] * 3


@numba.njit
def status_of(client_id):
    handle = stepping._handle_of(client_id)
    return stepping._run(handle, stepping._settings_command(handle))


@needs_c_api
@pytest.mark.parametrize("error", [(8, 0), (0, 8), (-4096, -4096)])
def test_a_fast_path_that_reads_wrong_is_announced_and_not_used(monkeypatch, error):
    find = stepping.find_answers
    monkeypatch.setattr(stepping, "find_answers", lambda *both: tuple(np.add(find(*both), error)))
    with pytest.warns(RuntimeWarning, match="fails its check"):
        env = gym.make(GRIND_RACE).unwrapped
    env.reset(seed=0)
    env.step(FULL_THROTTLE)
    assert env.telemetry().speed == pytest.approx(7 / 15)


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_envs_that_are_dropped_unclosed_freeze_no_later_one():
    for seed in range(40):
        single, race = gym.make(GRIND_RACE).unwrapped, railgrind.parallel_env(2)
        vector = gym.make_vec(GRIND_RACE, 2).unwrapped
        for env in (single, race, vector):
            env.reset(seed=seed)
        single.step(FULL_THROTTLE)
        race.step(dict.fromkeys(race.agents, FULL_THROTTLE))
        vector.step([FULL_THROTTLE] * 2)
        moments = (single.telemetry(), race.telemetry("racer_0"), vector.telemetry(0))
        assert [now.speed for now in moments] == pytest.approx([7 / 15] * 3)


def test_an_env_asks_bullet_to_open_no_file(monkeypatch):
    """On Windows it could not, in a folder with a non-ASCII name."""
    for name in ("loadURDF", "loadSDF", "loadMJCF"):
        monkeypatch.delattr(pybullet, name)
    assert gym.make(GRIND_RACE).reset(seed=0)[0].any()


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

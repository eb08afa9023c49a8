"""Bullet's C API and PyBullet's Python functions step the bodies alike."""

import ctypes
import sys
from importlib import metadata

import gymnasium as gym
import numpy as np
import pybullet
import pytest
from rig import FULL_THROTTLE, GRIND_RACE, TASKS

import railgrind
from railgrind.controllers.settings import Physics
from railgrind.sim.bullet import c_api, calls
from railgrind.sim.bullet.world import World, step_world

needs_c_api = pytest.mark.skipif(not c_api.HAS_C_API, reason="this build of PyBullet hides it")


@pytest.fixture(params=[pytest.param("c", marks=needs_c_api), "python"])
def world(request, monkeypatch):
    if request.param == "python":
        monkeypatch.setattr(c_api, "HAS_C_API", False)
    world = World(3, Physics())
    yield world
    world.close()


def step(world, velocities):
    world.tables.velocities[:] = velocities
    step_world(world.tables)


def answers_of(world):
    """How far past the status the pose and the velocities lie."""
    status, *addresses = world.tables.connection[["status", "pose", "velocities"]].item()
    assert status
    return [address - status for address in addresses]


@pytest.mark.skipif(sys.platform != "linux", reason="other builds may hide the client's handle")
def test_the_c_api_is_found_in_the_pybullet_that_pip_installs():
    assert c_api.HAS_C_API
    assert all(answers_of(World(1, Physics())))


def test_a_build_that_was_not_tested_gets_the_public_calls(monkeypatch):
    monkeypatch.setattr(metadata.Distribution, "version", "3.2.8")
    assert not c_api._is_tested_build()


@needs_c_api
def test_what_a_dead_client_left_in_memory_is_not_taken_for_the_answer(monkeypatch):
    """Every pose that an earlier world had is planted just ahead of the true answer."""
    find, left_behind = c_api.find_answers, [(-3e7, 0, 10, 0, 0, 0, 1)]

    def find_among_leftovers(client_id, body):
        _, pose, _ = find(client_id, body)
        poses = np.array(left_behind, np.float64)
        place = pose - 4096
        assert 0 < poses.nbytes < 1024
        ctypes.memmove(place, poses.ctypes.data, poses.nbytes)
        left_behind.append(calls.read_body(client_id, body)[:7])
        return find(client_id, body)

    expected = answers_of(World(1, Physics()))
    monkeypatch.setattr(c_api, "find_answers", find_among_leftovers)
    assert [answers_of(World(1, Physics())) for _ in range(3)] == [expected] * 3


@needs_c_api
@pytest.mark.parametrize("error", [(0, 8, 0), (0, 0, 8), (0, -4096, -4096)])
def test_a_fast_path_that_reads_wrong_is_announced_and_not_used(monkeypatch, error):
    find = c_api.find_answers
    monkeypatch.setattr(c_api, "find_answers", lambda *both: tuple(np.add(find(*both), error)))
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
    step(world, velocities)
    for body, report in zip(world.bodies, world.tables.reports, strict=True):
        pose = pybullet.getBasePositionAndOrientation(body, world.client_id)
        motion = pybullet.getBaseVelocity(body, world.client_id)
        assert report.tolist() == [number for part in pose + motion for number in part]
    assert world.tables.reports[:, 7:] == pytest.approx(velocities - (0, 0, 9.8 / 60, 0, 0, 0))


def step_often(world):
    for tick in range(1000):
        step(world, np.full((3, 6), tick / 100))


def test_no_object_is_left_behind(world):
    step_often(world)
    before = sys.getallocatedblocks()
    step_often(world)
    assert sys.getallocatedblocks() < before + 100


def test_a_failed_call_raises_pybullets_own_error(world):
    pybullet.removeBody(world.bodies[1], world.client_id)
    with pytest.raises(pybullet.error, match="GetBasePositionAndOrientation failed"):
        step(world, np.zeros((3, 6)))
    world.close()
    with pytest.raises(pybullet.error, match="Not connected"):
        step(world, np.zeros((3, 6)))


def test_the_process_wide_contact_setting_is_put_back(world):
    """With Bullet's default, a contact is found while a ball is still a little above the floor."""
    step(world, np.zeros((3, 6)))
    theirs = {"physicsClientId": pybullet.connect(pybullet.DIRECT)}
    plane = pybullet.createCollisionShape(pybullet.GEOM_PLANE, **theirs)
    ball = pybullet.createCollisionShape(pybullet.GEOM_SPHERE, 1.0, **theirs)
    pybullet.createMultiBody(0, plane, **theirs)
    pybullet.createMultiBody(1, ball, basePosition=(0, 0, 1.005), **theirs)
    pybullet.performCollisionDetection(**theirs)
    contacts = pybullet.getContactPoints(**theirs)
    pybullet.disconnect(**theirs)
    assert len(contacts) == 1


@needs_c_api
def test_the_process_wide_broadphase_margin_is_put_back():
    world, margin = World(3, Physics()), ctypes.c_double.from_address(c_api.MARGIN_ADDRESS)
    step(world, 0.0)
    assert margin.value == 0.0  # as PyBullet sets it


def test_ctrl_c_during_a_call_of_pybullets_comes_out_of_the_step(monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(c_api, "HAS_C_API", False)
    env = gym.make(GRIND_RACE).unwrapped
    env.reset(seed=0)
    monkeypatch.setattr(pybullet, "stepSimulation", interrupted)
    with pytest.raises(KeyboardInterrupt):
        env.step(FULL_THROTTLE)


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
    monkeypatch.setattr(c_api, "HAS_C_API", False)
    assert noisy_rollout(env_id) == through_c

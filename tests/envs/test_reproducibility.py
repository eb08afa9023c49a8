"""A rollout depends on its seed and its actions, and on nothing else."""

import copy
import gc
import pickle

import gymnasium as gym
import numpy as np
import pybullet
import pytest
from gymnasium.utils.env_checker import data_equivalence
from rig import (
    CORNERING,
    ENV_IDS,
    FULL_THROTTLE,
    GRIND_RACE,
    NO_INPUT,
    RAIL_GRIND,
    SANDBOX,
    bullet,
    reckless_driver,
    rollout,
    rollouts,
    run,
    sandbox,
    stadium,
    started,
    stick,
)

import railgrind


def identical(a, b):
    return data_equivalence(a, b, exact=True)


def positions(env, actions):
    return np.array([run(env.unwrapped, action, 1)[0].position for action in actions])


def random_actions(*shape):
    return np.random.default_rng(0).uniform((-1, 0, -1), (1, 1, 0.05), (*shape, 3))


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_a_fresh_env_and_a_much_used_one_agree_bit_for_bit(env_id):
    used = gym.make(env_id)
    for seed in range(1, 4):
        rollout(used, env_id, 120, seed)
    assert identical(*rollouts([used, gym.make(env_id)], env_id, 1000))


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_interleaved_rollouts_equal_solo_ones(env_id):
    envs, actions = [gym.make(env_id) for _ in range(2)], random_actions(120)
    solo = [positions((env.reset(seed=k), env)[1], actions) for k, env in enumerate(envs)]
    for seed, env in enumerate(envs):
        env.reset(seed=seed)
    interleaved = np.array([[positions(env, [action])[0] for env in envs] for action in actions])
    assert np.array_equal(interleaved.swapaxes(0, 1), solo)


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_taking_the_client_id_changes_no_rollout(env_id):
    lent = gym.make(env_id)
    assert pybullet.isConnected(lent.unwrapped.client_id)
    assert identical(*rollouts([lent, gym.make(env_id)], env_id, 250))


@pytest.mark.parametrize(
    ("env_id", "moment"),
    [
        *((env_id, "wall") for env_id in (CORNERING, GRIND_RACE)),
        *((env_id, state) for env_id in ENV_IDS for state in ("jump", "fall")),
        *((env_id, "grind") for env_id in (RAIL_GRIND, GRIND_RACE)),
    ],
)
def test_a_snapshot_replays_random_numbers_included(env_id, moment):
    env, drive = gym.make(env_id).unwrapped, reckless_driver(env_id)
    observation, _ = env.reset(seed=0)
    for _ in range(5000):
        observation, _, terminated, truncated, info = env.step(drive(observation))
        if terminated or truncated:
            observation, _ = env.reset()
        elif info["wall_hits"] if moment == "wall" else env.telemetry().state == moment:
            break
    else:
        pytest.fail(f"never came to a {moment}")
    snapshot, then = env.snapshot(), env.telemetry()
    expected, after_reset = positions(env, random_actions(100)), env.reset()
    for replayer in (env, gym.make(env_id).unwrapped):
        assert np.array_equal(replayer.restore(snapshot), observation)
        assert replayer.telemetry() == then
        assert np.abs(positions(replayer, random_actions(100)) - expected).max() < 1e-6
        assert identical(replayer.reset(), after_reset)


def test_a_vector_snapshot_replays_across_episode_ends():
    envs, actions = gym.make_vec(RAIL_GRIND, 3), random_actions(200, 3)
    envs.reset(seed=0)
    envs.step(actions[0])
    snapshot = envs.unwrapped.snapshot()
    expected = [envs.step(action)[:4] for action in actions]
    assert sum(step[2].sum() for step in expected) >= 3
    envs.unwrapped.restore(snapshot)
    assert data_equivalence([envs.step(action)[:4] for action in actions], expected)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("env_id", ENV_IDS)
def test_a_copy_goes_on_from_the_same_state_and_leaves_the_original_alone(env_id, duplicate):
    env = railgrind.ServerValidation(gym.make(env_id))
    assert identical(duplicate(env).reset(seed=0), env.reset(seed=0))
    positions(env, [FULL_THROTTLE] * 35)
    twin, before = duplicate(env), env.unwrapped.telemetry()
    expected, after_reset = positions(twin, random_actions(60)), twin.reset()
    twin.close()
    del twin
    assert env.unwrapped.telemetry() == before
    assert np.abs(positions(env, random_actions(60)) - expected).max() < 1e-6
    assert identical(env.reset(), after_reset)


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_closing_twice_and_collecting_spares_the_env_that_took_over_the_id(env_id):
    first = gym.make(env_id)
    client = first.unwrapped.client_id
    gc.collect()
    first.close()
    assert not pybullet.isConnected(client)
    others = [gym.make(env_id)]
    while others[-1].unwrapped.client_id != client:
        others.append(gym.make(env_id))
    others[-1].reset(seed=0)
    first.close()
    del first
    gc.collect()
    assert others[-1].step(FULL_THROTTLE)[4]["time"] > 0


def test_a_dropped_env_gives_its_client_back():
    client = gym.make(SANDBOX).unwrapped.client_id
    gc.collect()
    assert not pybullet.isConnected(client)


def test_a_users_body_is_solid_and_lasts_until_the_next_reset():
    env = started(sandbox(action_repeat=120))
    client, snapshot = env.client_id, env.snapshot()
    box = pybullet.createCollisionShape(
        pybullet.GEOM_BOX, halfExtents=(1, 9, 9), physicsClientId=client
    )
    pybullet.createMultiBody(0, box, basePosition=(5, 0, 0), physicsClientId=client)
    env.restore(snapshot)
    assert run(env, stick(), 1)[0].position[0] == pytest.approx(3.5, abs=0.01)
    assert run(started(env), stick(), 1)[0].position[0] > 10


def test_the_next_tick_starts_from_what_bullet_reports():
    env = started(sandbox())
    pybullet.resetBaseVelocity(env.body_id, (9, 0, 0), physicsClientId=env.client_id)
    assert run(env, NO_INPUT, 1, bullet)[0].speed == pytest.approx(9 - 7 / 60)


def test_a_users_other_client_keeps_its_contact_threshold():
    client = pybullet.connect(pybullet.DIRECT)
    run(started(sandbox()), NO_INPUT, 1)
    ball = pybullet.createCollisionShape(pybullet.GEOM_SPHERE, radius=1, physicsClientId=client)
    floor = pybullet.createCollisionShape(pybullet.GEOM_PLANE, physicsClientId=client)
    pybullet.createMultiBody(0, floor, physicsClientId=client)
    pybullet.createMultiBody(1, ball, basePosition=(0, 0, 1.005), physicsClientId=client)
    pybullet.stepSimulation(client)
    assert pybullet.getContactPoints(physicsClientId=client)
    pybullet.disconnect(client)


def test_a_snapshot_may_come_from_an_env_with_other_controls():
    env, raw = started(sandbox()), started(sandbox(controls="raw"))
    raw.step([0.2, 0, 0, 0])
    env.restore(raw.snapshot())
    assert run(env, stick(), 6)[-1].speed == pytest.approx(5.7)


def test_a_body_that_a_user_moves_has_passed_nothing_on_the_way():
    course = railgrind.Course(circuit=stadium(), rails=[[(20, -9, 0), (20, 9, 0)]])
    env = started(gym.make(GRIND_RACE, course=course).unwrapped)
    pybullet.resetBasePositionAndOrientation(env.body_id, (90, 0, 0.5), (0, 0, 0, 1), env.client_id)
    assert not env.step([0, -1, -1])[2]
    assert (env.telemetry().state, env.telemetry().progress) == (
        "idle",
        pytest.approx(90, abs=0.01),
    )

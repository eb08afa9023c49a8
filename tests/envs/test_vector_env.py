"""The native vector env steps as a `SyncVectorEnv` of single envs does, bit for bit."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from rig import ENV_IDS, FULL_THROTTLE, GRIND_RACE, RAIL_GRIND, SANDBOX, reckless_driver, stadium

import railgrind
from railgrind import scripted_policy


def native_and_sync(env_id, count, mode=AutoresetMode.NEXT_STEP, **keywords):
    native = gym.make_vec(env_id, count, autoreset_mode=mode, **keywords)
    sync = gym.make_vec(env_id, count, "sync", {"autoreset_mode": mode}, **keywords)
    return native, sync


def plain(value):
    """Arrays of objects, which hold the final observations, as lists."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, tuple) or (isinstance(value, np.ndarray) and value.dtype == object):
        return [plain(item) for item in value]
    return value


def both(pair, method, *args, **keywords):
    ours, theirs = (getattr(envs, method)(*args, **keywords) for envs in pair)
    assert data_equivalence(plain(ours), plain(theirs), exact=True)
    return ours


def test_make_vec_gives_the_native_env_which_resets_on_the_next_step():
    envs = gym.make_vec(SANDBOX, 2)
    assert not isinstance(envs.unwrapped, gym.vector.SyncVectorEnv)
    assert envs.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("env_id", ENV_IDS)
def test_equals_sync_across_episode_ends(env_id, mode):
    # Long steps and a high top speed, which shortens the time limit, bring the ends soon.
    keywords = {"action_repeat": 30, "config": {"gait": {"sprint_speed": 29}}}
    if railgrind.get_task(env_id).goal == "lap":
        keywords["course"] = [railgrind.Course(circuit=stadium(9, radius)) for radius in (5, 8)]
    pair = native_and_sync(env_id, 2, mode, **keywords)
    observations, _ = both(pair, "reset", seed=7)
    drive, ends = reckless_driver(env_id), 0
    for _ in range(55):
        actions = drive(observations)
        observations, _, terminated, truncated, _ = both(pair, "step", actions)
        over = terminated | truncated
        ends += over.sum()
        if over.any() and mode is AutoresetMode.DISABLED:
            observations, _ = both(pair, "reset", options={"reset_mask": over})
    assert ends >= 2 or env_id == SANDBOX


@pytest.mark.parametrize("env_id", [RAIL_GRIND, GRIND_RACE])
def test_each_of_more_than_a_worldful_equals_a_single_env(env_id):
    envs, drive = gym.make_vec(env_id, 70), reckless_driver(env_id)
    history, actions, grinders = [envs.reset(seed=100)], [], set()
    # These share a collision group, a mask or neither, in two worlds.
    watched = [0, 1, 7, 8, 9, 27, 63, 64, 69]
    for _ in range(220):
        actions.append(drive(history[-1][0]))
        history.append(envs.step(actions[-1]))
    env = gym.make(env_id).unwrapped
    for index in watched:
        ours = env.reset(seed=100 + index)
        for action, theirs in zip(actions, history[1:], strict=True):
            ours = env.reset() if any(ours[2:4]) else env.step(action[index])
            assert np.array_equal(ours[0], theirs[0][index])
            assert len(ours) == 2 or ours[1:4] == tuple(part[index] for part in theirs[1:4])
            grinders |= {index} if env.telemetry().state == "grind" else set()
        assert env.telemetry() == envs.unwrapped.telemetry(index)
    assert len(grinders) >= 2
    assert env_id == RAIL_GRIND or history[-1][4]["wall_hits"][watched].sum() >= 3


def test_a_list_of_seeds_and_a_partial_reset_equal_sync():
    pair = native_and_sync(RAIL_GRIND, 3, controls="discrete")
    both(pair, "reset", seed=[5, 9, 5], options={"speed": 4})
    both(pair, "step", np.array([3, 17, 12]))
    mask = np.array([False, True, False])
    both(pair, "reset", seed=40, options={"reset_mask": mask})
    both(pair, "reset")


@pytest.mark.parametrize("spare", [-1, 0, 1])
def test_max_episode_steps_truncates_as_time_limit_does(spare):
    course = railgrind.Course(rails=[[(0, 0, 0), (9.9, 0, 0)]])  # done in step 25 at Stand
    pair = native_and_sync(RAIL_GRIND, 1, course=course, max_episode_steps=25 + spare)
    for envs in pair:
        envs.reset(seed=0)
    ours, theirs = ([envs.step([(0, -1, -1)])[:4] for _ in range(27)] for envs in pair)
    assert data_equivalence(ours, theirs, exact=True)
    assert ours[24][2][0] == (spare >= 0)


def test_rebuilding_a_world_full_of_old_platforms_spares_the_other_bodies():
    def run(clutter):
        envs, driver = gym.make_vec(RAIL_GRIND, 2), scripted_policy(RAIL_GRIND)
        observations, _ = envs.reset(seed=0)
        for step in range(60):
            if clutter and step % 20 == 10:
                boxes = [{"position": (0, 0, -9), "size": (step, k + 1, 1)} for k in range(600)]
                course = railgrind.Course(rails=[[(0, 0, 0), (99, 0, 0)]], platforms=boxes)
                envs.reset(options={"course": course, "reset_mask": np.array([False, True])})
            observations = envs.step(driver(observations))[0]
        return envs.unwrapped.telemetry(0).position

    assert run(clutter=True) == pytest.approx(run(clutter=False), abs=1e-9)


def test_without_autoreset_an_ended_env_must_be_reset():
    envs = gym.make_vec(SANDBOX, 2, autoreset_mode="Disabled", max_episode_steps=1)
    envs.reset(seed=0)
    envs.step([FULL_THROTTLE] * 2)
    with pytest.raises(ValueError, match="env 0 has ended"):
        envs.step([FULL_THROTTLE] * 2)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
def test_courses_made_ahead_are_the_ones_that_would_be_drawn(mode):
    def steps(count):
        """Observations only: under Gymnasium's own time limit, the last info has no outcome."""
        seen = np.array([[envs.step(actions)[0] for envs in pair] for _ in range(count)])
        np.testing.assert_array_equal(seen[:, 0], seen[:, 1])
        return seen[:, 0]

    pair = native_and_sync(GRIND_RACE, 10, mode, max_episode_steps=12)
    actions = np.tile(FULL_THROTTLE, (10, 1))
    both(pair, "reset", seed=0)
    for index in range(1, 10):  # so that the episodes end one at a time
        steps(1)
        both(pair, "reset", options={"reset_mask": np.arange(10) == index})
    steps(5)
    ready = pair[0].unwrapped._envs._levels._ready
    assert ready.keys() >= {4, 5, 6}
    next_course = ready[6].course
    both(pair, "reset", options={"reset_mask": np.arange(10) == 6})
    assert pair[0].unwrapped.course_of(6) is next_course
    both(pair, "reset", seed=list(range(50, 60)), options={"reset_mask": np.arange(10) == 4})
    both(pair, "reset", options={"reset_mask": np.arange(10) == 5, "course": "hairpin"})
    snapshot = pair[0].unwrapped.snapshot()
    expected = steps(30)
    pair[0].unwrapped.restore(snapshot)
    np.testing.assert_allclose([pair[0].step(actions)[0] for _ in range(30)], expected, atol=1e-6)

"""Tasks that are defined outside the package."""

import copy
import pickle
from contextlib import closing
from dataclasses import FrozenInstanceError, fields, replace

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from rig import (
    CORNERING,
    FULL_THROTTLE,
    GRIND_RACE,
    RAIL_GRIND,
    SANDBOX,
    episode,
    reckless_driver,
    ring,
    rollout,
    variant,
)

import railgrind
from railgrind import Course, Ending, Observation, Reward

TILT = Observation("tilt", lambda s: s.tilt, low=-0.1, high=1)
CHANGE = Observation("change", lambda s: s.speed - s.previous.speed + s.action[:, 0], -9, 9)
DRIFT = Reward("drift", lambda s: abs(s.tilt) * s.speed, weight=0.1)
CRASHED = Ending("crashed", lambda s: s.wall_hits > 0)


@pytest.fixture
def drift():
    return variant(CORNERING, TILT, CHANGE, DRIFT, CRASHED)


def test_terms_add_to_the_task_and_change_nothing_else(drift):
    env, plain = gym.make(drift, config={"reward": {"drift": 2}}), gym.make(CORNERING)
    assert env.unwrapped.observation_names == (*plain.unwrapped.observation_names, "tilt", "change")
    assert np.array_equal(env.reset(seed=0)[0], [*plain.reset(seed=0)[0], 0, 0])
    total, terminated, action = 0.0, False, (0.5, 1.0, -1.0)
    while not terminated:
        before = plain.unwrapped.telemetry()
        seen, reward, terminated, truncated, info = env.step(action)
        plain_seen, plain_reward, *_ = plain.step(action)
        now = plain.unwrapped.telemetry()
        total += 2 * abs(now.tilt) * now.speed
        expected = [*plain_seen, max(now.tilt, -0.1), now.speed - before.speed + 0.5]
        assert seen == pytest.approx(expected, abs=1e-6)
        assert reward == pytest.approx(
            plain_reward + 2 * abs(now.tilt) * now.speed - 5 * terminated
        )
        assert terminated == (now.wall_hits > 0)
    assert (info["outcome"], info["is_success"], truncated) == ("crashed", False, False)
    assert info["reward_terms"]["drift"] == pytest.approx(total)
    assert total > 1


def test_the_state_has_each_field_of_the_telemetry_now_and_a_step_ago():
    shown = []
    spy = Reward("spy", lambda s: shown.append(s) or 0 * s.speed)
    envs = railgrind.VectorServerValidation(
        gym.make_vec(variant(RAIL_GRIND, spy), 2, cheat="rail_speed")
    )
    observations, _ = envs.reset(seed=0)
    drive, moments, actions = reckless_driver(RAIL_GRIND), [envs.unwrapped.telemetry(1)], []
    for _ in range(70):
        actions.append(drive(observations))
        observations = envs.step(actions[-1])[0]
        moments.append(envs.unwrapped.telemetry(1))
    assert any(now.events for now in moments)
    assert any(now.corrections for now in moments)
    for k, state in enumerate(shown):
        assert np.array_equal(state.action, actions[k])
        assert np.array_equal(state.previous.action, actions[k - 1] * (k > 0))
        for view, expected in ((state.previous, moments[k]), (state, moments[k + 1])):
            for field in fields(expected):
                value = getattr(expected, field.name)
                assert np.array_equal(getattr(view, field.name)[1], -1 if value is None else value)
    with pytest.raises(ValueError, match="read-only"):
        shown[0].speed[0] = 1
    with pytest.raises(AttributeError, match="read-only"):
        shown[0].speed = 1


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_every_kind_of_env_plays_it_alike(drift, mode):
    sync = gym.make_vec(drift, 3, "sync", {"autoreset_mode": mode})
    with closing(gym.make_vec(drift, 3, autoreset_mode=mode, workers=2)) as spread:
        others = [spread, gym.make_vec(drift, 3, autoreset_mode=mode)]
        sb3 = railgrind.make_sb3_vec_env(drift, 3, seed=0)
        for first in (*(envs.reset(seed=0)[0] for envs in others), sb3.reset()):
            assert np.array_equal(first, sync.reset(seed=0)[0])
        ends = 0
        for actions in np.random.default_rng(0).uniform((-1, 0.5, -1), (1, 1, 0), (120, 3, 3)):
            expected = sync.step(actions)
            ends += expected[2].sum()
            for envs in others:
                assert all(map(np.array_equal, envs.step(actions)[:4], expected[:4]))
            assert mode == "NextStep" or np.array_equal(sb3.step(actions)[0], expected[0])
    assert ends >= 3


def test_it_passes_the_checker_and_survives_copies_and_snapshots(drift):
    env = gym.make(drift).unwrapped
    check_env(env, skip_render_check=True)
    env.reset(seed=0)
    seen = [env.step((0.2, 1, -1))[0] for _ in range(5)][-1]
    twins = [copy.deepcopy(env), pickle.loads(pickle.dumps(env)), gym.make(drift).unwrapped]
    assert np.array_equal(twins[-1].restore(env.snapshot()), seen)
    expected = env.step(FULL_THROTTLE)
    for twin in twins:
        assert np.hstack(twin.step(FULL_THROTTLE)[:2]) == pytest.approx(np.hstack(expected[:2]))


def test_built_in_terms_can_be_dropped_reordered_reweighted_and_mixed():
    task, race = railgrind.get_task(CORNERING), railgrind.get_task(GRIND_RACE)
    progress, *_ = task.rewards
    changed = replace(
        task,
        observations=(race.observations[-8], *task.observations[:9][::-1]),
        rewards=(replace(progress, name="metres", weight=1),),
        endings=task.endings[:1],
    )
    railgrind.register("tests/Mixed-v0", changed)
    env, plain = gym.make("tests/Mixed-v0"), gym.make(CORNERING)
    seen, drive = plain.reset(seed=0)[0], railgrind.scripted_policy(CORNERING)
    assert np.array_equal(env.reset(seed=0)[0], [0, *seen[:9][::-1]])

    def as_in_the_plain_task(_):
        nonlocal seen
        action = drive(seen)
        seen = plain.step(action)[0]
        return action

    rewards, info = episode(env, as_in_the_plain_task, seed=0)
    assert sum(rewards) == pytest.approx(env.unwrapped.telemetry().progress)
    assert (info["outcome"], list(info["reward_terms"])) == ("finished", ["metres", "violation"])
    with pytest.raises(ValueError, match=r"reward\.jump"):
        gym.make("tests/Mixed-v0", config={"reward": {"jump": -1}})


@pytest.mark.parametrize(
    ("counts_as", "flags", "earned"),
    [
        ("success", (True, False, True), "finish"),
        ("failure", (True, False, False), "fail"),
        ("timeout", (False, True, False), None),
    ],
)
def test_what_an_ending_counts_as(counts_as, flags, earned):
    env = gym.make(variant(CORNERING, Ending("moving", lambda s: s.speed > 0, counts_as)))
    env.reset(seed=0)
    _, _, terminated, truncated, info = env.step(FULL_THROTTLE)
    assert (terminated, truncated, info["is_success"]) == flags
    assert [name for name in ("finish", "fail") if info["reward_terms"][name]] == [earned] * bool(
        earned
    )


def test_a_task_owns_its_courses_and_its_defaults():
    env_id = variant(
        CORNERING,
        courses=lambda rng: Course(circuit=ring(rng.uniform(10, 30))[:, :2], rails=[ring(5)]),
        config={"gait": {"acceleration": 3}},
    )
    env = gym.make(env_id, config={"gait": {"run_speed": 5}}).unwrapped
    level, first = env.reset(seed=0)[1]["level"], env.course
    assert (env.config.gait.acceleration, env.config.gait.run_speed, first.rails) == (3, 5, ())
    env.reset()
    assert env.course.circuit.length != first.circuit.length
    env.reset(options={"level": level})
    assert env.course == first


@pytest.mark.parametrize("kind", [Observation, Reward, Ending])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        (lambda s: s.position, r"shape \(2, 3\)"),
        (lambda s: 0.0, r"shape \(\)"),
        (lambda s: s.speed * np.nan, "nan"),
        (lambda s: s.state, "one number"),
        (lambda s: s.sped, "no field 'sped'"),
    ],
)
def test_a_bad_term_is_named_and_its_step_is_undone(kind, fault, cause):
    broken = []
    term = kind("culprit", lambda s: fault(s) if broken else s.speed < 0)
    envs, twin = (gym.make_vec(variant(CORNERING, term), 2, latency=1) for _ in range(2))
    for each in (envs, twin):
        each.reset(seed=0)
        each.step([FULL_THROTTLE] * 2)
    broken.append(True)
    with pytest.raises(ValueError, match=f"{kind.__name__.lower()} 'culprit'.*{cause}"):
        envs.step([(1, 0, 1)] * 2)
    broken.clear()
    assert envs.unwrapped.telemetry(1) == twin.unwrapped.telemetry(1)
    for _ in range(3):
        got, expected = (each.step([FULL_THROTTLE] * 2) for each in (envs, twin))
        assert np.column_stack(got[:2]) == pytest.approx(np.column_stack(expected[:2]), abs=1e-6)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Reward("a.b", abs), "reward 'a.b'"),
        (lambda: Reward("lazy", 3), "reward 'lazy'.*function"),
        (lambda: Reward("heavy", abs, weight=np.nan), "reward 'heavy'.*weight"),
        (lambda: Observation("flat", abs, low=1, high=1), "observation 'flat'.*low"),
        (lambda: Ending("odd", abs, counts_as="draw"), "ending 'odd'.*counts_as"),
        (lambda: variant(CORNERING, Reward("time", abs)), "reward 'time' is in the task twice"),
        (lambda: variant(CORNERING, rewards=[abs]), "railgrind.Reward"),
        (lambda: variant(CORNERING, goal="rails"), "need a lap"),
        (lambda: railgrind.register(CORNERING, railgrind.get_task(SANDBOX)), "built-in"),
        (lambda: railgrind.register("os:me/A-v0", railgrind.get_task(SANDBOX)), "not an env id"),
        (lambda: railgrind.get_task("me/Absent-v0"), "me/Absent-v0.*--import"),
        (lambda: gym.make(CORNERING, config={"reward": {"drift": 1}}), r"reward\.drift"),
        (
            lambda: rollout(gym.make(variant(CORNERING, courses=lambda rng: 3)), SANDBOX, 1),
            "level.*Course",
        ),
        (lambda: gym.make(variant(CORNERING, courses=lambda rng: Course())).reset(), "no circuit"),
    ],
)
def test_a_bad_definition_is_named(make, cause):
    with pytest.raises(ValueError, match=cause):
        make()


def test_a_task_is_frozen():
    with pytest.raises(FrozenInstanceError):
        railgrind.get_task("Cornering").rewards = ()

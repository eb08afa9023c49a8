"""Fixed levels, drawn settings, latency, reset options, and snapshots that fan out."""

import json
from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from rig import (
    CORNERING,
    FULL_THROTTLE,
    GRIND_RACE,
    RAIL_GRIND,
    SANDBOX,
    TASKS,
    reckless_driver,
    stadium,
)

import railgrind
from railgrind import Config, Course

RANGES = {"turning.base_rate": (3, 5), "physics.gravity": (5, 15), "reward.time": (-1, 0)}


def levels_of(env, count):
    return [env.reset(seed=0)[1]["level"], *(env.reset()[1]["level"] for _ in range(count - 1))]


@pytest.mark.parametrize(("levels", "expected"), [(3, {0, 1, 2}), ([7, 2**32 - 1], {7, 2**32 - 1})])
def test_resets_draw_from_the_levels(levels, expected):
    assert set(levels_of(gym.make(RAIL_GRIND, levels=levels), 30)) == expected


@pytest.mark.parametrize("env_id", TASKS)
def test_a_level_replays_its_course_within_its_split(env_id):
    env, other, unseen = (
        gym.make(env_id, randomize={}, latency=0, **keys).unwrapped
        for keys in ({}, {"levels": 2}, {"split": "test"})
    )
    seen, info = env.reset(seed=3)
    again, told = other.reset(seed=3, options={"level": info["level"]})
    unseen.reset(options={"level": info["level"]})
    assert np.array_equal(seen, again)
    assert told["level"] == other.step(FULL_THROTTLE)[4]["level"] == info["level"]
    assert other.course == env.course != unseen.course.model_copy(update={"name": env.course.name})


def test_a_given_courses_level_is_its_index():
    courses = [Course(circuit=stadium(radius=radius)) for radius in (10, 20)]
    env = gym.make(CORNERING, course=courses).unwrapped
    assert (env.reset(options={"level": 1})[1]["level"], env.course) == (1, courses[1])
    assert env.reset(options={"course": "hairpin"})[1]["level"] == -1
    with pytest.warns(UserWarning, match="given course is served"):
        gym.make(CORNERING, course=courses, split="test")


def test_draws_cover_their_ranges_and_leave_the_levels_alone():
    env = gym.make(RAIL_GRIND, randomize=RANGES, latency=(0, 3))
    assert levels_of(env, 5) == levels_of(gym.make(RAIL_GRIND), 5)
    env, rates = gym.make(SANDBOX, randomize=RANGES, config={"jump": {"speed": 2}}).unwrapped, []
    for seed in [0, *[None] * 99, 0]:
        env.reset(seed=seed)
        rates.append(env.config.turning.base_rate)
    assert 3 <= min(rates) < 3.2 < 4.8 < max(rates) <= 5
    assert (len(set(rates)), rates[0], env.config.jump.speed) == (100, rates[-1], 2)


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.usefixtures("spare_workers")
def test_each_env_of_a_batch_plays_by_its_own_drawn_settings(workers):
    ranges = RANGES | {"grind.speeds": ((5, 10, 14), (7, 14, 17))}
    with closing(gym.make_vec(GRIND_RACE, 3, randomize=ranges, workers=workers)) as envs:
        observations, _ = envs.reset(seed=0)
        singles = [gym.make(GRIND_RACE, config=envs.unwrapped.config_of(i)) for i in range(3)]
        for seed, env in enumerate(singles):
            env.reset(seed=seed)
        drive = reckless_driver(GRIND_RACE)
        for _ in range(150):
            actions = drive(observations)
            observations, rewards, *_ = envs.step(actions)
            alone = [np.hstack(env.step(a)[:2]) for env, a in zip(singles, actions, strict=True)]
            assert np.column_stack([observations, rewards]) == pytest.approx(
                np.array(alone), abs=1e-5
            )
    assert len({env.unwrapped.config for env in singles}) == 3


@pytest.mark.parametrize(
    ("controls", "idle"),
    [("steer", (0, -1, -1)), ("stick", (0, 0, -1, -1)), ("discrete", 2), ("raw", (0, 0, 0, 0))],
)
def test_latency_delays_each_action_behind_no_input(controls, idle):
    late, prompt = (gym.make(SANDBOX, controls=controls, latency=steps) for steps in (2, 0))
    late.action_space.seed(0)
    for _ in range(2):  # nothing is left over from the episode before
        actions = [late.action_space.sample() for _ in range(20)]
        late.reset()
        prompt.reset()
        for action, earlier in zip(actions, [idle, idle, *actions], strict=False):
            late.step(action)
            prompt.step(earlier)
            assert late.unwrapped.telemetry() == prompt.unwrapped.telemetry()


def test_a_range_of_latency_is_drawn_for_each_episode():
    envs = gym.make_vec(SANDBOX, 40, latency=(1, 3))
    envs.reset(seed=0)
    still = sum(envs.step([FULL_THROTTLE] * 40)[0][:, 0] == 0 for _ in range(5))
    assert set(still) == {1, 2, 3}


def test_the_reset_option_config_holds_for_one_episode_and_wins_over_a_draw():
    env = gym.make(SANDBOX, randomize=RANGES, config={"jump": {"speed": 2}}).unwrapped
    env.reset(seed=0)
    drawn = env.config
    env.reset(
        seed=0, options={"config": {"turning": {"base_rate": 1}, "gait": {"acceleration": 3}}}
    )
    assert (env.config.turning.base_rate, env.config.physics, env.config.jump.speed) == (
        1,
        drawn.physics,
        2,
    )
    assert env.step(FULL_THROTTLE)[0][0] == pytest.approx(3 * 4 / 60 / 10)
    env.reset(seed=0)
    assert env.config == drawn


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.usefixtures("spare_workers")
def test_a_vector_reset_takes_an_entry_for_each_env(workers):
    with closing(gym.make_vec(CORNERING, 3, workers=workers)) as envs:
        options = {"level": [5, None, 6], "course": [None, "hairpin", None]}
        options["config"] = [None, {"jump": {"speed": 1}}, Config(jump={"speed": 2})]
        assert envs.reset(options=options)[1]["level"].tolist() == [5, -1, 6]
        assert [config.jump.speed for config in envs.get_attr("config")] == [5, 1, 2]
        assert envs.unwrapped.course_of(1) == Course.load("hairpin")


def test_cost_is_each_steps_new_wall_hits():
    env = gym.make(CORNERING)
    infos = [env.reset(seed=0)[1], *(env.step((np.sin(k / 9), 1, -1))[4] for k in range(200))]
    assert np.cumsum([info["cost"] for info in infos]).tolist() == [
        info["wall_hits"] for info in infos
    ]
    assert infos[-1]["wall_hits"] > 1


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.usefixtures("spare_workers")
def test_a_single_envs_snapshot_fans_out_with_its_settings_and_its_waiting_actions(workers):
    keywords = {"randomize": RANGES, "latency": (1, 2)}
    env = gym.make(GRIND_RACE, **keywords).unwrapped
    env.reset(seed=0)
    seen = [env.step((0.1, 1, -1))[0] for _ in range(9)][-1]
    snapshot, plans = env.snapshot(), np.random.default_rng(0).uniform(-1, 1, (20, 3, 3))
    with closing(gym.make_vec(GRIND_RACE, 3, workers=workers, **keywords)) as envs:
        assert np.array_equal(envs.unwrapped.restore(snapshot), [seen] * 3)
        together = np.array([np.column_stack(envs.step(actions)[:2]) for actions in plans])
        envs.reset()
        for i in range(3):
            env.restore(snapshot)
            alone = [np.hstack(env.step(action)[:2]) for action in plans[:, i]]
            assert together[:, i] == pytest.approx(np.array(alone), abs=1e-5)
            env.reset()
            assert envs.unwrapped.config_of(i) == env.config


def test_a_snapshot_with_no_settings_of_its_own_takes_those_of_the_env():
    env, slow = gym.make(SANDBOX).unwrapped, gym.make(SANDBOX, config={"gait": {"acceleration": 3}})
    env.reset()
    slow.unwrapped.restore(env.snapshot())
    assert slow.unwrapped.step(FULL_THROTTLE)[0][0] == pytest.approx(3 * 4 / 60 / 10)


def test_a_restore_under_other_weights_earns_only_its_own_step():
    heavy = {"reward": {"progress": 1}}
    env, other, twin = (gym.make(CORNERING, config=c).unwrapped for c in (None, heavy, heavy))
    for each in (env, twin):
        each.reset(seed=0)
        for _ in range(15):
            each.step(FULL_THROTTLE)
    other.restore(env.snapshot())
    assert other.step(FULL_THROTTLE)[1] == pytest.approx(twin.step(FULL_THROTTLE)[1], abs=1e-6)


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"levels": 0}, "levels"),
        ({"levels": []}, "levels"),
        ({"levels": [1, -4]}, "levels.*-4"),
        ({"levels": "many"}, "levels.*many"),
        ({"levels": 3, "course": "hairpin"}, "levels.*course"),
        ({"latency": -1}, "latency"),
        ({"latency": 0.5}, "latency"),
        ({"latency": (3, 1)}, "latency"),
        ({"randomize": [1]}, "randomize"),
        ({"randomize": {"turning.base": (3, 5)}}, r"turning\.base"),
        ({"randomize": {"turning.base_rate": (5, 3)}}, r"turning\.base_rate"),
        ({"randomize": {"turning.base_rate": 3}}, r"turning\.base_rate"),
        ({"randomize": {"turning.base_rate": (3, np.nan)}}, r"turning\.base_rate"),
        ({"randomize": {"turning.base_rate": (-1, 3)}}, r"turning\.base_rate"),
        ({"randomize": {"gait.run_speed": (5, 101)}}, "limit of 100 m/s"),
        ({"randomize": {"grind.min_speed": (1, 9), "grind.max_speed": (8, 20)}}, "min_speed"),
        ({"randomize": {"tilt.model": (0, 1)}}, r"tilt\.model"),
        ({"randomize": {"physics.radius": (0.5, 1)}}, r"physics\.radius"),
    ],
)
def test_a_bad_keyword_is_named(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make(CORNERING, **keywords)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"level": [1, -1]}, "level.*-1"),
        ({"level": [1, 2, 3]}, "3 entries for 2 envs"),
        ({"level": 1, "course": "hairpin"}, "level.*course"),
        ({"config": [{}, {"jump": {"sped": 1}}]}, r"jump\.sped"),
        ({"config": {"physics": {"tick_rate": 120}}}, "tick_rate"),
    ],
)
def test_a_bad_reset_option_is_named_and_changes_no_env(options, cause):
    envs = gym.make_vec(CORNERING, 2)
    envs.reset(seed=0)
    envs.step([FULL_THROTTLE] * 2)
    before = envs.call("telemetry")
    with pytest.raises(ValueError, match=cause):
        envs.reset(seed=1, options=options)
    assert envs.call("telemetry") == before


def test_a_spec_goes_through_json_and_gives_the_same_env():
    policy = railgrind.load_policy(CORNERING)
    keywords = policy.env_keywords | {"course": [Course.load("hairpin")], "randomize": RANGES}
    env = railgrind.ServerValidation(gym.make(policy.env_id, **keywords), penalty=1)
    text = env.spec.to_json()
    again = gym.make(EnvSpec.from_json(text))
    assert np.array_equal(env.reset(seed=0)[0], again.reset(seed=0)[0])
    assert (again.unwrapped.config, again.unwrapped.course) == (
        env.unwrapped.config,
        env.unwrapped.course,
    )
    assert json.loads(gym.make_vec(policy.env_id, 2, **keywords).spec.to_json())["kwargs"]["config"]

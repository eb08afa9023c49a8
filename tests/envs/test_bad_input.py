"""Bad settings, keywords, actions and options get an error that names the cause, and do no harm."""

import math

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from rig import CORNERING, ENV_IDS, FULL_THROTTLE, GRIND_RACE, RAIL_GRIND, SANDBOX, stadium

import railgrind

NAN, INF = math.nan, math.inf
NUMBERS = [
    (section, name)
    for section, values in railgrind.Config().model_dump().items()
    for name, value in values.items()
    if type(value) is float
]


def assert_unharmed(env, twin, action):
    """`env` goes on, and draws its next course, as its untouched `twin` does."""
    assert np.array_equal(env.step(action)[0], twin.step(action)[0])
    assert np.array_equal(env.reset()[0], twin.reset()[0])


def twins(make, action):
    envs = make(), make()
    for env in envs:
        env.reset(seed=0)
        env.step(action)
    return envs


def test_no_setting_takes_nan_and_no_law_a_negative_number():
    assert len(NUMBERS) > 25
    for section, name in NUMBERS:
        for value in (NAN, -INF, "fast", None, *([] if section == "reward" else [-1.0])):
            with pytest.raises(ValueError, match=rf"{section}\.{name}"):
                railgrind.Config(**{section: {name: value}})


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"turnning": {}}, "turnning: unknown key"),
        ({"turning": {"rate": 3}}, "turning.rate: unknown key"),
        ({"turning": 3}, "turning"),
        ({"turning": {"base_rate": 0}}, "turning.base_rate"),
        ({"gait": {"run_speed": INF}}, "gait.run_speed"),
        ({"gait": {"sprint_speed": 100.1}}, "gait.sprint_speed.*limit of 100 m/s"),
        ({"grind": {"max_speed": 100.1}}, "grind.max_speed.*limit of 100 m/s"),
        ({"grind": {"speeds": [6, 12]}}, "sprint_index"),
        ({"grind": {"speeds": [6, NAN, 9]}}, "grind.speeds"),
        ({"grind": {"stand_index": 0}}, "stand_index"),
        ({"grind": {"min_speed": 19}}, "min_speed"),
        ({"tilt": {"model": "both"}}, "tilt.model"),
        ({"format": 2}, "newer"),
        ("no such settings.toml", "no such settings.toml"),
        (3, "config must be"),
    ],
)
def test_bad_settings(config, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make(SANDBOX, config=config)


def test_settings_may_be_a_dict_a_file_or_a_config(tmp_path):
    fields = {"gait": {"acceleration": INF}, "grind": {"speeds": [1, 2, 3]}}
    config = railgrind.Config(**fields)
    config.save(tmp_path / "all.toml")
    (tmp_path / "few.toml").write_text("gait.acceleration = inf\ngrind.speeds = [1, 2, 3]")
    for given in (fields, config, tmp_path / "all.toml", str(tmp_path / "few.toml")):
        assert gym.make(SANDBOX, config=given).unwrapped.config == config


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
@pytest.mark.parametrize(
    ("keyword", "value"),
    [
        ("split", "validation"),
        ("controls", "wheel"),
        ("cheat", "wallhack"),
        ("action_repeat", 0),
        ("action_repeat", 2.5),
        ("action_repeat", True),
        ("course", 7),
        ("course", []),
        ("course", "nowhere"),
        ("frame_skip", 4),
    ],
)
def test_bad_keywords(make, keyword, value):
    with pytest.raises(ValueError, match=keyword):
        make(CORNERING, **{keyword: value})


@pytest.mark.parametrize(
    ("env_id", "cause"),
    [(CORNERING, "no circuit"), (GRIND_RACE, "no circuit"), (RAIL_GRIND, "no rails")],
)
def test_a_course_that_does_not_suit_the_task(env_id, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make(env_id, course=railgrind.Course())


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_bad_actions(env_id):
    env, twin = twins(lambda: gym.make(env_id), FULL_THROTTLE)
    for action in ([NAN, 1, 1], [1, 1, INF], [1, -INF, 1], [1, None, 1]):
        with pytest.raises(ValueError, match="not finite"):
            env.step(action)
    for action in ([1, 1], [1, 1, 1, 1], [[1, 1, 1]], 1, None, "left", [1, [1], 1], {}):
        with pytest.raises(ValueError, match="shape"):
            env.step(action)
    assert_unharmed(env, twin, FULL_THROTTLE)


def test_bad_discrete_actions():
    env, twin = twins(lambda: gym.make(CORNERING, controls="discrete"), 12)
    for action in (-1, 18, 1.5, NAN, INF, [1, 2], "left"):
        with pytest.raises(ValueError, match="action"):
            env.step(action)
    assert_unharmed(env, twin, 12)


@pytest.mark.parametrize("env_id", ENV_IDS)
def test_one_bad_action_stops_the_whole_batch(env_id):
    good = [FULL_THROTTLE] * 3
    envs, twin = twins(lambda: gym.make_vec(env_id, 3), good)
    with pytest.raises(ValueError, match="env 2 is not finite"):
        envs.step([(1, 1, 1), (1, 1, 1), (0, NAN, 0)])
    with pytest.raises(ValueError, match="shape"):
        envs.step(FULL_THROTTLE)
    assert_unharmed(envs, twin, good)


@pytest.mark.parametrize(
    ("make", "action"), [(gym.make, FULL_THROTTLE), (gym.make_vec, [FULL_THROTTLE])]
)
def test_bad_reset_options(make, action):
    env, twin = twins(lambda: make(CORNERING), action)
    for key, value in [
        ("position", (1, 2)),
        ("position", (0, NAN, 1)),
        ("position", (1e300, 0, 1)),
        ("yaw", INF),
        ("speed", -1),
        ("speed", 100.1),
        ("camera_yaw", NAN),
        ("course", "nowhere"),
        ("course", railgrind.Course()),
        ("course", [railgrind.Course(circuit=stadium())] * 2),
        ("reset_mask", [True, False]),
        ("heading", 1),
    ]:
        with pytest.raises(ValueError, match=key):
            env.reset(seed=5, options={key: value})
    assert_unharmed(env, twin, action)


def test_a_snapshot_of_something_else():
    env, twin = twins(lambda: gym.make(CORNERING).unwrapped, FULL_THROTTLE)
    others = [
        gym.make(GRIND_RACE),
        gym.make(CORNERING, action_repeat=2),
        gym.make_vec(CORNERING, 2),
    ]
    for snapshot in (None, *((other.reset(), other.unwrapped.snapshot())[1] for other in others)):
        with pytest.raises(ValueError, match="snapshot"):
            env.restore(snapshot)
    assert_unharmed(env, twin, FULL_THROTTLE)


def test_use_before_a_reset_or_after_closing():
    env = gym.make(SANDBOX).unwrapped
    calls = [env.telemetry, env.snapshot, lambda: env.step(FULL_THROTTLE)]
    for call in calls:
        with pytest.raises(ResetNeeded):
            call()
    env.reset()
    env.close()
    for call in (*calls, env.reset, lambda: env.client_id, lambda: env.body_id):
        with pytest.raises(ValueError, match="closed"):
            call()

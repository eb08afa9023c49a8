"""HillRace: what it shows, what counts as a wall, and the settings that it draws."""

import math

import gymnasium as gym
import pytest
from rig import HILL_RACE
from stable_baselines3 import PPO

import railgrind
from railgrind.agents.runs.run_config import assignment, resolve
from railgrind.envs.options.randomization import flattened

AHEAD = [0.0, 1.0, -1.0]
OVAL = [(x, 0) for x in range(0, 101, 10)] + [
    (130, 30),
    (100, 60),
    (0, 60),
    (-50, 30),
    (-20, 0),
    (-10, 0),
]


def episodes(count=12, **keywords):
    """The settings of each, by their dotted keys, and what it first shows."""
    with gym.make(HILL_RACE, course="hairpin", **keywords) as env:
        core = env.unwrapped
        for seed in range(count):
            seen = dict(zip(core.observation_names, env.reset(seed=seed)[0], strict=True))
            yield dict(flattened(core.config.model_dump())), seen


def varying(**keywords):
    first, second = (settings for settings, _ in episodes(2, **keywords))
    return {key for key in first if first[key] != second[key]}


def on_oval(*platforms, task=HILL_RACE):
    course = railgrind.Course(circuit={"points": OVAL, "width": 6}, platforms=platforms)
    return gym.make(task, course=course, randomize={}, latency=0)


def test_each_episode_draws_its_settings_and_shows_them():
    latencies = set()
    for settings, seen in episodes():
        assert 0.7 * 4 <= settings["turning.base_rate"] <= 1.3 * 4
        assert 4 * 2 ** seen["base_rate"] == pytest.approx(settings["turning.base_rate"], 1e-5)
        assert 5 * 2 ** seen["jump_speed"] == pytest.approx(settings["jump.speed"], 1e-5)
        assert 12 * 2 ** seen["rail_fast_speed"] == pytest.approx(settings["grind.speeds"][1], 1e-5)
        latencies.add(seen["latency"])
    assert latencies == {0, 1}
    assert {key.split(".")[0] for key in varying()} == {"turning", "gait", "jump", "grind"}


def test_a_key_that_is_named_is_held_fixed(tmp_path):
    file, drawn = tmp_path / "mine.toml", varying()
    file.write_text("[turning]\nbase_rate = 4.0\n")
    for config in ({"turning": {"base_rate": 3}}, file):
        assert varying(config=config) == drawn - {"turning.base_rate"}
    assert varying(config=railgrind.Config()) == varying(randomize={}) == set()
    assert varying(config=file, randomize={"turning.base_rate": (3, 5)}) == drawn
    assert varying(randomize={"physics.gravity": (8, 12)}) == drawn | {"physics.gravity"}


def test_a_run_stores_what_it_draws_and_a_later_flag_fixes_a_key():
    flag, task = assignment("gait.acceleration=5"), {"train": {"env": "HillRace"}}
    usual, flagged = resolve(task), resolve(flag, task)
    assert varying(**usual.env_keywords) == varying()
    assert varying(**flagged.env_keywords) == varying() - {"gait.acceleration"}
    assert resolve(flagged.as_layer()) == resolve(usual.as_layer(), flag) == flagged
    prompt = resolve(task, assignment("train.latency=0"))
    assert {seen["latency"] for _, seen in episodes(**prompt.env_keywords)} == {0}


def test_an_exported_policy_stores_what_it_draws(tmp_path):
    config = {"jump": {"speed": 6}}
    model = PPO("MlpPolicy", gym.make(HILL_RACE), n_steps=64)
    railgrind.export_policy(model, HILL_RACE, tmp_path / "bot.onnx", config=config)
    keywords = railgrind.load_policy(tmp_path / "bot.onnx").env_keywords
    assert varying(**keywords) == varying() - {"jump.speed"}
    assert keywords["latency"] == [0, 1]


def test_the_action_that_has_yet_to_arrive_is_shown():
    for latency, queued in ((0, 0.0), (1, 0.5)):
        with gym.make(HILL_RACE, course="hairpin", latency=latency) as env:
            env.reset(seed=0)
            seen = env.step([0.5, 1.0, -1.0])[0]
            assert seen[env.unwrapped.observation_names.index("queued_steer")] == queued


def test_obstacles_are_shown_in_the_order_that_they_come():
    block = {"position": (31, 1, 0.9), "size": (2, 2, 1.8)}
    ramp = {"position": (42, -1, 0), "size": (6, 2, 0.2), "rotation_deg": (0, -10, 0)}
    flush = {"position": (25, 0, -0.5), "size": (4, 4, 1)}
    overhead = {"position": (27, 0, 4), "size": (1, 8, 1)}
    with on_oval(ramp, flush, overhead, block) as env:
        names = env.unwrapped.observation_names
        before, after = (
            dict(zip(names, env.reset(options={"position": (x, -1, 0.5)})[0], strict=True))
            for x in (20, 33)
        )
    expected = {"nearness": 1.0, "length": 0.1, "front_height": 0.9, "back_height": 0.9}
    expected |= {"left_gap": 0.5, "right_gap": 1.5, "left_offset": 1.75, "right_offset": 0.25}
    assert {key: before[f"obstacle_{key}"] for key in expected} == pytest.approx(expected, abs=0.01)
    assert before["obstacle_left_steer"] > before["obstacle_right_steer"] > 0
    for seen, which in ((before, "next_obstacle"), (after, "obstacle")):
        assert seen[f"{which}_front_height"] == 0
        assert 2 * seen[f"{which}_back_height"] == pytest.approx(3 * math.sin(0.1745) + 0.1, 0.01)
    assert after["next_obstacle_nearness"] == 0


@pytest.mark.parametrize(
    ("task", "box", "hits"),
    [
        (HILL_RACE, {"position": (20, 0, 0.9), "size": (2, 6, 1.8)}, 1),
        (HILL_RACE, {"position": (20, 0, 0.2), "size": (2, 6, 0.4)}, 1),
        (HILL_RACE, {"position": (20, 0, 0.1), "size": (2, 6, 0.2)}, 0),
        (HILL_RACE, {"position": (20, 0, 0), "size": (6, 4, 1), "rotation_deg": (0, -12, 0)}, 0),
        ("railgrind/GrindRace-v0", {"position": (20, 0, 0.9), "size": (2, 6, 1.8)}, 0),
    ],
    ids=["block", "hurdle", "kerb", "ramp", "a released id"],
)
@pytest.mark.parametrize("throttle", [1.0, -0.7])
def test_running_into_steep_ground_is_a_wall_hit(task, box, hits, throttle):
    with on_oval(box, task=task) as env:
        env.reset(options={"position": (14, 0, 0.5), "yaw": 0})
        infos = [env.step([0.0, throttle, -1.0])[4] for _ in range(70)]
    assert infos[-1]["wall_hits"] == hits

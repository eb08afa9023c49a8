"""Settings in a game's own unit of length."""

import math

import gymnasium as gym
import pytest

from railgrind import Config
from railgrind.agents.runs.run_config import assignment, read_layer, resolve
from railgrind.agents.sweep.spec import read_spec
from railgrind.cli.agent import agent_and_episodes
from railgrind.config import LENGTH_POWERS, in_metres
from railgrind.envs.options.randomization import flattened

ROBLOX = """
units = "studs"
physics.gravity = 196.2
jump = { speed = 50, air_acceleration = 100 }
gait = { run_speed = 16, sprint_speed = 120, acceleration = inf }
grind = { speeds = [20, 40, 120], max_speed = 120 }
turning = { speed_decay = 0.08, base_rate = 3 }
"""


def test_a_file_in_studs_loads_in_metres_and_keeps_the_other_defaults(tmp_path):
    (tmp_path / "game.toml").write_text(ROBLOX)
    config = Config.load(tmp_path / "game.toml")
    assert (config.physics.gravity, config.jump.speed) == pytest.approx((54.936, 14))
    assert (config.gait.run_speed, config.gait.sprint_speed) == pytest.approx((4.48, 33.6))
    assert config.grind.speeds == pytest.approx((5.6, 11.2, 33.6))
    assert (config.turning.speed_decay, config.turning.base_rate) == pytest.approx((0.08 / 0.28, 3))
    assert (config.gait.acceleration, config.gait.deceleration) == (math.inf, 7)
    assert config.jump.air_acceleration == pytest.approx(28)
    assert config.physics.radius == 0.5
    config.save(tmp_path / "again.toml")
    assert Config.load(tmp_path / "again.toml") == config


STUDY = """
units = "studs"
jump.speed = 50
train.randomize.physics.gravity = [100, 200]
"""


def test_units_hold_for_their_own_layer_of_a_runs_settings(tmp_path):
    (tmp_path / "game.toml").write_text(STUDY)
    kept = resolve({"gait": {"run_speed": 9}}).as_layer()
    run = resolve(kept, read_layer(tmp_path / "game.toml"), assignment("gait.acceleration=5"))
    assert (run.config.gait.run_speed, run.config.gait.acceleration) == (9, 5)
    assert run.config.jump.speed == pytest.approx(14)
    assert run.train.randomize["physics.gravity"] == pytest.approx([28, 56])
    assert resolve(run.as_layer()) == run


def test_a_sweeps_units_hold_for_its_grid(tmp_path):
    grid = "[grid]\ngait.run_speed = [16, 20]\ntrain.randomize.gait.acceleration = [[25, 50]]"
    (tmp_path / "sweep.toml").write_text(STUDY + grid)
    variant, _ = read_spec(tmp_path / "sweep.toml").variants
    config, ranges = variant.settings.config, variant.settings.train.randomize
    assert variant.name.startswith("gait.run_speed=16,")
    assert (config.gait.run_speed, config.jump.speed) == pytest.approx((4.48, 14))
    assert ranges["gait.acceleration"] == pytest.approx([7, 14])
    assert ranges["physics.gravity"] == pytest.approx([28, 56])


def test_eval_and_watch_take_a_files_units(tmp_path):
    (tmp_path / "game.toml").write_text(STUDY)
    keywords = agent_and_episodes(None, [], 0, tmp_path / "game.toml")[1].keywords
    assert keywords["config"].jump.speed == pytest.approx(14)
    assert keywords["randomize"]["physics"]["gravity"] == pytest.approx([28, 56])


def test_a_reset_takes_a_files_units(tmp_path):
    (tmp_path / "game.toml").write_text(ROBLOX)
    with gym.make("railgrind/Sandbox-v0", config={"gait": {"deceleration": 3}}) as env:
        env.reset(options={"config": tmp_path / "game.toml"})
        assert env.unwrapped.config.jump.speed == pytest.approx(14)
        assert env.unwrapped.config.gait.deceleration == 3


def test_an_envs_own_defaults_are_not_scaled():
    given = {"units": "cm", "jump": {"speed": 420}}
    with gym.make("railgrind/Sandbox-v0", config=given) as env:
        assert env.unwrapped.config == Config(**given) == Config(jump={"speed": 420 * 0.01})


def test_every_setting_is_known_to_hold_a_length_or_not():
    without = {
        *("base_rate", "brake_sensitivity", "air_control", "ground_time", "sensitivity"),
        *("smoothing", "mount_time", "level_smoothing", "slope_friction", "curve_look_ahead"),
    }
    quantities = {
        key
        for key, value in flattened(Config().model_dump(exclude={"reward"}))
        if isinstance(value, float | tuple | None) and not key.endswith("_deg")
    }
    assert {key for key in quantities if key.split(".")[1] not in without} == set(LENGTH_POWERS)


def test_ranges_to_randomize_are_scaled_however_their_keys_are_written():
    ranges = {"gait": {"run_speed": [500, 900]}, "jump.speed": [0, 100], "tilt.max_deg": [1, 2]}
    layer = in_metres({"units": "cm", "train": {"steps": 7, "randomize": ranges}})
    scaled = {"gait": {"run_speed": [5, 9]}, "jump.speed": [0, 1], "tilt.max_deg": [1, 2]}
    assert layer == {"train": {"steps": 7, "randomize": scaled}}


def test_the_speed_limit_itself_is_allowed_at_any_tick_and_radius():
    config = Config(
        units="feet",
        physics={"tick_rate": 20, "radius": 1},
        gait={"sprint_speed": 100 / 0.3048},
        grind={"max_speed": 100 / 0.3048},
    )
    assert config.gait.sprint_speed == pytest.approx(100)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"units": "cubits"}, "units: must be one of metres, studs"),
        ({"units": 0.28}, "units: must be one of"),
        ({"units": "studs", "gait": {"run_speed": "fast"}}, "gait.run_speed.*'fast'"),
        ({"units": "studs", "jump": {"speed": 400}}, "jump.speed: 112 m/s is above the limit"),
        ({"units": "studs", "physics": {"radius": 0.25}}, "0.07.*turned to metres"),
    ],
)
def test_faults_are_named(given, cause):
    with pytest.raises(ValueError, match=cause):
        gym.make("railgrind/Sandbox-v0", config=given)

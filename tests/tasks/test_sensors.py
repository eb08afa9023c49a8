"""Lidar and pixels: what they see, and that every kind of env and agent takes them."""

import math

import gymnasium as gym
import numpy as np
import pytest
from oracles.worlds import world
from rig import CORNERING, GRIND_RACE, SANDBOX
from stable_baselines3 import PPO

import railgrind
from railgrind.agents.runs.run_config import resolve
from railgrind.agents.training.loop import train
from railgrind.courses.course import ground_of
from railgrind.courses.ground import cast_rays
from railgrind.envs.registry import BUILT_IN
from railgrind.envs.sensors.lidar import BEARINGS, RINGS

SENSORS = ("lidar", "pixels")
AHEAD = [0.0, 1.0, -1.0]


def ranges(course, **options):
    """Metres along each ray, by its name."""
    with gym.make(SANDBOX, course=course, observation="lidar") as env:
        seen, _ = env.reset(seed=0, options=options)
        now, names = env.unwrapped.telemetry(), env.unwrapped.observation_names
    pairs = zip(names, seen.tolist(), strict=True)
    return {name: 4 / near - 4 if near else math.inf for name, near in pairs}, now


def picture(course, **options):
    with gym.make(SANDBOX, course=course, observation="pixels") as env:
        return env.reset(seed=0, options=options)[0].astype(int)


def wall_at(x):
    return {"position": (x + 0.5, 0, 5), "size": (1, 200, 10)}


def test_rays_meet_a_platform_and_the_floor():
    seen, _ = ranges(railgrind.Course(platforms=[wall_at(10)]), yaw=0.1)
    assert seen["solid_level_21"] == pytest.approx(10 / math.cos(math.radians(21) + 0.1), 1e-4)
    assert seen["solid_up_0"] == pytest.approx(10 / math.cos(0.1) * math.hypot(1, 0.175), 1e-4)
    assert seen["solid_down_180"] == pytest.approx(0.5 / 0.175 * math.hypot(1, 0.175), 1e-4)
    assert seen["solid_level_180"] == seen["rail_level_0"] == math.inf


def test_rays_meet_a_circuits_walls_up_to_their_height():
    angles = np.linspace(0, math.tau, 200, endpoint=False)
    ring = {"points": 40 * np.column_stack([np.cos(angles), np.sin(angles)]), "width": 6}
    seen, _ = ranges(railgrind.Course(circuit=ring), position=(41, 0, 0.5))
    assert (seen["solid_level_90"], seen["solid_level_-90"]) == pytest.approx((4, 2), abs=0.01)
    assert seen["solid_level_0"] == pytest.approx(math.sqrt(43**2 - 41**2), abs=0.03)
    assert seen["solid_up_0"] == math.inf


@pytest.mark.parametrize("ground", ["crags", "ramps", "stairs"])
def test_a_fan_finds_what_single_rays_find(ground):
    course = world(ground, np.random.default_rng(3))
    seen, now = ranges(course, yaw=1.0, position=(3, 2, 0.7))
    yaws, normal = now.yaw + np.radians(BEARINGS), np.array(now.ground_normal)
    facings = np.column_stack([np.cos(yaws), np.sin(yaws)])
    for ring, slope in zip(RINGS, (0.175, 0.0, -0.175), strict=True):
        rays = np.column_stack([facings, slope - facings @ normal[:2] / normal[2]])
        level, _ = cast_rays(ground_of(course), np.tile(now.position, (len(rays), 1)), rays, 30.0)
        found = [seen[f"solid_{ring}_{bearing}"] for bearing in BEARINGS]
        assert found == pytest.approx(level * np.linalg.norm(rays, axis=1), rel=1e-4, abs=1e-4)


def test_a_rail_is_seen_from_afar_but_not_through_a_wall():
    rail = [(20, -30, 1.5), (20, 30, 1.5)]
    seen, _ = ranges(railgrind.Course(rails=[rail]), position=(0, 0, 0.5), yaw=0)
    assert seen["rail_level_0"] == pytest.approx(20, abs=0.01)
    assert seen["solid_level_0"] == seen["rail_down_0"] == seen["rail_level_90"] == math.inf
    hidden = railgrind.Course(rails=[rail], platforms=[wall_at(10)])
    assert ranges(hidden, position=(0, 0, 0.5), yaw=0)[0]["rail_level_0"] == math.inf


def test_the_lidars_mirror_rule_holds():
    def seen_on(side):
        box = {"position": (6, 3 * side, 1), "size": (2, 3, 2)}
        rail = [(9, -2 * side, 0.5), (3, -7 * side, 1.5)]
        course = railgrind.Course(platforms=[box], rails=[rail], start={"position": (0, 0, 0.5)})
        with gym.make(SANDBOX, course=course, observation="lidar") as env:
            return env.reset(seed=0, options={"yaw": 0.2 * side})[0], env.unwrapped.keywords

    (left, keywords), (right, _) = seen_on(1), seen_on(-1)
    order, signs = keywords.task.mirror_map(keywords.observations)
    assert left[order] * signs == pytest.approx(right, abs=1e-5)
    assert np.abs(left - right).max() > 0.2


def test_a_picture_has_things_where_they_are_and_the_speed_as_a_bar():
    pillar = {"position": (6, 3, 2), "size": (1, 1, 4)}
    empty = picture(railgrind.Course(), speed=10.25)
    rows, columns = np.nonzero(
        (picture(railgrind.Course(platforms=[pillar]), speed=10.25) - empty).any(2)
    )
    assert (columns.min(), columns.max()) == (15, 21)  # 31.5 - y / x / 0.0375, at its corners
    assert (rows.min(), rows.max()) == (17, 35)
    assert empty[-1, :, 0].tolist() == [255] * 20 + [127] + [0] * 43


def test_a_rail_underfoot_does_not_fill_the_picture():
    course = railgrind.Course(ground=False, rails=[[(-5, 0, 0), (40, 0, 0)]])
    is_rail = picture(course, position=(0.01, 0, 0.5))[:61, :, 0] > 200
    assert is_rail[40:, 31].all()
    assert not is_rail[:31].any()
    assert not is_rail[:, :24].any()


@pytest.mark.parametrize("sensor", SENSORS)
@pytest.mark.parametrize("env_id", BUILT_IN)
def test_a_sensor_changes_nothing_but_the_observation(env_id, sensor):
    envs = gym.make_vec(env_id, 2, observation=sensor)
    with gym.make(env_id) as plain, gym.make(env_id, observation=sensor) as env:
        plain.reset(seed=0), env.reset(seed=0), envs.reset(seed=0)
        for _ in range(12):
            seen, reward, *_ = env.step(AHEAD)
            assert reward == plain.step(AHEAD)[1]
            assert seen in env.observation_space
            assert np.array_equal(envs.step([AHEAD] * 2)[0][0], seen)
    envs.close()


@pytest.mark.usefixtures("spare_workers")
def test_pictures_come_whole_from_workers():
    seen = []
    for workers in (1, 2):
        envs = gym.make_vec(GRIND_RACE, 3, observation="pixels", workers=workers)
        envs.reset(seed=0)
        seen.append(envs.step([AHEAD] * 3)[0])
        envs.close()
    assert seen[1].dtype == np.uint8
    assert np.array_equal(*seen)


@pytest.mark.parametrize(
    ("sensor", "algo"), [("lidar", "ppo"), ("pixels", "ppo"), ("pixels", "dqn")]
)
def test_a_run_keeps_its_sensor(sensor, algo, tmp_path):
    chosen = {"env": "Cornering", "observation": sensor, "algo": algo, "action_repeat": 60}
    small = {"n_envs": 4, "batch_size": 32} | (
        {"buffer_size": 64, "learning_starts": 32} if algo == "dqn" else {}
    )
    train(
        resolve({"train": chosen | {"steps": 64, "validation_episodes": 1}, algo: small}), tmp_path
    )
    policy = railgrind.load_policy(tmp_path)
    assert railgrind.evaluate(policy, CORNERING, episodes=2).episodes == 2
    railgrind.record(policy, CORNERING, tmp_path / "lap.csv")
    with pytest.raises(ValueError, match=f"observation='{sensor}', not 'features'"):
        policy.check(gym.make(CORNERING, **policy.env_keywords | {"observation": "features"}))


def test_a_cnn_of_ones_own_exports(tmp_path):
    env = gym.make(CORNERING, observation="pixels")
    model = PPO("CnnPolicy", env, n_steps=8, batch_size=8, seed=0)
    railgrind.export_policy(model, CORNERING, tmp_path / "cnn.onnx", observation="pixels")
    seen, _ = env.reset(seed=0)
    expected = model.predict(seen, deterministic=True)[0]
    assert railgrind.load_policy(tmp_path / "cnn.onnx")(seen) == pytest.approx(expected, abs=1e-6)
    slow = {"observation": "pixels", "action_repeat": 60}
    assert railgrind.evaluate(model, CORNERING, episodes=1, **slow).episodes == 1


def test_an_unknown_sensor_is_refused():
    with pytest.raises(ValueError, match="observation must be one of features, lidar, pixels"):
        gym.make(CORNERING, observation="radar")

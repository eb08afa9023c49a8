"""Parkour on levels that its generator would never make, and on those that it does."""

import copy
import math

import gymnasium as gym
import numpy as np
import pytest
from rig import FULL_THROTTLE, PARKOUR, ring, variant

import railgrind
from railgrind import Course
from railgrind.agents.evaluation.episodes import episodes_for
from railgrind.cli.agent import task_to_score, usual_task
from railgrind.courses.navigation.guide import ways_to_finish

ROBLOX = {
    "units": "studs",
    "physics": {"gravity": 196.2},
    "gait": {"run_speed": 16, "sprint_speed": 32, "acceleration": 200, "deceleration": 200},
    "jump": {"speed": 51.8},
}
GODOT = {
    "gait": {"run_speed": 5, "sprint_speed": 5, "acceleration": math.inf, "deceleration": math.inf},
    "jump": {"speed": 4.5},
}
METRES = {"progress": 1, "time": 0, "jump": 0, "finish": 0, "fail": 0}


def box(west, east, south, north, top=0.0, bottom=-1.0):
    middle = ((west + east) / 2, (south + north) / 2, (top + bottom) / 2)
    return {"position": middle, "size": (east - west, north - south, top - bottom)}


def level(*platforms, finish=None, **keys):
    keys = {"ground": False, "start": {"position": (0, 0, 0.5)}, **keys}
    return Course(platforms=platforms, finish=finish and {"position": finish}, **keys)


FLOOR = box(-4, 24, -12, 12)
# A wall with a door far to the left, and a slit straight ahead that is narrower than the body.
DOOR = level(
    *(FLOOR, box(9, 10, -12, -0.4, 4, 0), box(9, 10, 0.4, 7, 4, 0), box(9, 10, 9, 12, 4, 0)),
    finish=(20, 0, 0.5),
)
ISLANDS = level(box(-4, 12, -4, 4), box(15, 30, -4, 4), box(100, 130, -15, 15))
RAIL = [(3, 0, 0.2), (30, 3, -1), (60, 0, -2)]
BRIDGED = level(box(-4, 4, -4, 4), box(59, 75, -5, 5, -2.5, -3.5), finish=(68, 0, -2), rails=[RAIL])
COURSES = {
    "a door": DOOR,
    "a rail": BRIDGED,
    "a ledge": level(FLOOR, box(10, 24, -12, 12, 1.0, 0), finish=(18, 0, 1.5)),
    "a finish in the air": level(FLOOR, finish=(15, 5, 3.2)),
    "a circuit's walls": Course(circuit=ring(14)[:, :2], finish={"position": (-14, 0, 0.5)}),
    "open floor, far out": level(
        finish=(7030, -20, 0.5), ground=True, start={"position": (7e3, 0, 1)}
    ),
}


@pytest.fixture(scope="module")
def policy():
    return railgrind.load_policy(PARKOUR)


def seen(env, observation):
    return dict(zip(env.observation_names, observation, strict=True))


def played(env, agent, **reset):
    observation, info = env.reset(**reset)
    total = 0.0
    while "outcome" not in info:
        observation, reward, _, _, info = env.step(agent(observation))
        total += reward
    return total, info


@pytest.mark.parametrize("name", COURSES)
@pytest.mark.parametrize("config", [None, ROBLOX, GODOT], ids=["default", "roblox", "godot"])
def test_the_shipped_policy_finishes(policy, name, config):
    score = railgrind.evaluate(policy, PARKOUR, course=COURSES[name], config=config)
    assert (score.episodes, score.success_rate, score.violations) == (1, 1, 0)


def test_the_way_leads_to_the_door_and_not_to_the_slit():
    env = gym.make(PARKOUR, course=DOOR).unwrapped
    shown = seen(env, env.reset()[0])
    assert (shown["goal_cos"], shown["goal_sin"], shown["to_goal"]) == pytest.approx((1, 0, 0.5))
    assert shown["way_left_2.2s"] > 0.5


def test_progress_is_the_fall_in_the_distance_to_go(policy):
    env = gym.make(PARKOUR, course=DOOR, config={"reward": METRES}).unwrapped
    round_by_the_door = 2 * math.hypot(9.5, 7.5) - DOOR.finish.radius
    assert 1.0 < played(env, policy)[0] / round_by_the_door < 1.4
    assert played(env, lambda _: (0, -1, 1))[0] == pytest.approx(0, abs=1e-6)


def test_a_fall_earns_nothing_beyond_the_gap():
    course = ISLANDS.model_copy(update={"finish": DOOR.finish.model_copy(update={"radius": 1})})
    env = gym.make(PARKOUR, course=course, config={"reward": METRES}).unwrapped
    options = {"position": (11.5, 0, 0.5), "speed": 2}
    _, info = played(env, lambda _: (0, -0.8, -1), options=options)
    assert (info["outcome"], info["obstacle"]) == ("fell", "gap")
    assert info["completion"] < 0.7


def test_the_scan_shows_a_step_a_wall_and_the_void():
    course = level(
        box(-4, 12, -1, 9), box(2, 4, -1, 9, 0.8, 0), box(-4, 2, 1, 2, 5, 0), finish=(9, 0, 1)
    )
    env = gym.make(PARKOUR, course=course).unwrapped
    shown = seen(env, env.reset()[0])
    assert shown["height_0_0.2s"] == pytest.approx(0, abs=1e-4)
    assert shown["height_0_0.55s"] == pytest.approx(0.8 / (1 + 0.8 / 2), abs=1e-4)
    assert (shown["height_90_0.3s"], shown["height_-90_0.3s"]) == (2, -2)
    assert (shown["low_ray_0"], shown["high_ray_0"]) == pytest.approx((1 / (1 + 3 * 2 / 5), 0))


def test_drawn_ends_are_connected_and_follow_the_seed(policy):
    episodes = list(
        episodes_for(policy, PARKOUR, 20, 0, "strict", {"course": ISLANDS}).drive(policy)
    )
    ends = np.array([(e.course.start.position, e.course.finish.position) for e in episodes])
    assert len(np.unique(ends, axis=0)) == 20
    assert ends[..., 0].max() < 30  # never on the island that nothing reaches
    assert (ends[:, 0, 0] > 13).any()
    assert sum(each.success for each in episodes) >= 19
    env = gym.make(PARKOUR, course=ISLANDS).unwrapped
    env.reset(seed=7)
    assert env.course == episodes[7].course
    env.reset(seed=7, options={"position": (110, 0, 0.5)})
    assert env.course.finish.position[0] > 100


def test_a_level_with_no_room_for_a_goal_is_refused():
    with pytest.raises(ValueError, match="no ground was found to draw a goal on"):
        gym.make(PARKOUR, course=level(box(-1, 1, -1, 1))).reset()


def test_the_reset_option_finish_sets_another_goal_for_one_episode(policy):
    env = gym.make(PARKOUR, course=DOOR).unwrapped
    assert played(env, policy, options={"finish": (4, -9, 0.5)})[1]["is_success"]
    assert math.dist(env.telemetry().position, (4, -9, 0.5)) < 3
    env.reset()
    assert env.course.finish == DOOR.finish
    with pytest.raises(ValueError, match="reset option finish"):
        env.reset(options={"finish": (1, 2)})
    envs = gym.make_vec(PARKOUR, 3, course=DOOR).unwrapped
    for given, expected in (([1, 2, 3], [1, 1, 1]), ([(k, 2, 3) for k in range(3)], [0, 1, 2])):
        envs.reset(options={"finish": given})
        assert [envs.course_of(k).finish.position[0] for k in range(3)] == expected


def test_the_way_follows_each_episodes_settings():
    """Only Roblox's jump gets onto the ledge; else the way is round by the ramp."""
    ramp = {"position": (6, 48, 0.6), "size": (8.2, 3, 0.4), "rotation_deg": (0, -11.3, 0)}
    course = level(box(-2, 10, -12, 50), box(10, 16, -12, 50, 1.6, 0), ramp, finish=(14, -10, 2.1))
    env = gym.make(PARKOUR, course=course).unwrapped
    usual, high, again = (env.reset(options={"config": each})[0] for each in (None, ROBLOX, None))
    assert seen(env, usual)["way_left_2.2s"] > 0.5 > 0 > seen(env, high)["way_left_2.2s"]
    assert np.array_equal(usual, again)


def test_only_generated_levels_come_with_settings():
    envs = gym.make_vec(PARKOUR, 48).unwrapped
    envs.reset(seed=0)
    drawn = [envs.config_of(k) for k in range(48)]
    gravities, sprints = np.array([(c.physics.gravity, c.gait.sprint_speed) for c in drawn]).T
    heights = np.array([c.jump.speed for c in drawn]) ** 2 / (2 * gravities)
    assert gravities.min() < 9.8 < 50 < gravities.max()
    assert sprints.min() < 5.5 < 15.4 < sprints.max()
    assert 0.89 < heights.min() < 1.03 < 1.91 < heights.max() < 2.21
    own = railgrind.get_task(PARKOUR).configured(None)
    assert own.jump.air_acceleration > 0
    envs.reset(options={"course": DOOR})
    assert envs.config_of(0) == own
    for keywords in ({"randomize": {}}, {"course": DOOR}):
        env = gym.make(PARKOUR, **keywords).unwrapped
        env.reset(seed=1)
        assert env.config == own
    env = gym.make(PARKOUR, course=DOOR, randomize={"physics.gravity": (8, 60)}).unwrapped
    env.reset(seed=1)
    assert env.config.physics.gravity != own.physics.gravity


def test_levels_differ_and_most_ways_take_a_leap():
    ways = []
    for split in ("train", "test"):
        env = gym.make(PARKOUR, split=split).unwrapped
        for number in range(10):
            env.reset(options={"level": number})
            ways.append(ways_to_finish(env.course, env.config).from_start())
    assert len({tuple(way["centre"][-1]) for way in ways}) == 20
    assert sum(len(np.unique(way["patch"])) > 1 for way in ways) >= 17


def test_left_and_right_are_seen_alike():
    """The graph's grid is no mirror image of itself, so the way agrees only roughly."""
    flip = np.array([1, -1, 1])
    boxes = [{"position": each.position * flip, "size": each.size} for each in DOOR.platforms]
    rail = np.array([(1, 3, 0.5), (8, 5, 2)])
    envs = [
        gym.make(PARKOUR, course=level(*each, finish=(20, 0, 0.5), rails=[line])).unwrapped
        for each, line in ((DOOR.platforms, rail), (boxes, rail * flip))
    ]
    order, signs = envs[0].keywords.task.mirror_map()
    is_of_way = np.array([name.startswith("way") for name in envs[0].observation_names])
    one, other = (
        env.reset(options={"position": (5, side, 0.5), "yaw": 0.4 * side, "speed": 6})[0]
        for env, side in zip(envs, (1, -1), strict=True)
    )
    apart = np.abs(one[order] * signs - other)
    assert apart[~is_of_way].max() < 1e-4
    assert apart[is_of_way].mean() < 0.3 * np.abs(one - other)[is_of_way].mean()


def test_a_task_with_a_generator_of_its_own_keeps_its_settings():
    env = gym.make(variant(PARKOUR, courses=lambda rng: DOOR)).unwrapped
    env.reset(seed=2)
    assert env.config.physics.gravity == 9.8


@pytest.mark.parametrize(
    "keywords",
    [
        {"difficulty": 0},
        {"difficulty": 0.8},
        {"config": ROBLOX},
        {"config": {"jump": {"speed": 0}, "grind": {"path_constraint": False}}},
        {"config": {"physics": {"radius": 0.3}, "jump": {"air_acceleration": 0}}},
    ],
)
def test_a_level_is_laid_out_so_that_it_can_be_finished(keywords):
    env = gym.make(PARKOUR, **keywords).unwrapped
    env.reset(seed=5)
    assert railgrind.playtest(env.course, env.config, steps=300_000).run is not None


def test_a_copy_or_a_snapshot_goes_on_alike(policy):
    for keywords in ({}, {"course": ISLANDS}):
        env, other = (gym.make(PARKOUR, **keywords).unwrapped for _ in range(2))
        observation, _ = env.reset(seed=4)
        other.reset(seed=9)
        for _ in range(10):
            observation = env.step(policy(observation))[0]
        twin = copy.deepcopy(env)
        assert other.restore(env.snapshot()) == pytest.approx(observation, abs=1e-5)
        ours, *theirs = (each.step(FULL_THROTTLE)[:2] for each in (env, other, twin))
        for again, reward in theirs:
            assert (*again, reward) == pytest.approx((*ours[0], ours[1]), abs=1e-4)


def test_a_snapshot_takes_its_settings_into_an_env_with_another_graph():
    env = gym.make(PARKOUR, course=BRIDGED).unwrapped
    env.reset()
    for _ in range(40):
        observation = env.step(FULL_THROTTLE)[0]
    assert env.telemetry().state == "grind"
    other = gym.make(PARKOUR, course=BRIDGED, config={"grind": {"path_constraint": False}})
    with pytest.warns(UserWarning, match="no rail will be ground"):
        other.reset()
    assert other.unwrapped.restore(env.snapshot()) == pytest.approx(observation, abs=1e-5)
    assert other.unwrapped.config == env.config


def test_a_start_over_a_rail_is_no_progress():
    rails = [[(25, 0, 0), (45, 0, 0)], [(0, 0, 0), (20, 0, 0)]]
    course = level(box(46, 60, -4, 4, -1, -2), finish=(55, 0, 0), rails=rails)
    env = gym.make(PARKOUR, course=course, config={"reward": METRES}).unwrapped
    env.reset()
    assert abs(env.step((0, -1, -1))[1]) < 1


def test_standing_under_a_finish_that_is_out_of_reach_is_little_of_the_way():
    env = gym.make(PARKOUR, course=level(FLOOR, finish=(0, 0, 30))).unwrapped
    _, info = played(env, lambda _: (0.5, -0.5, -1))
    assert info["completion"] < 0.1
    assert info["obstacle"] != "rail"


def test_the_way_goes_round_a_wall_that_has_no_top():
    corners = [(10, y, z) for y in (-40, 40) for z in (0, 5)]
    wall = {"vertices": corners, "faces": [(0, 1, 2), (1, 2, 3)]}
    course = level(finish=(20, 0, 0.5), ground=True, meshes=[wall])
    way = ways_to_finish(course, railgrind.Config()).from_start()
    assert np.abs(way["centre"][:, 1]).max() > 40


def test_practice_goes_on_without_ground_and_under_other_graphs():
    ramp = {"position": (14, 0, 2), "size": (12, 20, 0.2), "rotation_deg": (0, -30, 0)}
    only_rails = Course(ground=False, rails=[RAIL], finish={"position": RAIL[-1]})
    drawn = {"ground.max_slope_deg": (20, 40)}
    for course, ranges, count in (
        (only_rails, None, 300),
        (level(box(-4, 9, -4, 4), ramp, finish=(18, 0, 5)), drawn, 20),
    ):
        env = gym.make(PARKOUR, course=course, randomize=ranges, practice=True).unwrapped
        env.reset(seed=0)
        assert all(env.observation_space.contains(env.reset()[0]) for _ in range(count))


def test_in_practice_too_the_options_of_a_reset_hold_for_one_episode():
    env = gym.make(PARKOUR, practice=True).unwrapped
    env.reset(seed=0, options={"config": {"physics": {"gravity": 5}}, "finish": (0, 0, 1)})
    assert 0.89 < env.config.jump.speed**2 / (2 * 5) < 2.6
    env.reset()
    assert env.config.physics.gravity > 5
    assert env.course.finish.position != (0, 0, 1)


def test_the_hard_versions_show_the_goal_and_not_the_way():
    lidar = gym.make(PARKOUR, course=DOOR, observation="lidar").unwrapped
    shown = seen(lidar, lidar.reset(options={"yaw": math.pi / 2})[0])
    assert shown["goal_sin"] == pytest.approx(-1)
    assert not [name for name in shown if name.startswith(("way", "leap", "height"))]
    pixels = gym.make(PARKOUR, course=DOOR, observation="pixels").unwrapped
    for yaw, column in ((0, 31.5), (math.pi / 2, 47.5), (-math.pi / 2, 15.5)):
        red, green, _ = pixels.reset(options={"yaw": yaw})[0][0].T.astype(float)
        assert np.average(np.arange(64), weights=red) == pytest.approx(column, abs=0.01)
        assert green.max() == pytest.approx(255 * shown["to_goal"], abs=1)


def test_practice_starts_before_the_obstacle_that_it_names():
    floors, start = (box(-40, 4, -4, 4), BRIDGED.platforms[1]), {"position": (-39, 0, 0.5)}
    course, far_from_the_rail = level(*floors, finish=(68, 0, -2), rails=[RAIL], start=start), []
    for kind in ("rail", "ground"):
        env = gym.make(PARKOUR, course=course, practice={kind: 1}).unwrapped
        places = [(env.reset(seed=seed), env.telemetry().position)[1] for seed in range(20)]
        far_from_the_rail.append(sum(x < -12 for x, _, _ in places))
    assert far_from_the_rail[0] <= 3 < 6 < far_from_the_rail[1]
    _, info = played(env, lambda _: (0, -1, -1))
    assert (info["outcome"], info["time"]) == ("time_limit", pytest.approx(6, abs=0.1))
    assert info["reward_terms"]["progress"] == pytest.approx(-0.1 * 35 * 6, abs=0.1)


def test_the_follower_finishes_plain_levels():
    follower = railgrind.scripted_policy(PARKOUR)
    courses = [COURSES[name] for name in ("a door", "a rail", "a ledge", "a circuit's walls")]
    assert railgrind.evaluate(follower, PARKOUR, course=courses).success_rate == 1


@pytest.mark.parametrize(
    ("course", "name"),
    [
        (DOOR, "Parkour"),
        (ISLANDS, "Parkour"),
        (BRIDGED, "RailGrind"),
        (BRIDGED.model_copy(update={"finish": None}), "RailGrind"),
        (level(FLOOR, finish=(20, 0, 0.5), rails=[[(0, 9, 0.2), (20, 9, 0.2)]]), "Parkour"),
        (COURSES["a circuit's walls"], "GrindRace"),
    ],
)
def test_commands_choose_the_task_by_the_course(course, name):
    assert usual_task([course], {}) == task_to_score([course], {}) == name


@pytest.mark.parametrize("name", ["avian", "dungeon", "playground", "undulating"])
def test_the_shipped_policy_runs_real_levels(policy, real_data, name):
    course = Course.load(real_data / "levels" / name / "course.toml")
    assert railgrind.evaluate(policy, PARKOUR, course=course).success_rate == 1
    pairs = railgrind.evaluate(
        policy, PARKOUR, 50, course=course.model_copy(update={"finish": None})
    )
    assert pairs.episodes == 50
    assert (pairs.success_rate >= 0.85, pairs.violations) == (True, 0)

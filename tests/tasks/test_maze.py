"""RailMaze: its obstacles on real Bullet, its distance to go, what it shows, and `difficulty`."""

import math
from functools import cache, partial

import gymnasium as gym
import numpy as np
import pybullet
import pytest
from rig import FULL_THROTTLE, RAIL_GRIND, RAIL_MAZE, episode, variant
from tasks.batches import on_each

import railgrind
from railgrind.agents.runs.run_config import resolve
from railgrind.courses.generators import branches
from railgrind.courses.generators.mazes import long_jump, random_maze
from railgrind.courses.generators.rail_builder import Waypoint
from railgrind.sim.building import build_geometry
from railgrind.sim.progress.maze import maze_in

PROGRESS_ONLY = {"reward": dict.fromkeys(("time", "jump", "finish", "fail"), 0) | {"progress": 1}}


def maze(rails, finish, **fields):
    x, y, z = finish
    return railgrind.Course(
        ground=False, rails=rails, finish={"position": (x, y, z + 0.5)}, **fields
    )


NAMES = [term.name for term in railgrind.get_task(RAIL_MAZE).observations]
SCRIPTED = railgrind.scripted_policy(RAIL_MAZE)


def named(observations):
    return dict(zip(NAMES, observations.T, strict=True))


def action(steer, sprints, jumps):
    return np.array([steer, 2.0 * sprints - 1, 2.0 * jumps - 1]).T


def sprinter(observations, jumps=True):
    """Sprints, and may jump at the last moment before an end."""
    seen = named(observations)
    at_end = (seen["grinding"] > 0) & (seen["rail_past_exit"] == 0) & (seen["to_rail_exit"] < 0.06)
    always = np.ones_like(at_end)
    return action(0.0 * always, always, jumps & at_end & (seen["branch_0_gap"] > 0))


@cache
def obstacle_alone(obstacle, seed):
    draft = branches.Draft(np.random.default_rng(seed), difficulty=1.0)
    builder = obstacle(draft, branches.MazeRailBuilder(Waypoint(0.0, 0.0, 0.0, 0.0), 24.0), 1)
    builder.run(20.0)
    draft.lay(builder)
    return maze(draft.rails, builder.points[-1], platforms=draft.platforms)


def finishes(obstacle, driver, played_with=None, **keywords):
    """The links follow the env's `config`, so settings that close the way are `played_with`."""
    courses = [obstacle_alone(obstacle, seed) for seed in range(4)]
    return on_each(RAIL_MAZE, courses, driver, played_with, **keywords)["is_success"].sum()


@pytest.mark.parametrize(
    ("obstacle", "jumping"),
    [
        (branches.gap, [False]),
        (branches.high_rail, [False]),
        (branches.hurdle, [False]),
        (branches.zipline, [False]),
        (branches.short_rail, [False, True]),
        (branches.sharp_turn, [False, True]),
        (branches.ski_jump, [True]),
    ],
)
def test_at_its_hardest_an_obstacle_stops_a_sprinter_but_not_the_driver(obstacle, jumping):
    for jumps in jumping:
        assert finishes(obstacle, partial(sprinter, jumps=jumps)) == 0
    assert finishes(obstacle, SCRIPTED) == 4


def test_a_boost_gap_needs_the_boost():
    assert finishes(branches.boost_gap, SCRIPTED) == 4
    no_boost = {"grind": {"downhill_acceleration": 0}}
    assert finishes(branches.boost_gap, SCRIPTED, played_with=no_boost) == 0


def test_the_long_jump_needs_a_run_up_from_the_far_side_of_its_platform():
    def turning_on_the_spot(observations):
        seen = named(observations)
        bearing = math.pi * seen["branch_0_bearing"]
        is_aimed = abs(bearing) < 0.2
        own = action(8 * bearing, is_aimed, is_aimed & (seen["edge_ahead"] < 0.06))
        return np.where(seen["on_platform"][:, None], own, SCRIPTED(observations))

    def obstacle(draft, builder, _):
        return long_jump(draft, builder)

    assert finishes(obstacle, SCRIPTED) == 4
    assert finishes(obstacle, turning_on_the_spot) == 0
    assert finishes(obstacle, turning_on_the_spot, config={"gait": {"acceleration": 30}}) > 0


def test_no_jump_clears_a_dead_end():
    springy = {"jump": {"speed": 7}}
    assert finishes(branches.wide_gap, SCRIPTED, railgrind.Config(), config=springy) == 0
    assert finishes(branches.wide_gap, SCRIPTED, config=springy) > 0


@pytest.mark.parametrize("difficulty", [0, 1])
def test_the_driver_finishes_the_easiest_and_the_hardest_mazes(difficulty):
    score = railgrind.evaluate(SCRIPTED, RAIL_MAZE, episodes=8, difficulty=difficulty)
    assert (score.success_rate, score.violations) == (1.0, 0)


@pytest.mark.parametrize("difficulty", [0, 0.5, 1])
def test_every_maze_has_a_way_through_and_only_hard_ones_fork(difficulty):
    courses = [random_maze(np.random.default_rng(seed), difficulty) for seed in range(20)]
    mazes = [maze_in(build_geometry(course, "maze", railgrind.Config())) for course in courses]
    for course, each in zip(courses, mazes, strict=True):
        start = each.ways[len(course.rails)]
        assert np.isfinite(each.links[start["first_link"]]["to_go"])
        assert (each.ways["links"] > 1).sum() >= 3 * (difficulty > 0)
    ways, links = (np.concatenate([getattr(m, name) for m in mazes]) for name in ("ways", "links"))
    found = [ways["links"].max() > 1, ways["is_ring"].any(), ways["is_zipline"].any()]
    assert [*found, not links["is_open"].all()] == [difficulty > 0] * 4


# A trunk, a short branch to the left, a long one in the middle and a dead end to the right.
FORK = maze(
    [
        [(0, 0, 0), (30, 0, 0)],
        [(48, 3, -2), (90, 3, -2)],
        [(48, 0, -2), (56, 0, -2), (64, 0, 6), (69, 0, 12), (74, 0, 6), (82, 0, -2), (90, 0, -2)],
        [(48, -3, -2), (77, -3, -2)],
        [(105, 2, -3), (140, 2, -3)],
    ],
    (140, 2, -3),
)


def test_the_branches_are_shown_with_what_each_leads_to():
    env = gym.make(RAIL_MAZE, course=FORK)
    seen = named(env.reset()[0])
    assert seen["branches"] == 1
    assert [4 * seen[f"branch_{k}_left"] for k in range(3)] == pytest.approx([0, 3, -3])
    gaps = [20 * seen[f"branch_{k}_next_gap"] for k in range(3)]
    assert gaps == pytest.approx([math.hypot(15, 2), math.hypot(15, 1), math.hypot(28, 5)])
    longer_by = FORK.rails[2].length - FORK.rails[1].length
    lengths = [100 * seen[f"branch_{k}_length"] for k in range(3)]
    assert lengths[0] - lengths[1] == pytest.approx(longer_by, abs=0.2)


def test_progress_is_the_fall_in_the_shortest_distance_whichever_way_is_taken():
    env = gym.make(RAIL_MAZE, course=FORK, config=PROGRESS_ONLY)
    rewards, info = episode(env, SCRIPTED)
    shortest = (
        30 + math.dist((30, 0, 0), (48, 3, -2)) + 42 + math.dist((90, 3, -2), (105, 2, -3)) + 35
    )
    assert info["is_success"]
    assert sum(rewards) == pytest.approx(shortest - FORK.finish.radius, abs=0.3)


def test_landing_on_a_longer_branch_costs_nothing_but_earns_nothing_until_it_has_caught_up():
    env = gym.make(RAIL_MAZE, course=FORK, config=PROGRESS_ONLY)
    observation, steps, ended = env.reset()[0], [], False
    while not ended:
        observation, reward, ended, *_ = env.step(sprinter(observation))
        steps.append((env.unwrapped.telemetry().rail, named(observation)["setback"], reward))
    assert min(reward for *_, reward in steps) >= 0
    behind = [(100 * setback, reward) for rail, setback, reward in steps if rail == 2]
    longer_by = FORK.rails[2].length - FORK.rails[1].length
    assert longer_by / 2 < behind[0][0] < longer_by  # it lands some way along the rail
    assert not any(reward for setback, reward in behind[1:] if setback > 0.01)
    assert behind[-1][1] > 0.5


def test_a_dead_end_earns_nothing():
    env = gym.make(RAIL_MAZE, course=FORK, config=PROGRESS_ONLY)
    rewards, info = episode(env, sprinter, options={"position": (48, -3, -1.5)})
    assert (info["outcome"], sum(rewards)) == ("fell", 0)
    assert info["grind_time"] > 1


def test_going_round_a_ring_earns_nothing():
    ring = [
        (8 * math.sin(k * math.pi / 8), 8 - 8 * math.cos(k * math.pi / 8), 0) for k in range(16)
    ]
    course = maze([{"points": ring, "closed": True}, [(8, 24, -1), (8, 60, -1)]], (8, 60, -1))
    env = gym.make(RAIL_MAZE, course=course, config=PROGRESS_ONLY)
    env.reset()
    earned = np.cumsum([env.step(FULL_THROTTLE)[1] for _ in range(300)])
    assert np.ptp(earned) < 8 * math.pi * 2
    assert earned.max() == pytest.approx(8 * math.pi / 2, abs=1)
    assert episode(env, SCRIPTED)[1]["is_success"]


def test_a_saved_maze_plays_as_the_generated_one(tmp_path):
    env = gym.make(RAIL_MAZE, difficulty=0.2)
    generated = episode(env, SCRIPTED, seed=0)[0]
    env.unwrapped.course.save(tmp_path / "maze.toml")
    assert episode(gym.make(RAIL_MAZE, course=tmp_path / "maze.toml"), SCRIPTED)[0] == generated


def test_difficulty_reaches_training_and_a_users_generator():
    assert resolve({"train": {"env": RAIL_MAZE, "difficulty": 0}}).env_keywords["difficulty"] == 0
    own = variant(
        RAIL_GRIND,
        courses=lambda rng, difficulty=0.1: maze([[(0, 0, 0), (9, 0, 0)]], (9, 0, difficulty)),
    )
    env = gym.make(own, difficulty=0.5).unwrapped
    env.reset()
    assert env.course.finish.position == (9, 0, 1)


@pytest.mark.parametrize(
    ("env_id", "keywords", "message"),
    [
        (RAIL_MAZE, {"difficulty": 1.5}, "from 0 to 1"),
        (RAIL_MAZE, {"difficulty": math.nan}, "from 0 to 1"),
        (RAIL_MAZE, {"difficulty": "hard"}, "from 0 to 1"),
        (RAIL_MAZE, {"difficulty": 1, "course": FORK}, "cannot go with course"),
        (RAIL_GRIND, {"difficulty": 1}, "RailGrind has none; it is for RailMaze"),
        (RAIL_MAZE, {"course": {"rails": FORK.rails}}, "has no finish"),
        (RAIL_MAZE, {"course": maze(FORK.rails * 61, (0, 0, 0))}, "limit of 300"),
    ],
)
def test_what_does_not_suit_is_refused(env_id, keywords, message):
    with pytest.raises(ValueError, match=message):
        gym.make(env_id, **keywords)


@pytest.mark.parametrize("config", [{"physics": {"gravity": 15}}, {"jump": {"speed": 3.5}}])
@pytest.mark.parametrize("practice", [False, True])
def test_settings_that_leave_no_way_open_are_refused(config, practice):
    with pytest.raises(ValueError, match=r"'RailMaze train \d+' has no open way .*jump\.speed"):
        gym.make(RAIL_MAZE, config=config, practice=practice).reset(seed=0)


def test_a_refused_maze_changes_no_episode():
    closed = maze([[(0, 0, 0), (40, 0, 0)], [(90, 0, 0), (140, 0, 0)]], (140, 0, 0))
    envs = gym.make_vec(RAIL_MAZE, 2).unwrapped
    envs.reset(seed=0)
    envs.step([FULL_THROTTLE] * 2)
    before = [envs.telemetry(index) for index in range(2)]
    with pytest.raises(ValueError, match="no open way"):
        envs.reset(options={"course": [envs.course_of(1), closed]})
    assert [envs.telemetry(index) for index in range(2)] == before


@pytest.mark.parametrize("how", ["from a dead end", "teleported"])
def test_the_way_to_where_a_body_was_put_is_not_paid(how):
    """The second rail ends above the middle of the first, where no link can arrive."""
    course = maze([[(0, 0, 0), (900, 0, 0)], [(780, 0, 3), (800, 0, 3)]], (900, 0, 0))
    env = gym.make(RAIL_MAZE, course=course, config=PROGRESS_ONLY).unwrapped
    if how == "teleported":
        env.reset(seed=0)
        pybullet.resetBasePositionAndOrientation(
            env.body_id, (790, 0, 0.5), (0, 0, 0, 1), env.client_id
        )
    else:
        env.reset(seed=0, options={"position": (790, 0, 3.5)})
    pay = [env.step(FULL_THROTTLE)[1] for _ in range(60)]
    assert env.telemetry().rail == 0
    assert max(pay) == pytest.approx(16 / 15, abs=0.01)

"""Practice in a maze: where its episodes start, how long they last, and that they repeat."""

from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
from rig import RAIL_GRIND, RAIL_MAZE, run_until

import railgrind
from railgrind.agents.runs.run_config import resolve

IDLE = (0.0, -1.0, -1.0)
WITH_A_DEAD_END = railgrind.Course(
    ground=False,
    rails=[[(0, 0, 0), (40, 0, 0)], [(46, 0, -1), (246, 0, -1)], [(46, -3, -1), (70, -9, -1)]],
    finish={"position": (246, 0, -0.5)},
)


def test_starts_are_on_every_kind_of_way_and_bear_the_body():
    env = gym.make(RAIL_MAZE, practice=True).unwrapped
    env.reset(seed=0)
    kinds, held = set(), 0
    for _ in range(300):
        env.reset()
        seen = dict(zip(env.observation_names, env.step(IDLE)[0], strict=True))
        kinds |= {name for name in ("on_platform", "on_ring", "on_zipline") if seen[name]}
        held += bool(seen["on_platform"] or env.telemetry().rail is not None)
    assert kinds == {"on_platform", "on_ring", "on_zipline"}
    assert held > 240  # the rest began within a step of a rail's end


def test_starts_come_before_a_take_off_and_never_on_a_dead_end():
    env = gym.make(RAIL_MAZE, course=WITH_A_DEAD_END, practice=True).unwrapped
    env.reset(seed=0)
    places = []
    for _ in range(200):
        env.reset()
        places.append(env.telemetry().position)
    x, y, _ = np.transpose(places)
    assert abs(y).max() < 1e-6
    ahead = np.where(x < 40, 40, 246) - x
    assert 0 < ahead.min() < 1 < 25 < ahead.max() < 30
    assert 0.25 < np.mean(ahead < 3.5) < 0.55


def test_an_episode_is_cut_short_after_a_few_seconds():
    env = gym.make(RAIL_MAZE, practice=True)
    env.reset(seed=0)
    ends = []
    while len(ends) < 80:
        *_, terminated, truncated, info = env.step(IDLE)
        if terminated or truncated:
            ends.append((info["outcome"], round(info["time"], 1)))
            env.reset()
    assert {time for outcome, time in ends if outcome == "time_limit"} == {5.3, 8.5}


def test_a_seed_and_a_snapshot_each_give_the_same_starts_again():
    env = gym.make(RAIL_MAZE, practice=True).unwrapped

    def starts():
        return [(env.reset()[1]["level"], *env.telemetry().position) for _ in range(60)]

    env.reset(seed=3)
    snapshot, first = env.snapshot(), starts()
    assert 1 < len({level for level, *_ in first}) < 10
    env.reset(seed=3)
    assert starts() == first
    env.restore(snapshot)
    assert starts() == first


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.usefixtures("spare_workers")
def test_a_vector_env_practises_as_single_ones_do(workers):
    single = gym.make(RAIL_MAZE, practice=True)
    with closing(gym.make_vec(RAIL_MAZE, 2, practice=True, workers=workers)) as envs:
        assert (envs.reset(seed=5)[0][1] == single.reset(seed=6)[0]).all()
        ended, episodes = False, 0
        while episodes < 40:
            if ended:
                seen, ended, episodes = single.reset()[0], False, episodes + 1
            else:
                seen, _, terminated, truncated, _ = single.step((0.0, 1.0, -1.0))
                ended = terminated or truncated
            assert (envs.step(np.array([(0.0, 1.0, -1.0)] * 2))[0][1] == seen).all()


def test_a_reset_that_names_a_level_or_a_position_gets_it():
    env = gym.make(RAIL_MAZE, practice=True).unwrapped
    env.reset(seed=0)
    assert [env.reset(options={"level": level})[1]["level"] for level in (4, 9)] == [4, 9]
    env.reset(options={"position": (1, 2, 3)})
    assert env.telemetry().position == pytest.approx((1, 2, 3))


def test_a_run_learns_in_practice_and_is_judged_on_whole_mazes():
    run = resolve({"train": {"env": RAIL_MAZE}})
    assert run.learning_keywords == {"practice": True}
    assert "practice" not in run.env_keywords
    with pytest.raises(ValueError, match="RailGrind is no maze"):
        resolve({"train": {"env": RAIL_GRIND, "practice": True}})
    with pytest.raises(ValueError, match="practice must be True or False"):
        resolve({"train": {"env": RAIL_MAZE, "practice": "no"}})


def test_a_fall_is_often_tried_again():
    rails = [[(50 * k, 0, -k), (50 * k + 35, 0, -k)] for k in range(10)]
    course = railgrind.Course(ground=False, rails=rails, finish={"position": (485, 0, -8.5)})
    env = gym.make(RAIL_MAZE, course=course, practice=True).unwrapped
    env.reset(seed=0)
    repeats = []
    while len(repeats) < 100:
        rail, info = env.telemetry().position[0] // 50, {}
        while "outcome" not in info:
            info = env.step((0.0, 1.0, -1.0))[-1]
        env.reset()
        if info["outcome"] == "fell":
            repeats.append(env.telemetry().position[0] // 50 == rail)
    assert 0.45 < np.mean(repeats) < 0.8


@pytest.mark.parametrize("drop", [0, 40, -15])
def test_a_start_on_a_rail_is_as_if_it_had_sprinted_there(drop):
    course = railgrind.Course(
        ground=False, rails=[[(0, 0, drop), (200, 0, 0)]], finish={"position": (200, 0, 0.5)}
    )
    config, sprint = {"grind": {"max_speed": 30}}, (0.0, 1.0, -1.0)
    whole = gym.make(RAIL_MAZE, course=course, config=config).unwrapped
    whole.reset(seed=0)
    rider = run_until(whole, sprint, lambda now: now.position[0] > 170)[-1]
    assert np.sign(round(rider.boost, 1)) == np.sign(drop)
    env = railgrind.ServerValidation(
        gym.make(RAIL_MAZE, course=course, config=config, practice=True)
    )
    for seed in range(5):
        seen = dict(zip(whole.observation_names, env.reset(seed=seed)[0], strict=True))
        now = env.unwrapped.telemetry()
        assert (now.state, now.vertical, seen["may_jump"]) == ("grind", 3, 1)
        assert (now.speed, now.boost) == pytest.approx((rider.speed, rider.boost), abs=0.02)
        info = env.step((0.0, 1.0, 1.0))[-1]
        assert (env.unwrapped.telemetry().state, info["violations"]) == ("jump", 0)


def test_the_scripted_driver_gets_on_from_starts_just_before_a_take_off():
    env, driver = gym.make(RAIL_MAZE, practice=True).unwrapped, railgrind.scripted_policy(RAIL_MAZE)
    along, passed = env.observation_names.index("branch_0_along"), []
    env.reset(seed=0)
    while len(passed) < 100:
        seen, info, first = env.reset()[0], {}, env.telemetry().rail
        if first is None or not 0 <= seen[along] * 20 <= 3:
            continue
        now = env.telemetry()
        while "outcome" not in info and now.rail in (first, None) and now.state != "locomotion":
            seen, *_, info = env.step(driver(seen))
            now = env.telemetry()
        passed.append(info.get("outcome") != "fell")
    assert sum(passed) >= 95

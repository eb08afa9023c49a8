"""Practice in a maze: where its episodes start, how long they last, and that they repeat."""

from collections import defaultdict
from contextlib import closing
from itertools import count, islice

import gymnasium as gym
import numpy as np
import pytest
from rig import RAIL_GRIND, RAIL_MAZE, episode, run_until

import railgrind
from railgrind.agents.runs.run_config import resolve
from railgrind.agents.training.lessons import Weaknesses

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
    env = gym.make(RAIL_MAZE, course=WITH_A_DEAD_END, practice={"fork": 1}).unwrapped
    env.reset(seed=0)
    places = []
    for _ in range(200):
        env.reset()
        places.append(env.telemetry().position)
    x, y, _ = np.transpose(places)
    assert abs(y).max() < 1e-6
    ahead = 40 - x
    assert 0 < ahead.min() < 1 < 25 < ahead.max() < 30
    assert 0.25 < np.mean(ahead < 3.5) < 0.55


def test_an_episode_is_cut_short_after_a_few_seconds():
    env = gym.make(RAIL_MAZE, practice={"rail": 1, "platform": 1})
    env.reset(seed=0)
    ends = []
    while len(ends) < 40:
        *_, terminated, truncated, info = env.step(IDLE)
        if terminated or truncated:
            ends.append((info["outcome"], round(info["time"], 1)))
            env.reset()
    assert {time for outcome, time in ends if outcome == "time_limit"} == {5.3, 12.0}


def test_an_episode_ends_on_the_next_rail_and_a_good_landing_earns_most():
    branches = [[(52, 1.5, -3), (252, 1.5, -3)], [(52, -1.5, -3), (80, -1.5, -3)]]
    rails, finish = [[(0, 0, 0), (40, 0, 0)], *branches], {"position": (252, 1.5, -2.5)}
    course = railgrind.Course(ground=False, rails=rails, finish=finish)
    env = gym.make(RAIL_MAZE, course=course, practice={"fork": 1})
    ends, rng = defaultdict(list), np.random.default_rng(0)
    for seed in range(60):
        action = (rng.uniform(-1, 1), 1.0, -1.0)
        rewards, info = episode(env, lambda _, held=action: held, seed=seed)
        ends[info["outcome"], env.unwrapped.telemetry().rail].append(sum(rewards))
    assert ends.keys() == {("finished", 1), ("off_course", 2), ("fell", None)}
    assert min(ends["finished", 1]) > max(ends["off_course", 2] + ends["fell", None])


def test_practice_goes_where_the_agent_fails():
    def last_info(outcome, obstacle):
        return {"outcome": outcome, "obstacle": obstacle}

    weaknesses = Weaknesses({"gap": 1.0, "ramp": 1.0, "fork": 1.0, "zipline": 0.0})
    for _ in range(20):
        ends = [("fell", "ramp"), ("finished", ""), ("time_limit", "gap"), ("fell", "zipline")]
        weaknesses.note([last_info(*end) for end in [*ends, ("off_course", "dead_end")] * 9])
    weights = weaknesses.weights()
    assert weights["ramp"] > weights["fork"] > 2 * weights["gap"] > weights["zipline"] == 0


@pytest.mark.parametrize("kind", ["ring", "zipline"])
def test_weights_choose_the_kind_of_obstacle(kind):
    env = gym.make(RAIL_MAZE, course=maze_with(kind), practice=True).unwrapped
    env.set_levels(practice={kind: 1, "gap": 0})
    place = env.observation_names.index(f"on_{kind}")
    assert all(env.reset(seed=seed)[0][place] for seed in range(20))
    with pytest.raises(ValueError, match="'loop' is no obstacle; they are rail, gap"):
        env.set_levels(practice={"loop": 1})


def maze_with(kind):
    env = gym.make(RAIL_MAZE, practice={kind: 1}).unwrapped
    place = env.observation_names.index(f"on_{kind}")
    return next(env.course for seed in range(50) if env.reset(seed=seed)[0][place])


def test_a_seed_and_a_snapshot_each_give_the_same_starts_again():
    env = gym.make(RAIL_MAZE, practice=True).unwrapped

    def starts():
        return [(env.reset()[1]["level"], *env.telemetry().position) for _ in range(200)]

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


def test_it_stays_on_no_level_that_is_outside_the_curriculum():
    env = gym.make(RAIL_MAZE, practice=True, levels=[1]).unwrapped
    env.reset(seed=0, options={"level": 99})
    assert env.reset()[1]["level"] == 1


def test_no_start_is_past_a_finish_that_lies_along_a_rail():
    finish = {"position": (40, 0, 0.5)}
    course = railgrind.Course(ground=False, rails=[[(0, 0, 0), (100, 0, 0)]], finish=finish)
    env = gym.make(RAIL_MAZE, course=course, practice=True).unwrapped
    for seed in range(30):
        env.reset(seed=seed)
        assert env.telemetry().position[0] < 40


def test_a_run_learns_in_practice_and_is_judged_on_whole_mazes():
    run = resolve({"train": {"env": RAIL_MAZE}})
    assert run.learning_keywords == {"practice": True}
    assert "practice" not in run.env_keywords
    with pytest.raises(ValueError, match="RailGrind has none; it is for RailMaze"):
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
    assert 0.3 < np.mean(repeats) < 0.6  # by chance it would be a tenth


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

    def starts_far_along(seed):
        env.reset(seed=seed)
        return env.unwrapped.telemetry().position[0] > 120

    for seed in islice(filter(starts_far_along, count()), 5):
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

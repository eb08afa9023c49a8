"""The shipped policies earn their figures, on 200 test courses and under strict validation."""

import json
from pathlib import Path
from statistics import fmean

import gymnasium as gym
import pytest
from rig import CORNERING, GRIND_RACE, HILL_RACE, PARKOUR, RACE, RAIL_GRIND, RAIL_MAZE, TASKS

import railgrind
from railgrind.agents.evaluation import scores
from railgrind.agents.evaluation.episodes import episodes_for
from railgrind.cli.main import main


def evaluated(env_id, capsys, *flags):
    with pytest.raises(SystemExit) as stop:
        main(["eval", env_id, "--json", *flags])
    assert stop.value.code == 0
    figures = json.loads(capsys.readouterr().out)
    assert (figures["rules"], figures["violations"]) == ("strict", 0)
    assert figures["mean_time"] < figures["scripted"]["mean_time"]
    return figures


@pytest.mark.parametrize("env_id", TASKS)
def test_each_is_small_and_was_trained_under_the_default_laws(env_id):
    file = Path(railgrind.__file__).parent / "agents/policies" / f"{env_id.split('/')[1]}.onnx"
    assert file.stat().st_size < 2**20
    config = railgrind.load_policy(env_id).env_keywords["config"]
    assert config == railgrind.Config(reward=config.reward, **railgrind.get_task(env_id).config)


def lapped(env_id, capsys):
    """The score against the optimal laps. The scripted driver, which is far slower, drives 20."""
    policy = railgrind.load_policy(env_id)
    laps = list(episodes_for(policy, env_id, 200, 0, "strict", {}).drive(policy))
    optima = [railgrind.optimal_lap(lap.course, lap.config).time for lap in laps]
    figures = scores.score(laps, dict(enumerate(optima)))
    assert (figures.episodes, figures.violations) == (200, 0)
    # Braking matters: the optimum takes 15% longer than the centre line would at top speed.
    flat_out = [lap.course.circuit.length / lap.config.gait.top_speed for lap in laps]
    assert fmean(optima) >= 1.15 * fmean(flat_out)
    first = evaluated(env_id, capsys, "--episodes=20")
    assert [row["time"] for row in first["per_episode"]] == [lap.time for lap in laps[:20]]
    assert first["optimum"]["unsolved"] == 0
    assert first["optimum"]["mean_time"] == pytest.approx(fmean(optima[:20]))
    return figures


def test_cornering(capsys):
    figures = lapped(CORNERING, capsys)
    assert figures.clean_rate >= 0.97
    assert figures.optimum_ratio <= 1.043
    assert figures.least_clean_ratio > 1


def test_rail_grind(capsys):
    figures = evaluated(RAIL_GRIND, capsys)
    assert figures["episodes"] == 200
    assert figures["success_rate"] >= 0.97
    assert 0.9 < figures["score"] < 0.95  # the best known times skip loops


def test_rail_maze():
    """The scripted driver, which is slow to run, takes 95.38 s."""
    score = railgrind.evaluate(railgrind.load_policy(RAIL_MAZE), RAIL_MAZE)
    assert (score.episodes, score.violations) == (200, 0)
    assert score.success_rate >= 0.9
    assert score.mean_time <= 0.9 * 95.38


def test_parkour():
    agents = railgrind.load_policy(PARKOUR), railgrind.scripted_policy(PARKOUR)
    ours, followers = (
        railgrind.evaluate(a, PARKOUR, n) for a, n in zip(agents, (200, 50), strict=True)
    )
    assert (ours.success_rate >= 0.9, ours.violations, followers.violations) == (True, 0, 0)
    times = [
        (one["time"], other["time"])
        for one, other in zip(ours.per_episode, followers.per_episode, strict=False)
        if one["outcome"] == other["outcome"] == "finished"
    ]
    assert len(times) >= 15
    assert fmean(one for one, _ in times) <= 0.87 * fmean(other for _, other in times)


def test_grind_race(capsys):
    figures = lapped(GRIND_RACE, capsys)
    assert figures.clean_rate >= 0.97
    assert figures.optimum_ratio <= 0.875
    assert figures.grind_share >= 0.05


def test_hill_race():
    score = railgrind.evaluate(railgrind.load_policy(HILL_RACE), HILL_RACE)
    assert score.success_rate >= 0.97
    assert score.score >= 0.88
    assert 0.9 < score.score / score.clean_rate < 1


def test_the_racer_beats_three_solo_policies():
    score = railgrind.evaluate(railgrind.load_policy(RACE), RACE, opponent=GRIND_RACE)
    assert score.win_rate >= 0.4
    assert score.success_rate >= 0.97
    assert score.violations == 0


@pytest.mark.parametrize("name", ["Budapest", "Monza", "Norisring", "Shanghai", "Suzuka"])
def test_real_circuits_are_lapped_without_touching_a_wall(real_data, name):
    course = railgrind.Course.load(real_data / "circuits" / f"{name}.csv", scale=0.25)
    env, policy = gym.make(CORNERING, course=course), railgrind.load_policy(CORNERING)
    observation, info = env.reset(seed=0)
    while "outcome" not in info:
        observation, _, _, _, info = env.step(policy(observation))
    assert (info["outcome"], info["wall_hits"]) == ("finished", 0)

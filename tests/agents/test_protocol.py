"""The planner, the reference times and the one score."""

import json
from contextlib import closing

import numpy as np
import pytest
from reference_times import replayed
from rig import CORNERING, GRIND_RACE, RAIL_GRIND

import railgrind
from railgrind.agents.evaluation.protocol import interquartile_mean, reference_times
from railgrind.agents.planner import Planner
from railgrind.cli.main import main
from railgrind.envs.keywords import read_keywords


def command(capsys, *words):
    with pytest.raises(SystemExit) as stop:
        main(["eval", *words])
    printed = capsys.readouterr()
    return json.loads(printed.out) if stop.value.code == 0 else printed.err


def test_a_plan_replays_exactly_and_beats_the_driver_that_it_departs_from():
    driver = railgrind.scripted_policy(GRIND_RACE)
    with closing(Planner(read_keywords(GRIND_RACE, split="test"), driver, 8)) as planner:
        plan = planner.plan(3, np.random.default_rng(0))
    assert replayed(GRIND_RACE, 3, plan) == plan.time
    assert plan.time < 0.97 * railgrind.evaluate(driver, GRIND_RACE, 1, seed=3).mean_time


def test_an_episode_scores_the_reference_time_over_its_own_if_it_is_clean():
    driver = railgrind.scripted_policy(CORNERING)

    def reckless(observations):
        return driver(observations) + np.outer(np.arange(len(observations)) % 2, (0, 2, 0))

    score = railgrind.evaluate(reckless, "Cornering", 4, seed=5)
    assert [bool(episode["wall_hits"]) for episode in score.per_episode] == [False, True] * 2
    ratios = [reference_times(CORNERING)[e["seed"]] / e["time"] for e in score.per_episode[::2]]
    assert score.score == pytest.approx(sum(ratios) / 4)


def test_cornerings_references_are_its_optimal_laps():
    score = railgrind.evaluate(railgrind.scripted_policy(CORNERING), CORNERING, 1, 7, optimum=True)
    assert score.score == pytest.approx(1 / score.optimum_ratio, 1e-3)


@pytest.mark.parametrize(
    "change",
    [
        {"config": {"gait": {"acceleration": 9}}},
        {"split": "train"},
        {"levels": 5},
        {"latency": 1},
        {"rules": "turn"},
        {"course": "hairpin"},
        {"seed": 200},
    ],
    ids=lambda change: next(iter(change)),
)
def test_other_episodes_have_no_score(change):
    driver = railgrind.scripted_policy(CORNERING)
    asked = {"episodes": 1, "max_episode_steps": 2}
    assert (
        railgrind.evaluate(driver, CORNERING, **asked, config={"reward": {"time": -1}}).score == 0
    )
    assert railgrind.evaluate(driver, CORNERING, **asked, **change).score is None


def test_the_interquartile_mean_ignores_outliers_and_resamples_within_tasks():
    scores = [0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 9.0]
    value, (low, high) = interquartile_mean(scores, "aaaaaaaa")
    assert value == pytest.approx(0.75)
    assert low < 0.6 < 0.9 < high
    assert interquartile_mean([0.2, 0.2, 0.8, 0.8], "aabb").interval == pytest.approx((0.5, 0.5))
    assert interquartile_mean([0.2, 0.3, 0.8], "aab").interval is None


def test_eval_sums_up_several_runs(capsys):
    few = ("--episodes", "3", "--json", "--no-optimum")
    runs = CORNERING, "Cornering"
    alone = [command(capsys, run, *few)["score"] for run in runs]
    together = command(capsys, *runs, *few)
    assert [run["score"] for run in together["runs"]] == alone
    assert together["interquartile_mean"] == pytest.approx(np.mean(alone))
    assert together["interval"] == pytest.approx(alone)
    assert "cannot be changed" in command(capsys, *runs, "--rules", "none")
    assert "seeds from 0 to 199" in command(capsys, *runs, "--seed", "1")
    both = command(capsys, CORNERING, RAIL_GRIND, *few)
    assert both["interquartile_mean"] == pytest.approx(np.mean([r["score"] for r in both["runs"]]))
    assert both["interval"] is None


def test_eval_refuses_a_task_without_reference_times(capsys):
    assert "Race-v0 has no reference times" in command(capsys, CORNERING, "Race")

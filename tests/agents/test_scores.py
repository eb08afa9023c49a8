import numpy as np
import pytest
from scipy import stats

from railgrind.agents.evaluation.episodes import Episode, Race
from railgrind.agents.evaluation.scores import mean, proportion, score, share
from railgrind.agents.training.history import is_better


@pytest.mark.parametrize(("hits", "count"), [(0, 10), (7, 20), (200, 200), (1, 1)])
def test_rates_have_wilsons_interval(hits, count):
    expected = stats.binomtest(hits, count).proportion_ci(method="wilson")
    assert proportion([i < hits for i in range(count)]).interval == pytest.approx(expected)


def test_means_have_students_interval():
    values = [31.0, 35.5, 29.2, 40.1]
    assert mean(values).interval == pytest.approx(
        stats.ttest_1samp(values, 0).confidence_interval()
    )


def test_two_unlike_episodes_give_no_time_below_zero_but_a_return_may_be():
    quick = Episode(0, 7, "finished", True, 20.0, 0, 9.0, 6.0, 0, None, None)
    slow = quick._replace(time=60.0, total_reward=1.0)
    intervals = score([quick, slow]).as_json()["intervals"]
    assert intervals["mean_time"][0] == 0
    assert intervals["mean_return"][0] < 0


def test_a_shares_interval_covers_the_truth_nineteen_times_in_twenty():
    rng = np.random.default_rng(0)
    covered = 0
    for _ in range(500):
        wholes = rng.uniform(20, 60, 50)
        low, high = share(list(wholes * rng.uniform(0, 0.4, 50)), list(wholes)).interval
        covered += low < 0.2 < high
    assert covered / 500 == pytest.approx(0.95, abs=0.025)


def test_each_figure_counts_the_right_episodes():
    clean = Episode(0, 7, "finished", True, 30.0, 0, 9.0, 6.0, 0, None, None)
    grazed = clean._replace(time=20.0, wall_hits=2, violations=3)
    fallen = clean._replace(
        outcome="fell", total_reward=-6.0, success=False, time=10.0, grind_time=0.0
    )
    fallen = fallen._replace(completion=0.4, obstacle="gap")
    figures = score([clean, grazed, fallen], {0: 25.0, 1: 20.0, 2: 25.0}).as_json()
    del figures["intervals"]
    row = {"seed": 0, "level": 7, "outcome": "fell", "time": 10, "wall_hits": 0, "return": -6}
    assert figures.pop("per_episode")[2] == row | {"completion": 0.4, "obstacle": "gap"}
    assert figures.pop("obstacles") == {"gap": 1}
    assert figures == pytest.approx(
        {
            "success_rate": 2 / 3,
            "clean_rate": 1 / 3,
            "mean_time": 25.0,
            "mean_return": 4.0,
            "mean_completion": 0.8,
            "episodes": 3,
            "grind_share": 12 / 60,
            "optimum_ratio": 1.1,
            "least_clean_ratio": 1.2,
            "violations": 3,
            **dict.fromkeys(("score", "win_rate", "mean_place", "mean_contacts")),
        }
    )
    nothing = score([fallen], {0: 25.0}).as_json()
    assert nothing["mean_time"] is nothing["optimum_ratio"] is nothing["least_clean_ratio"] is None


def test_only_a_racer_that_finishes_wins():
    first = Episode(0, 7, "finished", True, 30.0, 0, 9.0, 6.0, 0, None, None, Race(2, 1, 5))
    stuck = first._replace(outcome="time_limit", success=False)
    figures = score([first, stuck, first._replace(race=Race(0, 4, 2))])
    assert (figures.win_rate, figures.mean_place, figures.mean_contacts) == (1 / 3, 2, 4)


def test_the_best_is_judged_by_success_then_clean_laps_then_time():
    def validation(*figures):
        names = ("success_rate", "clean_rate", "mean_time")
        return {f"validation/{name}": figure for name, figure in zip(names, figures, strict=False)}

    old = validation(1.0, 0.9, 40.0)
    assert not is_better(validation(0.9, 0.9, 30.0), old)
    assert not is_better(validation(1.0, 0.8, 30.0), old)
    assert not is_better(validation(1.0, 0.9, 41.0), old)
    assert is_better(validation(1.0, 1.0, 45.0), old)
    assert is_better(validation(127 / 128, 0.89, 35.0), old)  # one episode is noise
    assert is_better(validation(0.0, 0.0), validation(0.0, 0.0))
    earning = [validation(0.0, 0.0) | {"validation/mean_return": total} for total in (1.0, 2.0)]
    assert (is_better(*earning), is_better(*earning[::-1])) == (False, True)
    lucky = validation(1 / 128, 1 / 128, 60.0) | {"validation/mean_return": 20.0}
    assert is_better(validation(0.0, 0.0) | {"validation/mean_return": 40.0}, lucky)

"""The reference times and the one score."""

import json
import re

import numpy as np
import onnx
import pytest
import tomli_w
from rig import CORNERING, HILL_RACE, RAIL_GRIND, RAIL_MAZE

import railgrind
from railgrind.agents.evaluation.episodes import EpisodeSet
from railgrind.agents.evaluation.origins import departures_of_runs, origin_of, originals_of
from railgrind.agents.evaluation.protocol import reference_times, references_for
from railgrind.cli.main import main


def command(capsys, *words):
    with pytest.raises(SystemExit) as stop:
        main(["eval", *map(str, words)])
    printed = capsys.readouterr()
    if stop.value.code:
        return printed.err
    return json.loads(printed.out) if "--json" in words else printed.out


def run_of(folder, seed, env_id=RAIL_GRIND, steps=2_000_000, algo="ppo", nudge=0, **tables):
    """The shipped policy with other weights, as if a run with these settings had made it."""
    model = onnx.load_from_string(railgrind.load_policy(env_id).model)
    tensor = max(model.graph.initializer, key=lambda each: len(each.raw_data))
    weights = onnx.numpy_helper.to_array(tensor)
    noise = np.random.default_rng([seed, steps, nudge, *algo.encode()]).normal(
        1, 0.1, weights.shape
    )
    tensor.raw_data = np.float32(weights * noise).tobytes()
    train = {"env": env_id, "algo": algo, "seed": seed, "steps": steps}
    facts = {fact.key: fact.value for fact in model.metadata_props}
    facts |= {
        "settings": tomli_w.dumps({"train": train, **tables}),
        "steps": str(steps - nudge * 1000),
    }
    onnx.helper.set_model_props(model, facts)
    onnx.save(model, path := folder / f"{len(list(folder.iterdir()))}.onnx")
    return path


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


def test_practice_and_keywords_yet_to_come_have_no_score():
    driver = railgrind.scripted_policy(RAIL_MAZE)
    assert railgrind.evaluate(driver, "RailMaze", 2, practice=True).score is None
    assert railgrind.evaluate(driver, "RailMaze", 1, practice=False).score > 0.5
    usual = EpisodeSet(RAIL_MAZE, {"split": "test"}, "strict", 1)
    assert references_for(usual) is not None
    assert references_for(usual.with_keywords(autoreset_mode="Disabled")) is None
    vars(usual)["checked"] = usual.checked._replace(agents=2)  # a field that no rule names
    assert references_for(usual) is None


def test_the_interquartile_mean_ignores_outliers_and_resamples_within_tasks():
    scores = [0.0, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0, 9.0]
    summed = railgrind.aggregate(scores)
    assert summed.interquartile_mean == pytest.approx(0.75)
    assert summed.interval[0] < 0.6 < 0.9 < summed.interval[1]
    apart = railgrind.aggregate({"a": [0.2, 0.2], "b": [0.8, 0.8]})
    assert apart.interval == pytest.approx((0.5, 0.5))
    assert railgrind.aggregate({"a": [0.2, 0.3], "b": [0.8]}).interval is None


def test_eval_sums_up_several_runs_for_each_task_and_over_all(capsys, tmp_path):
    few = ("--episodes", "2", "--json", "--no-optimum")
    runs = [run_of(tmp_path, seed, env) for env in (RAIL_GRIND, CORNERING) for seed in range(2)]
    report = command(capsys, *runs, *few)
    scores = [run["score"] for run in report["runs"]]
    assert scores[1] == command(capsys, runs[1], *few)["score"]
    assert report["interquartile_mean"] == pytest.approx(np.median(scores))
    assert report["mean"] == pytest.approx(np.mean(scores))
    for task, own in zip(report["tasks"], (scores[:2], scores[2:]), strict=True):
        assert (task["runs"], task["mean"]) == (2, pytest.approx(np.mean(own)))
        assert task["mean_interval"] == pytest.approx(sorted(own))
    assert report["interval"][0] < report["interval"][1]
    assert {(run["steps"], run["algorithm"]) for run in report["runs"]} == {(2_000_000, "ppo")}
    assert "cannot be changed" in command(capsys, *runs, "--rules", "none")
    assert "seeds from 0 to 199" in command(capsys, *runs, "--seed", "1")


def test_copies_of_a_run_count_once_and_give_no_interval(capsys, tmp_path):
    (tmp_path / "copy.onnx").write_bytes(railgrind.load_policy(RAIL_GRIND).model)
    words = ("RailGrind", RAIL_GRIND, tmp_path / "copy.onnx", "--episodes", "1", "--seed", "7")
    report = command(capsys, *words, "--json")
    assert [run["copy_of"] for run in report["runs"]] == [None, "RailGrind", "RailGrind"]
    assert (report["interval"], report["mean_interval"]) == (None, None)
    printed = command(capsys, *words)
    assert "[" not in printed.replace(str(tmp_path), "")
    assert "outside the protocol: the seeds are not 0 to 199; RailGrind has 1 run" in printed
    assert re.search(r"ppo +4,000,000 +0 ", printed)


def origins(paths):
    return [origin_of(railgrind.load_policy(path)) for path in paths]


def test_two_checkpoints_are_one_run_but_other_settings_or_budgets_are_another(tmp_path):
    runs = [run_of(tmp_path, 0), run_of(tmp_path, 1), run_of(tmp_path, 0, nudge=1)]
    runs += [
        run_of(tmp_path, 0, nudge=2, ppo={"gamma": 0.5}),
        run_of(tmp_path, 0, steps=20_000_000),
    ]
    found = origins(runs)
    assert originals_of(found) == [0, 1, 0, 3, 4]
    assert found[2].steps == 1_999_000


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        ({"seed": 4}, ""),
        ({"seed": 9}, "the seeds of RailGrind are not 0, 1, 2, 3, 4"),
        ({"seed": 4, "algo": "sac"}, "the runs have different algorithms"),
        ({"seed": 4, "steps": 20_000_000}, "the runs have different step budgets"),
        ({"seed": 4, "steps": 2_500_000}, "not every run is known to have 2 or 20 million steps"),
    ],
)
def test_runs_outside_the_protocol_are_called_so(tmp_path, last, cause):
    runs = [*(run_of(tmp_path, seed) for seed in range(4)), run_of(tmp_path, **last)]
    assert "".join(departures_of_runs(origins(runs))) == cause


@pytest.mark.parametrize(("spacing", "shared"), [(1, True), (1_000_000, False)])
def test_the_seeds_that_it_asks_of_ones_own_learner_share_no_levels(tmp_path, spacing, shared):
    from stable_baselines3 import A2C

    levels, envs = set(), railgrind.make_sb3_vec_env(RAIL_GRIND, 8)
    for run in range(5):
        model = A2C("MlpPolicy", envs, seed=run * spacing)
        envs.reset()
        levels |= {info["level"] for info in envs.reset_infos}
        model.num_timesteps = 2_002_944
        railgrind.export_policy(model, RAIL_GRIND, tmp_path / f"{run}.onnx")
    runs = origins(sorted(tmp_path.iterdir()))
    assert (runs[4].algorithm, runs[4].seed) == ("a2c", 4 * spacing)
    assert (len(levels) < 40, bool(list(departures_of_runs(runs)))) == (shared, shared)


def test_eval_says_where_the_physics_are_not_the_tasks(capsys, tmp_path):
    few = ("--episodes", "1", "--no-optimum")
    run = run_of(
        tmp_path, 0, gait={"sprint_speed": 30, "acceleration": np.inf}, reward={"time": -1}
    )
    assert "gait.sprint_speed = 30" in command(capsys, run, *few).splitlines()[1]
    report = command(capsys, run, *few, "--json")
    assert report["changed_settings"] == {"gait.sprint_speed": 30, "gait.acceleration": "inf"}
    assert (report["score"], bool(report["outside_protocol"])) == (None, True)
    assert command(capsys, HILL_RACE, *few, "--json")["changed_settings"] == {}
    (tmp_path / "fixed.toml").write_text("jump.speed = 5.0\ntrain.latency = 3")
    report = command(capsys, HILL_RACE, *few, "--json", "--config", tmp_path / "fixed.toml")
    assert report["changed_settings"] == {"jump.speed": 5, "train.latency": [3, 3]}


def test_eval_refuses_a_task_without_reference_times(capsys):
    assert "Race-v0 has no reference times" in command(capsys, CORNERING, "Race")

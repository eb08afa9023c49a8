"""The benchmark reports what it should. How fast the machine is, no test asks."""

import json
import os
from contextlib import closing, redirect_stdout
from importlib.util import find_spec
from unittest.mock import patch

import pytest

import railgrind
from railgrind.cli.bench import footprint, suite, workloads
from railgrind.cli.bench.command import print_figures
from railgrind.cli.bench.trained_agent import AGENT_FIGURES, time_to_agent
from railgrind.cli.main import main
from railgrind.common.errors import WorkerError


@pytest.fixture(scope="module")
def figures(tmp_path_factory):
    """All that reaches stdout, from Python, from C or from a worker, must be the JSON."""
    path, stdout = tmp_path_factory.mktemp("bench") / "stdout", os.dup(1)
    smaller = suite.QUICK._replace(sizes=(64, 256), episodes=8, memory_envs=8)
    with (
        path.open("w", encoding="utf-8") as file,
        redirect_stdout(file),
        patch.object(suite, "QUICK", smaller),
    ):
        os.dup2(file.fileno(), 1)
        try:
            with pytest.raises(SystemExit, match=r"^0$"):
                main(["bench", "--quick", "--json"])
        finally:
            os.dup2(stdout, 1)
            os.close(stdout)
    return json.loads(path.read_text(encoding="utf-8"))


def test_each_ratio_comes_from_the_medians(figures):
    rates = {name: each["steps_per_second"] for name, each in figures["workloads"].items()}
    values = {name: each["value"] for name, each in figures["targets"].items()}
    assert values["vector_over_bare"] == rates["vector_64"] / rates["bare"]
    assert values["single_over_hopper"] == rates["single"] / rates["hopper"]
    assert values["workers_256_over_one"] == rates["workers_256"] / rates["vector_256"]
    assert values["startup"] == figures["startup_s"]["warm"] / figures["startup_s"]["libraries"]
    assert values["cost_4096_over_64"] is None
    assert rates["ppo"] > 0


def test_a_short_run_sees_its_share_of_resets(figures):
    """256 envs take 96 steps each, far fewer than an episode has."""
    ours = figures["workloads"]
    one_after_another = ours["single"]["steps_per_reset"]
    assert ours["vector_256"]["steps_per_reset"] == pytest.approx(one_after_another, rel=0.4)
    assert ours["workers_256"]["steps_per_reset"] == ours["vector_256"]["steps_per_reset"]


def test_the_tables_show_every_figure(figures, capsys):
    print_figures(figures)
    lines = capsys.readouterr().out.splitlines()
    for each in figures["workloads"].values():
        rate = f"{each['steps_per_second']:,.0f}"
        assert any(each["label"] in line and rate in line for line in lines)
    assert any("at most 1.3" in line and "not measured" in line for line in lines)


def test_a_missed_target_is_called_missed():
    rates = {"bare": 100, "vector_64": 60, "vector_4096": 40}
    speeds = {name: {"steps_per_second": rate} for name, rate in rates.items()}
    targets = suite.targets(speeds, {"per_further_env": 3}, {"warm": 3, "libraries": 1})
    assert {name: each["met"] for name, each in targets.items() if each["value"]} == {
        "vector_over_bare": True,
        "cost_4096_over_64": False,
        "memory_per_env": False,
        "startup": True,
    }


def test_a_peer_is_left_out_if_it_is_not_installed(monkeypatch):
    for peer in ("HOPPER_MODULE", "ENVPOOL_MODULE"):
        monkeypatch.setattr(workloads, peer, "a_module_that_is_not_installed")
    policy = railgrind.load_policy(workloads.ENV_ID)
    entries = suite._entries(policy, suite.QUICK._replace(episodes=1))
    assert entries.keys().isdisjoint({"hopper", "envpool"})
    with closing(entries["bare"].build()) as bare:
        assert bare.run(128).steps == 128


def test_envpool_is_a_peer_where_it_is_installed(figures):
    if not find_spec(workloads.ENVPOOL_MODULE):
        pytest.skip("EnvPool is not installed")
    ours, theirs = (figures["workloads"][name] for name in ("vector_64", "envpool"))
    ratio = ours["steps_per_second"] / theirs["steps_per_second"]
    assert figures["targets"]["vector_over_envpool"]["value"] == ratio
    assert 5 < theirs["steps_per_reset"] < 100  # a hopper that acts at random soon falls


def test_the_time_to_an_agent_is_that_of_a_real_run(figures):
    assert figures["trained_agent"] == dict.fromkeys(AGENT_FIGURES)  # --quick leaves it out
    # With 60 ticks in a step, the episodes that score it are soon over.
    flags = ["--env=RailGrind", "--steps=8", "--set=ppo.n_envs=4", "--set=train.action_repeat=60"]
    measured = time_to_agent(*flags, "--set=train.validation_episodes=1", episodes=2)
    assert tuple(measured) == AGENT_FIGURES
    assert measured["seconds"] > 0
    assert 0 <= measured["clean_rate"] <= measured["success_rate"] <= 1
    with pytest.raises(WorkerError, match=r"status 2.*no task"):
        time_to_agent("--env=Racing")


def test_a_cold_start_has_an_empty_cache_of_its_own(monkeypatch):
    listing = "import os; assert os.listdir(os.environ['RAILGRIND_CACHE']) == []"
    monkeypatch.setattr(footprint, "_FIRST_RESET", listing)
    monkeypatch.setattr(footprint, "_FIRST_STEP", "raise SystemExit('got as far as the step')")
    with pytest.raises(WorkerError, match="got as far as the step"):
        footprint.cold_start()

"""Specs, sweep folders and rankings: all of a sweep that needs no Ray."""

import csv
import json
import socket

import pytest
from rig import RAIL_MAZE, variant
from scipy import stats

from railgrind import Course, evaluate, load_policy
from railgrind.agents.runs.editions import EDITIONS, LATEST
from railgrind.agents.runs.folder import Run
from railgrind.agents.runs.run_config import resolve
from railgrind.agents.sweep import cluster
from railgrind.agents.sweep.folder import Sweep
from railgrind.agents.sweep.spec import read_spec
from railgrind.cli.main import main
from railgrind.common.errors import InputError


@pytest.fixture
def spec_file(tmp_path):
    def write(text):
        path = tmp_path / "spec.toml"
        path.write_text(text)
        return path

    return write


@pytest.fixture
def sweep_command(spec_file, tmp_path, capsys, monkeypatch):
    """Runs the command, and gives its status, stdout and stderr."""
    monkeypatch.setattr(cluster, "find_spec", lambda name: True)

    def run(text, *flags):
        with pytest.raises(SystemExit) as stop:
            main(["sweep", str(spec_file(text)), "--out", str(tmp_path / "out"), *flags])
        return stop.value.code, *capsys.readouterr()

    return run


def test_a_spec_spells_out_every_variant_and_seed(spec_file):
    text = """
        seeds = 2
        ppo = { gamma = 0.9 }
        [grid]
        "turning.base_rate" = [2, 3.5]
        ppo.net_arch = [[32], [64, 64]]
    """
    jobs = dict(read_spec(spec_file(text)).jobs())
    assert len(jobs) == 8
    settings = jobs["ppo.net_arch=64x64,turning.base_rate=3.5/seed-1"]
    assert (settings.train.seed, settings.ppo.gamma, settings.ppo.net_arch) == (1, 0.9, (64, 64))
    assert settings.config.turning.base_rate == 3.5


def test_a_course_is_found_beside_the_spec(spec_file, tmp_path):
    course = Course(name="line", rails=[[[0, 0, 1], [30, 0, 1]]])
    course.save(tmp_path / "line.toml")
    assert read_spec(spec_file('course = "line.toml"\ntrain.env = "RailGrind"')).courses == (
        course,
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format = 2", "newer"),
        ("seeds = 0", "seeds"),
        ("seeds = [1, 1]", "different seeds"),
        ("seeds = 5001\ngrid.ppo.gamma = [0.9, 0.8]", "limit"),
        ("sedes = 3", "sedes: unknown key"),
        ("train.seed = 3", "from the key seeds"),
        ("grid.gamma = [0.9]", "table.key"),
        ("grid.ppo.gamma = 0.9", "list of values"),
        ("grid.ppo.gama = [0.9]", "gama: unknown key"),
        ("grid.ppo.gamma = [0.9, 7]", "gamma"),
        ("grid.train.levels = [5, [5]]", "share the folder"),
        ("train.randomize.jump.speed = [4, 6]\ngrid.jump.speed = [1, 2]", "train.randomize too"),
        ("grid.sac.tau = [0.1, 0.2]", "alike"),
        ('grid.train.cheat = ["none", "../x"]', "cheat must be"),
        ('course = "rail_park"', "does not suit"),
    ],
)
def test_a_bad_spec_is_refused_before_anything_is_written(sweep_command, tmp_path, text, cause):
    status, output, errors = sweep_command(text)
    assert (status, output, errors.count("\n")) == (2, "", 1)
    assert cause in errors
    assert not (tmp_path / "out").exists()


def test_the_missing_extra_is_named(sweep_command, monkeypatch):
    monkeypatch.setattr(cluster, "find_spec", lambda name: None)
    status, _, errors = sweep_command("")
    assert status == 2
    assert "railgrind[sweep]" in errors


def test_a_wrong_address_fails_at_once(sweep_command):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        status, _, errors = sweep_command("", "--address", f"127.0.0.1:{deaf.getsockname()[1]}")
    assert status == 2
    assert "no Ray cluster answers" in errors
    assert "HOST:PORT" in sweep_command("", "--address", "no port")[2]


def test_a_folder_in_other_use_is_refused(spec_file, tmp_path):
    sweep = Sweep(tmp_path / "out", read_spec(spec_file("")))
    with pytest.raises(InputError, match="not empty"):
        Sweep(tmp_path, sweep.spec).check()
    with sweep.writing():
        job = sweep.spec.jobs()[0]
        Run(sweep.folder / job.name).create(job.settings, [])
    Sweep(sweep.folder, read_spec(spec_file("seeds = 5\ntrain.steps = 9_000_000"))).check()
    with pytest.raises(InputError, match=r"ppo\.gamma"):
        Sweep(sweep.folder, read_spec(spec_file("ppo.gamma = 0.5"))).check()
    sweep.write("manifest.toml", 'format = 1\nname = "my mod"')
    with pytest.raises(InputError, match="not empty"):
        sweep.check()
    sweep.write("manifest.toml", "format = 2")
    with pytest.raises(InputError, match="newer"):
        sweep.check()


def test_a_sweep_keeps_the_defaults_that_it_began_with(spec_file, tmp_path):
    spec = spec_file('ppo.gamma = 0.5\ngrid.train.algo = ["ppo", "sac"]')
    new, old = tmp_path / "new", tmp_path / "old"
    old.mkdir()
    (old / "manifest.toml").write_text("format = 1\n")  # as the first release wrote it
    for folder in (new, old):
        with Sweep.planned(folder, spec).writing():
            pass
    assert Sweep.planned(new, spec).spec == read_spec(spec)
    ppo, sac = (variant.settings for variant in Sweep.planned(old, spec).spec.variants)
    assert (ppo.train.steps, ppo.ppo.optimizer, ppo.ppo.gamma) == (3_000_000, "adam", 0.5)
    assert sac.as_toml() == read_spec(spec).variants[1].settings.as_toml()


@pytest.mark.parametrize("edition", ["0", "6", "[1]"])
def test_a_sweep_with_unknown_defaults_is_refused(spec_file, tmp_path, edition):
    (tmp_path / "manifest.toml").write_text(f"format = 1\ndefaults = {edition}\n")
    with pytest.raises(InputError, match=r"manifest\.toml: defaults must be from 1 to 5; upgrade"):
        Sweep.planned(tmp_path, spec_file(""))


def test_a_sweep_from_before_tasks_had_training_defaults_goes_on_without(spec_file, tmp_path):
    spec = spec_file(f'grid.train.env = ["RailMaze", "{variant(RAIL_MAZE)}"]')
    (tmp_path / "manifest.toml").write_text("format = 1\ndefaults = 2\n")
    for folder, expected in ((tmp_path, [True, None]), (tmp_path / "new", [True, True])):
        variants = Sweep.planned(folder, spec).spec.variants
        assert [each.settings.train.practice for each in variants] == expected


def test_a_sweep_of_mazes_keeps_the_defaults_that_it_began_with(spec_file, tmp_path):
    spec = spec_file(f'grid.train.env = ["RailMaze", "{variant(RAIL_MAZE)}"]')
    (tmp_path / "manifest.toml").write_text("format = 1\ndefaults = 4\n")
    for folder, expected in ((tmp_path, (0.975, ())), (tmp_path / "new", (0.997, (5, 3, 2)))):
        for each in Sweep.planned(folder, spec).spec.variants:
            assert (each.settings.ppo.gamma, each.settings.ppo.choices) == expected


def test_a_trial_is_scored_on_levels_of_the_train_split_that_it_never_met(spec_file, tmp_path):
    text = """
        seeds = 1
        episodes = 4
        train = { env = "RailGrind", steps = 128, levels = 3, validation_episodes = 1 }
        ppo = { n_envs = 4, batch_size = 64 }
    """
    sweep = Sweep(tmp_path / "out", read_spec(spec_file(text)))
    (job,) = sweep.spec.jobs()
    with sweep.writing():
        on_the_test_split = {"format": 1, "steps": 128, "episodes_asked": 4, "success_rate": 1}
        sweep.write(f"{job.name}/score.json", json.dumps(on_the_test_split))
        assert sweep.score(job) is None
        (sweep.folder / job.name / "score.json").unlink()
        sweep.finish(job, lambda steps: None)
    rows, policy = sweep.score(job)["per_episode"], load_policy(sweep.folder / job.name)
    levels = [row["level"] for row in rows]
    assert len(set(levels) - {0, 1, 2}) == 4
    for split, is_same in (("train", True), ("test", False)):
        again = evaluate(policy, "RailGrind", levels=levels, split=split).per_episode
        assert ([row["return"] for row in again] == [row["return"] for row in rows]) is is_same


def test_a_node_without_the_folder_says_so(spec_file, tmp_path):
    sweep = Sweep(tmp_path / "elsewhere", read_spec(spec_file("")))
    with pytest.raises(InputError, match="every node must share it"):
        sweep.finish(sweep.spec.jobs()[0], print)
    assert not sweep.folder.exists()


@pytest.mark.parametrize(
    ("rank_by", "order"), [("success_rate", ["3", "2", "1"]), ("mean_time", ["2", "3", "1"])]
)
def test_scored_trials_are_ranked_with_intervals_over_seeds(
    sweep_command, spec_file, tmp_path, rank_by, order
):
    text = f'rank_by = "{rank_by}"\ntrain.steps = 1000\ngrid.turning.base_rate = [1, 2, 3]'
    rates = {1: [0, 0, 0], 2: [0.5, 0.6, 0.55], 3: [1, 0.9, 1]}
    times = {1: [None] * 3, 2: [20, 21, 25], 3: [30, 30, 30]}
    sweep = Sweep(tmp_path / "out", read_spec(spec_file(text)))
    with sweep.writing():
        for name, settings in sweep.spec.jobs():
            key, seed = settings.config.turning.base_rate, settings.train.seed
            figures = {"format": 1, "steps": 1000, "episodes_asked": 200, "clean_rate": 0}
            figures["first_seed"] = 2**34
            figures |= {"success_rate": rates[key][seed], "mean_time": times[key][seed]}
            sweep.write(f"{name}/score.json", json.dumps(figures))
    status, output, _ = sweep_command(text)
    rows = csv.DictReader((sweep.folder / "ranking.csv").read_text().splitlines())
    rows = {row["turning.base_rate"]: row for row in rows}
    low, high = stats.ttest_1samp(times[2], 0).confidence_interval()
    assert (status, list(rows)) == (0, order)
    assert float(rows["2"]["mean_time_low"]) == pytest.approx(low)
    assert float(rows["3"]["success_rate_high"]) == 1
    assert f"22.00 [{low:.2f}, {high:.2f}]" in output

    longer = Sweep(sweep.folder, read_spec(spec_file(text.replace("1000", "2000"))))
    assert all(longer.score(job) is None for job in longer.spec.jobs())


def test_only_a_new_run_with_the_usual_task_and_senses_is_the_short_one():
    def steps(edition=EDITIONS[LATEST], **train):
        return resolve({"train": train}, edition=edition).train.steps

    assert steps() == steps(env="GrindRace", seed=3) == 1_500_000
    others = [steps(env="Race"), steps(observation="lidar"), steps(controls="stick")]
    assert [*others, steps(EDITIONS[3])] == [2_500_000] * 4

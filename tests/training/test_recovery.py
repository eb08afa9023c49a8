"""After a kill or the loss of any file, a run goes on or is refused, and keeps its best policy."""

import shutil
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
from mishaps import COURSES, ROUND, contents, damage, figures_of, kills, worsening

from railgrind.agents.runs.folder import Run
from railgrind.agents.runs.run_config import resolve
from railgrind.agents.training.history import is_better
from railgrind.agents.training.loop import train
from railgrind.common.errors import InputError

DAMAGES = ("removed", "empty", "cut", "flipped")
IRREPLACEABLE = ("run.toml", "settings.toml", "courses/0.toml", "courses/1.toml")
REPLACEABLE = (
    "checkpoints/best.onnx",
    "checkpoints/best.zip",
    "checkpoints/latest.onnx",
    "checkpoints/latest.zip",
    "curves.png",
    "policy.onnx",
    "progress.csv",
    "tensorboard/*",
    ".lock",
)


class Enough(Exception):
    pass


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A run of three rounds whose second is the best, and what a kill at any moment leaves."""
    for seed in range(8, 28):  # 8 gives one, unless the CPU rounds differently
        home, settings = tmp_path_factory.mktemp("trained"), worsening(seed=seed)
        with kills(home / "run", home / "killed") as killed:
            history = train(settings, home / "run", COURSES)
        if history.best["steps"] == 2 * ROUND and history.best["validation/success_rate"]:
            return SimpleNamespace(folder=home / "run", settings=settings, killed=killed)
    pytest.fail("no run peaked in its second round")


def go_on(folder, settings=None, courses=None, *, validate=True):
    """Resume as the command does, for a round or through its validation. Gives the first step."""
    run, rows = Run(folder), []

    def note(row):
        rows.append(row)
        if not validate or len(rows) == 3:  # a round, its validation, and the next round
            raise Enough

    settings = settings or resolve(run.settings().as_layer(), {"train": {"steps": 9 * ROUND}})
    with suppress(Enough):
        train(settings, folder, courses or run.courses(), on_progress=note)
    return rows[0]["steps"] - ROUND


def assert_no_worse(folder, before):
    run = Run(folder)
    assert is_better(figures_of(run.policy.read_bytes()), figures_of(before))
    assert run.policy.read_bytes() == run.checkpoint_policy("best").read_bytes()


def test_a_kill_at_any_moment_costs_one_round_at_most(trained, tmp_path):
    assert len(trained.killed) > 30
    starts = []
    for killed in trained.killed:
        folder, before = shutil.copytree(killed, tmp_path / killed.name), contents(killed)
        if Run(folder).exists():
            # Validating is slow, and a half-written file makes no difference to it.
            starts.append(go_on(folder, validate=not list(folder.rglob("*.part.*"))))
        else:
            starts.append(go_on(folder, trained.settings, COURSES, validate=False))
        for name in {"policy.onnx", "checkpoints/best.onnx"} & set(before):
            assert_no_worse(folder, before[name])
        assert (starts[-1] > 0) == any(name.endswith(("best.zip", "latest.zip")) for name in before)
        assert Run(folder).courses() == COURSES
        assert not list(folder.rglob("*.part.*"))
    assert starts == sorted(starts)
    assert set(starts) == {0, ROUND, 2 * ROUND, 3 * ROUND}


def test_every_file_is_tried(trained):
    tried = {path for name in IRREPLACEABLE + REPLACEABLE for path in trained.folder.glob(name)}
    assert tried == {trained.folder / name for name in contents(trained.folder)}


@pytest.mark.parametrize("name", IRREPLACEABLE + REPLACEABLE[:-1])
def test_a_lost_or_damaged_file_never_costs_the_best_policy(trained, tmp_path, caplog, name):
    best, random = Run(trained.folder).policy.read_bytes(), np.random.default_rng([*name.encode()])
    validate = name.endswith((".zip", "policy.onnx", "best.onnx"))  # they hold the best policy
    for kind in DAMAGES:
        folder = shutil.copytree(trained.folder, tmp_path / kind)
        damage(next(folder.glob(name)), kind, random)
        before = contents(folder)
        caplog.clear()
        try:
            start, refusal = go_on(folder, validate=validate), None
        except InputError as error:
            refusal = str(error)
        if refusal is not None:
            assert name in IRREPLACEABLE, refusal
            assert "\n" not in refusal
            assert contents(folder) == before
            continue
        assert_no_worse(folder, best)
        assert Run(folder).courses() == COURSES
        assert Run(folder).settings().learning == trained.settings.learning
        went_back = "going on from best.zip, at 256 steps" in caplog.text
        assert went_back == (name == "checkpoints/latest.zip")
        assert start == (2 if went_back else 3) * ROUND


def test_the_best_policy_outlives_its_checkpoint_and_the_record_of_it(trained, tmp_path):
    """Killed between the best checkpoint and the latest, and then the best one is lost too."""
    best = Run(trained.folder).policy.read_bytes()
    killed = next(k for k in trained.killed if contents(k).get("policy.onnx") == best)
    run = Run(shutil.copytree(killed, tmp_path / "run"))
    run.checkpoint("best").unlink()
    assert go_on(run.folder) == ROUND
    assert_no_worse(run.folder, best)


def test_a_run_without_checkpoints_does_not_start_again(trained, tmp_path):
    folder = shutil.copytree(trained.folder, tmp_path / "run")
    shutil.rmtree(folder / "checkpoints")
    for _ in range(2):
        before = contents(folder)
        with pytest.raises(InputError, match=r"latest\.zip is missing, and best\.zip is missing"):
            go_on(folder)
        assert contents(folder) == before
        (folder / "policy.onnx").unlink(missing_ok=True)  # the history alone counts too


@pytest.mark.usefixtures("drawn_curves")
def test_a_finished_run_gets_its_files_back(trained, tmp_path):
    folder = shutil.copytree(trained.folder, tmp_path / "run")
    lost = [*folder.rglob("*.onnx"), folder / "progress.csv", folder / "curves.png"]
    for path in lost:
        path.unlink()
    train(trained.settings, folder, COURSES)
    for path in lost:
        assert path.read_bytes() == (trained.folder / path.relative_to(folder)).read_bytes()


def test_edited_settings_are_named(trained, tmp_path):
    run = Run(shutil.copytree(trained.folder, tmp_path / "run"))
    run.save_settings(resolve(trained.settings.as_layer(), {"ppo": {"gamma": 0.5}}))
    with pytest.raises(InputError, match=r"ppo\.gamma = 0\.985, but the run's settings\.toml"):
        go_on(run.folder)


@pytest.mark.parametrize(
    "name", ["settings.toml", "courses/1.toml", "courses/mine.toml", ".notes.part.toml"]
)
def test_a_users_file_among_the_beginnings_is_left_alone(trained, tmp_path, name):
    COURSES[0].save(tmp_path / "courses" / "0.toml")
    COURSES[0].save(tmp_path / name)
    before = contents(tmp_path)
    with pytest.raises(InputError, match="not empty"):
        train(trained.settings, tmp_path, COURSES)
    assert contents(tmp_path) == before

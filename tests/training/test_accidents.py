"""A full disk, a file that is held open, a foreign checkpoint and a narrow terminal."""

import io
import pickle
import resource
import shutil
import zipfile
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import torch
from mishaps import COURSES, ROUND, contents, series, worsening

from railgrind.agents.runs.folder import Run
from railgrind.agents.runs.run_config import resolve
from railgrind.agents.training.loop import train
from railgrind.cli.main import main
from railgrind.common.errors import InputError
from railgrind.courses.lookup import find_courses

pytestmark = pytest.mark.filterwarnings(
    "error::pytest.PytestUnhandledThreadExceptionWarning",
    "error::pytest.PytestUnraisableExceptionWarning",
)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    train(worsening(ROUND), folder, COURSES)
    return folder


@pytest.fixture
def run(finished, tmp_path):
    return Run(shutil.copytree(finished, tmp_path / "run"))


def railgrind(capsys, *arguments):
    with pytest.raises(SystemExit) as ended:
        main([str(argument) for argument in arguments])
    return ended.value.code, capsys.readouterr().err


@contextmanager
def file_size_limit():
    """Gives a function after which no file can grow beyond a size, as on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        # Python would keep a module's bytecode even if it was cut short.
        with mock.patch("sys.dont_write_bytecode", True):
            yield lambda size: resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize(
    ("share", "victim"), [(0, "tensorboard"), (0.5, r"\.zip"), (0.9, r"\.zip"), (0.99, r"\.zip")]
)
def test_a_full_disk_is_one_line_and_spoils_nothing(run, share, victim):
    size = int(share * run.checkpoint("latest").stat().st_size)
    before = contents(run.folder / "checkpoints")
    with file_size_limit() as limit, pytest.raises(InputError, match=f"{victim}: cannot be writ"):
        train(worsening(2 * ROUND), run.folder, COURSES, on_progress=lambda _: limit(size))
    assert contents(run.folder / "checkpoints") == before


@pytest.mark.usefixtures("drawn_curves")
def test_reports_that_cannot_be_replaced_do_not_stop_training(run, caplog):
    for name in ("progress.csv", "curves.png"):  # a folder resists as an open file does on Windows
        (run.folder / name).unlink()
        (run.folder / name).mkdir()
    assert train(worsening(3 * ROUND), run.folder, COURSES).rows[-1]["steps"] == 3 * ROUND
    assert [caplog.text.count(name) for name in ("progress.csv", "curves.png")] == [1, 1]


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def as_tensors(thing):
    torch.save(thing, file := io.BytesIO())
    return file.getvalue()


def as_arrays(thing):
    np.savez(file := io.BytesIO(), return_mean=np.array([thing]))
    return file.getvalue()


@pytest.mark.parametrize(
    ("member", "encode"),
    [
        ("policy.pth", pickle.dumps),
        ("policy.pth", as_tensors),
        ("policy.pth", lambda _: as_tensors([1, 2])),
        ("normalisation.npz", pickle.dumps),
        ("normalisation.npz", as_arrays),
        ("state.json", lambda _: b"[]"),
    ],
)
def test_a_foreign_pickle_is_not_run(run, tmp_path, capsys, member, encode):
    for path in map(run.checkpoint, ("best", "latest")):
        with zipfile.ZipFile(path) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        with zipfile.ZipFile(path, "w") as archive:
            for name, data in (members | {member: encode(Touch(tmp_path / "ran"))}).items():
                archive.writestr(name, data)
    status, errors = railgrind(capsys, "train", "--resume", run.folder)
    assert (status, errors.count("\n")) == (2, 1)
    assert "cannot go on: latest.zip" in errors
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("algo", ["sac", "dqn"])
def test_a_lost_replay_buffer_is_filled_before_learning_goes_on(tmp_path, caplog, algo):
    small = {"n_envs": 64, "net_arch": (8,), "learning_starts": 1900, "gradient_steps": 1}
    choices = {"env": "Cornering", "algo": algo, "validation_episodes": 1}

    def updates(steps):
        history = train(
            resolve({"train": choices | {"steps": steps}, algo: small}), tmp_path, COURSES
        )
        return series(history, "train/n_updates")

    assert updates(2048) == ([2048], [3])
    Run(tmp_path).checkpoint("latest").unlink()
    assert updates(3 * 2048) == ([2048, 3 * 2048], [3, 3 + 32])
    assert "latest.zip is missing; going on from best.zip, at 2,048 steps" in caplog.text


def test_the_same_command_goes_on_after_a_kill_while_copying(tmp_path, capsys):
    for number, course in enumerate(COURSES):
        course.save(tmp_path / "mine" / f"{number}.toml")
    find_courses(str(tmp_path / "mine"))[0].save(tmp_path / "run" / "courses" / "0.toml")
    (tmp_path / "run" / "courses" / ".1.4321.part.toml").write_text("[circ")
    (tmp_path / "small.toml").write_text(worsening(ROUND).as_toml())
    status, errors = railgrind(capsys, "train", "--resume", tmp_path / "run")
    assert status == 2
    assert "give its first command again" in errors
    given = ["--course", tmp_path / "mine", "--config", tmp_path / "small.toml"]
    assert railgrind(capsys, "train", "--out", tmp_path / "run", *given)[0] == 0
    assert list(contents(tmp_path / "run" / "courses")) == ["0.toml", "1.toml"]


def test_a_name_that_the_terminal_cannot_encode_is_spelled_out(tmp_path):
    COURSES[0].model_copy(update={"name": "鈴鹿"}).save(tmp_path / "named.toml")
    terminal = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    with redirect_stdout(terminal), pytest.raises(SystemExit, match="0"):
        main(["check", str(tmp_path / "named.toml")])
    assert rb"\u9234\u9e7f" in terminal.buffer.getvalue()

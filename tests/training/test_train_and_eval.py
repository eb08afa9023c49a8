"""The commands, as a user types them."""

import csv
import json
import os
import shutil
import signal
import subprocess
import sys
import threading

import numpy as np
import onnx
import pytest
from interpreters import Python
from processes import wait_until

from railgrind import Course, load_policy, optimal_lap
from railgrind.cli.main import main

QUICK = ["--set=ppo.n_envs=8", "--set=ppo.n_steps=64", "--set=ppo.batch_size=128"]
QUICK += ["--set=train.validation_episodes=1"]

# SciPy's statistics fail to import if `sys.modules["torch"]` is None, so a finder refuses it.
WITHOUT_TORCH = """
import sys
class NoTorch:
    def find_spec(name, path, target=None):
        if name == "torch":
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, NoTorch)
"""


def railgrind(capsys, *arguments):
    with pytest.raises(SystemExit) as ended:
        main([str(argument) for argument in arguments])
    return ended.value.code, *capsys.readouterr()


def logged_steps(run):
    with (run / "progress.csv").open() as file:
        return [int(row["steps"]) for row in csv.DictReader(file) if row["train/learning_rate"]]


@pytest.fixture(scope="module")
def ring():
    angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    return Course(circuit={"points": 8 * np.column_stack([np.cos(angles), np.sin(angles)])})


@pytest.fixture(scope="module")
def run(tmp_path_factory, ring):
    """A run on a course file that is gone, in a folder that has moved."""
    home = tmp_path_factory.mktemp("home")
    ring.save(home / "ring.toml")
    (home / "first place").mkdir()
    where = ["--course", str(home / "ring.toml"), "--out", str(home / "first place")]
    # Too short to learn much, so the agent starts out with the steady turn that the ring needs.
    head_start = ["--set=ppo.action_bias=[0.33,-0.3,-1]", "--set=ppo.learning_rate=1e-6"]
    with pytest.raises(SystemExit, match="0"):
        main(["train", "--env", "Cornering", "--steps", "12288", *where, *QUICK, *head_start])
    (home / "ring.toml").unlink()
    return (home / "first place").rename(home / "[red]run")


def test_a_run_is_scored_on_its_own_course(run, ring, capsys):
    status, out, _ = railgrind(capsys, "eval", run, "--episodes", 2, "--json")
    result, optimum = json.loads(out), optimal_lap(ring).time
    assert (status, result["episodes"], result["success_rate"]) == (0, 1, 1)
    assert result["optimum"]["mean_time"] == optimum
    assert result["optimum_ratio"] == pytest.approx(result["mean_time"] / optimum)
    assert result["scripted"]["least_clean_ratio"] > 1
    assert result["intervals"]["success_rate"][0] < 1
    table = railgrind(capsys, "eval", run, "--episodes", 2)[1]
    assert "Scripted driver" in table
    assert f"{optimum:.2f}" in table


def test_the_score_is_the_same_in_a_new_process_without_torch(run, capsys):
    arguments = ["eval", str(run), "--episodes", "2", "--json", "--no-optimum"]
    code = WITHOUT_TORCH + "import railgrind.cli.main as m; m.main()"
    fresh = subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)
    assert fresh.returncode == 0, fresh.stderr
    assert fresh.stdout == railgrind(capsys, *arguments)[1]
    assert json.loads(fresh.stdout)["optimum_ratio"] is None


def test_eval_takes_other_settings_cheats_and_rules(run, tmp_path, capsys):
    def scored(*flags):
        return json.loads(railgrind(capsys, "eval", run, "--episodes", 1, "--json", *flags)[1])

    (tmp_path / "slow.toml").write_text("[gait]\nacceleration = 2\n[ppo]\ngamma = 0.9\n")
    honest, slow = scored(), scored("--config", tmp_path / "slow.toml")
    assert slow["optimum"]["mean_time"] > honest["optimum"]["mean_time"]
    served, free = (scored("--cheat", "acceleration", "--rules", r) for r in ("strict", "none"))
    assert served["violations"] > 0 == free["violations"] == honest["violations"]
    assert free["mean_time"] != served["mean_time"]


@pytest.mark.filterwarnings("error:You are trying to run")
def test_more_steps_extend_a_run(run, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    copy = shutil.copytree(run, tmp_path / "runs" / "copy")
    status, out, _ = railgrind(capsys, "train", "--resume", "--steps", 12800, "--device", "cpu:0")
    assert (status, logged_steps(copy)[-2:]) == (0, [12288, 12800])
    assert 'device = "cpu:0"' in (copy / "settings.toml").read_text()
    assert "railgrind watch runs/copy" in out


def interrupted(arguments, has_saved):
    """The command's status after Ctrl-C, in this process."""
    ended = threading.Event()

    def press_ctrl_c():
        wait_until(lambda: has_saved() or ended.is_set(), "a checkpoint")
        if not ended.is_set():
            os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=press_ctrl_c).start()
    try:
        with pytest.raises(SystemExit) as stop:
            main(list(map(str, arguments)))
    finally:
        ended.set()
    return stop.value.code


def killed(arguments, has_saved):
    with Python("-m", "railgrind", *arguments, cwd=os.curdir) as command:
        wait_until(lambda: has_saved() or not command.process.is_alive(), "a checkpoint")
    return command.process.exitcode


@pytest.mark.parametrize(
    ("stopped", "status", "resume"),
    [(interrupted, 130, ["--resume"]), (killed, -9, ["--resume", "--out"])],
)
def test_a_stopped_run_goes_on(run, tmp_path, capsys, stopped, status, resume):
    start = ["train", "--env", "Cornering", "--course", run / "courses", "--out", tmp_path, *QUICK]
    assert stopped(start, (tmp_path / "progress.csv").exists) == status
    assert load_policy(tmp_path).env_id == "railgrind/Cornering-v0"
    before = (tmp_path / "progress.csv").read_text().splitlines()[1].split(",")[0]
    total = logged_steps(tmp_path)[-1] + 2048
    assert railgrind(capsys, "train", *resume, tmp_path, "--steps", total)[0] == 0
    assert logged_steps(tmp_path) == list(range(int(before), total + 1, 512))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train Cornering", "a new run takes --env"),
        ("train --env Racing", "'Racing' is no task"),
        ("train --env Sandbox", "no task to learn"),
        ("train --controls wheel", "wheel"),
        ("train --cheat noclip", "noclip"),
        ("train --rules lax", "train.rules"),
        ("train --env RailMaze --set physics.gravity=40 --out runs/heavy", "no open way"),
        ("train --scale 2", "need --course"),
        ("train --set ppo.action_bias=[1]", "has 1 numbers for 3"),
        ("train --device abacus", "train.device: torch cannot use 'abacus'"),
        ("train --device cuda:99", "train.device: torch cannot use 'cuda:99'"),
        ("train --resume", "no run under runs"),
        ("train --resume nowhere", "not a run folder"),
        ("train --out RUN", "holds a run"),
        ("train --resume RUN --set ppo.gamma=0.5", "ppo.gamma"),
        ("eval nowhere", "no such run folder"),
        ("eval RUN --controls stick", "trained with controls='steer'"),
        ("eval RUN --rules lax", "none, turn or strict"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(
    run, tmp_path, capsys, monkeypatch, arguments, cause
):
    monkeypatch.chdir(tmp_path)
    status, out, err = railgrind(capsys, *(run if w == "RUN" else w for w in arguments.split()))
    assert (status, out) == (2, "")
    assert cause in err
    assert not list(tmp_path.glob("runs/*"))


def test_any_given_maze_that_is_refused_leaves_no_folder(tmp_path, capsys):
    """There are more mazes than envs, so the first episodes need not meet the last one."""
    for number, far in enumerate([20] * 9 + [200]):
        maze = Course(rails=[[(0, 0, 1), (20, 0, 1)]], finish={"position": (far, 0, 1.5)})
        maze.save(tmp_path / "mazes" / f"{number}.toml")
    given = ["--env", "RailMaze", "--course", tmp_path / "mazes", "--steps=8", *QUICK]
    status, _, errors = railgrind(capsys, "train", *given, "--out", tmp_path / "run")
    assert (status, "'9' has no open way" in errors) == (2, True), errors
    assert not (tmp_path / "run").exists()


def test_foreign_damaged_and_newer_files_are_refused(run, tmp_path):
    copy = shutil.copytree(run, tmp_path / "copy")
    model = onnx.load(copy / "policy.onnx")
    for facts, cause in (({"format": "3"}, "format 3 is newer"), ({}, "not a railgrind policy")):
        onnx.helper.set_model_props(model, facts)
        onnx.save(model, tmp_path / "other.onnx")
        with pytest.raises(ValueError, match=cause):
            load_policy(tmp_path / "other.onnx")
    with pytest.raises(ValueError, match="not an ONNX model"):
        load_policy(copy / "checkpoints" / "best.zip")
    (copy / "run.toml").write_text("format = 2")
    with pytest.raises(ValueError, match="format 2 is newer"):
        load_policy(copy)

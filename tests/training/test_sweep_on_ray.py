"""One trial's hard life on real Ray: its node dies, its sweep is stopped, and it still finishes.

Ray is slow to start, so the same trial has a user's task and the settings of a study.
"""

import csv
import json
import os
import runpy
import secrets
import signal
import subprocess
import sys
import tempfile
import zipfile
from contextlib import contextmanager, suppress
from importlib.util import find_spec

import psutil
import pytest
from processes import PATIENCE, is_gone, wait_until
from ray_nodes import LoopbackCluster

import railgrind
from railgrind.agents.runs.folder import Run
from railgrind.common.worker import Worker

pytestmark = [
    pytest.mark.skipif(not find_spec("ray"), reason="needs the extra railgrind[sweep]"),
    pytest.mark.skipif(os.name != "posix", reason="needs process groups"),
]

SPEC = """
seeds = [7]
episodes = 2
[train]
env = "swept/Alive-v0"
steps = {steps}
validation_episodes = 1
[ppo]
n_envs = 4
n_steps = 16
batch_size = 64
validate_every = 640
[grid]
gait.acceleration = {accelerations}
reward.alive = [2]
train.levels = [3]
train.randomize.jump.speed = [[4, 6]]
"""
VARIANT = "gait.acceleration={},reward.alive=2,train.levels=3,train.randomize.jump.speed=4x6"
ROUND = 64  # steps
TASK = """
from dataclasses import replace
import railgrind

def alive(s):
    return s.time > 0

rewards = [railgrind.Reward("alive", alive)]
endings = [railgrind.Ending("over", lambda s: s.time >= 1)]
task = replace(railgrind.get_task("Sandbox"), rewards=rewards, endings=endings)
railgrind.register("swept/Alive-v0", task)
"""


@pytest.fixture
def cluster(monkeypatch):
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as short:  # sockets live there
        monkeypatch.setenv("RAY_TMPDIR", short)
        monkeypatch.setenv("RAY_AUTH_MODE", "token")
        monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
        # A dead node refuses five checks at once. A busy one still has 10 s to answer each.
        monkeypatch.setenv("RAY_health_check_period_ms", "300")
        host = Worker()
        host.call(LoopbackCluster)
        yield host
        host.call("shut_down")
        host.stop()


@contextmanager
def sweeping(folder, *flags, **spec):
    """The command, as if in a terminal of its own, and a wait that fails if it has ended."""
    (folder / "hops.toml").write_text(SPEC.format(**spec))
    (folder / "mine.py").write_text(TASK)
    command = [sys.executable, "-m", "railgrind", "sweep", "hops.toml", "--import", "mine", *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, start_new_session=True, **pipes) as process:

        def wait_for(condition, what):
            found = wait_until(lambda: condition() or process.poll() is not None, what)
            assert process.poll() is None, process.communicate()
            return found

        try:
            yield process, wait_for
        finally:
            process.kill()


def saved_steps(run):
    if not run.checkpoint("latest").exists():
        return 0
    with zipfile.ZipFile(run.checkpoint("latest")) as archive:
        return json.loads(archive.read("state.json"))["counters"]["num_timesteps"]


def attempts(run):
    """Each process that trains writes an event file of its own."""
    return sorted(run.folder.glob("tensorboard/events*"))


def first_logged_step(events):
    from tensorboard.backend.event_processing.event_file_loader import EventFileLoader

    return next(e.step for e in EventFileLoader(str(events)).Load() if e.HasField("summary"))


def trainer_of(events):
    return psutil.Process(int(events.name.split(".")[-2]))


def test_a_trial_survives_a_lost_node_and_an_interrupted_sweep(cluster, tmp_path):
    folder = tmp_path / "sweeps" / "hops"
    run = Run(folder / VARIANT.format(6) / "seed-7")
    cluster.call("start_node")
    on_cluster = ("--address", cluster.call("address"))
    with sweeping(tmp_path, *on_cluster, steps=10**9, accelerations=[6]) as (sweep, wait_for):
        wait_for(lambda: saved_steps(run), "the first checkpoint")
        lost = trainer_of(attempts(run)[0])
        cluster.call("kill_node")
        wait_for(lambda: is_gone(lost), "the trial to die with its node")
        at_loss = saved_steps(run)
        cluster.call("start_node")
        wait_for(lambda: saved_steps(run) > at_loss, "the trial to go on")
        resumed = trainer_of(attempts(run)[1])
        os.killpg(sweep.pid, signal.SIGINT)
        _, errors = sweep.communicate(timeout=PATIENCE)
    assert sweep.returncode == 130, errors
    assert f"{VARIANT.format(6)}/seed-7 was lost" in errors
    assert "Traceback" not in errors
    wait_until(lambda: is_gone(resumed), "the trial to end with its sweep")

    at_stop = saved_steps(run)
    (folder / VARIANT.format(5)).write_text("a file where a trial needs its folder")
    with sweeping(tmp_path, steps=at_stop + ROUND, accelerations=[5, 6]) as (sweep, wait_for):
        wait_for(lambda: len(attempts(run)) == 3, "the trial to go on, on a local Ray")
        family = psutil.Process(sweep.pid).children(recursive=True)
        hosts, commands = listening_hosts(family), command_lines(family)
        table, errors = sweep.communicate(timeout=PATIENCE)
    assert hosts
    assert hosts <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
    assert "gcs_server" in commands
    assert "dashboard.py" not in commands  # it would probe clouds' metadata addresses
    wait_until(lambda: all(map(is_gone, family)), "the local Ray to end")

    starts = [first_logged_step(events) - ROUND for events in attempts(run)]
    assert starts == [0, at_loss, at_stop]
    runpy.run_path(str(tmp_path / "mine.py"))
    assert run.settings().train.seed == 7
    assert railgrind.load_policy(run.folder).env_keywords["config"].gait.acceleration == 6
    episodes = json.loads((run.folder / "score.json").read_text())["per_episode"]
    assert [(each["outcome"], each["return"]) for each in episodes] == [("over", 2 * 15)] * 2

    assert sweep.returncode == 1
    assert f"{VARIANT.format(5)}/seed-7 failed" in errors
    assert "cannot be written" in (folder / "failures.txt").read_text()
    assert table.startswith("Ranked by")
    assert table.index("1 of 1") < table.index("0 of 1")
    rows = csv.DictReader((folder / "ranking.csv").read_text().splitlines())
    assert [(row["rank"], row["gait.acceleration"], row["failed"]) for row in rows] == [
        ("1", "6", "0"),
        ("", "5", "1"),
    ]


def listening_hosts(processes):
    hosts = set()
    for process in processes:
        with suppress(psutil.Error):
            sockets = process.net_connections("tcp")
            hosts |= {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}
    return hosts


def command_lines(processes):
    words = []
    for process in processes:
        with suppress(psutil.Error):
            words += process.cmdline()
    return " ".join(words)

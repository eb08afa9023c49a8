"""Workers change nothing but the speed, and never outlive or hang their caller."""

import copy
import os
import signal
import subprocess
import sys
from contextlib import closing, contextmanager

import gymnasium as gym
import numpy as np
import psutil
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from interpreters import Python
from processes import PATIENCE, is_gone, wait_until

import railgrind
from railgrind.common.errors import InputError, WorkerError
from railgrind.envs.parallel.local import LocalEnvs

RACE = "railgrind/GrindRace-v0"
COUNT = 5  # shared out unevenly

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs process groups and fork")


@contextmanager
def twins(workers=2, count=COUNT, **keywords):
    """The same validated envs in one process and in several."""

    def make(processes):
        envs = gym.make_vec(RACE, count, workers=processes, **keywords)
        return closing(railgrind.VectorServerValidation(envs, penalty=0.5, max_violations=25))

    with make(1) as alone, make(workers) as spread:
        alone.action_space.seed(0)
        yield alone, spread


@contextmanager
def with_its_worker():
    before = set(psutil.Process().children())
    with closing(gym.make_vec(RACE, COUNT, workers=2)) as envs:
        (worker,) = set(psutil.Process().children()) - before
        envs.reset(seed=0)
        envs.action_space.seed(0)
        yield envs, worker


def agree(pair, call):
    alone, spread = (call(envs) for envs in pair)
    assert data_equivalence(alone, spread, exact=True)
    return alone


def step(pair):
    actions = pair[0].action_space.sample()
    return agree(pair, lambda envs: envs.step(actions))


@pytest.mark.parametrize(
    ("mode", "workers"),
    [(AutoresetMode.NEXT_STEP, 3), (AutoresetMode.SAME_STEP, 2), (AutoresetMode.DISABLED, 2)],
)
@pytest.mark.usefixtures("spare_workers")
def test_workers_give_the_results_of_one_process(mode, workers):
    with twins(workers, autoreset_mode=mode, controls="raw", max_episode_steps=9) as pair:
        agree(pair, lambda envs: envs.reset(seed=3))
        kicked = timed_out = 0
        for _ in range(40):
            actions = pair[0].action_space.sample() * np.array([[1], [0], [1], [0], [1]])
            _, _, terminated, truncated, _ = agree(pair, lambda envs, a=actions: envs.step(a))
            kicked, timed_out = kicked + terminated[-1], timed_out + truncated[-2]
            ended = terminated | truncated
            if mode is AutoresetMode.DISABLED and ended.any():
                with pytest.raises(InputError, match=f"env {ended.argmax()} has ended"):
                    pair[1].step(actions)
                agree(pair, lambda envs, mask=ended: envs.reset(options={"reset_mask": mask}))
        assert kicked > 1
        assert timed_out > 1
        alone, spread = (envs.unwrapped for envs in pair)
        for index in range(-1, COUNT):
            assert alone.telemetry(index) == spread.telemetry(index)
            assert alone.course_of(index) == spread.course_of(index)


@pytest.mark.usefixtures("spare_workers")
def test_masks_options_snapshots_and_copies_cross_processes():
    with twins(max_episode_steps=6) as pair:
        alone, spread = (envs.unwrapped for envs in pair)
        agree(pair, lambda envs: envs.reset(seed=[5, 4, 3, 2, 1]))
        step(pair)
        options = {"reset_mask": np.arange(COUNT) % 3 == 1, "speed": 9.0, "course": "hairpin"}
        agree(pair, lambda envs: envs.reset(options=options))
        snapshots = alone.snapshot(), spread.snapshot()
        step(pair)
        np.testing.assert_array_equal(alone.restore(snapshots[1]), spread.restore(snapshots[0]))
        with closing(copy.deepcopy(pair[1])) as clone:
            spread.close()
            for _ in range(15):
                step((pair[0], clone))


@pytest.mark.usefixtures("spare_workers")
def test_workers_draw_the_same_frames():
    with twins(count=2, render_mode="rgb_array") as pair:
        agree(pair, lambda envs: envs.reset(seed=0))
        step(pair)
        first, second = agree(pair, lambda envs: envs.render())
    assert (first != second).any()


@pytest.mark.parametrize(("controls", "bad"), [("steer", np.nan), ("discrete", 99)])
@pytest.mark.usefixtures("spare_workers")
def test_a_bad_action_changes_no_shard(controls, bad):
    with twins(controls=controls) as pair:
        with pytest.raises(ResetNeeded):
            pair[1].step(pair[0].action_space.sample())
        agree(pair, lambda envs: envs.reset(seed=0))
        actions = pair[0].action_space.sample()
        actions[-1] = bad
        for refused in (actions, actions[:-1]):
            with pytest.raises(InputError) as alone:
                pair[0].step(refused)
            with pytest.raises(InputError) as spread:
                pair[1].step(refused)
            assert str(spread.value) == str(alone.value)
        step(pair)


@pytest.mark.parametrize("workers", [0, 1.5, True, COUNT + 1])
def test_an_impossible_number_of_workers_is_refused(workers):
    with pytest.raises(InputError, match="workers"):
        gym.make_vec(RACE, COUNT, workers=workers)


def test_a_dead_worker_is_an_error_until_a_restore_replaces_it():
    with with_its_worker() as (envs, worker):
        actions, snapshot = envs.action_space.sample(), envs.snapshot()
        envs.restore(snapshot)  # which may round a pose, so only replays agree bit for bit
        expected = envs.step(actions)
        worker.kill()
        for _ in range(2):
            with pytest.raises(WorkerError, match=f"worker process {worker.pid} died"):
                envs.step(actions)
        envs.restore(snapshot)
        assert data_equivalence(envs.step(actions), expected, exact=True)


def test_an_interrupted_step_never_yields_stale_replies(monkeypatch):
    def interrupted(*_):
        raise KeyboardInterrupt

    with with_its_worker() as (envs, worker):
        actions = envs.action_space.sample()
        expected = envs.step(actions)
        with monkeypatch.context() as patch:
            patch.setattr(LocalEnvs, "step", interrupted)
            with pytest.raises(KeyboardInterrupt):
                envs.step(actions)
        assert is_gone(worker)
        with pytest.raises(WorkerError, match="KeyboardInterrupt; reset"):
            envs.step(actions)
        envs.reset(seed=0)
        assert data_equivalence(envs.step(actions), expected, exact=True)


def test_closing_ends_the_workers_for_good():
    with with_its_worker() as (envs, worker):
        envs.close()
        assert is_gone(worker)
        with pytest.raises(InputError, match="closed"):
            envs.reset()


UNGUARDED_SCRIPT = """
import os, signal, sys
import gymnasium as gym
import railgrind

signal.signal(signal.SIGINT, lambda *_: None)
envs = gym.make_vec("railgrind/Sandbox-v0", 2, workers=2)
envs.reset(seed=0)
print("ready", flush=True)
sys.stdin.readline()
envs.step(envs.action_space.sample())
if os.fork():  # the fork holds the worker's pipes open
    print("stepped", flush=True)
sys.stdin.read()
"""


@posix_only
def test_workers_of_a_plain_script_ignore_ctrl_c_and_die_with_it(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(UNGUARDED_SCRIPT)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, script], start_new_session=True, **pipes) as parent:
        assert parent.stdout.readline() == "ready\n"
        (worker,) = psutil.Process(parent.pid).children()
        os.killpg(parent.pid, signal.SIGINT)
        print(file=parent.stdin, flush=True)
        assert parent.stdout.readline() == "stepped\n"
        parent.kill()
        parent.wait(PATIENCE)
        wait_until(lambda: is_gone(worker), "the worker to exit")


@posix_only
def test_train_keeps_its_checkpoint_through_a_dead_worker_and_ctrl_c(tmp_path):
    latest = tmp_path / "checkpoints" / "latest.zip"
    command = ["-m", "railgrind", "train", "--out", tmp_path, "--workers=2"]

    def worker_of(training, has_saved):
        wait_until(lambda: has_saved() or not training.process.is_alive(), "a checkpoint")
        assert training.process.is_alive(), training.result().stderr
        (worker,) = psutil.Process(training.process.pid).children()
        return worker

    with Python(*command, "--env=RailGrind", "--set=ppo.n_envs=16", cwd=tmp_path) as training:
        worker = worker_of(training, latest.exists)
        worker.kill()
        done = training.result()
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith(f"railgrind: worker process {worker.pid} died")
    assert "Traceback" not in done.stderr

    survivor = latest.read_bytes()
    with Python(*command, "--resume", cwd=tmp_path) as training:
        worker = worker_of(training, lambda: latest.read_bytes() != survivor)
        os.killpg(training.process.pid, signal.SIGINT)
        done = training.result()
    assert done.returncode == 130, done.stderr
    assert "To go on" in done.stderr
    assert is_gone(worker)

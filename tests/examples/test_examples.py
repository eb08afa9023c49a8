"""Each example runs, cut short, in a process and a folder of its own."""

import csv
import json
import re
from pathlib import Path

import gymnasium as gym
import imageio_ffmpeg
import pytest
from interpreters import Python

import railgrind

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL = ("--set", "ppo.n_envs=8", "--set", "train.validation_episodes=2")


@pytest.fixture
def python(tmp_path):
    def run(*words, status=0):
        with Python(*words, cwd=tmp_path, MINARI_DATASETS_PATH=str(tmp_path)) as command:
            done = command.result()
        assert done.returncode == status, done.stderr
        return done.stderr if status else done.stdout

    return run


def percent_finished(printed):
    """An agent that has not learned finishes 5% or less in each example."""
    return int(re.search(r"(\d+)% finished", printed)[1])


def test_every_example_is_run_here():
    source = Path(__file__).read_text(encoding="utf-8")
    assert [path.name for path in EXAMPLES.glob("*.py") if f'"{path.name}"' not in source] == []


def test_a_reward_of_ones_own_is_trained_on_in_workers_and_logged(python, tmp_path):
    module = ("--import", EXAMPLES / "own_reward.py")
    python(
        *("-m", "railgrind", "train", *module, "--env", "Drift", "--out", "run", *SMALL),
        *("--steps", "1024", "--workers", "2", "--set", "reward.drift=0.5"),
        *("--course", "hairpin", "--set", "train.action_repeat=60"),
    )
    with (tmp_path / "run" / "progress.csv").open() as file:
        assert any(float(row["reward/drift"] or 0) > 0 for row in csv.DictReader(file))
    report = json.loads(python("-m", "railgrind", "eval", "run", *module, "--no-optimum", "--json"))
    assert (report["env"], report["scripted"]["episodes"]) == ("me/Drift-v0", 1)
    assert "--import" in python("-m", "railgrind", "eval", "run", status=2)


def test_a_task_of_ones_own_is_learned_scored_and_filmed(python, tmp_path):
    (tmp_path / "mine.py").write_bytes((EXAMPLES / "own_task.py").read_bytes())
    command = ("-m", "railgrind")
    printed = python(*command, "train", "--import", "mine", "--env", "Parking", "--steps", "400000")
    assert "railgrind watch runs/Parking-ppo-1 --import mine" in printed
    run = ("runs/Parking-ppo-1", "--import", "mine")
    report = json.loads(python(*command, "eval", *run, "--episodes", "40", "--json"))
    assert report["success_rate"] > 0.8
    assert report["scripted"] is None
    assert {episode["outcome"] for episode in report["per_episode"]} <= {"parked", "too_slow"}
    python(*command, "watch", *run, "--video", "lap.gif", "--seconds", "0.2")
    assert (tmp_path / "lap.gif").stat().st_size > 1000
    source = (tmp_path / "mine.py").read_text(encoding="utf-8")
    (tmp_path / "mine.py").write_text(source.replace("target_angle", "bearing"), encoding="utf-8")
    assert "other observations" in python(*command, "train", "--resume", *run, status=2)


def test_plain_sb3_through_to_a_video(python, tmp_path):
    assert percent_finished(python(EXAMPLES / "sb3_to_video.py", 200_000, 3)) >= 30
    assert railgrind.load_policy(tmp_path / "policy.onnx").env_id == "railgrind/RailGrind-v0"
    assert imageio_ffmpeg.count_frames_and_secs(tmp_path / "lap.mp4")[0] == 6


def test_supersuit_and_sb3_train_on_the_pettingzoo_env(python):
    assert percent_finished(python(EXAMPLES / "pettingzoo_sb3.py", 40_000, 12)) >= 30


def test_prioritised_level_replay(python):
    assert percent_finished(python(EXAMPLES / "level_replay.py", 40_000)) >= 80


def test_a_loop_of_ones_own(python):
    assert percent_finished(python(EXAMPLES / "own_loop.py", 40_000)) >= 80


def test_the_planner_gets_ahead_of_the_driver_that_it_nudges(python):
    metres = float(re.match(r"[\d.]+", python(EXAMPLES / "planner.py", 100))[0])
    env, driver = (
        gym.make("railgrind/Cornering-v0", split="test"),
        railgrind.scripted_policy("Cornering"),
    )
    observation, _ = env.reset(seed=0)
    for _ in range(100):
        observation = env.step(driver(observation))[0]
    assert metres > env.unwrapped.telemetry().progress + 1


def test_a_minari_dataset_recovers_its_env(python):
    assert "Replayed exactly: True" in python(EXAMPLES / "minari_dataset.py", 2)

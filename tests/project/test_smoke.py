"""Each library is put to work once. `make test-lowest` runs this on the lowest versions allowed."""

import copy
import json
import pickle

import gymnasium as gym
import numpy as np
import pytest
from mishaps import ring

import railgrind
from railgrind.cli.main import main

ENV = "railgrind/GrindRace-v0"


def succeeds(*arguments):
    with pytest.raises(SystemExit) as ended:
        main([str(argument) for argument in arguments])
    assert ended.value.code == 0


@pytest.fixture
def course(tmp_path):
    """A table, in an encoding that has to be worked out."""
    rows = [f"{x:.3f},{y:.3f}" for x, y in ring(20).circuit.points]
    (tmp_path / "ring.csv").write_text("\n".join(["# café", "x,y", *rows]), encoding="cp1252")
    return tmp_path / "ring.csv"


def test_a_shipped_policy_finishes():
    policy = railgrind.load_policy(ENV)
    with railgrind.ServerValidation(gym.make(ENV, split="test")) as env:
        observation, info = env.reset(seed=0)
        terminated = truncated = False
        while not (terminated or truncated):
            observation, _, terminated, truncated, info = env.step(policy(observation))
    assert info["outcome"] == "finished"


def test_a_pettingzoo_race_steps():
    env = railgrind.parallel_env(2)
    env.reset(seed=0)
    env.step(dict.fromkeys(env.agents, (0, 1, -1)))
    assert env.telemetry("racer_1").speed > 0
    env.close()


def test_vector_envs_step():
    actions = np.tile(np.float32([0, 1, -1]), (2, 1))
    envs = railgrind.VectorServerValidation(gym.make_vec(ENV, 2))
    first, _ = envs.reset(seed=0)
    assert not np.array_equal(envs.step(actions)[0], first)
    envs.close()
    envs = railgrind.make_sb3_vec_env(ENV, 2)
    first = envs.reset().copy()
    assert not np.array_equal(envs.step(actions)[0], first)
    envs.close()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_draws_the_same_settings(clone):
    """They come from `Generator.spawn`, so a generator must keep its seed sequence."""
    with gym.make(ENV, randomize={"gait.acceleration": (4, 9)}).unwrapped as env:
        env.reset(seed=0)
        with clone(env) as twin:
            for each in (env, twin):
                each.reset()
            ours, theirs = (each.step(np.float32([0, 1, -1]))[0] for each in (env, twin))
    assert np.array_equal(ours, theirs)


def test_a_course_is_read_and_checked(course, capsys):
    succeeds("check", course)
    assert "no problems found" in capsys.readouterr().out


def test_the_optimal_lap_is_solved(tmp_path, monkeypatch):
    monkeypatch.setenv("RAILGRIND_CACHE", str(tmp_path))
    assert 3 < railgrind.optimal_lap(ring(8)).time < 15


def test_a_run_trains_and_resumes(course, tmp_path):
    small = ["--set=ppo.n_envs=4", "--set=ppo.batch_size=64", "--set=train.validation_episodes=1"]
    run = tmp_path / "run"
    succeeds("train", "--env=Cornering", "--course", course, "--steps=128", "--out", run, *small)
    before = (run / "checkpoints" / "latest.onnx").read_bytes()
    succeeds("train", "--resume", run, "--steps=256")
    assert (run / "checkpoints" / "latest.onnx").read_bytes() != before


def test_a_lap_is_plotted_and_audited(course, tmp_path, capsys):
    picture, log = tmp_path / "lap.png", tmp_path / "lap.csv"
    succeeds("plot", "Cornering", "--course", course, "--out", picture, "--csv", log)
    assert picture.read_bytes().startswith(b"\x89PNG")
    capsys.readouterr()
    succeeds("audit", log, "--json")
    assert json.loads(capsys.readouterr().out)["clean"]


def test_the_video_encoder_is_found():
    import imageio_ffmpeg

    assert imageio_ffmpeg.get_ffmpeg_version()


def test_help_and_mistakes_are_printed(capsys):
    succeeds("train", "--help")
    assert "--resume" in capsys.readouterr().out
    with pytest.raises(SystemExit, match="2"):
        main(["train", "--steps", "many"])

"""Files saved in each released format still open whole. The samples are never edited."""

import os
import shutil
import tomllib
from pathlib import Path

import gymnasium as gym
import pytest
from mishaps import contents

import railgrind
from railgrind.agents.runs.folder import Run
from railgrind.agents.runs.run_config import resolve
from railgrind.agents.training.checkpoint import read_checkpoint
from railgrind.agents.training.loop import train
from railgrind.cli.main import main

FORMAT_1 = Path(__file__).parents[1] / "stored" / "format-1"


def test_a_course():
    course = railgrind.Course.load(FORMAT_1 / "course.toml")
    (rail,) = course.rails
    assert (course.name, course.start.yaw_deg, course.finish.radius) == ("sample", 90, 3)
    assert course.platforms[0].size == (2, 2, 1)
    assert course.circuit.left_widths.tolist() == [2, 2, 3, 2]
    assert (rail.cooldown, rail.roll_deg.tolist(), rail.events[0].name) == (2, [0, 10, 0], "gap")


def test_a_level():
    """Its mesh is large enough to be packed: a grid of 1 m with z = x·y / 64."""
    course = railgrind.Course.load(FORMAT_1 / "level.toml")
    (mesh,), (zipline,) = course.meshes, course.rails
    x, y, z = mesh.vertices.T
    assert (len(z), len(mesh.faces), z.tolist()) == (324, 578, (x * y / 64).tolist())
    assert mesh.triangles[-1, :, :2].tolist() == [[16, 17], [17, 16], [17, 17]]
    assert (course.platforms[0].rotation_deg, zipline.hang) == ((0, -15, 30), True)
    assert (course.circuit.heights, course.ground) == (True, False)
    assert course.circuit.roll_deg.tolist() == [0, 5, 0, -5]


def test_settings():
    saved = tomllib.loads((FORMAT_1 / "run" / "settings.toml").read_text())
    config = railgrind.Config.load(FORMAT_1 / "settings.toml")
    assert (config.turning.base_rate, config.tilt.model) == (3, "banking")
    assert Run(FORMAT_1 / "run").settings().ppo.n_steps == saved["ppo"]["n_steps"]


def test_a_run_keeps_the_old_way_of_each_setting_that_came_after_it():
    first, later = Run(FORMAT_1 / "run").settings(), resolve()
    assert (first.ppo.optimizer, later.ppo.optimizer) == ("adam", "soap")
    assert (first.ppo.bounds_coef, first.config.jump.air_acceleration) == (0, 0)


def test_a_policy():
    policy = railgrind.load_policy(FORMAT_1 / "run")
    env = gym.make(policy.env_id, **policy.env_keywords)
    policy.check(env)
    assert policy(env.reset(seed=0)[0]) == pytest.approx([-0.0261, 0.6098, -1.0], abs=1e-4)


def test_a_run_resumes(tmp_path):
    run = Run(shutil.copytree(FORMAT_1 / "run", tmp_path / "run"))
    longer = resolve(run.settings().as_layer(), {"train": {"steps": 512}})
    history = train(longer, run.folder, run.courses())
    assert sorted({row["steps"] for row in history.rows}) == [256, 512]


def test_a_run_of_a_users_task_resumes_with_its_soap_state_and_no_later_default(tmp_path):
    railgrind.register("stored/Maze-v0", railgrind.get_task("RailMaze"))
    run = Run(shutil.copytree(FORMAT_1 / "soap-run", tmp_path / "run"))
    policy = railgrind.load_policy(run.folder)
    seen = gym.make(policy.env_id).reset(seed=0)[0]
    assert policy(seen) == pytest.approx([-0.0028, 0.6102, -0.9827], abs=1e-4)
    before = run.settings()
    with pytest.raises(SystemExit, match="0"):
        main(["train", "--resume", str(run.folder), "--steps", "512"])
    assert list(before.differences(run.settings())) == [("train.steps", 256, 512)]
    assert (before.train.practice, before.ppo.gamma) == (None, 0.985)
    optimiser = read_checkpoint(run.checkpoint("latest")).tensors["policy.optimizer"]
    assert {state["steps"] for state in optimiser["state"].values()} == {16}


def test_a_recurrent_policy():
    policy = railgrind.load_policy(FORMAT_1.with_name("format-2") / "recurrent.onnx")
    seen = gym.make(policy.env_id).reset(seed=0)[0]
    first, state = policy.predict(seen)
    assert first == pytest.approx([0.1697, -0.2476, 0.0919], abs=1e-4)
    assert policy.predict(seen, state)[0] == pytest.approx([0.1546, -0.2470, 0.1016], abs=1e-4)


def test_resuming_a_copy_made_of_links_leaves_the_original_alone(tmp_path):
    original = shutil.copytree(FORMAT_1 / "run", tmp_path / "original")
    run = Run(shutil.copytree(original, tmp_path / "copy", copy_function=os.symlink))
    before = contents(original)
    train(resolve(run.settings().as_layer(), {"train": {"steps": 512}}), run.folder, run.courses())
    assert contents(original) == before

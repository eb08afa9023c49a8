"""Bullet is given only ASCII names, since on Windows it can open no others."""

import shutil
import tempfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pybullet
from rig import SANDBOX

from railgrind.urdf import DINOSAUR


def frame_with(avatar):
    with gym.make(SANDBOX, render_mode="rgb_array", avatar=avatar) as env:
        env.reset(seed=0)
        return env.render()


def test_a_home_folder_with_a_non_ascii_name_gives_the_same_frame(tmp_path, monkeypatch):
    def watched(load):
        def call(name, *args, **kwargs):
            given.extend([name, Path(name).read_text()] if name.endswith(".urdf") else [name])
            return load(name, *args, **kwargs)

        return call

    expected, home, given, folder = frame_with(None), tmp_path / "José", [], Path.cwd()
    shutil.copytree(DINOSAUR.parent, home / "packages")
    (home / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(home / "temp"))
    for name in ("loadURDF", "loadTexture"):
        monkeypatch.setattr(pybullet, name, watched(getattr(pybullet, name)))
    assert np.array_equal(frame_with(home / "packages" / DINOSAUR.name), expected)
    assert any("ball.obj" in text for text in given)
    assert all(text.isascii() for text in given)
    assert Path.cwd() == folder

"""A small run that gets worse as it trains, and the accidents that can befall it."""

import os
import shutil
import sys
from contextlib import contextmanager
from functools import cache

import numpy as np

from railgrind import Course
from railgrind.agents.evaluation.episodes import EpisodeSet
from railgrind.agents.evaluation.scores import score
from railgrind.agents.policy import Policy
from railgrind.agents.runs.run_config import resolve
from railgrind.agents.training.history import validation_figures

ROUND = 128  # steps


def ring(radius):
    angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    return Course(circuit={"points": radius * np.column_stack([np.cos(angles), np.sin(angles)])})


COURSES = [ring(8), ring(8.5)]


def worsening(steps=3 * ROUND, seed=0):
    """It starts with the steady turn that the rings need, and learns too fast to keep it."""
    ppo = {"n_envs": 4, "n_steps": 32, "batch_size": 128, "n_epochs": 1, "net_arch": (8,)}
    ppo |= {"action_bias": (0.45, -0.3, -1), "validate_every": ROUND}
    ppo |= {"learning_rate": 0.02, "final_learning_rate": 0.02}
    train = {"env": "Cornering", "steps": steps, "seed": seed, "validation_episodes": 1}
    return resolve({"train": train, "ppo": ppo})


@cache
def figures_of(model):
    """How a policy does on the run's validation, whatever the run's own records say."""
    keywords = {**worsening().env_keywords, "course": COURSES, "split": "train"}
    episodes = EpisodeSet("railgrind/Cornering-v0", keywords, "strict", 1, 2**33)
    return validation_figures(score(list(episodes.drive(Policy(model)))))


def series(history, name):
    """The steps at which a figure was measured, and its values."""
    rows = [row for row in history.rows if name in row]
    return [row["steps"] for row in rows], [row[name] for row in rows]


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    }


@contextmanager
def kills(folder, into):
    """Copies of `folder` as a kill would leave it, before each file operation of the block.

    A killed process cleans nothing up and flushes nothing, so what is on disk is all there is.
    Moments that differ only in the TensorBoard log count as one.
    """
    copies, seen, watching = [], [], True

    def copy(event, arguments):
        nonlocal watching
        if not watching or event not in ("open", "os.rename", "os.mkdir", "os.remove"):
            return
        if not isinstance(arguments[0], str | os.PathLike) or str(folder) not in str(arguments[0]):
            return
        watching = False
        state = {name: data for name, data in contents(folder).items() if "events" not in name}
        if state and state not in seen:
            seen.append(state)
            copies.append(shutil.copytree(folder, into / str(len(copies))))
        watching = True

    sys.addaudithook(copy)  # for good: Python has no way to take it off
    try:
        yield copies
    finally:
        watching = False


def damage(path, kind, random):
    data = np.frombuffer(path.read_bytes(), np.uint8).copy()
    path.unlink()
    if kind == "flipped":
        data[random.integers(len(data), size=3)] ^= 1 << random.integers(8, size=3, dtype=np.uint8)
    if kind != "removed":
        length = {"empty": 0, "cut": random.integers(1, len(data)), "flipped": len(data)}[kind]
        path.write_bytes(data[:length].tobytes())

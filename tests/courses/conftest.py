import numpy as np
import pytest
from gltf_files import write_glb

from railgrind import Course


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
        return path

    return write


@pytest.fixture
def load(write):
    """Load a course from a file of this name and text."""
    return lambda name, text, **options: Course.load(write(name, text), **options)


@pytest.fixture
def glb(tmp_path):
    """Save a glTF's tree and buffer as `level.glb`."""
    return lambda tree, data: write_glb(tmp_path / "level.glb", tree, data)


@pytest.fixture
def stray():
    """The most metres from any of some points to the straight lines through some vertices."""

    def stray(points, vertices):
        offsets = np.array(points)[:, None] - np.array(vertices)[:-1]
        lines = np.diff(vertices, axis=0)
        shares = (offsets * lines).sum(axis=2) / np.maximum((lines**2).sum(axis=1), 1e-30)
        return np.linalg.norm(offsets - shares.clip(0, 1)[..., None] * lines, axis=2).min(1).max()

    return stray


@pytest.fixture
def corners():
    """The ends of a line of points, and those at which it turns."""

    def corners(points):
        steps = np.diff(points, axis=0)
        steps /= np.linalg.norm(steps, axis=1, keepdims=True)
        return points[[True, *(np.linalg.norm(np.diff(steps, axis=0), axis=1) > 1e-6), True]]

    return corners

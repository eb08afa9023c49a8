"""Ground to test on, as the keywords of a `Course`."""

import math

import numpy as np
from scipy.spatial import Delaunay


def triangulated(points, height):
    """A mesh over the points (x, y), at `height(x, y)`."""
    points = np.asarray(points, float)
    vertices = np.column_stack([points, height(*points.T) + np.zeros(len(points))])
    return {"vertices": vertices, "faces": Delaunay(points).simplices}


def scattered(rng, count, half):
    """Random points that fill a square."""
    corners = [(x, y) for x in (-half, half) for y in (-half, half)]
    return np.vstack([corners, rng.uniform(-half, half, (count, 2))])


def profile(*corners, width=40.0):
    """A mesh that follows the corners (x, z), and is level across y."""
    vertices = [(x, y, z) for x, z in corners for y in (-width / 2, width / 2)]
    faces = [(k, k + 1, k + 2) for k in range(len(vertices) - 2)]
    return {"ground": False, "meshes": [{"vertices": vertices, "faces": faces}]}


def incline(degrees, kind="mesh", half=400.0):
    """A plane through the origin that rises toward +x."""
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    if kind == "mesh":
        return profile((-half * cos, -half * sin), (half * cos, half * sin), width=2 * half)
    box = {"position": (sin, 0, -cos), "size": (2 * half, 2 * half, 2)}
    return {"ground": False, "platforms": [box | {"rotation_deg": (0, -degrees, 0)}]}


def hills(rng, steepness=0.5, count=3000, half=40.0):
    """Rolling ground in a steep-sided basin. `steepness` is a typical gradient."""
    waves, phases = rng.normal(0, 0.25, (6, 2)), rng.uniform(0, math.tau, 6)

    def height(x, y):
        sizes = steepness / np.linalg.norm(waves, axis=1) / 2
        return np.sin(np.outer(x, waves[:, 0]) + np.outer(y, waves[:, 1]) + phases) @ sizes

    return {
        "ground": False,
        "meshes": [triangulated(scattered(rng, count, half), height)],
        "platforms": fence(half - 2),
    }


def rubble(rng, count=150, half=30.0):
    """Boxes of all sizes and attitudes on the floor: ramps, ledges, slots and overhangs."""
    boxes = [
        {
            "position": (*rng.uniform(-half, half, 2), rng.uniform(-0.4, 0.6)),
            "size": (*rng.uniform(0.5, 7, 2), rng.uniform(0.05, 1.2)),
            "rotation_deg": (*rng.normal(0, 25, 2) * (rng.random() < 0.7), rng.uniform(0, 360)),
        }
        for _ in range(count)
    ]
    return {"platforms": boxes + fence(half)}


def fence(half):
    """Four thin walls, too high for any flight."""
    return [
        {"position": (half * x, half * y, 0), "size": (0.02, 3 * half, 9000), "rotation_deg": turn}
        for x, y, turn in [(s, 0, (0, 0, 0)) for s in (-1, 1)]
        + [(0, s, (0, 0, 90)) for s in (-1, 1)]
    ]

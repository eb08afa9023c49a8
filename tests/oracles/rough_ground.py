"""Rough ground of made-up kinds, and rooms from which a solid body has no way out.

Every maker takes a generator and the body's radius, and gives a `Site`. Sizes follow the radius.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import trimesh
from oracles.terrain import hills, rubble
from scipy.spatial.transform import Rotation

HIGH = 9000.0  # m; no flight gets over a wall of this height
_ANYWHERE = np.array([[-math.inf] * 3, [math.inf] * 3])


class Site(NamedTuple):
    course: dict[str, Any]  # the keywords of a `Course`
    starts: np.ndarray  # places for the centre, clear of everything
    bounds: np.ndarray = _ANYWHERE  # the low and high corner of where the centre can get to


def box(low, high):
    low, high = np.array(low, float), np.array(high, float)
    return {"position": (low + high) / 2, "size": high - low}


def sheet(rows):
    """A mesh through a grid of points, given row by row."""
    rows = np.array(rows, float)
    numbers = np.arange(rows[..., 0].size).reshape(rows.shape[:2])
    a, b, c, d = numbers[:-1, :-1], numbers[1:, :-1], numbers[1:, 1:], numbers[:-1, 1:]
    return {
        "vertices": rows.reshape(-1, 3),
        "faces": np.stack([a, b, c, a, c, d], -1).reshape(-1, 3),
    }


def extruded(side, half_width):
    """A mesh that follows the corners (x, z), and is level across y."""
    return sheet([[(x, y, z) for y in (-half_width, half_width)] for x, z in side])


def revolved(side, faces):
    """The corners (distance, z), turned about the z axis."""
    angles = np.linspace(0, math.tau, faces + 1)
    return sheet([[(r * math.cos(a), r * math.sin(a), z) for a in angles] for r, z in side])


def brick_wall(foot, degrees, setback, height, half_width):
    """A wall that leans back at `degrees` toward +x, by a level setback after each course."""
    rise = setback * math.tan(math.radians(degrees))
    side = [
        (foot + k * setback, (k + top) * rise)
        for k in range(math.ceil(height / rise))
        for top in (0, 1)
    ]
    return extruded([*side, (side[-1][0] + 50, side[-1][1])], half_width)


def _as_mesh(platform):
    solid = trimesh.creation.box(platform["size"])
    turn = Rotation.from_euler("xyz", platform.get("rotation_deg", (0, 0, 0)), degrees=True)
    return {
        "vertices": turn.apply(np.array(solid.vertices)) + platform["position"],
        "faces": solid.faces,
    }


def _room(rng, radius, half, boxes=(), meshes=(), open_side=False, floor=0.0):
    """Walls round a square, but for the side toward +x if that is open."""
    out = half + radius * rng.choice([0.002, 0.4])
    walls = [box((-out, -out, -HIGH), (-half, out, HIGH))]
    walls += [box((-out, y, -HIGH), (out, y + out - half, HIGH)) for y in (-out, half)]
    walls += [] if open_side else [box((half, -out, -HIGH), (out, out, HIGH))]
    is_mesh = rng.random() < 0.4
    course = {
        "platforms": walls + ([] if is_mesh else list(boxes)),
        "meshes": [*meshes, *(map(_as_mesh, boxes) if is_mesh else ())],
    }
    starts = rng.uniform(radius - half, half - radius, (64, 3))
    starts[:, 2] = rng.uniform(1, 12, 64) * radius
    return Site(course, starts, np.array([(-half, -half, floor), (half, half, math.inf)]))


def _too_narrow(rng, radius):
    return 2 * radius * (1 - rng.choice([0.001, 0.01, 0.05, 0.1, 0.2, 0.5]))


def _clutter(rng, radius, half, count):
    """Kerbs, ramps, posts and thin plates at any attitude."""
    return [
        {
            "position": (*rng.uniform(-half, half, 2), rng.uniform(-0.5, 2.5) * radius),
            "size": rng.permutation([*rng.uniform(1, 9, 2), rng.choice([0.004, 0.3, 1.5])])
            * radius,
            "rotation_deg": (*rng.normal(0, 25, 2) * (rng.random() < 0.6), rng.uniform(0, 360)),
        }
        for _ in range(count)
    ]


def doors(rng, radius):
    """One wall is a row of posts, thin or thick, with doors between them that are too narrow."""
    half, depth = 8 * radius, radius * rng.choice([0.002, 0.4, 3])
    posts, y = [], -half - radius
    while y < half:
        width = radius * rng.choice([0.1, 1, 3])
        posts.append(box((half, y, -radius), (half + depth, y + width, HIGH)))
        y += width + _too_narrow(rng, radius)
    posts += _clutter(rng, radius, half, rng.choice([0, 4]))
    return _room(
        rng,
        radius,
        half,
        [*posts, box((half, y, -radius), (half + depth, y + radius, HIGH))],
        open_side=True,
    )


def low_ceilings(rng, radius):
    """One wall ends too near the floor, and a ceiling slopes down to that gap."""
    half, gap = 8 * radius, _too_narrow(rng, radius)
    lintel = box((half, -half, gap), (half + radius * rng.choice([0.002, 2]), half, HIGH))
    length = radius * rng.uniform(0.1, 6)
    ceiling = extruded([(half - length, gap + length * rng.uniform(0, 1.5)), (half, gap)], half)
    kerb = box(
        (half - rng.uniform(1, 5) * radius, 0, -radius), (half, half, rng.uniform(0, 0.6) * radius)
    )
    return _room(rng, radius, half, [lintel, kerb], [ceiling], open_side=True)


def slits(rng, radius):
    """A floor of bars over a void, with slits between them that are too narrow."""
    half, depth = 8 * radius, radius * rng.choice([0.002, 0.4, 3])
    bars, x = [], -half - radius
    while x < half + 3 * radius:
        width = radius * rng.choice([0.05, 1, 3])
        bars.append(box((x, -half, -depth), (x + width, half, 0)))
        x += width + _too_narrow(rng, radius)
    site = _room(rng, radius, half, bars)
    return site._replace(course=site.course | {"ground": False})


def pit(rng, radius):
    """A round pit of few faces or many. It ends in a point, or in a hole that is too narrow."""
    half, hole = 5 * radius, rng.choice([0, _too_narrow(rng, radius) / 2])
    rim = hole + radius * rng.uniform(0.02, 3)
    depth = (rim - hole) * math.tan(math.radians(rng.choice([0, 20, 55, 70, 85])))
    side = [(hole, -depth - radius), (hole, -depth), (rim, 0), (4 * half, 0)]
    site = _room(
        rng, radius, half, meshes=[revolved(side, rng.choice([3, 4, 7, 32, 96]))], floor=-depth
    )
    return site._replace(course=site.course | {"ground": False})


def ridges(rng, radius):
    """Ridges and valleys side by side, gentle and steep, which run downhill."""
    half, gradient = 14 * radius, rng.choice([0, 0.1, 0.27, 0.8])
    ys = np.linspace(-1.1 * half, 1.1 * half, rng.integers(3, 16))
    zs = np.arange(len(ys)) % 2 * (ys[1] - ys[0]) * np.tan(np.radians(rng.uniform(3, 75, len(ys))))
    xs = np.linspace(-1.1 * half, 1.1 * half, 4)
    rows = np.array([[(x, y, z - gradient * x) for y, z in zip(ys, zs, strict=True)] for x in xs])
    rows[..., 2] -= rows[..., 2].max()
    site = _room(rng, radius, half, meshes=[sheet(rows)], floor=rows[..., 2].min())
    return site._replace(course=site.course | {"ground": False})


def setbacks(rng, radius):
    """Brick walls and stairs."""
    half = 8 * radius
    wall = brick_wall(
        half / 3, rng.uniform(25, 85), radius * rng.choice([0.06, 0.15, 0.5]), 5 * radius, half
    )
    return _room(rng, radius, half, _clutter(rng, radius, half, 3), [wall])


def plates(rng, radius):
    half = 10 * radius
    return _room(rng, radius, half, _clutter(rng, radius, half, 30))


def crags(rng, radius):
    course = hills(rng, 1.5, 600) if rng.random() < 0.5 else rubble(rng)
    heights = course["meshes"][0]["vertices"][:, 2] if "meshes" in course else np.zeros(1)
    starts = np.column_stack([rng.uniform(-24, 24, (64, 2)), heights.max() + rng.uniform(1, 9, 64)])
    return Site(course, starts, np.array([(-38, -38, heights.min()), (38, 38, math.inf)]))


KINDS = (doors, low_ceilings, slits, pit, ridges, setbacks, plates, crags)

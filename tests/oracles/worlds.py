"""Random levels with ground of every shape."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

import railgrind

Keys = dict[str, Any]
Rng = np.random.Generator
HALF = 40.0  # m from the start to the side of a level


def height_field(heights: Any, half: float = HALF) -> Keys:
    """A square mesh about the origin, with two triangles between each four of `heights`."""
    count = len(heights)
    x, y = np.meshgrid(*[np.linspace(-half, half, count)] * 2, indexing="ij")
    corners = np.arange(count**2).reshape(count, count)[:-1, :-1].reshape(-1, 1, 1)
    faces = corners + np.array([[0, count, count + 1], [0, count + 1, 1]])
    return {"vertices": np.stack([x, y, heights], -1).reshape(-1, 3), "faces": faces.reshape(-1, 3)}


def hills(rng: Rng, slope: float | None = None, roughness: float = 0.0) -> Keys:
    """Rolling ground over a void, inside a rim too steep to run up."""
    slope = rng.uniform(0.05, 0.5) if slope is None else slope
    x, y = np.meshgrid(*[np.linspace(-HALF, HALF, 33)] * 2, indexing="ij")
    heights = rng.normal(0.0, roughness, x.shape)
    for _ in range(4):
        way, wave = rng.uniform(0, math.tau), math.tau / rng.uniform(25, 80)
        along = x * math.cos(way) + y * math.sin(way)
        heights += slope / wave / 2 * np.sin(wave * along + rng.uniform(0, math.tau))
    heights += 12.0 * (np.maximum(np.abs(x), np.abs(y)) == HALF)
    mesh = height_field(heights - heights[16, 16])
    mesh["vertices"][:, :2] += rng.uniform(-0.6, 0.6, (x.size, 2))
    return {"ground": False, "meshes": [mesh], "start": {"position": (0, 0, 2.5)}}


def crags(rng: Rng) -> Keys:
    """Sharp crests, creases, pits and faces on both sides of the steepest slope."""
    return hills(rng, roughness=rng.uniform(0.1, 1.2))


def ramps(rng: Rng) -> Keys:
    """Half-buried boxes, turned every way."""
    boxes = [
        {
            "position": (*_spot(rng), rng.uniform(-0.5, 0.6)),
            "size": (rng.uniform(3, 16), rng.uniform(3, 12), rng.uniform(0.2, 1.5)),
            "rotation_deg": (*rng.normal(0, rng.choice([0, 8, 30]), 2), rng.uniform(0, 360)),
        }
        for _ in range(30)
    ]
    return {"platforms": boxes, "start": {"position": (0, 0, 4)}}


def stairs(rng: Rng) -> Keys:
    """Stepped pyramids, with risers on both sides of the step height."""
    boxes = []
    for _ in range(9):
        place, yaw = _spot(rng), rng.choice([0.0, rng.uniform(0, 90)])
        rise, tread = rng.uniform(0.05, 0.4), rng.uniform(0.25, 1.5)
        for step in range(6):
            side = 3 + 2 * tread * (5 - step)
            centre = (*place, (step + 0.5) * rise)
            boxes.append(
                {"position": centre, "size": (side, side, rise), "rotation_deg": (0, 0, yaw)}
            )
    return {"platforms": boxes, "start": {"position": (0, 0, 4)}}


def slots(rng: Rng) -> Keys:
    """Decks over a void, flush or nearly so, with seams and with gaps up to the body's width."""
    boxes = []
    for x, y in np.ndindex(9, 9):
        sides = 9.0 - rng.choice([0.0, 1.0], 2) * rng.uniform(0, 1.1, 2)
        top = rng.choice([0.0, 0.0, rng.uniform(-0.3, 0.3)]) + 3.0 * (4 in (abs(x - 4), abs(y - 4)))
        boxes.append({"position": (9 * x - 36, 9 * y - 36, top - 2), "size": (*sides, 4)})
    return {"ground": False, "platforms": boxes, "start": {"position": (0, 0, 2.5)}}


def ziplines(rng: Rng) -> Keys:
    """Lines low enough to be run or jumped into, and some rails, among ramps."""
    rails = []
    for index in range(12):
        start, way = np.array(_spot(rng)) * 0.6, rng.uniform(0, math.tau)
        ahead, hang = np.array([math.cos(way), math.sin(way)]), index % 3 > 0
        points = [
            (
                *(start + 12 * k * ahead + rng.uniform(-2, 2, 2)),
                1.8 * hang + rng.uniform(0.2, 1 + k),
            )
            for k in range(3)
        ]
        rails.append({"points": points, "hang": hang})
    keys = ramps(rng)
    return keys | {"platforms": keys["platforms"][:8], "rails": rails}


def hill_circuit(rng: Rng) -> Keys:
    """A walled ring that climbs and dives."""
    angles = np.linspace(0, math.tau, 14, endpoint=False)
    radii = rng.uniform(32, 40, len(angles))
    heights = rng.uniform(2, 8) * np.sin(2 * angles + rng.uniform(0, math.tau))
    points = np.column_stack([radii * np.cos(angles), radii * np.sin(angles), heights])
    return {"circuit": {"points": points, "width": rng.uniform(8, 12), "heights": True}}


WORLDS: dict[str, Callable[[Rng], Keys]] = {
    make.__name__: make for make in (hills, crags, ramps, stairs, slots, ziplines, hill_circuit)
}


def world(kind: str, rng: Rng) -> railgrind.Course:
    return railgrind.Course.model_validate(WORLDS[kind](rng))


def _spot(rng: Rng) -> tuple[float, float]:
    """A place in the level, clear of the start."""
    way, distance = rng.uniform(0, math.tau), rng.uniform(9, 0.8 * HALF)
    return distance * math.cos(way), distance * math.sin(way)

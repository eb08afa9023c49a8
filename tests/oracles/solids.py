"""The referee's own geometry: what a moving sphere touches, by trying every shape near it."""

import math
from typing import Any, NamedTuple

import numpy as np
import pybullet
from trimesh.triangles import closest_point

WALL_HEIGHT = 2.0  # m
_TOUCHING = 1e-4  # m


class Touches(NamedTuple):
    points: Any  # the nearest point of each shape that the sphere comes close to on its way
    nearest_normals: Any  # at each place on the way, from the nearest of them to the centre
    gaps: Any  # and the metres between it and the sphere, or infinity where none is close
    pressed: Any  # the unit vector to the centre from each shape that it touches at the start
    travel: float  # m


class Solids:
    def __init__(self, course: Any) -> None:
        self._has_floor = course.ground
        boxes = course.platforms
        self._middles = np.reshape([box.position for box in boxes], (-1, 3))
        self._halves = np.reshape([box.size for box in boxes], (-1, 3)) / 2
        turns = (pybullet.getQuaternionFromEuler(np.radians(box.rotation_deg)) for box in boxes)
        self._turns = np.reshape([*map(pybullet.getMatrixFromQuaternion, turns)], (-1, 3, 3))
        meshes, triangles = list(course.meshes), [np.empty((0, 3, 3))]
        if course.circuit:
            meshes += [course.circuit.surface] if course.circuit.heights else []
            for foot in course.circuit.wall_feet:
                top = foot + np.array([0.0, 0.0, WALL_HEIGHT])
                triangles.append(np.stack([foot[:-1], foot[1:], top[1:]], axis=1))
                triangles.append(np.stack([foot[:-1], top[1:], top[:-1]], axis=1))
        self._triangles = np.concatenate(triangles + [each.vertices[each.faces] for each in meshes])
        self._lows, self._highs = self._triangles.min(axis=1).T, self._triangles.max(axis=1).T

    def touches(self, start: Any, end: Any, radius: float) -> Touches:
        travel = float(np.linalg.norm(end - start))
        places = np.linspace(start, end, math.ceil(4 * travel / radius) + 2)
        reach = 1.01 * radius + 0.005  # with room for what lies between two places
        points = self._nearest_points(places, reach)
        spans = places[:, None] - points
        distances = np.linalg.norm(spans, axis=2)
        normals, close = spans / np.maximum(distances, 1e-12)[..., None], distances < reach
        rows = np.flatnonzero(close.any(axis=1))
        nearest = normals[rows, distances[rows].argmin(axis=1)] if len(rows) else np.empty((0, 3))
        gaps = np.where(close, distances - radius, math.inf).min(axis=1, initial=math.inf)
        pressed = normals[0, distances[0] < radius + _TOUCHING]
        return Touches(points[close], nearest, gaps, pressed, travel)

    def _nearest_points(self, places: Any, reach: float) -> Any:
        """For each place, a point of each shape that may be within `reach` of any of them."""
        local = np.einsum("bij,pbi->pbj", self._turns, places[:, None] - self._middles)
        inside = local.clip(-self._halves, self._halves)
        points = [self._middles + np.einsum("bij,pbj->pbi", self._turns, inside)]
        if self._has_floor:
            points.append(np.minimum(places, (math.inf, math.inf, 0.0))[:, None])
        low, high = places.min(axis=0)[:, None] - reach, places.max(axis=0)[:, None] + reach
        near = self._triangles[((self._lows < high) & (self._highs > low)).all(axis=0)]
        if len(near):
            pairs = np.tile(near, (len(places), 1, 1)), np.repeat(places, len(near), axis=0)
            nearest = closest_point(*pairs)
            points.append(nearest.reshape(len(places), -1, 3))
        return np.concatenate(points, axis=1)

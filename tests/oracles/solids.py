"""The referee's own geometry: what a moving sphere touches, by trying every shape near it."""

import math
from typing import Any, NamedTuple

import numpy as np
import pybullet
from trimesh.triangles import closest_point

WALL_HEIGHT = 2.0  # m
_TOUCHING = 1e-4  # m
_NONE = np.empty((0, 3))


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
        self._bounds = _bounds(self._triangles.min(axis=1), self._triangles.max(axis=1))
        extents = np.einsum("bij,bj->bi", np.abs(self._turns), self._halves)
        self._box_bounds = _bounds(self._middles - extents, self._middles + extents)

    def touches(self, start: Any, end: Any, radius: float) -> Touches:
        travel = math.dist(start, end)
        count = math.ceil(4 * travel / radius) + 2
        places = start + np.arange(count)[:, None] * ((end - start) / (count - 1))
        reach = 1.01 * radius + 0.005  # with room for what lies between two places
        if not (points := self._nearest_points(places, reach)):
            return Touches(_NONE, _NONE, np.full(count, math.inf), _NONE, travel)
        points = np.concatenate(points, axis=1)
        spans = places[:, None] - points
        distances = np.sqrt(np.vecdot(spans, spans))
        normals, close = spans / np.maximum(distances, 1e-12)[..., None], distances < reach
        least = distances.min(axis=1)
        nearest = normals[np.arange(count), distances.argmin(axis=1)][least < reach]
        gaps = np.where(least < reach, least - radius, math.inf)
        pressed = normals[0, distances[0] < radius + _TOUCHING]
        return Touches(points[close], nearest, gaps, pressed, travel)

    def _nearest_points(self, places: Any, reach: float) -> list[Any]:
        """By kind of shape: for each place, a point of each that may be within `reach` of any."""
        low, high = np.minimum(places[0], places[-1]), np.maximum(places[0], places[-1])
        swept, points = np.concatenate([high, -low])[:, None] + reach, []
        if len(boxes := _overlapping(self._box_bounds, swept)):
            turns, middles, halves = self._turns[boxes], self._middles[boxes], self._halves[boxes]
            local = np.einsum("bij,pbi->pbj", turns, places[:, None] - middles)
            points.append(middles + np.einsum("bij,pbj->pbi", turns, local.clip(-halves, halves)))
        if self._has_floor and low[2] < reach:
            points.append(np.minimum(places, (math.inf, math.inf, 0.0))[:, None])
        if len(near := self._triangles[_overlapping(self._bounds, swept)]):
            pairs = np.concatenate([near] * len(places)), places.repeat(len(near), axis=0)
            points.append(closest_point(*pairs).reshape(len(places), -1, 3))
        return points


def _bounds(lows: Any, highs: Any) -> Any:
    """A column for each shape: its least x, y and z, and then minus its most."""
    return np.ascontiguousarray(np.hstack([lows, -highs]).T)


def _overlapping(bounds: Any, swept: Any) -> Any:
    return (bounds < swept).all(axis=0).nonzero()[0]

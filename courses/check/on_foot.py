"""What joins the search to a course: rails that set the body down, targets, and steep slopes."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from railgrind.common.compiled.records import Table
from railgrind.common.schema import Floats
from railgrind.controllers.air import air_turn_cap
from railgrind.courses.check.flight import RailSurface, Target
from railgrind.courses.check.level import STEERING
from railgrind.courses.check.moves import spots_at
from railgrind.courses.check.problem import Problem, as_position
from railgrind.courses.check.search import Search
from railgrind.courses.ground import cast_rays
from railgrind.rails.rail import SAMPLE_SPACING

_STEEPEST = math.cos(math.radians(85.0))  # the highest that `max_slope_deg` can be


class Reach:
    """The aim of getting to a rail or a goal."""

    def __init__(self, target: Target) -> None:
        self._points = target.centres
        self._tree = KDTree(self._points)
        self._within = math.hypot(target.search_radius, SAMPLE_SPACING / 2)  # paths are samples

    def remaining(self, spots: Table) -> Floats:
        return np.asarray(self._tree.query(spots["centre"])[0])

    def is_met(self, search: Search, spots: Table) -> bool:
        if len(self.arrivals(search, spots)):
            return True
        apart, nearest = self._tree.query(spots["centre"])
        best = apart.argmin()[None]
        if apart[best] < search.least + 2 * search.coarse:
            search.add(search.run_toward(spots[best], self._points[nearest[best]]))
        return False

    def arrivals(self, search: Search, spots: Table) -> Table:
        """The ends of the jumps from `spots` that pass through the target."""
        drop = spots["centre"][:, 2].max() - self._points[:, 2].min()
        reach = search.level.legs.farthest(drop + self._within) + self._within
        apart = np.linalg.norm(np.clip(self._points, *_bounds(spots)) - self._points, axis=1)
        if not (near := apart < reach + max(drop, 0.0)).any():
            return spots[:0]
        ends = search.leap_at(spots, self._points[near], self._within, by_spot=True)
        return ends[ends["miss"] <= self._within]


def landings(search: Search, ride: RailSurface, stations: Floats | None = None) -> Iterator[Table]:
    """Where flights from a rail end: first those from its exits. `stations` are its samples'."""
    config = search.level.config
    for launches in map(list, (ride.exits(), ride.jumps())):
        if not launches:
            continue
        rows = np.repeat(np.arange(len(launches)), len(STEERING))
        feet, velocities = (np.array([each[k] for each in launches])[rows] for k in (0, 1))
        samples = np.array([each.sample for each in launches])[rows]
        wanted = np.array([each.wanted for each in launches])[rows]
        caps = [air_turn_cap(each.fastest, config.turning, config.jump) for each in launches]
        feet[:, 2] += config.physics.radius
        velocities[:, 2] -= config.physics.gravity * config.physics.dt / 2  # as Bullet integrates
        spots = spots_at(
            feet, config.physics.radius, 0.0 if stations is None else stations[samples]
        )
        yield search.fly(spots, velocities, wanted, np.outer(caps, STEERING).ravel())


def blame_slopes(failed: Search, whither: str) -> None:
    """Note the slope that bars the way, if the search would get there were slopes no walls."""
    level, terrain = failed.level, failed.terrain
    spots = failed.spots[failed.spots["met_wall"]]
    spans = spots["wall"] - spots["centre"]
    spans /= np.linalg.norm(spans, axis=1, keepdims=True)
    _, normals = cast_rays(terrain.ground, spots["centre"].copy(), spans, 2 * terrain.radius)
    on_a_face = np.einsum("ij,ij->i", normals, spans) < -0.99  # and not on an edge
    steep = on_a_face & (normals[:, 2] > _STEEPEST) & (normals[:, 2] < terrain.slope_cosine)
    if not steep.any():
        return
    spots, normals = spots[steep], normals[steep]
    spots["origin"] = np.arange(len(spots))
    climber = Search(level, terrain._replace(slope_cosine=_STEEPEST), failed.aim)
    gave_up, level.gave_up = level.gave_up, False  # the verdict stands, whatever this one finds
    if climber.succeeds_from([spots]) and not level.gave_up:
        row = climber.spots["origin"][failed.aim.remaining(climber.spots).argmin()]
        x, y, z = position = as_position(spots["wall"][row])
        message = (
            f"the way {whither} is too steep: {math.degrees(math.acos(normals[row, 2])):.1f}° at "
            f"({x:.1f}, {y:.1f}, {z:.1f}), and ground.max_slope_deg is "
            f"{level.config.ground.max_slope_deg:g}"
        )
        level.too_steep.append(Problem("too_steep", message, position))
    level.gave_up = gave_up


def _bounds(spots: Table) -> tuple[Floats, Floats]:
    return spots["centre"].min(axis=0), spots["centre"].max(axis=0)

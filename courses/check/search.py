"""The search for a way over ground of any shape, by running and jumping.

It spreads from spot to spot, the most promising first, and keeps one spot in each cell of a grid.
Cells are as small as the body beside walls and edges, and large in the open, so the cost follows
the length of the edges and not the area. Every move is swept, so a way that it finds is unbroken.
"""

import heapq
from collections.abc import Iterable
from typing import Protocol

import numpy as np
from scipy.spatial import KDTree

from railgrind.common.compiled.records import Table
from railgrind.common.schema import Floats, Mask
from railgrind.courses.check.leaps import best_leaps, launch
from railgrind.courses.check.level import Level
from railgrind.courses.check.moves import Terrain, fly, run, spots_at

_ANGLES = np.arange(8) * np.pi / 4
_COMPASS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES), np.zeros(8)])
_FINE, _TAKE_OFF, _COARSE = 1.2, 5.0, 8.0  # the cells' sizes, in radii; a coarse one may be larger
_LAYERS = 3  # cells are this much flatter than wide, to tell a ledge from the ground beside it
_LEAST_COARSE = 4.0  # m
_STRIDE = 1.5  # cells in one move, so that a diagonal one leaves its cell too
_CELLS_ACROSS = 64  # coarse ones, over the whole course
_SHARES = np.array([1.0, 0.4, 0.12])  # of the top speed, in the jumps from a wall or an edge
_BATCHES = 4, 512  # spots moved on from at once: while the search gains, and at the most
_AIM_EVERY = 4000  # spots
_PAIRS_PER_STEP = 100  # of spots and points that are weighed in the time of one step
_LEAST_STEPS = 200_000  # that a search gets, whatever the others have spent


class Aim(Protocol):
    def remaining(self, spots: Table) -> Floats:
        """Roughly the metres still to go from each spot."""

    def is_met(self, search: "Search", spots: Table) -> bool:
        """Whether it is reached at, or straight from, one of these new spots."""


class Search:
    def __init__(self, level: Level, terrain: Terrain, aim: Aim) -> None:
        self.level, self.terrain, self.aim = level, terrain, aim
        radius = terrain.radius
        extent = 0.0 if len(terrain.lane) else float((level.high - level.low)[:2].max())
        self.coarse = max(_COARSE * radius, extent / _CELLS_ACROSS, _LEAST_COARSE)
        self._fine, self._take_off = _FINE * radius, _TAKE_OFF * radius
        self._spots = spots_at(np.zeros((1024, 3)), radius)
        self._count = self._tried = self._aimed = 0  # spots: found, tried at the aim, and at rims
        self._queue: list[tuple[float, int, bool]] = []  # what remains, the spot, if it is fine
        self._seen: set[tuple[float, ...]] = set()
        self._open_rims: Floats | None = None
        self._steps = 0
        self._most_steps = max(level.steps_left, _LEAST_STEPS)
        self.least = np.inf  # m that remain from the best spot

    @property
    def spots(self) -> Table:
        return self._spots[: self._count]

    def succeeds_from(self, seeds: Iterable[Table]) -> bool:
        """Whether the aim is met, or may be: a search that runs out of steps proves nothing."""
        for spots in seeds:
            self.add(spots)
            batch = _BATCHES[0]
            while self._queue or self._aimed < self._count:
                least, new, self._tried = self.least, self.spots[self._tried :], self._count
                if len(new) and self.aim.is_met(self, new):
                    return True
                if self._steps > self._most_steps:
                    self.level.gave_up = True
                    return True
                if self._queue:
                    self._spread(batch)
                if not self._queue or self._count - self._aimed > _AIM_EVERY:
                    self._leap_at_rims()
                batch = _BATCHES[0] if self.least < least else min(2 * batch, _BATCHES[1])
        return False

    def add(self, spots: Table, fine: Mask | bool = True) -> None:
        """Take in those of `spots` that stand in a new cell, or are the best yet."""
        fine = np.broadcast_to(fine, len(spots))[spots["standing"]]
        spots = spots[spots["standing"]]
        if not len(spots):
            return
        plan, margin = spots["centre"][:, :2], 2 * self.coarse
        keep = self._unseen(spots, np.where(fine, self._fine, self.coarse))
        if not len(self.terrain.lane):  # the floor goes on for ever
            keep &= (
                np.clip(plan, self.level.low[:2] - margin, self.level.high[:2] + margin) == plan
            ).all(1)
        remaining = self.aim.remaining(spots)
        keep &= np.isfinite(remaining)
        if remaining.min() < self.least - self._fine / 20:
            keep[remaining.argmin()], self.least = True, remaining.min()
        first, self._count = self._count, self._count + int(keep.sum())
        if self._count > len(self._spots):
            self._spots = np.resize(self._spots, 2 * self._count)
        self._spots[first : self._count] = spots[keep]
        rows = range(first, self._count)
        for entry in zip(remaining[keep].tolist(), rows, fine[keep].tolist(), strict=True):
            heapq.heappush(self._queue, entry)

    def run_toward(self, spots: Table, points: Floats) -> Table:
        ends = spots.copy()
        run(self.terrain, ends, *_bearings(spots["centre"], points))
        return self._paid(ends)

    def leap_at(self, spots: Table, points: Floats, within: float, *, by_spot: bool) -> Table:
        """The ends of the likeliest jump from each spot, or else of that to each point."""
        legs = self.level.legs
        best, speeds = best_leaps(legs, spots, points, within, by_spot)
        self._spend(len(spots) * len(points) // _PAIRS_PER_STEP)
        some = best >= 0
        ends = spots[some] if by_spot else spots[best[some]]
        aims = points[best[some]] if by_spot else points[some]
        headings, _ = _bearings(ends["foot"] + legs.radius * ends["normal"], aims)
        speeds, wanted = speeds[some, 0], speeds[some, 1]
        return self.fly(ends, launch(ends, headings, speeds, legs), wanted, aims=aims)

    def fly(
        self,
        spots: Table,
        velocities: Floats,
        wanted: Floats,
        turns: Floats | None = None,
        aims: Floats | None = None,
    ) -> Table:
        turns = np.zeros(len(spots)) if turns is None else turns
        aims = np.full_like(velocities, np.inf) if aims is None else aims
        fly(self.terrain, spots, velocities, wanted, turns, aims)
        return self._paid(spots)

    def _spread(self, batch: int) -> None:
        """Run every way from the best spots, and jump on from wherever that is stopped."""
        taken = [heapq.heappop(self._queue) for _ in range(min(batch, len(self._queue)))]
        rows, fine = (np.repeat([entry[k] for entry in taken], len(_COMPASS)) for k in (1, 2))
        ends, headings = self._spots[rows], np.tile(_COMPASS, (len(taken), 1))
        run(self.terrain, ends, headings, _STRIDE * np.where(fine, self._fine, self.coarse))
        stopped = self._paid(ends)["met_wall"] | ends["met_edge"]
        beside = fine & np.repeat(stopped.reshape(len(taken), -1).any(axis=1), len(_COMPASS))
        self.add(ends, stopped | beside)

        # The jump onto a narrow ledge must not stand in for the jump off it.
        ways = (np.tile(_ANGLES, len(taken)) + 2 * np.pi * ends["met_edge"])[stopped]
        fresh = np.flatnonzero(stopped)[self._unseen(ends[stopped], self._take_off, ways)]
        rows, legs = np.repeat(fresh, len(_SHARES)), self.level.legs
        leaps, speeds = ends[rows], np.tile(_SHARES * legs.top_speed, len(fresh))
        self.add(self.fly(leaps, launch(leaps, headings[rows], speeds, legs), speeds))

    def _leap_at_rims(self) -> None:
        """Eight directions miss a small or a far landing, so each rim is aimed at as well."""
        new, self._aimed = self.spots[self._aimed :], self._count
        points = self.level.rims if self._open_rims is None else self._open_rims
        self._open_rims = points
        if not len(points) or not len(new):
            return
        legs, centres = self.level.legs, new["centre"]
        drop = centres[:, 2].max() - self.terrain.lowest
        reach = legs.farthest(drop)
        boxed = (points > centres.min(axis=0) - reach) & (points < centres.max(axis=0) + reach)
        near = np.flatnonzero(boxed.all(axis=1))
        apart, nearest = KDTree(centres).query(points[near], distance_upper_bound=2 * self.coarse)
        reached = apart < 1.5 * legs.radius
        self._open_rims = np.delete(points, near[reached], axis=0)
        close = np.isfinite(apart) & ~reached
        self.add(self.run_toward(new[nearest[close]], points[near[close]]))
        take_offs = new[new["met_edge"] | self._unseen(new, self._take_off, -1.0)]
        for part in np.array_split(take_offs, 2):  # the best jump may have a wall in its way
            self.add(self.leap_at(part, points[near[~reached]], legs.radius, by_spot=False))

    def _unseen(self, spots: Table, sizes: Floats | float, kinds: Floats | float = -2.0) -> Mask:
        """Which spots are the first of their kind in a cell of that size. They are remembered."""
        keys = np.empty((len(spots), 6))
        keys[:, :2], keys[:, 4], keys[:, 5] = spots["centre"][:, :2], sizes, kinds
        keys[:, 2] = _LAYERS * spots["foot"][:, 2]
        keys[:, 3] = spots["station"] / 8  # it only has to tell laps and branches apart
        keys[:, :4] = np.floor(keys[:, :4] / keys[:, 4:5] + 0.37)  # round numbers lie on no border
        seen, fresh = self._seen, np.zeros(len(spots), np.bool_)
        for row, key in enumerate(map(tuple, keys.tolist())):
            if key not in seen:
                seen.add(key)
                fresh[row] = True
        return fresh

    def _paid(self, spots: Table) -> Table:
        self._spend(int(spots["steps"].sum()) + 2 * len(spots))
        return spots

    def _spend(self, steps: int) -> None:
        self._steps += steps
        self.level.steps_left -= steps


def _bearings(origins: Floats, points: Floats) -> tuple[Floats, Floats]:
    """Level unit vectors from each origin to its point, and the level distances."""
    spans = (points - origins) * (1.0, 1.0, 0.0)
    lengths = np.linalg.norm(spans, axis=1)
    return spans / np.maximum(lengths, 1e-9)[:, None], lengths

"""What a play-tester would mark on the map: traps, and what it never got to."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from railgrind.agents.search.search import Search
from railgrind.common.compiled.vectors import UP
from railgrind.common.schema import Floats, Indices, Mask
from railgrind.courses.check.problem import Area, as_position
from railgrind.courses.course import ground_of
from railgrind.courses.ground import cast_rays
from railgrind.courses.navigation.graph import components

_ROUNDS = 4  # of play between two looks at what is left
_MOST_IDLE_LOOKS = 4
_SEEN_WITHIN = 2.5  # cells of a node that was reached
_LEAST_AREA = 4.0  # m²; less is the top of a post or a crumb of a mesh
_LEAST_NODES = 12  # in a patch that was entered; fewer were merely passed by
_COVERED = 0.9  # share of an area with something above it, from which it may be inside a solid
_MOST_LISTED = 100


@dataclass
class _Effort:
    """Play goes on while it leaves less to do, up to a last step."""

    search: Search
    last_step: int
    least: float = np.inf
    idle_looks: int = 0

    def plays_on(self, left: int) -> bool:
        self.idle_looks = 0 if left < self.least else self.idle_looks + 1
        self.least = min(self.least, left)
        if self.is_thorough or self.search.steps >= self.last_step:
            return False
        for _ in range(_ROUNDS):
            if self.search.steps < self.last_step:
                self.search.play_round()
        return True

    @property
    def is_thorough(self) -> bool:
        return self.least == 0 or self.idle_looks >= _MOST_IDLE_LOOKS


def find_unreached(search: Search, steps: int) -> list[Area]:
    """Make for whatever has not been reached. Gives the rails and the ground that still are not."""
    effort = _Effort(search, search.steps + steps)
    while True:
        ground, rails = _unseen_ground(search), np.flatnonzero(~search.rails["is_ridden"])
        search.graph.lead_to(np.append(np.flatnonzero(ground), _nodes_by(search, rails)))
        search.aim(haste=0.0, straying=0.6)
        if not effort.plays_on(int(ground.sum()) + len(rails)):
            break
    starts = [search.course.rails[rail].curve.positions[0] for rail in rails]
    missed = [Area(as_position(at), None, int(k)) for k, at in zip(rails, starts, strict=True)]
    is_entered = np.isin(search.graph.nodes["patch"], search.graph.nodes["patch"][search.reached])
    if not effort.is_thorough:  # the rest of a patch that was entered may only lack time
        ground &= ~is_entered
    groups = [
        rows
        for rows in _groups(search, ground)
        if _area(search, rows) >= _LEAST_AREA
        and (len(rows) >= _LEAST_NODES or not is_entered[rows].any())
    ]
    adjoins = search.graph.adjoins(search.reached)
    groups = [rows for rows in groups if adjoins[rows].any() or not _is_inside(search, rows)]
    return missed + _as_areas(search, groups)


def find_traps(search: Search, steps: int) -> list[Area]:
    """Try to get out of every place that was reached. Gives those from which no play did."""
    if search.course.circuit is not None:  # its nodes are stretches of the lap, not places
        return []
    graph, effort = search.graph, _Effort(search, search.steps + steps)
    while True:
        leads_out = search.archive.places["leads_out"].copy()
        stuck = search.reached & ~leads_out
        graph.lead_to(np.append(np.flatnonzero(leads_out), graph.goals))
        search.aim(haste=0.0, straying=0.4, seeks_ways_out=True)
        if not effort.plays_on(int(stuck.sum())):
            break
    if not effort.is_thorough:
        stuck &= np.isinf(graph.nodes["to_go"])
    rings = [index for index, rail in enumerate(search.course.rails) if rail.closed]
    # A body that an open rail or its own speed takes into a trap is not trapped before that.
    stuck &= (graph.nodes["rail"] < 0) | np.isin(graph.nodes["rail"], rings)
    return _as_areas(search, _groups(search, stuck & ~graph.is_a_step_from(leads_out)))


def _unseen_ground(search: Search) -> Mask:
    nodes, reached = search.graph.nodes, search.reached
    unseen = search.graph.is_ground & ~reached & (search.course.circuit is None)
    # A further dimension keeps the patches apart.
    places = np.column_stack([nodes["centre"], nodes["patch"] * 1e3 * search.graph.cell])
    apart = KDTree(places[reached]).query(places[unseen], 1, 0, 2, _SEEN_WITHIN * search.graph.cell)
    unseen[unseen] = np.isinf(apart[0])
    return np.asarray(unseen)


def _nodes_by(search: Search, rails: Indices) -> Indices:
    """Their own nodes, or on a circuit those of the lap that are nearest to their starts."""
    nodes = search.graph.nodes
    if search.course.circuit is None or not len(rails):
        return np.flatnonzero(np.isin(nodes["rail"], rails))
    starts = [search.course.rails[rail].curve.positions[0] for rail in rails]
    return np.asarray(KDTree(nodes["centre"]).query(starts)[1])


def _groups(search: Search, chosen: Mask) -> list[Indices]:
    """The chosen nodes as they lie together, the most first."""
    rows = np.flatnonzero(chosen)
    tree = KDTree(search.graph.nodes["centre"][rows])
    pairs = tree.query_pairs(_SEEN_WITHIN * search.graph.cell, output_type="ndarray")
    labels = components(pairs, len(rows))
    largest = np.argsort(-np.bincount(labels), kind="stable")
    return [rows[labels == label] for label in largest[:_MOST_LISTED]]


def _area(search: Search, rows: Indices) -> float:
    return len(rows) * search.graph.cell**2


def _is_inside(search: Search, rows: Indices) -> bool:
    """Both sides of a triangle are solid, so the inside of a closed mesh has floors too."""
    centres = search.graph.nodes["centre"][rows]
    above = cast_rays(ground_of(search.course), centres, np.tile(UP, (len(rows), 1)), np.inf)[0]
    return bool(search.course.meshes) and np.isfinite(above).mean() > _COVERED


def _as_areas(search: Search, groups: list[Indices]) -> list[Area]:
    centres = search.graph.nodes["centre"]
    return [Area(as_position(_middle(centres[rows])), _area(search, rows), None) for rows in groups]


def _middle(points: Floats) -> Floats:
    return np.asarray(points[np.linalg.norm(points - points.mean(axis=0), axis=1).argmin()])

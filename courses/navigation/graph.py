"""The graph itself, and the ways through it."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

from railgrind.common.compiled.boxtree import build_tree, spatial_order
from railgrind.common.compiled.records import Table, as_table, layout
from railgrind.common.compiled.vectors import Vector
from railgrind.common.schema import Floats, Indices, Mask
from railgrind.config import Config
from railgrind.courses.circuits.track import Track
from railgrind.courses.course import Course, Finish
from railgrind.courses.navigation.links import SECTORS, are_walks, find_leaps
from railgrind.courses.navigation.nodes import (
    MOST_NODES,
    Onward,
    ground_nodes,
    rail_nodes,
    standing_at,
)
from railgrind.courses.shapes import solids_of

_NEIGHBOURS = 1.8  # cells
_NEAR_AN_EDGE = 1.5  # times the cost of a walk in the open, so that ways keep clear of edges
_UNKNOWN = 5.0  # times the cost of a run, for a stretch over which no way is seen
_NOWHERE = 1e9  # m
_BEHIND = 30.0  # m behind the start of a lap that a run-up may begin


class LevelGraph:
    """The nodes on the ground come first, then those of rails, the finish, and some spare ones.

    A search puts those where a body stands far from any node, as in a pit with steep sides.
    """

    def __init__(
        self, nodes: Table, cell: float, steps: Floats, leaps: Floats, spare_count: int
    ) -> None:
        """Each row of `steps` and of `leaps` is a source, a target and the seconds between them."""
        spares = np.repeat(nodes[:1], spare_count)
        spares["centre"], spares["tangent"], spares["rail"], spares["patch"] = _NOWHERE, 0, -1, -1
        spares["is_open"] = False
        self.nodes, self.first_spare = (
            np.concatenate([nodes, spares], dtype=nodes.dtype),
            len(nodes),
        )
        self.cell, self.is_ground = cell, (self.nodes["rail"] < 0) & (self.nodes["patch"] >= 0)
        links = np.concatenate([steps, leaps])
        self._keys, firsts = np.unique(self._key(*links[:, :2].T.astype(int)), return_index=True)
        self.links, self.is_leap = links[firsts], firsts >= len(steps)
        self.order, self.tree = _index(self.nodes["centre"][self.is_ground])
        self.goals: Indices = np.zeros(0, np.intp)

    def lead_to(self, goals: Indices, *, at_any_cost: bool = False) -> None:
        ways = self.ways_to(goals, at_any_cost=at_any_cost)
        for name in ways.dtype.names or ():
            self.nodes[name] = ways[name]

    def ways_to(self, goals: Indices, *, at_any_cost: bool = False) -> Table:
        """Each node's way on. `at_any_cost`, one that has none makes for one that has."""
        nodes, (to_go, onward) = self.nodes, _shortest(self.links, len(self.nodes), goals)
        is_used = nodes["centre"][:, 0] != _NOWHERE
        lost, found = np.flatnonzero(np.isinf(to_go) & is_used), np.flatnonzero(np.isfinite(to_go))
        if at_any_cost and len(lost) and len(found):
            # Uncompacted, it is several times quicker to query from far off a level floor.
            tree = KDTree(nodes["centre"][found], compact_nodes=False, balanced_tree=False)
            apart, nearest = tree.query(nodes["centre"][lost])
            seconds = _UNKNOWN * (apart / nodes["speed"][lost] + 1.0)
            links = np.concatenate([self.links, np.column_stack([lost, found[nearest], seconds])])
            to_go, onward = _shortest(links, len(nodes), goals)
        ways = np.empty(len(nodes), layout(Onward))
        ways["to_go"], ways["next"] = to_go, np.maximum(onward, -1)
        keys = self._key(np.arange(len(nodes)), onward)
        rows = self._keys.searchsorted(keys)  # the last is past every link
        is_step = np.append(np.where(self.is_leap, -1, self._keys), -1)[rows] == keys
        ways["leaps"] = (onward >= 0) & ~is_step
        return ways

    def rail_firsts(self, rails: int) -> Indices:
        """The first node of each of so many rails, and then the one after the last rail's."""
        counts = np.bincount(self.nodes["rail"][: self.first_spare] + 1, minlength=rails + 2)
        return counts.cumsum()[: rails + 1]

    def adjoins(self, chosen: Mask) -> Mask:
        """For each node, whether a link joins it to a `chosen` one, either way."""
        return _joined(self.links, chosen) | _joined(self.links[:, [1, 0]], chosen)

    def is_a_step_from(self, chosen: Mask) -> Mask:
        return _joined(self.links[~self.is_leap], chosen)

    def _key(self, sources: Indices, targets: Indices) -> Indices:
        return sources * len(self.nodes) + targets


def graph_of_level(
    course: Course, config: Config, start: Vector | None, finish: Finish | None, spares: int = 0
) -> LevelGraph:
    """The course's own start and finish play no part."""
    ends = [end for end in (start, finish and finish.position) if end]
    ground, configs = solids_of(course), as_table(config)
    (spots, cell), ways = ground_nodes(course, config, ends), rail_nodes(course, config)
    pairs = KDTree(spots["centre"] * (1, 1, 0.6)).query_pairs(
        _NEIGHBOURS * cell, output_type="ndarray"
    )
    pairs = pairs[are_walks(ground, spots["centre"].copy(), pairs, configs)]
    pairs = np.concatenate([pairs, pairs[:, ::-1]])
    spots["patch"] = components(pairs, len(spots))
    # Without a goal it is out of the way, and keeps the graph from being empty.
    end = standing_at(np.array([finish.position if finish else (_NOWHERE,) * 3]), config)
    end["catch"], end["may_leave"] = finish.radius if finish else 0.0, False
    end["rail"] = len(course.rails)
    for patch, way in enumerate([*ways, end], spots["patch"].max(initial=-1) + 1):
        way["patch"] = patch
    nodes = np.concatenate([spots, *ways, end], dtype=spots.dtype)
    closed = _closed_sectors(nodes["centre"], pairs)
    nodes["is_open"] = ~closed.any(axis=1)
    walks = _timed(nodes, pairs)
    walks[:, 2] *= np.where(nodes["is_open"][pairs[:, 1]], 1.0, _NEAR_AN_EDGE)
    steps, first = [walks], len(spots)
    for way in ways:
        rows = np.arange(first, first := first + len(way))
        rows = np.append(rows, rows[: course.rails[way["rail"][0]].closed])
        steps.append(_timed(nodes, np.column_stack([rows[:-1], rows[1:]])))
    if finish:
        apart = np.linalg.norm(nodes["centre"][:-1] - finish.position, axis=1)
        within = np.flatnonzero(apart <= finish.radius)
        steps.append(_timed(nodes, np.column_stack([within, within * 0 + len(nodes) - 1])))
    near = nodes if finish else nodes[:-1]
    leaps = find_leaps(ground, near, *_index(near["centre"]), closed, configs)
    graph = LevelGraph(nodes, cell, np.concatenate(steps), leaps, spares)
    graph.goals = np.arange(len(near) - bool(finish), len(near))
    return graph


def graph_of_lap(
    track: Track, start: float, config: Config, finish: Finish | None
) -> tuple[LevelGraph, int]:
    """The centre line, unrolled from the station `start`, and the node that is there.

    It is as long as a lap, or with a finish, a lap either way.
    """
    spacing = max(track.spacing, 2 * track.length / MOST_NODES)
    behind = int((track.length if finish else _BEHIND) / spacing)
    stations = start + spacing * np.arange(-behind, track.length / spacing + 2)
    line = [np.interp(stations % track.length, track.stations, c) for c in track.centre_line.T]
    nodes = standing_at(np.column_stack(line) + np.array([0, 0, config.physics.radius]), config)
    pairs = np.column_stack([np.arange(len(nodes) - 1), np.arange(1, len(nodes))])
    steps = _timed(nodes, np.concatenate([pairs, pairs[:, ::-1]]))
    graph = LevelGraph(nodes, spacing, steps, np.zeros((0, 3)), 0)
    graph.goals = np.array([len(nodes) - 1])
    if finish:
        apart = np.linalg.norm(nodes["centre"] - finish.position, axis=1)
        graph.goals = np.array([apart[:behind].argmin(), behind + apart[behind:].argmin()])
    return graph, behind


def _joined(links: Floats, chosen: Mask) -> Mask:
    """Whether each node has a link to a chosen one."""
    sources, targets = links[:, :2].T.astype(int)
    return np.bincount(sources[chosen[targets]], minlength=len(chosen)) > 0


def _spans(centres: Floats, pairs: Indices) -> Floats:
    return centres.take(pairs[:, 1], axis=0) - centres.take(pairs[:, 0], axis=0)


def _timed(nodes: Table, pairs: Indices) -> Floats:
    spans = _spans(nodes["centre"], pairs)
    metres = np.sqrt(np.einsum("ij,ij->i", spans, spans))
    return np.column_stack([pairs, metres / nodes["speed"][pairs[:, 0]] + 1e-6])


def _closed_sectors(centres: Floats, pairs: Indices) -> Mask:
    """A walk opens the two sectors that it lies between, unless it is well within one."""
    spans = _spans(centres, pairs)
    sectors = np.arctan2(spans[:, 1], spans[:, 0]) / (2 * np.pi) * SECTORS
    closed = np.ones((len(centres), SECTORS), bool)
    for slack in (-0.3, 0.3):
        closed[pairs[:, 0], np.round(sectors + slack).astype(int) % SECTORS] = False
    return closed


def _index(centres: Floats) -> tuple[Indices, Floats]:
    order = spatial_order(centres.copy())
    return order, build_tree(centres[order], centres[order], np.zeros(len(order)))


def components(pairs: Indices, count: int) -> Indices:
    matrix = csr_array((np.ones(len(pairs)), tuple(pairs.T.astype(np.int32))), (count, count))
    return np.asarray(connected_components(matrix, directed=False)[1])


def _shortest(links: Floats, count: int, goals: Indices) -> tuple[Floats, Indices]:
    """The seconds from each node to the nearest goal, and the node that it goes on to."""
    if not len(goals):
        return np.full(count, np.inf), np.full(count, -1)
    sources, targets = links[:, :2].T.astype(np.int32)
    backward = csr_array((links[:, 2], (targets, sources)), (count, count))
    to_go, onward, _ = dijkstra(backward, indices=goals, return_predecessors=True, min_only=True)
    return to_go, onward

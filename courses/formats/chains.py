"""Joining loose edges into lines."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

Chain = tuple[list[int], bool]  # its vertices, and whether it is closed


def walk(neighbours: dict[int, tuple[int, ...]]) -> Iterator[Chain]:
    """Open chains from their lower-numbered end, then rings from their lowest vertex."""
    seen: set[int] = set()
    for start in sorted(neighbours, key=lambda vertex: (len(neighbours[vertex]), vertex)):
        chain, onward = [], [] if start in seen else [start]
        while onward:
            chain.append(min(onward))
            seen.add(chain[-1])
            onward = [vertex for vertex in neighbours[chain[-1]] if vertex not in seen]
        if chain:
            yield chain, len(neighbours[start]) == 2


def chain_segments(segments: NDArray[np.intp], places: NDArray[np.int64]) -> list[Chain]:
    """The lines that pairs of vertices make up, in the order of the vertices.

    Vertices with the same number in `places` coincide. A line runs on through a vertex that two
    segments share, or a place where just two end. It stops where it branches.
    """
    ends = places[segments]
    first = np.unique(ends.min(axis=1) << 32 | ends.max(axis=1), return_index=True)[1]
    vertices = segments[first[ends[first, 0] != ends[first, 1]]].ravel()
    joints = np.where(
        np.bincount(vertices)[vertices] == 2, vertices, len(places) + places[vertices]
    )
    # Each end of a segment gets a number, in the vertices' order. Two that are joined share one.
    order = np.argsort(vertices, kind="stable")
    numbers = np.argsort(order)
    lowest = np.full(2 * len(places), len(vertices))
    np.minimum.at(lowest, joints, numbers)
    numbers = np.where(np.bincount(joints)[joints] == 2, lowest[joints], numbers)
    neighbours: dict[int, tuple[int, ...]] = defaultdict(tuple)
    for a, b in zip(numbers[::2].tolist(), numbers[1::2].tolist(), strict=True):
        neighbours[a] += (b,)
        neighbours[b] += (a,)
    chains = sorted(walk(neighbours), key=lambda chain: min(chain[0]))
    return [(vertices[order[chain]].tolist(), closed) for chain, closed in chains]

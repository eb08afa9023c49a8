"""The way through a course, and where on it a point is.

A route is a row of cross-sections. The space between two neighbours is a cell, and a point's
station is its distance along the route. Following a point from cell to cell, instead of looking
for the nearest one, keeps it on its own branch where the route crosses itself.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from railgrind.common.compiled.boxtree import BoxTree, next_near
from railgrind.common.compiled.kernels import law
from railgrind.common.compiled.records import Array3, Record, Table, layout
from railgrind.common.compiled.vectors import (
    Vector,
    clamp,
    dot,
    load,
    mix,
    norm,
    subtract,
    unit,
    wrap,
)
from railgrind.common.schema import Floats

_EDGE_TOLERANCE = 0.05  # m
_LONGEST_WALK = 64  # cells in one tick; far more than any speed covers


class Section(Record):
    position: Array3
    tangent: Array3
    station: float  # m
    heading: float  # rad, not wrapped
    left: float  # m to the edge; 0 on a route of rails
    right: float


Stretch = tuple[ArrayLike, ArrayLike, ArrayLike]  # the positions, tangents and stations of sections


def route_along(stretches: Sequence[Stretch]) -> Table:
    """An open route with no width."""
    positions, tangents, stations = map(np.concatenate, zip(*stretches, strict=True))
    route = np.zeros(len(stations), layout(Section))
    route["position"], route["tangent"], route["station"] = positions, tangents, stations
    return route


def straight_to(end: Floats, start: Floats, station: float, tangent: Floats) -> Stretch:
    """The section at `end` of a route that was at `start` at `station`, and ran along `tangent`."""
    apart = math.dist(end, start)
    return [end], [(end - start) / apart if apart else tangent], [station + apart]


@law
def _ahead_of(section: Section, point: Vector) -> float:
    return dot(subtract(point, load(section.position)), load(section.tangent))


@law
def cell_fraction(route: Table, cell: int, point: Vector) -> float:
    """How far `point` is from the cell's first cross-section to its second, from 0 to 1."""
    past, short = _ahead_of(route[cell], point), -_ahead_of(route[cell + 1], point)
    return clamp(past / (past + short), 0.0, 1.0) if past + short != 0.0 else 0.0


@law
def station_in(route: Table, cell: int, point: Vector) -> float:
    start: float = route[cell].station
    end: float = route[cell + 1].station
    return start + cell_fraction(route, cell, point) * (end - start)


@law
def walk(route: Table, closed: bool, cell: int, point: Vector) -> int:
    """The cell that holds `point`, reached through the neighbours of `cell`."""
    cells = len(route) - 1
    for _ in range(_LONGEST_WALK):
        if _ahead_of(route[cell + 1], point) >= 0.0 and (closed or cell + 1 < cells):
            cell = (cell + 1) % cells
        elif _ahead_of(route[cell], point) < 0.0 and (closed or cell > 0):
            cell = (cell - 1) % cells
        else:
            break
    return cell


@law
def cell_at(route: Table, station: float) -> tuple[int, float]:
    """The cell at a station, and the fraction of the way through it."""
    low, high = 0, len(route) - 1
    # A circuit's cells are even, which spares it the search and its cache misses.
    guess = int(clamp(station / max(route[high].station, 1e-12) * high, 0.0, high - 1.0))
    if route[guess].station <= station < route[guess + 1].station:
        low, high = guess, guess + 1
    while high - low > 1:
        middle = (low + high) // 2
        if route[middle].station <= station:
            low = middle
        else:
            high = middle
    span = route[high].station - route[low].station
    return low, clamp((station - route[low].station) / max(span, 1e-12), 0.0, 1.0)


@law
def lap_cell_at(route: Table, station: float) -> tuple[int, int, float]:
    """On a circuit, whose cells are even: the whole laps to a station, its cell and fraction."""
    cells = len(route) - 1
    place: float = station / route[cells].station * cells
    whole = math.floor(place)
    laps, cell = (0, whole) if 0 <= whole < cells else divmod(whole, cells)  # which is slow
    return laps, cell, place - whole


@law
def section_at(route: Table, cell: int, fraction: float) -> tuple[Vector, Vector, float, float]:
    """The centre, the tangent and the distances to the left and right edges, part way in a cell."""
    a: Section = route[cell]
    b: Section = route[cell + 1]
    return (
        mix(load(a.position), load(b.position), fraction),
        unit(mix(load(a.tangent), load(b.tangent), fraction)),
        a.left + (b.left - a.left) * fraction,
        a.right + (b.right - a.right) * fraction,
    )


@law
def edge_distances(route: Table, cell: int, point: Vector) -> tuple[float, float]:
    """Metres from `point` to the cell's left and right edges; negative beyond one."""
    centre, tangent, left, right = section_at(route, cell, cell_fraction(route, cell, point))
    offset = dot(subtract(point, centre), (-tangent[1], tangent[0], 0.0))
    return left - offset, right + offset


@law
def _holds(route: Table, cell: int, point: Vector) -> bool:
    # Inside a fold the two cross-sections have changed places, hence the product.
    between = _ahead_of(route[cell], point) * _ahead_of(route[cell + 1], point) <= 0.0
    return between and min(edge_distances(route, cell, point)) >= -_EDGE_TOLERANCE


@law
def circuit_cell(route: Table, tree: BoxTree, cell: int, point: Vector) -> int:
    """The cell of a circuit under `point` that is nearest to `cell` along the lap, or -1."""
    walked = walk(route, True, cell, point)
    if _holds(route, walked, point):
        return walked
    cells, below = len(route) - 1, (point[0], point[1], 0.0)
    best, least = -1, math.inf
    candidate = next_near(tree, cells, -1, below, _EDGE_TOLERANCE)
    while candidate >= 0:
        apart = abs(wrap(float(candidate - cell), float(cells)))
        if apart < least and _holds(route, candidate, point):
            best, least = candidate, apart
        candidate = next_near(tree, cells, candidate, below, _EDGE_TOLERANCE)
    return best


@law
def nearest_cell(route: Table, point: Vector, facing: Vector) -> int:
    """The cell to begin in. Where two branches cross, facing decides."""
    best, least = 0, math.inf
    for cell in range(len(route) - 1):
        section: Section = route[cell]
        cost = norm(subtract(point, load(section.position))) - dot(facing, load(section.tangent))
        if cost < least:
            best, least = cell, cost
    return best

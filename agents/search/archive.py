"""The saved bodies that a search goes on from, and the steps that led to each.

A *cell* is a node of the level's graph with a rough heading and speed. It keeps the body that got
there first. The steps form a tree, whose root is the start.
"""

import math
from typing import Annotated, NamedTuple

import numpy as np

from railgrind.common.compiled.kernels import borrowing_kernel, law
from railgrind.common.compiled.records import Array3, Record, RowsOf, Table, layout
from railgrind.common.schema import Floats
from railgrind.sim.body import Body, speed_of

VARIANTS = 64  # of a node
_MOST_CELLS = 60_000  # more than there are nodes
_MOST_STEPS = 1_000_000
_TRIED, _STALE = 2, 24  # picks, after which a cell takes a faster body, and then any
_PASSING = 0.05  # of a try, that a body counts for which only passes a node


class TakenStep(Record):
    parent: int  # the step before, or -1
    action: Array3
    node: int  # at which it ended; -1 in the air
    leads_out: bool


class Trail(Record):
    """How a body came to be where it is."""

    step: int  # the last one, or -1
    rail: int  # the last one that it rode, or -1
    crossing: int  # how it has gone on from that


class Cell(Record):
    node: int
    variant: int
    picks: int
    trail: Trail


class Place(Record):
    """What is known of a node."""

    row: int  # among those that were reached, from 1; or 0
    first: int  # the cell that got there soonest
    ticks: int  # that it took
    tries: float
    leads_out: bool  # to the finish, back to the start, or into the void


class Reached(Record):
    """A node as a pick weighs it. These rows lie close together, since each pick reads them all."""

    node: int
    promise: float  # s; less is better
    wear: float  # the logarithm of its tries


class Counts(Record):
    cells: int
    steps: int
    reached: int
    eviction: int  # the cell to be given up next, once they are all in use


class Archive(NamedTuple):
    counts: Annotated[Table, RowsOf(Counts)]  # one row
    bodies: Annotated[Table, RowsOf(Body)]  # one for each cell
    cells: Annotated[Table, RowsOf(Cell)]
    steps: Annotated[Table, RowsOf(TakenStep)]
    places: Annotated[Table, RowsOf(Place)]  # by node
    reached: Annotated[Table, RowsOf(Reached)]
    cell_of: Annotated[Floats, RowsOf(VARIANTS)]  # by node: each variant's cell, from 1; or 0


def empty_archive(nodes: int) -> Archive:
    """Its memory is only taken up as it fills."""
    cells = min(max(_MOST_CELLS, 3 * nodes // 2), VARIANTS * nodes)
    sizes = {
        Counts: 1,
        Body: cells,
        Cell: cells,
        TakenStep: _MOST_STEPS,
        Place: nodes,
        Reached: nodes,
    }
    counts, bodies, *others = (np.zeros(size, layout(kind)) for kind, size in sizes.items())
    return Archive(counts, bodies, *others, cell_of=np.zeros((nodes, VARIANTS)))  # type: ignore[misc]


@law
def offer(archive: Archive, body: Body, trail: Trail, node: int, variant: int) -> bool:
    """Keep the body if its cell is empty, or holds a worse one. Returns whether it was."""
    counts: Counts = archive.counts[0]
    place: Place = archive.places[node]
    row = int(archive.cell_of[node, variant]) - 1
    is_new_place = place.row == 0
    if is_new_place:
        archive.reached[counts.reached].node = node
        counts.reached = place.row = counts.reached + 1
    add_tries(archive, node, _PASSING)
    if row >= 0 and not _is_better(body, archive.bodies[row], archive.cells[row].picks):
        return False
    if row < 0:
        row = _free_cell(archive)
        archive.cell_of[node, variant] = row + 1
    cell: Cell = archive.cells[row]
    archive.bodies[row], cell.node, cell.variant, cell.picks = body, node, variant, 0
    copy_trail(cell.trail, trail)
    if is_new_place or body.tick < place.ticks:
        place.first, place.ticks = row, body.tick
    return True


@law
def _is_better(body: Body, held: Body, picks: int) -> bool:
    """The soonest body may be a hopeless one. Once it has been tried, speed is worth more."""
    if picks < _TRIED:
        return body.tick < held.tick and speed_of(body) > 0.9 * speed_of(held) - 0.1
    return picks >= _STALE or speed_of(body) > speed_of(held)


@law
def copy_trail(copy: Trail, trail: Trail) -> None:
    copy.step, copy.rail, copy.crossing = trail.step, trail.rail, trail.crossing


@law
def add_tries(archive: Archive, node: int, tries: float) -> None:
    place: Place = archive.places[node]
    place.tries += tries
    archive.reached[place.row - 1].wear = math.log1p(place.tries)


@law
def _free_cell(archive: Archive) -> int:
    """A new one, or else the oldest that is not the first of its node."""
    counts: Counts = archive.counts[0]
    if counts.cells < len(archive.cells):
        counts.cells += 1
        return counts.cells - 1
    while True:
        row, counts.eviction = counts.eviction, (counts.eviction + 1) % len(archive.cells)
        cell: Cell = archive.cells[row]
        if archive.places[cell.node].first != row:
            archive.cell_of[cell.node, cell.variant] = 0
            return row


@law
def note_way_out(archive: Archive, last: int) -> None:
    """Every place on the way to this step leads out too."""
    while last >= 0 and not archive.steps[last].leads_out:
        step: TakenStep = archive.steps[last]
        if step.node >= 0:
            archive.places[step.node].leads_out = True
        step.leads_out, last = True, step.parent


def actions_to(archive: Archive, last: int) -> Floats:
    rows, parents = [], archive.steps["parent"]
    while last >= 0:
        rows.append(last)
        last = parents[last]
    return np.asarray(archive.steps["action"][rows[::-1]])


def forget_dead_ends(archive: Archive, trails: Table) -> None:
    """Make room, by dropping the steps that lead to no cell and to none of the `trails`."""
    (counts,) = archive.counts
    holders = archive.cells["trail"]["step"][: counts["cells"]], trails["step"]
    steps, is_kept = archive.steps[: counts["steps"]], np.zeros(counts["steps"] + 1, bool)
    is_kept[np.concatenate(holders)] = True
    _keep_ancestors(steps, is_kept)
    renumbered = np.append(is_kept[:-1].cumsum() - 1, -1)
    kept = steps[is_kept[:-1]]
    kept["parent"] = renumbered[kept["parent"]]
    archive.steps[: len(kept)], counts["steps"] = kept, len(kept)
    for holder in holders:
        holder[:] = renumbered[holder]


@borrowing_kernel
def _keep_ancestors(steps: Table, is_kept: np.ndarray) -> None:
    for row in range(len(steps) - 1, -1, -1):
        is_kept[steps[row].parent] |= is_kept[row]

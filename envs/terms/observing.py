"""One kernel for any choice of built-in observations, in any order."""

from collections.abc import Sequence
from itertools import count

import numpy as np

from railgrind.common.compiled.kernels import kernel, law
from railgrind.common.compiled.records import Record, Table, layout
from railgrind.common.schema import Floats, Indices
from railgrind.envs.terms.blocks import Block, Observations
from railgrind.envs.terms.body import (
    write_body,
    write_camera,
    write_finish,
    write_grind,
    write_state,
)
from railgrind.envs.terms.conditions import write_conditions
from railgrind.envs.terms.maze import write_branches, write_compass, write_way
from railgrind.envs.terms.rails import write_gap, write_next_rail, write_route
from railgrind.envs.terms.rivals import write_rivals, write_standing
from railgrind.envs.terms.scoring import Scorecard
from railgrind.envs.terms.term import Compiled, Observation
from railgrind.envs.terms.terrain import write_grades, write_obstacles
from railgrind.envs.terms.track import write_track
from railgrind.sim.addresses import Addresses, geometry_at
from railgrind.sim.body import Body, field_of
from railgrind.sim.geometry import Geometry

_STRIDE = 64  # elements of scratch for each block; none is longer
_SCRATCH = (max(Block) + 1) * _STRIDE


class _Element(Record):
    source: int  # its place in the scratch; or for a user's term k, -1 - k
    low: float
    high: float


def blocks_of(terms: Sequence[Observation]) -> set[int]:
    return {term.function.number for term in terms if isinstance(term.function, Compiled)}


class Observer:
    def __init__(self, terms: Sequence[Observation]) -> None:
        self._blocks = sum(1 << number for number in blocks_of(terms))
        self._elements, users = np.zeros(len(terms), layout(_Element)), count()
        for row, term in enumerate(terms):
            if isinstance(term.function, Compiled):
                source = term.function.number * _STRIDE + term.function.offset
            else:
                source = -1 - next(users)
            self._elements[row] = (source, term.low, term.high)

    def write(
        self,
        bodies: Table,
        addresses: Addresses,
        cards: Table,
        users: Floats,
        rows: Indices,
        out: Observations,
    ) -> None:
        """Fill the first columns of `out`. `users` has a row for each of the users' terms."""
        _observe(bodies, addresses, cards, self._blocks, self._elements, users, rows, out)


@kernel
def _observe(
    bodies: Table,
    addresses: Addresses,
    cards: Table,
    blocks: int,
    elements: Table,
    users: Floats,
    rows: Indices,
    out: Observations,
) -> None:
    scratch = np.empty(_SCRATCH, np.float32)
    for row, i in enumerate(rows):
        _write_blocks(scratch, blocks, bodies[i], cards[i], geometry_at(addresses, i))
        if blocks >> Block.RIVALS.value & 1:
            write_rivals(scratch, Block.RIVALS.value * _STRIDE, bodies[i], field_of(bodies, i))
        if blocks >> Block.STANDING.value & 1:
            write_standing(scratch, Block.STANDING.value * _STRIDE, bodies[i], field_of(bodies, i))
        for k in range(len(elements)):
            element: _Element = elements[k]
            source = element.source
            value = scratch[source] if source >= 0 else users[-1 - source, i]
            out[row, k] = min(max(value, element.low), element.high)


@law
def _write_blocks(
    out: Observations, blocks: int, body: Body, card: Scorecard, geometry: Geometry
) -> None:
    """`blocks` has a bit for each one that is wanted."""
    if blocks >> Block.BODY.value & 1:
        write_body(out, Block.BODY.value * _STRIDE, body, geometry)
    if blocks >> Block.STATE.value & 1:
        write_state(out, Block.STATE.value * _STRIDE, body)
    if blocks >> Block.FINISH.value & 1:
        write_finish(out, Block.FINISH.value * _STRIDE, body, geometry)
    if blocks >> Block.GRIND.value & 1:
        write_grind(out, Block.GRIND.value * _STRIDE, body, geometry)
    if blocks >> Block.CAMERA.value & 1:
        write_camera(out, Block.CAMERA.value * _STRIDE, body)
    if blocks >> Block.TRACK.value & 1:
        write_track(out, Block.TRACK.value * _STRIDE, body, geometry)
    if blocks >> Block.NEXT_RAIL.value & 1:
        write_next_rail(out, Block.NEXT_RAIL.value * _STRIDE, body, geometry)
    if blocks >> Block.ROUTE.value & 1:
        write_route(out, Block.ROUTE.value * _STRIDE, body, geometry)
    if blocks >> Block.GAP.value & 1:
        write_gap(out, Block.GAP.value * _STRIDE, body, geometry)
    if blocks >> Block.COMPASS.value & 1:
        write_compass(out, Block.COMPASS.value * _STRIDE, body, geometry)
    if blocks >> Block.WAY.value & 1:
        write_way(out, Block.WAY.value * _STRIDE, body, geometry)
    if blocks >> Block.BRANCHES.value & 1:
        write_branches(out, Block.BRANCHES.value * _STRIDE, body, geometry)
    if blocks >> Block.GRADES.value & 1:
        write_grades(out, Block.GRADES.value * _STRIDE, body, geometry)
    if blocks >> Block.OBSTACLES.value & 1:
        write_obstacles(out, Block.OBSTACLES.value * _STRIDE, body, geometry)
    if blocks >> Block.CONDITIONS.value & 1:
        write_conditions(out, Block.CONDITIONS.value * _STRIDE, body, card)

"""A kernel for any choice of built-in observations, in any order."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import count

import numpy as np

from railgrind.common.compiled.kernels import borrowing_kernel, law
from railgrind.common.compiled.records import Record, Table, layout
from railgrind.common.compiled.switch import selection
from railgrind.common.schema import Floats, Indices
from railgrind.envs.terms.blocks import Block, Observations
from railgrind.envs.terms.body import (
    write_body,
    write_camera,
    write_finish,
    write_grind,
    write_state,
)
from railgrind.envs.terms.conditions import write_abilities, write_conditions
from railgrind.envs.terms.maze import write_branches, write_compass, write_way
from railgrind.envs.terms.rails import write_gap, write_next_rail, write_route
from railgrind.envs.terms.rivals import write_rivals, write_standing
from railgrind.envs.terms.scoring import Scorecard
from railgrind.envs.terms.surroundings import write_near_rails, write_scan
from railgrind.envs.terms.term import Compiled, Observation
from railgrind.envs.terms.terrain import write_grades, write_obstacles
from railgrind.envs.terms.track import write_track
from railgrind.envs.terms.way import write_goal, write_way_ahead
from railgrind.sim.addresses import Addresses, geometry_at
from railgrind.sim.body import Body, field_of
from railgrind.sim.geometry import Geometry

_STRIDE = 64  # elements of scratch for each block; none is longer


def _of_course(write: Callable[[Observations, int, Body, Geometry], None]) -> Callable[..., None]:
    return law(lambda n, out, body, geometry, card, field: write(out, n * _STRIDE, body, geometry))


def _of_body(write: Callable[[Observations, int, Body], None]) -> Callable[..., None]:
    return law(lambda n, out, body, geometry, card, field: write(out, n * _STRIDE, body))


def _of_card(write: Callable[[Observations, int, Body, Scorecard], None]) -> Callable[..., None]:
    return law(lambda n, out, body, geometry, card, field: write(out, n * _STRIDE, body, card))


def _of_field(write: Callable[[Observations, int, Body, Table], None]) -> Callable[..., None]:
    return law(lambda n, out, body, geometry, card, field: write(out, n * _STRIDE, body, field))


_write_blocks = selection(
    {
        Block.BODY: _of_course(write_body),
        Block.STATE: _of_body(write_state),
        Block.FINISH: _of_course(write_finish),
        Block.GRIND: _of_course(write_grind),
        Block.CAMERA: _of_body(write_camera),
        Block.TRACK: _of_course(write_track),
        Block.NEXT_RAIL: _of_course(write_next_rail),
        Block.ROUTE: _of_course(write_route),
        Block.GAP: _of_course(write_gap),
        Block.COMPASS: _of_course(write_compass),
        Block.WAY: _of_course(write_way),
        Block.BRANCHES: _of_course(write_branches),
        Block.GRADES: _of_course(write_grades),
        Block.OBSTACLES: _of_course(write_obstacles),
        Block.CONDITIONS: _of_card(write_conditions),
        Block.RIVALS: _of_field(write_rivals),
        Block.STANDING: _of_field(write_standing),
        Block.ABILITIES: _of_body(write_abilities),
        Block.GOAL: _of_course(write_goal),
        Block.WAY_AHEAD: _of_course(write_way_ahead),
        Block.SCAN: _of_course(write_scan),
        Block.NEAR_RAILS: _of_course(write_near_rails),
    }
)


class _Element(Record):
    source: int  # its place in the scratch; or for a user's term k, -1 - k
    low: float
    high: float


def blocks_of(terms: Sequence[Observation]) -> set[int]:
    return {term.function.number for term in terms if isinstance(term.function, Compiled)}


class Observer:
    def __init__(self, terms: Sequence[Observation]) -> None:
        self._kernel = _kernel_for(sum(1 << number for number in blocks_of(terms)))
        self._scratch = np.empty((max(Block) + 1) * _STRIDE, np.float32)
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
        self._kernel(bodies, addresses, cards, self._elements, users, rows, self._scratch, out)


@cache
def _kernel_for(blocks: int) -> Callable[..., None]:
    """`blocks` has a bit for each one that is wanted. A first start compiles only those."""

    def observe(
        bodies: Table,
        addresses: Addresses,
        cards: Table,
        elements: Table,
        users: Floats,
        rows: Indices,
        scratch: Observations,
        out: Observations,
    ) -> None:
        for row, i in enumerate(rows):
            geometry, field = geometry_at(addresses, i), field_of(bodies, i)
            _write_blocks(blocks, scratch, bodies[i], geometry, cards[i], field)
            for k in range(len(elements)):
                element: _Element = elements[k]
                source = element.source
                value = scratch[source] if source >= 0 else users[-1 - source, i]
                out[row, k] = min(max(value, element.low), element.high)

    return borrowing_kernel(observe, variant=f"{blocks:x}")

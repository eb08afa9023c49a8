"""Calling users' terms, and refusing what they should not give."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from railgrind.common.compiled.kernels import kernel
from railgrind.common.compiled.records import Table, copied
from railgrind.common.errors import InputError
from railgrind.common.schema import Floats, Mask
from railgrind.config import Config
from railgrind.envs.terms.term import Ending, Observation, Part, Term
from railgrind.envs.terms.view import Circumstances, Moment, StateView
from railgrind.sim.simulation import Simulation
from railgrind.sim.telemetry import take_readings


class UsersTerms:
    """The terms of a task that are not built in, and what they may look back on."""

    def __init__(
        self,
        terms: Sequence[Term],
        simulation: Simulation,
        actions: spaces.Space[Any],
        cards: Table,
        configs: Sequence[Config],
    ) -> None:
        """`terms` has the observations first. The caller keeps each body's `configs` up to date."""
        self.terms, self._simulation, size = terms, simulation, len(simulation.bodies)
        self._cards, self._configs = cards, configs
        self._observed = sum(isinstance(term, Observation) for term in terms)
        self._values = np.zeros((len(terms), size))
        self.scores = self._values[self._observed :]  # of the endings, the rewards and the costs
        shape = (size, *(actions.shape or ()))
        self._actions = np.zeros(shape, float if isinstance(actions, spaces.Box) else int)
        self._now: Moment | None = None  # None after a reset or a restore
        self._before = Moment(*map(np.zeros_like, self._look(self._actions))) if terms else None
        self._calls = _calls_of(terms)
        self._memories = {
            number: np.zeros((size, *np.shape(call.term.memory)))
            for number, call in enumerate(self._calls)
            if call.term.memory is not None
        }
        # An observation with a memory is called once at each moment, so its values are kept.
        self._remembers = np.array([t.memory is not None for t in terms[: self._observed]], bool)
        self._shown, self._is_new = np.zeros((size, self._observed)), np.ones(size, np.bool_)

    def moment(self) -> Moment:
        return self._now or self._look(self._actions.copy())

    def step(self, before: Moment, actions: Any, running: Mask) -> None:
        """Call every term after a step. If one is at fault, nothing here changes."""
        now = self._look(np.array(actions, self._actions.dtype).reshape(self._actions.shape))
        self._values, self._memories = self._call(len(self.terms), now, before, running)
        self.scores = self._values[self._observed :]
        self._now, self._before, self._actions = now, before, now.actions.copy()
        self._shown[:], self._is_new[:] = self._values[: self._observed].T, False

    def observations(self) -> Floats:
        """A row for each. They are called again only after a reset or a restore."""
        if self._now is None and self._observed and self._before is not None:
            now, before = self.moment(), Moment(*map(copied, self._before))
            fresh, is_new = now.readings["time"] == 0, self._is_new
            for old, new in zip(before, now, strict=True):  # at a start, a step ago is now
                old[fresh] = new[fresh]
            values, memories = self._call(self._observed, now, before, np.ones_like(fresh))
            np.copyto(self._shown, values.T, where=is_new[:, None] | ~self._remembers)
            for number, memory in memories.items():
                self._memories[number][is_new] = memory[is_new]
            self._values[: self._observed], self._now, is_new[:] = self._shown.T, now, False
        return self._values

    def clear(self, rows: slice) -> None:
        self._actions[rows], self._now, self._is_new[rows] = 0, None, True
        for number, memory in self._memories.items():
            memory[rows] = self._calls[number].term.memory

    def arrays(self) -> tuple[NDArray[Any], ...]:
        """What a snapshot must keep."""
        if self._before is None:
            return ()
        return self._actions, *self._before, self._shown, self._is_new, *self._memories.values()

    def detach(self) -> None:
        """Make `arrays` safe to write to: a term may have kept the state that it was shown."""
        self._before, self._now = self._before and Moment(*map(copied, self._before)), None

    def _look(self, actions: NDArray[Any]) -> Moment:
        return Moment(
            take_readings(self._simulation.bodies), copied(self._simulation.logs), actions
        )

    def _call(
        self, count: int, now: Moment, before: Moment, counted: Mask
    ) -> tuple[Floats, dict[int, Floats]]:
        """The values of the first `count` terms, 0 where not `counted`, and the memories after."""
        courses, levels = dict(self._simulation.courses), self._cards["level"].copy()
        state = StateView(now, before, Circumstances(levels, courses, tuple(self._configs)))
        memories = {number: memory.copy() for number, memory in self._memories.items()}
        rows = np.empty((count, len(counted)))
        for number, (term, filled, places) in enumerate(self._calls):
            if filled[0] < count:
                arguments = [state, memories[number]] if number in memories else [state]
                values = _checked_values(term, arguments, counted)
                rows[filled] = values[places]
        return rows, memories


class _TermCall(NamedTuple):
    term: Term
    rows: list[int]  # that its values fill
    places: list[int]  # of those values in its vector


def _calls_of(terms: Sequence[Term]) -> list[_TermCall]:
    """One for each function: the elements of a vector share theirs."""
    calls: dict[int, _TermCall] = {}
    for row, term in enumerate(terms):
        whole, place = term.function if isinstance(term.function, Part) else (term, 0)
        call = calls.setdefault(id(whole), _TermCall(whole, [], []))
        call.rows.append(row)
        call.places.append(place)
    return list(calls.values())


def _checked_values(term: Any, arguments: list[Any], counted: Mask) -> Floats:
    """A row for each element."""
    try:
        given = np.asarray(term.function(*arguments))
    except Exception as error:
        raise InputError(f"{term} raised {type(error).__name__}: {error}") from error
    size = getattr(term, "size", None)
    shape = counted.shape if size is None else (len(counted), size)
    if given.shape != shape or given.dtype.kind not in "biuf":
        lacks_size = isinstance(term, Observation) and size is None and given.ndim == 2
        raise InputError(
            f"{term} must give {'one number' if size is None else f'{size} numbers'} for each env, "
            f"in shape {shape}; it gave {given.dtype} of shape {given.shape}"
            + "; a vector needs its size"
            * lacks_size
        )
    rows = np.array(given.reshape(len(counted), -1).T, np.float64, order="C")
    is_ending = isinstance(term, Ending)
    if (place := _first_fault(rows, counted, is_ending)) >= 0:
        wanted = "true or false" if is_ending else "finite numbers"
        raise InputError(f"{term} must give {wanted}, not {given.T.flat[place]}")
    return rows


@kernel
def _first_fault(rows: Floats, counted: Mask, is_ending: bool) -> int:
    """The flat index of a value that is unsound, or -1. Values that are not counted become 0."""
    for k in range(len(rows)):
        for env in range(len(counted)):
            value = rows[k, env] = rows[k, env] if counted[env] else 0.0
            if not math.isfinite(value) or (is_ending and value not in (0.0, 1.0)):
                return k * len(counted) + env
    return -1

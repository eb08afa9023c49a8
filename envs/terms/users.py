"""Calling users' terms, and refusing what they should not give."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from railgrind.common.compiled.kernels import kernel
from railgrind.common.compiled.records import copied
from railgrind.common.errors import InputError
from railgrind.common.schema import Floats, Mask
from railgrind.envs.terms.term import Ending, Observation, Term
from railgrind.envs.terms.view import Moment, StateView
from railgrind.sim.simulation import Simulation
from railgrind.sim.telemetry import take_readings


class UsersTerms:
    """The terms of a task that are not built in, and what they may look back on."""

    def __init__(
        self, terms: Sequence[Term], simulation: Simulation, actions: spaces.Space[Any]
    ) -> None:
        """`terms` has the observations first."""
        self.terms, self._simulation, size = terms, simulation, len(simulation.bodies)
        self._observed = sum(isinstance(term, Observation) for term in terms)
        self._values = np.zeros((len(terms), size))
        self.scores = self._values[self._observed :]  # of the endings and the rewards
        self._is_discrete = isinstance(actions, spaces.Discrete)
        shape = (size, *(actions.shape or ()))
        self._actions = np.zeros(shape, int if self._is_discrete else float)
        self._now: Moment | None = None  # None after a reset or a restore
        self._before = Moment(*map(np.zeros_like, self._look(self._actions))) if terms else None

    def moment(self) -> Moment:
        return self._now or self._look(self._actions.copy())

    def step(self, before: Moment, actions: Any, running: Mask) -> None:
        """Call every term after a step. If one is at fault, nothing here changes."""
        now = self._look(np.array(actions, self._actions.dtype).reshape(self._actions.shape))
        self._values = self._call_all(self.terms, now, before, running)
        self.scores = self._values[self._observed :]
        self._now, self._before, self._actions = now, before, now.actions.copy()

    def observations(self) -> Floats:
        """A row for each. They are called again only after a reset or a restore."""
        if self._now is None and self._observed and self._before is not None:
            now, before = self.moment(), Moment(*map(copied, self._before))
            fresh = now.readings["time"] == 0
            for old, new in zip(before, now, strict=True):  # at a start, a step ago is now
                old[fresh] = new[fresh]
            terms, everyone = self.terms[: self._observed], np.ones_like(fresh)
            self._values[: self._observed] = self._call_all(terms, now, before, everyone)
            self._now = now
        return self._values

    def clear(self, rows: slice) -> None:
        self._actions[rows], self._now = 0, None

    def arrays(self) -> tuple[NDArray[Any], ...]:
        """What a snapshot must keep."""
        return () if self._before is None else (self._actions, *self._before)

    def detach(self) -> None:
        """Make `arrays` safe to write to: a term may have kept the state that it was shown."""
        self._before, self._now = self._before and Moment(*map(copied, self._before)), None

    def _look(self, actions: NDArray[Any]) -> Moment:
        return Moment(
            take_readings(self._simulation.bodies), copied(self._simulation.logs), actions
        )

    def _call_all(
        self, terms: Sequence[Term], now: Moment, before: Moment, counted: Mask
    ) -> Floats:
        return _values_of(terms, StateView(now, before, dict(self._simulation.courses)), counted)


def _values_of(terms: Sequence[Term], state: StateView, counted: Mask) -> Floats:
    """A row for each term. It is 0 for the envs that are not `counted`."""
    rows = np.empty((len(terms), len(counted)))
    for k, term in enumerate(terms):
        values = _call(term, state)
        if values.shape != counted.shape or values.dtype.kind not in "biuf":
            raise InputError(
                f"{term} must give one number for each env, in shape {counted.shape}; "
                f"it gave {values.dtype} of shape {values.shape}"
            )
        rows[k] = values
        is_ending = isinstance(term, Ending)
        if (env := _first_fault(rows[k], counted, is_ending)) >= 0:
            wanted = "true or false" if is_ending else "finite numbers"
            raise InputError(f"{term} must give {wanted}, not {values[env]}")
    return rows


@kernel
def _first_fault(row: Floats, counted: Mask, is_ending: bool) -> int:
    """The env whose value is unsound, or -1. Values that are not counted become 0."""
    for env in range(len(row)):
        value = row[env] = row[env] if counted[env] else 0.0
        if not math.isfinite(value) or (is_ending and value not in (0.0, 1.0)):
            return env
    return -1


def _call(term: Any, state: StateView) -> NDArray[Any]:
    try:
        return np.asarray(term.function(state))
    except Exception as error:
        raise InputError(f"{term} raised {type(error).__name__}: {error}") from error

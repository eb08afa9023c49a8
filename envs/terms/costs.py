"""Adding up a task's costs, where they are not just the built-in one."""

from collections.abc import Sequence

import numpy as np

from railgrind.common.compiled.records import Table
from railgrind.common.schema import Floats
from railgrind.envs.terms.term import Compiled, Cost


class CostTotals:
    def __init__(self, terms: Sequence[Cost], size: int) -> None:
        self._names = [term.name for term in terms]
        self._weights = np.array([term.weight for term in terms])
        self._is_users = np.array([not isinstance(t.function, Compiled) for t in terms], np.bool_)
        self.totals = np.zeros((size, len(terms)))  # of each body's episode

    def add_step(self, results: Table, users_scores: Floats) -> None:
        """`results` has the step's wall hits as its cost, and the users' scores end in theirs."""
        amounts = np.repeat(results["cost"][:, None], len(self._names), axis=1)
        amounts[:, self._is_users] = users_scores[len(users_scores) - self._is_users.sum() :].T
        amounts *= self._weights
        self.totals += amounts
        results["cost"] = amounts.sum(axis=1)

    def totals_of(self, row: int) -> dict[str, float]:
        return dict(zip(self._names, self.totals[row].tolist(), strict=True))

"""Picking a run up from whatever is left of it, without losing its best policy.

A checkpoint is written before the policies that come from it, so they can be made again.
"""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from railgrind.agents.policy import Policy
from railgrind.agents.runs.folder import Run
from railgrind.agents.training.checkpoint import UnusableCheckpoint
from railgrind.agents.training.history import History, HistoryRow, is_better
from railgrind.agents.training.learner import Learner
from railgrind.common.errors import InputError
from railgrind.common.files.text import printable

_log = logging.getLogger("railgrind")

Validate = Callable[[Policy], HistoryRow]


class Recovered(NamedTuple):
    history: History
    best_policy: bytes | None  # the one that `history.best` describes


class _Best(NamedTuple):
    validation: HistoryRow
    policy: bytes | None


def recover(run: Run, learner: Learner, validate: Validate) -> Recovered:
    """Restore `learner` from the latest checkpoint, or else the best. Nothing is written."""
    best, faults = _Best({}, None), dict[str, UnusableCheckpoint]()
    history: History | None = None
    for name in ("best", "latest"):
        try:
            history = _restore(learner, run.checkpoint(name))
        except UnusableCheckpoint as fault:
            faults[name] = fault
        else:
            if name == "best":
                best = _Best(history.best, learner.export_as_restored())
    if history is None:
        if run.has_trained():
            raise InputError(
                f"{run.folder} cannot go on: {faults['latest']}, and {faults['best']}; "
                "put a checkpoint back, or start a new run in another folder"
            )
        return Recovered(History(), None)
    if "latest" in faults:
        _restore(learner, run.checkpoint("best"))  # the failed attempt may have changed it
        _tell(run, f"{faults['latest']}; going on from best.zip, at {learner.steps:,} steps")

    # Until the first validation, policy.onnx is only the latest policy.
    for path in (run.checkpoint_policy("best"), *([run.policy] if history.best else [])):
        best = _better_of(best, path, validate)
    if "best" in faults and best.policy is not None:
        _tell(run, f"{faults['best']}; the best policy itself is kept")
    elif "best" in faults and history.best:
        _tell(run, f"{faults['best']}, and so is its policy; the next validation takes its place")
    return Recovered(History(history.rows, best.validation), best.policy)


def _restore(learner: Learner, path: Path) -> History:
    notes = learner.restore(path)
    try:
        return History.of(notes)
    except ValueError:
        raise UnusableCheckpoint(f"{path.name} holds no history") from None


def _better_of(best: _Best, path: Path, validate: Validate) -> _Best:
    """A policy whose checkpoint is gone has to be validated again."""
    try:
        model = path.read_bytes()
        policy = Policy(model)
        steps = int(policy.facts["steps"])
        if steps == best.validation.get("steps"):
            return best
        validation = {"steps": steps, **validate(policy)}
    except (OSError, ValueError, KeyError):  # missing or damaged
        return best
    stands = best.validation and is_better(best.validation, validation)
    return best if stands else _Best(validation, model)


def _tell(run: Run, news: str) -> None:
    _log.warning("%s: %s", printable(str(run.folder)), news)

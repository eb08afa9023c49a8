"""A vector env's episodes, shared out among processes. It is called as `LocalEnvs` is."""

import os
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain, pairwise
from typing import Any

import numpy as np

from railgrind.common.errors import WorkerError
from railgrind.common.worker import Worker
from railgrind.envs.episodes import snapshots
from railgrind.envs.episodes.server import Server
from railgrind.envs.episodes.snapshots import Snapshot
from railgrind.envs.options import controls
from railgrind.envs.options.keywords import Keywords, with_levels
from railgrind.envs.options.opponents import Opponent
from railgrind.envs.parallel.local import Resets, StepResult, VectorKeywords
from railgrind.envs.parallel.packing import PackingEnvs, joined
from railgrind.envs.rendering import Image
from railgrind.envs.terms.blocks import Observations


class WorkerEnvs:
    """The calling process steps the first share while the workers step the others."""

    def __init__(self, given: VectorKeywords, size: int, processes: int) -> None:
        self._given, self._size, self._controls = given, size, given.keywords.controls
        self._action_shape = (size, *(controls.action_space(self._controls).shape or ()))
        self._firsts = [size * k // processes for k in range(processes)]
        self._rows = [slice(*ends) for ends in pairwise([*self._firsts, size])]
        self._own = PackingEnvs(given, self._rows[0].stop)
        self._workers: list[Worker] = []
        self._owner = os.getpid()
        self._loss = ""  # why there are no workers
        self._space = given.keywords.observation_space
        self._start_workers()

    def reset(self, resets: Resets) -> StepResult:
        self._start_workers()
        shares: list[dict[int, Any]] = [{} for _ in self._rows]
        for index, reset in resets.items():
            share, row = self._locate(index)
            shares[share][row] = reset
        return joined(
            self._call_all("packed_reset", [(share,) for share in shares]),
            self._firsts,
            self._space,
        )

    def step(self, actions: Any, server: Server, prepare_courses: bool) -> StepResult:
        self.require_reset()
        checked = controls.as_numbers(actions, self._controls, self._action_shape)
        controls.refuse_if_not_finite(checked)  # a share would do so only after others had stepped
        numbers = np.asarray(actions, np.float64)
        terms = (int(server.rules), server.penalty, server.max_violations, prepare_courses)
        shares = [(numbers[rows].tobytes(), *terms) for rows in self._rows]
        return joined(self._call_all("packed_step", shares), self._firsts, self._space)

    def ended(self) -> list[int]:
        self.require_reset()
        shares = zip(self._rows, self._call_all("ended"), strict=True)
        return [rows.start + row for rows, ended in shares for row in ended]

    def ask(self, index: int, what: str) -> Any:
        self.require_reset()
        share, row = self._locate(index)
        if share == 0:
            return self._own.ask(row, what)
        with self._exchange():
            return self._workers[share - 1].call("ask", row, what)

    def oppose(self, opponents: tuple[Opponent, ...]) -> None:
        self._change(self._given.keywords._replace(opponents=opponents), "oppose", opponents)

    def set_levels(self, changes: Mapping[str, Any]) -> None:
        self._change(with_levels(self._given.keywords, changes), "set_levels", changes)

    def _change(self, keywords: Keywords, method: str, argument: object) -> None:
        self._require_usable()
        self._given = self._given._replace(keywords=keywords)  # for workers that start later
        if self._workers:
            self._call_all(method, [(argument,)] * len(self._rows))
        else:
            getattr(self._own, method)(argument)

    def snapshot(self) -> Snapshot:
        self.require_reset()
        return snapshots.joined(self._call_all("snapshot"))

    def restore(self, snapshot: Snapshot) -> Observations:
        snapshots.check_fit(snapshot, snapshots.fit_of(self._given.keywords), self._size)
        self._start_workers()
        everyone, is_one = range(self._size), len(snapshot.episodes) == 1
        parts = [(snapshot if is_one else snapshot.pick(everyone[rows]),) for rows in self._rows]
        return np.concatenate(self._call_all("restore", parts))

    def images(self) -> list[Image]:
        self.require_reset()
        return list(chain.from_iterable(self._call_all("images")))

    def require_reset(self) -> None:
        self._require_usable()
        if self._loss:
            raise WorkerError(f"{self._loss}; reset() or restore() starts new workers")
        self._own.require_reset()

    def close(self) -> None:
        self._stop_workers()
        self._own.close()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy gets workers of its own."""
        live = self._workers and self._own.episodes.simulation.is_populated
        arguments = (self._given, self._size, len(self._rows))
        return WorkerEnvs, arguments, self.snapshot() if live else None

    def __setstate__(self, snapshot: Snapshot) -> None:
        self.restore(snapshot)

    def _locate(self, index: int) -> tuple[int, int]:
        share = bisect_right(self._firsts, index) - 1
        return share, index - self._firsts[share]

    def _call_all(self, method: str, arguments: list[tuple[Any, ...]] | None = None) -> list[Any]:
        own, *others = arguments or [()] * len(self._rows)
        with self._exchange():
            for worker, theirs in zip(self._workers, others, strict=True):
                worker.send(method, *theirs)
            first = getattr(self._own, method)(*own)
            return [first, *(worker.receive() for worker in self._workers)]

    def _require_usable(self) -> None:
        self._own.episodes.require_open()
        if os.getpid() != self._owner:
            raise WorkerError(
                "this env's workers belong to the process that made it; make a new env after a fork"
            )

    @contextmanager
    def _exchange(self) -> Iterator[None]:
        """A call that breaks off leaves shares out of step and replies unread: none can go on."""
        try:
            yield
        except BaseException as error:
            self._stop_workers()
            cut_short = f"the workers were stopped when a call ended in {type(error).__name__}"
            self._loss = str(error) if isinstance(error, WorkerError) else cut_short
            raise

    def _start_workers(self) -> None:
        self._require_usable()
        if self._workers:
            return
        with self._exchange():
            self._workers += (Worker() for _ in self._rows[1:])
            for worker, rows in zip(self._workers, self._rows[1:], strict=True):
                worker.send(PackingEnvs, self._given, rows.stop - rows.start)
            for worker in self._workers:
                worker.receive()
        self._loss = ""

    def _stop_workers(self) -> None:
        while self._workers:
            self._workers.pop().stop()

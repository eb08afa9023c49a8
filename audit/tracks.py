"""Each player's latest rows, and judging them a window at a time.

A file is one window. A live server's rows pass through many, each with the last few seconds of
some players, so that a limit is tried on every span although no row is kept for long.
"""

from array import array
from collections.abc import Sequence

import numpy as np

from railgrind.audit.accounts import Account, Finding, closing_steps
from railgrind.audit.breaches import Breach
from railgrind.audit.conventions import MAX_GAP
from railgrind.audit.log import ROW, RowStage, RowWindow
from railgrind.audit.verdict import AuditResult, Judge
from railgrind.common.schema import Floats

HOLD = 0.5  # s before a row is judged: those that it overtook may yet arrive
MOST_ROWS = 1024  # in each stage, however fast a client sends

_CLOSE = 2.0  # s before a row is judged for the last time: by then a jump has landed
_LEAD_UP = 3.5  # s of closed rows that are kept; with those that were open, the longest span
_FEWEST_ROWS = 16  # closed ones that are kept, however seldom a client sends
_WIDTH = ROW.itemsize // 8


class PlayerTrack:
    def __init__(self, name: str, bank: float) -> None:
        self.account = Account(name, bank)
        self.numbers = array("d")  # the fields of one ROW after another
        self._closed = 0  # rows

    def __len__(self) -> int:
        return len(self.numbers) // _WIDTH

    @property
    def is_closed(self) -> bool:
        return self._closed == len(self)

    @property
    def time(self) -> float:
        """Of the last row."""
        return self.numbers[-_WIDTH]

    @property
    def times(self) -> Floats:
        return np.array(self.numbers[::_WIDTH])

    def stages(self, closing: bool, urgent: bool) -> list[int]:
        """How many rows are in each stage, and then one that is open although it is the newest."""
        times, count = self.times, len(self)
        closed = count if closing else max(_older(times, _CLOSE), self._closed, count - MOST_ROWS)
        opened = max(_older(times, HOLD), closed)
        last = int(urgent and opened < count)
        return [self._closed, closed - self._closed, opened - closed, count - opened - last, last]

    def close(self, rows: int) -> None:
        """That many more rows were counted. Those no longer needed to lead up to the rest go."""
        self._closed += rows
        self.account.rows += rows
        if self._closed:
            stale = _older(self.times[: self._closed], _LEAD_UP) - 1
            self._drop(max(min(stale, self._closed - _FEWEST_ROWS), self._closed - MOST_ROWS, 0))

    def shrink(self) -> None:
        """For a player who has gone silent: only where it was last seen is kept."""
        self._drop(max(self._closed - 1, 0))

    def _drop(self, rows: int) -> None:
        self.numbers, self._closed = self.numbers[rows * _WIDTH :], self._closed - rows


def judge_tracks(
    judge: Judge, tracks: Sequence[PlayerTrack], *, closing: bool, urgent: bool = False
) -> tuple[list[list[Finding]], AuditResult | None]:
    """What is new, for each track. With `closing`, no row waits for more to come."""
    counts = np.array([track.stages(closing, urgent) for track in tracks], np.intp).reshape(-1, 5)
    rows = np.frombuffer(b"".join(track.numbers.tobytes() for track in tracks), ROW)
    player = np.repeat(np.arange(len(tracks)), counts.sum(axis=1))
    stage = np.repeat(np.tile([*RowStage, RowStage.OPEN], len(tracks)), counts.ravel())
    verdict = judge.verdict(RowWindow(rows, player, stage)) if len(rows) > 1 else None

    found: list[list[Finding]] = [[] for _ in tracks]
    if verdict is not None:
        breaches: list[list[tuple[Breach, bool]]] = [[] for _ in tracks]
        for is_unexplained, group in ((False, verdict.breaches), (True, verdict.unexplained)):
            for breach in group:
                breaches[verdict.log.player[breach.first]].append((breach, is_unexplained))
        shares = zip(tracks, closing_steps(verdict, len(tracks)), breaches, strict=True)
        found = [track.account.enter(verdict, steps, own) for track, steps, own in shares]
    for track, closed in zip(tracks, counts[:, RowStage.CLOSING].tolist(), strict=True):
        track.close(closed)
    return found, verdict


def _older(times: Floats, seconds: float) -> int:
    """How many rows are more than `seconds` before the last, or before its clock went back."""
    old = np.flatnonzero((times < times[-1] - seconds) | (times > times[-1] + MAX_GAP))
    return int(old[-1]) + 1 if len(old) else 0

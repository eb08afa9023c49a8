"""What is kept about a player once its rows are gone: totals, its bank and its last violations."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from railgrind.audit.bank import DRIFT, Bank
from railgrind.audit.breaches import MARGIN, PAUSE, Breach, excess
from railgrind.audit.log import Log, RowStage
from railgrind.audit.timeline import Rows
from railgrind.audit.verdict import AuditResult

_STALL = 0.25  # s by which a row came later than the one before it did
_OVERDRAFT_PAUSE = 30.0  # s; on a bad network, a client overdraws only when its delay is least
_PAUSES = {"teleport": 0.0, "timer": _OVERDRAFT_PAUSE}


class Violation(NamedTuple):
    player: str
    start: float  # s, on the server's clock
    end: float
    line: int  # of the row at `start`
    reason: str
    observed: float
    limit: float
    unit: str


class Player(NamedTuple):
    name: str
    rows: int
    seconds: float
    judged_seconds: float
    violations: int
    unexplained: int  # moves across a gap that are teleports, unless they are respawns
    gained: float  # s that a fair player would have needed on top
    clock: str  # that motion was judged on: "client", "server", or "arrival" where that is uneven
    jitter: float  # s by which the delay usually changes from one row to the next
    stalls: int
    allowed: float  # s; the most by which the time of any row was taken to be off


@dataclass
class Finding:
    """It grows for as long as the player goes on."""

    violation: Violation
    is_unexplained: bool


class Account:
    def __init__(self, name: str, bank: float) -> None:
        self.name, self._bank_size, self._bank = name, bank, Bank(bank)
        self.rows = self.gaps = self._steps = self._stalls = 0
        self._seconds = self._judged = self._gained = self._shakes = self._allowed = 0.0
        self._counts, self._clock = [0, 0], "server"  # of violations, and of the unexplained
        self._latest: dict[tuple[str, bool], Finding] = {}
        self._last_times = (math.nan, math.nan)  # the server's and the client's, as banked

    @property
    def player(self) -> Player:
        return Player(
            name=self.name,
            rows=self.rows,
            seconds=round(self._seconds, 3),
            judged_seconds=round(self._judged, 3),
            violations=self._counts[False],
            unexplained=self._counts[True],
            gained=round(self._gained, 3),
            clock=self._clock,
            jitter=round(self._shakes / max(self._steps, 1), 4),
            stalls=self._stalls,
            allowed=round(self._allowed, 4),
        )

    def enter(
        self, verdict: AuditResult, steps: Rows, breaches: list[tuple[Breach, bool]]
    ) -> list[Finding]:
        """Counts the closing `steps`. Gives those `breaches` that continue no earlier one."""
        if len(steps):
            self._count(verdict, steps[verdict.log.linked[steps]])
            breaches = breaches + [(each, False) for each in self._overdrafts(verdict, steps)]
        earlier, new = dict(self._latest), []
        for breach, is_unexplained in sorted(breaches):
            found, key = self._violation(verdict.log, breach), (breach.reason, is_unexplained)
            share = 1.0
            if key in earlier and _continues(found, last := earlier[key].violation):
                share = min(max(found.end - last.end, 0.0) / max(found.end - found.start, 1e-9), 1)
                worst = max(last, found, key=lambda each: float(excess(each.observed, each.limit)))
                start, end = last.start, max(last.end, found.end)
                earlier[key].violation = worst._replace(start=start, end=end, line=last.line)
            else:
                self._latest[key] = Finding(found, is_unexplained)
                self._counts[is_unexplained] += 1
                new.append(self._latest[key])
            self._gained += share * breach.gained * (not is_unexplained)
        return new

    def start_again(self) -> None:
        """The server's clock went back, so nothing that comes continues what was."""
        self._latest.clear()

    def _violation(self, log: Log, breach: Breach) -> Violation:
        start, end = sorted(round(float(log.time[row]), 6) for row in breach[:2])
        seen, limit = round(breach.observed, 4), round(breach.limit, 4)
        line = int(log.lines[breach.first])
        return Violation(self.name, start, end, line, breach.reason, seen, limit, breach.unit)

    def _count(self, verdict: AuditResult, steps: Rows) -> None:
        log, timeline = verdict.log, verdict.log.timeline
        durations, elapsed = timeline.durations[steps], timeline.elapsed[steps]
        delays = log.time[steps + 1] - log.time[steps] - elapsed
        self._seconds += float(durations.sum())
        self._judged += float(durations @ verdict.judged[steps])
        self._steps += len(steps)
        self.gaps += int(np.count_nonzero(verdict.gaps[steps]))
        self._stalls += int(np.count_nonzero(delays > _STALL))
        self._shakes += float(np.minimum(np.abs(delays), elapsed).sum())
        late = min(float(timeline.under(steps, steps).max(initial=0.0)), self._bank_size)
        self._allowed = max(self._allowed, timeline.error / 2 + late)
        if np.isfinite(log.client_time[steps]).any():
            self._clock = "client"
        elif late > 0.0:
            self._clock = "arrival"

    def _overdrafts(self, verdict: AuditResult, steps: Rows) -> list[Breach]:
        """A client claims the time on its clock, or without one, the time that its motion needs."""
        log, rows = verdict.log, steps + 1
        times = np.column_stack([log.time[rows], log.client_time[rows]])
        # A late row may be sorted in among those that were banked, so steps are not simply summed.
        before = self._last_times
        if math.isnan(before[0]):
            before = log.time[steps[0]], log.client_time[steps[0]]
        waits, claims = np.diff(times, axis=0, prepend=[before]).T
        self._last_times = tuple(times[-1])
        clocked = np.isfinite(claims) & (log.client_time[rows] >= log.client_time[steps])
        claims = np.where(clocked, claims, verdict.claimed[steps])
        waits, claims = waits * verdict.continued[steps], claims * verdict.continued[steps]

        found: list[Breach] = []
        for index, seconds, rate in self._bank.spend(claims.tolist(), waits.tolist()):
            step = int(steps[index])
            first, reason = step, "timer" if clocked[index] else "speed"
            last = found[-1] if found and found[-1].reason == reason else None
            if last and abs(log.time[step] - log.time[last.last]) <= _OVERDRAFT_PAUSE:
                first, seconds = last.first, seconds + found.pop().gained
            top = float(verdict.limits[step])
            measured = (rate, 1 + DRIFT, "s/s")
            if reason == "speed":
                measured = (rate * top * (1 + MARGIN), top, "m/s")
            found.append(Breach(first, step + 1, reason, *measured, seconds))
        return found


def closing_steps(verdict: AuditResult, players: int) -> list[Rows]:
    """For each player, the steps that end at a closing row."""
    log = verdict.log
    steps = np.flatnonzero((log.stage[1:] == RowStage.CLOSING) & (np.diff(log.player) == 0))
    return np.split(steps, np.searchsorted(log.player[steps], np.arange(1, players)))


def _continues(found: Violation, last: Violation) -> bool:
    return found.start <= last.end + _PAUSES.get(found.reason, PAUSE)

"""The audit for a live server."""

import math
from collections.abc import Hashable, Iterable

import numpy as np

from railgrind.audit.accounts import Player, Violation
from railgrind.audit.conventions import (
    DEFAULT_BANK,
    DEFAULT_JITTER,
    LARGEST_YAW,
    LATEST,
    MAX_GAP,
    Respawns,
    from_options,
)
from railgrind.audit.limits import fastest_speed
from railgrind.audit.tracks import HOLD, MOST_ROWS, PlayerTrack, judge_tracks
from railgrind.audit.verdict import Judge
from railgrind.common.errors import InputError
from railgrind.common.schema import MAX_COORDINATE
from railgrind.config import ConfigLike, as_config
from railgrind.courses.lookup import CourseLike, as_course

_INTERVAL = 2.0  # s between a player's windows
_WINDOW = 4000  # rows, at which no more players join one; it keeps each call short
_BREATHER = 0.05  # s between windows, while no player's is overdue by _INTERVAL
_FORGET = 60.0  # s of silence


class _Seat(PlayerTrack):
    def __init__(self, name: str, bank: float, time: float) -> None:
        super().__init__(name, bank)
        self.due, self.alarmed = time + _INTERVAL / 2, -math.inf
        self.position = (0.0, 0.0, 0.0)  # of its last row
        self.received = self.swept = 0  # rows so far, and at the last sweep
        self.waiting: list[Violation] = []


class Auditor:
    """Judges players' movement one row at a time, in bounded memory.

    The keywords are the options of `railgrind audit`. So `jitter` is in milliseconds and `bank` in
    seconds, `respawns` is "none" or a list of spawn points, and with `tick_rate` the client's time
    is a count of ticks.
    """

    def __init__(
        self,
        config: ConfigLike = None,
        course: CourseLike | None = None,
        *,
        scale: float | None = None,
        units: str | None = None,
        up: str | None = None,
        degrees: bool | None = None,
        yaw_turn: float | None = None,
        yaw_axes: str | None = None,
        ground: float | None = None,
        jitter: float = DEFAULT_JITTER * 1000,
        bank: float = DEFAULT_BANK,
        tick_rate: float | None = None,
        respawns: Respawns = None,
    ) -> None:
        self._given = given = from_options(
            units=units,
            up=up,
            degrees=degrees,
            yaw_turn=yaw_turn,
            yaw_axes=yaw_axes,
            ground=ground,
            jitter=jitter,
            bank=bank,
            tick_rate=tick_rate,
            respawns=respawns,
        )
        settings = as_config(config)
        self._judge = Judge(settings, None if course is None else as_course(course, scale), given)
        self._fastest = fastest_speed(settings) / given.metres
        self._farthest = MAX_COORDINATE / given.metres
        self._seats: dict[Hashable, _Seat] = {}
        self._judged = self._swept = -math.inf  # the times of the last window and sweep

    def update(
        self,
        player: Hashable,
        time: float,
        position: Iterable[float],
        yaw: float | None = None,
        client_time: float | None = None,
        *,
        respawn: bool = False,
    ) -> list[Violation]:
        """Takes a row that arrived at `time` seconds, and gives the player's new violations.

        Each is given once, within about three seconds of showing. `respawn` marks the first row of
        a new life. A player who is silent for a minute is forgotten, and any violation that it had
        not been given comes with another player's.
        """
        row = self._row(player, time, position, yaw, client_time)
        time, place = row[0], row[1:4]
        ahead = 0.0  # s for which the move from the last row has no time
        if (seat := self._seats.get(player)) is None:
            seat = self._seats[player] = _Seat(str(player), self._given.bank, time)
        elif (wait := time - seat.time) < -MAX_GAP:
            self._judge_seats([seat], closing=True)
            seat.account.start_again()
            seat.due, seat.alarmed = time + _INTERVAL, -math.inf
        else:
            ahead = math.dist(place, seat.position) / self._fastest - wait
        seat.position, seat.received = place, seat.received + 1
        seat.numbers.extend((*row, bool(respawn), seat.received))

        if ahead > 2 * HOLD and not respawn and time > seat.alarmed + HOLD:
            self._raise_alarm(seat)
        breathing = 0 <= time - self._judged < _BREATHER and time < seat.due + _INTERVAL
        if (time >= seat.due and not breathing) or len(seat) > 3 * MOST_ROWS:
            self._judge_due(seat)
        left = self._sweep(time) if abs(time - self._swept) >= _INTERVAL else []
        found, seat.waiting = seat.waiting + left, []
        return found

    def leave(self, player: Hashable) -> list[Violation]:
        """Judges the rest of a player's rows, gives its last violations, and forgets it."""
        if (seat := self._seats.pop(player, None)) is None:
            return []
        self._judge_seats([seat], closing=True)
        return seat.waiting

    @property
    def players(self) -> list[Player]:
        """The totals of everyone present, as of a few seconds ago. The most gained comes first."""
        totals = (seat.account.player for seat in self._seats.values())
        return sorted(totals, key=lambda player: -player.gained)

    def _row(
        self,
        player: Hashable,
        time: float,
        position: Iterable[float],
        yaw: float | None,
        client_time: float | None,
    ) -> tuple[float, float, float, float, float, float]:
        try:
            x, y, z = map(float, position)
            time, angle = float(time), math.nan if yaw is None else float(yaw)
            claimed = math.nan if client_time is None else float(client_time)
            if (
                abs(time) <= LATEST
                and abs(x) <= self._farthest >= abs(y)
                and abs(z) <= self._farthest
                and (yaw is None or abs(angle) <= LARGEST_YAW)
                and (client_time is None or abs(claimed) <= LATEST)
            ):
                return time, x, y, z, angle, claimed / (self._given.tick_rate or 1.0)
        except (TypeError, ValueError, OverflowError):
            pass
        raise InputError(
            f"{player!r:.40}: a row needs a time, three coordinates within ±{self._farthest:g}, "
            "and a yaw and a client_time that are finite or None; "
            f"not {(time, position, yaw, client_time)!r:.200}"
        )

    def _raise_alarm(self, seat: _Seat) -> None:
        """A leap does not wait for its turn. Where rows come on their beat, none is overtaken."""
        seat.alarmed, waits = seat.time, np.diff(seat.times[:-1])
        if len(waits) > 1 and np.ptp(waits) < 0.003:
            self._judge_seats([seat], closing=False, urgent=True)
        seat.due = min(seat.due, seat.time + 1.1 * HOLD)

    def _judge_due(self, first: _Seat) -> None:
        """A window costs much the same for one player as for ten, so those nearly due join in."""
        time, seats, rows = first.time, [first], len(first)
        for seat in sorted(self._seats.values(), key=lambda seat: seat.due):
            if rows >= _WINDOW or seat.due > time + _INTERVAL / 4:
                break
            if (
                seat is not first
                and abs(time - seat.time) < HOLD
                and time > seat.alarmed + 2 * HOLD
            ):
                seats.append(seat)
                rows += len(seat)
        self._judge_seats(seats, closing=False)
        self._judged = time
        for seat in seats:
            seat.due = time + _INTERVAL

    def _sweep(self, time: float) -> list[Violation]:
        """Judges the last rows of the silent, and gives what is left of those who are forgotten."""
        if time < self._swept and self._swept - time < _FORGET:
            return []
        self._swept = time
        silent = {
            player: seat
            for player, seat in self._seats.items()
            if seat.received == seat.swept and abs(time - seat.time) > 2 * _INTERVAL
        }
        for seat in self._seats.values():
            seat.swept = seat.received
        self._judge_seats([seat for seat in silent.values() if not seat.is_closed], closing=True)
        gone = [player for player, seat in silent.items() if time - seat.time > _FORGET]
        return [violation for player in gone for violation in self._seats.pop(player).waiting]

    def _judge_seats(self, seats: list[_Seat], *, closing: bool, urgent: bool = False) -> None:
        found, _ = judge_tracks(self._judge, seats, closing=closing, urgent=urgent)
        for seat, findings in zip(seats, found, strict=True):
            seat.waiting += [each.violation for each in findings if not each.is_unexplained]

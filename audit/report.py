"""An audit of a whole log: what was found, and what could not be judged."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from railgrind.audit.accounts import Finding, Player, Violation
from railgrind.audit.bank import DRIFT
from railgrind.audit.breaches import MARGIN
from railgrind.audit.conventions import MAX_GAP, NO_COLUMN
from railgrind.audit.doubts import Doubts
from railgrind.audit.footing import usual_lifts
from railgrind.audit.reading import Batch, LogReader, some_of
from railgrind.audit.tracks import PlayerTrack, judge_tracks
from railgrind.audit.verdict import AuditResult, Judge
from railgrind.common.errors import InputError
from railgrind.config import Config
from railgrind.courses.course import Course

AUDIT_FORMAT = 1
_SILENT = 4.0  # s without a row, after which a player's last ones are judged
_GONE = 60.0  # s, after which they are dropped


class Report:
    """It takes the log in one batch, or in many as they come."""

    def __init__(self, reading: LogReader, config: Config, course: Course | None) -> None:
        self.reading, self._judge = reading, Judge(config, course, reading.given)
        self._tracks: dict[str, PlayerTrack] = {}
        self._findings: list[Finding] = []
        self._stood = False
        self._largest: tuple[AuditResult, list[str]] | None = (
            None  # of the windows, with its players
        )

    def add(self, batch: Batch, *, is_last: bool) -> list[Finding]:
        """Gives what is new. An empty batch says that the log has paused."""
        heard = []
        for name, rows in batch.items():
            if (track := self._tracks.get(name)) is None:
                track = self._tracks[name] = PlayerTrack(name, self.reading.given.bank)
            elif rows["time"][0] < track.time - MAX_GAP:
                track.account.start_again()
            track.numbers.frombytes(rows.tobytes())
            heard.append(track)
        now = max((track.time for track in heard), default=0.0)
        silent = []
        for name, track in self._tracks.items():
            quiet = 0.0 if name in batch else abs(now - track.time)
            if not track.is_closed and (is_last or not batch or quiet > _SILENT):
                silent.append(track)
            elif batch and quiet > _GONE:
                track.shrink()
        return self._judged(silent, closing=True) + self._judged(heard, closing=False)

    def check_rate(self) -> None:
        """A log of gaps is refused, unless they hold what no gap excuses."""
        if self.reading.too_sparse and not self._findings:
            raise InputError(self.reading.too_sparse)

    @property
    def verdict(self) -> AuditResult | None:
        """On the largest window, which for a file is all of it."""
        return self._largest and self._largest[0]

    @property
    def players(self) -> list[Player]:
        return [track.account.player for track in self._tracks.values()]

    def found(self, *, unexplained: bool) -> list[Violation]:
        """By player and time."""
        places = {name: place for place, name in enumerate(self._tracks)}
        found = [each.violation for each in self._findings if each.is_unexplained == unexplained]
        return sorted(found, key=lambda each: (places[each.player], each.start))

    def as_json(self) -> dict[str, Any]:
        calibration, given = self._judge.calibration, self.reading.given
        (position, yaw), facing = calibration.errors, calibration.facing
        violations, verdict = self.found(unexplained=False), self.verdict
        doubts = []
        if self._largest is not None:
            doubts = Doubts(*self._largest, self.reading, self._judge.config).sentences()
        return {
            "format": AUDIT_FORMAT,
            "doubts": doubts,
            "clean": not violations,
            "violations": [each._asdict() for each in violations],
            "unexplained": [each._asdict() for each in self.found(unexplained=True)],
            "players": [player._asdict() for player in self.players],
            "not_judged": list(self._not_judged()),
            "notes": list(self._notes()),
            "read_as": {
                "time": self.reading.time_unit,
                "client_time": self.reading.client_unit or NO_COLUMN,
                "units": given.units or "metres",
                "up": given.up_axis,
                "yaw": facing.unit if facing else NO_COLUMN,
                "yaw_axes": facing.axes if facing else NO_COLUMN,
                "ground": [] if verdict is None else verdict.footing.heights,
            },
            "tolerances": {
                "margin": MARGIN,
                "time": round(given.jitter, 5),
                "position": round(position / 2, 7),
                "yaw": round(yaw / 2, 7),
                "bank": given.bank,
                "drift": DRIFT,
            },
        }

    def _judged(self, tracks: list[PlayerTrack], *, closing: bool) -> list[Finding]:
        tracks = [track for track in tracks if not track.is_closed]
        found, verdict = judge_tracks(self._judge, tracks, closing=closing)
        if verdict is not None:
            self._stood |= bool(verdict.footing.standing.any())
            if self.verdict is None or len(verdict.log.time) >= len(self.verdict.log.time):
                self._largest = verdict, [track.account.name for track in tracks]
        new = [finding for findings in found for finding in findings]
        self._findings += new
        return new

    def _notes(self) -> Iterator[str]:
        yield from self.reading.notes
        if gaps := sum(track.account.gaps for track in self._tracks.values()):
            yield f"Gaps of over {MAX_GAP:g} s, across which only distance is judged: {gaps:,}."
        if self.verdict is not None and self.reading.given.up_axis == "z":
            _, y, z = np.abs(self.verdict.log.moves).sum(axis=0)
            if y < 0.2 * z:
                yield "z changes far more than y does. If y is up, pass --up y."
        if axes := self._judge.calibration.better_axes:
            yield f"Players would face the way that they move with --yaw-axes={axes}."
        if uneven := [player for player in self.players if player.clock == "arrival"]:
            worst = max(uneven, key=lambda player: player.allowed)
            jitter = float(np.median([player.jitter for player in uneven]))
            whose = f", to {worst.name!r}" if worst.name else ""
            yield (
                f"Players whose rows came unevenly: {len(uneven):,}. Usual jitter: "
                f"{jitter * 1000:.0f} ms. Stalls: {sum(each.stalls for each in uneven):,}. "
                f"The most lateness allowed was {worst.allowed:.2f} s{whose}; with a client_time "
                "column, none is."
            )

    def _not_judged(self) -> Iterator[str]:
        players, scenery = self.players, self._judge.scenery
        if not self._stood:
            yield "Running: no row was seen to be on the ground. --ground gives its height."
        if self._judge.calibration.facing is None:
            yield "Turning and direction: no column was read as a yaw. --yaw names one."
        if unseen := [repr(player.name) for player in players if player.seconds == 0]:
            yield f"Players with no two rows close enough in time: {some_of(unseen)}."
        total = sum(player.seconds for player in players)
        if (seconds := total - sum(player.judged_seconds for player in players)) > 0:
            place = "off the ground, which may be rails or slopes"
            place = "close to a rail or an edge without riding a rail" if scenery else place
            yield (
                f"{seconds:,.1f} s ({seconds / total:.0%}) {place}: "
                "only a speed past any rail's, teleports and plain flying show there."
            )
        if scenery is None:
            yield (
                "Braking, brief sliding and passing through walls: without --course, a wall could "
                "be anywhere. A rail that lies flush with the ground is taken for ground."
            )
        elif self.reading.given.ground is None and scenery.lift not in usual_lifts(
            self._judge.config
        ):
            yield (
                f"Hovering from first row to last: {scenery.lift:.2f} m is taken for the height at "
                "which a standing player is logged. --ground gives it."
            )

"""A log's times as seconds, whether they are numbers, dates or readings of a stopwatch."""

import re
from datetime import UTC, datetime

import numpy as np

from railgrind.audit.timeline import Rows
from railgrind.common.errors import InputError
from railgrind.common.files.tables import TextTable
from railgrind.common.schema import Floats

SECONDS_IN = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}

_SHORTEST_STEP = 0.003  # s; up to a thousand times that, exactly one of those units fits a log
_STOPWATCH = re.compile(r"(?:(\d{1,6}):)?(\d{1,6}):([0-5]?\d(?:[.,]\d+)?)")
# ISO 8601 would read `10:00.5` as ten hours.
_TIME_OF_DAY = re.compile(r"\d\d:\d\d:")


def written_times(table: TextTable, column: int) -> Floats:
    """ISO 8601 moments as seconds since 1970, and `[h:]m:s` as seconds since zero."""
    texts = table.texts(column)
    seconds = dict.fromkeys(texts, 0.0)
    for text in seconds:
        try:
            seconds[text] = _seconds(text)
        except ValueError:
            raise InputError(
                f"{table.where(texts.index(text))}: the time {text!r:.40} is neither a number "
                "nor like 12:00.050 or 2025-03-01T12:00:00.050"
            ) from None
    return np.array([seconds[text] for text in texts])


def _seconds(text: str) -> float:
    if found := _STOPWATCH.fullmatch(text):
        return 3600 * int(found[1] or 0) + 60 * int(found[2]) + float(found[3].replace(",", "."))
    moment = datetime.fromisoformat(f"1970-01-01 {text}" if _TIME_OF_DAY.match(text) else text)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def usual_step(table: TextTable, time: Floats, player: Rows) -> float:
    """Between two rows of a player, in the unit of `time`."""
    order = np.lexsort((time, player))
    steps = np.diff(time[order])[np.diff(player[order]) == 0]
    if not steps.any():
        raise InputError(
            f"{table.path}: no player has rows at two different times; "
            "if the wrong column was taken for the player, name the right one with --player"
        )
    return float(np.median(steps[steps > 0]))


def time_unit(table: TextTable, usual: float, said: str) -> str:
    """The key of `SECONDS_IN` that the heading `said`, or else that fits the `usual` step."""
    if said.startswith(("tick", "frame")):
        raise InputError(f"{table.path}: the time is in {said!r:.20}; give it in s, ms, us or ns")
    if unit := _named_unit(said):
        return unit
    for unit, seconds in SECONDS_IN.items():
        if _SHORTEST_STEP <= usual * seconds < 1000 * _SHORTEST_STEP:
            return unit
    raise InputError(wrong_rate(table, usual, said))


def client_unit(
    table: TextTable, time: Floats, client_time: Floats, player: Rows, said: str
) -> str:
    """The unit in which the client's clock keeps nearest to the server's `time`, in seconds."""
    if said.startswith(("tick", "frame")):
        raise InputError(f"{table.path}: the client's time is in {said!r:.20}; pass --tick-rate")
    order = np.argsort(player, kind="stable")
    lag = min(10, max(len(order) // (player.max() + 1) - 1, 1))
    starts, ends = order[:-lag], order[lag:]
    passed, claimed = time[ends] - time[starts], client_time[ends] - client_time[starts]
    sound = (player[ends] == player[starts]) & (passed > 0) & (claimed > 0)
    ratio = float(np.median(passed[sound] / claimed[sound])) if sound.any() else 1.0
    return _named_unit(said) or min(
        SECONDS_IN, key=lambda unit: abs(np.log(ratio / SECONDS_IN[unit]))
    )


def wrong_rate(table: TextTable, usual: float, said: str) -> str:
    return (
        f"{table.path}: a player's times are usually {usual:g} {said or 'units'} apart; "
        "an audit needs 10 to 60 rows a second, timed in s, ms, us or ns"
    )


def _named_unit(said: str) -> str | None:
    said = "s" if said.startswith("sec") else "ms" if said.startswith("milli") else said
    return said if said in SECONDS_IN else None

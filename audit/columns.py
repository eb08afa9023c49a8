"""A log's columns, as numbers and names, in the order of the file."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from railgrind.audit.clock import written_times
from railgrind.audit.conventions import LARGEST_YAW, LATEST, NO_COLUMN, Conventions, known_unit
from railgrind.audit.timeline import Rows
from railgrind.common.errors import InputError
from railgrind.common.files.tables import TextTable, parse_table
from railgrind.common.files.units import METRES_IN
from railgrind.common.schema import MAX_COORDINATE, Floats, Mask

MAX_BYTES = 512 * 2**20
MAX_ROWS = 5_000_000

_NAMES = {
    "time": ("time", "timestamp", "t", "ts", "server time", "game time", "elapsed", "datetime"),
    **{a: (a, f"pos {a}", f"position {a}", f"{a} pos", f"p{a}", f"location {a}") for a in "xyz"},
}
_CLIENT_NAMES = ("client time", "client timestamp", "client ts", "client t", "client clock")
_TICK_NAMES = ("tick", "client tick", "ticks")
_RESPAWN_NAMES = ("respawn", "respawned", "is respawn")
_MARKS = {
    **dict.fromkeys(("", "0", "0.0", "false", "no", "n"), False),
    **dict.fromkeys(("1", "1.0", "true", "yes", "y", "x"), True),
}
_YAW_NAMES = ("yaw", "heading", "facing", "rot yaw", "rotation yaw", "bearing", "azimuth")
_ROTATIONS = ("rot {}", "rotation {}", "{} rot", "euler {}", "angle {}", "orientation {}", "r{}")
_PLAYER_NAMES = (
    *(f"{who} {what}" for who in ("player", "user", "client") for what in ("", "id", "name")),
    *("name", "entity", "entity id", "actor", "agent", "uid", "episode", "id"),
    *("uuid", "guid", "player uuid", "steam id", "account id", "nick", "nickname", "gamertag"),
)


class Columns(NamedTuple):
    table: TextTable
    measured: list[int]  # the columns of time, x, y, z, and any yaw, client's time and respawn
    player_column: int | None
    names: list[str]  # of the players, by first appearance; one empty name if there is no column
    player: Rows
    time: Floats  # in `time_unit`
    time_unit: str  # as its heading says, or ''
    position: Floats  # x, y, z in `length_unit`
    length_unit: str | None  # one of METRES_IN, if an option or the headings say
    yaw: Floats | None
    yaw_unit: str  # as its heading says, or ''
    client_time: Floats | None  # NaN in a row that has none
    client_time_unit: str  # as its heading says, or ''
    has_ticks: bool  # a column counts them, whether or not it is read
    respawn: Mask | None


def read_columns(path: Path, text: str, given: Conventions) -> Columns:
    expected = [*_PLAYER_NAMES, *_YAW_NAMES, *(name for names in _NAMES.values() for name in names)]
    table = parse_table(path, text, expected, MAX_ROWS)
    when, *place = _time_and_place(table)
    facing = _yaw_column(table, given)
    pose = place if facing is None else [*place, facing]
    if table.numeric[when] or ":" not in table.cells(0)[when]:
        numbers = table.numbers(*pose, when)
        time, time_unit = numbers[:, -1], table.unit(when)
    else:
        numbers, time, time_unit = table.numbers(*pose), written_times(table, when), "s"
    unit = given.units or _headings_unit(table, place)
    position = numbers[:, :3]
    yaw, yaw_unit = (None, "") if facing is None else (numbers[:, 3], table.unit(facing))
    for what, values, limit in (
        ("position", position, MAX_COORDINATE / METRES_IN[unit or "metres"]),
        ("yaw", numbers[:, 3 : len(pose)], LARGEST_YAW),
        ("time", time, LATEST),
    ):
        for row in np.nonzero(np.abs(values) > limit)[0][:1]:
            raise InputError(f"{table.where(row)}: the {what} is beyond the limit of ±{limit:g}")
    who, names, player = _players(table, given.player_column)
    if table.commented_rows and when != 0 and (who == 0 or not table.numeric[0]):
        raise InputError(
            f"{path}: line {table.commented_rows[0]}: this may be a comment, or a row whose name "
            "begins like one; delete the line, or put the name in quotes"
        )
    clock, marks = _client_column(table, given), table.find(*_RESPAWN_NAMES)
    return Columns(
        table=table,
        measured=[when, *pose, *(column for column in (clock, marks) if column is not None)],
        player_column=who,
        names=names,
        player=player,
        time=time,
        time_unit=time_unit,
        position=position,
        length_unit=unit,
        yaw=yaw,
        yaw_unit=yaw_unit,
        client_time=None if clock is None else _client_times(table, clock),
        client_time_unit="" if clock is None else table.unit(clock),
        has_ticks=table.find(*_TICK_NAMES) is not None,
        respawn=None if marks is None else _respawns(table, marks),
    )


def _time_and_place(table: TextTable) -> list[int]:
    if not table.header:
        if table.numeric != [True] * 5:
            raise InputError(f"{table.path}: needs a header that names time, x, y, z and yaw")
        return [0, 1, 2, 3]
    found = {role: table.find(*names) for role, names in _NAMES.items()}
    if missing := [role for role, column in found.items() if column is None]:
        raise InputError(
            f"{table.path}: has no column named {' or '.join(missing)}; "
            f"rename one in its header, {table.header!r:.200}"
        )
    return [column for column in found.values() if column is not None]


def _named_column(table: TextTable, heading: str, option: str) -> int | None:
    if heading.casefold() == NO_COLUMN:
        return None
    column = table.header.index(heading) if heading in table.header else table.find(heading)
    if column is None:
        raise InputError(
            f"{table.path}: {option} must be {NO_COLUMN} or one of {table.header!r:.200}; "
            f"not {heading!r:.40}"
        )
    return column


def _yaw_column(table: TextTable, given: Conventions) -> int | None:
    if given.yaw_column is not None:
        return _named_column(table, given.yaw_column, "--yaw")
    if not table.header:
        return 4
    if (column := table.find(*_YAW_NAMES)) is not None:
        return column
    about = {axis: table.find(*(form.format(axis) for form in _ROTATIONS)) for axis in "yzw"}
    if about["w"] is not None:  # the parts of a quaternion are no angles
        return None
    if given.up is None and about["z"] is None and about["y"] is not None:
        raise InputError(
            f"{table.path}: {table.header[about['y']]!r:.40} is a yaw only if y is up; "
            "pass --up y, or --up z to do without a yaw"
        )
    return about[given.up_axis]


def _client_column(table: TextTable, given: Conventions) -> int | None:
    if given.client_time_column is not None:
        return _named_column(table, given.client_time_column, "--client-time")
    if given.tick_rate is None:
        return table.find(*_CLIENT_NAMES)
    if (column := table.find(*_TICK_NAMES, *_CLIENT_NAMES)) is None:
        raise InputError(f"{table.path}: --tick-rate needs a column named tick, or --client-time")
    return column


def _client_times(table: TextTable, column: int) -> Floats:
    """A client that sends no time leaves its cell empty."""
    cells, times = table.texts(column), np.full(len(table), np.nan)
    filled = [row for row, cell in enumerate(cells) if cell]
    if filled:
        rows = table if len(filled) == len(table) else table.picked(filled)
        is_written = ":" in cells[filled[0]]
        times[filled] = written_times(rows, column) if is_written else rows.numbers(column)[:, 0]
    for row in np.flatnonzero(np.abs(times) > LATEST)[:1]:
        raise InputError(
            f"{table.where(row)}: the client's time is beyond the limit of ±{LATEST:g}"
        )
    return times


def _respawns(table: TextTable, column: int) -> Mask:
    cells, which = numbered(table.texts(column))
    for index, cell in enumerate(cells):
        if cell.casefold() not in _MARKS:
            raise InputError(
                f"{table.where(int(np.argmax(which == index)))}: {table.header[column]!r:.40} "
                f"must be 1 in the first row of a new life, and else 0 or empty; not {cell!r:.40}"
            )
    return np.array([_MARKS[cell.casefold()] for cell in cells], np.bool_)[which]


def _headings_unit(table: TextTable, columns: list[int]) -> str | None:
    source = f"{table.path}: without --units, the unit of x, y and z"
    units = {known_unit(table.unit(c), source) for c in columns if table.unit(c).strip("-")}
    if len(units) > 1:
        raise InputError(f"{table.path}: x, y and z are in {' and '.join(sorted(units))}; use one")
    return units.pop() if units else None


def _players(table: TextTable, heading: str | None) -> tuple[int | None, list[str], Rows]:
    """The players' column, their names, and the player of each row."""
    named = [] if heading is None else [_named_column(table, heading, "--player")]
    for column in named or map(table.find, _PLAYER_NAMES):
        if column is not None:
            names, player = numbered(table.texts(column))
            if named or len(names) < len(table):  # else it numbers the rows
                return column, names, player
    return None, [""], np.zeros(len(table), np.intp)


def numbered(texts: list[str]) -> tuple[list[str], Rows]:
    """The distinct texts by first appearance, and the index of each text among them."""
    numbers = {text: number for number, text in enumerate(dict.fromkeys(texts))}
    return list(numbers), np.fromiter(map(numbers.__getitem__, texts), np.intp, len(texts))

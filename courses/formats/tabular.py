"""Circuits and rails in tables: centre lines, racing lines, edges, x,y,z and NoLimits 2."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from railgrind.common.errors import InputError
from railgrind.common.files.tables import TextTable, read_table
from railgrind.common.files.units import METRES_IN, length_unit
from railgrind.common.schema import Floats
from railgrind.courses.formats.drawing import Axes, Axis, Drawing, Kind, Stroke, axes_for, listed
from railgrind.courses.formats.edges import between_edges
from railgrind.courses.formats.guesses import check_not_cones, check_up_axis

_POSITIONS = ("{}", "pos{}", "position{}", "{}pos", "{}position", "p{}", "loc{}", "location{}")
_CENTRES = ("center{}", "centre{}", "{}center", "{}centre", "{}ref", "{}coord", "{}coordinate")
_EDGES = ("{s}bound{a}", "{s}edge{a}", "{s}border{a}", "{s}{a}", "{a}{s}")
_WIDTHS = ("wtr{}", "w{}", "width{}", "{}width")
_SIDES = ("left", "right")

# What a column means, and the headings that say so.
_HEADINGS = {
    **{axis: [form.format(axis) for form in _POSITIONS + _CENTRES] for axis in "xyz"},
    **{f"{s} {a}": [form.format(s=s, a=a) for form in _EDGES] for s in _SIDES for a in "xyz"},
    **{f"{side} width": [form.format(side) for form in _WIDTHS] for side in _SIDES},
    **{f"up {axis}": [f"up{axis}"] for axis in "xyz"},
    "width": ["width", "trackwidth"],
    "roll": ["roll", "bank", "banking", "tilt", "rollangle", "bankangle"],
    "front": ["frontx"],
    "racing line": ["kappa", "kapparadpm"],
}
for _axis in "xyz":  # the centre line runs midway, so it does not matter which edge is which
    _HEADINGS[f"left {_axis}"] += [form.format(s="inner", a=_axis) for form in _EDGES]
    _HEADINGS[f"right {_axis}"] += [form.format(s="outer", a=_axis) for form in _EDGES]
_HEADINGS["z"] += ["height", "elevation", "altitude"]

_PROJECT = "project longitude and latitude to metres first"
_EMPTY = ("", "nan", "na")
_SUMMARIES = {"total", "totals", "sum", "mean", "average"}
_UNNAMED = {  # the columns of a table with no header, by what it holds and their number
    ("circuit", 2): ["x", "y"],
    ("circuit", 3): ["x", "y", "z"],
    ("circuit", 4): ["x", "y", "right width", "left width"],
    ("rail", 2): ["x", "y"],
    ("rail", 3): ["x", "y", "z"],
    ("rail", 4): ["x", "y", "z", "roll"],
}


def read_tabular(
    path: Path, wanted: Kind | None, up: Axes | None, heights: bool, may_quote: bool
) -> Drawing:
    """A centre line's banking is read only if it is to keep its `heights`."""
    headings = (name for names in _HEADINGS.values() for name in names)
    table = read_table(path, headings, may_quote=may_quote)
    if _SUMMARIES & {cell.casefold().rstrip(":") for cell in table.cells(-1)}:
        raise InputError(f"{table.where(-1)}: a row of totals is no point; remove it")
    notices = _lines_passed_over(table)
    if table.header:
        found = {role: table.find(*names) for role, names in _HEADINGS.items()}
        roles = {role: column for role, column in found.items() if column is not None}
    else:
        table, has_index = _below_column_numbers(table, notices)
        roles = _unnamed_roles(table, wanted, has_index)
        named = ", ".join(f"{column + 1} as {role}" for role, column in roles.items())
        notices.append(f"no header, so columns are read {named}")
    return _Columns(table, roles, notices).drawing(up, heights)


def _lines_passed_over(table: TextTable) -> list[str]:
    notices = []
    if table.title_lines:
        notices.append(f"line {listed(list(map(str, table.title_lines)))} is taken for a title")
    if gaps := sorted(set(range(table.lines[0], table.lines[-1])) - set(table.lines)):
        notices.append(f"lines with no point are passed over: {listed(list(map(str, gaps)))}")
    return notices


def _below_column_numbers(table: TextTable, notices: list[str]) -> tuple[TextTable, bool]:
    """The table less the header 0,1,2 that pandas writes, and whether its index comes first."""
    cells = table.cells(0)
    has_index = cells[0] in ("", "Unnamed: 0")
    if len(table) < 3 or cells[has_index:] != [str(k) for k in range(len(cells) - has_index)]:
        return table, False
    rest, columns = table.part(1, len(table)), range(len(cells))
    # pandas gives every float its decimals, so a row without them is no point.
    if has_index or not any(text.lstrip("-").isdigit() for k in columns for text in rest.texts(k)):
        notices.append(f"line {table.lines[0]} is taken for the numbers of the columns")
        return rest, has_index
    steps = np.linalg.norm(np.diff(table.numbers(*columns), axis=0), axis=1)
    if len(steps) > 3 and steps[0] > 2 * steps[1:].max():
        raise InputError(
            f"{table.where(0)}: this could be a point or the numbers of the columns; "
            "replace it with names such as x,y, or put them above it"
        )
    notices.append(f"line {table.lines[0]} is taken for a point; if it is a header, remove it")
    return table, False


def _unnamed_roles(table: TextTable, wanted: Kind | None, has_index: bool) -> dict[str, int]:
    columns = [k for k, numeric in enumerate(table.numeric) if numeric and k >= has_index]
    if 2 <= len(columns) <= 5:
        values = table.numbers(*columns)
        if not has_index and _begins_with_index(values, wanted):
            columns, values = columns[1:], values[:, 1:]
        could_be_widths = len(columns) == 4 and values[:, 2:].min() > 0 and _loops(values[:, :2])
        if wanted is None and could_be_widths:
            raise InputError(
                f"{table.path}: with no header, this could be a circuit or a rail; "
                "add a first line, either x,y,width_right,width_left or x,y,z,roll_deg"
            )
    names = _UNNAMED.get((wanted or "rail", len(columns)))
    if names is None:
        check_not_cones(table)  # a header would not help
        raise InputError(
            f"{table.where(0)}: cannot tell what {len(columns)} column(s) of numbers mean; "
            "add a header line that names them, such as x,y,z"
        )
    return dict(zip(names, columns, strict=True))


def _begins_with_index(values: Floats, wanted: Kind | None) -> bool:
    first, count = values[:, 0], values.shape[1]
    if count < 3 or first[0] not in (0, 1) or np.any(first[1:] != first[:-1] + 1):
        return False
    # Three columns may also be a rail with a point at every metre of x.
    return count > 3 or (wanted != "rail" and _loops(values[:, 1:]))


def _loops(points: Floats) -> bool:
    """Whether the points come back to the first."""
    *steps, back = np.linalg.norm(np.roll(points, -1, axis=0) - points, axis=1).tolist()
    return len(points) > 3 and bool(back < min(3 * max(steps), 0.4 * sum(steps)))


class _Columns:
    """A table whose columns have known meanings."""

    def __init__(self, table: TextTable, roles: dict[str, int], notices: list[str]) -> None:
        self._table, self._roles, self._notices = table, roles, notices
        self._lines = np.array(table.lines)
        self._unread = set(range(len(table.numeric)))

    def drawing(self, given: Axes | None, heights: bool) -> Drawing:
        is_nolimits = self._has("front")
        has_edges = self._has("left x", "right x") and not is_nolimits
        up: Axis = "y" if is_nolimits or not self._has("left y" if has_edges else "y") else "z"
        name, stroke = ("track edges", self._edges(up, given)) if has_edges else self._line()
        keeps_rows = stroke.lines is not None and np.array_equal(stroke.lines, self._lines)
        if heights and stroke.closed and stroke.roll_deg is None and keeps_rows:
            stroke = self._banked(stroke)
        if stroke.left_widths is None:
            check_not_cones(self._table)
        if unread := [self._table.label(column) for column in sorted(self._unread)]:
            self._notices.append(f"columns not read: {listed(unread)}")
        unit = self._unit() or (1.0 if is_nolimits else None)
        kind: Kind = "circuit" if stroke.closed else "rail"
        return Drawing(name, kind, [stroke], up, unit, self._notices, not is_nolimits)

    def _line(self) -> tuple[str, Stroke]:
        """The name of the format, and its line, which is closed if it is a circuit."""
        axes = "".join(axis for axis in "xyz" if self._has(axis))
        points = self._points("", axes if len(axes) > 1 and "x" in axes else "xy")
        left, right = self._widths()
        if left is not None or len(axes) == 2 or self._has("racing line"):
            name = "racing line" if self._has("racing line") else "centre line"
            return name, Stroke(points, True, self._lines, left_widths=left, right_widths=right)
        stroke = self._banked(Stroke(points, False, self._lines))
        if self._has("front"):
            return "NoLimits 2 spline", stroke
        if _loops(points):
            self._notices.append("to race round it as a circuit instead, give it a width column")
        return "x,y,z table", stroke

    def _banked(self, stroke: Stroke) -> Stroke:
        if any(self._has(f"up {axis}") for axis in "xyz"):
            return replace(stroke, up_vectors=self._read("up x", "up y", "up z"))
        return replace(stroke, roll_deg=self._roll())

    def _at_header(self) -> str:
        return f"{self._table.path}: line {self._table.header_line}"

    def _has(self, *roles: str) -> bool:
        return all(role in self._roles for role in roles)

    def _read(self, *roles: str, rows: int | None = None) -> Floats:
        for role in roles:
            if not self._has(role):
                header = ", ".join(map(repr, self._table.header))
                is_degrees = re.search(r"\blat(itude)?(\b|_)", header.lower())
                found = f"; the header has {header:.200}" if self._table.may_quote else ""
                way_out = _PROJECT if is_degrees else "name the columns there, as in x,y,z"
                raise InputError(f"{self._at_header()}: no column for {role}{found}; {way_out}")
        columns = [self._roles[role] for role in roles]
        self._unread -= set(columns)
        return self._table.part(0, rows or len(self._table)).numbers(*columns)

    def _unit(self, role: str | None = None) -> float | None:
        """Metres per unit of a column, as its heading says; by default, of x."""
        column = self._roles[role or ("x" if self._has("x") else "left x")]
        unit = self._table.unit(column)
        if unit.startswith(("deg", "°", "rad")):
            raise InputError(
                f"{self._at_header()}: column {self._table.label(column)} holds angles; {_PROJECT}"
            )
        known = length_unit(unit)
        if unit.strip("-") and not known:
            which = f"{unit!r:.40}" if self._table.may_quote else f"of column {column + 1}"
            self._notices.append(
                f"the unit {which} is not known and is ignored; --scale gives metres per unit"
            )
        return METRES_IN.get(known or "")

    def _points(self, side: str, axes: str, rows: int | None = None) -> Floats:
        points = self._lengths(*(f"{side} {axis}".strip() for axis in axes), rows=rows)
        return points * (1.0, -1.0) if axes == "xz" else points  # as seen from above

    def _lengths(self, *roles: str, rows: int | None = None) -> Floats:
        """Columns of lengths, all in the unit of x."""
        values, unit = self._read(*roles, rows=rows), self._unit() or 1.0
        return values * [(self._unit(role) or unit) / unit for role in roles]

    def _widths(self) -> tuple[Floats, Floats] | tuple[None, None]:
        if self._has("left width") or self._has("right width"):
            widths = self._lengths("left width", "right width")
            if widths[:, 1].max() < 0:  # given as offsets to the left
                widths[:, 1] *= -1.0
        elif self._has("width"):
            widths = self._lengths("width", "width") / 2
        else:
            return None, None
        return widths[:, 0], widths[:, 1]

    def _roll(self) -> Floats | None:
        if not self._has("roll"):
            return None
        roll, unit = self._read("roll")[:, 0], self._table.unit(self._roles["roll"])
        if not unit.startswith(("deg", "°", "rad")):
            self._notices.append("roll is taken to be in degrees; head it roll_rad for radians")
        return np.degrees(roll) if unit.startswith("rad") else roll

    def _edges(self, up: Axis, given: Axes | None) -> Stroke:
        has_z = self._has("left z", "right z")
        axes = ("xyz" if up == "z" else "xz") if has_z else "xy"
        left, right = (self._points(side, axes, self._edge_rows(side)) for side in _SIDES)
        taken = axes_for(left, up, given)
        lines = self._lines[: max(len(left), len(right))]
        try:
            if given is None:
                check_up_axis(left, "circuit", taken, self._notices)
            return between_edges(left, right, lines, taken, self._notices)
        except InputError as error:
            raise InputError(f"{self._table.path}: {error}") from None

    def _edge_rows(self, side: str) -> int:
        """The shorter edge ends in empty cells."""
        columns = [self._roles[f"{side} {axis}"] for axis in "xyz" if self._has(f"{side} {axis}")]
        rows = len(self._table)
        while rows > 1 and all(self._table.cells(rows - 1)[k].lower() in _EMPTY for k in columns):
            rows -= 1
        return rows

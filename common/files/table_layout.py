"""Working out from a table's first lines how it is delimited, and where its header and rows are."""

import csv
import re
from collections.abc import Collection
from itertools import compress
from statistics import median_high
from typing import NamedTuple

from railgrind.common.files.numerals import looks_numeric
from railgrind.common.files.units import LENGTH_SPELLINGS

SPACES = " "  # as a delimiter, any run of white space

_COMMENT_MARKS = ("#", "//", "%")
_SPREADSHEET_ERROR = re.compile(r"#(N/A|NV|[A-Z/0]+[!?]|#+(?=[,;\t]))\"?\s*[-+,;|\d\t]")
_UNIT = "|".join(LENGTH_SPELLINGS) + r"|deg(?:rees?)?|°|rad(?:ians?)?|[mun]?s|sec(?:onds?)?"
_NAME_AND_UNIT = re.compile(rf"(.+?)(?:\s*[(\[](.*)[)\]]|(?:\sin)?[\s_/]+({_UNIT}))")
_UNIT_ALONE = re.compile(rf"[(\[].*[)\]]|{_UNIT}|-|", re.I)
_SAMPLE_ROWS = 40


class TableLayout(NamedTuple):
    delimiter: str
    header: list[str]  # empty if there is none
    first_row: int  # index of the first line that may hold data
    numeric: list[bool]  # for each column, whether it mostly holds numbers
    titles: list[int]  # indices of the lines above the table, comments aside
    header_at: int  # index of the header's line, or of the first row if there is none


def name_and_unit(heading: str) -> tuple[str, str]:
    """`Pos X (cm)` and `pos_x_cm` both give `("posx", "cm")`."""
    heading = heading.strip().casefold()[:200]
    found = _NAME_AND_UNIT.fullmatch(heading)
    name, unit = (found[1], found[2] or found[3] or "") if found else (heading, "")
    return squeezed(name), unit.strip()


def squeezed(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def is_blank(line: str) -> bool:
    return not line.strip(' \t,;|"\u00a0\ufeff\x1a')


def is_comment(line: str) -> bool:
    line = line.lstrip(' \t"')
    return line.startswith(_COMMENT_MARKS) and not _SPREADSHEET_ERROR.match(line)


def split(line: str, delimiter: str) -> list[str]:
    """The cells of one line, without the empty ones at its end."""
    if delimiter == SPACES:
        line = " ".join(line.split())
    if line.count('"') == 1:  # it would swallow the rest of the line
        line = line.replace('"', "")
    reader = csv.reader([line], delimiter=delimiter, skipinitialspace=True)
    cells = [cell.strip() for cell in next(reader, [])]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def is_like_a_row(line: str, layout: TableLayout) -> bool:
    """Whether a line holds a row's numbers, whatever its quotes and comment marks make of it."""
    cells, due = split(line.replace('"', ""), layout.delimiter), sum(layout.numeric)
    width = max(len(cells), line.count(layout.delimiter) + 1)
    return width >= due and 2 * _count_numbers(cells) > max(due, 2)


def find_layout(lines: list[str], names: Collection[str]) -> TableLayout | None:
    """The layout of the table that `lines` begin, or None if they hold no row of numbers.

    `names` are the squeezed column names that tell a header from a title.
    """
    filled = [i for i, line in enumerate(lines) if not is_blank(line)]
    content = [i for i in filled if not is_comment(lines[i])]
    with_digits = [lines[i] for i in content if re.search(r"\d", lines[i])]
    if not with_digits:
        return None
    sample = with_digits[-_SAMPLE_ROWS:]
    delimiter = _find_delimiter(sample)
    rows = [cells for line in sample if _count_numbers(cells := split(line, delimiter))]
    if not rows:
        return None
    usual_count = median_high(_count_numbers(cells) for cells in rows)
    rows = [cells for cells in rows if 2 * _count_numbers(cells) > usual_count]
    width = median_high(len(cells) for cells in rows)
    numeric = [
        2 * sum(_count_numbers(cells[k : k + 1]) for cells in rows) >= len(rows)
        for k in range(width)
    ]
    # The first of the lines that are most like a row: a title may hold numbers too.
    first = max(content, key=lambda i: _likeness(split(lines[i], delimiter), numeric))

    above = [i for i in filled if i < first]
    at, header = _find_header(lines, above, delimiter, numeric, names)
    if header:
        first = at + 1
        below = next(i for i in content if i > at)
        units = split(lines[below], delimiter)
        if _is_units_row(units):
            first = below + 1
            for k, unit in enumerate(units[: len(header)]):
                if unit and not name_and_unit(header[k])[1]:
                    header[k] += f" ({unit.strip('()[]')})"
    else:
        # A damaged first row must be refused as a row, not passed over as a title.
        damaged = (i for i in content if i < first and _is_row(split(lines[i], delimiter)))
        at = first = next(damaged, first)
    return TableLayout(delimiter, header, first, numeric, [i for i in content if i < at], at)


def _count_numbers(cells: list[str]) -> int:
    return sum(looks_numeric(cell) for cell in cells)


def _likeness(cells: list[str], numeric: list[bool]) -> int:
    return _count_numbers(list(compress(cells, numeric)))


def _is_row(cells: list[str]) -> bool:
    return 2 * _count_numbers(cells) >= sum(map(bool, cells))


def _is_units_row(cells: list[str]) -> bool:
    """Columns that are not read may have any unit, so two known ones are enough."""
    known = [cell for cell in cells if _UNIT_ALONE.fullmatch(cell)]
    return known == cells or (not _count_numbers(cells) and sum(c not in "-" for c in known) > 1)


def _find_delimiter(sample: list[str]) -> str:
    def fit(delimiter: str) -> tuple[int, int]:
        rows = [split(line, delimiter) for line in sample]
        return sum(map(_count_numbers, rows)), -sum(map(len, rows))

    def widths(delimiter: str) -> int:
        return len({len(split(line, delimiter)) for line in sample})

    # Commas and spaces also turn up inside numbers and names, so they are tried last.
    for delimiter in "\t;|":
        if 2 * sum(_count_numbers(split(line, delimiter)) > 1 for line in sample) >= len(sample):
            aligned_by_eye = delimiter == "\t" and widths(SPACES) == 1 < widths(delimiter)
            return SPACES if aligned_by_eye else delimiter
    return max((",", ";", SPACES), key=fit)


def _find_header(
    lines: list[str], above: list[int], delimiter: str, numeric: list[bool], names: Collection[str]
) -> tuple[int, list[str]]:
    """Of the lines `above` the numbers, the one that names most columns, and its cells."""
    best: tuple[int, int, list[str]] = (0, -1, [])
    for i in above:
        comment = is_comment(lines[i])
        line = lines[i].lstrip("#/% ") if comment else lines[i]
        # NumPy and people write a comment header with any delimiter, whatever the rows have.
        for mark in (delimiter, ",", SPACES) if comment else (delimiter,):
            cells = split(re.sub(r"\s(?=[(\[])", "", line) if mark == SPACES else line, mark)
            if lines[i].startswith("#") and mark != SPACES and len(cells) == len(numeric) - 1:
                cells.insert(0, "#")  # the heading of an index column
            known = sum(name_and_unit(c)[0] in names or squeezed(c) in names for c in cells)
            fits = len(cells) == len(numeric)
            if comment:
                is_header = fits and known > 1
            else:
                is_header = known > 1 or (fits and not _count_numbers(cells))
            if is_header:
                best = max(best, (2 * known + fits, i, cells))
    return best[1], best[2]

"""Writing tables whose text stays text in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Sequence
from numbers import Real
from pathlib import Path

from railgrind.common.files.text import printable
from railgrind.common.files.writing import replacing

# In much of the world, a spreadsheet starts a new cell at each semicolon, quoted or not.
_BEFORE_FORMULA = re.compile(r'(?:^|(?<=;))(?=[ "]*[-=+@－＝＋＠])')


def write_table(path: Path, header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """A CSV file. None is an empty cell."""
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(map(_cell, row) for row in (header, *rows))


def _cell(value: object) -> object:
    if value is None or isinstance(value, Real):
        return value
    return _BEFORE_FORMULA.sub("'", printable(str(value)))

"""The units of length that files may be in."""

from typing import Any

import numpy as np

from railgrind.common.errors import InputError

METRES_IN = {
    "metres": 1.0,
    "studs": 0.28,
    "centimetres": 0.01,
    "millimetres": 0.001,
    "kilometres": 1000.0,
    "feet": 0.3048,
    "inches": 0.0254,
}
_OTHER_SPELLINGS = {
    "m": "metres",
    "cm": "centimetres",
    "mm": "millimetres",
    "km": "kilometres",
    "ft": "feet",
    "foot": "feet",
    "in": "inches",
    "inch": "inches",
}
# Every way to write a unit, in lower case, and its key in `METRES_IN`.
LENGTH_SPELLINGS = _OTHER_SPELLINGS | {
    spelling: unit
    for unit in METRES_IN
    for plural in (unit, unit.replace("metre", "meter"))
    for spelling in (plural, plural.removesuffix("s"))
}


def length_unit(spelling: str) -> str | None:
    """The key of `METRES_IN` that `cm`, `Meter` or `stud` stands for, if any."""
    return LENGTH_SPELLINGS.get(spelling.strip().lower())


def take_units(keys: dict[str, Any]) -> float:
    """Remove a file's key `units`, and give the metres in one of them."""
    spelling = keys.pop("units", "metres")
    unit = length_unit(spelling) if isinstance(spelling, str) else None
    if unit is None:
        raise InputError(f"units: must be one of {', '.join(METRES_IN)}, not {spelling!r:.60}")
    return METRES_IN[unit]


def scaled(value: Any, factor: float) -> Any:
    """What is not made of numbers is left for the checks to refuse."""
    try:
        return value if value is None else (np.array(value, np.float64) * factor).tolist()
    except (TypeError, ValueError, OverflowError):
        return value

"""Checks of single values, whose faults name the keyword."""

import math
from enum import IntEnum
from numbers import Integral
from typing import TypeVar

import numpy as np

from railgrind.common.errors import InputError

_Choice = TypeVar("_Choice", bound=IntEnum)


def is_list(value: object) -> bool:
    return isinstance(value, list | tuple | range) or np.ndim(value) > 0  # type: ignore[arg-type]


def choose(choices: type[_Choice], name: object, keyword: str) -> _Choice:
    names = {choice.name.lower(): choice for choice in choices}
    if not isinstance(name, str) or name not in names:
        raise InputError(f"{keyword} must be one of {', '.join(names)}; not {name!r}")
    return names[name]


def whole_number(value: object, keyword: str, least: int = 1, most: float = math.inf) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        limits = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise InputError(f"{keyword} must be a whole number {limits}, not {value!r:.60}")
    return int(value)

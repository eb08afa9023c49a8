"""The base of every checked, frozen model: settings and the parts of a course."""

from collections.abc import Callable
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, PlainValidator, ValidationError
from pydantic_core import ErrorDetails

from railgrind.common.errors import InputError

MAX_POINTS = 1_000_000
MAX_COORDINATE = 1e7  # m; doubles still resolve a nanometre here

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Coordinate = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Point = tuple[Coordinate, Coordinate, Coordinate]


class Model(BaseModel):
    """Refuses unknown keys, NaN and infinity, and compares by content."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def __eq__(self, other: object) -> bool:
        return other is self or (type(other) is type(self) and self._content() == other._content())

    def __hash__(self) -> int:
        return hash(self._content())

    def _content(self) -> tuple[Any, ...]:
        """Arrays go in as bytes: as lists, those of a large mesh would take seconds."""
        values = (getattr(self, name) for name in type(self).model_fields)
        return (
            frozenset((self.model_extra or {}).items()),
            # Adding 0 turns -0.0 into the 0.0 that it equals.
            *((v.shape, (v + 0).tobytes()) if isinstance(v, np.ndarray) else v for v in values),
        )


class Document(Model):
    """A model that users build themselves, so its faults come as one plain `InputError`."""

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise InputError(explain(error)) from None


def explain(error: ValidationError, may_quote: bool = True) -> str:
    """Pydantic's findings as `key.path: cause`, without its links and type codes."""
    return "; ".join(_explain_one(fault, may_quote) for fault in error.errors()[:5])


def _explain_one(fault: ErrorDetails, may_quote: bool) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
    if fault["type"] == "extra_forbidden":
        cause = "unknown key"
    elif fault["type"] == "missing":
        cause = "missing"
    elif fault["type"] == "value_error":
        cause = fault["msg"].removeprefix("Value error, ")
    else:
        cause = fault["msg"].removeprefix("Input ") + f", not {fault['input']!r:.60}" * may_quote
    return f"{key.lstrip('.')}: {cause}" if key else cause


def number_table(*widths: int, most: int = MAX_POINTS) -> Callable[[Any], Floats]:
    """The check of at most `most` rows with one of `widths`, or with none, of plain numbers."""
    expected = f"a list of rows of {widths[0]} numbers" if widths else "a list of numbers"
    rows: list[tuple[int, ...]] = [(width,) for width in widths] or [()]

    def convert(value: Any) -> Floats:
        try:
            table = np.array(value, dtype=np.float64, order="C")
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"must be {expected}") from None
        if table.ndim == 0 or table.shape[1:] not in rows:
            raise InputError(f"must be {expected}, not of shape {table.shape}")
        if len(table) > most:
            raise InputError(f"has {len(table):,} rows; the limit is {most:,}")
        sound = np.abs(table) <= MAX_COORDINATE
        if not sound.all():
            index = np.argwhere(~sound)[0]
            raise InputError(
                f"row {index[0] + 1} holds {table[tuple(index)]:g}; "
                f"numbers must be finite and within the limit of ±{MAX_COORDINATE:g}"
            )
        table.flags.writeable = False
        return table

    return convert


AS_LISTS = PlainSerializer(np.ndarray.tolist, return_type=list)
Numbers = Annotated[Floats, PlainValidator(number_table()), AS_LISTS]
Points3 = Annotated[Floats, PlainValidator(number_table(3)), AS_LISTS]

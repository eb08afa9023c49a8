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
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Coordinate = Annotated[float, Field(ge=-MAX_COORDINATE, le=MAX_COORDINATE)]
Point = tuple[Coordinate, Coordinate, Coordinate]


class Model(BaseModel):
    """Refuses unknown keys, NaN and infinity, and compares by content."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.model_dump() == other.model_dump()

    def __hash__(self) -> int:
        return hash(self.model_dump_json())


class Document(Model):
    """A model that users build themselves, so its faults come as one plain `InputError`."""

    def __init__(self, /, **fields: Any) -> None:
        try:
            super().__init__(**fields)
        except ValidationError as error:
            raise InputError(explain(error)) from None


def explain(error: ValidationError) -> str:
    """Pydantic's findings as `key.path: cause`, without its links and type codes."""
    return "; ".join(_explain_one(fault) for fault in error.errors()[:5])


def _explain_one(fault: ErrorDetails) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in fault["loc"])
    if fault["type"] == "extra_forbidden":
        cause = "unknown key"
    elif fault["type"] == "missing":
        cause = "missing"
    elif fault["type"] == "value_error":
        cause = fault["msg"].removeprefix("Value error, ")
    else:
        cause = f"{fault['msg'].removeprefix('Input ')}, not {fault['input']!r:.60}"
    return f"{key.lstrip('.')}: {cause}" if key else cause


def _number_table(*row: int) -> Callable[[Any], Floats]:
    expected = f"a list of rows of {row[0]} numbers" if row else "a list of numbers"

    def convert(value: Any) -> Floats:
        try:
            table = np.array(value, dtype=np.float64, order="C")
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"must be {expected}") from None
        if table.ndim == 0 or table.shape[1:] != row:
            raise InputError(f"must be {expected}, not of shape {table.shape}")
        if len(table) > MAX_POINTS:
            raise InputError(f"has {len(table):,} rows; the limit is {MAX_POINTS:,}")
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


_AS_LISTS = PlainSerializer(np.ndarray.tolist, return_type=list)
Numbers = Annotated[Floats, PlainValidator(_number_table()), _AS_LISTS]
Points2 = Annotated[Floats, PlainValidator(_number_table(2)), _AS_LISTS]
Points3 = Annotated[Floats, PlainValidator(_number_table(3)), _AS_LISTS]

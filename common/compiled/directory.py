"""Hands compiled code a named tuple of arrays as one address, with nothing copied.

The tuple's *directory* lists the address and length of each array, in the order of the fields. The
annotations of its class say how to read that back. A field is one of:

- `Floats`, or an array that is annotated with `RowsOf`;
- another such tuple;
- in last place, `AnyTables`: such a tuple whose class only its readers know.

Whoever keeps the address must keep both the directory and the tuple alive.
"""

from collections.abc import Iterator
from functools import cache
from itertools import count
from typing import Any, TypeVar, get_args, get_type_hints

import numba
import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.typing import signature
from numba.extending import intrinsic, lower_builtin, type_callable
from numpy.typing import NDArray

from railgrind.common.compiled.records import layout
from railgrind.common.schema import Floats

AnyTables = tuple[Any, ...]  # compiled code has just their address, for `tables_as`
Directory = NDArray[np.intp]

_Tables = TypeVar("_Tables", bound=AnyTables)


def directory_of(tables: AnyTables) -> Directory:
    return np.array(list(_entries(tables)), np.intp)


def _entries(tables: AnyTables) -> Iterator[tuple[int, int]]:
    for field in tables:
        if isinstance(field, tuple):
            yield from _entries(field)
        else:
            assert field.flags.c_contiguous
            yield field.ctypes.data, len(field)


def tables_as(cls: type[_Tables], tables: AnyTables | int) -> _Tables:
    """In compiled code `tables` is the address of their directory, and `cls` is taken on trust."""
    assert isinstance(tables, cls)
    return tables


@type_callable(tables_as)  # type: ignore[untyped-decorator]
def _type_tables_as(context: Any) -> Any:
    return lambda cls, tables: _numba_type(cls.instance_class)


@lower_builtin(tables_as, types.NamedTupleClass, types.intp)  # type: ignore[untyped-decorator]
def _lower_tables_as(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    directory, words = builder.inttoptr(arguments[1], cgutils.intp_t.as_pointer()), count()

    def next_word() -> Any:
        return cgutils.gep(builder, directory, next(words))

    def read(hint: Any) -> Any:
        if hint == AnyTables:
            return builder.ptrtoint(next_word(), cgutils.intp_t)
        if fields := _fields(hint):
            return context.make_tuple(builder, _numba_type(hint), [read(each) for each in fields])
        address, length = builder.load(next_word()), builder.load(next_word())
        return _array(context, builder, hint, address, length)

    return read(signature.return_type.instance_class)


@intrinsic  # type: ignore[untyped-decorator]
def floats_at(typing: Any, address: Any, length: Any) -> Any:
    """The array that lies at an address. Only compiled code can call it."""

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return _array(context, builder, Floats, *arguments)

    return signature(_numba_type(Floats), types.intp, types.intp), generate


def _array(context: Any, builder: Any, hint: Any, address: Any, length: Any) -> Any:
    row, array = _row(hint), context.make_array(_numba_type(hint))(context, builder)
    context.populate_array(
        array,
        data=builder.inttoptr(address, array.data.type),
        shape=[length, *map(cgutils.intp_t, row.shape)],
        strides=[cgutils.intp_t(size) for size in np.empty(1, row).strides],
        itemsize=row.base.itemsize,
        meminfo=None,
    )
    return array._getvalue()


@cache
def _numba_type(hint: Any) -> Any:
    if hint == AnyTables:
        return types.intp
    if fields := _fields(hint):
        return types.BaseTuple.from_types([_numba_type(each) for each in fields], hint)
    return numba.typeof(np.empty(1, _row(hint)))


def _fields(hint: Any) -> list[Any]:
    """The annotations of a named tuple; none for an array."""
    is_tuple = hasattr(hint, "_fields")
    return list(get_type_hints(hint, include_extras=True).values()) if is_tuple else []


def _row(hint: Any) -> np.dtype[Any]:
    if hint == Floats:
        return np.dtype(np.float64)
    (row,) = get_args(hint)[1]
    return np.dtype((np.float64, (row,))) if isinstance(row, int) else layout(row)

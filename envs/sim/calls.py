"""Calling a PyBullet function once for each body, from compiled code.

PyBullet has no batch calls, and a Python loop that packs and unpacks its numbers costs half as much
again as the calls themselves. These loops use CPython's stable C API instead. Objects pass as their
addresses, and a kernel keeps the interpreter's lock.
"""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numba.types import ExternalFunction, float64, intc, intp, void
from numpy.typing import NDArray

from railgrind.common.compiled import kernel
from railgrind.common.schema import Floats

_call = ExternalFunction("PyObject_CallObject", intp(intp, intp))
_release = ExternalFunction("Py_DecRef", void(intp))
_forget_error = ExternalFunction("PyErr_Clear", void())
_tuple_size = ExternalFunction("PyTuple_Size", intp(intp))
_tuple_item = ExternalFunction("PyTuple_GetItem", intp(intp, intp))
_set_list_item = ExternalFunction("PyList_SetItem", intc(intp, intp, intp))
_from_float = ExternalFunction("PyFloat_AsDouble", float64(intp))
_to_float = ExternalFunction("PyFloat_FromDouble", intp(float64))


class Calls:
    """Holds the arguments of one call for each body."""

    def __init__(self, arguments: Iterable[tuple[Any, ...]]) -> None:
        self._arguments = list(arguments)
        self._addresses = np.array([id(one) for one in self._arguments], np.intp)

    def get(self, function: Callable[..., Any], table: Floats, column: int) -> None:
        """Put the tuples that each call returns in a row of `table`, from `column` on."""
        self._check(function, _get(id(function), self._addresses, table, column))

    def set(self, function: Callable[..., Any], table: Floats) -> None:
        """Before each call, fill the lists that are its second and third arguments from a row."""
        self._check(function, _set(id(function), self._addresses, table))

    def _check(self, function: Callable[..., Any], done: int) -> None:
        if done < len(self._arguments):
            function(*self._arguments[done])  # to raise what a kernel cannot
            raise RuntimeError(f"{function.__name__} failed")


@kernel
def _get(function: int, arguments: NDArray[np.intp], table: Floats, first_column: int) -> int:
    for row in range(len(arguments)):
        result = _call(function, arguments[row])
        if not result:
            _forget_error()
            return row
        column = first_column
        for part in range(_tuple_size(result)):
            numbers = _tuple_item(result, part)
            for index in range(_tuple_size(numbers)):
                table[row, column] = _from_float(_tuple_item(numbers, index))
                column += 1
        _release(result)
    return len(arguments)


@kernel
def _set(function: int, arguments: NDArray[np.intp], table: Floats) -> int:
    for row in range(len(arguments)):
        for part in range(2):
            vector = _tuple_item(arguments[row], 1 + part)
            for axis in range(3):
                _set_list_item(vector, axis, _to_float(table[row, 3 * part + axis]))
        result = _call(function, arguments[row])
        if not result:
            _forget_error()
            return row
        _release(result)
    return len(arguments)

"""Calling Python from compiled code."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic  # type: ignore[untyped-decorator]
def call_back(typing: Any, address: Any) -> Any:
    """Call the Python object with that `id`. What it raises comes out of the kernel.

    A callback made with ctypes would swallow the exception, Ctrl-C too.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        python = context.get_python_api(builder)
        kind = ir.FunctionType(python.pyobj, [python.pyobj])
        call = cgutils.get_or_insert_function(builder.module, kind, "PyObject_CallNoArgs")
        result = builder.call(call, [builder.inttoptr(arguments[0], python.pyobj)])
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
            context.call_conv.return_exc(builder)
        python.decref(result)
        return context.get_dummy_value()

    return types.void(types.intp), generate

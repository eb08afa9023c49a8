"""Numba compilation, with a disk cache that cannot go stale.

A `law` is a plain Python function that compiled code may call too. A `kernel` is compiled and is
called from Python. Numba's own cache misses edits to functions in other files, so kernels are
cached in a folder named after the content of every module that uses this one.
"""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import intrinsic, register_jitable

from railgrind.common.cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parent.parent
_FOLDERS_WITH_LAWS = ("common", "controllers", "rails", "envs")
# Compiled code also bakes in record layouts and constants, which these files define.
_MARKS_OF_COMPILED_CODE = (b"common.compiled", b"common.records", b"(Model):")
# `_QuickCache` leans on private methods, so any later version keeps its own cache.
KNOWN_NUMBAS = {(0, minor) for minor in range(61, 69)}


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """Numba's own first imports all that its compiler may need, a quarter of a start-up."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # the memory manager, which is all that our kernels need
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def law(function: Function) -> Function:
    return cast(Function, register_jitable(error_model="numpy", forceinline=True)(function))


def kernel(function: Function) -> Function:
    folder = _kernel_cache()
    users_folder = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder)
    try:
        dispatcher = numba.njit(error_model="numpy")(function)
        if folder is not None and numba.version_info.short in KNOWN_NUMBAS:
            dispatcher._cache = _QuickCache(function)
        elif folder is not None:
            dispatcher.enable_caching()
        return cast(Function, dispatcher)
    finally:
        numba.config.CACHE_DIR = users_folder


@intrinsic  # type: ignore[untyped-decorator]
def pointer(typing_context: Any, address: Any) -> Any:
    """An address as the pointer that `numba.carray` takes. Only compiled code can call it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(types.voidptr))

    return types.voidptr(address), generate


def source_digest(root: Path) -> str:
    """Changes whenever a file that compiled code depends on does."""
    digest = hashlib.sha256()
    for folder in _FOLDERS_WITH_LAWS:
        for path in sorted((root / folder).rglob("*.py")):
            source = path.read_bytes()
            if any(mark in source for mark in _MARKS_OF_COMPILED_CODE):
                digest.update(source)
    return digest.hexdigest()[:16]


@cache
def _kernel_cache() -> Path | None:
    return cache_folder("kernels", source_digest(_ROOT))


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the wait, once, when a kernel is not in the cache."""

    told = False

    def on_start(self, started: Any) -> None:
        module = started.data["dispatcher"].py_func.__module__ or ""
        if not self.told and module.startswith("railgrind."):
            self.told = True
            print("railgrind: compiling the simulation; later runs reuse it", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())

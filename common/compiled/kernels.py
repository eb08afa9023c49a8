"""Numba compilation, with a disk cache that cannot go stale.

A `law` is a plain Python function that compiled code may call too. A `kernel` is compiled and is
called from Python. Numba's own cache misses edits to other files, so each kernel is cached in a
folder named after the code of its module and of all that the module imports.
"""

import gc
import hashlib
import pickle
import re
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba import types
from numba.core import event
from numba.core.caching import IndexDataCacheFile
from numba.extending import intrinsic, register_jitable

from railgrind.common.cache import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parents[2]
# A kernel reaches only its module's globals, so an import inside a function does not count.
_IMPORT = re.compile(r"^from railgrind((?:\.\w+)*) import (\([^)]*\)|.*)", re.MULTILINE)
_COMMENT = r"\s*#.*"
_DOCSTRING = r'(?:\A|(?<=:)\n +)"""(?s:.*?)"""'
_STRING = r"(?P<quotes>\"{3}|'{3}|\"|')(?s:\\.|.)*?(?P=quotes)"  # in which # starts no comment
_PROSE = re.compile(f"{_COMMENT}|{_DOCSTRING}|(?P<string>{_STRING})")
# No C code calls a law or a kernel, so a wrapper for that would only cost time to compile.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_OBJECTS_BETWEEN_COLLECTIONS = 500_000


def law(function: Function) -> Function:
    return cast(Function, register_jitable(**_OPTIONS, forceinline=True)(function))


def subroutine(function: Function) -> Function:
    """A law that is too long to be copied into each of its callers."""
    return cast(Function, register_jitable(**_OPTIONS)(function))


def kernel(function: Function) -> Function:
    dispatcher = numba.njit(**_OPTIONS)(function)
    module = _ROOT.joinpath(*function.__module__.split(".")[1:]).with_suffix(".py")
    if (folder := _kernel_cache(module)) is not None:
        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            dispatcher.enable_caching()
        finally:
            numba.config.CACHE_DIR = users_folder
        # Numba's own index is tied to the text of the file and the kernel's line in it.
        name = f"{function.__name__}-{sys.implementation.cache_tag}"
        dispatcher._cache._cache_file = IndexDataCacheFile(dispatcher.stats.cache_path, name, None)
        dispatcher.compile = partial(_compile_despite_cache, dispatcher.compile, folder, name)
    return cast(Function, dispatcher)


def _compile_despite_cache(
    compile: Callable[[Any], Any], folder: Path, name: str, signature: Any
) -> Any:
    """A damaged cache or a full disk costs only time."""
    for _ in range(2):  # reading may fail, and then writing, which leaves the code in memory
        try:
            return compile(signature)
        except (OSError, EOFError, pickle.UnpicklingError):
            for file in folder.glob(f"*/{name}.*nb[ic]"):
                file.unlink(missing_ok=True)
    return compile(signature)


@intrinsic  # type: ignore[untyped-decorator]
def pointer(typing_context: Any, address: Any) -> Any:
    """An address as the pointer that `numba.carray` takes. Only compiled code can call it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(types.voidptr))

    return types.voidptr(address), generate


def reachable_sources(module: Path, root: Path = _ROOT) -> dict[Path, str]:
    """The code of a module of this package, and of every one that its globals can come from."""
    sources, waiting = {}, [module]
    while waiting:
        if (path := waiting.pop()) not in sources:
            sources[path], imports = _read_module(path, root)
            waiting += imports
    return sources


def without_prose(source: str) -> str:
    """Less its comments and docstrings. Parsing it would slow every start."""
    return _PROSE.sub(r"\g<string>", source)


@cache
def _read_module(path: Path, root: Path) -> tuple[str, list[Path]]:
    source, imports = without_prose(path.read_text(encoding="utf-8")), list[Path]()
    for dotted, names in _IMPORT.findall(source):
        origin = root.joinpath(*dotted.split("."))
        if origin.is_dir():
            files = [origin / f"{name}.py" for name in ("__init__", *re.findall(r"\w+", names))]
            imports += filter(Path.exists, files)
        else:
            imports.append(origin.with_suffix(".py"))
    return source, imports


@cache
def _kernel_cache(module: Path) -> Path | None:
    sources = "".join(reachable_sources(module).values())
    return cache_folder("kernels", hashlib.sha256(sources.encode()).hexdigest()[:16])


class _CompileNotice(event.Listener):  # type: ignore[misc]
    """Explains the wait, once, when a kernel is not in the cache."""

    told = False

    def on_start(self, started: Any) -> None:
        if not self.told and _is_ours(started):
            self.told = True
            print("railgrind: compiling the simulation; later runs reuse it", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


class _RareCollections(event.Listener):  # type: ignore[misc]
    """The compiler makes millions of objects. Collecting as usual would add a tenth to its time."""

    def __init__(self) -> None:
        self._thresholds: list[tuple[int, int, int]] = []  # compilations nest

    def on_start(self, started: Any) -> None:
        if _is_ours(started):
            self._thresholds.append(gc.get_threshold())
            gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)

    def on_end(self, ended: Any) -> None:
        if _is_ours(ended):
            gc.set_threshold(*self._thresholds.pop())


def _is_ours(compilation: Any) -> bool:
    return (compilation.data["dispatcher"].py_func.__module__ or "").startswith("railgrind.")


event.register("numba:compile", _CompileNotice())
event.register("numba:compile", _RareCollections())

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
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.caching import IndexDataCacheFile

from railgrind.common.cache import cache_folder
from railgrind.common.compiled import notice
from railgrind.common.compiled.linking import KernelCompiler, make_callable

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parents[2]
# A kernel reaches only its module's globals, so an import inside a function does not count.
_IMPORT = re.compile(r"^from railgrind((?:\.\w+)*) import (\([^)]*\)|.*)", re.MULTILINE)
_COMMENT = r"\s*#.*"
_DOCSTRING = r'(?:\A|(?<=:)\n +)"""(?s:.*?)"""'
_STRING = r"(?P<quotes>\"{3}|'{3}|\"|')(?s:\\.|.)*?(?P=quotes)"  # in which # starts no comment
_PROSE = re.compile(f"{_COMMENT}|{_DOCSTRING}|(?P<string>{_STRING})")
# No C code calls a kernel, so a wrapper for that would only cost time to compile.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_LONGEST_WAIT = 60.0  # s for another process, which may have been suspended
_OBJECTS_BETWEEN_COLLECTIONS = 500_000


def law(function: Function) -> Function:
    make_callable(function, "alwaysinline")
    return function


def subroutine(function: Function) -> Function:
    """A law that is too long to be copied into each of its callers."""
    make_callable(function, "noinline")
    return function


def borrowing_kernel(function: Function, variant: str = "") -> Function:
    """A kernel that, like a law, allocates nothing. It is quicker to compile and to call."""
    return kernel(function, variant, allocates=False)


def kernel(function: Function, variant: str = "", allocates: bool = True) -> Function:
    """Closures of one function are cached apart by their `variant`."""
    dispatcher = numba.njit(**_OPTIONS, _nrt=allocates, pipeline_class=KernelCompiler)(function)
    module = _ROOT.joinpath(*function.__module__.split(".")[1:]).with_suffix(".py")
    if (folder := _kernel_cache(module)) is not None:
        users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
        try:
            dispatcher.enable_caching()
        finally:
            numba.config.CACHE_DIR = users_folder
        # Numba's own index is tied to the text of the file and the kernel's line in it.
        name = f"{function.__name__}-{variant}-{sys.implementation.cache_tag}"
        dispatcher._cache._cache_file = IndexDataCacheFile(dispatcher.stats.cache_path, name, None)
        dispatcher.stem = Path(dispatcher.stats.cache_path, name)
        dispatcher.compile = partial(_compile_once, dispatcher.compile, dispatcher.stem)
    return cast(Function, dispatcher)


def awaits_caching(compiled: Any) -> bool:
    """Whether a kernel has a cache, and has been compiled neither into it nor in this process."""
    stem = getattr(compiled, "stem", None)
    return not (stem is None or compiled.overloads or _index_of(stem).exists())


def _compile_once(compile: Callable[[Any], Any], stem: Path, signature: Any) -> Any:
    """Or load it, if another process is at it already. A damaged cache costs only time."""
    with ExitStack() as turn:
        if not _index_of(stem).exists():
            from filelock import FileLock  # slow to import

            turn.enter_context(notice.shown(stem.name.partition("-")[0]))
            with suppress(OSError, NotImplementedError):  # a timeout is one of the first
                turn.enter_context(FileLock(f"{stem}.lock", timeout=_LONGEST_WAIT))
        for _ in range(2):  # reading may fail, and then writing, which leaves the code in memory
            try:
                return compile(signature)
            except (OSError, EOFError, pickle.UnpicklingError):
                for file in stem.parent.glob(f"{stem.name}.*nb[ic]"):
                    file.unlink(missing_ok=True)
        return compile(signature)


def _index_of(stem: Path) -> Path:
    return Path(f"{stem}.nbi")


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


class _WhileCompiling(event.Listener):  # type: ignore[misc]
    """The compiler makes millions of objects. Collecting as usual would add a tenth to its time."""

    def __init__(self) -> None:
        self._under_way: list[ExitStack] = []  # compilations nest

    def on_start(self, started: Any) -> None:
        if name := _kernel_in(started):
            self._under_way.append(stack := ExitStack())
            stack.enter_context(notice.shown(name))
            stack.callback(gc.set_threshold, *gc.get_threshold())
            gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)

    def on_end(self, ended: Any) -> None:
        if _kernel_in(ended):
            self._under_way.pop().close()


def _kernel_in(compilation: Any) -> str:
    """The name of what is compiled, if it is one of ours."""
    function = compilation.data["dispatcher"].py_func
    return str(function.__name__) if (function.__module__ or "").startswith("railgrind.") else ""


event.register("numba:compile", _WhileCompiling())

"""Whether an output may be written: never over an input, nor unasked over a file of the user's."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from railgrind.common.errors import InputError

# The files that the command under way has read. Readers note them, so none can be forgotten.
_inputs: ContextVar[list[Path]] = ContextVar("inputs")


class OutputKind(NamedTuple):
    name: str  # as in "a lap's table"
    recognises: Callable[[Path], bool]  # one that railgrind wrote as this kind
    is_folder: bool = False
    edits: bool = False  # an input in place, and keeps what else it holds


@contextmanager
def noting_inputs() -> Iterator[None]:
    """Within this block, no output may replace a file that has been read."""
    token = _inputs.set([])
    try:
        yield
    finally:
        _inputs.reset(token)


def note_input(path: Path) -> None:
    _inputs.get([]).append(path)


def check_output(path: Path, kind: OutputKind, force: bool = False) -> None:
    """Refuse an output that would destroy something. Call it once the inputs have been read."""
    if not os.path.exists(path):  # noqa: PTH110 (it takes any name calmly)
        return
    if not (path.is_dir() if kind.is_folder else path.is_file()):
        wanted = "folder" if kind.is_folder else "plain file"
        raise InputError(f"{path} cannot hold {kind.name}: it is no {wanted}; choose another name")
    if not kind.edits and any(is_same_file(path, each) for each in _inputs.get(())):
        raise InputError(f"{path} is an input here, so it cannot be an output; choose another name")
    if force or _holds_nothing_to_lose(path, kind):
        return
    if kind.is_folder:
        raise InputError(f"{path} is not empty; choose a new or empty folder")
    raise InputError(
        f"{path} exists, and is not {kind.name} as railgrind wrote it; choose another name, or "
        "replace it with --force (in Python, force=True)"
    )


def is_same_file(first: Path, second: Path) -> bool:
    """By any spelling or link, and whether or not it exists yet."""
    try:
        return first.samefile(second)
    except OSError:
        return os.path.realpath(first) == os.path.realpath(second)


def _holds_nothing_to_lose(path: Path, kind: OutputKind) -> bool:
    try:
        with noting_inputs():  # apart, since a look at an output does not make it an input
            return (not kind.is_folder and not path.stat().st_size) or kind.recognises(path)
    except OSError as error:
        raise InputError(f"{path} cannot hold {kind.name}: {error.strerror}") from None
    except InputError:  # its reader makes nothing of it
        return False

"""Writing files so that a crash leaves no half of one."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from railgrind.common.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has written it whole.

    A link stays a link, and a file keeps its permissions.
    """
    target = Path(os.path.realpath(path))
    scratch = target.with_name(f".{path.stem}.{os.getpid()}.part{path.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        with suppress(OSError):
            shutil.copymode(target, scratch)
        scratch.replace(target)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from None
    finally:
        if scratch.exists():
            scratch.unlink()

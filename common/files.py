"""Reading users' text and writing files so that a crash leaves no half of one."""

import codecs
import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from railgrind.common.errors import InputError

MAX_FILE_BYTES = 64 * 2**20

PathLike = str | os.PathLike[str]


def read_text(path: Path, max_bytes: int = MAX_FILE_BYTES) -> str:
    """The file's text, whether it was saved as UTF-8, UTF-16 or Windows-1252."""
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe
            too_large = size > max_bytes
            data = b"" if too_large else file.read(size or max_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if too_large or len(data) > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes // 2**20} MB")
    for encoding in _likely_encodings(data):
        try:
            text = data.decode(encoding)
        except UnicodeDecodeError:
            continue
        if "\0" not in text:
            return text
    raise InputError(f"{path}: not a text file (UTF-8, UTF-16 or Windows-1252)")


def _likely_encodings(data: bytes) -> tuple[str, ...]:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return ("utf-16",)
    if b"\0" in data[:2]:
        return ("utf-16-be" if data[0] == 0 else "utf-16-le",)
    return ("utf-8-sig", "cp1252")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None


def check_format(found: object, newest: int) -> None:
    """Refuse a stored format version that this release cannot read."""
    if type(found) is not int or found < 1:
        raise InputError(f"format: must be a whole number from 1 to {newest}, not {found!r}")
    if found > newest:
        raise InputError(f"format {found} is newer than this railgrind reads ({newest}); upgrade")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has written it whole."""
    scratch = path.with_name(f".{path.stem}.{os.getpid()}.part{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
        scratch.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from None
    finally:
        if scratch.exists():
            scratch.unlink()

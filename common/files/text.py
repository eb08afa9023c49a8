"""Reading users' text, and showing it."""

import json
import logging
import os
import tomllib
from pathlib import Path
from typing import Any

from railgrind.common.errors import InputError
from railgrind.common.files.outputs import note_input

MAX_FILE_BYTES = 64 * 2**20

PathLike = str | os.PathLike[str]

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # it warns even of an empty file


def read_text(path: Path, max_bytes: int = MAX_FILE_BYTES) -> str:
    """The file's text, whether it was saved as UTF-8, UTF-16 or Windows-1252."""
    note_input(path)
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size  # 0 for a pipe
            too_large = size > max_bytes
            data = b"" if too_large else file.read(size or max_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if too_large or len(data) > max_bytes:
        raise InputError(f"{path}: larger than the limit of {max_bytes // 2**20} MB")
    text = decoded(data)
    if text is None:
        raise InputError(f"{path}: not a text file (UTF-8, UTF-16 or Windows-1252)")
    return text


def decoded(data: bytes) -> str | None:
    """The text that the bytes are, if they are any."""
    from bs4.dammit import UnicodeDammit  # an env that reads no file need not wait for it

    # Tried in this order, after what a byte order mark says. Detectors that go by statistics take
    # some UTF-8 names for Windows-1252.
    reading = UnicodeDammit(data, user_encodings=[json.detect_encoding(data), "cp1252"])
    text = (reading.markup and reading.unicode_markup) or ""  # version 4.13 reads nothing as "b''"
    return None if "\0" in text or (text and reading.contains_replacement_characters) else text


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


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that a terminal cannot act on them."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)

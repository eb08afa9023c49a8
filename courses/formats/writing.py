"""Writing a course file that reads back to the very same numbers."""

from pathlib import Path
from typing import Any

import tomli_w

from railgrind.common.errors import InputError
from railgrind.common.files.text import MAX_FILE_BYTES
from railgrind.common.files.writing import replacing
from railgrind.courses.formats.course_file import ADDED_KEYS, COURSE_FORMAT, check_toml_size
from railgrind.courses.mesh import Mesh

_NUMBERS_PER_LINE = 4
_PACKED_LINE = 100  # characters


def write_course(path: Path, keys: dict[str, Any]) -> None:
    """Write every key, defaults too, so that the file keeps its meaning if a default changes."""
    if path.suffix.lower() != ".toml":
        raise InputError(f"{path}: the name of a course file ends in .toml")
    plain, tables = {"format": COURSE_FORMAT}, []
    for key, value in keys.items():
        if isinstance(value, dict):
            tables += [f"[{key}]\n{_pairs(value)}"] if value else []
        elif isinstance(value, tuple):
            tables += [f"[[{key}]]\n{_pairs(table)}" for table in value]
        else:
            plain[key] = value
    text = "\n".join([_pairs(plain), *tables])
    check_toml_size(text)
    if len(text) > MAX_FILE_BYTES:
        raise InputError(f"{path}: would pass the limit of {MAX_FILE_BYTES // 2**20} MB")
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")


def _pairs(table: dict[str, Any]) -> str:
    needed = [(key, value) for key, value in table.items() if value != ADDED_KEYS.get(key)]
    short_first = sorted(needed, key=lambda pair: isinstance(pair[1], list))
    return "".join(
        f"{key} = {_packed(value) if key in Mesh.model_fields else _value(value)}\n"
        for key, value in short_first
    )


def _packed(value: Any) -> str:
    """A large mesh's table is one long string, which is broken into lines."""
    if not isinstance(value, str):
        return _value(value)
    lines = (value[start : start + _PACKED_LINE] for start in range(0, len(value), _PACKED_LINE))
    return "\n".join(["'''", *lines, "'''"])


def _value(value: Any) -> str:
    """TOML with a point to a line, where `tomli_w` would give each number its own."""
    if isinstance(value, float):
        return repr(value)
    if type(value) is int:
        return str(value)
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_value(item)}" for key, item in value.items()) + " }"
    if not isinstance(value, list | tuple):
        return tomli_w.dumps({"": value}).removeprefix('"" = ').rstrip("\n")
    items = [_value(item) for item in value]
    step = _NUMBERS_PER_LINE if all(isinstance(item, float | int) for item in value) else 1
    if len(items) <= step:
        return f"[{', '.join(items)}]"
    lines = (", ".join(items[start : start + step]) for start in range(0, len(items), step))
    return "[\n" + "".join(f"    {line},\n" for line in lines) + "]"

"""The TOML of a course file."""

import re
import tomllib
from typing import Any

from railgrind.common.errors import InputError
from railgrind.common.files.text import check_format
from railgrind.common.files.units import scaled
from railgrind.common.schema import MAX_POINTS

# A new key needs no new format: an older release refuses it by name, and reads files without it.
COURSE_FORMAT = 1
# So the keys that this format has gained are written only where they differ from these defaults.
ADDED_KEYS = {"rotation_deg": (0, 0, 0), "hang": False, "heights": False}
# The lengths in each table, but for those that its `scale` applies to.
_LENGTHS = {
    "start": ("position",),
    "finish": ("position", "radius"),
    "platforms": ("position", "size"),
    "meshes": ("offset",),
    "circuit": ("offset", "width"),
    "rails": ("offset", "search_radius"),
}


def check_toml_size(text: str) -> None:
    """TOML is slow to parse, so its lists are counted first."""
    if text.count("[") > MAX_POINTS + 60_000 or text.count(",") > 5 * MAX_POINTS:
        raise InputError(f"more points than the limit of {MAX_POINTS:,} in a course file")


def parse_course(text: str) -> dict[str, Any]:
    if not text.strip():
        raise InputError("is empty")
    check_toml_size(text)
    try:
        keys = tomllib.loads(re.sub("\r+\n?", "\n", text))
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid TOML: {error}") from None
    check_format(keys.pop("format", COURSE_FORMAT), COURSE_FORMAT)
    for name in ("meshes", "rails"):
        if not isinstance(keys.get(name, []), list):
            raise InputError(f"{name}: write each as [[{name}]], with two brackets")
    return keys


def turn_to_metres(keys: dict[str, Any], metres: float) -> None:
    """Scale the lengths of a course file whose unit is so many `metres`."""
    for name, lengths in _LENGTHS.items():
        tables = keys.get(name)
        for table in tables if isinstance(tables, list) else [tables]:
            if not isinstance(table, dict):
                continue
            widths = ("left_widths", "right_widths") if "file" in table else ()
            for key in table.keys() & {*lengths, *widths}:
                table[key] = scaled(table[key], metres)
            if table.keys() & {"points", "vertices"}:
                table.setdefault("scale", metres)

"""Telling a format that is not read from a table that is broken."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from railgrind.common.errors import InputError
from railgrind.common.files.text import read_text

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".xyz")

_READ = (
    "railgrind reads tables of points (CSV and the like), Wavefront .obj, glTF, "
    "STL as a mesh, Godot .tscn and .tres, and .toml course files"
)
# Some of these hold rows of numbers, which would pass for a table.
_FOREIGN_SUFFIX = re.compile(
    r"\.((geo|topo)?jsonl?|ya?ml|xml|gpx|km[lz]|osm|xodr|svg|dxf|html?|xls[xm]?|ods|np[yz]"
    r"|unity|prefab|asset|umap|uasset|t3d|rbx[lm]x?|scn|res|blend|fbx|dae|stl|ply|usd.?)"
)
_MARKUP = re.compile(r'\s*(\{\s*["{]|\[\s*[\[{]|<[?!\w]|%YAML|---\s|[\w-]+:\s*\n\s*(-|\w+:))')


@contextmanager
def refusing_other_formats(path: Path) -> Iterator[None]:
    """Around the reading of a table, which is what a file of any unknown suffix is taken for."""
    suffix = path.suffix.lower()
    if _FOREIGN_SUFFIX.fullmatch(suffix):
        raise InputError(f"{path}: the format {suffix} is not read; {_READ}")
    try:
        yield
    except InputError as error:
        if suffix not in TABLE_SUFFIXES:
            raise InputError(
                f"{error}. If it is no table, its format is not read; {_READ}"
            ) from None
        if path.is_file() and _MARKUP.match(read_text(path)[:1000]):
            raise InputError(f"{path}: JSON, YAML and XML are not read; {_READ}") from None
        raise

"""Where the functions of a loaded shared library are, even those that it does not export."""

import ctypes
import mmap
import struct
from collections.abc import Collection
from pathlib import Path

import numpy as np

# pyelftools would need most of a second to find a symbol, in every process.
_ELF_64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
_HEADER = struct.Struct("<40xQ12xH")  # where the section headers are, and how many
_SECTION = struct.Struct("<4xI16xQQI20x")  # type, offset, size, linked section
_SYMBOL = np.dtype([("name", "<u4"), ("kind", "<u4"), ("offset", "<u8"), ("size", "<u8")])
_SYMBOL_TABLE = 2


def find_functions(library: Path, names: Collection[str]) -> dict[str, int] | None:
    """Each function's address in this process, or None unless all are found.

    One that is not exported is found only in an unstripped ELF file, beside one that is.
    """
    if not library.exists():  # uninstalled since it was loaded
        return None
    loaded = ctypes.CDLL(str(library))
    exported = {
        name: ctypes.cast(getattr(loaded, name), ctypes.c_void_p).value or 0
        for name in names
        if hasattr(loaded, name)
    }
    if len(exported) == len(names):
        return exported
    offsets = _listed_offsets(library, names)
    if len(offsets) < len(names):
        return None
    # If they disagree on where the file was loaded, it has been replaced since.
    bases = {address - offsets[name] for name, address in exported.items()}
    if len(bases) != 1:
        return None
    base = bases.pop()
    return {name: base + offset for name, offset in offsets.items()}


def _listed_offsets(library: Path, names: Collection[str]) -> dict[str, int]:
    symbols, strings = _symbol_table(library)
    offsets = {}
    for name in names:
        # The linker stores a name that ends another one only once, so any match may be the one.
        ending = name.encode() + b"\0"
        at = strings.find(ending)
        while at >= 0 and name not in offsets:
            for offset in symbols["offset"][symbols["name"] == at]:
                offsets[name] = int(offset)
            at = strings.find(ending, at + 1)
    return offsets


def _symbol_table(library: Path) -> tuple[np.ndarray, bytes]:
    """An ELF file's symbols and the text of their names. Both are empty for any other file."""
    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if data[: len(_ELF_64_LITTLE_ENDIAN)] == _ELF_64_LITTLE_ENDIAN:
            first, count = _HEADER.unpack_from(data)
            sections = list(_SECTION.iter_unpack(data[first : first + count * _SECTION.size]))
            for kind, start, size, link in sections:
                if kind == _SYMBOL_TABLE:
                    _, text_start, text_size, _ = sections[link]
                    symbols = np.frombuffer(data[start : start + size], _SYMBOL)
                    return symbols, data[text_start : text_start + text_size]
    return np.zeros(0, _SYMBOL), b""

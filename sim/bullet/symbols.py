"""Where the symbols of a loaded shared library are, even those that it does not export."""

import ctypes
import hashlib
import json
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from railgrind.common.cache import cache_folder
from railgrind.common.errors import InputError
from railgrind.common.files.writing import replacing


def find_symbols(library: Path, names: Collection[str]) -> dict[str, int] | None:
    """Each one's address in this process, or None unless all are found.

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
    offsets = _cached_offsets(library, names)
    if len(offsets) < len(names):
        return None
    # If they disagree on where the file was loaded, it has been replaced since.
    bases = {address - offsets[name] for name, address in exported.items()}
    if len(bases) != 1:
        return None
    base = bases.pop()
    return {name: base + offset for name, offset in offsets.items()}


def _cached_offsets(library: Path, names: Collection[str]) -> dict[str, int]:
    """Reading the symbol table takes over a second, which no later start should pay."""
    status, folder = library.stat(), cache_folder("symbols")
    if folder is None:
        return _listed_offsets(library, names)
    identity = (str(library), status.st_size, status.st_mtime_ns, status.st_ctime_ns, sorted(names))
    path = folder / f"{hashlib.sha256(repr(identity).encode()).hexdigest()[:16]}.json"
    with suppress(OSError, ValueError):
        return dict(json.loads(path.read_bytes()))
    offsets = _listed_offsets(library, names)
    with suppress(InputError), replacing(path) as scratch:
        scratch.write_text(json.dumps(offsets), encoding="utf-8")
    return offsets


def _listed_offsets(library: Path, names: Collection[str]) -> dict[str, int]:
    """None are listed in a stripped file, or in one that is not ELF."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.elffile import ELFFile
    from elftools.elf.sections import SymbolTableSection

    with library.open("rb") as file, suppress(ELFError):
        table = ELFFile(file).get_section_by_name(".symtab")
        if isinstance(table, SymbolTableSection):
            symbols = table.iter_symbols()
            return {each.name: each["st_value"] for each in symbols if each.name in names}
    return {}

"""Functions are found in real shared libraries."""

import ctypes
import shutil
import subprocess
import sys

import pytest

from railgrind.sim.bullet.symbols import find_symbols

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not shutil.which("cc"), reason="needs a compiler of ELF files"
)

SOURCE = """
#define SHOWN __attribute__((visibility("default")))
SHOWN int first(void) { return 1; }
%s
SHOWN int second(void) { return 2; }
int well_hidden(void) { return 3; }
int hidden(void) { return 4; }
"""


def build(library, *flags, filler=""):
    command = ["cc", "-shared", "-fPIC", "-fvisibility=hidden", *flags, "-o", library, "-xc", "-"]
    subprocess.run(command, input=SOURCE % filler, text=True, check=True)
    return library


def answers(library, *names):
    found = find_symbols(library, names)
    return found and [ctypes.CFUNCTYPE(ctypes.c_int)(found[name])() for name in names]


def test_exported_and_hidden_functions_are_found(tmp_path):
    library = build(tmp_path / "whole.so")
    assert answers(library, "first", "second", "well_hidden", "hidden") == [1, 2, 3, 4]
    assert answers(library, "first", "absent") is None
    assert answers(library, "first", "idden") is None


def test_a_stripped_library_shows_only_what_it_exports(tmp_path):
    library = build(tmp_path / "stripped.so", "-s")
    assert answers(library, "first", "second") == [1, 2]
    assert answers(library, "first", "hidden") is None


def test_a_file_replaced_or_removed_since_it_was_loaded_is_not_trusted(tmp_path):
    library = build(tmp_path / "upgraded.so")
    assert answers(library, "first", "second", "hidden") == [1, 2, 4]
    build(tmp_path / "new.so", filler="int added(void) { return 5; }").replace(library)
    assert answers(library, "first", "second", "hidden") is None
    library.unlink()
    assert answers(library, "first", "second", "hidden") is None

"""The files that a scene names: where they are, how many may be read, and what is left out."""

import os
import re
from functools import cached_property
from itertools import islice
from pathlib import Path

from railgrind.courses.formats.godot.sections import (
    MAX_SECTIONS,
    FileSection,
    TextFile,
    read_sections,
)

MAX_FILES = 2000
MAX_BYTES = 256 * 2**20
_MAX_SEARCHED = 100_000  # files and folders of a project among which a uid is looked for
_MOST_NAMED = 100  # in one notice
_TEXT_SUFFIXES = (".tscn", ".tres", ".escn")
_OWN_UID = re.compile(rb'\[gd_(?:scene|resource)\b[^\n]*?\buid="(uid://\w+)"')


class Project:
    """All that one load reads. No file is read twice."""

    def __init__(self, path: Path) -> None:
        self.linked_bytes = 0
        self.main = read_sections(path, MAX_SECTIONS)
        self.files = {os.path.realpath(path): self.main}
        self._sections = len(self.main.sections)
        self._folders = list(path.resolve().parents)
        self._root = next((at for at in self._folders if _is_file(at / "project.godot")), None)
        self._links: dict[FileSection, TextFile | None] = {}
        self._notes: dict[str, dict[str, None]] = {}

    def leave_out(self, what: str, cause: str) -> None:
        self._note(f"left out, {cause}", what)

    @property
    def notices(self) -> list[str]:
        return [
            f"{cause}: {', '.join(islice(names, _MOST_NAMED))}"
            + f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
            for cause, names in self._notes.items()
        ]

    def follow(self, link: FileSection) -> TextFile | None:
        """The file of an `ext_resource`; or None, with a notice."""
        if link not in self._links:
            self._links[link] = self._follow(link)
        return self._links[link]

    def _note(self, cause: str, what: str) -> None:
        self._notes.setdefault(cause, {})[what if len(what) < 200 else f"...{what[-200:]}"] = None

    def _follow(self, link: FileSection) -> TextFile | None:
        name = link.attributes.get("path", "")
        uid = name if name.startswith("uid://") else link.attributes.get("uid", "")
        if name != uid and not name.lower().endswith(_TEXT_SUFFIXES):
            self.leave_out(name, "as only text files are read (Godot can save as .tscn or .tres)")
            return None
        path = self._by_name(name, link.file.path)
        # Godot trusts the uid, which follows a file that is moved, over the path.
        if uid and (path is None or _uid_of(path) != uid):
            path = self._paths_by_uid.get(uid, path)
        if path is None:
            path = link.file.path.parent / name.rpartition("/")[2]
            if not _is_file(path) or path.samefile(link.file.path):
                where = "the project" if self._root else "a folder with the project.godot"
                self.leave_out(name or uid, f"as not found (put the file and the scene in {where})")
                return None
            self._note("not at its path, so taken from beside the scene", name)
        return self._open(path, link)

    def _by_name(self, name: str, holder: Path) -> Path | None:
        if not name.startswith("res://"):
            return holder.parent / name if _is_file(holder.parent / name) else None
        roots = [self._root] if self._root else self._folders
        paths = (root / name.removeprefix("res://").lstrip("/") for root in roots)
        return next(filter(_is_file, paths), None)

    @cached_property
    def _paths_by_uid(self) -> dict[str, Path]:
        paths: dict[str, Path] = {}
        searched = 0
        for folder, folders, names in os.walk(self._root) if self._root else ():
            folders[:] = sorted(name for name in folders if not name.startswith("."))
            if ".gdignore" in names:
                folders.clear()
                continue
            for name in sorted(names)[: _MAX_SEARCHED - searched]:
                if name.lower().endswith(_TEXT_SUFFIXES) and _is_file(path := Path(folder, name)):
                    paths.setdefault(_uid_of(path), path)
            searched += 1 + len(names)
            if searched >= _MAX_SEARCHED:
                break
        return paths

    def _open(self, path: Path, link: FileSection) -> TextFile:
        key = os.path.realpath(path)
        if key not in self.files:
            self.linked_bytes += path.stat().st_size
            if len(self.files) >= MAX_FILES or self.linked_bytes > MAX_BYTES:
                raise link.fault(
                    f"the scene takes more files than the limit of {MAX_FILES:,}, or of "
                    f"{MAX_BYTES // 2**20} MB in all; save its paths as a scene of their own"
                )
            self.files[key] = read_sections(path, MAX_SECTIONS - self._sections)
            self._sections += len(self.files[key].sections)
        return self.files[key]


def _is_file(path: Path) -> bool:
    return os.path.isfile(path)  # noqa: PTH113 - unlike Path's, it takes any name


def _uid_of(path: Path) -> str:
    try:
        with path.open("rb") as file:
            found = _OWN_UID.search(file.read(512))
    except OSError:  # reported if the file turns out to be needed
        return ""
    return found[1].decode() if found else ""

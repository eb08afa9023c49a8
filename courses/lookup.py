"""From whatever a user gives as `course` to the courses that it stands for."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from railgrind.common.errors import InputError
from railgrind.common.files.text import PathLike, printable
from railgrind.courses.course import Course
from railgrind.courses.formats.drawing import listed
from railgrind.courses.formats.meshes.reader import MESH_SUFFIXES
from railgrind.courses.formats.reading import SUFFIXES, CourseDraft, read_course
from railgrind.courses.locations import locate

CourseLike = Course | PathLike | Sequence[Course | PathLike]

_NOT_COURSES = (".", "~", "readme", "licen", "copying")  # how such files' names begin
_log = logging.getLogger("railgrind")


def find_courses(
    source: CourseLike, scale: float | None = None, up: str | None = None
) -> list[Course]:
    """A `Course`, a file, a folder of files, a built-in name, or a list of these, as courses.

    `scale` and `up` say how to take bare circuit and rail files.
    """
    if isinstance(source, Mapping):  # as an env's spec has it
        source = Course(**source)
    if isinstance(source, Course):
        if scale not in (None, 1) or up is not None:
            raise InputError("scale and up are for bare circuit and rail files, not for a Course")
        return [source]
    if isinstance(source, str | os.PathLike):
        path = locate(source)
        readings = (
            _read_folder(path, scale, up) if path.is_dir() else [read_course(path, scale, up)]
        )
        return [_build(reading) for reading in readings]
    if isinstance(source, list | tuple) and source:
        return [course for each in source for course in find_courses(each, scale, up)]
    raise InputError(
        f"course must be a Course, a path, a built-in name or a list of these, not {source!r:.60}"
    )


def as_course(source: CourseLike, scale: float | None = None, up: str | None = None) -> Course:
    """The one course that `source` stands for."""
    courses = find_courses(source, scale, up)
    if len(courses) > 1:
        raise InputError(f"one course is needed here, but {source!s:.200} holds {len(courses)}")
    return courses[0]


def _read_folder(folder: Path, scale: float | None, up: str | None) -> list[CourseDraft]:
    """Each file by name, but for those that a course file there uses as a part."""
    entries = sorted(folder.glob("*"))
    files = [p for p in entries if not p.name.lower().startswith(_NOT_COURSES) and p.is_file()]
    # Beside other courses, a model is more likely a prop or an avatar than a level.
    paths = [path for path in files if path.suffix.lower() in SUFFIXES] or [
        path for path in files if path.suffix.lower() in MESH_SUFFIXES
    ]
    if not paths:
        known = " ".join((*SUFFIXES, *MESH_SUFFIXES))
        raise InputError(f"{folder}: holds no course, circuit or rail file, and no mesh ({known})")
    whole = {path: read_course(path, scale, up) for path in paths if path.suffix.lower() == ".toml"}
    parts = {source.file.resolve() for reading in whole.values() for source in reading.sources}
    taken = set(paths)
    others = [
        path.name + "/" * path.is_dir()
        for path in entries
        if path not in taken and not path.name.startswith(".") and path.resolve() not in parts
    ]
    only_parts = [path.name for path in paths if path.resolve() in parts]
    for cause, names in (("not read", others), ("read only as parts of courses", only_parts)):
        if names:
            _log.warning("%s", printable(f"{folder}: {cause}: {listed(names)}"))
    return [
        whole.get(path) or read_course(path, scale, up)
        for path in paths
        if path.resolve() not in parts
    ]


def _build(reading: CourseDraft) -> Course:
    if reading.keys["name"] == "":
        reading.keys["name"] = reading.path.stem
    course = reading.build(Course)
    reading.announce()
    return course

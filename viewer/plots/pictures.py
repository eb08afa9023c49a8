"""The kinds of picture that commands write, and their files."""

from pathlib import Path

from matplotlib.figure import Figure

from railgrind.common.errors import InputError
from railgrind.common.files.marks import marked_kind, marking
from railgrind.common.files.outputs import OutputKind, check_output

PICTURE_SUFFIXES = (".png", ".svg", ".pdf", ".jpg")
LAP_PLOT = marked_kind("a lap's plot")
COURSE_PLOT = marked_kind("a course's plot")
AUDIT_PLOT = marked_kind("an audit's plot")


def check_picture(path: Path, kind: OutputKind, force: bool) -> None:
    if path.suffix.lower() not in PICTURE_SUFFIXES:
        raise InputError(
            f"{path}: the name of a picture ends in one of {' '.join(PICTURE_SUFFIXES)}"
        )
    check_output(path, kind, force)


def save_picture(path: Path, kind: OutputKind, figure: Figure) -> None:
    with marking(path, kind) as scratch:
        figure.savefig(scratch, dpi="figure")

"""Options that mean the same in every command."""

import importlib.util
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Annotated

import cloudpickle
import typer

from railgrind.common.errors import InputError
from railgrind.common.files.outputs import note_input
from railgrind.courses.course import Course
from railgrind.courses.lookup import find_courses

INTERRUPTED = 130  # the shell's exit status for Ctrl-C


def _import_modules(names: list[str] | None) -> list[str] | None:
    """Each is a module's name, as seen from the current folder, or the path of its file."""
    for name in names or ():
        try:
            module = _import_file(Path(name)) if name.endswith(".py") else _import_name(name)
        except ModuleNotFoundError as error:
            raise InputError(f"--import {name}: {error}") from None
        if file := getattr(module, "__file__", None):
            note_input(Path(file))
        if module.__name__.partition(".")[0] != "railgrind":
            cloudpickle.register_pickle_by_value(module)  # workers and nodes need not have the file
    return names


def _import_name(name: str) -> ModuleType:
    if not all(name.split(".")):
        raise ModuleNotFoundError("not the name of a module")
    sys.path.insert(0, str(Path.cwd()))
    return importlib.import_module(name)


def _import_file(path: Path) -> ModuleType:
    """Under a name of its own, since the file's may be that of another module."""
    spec = importlib.util.spec_from_file_location(f"imported_{len(sys.modules)}", path)
    if spec is None or spec.loader is None or not os.path.isfile(path):  # noqa: PTH113
        raise ModuleNotFoundError("no such file")
    sys.path.append(str(path.absolute().parent))  # for the modules beside it
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


ImportOption = Annotated[
    list[str] | None,
    typer.Option(
        "--import",
        metavar="MODULE",
        callback=_import_modules,
        help="A module or .py file of yours that registers a task. Repeatable.",
    ),
]
CourseOption = Annotated[
    str | None,
    typer.Option(
        "--course",
        metavar="COURSE",
        help="A course, circuit, rail or mesh file, a folder of them, or a built-in name.",
    ),
]
ScaleOption = Annotated[
    float | None,
    typer.Option("--scale", help="Metres per unit of a circuit, rail or mesh file: 0.01 for cm."),
]
UpOption = Annotated[
    str | None,
    typer.Option(
        "--up",
        metavar="AXIS",
        help="The axis that points up in a circuit, rail or mesh file: y, z, "
        "y-left-handed (Unity) or z-left-handed (Unreal).",
    ),
]
ConfigOption = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="Settings, as a TOML file.")
]
AvatarOption = Annotated[
    Path | None,
    typer.Option("--avatar", metavar="FILE", help="A URDF to draw in place of the dinosaur."),
]
ForceOption = Annotated[
    bool,
    typer.Option("--force", help="Replace a file that railgrind did not write as this output."),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON and nothing else.")]
SeedOption = Annotated[int, typer.Option("--seed", min=0, help="The seed of every random draw.")]
ControlsOption = Annotated[
    str | None,
    typer.Option(
        "--controls",
        metavar="NAME",
        help="What an action means: steer, stick, discrete, multi_discrete or raw.",
    ),
]
RulesOption = Annotated[
    str | None,
    typer.Option("--rules", metavar="none|turn|strict", help="What the server enforces."),
]
OpponentOption = Annotated[
    str | None,
    typer.Option(
        "--opponent",
        metavar="RUN",
        help="In a race, who drives the rivals. Default: the shipped racer.",
    ),
]
RivalsOption = Annotated[
    int | None, typer.Option("--rivals", metavar="N", help="In a race, how many: 1 to 7.")
]
CheatOption = Annotated[
    str | None,
    typer.Option("--cheat", metavar="NAME", help="A dishonest client, such as speed; or none."),
]


def given_courses(course: str | None, scale: float | None, up: str | None) -> list[Course]:
    """What `--course`, `--scale` and `--up` stand for; nothing if they were left out."""
    if course is not None:
        return find_courses(course, scale, up)
    if scale is not None or up is not None:
        raise InputError("--scale and --up say how to read a file, so they need --course")
    return []

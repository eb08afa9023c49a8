"""Reading a course file, or a bare circuit, rail or mesh file, into the keys of a course."""

import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

from railgrind.common.compiled.vectors import Vector
from railgrind.common.errors import InputError
from railgrind.common.files.text import MAX_FILE_BYTES, printable, read_text
from railgrind.common.files.units import take_units
from railgrind.courses.circuits.circuit import DEFAULT_WIDTH
from railgrind.courses.formats.course_file import parse_course, turn_to_metres
from railgrind.courses.formats.drawing import Axes, Drawing, Kind, Stroke, axes_for, listed
from railgrind.courses.formats.foreign import TABLE_SUFFIXES, refusing_other_formats
from railgrind.courses.formats.guesses import check_not_degrees, check_one_lap, check_up_axis
from railgrind.courses.formats.meshes.level import WITHOUT_RAILS, placed_mesh
from railgrind.courses.formats.meshes.markers import take_markers
from railgrind.courses.formats.meshes.reader import GLTF_SUFFIXES, MeshCache, is_mesh
from railgrind.courses.formats.obj import read_obj
from railgrind.courses.formats.placement import (
    ImportOptions,
    MeshPlacement,
    as_circuit,
    conventions,
    inline_mesh,
    inline_stroke,
    keeps_heights,
    keys_of,
    on_its_lines,
    place,
    split_placement,
    strokes_as,
    without_repeats,
)
from railgrind.courses.formats.tabular import read_tabular
from railgrind.courses.limits import MeshBudget, RailBudget, check_length, polyline_length

SUFFIXES = (".toml", *TABLE_SUFFIXES, ".obj", ".tres", ".tscn")

_SUNK = 0.05  # m
_Built = TypeVar("_Built", bound="_HasStart")
_POINT_IN_FAULT = re.compile(r"(circuit|rails\[\d+\])[^;]*?\b(?:point|points: row) (\d+)")
_VALUE_IN_FAULT = re.compile(
    r"((?:point|row) \d+|the track) (?:has |holds |is banked by )[^;]*?(?=;| at )"
)
_log = logging.getLogger("railgrind")


class _HasStart(Protocol):
    def start_pose(self) -> tuple[Vector, float]: ...


class Source(NamedTuple):
    """How one circuit, rail or mesh file was taken."""

    file: Path
    format: str
    up: Axes
    scale: float  # metres per unit


@dataclass
class CourseDraft:
    """The keys of a course, and all that the user should know about how they were read."""

    path: Path
    keys: dict[str, Any] = field(default_factory=dict)
    sources: list[Source] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    _unit: float = 1.0  # m; a course file's `units`
    _starts_on_the_meshes: bool = False  # though it has rails, which would come first
    _origins: dict[str, tuple[Path, Stroke]] = field(default_factory=dict)
    _drawings: dict[tuple[str, object], Drawing] = field(default_factory=dict)
    _bytes_read: int = 0
    _budget: RailBudget = field(default_factory=RailBudget)
    _levels: MeshCache = field(default_factory=MeshCache)
    _mesh_budget: MeshBudget = field(default_factory=MeshBudget)

    def build(self, model: Callable[..., _Built]) -> _Built:
        """`model(**keys)`, with a fault at a point traced to its file and line."""
        if self._starts_on_the_meshes and "start" not in self.keys:
            level = model(meshes=self.keys["meshes"], ground=False)
            self.keys["start"] = {"position": level.start_pose()[0]}
        try:
            return model(**self.keys)
        except InputError as error:
            cause = str(error)
            if not all(self._may_quote(path) for path, _ in self._origins.values()):
                cause = _VALUE_IN_FAULT.sub(r"\1 has a value out of range", cause)
            cause = _POINT_IN_FAULT.sub(self._trace, cause)
            path, stroke = self._origins.get(re.split("[.:]", cause)[0], (self.path, None))
            if stroke and stroke.is_polyline and "doubles back" in cause:
                cause += "; widen the turn there"
            if cause.startswith("rails") and path.suffix.lower() in GLTF_SUFFIXES:
                cause += f". It is a line of {path.name}; {WITHOUT_RAILS}"
            if self._unit != 1:
                cause += " (with lengths turned to metres)"
            raise InputError(f"{self.path}: {cause}") from None

    def announce(self) -> None:
        for notice in self.notices:
            _log.warning("%s", printable(notice))

    def _may_quote(self, path: Path) -> bool:
        """A course file may come from anyone, and name any file of the user's."""
        return path == self.path

    def _trace(self, fault: re.Match[str]) -> str:
        path, stroke = self._origins.get(fault[1], (None, None))
        if path is None or stroke is None:
            return fault[0]
        index, found = (int(fault[2]) - 1) % len(stroke.points), fault[0]
        if stroke.drawn_points is not None:
            found = f"{found.removesuffix(fault[2])}{stroke.drawn_points[index]}"
        if stroke.lines is None:
            return found
        line = stroke.lines[index]
        return f"{found} (line {line}{'' if path == self.path else f' of {path.name}'})"

    def read_bare(self, placement: ImportOptions) -> None:
        if is_mesh(self.path):
            self.keys["ground"] = False
            self._add_level(self.path, placement, with_lines=True)
            self._starts_on_the_meshes = {"rails", "meshes"} <= self.keys.keys()
            return
        drawing = self._drawing(self.path, None, placement)
        if drawing.kind == "circuit":
            self._add_file(self.path, drawing, "circuit", placement, {})
        else:
            self.keys["ground"] = False
            self._add_file(self.path, drawing, "rail", placement, {})

    def read_course_file(self) -> None:
        text = read_text(self.path)
        with _blaming(self.path):
            keys = parse_course(text)
            self._unit = take_units(keys)
            if self._unit != 1:
                turn_to_metres(keys, self._unit)
            meshes = keys.pop("meshes", [])
            circuit, rails = keys.pop("circuit", None), keys.pop("rails", [])
            self.keys.update(keys)
            if circuit is not None:
                with _blaming("circuit"):
                    self._add_table("circuit", circuit)
            for index, rail in enumerate(rails):
                with _blaming(f"rails[{index}]"):
                    self._add_table("rail", rail)
            for index, mesh in enumerate(meshes):
                with _blaming(f"meshes[{index}]"):
                    self._add_mesh_table(mesh)

    def _add_mesh_table(self, table: object) -> None:
        if not isinstance(table, dict):
            raise InputError("must be a table with a file")
        if "file" in table:
            placement = MeshPlacement(**table)
            self._add_level(self._beside(placement.file or ""), placement, placement.rails)
        else:
            self.keys.setdefault("meshes", []).append(inline_mesh(*split_placement(table)))

    def _add_level(self, path: Path, placement: ImportOptions, with_lines: bool) -> None:
        with _blaming(path):
            level = self._levels.read(path, True, with_lines)
            placement = self._with_scale(path, placement, level.unit)
            notices = list(level.notices)
            if "circuit" not in self.keys:  # a lap starts and ends on its own line
                level = take_markers(level, placement, self.keys, notices)
            if len(level.triangles):
                mesh = placed_mesh(level, placement, notices)
                if self._has_default_floor() and mesh.vertices[:, 2].min() < -_SUNK:
                    notices.append(
                        "the floor at z = 0 hides part of it; ground = false removes the floor"
                    )
                self._mesh_budget.spend(mesh)
                self.keys.setdefault("meshes", []).append(mesh)
            self._note(path, notices)
        if level.strokes:
            self._add_file(path, level.lines(), "rail", placement, {})
        scale, up = level.conventions(placement)
        self._credit(Source(path, level.format, up, scale))

    def _add_table(self, kind: Kind, table: object) -> None:
        if not isinstance(table, dict):
            raise InputError("must be a table with points or a file")
        own, placement = split_placement(table)
        if placement.file is None:
            self._add_inline(kind, placement, own)
        elif "points" in own:
            raise InputError("takes points or a file, not both")
        else:
            path = self._beside(placement.file)
            drawing = self._drawing(path, kind, placement, kind == "circuit" and keeps_heights(own))
            self._add_file(path, drawing, kind, placement, own)

    def _with_scale(self, path: Path, given: ImportOptions, unit: float | None) -> ImportOptions:
        """A file with no `unit` of its own is in that of the course file."""
        if self._unit == 1 or given.scale or unit == self._unit:
            return given
        if unit is None:
            return given.model_copy(update={"scale": self._unit})
        advice = f"if it is in the course file's units, give it scale = {self._unit:g}"
        self._note(path, [f"keeps its own unit; {advice}"])
        return given

    def _has_default_floor(self) -> bool:
        return "ground" not in self.keys and not keeps_heights(self.keys.get("circuit", {}))

    def _beside(self, file: str) -> Path:
        path = self.path.parent / file.replace("\\", "/")
        if not os.path.isfile(path):  # noqa: PTH113 - unlike Path's, it takes any name
            raise InputError(f"file: there is no {file!r:.200} in {self.path.parent}")
        return path

    def _add_inline(self, kind: Kind, placement: ImportOptions, keys: dict[str, Any]) -> None:
        if "points" not in keys:
            raise InputError(f"needs points or a file, and has only {list(keys)!r:.200}")
        drawn = inline_stroke(kind, keys)
        up = axes_for(drawn.points, "z", placement.up)
        heights = kind == "circuit" and keeps_heights(keys)
        stroke = place(drawn, placement.scale or 1.0, up, placement.offset, heights)
        if kind == "circuit" and stroke.points.shape[1] == 3:
            notices: list[str] = []
            stroke = as_circuit(stroke, heights, notices)
            self._note(self.path, notices)
        self._add(kind, self.path, stroke, keys | keys_of(stroke, kind))

    def _drawing(
        self, path: Path, kind: Kind | None, placement: ImportOptions, heights: bool = False
    ) -> Drawing:
        suffix, scale = path.suffix.lower(), placement.scale or 1.0
        if suffix in GLTF_SUFFIXES:
            with _blaming(path):
                return self._levels.read(path, with_triangles=False, with_lines=True).lines()
        is_godot = suffix in (".tres", ".tscn")
        told = (scale if is_godot else (kind, heights), placement.up)  # all that a reader is told
        key = (os.path.realpath(path), told)
        if key not in self._drawings:
            if self._bytes_read > MAX_FILE_BYTES:
                raise InputError(f"its files pass the limit of {MAX_FILE_BYTES // 2**20} MB in all")
            may_quote = self._may_quote(path)
            if is_godot:
                from railgrind.courses.formats.godot.reader import read_godot  # SciPy is slow

                self._drawings[key] = read_godot(path, scale, placement.up or "y")
            elif suffix == ".obj":
                self._drawings[key] = read_obj(path, may_quote)
            else:
                with refusing_other_formats(path):
                    self._drawings[key] = read_tabular(path, kind, placement.up, heights, may_quote)
            self._bytes_read += path.stat().st_size + self._drawings[key].linked_bytes
        return self._drawings[key]

    def _add_file(
        self,
        path: Path,
        drawing: Drawing,
        kind: Kind,
        placement: ImportOptions,
        own: dict[str, Any],
    ) -> None:
        placement = self._with_scale(path, placement, drawing.unit)
        scale = placement.scale or drawing.unit or 1.0
        up = axes_for(drawing.strokes[0].points, drawing.up, placement.up)
        notices = [conventions(drawing, kind, placement, scale, up), *drawing.notices]
        with _blaming(path):
            if drawing.axes_are_guessed:
                points = np.vstack([drawn.points for drawn in drawing.strokes])
                check_not_degrees(points, up, placement.scale or drawing.unit)
                if placement.up is None:
                    check_up_axis(points, kind, up, notices)
            for drawn in strokes_as(kind, drawing):
                heights = kind == "circuit" and keeps_heights(own)
                stroke = place(drawn, scale, up, placement.offset, heights)
                if kind == "circuit":
                    stroke = as_circuit(stroke, heights, notices)
                    if stroke.left_widths is None and not own.keys() & {"width", "left_widths"}:
                        check_one_lap(stroke.points[:, :2])
                        notices.append(f"no widths, so the track is {DEFAULT_WIDTH:g} m wide")
                elif stroke.left_widths is not None:
                    notices.append("a rail has no width, so the widths are dropped")
                if own.get("closed") is not False:
                    stroke = without_repeats(stroke, notices)
                keys = {"hang": True} | own if kind == "rail" and drawn.zipline else own
                if stroke.is_polyline:
                    stroke, keys = on_its_lines(stroke, kind, keys)
                self._add(kind, path, stroke, keys_of(stroke, kind) | keys)
        ziplines = [repr(drawn.zipline[:50]) for drawn in drawing.strokes if drawn.zipline]
        if ziplines and kind == "rail" and "hang" not in own:
            notices.append(f"{len(ziplines)} zipline(s): {listed(list(dict.fromkeys(ziplines)))}")
        self._note(path, notices)
        self._credit(Source(path, drawing.format, up, scale))

    def _credit(self, source: Source) -> None:
        if source not in self.sources:
            self.sources.append(source)

    def _add(self, kind: Kind, path: Path, stroke: Stroke, keys: dict[str, Any]) -> None:
        length = polyline_length(stroke.points)
        if kind == "circuit":
            check_length(length)
            self.keys["circuit"], self._origins["circuit"] = keys, (path, stroke)
        else:
            self._budget.spend(len(stroke.points), length)
            rails = self.keys.setdefault("rails", [])
            self._origins[f"rails[{len(rails)}]"] = (path, stroke)
            rails.append(keys)

    def _note(self, path: Path, notices: list[str]) -> None:
        worded = (f"{path.name}: {notice}" for notice in notices)
        self.notices = list(dict.fromkeys([*self.notices, *worded]))


def read_course(path: Path, scale: float | None = None, up: str | None = None) -> CourseDraft:
    reading = CourseDraft(path, {"name": path.stem})
    given: dict[str, Any] = {"scale": scale, "up": up}
    placement = ImportOptions(**given)
    with np.errstate(all="ignore"):  # numbers that overflow are refused by the limits
        if path.suffix.lower() != ".toml":
            reading.read_bare(placement)
        elif scale in (None, 1) and up is None:
            reading.read_course_file()
        else:
            raise InputError(
                f"{path}: scale and up are for bare circuit, rail and mesh files; "
                "a course file sets them under [circuit], [[rails]] or [[meshes]]"
            )
    return reading


@contextmanager
def _blaming(culprit: object) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{culprit}: {error}") from None

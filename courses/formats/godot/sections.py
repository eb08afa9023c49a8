"""Godot's text format: `[headings]`, each with properties under it."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from railgrind.common.errors import InputError
from railgrind.common.files.text import read_text
from railgrind.common.schema import MAX_POINTS, Floats

MAX_SECTIONS = 200_000  # in all the files of a scene
_MAX_CURVE_POINTS = MAX_POINTS // 8

_COMMENT_OR_STRING = re.compile(r';.*|"(?:[^"\\]++|\\[\s\S])*+"?')
_QUOTED = r'"(?:[^"\\\n]++|\\.)*+"?'
# Godot 3 spreads the list of a node's groups over several lines of its heading.
_HEADING = re.compile(
    r"^[ \t]*+\[(gd_scene|gd_resource|ext_resource|sub_resource|resource|node)\b"
    rf'((?:[^\n"\[]++|{_QUOTED}|\[(?:[^"\[\]]++|{_QUOTED})*+)*+)',
    re.M,
)
_ATTRIBUTE = re.compile(rf"\b(\w{{1,20}}) *= *({_QUOTED}|\w++(?:\([^()]*+\))?)")
_PROPERTY = re.compile(r"^[ \t]*+(\w++) *+= *(.*)", re.M)
_REFERENCE = re.compile(r'(Sub|Ext)Resource\(\s*"?([^")\s]+)')


@dataclass(frozen=True, eq=False)
class FileSection:
    tag: str
    attributes: dict[str, str]
    body: str
    file: "TextFile"
    line: int

    @cached_property
    def properties(self) -> dict[str, str]:
        """The first line of each value, in the order in which Godot sets them."""
        return {key: value.strip() for key, value in _PROPERTY.findall(self.body)}

    @property
    def is_curve(self) -> bool:
        typed = self.file.sections[0] if self.tag == "resource" else self
        return self.tag in ("resource", "sub_resource") and typed.type == "Curve3D"

    @property
    def type(self) -> str:
        return self.attributes.get("type", "")

    @property
    def place(self) -> str:
        return f"line {self.line} of {self.file.path.name}"

    def numbers(self, key: str) -> Floats | None:
        """The numbers of `key = Type(...)` or `"key": Type(...)`."""
        found = re.search(rf'(?:^[ \t]*{key} *=|"{key}" *:) *\w+\(([^)]*)', self.body, re.M)
        if found is None:
            return None
        if found[1].count(",") > 9 * _MAX_CURVE_POINTS:
            raise self.fault(f"more points than the limit of {_MAX_CURVE_POINTS:,} in a curve")
        try:
            values = np.array(found[1].split(",") if found[1].strip() else [], dtype=np.float64)
        except ValueError:
            values = np.array([np.nan])
        if not np.isfinite(values).all():
            raise self.fault(f"{key} must hold only finite numbers", found.start())
        return values

    def fault(self, cause: str, offset: int = 0) -> InputError:
        line = self.line + self.body.count("\n", 0, offset)
        return InputError(f"{self.file.path}: line {line}: {cause}")


@dataclass(eq=False)
class TextFile:
    path: Path
    sections: list[FileSection] = field(default_factory=list)

    @property
    def is_godot_3(self) -> bool:
        return self.sections[0].attributes.get("format") in ("1", "2")

    @cached_property
    def curves(self) -> list[FileSection]:
        return [section for section in self.sections if section.is_curve]

    def resource(self, reference: str) -> FileSection | None:
        """The section that `SubResource("id")` or `ExtResource("id")` stands for."""
        found = _REFERENCE.match(reference)
        return self._resources.get((f"{found[1].lower()}_resource", found[2])) if found else None

    @cached_property
    def _resources(self) -> dict[tuple[str, str], FileSection]:
        return {(part.tag, part.attributes.get("id", "")): part for part in self.sections}


def read_sections(path: Path, most: int) -> TextFile:
    text = read_text(path).replace("\r\n", "\n").replace("\r", "\n")
    parts = _HEADING.split(_COMMENT_OR_STRING.sub(_without_prose, text), most + 1)
    if len(parts) > 3 * most + 1:
        raise InputError(f"{path}: more nodes and resources than the limit of {MAX_SECTIONS:,}")
    file, line = TextFile(path), 1 + parts[0].count("\n")
    for tag, heading, body in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        attributes = {key: _unquoted(value) for key, value in _ATTRIBUTE.findall(heading)}
        file.sections.append(FileSection(tag, attributes, body, file, line))
        line += heading.count("\n") + body.count("\n")
    return file


def _without_prose(found: re.Match[str]) -> str:
    """A comment, a script or a label may hold what looks like a heading or a property."""
    if found[0].startswith(";"):
        return ""
    breaks = found[0].count("\n")
    return '""' + "\n" * breaks if breaks else found[0]


def _unquoted(value: str) -> str:
    return re.sub(r"\\(.)", r"\1", value[1:-1]) if value.startswith('"') else value

"""Polylines in Wavefront OBJ, as Blender exports curves."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from railgrind.common.errors import InputError
from railgrind.common.files.tables import split_lines
from railgrind.common.files.text import read_text
from railgrind.common.schema import MAX_POINTS
from railgrind.courses.formats.chains import walk
from railgrind.courses.formats.drawing import Drawing, Stroke, listed
from railgrind.courses.limits import MAX_RAILS

_MAX_LINES = 2 * MAX_POINTS + 10 * MAX_RAILS  # a vertex and an edge for each point
_MAX_STATEMENT = 10 * MAX_POINTS  # characters; one `l` may list every vertex
_IGNORED = {"vt", "vn", "vp", "s", "p", "mg", "mtllib", "usemtl", "usemap", "maplib", "lod"}
_FREE_FORM = {"cstype", "curv", "curv2", "surf", "deg", "parm"}
_AS_GROUND = "under [[meshes]] in a course file they are ground"


def read_obj(path: Path, may_quote: bool) -> Drawing:
    """A fault shows a word of the file only if it `may_quote`."""
    text = read_text(path)
    count = text.count("\nv ")
    if count > MAX_POINTS:
        raise InputError(f"{path}: has {count:,} vertices; the limit is {MAX_POINTS:,}")
    mesh, lines = _Wireframe(may_quote), split_lines(path, text, _MAX_LINES)
    try:
        for number, words in _statements(lines):
            mesh.take(number, words)
        chains = mesh.chains()
    except InputError as error:
        hint = f". It has faces too; {_AS_GROUND}" if "\nf " in text and "\nl " in text else ""
        raise InputError(f"{path}: {error}{hint}") from None
    vertices, numbers = np.reshape(mesh.coordinates, (-1, 3)), np.array(mesh.vertex_lines)
    joined = mesh.joined_vertices()
    strokes = [
        Stroke(vertices[chain], closed, numbers[chain], is_polyline=chain[0] in joined)
        for chain, closed in chains
    ]
    notices = mesh.left_out({vertex for chain, _ in chains for vertex in chain})
    return Drawing("OBJ", "rail", strokes, "y", None, notices, axes_are_guessed=True)


def _statements(lines: list[str]) -> Iterator[tuple[int, list[str]]]:
    """Each statement's line and words. A backslash continues it on the next line."""
    words: list[str] = []
    for number, line in enumerate(lines, 1):
        if len(line) > _MAX_STATEMENT or len(words) > MAX_POINTS:
            raise InputError(f"line {number}: longer than the limit of {MAX_POINTS:,} points")
        line = line.partition("#")[0].rstrip()
        words += line.removesuffix("\\").split()
        if words and (number == len(lines) or not line.endswith("\\")):
            yield number, words
            words = []


class _Wireframe:
    """Vertices, numbered from 0, and how they are joined.

    Numbers are kept in flat lists: with a small list for each, garbage collection grows to take
    most of the time.
    """

    def __init__(self, may_quote: bool) -> None:
        self._may_quote = may_quote
        self.coordinates: list[float] = []
        self.vertex_lines: list[int] = []
        self._edges: list[int] = []  # for each, its two vertices and its line
        self._polylines: list[list[int]] = []  # each `l` of more than one edge
        self._object_starts = [0]
        self._object_names = [""]
        self._faces = 0

    def __len__(self) -> int:
        return len(self.vertex_lines)

    def take(self, number: int, words: list[str]) -> None:
        keyword = words[0].lower()
        if len(self) > MAX_POINTS or len(self._edges) > 6 * MAX_POINTS:
            raise InputError(f"line {number}: more points than the limit of {MAX_POINTS:,}")
        if keyword == "v":
            self.coordinates += _vertex(number, words[1:4])
            self.vertex_lines.append(number)
        elif keyword == "l":
            indices = self._indices(number, words[1:])
            for a, b in pairwise(indices):
                self._edges += (a, b, number)
            if len(indices) > 2:
                self._polylines.append(list(dict.fromkeys(indices)))
        elif keyword in ("o", "g"):
            self._object_starts.append(len(self))
            self._object_names.append(" ".join(words[1:]))
        elif keyword == "f":
            self._faces += 1
        elif keyword in _FREE_FORM:
            raise InputError(f"line {number}: NURBS are not read; export the curve as a mesh")
        elif keyword not in _IGNORED:
            word = f"{words[0]!r:.40}" if self._may_quote else "its first word"
            raise InputError(
                f"line {number}: {word} is not an OBJ statement; export the file as Wavefront OBJ"
            )

    def _indices(self, number: int, words: list[str]) -> list[int]:
        try:
            indices = [int(word.partition("/")[0]) for word in words]
        except ValueError:
            indices = []
        if len(indices) < 2 or 0 in indices:
            raise InputError(f"line {number}: `l` needs two or more vertex numbers, from 1")
        return [index - 1 if index > 0 else len(self) + index for index in indices]

    def chains(self) -> list[tuple[list[int], bool]]:
        """The vertices of each rail and whether it is closed, in the order of the vertices."""
        neighbours = self._neighbours()
        chains = list(walk(neighbours))
        # A rail written as one `l` has a direction of its own; loose edges do not.
        whole = {(min(polyline), len(polyline)): polyline for polyline in self._polylines}
        chains = [(whole.get((min(chain), len(chain)), chain), closed) for chain, closed in chains]
        if not self._faces:
            for start, end in pairwise([*self._object_starts, len(self)]):
                if end - start > 1 and not any(
                    vertex in neighbours for vertex in range(start, end)
                ):
                    chains.append((list(range(start, end)), False))
        if not chains and self._faces:
            raise InputError(
                f"has faces but no lines; export the curve with no bevel or extrusion; {_AS_GROUND}"
            )
        if not chains:
            raise InputError("too few points: a rail needs 2 vertices")
        if len(chains) > MAX_RAILS:
            raise InputError(f"has {len(chains):,} rails; the limit is {MAX_RAILS:,}")
        return sorted(chains, key=lambda chain: min(chain[0]))

    def joined_vertices(self) -> set[int]:
        return {*self._edges[::3], *self._edges[1::3]}

    def left_out(self, used: set[int]) -> list[str]:
        """Notices of all that is on no rail, given the vertices that are."""
        spans = pairwise([*self._object_starts, len(self)])
        objects = [
            repr(name)
            for name, (start, end) in zip(self._object_names, spans, strict=True)
            if name and end > start and used.isdisjoint(range(start, end))
        ]
        notices = [f"{self._faces:,} face(s) are left out; {_AS_GROUND}"] if self._faces else []
        if len(used) < len(self):
            notices.append(f"{len(self) - len(used):,} vertices are on no line and are left out")
        if objects:
            notices.append(f"objects with no line are left out: {listed(objects)}")
        return notices

    def _neighbours(self) -> dict[int, tuple[int, ...]]:
        neighbours: dict[int, tuple[int, ...]] = defaultdict(tuple)
        count, edges = len(self), self._edges
        for a, b, number in zip(edges[::3], edges[1::3], edges[2::3], strict=True):
            if not (0 <= a < count and 0 <= b < count):
                raise InputError(f"line {number}: names a vertex that is not among the {count:,}")
            if a == b or b in neighbours[a]:
                continue
            for vertex, other in ((a, b), (b, a)):
                neighbours[vertex] += (other,)
                if len(neighbours[vertex]) > 2:
                    raise InputError(
                        f"line {number}: the rail branches at vertex {vertex + 1}; "
                        "give each branch its own vertices"
                    )
        return neighbours


def _vertex(number: int, words: list[str]) -> tuple[float, float, float]:
    try:
        x, y, z = (float(word.replace(",", ".")) for word in words)
    except ValueError:
        x = y = z = math.nan
    if not math.isfinite(x + y + z):
        raise InputError(f"line {number}: `v` needs 3 finite numbers")
    return x, y, z

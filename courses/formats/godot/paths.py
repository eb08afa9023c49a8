"""The paths of a scene's tree, each with its curve and its place in the world."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from railgrind.common.errors import InputError
from railgrind.common.schema import Floats
from railgrind.courses.formats.godot.curve import Baked, Curve3D, read_curve
from railgrind.courses.formats.godot.project import Project
from railgrind.courses.formats.godot.scene import SceneNode, Scenes
from railgrind.courses.formats.godot.sections import FileSection
from railgrind.courses.formats.godot.transforms import (
    follower_transform,
    is_spatial,
    is_top_level,
    own_transform,
)
from railgrind.courses.limits import MAX_RAILS, RailBudget

_MAX_DEPTH = 200  # nodes within nodes
_RESOURCE = re.compile(r'(Sub|Ext)Resource\(\s*"?[\w-]{1,40}"?\s*\)')
_FOLLOWERS = ("PathFollow", "PathFollow3D")


class PlacedCurve(NamedTuple):
    curve: Curve3D
    frame: Floats  # 4×4, from the curve's frame to the scene's
    label: str
    section: FileSection  # of the file that was asked for, which brings the curve in


class _Branches(NamedTuple):
    """Those of a node's children that have a curve at or below them."""

    nodes: list[SceneNode]
    curves: int
    depth: int


class Paths:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._curves: dict[FileSection, Curve3D] = {}
        self._curves_of_nodes: dict[SceneNode, Curve3D | None] = {}
        self._branches: dict[int, _Branches] = {}  # by the identity of shared children
        self._frames: dict[tuple[SceneNode, Curve3D | None], Floats] = {}
        self._followed: dict[Curve3D, Baked] = {}
        self._followed_budget = RailBudget()
        self._used: set[FileSection] = set()

    def placed(self) -> Iterator[PlacedCurve]:
        """In the order of the tree. A file with no path gives each of its curves as it stands."""
        main = self._project.main
        root = Scenes(self._project).root_of(main)
        if root is not None:
            top = {"": root}
            if self._survey(top, 0).curves > MAX_RAILS:
                raise InputError(f"{main.path}: more rails than the limit of {MAX_RAILS:,}")
            yield from self._place(root, np.eye(4), None, root.sections[-1])
        if not self._used and not any(self._curves_of_nodes.values()):
            for section in main.curves:
                self._used.add(section)
                if curve := self._curve(section, section.place):
                    yield PlacedCurve(curve, np.eye(4), section.place, section)
        for file in self._project.files.values():
            for section in file.sections[1:]:
                if section.type == "Curve3D" and section not in self._used:
                    name = section.attributes.get("path", section.place)
                    self._project.leave_out(name, "as a curve of no Path3D")

    def _survey(self, children: dict[str, SceneNode], depth: int) -> _Branches:
        """Counts without placing, so that shared nodes are looked at once."""
        known = self._branches.get(id(children))
        if depth + (known.depth if known else 0) > _MAX_DEPTH:
            path = self._project.main.path
            raise InputError(f"{path}: nodes are nested deeper than the limit of {_MAX_DEPTH}")
        if known is None:
            nodes, curves, deepest = [], 0, 0
            for node in children.values():
                count = int(self._curve_of(node) is not None)
                below = self._survey(node.children, depth + 1)
                nodes += [node] * (count + below.curves > 0)
                curves, deepest = curves + count + below.curves, max(deepest, 1 + below.depth)
            known = self._branches[id(children)] = _Branches(nodes, curves, deepest)
        return known

    def _place(
        self, node: SceneNode, above: Floats | None, followed: Curve3D | None, section: FileSection
    ) -> Iterator[PlacedCurve]:
        """`above` is the parent's frame, or None if that is not known."""
        frame: Floats | None = np.eye(4)  # the children of a node with no place start afresh
        if is_spatial(node):
            above = frame if is_top_level(node) else above
            is_unknown = node.is_unseen and not node.setter("transform")
            frame = None if above is None or is_unknown else above @ self._transform(node, followed)
        if node.sections and node.sections[-1].file is self._project.main:
            section = node.sections[-1]
        curve = self._curve_of(node)
        if curve is not None and frame is None:
            self._project.leave_out(node.label, "as its place depends on a scene that is not read")
        elif curve is not None and frame is not None:
            yield PlacedCurve(curve, frame, node.label, section)
        for child in self._branches[id(node.children)].nodes:
            yield from self._place(
                child, frame, curve if child.type in _FOLLOWERS else None, section
            )

    def _transform(self, node: SceneNode, followed: Curve3D | None) -> Floats:
        if (node, followed) not in self._frames:
            path = None if followed is None else self._baked(followed)
            frame = own_transform(node) if path is None else follower_transform(node, path)
            self._frames[node, followed] = frame
        return self._frames[node, followed]

    def _baked(self, curve: Curve3D) -> Baked | None:
        if curve not in self._followed:
            try:
                self._followed_budget.spend(*curve.bezier.size())
            except InputError as error:
                raise curve.section.fault(str(error)) from None
            if len(places := curve.bezier.even_places()) < 2:
                return None
            self._followed[curve] = curve.baked(places)
        return self._followed[curve]

    def _curve_of(self, node: SceneNode) -> Curve3D | None:
        if node not in self._curves_of_nodes:
            self._curves_of_nodes[node] = self._find_curve(node)
        return self._curves_of_nodes[node]

    def _find_curve(self, node: SceneNode) -> Curve3D | None:
        is_path = node.type in ("Path", "Path3D")
        if node.type == "Path2D":
            self._project.leave_out(node.label, "as a 2D path")
            return None
        # A plug-in's class, or one that could not be read, may be a kind of path.
        if not (is_path or not node.type or ("Path" in node.type and node.type not in _FOLLOWERS)):
            return None
        for part in node.sections:  # a curve that is overridden is not left out
            if used := part.file.resource(part.properties.get("curve", "")):
                self._used.add(used)
        setter = node.setter("curve")
        if setter is None or setter.properties["curve"] == "null":
            if is_path:
                self._project.leave_out(node.label, "as a path with no curve")
            return None
        resource = setter.file.resource(reference := setter.properties["curve"])
        if resource and resource.tag == "ext_resource" and (is_path or resource.type == "Curve3D"):
            file = self._project.follow(resource)
            if file is None:
                return None
            resource = next((part for part in file.curves if part.tag == "resource"), None)
        if resource is not None and resource.is_curve:
            return self._curve(resource, node.label)
        if is_path:
            named = _RESOURCE.match(reference)  # any other value is not shown
            raise setter.fault(f"its curve {f'{named[0]} ' if named else ''}is not a Curve3D")
        return None

    def _curve(self, section: FileSection, label: str) -> Curve3D | None:
        if section not in self._curves:
            self._curves[section] = read_curve(section)
        if len(self._curves[section].bezier.positions) >= 2:
            return self._curves[section]
        self._project.leave_out(label, "with too few points (a rail needs 2)")
        return None

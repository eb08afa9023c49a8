"""A scene's tree of nodes, with the scenes that it instances or inherits and its changes to them.

Each file is built once. Instances share its nodes, and a scene copies only those that it changes,
so a million instances of instances cost no more than the lines that make them.
"""

from dataclasses import dataclass, field, replace

from railgrind.courses.formats.godot.project import Project
from railgrind.courses.formats.godot.sections import FileSection, TextFile

MAX_NESTING = 64  # scenes within scenes
_MAX_COPIED = 2_000_000  # children of the nodes that scenes change


@dataclass(eq=False)
class SceneNode:
    type: str  # empty for a node of a scene that could not be read
    sections: list[FileSection]  # that set its properties, the last word last
    owner: TextFile  # the only scene that may change it in place
    children: dict[str, "SceneNode"] = field(default_factory=dict)
    shares_children: bool = False
    is_unseen: bool = False  # inside a scene that could not be read

    def setter(self, key: str) -> FileSection | None:
        return next((part for part in reversed(self.sections) if key in part.properties), None)

    def value(self, key: str, default: str = "") -> str:
        section = self.setter(key)
        return default if section is None else section.properties[key]

    @property
    def label(self) -> str:
        section = self.sections[-1]
        return f"{section.attributes.get('name', '')} ({section.place})"


class Scenes:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._built: dict[TextFile, tuple[SceneNode | None, int]] = {}  # the root, and the nesting
        self._open: dict[TextFile, int] = {}  # those being built, and their nesting so far
        self._copied = 0

    def root_of(self, file: TextFile) -> SceneNode | None:
        if file not in self._built:
            self._open[file] = 1
            root = None
            for section in file.sections:
                if section.tag == "node" and root is None:
                    root = self._new_node(section)
                elif section.tag == "node" and root is not None:
                    self._add(root, section)
            self._built[file] = root, self._open.pop(file)
        return self._built[file][0]

    def _new_node(self, section: FileSection) -> SceneNode:
        base = None
        if "instance" in section.attributes:
            base = self._instance(section)
        elif placeholder := section.attributes.get("instance_placeholder"):
            self._project.leave_out(placeholder, "as a placeholder that only a script loads")
        node = (
            SceneNode(section.type, [], section.file) if base is None else self._copy(base, section)
        )
        node.sections.append(section)
        return node

    def _instance(self, section: FileSection) -> SceneNode | None:
        link = section.file.resource(section.attributes["instance"])
        if link is None:
            raise section.fault("its instance is not a resource of this file")
        if link.tag != "ext_resource":
            self._project.leave_out(link.place, "as a scene packed inside another")
            return None
        file = self._project.follow(link)
        if file is None:
            return None
        if file in self._open:
            chain = [*self._open][[*self._open].index(file) :]
            names = " > ".join(each.path.name for each in (*chain, file))
            raise section.fault(f"the scene holds itself ({names}); remove that instance")
        if len(self._open) + self._built.get(file, (None, 1))[1] > MAX_NESTING:
            raise section.fault(f"scenes are nested deeper than the limit of {MAX_NESTING}")
        root = self.root_of(file)
        self._open[section.file] = max(self._open[section.file], 1 + self._built[file][1])
        if root is None:
            self._project.leave_out(file.path.name, "as a scene with no nodes")
        return root

    def _add(self, root: SceneNode, section: FileSection) -> None:
        parent: SceneNode | None = root
        for step in section.attributes.get("parent", ".").split("/"):
            if parent is not None and step not in (".", ""):
                parent = self._child(parent, step, section)
        name = section.attributes.get("name", "")
        if section.attributes.keys() & {"type", "instance", "instance_placeholder"}:
            # Godot hangs a node whose parent has gone from the root.
            self._insert(parent or root, name, self._new_node(section), section)
        elif parent is not None and (node := self._child(parent, name, section)):
            node.sections.append(section)
        elif "curve" in section.properties:
            self._project.leave_out(
                f"{name} ({section.place})", "as a change to a node that its scene no longer has"
            )

    def _insert(self, parent: SceneNode, name: str, node: SceneNode, section: FileSection) -> None:
        children = self._own_children(parent, section)
        name = f"{name}/{len(children)}" if name in children else name
        index = section.attributes.get("index", "")
        if index.isdecimal() and len(index) < 9 and int(index) < len(children):
            self._count_copies(len(children), section)
            entries = list(children.items())
            entries.insert(int(index), (name, node))
            parent.children = dict(entries)
        else:
            children[name] = node

    def _child(self, parent: SceneNode, name: str, section: FileSection) -> SceneNode | None:
        """The child, as one that the scene of `section` may change."""
        children = self._own_children(parent, section)
        if name not in children and not parent.type:
            children[name] = SceneNode("", [], section.file, is_unseen=True)
        if name in children and children[name].owner is not section.file:
            children[name] = self._copy(children[name], section)
        return children.get(name)

    def _copy(self, node: SceneNode, section: FileSection) -> SceneNode:
        self._count_copies(len(node.sections), section)
        return replace(node, sections=[*node.sections], owner=section.file, shares_children=True)

    def _own_children(self, node: SceneNode, section: FileSection) -> dict[str, SceneNode]:
        if node.shares_children:
            self._count_copies(len(node.children), section)
            node.children, node.shares_children = dict(node.children), False
        return node.children

    def _count_copies(self, count: int, section: FileSection) -> None:
        self._copied += count
        if self._copied > _MAX_COPIED:
            raise section.fault(
                f"the instances that are edited hold more nodes than the limit of {_MAX_COPIED:,}"
            )

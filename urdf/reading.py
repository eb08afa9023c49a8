"""A user's URDF, cut down to what is drawn and posed.

Bullet prints its complaints and crashes on some files, so the usual faults are named here first.
"""

import json
import os
import re
from collections import Counter
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, SubElement, fromstring, tostring

from railgrind.common.errors import InputError
from railgrind.common.files.outputs import note_input

MOST_LINKS = 128  # that PyBullet reports on
_MOST_BYTES = 4 * 2**20
_MESH_SUFFIXES = (".obj", ".stl", ".dae")
_INERTIA = dict.fromkeys(("ixx", "ixy", "ixz", "iyy", "iyz", "izz"), "0")


def read_urdf(path: Path) -> str:
    """A URDF that loads from any folder, and whose links have their frames as centres of mass."""
    robot = _parse(_text_of(path))
    _check_tree(robot)
    for link in robot.findall("link"):
        _keep_the_looks(link)
    _find_files(robot, path.absolute().parent)
    for joint in robot.findall("joint"):
        if joint.get("type") in ("floating", "planar"):
            joint.set("type", "fixed")
    drawn = Element("robot", name="avatar")
    drawn.extend(part for part in robot if part.tag in ("material", "link", "joint"))
    return tostring(drawn, "unicode")


def as_solid(urdf: str) -> str:
    """With each visual shape as a collision shape too, since Bullet measures only those."""
    robot = fromstring(urdf)
    for link in robot.findall("link"):
        for visual in link.findall("visual"):
            SubElement(link, "collision").extend(part for part in visual if part.tag != "material")
    return tostring(robot, "unicode")


def lone_meshes(urdf: str) -> dict[str, str]:
    """For each mesh file, a URDF of it alone. Bullet leaves out a bad mesh without an error."""
    found = {}
    for mesh in fromstring(urdf).findall("link/visual/geometry/mesh"):
        robot = Element("robot", name="mesh")
        SubElement(SubElement(SubElement(robot, "link", name="a"), "visual"), "geometry").append(
            mesh
        )
        found[mesh.get("filename", "")] = tostring(robot, "unicode")
    return found


def _text_of(path: Path) -> str:
    """Some exporters end the file with a NUL, which `read_text` would take for a binary file."""
    note_input(path)
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from None
    if len(data) > _MOST_BYTES:
        raise InputError(f"larger than the limit of {_MOST_BYTES // 2**20} MB")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        text = data.decode("cp1252", "replace")
    return text.strip("\0 \t\r\n")


def _parse(text: str) -> Element:
    try:
        robot = fromstring(text)
    except ParseError as error:
        raise InputError(f"not valid XML: {error}") from None
    if robot.tag != "robot":
        raise InputError(f"not a URDF: it begins with <{robot.tag:.40}>, not <robot>")
    if any("xacro" in element.tag for element in robot.iter()):
        raise InputError("has xacro macros; expand them first, with `xacro FILE > avatar.urdf`")
    return robot


def _check_tree(robot: Element) -> None:
    links = Counter(link.get("name", "") for link in robot.findall("link"))
    if not 0 < links.total() <= MOST_LINKS:
        raise InputError(f"has {links.total()} links; an avatar has from 1 to {MOST_LINKS}")
    name, count = links.most_common(1)[0]
    if count > 1:
        raise InputError(f"has {count} links named {name!r}")
    parents: dict[str, str] = {}
    for joint in robot.findall("joint"):
        parent, child = (_end_of(joint, end, links) for end in ("parent", "child"))
        if child in parents:
            raise InputError(f"link {child!r} is the child of two joints")
        parents[child] = parent
    if len(roots := [name for name in links if name not in parents]) > 1:
        raise InputError(f"no joint joins the links {roots[0]!r} and {roots[1]!r}")
    for name in links:
        for _ in links:
            name = parents.get(name, name)
        if name in parents:
            raise InputError(f"its joints form a loop through link {name!r}")


def _end_of(joint: Element, end: str, links: Counter[str]) -> str:
    element = joint.find(end)
    name = None if element is None else element.get("link")
    if name is None or name not in links:
        fault = f"no {end}" if name is None else f"the {end} {name!r}, which is no link"
        raise InputError(f"joint {joint.get('name')!r} has {fault}")
    return name


def _keep_the_looks(link: Element) -> None:
    """A link without a visual shape is drawn as it collides, as PyBullet would."""
    link[:] = link.findall("visual") or link.findall("collision")
    for shape in link:
        shape.tag = "visual"
    inertial = SubElement(link, "inertial")
    SubElement(inertial, "mass", value="0")
    SubElement(inertial, "inertia", _INERTIA)


def _find_files(robot: Element, folder: Path) -> None:
    for mesh in robot.findall("link/visual/geometry/mesh"):
        name = mesh.get("filename", "")
        if (file := _locate(name, folder)) is None:
            raise InputError(f"its mesh {name!r} is not in {folder} or a folder above")
        if file.suffix.lower() not in _MESH_SUFFIXES:
            raise InputError(f"its mesh {name!r} is not one of {' '.join(_MESH_SUFFIXES)}")
        note_input(file)
        mesh.set("filename", str(file))
    for material in robot.iter("material"):
        for texture in material.findall("texture"):
            if file := _locate(texture.get("filename", ""), folder):
                texture.set("filename", str(file))
            else:
                material.remove(texture)


def _locate(name: str, folder: Path) -> Path | None:
    """A ROS package is some folder above the file, and need not bear the package's name."""
    plain = re.sub(r"^(package|model|file)://", "", name).replace("\\", "/")
    tails = [plain, plain.partition("/")[2]] if "://" in name else [plain]
    places = (above / tail for tail in tails for above in (folder, *folder.parents))
    return next(filter(os.path.isfile, places), None)

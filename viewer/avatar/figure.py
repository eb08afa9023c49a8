"""An avatar's URDF, measured: how it is stood on its feet, and which joints can be posed."""

import math
import re
import tempfile
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import fromstring, tostring

import numpy as np
import pybullet

from railgrind.common.compiled.rotations import Quaternion, from_frame, from_rotation_vector
from railgrind.common.compiled.vectors import Vector, load
from railgrind.common.errors import InputError, WorkerError
from railgrind.common.files.text import printable
from railgrind.common.schema import Floats
from railgrind.common.worker import Worker
from railgrind.urdf import DINOSAUR
from railgrind.urdf.reading import as_solid, lone_meshes, read_urdf
from railgrind.viewer.avatar.poses import HANGING, JOINT_AXES, joint_angles
from railgrind.viewer.scene.file_names import bullet_names
from railgrind.viewer.scene.muting import muted

_SMALLEST, _LARGEST = 1.0, 2.0  # m along its longest side, on a body of the modelled radius
_SYNONYMS = {"chest": "torso", "neck": "head"}
_SYNONYMS |= {f"{side}_shoulder": f"{side}_arm" for side in ("left", "right")}
_FAR = 1e4  # m; beyond any model
_SAME_SKIN = 0.25  # the distance in RGB within which one colour is a shade of another


class Joint(NamedTuple):
    number: int
    role: str  # a key of JOINT_AXES, or nothing
    axis: Vector | None  # of a ball joint, in its own frame
    sign: float
    low: float
    high: float

    def position(self, angles: dict[str, float]) -> list[float]:
        angle = self.sign * angles.get(self.role, 0.0)
        if self.axis is not None:
            return list(from_rotation_vector(load(np.multiply(self.axis, angle))))
        return [min(max(angle, self.low), self.high)]


class Figure(NamedTuple):
    """Lengths are in metres after `scale`, and places are from the feet, with x forward."""

    urdf: str
    scale: float
    base: tuple[Vector, Quaternion]
    joints: tuple[Joint, ...]
    leg: float  # from hip to ankle; 0 without them
    height: float
    hands: tuple[Vector, Vector]  # left and right, as it hangs


@cache
def dinosaur() -> Figure:
    return measure(read_urdf(DINOSAUR))


def read_figure(path: Path) -> Figure:
    """Tried in a process of its own, because a damaged mesh can crash Bullet."""
    try:
        return _measure_apart(read_urdf(path))
    except InputError as error:
        raise InputError(printable(f"avatar {path}: {error}")) from None


def _measure_apart(urdf: str) -> Figure:
    worker = Worker(quiet=True)
    try:
        worker.call(partial, measure)
        for file, alone in lone_meshes(urdf).items():
            try:
                worker.call("__call__", alone)
            except (InputError, WorkerError):
                raise InputError(
                    f"Bullet cannot read its mesh {file}: it is empty or damaged, "
                    "or an STL that was saved as text and not as binary"
                ) from None
        figure: Figure = worker.call("__call__", urdf)
    except WorkerError as error:
        raise InputError(f"it crashes Bullet: {error}") from None
    finally:
        worker.stop()
    return figure


def load_urdf(urdf: str, client: int, scale: float = 1.0) -> int:
    robot = fromstring(urdf)
    parts = robot.findall(".//*[@filename]")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "avatar.urdf")
        files = [file, *(Path(part.attrib["filename"]) for part in parts)]
        with bullet_names(*files) as (name, *names), muted() as printed:
            for part, part_name in zip(parts, names, strict=True):
                part.set("filename", part_name)
            file.write_text(tostring(robot, "unicode"), encoding="utf-8")
            with suppress(pybullet.error):
                return int(pybullet.loadURDF(name, globalScaling=scale, physicsClientId=client))
    lines = re.split(r"b3\w+\[.*?\]:", " ".join(printed).replace(name, "the file"))
    complaints = dict.fromkeys(filter(None, map(str.strip, lines)))
    raise InputError(f"Bullet cannot load it: {'; '.join(complaints):.400}")


def set_joints(body: int, joints: tuple[Joint, ...], angles: dict[str, float], client: int) -> None:
    if joints:
        numbers, positions = [j.number for j in joints], [j.position(angles) for j in joints]
        pybullet.resetJointStatesMultiDof(body, numbers, positions, physicsClientId=client)


def measure(urdf: str) -> Figure:
    client = pybullet.connect(pybullet.DIRECT)
    try:
        return _Model(load_urdf(as_solid(urdf), client), client).figure(urdf)
    finally:
        pybullet.disconnect(client)


@cache
def skin_of(urdf: str) -> dict[int, float]:
    """The links that have the colour of the first, each with its brightness beside that one's."""
    client = pybullet.connect(pybullet.DIRECT)  # the window's client keeps no colours
    try:
        shapes = pybullet.getVisualShapeData(load_urdf(urdf, client), physicsClientId=client)
    finally:
        pybullet.disconnect(client)
    skin = shapes[0][7][:3]
    return {
        shape[1]: min((sum(shape[7][:3]) + 0.01) / (sum(skin) + 0.01), 1.0)
        for shape in shapes
        if math.dist(shape[7][:3], skin) < _SAME_SKIN
    }


class _Model:
    """A loaded URDF, with its base at the origin."""

    def __init__(self, body: int, client: int) -> None:
        self._body, self._client = body, client
        count = pybullet.getNumJoints(body, client)
        self._infos = [pybullet.getJointInfo(body, k, client) for k in range(count)]
        self._links = {_role(info): info[0] for info in self._infos}  # that each role moves

    def figure(self, urdf: str) -> Figure:
        axes, leg = self._axes_and_leg()
        moving = (info for info in self._infos if info[2] != pybullet.JOINT_FIXED)
        joints = tuple(self._joint(info, axes) for info in moving)
        set_joints(self._body, joints, {}, self._client)
        low, high = np.array([[sign * self._reach(sign * a) for a in axes] for sign in (-1, 1)])
        if not 1e-6 < (longest := (high - low).max()) < _FAR:
            raise InputError("it has no shape to draw")
        scale = float(np.clip(longest, _SMALLEST, _LARGEST) / longest)
        # Its own origin is kept over the feet, unless that is off to one side.
        middle = (low + high) / 2
        feet = np.append(np.where(abs(middle) < (high - low) / 4, 0.0, middle)[:2], low[2])
        set_joints(self._body, joints, joint_angles(HANGING, 0.0, 0.0), self._client)
        hands = []
        for side, edge in (("left", high[1]), ("right", low[1])):
            hand = np.array([feet[0], edge / 2 + feet[1] / 2, middle[2]])
            if f"{side}_arm" in self._links:
                hand = axes @ self._frame(self._tip(self._links[f"{side}_arm"]))[0]
            hands.append(load(scale * (hand - feet)))
        base = load(-scale * feet), from_frame(load(axes[:, 0]), load(axes[:, 2]))
        height = scale * float(high[2] - low[2])
        return Figure(urdf, scale, base, joints, scale * leg, height, (hands[0], hands[1]))

    def _axes_and_leg(self) -> tuple[Floats, float]:
        """Rows for forward, left and up. Legs, if it has them, show which way up it was made."""
        roles = [f"{side}_{part}" for part in ("hip", "ankle") for side in ("left", "right")]
        if not self._links.keys() >= set(roles):
            return np.eye(3), 0.0
        places = np.array([self._frame(self._links[role])[0] for role in roles])
        leg = (places[:2] - places[2:]).mean(axis=0)
        left, up = (_nearest_axis(way) for way in (places[0] - places[1], leg))
        forward = np.cross(left, up)
        return np.array([forward, left, up]) if forward.any() else np.eye(3), math.hypot(*leg)

    def _joint(self, info: Any, axes: Floats) -> Joint:
        number, kind, (low, high), own_axis = info[0], info[2], info[8:10], info[13]
        role = "" if kind == pybullet.JOINT_PRISMATIC else _role(info)
        if role == "wheel" and low < high:
            role = ""  # one that steers
        wanted = np.array(JOINT_AXES.get(role, (0.0, 0.0, 0.0))) @ axes @ self._frame(number)[1]
        ball = load(wanted) if kind == pybullet.JOINT_SPHERICAL else None
        sign = -1.0 if ball is None and wanted @ own_axis < -0.5 else 1.0
        limits = (low, high) if low <= high else (-math.inf, math.inf)
        return Joint(number, role, ball, sign, *limits)

    def _frame(self, link: int) -> tuple[Floats, Floats]:
        place, turn = pybullet.getLinkState(self._body, link, 0, 1, self._client)[4:6]
        return np.array(place), np.reshape(pybullet.getMatrixFromQuaternion(turn), (3, 3))

    def _tip(self, link: int) -> int:
        children = [info[0] for info in self._infos if info[16] == link]
        return self._tip(children[0]) if children else link

    def _reach(self, way: Floats) -> float:
        """How far it reaches along a unit vector, by its distance from a plane beyond it."""
        client = self._client
        shape = pybullet.createCollisionShape(
            pybullet.GEOM_PLANE, planeNormal=-way, physicsClientId=client
        )
        plane = pybullet.createMultiBody(0, shape, basePosition=_FAR * way, physicsClientId=client)
        points = pybullet.getClosestPoints(self._body, plane, 2 * _FAR, physicsClientId=client)
        return float(_FAR - min((point[8] for point in points), default=_FAR))


def _role(info: Any) -> str:
    name = info[1].decode(errors="replace").lower().removesuffix("_joint")
    name = "wheel" if "wheel" in name else _SYNONYMS.get(name, name)
    return name if name in JOINT_AXES else ""


def _nearest_axis(way: Floats) -> Floats:
    return np.asarray(np.sign(way) * np.eye(3)[np.argmax(abs(way))])

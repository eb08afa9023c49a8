"""The bodies that a user has added to the simulation, read as shapes and their poses."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pybullet
import pybullet_data  # type: ignore[import-untyped]
from scipy.spatial import ConvexHull, QhullError

from railgrind.common.schema import Floats
from railgrind.sim.bullet.world import World
from railgrind.viewer.scene import meshes
from railgrind.viewer.scene.muting import muted

_PRIMITIVES = (
    pybullet.GEOM_BOX,
    pybullet.GEOM_SPHERE,
    pybullet.GEOM_CYLINDER,
    pybullet.GEOM_CAPSULE,
)
_MULTIBODY = 2  # a body's type
_USERS_GROUPS = 0x3F  # Bullet's own collision groups
_PLANE_REACH = 100.0  # m
_MARKER = 0.3  # m; a cube stands for a mesh of which nothing is known
_RAYS = 32  # along each side of a surface that is sounded


class Shape(NamedTuple):
    kind: int  # one of PyBullet's GEOM_…
    sizes: tuple[float, ...]  # as `getVisualShapeData` gives them
    file: str = ""
    triangles: bytes = b""  # the corners of a mesh that has no file


class Prop(NamedTuple):
    shape: Shape
    colour: tuple[float, ...]  # red, green, blue and alpha, from 0 to 1
    position: Floats  # m
    orientation: Floats  # x, y, z, w


class PropReader:
    """It only asks, so the simulation stays as it is. Ids are reused, so one serves one episode."""

    def __init__(self) -> None:
        self._shapes: dict[object, Shape] = {}

    def read(self, world: World) -> tuple[Prop, ...]:
        client, known, props = world.client_id, self._shapes, []
        self._shapes = {}
        for body in world.users_bodies():
            for visual in pybullet.getVisualShapeData(body, physicsClientId=client):
                key, frame = visual[:7], _link_frame(body, visual[1], client)
                pose = pybullet.multiplyTransforms(*frame, *visual[5:7])
                self._shapes[key] = known.get(key) or _shape_of(visual, pose, client)
                props.append(Prop(self._shapes[key], visual[7], *map(np.array, pose)))
        return tuple(props)


def _link_frame(body: int, link: int, client: int) -> Any:
    """Shapes are placed from it, whereas Bullet reports a base by its centre of mass."""
    if link >= 0:
        return pybullet.getLinkState(body, link, 0, 1, client)[4:6]
    pose = pybullet.getBasePositionAndOrientation(body, client)
    dynamics = pybullet.getDynamicsInfo(body, -1, client)
    if dynamics[10] != _MULTIBODY:  # others report no such offset
        return pose
    return pybullet.multiplyTransforms(*pose, *pybullet.invertTransform(*dynamics[3:5]))


def _shape_of(visual: Any, pose: Any, client: int) -> Shape:
    body, link, kind, sizes, name = visual[:5]
    if kind in _PRIMITIVES:
        return Shape(kind, sizes)
    for folder in (Path.cwd(), Path(pybullet_data.getDataPath())):
        if kind == pybullet.GEOM_MESH and (file := folder / os.fsdecode(name)).is_file():
            return Shape(kind, sizes, str(file))
    with muted():
        if kind == pybullet.GEOM_PLANE:
            corners = _plane(body, link, client)
        else:
            place, turn = pose
            axes = np.reshape(pybullet.getMatrixFromQuaternion(turn), (3, 3))
            corners = (_outside_of(body, link, client) - place) @ axes
    return Shape(pybullet.GEOM_MESH, (1.0, 1.0, 1.0), triangles=corners.tobytes())


def _plane(body: int, link: int, client: int) -> Floats:
    try:
        normal = meshes.normalised(
            np.array(pybullet.getCollisionShapeData(body, link, client)[0][3])
        )
    except (pybullet.error, IndexError):
        normal = meshes.Z
    rim = meshes.circle(_PLANE_REACH, 8) @ meshes.square_to(normal)
    return np.stack([0 * rim[1:], rim[:-1], rim[1:]], axis=1)


def _outside_of(body: int, link: int, client: int) -> Floats:
    """Triangles in the world, for a mesh whose own Bullet does not give back."""
    low, high = np.array(pybullet.getAABB(body, link, client))
    for corners in (_hull(body, link, client), _top(body, link, low, high, client)):
        if len(corners):
            return corners
    size = high - low if (high > low).any() else _MARKER
    return np.asarray(meshes.CUBE * size + (low + high) / 2)


def _hull(body: int, link: int, client: int) -> Floats:
    try:
        points = np.reshape(pybullet.getMeshData(body, link, physicsClientId=client)[1], (-1, 3))
        corners = points[ConvexHull(points).simplices]
    except (pybullet.error, QhullError, ValueError):
        return np.empty((0, 3, 3))
    if link < 0:
        place, turn = pybullet.getBasePositionAndOrientation(body, client)
    else:
        place, turn = pybullet.getLinkState(body, link, 0, 1, client)[:2]
    return np.asarray(
        corners @ np.reshape(pybullet.getMatrixFromQuaternion(turn), (3, 3)).T + place
    )


def _top(body: int, link: int, low: Floats, high: Floats, client: int) -> Floats:
    """The surface that rays from above meet, if they meet it over most of its box."""
    shares = np.linspace(0.002, 0.998, _RAYS)
    plan = (
        np.stack(np.meshgrid(shares, shares), axis=-1).reshape(-1, 2) * (high - low)[:2] + low[:2]
    )
    starts, ends = (meshes.lifted(plan, z).tolist() for z in (high[2] + 0.01, low[2] - 0.01))
    hits = pybullet.rayTestBatch(
        starts, ends, collisionFilterMask=_USERS_GROUPS, physicsClientId=client
    )
    points = [hit[3] if hit[:2] == (body, link) else (np.nan,) * 3 for hit in hits]
    corners = meshes.skin(np.reshape(points, (_RAYS, _RAYS, 3)), 0).corners
    corners = corners[np.isfinite(corners).all(axis=(1, 2))]
    return corners if len(corners) > _RAYS**2 / 2 else corners[:0]

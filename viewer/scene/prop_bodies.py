"""Users' bodies on the stage."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pybullet

from railgrind.viewer.scene import meshes
from railgrind.viewer.scene.muting import muted
from railgrind.viewer.scene.props import Prop, Shape
from railgrind.viewer.scene.scale import Space
from railgrind.viewer.scene.scenery import MOST_TRIANGLES
from railgrind.viewer.scene.stage import Stage

_SHAPE_COST = 500  # triangles that a shape is counted as, toward emptying the stage


class _Shown(NamedTuple):
    body: int
    colour: tuple[float, ...] = ()
    pose: tuple[float, ...] = ()


class PropBodies:
    """In the window each call waits for the drawing thread, so only changes are sent."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._shapes: dict[tuple[Shape, float], int] = {}
        self._shown: dict[int, list[_Shown]] = {}  # by shape
        self.triangles = 0  # roughly, of those shown

    def show(self, props: Sequence[Prop], space: Space) -> None:
        stage, spare, self._shown = self._stage, self._shown, {}
        for prop in props:
            key = prop.shape, space.unit
            if key not in self._shapes:
                self._shapes[key] = self._create(*key)
            if (shape := self._shapes[key]) < 0:
                continue
            was = spare[shape].pop(0) if spare.get(shape) else _Shown(stage.add_body(shape))
            now = _Shown(was.body, prop.colour, (*space.local(prop.position), *prop.orientation))
            if now.colour != was.colour:
                stage.restyle(now.body, rgbaColor=now.colour)
            if now.pose != was.pose:
                stage.move(now.body, now.pose[:3], now.pose[3:])
            self._shown.setdefault(shape, []).append(now)
        for gone in (shown for rest in spare.values() for shown in rest):
            pybullet.removeBody(gone.body, stage.client)
        self.triangles = _SHAPE_COST * len(self._shown)

    def _create(self, shape: Shape, unit: float) -> int:
        """Below 0 if there is nothing that Bullet can draw."""
        self._stage.triangles += _SHAPE_COST
        if shape.triangles:
            corners = np.frombuffer(shape.triangles).reshape(-1, 3, 3)[:MOST_TRIANGLES] / unit
            normals = meshes.facing_the_sun(meshes.normals_of(corners))
            uvs = np.zeros((3 * len(corners), 2))
            return self._stage.mesh_shape(corners, normals, uvs, two_sided=True)
        sizes = np.divide(shape.sizes, unit)
        described: dict[str, Any] = {
            pybullet.GEOM_BOX: {"halfExtents": sizes / 2},
            pybullet.GEOM_SPHERE: {"radius": sizes[0]},
            pybullet.GEOM_MESH: {"fileName": shape.file, "meshScale": sizes},
        }.get(shape.kind, {"length": sizes[0], "radius": sizes[1]})
        try:
            with muted():
                client = self._stage.client
                return int(
                    pybullet.createVisualShape(shape.kind, **described, physicsClientId=client)
                )
        except pybullet.error:
            return -1

"""Meshes in a PyBullet client of the viewer's own, which is never stepped."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pybullet
from PIL import Image

from railgrind.common.schema import Floats
from railgrind.viewer.scene import meshes
from railgrind.viewer.scene.file_names import bullet_names
from railgrind.viewer.scene.meshes import CHEQUERED, GROUND_PAINTS, ColouredMesh, Paint, rgb_of
from railgrind.viewer.scene.muting import muted

SKY = (196, 226, 248)  # at the horizon
LEVEL = (0.0, 0.0, 0.0, 1.0)
OFFSTAGE = (0.0, 0.0, -1e5)

_PAINTS = np.array(sorted(Paint))
_SWATCH = 4  # pixels to a paint in the palette
_DARKER_TILES = 0.9
_DOTS_TO_A_TRIANGLE = 20  # PyBullet keeps replaced dots too, so they count toward emptying it
_RELIEF = 2.0  # times as steep as they are, slopes are lit, so that gentle ones show

_spare_rows: list[list[float]] = []


class Stage:
    """Empties the client: that is the only way to free PyBullet's shapes."""

    def __init__(self, client: int) -> None:
        self.client = client
        self.triangles = 0  # added so far
        pybullet.resetSimulation(physicsClientId=client)
        # A body has one colour but may have a texture, so triangles take theirs from a palette.
        colours = rgb_of(_PAINTS)
        self._palette = self.texture(np.tile(colours.repeat(_SWATCH, axis=0), (_SWATCH, 1, 1)))
        self._chequers: dict[int, int] = {}  # by paint

    def texture(self, pixels: Any) -> int:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "texture.png")
            Image.fromarray(np.asarray(pixels, np.uint8)).save(path)
            with bullet_names(path) as (name,):
                texture: int = pybullet.loadTexture(name, physicsClientId=self.client)
        return texture

    def chequer(self, dark: Any, light: Any) -> int:
        """A texture of two tiles by two."""
        tiles = np.array([[dark, light], [light, dark]])
        return self.texture(tiles.repeat(128, axis=0).repeat(128, axis=1))

    def add(self, mesh: ColouredMesh, tile: float = 1.0) -> int:
        """One of the parts of `Mesh.by_texture`. Ground has tiles half as wide as `tile`."""
        paint, normals, texture = int(mesh.paints[0]), mesh.normals, self._palette
        across = (np.searchsorted(_PAINTS, mesh.paints).repeat(3) + 0.5) / len(_PAINTS)
        uvs = np.column_stack([across, np.full(len(across), 0.5)])
        if paint in GROUND_PAINTS:
            normals = meshes.facing_the_sun(normals)
        if paint in CHEQUERED:
            if paint not in self._chequers:
                self._chequers[paint] = self.chequer(rgb_of(paint) * _DARKER_TILES, rgb_of(paint))
            uvs, texture = mesh.corners.reshape(-1, 3)[:, :2] / tile, self._chequers[paint]
            uvs = uvs - np.floor(uvs.min(axis=0))
            normals = meshes.normalised(normals * (_RELIEF, _RELIEF, 1.0) * np.sign(normals[:, 2:]))
        body = self.add_body(self.mesh_shape(mesh.corners, normals, uvs, paint in GROUND_PAINTS))
        self.restyle(body, textureUniqueId=texture)
        return body

    def mesh_shape(
        self, corners: Floats, normals: Floats, uvs: Floats, two_sided: bool = False
    ) -> int:
        """There is a normal for each triangle, and a place in the texture for each corner."""
        self.triangles += len(corners)
        with (
            _lent_rows(corners.reshape(-1, 3)) as vertices,
            _lent_rows(normals.repeat(3, axis=0)) as ways,
            _lent_rows(uvs) as places,
        ):
            indices = list(range(len(uvs)))
            if two_sided:  # the software renderer ignores the flag for this
                indices += indices[::-1]
            shape: int = pybullet.createVisualShape(
                pybullet.GEOM_MESH,
                vertices=vertices,
                indices=indices,
                normals=ways,
                uvs=places,
                rgbaColor=(1, 1, 1, 1),
                specularColor=(0, 0, 0),
                physicsClientId=self.client,
            )
            indices.clear()
        return shape

    def dots(self, points: Floats, colours: Floats, pixels: float, replaced: int) -> int:
        """Only a window draws them. `replaced` is what an earlier call returned, or -1."""
        if not len(points):
            if replaced >= 0:
                pybullet.removeUserDebugItem(replaced, physicsClientId=self.client)
            return -1
        self.triangles += len(points) // _DOTS_TO_A_TRIANGLE
        with _lent_rows(points) as places, _lent_rows(colours / 255) as shades:
            item: int = pybullet.addUserDebugPoints(
                places, shades, pixels, replaceItemUniqueId=replaced, physicsClientId=self.client
            )
        return item

    def add_body(self, shape: int) -> int:
        with muted():  # a mesh file is read only now
            return int(
                pybullet.createMultiBody(baseVisualShapeIndex=shape, physicsClientId=self.client)
            )

    def restyle(self, body: int, link: int = -1, **style: Any) -> None:
        pybullet.changeVisualShape(body, link, physicsClientId=self.client, **style)

    def move(self, body: int, position: Any, orientation: Any = LEVEL) -> None:
        pybullet.resetBasePositionAndOrientation(body, position, orientation, self.client)


@contextmanager
def _lent_rows(table: Floats) -> Iterator[list[list[float]]]:
    """PyBullet never frees the lists of a mesh, so they are emptied and used again."""
    rows = [_spare_rows.pop() if _spare_rows else [] for _ in range(len(table))]
    for row, values in zip(rows, table.tolist(), strict=True):
        row[:] = values
    yield rows
    for row in rows:
        row.clear()
    _spare_rows.extend(rows)
    rows.clear()

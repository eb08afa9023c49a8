"""The window's HUD. PyBullet draws only in the world, so it hangs just in front of the camera.

Places and sizes are in half heights of the window, with x to the right and y up.
"""

import math
from collections.abc import Sequence

import pybullet

from railgrind.viewer.readout import Readout
from railgrind.viewer.scene.cameras import View
from railgrind.viewer.scene.stage import LEVEL, Stage

Colour = tuple[float, float, float]
Rectangle = tuple[float, float, float, float]  # left, bottom, right, top

DARK, WHITE, GOLD = (0.08, 0.1, 0.17), (1.0, 1.0, 1.0), (1.0, 0.8, 0.15)
_BLUE, _RED = (0.35, 0.85, 1.0), (1.0, 0.35, 0.3)
_DEPTH = 0.5  # m in front of the eye. The window spans 90°, so this is half its height there too
_LAYER = 2e-4  # m between things that overlap
_LEFT, _LINE = -1.25, 0.07


class Card:
    """Rectangles of one colour, and text over them."""

    def __init__(
        self, stage: Stage, rectangles: Sequence[Rectangle], colour: Colour, opacity: float = 1.0
    ) -> None:
        self._stage = stage
        self._texts: dict[object, tuple[int, object]] = {}
        half = _DEPTH / 2
        shape = pybullet.createVisualShapeArray(
            [pybullet.GEOM_BOX] * len(rectangles),
            halfExtents=[((c - a) * half, (d - b) * half, 1e-5) for a, b, c, d in rectangles],
            visualFramePositions=[((a + c) * half, (b + d) * half, 0) for a, b, c, d in rectangles],
            physicsClientId=stage.client,
        )
        self._body = pybullet.createMultiBody(
            baseVisualShapeIndex=shape, physicsClientId=stage.client
        )
        stage.restyle(self._body, rgbaColor=(*colour, opacity), specularColor=(0, 0, 0))

    def place(self, view: View, x: float = 0.0, y: float = 0.0, layer: int = 0) -> None:
        facing = (math.pi / 2 + view.pitch, 0.0, view.yaw - math.pi / 2)
        position = view.eye + (x * _DEPTH, y * _DEPTH, _DEPTH - layer * _LAYER) @ view.axes
        self._stage.move(self._body, position, pybullet.getQuaternionFromEuler(facing))

    def write(self, x: float, y: float, text: str, size: float, colour: Colour = WHITE) -> None:
        """Replaces the text at that place. A call waits for the drawing thread, so few are made."""
        item, shown = self._texts.get((x, y), (-1, None))
        if shown != (text, colour):
            item = pybullet.addUserDebugText(
                text.encode("ascii", "replace").decode()[:200] or " ",
                (x * _DEPTH, y * _DEPTH, _LAYER),
                colour,
                size * _DEPTH,
                textOrientation=LEVEL,
                parentObjectUniqueId=self._body,
                replaceItemUniqueId=item,
                physicsClientId=self._stage.client,
            )
            self._texts[x, y] = item, (text, colour)


class Hud(Card):
    def __init__(self, stage: Stage, help_lines: Sequence[str], unit: str) -> None:
        super().__init__(
            stage, [(-8, 0.81, 8, 2), (-8, -2, 8, _LINE * len(help_lines) - 0.96)], DARK
        )
        for row, line in enumerate(reversed(help_lines)):
            self.write(_LEFT, _LINE * row - 0.965, line, 0.062)
        self._standings: Card | None = None
        self._unit = unit

    def place(self, view: View, x: float = 0.0, y: float = 0.0, layer: int = 0) -> None:
        super().place(view, x, y, layer)
        if self._standings is not None:
            self._standings.place(view, x, y, layer)

    def announce(self, message: str, colour: Colour = GOLD) -> None:
        self.write(_LEFT, 0.835, message, 0.065, colour)

    def show(self, readout: Readout, notice: str) -> None:
        self.write(_LEFT, 0.91, readout.speed_text(self._unit), 0.09)
        self.write(-0.68, 0.91, readout.state, 0.08, GOLD if readout.state == "grind" else _BLUE)
        self.write(-0.22, 0.91, readout.turn_text, 0.08)
        self.write(0.68, 0.91, readout.time_text, 0.09)
        message, colour = (readout.correction_text, _RED) if readout.correction else (notice, GOLD)
        self.announce(message, colour)
        if lines := readout.standing_lines:
            area = (_LEFT - 0.03, 0.74 - _LINE * len(lines), _LEFT + 0.36, 0.78)
            self._standings = self._standings or Card(self._stage, [area], DARK)
            for row, (text, colour) in enumerate(lines):
                self._standings.write(_LEFT, 0.7 - _LINE * row, text, 0.07, colour)

"""The window's HUD. PyBullet draws only in the world, so it hangs just in front of the camera."""

import numpy as np
import pybullet

from railgrind.envs.viewer.cameras import View
from railgrind.envs.viewer.shots import Readout
from railgrind.envs.viewer.stage import LEVEL, Stage

_DEPTH = 0.5  # m in front of the eye. The window spans 90°, so this is half its height there too
_LEFT = -1.04
_WHITE, _GOLD, _BLUE, _RED = (1, 1, 1), (1, 0.8, 0.15), (0.35, 0.85, 1), (1, 0.35, 0.3)


class Hud:
    """Places and sizes are in half heights of the window, from its middle."""

    def __init__(self, stage: Stage, help_lines: list[str], top: float, bottom: float) -> None:
        self._stage, self._help, self._top, self._bottom = stage, help_lines, top, bottom
        self._texts: dict[str, tuple[int, object]] = {}
        bars = [
            top - 0.19 + 1,
            bottom + 0.03 + 0.07 * len(help_lines) - 1,
        ]  # middles; each is 2 high
        shape = pybullet.createVisualShapeArray(
            [pybullet.GEOM_BOX] * len(bars),
            halfExtents=[(8 * _DEPTH, _DEPTH, 1e-4)] * len(bars),
            visualFramePositions=[(0, y * _DEPTH, -1e-3) for y in bars],
            physicsClientId=stage.client,
        )
        self._body = pybullet.createMultiBody(
            baseVisualShapeIndex=shape, physicsClientId=stage.client
        )
        stage.restyle(self._body, rgbaColor=(0.08, 0.1, 0.17, 1), specularColor=(0, 0, 0))

    def follow(self, view: View) -> None:
        facing = (np.pi / 2 + view.pitch, 0.0, view.yaw - np.pi / 2)
        place = view.eye + _DEPTH * view.axes[2]
        self._stage.move(self._body, place, pybullet.getQuaternionFromEuler(facing))

    def write(self, readout: Readout, notice: str) -> None:
        state_colour = _GOLD if readout.state == "grind" else _BLUE
        y = self._top - 0.09
        self._text("speed", readout.speed_text, _LEFT, y, 0.09, _WHITE)
        self._text("state", readout.state, -0.6, y, 0.08, state_colour)
        self._text("turn", readout.turn_text, -0.12, y, 0.08, _WHITE)
        self._text("time", readout.time_text, 0.8, y, 0.09, _WHITE)
        message, colour = (readout.correction_text, _RED) if readout.correction else (notice, _GOLD)
        self._text("notice", message, _LEFT, y - 0.075, 0.06, colour)
        for row, line in enumerate(reversed(self._help)):
            self._text(f"help {row}", line, _LEFT, self._bottom + 0.03 + 0.07 * row, 0.06, _WHITE)

    def _text(
        self, name: str, text: str, x: float, y: float, size: float, colour: tuple[float, ...]
    ) -> None:
        """Each call to PyBullet waits for its drawing thread, so only changes are sent."""
        item, shown = self._texts.get(name, (-1, None))
        if shown != (text, colour):
            item = pybullet.addUserDebugText(
                text.encode("ascii", "replace").decode()[:200] or " ",
                (x * _DEPTH, y * _DEPTH, 0.0),
                colour,
                size * _DEPTH,
                textOrientation=LEVEL,
                parentObjectUniqueId=self._body,
                replaceItemUniqueId=item,
                physicsClientId=self._stage.client,
            )
            self._texts[name] = item, (text, colour)

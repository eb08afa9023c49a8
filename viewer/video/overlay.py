"""The HUD of a video frame."""

from functools import cache

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from railgrind.viewer.readout import Readout
from railgrind.viewer.video.offscreen import Pixels

_PANEL, _TEXT, _GAUGE = (20, 26, 40, 205), (255, 255, 255), (255, 255, 255, 70)
_GOLD, _BLUE, _RED = (255, 200, 40), (80, 215, 255), (226, 50, 50)
_GRID = 270  # the layout's units along the shorter side of a frame


def with_hud(frame: Pixels, readout: Readout) -> Pixels:
    image = Image.fromarray(frame)
    draw, unit = ImageDraw.Draw(image, "RGBA"), min(image.size) / _GRID
    right, bottom = image.width / unit, image.height / unit

    def panel(x0: float, y0: float, x1: float, y1: float, colour: tuple[int, ...]) -> None:
        draw.rounded_rectangle([round(unit * v) for v in (x0, y0, x1, y1)], 3 * unit, colour)

    def write(
        x: float, y: float, text: str, size: int, anchor: str, colour: tuple[int, ...]
    ) -> None:
        draw.text((unit * x, unit * y), text, colour, _font(round(unit * size)), anchor)

    panel(6, 6, 152, 57, _PANEL)
    write(12, 25, readout.speed_text(), 17, "ls", _TEXT)
    write(146, 25, readout.state, 11, "rs", _GOLD if readout.state == "grind" else _BLUE)
    write(12, 41, readout.turn_text, 11, "ls", _TEXT)
    panel(12, 46, 146, 51, _GAUGE)
    if readout.turn_cap:  # the bar grows from the middle toward the turn, and the cap is its end
        used = readout.turn_rate / readout.turn_cap
        start, end = sorted((79.0, 79.0 - 67.0 * float(np.clip(used, -1, 1))))
        panel(start, 46, end, 51, _GOLD if abs(used) > 0.97 else _BLUE)
    panel(right - 70, 6, right - 6, 32, _PANEL)
    write(right - 38, 25, readout.time_text, 17, "ms", _TEXT)
    if lines := readout.standing_lines:
        panel(right - 70, 36, right - 6, 42 + 13 * len(lines), _PANEL)
    for row, (text, colour) in enumerate(lines):
        write(right - 64, 49 + 13 * row, text, 11, "ls", tuple(round(255 * c) for c in colour))
    if readout.correction:
        panel(right / 2 - 110, bottom - 28, right / 2 + 110, bottom - 8, _RED)
        write(right / 2, bottom - 18, readout.correction_text, 12, "mm", _TEXT)
    return np.array(image)


@cache
def _font(pixels: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(max(pixels, 1))

"""Sliders down the right of the window. PyBullet's own come with panels that hide half the view."""

import math
from collections.abc import Sequence

import pybullet

from railgrind.viewer.scene.cameras import View
from railgrind.viewer.scene.stage import Stage
from railgrind.viewer.window.hud import DARK, GOLD, WHITE, Card
from railgrind.viewer.window.messages import Slider

# In half heights of the window: x from its right edge, y from its middle.
_PANEL, _START, _END = -0.8, -0.75, -0.05
_TABS, _FIRST, _PITCH = 0.72, 0.56, 0.13
_SWITCH = 0.1  # the length of its groove
_UNSEEN = 100.0
_OPACITY = 0.7  # the scene goes on behind, so that the body stays in the middle of it
_GREY = (0.45, 0.5, 0.62)
_STEPS = 200  # from 0 to the far end of a slider
_BUTTON_EVENT, _LEFT_BUTTON = 2, 0


class SliderPanel:
    """It shows one page at a time, under a row of tabs. It needs `build` before it is drawn."""

    def __init__(self, sliders: Sequence[Slider], unit: str) -> None:
        self._unit = unit
        self._titles = list(dict.fromkeys(slider.page for slider in sliders))
        self._pages = [[each for each in sliders if each.page == page] for page in self._titles]
        self._values = {slider.name: slider.start for slider in sliders}
        self._heights = [_FIRST - _PITCH * row for row in range(max(map(len, self._pages)))]
        self._tab_width = (_END - _START) / len(self._pages)
        self._page = 0
        self._held = False  # the mouse's button
        self._dragged: Slider | None = None

    def build(self, stage: Stage) -> None:
        self._panel = Card(stage, [(_START, _TABS - 0.032, _END, _TABS - 0.028)], _GREY)
        self._backs = [
            Card(stage, [(_PANEL, _FIRST - _PITCH * len(page), 1, 2)], DARK, _OPACITY)
            for page in self._pages
        ]
        self._grooves = [Card(stage, self._grooves_of(page), _GREY) for page in self._pages]
        self._knobs = [Card(stage, [(-0.012, -0.022, 0.012, 0.022)], GOLD) for _ in self._heights]
        self._label()

    def place(self, view: View) -> None:
        width, height = _window_size()
        edge, sliders = width / height, self._pages[self._page]
        self._panel.place(view, edge)
        for page, (back, grooves) in enumerate(zip(self._backs, self._grooves, strict=True)):
            back.place(view, edge if page == self._page else _UNSEEN, layer=-2)
            grooves.place(view, edge if page == self._page else _UNSEEN, layer=1)
        places = [edge + self._knob_place(slider) for slider in sliders]
        for row, (y, knob) in enumerate(zip(self._heights, self._knobs, strict=True)):
            knob.place(view, places[row] if row < len(places) else _UNSEEN, y, layer=2)

    def read(self, turn_page: bool) -> dict[str, float]:
        """The new values of the sliders that the mouse has moved."""
        before = dict(self._values)
        width, height = _window_size()
        for kind, column, line, button, state in pybullet.getMouseEvents():
            x, y = 2 * (column - width) / height, 1 - 2 * line / height
            clicked = kind == _BUTTON_EVENT and button == _LEFT_BUTTON
            if clicked and not self._held:  # a quick click is reported as a release alone
                self._held = True
                self._press(x, y)
            if self._dragged is not None:
                self._values[self._dragged.name] = _value_at(self._dragged, x)
            if clicked and state & pybullet.KEY_WAS_RELEASED:
                self._held, self._dragged = False, None
        self._page = (self._page + turn_page) % len(self._pages)
        self._label()
        return {name: value for name, value in self._values.items() if value != before[name]}

    def _press(self, x: float, y: float) -> None:
        row, sliders = round((_FIRST + 0.02 - y) / _PITCH), self._pages[self._page]
        if x <= _PANEL:
            return
        if row == -1:
            self._page = min(max(int((x - _START) / self._tab_width), 0), len(self._pages) - 1)
        elif 0 <= row < len(sliders):
            if (slider := sliders[row]).choices:
                self._values[slider.name] = (self._values[slider.name] + 1) % len(slider.choices)
            else:
                self._dragged = slider

    def _grooves_of(self, sliders: Sequence[Slider]) -> list[tuple[float, float, float, float]]:
        grooves = []
        for slider, y in zip(sliders, self._heights, strict=False):
            end, half = (_START + _SWITCH, 0.014) if slider.choices else (_END, 0.004)
            grooves.append((_START, y - half, end, y + half))
        return grooves

    def _knob_place(self, slider: Slider) -> float:
        length = _SWITCH if slider.choices else _END - _START
        return _START + length * min(self._values[slider.name] / slider.high, 1.0)

    def _label(self) -> None:
        for page, title in enumerate(self._titles):
            colour = GOLD if page == self._page else WHITE
            self._panel.write(_START + page * self._tab_width, _TABS, title, 0.068, colour)
        texts = [self._text_of(slider) for slider in self._pages[self._page]]
        texts.append(f"Lengths are in {self._unit}")
        for row, y in enumerate([*self._heights, self._heights[-1] - _PITCH]):
            self._panel.write(_START, y + 0.036, texts[row] if row < len(texts) else "", 0.056)

    def _text_of(self, slider: Slider) -> str:
        value = self._values[slider.name] / slider.unit
        return f"{slider.name}  {slider.choices[int(value)] if slider.choices else f'{value:.4g}'}"


def _value_at(slider: Slider, x: float) -> float:
    steps = min(round((x - _START) / (_END - _START) * _STEPS), _STEPS)
    if slider.endless and steps == _STEPS:
        return math.inf
    shown = float(f"{slider.high / slider.unit * steps / _STEPS:.6g}")
    return min(max(shown * slider.unit, slider.low), slider.high)


def _window_size() -> tuple[int, int]:
    width, height = pybullet.getDebugVisualizerCamera()[:2]
    return width, max(height, 1)

"""How the envs reach the viewer. Nothing of it is loaded until a frame is asked for."""

from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from railgrind.common.errors import InputError
from railgrind.controllers.settings import Physics
from railgrind.envs.episodes.episodes import Episodes

if TYPE_CHECKING:
    from railgrind.viewer.display import Display

RENDER_MODES = ["human", "rgb_array"]

Image = NDArray[np.uint8]


def render_metadata(action_repeat: int = 4, tick_rate: int = Physics().tick_rate) -> dict[str, Any]:
    """One frame a step, so that a video lasts as long as the simulated time."""
    whole, rest = divmod(tick_rate, action_repeat)
    return {
        "render_modes": RENDER_MODES,
        "render_fps": tick_rate / action_repeat if rest else whole,
    }


class Renderer:
    def __init__(self, mode: str | None) -> None:
        if mode is not None and mode not in RENDER_MODES:
            raise InputError(f"render_mode must be human, rgb_array or None; not {mode!r}")
        self.mode = mode
        self._display: Display | None = None

    def render(self, episodes: Episodes, index: int, seat: int = 0) -> Image | None:
        """Show one body of an episode in the window, or return its picture."""
        if self.mode is None:
            gym.logger.warn('render() draws nothing: make the env with render_mode="rgb_array"')
            return None
        from railgrind.viewer.display import Display, SceneState

        course, rivals = episodes.course(index), episodes.field(index)
        now = rivals.pop(seat)
        if self._display is None:
            self._display = Display(self.mode == "human", episodes.keywords.avatar)
        world = episodes.simulation.lent_world
        moment = SceneState(course, now, episodes.config(index), world, seat, rivals)
        return self._display.render(index, moment)

    def close(self) -> None:
        if self._display is not None:
            self._display.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return Renderer, (self.mode,)

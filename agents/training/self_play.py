"""The earlier selves that an agent races against."""

from collections.abc import Callable
from typing import Any

import numpy as np

from railgrind.agents.runs.hyperparameters import SelfPlay

Selves = tuple[bytes, ...]  # saved policies


class Pool:
    """The first self always stays, so that the agent goes on meeting rivals unlike itself."""

    def __init__(self, settings: SelfPlay) -> None:
        self._settings = settings
        self._selves: dict[int, bytes] = {}  # by the steps that each had trained for

    def at(self, steps: int, export: Callable[[], bytes]) -> Selves:
        """The pool for a round that begins after so many steps. The present self may join it."""
        every, kept = self._settings.every, self._selves
        if not kept or steps // every > max(kept) // every:
            kept[steps] = export()
        if len(kept) > self._settings.pool:
            del kept[sorted(kept)[1]]
        return tuple(kept[age] for age in sorted(kept))

    def as_arrays(self) -> dict[str, Any]:
        return {str(age): np.frombuffer(model, np.uint8) for age, model in self._selves.items()}

    def take(self, arrays: dict[str, Any]) -> None:
        self._selves = {int(age): model.tobytes() for age, model in arrays.items()}

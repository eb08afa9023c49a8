"""What the scripted drivers share: from observations back to metres and settings."""

from typing import Any

import numpy as np

from railgrind.common.schema import Floats, Mask
from railgrind.config import Config
from railgrind.controllers.settings import Gait, Turning
from railgrind.envs.terms.conditions import SETTING_NAMES, USUAL_SETTINGS
from railgrind.rails.settings import Grind

Seen = dict[str, Floats]  # each built-in observation, for a batch of bodies
Action = tuple[Floats, Floats, Mask]  # steer, throttle, jump


def unsquashed(element: Floats) -> Floats:
    return element / np.maximum(1.0 - np.abs(element) / 2, 1e-3)


def brakes_of(config: Config) -> Any:
    return np.minimum(config.gait.deceleration, 1e3)


def as_observed(seen: Seen, config: Config) -> Config:
    """With an array, by body, in place of each setting that the drivers use."""
    pairs = zip(SETTING_NAMES, USUAL_SETTINGS, strict=True)
    own = {name: usual * 2.0 ** seen[name] for name, usual in pairs}
    speeds = tuple(own[f"rail_{level}_speed"] for level in ("stand", "fast", "sprint"))
    return config.model_copy(
        update={
            "turning": config.turning.model_copy(update={k: own[k] for k in Turning.model_fields}),
            "gait": config.gait.model_copy(update={k: own[k] for k in Gait.model_fields}),
            "jump": config.jump.model_copy(update={"speed": own["jump_speed"]}),
            "physics": config.physics.model_copy(update={"gravity": own["gravity"]}),
            "grind": Grind().model_copy(update={"speeds": speeds}),
        }
    )

"""Settings drawn far from the defaults."""

import math
from typing import Any

import numpy as np


def drawn_physics(rng: np.random.Generator) -> dict[str, Any]:
    """Gravity, tick, body and footing. One draw in four is Roblox's."""
    if rng.random() < 0.25:
        physics = {"gravity": 54.9, "tick_rate": int(rng.choice([60, 240])), "radius": 0.56}
        return {"physics": physics, "ground": {"step_height": 0.56, "max_slope_deg": 80.0}}
    return {
        "physics": {
            "gravity": float(np.exp(rng.uniform(math.log(1.6), math.log(60)))),
            "tick_rate": int(rng.choice([20, 30, 50, 60, 120, 240])),
            "radius": float(np.exp(rng.uniform(math.log(0.15), math.log(1.5)))),
        },
        "ground": {
            "max_slope_deg": rng.uniform(25, 70),
            "step_height": float(rng.choice([0.0, 0.3, rng.uniform(0.05, 0.8)])),
            "snap_deg": float(rng.choice([0.0, 12.0, rng.uniform(2, 45)])),
        },
    }


def drawn_settings(rng: np.random.Generator) -> dict[str, Any]:
    """Each value is spread over a range, or is now and then an extreme that is allowed."""

    def draw(low: float, high: float, *extremes: float) -> float:
        extreme = extremes and rng.random() < 0.25
        return float(rng.choice(extremes) if extreme else rng.uniform(low, high))

    # From a stream of its own, so that a seed gives the same level and driver whatever it is.
    air = rng.spawn(1)[0]
    air_acceleration = air.choice([0.0, air.uniform(0.5, 6), air.uniform(20, 200), math.inf])
    return {
        "turning": {
            "base_rate": draw(2, 10, 40),
            "speed_decay": draw(0.05, 0.6, 0),
            "brake_sensitivity": draw(0.5, 5, 0),
        },
        "gait": {
            "run_speed": draw(4, 20),
            "sprint_speed": draw(8, 29),
            "acceleration": draw(3, 30, math.inf),
            "deceleration": draw(3, 30, math.inf),
        },
        "jump": {
            "speed": draw(2, 10, 0),
            "air_control": draw(0, 1, 0, 1),
            "air_acceleration": float(air_acceleration),
            "ground_time": draw(0, 0.5, 0),
        },
        "grind": {
            "speeds": [draw(2, 10, 0), draw(6, 16), draw(10, 26)],
            "mount_time": draw(0.05, 0.5, 0),
            "level_smoothing": draw(1, 10, 0, 100),
            "keep_entry_speed": bool(rng.integers(2)),
            "use_camera_input": bool(rng.integers(2)),
            "downhill_acceleration": draw(2, 25, 0),
            "uphill_deceleration": draw(2, 25, 0),
            "slope_friction": draw(0.2, 4, 0),
            "min_speed": draw(0.2, 8, 0),
            "max_speed": draw(10, 27),
        },
    }


def drawn_game(number: int, rng: np.random.Generator) -> dict[str, Any]:
    """Of each eight numbers, six draw the physics, four the controller, and one a great speed."""
    config: dict[str, Any] = drawn_physics(rng) if number % 4 else {}
    if number % 2:
        config |= drawn_settings(rng)
        turning = config["turning"]
        turning["base_rate"] = min(turning["base_rate"], 13.0)  # about the most that 20 Hz allows
    if number % 8 == 7:
        config["gait"] |= {"sprint_speed": rng.uniform(30, 100), "acceleration": 100}
    return config

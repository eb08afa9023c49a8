"""A vector env's `info`, which has an array and a mask for each key."""

from typing import Any

import numpy as np

Info = dict[str, Any]


def info_of(batched: Info, index: int) -> Info:
    """One env's part of a vector `info`, with Python's own scalars."""
    info = {}
    for key, values in batched.items():
        if not key.startswith("_") and batched[f"_{key}"][index]:
            value = info_of(values, index) if isinstance(values, dict) else values[index]
            info[key] = value.item() if isinstance(value, np.generic) else value
    return info

"""Elements of a continuous action that an agent explores as choices, such as to jump or not.

Noise round a mean soon stops reaching the other side of a button's threshold, and no entropy bonus
notices. So the range of such an element is cut into equal parts. The chance of each follows the
normal density at its middle, and the parts are played as values that lie evenly from -1 to 1. The
network is unchanged, and its mean still falls in the likeliest part.
"""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from scipy.special import ndtr, softmax

from railgrind.envs.inference.runner import Array

Choices = Sequence[int]  # how many each element has; 0 for one that stays continuous
_Numbers = TypeVar("_Numbers", bound=Any)  # NumPy's or torch's


def middles(count: int) -> Array:
    return (2 * np.arange(count, dtype=np.float32) + 1) / count - 1


def logits(means: _Numbers, spread: Any, parts: Any) -> _Numbers:
    """A row for each mean, over the `middles` of the `parts`."""
    found: _Numbers = (means[:, None] - parts / 2) * parts / spread**2
    return found


def pick(rows: Array, rng: np.random.Generator) -> Array:
    """An index drawn from each row of logits."""
    return np.asarray((rows + rng.gumbel(size=rows.shape)).argmax(axis=1))


def draw(means: Array, spread: Array, choices: Choices, noise: Array) -> Array:
    """`noise` is standard normal, with a number for each of `means`."""
    drawn: Array = means + spread * noise
    for k, count in enumerate(choices):
        if count:
            chances = softmax(logits(means[:, k], spread[k], middles(count)), axis=1)
            picked = (chances.cumsum(axis=1)[:, :-1] < ndtr(noise[:, k, None])).sum(axis=1)
            drawn[:, k] = 2 * picked / (count - 1) - 1
    return drawn

"""Networks and cheats that recorded play can be put through, to try the audit before shipping it.

Play is an array with a row of time, x, y, z and yaw for each tick.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from railgrind.common.schema import Floats
from railgrind.config import Config

Rng = np.random.Generator

_LIMITS = {"speed": ("gait", ("run_speed", "sprint_speed")), "turn": ("turning", ("base_rate",))}
_SERVER_TICK = 1 / 60  # s


class Traffic(NamedTuple):
    """Rows as a server has them, in order of arrival."""

    time: Floats  # s, of arrival
    pose: Floats  # x, y, z and yaw
    client_time: Floats  # s


def _late(rng: Rng, count: int, delay: float, jitter: float) -> Floats:
    """Delays of that mean and standard deviation. A log-normal's long tail is the hard case."""
    return np.asarray(delay + jitter * (rng.lognormal(0.0, 0.6, count) - 1.197) / 0.788).clip(0)


def _lan(sent: Floats, rng: Rng) -> Floats:
    phase = rng.uniform(0, _SERVER_TICK)
    arrived = sent + _late(rng, len(sent), 0.010, 0.005)
    return np.ceil((arrived - phase) / _SERVER_TICK) * _SERVER_TICK + phase


def _wifi(sent: Floats, rng: Rng) -> Floats:
    return _lossy(sent + _late(rng, len(sent), 0.040, 0.015), 0.01, rng)


def _mobile(sent: Floats, rng: Rng) -> Floats:
    return _lossy(sent + _late(rng, len(sent), 0.090, 0.040), 0.03, rng)


def _stalls(sent: Floats, rng: Rng) -> Floats:
    arrived = _lan(sent, rng)
    for start in np.arange(sent[0] - rng.uniform(0, 20), sent[-1], 20.0):
        end = start + rng.uniform(0.3, 2.0)
        arrived[(arrived > start) & (arrived < end)] = end
    return arrived


def _ping(sent: Floats, rng: Rng) -> Floats:
    period = ((sent - sent[0] + rng.uniform(0, 10)) // 10).astype(np.intp)
    # Half of the steps go all the way.
    delays = rng.uniform(-0.22, 0.74, period[-1] + 1).clip(0.02, 0.5)
    return np.maximum.accumulate(sent + delays[period])


def _lossy(arrived: Floats, share: float, rng: Rng) -> Floats:
    return np.where(rng.random(len(arrived)) < share, np.nan, arrived)


# Each gives the time of arrival for each time of sending, or NaN for a row that is lost.
NETWORKS: dict[str, Callable[[Floats, Rng], Floats]] = {
    "lan": _lan,
    "wifi": _wifi,
    "mobile": _mobile,
    "stalls": _stalls,
    "ping": _ping,
}


def send(play: Floats, network: str, rng: Rng, rate: float = 20.0, timer: float = 1.0) -> Traffic:
    """What arrives of about `rate` rows a second, from a client at `timer` times the pace."""
    rows = play[:: max(round(1 / (rate * np.median(np.diff(play[:, 0])))), 1)]
    arrived = NETWORKS[network](rows[:, 0] / timer, rng)
    order = np.argsort(arrived, kind="stable")[: np.count_nonzero(np.isfinite(arrived))]
    return Traffic(arrived[order], rows[order, 1:], rows[order, 0] + rng.uniform(0, 1000))


def lag_switch(play: Floats, start: float, silence: float, lead: float) -> Floats:
    """Silent from `start` for some seconds, and then `lead` metres further along its way."""
    before, after = play[play[:, 0] <= start], play[play[:, 0] >= start + silence].copy()
    way = after[0, 1:3] - before[-1, 1:3]
    way = way / np.hypot(*way) if way.any() else np.array([1.0, 0.0])
    after[:, 1:3] += lead * way
    return np.concatenate([before, after])


def sparse_rows(play: Floats, interval: float, speedup: float) -> Floats:
    """A row every `interval` seconds, of play that runs `speedup` times too fast."""
    tick = np.median(np.diff(play[:, 0]))
    rows = play[:: round(interval * speedup / tick)].copy()
    rows[:, 0] = rows[0, 0] + (rows[:, 0] - rows[0, 0]) / speedup
    return rows


def faster(config: Config, limit: str, share: float) -> Config:
    """The settings of a client whose `limit`, "speed" or "turn", is too high by `share`."""
    table, keys = _LIMITS[limit]
    settings = config.model_dump()
    settings[table] |= {key: settings[table][key] * (1 + share) for key in keys}
    return Config(**settings)

"""Putting a window's rows in the order in which they were played, on the best clock there is."""

from typing import NamedTuple

import numpy as np

from railgrind.audit.arrivals import counted_steps, measure_lag, uneven_steps, unevenness
from railgrind.audit.conventions import DEFAULT_JITTER, MAX_GAP, TICK_ROUNDING, Conventions
from railgrind.audit.facing import DEGREES, Facing, upright
from railgrind.audit.limits import fastest_speed
from railgrind.audit.log import RowWindow
from railgrind.audit.overtaking import overtaken_rows
from railgrind.audit.timeline import Timeline, running_total
from railgrind.common.schema import Floats, Mask
from railgrind.config import Config
from railgrind.controllers.constants import TURN

_LATEST_ROW = 3.0  # s; a client's clock that goes back by more has started again
_LEAST_ROUNDING = 0.0005  # s


class Timed(NamedTuple):
    window: RowWindow  # with a client's time only where motion is judged on it
    linked: Mask  # of steps: one player, and a server's clock that did not start again
    rounding: Floats  # s in a span from each step, on a simulation's own clock; else infinite
    timeline: Timeline


def put_in_order(
    window: RowWindow, given: Conventions, facing: Facing | None, config: Config
) -> Timed:
    """Rows that cannot be placed are left out."""
    window, linked, on_client = _sorted(window)
    rows = window.rows
    waits, claimed = np.diff(rows["time"]), np.diff(rows["client_time"])
    # Only the server timed the step to a clock that started again, and its first row may be late.
    restarts = linked & np.isfinite(claimed) & ~on_client
    waits = np.where(on_client, claimed, np.maximum(waits, 0.0) + given.bank * restarts)
    error = 2 * given.jitter + 1e-6
    joined = linked & ~restarts & (waits <= MAX_GAP + 1e-6)

    tick = 1 / (given.tick_rate or config.physics.tick_rate)
    rounding = _rounding(waits, on_client & (given.jitter <= DEFAULT_JITTER), tick)
    timed = Timed(window, linked, rounding, Timeline(waits, joined, error))
    if (unclocked := linked & np.isnan(claimed)).any():
        return _by_count(timed, timed.timeline.joining(unclocked), given, facing, config)
    return timed


def _by_count(
    timed: Timed, arrivals: Timeline, given: Conventions, facing: Facing | None, config: Config
) -> Timed:
    """The same rows, timed by counting them wherever their `arrivals` are uneven."""
    rows = timed.window.rows
    position = upright(rows["position"], given.up_axis) * given.metres
    off = unevenness(arrivals, np.diff(position, axis=0))
    if not (uneven := uneven_steps(arrivals, off)).any():
        return timed

    # A row that was overtaken is left out, and its beat is counted where it belongs.
    counted = counted_steps(arrivals, uneven)
    pose = np.column_stack([position, _facings(rows["yaw"], given, facing)])
    late, homes = overtaken_rows(arrivals, pose, uneven, fastest_speed(config))
    late, homes = (each[rows["respawn"][late] == 0] for each in (late, homes))
    beats, kept = counted[late - 1], np.delete(np.arange(len(rows)), late)
    shifts = np.bincount(homes, beats, len(counted)) - np.bincount(late - 1, beats, len(counted))

    def summed(steps: Floats | Mask) -> Floats:
        return np.diff(running_total(steps)[kept])

    counted, moved = summed(counted + shifts), -running_total(shifts.astype(float))[kept]
    if len(late):
        arrivals = Timeline(summed(arrivals.elapsed), summed(~arrivals.joined) == 0, arrivals.error)
        off = np.maximum.reduceat(off, kept)
        off = np.maximum(off, unevenness(arrivals, np.diff(position[kept], axis=0)))
    joined = (summed(~timed.timeline.joined) == 0) & (counted <= MAX_GAP + 1e-6)
    lag = measure_lag(arrivals, counted, moved, off, given.bank)
    timeline = Timeline(counted, joined, arrivals.error, lag)
    return Timed(
        timed.window.at(kept), summed(~timed.linked) == 0, timed.rounding[kept[:-1]], timeline
    )


def _rounding(waits: Floats, on_client: Mask, tick: float) -> Floats:
    """Times that are whole ticks apart are a simulation's own, and only as wrong as they look."""
    off = np.abs(waits - np.round(waits / tick) * tick) * on_client
    whole = on_client & (off <= 0.75 * TICK_ROUNDING)
    clock = running_total(~on_client)[1:].astype(np.intp)
    enough = np.maximum(0.95 * np.bincount(clock, on_client), 10)
    worst = np.zeros(len(enough))
    np.maximum.at(worst, clock, off)
    rounding = (2 * worst).clip(_LEAST_ROUNDING, TICK_ROUNDING)
    return np.where(
        on_client & (np.bincount(clock, whole) >= enough)[clock], rounding[clock], np.inf
    )


def _facings(yaw: Floats, given: Conventions, facing: Facing | None) -> Floats:
    """Points on a circle of a metre, which order the rows of a player who turns on the spot."""
    yaw = np.nan_to_num(yaw)
    likely = TURN if np.abs(yaw).max() <= TURN + 0.01 else DEGREES
    angles = yaw * TURN / (facing.turn if facing else given.yaw_turn or likely)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _sorted(window: RowWindow) -> tuple[RowWindow, Mask, Mask]:
    """The rows in order, the linked steps, and those that a client's clock times."""
    time, client = window.rows["time"], window.rows["client_time"]
    parted = (np.diff(window.player) != 0) | (np.diff(time) < -MAX_GAP)
    session = running_total(parted).astype(np.intp)
    client = np.where(np.bincount(session, np.isnan(client))[session] > 0, np.nan, client)
    # One row from long ago, between two that follow each other, is no new clock.
    back = np.append(False, ~parted & (np.diff(client) < -_LATEST_ROW))
    stale = back & np.append(~parted & (np.diff(client) > _LATEST_ROW), False)
    order = np.flatnonzero(~stale)
    restarts = (np.diff(session[order]) != 0) | (np.diff(client[order]) < -_LATEST_ROW)
    run = running_total(restarts)
    order = order[np.lexsort((np.where(np.isnan(client), time, client)[order], run))]

    window, session = window.at(order), session[order]
    window.rows["client_time"] = client[order]
    on_client = ~restarts & np.isfinite(client[order[1:]])
    return window, np.diff(session) == 0, on_client

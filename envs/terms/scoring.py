"""The built-in rewards and endings, and the one kernel that scores a step with them and users'."""

from collections.abc import Sequence
from enum import IntEnum
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from railgrind.common.compiled.directory import floats_at
from railgrind.common.compiled.kernels import borrowing_kernel, kernel, law
from railgrind.common.compiled.records import Array3, Record, Table
from railgrind.common.schema import Floats
from railgrind.config import RewardWeights
from railgrind.envs.terms.bend_cost import delay_at
from railgrind.envs.terms.term import Compiled, Cost, CountsAs, Ending, Reward, users_terms
from railgrind.sim.addresses import Addresses, geometry_at
from railgrind.sim.body import Body, field_of
from railgrind.sim.progress.interface import share_done
from railgrind.sim.progress.standings import rank
from railgrind.sim.tally import Trigger

Integers = NDArray[np.int64]

NO_DEADLINE = 2**62  # ticks


class Outcome(IntEnum):
    """The numbers of users' endings follow these."""

    RUNNING = 0
    FINISHED = Trigger.FINISH.value
    OFF_COURSE = Trigger.OFF_COURSE.value
    FELL = Trigger.VOID.value
    TIME_LIMIT = 4
    KICKED = 5  # by the server, whatever the task


def _ending(outcome: Outcome, counts_as: CountsAs) -> Ending:
    return Ending(outcome.name.lower(), Compiled("Ending", outcome.value), counts_as, mirror=1)


ENDINGS = (
    _ending(Outcome.FINISHED, "success"),
    _ending(Outcome.OFF_COURSE, "failure"),
    _ending(Outcome.FELL, "failure"),
    _ending(Outcome.TIME_LIMIT, "timeout"),
)
REWARDS = tuple(
    Reward(name, Compiled("Reward", number), field.default, mirror=1)
    for number, (name, field) in enumerate(RewardWeights.model_fields.items())
)
RACE_REWARDS = (
    Reward("place", Compiled("Reward", len(REWARDS)), 1.0, mirror=1),  # per place gained, net
    Reward("contact", Compiled("Reward", len(REWARDS) + 1), -0.1, mirror=1),  # per contact begun
)
COSTS = (Cost("wall_hit", Compiled("Cost", 0)),)  # per contact begun
_KICKED = _ending(Outcome.KICKED, "failure")
_FIRST_OF_USERS = len(Outcome)
_FAILURE, _SUCCESS, _TIMEOUT = range(len(get_args(CountsAs)))


class Scorecard(Record):
    """What is kept of a body's episode besides the body."""

    level: int
    is_altered: bool  # its reset's options made it other than its level is
    latency: int  # steps
    last_action: Array3  # kept only where there may be latency
    deadline: int  # the tick at which it is cut short
    outcome: int
    delay: float  # m that the bends along its progress are expected to cost
    earned: float  # by the built-in rewards
    violations: int
    penalty: float
    wall_hits: int  # up to the last step
    completion: float  # the share of the route that lies behind it
    opponent: int  # a draw that picks who drives it, if the agent does not


class Result(Record):
    """What one step came to for one episode. From `is_success` on, they are keys of `info`."""

    reward: float
    terminated: bool
    truncated: bool
    violations: int
    is_success: bool
    time: float  # s
    wall_hits: int
    cost: float
    level: int


def endings_by_outcome(endings: Sequence[Ending]) -> dict[int, Ending]:
    """A task's endings, and the two that the server and a limit on steps can add."""
    given = (*ENDINGS[-1:], _KICKED, *endings)
    built_in = {e.function.number: e for e in given if isinstance(e.function, Compiled)}
    return built_in | dict(enumerate(users_terms(endings), _FIRST_OF_USERS))


def rules_of(rewards: Sequence[Reward], endings: Sequence[Ending]) -> tuple[Integers, Integers]:
    """Each reward's built-in number or else -1, and what each outcome counts as."""
    sources = [r.function.number if isinstance(r.function, Compiled) else -1 for r in rewards]
    by_outcome = endings_by_outcome(endings)
    kinds = np.full(max(by_outcome) + 1, -1, np.int64)
    for outcome, ending in by_outcome.items():
        kinds[outcome] = get_args(CountsAs).index(ending.counts_as)
    return np.array(sources, np.int64), kinds


@borrowing_kernel
def score_step(
    bodies: Table,
    addresses: Addresses,
    logs: Table,
    cards: Table,
    delays: Addresses,
    ledger: Floats,
    sources: Integers,
    kinds: Integers,
    users: Floats,
    last_tick: int,
    penalty: float,
    max_violations: int,
    results: Table,
) -> int:
    """Fill `results` for the step just taken. Counts the episodes that are over.

    `delays` has the address of each scene's `bend_delays`, or 0 off a circuit.
    `ledger` has each episode's weights, and then its total of each reward. `users` has a row for
    each of the users' endings, and then one for each of their rewards.
    """
    over, endings = 0, len(kinds) - _FIRST_OF_USERS
    for i in range(len(cards)):
        body: Body = bodies[i]
        card: Scorecard = cards[i]
        result: Result = results[i]
        geometry = geometry_at(addresses, i)
        _read_logs(card, result, logs[i], geometry.route, delays[i // body.racing.racers])
        card.penalty += penalty * result.violations
        late = body.tick >= min(card.deadline, last_tick)
        if result.violations and 0 < max_violations <= card.violations:
            card.outcome = Outcome.KICKED
        elif card.outcome == Outcome.RUNNING:
            card.outcome = _outcome(body, users[:endings, i], late)
        body.tally.stopped = card.outcome != Outcome.RUNNING
        body.tally.succeeded = kinds[card.outcome] == _SUCCESS
        result.truncated = late
        card.completion = 1.0 if body.tally.succeeded else share_done(body, geometry.facts[0])
    for i in range(len(cards)):  # a place depends on how the rivals have ended
        body, card, result = bodies[i], cards[i], results[i]
        if body.racing.racers > 1:
            rank(body, field_of(bodies, i))
        kind, tally = kinds[card.outcome], body.tally
        earned = _reward(body, card, kind, ledger[i], sources, users[endings:, i])
        result.reward = earned - penalty * result.violations
        result.terminated = kind in (_FAILURE, _SUCCESS)
        result.truncated |= kind == _TIMEOUT
        result.is_success, result.level = kind == _SUCCESS, card.level
        result.time = tally.ticks / body.config.physics.tick_rate
        result.cost = tally.wall_hits - card.wall_hits
        result.wall_hits = card.wall_hits = tally.wall_hits
        over += tally.stopped
    return over


@kernel
def reweigh(
    bodies: Table, cards: Table, ledger: Floats, sources: Integers, kinds: Integers
) -> None:
    """Bring the totals up to new weights, so that no step earns the difference."""
    amounts = np.zeros(len(sources))
    for i in range(len(bodies)):
        _reward(bodies[i], cards[i], kinds[cards[i].outcome], ledger[i], sources, amounts)


@law
def _read_logs(card: Scorecard, result: Result, logs: Table, route: Table, address: int) -> None:
    result.violations = 0
    for tick in range(len(logs)):
        log = logs[tick]
        result.violations += log.reason != 0
        if address and log.gained:
            delays = floats_at(address, len(route))
            after = delay_at(route, delays, log.station + log.gained)
            card.delay += after - delay_at(route, delays, log.station)
    card.violations += result.violations


@law
def _outcome(body: Body, users_endings: Floats, late: bool) -> int:
    if body.trigger != Trigger.NONE:
        return body.trigger
    for k in range(len(users_endings)):
        if users_endings[k]:
            return _FIRST_OF_USERS + k
    return Outcome.TIME_LIMIT.value if late else Outcome.RUNNING.value


@law
def _reward(
    body: Body, card: Scorecard, kind: int, ledger: Floats, sources: Integers, amounts: Floats
) -> float:
    """A built-in term is a total for the episode, so a step earns the change in their sum."""
    tally, dt = body.tally, body.config.physics.dt
    totals = (  # in the order of `REWARDS` and `RACE_REWARDS`, each as a count and its unit
        (tally.headway if body.route.is_practice else tally.progress, 1.0),
        (card.delay, 1.0),
        (float(tally.ticks), dt),
        (float(tally.wall_hits), 1.0),
        (tally.wall_nearness, dt),
        (float(tally.jumps), 1.0),
        (1.0 * (kind == _SUCCESS), 1.0),
        (1.0 * (kind == _FAILURE), 1.0),
        (float(body.racing.first_place - body.racing.place), 1.0),
        (float(tally.contacts), 1.0),
    )
    built_in, from_users, next_user = 0.0, 0.0, 0
    for k in range(len(sources)):
        weight: float = ledger[0, k]
        if sources[k] >= 0:
            count, unit = totals[sources[k]]
            ledger[1, k] = weight * count * unit
            built_in += ledger[1, k]
        else:
            ledger[1, k] += weight * amounts[next_user]
            from_users += weight * amounts[next_user]
            next_user += 1
    before, card.earned = card.earned, built_in
    return built_in - before + from_users

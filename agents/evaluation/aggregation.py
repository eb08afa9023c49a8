"""The figures over several runs, and whether those runs are the protocol's."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import onnx
from scipy import stats

from railgrind.agents.evaluation.scores import CONFIDENCE, Estimate
from railgrind.agents.policy import Policy, load_policy
from railgrind.common.errors import InputError
from railgrind.envs.registry import short_name

RUNS = 5  # of each task
SEED_SPACING = 1_000_000  # between the runs of a user's own learner, as env `i` gets `seed + i`

_BUDGETS = (2_000_000, 20_000_000)  # steps of `_BUDGET_TICKS`
_BUDGET_TICKS = 4
_BUDGET_SLACK = 0.02  # a learner stops only at the end of a rollout
_RESAMPLES = 10_000


class Origin(NamedTuple):
    """How a policy was trained. What its file does not say is None."""

    env: str
    observation: str
    algorithm: str | None
    steps: int | None  # of the whole run if its folder is there, and else up to this policy
    seed: int | None
    budget: int | None  # the protocol's, if the steps come to one
    has_hashed_seed: bool  # as those of `railgrind train` are
    had_own_courses: bool
    identities: frozenset[Hashable]  # another policy of the same run shares one of these

    @property
    def task(self) -> tuple[str, str]:
        return self.env, self.observation


def origin_of(policy: Policy) -> Origin:
    facts, train = policy.facts, policy.settings.get("train", {})
    steps = _steps_of(policy)
    is_ours = bool(steps) and {"algo", "seed"} <= train.keys()
    seed = train["seed"] if is_ours else _whole_number(facts.get("seed"))
    usual_steps = (steps or 0) * policy.action_repeat / _BUDGET_TICKS
    network = hashlib.sha256(onnx.load_from_string(policy.model).graph.SerializeToString()).digest()
    courses = tuple(policy.env_keywords.get("course", ()))
    identities: list[Hashable] = [network, *[(repr(policy.settings), courses)] * is_ours]
    if policy.run is not None and is_ours:  # its checkpoints may be from before it was extended
        identities.append((policy.run.folder.resolve(), seed))
    return Origin(
        policy.env_id,
        policy.env_keywords.get("observation", "features"),
        train["algo"] if is_ours else facts.get("algorithm"),
        steps or None,
        seed,
        next((each for each in _BUDGETS if abs(usual_steps / each - 1) <= _BUDGET_SLACK), None),
        is_ours,
        bool(courses),
        frozenset(identities),
    )


def _steps_of(policy: Policy) -> int | None:
    """A run goes on after its best checkpoint."""
    if policy.run is not None and "algorithm" not in policy.facts:  # else it was exported to there
        with suppress(InputError):
            policy = load_policy(policy.run.checkpoint_policy("latest"))
    return _whole_number(policy.facts.get("steps"))


def _whole_number(text: str | None) -> int | None:
    return int(text) if text is not None and text.isdecimal() else None


def originals_of(origins: Sequence[Origin]) -> list[int]:
    """For each, the index of the first that is of the same run: its own, unless it is a copy."""
    firsts: dict[Hashable, int] = {}
    originals = []
    for index, origin in enumerate(origins):
        keys = [(origin.env, identity) for identity in origin.identities]
        originals.append(min(firsts.get(key, index) for key in keys))
        firsts |= dict.fromkeys(keys, originals[-1])
    return originals


def departures_of_runs(origins: Sequence[Origin]) -> Iterator[str]:
    """Why these runs, of which none is a copy, are not as the protocol asks."""
    for (env, _), runs in by_task(origins, [origin.task for origin in origins]).items():
        wanted = [k * (1 if runs[0].has_hashed_seed else SEED_SPACING) for k in range(RUNS)]
        if len(runs) != RUNS:
            yield f"{short_name(env)} has {len(runs)} run{'s' * (len(runs) > 1)}, not {RUNS}"
        elif {run.seed for run in runs} != set(wanted):
            yield f"the seeds of {short_name(env)} are not {', '.join(map(str, wanted))}"
    budgets = {origin.budget for origin in origins}
    if None in budgets:
        yield "not every run is known to have 2 or 20 million steps"
    elif len(budgets) > 1:
        yield "the runs have different step budgets"
    if len({origin.algorithm for origin in origins}) > 1:
        yield "the runs have different algorithms"
    if any(origin.had_own_courses for origin in origins):
        yield "a run trained on courses of its own"


def by_task(values: Sequence[Any], tasks: Sequence[Any]) -> dict[Any, list[Any]]:
    groups = defaultdict(list)
    for task, value in zip(tasks, values, strict=True):
        groups[task].append(value)
    return groups


def _over_runs(
    statistic: Callable[..., Any], scores: Sequence[float], tasks: Sequence[object]
) -> Estimate:
    """With the interval from resampling each task's runs, if every task has several."""
    value, groups = float(statistic(scores)), by_task(scores, tasks).values()
    if min(map(len, groups)) < 2:
        return Estimate(value)
    rng = np.random.default_rng(0)
    resampled = np.hstack([rng.choice(each, (_RESAMPLES, len(each))) for each in groups])
    ends = [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]
    low, high = np.quantile(statistic(resampled, axis=1), ends).tolist()
    return Estimate(value, (low, high))


interquartile_mean = partial(_over_runs, partial(stats.trim_mean, proportiontocut=0.25))
plain_mean = partial(_over_runs, np.mean)

"""How runs were trained, and whether that was as the protocol asks."""

import hashlib
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import onnx

from railgrind.agents.evaluation.aggregation import RUNS, by_task
from railgrind.agents.policy import Policy, load_policy
from railgrind.common.errors import InputError
from railgrind.envs.registry import short_name

SEED_SPACING = 1_000_000  # between the runs of a user's own learner, as env `i` gets `seed + i`

_BUDGETS = (2_000_000, 20_000_000)  # steps of `_BUDGET_TICKS`
_BUDGET_TICKS = 4
_BUDGET_SLACK = 0.02  # a learner stops only at the end of a rollout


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
    had_head_start: bool  # it began from another policy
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
        "init_from" in train,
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
    if any(origin.had_head_start for origin in origins):
        yield "a run began from another policy's weights"

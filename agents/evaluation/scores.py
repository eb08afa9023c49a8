"""What a set of episodes amounts to, with 95% confidence intervals."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from railgrind.agents.evaluation.episodes import Episode

CONFIDENCE = 0.95

Interval = tuple[float, float]


class Estimate(NamedTuple):
    value: float | None = None  # None where there is nothing to measure
    interval: Interval | None = None


@dataclass(frozen=True)
class Score:
    """Its fields are keys of `railgrind eval --json`. A figure with nothing to measure is None."""

    episodes: int
    success_rate: float
    clean_rate: float
    mean_time: float | None  # s, of finished episodes
    mean_return: float
    grind_share: float  # of all the time driven
    optimum_ratio: float | None  # over finished laps that have an optimum
    least_clean_ratio: float | None
    violations: int  # ticks corrected, in all
    intervals: dict[str, Interval | None] = field(repr=False)
    per_episode: list[dict[str, Any]] = field(repr=False)
    score: float | None = None  # the protocol's, if these are its episodes
    win_rate: float | None = None  # these three are of races
    mean_place: float | None = None
    mean_contacts: float | None = None
    mean_completion: float | None = None  # the share of the route that it gets through
    # By kind, how many episodes ended at one without success. The commonest comes first.
    obstacles: dict[str, int] = field(default_factory=dict)
    env: str | None = None  # the task's id, where `evaluate` made it

    def estimate(self, name: str) -> Estimate:
        return Estimate(getattr(self, name), self.intervals[name])

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in asdict(self).items() if name != "env"}


def score(
    episodes: Sequence[Episode],
    optima: Mapping[int, float] | None = None,
    references: Sequence[float] | None = None,
) -> Score:
    """`optima` holds optimal times by the episode's index, where they are known."""
    timed = zip(episodes, references, strict=True) if references else ()
    ratios = [
        (episodes[i].time / optimum, episodes[i].clean)
        for i, optimum in (optima or {}).items()
        if episodes[i].outcome == "finished"
    ]
    races = [episode.race for episode in episodes if episode.race]
    estimates = {
        "success_rate": proportion([episode.success for episode in episodes]),
        "clean_rate": proportion([episode.clean for episode in episodes]),
        "mean_time": mean([episode.time for episode in episodes if episode.success], least=0.0),
        "mean_completion": mean([episode.completion for episode in episodes], 0.0, 1.0),
        "mean_return": mean([episode.total_reward for episode in episodes]),
        "grind_share": share([e.grind_time for e in episodes], [e.time for e in episodes]),
        "optimum_ratio": mean([ratio for ratio, _ in ratios], least=0.0),
        "score": mean([best / each.time if each.clean else 0.0 for each, best in timed], least=0.0),
        "win_rate": proportion([episode.won for episode in episodes]) if races else Estimate(),
        "mean_place": mean([race.place for race in races], least=1.0),
        "mean_contacts": mean([race.contacts for race in races], least=0.0),
    }
    values: dict[str, Any] = {name: estimate.value for name, estimate in estimates.items()}
    return Score(
        episodes=len(episodes),
        **values,
        least_clean_ratio=min((ratio for ratio, clean in ratios if clean), default=None),
        violations=sum(episode.violations for episode in episodes),
        intervals={name: estimate.interval for name, estimate in estimates.items()},
        obstacles=dict(Counter(e.obstacle for e in episodes if e.obstacle).most_common()),
        per_episode=list(map(_row, episodes)),
    )


def _row(episode: Episode) -> dict[str, Any]:
    names = ("seed", "level", "outcome", "time", "wall_hits", "completion", "obstacle")
    row = {name: getattr(episode, name) for name in names} | {"return": episode.total_reward}
    return row | (episode.race._asdict() if episode.race else {})


def proportion(outcomes: Sequence[bool]) -> Estimate:
    """With Wilson's interval, which stays honest at 0% and 100%."""
    test = stats.binomtest(sum(outcomes), len(outcomes))
    low, high = test.proportion_ci(CONFIDENCE, method="wilson")
    return Estimate(float(test.statistic), (float(low), float(high)))


def mean(values: Sequence[float], least: float = -np.inf, most: float = np.inf) -> Estimate:
    """With Student's interval, cut to the values that the figure can take."""
    if not values:
        return Estimate()
    centre = float(np.mean(values))
    if len(values) == 1:
        return Estimate(centre)
    ends = np.array(stats.t.interval(CONFIDENCE, len(values) - 1))
    low, high = (centre + ends * np.sqrt(np.var(values, ddof=1) / len(values))).tolist()
    return Estimate(centre, (max(low, least), min(high, most)))


def share(parts: Sequence[float], wholes: Sequence[float]) -> Estimate:
    """The ratio of two sums, with the delta method's interval."""
    ratio, mean_whole = sum(parts) / sum(wholes), sum(wholes) / len(wholes)
    pairs = zip(parts, wholes, strict=True)
    linearised = [ratio + (part - ratio * whole) / mean_whole for part, whole in pairs]
    return Estimate(ratio, mean(linearised, 0.0, 1.0).interval)

"""A sweep's variants, best first, with 95% intervals over their seeds."""

import math
from pathlib import Path
from typing import NamedTuple, get_args

from railgrind.agents.evaluation.scores import Estimate, mean
from railgrind.agents.sweep.folder import Sweep
from railgrind.agents.sweep.spec import Metric, Variant, job_of
from railgrind.common.files.spreadsheets import write_table

FIGURES: tuple[Metric, ...] = get_args(Metric)

_RANGES = {"mean_time": (0.0, math.inf), "mean_return": (-math.inf, math.inf)}  # or else a rate's


class Standing(NamedTuple):
    rank: int | None  # None if no seed has a score
    variant: Variant
    scored: int  # seeds
    estimates: dict[Metric, Estimate]


def rank(sweep: Sweep) -> list[Standing]:
    """By the spec's figure. The other figures break ties."""
    order = (sweep.spec.rank_by, *FIGURES)
    standings = [_standing(sweep, variant) for variant in sweep.spec.variants]
    standings.sort(key=lambda each: [_badness(name, each.estimates[name]) for name in order])
    return [
        each._replace(rank=place if each.scored else None)
        for place, each in enumerate(standings, start=1)
    ]


def _standing(sweep: Sweep, variant: Variant) -> Standing:
    scores = [found for seed in sweep.spec.seeds if (found := sweep.score(job_of(variant, seed)))]
    estimates = {
        name: _over_seeds(name, [each[name] for each in scores if each.get(name) is not None])
        for name in FIGURES
    }
    return Standing(None, variant, len(scores), estimates)


def _over_seeds(name: Metric, values: list[float]) -> Estimate:
    return mean(values, *_RANGES.get(name, (0.0, 1.0)))


def _badness(name: Metric, estimate: Estimate) -> float:
    if estimate.value is None:
        return math.inf
    return estimate.value if name == "mean_time" else -estimate.value


def save_ranking(path: Path, standings: list[Standing], seeds: int) -> None:
    ends = [name + end for name in FIGURES for end in ("", "_low", "_high")]
    header, rows = ["rank", "folder", *standings[0].variant.choices, "seeds", "failed", *ends], []
    for place, variant, scored, estimates in standings:
        numbers = [n for e in estimates.values() for n in (e.value, *(e.interval or (None, None)))]
        choices = variant.choices.values()
        rows.append([place, variant.name, *choices, scored, seeds - scored, *numbers])
    write_table(path, header, rows)

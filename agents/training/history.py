"""What a run has measured so far: one row for each round of learning and each validation."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any

from pydantic import TypeAdapter

from railgrind.agents.evaluation.scores import Score
from railgrind.common.files.spreadsheets import write_table

HistoryRow = dict[str, float]  # "steps", and figures by their TensorBoard names

_RATES = ("success_rate", "win_rate", "clean_rate")
_RATE_NOISE = 0.025  # rates closer than this count as equal: three episodes in 128


@dataclass
class History:
    rows: list[HistoryRow] = field(default_factory=list)
    best: HistoryRow = field(default_factory=dict)  # the validation of the best checkpoint

    @staticmethod
    def of(notes: dict[str, Any]) -> "History":
        """From `vars` of one, as a checkpoint keeps it. Anything else raises a `ValueError`."""
        TypeAdapter(History).validate_python(notes)
        return History(notes.get("rows", []), notes.get("best", {}))

    def save(self, path: Path) -> None:
        names = ["steps", *sorted({name for row in self.rows for name in row} - {"steps"})]
        write_table(path, names, (map(row.get, names) for row in self.rows))


def rollout_figures(infos: Sequence[dict[str, Any]]) -> HistoryRow:
    """Means over the final infos of training episodes."""
    if not infos:
        return {}
    finished = [info for info in infos if info["is_success"]]
    figures = {
        "rollout/episodes": len(infos),
        "rollout/ep_rew_mean": fmean(info["episode"]["r"] for info in infos),
        "rollout/ep_len_mean": fmean(info["episode"]["l"] for info in infos),
        "rollout/success_rate": len(finished) / len(infos),
        "rollout/clean_rate": sum(not info["wall_hits"] for info in finished) / len(infos),
        "rollout/wall_hits": fmean(info["wall_hits"] for info in infos),
        "rollout/violations": fmean(info["episode_violations"] for info in infos),
        "rollout/grind_share": fmean(info["grind_time"] for info in infos)
        / fmean(info["time"] for info in infos),
    }
    figures["rollout/mean_completion"] = fmean(info["completion"] for info in infos)
    if "place" in infos[0]:
        figures["rollout/win_rate"] = sum(info["place"] == 1 for info in finished) / len(infos)
        figures |= {f"rollout/{key}": fmean(i[key] for i in infos) for key in ("place", "contacts")}
    if finished:
        figures["rollout/mean_time"] = fmean(info["time"] for info in finished)
    for term in infos[0]["reward_terms"]:
        figures[f"reward/{term}"] = fmean(info["reward_terms"][term] for info in infos)
    return figures


def validation_figures(score: Score) -> HistoryRow:
    names = (*_RATES, "mean_time", "mean_completion", "mean_return", "grind_share", "mean_place")
    values = {name: getattr(score, name) for name in names}
    return {f"validation/{name}": value for name, value in values.items() if value is not None}


def is_better(new: HistoryRow, old: HistoryRow) -> bool:
    """Compare validations by success, then wins, then clean laps, then time.

    A tie goes to the new one. Where neither finished more than a lucky few, the share of the way
    decides, and then the return.
    """
    if not old:
        return True
    for name in _RATES:
        gain = new.get(f"validation/{name}", 0.0) - old.get(f"validation/{name}", 0.0)
        if abs(gain) > _RATE_NOISE:
            return gain > 0
    never, keys = float("inf"), ("validation/mean_completion", "validation/mean_return")
    if max(row.get("validation/success_rate", 0.0) for row in (new, old)) <= _RATE_NOISE:
        shared = [key for key in keys if key in old]  # an earlier release kept no completion
        return [new.get(key, -never) for key in shared] >= [old[key] for key in shared]
    return new.get("validation/mean_time", never) <= old.get("validation/mean_time", never)

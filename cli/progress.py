"""The progress of a training run."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from railgrind.common.progress import progress_bar


@contextmanager
def training_progress(total: int) -> Iterator[Callable[[Mapping[str, float]], None]]:
    """A callback for the rows of a run's history. Each validation leaves a line behind."""
    recent = ""

    def show(row: Mapping[str, float]) -> None:
        nonlocal recent
        steps = int(row["steps"])
        if "validation/success_rate" in row:
            print(f"validation at {steps:,} steps: {_summary(row, 'validation')}", file=sys.stderr)
        if "rollout/success_rate" in row:
            recent = f"({_summary(row, 'rollout')})"
        update(steps, recent)

    with progress_bar(total, "training") as update:
        yield show


def _summary(row: Mapping[str, float], group: str) -> str:
    text = f"{row[f'{group}/success_rate']:.0%} finished, {row[f'{group}/clean_rate']:.0%} clean"
    if f"{group}/win_rate" in row:
        text += f", {row[f'{group}/win_rate']:.0%} won"
    seconds = row.get(f"{group}/mean_time")
    if seconds is not None:
        return f"{text}, {seconds:.2f} s"
    # Until an episode is finished, only these show that it learns.
    if group == "validation" and row.get("validation/mean_completion"):
        text += f", {row['validation/mean_completion']:.0%} of the way"
    return f"{text}, return {row.get(f'{group}/mean_return', row.get(f'{group}/ep_rew_mean')):.1f}"

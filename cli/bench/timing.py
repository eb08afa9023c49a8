"""The timing loop: workloads take turns, so that a busy spell slows them alike."""

from collections.abc import Callable
from contextlib import ExitStack, closing
from statistics import median
from typing import Any, NamedTuple, Protocol

from railgrind.common.progress import track

Figures = dict[str, Any]


class Timing(NamedTuple):
    steps: int
    seconds: float
    resets: int | None = None


class Workload(Protocol):
    def run(self, steps: int) -> Timing: ...

    def close(self) -> None: ...


class Entry(NamedTuple):
    label: str
    build: Callable[[], Workload]
    steps: int  # in one round


def time_by_turns(entries: dict[str, Entry], rounds: int) -> Figures:
    """For each entry: its label, its median steps a second, their range, and its steps a reset."""
    with ExitStack() as stack:
        built = {}
        for name, entry in track(entries.items(), len(entries), "setting up"):
            built[name] = stack.enter_context(closing(entry.build()))
            built[name].run(entry.steps // 8)  # warms it up
        samples: dict[str, list[Timing]] = {name: [] for name in entries}
        for name in track(list(entries) * rounds, len(entries) * rounds, "timing"):
            samples[name].append(built[name].run(entries[name].steps))
    return {name: _summary(entries[name].label, taken) for name, taken in samples.items()}


def _summary(label: str, samples: list[Timing]) -> Figures:
    rates = [sample.steps / sample.seconds for sample in samples]
    resets = sum(sample.resets or 0 for sample in samples)
    return {
        "label": label,
        "steps_per_second": median(rates),
        "range": [min(rates), max(rates)],
        "steps_per_reset": sum(sample.steps for sample in samples) / resets if resets else None,
    }

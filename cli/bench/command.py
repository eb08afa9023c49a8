"""`railgrind bench`"""

import json
import sys
from typing import Annotated, Any

import typer

from railgrind.cli.options import JsonOption

_FOOTPRINT = {
    ("memory_mb", "process_with_64_envs"): "Process with 64 envs (MB)",
    ("memory_mb", "per_further_env"): "Each further env (MB)",
    ("memory_mb", "growth_per_1000_resets"): "Growth over 1,000 resets (MB)",
    ("startup_s", "libraries"): "import gymnasium, pybullet, numba (s)",
    ("startup_s", "warm"): "Import, make and reset, warm (s)",
    ("startup_s", "cold"): "Import, make and reset, cold (s)",
    ("startup_s", "cold_to_first_step"): "The same and a first step, cold (s)",
    ("trained_agent", "seconds"): "railgrind train, from launch to exit (s)",
    ("trained_agent", "success_rate"): "Its agent: share finished",
    ("trained_agent", "clean_rate"): "Its agent: share clean",
    ("trained_agent", "mean_time"): "Its agent: lap (s)",
}
_PEERS = {
    "hopper": ("Hopper", "pybullet-envs-gymnasium"),
    "envpool": ("EnvPool's Hopper", "envpool"),
}
_VERDICTS = {True: "met", False: "missed", None: "not measured"}


def bench(
    quick: Annotated[
        bool, typer.Option("--quick", help="Fewer rounds, up to 256 envs, no long trials.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Measure speed, memory, start-up and the time to a trained agent on this machine."""
    from railgrind.agents.policy import load_policy
    from railgrind.cli.bench.suite import FULL, QUICK, benchmark
    from railgrind.cli.bench.workloads import ENV_ID

    figures = benchmark(load_policy(ENV_ID), QUICK if quick else FULL)
    for name, (peer, package) in _PEERS.items():
        if name not in figures["workloads"]:
            print(f"{peer} is left out; it needs: pip install {package}", file=sys.stderr)
    if as_json:
        print(json.dumps(figures, indent=2))
    else:
        print_figures(figures)


def print_figures(figures: dict[str, Any]) -> None:
    from railgrind.cli.report import print_table

    machine = figures["machine"]
    print(f"{figures['env']}, validated; medians of {figures['rounds']} rounds")
    print(f"{machine['processor']}, {machine['cpus']} CPUs, {machine['system']}")
    print_table(
        ["", "Steps/s", "Slowest to fastest", "Microseconds", "Steps a reset"],
        [
            [
                each["label"],
                _number(each["steps_per_second"], ",.0f"),
                " to ".join(_number(end, ",.0f") for end in each["range"]),
                _number(1e6 / each["steps_per_second"], ".1f"),
                _number(each["steps_per_reset"], ",.0f"),
            ]
            for each in figures["workloads"].values()
        ],
    )
    print_table(
        ["Memory, start-up and training", ""],
        [[label, _number(figures[group][name])] for (group, name), label in _FOOTPRINT.items()],
    )
    print_table(
        ["", "Measured", "Target", ""],
        [
            [t["label"], _number(t["value"]), f"{t['bound']} {t['limit']}", _VERDICTS[t["met"]]]
            for t in figures["targets"].values()
        ],
    )


def _number(value: float | None, style: str = ".2f") -> str:
    return "-" if value is None else format(value, style)

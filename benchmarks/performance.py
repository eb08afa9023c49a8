"""Every table of docs/performance.md, in its order: `python benchmarks/performance.py`

It needs two idle cores. `railgrind bench` takes more rounds, and times a cold start and a training.
"""

import level_steps  # type: ignore[import-not-found]
import task_speeds  # type: ignore[import-not-found]

import railgrind
from railgrind.cli.bench.suite import FULL, benchmark
from railgrind.cli.bench.workloads import ENV_ID

EFFORT = FULL._replace(rounds=5, episodes=32, launches=3, cold=False, trains=False)


def main() -> None:
    figures = benchmark(railgrind.load_policy(ENV_ID), EFFORT)
    print("{processor}, {cpus} CPUs\n".format(**figures["machine"]))
    print("| Workload | Steps a second | µs a step |\n| --- | --- | --- |")
    for each in figures["workloads"].values():
        rate = each["steps_per_second"]
        print(f"| {each['label']} | {round(rate, -2):,.0f} | {1e6 / rate:.0f} |")
    memory = figures["memory_mb"]
    print(
        "\n| Footprint | Measured |\n| --- | --- |\n"
        f"| A process with 64 envs | {memory['process_with_64_envs']:.0f} MB |\n"
        f"| Each further env | {memory['per_further_env']:.2f} MB |\n"
        f"| Growth over 1,000 resets | {memory['growth_per_1000_resets']:.0f} MB |\n"
        f"| Import, make and reset, once compiled | {figures['startup_s']['warm']:.1f} s |\n"
    )
    level_steps.main()
    print()
    task_speeds.main()


if __name__ == "__main__":
    main()

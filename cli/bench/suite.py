"""One run of the benchmark: its workloads, its other trials, and the targets for them."""

import operator
import platform
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import NamedTuple

import psutil

from railgrind.agents.policy import load_policy
from railgrind.cli.bench import footprint, workloads
from railgrind.cli.bench.timing import Entry, Figures, time_by_turns
from railgrind.cli.bench.trained_agent import AGENT_FIGURES, time_to_agent
from railgrind.cli.bench.workloads import Driver, VectorEnv
from railgrind.common.progress import track
from railgrind.common.versions import running_versions

BENCH_FORMAT = 1

_MEETS = {"at least": operator.ge, "at most": operator.le, "under": operator.lt}


class Effort(NamedTuple):
    rounds: int = 15
    steps: int = 16_384  # of a vector env in one round; slower workloads take fewer
    sizes: tuple[int, ...] = (16, 64, 256, 1024, 4096)
    sizes_with_workers: tuple[int, ...] = (256, 1024)
    episodes: int = 64  # whose moments the vector envs start from
    launches: int = 5
    cold: bool = True
    memory_envs: int = 256
    memory_resets: int = 1024
    trains: bool = True


FULL = Effort()
QUICK = Effort(
    rounds=3,
    steps=8192,
    sizes=(16, 64, 256),
    episodes=16,
    launches=1,
    cold=False,
    memory_envs=64,
    memory_resets=0,
    trains=False,
)


def benchmark(driver: Driver, effort: Effort, more: dict[str, Entry] | None = None) -> Figures:
    """What `railgrind bench --json` prints. A figure that was left out is absent or None."""
    speeds = time_by_turns(_entries(driver, effort) | (more or {}), effort.rounds)
    trials: dict[str, Callable[[], Figures]] = {
        "memory_mb": partial(footprint.memory, effort.memory_envs, effort.memory_resets),
        "startup_s": partial(_startup, effort),
        "trained_agent": time_to_agent if effort.trains else lambda: dict.fromkeys(AGENT_FIGURES),
    }
    label = "memory, start-up" + " (a cold start compiles everything)" * effort.cold
    label += " and a whole training" * effort.trains
    sizes = {name: trial() for name, trial in track(trials.items(), len(trials), label)}
    return {
        "format": BENCH_FORMAT,
        "env": workloads.ENV_ID,
        "rounds": effort.rounds,
        "machine": _machine(),
        "workloads": speeds,
        **sizes,
        "targets": targets(speeds, sizes["memory_mb"], sizes["startup_s"]),
    }


def _entries(driver: Driver, effort: Effort) -> dict[str, Entry]:
    steps, plain = effort.steps, {"id": workloads.ENV_ID}
    moments = workloads.moments_of_episodes(driver, effort.episodes, plain)
    entries = {"bare": Entry("Bare Bullet loop, 64 spheres", workloads.BareLoop, steps)}
    if find_spec(workloads.HOPPER_MODULE):
        hopper = partial(workloads.Peer, workloads.bullet_hopper)
        entries["hopper"] = Entry("HopperBulletEnv-v0", hopper, steps // 16)
    if find_spec(workloads.ENVPOOL_MODULE):
        hoppers = partial(workloads.Peer, workloads.PooledHoppers)
        entries["envpool"] = Entry("EnvPool's Hopper-v4, 64 on one thread", hoppers, steps // 4)
    entries["single"] = Entry("Single env", partial(workloads.our_single_env, driver), steps // 4)
    for size in effort.sizes:
        build = partial(VectorEnv.from_moments, size, driver, moments, **plain)
        entries[f"vector_{size}"] = Entry(f"{size:,} envs", build, steps)
        if size in effort.sizes_with_workers:
            label = f"{size:,} envs, 2 workers"
            entries[f"workers_{size}"] = Entry(label, partial(build, workers=2), steps)
    for name, (label, keywords) in workloads.variants().items():
        own = workloads.moments_of_episodes(driver, effort.episodes, keywords)
        entries[name] = Entry(
            label, partial(VectorEnv.from_moments, 64, driver, own, **keywords), steps
        )
    entries["lidar"] = Entry(
        "64 envs with lidar", partial(workloads.with_sensor, "lidar", driver, moments), steps // 2
    )
    climber, hills = load_policy(workloads.HILL_RACE), {"id": workloads.HILL_RACE}
    own = workloads.moments_of_episodes(climber, effort.episodes, hills)
    build = partial(VectorEnv.from_moments, 64, climber, own, **hills)
    entries["hill_race"] = Entry("64 HillRace envs", build, steps // 2)
    build_restores = partial(workloads.Restores, driver, moments)
    entries["restore"] = Entry("Restoring each of 64 envs", build_restores, steps // 4)
    return entries | {"ppo": Entry("PPO, end to end on one core", workloads.Training, steps // 2)}


def _startup(effort: Effort) -> dict[str, float | None]:
    pairs = [(footprint.library_start(), footprint.warm_start()) for _ in range(effort.launches)]
    libraries, warm = map(median, zip(*pairs, strict=True))
    cold, cold_step = footprint.cold_start() if effort.cold else (None, None)
    return {"libraries": libraries, "warm": warm, "cold": cold, "cold_to_first_step": cold_step}


def targets(speeds: Figures, memory: Figures, startup: Figures) -> Figures:
    """Each figure that the project holds itself to, beside its limit."""
    rates = {name: figures["steps_per_second"] for name, figures in speeds.items()}

    def over(top: str, bottom: str) -> float | None:
        return rates[top] / rates[bottom] if top in rates and bottom in rates else None

    judged = {
        "vector_over_bare": _judge(
            "64 envs over the bare loop", over("vector_64", "bare"), "at least", 0.6
        ),
        "vector_over_hopper": _judge(
            "64 envs over Hopper", over("vector_64", "hopper"), "at least", 12
        ),
        "vector_over_envpool": _judge(
            "64 envs over EnvPool's Hopper", over("vector_64", "envpool"), "at least", 1
        ),
        "single_over_hopper": _judge(
            "Single env over Hopper", over("single", "hopper"), "at least", 3
        ),
        "cost_4096_over_64": _judge(
            "Cost of a step at 4,096 envs over 64", over("vector_64", "vector_4096"), "at most", 1.3
        ),
        "memory_per_env": _judge("MB for each further env", memory["per_further_env"], "under", 3),
    }
    for name, label, limit in (
        ("users_reward", "Cost of a step with a NumPy reward", 1.05),
        ("randomized", "Cost of a step with drawn settings", 1.1),
        ("restore", "Cost of restoring an env, in steps", 2),
    ):
        judged[f"cost_{name}"] = _judge(label, over("vector_64", name), "at most", limit)
    for size in FULL.sizes_with_workers:
        label = f"Two workers over one, {size:,} envs"
        gain = over(f"workers_{size}", f"vector_{size}")
        judged[f"workers_{size}_over_one"] = _judge(label, gain, "at least", 1.6)
    warm = startup["warm"] / startup["libraries"]
    return judged | {"startup": _judge("Warm start-up over the libraries'", warm, "at most", 3)}


def _judge(label: str, value: float | None, bound: str, limit: float) -> Figures:
    met = None if value is None else _MEETS[bound](value, limit)
    return {"label": label, "value": value, "bound": bound, "limit": limit, "met": met}


def _machine() -> Figures:
    processor = platform.processor() or platform.machine()
    with suppress(OSError, StopIteration):  # Linux tells the model only here
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        processor = next(line for line in lines if "model name" in line).partition(": ")[2]
    return {
        "processor": processor,
        "cpus": psutil.cpu_count(),
        "system": platform.system(),
        "versions": running_versions(),
    }

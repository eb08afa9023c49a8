"""Is the body solid on rough ground? Exits with status 1 if any tick breaks a promise.

    python benchmarks/solid_ticks.py [TICKS [FOLDER]]

Each kind of made-up ground gets an equal share of the ticks, under drawn settings. So does each
level `FOLDER/*/course.toml`.
"""

import sys
from collections import Counter
from functools import partial
from pathlib import Path

import numpy as np
from oracles.rough_ground import KINDS  # type: ignore[import-not-found]
from oracles.solidity import PLAYERS, PROMISES, drawn_settings, failures, on_level  # type: ignore[import-not-found]

import railgrind
from railgrind.common.progress import track

RUNS, TICKS = 2, 300  # on each site
COLUMNS = ("ticks", "dipped", "at rest", *PROMISES)


def main(ticks: str = "20_000_000", folder: str | None = None) -> int:
    kinds = {kind.__name__: kind for kind in KINDS}
    for file in sorted(Path(folder).glob("*/course.toml")) if folder else ():
        kinds[file.parent.name] = partial(on_level, railgrind.Course.load(file))
    totals = {name: Counter[str]() for name in kinds}
    seeds = -(-int(ticks) // (len(kinds) * RUNS * TICKS * PLAYERS))
    for seed in track(range(seeds), seeds, "playing"):
        for number, (name, kind) in enumerate(kinds.items()):
            rng = np.random.default_rng([seed, number])
            config = drawn_settings(rng)
            counts = failures(kind(rng, config.physics.radius), config, rng, RUNS, TICKS)
            totals[name].update(counts)
            if broken := [promise for promise in PROMISES if counts[promise]]:
                print(f"{name}, seed {seed}: {', '.join(broken)}", file=sys.stderr)
    totals["all"] = sum(totals.values(), Counter())
    print(f"| Ground | {' | '.join(column.capitalize() for column in COLUMNS)} |")
    print("| --- " * (len(COLUMNS) + 1) + "|")
    for name, counts in totals.items():
        print(f"| {name} | {' | '.join(f'{counts[column]:,}' for column in COLUMNS)} |")
    return int(any(totals["all"][promise] for promise in PROMISES))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

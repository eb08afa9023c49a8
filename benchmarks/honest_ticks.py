"""Does the server ever correct an honest client? Exits with status 1 if it does.

    python benchmarks/honest_ticks.py [TICKS]

Every task is driven at random, by script and by its shipped policy: first with the default
settings, then with settings drawn far from them. Then as many ticks again are driven on random
levels with slopes, steps, slots and ziplines, under drawn gravity, tick rate and radius.
"""

import math
import sys
from collections import Counter

import numpy as np
from oracles.honest_clients import COLUMNS, Stint, drive, shaped_stints, stints  # type: ignore[import-not-found]

from railgrind.common.progress import track

DRIVERS = ("random", "scripted", "shipped")
ROUNDS = 12
SHAPED_ROUNDS = 24


def tabulate(plan: list[Stint], ticks: int, rng: np.random.Generator) -> int:
    """Print a table by the kind of ground, or else by the driver. Gives the corrections."""
    totals: dict[str, Counter[str]] = {}
    for stint in track(plan, len(plan), "driving"):
        counts = drive(stint, math.ceil(ticks / len(plan)), rng)
        totals.setdefault(stint.ground or stint.driver, Counter()).update(counts)
        if counts["corrections"]:
            print(f"corrected: {stint}", file=sys.stderr)
    totals["all"] = sum(totals.values(), Counter())
    headings = ["ground" if plan[0].ground else "driver", *COLUMNS]
    print(f"| {' | '.join(heading.capitalize() for heading in headings)} |")
    print("| --- " * len(headings) + "|")
    for name, counts in totals.items():
        print(f"| {name} | {' | '.join(f'{counts[column]:,}' for column in COLUMNS)} |")
    return totals["all"]["corrections"]


def main(ticks: int = 10_000_000) -> int:
    rng = np.random.default_rng(0)
    corrections = tabulate(list(stints(ROUNDS, DRIVERS, rng)), ticks, rng)
    print()
    rng = np.random.default_rng(1)
    corrections += tabulate(list(shaped_stints(SHAPED_ROUNDS, rng)), ticks, rng)
    return int(corrections > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

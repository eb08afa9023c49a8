"""Racers in contact: is an honest one ever corrected, or shoved past its top speed?

    python benchmarks/races.py [RACER_TICKS]

Fields of two to eight are driven by the shipped racer, by a careless driver and by one that rams
its nearest rival: on generated courses and on hilly ones, under the default settings and under
drawn ones. Every tick is looked at. Exits with status 1 if it finds either fault.
"""

import itertools
import math
import sys
from collections import Counter

import numpy as np
from oracles.races import COLUMNS, drive  # type: ignore[import-not-found]

from railgrind.common.progress import track

DRIVERS = ("shipped", "careless", "rammer")
ROUNDS = 24


def main(ticks: int = 10_000_000) -> int:
    rng, plan = np.random.default_rng(0), list(itertools.product(range(ROUNDS), DRIVERS))
    totals = {driver: Counter[str]() for driver in DRIVERS}
    for number, driver in track(plan, len(plan), "racing"):
        counts = drive(driver, number, math.ceil(ticks / len(plan)), rng)
        totals[driver].update(counts)
        if counts["corrections"] or counts["too fast"]:
            print(f"at fault: {driver} in round {number}: {dict(counts)}", file=sys.stderr)
    totals["all"] = sum(totals.values(), Counter())
    print(f"| Driver | {' | '.join(column.capitalize() for column in COLUMNS)} |")
    print("| --- " * (1 + len(COLUMNS)) + "|")
    for name, counts in totals.items():
        print(f"| {name} | {' | '.join(f'{counts[column]:,}' for column in COLUMNS)} |")
    return int(totals["all"]["corrections"] + totals["all"]["too fast"] > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

"""What does each dishonest client get away with? Exits with status 1 if any gets past `strict`.

    python benchmarks/cheat_table.py [ROUNDS]

First each plays one script against every rule set. Then each is driven at random on every kind of
random level, under drawn settings.
"""

import itertools
import sys
from collections import Counter

from oracles.cheaters import CHEATS, play, roam  # type: ignore[import-not-found]
from oracles.worlds import WORLDS  # type: ignore[import-not-found]

from railgrind.common.progress import track

CLIENTS = ("honest", *CHEATS, "raw")
RULES = ("none", "turn", "strict")


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.most_common()) or "none"


def _scripted_table() -> int:
    print("| Client | No server | `turn` | `strict` | What `strict` corrected |")
    print("| --- | --- | --- | --- | --- |")
    passed = 0
    for cheat in (None, *CHEATS):
        outcomes = [play(cheat, rules) for rules in RULES]
        counts = [*(outcome.breaches for outcome in outcomes), outcomes[-1].corrections]
        print(f"| {f'`{cheat}`' if cheat else 'honest'} | {' | '.join(map(_listed, counts))} |")
        passed += outcomes[-1].breaches.total()
    return passed


def _roaming_table(rounds: int) -> int:
    breaches = {key: Counter[str]() for key in itertools.product(CLIENTS, ("none", "strict"))}
    seen, plan = Counter[str](), list(itertools.product(range(rounds), WORLDS, CLIENTS))
    for seed, (_, ground, client) in enumerate(track(plan, len(plan), "roaming")):
        for rules in ("none", "strict"):
            referee = roam(client, rules, ground, seed)
            breaches[client, rules].update(referee.breaches)
        seen.update(referee.seen)
    print("| Client | No server | `strict` |\n| --- | --- | --- |")
    for client in CLIENTS:
        free, held = (_listed(breaches[client, rules]) for rules in ("none", "strict"))
        print(f"| {client if client == 'honest' else f'`{client}`'} | {free} | {held} |")
    print(f"\nTicks under `strict`: {_listed(seen)}")
    return sum(breaches[client, "strict"].total() for client in CLIENTS)


def main(rounds: int = 6) -> int:
    passed = _scripted_table()
    print()
    return int(passed + _roaming_table(rounds) > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))

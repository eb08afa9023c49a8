"""Make Cornering's reference times, its optimal laps: `python benchmarks/reference_times.py`"""

import json

from railgrind import scripted_policy
from railgrind.agents.evaluation.episodes import EpisodeSet
from railgrind.agents.evaluation.protocol import REFERENCES_FORMAT, SEEDS, references_file
from railgrind.agents.optimal.lap import optimal_times
from railgrind.common.progress import track

CORNERING = "railgrind/Cornering-v0"


def main() -> None:
    episodes = EpisodeSet(CORNERING, {"split": "test"}, "strict", len(SEEDS))
    laps = [(each.course, each.config) for each in episodes.drive(scripted_policy(CORNERING))]
    solved = track(optimal_times(laps), len(laps), "optimal laps")
    times = [round(time, 4) for time in solved if isinstance(time, float)]
    assert len(times) == len(laps), "every episode must have a time"
    fields = {
        "format": REFERENCES_FORMAT,
        "command": "python benchmarks/reference_times.py Cornering",
        "kind": "optimal",
        "times": times,
    }
    references_file(CORNERING).write_text(json.dumps(fields, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()

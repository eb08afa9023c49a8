"""The wait for a trained agent: `railgrind train` as a user runs it, and how good its agent is."""

import subprocess
import sys
import tempfile
import time

from railgrind.agents.evaluation.comparison import evaluate
from railgrind.agents.policy import load_policy
from railgrind.common.errors import WorkerError

AGENT_FIGURES = ("seconds", "success_rate", "clean_rate", "mean_time")


def time_to_agent(*flags: str, episodes: int = 200) -> dict[str, float | None]:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "railgrind", "train", "--out", folder, *flags]
        began = time.perf_counter()
        ran = subprocess.run(command, capture_output=True, text=True, errors="replace")
        seconds = time.perf_counter() - began
        if ran.returncode:
            cause = ran.stderr.strip().rpartition("\n")[2]
            raise WorkerError(f"the training trial failed with status {ran.returncode}: {cause}")
        policy = load_policy(folder)
    score = evaluate(policy, policy.env_id, episodes)
    return {"seconds": seconds} | {name: getattr(score, name) for name in AGENT_FIGURES[1:]}

"""What one agent is told of a step, for the envs that give each an `info` of its own."""

from typing import Any

from railgrind.envs.episodes.episodes import Episodes
from railgrind.envs.episodes.server import NO_SERVER, Server, corrections


class Reporter:
    def __init__(self, episodes: Episodes) -> None:
        self._episodes = episodes
        self._uncorrected = corrections(episodes.logs[0])  # spares most steps 2 µs

    def report(self, agent: int, server: Server) -> tuple[float, bool, bool, dict[str, Any]]:
        """Its reward, whether it is terminated and truncated, and its `info`."""
        episodes = self._episodes
        (reward, terminated, truncated, violations, success, time, hits, cost, level) = (
            episodes.results.item(agent)
        )
        info = {
            "is_success": success,
            "time": time,
            "wall_hits": hits,
            "cost": cost,
            "level": level,
        }
        if server is not NO_SERVER:
            info["violations"] = violations
            found = corrections(episodes.logs[agent]) if violations else self._uncorrected
            for key, values in found.items():
                info[key] = values.copy()
        if terminated or truncated:
            info |= episodes.summary(agent)
        return reward, terminated, truncated, info

"""One episode, step by step, to be watched, raced against or plotted."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from railgrind.config import Config
from railgrind.courses.course import Course
from railgrind.sim.telemetry import Telemetry
from railgrind.viewer.avatar.figure import Figure
from railgrind.viewer.readout import turning
from railgrind.viewer.shots import Reel

_OUTCOMES = {
    "finished": "finished in",
    "off_course": "left the course after",
    "fell": "fell after",
    "kicked": "was kicked by the server after",
    "time_limit": "ran out of time after",
}


@dataclass(frozen=True)
class Lap:
    course: Course
    config: Config
    moments: list[Telemetry]  # at the reset and after each step
    outcome: str
    figure: Figure | None = field(default=None, kw_only=True)  # in place of the dinosaur
    rivals: Sequence[tuple[Telemetry, ...]] = field(default=(), kw_only=True)  # at each moment

    @property
    def time(self) -> float:
        return self.moments[-1].time

    @property
    def summary(self) -> str:
        return summarise(self.outcome, self.moments[-1], len(self.rivals[-1]) if self.rivals else 0)

    def turns(self) -> list[tuple[float, float | None]]:
        """The mean turn rate over each step, and its cap."""
        pairs = zip([None, *self.moments], self.moments, strict=False)
        return [turning(before, now, self.config) for before, now in pairs]

    def reel(self) -> Reel:
        return Reel(self.course, self.moments, self.config, self.figure, self.rivals)


def summarise(outcome: str, last: Telemetry, rivals: int = 0) -> str:
    hits = f", with {last.wall_hits} wall hit{'s' * (last.wall_hits > 1)}" if last.wall_hits else ""
    ending = _OUTCOMES.get(outcome, f"met the ending {outcome!r} after")
    place = f", in place {last.place} of {rivals + 1}" if rivals else ""
    return f"{ending} {last.time:.2f} s{place}{hits}"

"""The sweep folder. Its run folders are all of a sweep's state, so resuming needs nothing else."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from railgrind.agents.evaluation.episodes import episodes_of_run
from railgrind.agents.evaluation.scores import score
from railgrind.agents.policy import load_policy
from railgrind.agents.runs.editions import LATEST, edition_of_sweep
from railgrind.agents.runs.folder import Run
from railgrind.agents.sweep.spec import Job, Spec, read_spec
from railgrind.common.errors import InputError
from railgrind.common.files.outputs import OutputKind, check_output
from railgrind.common.files.text import check_format, read_text, read_toml
from railgrind.common.files.writing import replacing

SWEEP_FORMAT = 1
SWEEPS = Path("sweeps")

_MANIFEST = "manifest.toml"
_SCORE = "score.json"
_SCORING_SEED = 2**34  # above every seed that training and its validations hand to an env
_LOCK_PATIENCE = 180.0  # s; a network file system frees a lost node's locks only after a while


@dataclass(frozen=True)
class Sweep:
    folder: Path  # absolute, and the same on every node
    spec: Spec

    @staticmethod
    def planned(folder: Path, spec_file: Path) -> "Sweep":
        """A sweep keeps the defaults that it began with, so that its trials stay comparable."""
        manifest = folder / _MANIFEST
        fields = read_toml(manifest) if manifest.is_file() else {"defaults": LATEST}
        try:
            edition = edition_of_sweep(fields)
        except InputError as error:
            raise InputError(f"{manifest}: {error}") from None
        return Sweep(folder, read_spec(spec_file, edition))

    def check(self) -> None:
        """Refuse a folder that is in other use, or whose trials this spec contradicts."""
        manifest = self.folder / _MANIFEST
        if Run(self.folder).exists():
            raise InputError(f"{self.folder} holds a run; choose another folder")
        if not manifest.is_file():
            Run(self.folder).check_unused()
            return
        fields = read_toml(manifest)
        try:
            check_format(fields.get("format"), SWEEP_FORMAT)
        except InputError as error:
            raise InputError(f"{manifest}: {error}") from None
        is_ours = fields.keys() <= {"format", "defaults"}
        check_output(self.folder, OutputKind("a sweep", lambda _: is_ours, is_folder=True))
        for job in self.spec.jobs():
            if (run := self._run(job)).exists():
                run.check_same(job.settings, self.spec.courses)

    @contextmanager
    def writing(self) -> Iterator[None]:
        with Run(self.folder).writing():
            if not (self.folder / _MANIFEST).is_file():
                self.write(_MANIFEST, f"format = {SWEEP_FORMAT}\ndefaults = {LATEST}\n")
            yield

    def write(self, name: str, text: str) -> None:
        with replacing(self.folder / name) as scratch:
            scratch.write_text(text, encoding="utf-8", newline="")

    def score(self, job: Job) -> dict[str, Any] | None:
        """The trial's figures, if it has been trained and scored as the spec now asks."""
        try:
            figures = json.loads(read_text(self._run(job).folder / _SCORE))
        except ValueError:  # missing or damaged, so it is scored again
            return None
        current = isinstance(figures, dict) and figures.items() >= self._terms(job).items()
        return figures if current else None

    def finish(self, job: Job, on_steps: Callable[[int], None]) -> None:
        """Train a trial on from wherever it is, then score its best policy."""
        if not (self.folder / _MANIFEST).is_file():
            raise InputError(f"this node cannot see {self.folder}; every node must share it")
        run = self._run(job)
        with run.writing(_LOCK_PATIENCE):
            pass  # only a wait: a lost attempt may take a moment to die
        from railgrind.agents.training.loop import train

        courses = self.spec.courses
        train(job.settings, run.folder, courses, on_progress=lambda r: on_steps(int(r["steps"])))
        policy = load_policy(run.folder)
        # Ranking is tuning, so it stays off the test split, and off a trial's own fixed levels.
        episodes = episodes_of_run(policy, self.spec.episodes, _SCORING_SEED)
        held_out = episodes.with_keywords(split="train")
        figures = self._terms(job) | score(list(held_out.drive(policy))).as_json()
        self.write(f"{job.name}/{_SCORE}", json.dumps(figures, indent=2) + "\n")

    def _terms(self, job: Job) -> dict[str, int]:
        return {
            "format": SWEEP_FORMAT,
            "steps": job.settings.train.steps,
            "episodes_asked": self.spec.episodes,
            "first_seed": _SCORING_SEED,
        }

    def _run(self, job: Job) -> Run:
        return Run(self.folder / job.name)

"""Training into a run folder: learn, validate, keep the best, and survive being stopped."""

import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, cast

from railgrind.agents.evaluation.episodes import EpisodeSet
from railgrind.agents.evaluation.scores import score
from railgrind.agents.policy import Policy
from railgrind.agents.runs.folder import Run
from railgrind.agents.runs.run_config import RunConfig
from railgrind.agents.sb3 import make_sb3_vec_env
from railgrind.agents.sb3_adapter import Sb3VecEnv
from railgrind.agents.training.board import Board
from railgrind.agents.training.history import (
    History,
    HistoryRow,
    is_better,
    rollout_figures,
    validation_figures,
)
from railgrind.agents.training.learner import Learner
from railgrind.agents.training.recovery import recover
from railgrind.common.errors import InputError
from railgrind.common.files.text import printable
from railgrind.common.files.writing import replacing
from railgrind.courses.course import Course
from railgrind.envs.single import RailgrindEnv
from railgrind.viewer.plots.curves import draw_curves

_VALIDATION_SEED = 2**33  # above every seed that training hands to an env
_YARDSTICK = "railgrind/GrindRace-v0"  # the opponent in validations, which must stay the same
_WORTH_A_PROCESS = 50_000  # steps; a shorter run would lose more by starting one
_SAVE_INTERVAL = 10.0  # s
_SAVE_SHARE = 0.02  # of the time, at most; a replay buffer is slow to write

_log = logging.getLogger("railgrind")

OnProgress = Callable[[HistoryRow], None]


def train(
    settings: RunConfig,
    folder: Path,
    courses: Sequence[Course] = (),
    *,
    resume: bool = True,
    on_progress: OnProgress | None = None,
    spare_core: bool = False,
) -> History:
    """Train into `folder`, on `courses` or else on generated ones.

    A run that is there already goes on from its latest checkpoint, or else its best; without
    `resume` it is refused. `on_progress` gets each row of the history as it is measured. Ctrl-C
    saves a checkpoint, then raises `KeyboardInterrupt`. With a `spare_core`, PPO plays its envs
    there while it learns, which changes nothing but the speed.
    """
    run = Run(folder)
    if resume and run.exists():
        run.check_same(settings, courses)
    else:
        run.check_unused(settings, courses)
    keywords = {**settings.env_keywords, "course": list(courses) or None, "split": "train"}
    if settings.is_race:
        keywords["opponent"] = _YARDSTICK
    env_id, rules = settings.train.env, settings.train.rules
    validation = EpisodeSet(
        env_id, keywords, rules, settings.train.validation_episodes, _VALIDATION_SEED
    )
    apart = spare_core and settings.train.steps >= _WORTH_A_PROCESS
    with (
        closing(_make_env(settings, keywords)) as env,
        # Bad settings fail here, before any is written.
        closing(Learner(settings, env, bool(courses), apart)) as learner,
    ):
        if settings.train.init_from is not None and not run.has_trained():
            learner.begin_from(settings.train.init_from)
        if not run.exists():
            _try_starts(env_id, keywords, len(courses), settings.learning.n_envs)
        with run.writing():
            if not (resume and run.exists()):
                run.create(settings, courses)
            return _Training(run, settings, learner, validation, on_progress).go()


def _try_starts(env_id: str, keywords: dict[str, Any], given: int, drawn: int) -> None:
    """Only a reset refuses a maze with no open way. Try each given course, or some drawn ones."""
    with RailgrindEnv(env_id, **keywords) as env:
        for number in range(given or drawn):
            env.reset(seed=number, options={"level": number} if given else None)


def _make_env(settings: RunConfig, keywords: dict[str, Any]) -> Sb3VecEnv:
    train = settings.train
    env = make_sb3_vec_env(
        train.env,
        settings.learning.n_envs,
        rules=train.rules,
        penalty=train.penalty,
        max_violations=train.max_violations,
        workers=train.workers,
        **keywords,
        **settings.learning_keywords,
    )
    return cast(Sb3VecEnv, env)


class _Training:
    def __init__(
        self,
        run: Run,
        settings: RunConfig,
        learner: Learner,
        validation: EpisodeSet,
        on_progress: OnProgress | None,
    ) -> None:
        self._run, self._settings, self._learner = run, settings, learner
        self._validation, self._on_progress = validation, on_progress
        self._history, best_policy = recover(run, learner, self._figures_of)
        if learner.steps > settings.train.steps:
            raise InputError(
                f"{run.folder} has trained for {learner.steps:,} steps already; "
                "steps is the run's total, so ask for more than that"
            )
        run.remove_scraps()
        run.save_settings(settings)
        if best_policy is not None:
            self._publish("best", best_policy)
        self._next_save = 0.0
        self._stale_reports: set[str] = set()
        self._board = Board(run.folder / "tensorboard", learner.steps + 1)

    def go(self) -> History:
        with _deferred_interrupt() as interrupted:
            if self._learner.finished:  # so only its missing files are left to make
                if not self._history.best:
                    self._validate()
                self._save_latest()
            while not (self._learner.finished or interrupted.is_set()):
                self._round()
            if not self._learner.finished:
                self._save_latest()
        train, history = self._settings.train, self._history
        title = f"{train.env}, {train.algo.upper()}, seed {train.seed}"
        self._report("curves.png", partial(draw_curves, history.rows, history.best, title))
        if interrupted.is_set():
            raise KeyboardInterrupt
        return history

    def _round(self) -> None:
        learner, every = self._learner, self._settings.learning.validate_every
        before, began = learner.steps, time.perf_counter()
        infos, log = learner.learn_round()
        rate = (learner.steps - before) / (time.perf_counter() - began)
        self._board.add(learner.steps, {"time/steps_per_second": rate})
        self._record(rollout_figures(infos) | log)
        due = learner.finished or learner.steps // every > before // every
        if due:
            self._validate()
        if due or time.monotonic() >= self._next_save:
            self._save_latest()

    def _validate(self) -> None:
        row = self._record(self._figures_of(Policy(self._learner.export())))
        if is_better(row, self._history.best):
            self._history.best = row
            self._save("best")

    def _figures_of(self, policy: Policy) -> HistoryRow:
        return validation_figures(score(list(self._validation.drive(policy))))

    def _record(self, figures: HistoryRow) -> HistoryRow:
        self._board.add(self._learner.steps, figures)
        row = {"steps": self._learner.steps, **figures}
        self._history.rows.append(row)
        if self._on_progress is not None:
            self._on_progress(row)
        return row

    def _save_latest(self) -> None:
        began = time.monotonic()
        self._save("latest")
        self._report("progress.csv", self._history.save)
        self._next_save = began + max(_SAVE_INTERVAL, (time.monotonic() - began) / _SAVE_SHARE)

    def _save(self, name: str) -> None:
        """The checkpoint goes first: its policies can be made from it, but not it from them."""
        path = self._run.checkpoint(name)
        self._learner.save(path, vars(self._history), with_replay=name == "latest")
        self._publish(name, self._learner.export())

    def _publish(self, name: str, policy: bytes) -> None:
        _keep(self._run.checkpoint_policy(name), policy)
        if name == "best" or not self._history.best:
            _keep(self._run.policy, policy)

    def _report(self, name: str, write: Callable[[Path], None]) -> None:
        """Windows cannot replace a file that is open, and a report is no reason to stop."""
        try:
            write(self._run.folder / name)
        except InputError as error:
            if name not in self._stale_reports:
                _log.warning("%s; the next save or --resume tries again", printable(str(error)))
            self._stale_reports.add(name)
        else:
            self._stale_reports.discard(name)


def _keep(path: Path, content: bytes) -> None:
    with suppress(OSError):
        if path.read_bytes() == content:
            return
    with replacing(path) as scratch:
        scratch.write_bytes(content)


@contextmanager
def _deferred_interrupt() -> Iterator[threading.Event]:
    """Turn the first Ctrl-C into a flag, so that the round can end and be saved."""
    asked = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield asked
        return

    def note(*_: object) -> None:
        asked.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    previous = signal.signal(signal.SIGINT, note)
    try:
        yield asked
    finally:
        signal.signal(signal.SIGINT, previous or signal.default_int_handler)

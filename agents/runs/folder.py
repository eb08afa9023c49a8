"""The run folder: where each file lies, and who may write there."""

import hashlib
import os
import platform
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any

import tomli_w

from railgrind.agents.runs.run_config import RunConfig, read_layer, resolve_stored
from railgrind.common.errors import InputError
from railgrind.common.files.outputs import OutputKind, check_output
from railgrind.common.files.text import check_format, read_text, read_toml
from railgrind.common.files.writing import replacing
from railgrind.common.versions import running_versions
from railgrind.courses.course import Course
from railgrind.envs.inference.runner import RUN_MANIFEST, RUN_POLICY
from railgrind.envs.options.keywords import read_keywords
from railgrind.envs.registry import short_name

RUN_FORMAT = 1
RUNS = Path("runs")

_SETTINGS = "settings.toml"
_LOCK = ".lock"
_SCRAP = re.compile(r"\.\w+\.\d+\.part\.(toml|zip|onnx|csv|png)")  # as `replacing` names them
_MAY_CHANGE = ("train.steps", "train.workers", "train.threads", "train.device")


@dataclass(frozen=True)
class Run:
    folder: Path

    @property
    def policy(self) -> Path:
        return self.folder / RUN_POLICY

    def checkpoint(self, name: str) -> Path:
        return self.folder / "checkpoints" / f"{name}.zip"

    def checkpoint_policy(self, name: str) -> Path:
        return self.checkpoint(name).with_suffix(".onnx")

    def has_trained(self) -> bool:
        """Whether it holds anything that a start from step 0 would overwrite."""
        results = [self.policy, self.folder / "progress.csv"]
        for name in ("best", "latest"):
            results += [self.checkpoint(name), self.checkpoint_policy(name)]
        return any(path.is_file() for path in results)

    def exists(self) -> bool:
        return os.path.isfile(self.folder / RUN_MANIFEST)  # noqa: PTH113 (takes any name calmly)

    def check(self) -> None:
        """Refuse a folder that holds no run, or one from a later release."""
        if not self.exists():
            raise InputError(
                f"{self.folder}: not a run folder: it has no {RUN_MANIFEST}; "
                "if train was stopped as it began, give its first command again"
            )
        found = read_toml(self.folder / RUN_MANIFEST).get("format")
        try:
            check_format(found, RUN_FORMAT)
        except InputError as error:
            raise InputError(f"{self.folder / RUN_MANIFEST}: {error}") from None

    def check_unused(
        self, settings: RunConfig | None = None, courses: Sequence[Course] = ()
    ) -> None:
        """Refuse a folder that holds anything but the beginnings of this very run.

        A killed `create` leaves those. They are known by their content, so none has to be deleted.
        """
        if self.exists():
            raise InputError(f"{self.folder} holds a run; add --resume, or choose another folder")
        copies = self._copies(courses)

        def is_beginning(path: Path) -> bool:
            if path == self.folder / "courses" and copies:
                return all(map(is_beginning, path.iterdir()))
            if path in copies:
                return Course.load(path) == copies[path]
            if path == self.folder / _SETTINGS and settings is not None:
                return read_text(path).splitlines() == settings.as_toml().splitlines()
            return path.name == _LOCK or bool(_SCRAP.fullmatch(path.name))

        kind = OutputKind(
            "a run", lambda run: all(map(is_beginning, run.iterdir())), is_folder=True
        )
        check_output(self.folder, kind)

    def settings(self) -> RunConfig:
        self.check()
        return resolve_stored(read_layer(self.folder / _SETTINGS))

    def courses(self) -> list[Course]:
        """The courses that the run trains on; none if they are generated."""
        return [Course.load(path) for path in self._course_files()]

    @contextmanager
    def writing(self, patience: float = 0.0) -> Iterator[None]:
        """Be the folder's only writer, within `patience` seconds. A kill frees the lock."""
        from filelock import FileLock, Timeout

        lock = FileLock(self.folder / _LOCK, timeout=patience)
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise InputError(f"{self.folder}: another process is training there") from None
        except OSError as error:
            raise InputError(f"{self.folder}: cannot be written: {error.strerror}") from None
        try:
            yield
        finally:
            lock.release()

    def create(self, settings: RunConfig, courses: Sequence[Course]) -> None:
        """The manifest comes last, so a run that exists is whole."""
        self.check_unused(settings, courses)
        for path, course in self._copies(courses).items():
            if not path.exists():
                course.save(path)
        self.save_settings(settings)
        manifest = {
            "format": RUN_FORMAT,
            "platform": platform.platform(),
            "versions": running_versions(),
            "observations": _observed(settings),
            "courses": self._course_digests(),
        }
        self._write(RUN_MANIFEST, tomli_w.dumps(manifest))

    def check_same(self, settings: RunConfig, courses: Sequence[Course]) -> None:
        """Refuse to go on with anything but the run's own settings and courses."""
        for key, kept, asked in fixed_differences(self.settings(), settings):
            raise InputError(
                f"{self.folder} was trained with {key} = {kept!r} and cannot go on with "
                f"{asked!r}; start a new run for that"
            )
        observed = _observed(settings)  # a user's task may have been edited since
        if read_toml(self.folder / RUN_MANIFEST).get("observations", observed) != observed:
            raise InputError(
                f"{self.folder} was trained with other observations than {settings.train.env} "
                "has now; start a new run"
            )
        self._check_course_files()
        if list(courses) != self.courses():
            own = f"give {self.folder / 'courses'} as the course, or " * bool(self._course_files())
            raise InputError(f"{self.folder} was trained on other courses; {own}start a new run")

    def save_settings(self, settings: RunConfig) -> None:
        self._write(_SETTINGS, settings.as_toml())

    def remove_scraps(self) -> None:
        """Delete the half-written files of a killed process."""
        for folder in (self.folder, self.folder / "checkpoints", self.folder / "courses"):
            for path in folder.glob(".*"):
                if _SCRAP.fullmatch(path.name):
                    path.unlink()

    def _copies(self, courses: Sequence[Course]) -> dict[Path, Course]:
        digits = len(str(len(courses)))
        return {self.folder / "courses" / f"{k:0{digits}}.toml": c for k, c in enumerate(courses)}

    def _course_files(self) -> list[Path]:
        return sorted(self.folder.glob("courses/[!.]*.toml"))  # a scrap begins with a dot

    def _course_digests(self) -> dict[str, str]:
        """Line ends do not count, since git may change them."""
        return {
            path.name: hashlib.sha256("\n".join(read_text(path).splitlines()).encode()).hexdigest()
            for path in self._course_files()
        }

    def _check_course_files(self) -> None:
        kept = read_toml(self.folder / RUN_MANIFEST).get("courses")
        if not isinstance(kept, dict):  # the first release kept no digests
            return
        found = self._course_digests()
        for name in kept | found:
            if kept.get(name) != found.get(name):
                fault = f"is not as {RUN_MANIFEST} records it" if name in found else "is missing"
                raise InputError(
                    f"{self.folder / 'courses' / name} {fault}; "
                    "put the run's own courses back, or start a new run"
                )

    def _write(self, name: str, text: str) -> None:
        with replacing(self.folder / name) as scratch:
            scratch.write_text(text, encoding="utf-8")


def _observed(settings: RunConfig) -> list[str]:
    train = settings.train
    return list(read_keywords(train.env, observation=train.observation).observation_names)


def fixed_differences(kept: RunConfig, asked: RunConfig) -> Iterator[tuple[str, Any, Any]]:
    """The differences that a run cannot go on with."""
    return (change for change in kept.differences(asked) if change[0] not in _MAY_CHANGE)


def new_folder(settings: RunConfig) -> Path:
    """Make an empty folder under `runs/`, named after the task and the algorithm."""
    task = short_name(settings.train.env)
    try:
        RUNS.mkdir(exist_ok=True)
        for number in count(1):
            folder = RUNS / f"{task}-{settings.train.algo}-{number}"
            try:
                folder.mkdir()
                break
            except FileExistsError:
                continue
    except OSError as error:
        raise InputError(f"{RUNS}: cannot hold a run: {error.strerror}; give --out") from None
    return folder


def newest_folder() -> Path:
    """The run under `runs/` that was written to last."""
    folders = [manifest.parent for manifest in RUNS.glob(f"*/{RUN_MANIFEST}")]
    if not folders:
        raise InputError(f"there is no run under {RUNS}/ to resume; name its folder")
    return max(folders, key=lambda folder: folder.stat().st_mtime)

"""Python commands that run in a process of their own, with the libraries imported already."""

import gc
import multiprocessing
import os
import runpy
import sys
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory

from processes import PATIENCE

CONTEXT = multiprocessing.get_context("forkserver" if os.name == "posix" else "spawn")
# Torch imports the last when it makes its first optimiser.
CONTEXT.set_forkserver_preload(
    ["railgrind.cli.main", "railgrind.agents.training.loop", "torch._dynamo"]
)


class Python:
    """As `python SCRIPT …` or `python -m MODULE …`, in a session of its own."""

    def __init__(self, *words, cwd, **variables):
        """The `variables` are added to the environment."""
        self._words, self._folder = [str(word) for word in words], TemporaryDirectory()
        self._outputs = [Path(self._folder.name, name) for name in ("stdout", "stderr")]
        self.process = CONTEXT.Process(
            target=_run, args=(self._words, cwd, os.environ | variables, self._outputs)
        )

    def __enter__(self):
        self.process.start()
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.join()
        self._folder.cleanup()

    def result(self):
        self.process.join(PATIENCE)
        printed = [path.read_text(encoding="utf-8") for path in self._outputs]
        return CompletedProcess(self._words, self.process.exitcode, *printed)


def _run(words, cwd, environment, outputs):
    gc.freeze()
    if os.name == "posix":
        os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(environment)
    for stream, path in zip((sys.stdout, sys.stderr), outputs, strict=True):
        with path.open("wb") as file:
            os.dup2(file.fileno(), stream.fileno())
    if words[0] == "-m":
        sys.argv = words[1:]
        runpy.run_module(words[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv = words
        runpy.run_path(words[0], run_name="__main__")

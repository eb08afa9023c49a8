"""An object that lives in a process of its own and is called through pipes.

The process is a fresh interpreter. `multiprocessing` would either fork, which is unsafe once torch
has threads, or run the user's script again, which needs a `__main__` guard.
"""

import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import traceback
import weakref
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import IO, Any, cast

from railgrind.common.errors import WorkerError

# Replies take over stdout before any import can print there. PyBullet's banner is muted too.
_BOOTSTRAP = f"""
import os, sys
sys.path[:] = sys.argv[1:]
replies, errors, nowhere = os.dup(1), os.dup(2), os.open(os.devnull, os.O_WRONLY)
os.dup2(nowhere, 1)
os.dup2(nowhere, 2)
try:
    from {__name__} import serve
finally:
    os.dup2(errors, 2)
serve(replies)
"""
_PARENT_CHECK_INTERVAL = 0.5  # s
_IDLE_INTERVAL = 0.1  # s
_EXIT_WAIT = 5.0  # s
_PIPE_BYTES = 2**19
_READER = ThreadPoolExecutor(1)  # it has no thread until it is used


class Worker:
    """Send it a function that builds the object, then calls. Each `send` has one `receive`."""

    def __init__(self, quiet: bool = False) -> None:
        """What a `quiet` one prints on stderr is dropped."""
        self._process = subprocess.Popen(
            [sys.executable, "-W", "ignore", "-c", _BOOTSTRAP, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if quiet else None,
            # Out of the terminal's reach, so that Ctrl-C is the caller's to handle.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._replies = cast(IO[bytes], self._process.stdout)
        self.stop = weakref.finalize(self, _stop, self._process, os.getpid())
        if sys.platform == "linux":  # a reply that fits the pipe costs one wake-up, not several
            import fcntl

            with suppress(OSError):
                fcntl.fcntl(self._replies, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)

    def send(self, what: str | Callable[..., object], *arguments: Any) -> None:
        """Start a call of the method so named, or of the function that builds the object."""
        try:
            _write(self._requests, (what, arguments))
        except (OSError, ValueError):  # the second, once it has been stopped
            raise self._obituary() from None

    def receive(self) -> Any:
        """Wait for the call's result, or raise what it raised."""
        try:
            result, error = pickle.load(self._replies)
        except (EOFError, OSError, pickle.UnpicklingError):
            raise self._obituary() from None
        if error is not None:
            raise error
        return result

    def call(self, what: str | Callable[..., object], *arguments: Any) -> Any:
        self.send(what, *arguments)
        return self.receive()

    def _obituary(self) -> WorkerError:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_WAIT)
        self.stop()
        status = self._process.returncode
        cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
        return WorkerError(f"worker process {self._process.pid} died ({cause})")


def is_worker() -> bool:
    return _BOOTSTRAP in sys.orig_argv


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_in_workers(
    function: Callable[[Any], Any], items: Iterable[Any], count: int
) -> Iterator[Any]:
    """`map`, shared out among `count` workers."""
    workers, free = [Worker() for _ in range(count)], SimpleQueue[Worker]()

    def apply(item: Any) -> Any:
        worker = free.get()
        try:
            return worker.call("__call__", item)
        finally:
            free.put(worker)

    threads = ThreadPoolExecutor(count)
    try:
        for worker in workers:
            worker.send(partial, function)
        for worker in workers:
            worker.receive()
            free.put(worker)
        yield from threads.map(apply, items)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        for worker in workers:
            worker.stop()


def _stop(process: subprocess.Popen[bytes], owner: int) -> None:
    if os.getpid() != owner:  # a fork of the owner is ending
        return
    process.kill()  # a worker holds nothing that needs saving
    with suppress(OSError), process:  # closes the pipes and waits
        pass


def _write(pipe: IO[bytes], message: object) -> None:
    pipe.write(pickle.dumps(message, pickle.HIGHEST_PROTOCOL))
    pipe.flush()


def serve(reply_descriptor: int) -> None:
    """The worker's side: answer calls for as long as the caller lives."""
    threading.Thread(target=_exit_with_parent, args=(os.getppid(),), daemon=True).start()
    served = None
    with suppress(EOFError, OSError), os.fdopen(reply_descriptor, "wb") as replies:
        while True:
            what, arguments = _next_call(served)
            reply: tuple[Any, Exception | None] = (None, None)
            try:
                if callable(what):
                    served = what(*arguments)
                else:
                    reply = (getattr(served, what)(*arguments), None)
            except Exception as error:
                error.add_note(f"In a worker process:\n{traceback.format_exc()}")
                reply = (None, error)
            _write(replies, reply)


def _next_call(served: object) -> Any:
    """An object that has a method `while_idle` gets it called, on this thread, during the wait."""
    while_idle = getattr(served, "while_idle", None)
    if while_idle is None:
        return pickle.load(sys.stdin.buffer)
    coming = _READER.submit(pickle.load, sys.stdin.buffer)
    while wait([coming], _IDLE_INTERVAL).not_done:
        while_idle()
    return coming.result()


def _exit_with_parent(parent: int) -> None:
    """A closed pipe goes unnoticed during a long call, and a fork of the parent holds it open."""
    while os.getppid() == parent:
        time.sleep(_PARENT_CHECK_INTERVAL)
    os._exit(1)

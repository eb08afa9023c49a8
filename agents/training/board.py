"""A run's TensorBoard log.

TensorBoard's own writer works on a thread, where a full disk is a traceback that no caller can
catch. This one appends each row as it comes.
"""

import os
import socket
import time
from itertools import count
from pathlib import Path

from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.summary.writer.record_writer import RecordWriter

from railgrind.agents.training.history import HistoryRow
from railgrind.common.errors import InputError

_serials = count()


class Board:
    def __init__(self, folder: Path, first_step: int) -> None:
        """What a killed process logged from `first_step` on is hidden."""
        writer = f"{socket.gethostname()}.{os.getpid()}.{next(_serials)}"
        self._path = folder / f"events.out.tfevents.{int(time.time()):010}.{writer}"
        self._append(file_version="brain.Event:2")
        self._append(step=first_step, session_log=SessionLog(status=SessionLog.START))

    def add(self, steps: int, figures: HistoryRow) -> None:
        values = [Summary.Value(tag=name, simple_value=value) for name, value in figures.items()]
        self._append(step=steps, summary=Summary(value=values))

    def _append(self, **fields: object) -> None:
        event = Event(wall_time=time.time(), **fields)
        try:
            self._path.parent.mkdir(exist_ok=True)
            with self._path.open("ab") as file:
                RecordWriter(file).write(event.SerializeToString())
        except OSError as error:
            raise InputError(f"{self._path.parent}: cannot be written: {error.strerror}") from None

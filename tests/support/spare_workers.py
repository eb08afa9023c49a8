"""Worker processes that outlive their vector env and serve the next, which saves starting one."""

from railgrind.common.worker import Worker

_spare = []


class SpareWorker:
    """As `Worker`, but `stop` closes what the process serves and keeps the process."""

    def __init__(self):
        self._worker, self._in_a_call = _spare.pop() if _spare else Worker(), False

    def send(self, *call):
        self._in_a_call = True
        self._worker.send(*call)

    def receive(self):
        result = self._worker.receive()
        self._in_a_call = False
        return result

    call = Worker.call

    def stop(self):
        if self._in_a_call:  # it failed, or its reply would reach the next env
            self._worker.stop()
        else:
            self.call("close")
            _spare.append(self._worker)

"""The emulator's processes. One that is idle takes the next connection, with its code still decoded."""

import contextlib
import os
import selectors
import signal
import socket
import subprocess
import sys
import tempfile
from typing import IO

import msgspec

from drywarp.results.outcome import incomplete
from drywarp.runtime.settings import News, Settings
from drywarp.runtime.tally import Tally


class _Worker:
    def __init__(self, settings: Settings, log: IO[bytes]) -> None:
        self.channel, theirs = socket.socketpair()
        self.log, self.unread, self.is_busy = log, b"", False
        encoded = msgspec.json.encode(settings).decode()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "drywarp.runtime.worker", encoded],
                env={**os.environ, "OPENBLAS_NUM_THREADS": "1"},  # NumPy would start a thread for each core
                stdin=theirs.fileno(),
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C is for the program, which may go on to use the device
            )

    def end(self) -> str:
        """How it had ended, or its last words."""
        self.channel.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(1 if self.is_busy else 0)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        code = self.process.wait()
        with self.log:
            self.log.seek(0)
            said = self.log.read().decode(errors="replace").strip().rpartition("\n")[2]
        return f"it got {signal.Signals(-code).name}" if code < 0 else said or f"it exited with {code}"


class Pool:
    def __init__(self, settings: Settings, selector: selectors.BaseSelector) -> None:
        self.tally = Tally()
        self._settings, self._selector = settings, selector
        self._workers: list[_Worker] = []
        self._start()  # while the program starts

    @property
    def is_busy(self) -> bool:
        return any(worker.is_busy for worker in self._workers)

    def serve(self, connection: socket.socket) -> None:
        with connection:
            while not (worker := next((each for each in self._workers if not each.is_busy), None)):
                self._start()
            worker.is_busy = True
            with contextlib.suppress(ConnectionError):  # its death is noticed when its channel is next read
                socket.send_fds(worker.channel, [b"!"], [connection.fileno()])

    def close(self) -> None:
        for worker in list(self._workers):
            self._bury(worker)

    def _start(self) -> None:
        worker = _Worker(self._settings, tempfile.TemporaryFile())  # noqa: SIM115, it lives with the worker
        self._workers.append(worker)
        self._selector.register(worker.channel, selectors.EVENT_READ, lambda: self._hear(worker))

    def _hear(self, worker: _Worker) -> None:
        try:
            chunk = worker.channel.recv(1 << 20)
        except ConnectionError:
            chunk = b""
        *lines, worker.unread = (worker.unread + chunk).split(b"\n")
        for line in lines:
            news = msgspec.json.decode(line, type=News)
            self.tally.add(news.outcome)
            worker.is_busy = not news.is_done
            if news.is_last:
                chunk = b""
        if not chunk:
            self._bury(worker)

    def _bury(self, worker: _Worker) -> None:
        self._workers.remove(worker)
        self._selector.unregister(worker.channel)
        cause = worker.end()
        if worker.is_busy:
            self.tally.add(incomplete(f"the emulator died while it served the program: {cause}"))

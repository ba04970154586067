"""A process of the emulator. It serves one process of the program at a time, so a crash takes only that one.

Connections come over its standard input, and it answers there with lines of `News`.
"""

import contextlib
import gc
import os
import resource
import select
import signal
import socket
import sys
import threading
import time
from collections.abc import Hashable

import msgspec

from drywarp.results.outcome import Outcome, incomplete
from drywarp.runtime.calls.dispatch import serve
from drywarp.runtime.client import UNANSWERED, Client, ClientGoneError
from drywarp.runtime.context import Context
from drywarp.runtime.settings import News, Settings
from drywarp.runtime.tally import Tally

_SECONDS_BETWEEN_COUNTS = 1.0


class _Reporter:
    """What is new goes out at once, so that a crash loses nothing but counts."""

    def __init__(self, channel: socket.socket) -> None:
        self._channel, self._lock = channel, threading.RLock()
        self._tally, self._sent_at = Tally(), time.monotonic()
        self._told: set[Hashable] = set()

    def add(self, outcome: Outcome) -> None:
        with self._lock:
            keys = self._tally.add(outcome)
            if not self._told.issuperset(keys) or time.monotonic() > self._sent_at + _SECONDS_BETWEEN_COUNTS:
                self._told.update(keys)
                self.send()

    def send(self, *, is_done: bool = False, is_last: bool = False) -> None:
        with self._lock:
            self._channel.sendall(msgspec.json.encode(News(self._tally.outcome(), is_done, is_last)) + b"\n")
            self._tally, self._sent_at = Tally(), time.monotonic()


def main() -> None:
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)  # each pinned allocation holds one
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    gc.set_threshold(20_000)
    settings, channel = msgspec.json.decode(sys.argv[1], type=Settings), socket.socket(fileno=0)
    reporter = _Reporter(channel)
    while descriptors := socket.recv_fds(channel, 1, 1)[1]:
        os.set_inheritable(descriptors[0], False)
        with socket.socket(fileno=descriptors[0]) as connection:
            _serve(connection, channel, settings, reporter)
        reporter.send(is_done=True)
        gc.collect()


def _serve(
    connection: socket.socket, channel: socket.socket, settings: Settings, reporter: _Reporter
) -> None:
    with (
        contextlib.closing(Client(connection)) as client,
        contextlib.suppress(ClientGoneError),
    ):
        client.greet()
        request = client.request()
        context = Context(client, request.forks, settings, reporter.add)
        is_over = threading.Event()
        watcher = threading.Thread(
            target=_watch, args=(connection, channel, context, reporter, is_over), daemon=True
        )
        watcher.start()
        try:
            while True:
                result = serve(context, request)
                if not request.flags & UNANSWERED:
                    client.reply(result, is_healthy=not context.fault)
                request = client.request()
        finally:
            is_over.set()
            connection.shutdown(socket.SHUT_RDWR)
            watcher.join()


def _watch(
    connection: socket.socket,
    channel: socket.socket,
    context: Context,
    reporter: _Reporter,
    is_over: threading.Event,
) -> None:
    """A launch may take hours, so the process ends in its middle if nobody is left to wait for it."""
    poller = select.poll()
    for end in (connection, channel):
        poller.register(end, select.POLLRDHUP)
    if channel.fileno() in dict(poller.poll()):
        os._exit(0)
    while not is_over.wait(0.2):
        if kernel := context.running:
            with contextlib.suppress(ConnectionError):
                reporter.add(incomplete(f"{kernel} was still running when the program ended"))
                reporter.send(is_done=True, is_last=True)
            os._exit(0)


if __name__ == "__main__":
    main()

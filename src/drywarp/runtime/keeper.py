"""The program's parent. It passes on signals, and outlives drywarp if need be, to leave nothing behind."""

import contextlib
import os
import select
import shutil
import signal
import socket
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Final, NamedTuple

import msgspec

from drywarp.runtime.native.build import FORWARD
from drywarp.system.supervisor import adopt_orphans, descendants, end_descendants, reap

PASSED_ON: Final = (
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
)
_GRACE_SECONDS: Final = 3.0  # for the program to learn that the emulator is gone, and end by itself
_STRAGGLER_SECONDS: Final = 1.0  # for what the program started to end by itself, once the program has
_FROM_THE_TERMINAL: Final = 0x80  # SI_KERNEL


class Straggler(NamedTuple):
    """A process that outlived the program, and was ended."""

    name: str
    has_runtime: bool


class Ending(NamedTuple):
    code: int | str  # the program's exit code, or minus its signal; or else why there is none
    stragglers: tuple[Straggler, ...] = ()


class Keeper:
    """`start` runs in a child of fork, and gives the program's id. The caller must have blocked `PASSED_ON`."""

    def __init__(self, start: Callable[[], int], folder: Path) -> None:
        self.channel, theirs = socket.socketpair()
        self._process = os.fork()
        if not self._process:
            try:
                self.channel.close()
                theirs.sendall(msgspec.json.encode(_keep(theirs, start, folder)) + b"\n")
            finally:
                os._exit(0)
        theirs.close()

    def pass_on_signals(self) -> None:
        """Never returns. What a terminal sends has reached the program already."""
        while True:
            received = signal.sigwaitinfo(PASSED_ON)
            if received.si_code != _FROM_THE_TERMINAL or received.si_signo == signal.SIGHUP:
                with contextlib.suppress(OSError):
                    self.channel.send(bytes([received.si_signo]))

    def wait(self) -> Ending:
        reply = ""
        with self.channel.makefile(encoding="utf-8") as replies, contextlib.suppress(ConnectionError):
            reply = replies.readline().strip()
        os.waitpid(self._process, 0)
        if not reply:
            return Ending("the process that watched it was killed")
        return msgspec.json.decode(reply, type=Ending)


def _keep(channel: socket.socket, start: Callable[[], int], folder: Path) -> Ending:
    adopt_orphans()
    wakeups, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    try:
        program = start()
    except OSError as error:
        return Ending(error.strerror or str(error))
    os.setpgid(0, 0)  # out of reach of a kill of drywarp's group
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD, signal.SIGTERM])
    try:
        code = _await(program, channel, wakeups)
        return Ending(code, () if code else tuple(_stragglers()))
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        end_descendants(program)


def _await(program: int, channel: socket.socket, wakeups: int) -> int:
    deadline = None
    while (status := reap()[0].get(program)) is None:
        if deadline and time.monotonic() > deadline:
            return -signal.SIGTERM
        watched = [wakeups] if deadline else [wakeups, channel.fileno()]
        ready, _, _ = select.select(watched, [], [], deadline and 0.1)
        if wakeups in ready and signal.SIGTERM in os.read(wakeups, 4096):
            return -signal.SIGTERM  # the whole tree is being ended, and SIGKILL may follow soon
        if channel.fileno() in ready:
            for number in (numbers := channel.recv(64)):
                os.kill(program, number)
            deadline = None if numbers else time.monotonic() + _GRACE_SECONDS
    return os.waitstatus_to_exitcode(status)


def _stragglers() -> Iterator[Straggler]:
    deadline = time.monotonic() + _STRAGGLER_SECONDS
    while reap()[1] and time.monotonic() < deadline:
        time.sleep(0.01)
    for process in descendants():
        folder = Path(f"/proc/{process}")
        with contextlib.suppress(OSError):
            name = (folder / "comm").read_text(encoding="utf-8", errors="replace").strip()
            yield Straggler(name, FORWARD.encode() in (folder / "maps").read_bytes())

"""The program's parent. It passes on signals, and outlives drywarp if need be, to leave nothing behind."""

import contextlib
import os
import select
import shutil
import signal
import socket
import time
from collections.abc import Callable
from pathlib import Path
from typing import Final

from drywarp.system.supervisor import adopt_orphans, end_descendants, reap

PASSED_ON: Final = (
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
)
_GRACE_SECONDS: Final = 3.0  # for the program to learn that the emulator is gone, and end by itself
_FROM_THE_TERMINAL: Final = 0x80  # SI_KERNEL


class Keeper:
    """`start` runs in a child of fork, and gives the program's id. The caller must have blocked `PASSED_ON`."""

    def __init__(self, start: Callable[[], int], folder: Path) -> None:
        self.channel, theirs = socket.socketpair()
        self._process = os.fork()
        if not self._process:
            try:
                self.channel.close()
                theirs.sendall(f"{_keep(theirs, start, folder)}\n".encode())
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

    def wait(self) -> int | str:
        """The program's exit code, or minus its signal; or else why there is none."""
        reply = ""
        with self.channel.makefile(encoding="utf-8") as replies, contextlib.suppress(ConnectionError):
            reply = replies.readline().strip()
        os.waitpid(self._process, 0)
        return (
            int(reply) if reply.lstrip("-").isdecimal() else reply or "the process that watched it was killed"
        )


def _keep(channel: socket.socket, start: Callable[[], int], folder: Path) -> int | str:
    adopt_orphans()
    wakeups, wake = os.pipe2(os.O_NONBLOCK | os.O_CLOEXEC)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    try:
        program = start()
    except OSError as error:
        return error.strerror or str(error)
    os.setpgid(0, 0)  # out of reach of a kill of drywarp's group
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGCHLD, signal.SIGTERM])
    try:
        return _await(program, channel, wakeups)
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

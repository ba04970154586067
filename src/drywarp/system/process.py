"""Runs a command within limits of time and output, and leaves nothing of it running."""

import marshal
import os
import select
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import IO, Final

import msgspec

from drywarp.system.errors import MissingToolError

MOST_OUTPUT: Final = 2 << 30
_SUPERVISOR: Final = str(Path(__file__).with_name("supervisor.py"))
_POLL_SECONDS: Final = 0.1
_CHUNK: Final = 1 << 16


class Limit(StrEnum):
    TIME = "time"
    OUTPUT = "output"


class Ended(msgspec.Struct, frozen=True):
    code: int  # as a shell gives it: 128 + N for signal N
    limit: Limit | None = None  # the one that ended it


class CancelledError(Exception):
    """The run that this command was part of is being stopped."""


def find_program(name: str, env: Mapping[str, str], cwd: Path) -> str | None:
    return shutil.which(str(cwd / name) if "/" in name else name, path=env.get("PATH", os.defpath))


def run(
    arguments: Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    seconds: float,
    on_output: Callable[[bytes], object],
    cancel: threading.Event | None = None,
    most_output: int = MOST_OUTPUT,
) -> Ended:
    """Standard output and standard error go to `on_output` in the order they were written."""
    program = find_program(arguments[0], env, cwd)
    if program is None:
        raise MissingToolError(f"{arguments[0]} is not installed", hint="install it, or put it on PATH")
    supervisor = subprocess.Popen(
        [sys.executable, "-I", "-S", _SUPERVISOR],
        cwd=cwd,
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,  # Ctrl-C reaches only drywarp, which then stops things in order
    )
    assert supervisor.stdin
    assert supervisor.stdout
    with supervisor:
        try:
            with suppress(BrokenPipeError):
                supervisor.stdin.write(marshal.dumps(([program, *arguments[1:]], dict(env))))
            limit = _relay(supervisor, supervisor.stdout, on_output, seconds, most_output, cancel)
        finally:
            supervisor.stdin.close()  # tells it to end whatever still runs
    return Ended(supervisor.returncode, limit)


def capture(
    arguments: Sequence[str], *, cwd: Path, env: Mapping[str, str], seconds: float = 60
) -> str | None:
    """The output of a quick query, or None if it failed."""
    chunks: list[bytes] = []
    ended = run(arguments, cwd=cwd, env=env, seconds=seconds, on_output=chunks.append)
    return os.fsdecode(b"".join(chunks)) if ended == Ended(0) else None


def _relay(
    supervisor: subprocess.Popen[bytes],
    output: IO[bytes],
    on_output: Callable[[bytes], object],
    seconds: float,
    most_output: int,
    cancel: threading.Event | None,
) -> Limit | None:
    deadline, total = time.monotonic() + seconds, 0
    poller = select.poll()
    poller.register(output, select.POLLIN)
    while True:
        if cancel and cancel.is_set():
            raise CancelledError
        if time.monotonic() > deadline:
            return Limit.TIME
        if total > most_output:
            return Limit.OUTPUT
        ended = supervisor.poll() is not None  # then only a process that it could not end holds the pipe
        if not poller.poll(0 if ended else _POLL_SECONDS * 1000):
            if ended:
                return None
        elif chunk := output.read(_CHUNK):
            total += len(chunk)
            on_output(chunk)
        else:
            return None

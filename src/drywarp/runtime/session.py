"""Runs a program with the stand-ins in front of it, and serves it until it and all that it started have ended."""

import contextlib
import os
import selectors
import shutil
import signal
import socket
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Final

from drywarp.results.outcome import Coverage, Outcome, incomplete
from drywarp.runtime.keeper import PASSED_ON, Ending, Keeper, Straggler
from drywarp.runtime.native.build import REDIRECT
from drywarp.runtime.native.find import stand_ins
from drywarp.runtime.pool import Pool
from drywarp.runtime.settings import Settings
from drywarp.system.supervisor import adopt_orphans, end_descendants

_LONGEST_PARENT: Final = 70  # a socket's path has room for 107 bytes
_LOADERS_SIGNS: Final = frozenset(":$")  # which have a meaning in LD_AUDIT
_LAST_NEWS_SECONDS: Final = 30


def serve_program(
    program: str, arguments: Sequence[str], settings: Settings, *, output: int
) -> tuple[Outcome, int | str]:
    """What the emulator saw, and how the program ended, as `Ending.code` gives it. Its output goes to `output`.

    This takes over the process's signals and children, so it is for a command that does nothing else.
    """
    libraries = stand_ins()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, PASSED_ON)
    adopt_orphans()
    with _private_folder() as folder, socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as listener:
        (folder / "lib").symlink_to(libraries)
        listener.bind(str(folder / "socket"))
        listener.listen(socket.SOMAXCONN)

        def start() -> int:
            listener.close()  # or a program would wait for ever on an emulator that is gone
            return os.posix_spawn(
                program,
                list(arguments),
                _environment(folder),
                file_actions=[(os.POSIX_SPAWN_DUP2, output, 1)] if output != 1 else [],
                setsigmask=mask,
                setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # Python ignores these
            )

        keeper = Keeper(start, folder)
        threading.Thread(target=keeper.pass_on_signals, daemon=True).start()
        try:
            return _serve(listener, keeper, settings)
        finally:
            end_descendants(os.getpid())


def _serve(listener: socket.socket, keeper: Keeper, settings: Settings) -> tuple[Outcome, int | str]:
    endings: list[Ending] = []
    with selectors.DefaultSelector() as selector:
        with contextlib.closing(Pool(settings, selector)) as pool:
            selector.register(listener, selectors.EVENT_READ, lambda: pool.serve(listener.accept()[0]))
            selector.register(keeper.channel, selectors.EVENT_READ, lambda: endings.append(keeper.wait()))
            while not endings:
                # Workers first: one whose process has just ended can take the next connection.
                for key, _ in sorted(selector.select(), key=lambda event: event[0].fileobj is listener):
                    key.data()
            selector.unregister(keeper.channel)
            code, stragglers = endings[0]
            deadline = time.monotonic() + (_LAST_NEWS_SECONDS if isinstance(code, int) else 0)
            while pool.is_busy and time.monotonic() < deadline:
                for key, _ in selector.select(1):
                    key.data()
        for straggler in stragglers:
            pool.tally.add(_cut_short(straggler))
        return pool.tally.outcome(), code


def _cut_short(straggler: Straggler) -> Outcome:
    """One with a runtime may have had more to launch. Any other is most likely a daemon."""
    reason = f"{straggler.name} outlived the program and was ended"
    if straggler.has_runtime:
        return incomplete(f"{reason} while it used the GPU: have the program wait for it")
    return Outcome(coverage=Coverage(excused=(reason,)))


@contextlib.contextmanager
def _private_folder() -> Iterator[Path]:
    parent = tempfile.gettempdir()
    is_fit = len(os.fsencode(parent)) <= _LONGEST_PARENT and _LOADERS_SIGNS.isdisjoint(parent)
    folder = Path(tempfile.mkdtemp(prefix="drywarp-run-", dir=parent if is_fit else "/tmp"))
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _environment(folder: Path) -> dict[str, str]:
    others = [
        each for each in os.environ.get("LD_AUDIT", "").split(":") if each and Path(each).name != REDIRECT
    ]
    auditors = ":".join([str(folder / "lib" / REDIRECT), *others])
    return {**os.environ, "DRYWARP_RUN": str(folder), "LD_AUDIT": auditors}

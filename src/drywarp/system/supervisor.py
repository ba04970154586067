"""Runs one command, and leaves none of its descendants behind. `system.process` starts this as a script.

Killing a process group misses a daemon that called setsid. As a subreaper (prctl(2)), this process adopts
every orphan, so all that the command started stays below it. It ends them when the command exits, or when
its standard input closes, which also happens if drywarp is killed outright.

It runs once for each command, so it imports as little as it can, and nothing from drywarp.
"""

import ctypes
import marshal
import os
import select
import signal
import sys
import time

_PR_SET_CHILD_SUBREAPER = 36
_GRACE_SECONDS = 2.0  # for make and Ninja to delete half-written outputs
_CANNOT_EXECUTE = 126


def main() -> int:
    arguments, environment = marshal.load(sys.stdin.buffer)
    adopt_orphans()
    signals, wake = os.pipe()
    os.set_blocking(wake, False)
    signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
    for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: None)
    try:
        command = os.posix_spawn(
            arguments[0],
            arguments,
            environment,
            file_actions=[(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)],
            setpgroup=0,
            setsigdef=(
                signal.SIGPIPE,
                signal.SIGXFSZ,
            ),  # Python ignores these, and a child would inherit that
        )
    except OSError as error:
        print(f"{arguments[0]}: {error.strerror}")
        return _CANNOT_EXECUTE
    code = _wait(command, signals)
    end_descendants(command)
    return code if code >= 0 else 128 - code


def adopt_orphans() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def _wait(command: int, signals: int) -> int:
    while True:
        ready, _, _ = select.select([0, signals], [], [])
        if 0 in ready or set(os.read(signals, 4096)) != {signal.SIGCHLD}:
            return -signal.SIGTERM
        if (status := reap()[0].get(command)) is not None:
            return os.waitstatus_to_exitcode(status)


def reap() -> tuple[dict[int, int], bool]:
    """The statuses of the children that have ended, and whether any is left."""
    ended = {}
    try:
        while (child := os.waitpid(-1, os.WNOHANG))[0]:
            ended[child[0]] = child[1]
    except ChildProcessError:
        return ended, False
    return ended, True


def end_descendants(group: int) -> None:
    started, asked = time.monotonic(), set()
    while reap()[1] and (waited := time.monotonic() - started) < 3 * _GRACE_SECONDS:
        for process in descendants() or [-group]:
            if waited > _GRACE_SECONDS or process not in asked:
                asked.add(process)
                try:
                    os.kill(process, signal.SIGKILL if waited > _GRACE_SECONDS else signal.SIGTERM)
                except OSError:
                    continue  # it has just ended, or it runs as another user
        time.sleep(0.01)


def descendants() -> list[int]:
    children: dict[int, list[int]] = {}
    for name in filter(str.isdigit, os.listdir("/proc") if sys.platform == "linux" else ()):  # noqa: PTH208
        try:
            with open(f"/proc/{name}/stat", "rb") as file:  # noqa: PTH123
                children.setdefault(int(file.read().rpartition(b")")[2].split()[1]), []).append(int(name))
        except (OSError, IndexError):
            continue
    found = [os.getpid()]
    for process in found:
        found += children.pop(process, ())
    return found[1:]


if __name__ == "__main__":
    sys.exit(main())

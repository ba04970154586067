"""Strikes drywarp just before its nth write, with a signal or a disk that is full from then on.

It needs only the standard library, so that any Python can load it as it starts.
"""

import contextlib
import os
import resource
import signal
import sys

_GIT_READERS = {"rev-list", "rev-parse", "ls-tree", "ls-files", "diff-tree", "diff-index", "merge-base"}


def is_write(event, arguments):
    """Whether an audit event is a write, or the start of a program that may write."""
    if event == "open":
        is_file = not isinstance(arguments[0], int) and arguments[0] != os.devnull
        return is_file and arguments[2] & (os.O_WRONLY | os.O_RDWR)
    if event == "subprocess.Popen":
        return _GIT_READERS.isdisjoint(map(str, arguments[1][1:2]))
    if event == "os.mkdir":
        return not os.path.exists(arguments[0])  # noqa: PTH110
    return event in ("os.rename", "os.remove", "os.chmod")


def strike_at(nth, strike, tally, matching=""):
    """The file `tally` grows by a byte for each write, so that several processes can share the count."""
    descriptor = os.open(tally, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    inode = os.fstat(descriptor).st_ino

    def watch(event, details):
        if is_write(event, details) and matching in str(details):
            with contextlib.suppress(OSError):  # the limit on size holds for the tally too
                is_open = os.fstat(descriptor).st_ino == inode
                if is_open and os.write(descriptor, b".") and os.lseek(descriptor, 0, os.SEEK_CUR) == nth:
                    strike()

    sys.addaudithook(watch)


def kill():
    os.kill(os.getpid(), signal.SIGKILL)


def interrupt(group=0):
    """As a terminal does."""
    os.killpg(group, signal.SIGINT)


def limit_files(size):
    """No file grows past this size, here or in a program that starts from now on."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))


def fill(path, room):
    """Takes up all of a small file system, except for `room` bytes."""
    status = os.statvfs(os.path.dirname(path))  # noqa: PTH120
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT)
    os.posix_fallocate(descriptor, 0, max(status.f_bavail * status.f_frsize - room, 1))
    os.close(descriptor)


def in_a_child(work):
    """The exit code of `work` in a fork that leads a process group, or minus the signal that ended it."""
    if process := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(process, 0)[1])
    code = 99
    try:
        os.setpgid(0, 0)
        signal.signal(signal.SIGINT, signal.default_int_handler)
        code = work()
    except BaseException:
        sys.__excepthook__(*sys.exc_info())
    finally:
        os._exit(code)


def processes_with(text):
    """Those whose environment holds this text."""
    found = []
    for name in filter(str.isdigit, os.listdir("/proc")):  # noqa: PTH208
        with contextlib.suppress(OSError), open(f"/proc/{name}/environ", "rb") as file:  # noqa: PTH123
            found += [int(name)] if os.fsencode(text) in file.read() else []
    return found

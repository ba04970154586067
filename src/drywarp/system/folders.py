"""Empties folders, and keeps git or a second run out of one."""

import fcntl
import os
import shutil
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from drywarp.system.files import write_atomically
from drywarp.system.process import CancelledError


def remove_tree(path: Path) -> None:
    """Removes a file or a folder, even one that a build made read-only. It follows no link."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        path.chmod(0o700)
        for folder, subfolders, _ in os.walk(path):
            for subfolder in (Path(folder, name) for name in subfolders):
                if not subfolder.is_symlink():
                    subfolder.chmod(0o700)
        shutil.rmtree(path)


def keep_out_of_git(folder: Path) -> None:
    """Makes the folder if need be, and has it ignore itself."""
    if not (ignore := folder / ".gitignore").exists():
        write_atomically(ignore, b"*\n")


@contextmanager
def exclusive(
    lock: Path, cancel: threading.Event | None = None, on_wait: Callable[[], object] | None = None
) -> Iterator[None]:
    """The kernel drops the lock with its holder. Importing filelock would cost a fifth of an idle check."""
    lock.parent.mkdir(parents=True, exist_ok=True)
    with lock.open("a") as file:
        while True:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if cancel and cancel.is_set():
                    raise CancelledError from None
                if on_wait:
                    on_wait()
                    on_wait = None
                time.sleep(0.1)
        yield


def from_here(path: Path) -> Path:
    """As reports show a path: relative to the working folder if it lies below that."""
    here = Path.cwd()
    return path.relative_to(here) if path.is_relative_to(here) else path

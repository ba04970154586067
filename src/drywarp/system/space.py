"""Notices a full disk. A program that meets one may well exit with 0, and leave a file cut short."""

import errno
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Final

from drywarp.system.errors import DrywarpError

_COMPLAINTS: Final = (
    *("No space left on device", "Disk quota exceeded", "Out of diskspace"),
    *("File size limit exceeded", "File too large"),  # under `ulimit -f`
)
_NEARLY_FULL: Final = 1 << 20


class SpaceWatch:
    """Remembers any sign that a write may have failed."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders = folders
        self.ran_short = False

    def read(self, output: str) -> None:
        self.ran_short = self.ran_short or lacks_space(output)

    def look(self) -> None:
        self.ran_short = self.ran_short or any(_room(folder) < _NEARLY_FULL for folder in self._folders)


def lacks_space(output: str) -> bool:
    return any(complaint in output for complaint in _COMPLAINTS)


def require_room(folder: Path) -> None:
    if not _room(folder):
        raise DrywarpError(
            f"cannot write in {folder}: {os.strerror(errno.ENOSPC)}", hint="free some space, and run it again"
        )


def cut_short(path: Path) -> DrywarpError:
    """For a file that a tool wrote, and that does not end as it should."""
    return DrywarpError(f"{path} is cut short, as by a full disk", hint="free some space, and run it again")


def _room(folder: Path) -> float:
    """In bytes. Some file systems count neither their blocks nor their files."""
    try:
        status = os.statvfs(folder)
    except OSError:
        return float("inf")
    if not status.f_blocks or status.f_flag & os.ST_RDONLY:
        return float("inf")
    if status.f_files and not status.f_ffree:
        return 0
    return (status.f_bavail if os.geteuid() else status.f_bfree) * status.f_frsize

"""Where the user's caches are, also for a user whose home is read-only."""

import fcntl
import functools
import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Final

OVERRIDE: Final = "DRYWARP_CACHE"  # for compiled code only
IN_USE_LOCK: Final = "in-use.lock"


def user_cache() -> Path:
    import platformdirs

    return platformdirs.user_cache_path("drywarp").absolute()


def code_cache() -> Path:
    return Path(os.environ.get(OVERRIDE) or user_cache())


def private_home() -> Path:
    """Stands in for ~/.cache. Use it only if it `is_private`."""
    return Path(tempfile.gettempdir(), f"drywarp-cache-{os.geteuid()}")


def is_private(folder: Path) -> bool:
    """Caches hold code that is run, and anyone can make a folder or a link of any name in /tmp."""
    try:
        status = folder.lstat()
    except OSError:
        return False
    return stat.S_ISDIR(status.st_mode) and status.st_uid == os.geteuid() and not status.st_mode & 0o077


def spare_home() -> Path:
    """The private home, made if need be. If someone else has taken its name, one for this process alone."""
    with suppress(OSError):
        private_home().mkdir(mode=0o700)
    return private_home() if is_private(private_home()) else Path(_temporary_home().name)


@functools.cache
def _temporary_home() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="drywarp-cache-", ignore_cleanup_errors=True)


def can_write(folder: Path) -> bool:
    """Whether files can be put there, once it is made."""
    nearest = next((each for each in (folder, *folder.parents) if os.path.lexists(each)), folder)
    return os.access(nearest, os.W_OK | os.X_OK) and nearest.is_dir()


def writable(cache: Path, name: str) -> Path:
    """The folder `name` in that cache, or else in the spare one."""
    return cache / name if can_write(cache / name) else spare_home() / "drywarp" / name


def spare_variables() -> dict[str, str]:
    """ccache and Triton stop at a cache that they cannot write."""
    if can_write(user_cache().parent):
        return {}
    home = spare_home()
    return {"XDG_CACHE_HOME": str(home), "TRITON_HOME": os.environ.get("TRITON_HOME") or str(home)}


@contextmanager
def in_use() -> Iterator[None]:
    """Keeps `drywarp clean` away from the user's caches. Any number of processes can be inside at once."""
    with ExitStack() as stack:
        with suppress(OSError):  # then there is nothing that could be freed either
            folder = writable(user_cache(), "")
            folder.mkdir(parents=True, exist_ok=True)
            fcntl.flock(stack.enter_context((folder / IN_USE_LOCK).open("a+")), fcntl.LOCK_SH)
        yield

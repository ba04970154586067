"""Changes the lock, the patches and the mirror together.

The journal holds all the new contents and is written in one step. Before that nothing has changed; after
it, whichever run comes next finishes the job.
"""

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final

import msgspec

from drywarp.manifest.records import Manifest
from drywarp.sources.exclusive import exclusive
from drywarp.sources.folder import Writes
from drywarp.system.errors import DrywarpError
from drywarp.system.files import write_atomically
from drywarp.system.folders import keep_out_of_git
from drywarp.system.stored import Stored, load, save

_JOURNAL: Final = "journal"


class _Write(msgspec.Struct, frozen=True):
    path: str  # from the manifest's folder
    before: bytes | None
    after: bytes | None


class _Journal(Stored, frozen=True, kw_only=True):
    writes: tuple[_Write, ...]


@contextmanager
def consistent_files(manifest: Manifest) -> Iterator[None]:
    """Inside this, the files hold no half of any change, and no other drywarp writes them."""
    with exclusive(manifest.state / "locks" / "pins"):
        keep_out_of_git(manifest.state)
        if journal := load(manifest.state / _JOURNAL, _Journal):
            _finish(manifest, journal)
        yield


def write_together(manifest: Manifest, writes: Writes) -> list[Path]:
    """Returns the files that changed. Call it inside `consistent_files`."""
    changes = {path: data for path, data in writes.items() if content(path) != data}
    if changes:
        rows = (_Write(os.path.relpath(p, manifest.root), content(p), data) for p, data in changes.items())
        journal = _Journal(writes=tuple(rows))
        save(manifest.state / _JOURNAL, journal)
        _finish(manifest, journal)
    return list(changes)


def content(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _finish(manifest: Manifest, journal: _Journal) -> None:
    for write in journal.writes:
        if content(manifest.root / write.path) not in (write.before, write.after):
            raise DrywarpError(
                f"an earlier run was stopped while it wrote {write.path}, and that file has changed since",
                hint=f"undo that; or restore the lock and patches, and delete {manifest.state / _JOURNAL}",
            )
    for write in journal.writes:
        path = manifest.root / write.path
        for draft in path.parent.glob(f".{glob.escape(path.name)}.*.tmp"):
            draft.unlink()
        if write.after is None:
            path.unlink(missing_ok=True)
        elif content(path) != write.after:
            write_atomically(path, write.after)
    (manifest.state / _JOURNAL).unlink()

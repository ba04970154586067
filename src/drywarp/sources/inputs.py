"""All that decides what a patched tree holds. It is read without git, so that an idle sync is quick."""

import hashlib
import os
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from drywarp.manifest.records import STATE_FOLDER
from drywarp.sources.patch import Patch
from drywarp.system.errors import DrywarpError


class File(NamedTuple):
    mode: str  # as git spells it
    data: bytes


class Inputs(msgspec.Struct, frozen=True, kw_only=True):
    commit: str
    patches: tuple[Patch, ...] = ()
    overlay: Mapping[str, File] = {}
    submodules: bool = False

    @property
    def digest(self) -> str:
        overlay = (part for path, file in sorted(self.overlay.items()) for part in (path, *file))
        return digest_of([stack_digest(self.commit, self.patches), str(self.submodules), *overlay])

    def at(self, commit: str, patches: Sequence[Patch]) -> "Inputs":
        return msgspec.structs.replace(self, commit=commit, patches=tuple(patches))


def stack_digest(commit: str, patches: Sequence[Patch]) -> str:
    return digest_of([commit, *(part for p in patches for part in (p.name, str(p.strip), p.data))])


def digest_of(parts: Iterable[str | bytes]) -> str:
    digest = hashlib.blake2b(digest_size=16)
    for data in map(os.fsencode, parts):
        digest.update(b"%d:%b" % (len(data), data))
    return digest.hexdigest()


def read_file(path: Path) -> File | None:
    """A regular file or a symbolic link, as git would store it."""
    try:
        mode = path.lstat().st_mode
    except (FileNotFoundError, NotADirectoryError):
        return None
    if stat.S_ISLNK(mode):
        return File("120000", os.fsencode(path.readlink()))
    if stat.S_ISREG(mode):
        return File("100755" if mode & stat.S_IXUSR else "100644", path.read_bytes())
    return None


def read_overlay(folder: Path) -> dict[str, File]:
    if not folder.is_dir():
        raise DrywarpError(f"there is no overlay folder {folder}", hint="create it, or mend `overlay`")
    files = {path.relative_to(folder).as_posix(): read_file(path) for path in walk(folder)}
    return {name: file for name, file in files.items() if file}


def walk(folder: Path) -> Iterator[Path]:
    """Every file and link below a folder, in a fixed order, less git's and drywarp's own."""
    with os.scandir(folder) as listing:
        entries = sorted(listing, key=lambda entry: entry.name)
    for entry in entries:
        if entry.name in (".git", STATE_FOLDER):
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from walk(Path(entry))
        else:
            yield Path(entry)

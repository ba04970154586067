"""Finds libraries as the dynamic loader would (ld.so(8)), without running the loader or the binary."""

import functools
import os
import platform
import posixpath
import re
import shutil
import subprocess
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Final, NamedTuple

from drywarp.binary import elf
from drywarp.binary.dynamic import Linkage, read_linkage
from drywarp.binary.elf import Elf
from drywarp.binary.items import Place
from drywarp.binary.region import CorruptError, Region

_DEFAULT_FOLDERS: Final = ("/lib64", "/usr/lib64", "/lib", "/usr/lib")
# Each distribution builds its loader with one of these.
_TOKENS: Final = {
    "LIB": ("lib", "lib64", f"lib/{platform.machine()}-linux-gnu"),
    "PLATFORM": (platform.machine(),),
}
_WHEEL: Final = "<wheel>"  # stands for the folder that a wheel is installed into


class Unresolved(NamedTuple):
    library: str
    needed_by: str | None  # another library, or None for the binary itself


class Loader:
    def __init__(self, library_paths: Sequence[Path]) -> None:
        self._library_path = [*map(str, library_paths), *os.environ.get("LD_LIBRARY_PATH", "").split(":")]
        self._linkage_of = functools.cache(_linkage_of)

    def unresolved(self, place: Place, linkage: Linkage) -> Iterator[Unresolved]:
        """Breadth first, as the loader goes: a name that is already loaded is not looked for again."""
        own_path = f"{_WHEEL}/{place.member}"
        if place.path:  # a program's $ORIGIN is where its file really is; a library's, where it was found
            own_path = str(place.path.resolve() if linkage.is_program else place.path.absolute())
        seen = {linkage.soname}
        pending: deque[tuple[str | None, str, Linkage, list[str]]] = deque([(None, own_path, linkage, [])])
        while pending:
            name, path, current, inherited = pending.popleft()
            # RPATH also serves the libraries further down; RUNPATH does not, and switches RPATH off.
            rpath = inherited if current.runpath else [*_expanded(current.rpath, path), *inherited]
            folders = [
                *([] if current.runpath else rpath),
                *self._library_path,
                *_expanded(current.runpath, path),
            ]
            for library in current.needed:
                if library in seen:
                    continue
                seen.add(library)
                for candidate in _candidates(library, path, folders):
                    if posixpath.normpath(candidate).removeprefix(f"{_WHEEL}/") in place.libraries:
                        break  # it is audited as a member of its own
                    if (found := self._linkage_of(candidate)) and found.machine == linkage.machine:
                        pending.append((library, candidate, found, rpath))
                        break
                else:
                    yield Unresolved(library, name)


def _expanded(paths: Sequence[str], binary: str) -> list[str]:
    values = {**_TOKENS, "ORIGIN": (posixpath.dirname(binary),)}
    for token, choices in values.items():
        pattern = re.compile(rf"\${token}\b|\${{{token}}}")
        paths = list(dict.fromkeys(choice.join(pattern.split(path)) for path in paths for choice in choices))
    return list(paths)


def _candidates(library: str, binary: str, folders: Sequence[str]) -> Iterator[str]:
    if "/" in library:
        yield from _expanded([library], binary)
        return
    yield from (f"{folder}/{library}" for folder in folders if folder)
    yield from _cached_libraries().get(library, ())
    yield from (f"{folder}/{library}" for folder in _DEFAULT_FOLDERS)


def _linkage_of(path: str) -> Linkage | None:
    """None unless the loader could load the file."""
    try:
        if not Path(path).is_file():
            return None
        with Path(path).open("rb") as file:
            region = Region.of_file(file)
            return read_linkage(Elf(region)) if region.peek(0, 6) == elf.MAGIC_64_LITTLE else None
    except (OSError, CorruptError):
        return None


@functools.cache
def _cached_libraries() -> dict[str, list[str]]:
    """The content of ld.so.cache."""
    ldconfig = shutil.which("ldconfig", path="/sbin:/usr/sbin") or shutil.which("ldconfig")
    listing = subprocess.run([ldconfig, "-p"], capture_output=True, check=False).stdout if ldconfig else b""
    libraries: dict[str, list[str]] = {}
    for name, path in re.findall(r"^\s+(\S+) \(.*\) => (.+)$", os.fsdecode(listing), re.MULTILINE):
        libraries.setdefault(name, []).append(path)
    return libraries

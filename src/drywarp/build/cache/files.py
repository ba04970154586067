"""The content of a project's files. Times alone would miss a file that changed but looks older."""

import hashlib
import os
import re
import stat
import threading
import time
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Final

from drywarp.manifest.records import STATE_FOLDER
from drywarp.system import stored
from drywarp.system.errors import MissingToolError
from drywarp.system.git import Git, Settings

Files = dict[str, str]  # a digest for each path, relative to the manifest's folder

SOURCE_NAME: Final = re.compile(
    r".*(?:\.(?:c|cc|cpp|cxx|cu|cuh|hip|cl|h|hh|hpp|hxx|inc|inl|s|S|f|f90|F90|rs|go|py|pyx|sh|bash|mk|cmake|bzl|in"
    r"|toml|cfg)|CMakeLists\.txt|[Mm]akefile|BUILD|BUILD\.bazel)"
)
_NEVER_INPUT: Final = frozenset({STATE_FOLDER, ".git", "__pycache__", ".pytest_cache"})
_MARKS_OF_OUTPUT: Final = frozenset({"CACHEDIR.TAG", "pyvenv.cfg", "conda-meta", "CMakeCache.txt"})
_HIDDEN_OR_FETCHED: Final = re.compile(r"(?:^|/)(?:\.[^/]*|node_modules)/")
_CLOCK_GRAIN_NS: Final = 2_000_000_000  # within this, a file can change again and keep its times


class _Index(stored.Stored, frozen=True, kw_only=True):
    digests: dict[str, tuple[str, str]]  # by path: the file's stamp, and its digest at that stamp
    by_products: Files
    reports: frozenset[str] = frozenset()  # what earlier commands were told to write


class FileIndex:
    """Reads a file again only if its stamp has changed. Nobody can set the stamp's ctime."""

    def __init__(self, root: Path, left_out: Collection[Path]) -> None:
        self._root, self._path = root, root / STATE_FOLDER / "cache" / "files.json"
        self._stored = stored.load_cached(self._path, _Index) or _Index(digests={}, by_products={})
        self._left_out = self._stored.reports | {os.path.relpath(path, root) for path in left_out}
        self._seen: dict[str, tuple[str, str]] = {}
        self._before: dict[Path, Files] = {}
        self._ignored: set[str] = set()
        self._lock = threading.Lock()
        self._streams = {(each.st_dev, each.st_ino) for each in _output_streams()}  # as in `check > report`

    def inputs(self, folder: Path) -> Files:
        """The folder as it was when first asked, so an edit during the build counts the next time."""
        with self._lock:
            if folder not in self._before:
                self._before[folder] = self._snapshot(folder)
        by_products = self._stored.by_products
        return {path: each for path, each in self._before[folder].items() if by_products.get(path) != each}

    def input(self, path: str) -> Files:
        """One file, without a look at the rest of its folder."""
        return {path: digest} if (digest := self._digest(path)) else {}

    def close(self, *, steps_ran: bool) -> None:
        """Notes what the steps left in the tree, such as objects, so that it does not cause a rebuild."""
        by_products = dict(self._stored.by_products)
        for folder, before in self._before.items() if steps_ran else ():
            for path, after in self._snapshot(folder).items():
                made = path not in before or before[path] == self._stored.by_products.get(path)
                # The user may have saved a source meanwhile, but hardly a new one that git ignores.
                if made and (path in self._ignored or not SOURCE_NAME.fullmatch(path)):
                    by_products[path] = after
        reports = frozenset(path for path in self._left_out if not SOURCE_NAME.fullmatch(path))
        index = _Index(digests=self._seen, by_products=by_products, reports=reports)
        if index != self._stored and self._before:
            stored.save(self._path, index)

    def _snapshot(self, folder: Path) -> Files:
        prefix = "" if folder == self._root else os.path.relpath(folder, self._root) + "/"
        ignored = [prefix + name for name in _ignored_sources(folder)]
        self._ignored.update(ignored)
        paths = [*(prefix + name for name in _listing(folder, {folder.resolve()})), *ignored]
        digests = ((path, self._digest(path)) for path in paths if path not in self._left_out)
        return {path: digest for path, digest in digests if digest}

    def _digest(self, path: str) -> str | None:
        full = f"{self._root}/{path}"
        try:
            status = os.stat(full)  # noqa: PTH116, a Path for each of 100,000 files is slow
            if not stat.S_ISREG(status.st_mode) or (status.st_dev, status.st_ino) in self._streams:
                return None
            stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
            known = self._seen.get(path) or self._stored.digests.get(path)
            if known and known[0] == stamp:
                self._seen[path] = known
                return known[1]
            settled = time.time_ns() - status.st_ctime_ns > _CLOCK_GRAIN_NS
            with Path(full).open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()[:24]
        except OSError:  # deleted or unreadable, and so no input
            return None
        digest += "x" if status.st_mode & stat.S_IXUSR else ""
        if settled:
            self._seen[path] = (stamp, digest)
        return digest


def _output_streams() -> Iterator[os.stat_result]:
    for descriptor in (1, 2):
        try:
            yield os.fstat(descriptor)
        except OSError:
            continue


def _listing(folder: Path, visited: set[Path]) -> Iterator[str]:
    """What git does not ignore, or with no repository, all that is not plainly some tool's output."""
    tracked = _known_to_git(folder)
    for name in walk(folder) if tracked is None else tracked:
        if not _NEVER_INPUT.isdisjoint(name.split("/")):
            continue
        if not os.path.isdir(f"{folder}/{name}"):  # noqa: PTH112
            yield name
        elif (inner := (folder / name).resolve()) not in visited and not name.startswith("bazel-"):
            visited.add(inner)  # a submodule, a nested repository, or a link to a folder
            if (
                not folder.resolve().is_relative_to(inner)
                and STATE_FOLDER not in inner.parts[len(folder.parts) :]
            ):
                yield from (f"{name.rstrip('/')}/{each}" for each in _listing(folder / name, visited))


def _known_to_git(folder: Path) -> list[str] | None:
    git = Git(folder=folder, settings=Settings.ALL)
    try:
        listed = git.attempt("ls-files", "-z", "--cached", "--others", "--exclude-standard")
        # A repository may ignore the whole folder, as one in a home folder does, and then knows nothing.
        if listed.returncode or not git.attempt("check-ignore", "--quiet", "--no-index", ".").returncode:
            return None
    except MissingToolError:
        return None
    names = os.fsdecode(listed.stdout).split("\0")[:-1]
    return names if names and names != ["./"] else None


def _ignored_sources(folder: Path) -> Iterator[str]:
    """Such as a local config.h, or a vendored tree. The rest of what git ignores is taken for output."""
    arguments = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    try:
        listed = Git(folder=folder, settings=Settings.ALL).attempt(*arguments)
    except MissingToolError:
        return
    for entry in os.fsdecode(listed.stdout).split("\0")[:-1]:
        if _HIDDEN_OR_FETCHED.search(entry):  # also "./": then `_listing` walks the whole folder
            continue
        names = (
            (entry + name for name in walk(folder / entry, below=True)) if entry.endswith("/") else [entry]
        )
        yield from filter(SOURCE_NAME.fullmatch, names)


def walk(folder: Path, *, below: bool = False) -> Iterator[str]:
    """Files and links. With `below`, the folder is inside a project, and may itself be a tool's output."""
    for parent, subfolders, files in os.walk(folder):
        if (below or parent != str(folder)) and not _MARKS_OF_OUTPUT.isdisjoint([*files, *subfolders]):
            subfolders.clear()
            continue
        subfolders[:] = [name for name in subfolders if name not in _NEVER_INPUT]
        links = [name for name in subfolders if Path(parent, name).is_symlink()]
        prefix = f"{parent}/"[len(f"{folder}/") :]
        yield from (prefix + name for name in (*files, *links))

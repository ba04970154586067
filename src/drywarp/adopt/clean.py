"""Finds the caches, and frees those that nothing is using and nobody's work depends on.

Only what has a name that drywarp gives is touched, so a cache folder may hold other things. No link is followed.
"""

import fcntl
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, suppress
from enum import StrEnum
from pathlib import Path
from typing import Final

import msgspec
from msgspec.structs import replace

from drywarp.manifest.records import STATE_FOLDER
from drywarp.sources.tree import Tree
from drywarp.system import caches
from drywarp.system.errors import DrywarpError
from drywarp.system.folders import remove_tree

PACKAGE: Final = Path(__file__).parent.parent
_HEX: Final = "[0-9a-f]"
_NUMBA_FILE: Final = r"[\w.<>-]+\.nb[ic]"
_MIRROR: Final = rf"{_HEX}{{16}}-[\w.-]*(?<!\.lock)"


class Kind(StrEnum):
    BUILDS = "builds"
    LOGS = "logs"
    EMULATOR = "emulator"
    NUMBA = "numba"
    STAND_INS = "stand-ins"
    BAZEL = "bazel"
    GIT = "git"


class Cache(msgspec.Struct, frozen=True, kw_only=True):
    kind: Kind
    path: Path
    bytes: int
    freed: bool = False
    kept: str | None = None  # why
    blocked: bool = False  # it was to be freed, and could not be


class _Found(msgspec.Struct, frozen=True):
    kind: Kind
    folder: Path
    members: list[Path]


def clean(root: Path, named: Collection[Kind], *, dry_run: bool) -> list[Cache]:
    """With none `named`, every kind but git's."""
    state = root / STATE_FOLDER
    with ExitStack() as locks:
        project_is_busy = not _lock_all(locks, [state / "check.lock", *_entries(state / "locks", ".*")])
        user_is_busy = not _lock_all(locks, (folder / caches.IN_USE_LOCK for folder in _user_folders()))
        results = []
        for found in (each for each in _find(state) if each.members and (not named or each.kind in named)):
            cache = Cache(kind=found.kind, path=found.folder, bytes=sum(map(_size, found.members)))
            if found.kind is Kind.GIT and not named:
                cache = replace(cache, kept="patched trees borrow from it; `drywarp clean git` frees it")
            elif project_is_busy if found.kind in (Kind.BUILDS, Kind.LOGS) else user_is_busy:
                cache = replace(cache, kept="another drywarp is running", blocked=True)
            elif found.kind is Kind.GIT and (tree := _work_that_needs(found.folder, state)):
                cache = replace(cache, kept=f"the work in {os.path.relpath(tree)} builds on it", blocked=True)
            elif not dry_run:
                cache = _free(cache, found.members)
            results.append(cache)
        return results


def _user_folders() -> list[Path]:
    spare = [caches.private_home() / "drywarp"] if caches.is_private(caches.private_home()) else []
    return list(dict.fromkeys([caches.user_cache(), *spare]))


def _find(state: Path) -> Iterator[_Found]:
    records = (
        [each for each in _entries(state / "cache", ".*") if each.name != "git"]
        if not state.is_symlink()
        else []
    )
    yield _Found(Kind.BUILDS, state, [*_entries(state, "build|out|trial"), *records])
    yield _Found(Kind.LOGS, state / "logs", _entries(state, "logs"))
    for folder in dict.fromkeys(map(Path.resolve, [caches.code_cache(), *_user_folders()])):
        code = (
            _files(each, rf"{_HEX}{{32}}(\.lock)?")
            for each in _entries(folder / "emulator", rf"[\w.+-]+-{_HEX}{{8}}")
        )
        yield _Found(Kind.EMULATOR, folder / "emulator", [file for files in code for file in files])
        ours = (
            _entries(folder / "numba", rf"\w+_{_HEX}{{40}}")
            if folder / "numba" != Path(os.environ.get("NUMBA_CACHE_DIR", ""))
            else []
        )
        yield _Found(
            Kind.NUMBA, folder / "numba", [file for each in ours for file in _files(each, _NUMBA_FILE)]
        )
    if os.access(PACKAGE, os.W_OK):
        yield _Found(Kind.NUMBA, PACKAGE, _files(PACKAGE, _NUMBA_FILE))
    for folder in map(Path.resolve, _user_folders()):
        yield _Found(Kind.STAND_INS, folder, _entries(folder, rf"lib-{_HEX}{{16}}"))
        yield _Found(
            Kind.BAZEL,
            folder / "bazel",
            _entries(folder / "bazel", rf"{_HEX}{{16}}(\.(toolchain|warned|query))?"),
        )
        yield from (_Found(Kind.GIT, each, [each]) for each in _entries(folder / "git", _MIRROR))
    if _entries(state, "cache"):
        yield from (_Found(Kind.GIT, each, [each]) for each in _entries(state / "cache" / "git", _MIRROR))


def _entries(folder: Path, pattern: str) -> list[Path]:
    """Neither links, nor anything behind one."""
    if folder.is_symlink() or not folder.is_dir() or not os.access(folder, os.R_OK | os.X_OK):
        return []
    return sorted(
        each for each in folder.iterdir() if re.fullmatch(pattern, each.name) and not each.is_symlink()
    )


def _files(folder: Path, pattern: str) -> list[Path]:
    return [
        Path(place, name)
        for place, _, names in os.walk(folder)
        for name in names
        if re.fullmatch(pattern, name)
    ]


def _size(path: Path) -> int:
    total = 0
    for file in _files(path, "(?s).*") if path.is_dir() and not path.is_symlink() else [path]:
        with suppress(OSError):  # a build may be removing it
            total += file.lstat().st_size
    return total


def _lock_all(locks: ExitStack, files: Iterable[Path]) -> bool:
    """False if another process holds one. They stay held, so that a run which starts now waits."""
    for file in files:
        try:
            fcntl.flock(locks.enter_context(file.open("a")), fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        except OSError:  # there is no such folder, or none that could be emptied
            continue
    return True


def _work_that_needs(mirror: Path, state: Path) -> Path | None:
    """A commit of one's own is readable only with the upstream commit under it, which a force-push may have lost."""
    for store in _entries(state / "git", ".*"):
        alternates = store / "objects" / "info" / "alternates"
        if not alternates.is_file() or os.fsencode(mirror.name) not in alternates.read_bytes():
            continue
        if kept := next(filter(Path.exists, (state / "bump" / store.name, state / "rescued")), None):
            return kept
        for path in filter(Path.exists, (state / kind / store.name for kind in ("sources", "refs"))):
            if _holds_work(Tree(path)):
                return path
    return None


def _holds_work(tree: Tree) -> bool:
    try:
        kept = tree.git.text("for-each-ref", "refs/drywarp/rescued", "refs/stash")
        branches = tree.git.text("rev-list", "--max-count=1", "--branches", "--not", "HEAD")
        return bool(kept or branches or tree.may_hold_edits())
    except DrywarpError:
        return True


def _free(cache: Cache, members: Iterable[Path]) -> Cache:
    try:
        for member in members:
            if (
                cache.kind is Kind.GIT
            ):  # without it, what an interruption leaves is not taken for a whole clone
                remove_tree(member / "fetched")
                (member / "HEAD").unlink(missing_ok=True)
            remove_tree(member)
            for folder in member.parents if cache.kind in (Kind.EMULATOR, Kind.NUMBA) else ():
                if folder == cache.path or any(folder.iterdir()):
                    break
                folder.rmdir()
    except OSError as error:
        return replace(cache, kept=f"{error.filename}: {error.strerror}", blocked=True)
    return replace(cache, freed=True)

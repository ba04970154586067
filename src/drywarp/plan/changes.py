"""Which files a change touches, as git sees it."""

import os
import posixpath
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Final

import msgspec

from drywarp.manifest.records import MANIFEST_NAME, STATE_FOLDER
from drywarp.plan.event import Event
from drywarp.system.errors import MissingToolError
from drywarp.system.git import Git, Settings, complaint

_SUBMODULE: Final = "160000"  # git's modes
_SYMLINK: Final = "120000"


class Unknown(msgspec.Struct, frozen=True):
    """The changes cannot be known."""

    reason: str


class Changes(msgspec.Struct, frozen=True, kw_only=True):
    """Paths are relative to the manifest's folder. A rename is its two names."""

    git: Git
    bases: tuple[str, ...]  # several only after criss-cross merges
    head: str | None  # None is the working tree
    paths: tuple[str, ...]
    added: frozenset[str] = frozenset()
    deleted: frozenset[str] = frozenset()
    folders: tuple[str, ...] = ()  # submodules and links to folders: any file below one may have changed

    def before(self, path: str) -> list[bytes | None]:
        return [file_at(self.git, base, path) for base in self.bases]

    def after(self, path: str) -> bytes | None:
        if self.head:
            return file_at(self.git, self.head, path)
        file = self.git.folder / path
        return file.read_bytes() if file.is_file() else None


def repository(root: Path) -> Git:
    return Git(folder=root, settings=Settings.ALL)


def file_at(git: Git, commit: str, path: str) -> bytes | None:
    shown = git.attempt("cat-file", "blob", f"{commit}:./{path}")
    return None if shown.returncode else shown.stdout


def answer(git: Git, *arguments: str) -> str | None:
    """Of a question that has none outside a repository."""
    with suppress(MissingToolError):
        if not (done := git.attempt(*arguments)).returncode:
            return os.fsdecode(done.stdout).removesuffix("\n")
    return None


def top_folder(git: Git) -> Path:
    """Of the repository. With none, or one that ignores the project as a home folder's may, the project's own."""
    top = answer(git, "rev-parse", "--show-toplevel")
    ignored = answer(git, "check-ignore", "--no-index", MANIFEST_NAME) is not None
    return Path(top) if top and not ignored else git.folder


def tracked_files(git: Git) -> list[str] | None:
    listed = answer(git, "ls-files", "-z")
    return listed.split("\0")[:-1] if listed else None


def tracked_folders(git: Git) -> list[str]:
    """Submodules and links to folders, which git lists without their files."""
    entries = (each.partition("\t") for each in (answer(git, "ls-files", "-z", "--stage") or "").split("\0"))
    return [path for about, _, path in entries if _is_folder(git, path, about.partition(" ")[0])]


def changes_since(root: Path, base: str, own_files: Collection[Path] = ()) -> Changes | Unknown:
    """From the merge base to the working tree. `own_files` are reports that the command itself writes."""
    git = repository(root)
    bases = _merge_bases(git, base)
    if isinstance(bases, Unknown):
        return bases
    with ThreadPoolExecutor(1) as thread:  # both walk the whole tree
        untracked = thread.submit(git.fields, "ls-files", "-z", "--others", "--exclude-standard", "--", ":/")
        changes = compare(git, bases, None)
    if isinstance(changes, Unknown):
        return changes
    new = frozenset(_without_own(root, untracked.result(), own_files))
    return msgspec.structs.replace(
        changes, paths=tuple(sorted({*changes.paths, *new})), added=changes.added | new
    )


def changes_of(root: Path, event: Event) -> Changes | Unknown:
    """Only what is committed, since earlier steps of a job may leave files behind."""
    if not event.base:
        return Unknown(event.no_base)
    git, base = repository(root), event.base
    parents = (answer(git, "rev-parse", "HEAD^@") or "").split()
    if event.pull_request and len(parents) == 2 and parents[1] == event.head:
        base = parents[0]  # GitHub's trial merge, whose base may be newer than the event's
    bases = _merge_bases(git, base)
    if isinstance(bases, Unknown):
        return bases
    if event.name == "push" and bases != [git.commit_id(base)]:
        return Unknown("this is a force push")
    changes = compare(git, bases, "HEAD")
    if isinstance(changes, Unknown) or not event.head:
        return changes
    head = git.commit_id(event.head)
    held = answer(git, "merge-base", "--is-ancestor", head, "HEAD") is not None if head else changes.paths
    return changes if held else Unknown("the checkout does not hold the event's head commit")


def compare(git: Git, bases: Sequence[str], head: str | None) -> Changes | Unknown:
    folder = answer(git, "rev-parse", "--show-prefix") or ""
    options = ("--raw", "--no-abbrev", "-z", "--no-renames", "--no-relative", "--ignore-submodules=none")
    records: dict[str, str] = {}  # ":MODE MODE ID ID STATUS", of which 14 characters are the modes
    for base in bases:
        done = git.attempt("diff", *options, base, *([head] if head else []), "--")
        if done.returncode:
            return Unknown(f"git diff failed: {complaint(done)}")
        fields = os.fsdecode(done.stdout).split("\0")[:-1]
        paths = [_relative(path, folder) for path in fields[1::2]] if folder else fields[1::2]
        records |= zip(paths, fields[::2], strict=True)
    return Changes(
        git=git,
        bases=tuple(bases),
        head=head,
        paths=tuple(records),
        added=frozenset(path for path, record in records.items() if record[-1] == "A"),
        deleted=frozenset(path for path, record in records.items() if record[-1] == "D"),
        folders=tuple(path for path, record in records.items() if _is_folder(git, path, record[:14])),
    )


def _is_folder(git: Git, path: str, modes: str) -> bool:
    return _SUBMODULE in modes or (_SYMLINK in modes and (git.folder / path).is_dir())


def _merge_bases(git: Git, base: str) -> list[str] | Unknown:
    try:
        shallow = git.attempt("rev-parse", "--is-shallow-repository")
    except MissingToolError as error:
        return Unknown(str(error))
    if shallow.returncode:
        return Unknown(complaint(shallow).partition("\n")[0].removeprefix("fatal: "))
    if not base.strip("0"):
        return Unknown("this is the first push of a new branch" if base else "the base is empty")
    clone = "shallow clone" if shallow.stdout.startswith(b"true") else "clone"
    if not (commit := git.commit_id(base)):
        return Unknown(f"this {clone} has no commit {base}")
    found = (answer(git, "merge-base", "--all", commit, "HEAD") or "").split()
    return found or Unknown(f"{base} and HEAD have no common ancestor in this {clone}")


def _relative(path: str, folder: str) -> str:
    return path[len(folder) :] if path.startswith(folder) else posixpath.relpath(f"/{path}", f"/{folder}")


def _without_own(root: Path, paths: Sequence[str], own_files: Collection[Path]) -> Iterator[str]:
    own = set()
    files: list[int | Path] = [1, 2, *own_files]  # the streams, as in `plan --json > plan.json`
    for file in files:
        with suppress(OSError):
            own.add(_identity(file))
    for path in paths:
        with suppress(OSError):
            if STATE_FOLDER in path.split("/") or _identity(root / path) in own:
                continue
        yield path


def _identity(file: int | Path) -> tuple[int, int]:
    status = os.fstat(file) if isinstance(file, int) else file.stat()
    return status.st_dev, status.st_ino

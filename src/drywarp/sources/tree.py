"""A checked-out tree, and what a person has done to it since.

HEAD and git's index hold the patch stack, so that the tree is an ordinary repository to work in. A second
index holds what drywarp put on disk, overlay included, and anything that differs from that is an edit.
"""

import hashlib
import os
from collections.abc import Iterable
from enum import Enum, auto
from pathlib import Path
from typing import Final

import msgspec

from drywarp.results.findings import Detail, Kind
from drywarp.sources.address import redact
from drywarp.sources.failure import SourceFailure
from drywarp.sources.inputs import digest_of, read_file, walk
from drywarp.sources.objects import nul_list
from drywarp.system.git import Git, Settings, complaint
from drywarp.system.stored import Stored, load, save
from drywarp.system.text import some

# The files that mark a git command as unfinished, and the command.
_OPERATIONS: Final = {
    "rebase-merge": "rebase",
    "rebase-apply": "am",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "MERGE_HEAD": "merge",
}
# Git uses its cache of folder listings only for the kind of listing that its settings name.
_REMEMBER_FOLDERS: Final = {"core.untrackedCache": "true", "status.showUntrackedFiles": "all"}
LFS_POINTER: Final = b"version https://git-lfs.github.com/spec/"


class OnEdits(Enum):
    REFUSE = auto()
    RESCUE = auto()
    DISCARD = auto()  # for trees in which only commands run


class Content(msgspec.Struct, frozen=True, kw_only=True):
    """What a tree is to hold, as commits."""

    base: str  # upstream's
    head: str  # with the patches
    full: str  # with the overlay too
    stack_digest: str = ""
    overlay: tuple[str, ...] = ()
    replaced: tuple[str, ...] = ()  # the part of the overlay that covers files of `head`
    as_stored: bool = False  # upstream's attributes neither convert its files nor steer a merge

    @classmethod
    def of(cls, commit: str) -> "Content":
        return cls(base=commit, head=commit, full=commit)


class TreeState(Stored, frozen=True, kw_only=True):
    content: Content
    digest: str = ""  # of the inputs; empty until the tree is whole
    pending: tuple[Content, ...] = ()  # checkouts that were started and may have written some files
    submodules: tuple[str, ...] = ()
    lfs_pointers: tuple[str, ...] = ()
    receipt: str = ""  # a file in the cache, without which git cannot read the tree's history


class Edits(msgspec.Struct, frozen=True, kw_only=True):
    head: str | None = None  # set if HEAD has moved
    changed: tuple[str, ...] = ()
    untracked: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.head or self.changed or self.untracked)

    def __str__(self) -> str:
        return some([*(["new commits"] if self.head else []), *self.changed, *self.untracked])


class Tree:
    def __init__(self, path: Path) -> None:
        self.path, self.git_dir = path, path / ".git"
        self.index = self.git_dir / "drywarp" / "index"
        self._state_path = self.git_dir / "drywarp" / "state"
        # The user's settings count, for LFS. Git must not fetch missing objects on its own.
        self.git = Git(folder=path, git_dir=self.git_dir).using(
            Settings.SAFE, _REMEMBER_FOLDERS, GIT_ALLOW_PROTOCOL="none"
        )
        self.own_git = self.git.with_index(self.index)

    def state(self) -> TreeState | None:
        return load(self._state_path, TreeState) if self.index.exists() else None

    def record(self, state: TreeState) -> None:
        save(self._state_path, state)

    def holds(self, digest: str | None) -> bool:
        """Whether the last sync was from these inputs (None: from any) and ran to its end."""
        state = self.state()
        return bool(
            state
            and state.digest
            and digest in (None, state.digest)
            and Path(state.receipt).exists()
            and self._has_its_objects()
            and all(Tree(self.path / path).holds(None) for path in state.submodules)
        )

    def write_files(self, *arguments: str, paths: Iterable[str] = ()) -> None:
        """Runs a git command that checks files out, for which LFS downloads them."""
        done = self.own_git.attempt(*arguments, stdin=nul_list(paths))
        if done.returncode and "smudge filter lfs failed" in complaint(done):
            raise SourceFailure(
                Kind.STEP_FAILED,
                "Git LFS cannot download a file, an infrastructure failure",
                fix="check the network, and that a credential helper has the password, then run again",
                about="fetch",
                details=(Detail("first error", redact(complaint(done))), Detail("cause", "infrastructure")),
            )
        if done.returncode:
            raise self.git.failure(done)

    def own_edits(self, state: TreeState) -> Edits:
        """Leaves out submodules. It takes one git call, since it is most of what an idle sync costs."""
        options = ("--porcelain=v2", "-z", "--branch", "--no-renames", "--ignore-submodules=all")
        head, changed, untracked = None, [], []
        for row in self.own_git.fields("status", *options, "--untracked-files=all"):
            if row.startswith("# branch.oid "):
                head = row.split()[-1]
            elif row.startswith("? "):
                untracked.append(row[2:])
            elif row.startswith("1 ") and row[3] != ".":
                *_, mode, _, _, blob, path = row.split(" ", 8)
                if not self._has_bytes(path, mode, blob):
                    changed.append(path)
        known = any(head == content.head for content in (state.content, *state.pending))
        return Edits(head=None if known else head, changed=tuple(changed), untracked=tuple(untracked))

    def edits(self) -> Edits:
        if (state := self.state()) is None:
            return Edits()
        own = self.own_edits(state)
        changed, untracked = list(own.changed), list(own.untracked)
        for path in state.submodules:
            inner = Tree(self.path / path).edits()
            changed += [f"{path}/{name}" for name in (*inner.changed, *([""] if inner.head else []))]
            untracked += [f"{path}/{name}" for name in inner.untracked]
        return Edits(head=own.head, changed=tuple(changed), untracked=tuple(untracked))

    def may_hold_edits(self) -> bool:
        """Also counts what is only staged. A tree whose history was in a cleared cache cannot tell."""
        return bool(
            self.git.commit_id("HEAD") and (self.edits() or self.staged() or self.unfinished_operations())
        )

    def digest_of_edits(self, edits: Edits) -> str:
        parts: list[str | bytes] = [edits.head or ""]
        for name in (*edits.changed, *edits.untracked):
            for path in walk(self.path / name) if name.endswith("/") else [self.path / name]:
                parts += [str(path.relative_to(self.path)), *(read_file(path) or ())]
        return digest_of(parts)

    def staged(self) -> list[str]:
        return self.git.fields("diff-index", "--cached", "--name-only", "-z", "HEAD", "--")

    def unfinished_operations(self) -> list[str]:
        return [command for marker, command in _OPERATIONS.items() if (self.git_dir / marker).exists()]

    def find_lfs_pointers(self) -> tuple[str, ...]:
        return self.still_pointers(self.own_git.fields("ls-files", "-z", "--", ":(attr:filter=lfs)"))

    def lfs_pointers(self) -> list[str]:
        """Files that stand in for content which was never fetched, in submodules too."""
        if (state := self.state()) is None:
            return []
        inner = (f"{p}/{name}" for p in state.submodules for name in Tree(self.path / p).lfs_pointers())
        return [*self.still_pointers(state.lfs_pointers), *inner]

    def still_pointers(self, names: Iterable[str]) -> tuple[str, ...]:
        small = (n for n in names if (self.path / n).is_file() and (self.path / n).stat().st_size < 1024)
        return tuple(name for name in small if (self.path / name).read_bytes().startswith(LFS_POINTER))

    def _has_its_objects(self) -> bool:
        """The commits of the patches are borrowed from a store beside the trees, which may be gone."""
        own = self.git_dir / "objects"
        alternates = own / "info" / "alternates"
        stores = alternates.read_bytes().splitlines() if alternates.exists() else []
        return any((own / os.fsdecode(store)).exists() for store in stores)

    def _has_bytes(self, path: str, mode: str, blob: str) -> bool:
        """Git always calls a file modified if it was committed with line ends that its attributes forbid."""
        file = read_file(self.path / path)
        if file is None or file.mode != mode:
            return False
        stored = b"blob %d\0%b" % (len(file.data), file.data)
        return hashlib.sha1(stored, usedforsecurity=False).hexdigest() == blob


def unsaved_edits(tree: Tree, what: str) -> SourceFailure:
    has_overlay = (state := tree.state()) and state.content.overlay
    overlay = "copy the overlay's files to its folder, or " if has_overlay else ""
    return SourceFailure(
        Kind.STALE_FILE,
        f"{tree.path} has unsaved edits: {what}",
        fix=f"{overlay}commit them there and run `drywarp source save`; "
        "or run `drywarp source sync --force`, which keeps them under a ref",
        about="unsaved edits",
    )

"""Applies patches exactly as written, in a spare index that holds only the files that they name.

Git rewrites an index for each patch, so a full one would make a large upstream slow.
"""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby
from pathlib import Path

from drywarp.sources.objects import (
    SUBMODULE_MODE,
    Change,
    Changes,
    Entry,
    folders_above,
    index_info,
    list_files,
)
from drywarp.sources.patch import Patch
from drywarp.system.git import Git, complaint

_APPLY = ("apply", "--whitespace=nowarn")


class DoesNotApply(Exception):
    """Says why."""


class SpareIndex:
    def __init__(self, git: Git, base: str, patches: Sequence[Patch], folder: Path) -> None:
        self._git, self._folder = git.with_index(folder / "index"), folder
        self._named = self._paths_in(patches)
        # A file where a patch wants a folder, or the reverse, must be seen too.
        self._relevant = self._named.union(*map(folders_above, self._named))
        self._below = tuple(f"{path}/" for path in self._named)
        self._files: dict[str, Entry] = {}
        self._unwritten: dict[str, Entry | None] = dict(list_files(git, base))

    def advance(self, patch: Patch | None, wanted: Changes, *, known: Changes | None = None) -> bool:
        """Makes the `wanted` changes, and says whether the patch makes the same. It made `known` before."""
        made: Changes = {}
        # The same patch on the same files does the same again, but `known` omits the source of a copy.
        if patch and wanted == known and b"\ncopy from " not in patch.diff:
            made = wanted
        elif patch:
            with suppress(DoesNotApply):
                made = self.apply(patch)
        self._unwritten |= {path: change.before for path, change in made.items()}
        self._unwritten |= {path: change.after for path, change in wanted.items()}
        return made == wanted

    def _write(self) -> None:
        entries, self._unwritten = self._unwritten, {}
        relevant = {
            path: entry
            for path, entry in entries.items()
            if (path in self._relevant or path.startswith(self._below)) and self._files.get(path) != entry
        }
        if relevant:
            self._git.output("update-index", "-z", "--index-info", stdin=index_info(relevant))
            self._files = {path: entry for path, entry in (self._files | relevant).items() if entry}

    def apply(self, patch: Patch) -> Changes:
        self._write()
        if not patch.diff:
            raise DoesNotApply("it holds no diff")
        if patch.has_crlf_headers and b"\n@@ -0,0 " in patch.diff:
            raise DoesNotApply(self._reason(patch, "it would put CRLF into the file that it creates"))
        done = self._git.attempt(*_APPLY, f"-p{patch.strip}", "--cached", stdin=patch.content)
        if done.returncode:
            raise DoesNotApply(self._reason(patch, complaint(done).replace("error: ", "")))
        rows = (row.partition("\t") for row in self._git.fields("ls-files", "--stage", "-z"))
        before, self._files = self._files, {path: Entry(*facts.split()[:2]) for facts, _, path in rows}
        steps = {path: Change(before.get(path), self._files.get(path)) for path in before | self._files}
        return {path: step for path, step in steps.items() if step.before != step.after}

    def _reason(self, patch: Patch, said: str) -> str:
        """Git's words, after the real cause if that is one that they hide."""
        paths = sorted(self._paths_in([patch]))
        for path in paths:
            for folder in folders_above(path):
                if folder in self._files and self._files[folder].mode == SUBMODULE_MODE:
                    return f"it reaches into the submodule {folder}, which needs a source of its own\n{said}"
        if patch.has_crlf_headers and self._would_apply(patch, patch.content.replace(b"\r\n", b"\n")):
            cause = "line ends are the cause: the patch file has CRLF, and what it patches has LF"
            return f"{cause}; convert it, and mark *.patch as -text in .gitattributes\n{said}"
        if b"\r\n" not in patch.diff and self._would_apply(patch, patch.content, "--ignore-whitespace"):
            return f"line ends or other white space differ between the patch and its files\n{said}"
        if self._would_apply(patch, patch.content, "--reverse"):
            return f"its change is already there\n{said}"
        return said

    def _would_apply(self, patch: Patch, content: bytes, *options: str) -> bool:
        arguments = (*_APPLY, f"-p{patch.strip}", "--cached", "--check", *options)
        return self._git.attempt(*arguments, stdin=content).returncode == 0

    def _paths_in(self, patches: Sequence[Patch]) -> frozenset[str]:
        """Asks git, the one authority on a patch's syntax. Reversed, a rename gives its old name."""
        paths: list[str] = []
        for strip, run in groupby(patches, key=lambda patch: patch.strip):
            files = []
            for number, patch in enumerate(run):
                (file := self._folder / str(number)).write_bytes(patch.content)
                files.append(str(file))
            for direction in ((), ("--reverse",)):
                listed = self._git.attempt(*_APPLY, f"-p{strip}", "--numstat", "-z", *direction, *files)
                if listed.returncode and len(patches) > 1:  # a corrupt one hides those after it
                    return frozenset().union(*(self._paths_in([patch]) for patch in patches))
                paths += [row.split("\t", 2)[-1] for row in os.fsdecode(listed.stdout).split("\0")[:-1]]
        return frozenset(paths)


@contextmanager
def spare_index(git: Git, base: str, patches: Sequence[Patch]) -> Iterator[SpareIndex]:
    with tempfile.TemporaryDirectory(prefix="drywarp-") as folder:
        yield SpareIndex(git, base, patches, Path(folder).absolute())

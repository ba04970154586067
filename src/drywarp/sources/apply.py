"""Applies patches exactly as written, in a spare index that holds only the files that they name.

Git rewrites an index for each patch, so a full one would make a large upstream slow.
"""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Final

from drywarp.sources.fitting import encoded_like, with_crlf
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

_APPLY: Final = ("apply", "--whitespace=nowarn")
_AMBIGUOUS: Final = (
    "its line ends were converted, and since it changes files with CRLF, those of the file that it creates "
    "cannot be told; export it again, and mark *.patch as -text in .gitattributes"
)


class DoesNotApply(Exception):
    """Says why."""


class SpareIndex:
    def __init__(
        self, git: Git, base: str, patches: Sequence[Patch], also: Sequence[Changes], folder: Path
    ) -> None:
        self._git, self._folder = git.with_index(folder / "index"), folder
        named = self._paths_in(patches).union(*also)
        # A file where a patch wants a folder, or the reverse, must be seen too.
        self._relevant = named.union(*map(folders_above, named))
        self._below = tuple(f"{path}/" for path in named)
        self._files: dict[str, Entry] = {}
        self._unwritten: dict[str, Entry | None] = dict(list_files(git, base))

    def apply(self, patch: Patch) -> Changes:
        outcome = self._try(patch)
        if isinstance(outcome, str):
            raise DoesNotApply(self._reason(patch, outcome))
        return outcome

    def gives(self, patch: Patch, wanted: Changes, *, known: Changes | None = None) -> bool:
        """Whether the patch would make just these changes now. `known` is what it made on another tree."""
        # The same patch on the same files does the same again, but `known` omits the source of a copy.
        if wanted == known and b"\ncopy from " not in patch.diff:
            return True
        made = self._try(patch)
        if not isinstance(made, str):
            self._unwritten |= {path: change.before for path, change in made.items()}
        return made == wanted

    def advance(self, changes: Changes) -> None:
        self._unwritten |= {path: change.after for path, change in changes.items()}

    def _try(self, patch: Patch) -> Changes | str:
        """The changes that it made, or why it made none."""
        self._catch_up()
        if not patch.diff:
            return "it holds no diff"
        arguments = (*_APPLY, f"-p{patch.strip}", "--cached")
        done = self._git.attempt(*arguments, stdin=patch.content)
        if done.returncode and (patch.was_converted or not patch.diff.isascii()):
            fitted = b"".join(self._fitted(patch, section) for section in patch.sections)
            if patch.was_converted and b"\r\n" in fitted and b"\n@@ -0,0 " in fitted:
                return _AMBIGUOUS
            done = self._git.attempt(*arguments, stdin=fitted)
        if done.returncode:
            return complaint(done).replace("error: ", "")
        rows = (row.partition("\t") for row in self._git.fields("ls-files", "--stage", "-z"))
        before, self._files = self._files, {path: Entry(*facts.split()[:2]) for facts, _, path in rows}
        steps = {path: Change(before.get(path), self._files.get(path)) for path in before | self._files}
        return {
            path: step for path, step in steps.items() if step.before != step.after
        } or "it changes nothing"

    def _fitted(self, patch: Patch, section: bytes) -> bytes:
        paths = self._paths_in([patch.holding(section)]) if b"\n@@ " in section else ()
        for entry in (self._files[path] for path in paths if path in self._files):
            file = self._git.attempt("cat-file", "blob", entry.id).stdout
            return encoded_like(
                with_crlf(section) if patch.was_converted and b"\r\n" in file else section, file
            )
        return section

    def _catch_up(self) -> None:
        relevant = {
            path: entry
            for path, entry in self._unwritten.items()
            if (path in self._relevant or path.startswith(self._below)) and self._files.get(path) != entry
        }
        self._unwritten = {}
        if relevant:
            self._git.output("update-index", "-z", "--index-info", stdin=index_info(relevant))
            self._files = {path: entry for path, entry in (self._files | relevant).items() if entry}

    def _reason(self, patch: Patch, said: str) -> str:
        """Git's words, after the real cause if that is one that they hide."""
        paths = sorted(self._paths_in([patch]))
        for path in paths:
            for folder in folders_above(path):
                if folder in self._files and self._files[folder].mode == SUBMODULE_MODE:
                    return f"it reaches into the submodule {folder}, which needs a source of its own\n{said}"
        if not said.startswith("patch failed"):
            return said
        if self._would_apply(patch, patch.content.replace(b"\r\n", b"\n"), "--ignore-whitespace"):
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
def spare_index(
    git: Git, base: str, patches: Sequence[Patch], also: Sequence[Changes] = ()
) -> Iterator[SpareIndex]:
    """It holds the files of `base` that the patches name, and those that `also` changes."""
    with tempfile.TemporaryDirectory(prefix="drywarp-") as folder:
        yield SpareIndex(git, base, patches, also, Path(folder).absolute())

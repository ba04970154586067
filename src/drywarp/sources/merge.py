"""The three-way merge of one patch onto another tree, with no work tree."""

import os
import re
from typing import Final

import msgspec

from drywarp.sources.stack import Layer
from drywarp.system.git import Git, Settings

# Later than any real commit, so that git finds the merge base at once.
_DATES: Final = {f"GIT_{role}_DATE": "4000000000 +0000" for role in ("AUTHOR", "COMMITTER")}
_CONFIG: Final = {"merge.renameLimit": "100000"}
_PATCH_WINS: Final = {
    "merge.default": "patch",
    "merge.patch.driver": "git merge-file --theirs %A %O %B || cp %B %A",  # it cannot merge binary files
}
_CONTEXT: Final = 2
_MOST_LINES: Final = 80


class Merged(msgspec.Struct, frozen=True, kw_only=True):
    tree: str  # with conflict markers, if there are conflicts
    clean: bool = True
    files: tuple[str, ...] = ()  # in conflict
    messages: tuple[str, ...] = ()


def merge(git: Git, layer: Layer, onto: str, *, patch_wins: bool = False) -> Merged:
    """`onto` is a tree."""
    git = git.using(Settings.NONE, _CONFIG | (_PATCH_WINS if patch_wins else {}), **_DATES)
    # merge-tree takes a merge base only from git 2.40, so the tree is made a sibling of the patch.
    sibling = git.text("commit-tree", onto, "-p", layer.parent, "-m", "Upstream")
    done = git.attempt("merge-tree", "--write-tree", "--name-only", "-z", sibling, layer.commit)
    listing, _, notes = os.fsdecode(done.stdout).partition("\0\0")
    tree, *files = listing.rstrip("\0").split("\0")
    if done.returncode not in (0, 1) or len(tree) != len(sibling):
        raise git.failure(done)
    said = (note.strip() for note in notes.split("\0") if re.match(r"CONFLICT \([^)]*\): ", note))
    messages = (note.replace(sibling, "upstream").replace(layer.commit, "the patch") for note in said)
    return Merged(tree=tree, clean=done.returncode == 0, files=tuple(files), messages=tuple(messages))


def hunks(git: Git, merged: Merged, path: str, patch_name: str) -> str:
    """The regions of a file that are in conflict, numbered, with a little context."""
    data = git.attempt("cat-file", "blob", f"{merged.tree}:{path}").stdout
    lines = data.decode(errors="replace").replace("\r\n", "\n").removesuffix("\n").split("\n")
    shown: set[int] = set()
    start = None
    for number, line in enumerate(lines):
        if re.match("<{7} [0-9a-f]{40}", line):
            start, lines[number] = number, "<<<<<<< upstream"
        elif start is not None and re.match(">{7} [0-9a-f]{40}", line):
            lines[number] = f">>>>>>> {patch_name}"
            shown.update(range(max(start - _CONTEXT, 0), min(number + _CONTEXT + 1, len(lines))))
            start = None
    rows = [f"{number + 1:>5} {lines[number]}" for number in sorted(shown)]
    more = [f"... and {len(rows) - _MOST_LINES:,} more lines"] if len(rows) > _MOST_LINES else []
    return "\n".join([*rows[:_MOST_LINES], *more])

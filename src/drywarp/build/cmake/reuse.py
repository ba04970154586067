"""Keeps a Ninja tree for the next build, where that cannot change the result."""

from pathlib import Path
from typing import Final

from drywarp.build.cmake.tree import CACHE_NAME
from drywarp.build.output.warnings import CompilerWarning
from drywarp.system import stored
from drywarp.system.folders import remove_tree

_NAME: Final = "drywarp-reuse.json"

WarningsByEdge = dict[str, set[CompilerWarning]]


class _Note(stored.Stored, frozen=True, kw_only=True):
    entries: tuple[str, ...]  # what CMake and Ninja put at the top of the tree
    warnings: WarningsByEdge


def keep(tree: Path, warnings: WarningsByEdge) -> None:
    entries = (_NAME, *(path.name for path in tree.iterdir()))
    with_warnings = {edge: group for edge, group in warnings.items() if group}
    stored.save(tree / _NAME, _Note(entries=entries, warnings=with_warnings))


def tidy(tree: Path) -> bool:
    """Removes what later steps added, and returns whether the tree can be built in again."""
    if (note := stored.load_cached(tree / _NAME, _Note)) is None:
        return False
    for path in tree.iterdir():
        if path.name not in note.entries:
            remove_tree(path)
    return True


def reopen(tree: Path) -> WarningsByEdge:
    """The warnings of what is already built. Until `keep`, the tree is not fit for reuse."""
    note = stored.load_cached(tree / _NAME, _Note)
    (tree / _NAME).unlink(missing_ok=True)
    (tree / CACHE_NAME).unlink(missing_ok=True)  # a second configure would read options differently
    return note.warnings if note else {}

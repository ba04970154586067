"""Keeps a Ninja tree for the next build, where that cannot change the result."""

from pathlib import Path
from typing import Final

import msgspec

from drywarp.build.cmake.tree import CACHE_NAME
from drywarp.build.output.warnings import CompilerWarning
from drywarp.system.files import write_atomically
from drywarp.system.folders import remove_tree

_NAME: Final = "drywarp-reuse.json"
_VERSION: Final = 1

WarningsByEdge = dict[str, set[CompilerWarning]]


class _Note(msgspec.Struct, frozen=True):
    version: int
    entries: tuple[str, ...]  # what CMake and Ninja put at the top of the tree
    warnings: WarningsByEdge


def keep(tree: Path, warnings: WarningsByEdge) -> None:
    entries = (_NAME, *(path.name for path in tree.iterdir()))
    with_warnings = {edge: group for edge, group in warnings.items() if group}
    write_atomically(tree / _NAME, msgspec.json.encode(_Note(_VERSION, entries, with_warnings)))


def tidy(tree: Path) -> bool:
    """Removes what later steps added, and returns whether the tree can be built in again."""
    if (note := _read(tree)) is None:
        return False
    for path in tree.iterdir():
        if path.name not in note.entries:
            remove_tree(path)
    return True


def reopen(tree: Path) -> WarningsByEdge:
    """The warnings of what is already built. Until `keep`, the tree is not fit for reuse."""
    note = _read(tree)
    (tree / _NAME).unlink(missing_ok=True)
    (tree / CACHE_NAME).unlink(missing_ok=True)  # a second configure would read options differently
    return note.warnings if note else {}


def _read(tree: Path) -> _Note | None:
    try:
        note = msgspec.json.decode((tree / _NAME).read_bytes(), type=_Note)
    except (OSError, msgspec.DecodeError):
        return None
    return note if note.version == _VERSION else None

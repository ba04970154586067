"""The files of a repository that are its own: not built, installed or borrowed."""

import os
import posixpath
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Final

from drywarp.manifest.records import STATE_FOLDER
from drywarp.plan.changes import answer
from drywarp.system.files import decode_text, unix_line_ends
from drywarp.system.git import Git, Settings

MOST_FILES: Final = 200_000
MOST_SEARCHED: Final = 5_000  # files whose text one search reads
_LONGEST_TEXT: Final = 1 << 20
_NEVER_SOURCE: Final = frozenset({".git", ".hg", ".svn", STATE_FOLDER, "node_modules", "__pycache__"})
_MARKS_OF_OUTPUT: Final = frozenset({"CMakeCache.txt", "pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"})
_BORROWED: Final = re.compile(r"(?:^|/)(?:(?:third|3rd)[_-]?party|extern\w*|vendor(?:ed)?|_?deps)/", re.I)
_ASIDE: Final = re.compile(r"(?:^|/)(?:\.[^/]+|docs?|examples?|samples?|tests?|bench\w*|tutorials?)/", re.I)


class Survey:
    """Paths are relative to `root`, and the shallowest come first."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.git = Git(folder=root, settings=Settings.SAFE)
        listed = answer(self.git, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        found = _without_outputs(listed.split("\0")[:-1]) if listed else islice(_walk(root), MOST_FILES + 1)
        ordered = sorted(set(found), key=lambda path: (path.count("/"), path))
        self.is_partial = len(ordered) > MOST_FILES
        # TOML has no way to write a name that is not UTF-8.
        self.unnameable = [path for path in ordered if not path.isprintable()]
        nameable = list(filter(str.isprintable, ordered[:MOST_FILES]))
        self.files = [path for path in nameable if not is_borrowed(path)]
        self.borrowed = list(filter(is_borrowed, nameable))

    def leave_out(self, folders: Iterable[str]) -> None:
        prefixes = tuple(f"{folder}/" for folder in folders)
        self.files = [path for path in self.files if not path.startswith(prefixes)]

    def named(self, *names: str) -> list[str]:
        return self.existing(path for path in self.files if posixpath.basename(path) in names)

    def ending(self, *suffixes: str, below: str = ".") -> list[str]:
        return self.existing(path for path in self.files if path.endswith(suffixes) and is_below(path, below))

    def holding(self, pattern: str, paths: Iterable[str]) -> list[str]:
        regex = re.compile(pattern, re.MULTILINE)
        return [path for path in islice(paths, MOST_SEARCHED) if regex.search(self.text(path))]

    def text(self, path: str | Path) -> str:
        """The start of a file, or nothing if it cannot be read."""
        with suppress(OSError, ValueError):
            if (self.root / path).is_file():
                with (self.root / path).open("rb") as file:
                    return unix_line_ends(decode_text(file.read(_LONGEST_TEXT)))
        return ""

    def existing(self, paths: Iterable[str]) -> list[str]:
        return [path for path in paths if os.path.isfile(self.root / path)]  # noqa: PTH113, it never raises


def folder_of(path: str) -> str:
    return posixpath.dirname(path) or "."


def inside(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name))


def is_below(path: str, folder: str) -> bool:
    return folder in (".", path) or path.startswith(f"{folder}/")


def project_folders(markers: Iterable[str]) -> list[str]:
    """The outermost folders that hold one of these files. Examples and the like count only if nothing else does."""
    paths = list(markers)
    folders: dict[str, None] = {}
    for path in [path for path in paths if not is_aside(path)] or paths:
        if not any(str(parent) in folders for parent in Path(path).parents):
            folders[folder_of(path)] = None
    return list(folders)


def is_aside(path: str) -> bool:
    return _ASIDE.search(path) is not None


def depth_in_borrowed(path: str) -> int:
    """How many folders lie between third_party, or the like, and the file."""
    return _BORROWED.split(path, maxsplit=1)[-1].count("/")


def is_borrowed(path: str) -> bool:
    return _BORROWED.search(path) is not None


def words_of(text: str) -> list[str]:
    return re.findall("[a-z0-9]+", text.lower())


def _without_outputs(paths: list[str]) -> Iterator[str]:
    """Git also lists a build folder that nobody ignored."""
    marked = (folder_of(path) for path in paths if posixpath.basename(path) in _MARKS_OF_OUTPUT)
    outputs = tuple(f"{folder}/" for folder in marked)
    return (
        path for path in paths if not path.startswith(outputs) and _NEVER_SOURCE.isdisjoint(path.split("/"))
    )


def _walk(root: Path) -> Iterator[str]:
    """Breadth first, so that the limit cuts only what lies deep. It follows no link to a folder."""
    waiting = deque([""])
    while waiting:
        folder = waiting.popleft()
        with suppress(OSError), os.scandir(root / folder) as listing:
            entries = [each for each in listing if each.name not in _NEVER_SOURCE]
            if folder and any(each.name in _MARKS_OF_OUTPUT for each in entries):
                continue
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(f"{folder}{entry.name}/")
                else:
                    yield folder + entry.name

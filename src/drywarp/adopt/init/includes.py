"""What C, C++ and assembly sources include."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import Final, NamedTuple

from drywarp.adopt.init.survey import MOST_SEARCHED, Survey, folder_of, inside, is_below

_INCLUDE: Final = re.compile(r'^[ \t]*[#.][ \t]*include[ \t]*([<"])([^">\n]+)', re.MULTILINE)
# In angle brackets, any other name may be the system's, and a copy for another platform must not hide that.
_NOT_THE_SYSTEMS: Final = re.compile(r"(?!(?:hip|sys|cuda|cub|thrust|linux)/).+/.+|.+\.(?:cuh|hpp)")
_SOURCES: Final = (".c", ".cc", ".cpp", ".cxx", ".cu", ".hip", ".h", ".hh", ".hpp", ".cuh", ".s", ".S")


class Includes(NamedTuple):
    folders: list[str]  # for -I
    files: set[str]  # that some other file includes


def includes_leave(survey: Survey, folder: str) -> bool:
    """Whether a source in the folder names a file outside it."""
    sources = survey.ending(*_SOURCES, below=folder)[:MOST_SEARCHED] if folder != "." else []
    named = (
        inside(folder_of(path), name) for path in sources for _, name in _INCLUDE.findall(survey.text(path))
    )
    return not all(is_below(each, folder) for each in named)


def includes_of(survey: Survey, sources: Sequence[str]) -> Includes:
    by_name = defaultdict(list)
    for path in (*survey.files, *survey.borrowed):
        by_name[posixpath.basename(path)].append(path)
    folders = [".", *(["include"] if (survey.root / "include").is_dir() else [])]
    reached, included = list(sources), set()
    for path in islice(reached, MOST_SEARCHED):
        for quote, name in _INCLUDE.findall(survey.text(path)):
            alike = by_name[posixpath.basename(name)]
            near = (inside(folder, name) for folder in (folder_of(path), *folders))
            found = next((each for each in near if each in alike), None)
            if not found and (quote == '"' or _NOT_THE_SYSTEMS.fullmatch(name)):
                found = next((each for each in alike if each.endswith(f"/{name}")), None)
                folders += [found.removesuffix(f"/{name}")] if found else []
            if found and found not in included:
                included.add(found)
                reached.append(found)
    return Includes(folders, included)

"""The rule that the paths which AGENTS.md names still exist."""

import os
import re
from collections.abc import Iterator
from enum import Enum, auto
from pathlib import Path
from typing import Final
from urllib.parse import unquote

from markdown_it import MarkdownIt

from drywarp.manifest.ci import AGENTS_NAME, BEGIN_MARK, END_MARK
from drywarp.plan.changes import answer, repository, top_folder, tracked_files
from drywarp.plan.policy.subject import Answer, Fault, Result, Subject, answer_from
from drywarp.system.files import read_text
from drywarp.system.git import Git
from drywarp.system.text import counted

_GENERATED: Final = re.compile(f"{re.escape(BEGIN_MARK)}.*?{re.escape(END_MARK)}", re.DOTALL)
# Its group leaves out a line's number or a test's name.
_PATH: Final = re.compile(r"((?:\.{1,2}/)*\.?\w[\w.+@/-]*)(?:::?[\w:-]+|#\S*)?")
_FILE_OR_FOLDER: Final = re.compile(r".*/(?:.*\.[A-Za-z]\w*)?")
# A placeholder, an address, or a header as `#include` names it.
_ELSEWHERE: Final = re.compile(r"path/to/.*|[\w.-]+\.(?:com|org|io|net|dev|ai)/.*|.*\.(?:h|hpp|cuh)")


class _Form(Enum):
    LINK = auto()
    SPAN = auto()  # all of a code span
    WORD = auto()  # of a command or of prose, which may name something yet to be made


def agents_paths(subject: Subject) -> Answer:
    root = subject.manifest.root
    git = repository(root)
    tracked = tracked_files(git) or []
    names = dict.fromkeys([AGENTS_NAME, *(path for path in tracked if Path(path).name == AGENTS_NAME)])
    if not (pages := [name for name in names if (root / name).is_file()]):
        return Answer(Result.OFF, f"there is no {AGENTS_NAME}")
    top, found = top_folder(git), set()
    faults: dict[tuple[str, str], Fault] = {}
    ends = {
        "/".join(parts[start:])
        for parts in (path.split("/") for path in tracked)
        for start in range(len(parts))
    }
    for page in pages:
        text = _GENERATED.sub(lambda part: "\n" * part[0].count("\n"), read_text(root / page))
        for path, form, line in _mentions(text):
            folders = (
                [top]
                if path.startswith("/")
                else [(root / page).parent, *([] if form is _Form.LINK else [root, top])]
            )
            places = [Path(os.path.normpath(folder / path.lstrip("/"))) for folder in folders]
            if any(map(os.path.lexists, places)):
                found.add(path)
            elif (form is _Form.LINK or path not in ends) and any(
                _is_lost(git, top, each, path, form) for each in places
            ):
                message = f"{page} names {path}, which does not exist"
                faults.setdefault((page, path), Fault(message, "mend the path, or remove it", page, line))
    return answer_from(faults.values(), f"it names {counted(len(found), 'path')}, and none is gone")


def _is_lost(git: Git, top: Path, place: Path, path: str, form: _Form) -> bool:
    """Much that looks like a path is none, such as `origin/main` or `numpy.ndarray`."""
    if (
        not place.is_relative_to(top)
        or answer(git, "check-ignore", "--", str(place), f"{place}/") is not None
    ):
        return False
    if form is _Form.LINK or (form is _Form.SPAN and _is_plainly_ours(place, path)):
        return True
    return bool(answer(git, "log", "-1", "--format=%H", "--", f":(literal){place}"))


def _is_plainly_ours(place: Path, path: str) -> bool:
    depth = min(path.strip("/").count("/"), len(place.parents))
    if depth and place.parents[depth - 1].is_dir():  # its first folder is one of ours
        return True
    return bool(_FILE_OR_FOLDER.fullmatch(path)) and not _ELSEWHERE.fullmatch(path)


def _mentions(text: str) -> Iterator[tuple[str, _Form, int]]:
    lines = text.split("\n")
    for block in MarkdownIt().enable("table").parse(text):
        start, end = block.map or (0, len(lines))
        found = list(_words(block.content)) if block.type in ("fence", "code_block") else []
        for token in block.children or ():
            if link := token.attrs.get("href") or token.attrs.get("src"):
                if (target := re.split("[#?]", str(link))[0]) and not re.match(r"\w[\w+.-]*:|//", target):
                    found.append((unquote(target), _Form.LINK))
            elif token.type == "code_inline" and (whole := _PATH.fullmatch(token.content)):
                found += [(whole[1], _Form.SPAN)] if re.search("[./]", whole[1]) else []
            else:
                found += _words(token.content)
        for path, form in found:
            number = next((number for number in range(start, end) if path in lines[number]), start)
            yield path, form, number + 1


def _words(text: str) -> Iterator[tuple[str, _Form]]:
    matches = (_PATH.fullmatch(word.strip("\"'(),;:").rstrip(".")) for word in text.split())
    return ((match[1], _Form.WORD) for match in matches if match and re.search("[./]", match[1]))

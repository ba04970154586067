"""What CMake makes of a value."""

import os
import re
from pathlib import Path
from typing import Final

_TRUE_WORDS: Final = frozenset({"1", "ON", "YES", "TRUE", "Y"})
_FALSE_WORDS: Final = frozenset({"", "0", "OFF", "NO", "FALSE", "N", "IGNORE", "NOTFOUND"})


def is_false(value: str) -> bool:
    return value.upper() in _FALSE_WORDS or value.endswith("-NOTFOUND")


def is_boolean(value: str) -> bool:
    return is_false(value) or value.upper() in _TRUE_WORDS


def is_same(one: str, other: str) -> bool:
    """ON is TRUE, and Release is RELEASE."""
    if is_boolean(one) and is_boolean(other):
        return is_false(one) == is_false(other)
    return one.casefold() == other.casefold()


def carries(value: str, asked: str, cwd: Path) -> bool:
    """Whether `value` is what was asked, respelt or added to: more flags, a full path, sm_80 for 80."""
    if is_same(value, asked):
        return True
    if is_boolean(asked) and (not asked.isdigit() or is_boolean(value)):
        # An empty value is a request for the default, and a project may refine ON to what it found.
        return not asked or (not is_false(asked) and not is_false(value))
    if value == os.path.normpath(cwd / Path(asked).expanduser()):
        return True
    if asked.startswith("-"):
        return set(asked.split()) <= set(re.split(r"[\s;]+", value))
    return bool(_words(asked)) and _words(asked) <= _words(value)


def _words(value: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", value.casefold()))

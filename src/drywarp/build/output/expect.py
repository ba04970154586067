"""The patterns that a step's output must hold."""

import re
import warnings
from collections.abc import Sequence
from typing import Final

_OVERLAP: Final = 4096  # for a pattern that spans lines


class Expectations:
    def __init__(self, patterns: Sequence[str]) -> None:
        self.unmet = {pattern: _compile(pattern) for pattern in patterns}
        self._recent = ""

    def read(self, lines: str) -> None:
        if self.unmet:
            text = self._recent + lines
            self.unmet = {
                pattern: regex
                for pattern, regex in self.unmet.items()
                if pattern not in text and not (regex and regex.search(text))
            }
            self._recent = text if len(text) <= _OVERLAP else text[-_OVERLAP:].partition("\n")[2]


def _compile(pattern: str) -> re.Pattern[str] | None:
    """None if the pattern is only text. As regular expressions, "[ OK ]" and "a|" would match any output."""
    try:
        with warnings.catch_warnings(action="ignore"):
            regex = re.compile(pattern, re.MULTILINE)
    except (re.error, OverflowError, RecursionError):
        return None
    return None if regex.search("") or re.fullmatch(r"\[[^]\\-]*\]", pattern) else regex

"""Reads the last lines before a failure, where even weak evidence counts."""

from collections.abc import Collection
from itertools import islice, takewhile
from typing import Final

from drywarp.explain.lines import Line
from drywarp.explain.rule import Role
from drywarp.explain.rulebook import Clue, Rulebook

ERRORS: Final = frozenset({Role.ERROR, Role.SYMPTOM, Role.ANNOTATION})

_LINES: Final = 200
_BURST_GAP: Final = 12  # lines between two messages about one failure, at most
_STARTS: Final = frozenset({Role.BOUNDARY, Role.TEST_PASSED, Role.STEP_START})
_SILENT: Final = frozenset({Role.NOISE, Role.PROGRESS, Role.WRAPPER, Role.OPENING, Role.CLOSING})


class Tail:
    """The output of the last command or test before `end`, and after the position `floor`."""

    def __init__(self, book: Rulebook, end: Line, floor: int) -> None:
        self.clues: list[Clue] = []  # the last line first
        for line in islice(takewhile(lambda line: line.position >= floor, end.before()), _LINES):
            clue = book.read(line)
            if clue.text:
                self.clues.append(clue)
            if clue.role in _STARTS:
                break
        self.spoken = [clue for clue in self.clues if clue.role not in _SILENT]

    def last_burst(self, roles: Collection[Role], *, within: int = _LINES) -> Clue | None:
        """The first of the last run of such lines. Earlier runs were survived."""
        first, limit = None, within
        for index, clue in enumerate(self.spoken):
            if index > limit:
                break
            if clue.role in roles:
                first, limit = clue, index + _BURST_GAP
        return first

    def unexplained_by(self, outage: Clue) -> Clue | None:
        """A later line which shows that the step lived through the outage, and may have failed otherwise."""
        later = [clue for clue in self.spoken if clue.line.position > outage.line.position]
        since = list(takewhile(lambda clue: clue.role is not Role.OUTAGE, later))
        if errors := [clue for clue in since if clue.role is Role.ERROR]:
            return errors[-1]
        margin = _indentation(outage)
        last = next((clue for clue in since if _indentation(clue) <= margin), None)
        return None if last is None or last.role in (Role.SYMPTOM, Role.ANNOTATION) else last


def _indentation(clue: Clue) -> int:
    return len(clue.text) - len(clue.text.lstrip())

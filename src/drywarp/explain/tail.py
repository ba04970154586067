"""Reads the last lines before a failure, where even weak evidence counts."""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice, takewhile
from typing import Final

from drywarp.explain.lines import Line
from drywarp.explain.rule import Cause, Role
from drywarp.explain.rulebook import Clue, Rulebook

ERRORS: Final = frozenset({Role.ERROR, Role.SYMPTOM, Role.FALLOUT, Role.ANNOTATION})

_LINES: Final = 200
_BURST_GAP: Final = 12  # lines between two messages about one failure, at most
_STARTS: Final = frozenset({Role.BOUNDARY, Role.TEST_PASSED, Role.STEP_START})
_SILENT: Final = frozenset({Role.NOISE, Role.PROGRESS, Role.WRAPPER, Role.OPENING, Role.CLOSING})


class Tail:
    """The output of the last command or test before `end`, and after the position `floor`."""

    def __init__(self, book: Rulebook, end: Line, floor: int) -> None:
        self.clues: list[Clue] = []  # the last line first
        lines = [*islice(takewhile(lambda line: line.position >= floor, end.before()), _LINES)]
        for clue in map(book.read, lines):
            if clue.text:
                self.clues.append(clue)
            if clue.role in _STARTS:
                break
        self.is_cut = len(lines) == _LINES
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

    def starts_with(self, clue: Clue) -> bool:
        """Whether the run that starts at this line may really start above the tail."""
        return self.is_cut and clue in self.clues[-_BURST_GAP:]

    def ends_with_news(self) -> bool:
        """Whether the last line says anything but that an earlier failure was fatal."""
        last = next((clue for clue in self.clues if clue.role is not Role.NOISE), None)
        return last is not None and last.role not in _SILENT | {Role.OUTAGE, Role.FALLOUT}

    def raised(self) -> Clue | None:
        """The line that ends a Python traceback, which may name any class."""
        for index, clue in enumerate(self.clues[:_BURST_GAP]):
            frames = _indented_from(clue, self.clues[index + 1 :])
            if clue.role is None and any(frame.text.lstrip().startswith('File "') for frame in frames):
                return clue._replace(role=Role.EXCEPTION, cause=Cause.CODE).because("it ends a traceback")
        return None

    def unexplained_by(self, outage: Clue) -> Clue | None:
        """A later line which shows that the step lived through the outage, and may have failed otherwise."""
        later = [clue for clue in self.clues if clue.line.position > outage.line.position]
        since = [*takewhile(lambda clue: clue.role is not Role.OUTAGE, later)][::-1]
        if error := next((clue for clue in since if clue.role in (Role.ERROR, Role.EXCEPTION)), None):
            return error
        message = [*_indented_from(outage, since)]
        last = next((clue for clue in reversed(since[len(message) :]) if clue.role not in _SILENT), None)
        if last is None or last.role is Role.FALLOUT:
            return None
        above = reversed(since[: since.index(last)])
        headline = next((clue for clue in above if _indentation(clue) < _indentation(last)), None)
        return None if headline and headline.role in (Role.FALLOUT, Role.WRAPPER) else last


def _indented_from(clue: Clue, neighbours: Iterable[Clue]) -> Iterator[Clue]:
    return takewhile(lambda neighbour: _indentation(neighbour) > _indentation(clue), neighbours)


def _indentation(clue: Clue) -> int:
    return len(clue.text) - len(clue.text.lstrip())

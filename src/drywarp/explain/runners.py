"""Sorts out which test program printed what, when ctest, Bazel or Meson runs several."""

import re
from typing import Final

from drywarp.explain.lines import Line
from drywarp.explain.rule import Cause, Role
from drywarp.explain.rulebook import Clue, Rulebook
from drywarp.explain.rules.harnesses import RUNNERS
from drywarp.explain.suspects import EVERYTHING, Suspects

_MOST_RUNNING: Final = 48  # each holds on to a block
_CTEST_NUMBER: Final = re.compile(r"Test +#(\d+): ")


class StepOutput:
    """Gives each test program suspects of its own, and keeps only those of one that fails."""

    def __init__(self, book: Rulebook, floor: int) -> None:
        self._book = book
        self._suspects = Suspects(book, floor)
        self._running: dict[str, Suspects] = {}  # by the number that `ctest --verbose` puts on each line
        self._replayed: tuple[Clue, Suspects] | None = None  # a failure, and the output printed after it

    @property
    def saw_failure(self) -> bool:
        return self._replayed is not None or self._suspects.saw_failure

    def wanted(self) -> frozenset[Role]:
        if self._suspects.decided or not (self._running or self._replayed):
            return self._suspects.wanted()
        return EVERYTHING

    def see(self, clue: Clue) -> None:
        if clue.test is not None:
            if clue.test not in self._running and len(self._running) < _MOST_RUNNING:
                self._running[clue.test] = Suspects(self._book, clue.line.position)
            self._running.get(clue.test, self._suspects).see(clue)
        elif clue.rule in RUNNERS:
            self._see_runner(clue)
        elif self._replayed:
            self._replayed[1].see(clue)
            if self._replayed[1].decided:
                self._end_replay()
        else:
            self._suspects.see(clue)

    def forget_running_tests(self) -> bool:
        """Unless one of them is failing."""
        if self._replayed or any(test.saw_failure for test in self._running.values()):
            return False
        self._running.clear()
        return True

    def verdict(self, end: Line) -> Clue | None:
        self._end_replay()
        found = self._suspects.verdict(end)
        if found and found.cause is Cause.CODE:
            return found
        unfinished = (test.verdict(end) for test in self._running.values())
        return next((clue for clue in unfinished if clue and clue.role is Role.DIAGNOSTIC), found)

    def _see_runner(self, clue: Clue) -> None:
        self._end_replay()
        number = _CTEST_NUMBER.search(clue.text)
        test = self._running.pop(number[1], None) if number else None
        if clue.role is not Role.TEST_FAILED:
            self._suspects.see(clue)
        elif test:
            self._suspects.adopt(test, clue)
        else:
            self._replayed = clue, Suspects(self._book, clue.line.end_position)

    def _end_replay(self) -> None:
        if self._replayed:
            (failure, test), self._replayed = self._replayed, None
            self._suspects.adopt(test, failure)

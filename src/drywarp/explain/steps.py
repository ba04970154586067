"""Follows a log from step to step, and stops at the first that failed. A bare log is one step."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Final

from drywarp.explain.lines import Block, Line
from drywarp.explain.rule import Cause, Role
from drywarp.explain.rulebook import ANNOTATED, Clue, Rulebook, wait_rule
from drywarp.explain.suspects import EVERYTHING, Suspects
from drywarp.explain.tail import Tail

_FRAME: Final = frozenset({Role.STEP_START, Role.STEP_FAILED, Role.STEP_STOPPED, Role.JOB_END})
_GITHUB_STEP: Final = "##[group]Run "
_HEADER_LINES: Final = 1000
_PARALLEL_TESTS: Final = 48  # each holds on to a block
_CTEST_VERDICT: Final = re.compile(r"Test +#(\d+): ")
_IDLE_COMMAND: Final = re.compile(r"\s*(#|echo |set |export |cd |$)")


def first_error(blocks: Iterable[Block], book: Rulebook) -> Clue | None:
    """None if the log is empty, or shows a whole job in which no step failed."""
    step = _Step(book, floor=0)
    position = 0
    for block in blocks:
        while line := book.find(step.wanted(), block, max(block.start, position - block.offset)):
            clue = book.read(line)
            position = line.end_position + 1
            if clue.role not in _FRAME:
                step.see(clue)
            elif clue.role in (Role.STEP_FAILED, Role.STEP_STOPPED):
                return step.failed_at(clue)
            elif step.annotation and not step.is_script:  # an action has no exit code to report
                return step.verdict(line) or step.annotation
            elif clue.role is Role.JOB_END:
                return None
            elif following := _Step.starting_at(clue, book):
                step, position = following, following.floor
    end = len(block.flat) + 1
    return step.verdict(Line(block, end, end))


class _Step:
    def __init__(
        self, book: Rulebook, floor: int, commands: Sequence[str] = (), *, is_script: bool = False
    ) -> None:
        self.floor = floor
        self.is_script = is_script
        self.annotation: Clue | None = None
        self._book = book
        self._commands = commands
        self._suspects = Suspects(book, floor)
        self._tests: dict[str, Suspects] = {}  # ctest interleaves the output of those that are running

    @classmethod
    def starting_at(cls, start: Clue, book: Rulebook) -> "_Step | None":
        """GitHub prints a step's script and inputs first. They are no output, whatever they say."""
        if not start.text.startswith(_GITHUB_STEP):
            return cls(book, start.line.end_position + 1)
        header: list[str] = []
        for line in islice(start.line.after(), _HEADER_LINES):
            if (text := line.text).startswith("##["):
                break
            header.append(text)
        else:
            return None
        floor, title = line.end_position + 1, start.text.removeprefix(_GITHUB_STEP)
        if text != "##[endgroup]":
            return None
        for length, text in enumerate(header):
            if text.startswith("shell: "):
                return cls(book, floor, header[:length] or [title], is_script=True)
        # Otherwise a script has opened a group of its own, with a name such as "Run tests".
        return cls(book, floor, [title]) if not header or header[0] in ("with:", "env:") else None

    def wanted(self) -> frozenset[Role]:
        roles = _FRAME | self._suspects.wanted()
        if self._tests and not self._suspects.decided:
            roles |= EVERYTHING
        return roles if self.annotation else roles | {Role.ANNOTATION}

    def see(self, clue: Clue) -> None:
        if clue.text.startswith(ANNOTATED):
            self.annotation = self.annotation or clue
        if clue.test is not None:
            if clue.test not in self._tests and len(self._tests) < _PARALLEL_TESTS:
                self._tests[clue.test] = Suspects(self._book, clue.line.position)
            self._tests.get(clue.test, self._suspects).see(clue)
            return
        if self._tests and (ended := _CTEST_VERDICT.search(clue.text)):
            test = self._tests.pop(ended[1], None)
            if test and clue.role is Role.TEST_FAILED:
                self._suspects.adopt(test)
        self._suspects.see(clue)

    def verdict(self, end: Line) -> Clue | None:
        found = self._suspects.verdict(end)
        if found and found.cause is Cause.CODE:
            return found
        unfinished = (test.verdict(end) for test in self._tests.values())
        return next((clue for clue in unfinished if clue and clue.role is Role.DIAGNOSTIC), found)

    def failed_at(self, end: Clue) -> Clue:
        found = self.verdict(end.line)
        is_sure = found and found.cause is Cause.CODE and found.role in (Role.DIAGNOSTIC, Role.TEST_FAILED)
        if not is_sure and end.cause is Cause.INFRASTRUCTURE and not (found and found.cause is end.cause):
            return end.because("no error in the code comes before it")
        if end.role is Role.STEP_STOPPED and not is_sure and not (found and found.role is Role.OUTAGE):
            return self._hang(end)
        if found is None:
            return end.because("the step failed and printed nothing")
        return found.because(f"its step is the first to fail, at line {end.line.number:,}")

    def _hang(self, end: Clue) -> Clue:
        """Only a step that was doing nothing but wait on the machine or the network is excused."""
        last = next(iter(Tail(self._book, end.line, self.floor).clues), None)
        waits = [wait_rule(command) for command in self._commands if not _IDLE_COMMAND.match(command)]
        wait = (last and wait_rule(last.text)) or (waits[-1] if waits and all(waits) else None)
        if wait:
            return end._replace(rule=wait, cause=wait.cause).because("the step was stopped while it waited")
        return end.because(
            f"the last output before it is line {last.line.number:,}" if last else "it was silent"
        )

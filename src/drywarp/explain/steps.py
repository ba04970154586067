"""Follows a log from step to step, and stops at the first that failed. A bare log is one step."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice, takewhile
from typing import Final

from drywarp.explain.doubts import is_ignored, own_doing
from drywarp.explain.lines import Block, Line
from drywarp.explain.rule import Cause, Role
from drywarp.explain.rulebook import ANNOTATED, Clue, Rulebook, wait_rule
from drywarp.explain.runners import StepOutput
from drywarp.explain.suspects import ACQUITTALS, FAILURES
from drywarp.explain.tail import Tail

_ENDINGS: Final = frozenset({Role.STEP_FAILED, Role.STEP_STOPPED, Role.JOB_END})
_FRAME: Final = _ENDINGS | {Role.STEP_START, Role.CLEAN_UP}
_GITHUB_STEP: Final = "##[group]Run "
_TRAVIS_STEP: Final = "travis_time:start:"
_HEADER_LINES: Final = 1000
_LINES_OF_A_TEST: Final = 200
_MANY_CLUES: Final = 1000
_IDLE_COMMAND: Final = re.compile(r"\s*(#|echo |set |export |cd |$)")


def first_error(
    blocks: Iterable[Block], book: Rulebook, *, job_goes_on: bool = False, script: Sequence[str] = ()
) -> Clue | None:
    """None if the log is empty or no step failed.

    A log is taken to end in failure, unless it shows the end of its job or that goes on in another file.
    `script` holds the commands that wrote a bare log, if they are known.
    """
    step = _Step(book, floor=0, commands=script)
    position = 0
    annotated: Clue | None = None  # from the first step that was marked with an error, yet passed
    for block in blocks:
        while line := book.find(step.wanted(), block, max(block.start, position - block.offset)):
            clue = book.read(line)
            position = line.end_position + 1
            if clue.role not in _FRAME or clue.test:
                position = step.see(clue).end_position + 1
            elif clue.role in (Role.STEP_FAILED, Role.STEP_STOPPED):
                return step.failed_at(clue)
            elif clue.role is Role.CLEAN_UP:
                step.end = step.end or line
            elif step.is_failed_action:
                return step.verdict(line)
            elif clue.role is Role.JOB_END:
                annotated = annotated or step.annotation
                return annotated and annotated.in_doubt("no step is marked as failed")
            elif following := _Step.starting_at(clue, book):
                annotated = annotated or step.annotation
                step, position = following, following.floor
    if job_goes_on and not step.is_failed_action:
        return None
    end = len(block.flat) + 1
    return step.verdict(Line(block, end, end))


def _is_runner_lost(clue: Clue) -> bool:
    return clue.role is Role.STEP_FAILED and clue.cause is Cause.INFRASTRUCTURE


class _Step:
    def __init__(
        self, book: Rulebook, floor: int, commands: Sequence[str] = (), *, is_script: bool = False
    ) -> None:
        self.floor = floor
        self.end: Line | None = None  # where its output ended, if that is before its result
        self.annotation: Clue | None = None
        self._is_script = is_script
        self._book = book
        self._commands = commands
        self._output = StepOutput(book, floor)
        self._clues_seen = 0
        self._skipped_in: int | None = None  # the offset of a block

    @classmethod
    def starting_at(cls, start: Clue, book: Rulebook) -> "_Step | None":
        if start.text.startswith(_TRAVIS_STEP):  # scripts print this too, but then no command follows
            command = next(start.line.after(), start.line).text
            return cls(book, start.line.end_position + 1, [command]) if command.startswith("$ ") else None
        if not start.text.startswith(_GITHUB_STEP):
            return cls(book, start.line.end_position + 1)
        return cls._below_github_header(start, book)

    @classmethod
    def _below_github_header(cls, start: Clue, book: Rulebook) -> "_Step | None":
        """GitHub prints a step's script and inputs first. They are no output, whatever they say."""
        title = start.text.removeprefix(_GITHUB_STEP)
        below = islice(start.line.after(), _HEADER_LINES)
        header = [*takewhile(lambda line: not line.text.startswith("##["), below)]
        last = header[-1] if header else start.line
        closer = next(last.after(), last)
        if closer.text != "##[endgroup]":
            return cls(book, start.line.end_position + 1, [title], is_script=True)
        texts, floor = [line.text for line in header], closer.end_position + 1
        script = [*takewhile(lambda text: not text.startswith("shell: "), texts)]
        if script != texts or script[:1] == [title]:
            return cls(book, floor, script or [title], is_script=True)
        if not texts or texts[0] in ("with:", "env:"):
            return cls(book, floor, [title])
        return None  # a script has opened a group of its own, with a name such as "Run tests"

    @property
    def is_failed_action(self) -> bool:
        """An action reports no exit code. A script does, and may print annotations and still pass."""
        return self.annotation is not None and not self._is_script

    def wanted(self) -> frozenset[Role]:
        if self.end:
            return _ENDINGS
        roles = _FRAME | self._output.wanted()
        return roles if self.annotation else roles | {Role.ANNOTATION}

    def see(self, clue: Clue) -> Line:
        """Returns the last line that needs no further look."""
        if self.end:
            return clue.line
        if clue.text.startswith(ANNOTATED):
            self.annotation = self.annotation or clue
        self._output.see(clue)
        self._clues_seen += 1
        if self._clues_seen > _MANY_CLUES and clue.role in ACQUITTALS:
            return self._skip_survived_output(clue.line)
        return clue.line

    def _skip_survived_output(self, start: Line) -> Line:
        """On to the block's last test that passed, or its last command, if no failure is in sight.

        Some suites print an error in every test, and weighing each of those is slow.
        """
        block = start.block
        if self._skipped_in == block.offset or block.end == len(block.flat):
            return start
        self._skipped_in = block.offset
        if self._book.in_sight(_FRAME | FAILURES | {Role.ANNOTATION}, start):
            return start
        for line in islice(Line(block, block.end, block.end).before(), _LINES_OF_A_TEST):
            if line.start > start.start and self._book.read(line).role in ACQUITTALS:
                return line if self._output.forget_running_tests() else start
        return start

    def verdict(self, end: Line) -> Clue | None:
        found = self._output.verdict(self.end or end) or self.annotation
        if not found or found.cause is not Cause.INFRASTRUCTURE or found.from_project:
            return found
        if reason := own_doing(found):
            return found.in_doubt(reason)
        last = Tail(self._book, self.end or end, self.floor).spoken[:1]
        if last and last[0].role is Role.OUTAGE and is_ignored(found, self._commands):
            return found.in_doubt(
                "the script ignores this failure, and a later command failed without a word"
            )
        return found

    def failed_at(self, end: Clue) -> Clue:
        had_failed = self._output.saw_failure
        found = self.verdict(end.line)
        # A runner that shuts down may first report the death of the step.
        following = map(self._book.read, islice(end.line.after(), 2))
        end = next((clue for clue in following if _is_runner_lost(clue)), end)
        is_sure = found and found.cause is Cause.CODE and (had_failed or found.role is Role.DIAGNOSTIC)
        if not is_sure and _is_runner_lost(end) and not (found and found.cause is end.cause):
            return end.because("no error in the code comes before it")
        if end.role is Role.STEP_STOPPED and not is_sure and not (found and found.role is Role.OUTAGE):
            return self._hang(end)
        if found is None:
            return end.because("the step failed and printed nothing")
        return found.because(f"its step is the first to fail, at line {end.line.number:,}")

    def _hang(self, end: Clue) -> Clue:
        """Only a step that was doing nothing but wait on the machine or the network is excused."""
        last = next(iter(Tail(self._book, self.end or end.line, self.floor).clues), None)
        waits = [wait_rule(command) for command in self._commands if not _IDLE_COMMAND.match(command)]
        wait = (last and wait_rule(last.text)) or (waits[-1] if waits and all(waits) else None)
        if wait:
            return end._replace(rule=wait, cause=wait.cause).because("the step was stopped while it waited")
        return end.because(
            f"the last output before it is line {last.line.number:,}" if last else "it was silent"
        )

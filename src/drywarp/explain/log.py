"""The first real error of a log, and whose fault it is."""

from collections.abc import Sequence
from itertools import islice, takewhile
from pathlib import Path
from typing import Final

import msgspec

from drywarp.explain.files import Log, jobs_in
from drywarp.explain.lines import blocks
from drywarp.explain.rule import Cause, Rule
from drywarp.explain.rulebook import ANNOTATED, Clue, match_start, rulebook
from drywarp.explain.steps import first_error

_ABOVE: Final = 3
_BELOW: Final = 6
_MESSAGE_LINES: Final = 3
_LONGEST_TEXT: Final = 2000


class ContextLine(msgspec.Struct, frozen=True):
    line: int
    text: str


class Explanation(msgspec.Struct, frozen=True, kw_only=True):
    path: Path | None
    line: int | None  # counted from 1; None if the log is empty or shows a job that passed
    text: str
    cause: Cause
    rule: str | None = None
    summary: str | None = None  # what happened, in one line, if `text` alone does not say it
    evidence: tuple[str, ...] = ()
    context: tuple[ContextLine, ...] = ()  # the line and its neighbours


def explain_log(path: Path, *, rules: Sequence[Rule] = (), script: str = "") -> Explanation:
    """`rules` outrank the built-in ones, and `script` is what wrote the log, if that is known.

    Of a zip file, this explains the first job that failed.
    """
    return explain_jobs(path, rules=rules, script=script)[0]


def explain_jobs(path: Path, *, rules: Sequence[Rule] = (), script: str = "") -> list[Explanation]:
    """One for a log, and one for each job in a zip file, those that failed first."""
    jobs = [_explain_steps(steps, rules, script.splitlines()) for steps in jobs_in(path)]
    return sorted(jobs, key=lambda job: job.line is None)


def explain_text(text: str, *, rules: Sequence[Rule] = ()) -> Explanation:
    """For the short output of a command that failed."""
    return _explanation(None, first_error(blocks([text.encode(errors="replace")]), rulebook(tuple(rules))))


def _explain_steps(steps: Sequence[Log], rules: Sequence[Rule], script: Sequence[str]) -> Explanation:
    book = rulebook(tuple(rules))
    for step in steps:
        clue = first_error(blocks(step.chunks), book, job_goes_on=step is not steps[-1], script=script)
        if clue:
            break
    return _explanation(step.path, clue)


def _explanation(path: Path | None, clue: Clue | None) -> Explanation:
    if clue is None:
        evidence = ("the log is empty, or no step in it failed",)
        return Explanation(path=path, line=None, text="", cause=Cause.UNKNOWN, evidence=evidence)
    rule = clue.rule
    context = clue.line.surroundings(_ABOVE, _BELOW)
    return Explanation(
        path=path,
        line=clue.line.number,
        text=_shortened(clue.text.removeprefix(ANNOTATED).strip(), rule),
        cause=clue.cause,
        rule=rule.name if rule else None,
        summary=_summary(clue),
        evidence=(f"it matches the rule {rule.name}", *clue.evidence) if rule else clue.evidence,
        context=tuple(ContextLine(number, _shortened(text)) for number, text in context.items()),
    )


def _summary(clue: Clue) -> str | None:
    if clue.rule and clue.rule.summary and clue.rule.cause is clue.cause:
        return clue.rule.summary
    if clue.rule and clue.text.endswith((":", ": Failure")):  # a headline, as from CMake or GoogleTest
        message = takewhile(bool, (line.text.strip() for line in islice(clue.line.after(), _MESSAGE_LINES)))
        return _shortened(" ".join([clue.text.removeprefix(ANNOTATED).strip(), *message]))
    return None


def _shortened(text: str, rule: Rule | None = None) -> str:
    """Of a very long line, the part that the rule matched."""
    if len(text) <= _LONGEST_TEXT:
        return text
    start = max(0, ((rule and match_start(rule, text)) or 0) - _LONGEST_TEXT // 4)
    end = start + _LONGEST_TEXT
    return f"{'[...] ' * (start > 0)}{text[start:end]}{' [...]' * (end < len(text))}"

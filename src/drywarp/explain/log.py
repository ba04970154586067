"""The first real error of a log, and whose fault it is."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Final

import msgspec

from drywarp.explain.files import Log, jobs_in
from drywarp.explain.lines import blocks
from drywarp.explain.rule import Cause, Rule
from drywarp.explain.rulebook import ANNOTATED, rulebook
from drywarp.explain.steps import first_error

_ABOVE: Final = 3
_BELOW: Final = 6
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
    summary: str | None = None  # the rule's words for what happened
    evidence: tuple[str, ...] = ()
    context: tuple[ContextLine, ...] = ()  # the line and its neighbours


def explain_log(path: Path, *, rules: Sequence[Rule] = ()) -> Explanation:
    """`rules` outrank the built-in ones. Of a zip file, this explains the first job that failed."""
    return explain_jobs(path, rules=rules)[0]


def explain_jobs(path: Path, *, rules: Sequence[Rule] = ()) -> list[Explanation]:
    """One for a log, and one for each job in a zip file, those that failed first."""
    jobs = [_explain_steps(steps, rules) for steps in jobs_in(path)]
    return sorted(jobs, key=lambda job: job.line is None)


def explain_text(text: str, *, rules: Sequence[Rule] = ()) -> Explanation:
    """For the short output of a command that failed."""
    return _explain(None, [text.encode(errors="replace")], rules)


def _explain_steps(steps: Sequence[Log], rules: Sequence[Rule]) -> Explanation:
    for step in steps:
        explanation = _explain(step.path, step.chunks, rules, may_have_passed=len(steps) > 1)
        if explanation.line is not None:
            break
    return explanation


def _explain(
    path: Path | None, chunks: Iterable[bytes], rules: Sequence[Rule], *, may_have_passed: bool = False
) -> Explanation:
    if may_have_passed:  # a file of one step ends without a word if the step passed
        from itertools import chain

        chunks = chain(chunks, [b"\nCleaning up orphan processes\n"])
    clue = first_error(blocks(chunks), rulebook(tuple(rules)))
    if clue is None:
        evidence = ("the log is empty, or no step in it failed",)
        return Explanation(path=path, line=None, text="", cause=Cause.UNKNOWN, evidence=evidence)
    rule = clue.rule
    context = clue.line.surroundings(_ABOVE, _BELOW)
    return Explanation(
        path=path,
        line=clue.line.number,
        text=_shortened(clue.text.removeprefix(ANNOTATED).strip()),
        cause=clue.cause,
        rule=rule.name if rule else None,
        summary=rule.summary if rule and rule.cause is clue.cause else None,
        evidence=(f"it matches the rule {rule.name}", *clue.evidence) if rule else clue.evidence,
        context=tuple(ContextLine(number, _shortened(text)) for number, text in context.items()),
    )


def _shortened(text: str) -> str:
    half = _LONGEST_TEXT // 2
    return text if len(text) <= _LONGEST_TEXT else f"{text[:half]} [...] {text[-half:]}"

"""Applies every rule, and then the labels that override one."""

from collections.abc import Callable, Iterator
from typing import Final

import msgspec

from drywarp.manifest.ci import OVERRIDE_PREFIX, PolicyRule
from drywarp.plan.policy import agents, description, files, hooks
from drywarp.plan.policy.subject import Answer, Result, Subject, UncheckedError
from drywarp.results.findings import Finding, Kind, Severity, Site, stable_id
from drywarp.results.outcome import Coverage, Outcome, merge

RULES: Final[dict[PolicyRule, Callable[[Subject], Answer]]] = {
    PolicyRule.DESCRIPTION: description.description,
    PolicyRule.SECTIONS: description.sections,
    PolicyRule.TICKET: description.ticket,
    PolicyRule.DRAFT: description.draft,
    PolicyRule.FORBIDDEN_FILES: files.forbidden_files,
    PolicyRule.TESTS: files.tests,
    PolicyRule.TODO: files.todo,
    PolicyRule.PRE_COMMIT: hooks.pre_commit,
    PolicyRule.AGENTS_PATHS: agents.agents_paths,
    PolicyRule.PROPOSALS: files.proposals,
}
_NOT_FOR_BOTS: Final = (PolicyRule.DESCRIPTION, PolicyRule.SECTIONS, PolicyRule.TICKET)


class Ruling(msgspec.Struct, frozen=True, kw_only=True):
    rule: PolicyRule
    result: Result
    detail: str
    fix: str


def apply_policy(subject: Subject) -> tuple[Outcome, list[Ruling]]:
    answers = {rule: _overridden(subject, rule, _answer(subject, rule)) for rule in RULES}
    rulings = [
        Ruling(
            rule=rule,
            result=each.result,
            detail=each.detail,
            fix="; ".join(dict.fromkeys(fault.fix for fault in each.faults))
            if each.result is Result.FAILED
            else "",
        )
        for rule, each in answers.items()
    ]
    return merge(_outcome(*pair) for pair in answers.items()), rulings


def _answer(subject: Subject, rule: PolicyRule) -> Answer:
    if rule in subject.policy.off:
        return Answer(Result.OFF, "the manifest turns it off")
    author = subject.pull_request.author if subject.pull_request else None
    if rule in _NOT_FOR_BOTS and author in subject.policy.bots:
        return Answer(Result.EXCUSED, f"{author} is a listed bot")
    try:
        return RULES[rule](subject)
    except UncheckedError as reason:
        return Answer(Result.UNCHECKED, str(reason))


def _overridden(subject: Subject, rule: PolicyRule, answer: Answer) -> Answer:
    label = OVERRIDE_PREFIX + rule
    if answer.result in (Result.FAILED, Result.UNCHECKED) and label in map(str.casefold, subject.labels):
        return Answer(Result.OVERRIDDEN, f'by the label "{label}": {answer.detail}', answer.faults)
    return answer


def _outcome(rule: PolicyRule, answer: Answer) -> Outcome:
    verb = f"{answer.result} " if answer.result is Result.OVERRIDDEN else ""
    said = (f"{rule}: {verb}{answer.detail}",)
    return Outcome(
        findings=tuple(_findings(rule, answer)),
        coverage=Coverage(
            unchecked=said if answer.result is Result.UNCHECKED else (),
            excused=said if answer.result in (Result.OVERRIDDEN, Result.EXCUSED) else (),
        ),
    )


def _findings(rule: PolicyRule, answer: Answer) -> Iterator[Finding]:
    label, binding = OVERRIDE_PREFIX + rule, answer.result is Result.FAILED
    for fault in answer.faults:
        yield Finding(
            kind=Kind.POLICY,
            severity=Severity.ERROR if binding else Severity.WARNING,
            message=fault.message if binding else f'{fault.message} (overridden by the label "{label}")',
            fix=f'{fault.fix}; or add the label "{label}"' if binding else fault.fix,
            id=stable_id(Kind.POLICY, rule, fault.file, None if fault.line else fault.message),
            rule=rule.value,
            sites=(Site(file=fault.file, line=fault.line),) if fault.file else (),
        )

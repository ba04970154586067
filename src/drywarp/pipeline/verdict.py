"""From what each unit did to one outcome, and a status for each job."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Final

import msgspec
from msgspec.structs import replace

from drywarp.build.output.warnings import warning_findings
from drywarp.build.result import UNREAD_RULES, IgnoredOption, StepResult
from drywarp.manifest.records import Backend
from drywarp.pipeline.records import CheckRun, UnitRun
from drywarp.pipeline.repeats import without_repeats
from drywarp.plan.graph import superbuild_of
from drywarp.plan.jobs import Job, Role, Unit
from drywarp.results.findings import Finding, Kind, Severity, Site, stable_id
from drywarp.results.outcome import Coverage, Outcome, Scope, Status, incomplete, merge
from drywarp.results.steps import StepTime
from drywarp.system.text import counted

_OF_A_WHOLE_BUILD: Final = (Kind.COMPILER_WARNING, Kind.IGNORED_OPTION, Kind.NO_TESTS, Kind.STEP_FAILED)


class UnitReport(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    status: Status
    ran: bool
    reused: bool
    reason: str  # why it ran, or why not
    tests: int
    out: str
    logs: str
    steps: tuple[StepTime, ...] = ()


class JobReport(Job, frozen=True, kw_only=True):
    status: Status
    advisory: bool  # its status does not count
    builds: tuple[UnitReport, ...]
    seconds: float = 0


class Verdict(msgspec.Struct, frozen=True, kw_only=True):
    outcome: Outcome
    jobs: tuple[JobReport, ...]
    outcomes: Mapping[Unit, Outcome]
    binding: Mapping[Unit, Outcome]  # the same, with those of advisory checks softened


def reach_verdict(checked: CheckRun, judge: Callable[[Outcome], Outcome]) -> Verdict:
    """`judge` applies the baseline, and keeps the findings in their order."""
    owners = owners_of(checked)
    raw = {unit: _outcome(checked, unit) for unit in checked.units}
    for name, source in checked.sources.items():
        user = next(unit for unit in raw if name in checked.cookbook.sources(unit))
        raw[user] = merge([source.outcome, raw[user]])
    everything = checked.masker.record(merge([*raw.values(), checked.mirrors]))
    judged = iter(judge(everything).findings)
    outcomes = {
        unit: _needing_tests(
            replace(
                checked.masker.record(outcome),
                findings=tuple(replace(next(judged), job=owners[unit].id) for _ in outcome.findings),
            )
        )
        for unit, outcome in raw.items()
    }
    binding = {
        unit: _as_advice(each) if _advisory(checked, unit) else each for unit, each in outcomes.items()
    }
    jobs = []
    for job in checked.plan.jobs:
        units = [unit for unit in outcomes if owners[unit] is job]
        advisory = all(_advisory(checked, unit) for unit in job.units)
        jobs.append(
            JobReport(
                **msgspec.structs.asdict(job),
                status=merge((outcomes if advisory else binding)[unit] for unit in units).status,
                advisory=advisory
                and all(_advisory(checked, unit) or checked.units[unit].handed for unit in units),
                builds=tuple(_report(checked.units[unit], outcomes[unit].status) for unit in units),
                seconds=_seconds([checked.units[unit] for unit in units]),
            )
        )
    return Verdict(
        outcome=merge([*binding.values(), Outcome(findings=tuple(judged))]),
        jobs=tuple(jobs),
        outcomes=outcomes,
        binding=binding,
    )


def owners_of(checked: CheckRun) -> Mapping[Unit, Job]:
    """A unit that no job lists belongs to the first job that needs it."""
    owners = {unit: job for job in checked.plan.jobs for unit in job.units}
    for job in checked.plan.jobs:
        for unit in job.units:
            for need in checked.cookbook.all_needs(unit):
                owners.setdefault(need, job)
    return owners


def _seconds(runs: list[UnitRun]) -> float:
    moments = [moment for run in runs for moment in run.span or ()] or [0]
    return round(max(moments) - min(moments) + sum(run.scan_seconds or 0 for run in runs), 2)


def _results(run: UnitRun) -> tuple[StepResult, ...]:
    return run.built.record.results if run.built else ()


def _outcome(checked: CheckRun, unit: Unit) -> Outcome:
    run = checked.units[unit]
    if run.handed and run.finished:
        return run.examined or Outcome()
    recipe, results = run.recipe, _results(run)
    tree = os.path.relpath(recipe.folders.work)  # tells one build's entries in the baseline from another's
    steps = merge(result.outcome for result in results)
    warnings = warning_findings(
        # Remarks on the command line itself are common in GPU builds, so they count only under a profile.
        (each for result in results for each in result.warnings if each.file or unit.profile),
        label=recipe.label,
        artifact=tree,
        deny=recipe.deny_warnings,
        allowed=recipe.allowed_warnings,
    )
    findings = (
        *(replace(each, artifact=each.artifact or tree) for each in steps.findings),
        *(_ignored_finding(option, recipe.label, tree) for option in _ignored_options(checked, unit)),
        *warnings,
    )
    examined = frozenset(Scope(kind, tree) for kind in _OF_A_WHOLE_BUILD if run.finished)
    built = replace(steps, findings=findings, examined=examined | (steps.examined if run.finished else set()))
    return without_repeats(merge([built, run.examined or Outcome(), *_gaps(checked, unit)]))


def _gaps(checked: CheckRun, unit: Unit) -> Iterator[Outcome]:
    """What was not done."""
    run, cookbook = checked.units[unit], checked.cookbook
    recipe, done = run.recipe, len(_results(run))
    if run.obstacle:
        yield incomplete(f"{unit}: not run, since {run.obstacle}")
    elif not run.finished:
        left = [recipe.step_title(number) for number in range(done + 1, len(recipe.steps) + 1)]
        if cookbook.artifacts(unit):
            left += ["audit", "scan"] if recipe.backend is Backend.HIP else ["audit"]
        if left:
            yield incomplete(f"{unit}: not run: {', '.join(left)}")
    elif not recipe.steps and not cookbook.artifacts(unit):
        serves = any(unit in needs for needs in checked.plan.needs.values())
        if unit.role is Role.CHECK or not (serves or checked.plan.needs[unit] or cookbook.sources(unit)):
            yield incomplete(f"{unit}: it has no steps, so nothing was checked")
    # Elsewhere such a step is excused. Here it is what the check's own runners are for.
    own_runners = unit.role is Role.CHECK and cookbook.manifest.checks[unit.name].runner
    if own_runners and recipe.backend not in checked.gpus and any(step.gpu for step in recipe.steps):
        yield incomplete(f"{unit}: it is for runners with a GPU, and this machine has none")
    if run.built and run.built.decision.first_step > 1:
        kept = counted(run.built.decision.first_step - 1, "step")
        skipped = f"{unit}: --from kept {kept} of an earlier run"
        note = (
            ", perhaps from older sources; the next check runs them again" if run.built.decision.mixed else ""
        )
        yield Outcome(coverage=Coverage(excused=(skipped + note,)))


def _ignored_options(checked: CheckRun, unit: Unit) -> Iterable[IgnoredOption]:
    """An option that goes to several cmake steps has only to be read by one of them."""
    run, cookbook = checked.units[unit], checked.cookbook
    row = superbuild_of(cookbook.manifest, unit)
    family = [
        checked.units[each]
        for each in {unit, row or unit, *(cookbook.members(unit) if unit.role is Role.ROW else ())}
    ]
    used = {name for each in family for result in _results(each) for name in result.used_options}
    ignored: dict[tuple[str, bool], IgnoredOption] = {}
    for step, result in zip(run.recipe.steps, _results(run), strict=False):
        own = {name.partition(":")[0] for name in step.cmake.options} if step.cmake else set()
        for option in result.ignored_options:
            if option.rule not in UNREAD_RULES or option.name in own or option.name not in used:
                ignored.setdefault((option.name, option.rule == "required"), option)
    steps = [step for each in family for step in each.recipe.steps]
    if unit.role is Role.COMPONENT and steps and not any(step.cmake for step in steps):
        return [_without_cmake(*each) for each in cookbook.manifest.components[unit.name].options.items()]
    return ignored.values()


def _without_cmake(name: str, value: str) -> IgnoredOption:
    return IgnoredOption(
        name=name,
        value=value,
        rule="no-cmake-step",
        cause="`options` go only to cmake steps, and there is none",
        fix="use a cmake step, or pass the value through `env`",
    )


def _ignored_finding(option: IgnoredOption, label: str, tree: str) -> Finding:
    problem = "is not as required" if option.rule == "required" else "had no effect"
    subject = option.name if option.rule == "required" else f"{option.name}={option.value}"
    return Finding(
        kind=Kind.IGNORED_OPTION,
        severity=Severity.ERROR if option.certain else Severity.WARNING,
        message=f"{subject} {problem}: {option.cause}",
        fix=option.fix,
        id=stable_id(Kind.IGNORED_OPTION, label, option.name, option.rule),
        artifact=tree,
        rule=option.rule,
        sites=(Site(file=option.file, line=option.line),) if option.file else (),
    )


def _needing_tests(outcome: Outcome) -> Outcome:
    """No tests is incomplete, unless the baseline accepts it."""
    untested = (each for each in outcome.findings if each.kind is Kind.NO_TESTS and each.accepted is None)
    return merge([outcome, incomplete(*(f"{each.details[0].text}: no test ran" for each in untested))])


def _advisory(checked: CheckRun, unit: Unit) -> bool:
    return unit.role is Role.CHECK and checked.cookbook.manifest.checks[unit.name].advisory_today


def _as_advice(outcome: Outcome) -> Outcome:
    findings = (
        replace(each, severity=Severity.WARNING) if each.severity is Severity.ERROR else each
        for each in outcome.findings
    )
    excused = (*outcome.coverage.excused, *(f"{reason} (advisory)" for reason in outcome.coverage.unchecked))
    return replace(
        outcome, findings=tuple(findings), coverage=replace(outcome.coverage, unchecked=(), excused=excused)
    )


def _report(run: UnitRun, status: Status) -> UnitReport:
    return UnitReport(
        name=run.recipe.label,
        status=status,
        ran=run.ran,
        reused=run.built is not None and run.built.reused,
        reason=run.built.decision.reason if run.built else run.obstacle or "",
        tests=sum(result.tests for result in _results(run)),
        out=os.path.relpath(run.recipe.folders.out),
        logs=os.path.relpath(run.recipe.folders.logs),
        steps=(*_step_times(run), *filter(None, [run.examination])),
    )


def _step_times(run: UnitRun) -> Iterator[StepTime]:
    for number, result in enumerate(_results(run), 1):
        if run.built and result.span:
            yield StepTime(
                name=run.recipe.step_title(number),
                started=result.span[0],
                ended=result.span[1],
                stopped=result.stopped,
                reused=run.built.reused or number < run.built.decision.first_step,
            )

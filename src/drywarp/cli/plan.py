"""`drywarp plan`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click
import msgspec

from drywarp.cli.output import Output, json_file_option, json_option
from drywarp.cli.selection import change_options, event_option, scope_options
from drywarp.cli.values import names_in
from drywarp.cli.verbosity import unless_quiet
from drywarp.manifest.load import load_manifest
from drywarp.manifest.records import Backend, Manifest
from drywarp.plan import timings
from drywarp.plan.cost import Cost, CostedRun, costed
from drywarp.plan.default_lane import with_default_lane
from drywarp.plan.event import read_event
from drywarp.plan.jobs import Plan
from drywarp.plan.review import advisory_notes, idle_patterns, over_budget, request_notes
from drywarp.plan.runs import by_matrix, spread
from drywarp.plan.select import Request, make_plan, skipped_branch
from drywarp.plan.situation import situate
from drywarp.report import github, markdown
from drywarp.report.terminal import table
from drywarp.results.outcome import Outcome
from drywarp.system.text import counted


@click.command("plan")
@scope_options
@change_options
@event_option
@click.option(
    "--why",
    metavar="NAME",
    shell_complete=names_in("components", "checks", "targets"),
    help="Trace why a component, check, target or job runs or does not.",
)
@click.option("--compare", metavar="REF", help="Replay recent commits under REF's manifest and this one.")
@click.option(
    "--commits",
    "-n",
    type=click.IntRange(0, 100_000),
    default=50,
    metavar="N",
    help="How many commits --compare replays.  [default: 50]",
)
@json_option
@json_file_option
def command(
    *,
    base: str | None,
    event: Path | None,
    why: str | None,
    compare: str | None,
    commits: int,
    as_json: bool,
    json_file: Path | None,
    **selection: Any,
) -> int:
    """Show which jobs a change needs, why, and at what cost.

    With neither --base nor an event, it plans everything. A time with ~ is an estimate.
    """
    manifest, output = load_manifest(Path()), Output(as_json=as_json, json_file=json_file)
    request = Request(**selection, gpus=frozenset(Backend))  # CI has the runners that the manifest names
    known = timings.merged(timings.local(manifest), timings.committed(manifest))
    if compare is not None:
        if base is not None or why is not None or request.names or request.profiles:
            message = "--compare cannot go with --base, --why, --profile or a component"
            raise click.UsageError(message, click.get_current_context())
        from drywarp.cli.comparison import show_comparison
        from drywarp.plan.compare import compare_manifests

        return show_comparison(output, compare_manifests(manifest, compare, commits, request, known))

    happened = read_event(event)
    request = request if happened else with_default_lane(manifest, request)
    request = situate(manifest, request, base, happened, [*filter(None, (event, json_file))])
    plan = make_plan(manifest, request)
    runs, cost = costed(plan, spread(manifest, plan, request.lane), timings.Estimator(manifest, known))
    findings = (*over_budget(manifest, request, cost, happened), *idle_patterns(manifest))
    checks = {name for job in plan.jobs for name in job.checks}
    notes = [*request_notes(manifest, request), *advisory_notes(manifest, checks)]
    further: dict[str, object] = {"lane": request.lane, "branch": request.branch, "jobs": plan.jobs}
    further |= {"skipped": plan.skipped, "runs": runs, "cost": cost, "notes": notes}
    lines = unless_quiet(_lines(plan, runs, cost, notes))
    if why is not None:
        from drywarp.plan.why import why as trace

        further["why"] = traced = trace(manifest, plan, why)
        lines = traced
    if github.on_actions():
        github.write_outputs(_outputs(manifest, request, plan, runs))
    return output.show(
        Outcome(findings=findings),
        further=further,
        lines=lines,
        summary=_summary(plan, cost),
        markdown=_markdown(plan, runs, cost, notes),
    )


def _outputs(manifest: Manifest, request: Request, plan: Plan, runs: Sequence[CostedRun]) -> dict[str, str]:
    skips = [each.skip_branches for each in manifest.targets.values()]
    skips += [manifest.lanes[request.lane].skip_branches] if request.lane else []
    values = {
        **by_matrix(runs),
        "jobs": [job.id for job in plan.jobs],
        "opted-out": any(skipped_branch(patterns, request.branch) for patterns in skips),
        "everything": bool(plan.jobs) and (request.impact is None or request.impact.everything is not None),
    }
    return {name: msgspec.json.encode(value).decode() for name, value in values.items()}


def _rows(plan: Plan, runs: Sequence[CostedRun]) -> Iterator[tuple[CostedRun, str]]:
    jobs = {job.id: job for job in plan.jobs}
    for run in runs:
        job, members = jobs.get(run.job), ", ".join(run.only)
        if job is None:
            yield run, f"{members}: a check needs it"
            continue
        direct = min((plan.causes[unit] for unit in job.units), key=lambda cause: cause.through is not None)
        named_after_member = run.job.partition("/")[0] == run.only[0]
        yield run, direct.reason if named_after_member else f"{members}: {direct.reason}"


def _runner(labels: Sequence[str], *, gpu: bool) -> str:
    return ", ".join(labels) + (" (GPU)" if gpu else "")


def _lines(plan: Plan, runs: Sequence[CostedRun], cost: Cost, notes: Sequence[str]) -> Iterator[str]:
    rows = [
        ("advisory" if run.advisory else "run", run.name, f"{run.time} min", reason)
        for run, reason in _rows(plan, runs)
    ]
    yield from table([*rows, *(("skip", skip.name, "", skip.reason) for skip in plan.skipped)])
    classes = [
        (_runner(each.runner, gpu=each.gpu), f"{each} min", counted(each.runs, "job"))
        for each in cost.runners
    ]
    if path := cost.critical_path.runs:
        classes.append(("critical path", f"{cost.critical_path} min", " -> ".join(path)))
    yield from ("", *table(classes)) if classes else ()
    if cost.estimated:
        yield "~ marks an estimate; `drywarp check` measures what it runs"
    yield from (f"note: {note}" for note in notes)


def _markdown(plan: Plan, runs: Sequence[CostedRun], cost: Cost, notes: Sequence[str]) -> Iterator[str]:
    code = markdown.code
    yield from (*(f"- {code(note)}" for note in notes), "")
    if runs:
        classes = [
            (code(_runner(each.runner, gpu=each.gpu)), str(each.runs), code(str(each)))
            for each in cost.runners
        ]
        yield from (*markdown.table(("Runner", "Jobs", "Minutes"), classes), "")
        rows = (
            (
                code(run.name) + (" (advisory)" if run.advisory else ""),
                code(str(run.time)),
                code(reason),
                code(run.command),
            )
            for run, reason in _rows(plan, runs)
        )
        yield from (*markdown.table(("Job", "Minutes", "Why", "To run it yourself"), rows), "")
    if plan.skipped:
        yield from markdown.table(
            ("Skipped", "Why"), ((code(each.name), code(each.reason)) for each in plan.skipped)
        )


def _summary(plan: Plan, cost: Cost) -> str:
    if not plan.jobs:
        return f"no job is selected; {len(plan.skipped):,} skipped."
    return (
        f"{counted(sum(each.runs for each in cost.runners), 'job')}, {len(plan.skipped):,} skipped; "
        f"{cost} machine-minutes, {cost.critical_path} on the critical path."
    )

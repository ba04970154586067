"""`drywarp check`."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Final

import click

from drywarp.build.backends import gpus_here
from drywarp.build.surroundings import DEFAULT_TIMEOUT
from drywarp.cli.output import Output, output_options, shard_option
from drywarp.cli.progress import Progress
from drywarp.cli.selection import change_options, scope_options
from drywarp.cli.values import FILE, pairs
from drywarp.cli.verbosity import unless_quiet
from drywarp.manifest.load import load_manifest
from drywarp.manifest.records import TIMINGS_NAME, LaneSources, Manifest
from drywarp.manifest.values import parse_duration
from drywarp.pipeline.check import holding, run_check
from drywarp.pipeline.durations import measured
from drywarp.pipeline.records import CheckRun, Settings
from drywarp.pipeline.trees import StandIns
from drywarp.pipeline.verdict import Verdict, reach_verdict
from drywarp.plan import timings
from drywarp.plan.default_lane import with_default_lane
from drywarp.plan.review import advisory_notes, request_notes
from drywarp.plan.select import Request, make_plan
from drywarp.report import github, markdown
from drywarp.report.terminal import coverage_sentence, table, tally
from drywarp.results.outcome import Coverage, Outcome, Status, merge
from drywarp.system.cores import usable_cores
from drywarp.system.errors import DrywarpError
from drywarp.system.shard import Shard
from drywarp.system.text import counted, some

_LACKS_A_TOOL: Final = re.compile("a tool is missing|is not installed")


def _members(context: click.Context, option: click.Parameter, values: Sequence[str]) -> tuple[str, ...]:
    members = [name.strip() for value in values for name in value.split(",")]
    if not all(members):  # as an unset variable gives
        raise click.BadParameter("it holds an empty name")
    return tuple(members)


def _seconds(context: click.Context, option: click.Parameter, value: str | None) -> float:
    try:
        return DEFAULT_TIMEOUT if value is None else parse_duration(value)
    except ValueError as expected:
        raise click.BadParameter(f"it must be {expected}") from expected


def selection_options(command: Callable[..., int]) -> Callable[..., int]:
    """The arguments that `check` and `package` share."""
    return scope_options(
        click.option(
            "--jobs",
            "-j",
            "cores",
            type=click.IntRange(1, 4096),
            default=usable_cores,
            metavar="N",
            help="Cores for all steps together.",
        )(command)
    )


@click.command("check")
@selection_options
@change_options
@click.option("--job", "jobs", multiple=True, metavar="ID", help="Only this job, and what it needs.")
@click.option("--only", multiple=True, callback=_members, metavar="NAMES", help="Of that job, only these.")
@shard_option
@click.option("--save-build", type=FILE, help="Write the outputs to this file, for another job.")
@click.option("--use-build", type=FILE, help="Take what the job needs from such a file.")
@click.option("--save-timings", is_flag=True, help=f"Also replace the times that {TIMINGS_NAME} has.")
@click.option(
    "--from", "resume_from", metavar="STEP", help="Resume what failed at this step: its number or name."
)
@click.option("--rebuild", is_flag=True, help="Reuse nothing from an earlier run.")
@click.option("--timeout", callback=_seconds, metavar="TIME", help="For steps that set none.  [default: 6h]")
@click.option(
    "--ref", "refs", multiple=True, callback=pairs, metavar="NAME=REF", help="Build a source at this ref."
)
@click.option(
    "--source",
    "checkouts",
    multiple=True,
    callback=pairs,
    metavar="NAME=DIR",
    help="Build a source from this folder.",
)
@output_options
def command(
    *,
    output: Output,
    cores: int,
    resume_from: str | None,
    rebuild: bool,
    timeout: float,
    refs: Sequence[tuple[str, str]],
    checkouts: Sequence[tuple[str, str]],
    base: str | None,
    shard: Shard,
    save_build: Path | None,
    use_build: Path | None,
    save_timings: bool,
    **selection: Any,
) -> int:
    """Build, audit, scan and emulate everything in drywarp.toml.

    Naming components narrows the run to them, their checks and what they need, and --base narrows it to
    what `drywarp plan` selects. Only what has changed runs again; findings of earlier runs that still stand
    are reported again.
    """
    manifest = load_manifest(Path())
    request = with_default_lane(manifest, Request(**selection, gpus=gpus_here()))
    if request.only and len(request.jobs) != 1:
        raise click.UsageError("--only goes with one --job", click.get_current_context())
    reports = (*report_files(output), *filter(None, (save_build, use_build)))
    if base is not None:
        from drywarp.plan.situation import situate

        request = situate(manifest, request, base, None, reports)
    plan = make_plan(manifest, request)
    if save_timings:
        timings.committed(manifest)  # so that a bad file does not cost a build
    chosen = Settings(
        cores=cores,
        timeout=timeout,
        resume_from=resume_from,
        rebuild=rebuild,
        stand_ins=StandIns(
            refs=dict(refs),
            checkouts={name: Path(folder).expanduser() for name, folder in checkouts},
            heads=request.lane is not None and manifest.lanes[request.lane].sources is LaneSources.HEAD,
        ),
        gpus=request.gpus,
        reports=reports,
        shard=shard,
        use_build=use_build,
        save_build=save_build,
    )
    with Progress() as progress, holding(manifest, progress):
        checked = run_check(manifest, plan, chosen, progress)
        timings.record(manifest, took := measured(checked))
        # A trial of other sources changes no file. On GitHub, the reports carry the times to `collect`.
        keeps = save_timings or not (refs or checkouts or github.on_actions())
        unkept = _keep_timings(manifest, replacing=save_timings) if keeps else []
    checks = {name for job in plan.jobs for name in job.checks}
    notes = [*request_notes(manifest, request), *advisory_notes(manifest, checks), *unkept]
    verdict = reach_verdict(checked, output.judge)
    if any(_LACKS_A_TOOL.search(reason) for reason in verdict.outcome.coverage.unchecked):
        notes.append("`drywarp doctor` shows how to install what this machine lacks")
    further = {"shard": str(shard), "timings": took, "notes": notes}
    return show(output, checked, verdict, further, [f"note: {each}" for each in notes])


def _keep_timings(manifest: Manifest, *, replacing: bool) -> list[str]:
    """Returns notes, since a file of timings is no reason to lose a verdict."""
    try:
        timings.keep(manifest, replacing=replacing)
    except (DrywarpError, OSError) as error:
        if replacing:
            raise
        return [f"the timings were not kept: {error}"]
    return []


def report_files(output: Output) -> tuple[Path, ...]:
    return tuple(
        filter(None, (output.json_file, output.sarif, output.junit, output.html, output.baseline_path))
    )


def show(
    output: Output,
    checked: CheckRun,
    verdict: Verdict,
    further: Mapping[str, object] = {},
    lines: Sequence[str] = (),
) -> int:
    sources = [
        {
            "name": each.name,
            "commit": each.commit,
            "locked": each.locked,
            "summary": each.summary,
            "notes": each.notes,
            "sync": checked.syncs.get(each.name),
        }
        for each in checked.sources.values()
    ]
    left = tuple(f"{skip.name}: {skip.reason}" for skip in checked.plan.elsewhere)
    return output.show(
        merge([verdict.outcome, Outcome(coverage=Coverage(excused=left))]),
        further={
            "jobs": verdict.jobs,
            "skipped": checked.plan.skipped,
            "sources": sources,
            "kernels": verdict.outcome.kernels,
            **further,
        },
        lines=[*_lines(checked, verdict), *lines],
        summary=_summary(checked, verdict),
        markdown=markdown.block([*_lines(checked, verdict, skips=False), *lines]),
        mask=checked.masker.text,
    )


def _lines(checked: CheckRun, verdict: Verdict, *, skips: bool = True) -> Iterator[str]:
    for source in checked.sources.values():
        yield from (*([] if source.locked else [source.summary]), *source.notes)
    rows = []
    for job in verdict.jobs:
        for index, build in enumerate(job.builds):
            status = f"{job.status} (advisory)" if job.advisory else str(job.status)
            what = "ran" if build.ran else "reused" if build.reused else "not run"
            tests = f"; {counted(build.tests, 'test')} passed" if build.tests else ""
            name = f"{build.name}: " if len(job.builds) > 1 else ""
            rows.append(
                (*(("", "") if index else (status, job.id)), f"{name}{what}, since {build.reason}{tests}")
            )
    rows += [("skipped", skip.name, skip.reason) for skip in checked.plan.skipped if skips]
    yield from unless_quiet(table(rows))


def _summary(checked: CheckRun, verdict: Verdict) -> str:
    statuses = Counter(job.status for job in verdict.jobs)
    parts = [
        f"{counted(statuses[each], 'job')} {each}"
        for each in (Status.FAILED, Status.INCOMPLETE, Status.PASSED)
        if statuses[each]
    ]
    jobs = ", ".join(parts) or "no job is selected"
    coverage = coverage_sentence(verdict.outcome.coverage)
    if left := [skip.name for skip in checked.plan.elsewhere]:
        coverage = (
            f"{coverage.removesuffix('.')} here. Not run, and left to runners with a GPU: {some(left, 3)}."
        )
    return f"{jobs}; {tally(verdict.outcome.findings)}. {coverage}"

"""`drywarp check`."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from drywarp.build.backends import gpus_here
from drywarp.build.surroundings import DEFAULT_TIMEOUT
from drywarp.cli.output import Output, output_options
from drywarp.cli.progress import Progress
from drywarp.manifest.load import load_manifest
from drywarp.manifest.records import LaneSources
from drywarp.manifest.values import parse_duration
from drywarp.pipeline.check import holding, run_check
from drywarp.pipeline.records import CheckRun, Settings
from drywarp.pipeline.trees import StandIns
from drywarp.pipeline.verdict import Verdict, reach_verdict
from drywarp.plan.select import Request, make_plan
from drywarp.report.terminal import coverage_sentence, table, tally
from drywarp.results.outcome import Status
from drywarp.system.cores import usable_cores
from drywarp.system.text import counted


def _pairs(context: click.Context, option: click.Parameter, values: Sequence[str]) -> dict[str, str]:
    pairs = {name: value for name, _, value in (each.partition("=") for each in values)}
    if not all(pairs) or not all(pairs.values()):
        raise click.BadParameter(f"write it as {option.metavar}")
    return pairs


def _seconds(context: click.Context, option: click.Parameter, value: str | None) -> float:
    try:
        return DEFAULT_TIMEOUT if value is None else parse_duration(value)
    except ValueError as expected:
        raise click.BadParameter(f"it must be {expected}") from expected


def selection_options(command: Callable[..., int]) -> Callable[..., int]:
    """The arguments that `check` and `package` share."""
    for decorator in (
        click.option(
            "--jobs",
            "-j",
            "cores",
            type=click.IntRange(1, 4096),
            default=usable_cores,
            metavar="N",
            help="Cores for all steps together.",
        ),
        click.option("--lane", metavar="NAME", help="Only what this lane builds."),
        click.option(
            "--profile", "profiles", multiple=True, metavar="NAME", help="Of the profiles, only this one."
        ),
        click.option("--target", "targets", multiple=True, metavar="NAME", help="Only this target."),
        click.argument("names", nargs=-1, metavar="[COMPONENT]..."),
    ):
        command = decorator(command)
    return command


@click.command("check")
@selection_options
@click.option("--job", "jobs", multiple=True, metavar="ID", help="Only this job, and what it needs.")
@click.option(
    "--from", "resume_from", metavar="STEP", help="Resume what failed at this step: its number or name."
)
@click.option("--rebuild", is_flag=True, help="Reuse nothing from an earlier run.")
@click.option("--timeout", callback=_seconds, metavar="TIME", help="For steps that set none.  [default: 6h]")
@click.option(
    "--ref", "refs", multiple=True, callback=_pairs, metavar="NAME=REF", help="Build a source at this ref."
)
@click.option(
    "--source",
    "checkouts",
    multiple=True,
    callback=_pairs,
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
    refs: Mapping[str, str],
    checkouts: Mapping[str, str],
    **selection: Any,
) -> int:
    """Build, audit and scan everything in drywarp.toml.

    Naming components narrows the run to them, their checks and what they need. Only what has changed runs
    again; findings of earlier runs that still stand are reported again.
    """
    manifest = load_manifest(Path())
    request = Request(**selection, gpus=gpus_here())
    plan = make_plan(manifest, request)
    chosen = Settings(
        cores=cores,
        timeout=timeout,
        resume_from=resume_from,
        rebuild=rebuild,
        stand_ins=StandIns(
            refs=refs,
            checkouts={name: Path(folder).expanduser() for name, folder in checkouts.items()},
            heads=request.lane is not None and manifest.lanes[request.lane].sources is LaneSources.HEAD,
        ),
        gpus=request.gpus,
        reports=report_files(output),
    )
    with Progress() as progress, holding(manifest, progress):
        checked = run_check(manifest, plan, chosen, progress)
    return show(output, checked, reach_verdict(checked, output.judge))


def report_files(output: Output) -> tuple[Path, ...]:
    return tuple(filter(None, (output.sarif, output.junit, output.baseline_path)))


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
        }
        for each in checked.sources.values()
    ]
    return output.show(
        verdict.outcome,
        further={"jobs": verdict.jobs, "skipped": checked.plan.skipped, "sources": sources, **further},
        lines=[*_lines(checked, verdict), *lines],
        summary=_summary(verdict),
    )


def _lines(checked: CheckRun, verdict: Verdict) -> Iterator[str]:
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
    rows += [("skipped", skip.name, skip.reason) for skip in checked.plan.skipped]
    yield from table(rows)


def _summary(verdict: Verdict) -> str:
    statuses = Counter(job.status for job in verdict.jobs)
    parts = [
        f"{counted(statuses[each], 'job')} {each}"
        for each in (Status.FAILED, Status.INCOMPLETE, Status.PASSED)
        if statuses[each]
    ]
    jobs = ", ".join(parts) or "no job is selected"
    return f"{jobs}; {tally(verdict.outcome.findings)}. {coverage_sentence(verdict.outcome.coverage)}"

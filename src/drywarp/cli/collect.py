"""`drywarp collect`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Final

import click
from msgspec.structs import replace

from drywarp.cli.output import Output, json_option
from drywarp.cli.values import FILE
from drywarp.manifest.records import MANIFEST_NAME, TIMINGS_NAME
from drywarp.plan.changes import repository, top_folder
from drywarp.plan.gate import PLAN_FILE, Report, reports_in
from drywarp.plan.timings import merged, read_timings, write_timings
from drywarp.report.sarif import sarif
from drywarp.results.findings import Finding, Site, worst_first
from drywarp.results.outcome import Outcome, incomplete, merge
from drywarp.system.errors import DrywarpError
from drywarp.system.files import write_atomically
from drywarp.system.text import counted

_MOST_RESULTS: Final = 25_000  # code scanning refuses a file with more


@click.command("collect")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--sarif", "sarif_file", type=FILE, help="Write every job's findings here.")
@click.option("--html", type=FILE, help="Write one page about all jobs here.")
@click.option("--timings", type=FILE, help=f"Write {TIMINGS_NAME} here, with this run's figures in it.")
@json_option
def command(
    *, folder: Path, sarif_file: Path | None, html: Path | None, timings: Path | None, as_json: bool
) -> int:
    """Merge a workflow run's reports into SARIF and timings.

    FOLDER is as for `drywarp gate`, which gives the verdict. This gives none.
    """
    if (runs := reports_in(folder)) is None:
        raise DrywarpError(f"there is no {PLAN_FILE} that passed in {folder}", hint="see the plan's log")
    reports = [report for _, report in runs if report]
    missing = [f"{run.name}: it left no report" for run, report in runs if not report]
    if sarif_file:
        write_atomically(sarif_file, sarif(merge([_for_code_scanning(reports), incomplete(*missing)])))
    if html:
        jobs = [job for report in reports for job in report.jobs]
        Output(html=html).write_html(merge([_merged(reports), incomplete(*missing)]), {"jobs": jobs}, None)
    if timings:
        write_timings(timings, merged(read_timings(Path(TIMINGS_NAME)), *(each.timings for each in reports)))
    return Output(as_json=as_json).show(
        Outcome(),
        further={"missing": missing},
        lines=missing,
        summary=f"collected {len(reports):,} of {counted(len(runs), 'report')}.",
    )


def _merged(reports: Sequence[Report]) -> Outcome:
    """Jobs that build the same prerequisite report its findings and kernels again."""
    everything = merge(
        Outcome(findings=each.findings, coverage=each.coverage, kernels=each.kernels) for each in reports
    )
    findings = worst_first({(each.id, each.artifact): each for each in everything.findings}.values())
    return replace(everything, findings=findings, kernels=tuple(dict.fromkeys(everything.kernels)))


def _for_code_scanning(reports: Sequence[Report]) -> Outcome:
    everything = _merged(reports)
    findings = everything.findings
    project = os.path.relpath(Path.cwd(), top_folder(repository(Path.cwd())))
    placed = tuple(_placed(each, project) for each in findings[:_MOST_RESULTS])
    rest = len(findings) - len(placed)
    left_out = [f"{counted(rest, 'more finding')}: see the jobs' reports"] if rest else []
    return merge([Outcome(findings=placed, coverage=everything.coverage), incomplete(*left_out)])


def _placed(finding: Finding, project: str) -> Finding:
    """Code scanning counts paths from the repository's top, and refuses all results if one has no file."""
    fallback = finding.artifact if finding.kernel and finding.artifact else MANIFEST_NAME
    sites = (
        replace(site, file=os.path.normpath(Path(project, site.file or fallback)))
        for site in finding.sites or (Site(),)
    )
    return replace(finding, sites=tuple(sites))

"""`drywarp collect`."""

from pathlib import Path
from typing import Final

import click

from drywarp.cli.output import Output, json_option
from drywarp.manifest.records import TIMINGS_NAME
from drywarp.plan.gate import PLAN_FILE, reports_in
from drywarp.plan.timings import merged, read_timings, write_timings
from drywarp.report.sarif import sarif
from drywarp.results.outcome import Outcome, incomplete, merge
from drywarp.system.errors import DrywarpError
from drywarp.system.files import write_atomically
from drywarp.system.text import counted

_FILE: Final = click.Path(dir_okay=False, path_type=Path)


@click.command("collect")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--sarif", "sarif_file", type=_FILE, help="Write every job's findings here.")
@click.option("--timings", type=_FILE, help=f"Write {TIMINGS_NAME} here, with this run's figures in it.")
@json_option
def command(*, folder: Path, sarif_file: Path | None, timings: Path | None, as_json: bool) -> int:
    """Merge a workflow run's reports into SARIF and timings.

    FOLDER is as for `drywarp gate`, which gives the verdict. This gives none.
    """
    if (runs := reports_in(folder)) is None:
        raise DrywarpError(f"there is no {PLAN_FILE} that passed in {folder}", hint="see the plan's log")
    reports = [report for _, report in runs if report]
    missing = [f"{run.name}: it left no report" for run, report in runs if not report]
    if sarif_file:
        everything = merge(Outcome(findings=each.findings, coverage=each.coverage) for each in reports)
        # Jobs that build the same prerequisite report its findings again.
        findings = {(each.id, each.artifact): each for each in everything.findings}
        once = Outcome(findings=tuple(findings.values()), coverage=everything.coverage)
        write_atomically(sarif_file, sarif(merge([once, incomplete(*missing)])))
    if timings:
        write_timings(timings, merged(read_timings(Path(TIMINGS_NAME)), *(each.timings for each in reports)))
    return Output(as_json=as_json).show(
        Outcome(),
        further={"missing": missing},
        lines=missing,
        summary=f"collected {len(reports):,} of {counted(len(runs), 'report')}.",
    )

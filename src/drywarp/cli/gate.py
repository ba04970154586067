"""`drywarp gate`."""

from pathlib import Path

import click
import msgspec

from drywarp.cli.output import Output, json_option
from drywarp.plan.gate import Judged, Needed, judge
from drywarp.report import markdown
from drywarp.report.terminal import table
from drywarp.results.outcome import Status
from drywarp.system.errors import DrywarpError
from drywarp.system.text import counted


@click.command("gate")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--needs", required=True, envvar="DRYWARP_NEEDS", metavar="JSON", help="GitHub's `needs` context."
)
@json_option
def command(*, folder: Path, needs: str, as_json: bool) -> int:
    """Judge a workflow run by what its jobs reported.

    FOLDER holds plan.json, and KEY.json for each of its runs. It passes only if every required run is there
    and passed.
    """
    try:
        results = msgspec.json.decode(needs, type=dict[str, Needed])
    except (msgspec.DecodeError, UnicodeError) as error:
        raise DrywarpError(
            f"--needs: {error}", hint='it looks like {"plan": {"result": "success"}}'
        ) from error
    outcome, runs = judge(folder, results)
    runs.sort(key=lambda run: run.status is Status.PASSED)
    required = [run for run in runs if not run.advisory]
    passed = sum(run.status is Status.PASSED for run in required)
    rows = ((_status(run), *map(markdown.code, (run.name, run.reason, run.command))) for run in runs)
    return Output(as_json=as_json).show(
        outcome,
        further={"runs": runs},
        lines=table([(_status(run), run.name, run.reason) for run in runs]),
        summary=f"{passed:,} of {counted(len(required), 'required job')} passed.",
        markdown=markdown.table(("Status", "Job", "Why", "To run it yourself"), rows) if runs else (),
    )


def _status(run: Judged) -> str:
    return (run.status or "no report") + (" (advisory)" if run.advisory else "")

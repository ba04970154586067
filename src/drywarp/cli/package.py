"""`drywarp package`."""

from pathlib import Path
from typing import Any

import click

from drywarp.build.backends import gpus_here
from drywarp.cli.check import report_files, selection_options, show
from drywarp.cli.output import Output, output_options
from drywarp.cli.progress import Progress
from drywarp.manifest.load import load_manifest
from drywarp.pipeline.check import holding, run_check
from drywarp.pipeline.package import make_packages
from drywarp.pipeline.records import Settings
from drywarp.pipeline.verdict import reach_verdict
from drywarp.plan.default_lane import with_default_lane
from drywarp.plan.select import Request, make_plan
from drywarp.system.text import counted


@click.command("package")
@selection_options
@click.option(
    "--out",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default=".drywarp/packages",
    show_default=True,
    help="Write the archives here.",
)
@output_options
def command(*, output: Output, cores: int, folder: Path, **selection: Any) -> int:
    """Make a reproducible archive for each target.

    It first runs `check`, which reuses what is up to date, and packs only a target that passes.
    """
    manifest = load_manifest(Path())
    request = with_default_lane(manifest, Request(**selection, gpus=gpus_here()))
    plan = make_plan(manifest, request)
    reports = (*report_files(output), *folder.glob("*.tar.gz"), folder / "SHA256SUMS")
    with Progress() as progress, holding(manifest, progress):
        checked = run_check(
            manifest, plan, Settings(cores=cores, gpus=request.gpus, reports=reports), progress
        )
        verdict = reach_verdict(checked, output.judge)
        verdict, packages = make_packages(checked, verdict, folder)
    lines = [f"wrote {each.path} ({counted(each.files, 'file')})" for each in packages]
    return show(output, checked, verdict, {"packages": packages}, lines or ["no archive was written"])

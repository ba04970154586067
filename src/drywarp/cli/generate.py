"""`drywarp generate`."""

from pathlib import Path

import click

from drywarp.cli.output import Output, json_option
from drywarp.generate.files import apply
from drywarp.generate.run import generate
from drywarp.manifest.load import load_manifest
from drywarp.results.outcome import Outcome
from drywarp.system.text import counted


@click.command("generate")
@click.option(
    "--check", "checking", is_flag=True, help="Write nothing, and fail with a diff if a file is stale."
)
@click.option("--force", is_flag=True, help="Replace files of the same name that drywarp did not write.")
@json_option
def command(*, checking: bool, force: bool, as_json: bool) -> int:
    """Write the GitHub workflows and the playbook."""
    manifest = load_manifest(Path())
    made = generate(manifest, checking=checking, force=force)
    stale, done = (made.updates, ()) if checking else ((), made.updates)
    apply(done, manifest.state)
    written = [update.name for update in done if update.new is not None]
    removed = [update.name for update in done if update.new is None]
    differing = (
        f"{len(made.updates):,} {'stale' if checking else 'changed'}" if made.updates else "all up to date"
    )
    return Output(as_json=as_json).show(
        Outcome(findings=(*(update.finding for update in stale), *made.warnings)),
        further={"files": made.files, "written": written, "removed": removed},
        lines=[*(f"wrote {name}" for name in written), *(f"removed {name}" for name in removed)],
        summary=f"{counted(len(made.files), 'generated file')}, {differing}.",
    )

"""`drywarp clean`."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from drywarp.adopt.clean import Cache, Kind, clean
from drywarp.cli.output import Output, json_option
from drywarp.cli.verbosity import unless_quiet
from drywarp.report.terminal import table
from drywarp.results.outcome import incomplete


@click.command("clean")
@click.argument(
    "kinds",
    metavar="[KIND]...",
    nargs=-1,
    type=click.Choice([each.value for each in Kind], case_sensitive=False),
)
@click.option("--dry-run", "-n", is_flag=True, help="Only show the caches.")
@json_option
def command(*, kinds: Sequence[str], dry_run: bool, as_json: bool) -> int:
    """Show and free the caches. Patched trees, and all else that may hold your work, stay.

    \b
    KIND is one of these. The default is all but git.
      builds, logs      of the project in this folder
      emulator, numba   code that was compiled for this CPU
      stand-ins         the HIP and CUDA runtimes of `run`
      bazel             output bases
      git               clones of upstreams, which patched trees borrow from
    """
    caches = clean(Path.cwd(), list(map(Kind, kinds)), dry_run=dry_run)
    verb = "can free" if dry_run else "freed"
    rows = [
        (each.kind, _size([each]).rjust(8), "kept" if each.kept else verb, _place(each)) for each in caches
    ]
    blocked = (f"{each.path} was not freed: {each.kept}" for each in caches if each.blocked and not dry_run)
    return Output(as_json=as_json).show(
        incomplete(*blocked),
        further={"caches": caches, "freed_bytes": sum(each.bytes for each in caches if each.freed)},
        lines=unless_quiet(table(rows)),
        summary=f"{verb} {_size(each for each in caches if not each.kept)} of {_size(caches)}.",
    )


def _place(cache: Cache) -> str:
    path = os.path.relpath(cache.path) if cache.path.is_relative_to(Path.cwd()) else str(cache.path)
    return f"{path} ({cache.kept})" if cache.kept else path


def _size(caches: Iterable[Cache]) -> str:
    from rich.filesize import decimal

    return decimal(sum(each.bytes for each in caches))

"""`drywarp scan`."""

from collections.abc import Sequence
from pathlib import Path

import click

from drywarp.cli.output import Output, output_options, shard_option
from drywarp.cli.values import PATH, archs_option
from drywarp.system.shard import Shard


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=PATH)
@archs_option("Leave other architectures out.")
@click.option("--jobs", "-j", type=click.IntRange(min=1), metavar="N", help="Cores to use.  [default: all]")
@shard_option
@output_options
def command(
    *, paths: Sequence[Path], archs: Sequence[str], jobs: int | None, shard: Shard, output: Output
) -> int:
    """Find missing waits in every gfx90a, gfx942 and gfx950 kernel.

    PATH is a code object, assembly, a bundle, a library, a program, a wheel or a folder.
    """
    from drywarp.scan.run import scan  # Numba is slow to import, and --help should not wait for it

    return output.show(output.judge(scan(paths, archs=archs, workers=jobs, shard=shard)))

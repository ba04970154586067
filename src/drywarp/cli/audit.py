"""`drywarp audit`."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Final

import click

from drywarp.audit.run import audit, compared
from drywarp.audit.wanted import Budget, Wanted
from drywarp.cli.output import ENTRIES_SHOWN, Output, output_options
from drywarp.cli.values import PATH, archs_option
from drywarp.cli.verbosity import unless_quiet
from drywarp.report.terminal import left_out, table
from drywarp.results.kernels import KernelRow
from drywarp.system.errors import DrywarpError, did_you_mean
from drywarp.toolchain.demangle import demangle

_HEADINGS: Final = ("arch", "shared", "registers", "scratch", "spills", "waves", "kernel")


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=PATH)
@archs_option("What the files should hold.")
@click.option("--against", multiple=True, type=PATH, help="An older build: show which kernels grew.")
@click.option(
    "--budget", "limits", multiple=True, metavar="NAME=N", help="Limit shared, registers or scratch."
)
@click.option(
    "--symbol", "symbols", multiple=True, metavar="NAME", help="A symbol or pattern that must be defined."
)
@click.option("--link", "links", multiple=True, metavar="NAME", help="A library that must be linked.")
@click.option("--library-path", "library_paths", multiple=True, type=PATH, help="As on LD_LIBRARY_PATH.")
@output_options
def command(
    *,
    paths: Sequence[Path],
    archs: Sequence[str],
    against: Sequence[Path],
    limits: Sequence[str],
    symbols: Sequence[str],
    links: Sequence[str],
    library_paths: Sequence[Path],
    output: Output,
) -> int:
    """Show what binaries really hold and need. Nothing in them is executed.

    PATH is a code object, assembly, PTX, a cubin, a bundle, a library, a program, a wheel or a folder.
    """
    wanted = Wanted(
        archs=archs,
        budget=_budget(limits),
        symbols=symbols,
        links=links,
        library_paths=library_paths,
        need_kernels=bool(archs or limits or against or not (symbols or links)),
    )
    result = audit(paths, wanted)
    if against:
        result = compared(result, against, archs)
    lines = () if against else _kernel_lines(result.kernels, None if output.show_all else ENTRIES_SHOWN)
    return output.show(
        output.judge(result.outcome), further={"kernels": result.kernels}, lines=unless_quiet(lines)
    )


def _budget(limits: Sequence[str]) -> Budget:
    values = {}
    for limit in limits:
        name, _, value = limit.partition("=")
        if name not in Budget.__struct_fields__:
            raise DrywarpError(
                f'--budget has no limit "{name}"', hint=did_you_mean(name, Budget.__struct_fields__)
            )
        if not value.isdecimal():
            raise DrywarpError(f"--budget {limit} needs a whole number", hint=f"write it as {name}=128")
        values[name] = int(value)
    return Budget(**values)


def _kernel_lines(rows: Sequence[KernelRow], limit: int | None) -> Iterator[str]:
    for artifact, group in groupby(rows[:limit], key=lambda row: row.artifact):
        yield artifact
        yield from table([_HEADINGS, *map(_cells, group)], indent="  ")
    yield from left_out(len(rows), limit, "kernel")


def _cells(row: KernelRow) -> tuple[str, ...]:
    figures = (
        "-" if value is None else f"{value:,}"
        for value in (row.shared, row.registers, row.scratch, row.spills)
    )
    waves = "-"
    if row.occupancy:
        limit = f" ({row.occupancy.limited_by})" if row.occupancy.limited_by else ""
        waves = f"{row.occupancy.waves}/{row.occupancy.most}{limit}"
    return row.arch, *figures, waves, demangle(row.name)

"""`drywarp launch`."""

import re
from pathlib import Path
from typing import Any, Final

import click
import msgspec

from drywarp.cli.output import Output, output_options
from drywarp.cli.values import PATH, emulated_archs, pairs
from drywarp.report.terminal import outcome_lines
from drywarp.results.outcome import Outcome
from drywarp.system.files import write_atomically

_BYTES: Final = click.IntRange(min=0)
_TOLERANCE: Final = click.FloatRange(min=0)
_NEGATIVE: Final = re.compile(r"-(\.?\d|inf$)")


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Click takes "-5" for an option, but not " -5"."""
        words = [f" {word}" if _NEGATIVE.match(word) and not word.endswith(".npy") else word for word in args]
        return super().parse_args(ctx, words)


def _sizes(context: click.Context, option: click.Parameter, text: str | None) -> list[int] | None:
    if text is None:
        return None
    sizes = re.split(r"\s*[,x]\s*", text.strip(" ()"))
    if len(sizes) > 3 or not all(re.fullmatch("0*[1-9][0-9]{0,19}", size) for size in sizes):
        raise click.BadParameter(f'"{text}" is not one to three whole numbers above 0')
    return list(map(int, sizes))


@click.command(cls=_Command)
@click.argument("file", type=PATH)
@click.argument("kernel")
@click.argument("arguments", metavar="ARG...", nargs=-1)
@click.option("--grid", callback=_sizes, metavar="X[,Y,Z]", help="Workgroups.")
@click.option("--items", callback=_sizes, metavar="X[,Y,Z]", help="Work-items, in place of --grid.")
@click.option("--block", callback=_sizes, metavar="X[,Y,Z]", required=True, help="Work-items in a workgroup.")
@click.option("--arch", metavar="ARCH", shell_complete=emulated_archs, help="Needed if the file has several.")
@click.option("--shared", type=_BYTES, default=0, metavar="BYTES", help="Dynamic LDS, on top of the static.")
@click.option("--stack", type=_BYTES, metavar="BYTES", help="For recursion and calls through pointers.")
@click.option(
    "--set", "variables", multiple=True, callback=pairs, metavar="NAME=VALUE", help="Set a device variable."
)
@click.option(
    "--seed", type=click.IntRange(min=0), default=0, metavar="N", help="For random arrays.  [default: 0]"
)
@click.option("--save", multiple=True, callback=pairs, metavar="NAME=FILE", help="Write an array as .npy.")
@click.option(
    "--compare", multiple=True, callback=pairs, metavar="NAME=VALUE", help="Fail if an array differs."
)
@click.option("--rtol", type=_TOLERANCE, default=0, metavar="X", help="The relative difference to allow.")
@click.option("--atol", type=_TOLERANCE, default=0, metavar="X", help="The absolute difference to allow.")
@click.option("--threads", type=click.IntRange(min=1), metavar="N", help="Cores to use.  [default: all]")
@click.option(
    "--max-instructions", type=click.IntRange(min=1), metavar="N", help="Stop as incomplete after so many."
)
@click.option("--outcome", "record", type=PATH, hidden=True)  # for the `launch` step
@output_options
def command(*, record: Path | None, output: Output, **given: Any) -> int:
    """Run one gfx942, gfx950 or PTX kernel on the CPU, and report its races.

    FILE is a code object, assembly, PTX, a library or a program. KERNEL may be mangled or not.

    \b
    ARG is one of these, with NAME= in front to pass it by name:
      FILE.npy           an array; the file is not changed
      f32[64,64]=random  also zeros, ones, range, random:LOW:HIGH or numbers
      i32=5              a value. Types: i8..i64, u8..u64, f16..f64, bf16, f8e4m3...
      null               a null pointer
      @NAME              the same array as an earlier argument

    An argument with no name of its own is arg0, arg1 and so on.
    """
    outcome, notes = _launch(**given)
    if record:
        write_atomically(record, msgspec.json.encode(outcome))
        click.echo("\n".join([*notes, *outcome_lines(outcome)]))
        return 0
    # Other arguments may show other faults, so one launch proves no entry of the baseline mended.
    return output.show(output.judge(msgspec.structs.replace(outcome, examined=frozenset())), lines=notes)


def _launch(
    *,
    file: Path,
    kernel: str,
    arch: str | None,
    grid: list[int] | None,
    items: list[int] | None,
    block: list[int],
    shared: int,
    stack: int | None,
    threads: int | None,
    max_instructions: int | None,
    rtol: float,
    atol: float,
    **words: Any,
) -> tuple[Outcome, list[str]]:
    # NumPy and Numba are slow to import, and --help should not wait for them.
    from drywarp.api.compare import Tolerance
    from drywarp.api.invocation import Invocation, Words
    from drywarp.api.kernel import geometry
    from drywarp.api.module import load
    from drywarp.api.report import Incomplete
    from drywarp.emulator.options import Options

    shape = geometry(block=block, grid=grid, items=items, shared=shared, stack=stack)
    try:
        invocation = Invocation(load(file, arch), kernel, Words(tolerance=Tolerance(rtol, atol), **words))
        return invocation.run(
            shape, Options(threads=threads, max_instructions=max_instructions)
        ), invocation.notes
    except Incomplete as error:
        return error.report, []

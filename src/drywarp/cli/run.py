"""`drywarp run`."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click
import msgspec

from drywarp.cli.output import Output, output_options
from drywarp.cli.values import PATH, emulated_archs
from drywarp.results.outcome import merge
from drywarp.system.files import write_atomically


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument(
    "program", metavar="-- PROGRAM [ARG]...", nargs=-1, required=True, type=click.Path(readable=False)
)
@click.option(
    "--arch",
    metavar="ARCH",
    shell_complete=emulated_archs,
    help="The GPU to stand in for.  [default: one that the program has code for]",
)
@click.option(
    "--kernel", "kernels", multiple=True, metavar="PATTERN", help="Check only kernels of such a name."
)
@click.option(
    "--threads", type=click.IntRange(min=1), metavar="N", help="Cores for a launch.  [default: all]"
)
@click.option(
    "--max-instructions",
    type=click.IntRange(min=1),
    metavar="N",
    help="Stop a launch as incomplete after so many.",
)
@click.option("--outcome", "record", type=PATH, hidden=True)  # for the `emulate` step
@output_options
def command(
    *,
    program: Sequence[str],
    arch: str | None,
    kernels: tuple[str, ...],
    threads: int | None,
    max_instructions: int | None,
    record: Path | None,
    output: Output,
) -> int:
    """Run an unmodified HIP or CUDA program, with its kernels on the CPU.

    PROGRAM may be a script or a test runner: every process that it starts is served. A CUDA program must hold PTX,
    and be linked with `-cudart shared`.
    """
    # NumPy is slow to import, and --help should not wait for it.
    from drywarp.emulator.devices import device_for
    from drywarp.runtime.run import program_failure, run_program
    from drywarp.runtime.settings import Settings

    device = None if arch is None else device_for(arch).arch.name
    settings = Settings(arch=device, kernels=kernels, threads=threads, max_instructions=max_instructions)
    run = run_program(program, settings, output=(sys.stderr if output.as_json else sys.stdout).fileno())
    if record:
        write_atomically(record, msgspec.json.encode(run))
        return run.code
    # Another program may show other faults, so one run proves no entry of the baseline mended.
    judged = output.judge(msgspec.structs.replace(run.outcome, examined=frozenset()))
    outcome = merge([judged, program_failure(program[0], run)])
    return output.show(outcome, further={"program_exit": run.code})

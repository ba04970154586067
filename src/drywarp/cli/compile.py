"""`drywarp compile`."""

import os
from collections.abc import Sequence
from pathlib import Path

import click

from drywarp.build.backends import canonical_arch
from drywarp.cli.output import Output, json_option
from drywarp.cli.values import PATH, archs_option
from drywarp.cli.verbosity import unless_quiet
from drywarp.manifest.records import Backend
from drywarp.results.outcome import Outcome
from drywarp.system.errors import DrywarpError
from drywarp.system.files import write_atomically
from drywarp.system.text import counted
from drywarp.toolchain.kernels import compile_kernels, usual_target


@click.command("compile")
@click.argument(
    "sources",
    metavar="FILE...",
    nargs=-1,
    required=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
)
@archs_option("What to compile for.  [default: what assembly names, or gfx942]")
@click.option("-I", "includes", multiple=True, type=PATH, metavar="DIR", help="Look for headers here too.")
@click.option("--out", type=PATH, default=".", metavar="DIR", help="Write FILE.ARCH.o below this folder.")
@json_option
def command(
    *, sources: Sequence[Path], archs: Sequence[str], includes: Sequence[Path], out: Path, as_json: bool
) -> int:
    """Compile HIP kernels or AMDGPU assembly for `scan` and `launch`, even with no ROCm.

    It uses hipcc if that is on PATH. Otherwise a plain clang does it, such as that of the package ziglang, and
    a file that needs more of HIP than its language and launches is incomplete.
    """
    written = []
    for name, source in _by_output_name(sources).items():
        for arch in dict.fromkeys(
            canonical_arch(Backend.HIP, each) for each in archs or [usual_target(source)]
        ):
            written.append(out / f"{name}.{arch.replace(':', '_')}.o")
            write_atomically(written[-1], compile_kernels(source, arch, includes))
    return Output(as_json=as_json).show(
        Outcome(),
        further={"written": written},
        lines=unless_quiet(f"wrote {path}" for path in written),
        summary=f"compiled {counted(len(sources), 'file')}, and checked none.",
    )


def _by_output_name(sources: Sequence[Path]) -> dict[Path, Path]:
    named: dict[Path, Path] = {}
    for source in sources:
        name = Path(*(part for part in Path(os.path.relpath(source)).parts if part != ".."))
        if not named.setdefault(name, source).samefile(source):
            hint = "run it in a folder that holds both"
            raise DrywarpError(f"{named[name]} and {source} would be compiled to the same file", hint=hint)
    return named

"""Assembles AMDGPU source with the clang from pip, or else with one on PATH."""

import functools
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Final

from drywarp.system.errors import DrywarpError, MissingToolError
from drywarp.toolchain import install

SOURCE_PLACEHOLDER: Final = "drywarp-assembly-source"
_TIME_LIMIT: Final = 300  # seconds; macros can loop for ever
_CLANGS: Final = ("amdclang", *(f"clang-{version}" for version in range(30, 16, -1)), "clang")
_TARGET: Final = re.compile(
    r"""^[ \t]*(?:\.amdgcn_target|amdhsa\.target:)[ \t]*["']?\S*?-(gfx[\w:+-]+)""", re.MULTILINE
)
_NEWER_TRIPLE: Final = re.compile(r"amd(?:gcn|gpu[\d.]*)-amd-amdhsa-(?:unknown)?-(?=gfx)")


class CompileError(DrywarpError):
    """The compiler or the assembler refused the source."""


def stated_target(assembly: str) -> str | None:
    return stated[1] if (stated := _TARGET.search(assembly)) else None


def with_known_triple(assembly: str) -> str:
    """Triton's LLVM is newer than the assembler, and spells it otherwise."""
    return _NEWER_TRIPLE.sub("amdgcn-amd-amdhsa--", assembly)


def assembler_command(target: str) -> list[str]:
    return [*clang(), "--target=amdgcn-amd-amdhsa", f"-mcpu={target}", "-nogpulib", "-w", "-c"]


AssemblyError = CompileError  # its earlier name


def assemble(source: bytes, target: str, *, name: str, folder: Path | None) -> bytes:
    """A relocatable object whose line table calls the source `SOURCE_PLACEHOLDER`.

    Errors call it `name`, and `folder` is searched for includes.
    """
    with tempfile.TemporaryDirectory(prefix="drywarp-") as scratch:
        # Only a capital S goes through the preprocessor: in a .s file, "#" starts a comment.
        copy = Path(scratch, SOURCE_PLACEHOLDER + (".S" if name.endswith(".S") else ".s"))
        output = copy.with_suffix(".o")
        copy.write_bytes(source)
        command = [*assembler_command(target), "-g"]
        command += [f"-I{folder.absolute()}"] if folder else []
        try:
            run_compiler([*command, str(copy), "-o", str(output)])
        except CompileError as error:
            cause = str(error).replace(str(copy), name)
            raise CompileError(f"it does not assemble for {target}: {cause}", hint="") from None
        return output.read_bytes()


def run_compiler(command: Sequence[str]) -> None:
    """Raises its first error."""
    try:
        done = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_TIME_LIMIT, check=False
        )
    except subprocess.TimeoutExpired:
        raise CompileError(f"the compiler did not finish within {_TIME_LIMIT} s", hint="") from None
    if done.returncode:
        errors = (line for line in os.fsdecode(done.stderr).splitlines() if "error" in line)
        raise CompileError(next(errors, f"the compiler exited with {done.returncode}"), hint="")


@functools.cache
def clang() -> list[str]:
    if importlib.util.find_spec("ziglang"):
        return [sys.executable, "-P", "-m", "ziglang", "clang"]
    for name in _CLANGS:
        if path := shutil.which(name):
            return [path]
    raise MissingToolError(
        "assembly needs clang, which is not installed",
        hint=f"run `{install.with_pip(*install.ZIG)}`, or put clang 22 on PATH",
    )

"""Compiles one file of HIP kernels or AMDGPU assembly: with hipcc if there is one, and else with no ROCm at all."""

import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Final

from drywarp.system.errors import DrywarpError, MissingToolError
from drywarp.system.files import decode_text, read_bytes, read_text, unix_line_ends, wide_encoding
from drywarp.toolchain import install
from drywarp.toolchain.assembler import (
    CompileError,
    assembler_command,
    clang,
    run_compiler,
    stated_target,
    with_known_triple,
)
from drywarp.toolchain.llvm import package_paths

_ASSEMBLY: Final = (".s", ".S")
_STAND_IN_HEADERS: Final = Path(__file__).with_name("include")
# With DWARF 5, LLVM cannot always assemble its own listing: it takes file 1 for file 0, and then misses it.
_FLAGS: Final = ("-std=c++17", "-O2", "-gdwarf-4", "-gline-tables-only", "-fno-discard-value-names")
_DEVICE_LIBRARY: Final = re.compile(r"\b__oc(?:kl|ml|lc)_\w+")
# Errors that ROCm's real headers may not give, and so are no verdict on the code.
_FOR_LACK_OF_ROCM: Final = re.compile(
    r"file not found|'(?:__|hip)\w*|hip\w*\.h:|^/usr/|__host__ function|\bstd\b"
)


def usual_target(source: Path) -> str:
    """Assembly may name its own."""
    stated = stated_target(read_text(source)) if source.suffix in _ASSEMBLY else None
    return stated or "gfx942"


def compile_kernels(source: Path, target: str, includes: Sequence[Path]) -> bytes:
    """A code object with source lines. Only hipcc's is linked, and drywarp reads both kinds."""
    flags = [f"-I{folder}" for folder in (source.parent, *includes)]
    name = f"./{source}" if str(source).startswith(("-", "@")) else str(source)  # or it would be an option
    with tempfile.TemporaryDirectory(prefix="drywarp-") as scratch:
        data = read_bytes(source)
        text = unix_line_ends(decode_text(data))
        if source.suffix in _ASSEMBLY:
            text = with_known_triple(text)
        if text.encode() == data or not (source.suffix in _ASSEMBLY or wide_encoding(data)):
            return _compile(source, name, target, flags, Path(scratch))
        # clang would refuse the file, so it gets a clean copy, which lines and errors do not name.
        (copy := Path(scratch, "copy", source.name)).parent.mkdir()
        copy.write_bytes(text.encode())
        flags.append(f"-fdebug-prefix-map={copy.parent}={source.parent.absolute()}")
        try:
            return _compile(source, str(copy), target, flags, Path(scratch))
        except DrywarpError as error:
            raise type(error)(str(error).replace(str(copy), str(source)), hint=error.hint) from None


def _compile(source: Path, name: str, target: str, flags: Sequence[str], scratch: Path) -> bytes:
    assembly, output = scratch / "kernels.s", scratch / "kernels.o"
    hip = [f"--offload-arch={target}", *_FLAGS, *flags, "-x", "hip", name]
    if source.suffix in _ASSEMBLY:
        run_compiler([*assembler_command(target), *flags, "-g", name, "-o", str(output)])
    elif hipcc := shutil.which("hipcc"):
        run_compiler([hipcc, "--genco", *hip, "-o", str(output)])
    else:
        _compile_without_rocm(source, hip, assembly)  # this clang cannot go further by itself
        run_compiler([*assembler_command(target), str(assembly), "-o", str(output)])
    return output.read_bytes()


def _compile_without_rocm(source: Path, arguments: Sequence[str], assembly: Path) -> None:
    def lacking(cause: str) -> MissingToolError:
        return MissingToolError(
            f"{source} needs hipcc, which is not installed: {cause}", hint=install.program("hipcc")
        )

    if not (language := package_paths("rocm", "amd_comgr/hiprtc_runtime.h")):
        raise lacking("there are no HIP headers")
    search = ["-isystem", str(_STAND_IN_HEADERS), "-isystem", str(language[0].parent)]
    search += (f"-idirafter{folder}" for folder in package_paths("ziglang", "lib/include"))
    bare = [
        "--cuda-device-only",
        "-nogpulib",
        "-nogpuinc",
        "-D__HIPCC_RTC__",
        "-include",
        "hip/hip_runtime.h",
    ]
    try:
        run_compiler([*clang(), *bare, *search, *arguments, "-S", "-o", str(assembly)])
    except CompileError as error:
        if _FOR_LACK_OF_ROCM.search(str(error)):
            raise lacking(str(error)) from error
        raise
    code = re.sub(
        r"(?m)^\s*\.(?:asciz|string).*", "", assembly.read_text(errors="replace")
    )  # less debug names
    if called := _DEVICE_LIBRARY.search(code):
        raise lacking(f"it calls {called[0]}, of ROCm's device library")

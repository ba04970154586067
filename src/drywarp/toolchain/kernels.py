"""Compiles one file of HIP kernels or AMDGPU assembly: with hipcc if there is one, and else with no ROCm at all."""

import re
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Final

from drywarp.system.errors import MissingToolError
from drywarp.toolchain import install
from drywarp.toolchain.assembler import CompileError, clang, run_compiler
from drywarp.toolchain.llvm import package_paths

_STAND_IN_HEADERS: Final = Path(__file__).with_name("include")
# With DWARF 5, LLVM cannot always assemble its own listing: it takes file 1 for file 0, and then misses it.
_FLAGS: Final = ("-std=c++17", "-O2", "-gdwarf-4", "-gline-tables-only", "-fno-discard-value-names")
_DEVICE_LIBRARY: Final = re.compile(r"\b__oc(?:kl|ml|lc)_\w+")
# Errors that ROCm's real headers may not give, and so are no verdict on the code.
_FOR_LACK_OF_ROCM: Final = re.compile(
    r"file not found|'(?:__|hip)\w*|hip\w*\.h:|^/usr/|__host__ function|\bstd\b"
)


def compile_kernels(source: Path, target: str, includes: Sequence[Path]) -> bytes:
    """A code object with source lines. Only hipcc's is linked, and drywarp reads both kinds."""
    flags = [f"-I{folder}" for folder in (source.parent, *includes)]
    name = f"./{source}" if str(source).startswith(("-", "@")) else str(source)  # or it would be an option
    with tempfile.TemporaryDirectory(prefix="drywarp-") as scratch:
        assembly, output = Path(scratch, "kernels.s"), Path(scratch, "kernels.o")
        assembler = [
            "--target=amdgcn-amd-amdhsa",
            f"-mcpu={target}",
            "-nogpulib",
            "-w",
            "-c",
            "-o",
            str(output),
        ]
        hip = [f"--offload-arch={target}", *_FLAGS, *flags, "-x", "hip", name]
        if source.suffix in (".s", ".S"):
            run_compiler([*clang(), *assembler, *flags, "-g", name])
        elif hipcc := shutil.which("hipcc"):
            run_compiler([hipcc, "--genco", *hip, "-o", str(output)])
        else:
            _compile_without_rocm(source, hip, assembly)  # this clang cannot go further by itself
            run_compiler([*clang(), *assembler, str(assembly)])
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

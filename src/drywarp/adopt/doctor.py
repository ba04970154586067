"""What this machine can build, scan and emulate. Whatever is quick to try is really tried."""

import importlib.util
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Final

import msgspec

from drywarp.build.environment import search_path
from drywarp.build.tools import OLDEST_CMAKE, meets, version_of
from drywarp.system.cores import usable_cores
from drywarp.system.errors import DrywarpError, MissingToolError
from drywarp.system.process import find_program
from drywarp.toolchain import install

_SECONDS: Final = 120
_KERNEL: Final = "__global__ void probe(int* out) { out[threadIdx.x] = 1; }\n"
_HIP_KERNEL: Final = f"#include <hip/hip_runtime.h>\n{_KERNEL}"
_PROGRAM: Final = "int main() {}\n"
_WAIT: Final = bytes.fromhex("7fc08cbf")  # s_waitcnt lgkmcnt(0)
_TOOLS: Final = {"git": ">=2.38", "cmake": OLDEST_CMAKE, "ninja": "*", "bazel": "*"}


class Ability(msgspec.Struct, frozen=True, kw_only=True):
    backend: str  # or "triton", or "tools"
    stage: str  # build, scan or emulate; for "tools", the program
    available: bool
    detail: str  # what it is done with, or why it cannot be
    install: str | None = None


def examine_machine() -> list[Ability]:
    probes: list[tuple[str, str, Callable[[], str]]] = [
        ("cpu", "build", lambda: _builds("c++", "cpp", _PROGRAM)),
        ("hip", "build", lambda: _builds("hipcc", "hip", _HIP_KERNEL, "--offload-arch=gfx942")),
        ("hip", "compile", _compiles_kernels),
        ("hip", "scan", _disassembles),
        ("hip", "emulate", lambda: _disassembles() and _emulates("gfx942 and gfx950")),
        ("cuda", "build", lambda: _builds("nvcc", "cu", _KERNEL, "-arch=sm_80")),
        ("cuda", "emulate", lambda: _emulates("PTX for sm_75 to sm_90")),
        ("sycl", "build", lambda: _builds("icpx", "cpp", _PROGRAM, "-fsycl")),
        ("triton", "emulate", _has_triton),
    ]
    # The disassembler forks, which is safe only while there is no other thread.
    done = {probe: _attempt(*probe) for probe in probes if probe[1] in ("scan", "emulate")}
    with ThreadPoolExecutor(usable_cores()) as pool:
        abilities = pool.map(lambda probe: done.get(probe) or _attempt(*probe), probes)
        return [*abilities, *pool.map(lambda name: _attempt("tools", name, lambda: _tool(name)), _TOOLS)]


def missing_programs(names: Iterable[str]) -> Iterator[str]:
    """Advice for each of these programs that is not on PATH."""
    for name in names:
        try:
            _program(name)
        except MissingToolError as error:
            yield f"{error}: {error.hint}" if error.hint else f"{error}, and this system cannot have it"


def _attempt(backend: str, stage: str, probe: Callable[[], str]) -> Ability:
    try:
        return Ability(backend=backend, stage=stage, available=True, detail=probe())
    except DrywarpError as error:
        return Ability(
            backend=backend, stage=stage, available=False, detail=str(error), install=error.hint or None
        )
    except (OSError, ImportError, subprocess.TimeoutExpired) as error:
        return Ability(backend=backend, stage=stage, available=False, detail=str(error))


def _environment() -> dict[str, str]:
    return {**os.environ, "PATH": search_path()}


def _program(name: str) -> str:
    if not (program := find_program(name, _environment(), Path.cwd())):
        raise MissingToolError(f"{name} is not installed", hint=install.program(name))
    return program


def _described(program: str) -> str:
    return " ".join(filter(None, (program, version_of(program, _environment()))))


def _tool(name: str) -> str:
    program = _program(name)
    if _TOOLS[name] == "*":  # asking Bazel for its version can download one
        return program
    if not meets(version_of(program, _environment()) or "0", _TOOLS[name]):
        raise MissingToolError(f"{_described(program)} is not {_TOOLS[name]}", hint=install.program(name))
    return _described(program)


def _builds(name: str, suffix: str, text: str, *flags: str) -> str:
    program = _program(name)
    with tempfile.TemporaryDirectory(prefix="drywarp-") as scratch:
        Path(scratch, f"probe.{suffix}").write_text(text)
        done = subprocess.run(
            [program, *flags, "-c", f"probe.{suffix}"],
            cwd=scratch,
            env=_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_SECONDS,
            check=False,
        )
        if done.returncode or not Path(scratch, "probe.o").exists():
            said = os.fsdecode(done.stderr).strip().partition("\n")[0] or "it made no object"
            raise MissingToolError(
                f"{program} does not compile a test file: {said}", hint=install.program(name)
            )
    return _described(program)


def _compiles_kernels() -> str:
    from drywarp.toolchain.kernels import compile_kernels

    with tempfile.TemporaryDirectory(prefix="drywarp-") as scratch:
        (source := Path(scratch, "probe.hip")).write_text(_KERNEL)
        try:
            compile_kernels(source, "gfx942", ())
        except DrywarpError as error:
            hint = install.program("hipcc") if "hipcc" in str(error) else install.with_pip(*install.ZIG)
            raise MissingToolError(str(error).replace(str(source), "a kernel"), hint=hint) from error
    return "kernels and assembly, with `drywarp compile`"


def _disassembles() -> str:
    from drywarp.isa.disassembler import SLOT, Disassembler
    from drywarp.isa.effects import SCANNED_ARCHS

    try:
        [text] = Disassembler().texts(SCANNED_ARCHS[-1], _WAIT.ljust(SLOT, b"\0"), bytes([len(_WAIT)]))
    except MissingToolError as error:
        raise MissingToolError(str(error), hint=install.llvm()) from error
    if not text:
        raise MissingToolError(f"this LLVM does not decode {SCANNED_ARCHS[-1]}", hint=install.llvm())
    return ", ".join(SCANNED_ARCHS)


def _emulates(what: str) -> str:
    """No kernel is run, since the first would wait half a minute for the emulator to compile."""
    from drywarp.emulator.native import machine
    from drywarp.runtime.native.find import stand_ins

    machine.identity()  # loads the code generator
    if not importlib.util.find_spec("numba"):
        raise MissingToolError("Numba is not installed", hint=install.with_pip("numba"))
    try:
        stand_ins()
    except MissingToolError as error:
        return f"{what}, with `launch` but not `run`: {error}; {error.hint}"
    return f"{what}, with `launch` and `run`"


def _has_triton() -> str:
    if not importlib.util.find_spec("triton"):
        has_wheel = sys.platform == "linux"
        hint = install.with_pip(*install.TRITON) if has_wheel else ""
        raise MissingToolError("Triton is not installed" if has_wheel else "Triton needs Linux", hint=hint)
    return "for AMD and NVIDIA, from tests that use drywarp.triton"

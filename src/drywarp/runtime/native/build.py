"""Builds the stand-ins. The wheel's build hook runs this too, so it needs only the standard library."""

import hashlib
import importlib.util
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Final

REDIRECT: Final = "redirect.so"
_HERE: Final = Path(__file__).parent
_SURVEYS: Final = sorted((_HERE.parent / "abi").glob("*.json"), reverse=True)  # the newest release first
FORWARD: Final = "libdrywarp-forward.so"
_CHECKSUM: Final = "checksum"
_FLAGS: Final = ("-shared", "-fPIC", "-O1", "-s", "-w")
# A symbol with no version satisfies a need for any, as long as the library defines that version at all.
_HIP_VERSIONS: Final = [f"hip_{major}.{minor}" for major in range(4, 8) for minor in range(20)]
# How a call's name ends, and the function of forward.c that takes it in place of drywarp_call.
_ROUTES: Final = {
    "drywarp_push": ("PushCallConfiguration",),
    "drywarp_pop": ("PopCallConfiguration",),
    "drywarp_manage": ("__hipRegisterManagedVar",),
    "drywarp_wait": ("DeviceSynchronize", "CtxSynchronize"),
    "drywarp_text": ("hipGetErrorName", "hipGetErrorString", "cudaGetErrorName", "cudaGetErrorString"),
    "drywarp_remember": (
        *("RegisterFatBinary", "RegisterFatBinaryEnd", "UnregisterFatBinary", "RegisterFunction"),
        *("RegisterVar", "RegisterManagedVar", "RegisterHostVar", "RegisterTexture", "RegisterSurface"),
    ),
}
_ENTRY: Final = """
.text
.local enter
enter:  # puts the argument registers below the return address, so that all arguments lie in a row
  .cfi_startproc
  .irp register, r9, r8, rcx, rdx, rsi, rdi, rax
  push %\\register
  .cfi_adjust_cfa_offset 8
  .endr
  lea 8(%rsp), %rdi
  lea soname(%rip), %rsi
  mov %r10, %rdx
  call *%r11
  add $56, %rsp
  .cfi_adjust_cfa_offset -56
  ret
  .cfi_endproc
.macro stub name, route
  .globl \\name
  .type \\name, @function
  \\name: lea 1f(%rip), %r10
  mov \\route@GOTPCREL(%rip), %r11
  jmp enter
  1: .asciz "\\name"
.endm
.pushsection .note.GNU-stack, "", @progbits
.popsection
"""


def is_supported() -> bool:
    return sys.platform == "linux" and platform.machine() == "x86_64" and platform.libc_ver()[0] == "glibc"


def compilers() -> Iterator[list[str]]:
    yield from ([path] for name in ("cc", "gcc", "clang") if (path := shutil.which(name)))
    if importlib.util.find_spec("ziglang"):
        yield [sys.executable, "-m", "ziglang", "cc", "--target=x86_64-linux-gnu.2.28"]


def folder_name() -> str:
    """It changes with the sources, so that an editable install never uses stale libraries."""
    return "lib-" + _digest([Path(__file__), *sorted(_HERE.glob("*.c")), *_SURVEYS])


def is_whole(folder: Path) -> bool:
    """Given a damaged library, the dynamic loader would crash the program, or take the real runtime."""
    try:
        return (folder / _CHECKSUM).read_bytes() == _checksum(folder)
    except OSError:
        return False


def build(folder: Path) -> list[str]:
    """Makes the folder in one step. If it could not, it returns what each compiler said."""
    complaints = []
    for compiler in compilers():
        try:
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
                built = _compile(compiler, Path(scratch))
                if os.path.lexists(folder) and not is_whole(folder):
                    folder.rename(Path(scratch, "damaged"))
                built.rename(folder)
        except subprocess.CalledProcessError as error:
            complaints.append(f"{compiler[0]}: {error.stderr.strip()}")
        except OSError as error:  # such as that another process was quicker
            complaints.append(str(error))
        if is_whole(folder):
            return []
    return complaints or ["there is no C compiler"]


def _checksum(folder: Path) -> bytes:
    return _digest(folder / name for name in (REDIRECT, FORWARD, *(each.stem for each in _SURVEYS))).encode()


def _digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"".join(map(Path.read_bytes, files))).hexdigest()[:16]


def _compile(compiler: list[str], scratch: Path) -> Path:
    def link(name: str, *arguments: str | Path) -> None:
        command = [*compiler, *_FLAGS, f"-Wl,-soname,{name}", "-o", f"lib/{name}", *arguments]
        subprocess.run(command, cwd=scratch, capture_output=True, text=True, check=True)

    (scratch / "lib").mkdir()
    sonames = ",".join(f'"{survey.stem}"' for survey in _SURVEYS)
    bare = ("-nostdlib", "-ffreestanding", "-fno-stack-protector")
    link(REDIRECT, _HERE / "redirect.c", f"-DSONAMES={sonames}", *bare)
    link(FORWARD, _HERE / "forward.c", "-pthread", "-ldl", "-Wl,-z,nodelete")
    for survey in _SURVEYS:
        soname = survey.stem
        versions = _HIP_VERSIONS if "hip" in soname else [soname]
        (scratch / "stubs.s").write_text(_stubs(soname))
        (scratch / "versions").write_text("".join(f"{version} {{}};\n" for version in versions))
        link(soname, "stubs.s", f"lib/{FORWARD}", "-Wl,--version-script=versions,-rpath,$ORIGIN,-z,nodelete")
    (scratch / "lib" / _CHECKSUM).write_bytes(_checksum(scratch / "lib"))
    return scratch / "lib"


def _stubs(soname: str) -> str:
    """Every symbol of every release of the runtime, since a program stops dead at one that is missing."""
    releases = (survey for survey in _SURVEYS if survey.name.startswith(soname.rstrip("0123456789")))
    lines = [_ENTRY, f'soname: .asciz "{soname}"']
    for name in sorted({name for survey in releases for name in json.loads(survey.read_bytes())["symbols"]}):
        route = next((route for route, ends in _ROUTES.items() if name.endswith(ends)), "drywarp_call")
        lines.append(f"stub {name}, {route}")
    return "\n".join(lines) + "\n"

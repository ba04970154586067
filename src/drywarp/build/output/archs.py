"""The architectures that compilers mention, which is all the evidence that a failed build leaves."""

import re
from collections.abc import Iterator, Sequence
from typing import Final

from drywarp.results.findings import Detail, Finding, Kind, Severity, stable_id
from drywarp.system.errors import DrywarpError
from drywarp.toolchain.archs import parse_arch

_ARCH: Final = r"gfx\d[\da-f]+(?:-\d)?(?:-generic)?(?::(?:xnack|sramecc)[+-])*|(?:sm|compute)_\d+[af]?"
_IN_LOG: Final = re.compile(
    rf"(?:when compiling for |^ptxas .* for '|-target-cpu |-plugin-opt=mcpu=)({_ARCH})",
    re.MULTILINE,
)
_FLAG: Final = re.compile(
    r"(?<!\S)(?:--offload-arch|--amdgpu-target|--cuda-gpu-arch|-arch|--gpu-architecture|-gencode|--generate-code)"
    r"[= ]([^ ]+)"
)
_SWALLOWED: Final = re.compile(r"(?<!\S)-G +--offload-arch=\S+")
_CLANG_DEFAULT: Final = "gfx906"


class ArchReader:
    def __init__(self) -> None:
        self.seen: dict[str, str] = {}  # with the evidence for each

    def read(self, lines: str) -> None:
        if "gfx" in lines or "sm_" in lines:
            for match in _IN_LOG.finditer(lines):
                self.seen.setdefault(match[1], f"the log says: {match[0][:200]}")

    def read_command(self, file: str, command: str) -> None:
        """Takes an entry of compile_commands.json."""
        self.read_script(command)
        for flag in _FLAG.finditer(_SWALLOWED.sub("", command)):
            for name in re.findall(_ARCH, flag[1].partition("code=")[2] or flag[1]):
                self.seen.setdefault(name, f"{file} is compiled with {flag[0]}")

    def read_script(self, text: str) -> None:
        """Looks for a compile command that has lost its only architecture flag."""
        if (swallowed := _SWALLOWED.search(text)) and not _FLAG.search(_SWALLOWED.sub("", text)):
            why = f"in `{swallowed[0]}`, -G takes the next word as its value, which leaves the default"
            strays = [name for name in self.seen if name not in swallowed[0]]  # vendors change the default
            self.seen.update(dict.fromkeys(strays or [_CLANG_DEFAULT], why))

    def strays(self, asked: Sequence[str], label: str) -> Iterator[Finding]:
        wanted, found = [parse_arch(name) for name in asked], set()
        for name, evidence in self.seen.items():
            try:
                arch = parse_arch(name)
            except DrywarpError:
                continue
            if wanted and arch.name not in found and not any(map(arch.runs_on, wanted)):
                found.add(arch.name)
                yield Finding(
                    kind=Kind.WRONG_ARCH,
                    severity=Severity.ERROR,
                    message=f"{label} compiles for {arch}, and the build is for {', '.join(asked)}",
                    fix="find where the project sets or loses its architecture flags",
                    id=stable_id(Kind.WRONG_ARCH, label, arch.name),
                    arch=arch.name,
                    details=(Detail("evidence", evidence),),
                )

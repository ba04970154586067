"""Finds the GPU code again that an outcome speaks of."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Final

from drywarp.binary.find import find_items
from drywarp.binary.items import GpuCode
from drywarp.binary.region import CorruptError
from drywarp.isa.effects import SCANNED_ARCHS
from drywarp.results.findings import Kind
from drywarp.results.kernels import KernelRow
from drywarp.results.outcome import Outcome
from drywarp.system.errors import DrywarpError
from drywarp.toolchain.archs import Arch

_MEMBER: Final = re.compile(r"[!(]")  # what follows a wheel's or an archive's path


def file_of(artifact: str) -> Path | None:
    """The file that is the artifact, or holds it."""
    names = (artifact, *(artifact[: mark.start()] for mark in _MEMBER.finditer(artifact)))
    return next(map(Path, filter(os.path.isfile, names)), None)


def codes_of(places: Iterable[tuple[str, str]]) -> Iterator[GpuCode]:
    """All code in the files of these artifacts and architectures. A file that is gone or damaged has none."""
    archs: dict[Path, set[str]] = {}
    for artifact, arch in dict.fromkeys(places):
        if path := file_of(artifact):
            archs.setdefault(path, set()).add(chip_of(arch))
    for path, names in archs.items():
        targets = [Arch(name) for name in SCANNED_ARCHS if name in names]  # for assembly that names none
        with contextlib.suppress(DrywarpError, CorruptError):
            yield from (item for item in find_items([path], targets) if isinstance(item, GpuCode))


def chip_of(arch: str) -> str:
    return arch.partition(":")[0]


class Unaudited:
    """The resources of the kernels that were scanned or run, for a command that makes no audit."""

    def __init__(self, outcome: Outcome) -> None:
        self.rows: list[KernelRow] = []
        self._wanted: dict[tuple[str, str], set[str | None]] = {}  # None stands for every kernel
        scanned = (each[1:] for each in outcome.examined if each.kind is Kind.SPACING_HAZARD)
        named = ((each.artifact, each.arch, each.kernel) for each in outcome.findings if each.kernel)
        ran = ((each.artifact, each.arch, each.kernel) for each in outcome.coverage.runs)
        for artifact, arch, kernel in () if outcome.kernels else (*scanned, *named, *ran):
            if artifact and arch:
                self._wanted.setdefault((artifact, _family(arch)), set()).add(kernel)

    @property
    def places(self) -> list[tuple[str, str]]:
        return sorted(self._wanted)

    def see(self, code: GpuCode) -> None:
        from drywarp.audit.kernels import kernel_row
        from drywarp.binary.kernels import kernel_resources
        from drywarp.isa.hardware import hardware_of

        if names := self._wanted.get((code.place.artifact, _family(code.arch.name))):
            with contextlib.suppress(CorruptError):
                self.rows += [
                    kernel_row(code, kernel, hardware_of(code.arch))
                    for kernel in kernel_resources(code)
                    if not kernel.empty and names & {None, kernel.name}
                ]


def _family(arch: str) -> str:
    """PTX also runs on later GPUs than its own."""
    return "sm" if arch.startswith("sm_") else chip_of(arch)

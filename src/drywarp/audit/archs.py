"""Whether files hold the architectures that were asked for, and no others."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import reduce
from operator import or_

from drywarp.binary.items import Format, GpuCode, stable_name
from drywarp.results.findings import Finding, Kind, Severity, stable_id
from drywarp.system.text import counted
from drywarp.toolchain.archs import Arch, Vendor

_Kernels = dict[Arch, Counter[str]]  # names repeat, since each source file has its own static kernels


class Holdings:
    """A host binary must hold every architecture by itself. Files of device code may share the job."""

    def __init__(self) -> None:
        self._by_format: dict[tuple[str, Arch, Format], Counter[str]] = defaultdict(Counter)
        self._hosts: set[str] = set()

    def add(self, code: GpuCode, kernels: Iterable[str]) -> None:
        names = list(kernels)
        # nvcc links an empty cubin for its default architecture into every program.
        if names or code.format is not Format.CUBIN:
            self._by_format[code.place.artifact, code.arch, code.format].update(names)
            if code.place.in_host:
                self._hosts.add(code.place.artifact)

    def findings(self, asked: Sequence[Arch], everything: str) -> Iterator[Finding]:
        """`everything` names all the audited files, for a finding that is about no single one."""
        loose: dict[str, _Kernels] = {}
        by_artifact: dict[str, _Kernels] = defaultdict(lambda: defaultdict(Counter))
        for (artifact, arch, _), kernels in self._by_format.items():
            by_artifact[artifact][arch] |= kernels
        for artifact, held in by_artifact.items():
            yield from _strays(artifact, held, asked)
            if artifact in self._hosts:
                yield from _missing(artifact, held, asked)
                yield from _partly_missing(artifact, held, asked)
            else:
                loose[artifact] = held
        if loose:
            name = next(iter(loose)) if len(loose) == 1 else everything
            yield from _missing(name, set().union(*loose.values()), asked)


def _serves(held: Arch, asked: Arch) -> bool:
    """sm_90a was asked for its own instructions, which plain sm_90 code lacks."""
    return held.runs_on(asked) and (asked.name == asked.chip or held.name == asked.name)


def _strays(artifact: str, held: _Kernels, asked: Sequence[Arch]) -> Iterator[Finding]:
    for arch, kernels in held.items():
        if not any(arch.runs_on(wanted) for wanted in asked):
            flag = "--offload-arch" if arch.vendor is Vendor.AMD else "-gencode or -arch"
            yield _finding(
                Kind.WRONG_ARCH,
                artifact,
                arch,
                f"there is code for {arch} ({counted(kernels.total(), 'kernel')}), "
                f"and the build is for {', '.join(map(str, asked))}",
                f"see that every compile command has its {flag}: without one, the compiler takes its default",
            )


def _missing(artifact: str, held: Collection[Arch], asked: Sequence[Arch]) -> Iterator[Finding]:
    for arch in asked:
        if not any(_serves(each, arch) for each in held):
            message = f"there is no code for {arch}, only for {', '.join(map(str, sorted(held)))}"
            yield _finding(Kind.MISSING_ARCH, artifact, arch, message, f"build it for {arch} too")


def _partly_missing(artifact: str, held: _Kernels, asked: Sequence[Arch]) -> Iterator[Finding]:
    """One source file that was compiled with other flags leaves a library that fails only at a launch."""
    everywhere = reduce(or_, held.values())
    for arch in asked:
        present = [kernels for each, kernels in held.items() if _serves(each, arch)]
        if present and (absent := everywhere - reduce(or_, present)):
            message = f"{counted(absent.total(), 'kernel')} of {everywhere.total():,} cannot run on {arch}"
            fix = f"compile every source file for {arch}"
            yield _finding(
                Kind.MISSING_ARCH, artifact, arch, message, fix, kernel=min(absent), count=absent.total()
            )


def _finding(
    kind: Kind,
    artifact: str,
    arch: Arch,
    message: str,
    fix: str,
    *,
    kernel: str | None = None,
    count: int = 1,
) -> Finding:
    return Finding(
        kind=kind,
        severity=Severity.ERROR,
        message=message,
        fix=fix,
        id=stable_id(kind, stable_name(artifact), str(arch), kernel is None),
        artifact=artifact,
        arch=arch.name,
        kernel=kernel,
        count=count,
    )

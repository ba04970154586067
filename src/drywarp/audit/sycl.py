"""Whether SYCL binaries hold the targets that were asked for, and no others."""

from collections.abc import Iterator, Sequence
from typing import Final

from drywarp.audit.wanted import Budget, Wanted
from drywarp.binary.items import stable_name
from drywarp.binary.sycl import SyclImage
from drywarp.results.findings import Finding, Kind, Severity, stable_id
from drywarp.results.outcome import Coverage, Outcome, Scope

_TRIPLES: Final = {"intel_gpu_": "spir64_gen", "nvidia_gpu_": "nvptx64", "amd_gpu_": "amdgcn"}


def _triple_of(name: str) -> str:
    aliased = (triple for prefix, triple in _TRIPLES.items() if name.startswith(prefix))
    return next(aliased, name.partition("-")[0])


def audit_sycl(artifact: str, images: Sequence[SyclImage], asked: Wanted) -> Outcome:
    wanted = {_triple_of(name): name for name in asked.sycl_targets}
    held = sorted({image.target for image in images})
    unchecked = [
        f"{artifact}: its {image.target} image is not SPIR-V, so its kernels and its device were not read"
        for image in images
        if image.kernels is None and (not wanted or image.target in wanted)
    ]
    if asked.budget != Budget():
        unchecked.append(f"{artifact}: SPIR-V has no registers or shared memory to hold against the budget")
    kinds = (Kind.WRONG_ARCH, Kind.MISSING_ARCH)
    return Outcome(
        findings=tuple(_mismatches(artifact, held, wanted)) if wanted else (),
        coverage=Coverage(
            audited_kernels=sum(len(each.kernels or ()) for each in images), unchecked=tuple(unchecked)
        ),
        examined=frozenset(Scope(kind, artifact, target) for kind in kinds for target in (*held, *wanted)),
    )


def _mismatches(artifact: str, held: Sequence[str], wanted: dict[str, str]) -> Iterator[Finding]:
    for target in sorted(set(held) ^ set(wanted)):
        kind = Kind.WRONG_ARCH if target in held else Kind.MISSING_ARCH
        stray = f"there is code for {target}, and the build is for {', '.join(wanted.values())}"
        yield Finding(
            kind=kind,
            severity=Severity.ERROR,
            message=stray
            if target in held
            else f"there is no code for {wanted[target]}, only for {', '.join(held)}",
            fix="see that every compile and link command has the same -fsycl-targets",
            id=stable_id(kind, stable_name(artifact), target),
            artifact=artifact,
            arch=target,
        )

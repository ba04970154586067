"""Audits and scans what a unit built. The verdict is kept for as long as the files stay the same."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import msgspec

from drywarp.build.cache.digest import digest
from drywarp.build.cache.inputs import own_version, stamp
from drywarp.build.environment import library_folders, settings
from drywarp.build.globs import matching, no_match
from drywarp.build.recipe import Recipe
from drywarp.build.tools import GPU_RUNTIMES, HOST_RUNTIMES, runtime_folders
from drywarp.build.variables import expand
from drywarp.manifest.records import Backend, Budget
from drywarp.results.findings import Finding, Kind, Severity, stable_id
from drywarp.results.outcome import Coverage, Outcome, incomplete, merge
from drywarp.system import stored
from drywarp.system.shard import WHOLE, Shard


class Examination(msgspec.Struct, frozen=True, kw_only=True):
    """What to look at, and for what."""

    patterns: tuple[str, ...]
    budget: Budget
    excused: Mapping[str, str]
    shard: Shard = WHOLE


class _Kept(stored.Stored, frozen=True, kw_only=True):
    key: str
    outcome: Outcome


def examine(recipe: Recipe, wanted: Examination, *, on_start: Callable[[str], None], again: bool) -> Outcome:
    env, out = settings(recipe), recipe.folders.out
    found = {pattern: matching(out, pattern) for pattern in (expand(each, env) for each in wanted.patterns)}
    unmatched = [
        f"{recipe.label}: the artifact {no_match(out, pattern)}" for pattern in found if not found[pattern]
    ]
    paths = list(dict.fromkeys(path for paths in found.values() for path in paths))
    if not paths:
        return incomplete(*unmatched)
    # Wherever the code can run, its backend's runtime is installed. The host compiler's need not be.
    searched = [*library_folders(recipe), *runtime_folders(recipe, env, GPU_RUNTIMES[recipe.backend])]
    searched += [Path(folder) for folder in env.get("LD_LIBRARY_PATH", "").split(os.pathsep) if folder]
    stamps = [(file, stamp(file)) for file in map(str, _files(paths))]
    key = digest(own_version(), wanted, recipe.backend, recipe.archs, searched, stamps)
    place = recipe.folders.cache / "artifacts.json"
    if not again and (kept := stored.load_cached(place, _Kept)) and kept.key == key:
        return merge([incomplete(*unmatched), kept.outcome])

    on_start("audit and scan" if recipe.backend is Backend.HIP else "audit")
    hints = [out, recipe.folders.build, *recipe.prefixes, *runtime_folders(recipe, env, HOST_RUNTIMES)]
    outcome = _audit_and_scan(recipe, wanted, paths, searched, hints)
    # Installing a library or a tool mends these, and changes no artifact.
    lacks = any(
        each.kind is Kind.MISSING_LIBRARY and each.severity is Severity.ERROR for each in outcome.findings
    )
    if not lacks and not outcome.coverage.unchecked:
        stored.save(place, _Kept(key=key, outcome=outcome))
    return merge([incomplete(*unmatched), outcome])


def count_artifacts(recipe: Recipe, patterns: Sequence[str]) -> int:
    """The files that `examine` would read."""
    env = settings(recipe) if patterns else {}
    paths = (path for pattern in patterns for path in matching(recipe.folders.out, expand(pattern, env)))
    return sum(file.exists() for file in _files(paths))


def _files(paths: Iterable[Path]) -> Iterator[Path]:
    return (file for path in paths for file in (sorted(path.rglob("*")) if path.is_dir() else [path]))


def _audit_and_scan(
    recipe: Recipe,
    wanted: Examination,
    paths: Sequence[Path],
    searched: Sequence[Path],
    hints: Sequence[Path],
) -> Outcome:
    from drywarp.audit.run import audit
    from drywarp.audit.wanted import Budget as Limits
    from drywarp.audit.wanted import Wanted
    from drywarp.binary.find import may_hold_code

    binaries, backend = list(filter(may_hold_code, paths)), recipe.backend
    if not binaries:
        reason = f"{recipe.label}: there are no kernels in {', '.join(map(str, paths[:3]))}, nor any binary"
        return Outcome() if backend is Backend.CPU else incomplete(reason)
    if wanted.shard.number > 1:
        left = Coverage(excused=(f"{recipe.label}: the audit is left to shard 1/{wanted.shard.total}",))
        return merge([Outcome(coverage=left), _scan(recipe, wanted, binaries)])
    audited = audit(
        binaries,
        Wanted(
            archs=recipe.archs if backend in (Backend.HIP, Backend.CUDA) else (),
            budget=Limits(**msgspec.structs.asdict(wanted.budget)),
            library_paths=searched,
            library_hints=hints,
            sycl_targets=recipe.archs if backend is Backend.SYCL else (),
            need_kernels=backend is not Backend.CPU,
        ),
    )
    if backend is Backend.CPU:
        strays = dict.fromkeys((kernel.artifact, kernel.arch) for kernel in audited.kernels)
        return merge([audited.outcome, Outcome(findings=tuple(_not_for_a_cpu(*stray) for stray in strays))])
    return merge([audited.outcome, _scan(recipe, wanted, binaries)])


def _scan(recipe: Recipe, wanted: Examination, binaries: Sequence[Path]) -> Outcome:
    if recipe.backend is not Backend.HIP:
        return Outcome()
    from drywarp.scan.run import scan

    # A stray architecture is the audit's finding, and need not also be listed as unscanned.
    return scan(binaries, archs=recipe.archs, excused=wanted.excused, shard=wanted.shard)


def _not_for_a_cpu(artifact: str, arch: str) -> Finding:
    return Finding(
        kind=Kind.WRONG_ARCH,
        severity=Severity.ERROR,
        message=f"there is code for {arch}, and the build is for the CPU",
        fix="switch the project's GPU support off for this target, or give the target its real backend",
        id=stable_id(Kind.WRONG_ARCH, Path(artifact).name, arch),
        artifact=artifact,
        arch=arch,
    )

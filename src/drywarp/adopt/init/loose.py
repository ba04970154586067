"""The builds of GPU sources that no build system claims."""

import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Final

from msgspec.structs import replace

from drywarp.adopt.init.archs import archs_in_flags, chosen_platform, fixed_platform
from drywarp.adopt.init.draft import (
    MOST_PROGRAMS,
    NO_KERNEL_RUNS,
    Build,
    Platform,
    guess_of_running,
    literal_glob,
)
from drywarp.adopt.init.includes import includes_of
from drywarp.adopt.init.survey import Survey, folder_of, is_aside, is_below
from drywarp.build.tools import GPU_COMPILERS
from drywarp.manifest.records import Backend
from drywarp.system.text import counted, some
from drywarp.toolchain.assembler import stated_target

_MAIN: Final = r"^[ \t]*(?:int|auto)\s+main\s*\("
_HIP_HEADER: Final = r"#\s*include\s*[<\"]hip/hip_runtime\.h"
_KERNEL: Final = r"\b__global__\b"
_HEADERS: Final = (".cuh", ".h", ".hpp", ".hh")
_COMPILERS: Final = {
    Backend.CUDA: 'nvcc -arch="$DRYWARP_ARCH" -lineinfo',
    Backend.HIP: 'hipcc --offload-arch="$DRYWARP_ARCH" -gline-tables-only',
}
_COMPILE: Final = """\
for source in {sources}; do
  mkdir -p "$(dirname "$DRYWARP_OUT/$source")"
  {compiler} -c "$source" -o "$DRYWARP_OUT/$source.o"
done"""
# From an archive, each program takes only the parts that it uses.
_RUN: Final = """\
(cd "$DRYWARP_OUT" && ar rcs "$DRYWARP_BUILD/parts.a"{parts})
for program in {programs}; do
  {linker} "$DRYWARP_OUT/$program.o" "$DRYWARP_BUILD/parts.a" -o "$DRYWARP_BUILD/program"
  "$DRYWARP_BUILD/program"
done"""


def loose_builds(survey: Survey, claimed: Collection[str]) -> Iterator[Build]:
    """`claimed` are the folders that a build for a GPU already covers. Examples count only if there is none."""

    def free(*suffixes: str) -> list[str]:
        return [
            path
            for path in survey.ending(*suffixes)
            if not any(is_below(path, each) or is_aside(path) for each in claimed)
        ]

    in_cpp = survey.holding(_KERNEL, free(".cpp", ".cc", ".cxx"))
    uses_hip = bool(survey.holding(_HIP_HEADER, [*in_cpp, *free(*_HEADERS)]))
    in_cu = survey.holding(_KERNEL, survey.holding(_HIP_HEADER, free(".cu")))
    hip = [*free(".hip"), *(in_cpp if uses_hip else []), *in_cu]
    cuda = [path for path in free(".cu") if path not in in_cu]
    for backend, sources in ((Backend.HIP, hip), (Backend.CUDA, cuda)):
        if sources:
            yield _compiled(survey, backend, sources)
    if not (claimed or hip or cuda) and (files := [*in_cpp, *survey.holding(_KERNEL, free(*_HEADERS))]):
        yield _uncompiled(Backend.HIP if uses_hip else Backend.CUDA, files)
    by_arch = defaultdict(list)
    for path in survey.holding(r"^[ \t]*\.(?:amdgcn_target|amdhsa_kernel)\b", free(".s", ".S")):
        by_arch[tuple(archs_in_flags(Backend.HIP, stated_target(survey.text(path)) or ""))].append(path)
    for archs, sources in by_arch.items():
        platform = fixed_platform(Backend.HIP, archs, sources[0]) if archs else chosen_platform(Backend.HIP)
        yield _build("assembly", "AMDGPU assembly", platform, sources, _with_drywarp(survey, sources))
    if binaries := free(".hsaco", ".co"):
        yield _prebuilt(binaries)


def _compiled(survey: Survey, backend: Backend, sources: Sequence[str]) -> Build:
    makefile = next(iter(survey.named("Makefile", "makefile", "GNUmakefile")), "")
    platform = chosen_platform(backend, archs_in_flags(backend, survey.text(makefile))[-1:], makefile)
    parts = includes_of(survey, sources).files  # which need not compile by themselves
    sources = [path for path in sources if path not in parts] or sources
    programs = survey.holding(_MAIN, sources)
    if backend is Backend.HIP and not programs:
        return _build("kernels", "HIP", platform, sources, _with_drywarp(survey, sources))
    script = _COMPILE.format(
        sources=_shell_words(survey, sources), compiler=_COMPILERS[backend] + _include_flags(survey, sources)
    )
    build = replace(
        _build("kernels", backend.upper(), platform, sources, script), programs=GPU_COMPILERS[backend][:1]
    )
    if not programs or len(programs) > MOST_PROGRAMS:
        return build
    tests = _RUN.format(
        parts="".join(f" {shlex.quote(f'./{path}.o')}" for path in sources if path not in programs),
        programs=shlex.join(programs),
        linker=_COMPILERS[backend] + (" -cudart shared" if backend is Backend.CUDA else ""),
    )
    guess = guess_of_running(programs)
    return replace(build, tests=({"emulate": tests, "timeout": "10m"},), guesses=(guess,), todo=())


def _build(name: str, language: str, platform: Platform, sources: Sequence[str], script: str) -> Build:
    files = counted(len(sources), f"{language} file")
    return Build(
        name=name,
        origin=f"{files} with no build system that drywarp reads: {some(sources, 3)}",
        platform=platform,
        steps=({"run": script},),
        artifacts=("**/*.o",),
        todo=(NO_KERNEL_RUNS,),
    )


def _uncompiled(backend: Backend, files: Sequence[str]) -> Build:
    """Without it, a check of the host code alone would pass."""
    return Build(
        name="kernels",
        origin=f"kernels that no {backend.upper()} build was found for, in {some(files, 3)}",
        platform=chosen_platform(backend),
        todo=("add steps that build and run a program which uses them; until then a check is incomplete",),
    )


def _prebuilt(binaries: Sequence[str]) -> Build:
    def pattern(path: str) -> str:
        top, slash, _ = path.partition("/")
        return (
            "${DRYWARP_ROOT}/"
            + (f"{literal_glob(top)}/**/" if slash else "")
            + f"*.{path.rpartition('.')[2]}"
        )

    return Build(
        name="code-objects",
        origin=f"{counted(len(binaries), 'code object')} in the repository: {some(binaries, 3)}",
        platform=Platform(Backend.HIP, (), "each file names its own"),
        artifacts=tuple(dict.fromkeys(map(pattern, binaries))),
    )


def _with_drywarp(survey: Survey, sources: Sequence[str]) -> str:
    options = f'--arch "$DRYWARP_ARCH" --out "$DRYWARP_OUT"{_include_flags(survey, sources)}'
    return f"drywarp compile {options} -- {_shell_words(survey, sources)}"


def _include_flags(survey: Survey, sources: Sequence[str]) -> str:
    return "".join(f" -I{shlex.quote(folder)}" for folder in includes_of(survey, sources).folders)


def _shell_words(survey: Survey, sources: Sequence[str]) -> str:
    """A pattern where all of a folder's files of a kind are meant, so that a new one is checked too."""
    groups = defaultdict(list)
    for path in sources:
        groups[folder_of(path), path.rpartition(".")[2]].append(path)
    words: list[str] = []
    for (folder, suffix), paths in groups.items():
        there = [path for path in (survey.root / folder).glob(f"*.{suffix}") if not path.name.startswith(".")]
        lead = "./" if any(path.startswith("-") for path in paths) else ""  # or it would be an option
        prefix = lead + ("" if folder == "." else shlex.quote(f"{folder}/"))
        is_all = {path.name for path in there} == {path.rpartition("/")[2] for path in paths}
        words += [f"{prefix}*.{suffix}"] if is_all else (lead + shlex.quote(path) for path in paths)
    return " ".join(words)

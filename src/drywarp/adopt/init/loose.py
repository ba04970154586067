"""The builds of GPU sources that no build system claims."""

import re
import shlex
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Final

from msgspec.structs import replace

from drywarp.adopt.init.archs import archs_in_flags, chosen_platform, fixed_platform
from drywarp.adopt.init.draft import Build, Platform, literal_glob
from drywarp.adopt.init.survey import Survey, folder_of, is_below
from drywarp.build.tools import GPU_COMPILERS
from drywarp.manifest.records import Backend
from drywarp.system.text import counted, some

_MAIN: Final = r"^[ \t]*(?:int|auto)\s+main\s*\("
_HIP_HEADER: Final = r"#\s*include\s*[<\"]hip/hip_runtime\.h"
_KERNEL: Final = r"\b__global__\b"
_MOST_PROGRAMS: Final = 8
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
    """`claimed` are the folders that a build for a GPU already covers."""

    def free(*suffixes: str) -> list[str]:
        return [
            path for path in survey.ending(*suffixes) if not any(is_below(path, each) for each in claimed)
        ]

    in_cpp = survey.holding(_KERNEL, survey.holding(_HIP_HEADER, free(".cpp", ".cc", ".cu")))
    hip = list(dict.fromkeys([*free(".hip"), *in_cpp]))
    cuda = [path for path in free(".cu") if path not in in_cpp]
    for backend, sources in ((Backend.HIP, hip), (Backend.CUDA, cuda)):
        if sources:
            yield _compiled(survey, backend, sources)
    by_arch = defaultdict(list)
    for path in survey.holding(r"^[ \t]*\.(?:amdgcn_target|amdhsa_kernel)\b", free(".s", ".S")):
        declared = re.search(r"^[ \t]*\.amdgcn_target\s+(\S+)", survey.text(path), re.MULTILINE)
        by_arch[tuple(archs_in_flags(Backend.HIP, declared[1] if declared else ""))].append(path)
    for archs, sources in by_arch.items():
        platform = fixed_platform(Backend.HIP, archs, sources[0]) if archs else chosen_platform(Backend.HIP)
        yield _build("assembly", "AMDGPU assembly", platform, sources, _with_drywarp(survey, sources))
    if binaries := free(".hsaco", ".co"):
        yield _prebuilt(binaries)


def _compiled(survey: Survey, backend: Backend, sources: Sequence[str]) -> Build:
    makefile = next(iter(survey.named("Makefile", "makefile", "GNUmakefile")), "")
    platform = chosen_platform(backend, archs_in_flags(backend, survey.text(makefile))[-1:], makefile)
    programs = survey.holding(_MAIN, sources)
    if backend is Backend.HIP and not programs:
        return _build("kernels", "HIP", platform, sources, _with_drywarp(survey, sources))
    script = _COMPILE.format(
        sources=_shell_words(survey, sources), compiler=_COMPILERS[backend] + _include_flags(survey)
    )
    build = replace(
        _build("kernels", backend.upper(), platform, sources, script), programs=GPU_COMPILERS[backend][:1]
    )
    if not programs or len(programs) > _MOST_PROGRAMS:
        return build
    tests = _RUN.format(
        parts="".join(f" {shlex.quote(f'./{path}.o')}" for path in sources if path not in programs),
        programs=shlex.join(programs),
        linker=_COMPILERS[backend] + (" -cudart shared" if backend is Backend.CUDA else ""),
    )
    guess = (f"it runs {some(programs, 3)} with no arguments", "there is a main function")
    return replace(build, tests=({"emulate": tests, "timeout": "10m"},), guesses=(guess,), todo=())


def _build(name: str, language: str, platform: Platform, sources: Sequence[str], script: str) -> Build:
    files = counted(len(sources), f"{language} file")
    return Build(
        name=name,
        origin=f"{files} with no build system that drywarp reads: {some(sources, 3)}",
        platform=platform,
        steps=({"run": script},),
        artifacts=("**/*.o",),
        todo=("no kernel runs yet, so no race can be found: add a `launch` or an `emulate` step",),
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
    options = f'--arch "$DRYWARP_ARCH" --out "$DRYWARP_OUT"{_include_flags(survey)}'
    return f"drywarp compile {options} -- {_shell_words(survey, sources)}"


def _include_flags(survey: Survey) -> str:
    return " -I. -Iinclude" if (survey.root / "include").is_dir() else " -I."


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

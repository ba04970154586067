"""Findings about the libraries that a host binary needs."""

import functools
import os
import posixpath
import re
import shutil
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from glob import escape, iglob
from pathlib import Path
from typing import Final

from drywarp.audit.loader import Loader, Unresolved
from drywarp.binary.dynamic import Linkage
from drywarp.binary.items import Place, stable_name
from drywarp.results.findings import Finding, Kind, Severity, stable_id

# These come with a GPU's driver, so a machine with no GPU is right not to have them.
_DRIVER_LIBRARIES: Final = re.compile(r"lib(cuda|nvcuvid|nvidia-[\w-]+)\.so\.1")
_COMPILERS: Final = ("hipcc", "amdclang++", "clang++", "icpx", "nvcc", "g++")
_TOOLKIT_VARIABLES: Final = ("ROCM_PATH", "HIP_PATH", "CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "CMPLR_ROOT")
_TOOLKIT_ROOTS: Final = ("/opt/rocm*", "/usr/local/cuda*", "/usr/lib/llvm-*")
_LIBRARY_FOLDERS: Final = ("lib", "lib64", "lib/*-linux-gnu", "llvm/lib", "lib/llvm/lib", "targets/*/lib")


def missing_libraries(
    place: Place, linkage: Linkage, loader: Loader, trees: Sequence[Path]
) -> Iterator[Finding]:
    """`trees` are searched for a folder to name in the fix."""
    for missing in loader.unresolved(place, linkage):
        needs = f"{missing.library} is needed{f' by {missing.needed_by}' if missing.needed_by else ''}"
        if _DRIVER_LIBRARIES.fullmatch(missing.library):
            severity, message, fix = Severity.NOTE, f"{needs}, and comes with the GPU's driver", ""
        else:
            severity, message = Severity.ERROR, f"{needs}, and the loader will not find it"
            fix = _fix(place, missing, trees)
        yield _finding(place.artifact, severity, message, fix, missing.library)


def missing_links(artifact: str, needed: Sequence[str], wanted: Sequence[str]) -> Iterator[Finding]:
    """A wanted library may be given as "omp", "libomp", "libomp.so", its full name or a pattern."""
    for name in wanted:
        patterns = (name, f"{name}.*", f"lib{name}.so*")
        if not any(fnmatchcase(posixpath.basename(each), pattern) for each in needed for pattern in patterns):
            message = f"{name} is not linked; the libraries are {', '.join(needed) or 'none'}"
            fix = "add it to the link, and mind that --as-needed drops a library that nothing uses"
            yield _finding(artifact, Severity.ERROR, message, fix, f"link {name}")


def _finding(artifact: str, severity: Severity, message: str, fix: str, subject: str) -> Finding:
    identity = stable_id(Kind.MISSING_LIBRARY, stable_name(artifact), subject)
    return Finding(
        kind=Kind.MISSING_LIBRARY, severity=severity, message=message, fix=fix, id=identity, artifact=artifact
    )


def _fix(place: Place, missing: Unresolved, trees: Sequence[Path]) -> str:
    name = posixpath.basename(missing.library)
    member = min((each for each in place.members if posixpath.basename(each) == name), default=None)
    if member and place.member:
        relative = posixpath.relpath(posixpath.dirname(member) or ".", posixpath.dirname(place.member) or ".")
        return f"the wheel has it: add $ORIGIN/{relative} to the RUNPATH"
    neighbours = [place.path.parent, place.path.parent / "../lib"] if place.path else []
    folder = _folder_in_trees(name, tuple(trees)) or next(
        (each.resolve() for each in (*neighbours, *_toolchain_folders()) if os.path.isfile(each / name)),  # noqa: PTH113
        None,
    )
    if folder is None:
        return "install it, or name its folder in LD_LIBRARY_PATH or with --library-path"
    runpath = f"the RUNPATH of {missing.needed_by}" if missing.needed_by else "the RUNPATH"
    return f"it is in {folder}: add that folder to {runpath} (-Wl,-rpath) or to LD_LIBRARY_PATH"


@functools.cache
def _folder_in_trees(name: str, trees: tuple[Path, ...]) -> Path | None:
    folders = (folder for tree in trees for folder, _, files in os.walk(tree) if name in files)
    return next((Path(folder).resolve() for folder in folders), None)


@functools.cache
def _toolchain_folders() -> list[Path]:
    """The library folders of the compilers that are in use or installed."""
    names = [os.environ.get(variable, "") for variable in ("HIPCXX", "CUDACXX", "CXX", "CC")] + list(
        _COMPILERS
    )
    compilers = [Path(found).resolve() for name in names if name and (found := shutil.which(name))]
    roots = [escape(str(compiler.parent.parent)) for compiler in compilers]
    roots += [escape(os.environ[variable]) for variable in _TOOLKIT_VARIABLES if os.environ.get(variable)]
    patterns = (f"{root}/{folder}" for root in (*roots, *_TOOLKIT_ROOTS) for folder in _LIBRARY_FOLDERS)
    return [Path(folder) for pattern in patterns for folder in sorted(iglob(pattern), reverse=True)]  # noqa: PTH207

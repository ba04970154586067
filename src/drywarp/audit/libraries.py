"""Findings about the libraries that a host binary needs."""

import os
import posixpath
import re
import shutil
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Final

from drywarp.audit.loader import Loader, Unresolved
from drywarp.binary.dynamic import Linkage
from drywarp.binary.items import Place, stable_name
from drywarp.results.findings import Finding, Kind, Severity, stable_id

# These come with a GPU's driver, so a machine with no GPU is right not to have them.
_DRIVER_LIBRARIES: Final = re.compile(r"lib(cuda|nvcuvid|nvidia-[\w-]+)\.so\.1")
_COMPILER_VARIABLES: Final = ("HIPCXX", "CUDACXX", "CXX", "CC")
_COMPILERS: Final = ("hipcc", "amdclang++", "clang++", "icpx", "nvcc", "g++")
_TOOLKIT_VARIABLES: Final = ("ROCM_PATH", "HIP_PATH", "CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX", "CMPLR_ROOT")
_USUAL_TOOLKITS: Final = ("opt/rocm*", "usr/local/cuda*", "usr/lib/llvm-*")
_LIBRARY_FOLDERS: Final = ("lib", "lib64", "lib/*-linux-gnu", "llvm/lib", "lib/llvm/lib", "targets/*/lib")


class Libraries:
    def __init__(self, library_paths: Sequence[Path], trees: Sequence[Path]) -> None:
        """`trees` are searched only for a folder to name in a fix."""
        self._loader = Loader(library_paths)
        self._trees = trees

    def missing(self, place: Place, linkage: Linkage) -> Iterator[Finding]:
        for missing in self._loader.unresolved(place, linkage):
            needs = f"{missing.library} is needed" + (f" by {missing.needed_by}" if missing.needed_by else "")
            if _DRIVER_LIBRARIES.fullmatch(missing.library):
                severity, message, fix = Severity.NOTE, f"{needs}, and comes with the GPU's driver", ""
            else:
                severity, message = Severity.ERROR, f"{needs}, and the loader will not find it"
                fix = self._fix(place, missing)
            yield _finding(place.artifact, severity, message, fix, missing.library)

    def _fix(self, place: Place, missing: Unresolved) -> str:
        name = posixpath.basename(missing.library)
        member = min((each for each in place.libraries if posixpath.basename(each) == name), default=None)
        if member and place.member:
            relative = posixpath.relpath(
                posixpath.dirname(f"/{member}"), posixpath.dirname(f"/{place.member}")
            )
            return f"the wheel has it: add $ORIGIN/{relative} to the RUNPATH"
        neighbours = [place.path.parent, place.path.parent / "../lib"] if place.path else []
        folders = (*self._folders_in_trees.get(name, ()), *neighbours, *self._toolchain_folders)
        folder = next((each.resolve() for each in folders if os.access(each / name, os.R_OK)), None)
        if folder is None:
            return "install it, or name its folder in LD_LIBRARY_PATH"
        runpath = f"the RUNPATH of {missing.needed_by}" if missing.needed_by else "the RUNPATH"
        return f"it is in {folder}: add that folder to {runpath} (-Wl,-rpath) or to LD_LIBRARY_PATH"

    @cached_property
    def _folders_in_trees(self) -> dict[str, list[Path]]:
        """By the name of a library that they hold."""
        found: dict[str, list[Path]] = {}
        for folder, _, files in (entry for tree in self._trees for entry in os.walk(tree)):
            for name in files:
                if ".so" in name:
                    found.setdefault(name, []).append(Path(folder))
        return found

    @cached_property
    def _toolchain_folders(self) -> list[Path]:
        """The library folders of the compilers that are in use or installed."""
        compilers = map(shutil.which, [*filter(None, map(os.environ.get, _COMPILER_VARIABLES)), *_COMPILERS])
        roots = [Path(compiler).resolve().parent.parent for compiler in compilers if compiler]
        roots += map(Path, filter(None, map(os.environ.get, _TOOLKIT_VARIABLES)))
        roots += (
            root for pattern in _USUAL_TOOLKITS for root in sorted(Path("/").glob(pattern), reverse=True)
        )
        return [folder for root in roots for pattern in _LIBRARY_FOLDERS for folder in root.glob(pattern)]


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

"""The toolchain: which programs a recipe would use, their versions, and their run-time libraries."""

import functools
import operator
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Final

from drywarp.build.recipe import Recipe
from drywarp.build.variables import expand_all
from drywarp.manifest.records import Backend
from drywarp.manifest.steps import Wheel
from drywarp.manifest.values import version_clauses
from drywarp.system.process import capture, find_program

HOST_TOOLS: Final = ("cc", "c++", "gcc", "g++", "clang", "clang++", "gfortran", "ld", "as")
BUILD_TOOLS: Final = ("cmake", "ninja", "make", "bazel")
GPU_COMPILERS: Final = {
    Backend.CPU: (),
    Backend.CUDA: ("nvcc",),
    Backend.HIP: ("hipcc", "amdclang++"),
    Backend.SYCL: ("icpx",),
}
COMPILER_VARIABLES: Final = ("CC", "CXX", "FC", "CUDACXX", "CUDAHOSTCXX", "HIPCXX")
TOOLKIT_VARIABLES: Final = ("ROCM_PATH", "HIP_PATH", "CUDA_HOME", "CUDA_PATH", "CMPLR_ROOT")
GPU_RUNTIMES: Final = {
    Backend.CPU: (),
    Backend.CUDA: ("libcudart.so*",),
    Backend.HIP: ("libamdhip64.so*",),
    Backend.SYCL: ("libsycl.so*", "libsvml.so"),
}
HOST_RUNTIMES: Final = ("libomp.so*", "libiomp5.so", "libc++.so*")
_LIBRARY_FOLDERS: Final = ("lib", "lib64", "lib/*-linux-gnu", "llvm/lib", "lib/llvm/lib", "targets/*/lib")
_SYSTEM_PREFIXES: Final = (Path("/"), Path("/usr"))  # the loader looks there anyway
OLDEST_CMAKE: Final = ">=3.19"  # for cmake_language(DEFER) and presets
_VERSION: Final = re.compile(r"(?<![\w.-])[vV]?(\d+(?:\.\d+)+)")
_COMPARISONS: Final[Mapping[str, Callable[[tuple[int, ...], tuple[int, ...]], bool]]] = {
    ">=": operator.ge,
    "<=": operator.le,
    ">": operator.gt,
    "<": operator.lt,
    "!=": operator.ne,
}


def required_tools(recipe: Recipe) -> list[tuple[str, str]]:
    """The manifest's requirements, and those of the drivers."""
    by_kind = {"cmake": ("cmake", OLDEST_CMAKE), "bazel": ("bazel", "*"), "run": ("bash", "*")}
    implied = [by_kind[step.kind] for step in recipe.steps if step.kind in by_kind and "PATH" not in step.env]
    if any(step.wheel and step.wheel.conda for step in recipe.steps):
        implied.append(("micromamba", "*"))
    return list(dict.fromkeys([*recipe.tools, *implied]))


def unmet_requirements(recipe: Recipe, env: Mapping[str, str]) -> Iterator[str]:
    for name, wanted in required_tools(recipe):
        program = find_program(name, env, recipe.folders.root)
        if program is None:
            yield f"{name} is not installed, or not on PATH"
        elif version_clauses(wanted):
            version = version_of(program, env)
            if version is None:
                yield f"{name} {wanted} is required, and `{program} --version` shows no version"
            elif not meets(version, wanted):
                yield f"{name} {wanted} is required, and {program} is {version}"


def meets(version: str, wanted: str) -> bool:
    return all(_satisfies(version, *clause) for clause in version_clauses(wanted))


def _satisfies(version: str, comparison: str, bound: tuple[int, ...]) -> bool:
    """Only as many places count as the bound has, so 3.25.1 is "3.25", and is "<=3.25"."""
    places = (*map(int, version.split(".")), *[0] * len(bound))[: len(bound)]
    return _COMPARISONS.get(comparison, operator.eq)(places, bound)


def version_of(program: str, env: Mapping[str, str]) -> str | None:
    return _version_of(program, env.get("PATH", os.defpath), env.get("LD_LIBRARY_PATH", ""))


@functools.cache
def _version_of(program: str, path: str, library_path: str) -> str | None:
    env = {**os.environ, "PATH": path, "LD_LIBRARY_PATH": library_path, "LC_ALL": "C"}
    versions: list[str] = _VERSION.findall(capture([program, "--version"], cwd=Path.cwd(), env=env) or "")
    # nvcc says "release 13.5, V13.5.37".
    return max((each for each in versions if f"{each}.".startswith(f"{versions[0]}.")), key=len, default=None)


def compilers(recipe: Recipe, env: Mapping[str, str]) -> list[str]:
    """The compilers that are chosen by a variable or an option, and then the usual ones on PATH."""
    options = {name: value for step in recipe.steps for name, value in recipe.options.for_step(step).items()}
    by_option = {
        name: value for name, value in options.items() if name.partition(":")[0].endswith("_COMPILER")
    }
    chosen = [*expand_all(by_option, env).values(), *(env.get(name, "") for name in COMPILER_VARIABLES)]
    names = [word for value in chosen for word in (value, *value.split())]  # CC may be "ccache gcc -m64"
    found = (find_program(name, env, recipe.folders.cwd) for name in (*names, *GPU_COMPILERS[recipe.backend]))
    return list(dict.fromkeys(filter(None, found)))


def base_python(wheel: Wheel, env: Mapping[str, str]) -> str:
    """The one that the step names, or the active environment's, or the one that runs drywarp."""
    active = (f"{env[name]}/bin/python" for name in ("VIRTUAL_ENV", "CONDA_PREFIX") if env.get(name))
    return wheel.python or next((each for each in active if find_program(each, env, Path())), sys.executable)


def runtime_folders(recipe: Recipe, env: Mapping[str, str], libraries: tuple[str, ...]) -> list[Path]:
    """The folders beside the compilers, or in the toolkits, that hold one of these libraries."""
    roots = [Path(compiler).resolve().parent.parent for compiler in compilers(recipe, env)]
    roots += [Path(env[name]) for name in TOOLKIT_VARIABLES if env.get(name)]
    folders = (
        folder
        for root in dict.fromkeys(roots)
        if root not in _SYSTEM_PREFIXES
        for pattern in _LIBRARY_FOLDERS
        for folder in sorted(root.glob(pattern))
    )
    return [folder for folder in folders if any(next(folder.glob(name), None) for name in libraries)]

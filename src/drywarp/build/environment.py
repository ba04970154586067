"""The environment in which a step runs."""

import functools
import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Final

from drywarp.build.backends import architecture_variables
from drywarp.build.recipe import Recipe
from drywarp.build.tools import GPU_RUNTIMES, runtime_folders
from drywarp.build.variables import expand
from drywarp.manifest.records import Backend
from drywarp.manifest.steps import Step
from drywarp.system.caches import spare_variables
from drywarp.toolchain.cuda import link_folders

PYTHON_ENVIRONMENT: Final = "env"  # the folder, among a component's outputs, that its wheels are installed in
_SHARED_LIBRARY: Final = re.compile(r"lib.*\.so(\.\d+)*")
_OF_AN_OUTER_RUN: Final = ("DRYWARP_OUT_", "DRYWARP_SOURCE_")


def settings(recipe: Recipe, step: Step | None = None, *, jobs: int = 1) -> dict[str, str]:
    """drywarp's own environment, then its variables, then the manifest's `env` tables."""
    env = {name: value for name, value in os.environ.items() if not name.startswith(_OF_AN_OUTER_RUN)}
    env["PATH"] = search_path()
    env |= {**recipe.variables, "DRYWARP_JOBS": str(jobs), "DRYWARP_PYTHON": sys.executable}
    env |= architecture_variables(recipe.backend, recipe.archs) | spare_variables()
    for table in (*recipe.env, *([step.env] if step else [])):
        for name, value in table.items():
            env[name] = expand(value, env)
    return env


def search_path() -> str:
    return _joined([os.environ.get("PATH", os.defpath), *_own_programs()])


def step_environment(recipe: Recipe, step: Step, *, jobs: int) -> dict[str, str]:
    """The settings, with what the recipe needs and what it has made so far on the search paths."""
    env = settings(recipe, step, jobs=jobs)
    trees = list(dict.fromkeys((recipe.folders.install, recipe.folders.out, *recipe.prefixes)))
    pythons = [tree / PYTHON_ENVIRONMENT / "bin" for tree in trees]
    prepend(env, "PATH", _existing([*pythons, *(prefix / "bin" for prefix in recipe.prefixes)]))
    prepend(env, "CMAKE_PREFIX_PATH", recipe.prefixes)
    package_folders = ("lib/pkgconfig", "lib64/pkgconfig", "share/pkgconfig")
    prepend(
        env, "PKG_CONFIG_PATH", _existing(tree / each for tree in recipe.prefixes for each in package_folders)
    )
    prepend(env, "LD_LIBRARY_PATH", library_folders(recipe))
    env["PWD"] = str(recipe.folders.cwd)
    env.pop("MAKEFLAGS", None)  # an outer make's jobserver is out of reach
    if recipe.deny_warnings:
        env["MAKEFLAGS"] = "k"  # past a -Werror failure, to show every warning in one run
    return env


def link_with_cuda(recipe: Recipe, env: dict[str, str]) -> None:
    if recipe.backend is Backend.CUDA:
        runtimes = runtime_folders(recipe, env, GPU_RUNTIMES[recipe.backend])
        append(env, "LIBRARY_PATH", link_folders(runtimes, recipe.folders.cache / "cuda"))


def library_folders(recipe: Recipe) -> list[Path]:
    """Its own usual library folders, and each folder in which something that it needs has a library."""
    own = [recipe.folders.out / name for name in ("lib", "lib64")]
    return list(
        dict.fromkeys([*own, *(folder for tree in recipe.prefixes for folder in _with_libraries(tree))])
    )


def prepend(env: dict[str, str], name: str, folders: Iterable[Path]) -> None:
    if value := _joined([*map(str, folders), env.get(name, "")]):
        env[name] = value


def append(env: dict[str, str], name: str, folders: Iterable[Path]) -> None:
    if value := _joined([env.get(name, ""), *map(str, folders)]):
        env[name] = value


def _with_libraries(tree: Path) -> Iterator[Path]:
    for folder, subfolders, files in os.walk(tree):
        subfolders[:] = sorted(set(subfolders) - {PYTHON_ENVIRONMENT, "include", "stubs"})
        if any(map(_SHARED_LIBRARY.fullmatch, files)):
            yield Path(folder)


@functools.cache
def _own_programs() -> tuple[str, ...]:
    """What pip installed beside drywarp, such as the `cuda` extra's nvcc, which is on nobody's PATH."""
    cuda = sorted(Path(sysconfig.get_path("purelib")).glob("nvidia/cu*/bin/nvcc"), reverse=True)
    return (sysconfig.get_path("scripts"), *(str(nvcc.parent) for nvcc in cuda))


def _existing(folders: Iterable[Path]) -> list[Path]:
    return [folder for folder in folders if folder.is_dir()]


def _joined(parts: Iterable[str]) -> str:
    return os.pathsep.join(filter(None, parts))  # an empty entry would mean the working folder

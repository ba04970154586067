"""Everything but source files that can change what a recipe builds, as named digests."""

import functools
import os
import re
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import Final

import msgspec

from drywarp.build import tools
from drywarp.build.cache.named import read_by_scripts, words
from drywarp.build.cache.store import digest
from drywarp.build.environment import settings
from drywarp.build.output.secrets import secret_names
from drywarp.build.recipe import Recipe
from drywarp.build.variables import expand_all, mentioned
from drywarp.manifest.records import STATE_FOLDER
from drywarp.manifest.steps import Step
from drywarp.system.process import find_program

_BUILD_VARIABLES: Final = re.compile(
    r"(?:C|CXX|CPP|LD|F|AS|CUDA|HIP)FLAGS|(?:C|C_INCLUDE_|CPLUS_INCLUDE_|LIBRARY_|LD_LIBRARY_|PKG_CONFIG_|PYTHON)PATH"
    r"|CMAKE_(?!BUILD_PARALLEL_LEVEL)\w+|NVCC_\w+|HIPCC_\w+|HIP_PLATFORM|SOURCE_DATE_EPOCH|AR|LD|VIRTUAL_ENV|CONDA_PREFIX"
)
_OF_THE_SHELL: Final = frozenset({"PWD", "OLDPWD", "SHLVL", "_"})


class Aspect(StrEnum):
    """In the order in which a change is reported."""

    PIN = "pin"
    PATCHES = "patches"
    CHECKOUT = "checkout"  # one that stands in for a source
    OPTIONS = "options"
    TOOLCHAIN = "toolchain"
    ENVIRONMENT = "environment"
    TARGET = "target"
    STEPS = "steps"
    NAMED_TOOLS = "tools"  # this and the next follow from the text of the steps
    NAMED_VARIABLES = "variables"
    NEEDS = "needs"


Inputs = dict[Aspect, dict[str, str]]


def describe(recipe: Recipe, *, has_gpu: bool) -> Inputs:
    env = settings(recipe)
    secret = secret_names(env, recipe.secrets)  # a new token is no reason to build again
    chosen = {
        *tools.COMPILER_VARIABLES,
        *tools.TOOLKIT_VARIABLES,
        *(name for table in recipe.env for name in table),
    }
    ambient = {name for name in env if name in chosen or _BUILD_VARIABLES.fullmatch(name)}
    named = (mentioned(*recipe.steps) | (read_by_scripts(recipe) & env.keys())) - _OF_THE_SHELL
    options: dict[str, list[str]] = {
        f"require {name}": [value] for name, value in recipe.options.required.items()
    }
    for step in (step for step in recipe.steps if step.cmake):
        for name, value in expand_all(recipe.options.for_step(step), settings(recipe, step)).items():
            options.setdefault(name, []).append(value)
    return {
        Aspect.OPTIONS: {name: digest(values) for name, values in options.items()},
        Aspect.TOOLCHAIN: _toolchain(recipe, env),
        Aspect.ENVIRONMENT: {name: digest(env[name]) for name in ambient - secret},
        Aspect.TARGET: {
            "backend": recipe.backend,
            "arch": digest(recipe.archs),
            "folders": digest(recipe.folders),
            "GPU": str(has_gpu),
            "warnings": str(recipe.deny_warnings),
            "artifacts": str(recipe.has_artifacts),
            "drywarp": own_version("build"),
        },
        Aspect.STEPS: {step_name(number): describe_step(step) for number, step in enumerate(recipe.steps, 1)},
        Aspect.NAMED_TOOLS: {
            word: found
            for word in words(recipe, env)
            if "/" not in word and (found := _on_path(word, env.get("PATH", "")))
        },
        Aspect.NAMED_VARIABLES: {name: digest(env.get(name)) for name in named - secret},
    }


def step_name(number: int) -> str:
    return f"step {number}"


def describe_step(step: Step) -> str:
    cmake = step.cmake and msgspec.structs.replace(step.cmake, options={})  # they are an aspect of their own
    return digest(msgspec.structs.replace(step, cmake=cmake))


def _toolchain(recipe: Recipe, env: Mapping[str, str]) -> dict[str, str]:
    usual = (*tools.HOST_TOOLS, *tools.BUILD_TOOLS, *tools.GPU_COMPILERS[recipe.backend])
    toolchain = {name: found for name in usual if (found := _on_path(name, env.get("PATH", "")))}
    toolchain |= {compiler: stamp(compiler) for compiler in tools.compilers(recipe, env)}
    for name, _ in recipe.tools:  # the version too, since the program may be a wrapper
        program = find_program(name, env, recipe.folders.root)
        toolchain[f"{name} --version"] = (program and tools.version_of(program, env)) or ""
    if any(step.wheel for step in recipe.steps):
        toolchain["python"] = digest(python := env["DRYWARP_PYTHON"], stamp(python))
    return toolchain


def shared_toolchain(recipe: Recipe, env: Mapping[str, str]) -> str:
    """Leaves out what differs between the recipes of one target."""
    names = (*tools.HOST_TOOLS, *tools.GPU_COMPILERS[recipe.backend])
    chosen = (find_program(env.get(name, ""), env, recipe.folders.cwd) for name in ("CC", "CXX"))
    return digest(
        [_on_path(name, os.environ.get("PATH", "")) for name in names],
        [each and stamp(each) for each in chosen],
    )


@functools.cache
def _on_path(name: str, path: str) -> str:
    """Every program of this name, since the first may be ccache. Empty if there is none."""
    folders = (
        folder
        for folder in path.split(os.pathsep)
        if folder.startswith("/") and f"/{STATE_FOLDER}/" not in folder
    )
    programs = (f"{folder}/{name}" for folder in folders)
    stamps = [stamp(program) for program in programs if os.access(program, os.X_OK)]
    return digest(*dict.fromkeys(stamps)) if stamps else ""


def stamp(path: str) -> str:
    """Tells one installed file from another without reading it. Empty if there is none."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except (OSError, ValueError):
        return ""
    changed = status.st_ctime_ns if status.st_nlink == 1 else 0  # conda changes it with each new hard link
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ino} {changed}"


@functools.cache
def own_version(part: str = "") -> str:
    """Of drywarp, or of one of its packages. Unlike a version number, it also moves in a checkout."""
    package = Path(__file__).parents[2] / part
    modules = (
        f"{folder}/{name}" for folder, _, names in os.walk(package) for name in names if name.endswith(".py")
    )
    return digest(sorted(map(stamp, modules)))

"""Everything but source files that can change what a recipe builds, as named digests."""

import functools
import importlib.util
import os
import re
from collections.abc import Iterable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Final

import msgspec

from drywarp.build import tools
from drywarp.build.cache.digest import digest
from drywarp.build.cache.named import words
from drywarp.build.environment import settings
from drywarp.build.output.secrets import credential_names
from drywarp.build.recipe import Recipe
from drywarp.build.variables import expand_all, expand_known, mentioned
from drywarp.manifest.records import STATE_FOLDER
from drywarp.manifest.steps import Step
from drywarp.system.process import find_program
from drywarp.toolchain.llvm import OVERRIDE, llvm_libraries

_BUILD_VARIABLES: Final = re.compile(
    r"(?:C|CXX|CPP|LD|F|AS|CUDA|HIP)FLAGS|(?:C|C_INCLUDE_|CPLUS_INCLUDE_|LIBRARY_|LD_LIBRARY_|PKG_CONFIG_|PYTHON)PATH"
    r"|CMAKE_(?!BUILD_PARALLEL_LEVEL)\w+|NVCC_\w+|HIPCC_\w+|HIP_PLATFORM|SOURCE_DATE_EPOCH|AR|LD|VIRTUAL_ENV|CONDA_PREFIX"
    # These choose which tests run, and how.
    r"|GTEST_\w+|CTEST_(?!PARALLEL_LEVEL)\w+|PYTEST_(?:ADDOPTS|PLUGINS|DISABLE_\w+)|PYTHON(?:OPTIMIZE|WARNINGS|HOME)"
    r"|\w+SAN_OPTIONS|LD_PRELOAD|\w+_VISIBLE_DEVICES|OMP_\w+|HSA_\w+|ONEAPI_DEVICE_SELECTOR"
)
_OF_THE_SHELL: Final = frozenset({"PWD", "OLDPWD", "SHLVL", "_"})
_PYTHON_PROGRAM: Final = re.compile(r"python[\d.]*|pytest")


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
    chosen = {
        *tools.COMPILER_VARIABLES,
        *tools.TOOLKIT_VARIABLES,
        *(name for table in recipe.env for name in table),
    }
    ambient = {name for name in env if name in chosen or _BUILD_VARIABLES.fullmatch(name)}
    options: dict[str, list[str]] = {
        f"require {name}": [value] for name, value in recipe.options.required.items()
    }
    for step in (step for step in recipe.steps if step.cmake):
        for name, value in expand_all(recipe.options.for_step(step), settings(recipe, step)).items():
            options.setdefault(name, []).append(value)
    emulates = any(step.launch or step.emulate for step in recipe.steps)
    return {
        Aspect.OPTIONS: {name: digest(values) for name, values in options.items()},
        Aspect.TOOLCHAIN: _toolchain(recipe, env),
        Aspect.ENVIRONMENT: variable_digests(recipe, env, ambient),
        Aspect.TARGET: {
            "backend": recipe.backend,
            "arch": digest(recipe.archs),
            "folders": digest(recipe.folders),
            "GPU": str(has_gpu),
            "warnings": str(recipe.deny_warnings),
            "artifacts": str(recipe.has_artifacts),
            "drywarp": own_version("build"),
            **({"emulator": _emulator(recipe, env)} if emulates else {}),
        },
        Aspect.STEPS: {step_name(number): describe_step(step) for number, step in enumerate(recipe.steps, 1)},
        Aspect.NAMED_TOOLS: programs_on_path((word for word in words(recipe, env) if "/" not in word), env),
        Aspect.NAMED_VARIABLES: variable_digests(recipe, env, mentioned(*recipe.steps)),
    }


def _emulator(recipe: Recipe, env: Mapping[str, str]) -> str:
    """What an emulated step's verdict depends on beyond its files: drywarp, its disassembler and its assembler."""
    has_assembler = importlib.util.find_spec("ziglang") is not None
    return digest(own_version(), llvm_libraries(), env.get(OVERRIDE), has_assembler, dict(recipe.unchecked))


def variable_digests(recipe: Recipe, env: Mapping[str, str], names: Iterable[str]) -> dict[str, str]:
    """A new token is no reason to build again, so of those only what the manifest says of them counts."""
    credentials = credential_names(env, recipe.secrets)
    return {
        name: digest([table.get(name) for table in recipe.env] if name in credentials else env.get(name))
        for name in names
        if name not in _OF_THE_SHELL
    }


def programs_on_path(names: Iterable[str], env: Mapping[str, str]) -> dict[str, str]:
    return {name: found for name in names if (found := _on_path(name, env.get("PATH", "")))}


def step_name(number: int) -> str:
    return f"step {number}"


def describe_step(step: Step) -> str:
    cmake = step.cmake and msgspec.structs.replace(step.cmake, options={})  # they are an aspect of their own
    return digest(msgspec.structs.replace(step, cmake=cmake))


def _toolchain(recipe: Recipe, env: Mapping[str, str]) -> dict[str, str]:
    usual = (*tools.HOST_TOOLS, *tools.BUILD_TOOLS, *tools.GPU_COMPILERS[recipe.backend])
    toolchain = programs_on_path(usual, env)
    toolchain |= {compiler: stamp(compiler) for compiler in tools.compilers(recipe, env)}
    for name, _ in recipe.tools:  # the version too, since the program may be a wrapper
        program = find_program(name, env, recipe.folders.root)
        toolchain[f"{name} --version"] = (program and tools.version_of(program, env)) or ""
    for wheel in filter(None, (step.wheel for step in recipe.steps)):
        name = expand_known(tools.base_python(wheel, env), env)
        python = find_program(name, env, recipe.folders.cwd) or ""
        toolchain[name] = digest(stamp(python), None if wheel.isolation else _packages_beside(python))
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
    programs = [program for folder in folders if os.access(program := f"{folder}/{name}", os.X_OK)]
    packages = _packages_beside(programs[0]) if programs and _PYTHON_PROGRAM.fullmatch(name) else None
    return digest(*dict.fromkeys(map(stamp, programs)), packages) if programs else ""


def _packages_beside(python: str) -> list[str]:
    """What is installed for it, such as the PyTorch that an extension is built against."""
    packages = Path(python).parent.parent.glob("lib/python*/*-packages/*.dist-info")
    return sorted(stamp(f"{package}/RECORD") for package in packages)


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

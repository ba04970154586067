"""The `cmake` step."""

import os
import re
import socket
from collections.abc import Mapping
from pathlib import Path
from typing import Final

from drywarp.build.backends import cmake_architectures, sycl_flags
from drywarp.build.cmake import reuse
from drywarp.build.cmake.evidence import BUILD_TYPE
from drywarp.build.cmake.probe import CALLBACK, Probe, can_watch
from drywarp.build.cmake.review import Review, bare
from drywarp.build.cmake.tree import CACHE_NAME, compile_commands, inner_trees
from drywarp.build.environment import link_with_cuda
from drywarp.build.running import RunningStep
from drywarp.build.variables import expand_all
from drywarp.manifest.records import Backend
from drywarp.manifest.steps import CMake
from drywarp.system.process import find_program

_PRESET_VARIABLE: Final = re.compile(r'^  ([^\s:=]+)(?::\w+)?="(.*)"$', re.MULTILINE)
_CACHED_LANGUAGES: Final = ("C", "CXX", "CUDA", "HIP")


def run_cmake(running: RunningStep, cmake: CMake) -> None:
    tree, source = running.workspace, Path(os.path.normpath(running.folders.cwd / cmake.source))
    asked = expand_all(running.recipe.options.for_step(running.recipe.steps[running.number - 1]), running.env)
    preset = _preset_variables(running, cmake, source)
    values = {**preset, **bare(asked)}
    _prepare_environment(running)
    earlier_warnings = reuse.reopen(tree)

    arguments = [
        "cmake",
        *(["--preset", cmake.preset] if cmake.preset else []),
        "-S",
        str(source),
        "-B",
        str(tree),
    ]
    probe = _configure(running, arguments, _definitions(running, asked, values), values)
    review = Review(running, probe, bare(asked), preset)
    configuration = ["--config", values[BUILD_TYPE]] if values.get(BUILD_TYPE) else []
    try:
        running.run(["cmake", "--build", tree, *configuration, *_build_arguments(running, cmake)], "build")
    finally:
        running.warnings.by_edge = {**earlier_warnings, **running.warnings.by_edge}
        _learn_from(running, review)
    if cmake.install:
        prefix = running.folders.cwd / bare(asked).get("CMAKE_INSTALL_PREFIX", running.folders.install)
        running.run(["cmake", "--install", tree, *configuration, "--prefix", prefix], "install")


def _preset_variables(running: RunningStep, cmake: CMake, source: Path) -> dict[str, str]:
    """As CMake resolves them, through `inherits`, `include` and macros."""
    if not cmake.preset:
        return {}
    listing = running.ask(["cmake", "--preset", cmake.preset, "-S", source, "-N", "--log-level=VERBOSE"])
    variables = (listing or "").partition("Preset environment variables:")[0]
    return dict(_PRESET_VARIABLE.findall(variables))


def _prepare_environment(running: RunningStep) -> None:
    """In the environment, a default loses to a preset or an option, and reaches external projects."""

    def installed(name: str) -> str | None:
        return find_program(name, running.env, running.folders.cwd)

    defaults = {"CMAKE_EXPORT_COMPILE_COMMANDS": "ON"}
    if installed("ninja"):
        defaults["CMAKE_GENERATOR"] = "Ninja"
    if launcher := installed("ccache") or installed("sccache"):
        defaults |= {f"CMAKE_{language}_COMPILER_LAUNCHER": launcher for language in _CACHED_LANGUAGES}
        if running.recipe.backend is Backend.CPU:  # a GPU compiler's depfile can lack device-only headers
            defaults["CCACHE_DEPEND"] = "1"  # saves a run of the preprocessor on each miss
        if launcher.endswith("sccache"):  # its server ends with the step, so steps must not share one
            defaults["SCCACHE_SERVER_PORT"] = str(_free_port())
    if running.recipe.backend is Backend.SYCL and (icpx := installed("icpx")):
        defaults["CXX"] = icpx
    running.set_defaults(defaults)
    running.env["NINJA_STATUS"] = "[%f/%t] "
    running.env.pop("DESTDIR", None)
    link_with_cuda(running.recipe, running.env)


def _free_port() -> int:
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        return int(unused.getsockname()[1])


def _definitions(running: RunningStep, asked: Mapping[str, str], values: Mapping[str, str]) -> dict[str, str]:
    recipe = running.recipe
    own = {
        "CMAKE_INSTALL_PREFIX": str(running.folders.install),
        **cmake_architectures(recipe.backend, recipe.archs),
    }
    definitions = {**{name: value for name, value in own.items() if name not in bare(asked)}, **asked}
    if recipe.backend is Backend.SYCL:
        flags = values.get("CMAKE_CXX_FLAGS", running.env.get("CXXFLAGS", ""))
        if "-fsycl-targets" not in flags:
            definitions["CMAKE_CXX_FLAGS"] = f"{flags} {sycl_flags(recipe.archs)}".strip()
    return definitions


def _configure(
    running: RunningStep, start: list[str], definitions: Mapping[str, str], values: Mapping[str, str]
) -> Probe:
    arguments = [*start, *(f"-D{name}={value}" for name, value in definitions.items())]
    # The probe reads all of these at the end, which also keeps CMake from calling drywarp's own unused.
    names = {*values, *bare(definitions), *running.recipe.options.required, BUILD_TYPE}
    probe = Probe(
        running.workspace, names, [name for name, value in values.items() if can_watch(name, value)]
    )
    command = running.attempt([*arguments, *probe.install(values)], "configure")
    if not command.succeeded and f'callback "{CALLBACK}"'.encode() in Path(command.log).read_bytes():
        # The watch broke on a value that the project made (see `can_watch`). The first log stays.
        (running.workspace / CACHE_NAME).unlink(missing_ok=True)
        probe = Probe(running.workspace, names, ())
        command = running.attempt([*arguments, *probe.install(values)], "configure unwatched")
    if not command.succeeded:
        running.give_up(command)
    return probe


def _build_arguments(running: RunningStep, cmake: CMake) -> list[str]:
    arguments = ["--parallel", str(running.jobs), *(["--target", *cmake.targets] if cmake.targets else [])]
    if running.recipe.deny_warnings and (running.workspace / "build.ninja").exists():
        arguments += ["--", "-k", "0"]  # past a -Werror failure, to show every warning in one run
    return arguments


def _learn_from(running: RunningStep, review: Review) -> None:
    """Also after a build that failed or was interrupted."""
    tree = running.workspace
    inner = list(inner_trees(tree))
    review.add_external_projects(inner)
    review.finish()
    for command in [
        *review.configured.commands,
        *(each for folder in inner for each in compile_commands(folder)),
    ]:
        running.archs.read_command(Path(command.file).name, command.text)
        running.inputs.append(command.file)
    final = review.configured.observed.final
    running.compilers += [value for name, value in final.items() if name.endswith("_COMPILER")]
    for folder in (tree, *inner):
        running.inputs += _ask_ninja(running, folder, "deps")
        running.scripts += _ask_ninja(running, folder, "query", "build.ninja")
        # With no rule named, these are the files that the build starts from, such as a prebuilt library.
        running.scripts += _ask_ninja(running, folder, "targets", "rule").difference(running.inputs)
    # An external project's stamps say "done" whatever has changed since.
    if (tree / "build.ninja").exists() and not inner and not any(tree.glob("CMakeFiles/*-complete")):
        reuse.keep(tree, running.warnings.by_edge)


def _ask_ninja(running: RunningStep, tree: Path, *tool: str) -> set[str]:
    """The absolute paths that one of Ninja's tools lists."""
    if not (tree / "build.ninja").exists() or not find_program("ninja", running.env, tree):
        return set()
    listing = running.ask(["ninja", "-t", *tool], cwd=tree) or ""
    return set(re.findall(r"^(?:    (?:\| )?)?(/(?!.*: #deps ).*)$", listing, re.MULTILINE))

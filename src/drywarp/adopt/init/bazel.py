"""The builds of a Bazel workspace."""

import re
from typing import Final

from drywarp.adopt.init.archs import archs_in_flags, fixed_platform
from drywarp.adopt.init.draft import (
    ALL_OUTPUTS,
    BACKEND_WORDS,
    NO_KERNEL_RUNS,
    Build,
    Platform,
    Table,
    is_negative,
)
from drywarp.adopt.init.survey import Survey, words_of
from drywarp.manifest.records import Backend

WORKSPACE_NAMES: Final = ("MODULE.bazel", "WORKSPACE", "WORKSPACE.bazel")
_RULES: Final = {Backend.CUDA: r"\bcuda_(library|binary)\(", Backend.HIP: r"\b(hip|rocm)_(library|binary)\("}


def bazel_builds(survey: Survey) -> list[Build]:
    """Only of a workspace at the top, since that is where a `bazel` step runs."""
    if not (markers := [name for name in WORKSPACE_NAMES if name in survey.named(name)]):
        return []
    settings, packages = _settings(survey), survey.named("BUILD", "BUILD.bazel")
    declared = re.findall(r"^[ \t]*(?:build|common):([\w.-]+)", settings, re.MULTILINE)
    configs = sorted((each for each in dict.fromkeys(declared) if not is_negative(each)), key=len)
    named = re.search(
        r'^(?:module|workspace)\(\s*name\s*=\s*"([^"]+)"', survey.text(markers[0]), re.MULTILINE
    )
    # Bazel 7 would otherwise write a MODULE.bazel, and go to the network for it.
    is_older = "MODULE.bazel" not in markers and "bzlmod" not in settings and not survey.text(".bazelversion")
    flags = ["--noenable_bzlmod"] if is_older else None

    def build(platform: Platform, config: str | None, why: str) -> Build:
        def step(command: str) -> Table:
            return {"bazel": {command: "//...", "configs": config and [config], "flags": flags}}

        has_tests = bool(survey.holding(r"^[ \t]*\w+_test\(", packages))
        on_cpu = platform.backend is Backend.CPU
        return Build(
            name=named[1] if named else survey.root.resolve().name,
            origin=f"the Bazel workspace of {markers[0]}{why}",
            platform=platform,
            steps=(step("build"),),
            programs=("bazel",),
            artifacts=(ALL_OUTPUTS,),
            tests=(step("test"),) if has_tests and on_cpu else (),
            guesses=(("it builds //...", "the main targets cannot be told from the rest"),),
            todo=(NO_KERNEL_RUNS,) if platform.backend in _RULES else (),
        )

    builds = []
    for backend, words in BACKEND_WORDS.items():
        config = next((each for each in configs if not words.isdisjoint(words_of(each))), None)
        using = survey.holding(_RULES[backend], packages) if backend in _RULES else []
        if config or using:
            why = (
                f"; .bazelrc has the config {config}"
                if config
                else f"; {using[0]} has {backend.upper()} rules"
            )
            builds.append(build(_platform(backend, settings, config), config, why))
    return builds or [build(Platform(Backend.CPU), None, "")]


def _settings(survey: Survey) -> str:
    """.bazelrc with what it imports. A try-import is one person's own."""
    paths, texts = [".bazelrc"], []
    for path in paths:
        texts.append(survey.text(path).replace("\\\n", " "))
        imported = re.findall(r"(?m)^[ \t]*import[ \t]+(?:%workspace%/)?(\S+)", texts[-1])
        paths += (each for each in dict.fromkeys(imported) if each not in paths)
    return "\n".join(texts)


def _platform(backend: Backend, settings: str, config: str | None) -> Platform:
    """drywarp cannot pass architectures to Bazel, so it can only hold the build to those that .bazelrc names."""
    own = f"(?::{re.escape(config)})?" if config else ""
    lines = re.findall(rf"^[ \t]*(?:build|common){own}\s.*", settings, re.MULTILINE)
    if archs := archs_in_flags(backend, "\n".join(lines).replace("compute_", "sm_")):
        return fixed_platform(backend, archs, ".bazelrc")
    return Platform(backend, (), ".bazelrc names none, so whatever Bazel builds is checked")

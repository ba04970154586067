"""Proposes a manifest and a lock for a repository, and writes them where there are none."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Final

import msgspec
from msgspec.structs import replace

from drywarp.adopt.init.bazel import WORKSPACE_NAMES, bazel_builds
from drywarp.adopt.init.cmake import CMakeProject, cmake_folders
from drywarp.adopt.init.compose import Composer
from drywarp.adopt.init.draft import ALL_OUTPUTS, Build, Guess, Platform, Upstream
from drywarp.adopt.init.includes import includes_leave
from drywarp.adopt.init.loose import loose_builds
from drywarp.adopt.init.pins import upstreams
from drywarp.adopt.init.python import PythonPackage, python_folders, triton_builds
from drywarp.adopt.init.survey import MOST_FILES, Survey, folder_of, is_below
from drywarp.manifest.load import parse_manifest
from drywarp.manifest.lock import LOCK_NAME, Pin, lock_bytes
from drywarp.manifest.records import MANIFEST_NAME, Backend, variable_suffix
from drywarp.plan.changes import answer
from drywarp.system.errors import DrywarpError
from drywarp.system.files import write_atomically, writing
from drywarp.system.git import Git, Settings
from drywarp.system.text import counted, printable, some

_MOST_PROJECTS: Final = 12
_MOST_PLAIN_SUBMODULES: Final = 8


class Proposal(msgspec.Struct, frozen=True, kw_only=True):
    manifest: str
    pins: Mapping[str, Pin]
    programs: tuple[str, ...]
    guesses: tuple[Guess, ...]
    todo: tuple[str, ...]


def propose(root: Path) -> Proposal:
    survey = Survey(root)
    found, stray_patches = upstreams(survey)
    submodules = [each.checkout for each in found if each.checkout]
    survey.leave_out(submodules)
    todo = list(_gaps(survey, submodules, stray_patches))
    if len(submodules) > _MOST_PLAIN_SUBMODULES:
        found = [each for each in found if each.patches or not each.checkout]
    builds = _builds(survey, todo)
    if not builds:
        carried = [each for each in found if each.url and (each.patches or each.mirror)]
        builds = [build for upstream in carried for build in _builds_of(survey, upstream)] or [_blank(survey)]
    elif all(build.platform.backend is Backend.CPU for build in builds):
        todo.append(
            "no GPU code was found, so a check only builds and tests: if there is some, set `backend`"
        )
    if not all(build.source for build in builds):
        todo += (
            f"a check proves that the patches in {each.patches} apply, but builds them only if the build reads "
            f"$DRYWARP_SOURCE_{variable_suffix(each.name)}"
            for each in found
            if each.patches and each.url
        )
    if any(each.commit for each in found) and os.path.lexists(root / LOCK_NAME):
        todo.append(f"{LOCK_NAME} was there already, so see that it pins the commits that you build")
    composed = Composer(builds, found, submodules=bool(submodules))
    parse_manifest(composed.text, root)
    return Proposal(
        manifest=composed.text,
        pins={each.name: Pin(commit=each.commit, date=_date(survey, each)) for each in found if each.commit},
        programs=tuple(dict.fromkeys(name for build in builds for name in build.programs)),
        guesses=tuple(composed.guesses),
        todo=(*composed.todo, *todo),
    )


def refuse_to_overwrite(root: Path) -> None:
    if os.path.lexists(root / MANIFEST_NAME):
        hint = "`drywarp init --dry-run` prints what it would have written"
        raise DrywarpError(f"{MANIFEST_NAME} already exists, and init never overwrites a file", hint=hint)


def write(root: Path, proposal: Proposal) -> list[str]:
    """Returns the names of the new files. The manifest comes last, so that it is never there without its pins."""
    files = (
        {LOCK_NAME: lock_bytes(proposal.pins)}
        if proposal.pins and not os.path.lexists(root / LOCK_NAME)
        else {}
    )
    files[MANIFEST_NAME] = proposal.manifest.encode()
    for name, data in files.items():
        with writing(root / name):
            (root / name).touch(exist_ok=False)  # claims the name, even against another init
            try:
                write_atomically(root / name, data)
            except BaseException:
                (root / name).unlink()
                raise
    return list(files)


def _builds(survey: Survey, todo: list[str]) -> list[Build]:
    cmake, packages, triton = cmake_folders(survey), python_folders(survey), triton_builds(survey)
    builds = [] if "." in cmake else bazel_builds(survey)
    if "." in cmake and bazel_builds(survey):
        todo.append("the Bazel workspace is left out, since CMake builds the same folder")
    elif builds:
        cmake = []  # those are then the workspace's own business
    elif nested := survey.named(*WORKSPACE_NAMES):
        todo.append(f"for the Bazel workspace in {folder_of(nested[0])}, run `drywarp init` there")
    if left := [*cmake[_MOST_PROJECTS:], *packages[_MOST_PROJECTS:]]:
        todo.append(f"add the projects that were left out to keep this short: {some(left)}")
    python = {folder: PythonPackage(survey, folder) for folder in packages[:_MOST_PROJECTS]}
    drivers = [folder for folder, package in python.items() if package.drives_cmake]
    for folder in cmake[:_MOST_PROJECTS]:
        project = CMakeProject(survey, folder)
        driver = next((python[each] for each in drivers if _is_nested(each, folder)), None)
        if driver and project.needs_python():
            builds += map(driver.around, project.builds(tested_elsewhere=driver.has_tests))
        else:
            builds += project.builds()
    for folder, package in python.items():
        drives = folder in drivers and any(_is_nested(each, folder) for each in cmake)
        is_pure = not package.has_extension
        if not drives and not (is_pure and (triton or (builds and not package.has_tests))):
            builds += package.builds()
    builds = [
        replace(each, reads_outside=each.reads_outside or includes_leave(survey, each.folder))
        for each in builds
    ]
    claimed = [build.folder for build in builds if build.platform.backend is not Backend.CPU]
    return [*builds, *triton, *loose_builds(survey, claimed)]


def _is_nested(one: str, other: str) -> bool:
    return is_below(one, other) or is_below(other, one)


def _builds_of(survey: Survey, upstream: Upstream) -> list[Build]:
    """For a repository that only carries an upstream. Nothing is fetched, so only a checkout can be read."""
    checkout = _checkout(survey, upstream)
    builds = _builds(Survey(checkout), []) if checkout else []
    unknown = Build(
        name=upstream.name,
        origin=f"the patched tree of {upstream.name}",
        platform=Platform(Backend.CPU),
        artifacts=(ALL_OUTPUTS,),
        todo=("add the steps that build it into $DRYWARP_OUT; until then a check is incomplete",),
    )
    usable = [build for build in builds if build.steps and "DRYWARP_ROOT" not in str(build)]
    return [replace(build, source=upstream.name) for build in usable or [unknown]]


def _blank(survey: Survey) -> Build:
    return Build(
        name=survey.root.resolve().name,
        origin="a placeholder, since no build system and no GPU source was found",
        platform=Platform(Backend.CPU),
        todo=('add steps, such as [{ run = "make" }], and artifacts; until then a check is incomplete',),
    )


def _gaps(survey: Survey, submodules: Sequence[str], stray_patches: Sequence[str]) -> Iterator[str]:
    if empty := [path for path in submodules if not any((survey.root / path).glob("*"))]:
        yield f"run `git submodule update --init --recursive`, for {some(empty, 3)}"
    if stray_patches:
        yield f"no upstream was found for the patches in {some(stray_patches, 3)}: add a [source.NAME] for each"
    if survey.is_partial:
        yield f"look for projects that lie deep: only the {MOST_FILES:,} shallowest files were read"
    if odd := list(map(printable, survey.unnameable)):
        yield f"rename {counted(len(odd), 'file')} that a manifest cannot name, if they matter: {some(odd, 3)}"


def _checkout(survey: Survey, upstream: Upstream) -> Path | None:
    places = (
        survey.root / each.removeprefix("file://") for each in (upstream.checkout, upstream.url) if each
    )
    return next((place for place in places if os.path.lexists(place / ".git")), None)


def _date(survey: Survey, upstream: Upstream) -> str:
    """Empty unless the commit is on this machine. It is only ever shown."""
    if not (checkout := _checkout(survey, upstream)):
        return ""
    git = Git(folder=checkout, settings=Settings.SAFE).using(Settings.SAFE, GIT_ALLOW_PROTOCOL="none")
    seconds = answer(git, "rev-list", "--no-commit-header", "--format=%ct", "-1", upstream.commit or "")
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(int(seconds))) if seconds else ""

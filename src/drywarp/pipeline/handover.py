"""Carries the outputs of one job's builds to the jobs that reuse them, in one file."""

import io
import json
import os
import tarfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Final

import msgspec
import zstandard
from msgspec.structs import replace

from drywarp.build.cache.decide import Decision, Start
from drywarp.build.cache.files import Files
from drywarp.build.cache.named import words
from drywarp.build.cache.record import Record
from drywarp.build.cache.store import digest
from drywarp.build.run import Built
from drywarp.manifest.records import Manifest
from drywarp.pipeline.artifacts import count_artifacts
from drywarp.pipeline.records import CheckRun, HandedOver, UnitRun
from drywarp.plan.changes import answer, repository
from drywarp.plan.jobs import Plan, Role, Unit
from drywarp.system.errors import DrywarpError
from drywarp.system.folders import remove_tree
from drywarp.system.text import some

FORMAT_VERSION: Final = 1
_HEADER: Final = "drywarp-build.json"
_SAVE_AGAIN: Final = "make it again with `check --save-build`, or leave --use-build out to build here"


def save_build(checked: CheckRun, files: Files, path: Path) -> None:
    manifest = checked.cookbook.manifest
    builds = {unit: run for unit, run in checked.units.items() if unit.role is not Role.CHECK}
    header = HandedOver(
        version=FORMAT_VERSION,
        jobs=tuple(job.id for job in checked.plan.jobs),
        commit=_commit(manifest),
        manifest=digest(manifest.document.text),
        files=files,
        sources={name: source.commit for name, source in checked.sources.items() if source.commit},
        builds={
            str(unit): run.built.record.identity if run.built and run.finished else None
            for unit, run in builds.items()
        },
        artifacts={str(unit): _artifacts(checked, unit) for unit, run in builds.items() if run.finished},
    )
    data = json.dumps(msgspec.to_builtins(header)).encode()
    first = tarfile.TarInfo(_HEADER)
    first.size = len(data)
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        with (
            zstandard.ZstdCompressor(write_checksum=True, threads=-1).stream_writer(
                draft.open("wb")
            ) as stream,
            tarfile.open(fileobj=stream, mode="w|") as archive,
        ):
            archive.addfile(first, io.BytesIO(data))
            for out in dict.fromkeys(run.recipe.folders.out for run in builds.values() if run.finished):
                archive.add(out, str(out.relative_to(manifest.state / "out")))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def read_header(manifest: Manifest, path: Path) -> HandedOver:
    """Refuses a build of anything but this manifest at this commit."""
    with _opened(path) as archive:
        first = archive.next()
        content = archive.extractfile(first) if first and first.name == _HEADER else None
        document = json.loads(content.read()) if content else None
        if not isinstance(document, dict) or document.get("version") != FORMAT_VERSION:
            raise ValueError(f"it is not of format version {FORMAT_VERSION}")
        header = msgspec.convert(document, HandedOver)
    commit = _commit(manifest)
    if header.manifest != digest(manifest.document.text):
        raise DrywarpError(f"{path} was built from another {manifest.document.name}", hint=_SAVE_AGAIN)
    if commit and header.commit and commit != header.commit:
        raise DrywarpError(f"{path} was built at {header.commit}, and this is {commit}", hint=_SAVE_AGAIN)
    return header


def adopt(plan: Plan, units: Mapping[Unit, UnitRun], header: HandedOver, *, own_too: bool) -> None:
    """Marks the builds that come from the file. A job still builds what it is itself there to build."""
    own = set() if own_too else {unit for job in plan.jobs for unit in job.units}
    trees = {units[unit].recipe.folders.build for unit in own}  # these are not saved
    origin = f"the job {some(header.jobs)}"
    for unit, run in units.items():
        needs = [units[need].handed for need in plan.needs[unit]]
        run.handed = str(unit) in header.builds and run.recipe.folders.build not in trees and all(needs)
        if run.handed and (identity := header.builds[str(unit)]):
            record = Record(identity=identity, inputs={}, files_digest="", finished=True)
            run.built = Built(Decision(Start.NOT_AT_ALL, f"{origin} built it"), record)
        elif run.handed:
            run.obstacle = f"it did not build in {origin}"
        elif unit.role is Role.CHECK and any(needs):  # this runner need not have the build's compilers
            named = words(run.recipe, {})
            tools = tuple(each for each in run.recipe.tools if each[0] in named)
            run.recipe = replace(run.recipe, tools=tools)


def require_all_artifacts(checked: CheckRun, header: HandedOver, path: Path) -> None:
    """Shards deal the same files out among them. With one missing here, others would go unscanned too."""
    for unit, run in checked.units.items():
        if run.handed and run.finished and _artifacts(checked, unit) != header.artifacts.get(str(unit)):
            raise DrywarpError(
                f"{path} does not hold all the artifacts of {unit}",
                hint="a sharded build must copy them into $DRYWARP_OUT, and not link to other places",
            )


def restore(checked: CheckRun, files: Files, header: HandedOver, path: Path) -> None:
    """A file that only one side has may be a runner's litter, and the commit vouches for tracked ones."""
    edited = [name for name, then in header.files.items() if files.get(name, then) != then]
    edited += [
        f"the source {name}"
        for name, source in checked.sources.items()
        if source.commit and header.sources.get(name, source.commit) != source.commit
    ]
    if edited:
        raise DrywarpError(f"{path} was built before a change to {some(edited)}", hint=_SAVE_AGAIN)
    handed = [run.recipe.folders for run in checked.units.values() if run.handed and run.finished]
    for folders in handed:
        remove_tree(folders.cache)  # what this folder built earlier is about to go
        folders.build.mkdir(parents=True, exist_ok=True)
    _unpack(checked.cookbook.manifest, path, {folders.out for folders in handed})


def _unpack(manifest: Manifest, path: Path, folders: set[Path]) -> None:
    root = manifest.state / "out"
    for folder in folders:
        remove_tree(folder)
    with _opened(path) as archive:
        # Links may point anywhere, as a virtual environment's do. Nothing is written through one.
        archive.extraction_filter = lambda member, _: member
        for member in archive:
            folder = root.joinpath(*Path(member.name).parts[:2])
            if folder in folders:
                named = (member.name, *([member.linkname] if member.islnk() else []))
                if not all((root / name).resolve().is_relative_to(root.resolve()) for name in named):
                    raise ValueError(f"{member.name} would land outside {root}")
                member.uid, member.gid, member.uname, member.gname = os.getuid(), os.getgid(), "", ""
                member.mode |= 0o700 if member.isdir() else 0
                archive.extract(member, root)
        if missing := [folder.name for folder in folders if not folder.is_dir()]:
            raise ValueError(f"it lacks {some(missing)}")


def _artifacts(checked: CheckRun, unit: Unit) -> int:
    return count_artifacts(checked.units[unit].recipe, checked.cookbook.artifacts(unit))


def _commit(manifest: Manifest) -> str | None:
    return answer(repository(manifest.root), "rev-parse", "--verify", "HEAD")


@contextmanager
def _opened(path: Path) -> Iterator[tarfile.TarFile]:
    try:
        with (
            zstandard.ZstdDecompressor().stream_reader(path.open("rb")) as stream,
            tarfile.open(fileobj=stream, mode="r|") as archive,
        ):
            yield archive
    except (tarfile.TarError, zstandard.ZstdError, ValueError, KeyError, msgspec.ValidationError) as error:
        raise DrywarpError(f"{path} is not a whole saved build: {error}", hint=_SAVE_AGAIN) from error

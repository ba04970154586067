"""Runs a recipe, unless its last run still stands."""

import os
import time
from collections.abc import Callable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from drywarp.build.cache.decide import Decision, Start, Wish, decide
from drywarp.build.cache.files import Files
from drywarp.build.cache.indirect import references, source_trees
from drywarp.build.cache.inputs import Inputs, describe, stamp
from drywarp.build.cache.named import named_data, named_files
from drywarp.build.cache.record import Record, digest_of_files, load_record, output_stamps, save_files
from drywarp.build.recipe import Recipe
from drywarp.build.surroundings import Surroundings
from drywarp.manifest.records import STATE_FOLDER
from drywarp.system.folders import remove_tree


class Built(msgspec.Struct, frozen=True):
    decision: Decision
    record: Record

    @property
    def reused(self) -> bool:
        return self.decision.start is Start.NOT_AT_ALL


def build(
    recipe: Recipe,
    files: Files,
    upstream: Inputs,
    surroundings: Surroundings,
    *,
    on_start: Callable[[str], None],
    wish: Wish,
) -> Built:
    """`upstream` holds what only the caller knows: pins, patches, and the runs of what the recipe needs."""
    inputs = describe(recipe, has_gpu=recipe.backend in surroundings.gpus) | upstream
    last = load_record(recipe.folders)
    decision = decide(recipe, inputs, files, last, wish)
    if last and decision.start is Start.NOT_AT_ALL:
        return Built(decision, last)

    from drywarp.build.steps import run_step

    on_start(decision.reason)
    started_ns = time.time_ns()
    named = references(recipe, [*files, *named_files(recipe), *source_trees(recipe)])
    record = Record(
        identity=os.urandom(8).hex(),
        inputs=inputs,
        files_digest=digest_of_files(files),
        results=last.results[: decision.first_step - 1] if last else (),
        mixed=decision.mixed,
        other_files={path: stamp(path) for path in named_data(recipe)},
        references=named,
        referred=named.resolve(recipe),
    )
    record.save(recipe.folders)  # first, so that no crash leaves the old record beside a changed tree
    save_files(recipe.folders, files)
    _prepare_folders(recipe, decision.start)
    try:
        for number in range(decision.first_step, len(recipe.steps) + 1):
            began = time.time()
            result = replace(run_step(recipe, number, surroundings), span=(began, time.time()))
            record = replace(record, results=(*record.results, result))
            if result.stopped:
                break
        else:
            record = replace(record, finished=True, outputs=output_stamps(recipe.folders))
    finally:
        continued = last if decision.start is not Start.AFRESH else None
        record = _closed(record, recipe, files, continued, started_ns)
        record.save(recipe.folders)
    return Built(decision, record)


def accept_outputs(recipe: Recipe, built: Built) -> None:
    """Takes the output folder as it now is. The members of a row may change what the row installed."""
    replace(built.record, outputs=output_stamps(recipe.folders)).save(recipe.folders)


def _prepare_folders(recipe: Recipe, start: Start) -> None:
    from drywarp.build.cmake import reuse

    folders = recipe.folders
    if start is not Start.PART_WAY:
        if start is Start.AFRESH or not reuse.tidy(folders.work):
            remove_tree(folders.work)
        if folders.owns_out:
            remove_tree(folders.out)  # or a file whose install rule is gone would stay
        remove_tree(folders.logs)
    for folder in (folders.work, folders.install, folders.logs):
        folder.mkdir(parents=True, exist_ok=True)


def _closed(
    record: Record, recipe: Recipe, files: Files, continued: Record | None, started_ns: int
) -> Record:
    """Sorts the files that the run read into its sources, what drywarp itself made, and others."""

    def inside(path: str) -> str:
        return os.path.normpath(path).removeprefix(f"{recipe.folders.root}/")

    read = {path for result in record.results for path in result.inputs if path.startswith("/")}
    scripts = {path for result in record.results for path in result.scripts}
    data = (path for path, before in record.other_files.items() if stamp(path) == before)  # not written to
    named = record.references | references(recipe, (path for path in scripts if inside(path) not in files))
    others = {
        path
        for path in (
            *read,
            *scripts,
            *data,
            *named_files(recipe),
            *(continued.other_files if continued else ()),
        )
        if inside(path) not in files and not inside(path).startswith(f"{STATE_FOLDER}/")
    }
    # A compiler may have read these before their last edit. Those in the project are the build's own work.
    edited = {
        path for path in others & read if inside(path).startswith("/") and _changed_since(path, started_ns)
    }
    return replace(
        record,
        results=tuple(replace(result, inputs=(), scripts=()) for result in record.results),
        compiled=frozenset(map(inside, read - scripts)).intersection(files),
        other_files={path: "edited" if path in edited else stamp(path) for path in sorted(others)},
        references=named,
        referred=named.resolve(recipe),
        ended_ns=time.time_ns(),
    )


def _changed_since(path: str, moment_ns: int) -> bool:
    try:
        return moment_ns < Path(path).stat().st_mtime_ns <= time.time_ns()
    except OSError:
        return False

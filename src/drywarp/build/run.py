"""Runs a recipe, unless its last run still stands."""

import os
import time
from collections.abc import Callable
from pathlib import Path

import msgspec
from msgspec.structs import replace

from drywarp.build.cache.closing import closed
from drywarp.build.cache.decide import Decision, Start, Wish, decide
from drywarp.build.cache.files import Files
from drywarp.build.cache.indirect import references, source_trees
from drywarp.build.cache.inputs import Inputs, describe, stamp
from drywarp.build.cache.named import named_data, named_files
from drywarp.build.cache.record import Record, digest_of_files, load_record, output_stamps, save_files
from drywarp.build.recipe import Recipe
from drywarp.build.surroundings import Surroundings
from drywarp.system.folders import remove_tree
from drywarp.system.process import CancelledError
from drywarp.system.space import SpaceWatch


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
    folders = recipe.folders
    space = SpaceWatch([folders.work, folders.cwd, Path(os.environ.get("TMPDIR") or "/tmp")])

    def close() -> Record:
        continued = last if decision.start is not Start.AFRESH else None
        ended = replace(closed(record, recipe, files, continued, started_ns), short_of_space=space.ran_short)
        ended.save(folders)
        return ended

    try:
        for number in range(decision.first_step, len(recipe.steps) + 1):
            began = time.time()
            result = replace(run_step(recipe, number, surroundings, space), span=(began, time.time()))
            record = replace(record, results=(*record.results, result))
            if result.stopped:
                break
        else:
            record = replace(record, finished=True, outputs=output_stamps(folders))
    except (
        CancelledError,
        KeyboardInterrupt,
    ):  # Ninja can carry on later. After an error, nothing is trusted.
        space.look()
        close()
        raise
    return Built(decision, close())


def accept_outputs(recipe: Recipe, built: Built, *, changed_too: bool) -> None:
    """Takes what later steps added to the output folder. The members of a row may also change what is there."""
    outputs = output_stamps(recipe.folders) | ({} if changed_too else built.record.outputs)
    if outputs != built.record.outputs:
        replace(built.record, outputs=outputs).save(recipe.folders)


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

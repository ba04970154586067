"""Completes the record of a run with what the run turned out to read."""

import os
import time
from pathlib import Path

from msgspec.structs import replace

from drywarp.build.cache.files import Files
from drywarp.build.cache.indirect import references
from drywarp.build.cache.inputs import stamp
from drywarp.build.cache.named import named_files
from drywarp.build.cache.record import Record
from drywarp.build.recipe import Recipe
from drywarp.manifest.records import STATE_FOLDER


def closed(record: Record, recipe: Recipe, files: Files, continued: Record | None, started_ns: int) -> Record:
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

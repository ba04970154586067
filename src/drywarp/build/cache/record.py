"""What the last run of a recipe saw and made."""

import os
from pathlib import Path

import msgspec

from drywarp.build.cache import store
from drywarp.build.cache.files import Files
from drywarp.build.cache.indirect import References
from drywarp.build.cache.inputs import Inputs
from drywarp.build.recipe import Folders
from drywarp.build.result import StepResult


class Record(msgspec.Struct, frozen=True, kw_only=True):
    identity: str  # new for each run, so that whatever needs the recipe runs again too
    inputs: Inputs
    files_digest: str  # the list itself is kept apart, and read only to say what changed
    results: tuple[StepResult, ...] = ()
    finished: bool = False  # every step ran, and none stopped
    mixed: bool = False  # resumed, with some steps from before the sources changed
    ended_ns: int = 0  # 0 while it runs, and so if it was killed
    outputs: dict[str, str] = {}
    compiled: frozenset[str] = frozenset()  # the sources that Ninja knows to be inputs
    other_files: dict[str, str] = {}  # stamps of what it read beyond its sources
    references: References = References()
    referred: Inputs = {}  # what those stood for

    def save(self, folders: Folders) -> None:
        store.save(folders.cache / "record.json", self)


def load_record(folders: Folders) -> Record | None:
    return store.load(folders.cache / "record.json", Record)


def digest_of_files(files: Files) -> str:
    return store.digest("\0".join(f"{path}\0{digest}" for path, digest in sorted(files.items())))


def save_files(folders: Folders, files: Files) -> None:
    store.save(folders.cache / "files.json", files)


def load_files(folders: Folders, record: Record) -> Files | None:
    files = store.load(folders.cache / "files.json", Files)
    return files if files is not None and digest_of_files(files) == record.files_digest else None


def output_stamps(folders: Folders) -> dict[str, str]:
    if not folders.owns_out:
        return {}
    paths = (
        f"{folder}/{name}"
        for folder, _, names in os.walk(folders.out)
        for name in names
        if Path(folder).name != "__pycache__"
    )
    return {path.removeprefix(f"{folders.out}/"): output_stamp(path) for path in paths}


def output_stamp(path: str) -> str:
    try:
        status = os.lstat(path)
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"

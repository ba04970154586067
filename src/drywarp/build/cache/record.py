"""What the last run of a recipe saw and made."""

import os
from pathlib import Path

from msgspec import field

from drywarp.build.cache.digest import digest
from drywarp.build.cache.files import Files
from drywarp.build.cache.indirect import References
from drywarp.build.cache.inputs import Inputs
from drywarp.build.recipe import Folders
from drywarp.build.result import StepResult
from drywarp.system import stored


class Record(stored.Stored, frozen=True, kw_only=True):
    identity: str  # new for each run, so that whatever needs the recipe runs again too
    inputs: Inputs
    files_digest: str  # the list itself is kept apart, and read only to say what changed
    results: tuple[StepResult, ...] = ()
    finished: bool = False  # every step ran, and none stopped
    mixed: bool = False  # resumed, with some steps from before the sources changed
    short_of_space: bool = False  # then any file that it wrote may be cut short
    ended_ns: int = 0  # 0 while it runs, and so if it was killed
    outputs: dict[str, str] = field(default_factory=dict)
    compiled: frozenset[str] = frozenset()  # the sources that Ninja knows to be inputs
    other_files: dict[str, str] = field(default_factory=dict)  # stamps of what it read beyond its sources
    references: References = References()
    referred: Inputs = field(default_factory=dict)  # what those stood for

    def save(self, folders: Folders) -> None:
        stored.save(folders.cache / "record.json", self)


class _FileList(stored.Stored, frozen=True, kw_only=True):
    files: Files


def load_record(folders: Folders) -> Record | None:
    return stored.load_cached(folders.cache / "record.json", Record)


def digest_of_files(files: Files) -> str:
    return digest("\0".join(f"{path}\0{each}" for path, each in sorted(files.items())))


def save_files(folders: Folders, files: Files) -> None:
    stored.save(folders.cache / "files.json", _FileList(files=files))


def load_files(folders: Folders, record: Record) -> Files | None:
    kept = stored.load_cached(folders.cache / "files.json", _FileList)
    return kept.files if kept and digest_of_files(kept.files) == record.files_digest else None


def output_stamps(folders: Folders) -> dict[str, str]:
    if not folders.owns_out:
        return {}
    paths = (
        f"{folder}/{name}"
        for folder, subfolders, files in os.walk(folders.out)
        for name in (*files, *(each for each in subfolders if Path(folder, each).is_symlink()))
        if not folder.endswith("/__pycache__")
    )
    return {path.removeprefix(f"{folders.out}/"): _output_stamp(path) for path in paths}


def _output_stamp(path: str) -> str:
    try:
        status = os.lstat(path)
    except OSError:
        return ""
    return f"{status.st_size} {status.st_mtime_ns}"

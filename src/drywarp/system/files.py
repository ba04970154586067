"""Reads the files that people save, and writes ours so that a crash leaves the old or the new one."""

import codecs
import os
import shutil
from pathlib import Path

from drywarp.system.errors import DrywarpError


def decode_text(data: bytes) -> str:
    """UTF-8, or UTF-16 with a byte-order mark, or else Latin-1."""
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return data.decode("utf-16" if wide else "utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("latin-1")


def read_text(path: Path) -> str:
    try:
        return decode_text(path.read_bytes())
    except OSError as error:
        raise DrywarpError(
            f"cannot read {path}: {error.strerror}", hint="check the path and its permissions"
        ) from error


def write_atomically(path: Path, data: bytes) -> None:
    """Replaces the file in one step. A symbolic link and the file's mode stay as they were."""
    try:
        if path.exists() and not path.is_file():
            path.write_bytes(data)  # a pipe or a device such as /dev/stdout must not be replaced
        else:
            _replace(Path(os.path.realpath(path)), data)
    except OSError as error:
        raise DrywarpError(
            f"cannot write {path}: {error.strerror}",
            hint="check the path, its permissions and the free space",
        ) from error


def _replace(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)

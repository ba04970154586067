"""The small records that drywarp keeps for itself between runs."""

import json
from pathlib import Path
from typing import Final, TypeVar

import msgspec

from drywarp.system.errors import DrywarpError
from drywarp.system.files import write_atomically

FORMAT_VERSION: Final = 1


class Stored(msgspec.Struct, frozen=True, kw_only=True):
    version: int = FORMAT_VERSION


S = TypeVar("S", bound=Stored)


def load(path: Path, kind: type[S]) -> S | None:
    """None if the file is missing or damaged."""
    try:
        document = json.loads(path.read_bytes())
        if msgspec.convert(document, Stored).version > FORMAT_VERSION:
            raise DrywarpError(f"{path} was written by a newer drywarp", hint="upgrade drywarp")
        return msgspec.convert(document, kind)
    except (FileNotFoundError, NotADirectoryError, ValueError, msgspec.ValidationError):
        return None


def save(path: Path, record: Stored) -> None:
    # Unlike msgspec's, this encoder takes file names that are not UTF-8.
    write_atomically(path, json.dumps(msgspec.to_builtins(record)).encode())

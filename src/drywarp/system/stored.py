"""Files with a format version: those that a project commits, and drywarp's own records between runs."""

import json
import re
from pathlib import Path
from typing import Final, TypeVar

import msgspec

from drywarp.system.errors import DrywarpError
from drywarp.system.files import read_text, write_atomically

FORMAT_VERSION: Final = 1  # of drywarp's own records


class NewerFormatError(DrywarpError):
    pass


class Stored(msgspec.Struct, frozen=True, kw_only=True):
    version: int = FORMAT_VERSION


class _Header(msgspec.Struct):
    version: int | float | str


S = TypeVar("S", bound=Stored)
T = TypeVar("T")


def refuse_newer(name: object, version: object, newest: int) -> None:
    """Call it before anything else is read, since a newer format may have any shape."""
    if re.fullmatch(r"[0-9]{1,99}(\.[0-9]+)?", str(version)) and float(str(version)) > newest:
        message = f"{name} has format version {version}, and this drywarp reads up to {newest}"
        raise NewerFormatError(message, hint="upgrade drywarp")


def read_json(path: Path, kind: type[T], newest: int) -> T | None:
    """A file that people may edit. None if it is blank; a ValueError says what else is wrong with it."""
    if not (text := read_text(path)).strip():
        return None
    try:
        refuse_newer(path, msgspec.json.decode(text, type=_Header, strict=False).version, newest)
        return msgspec.json.decode(text, type=kind, strict=False)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    except msgspec.DecodeError as error:

        def line_at(byte: re.Match[str]) -> str:
            lines_above = text.encode().count(b"\n", 0, int(byte[1]))
            return f"(line {lines_above + 1})"

        raise ValueError(re.sub(r"\(byte (\d+)\)", line_at, str(error))) from error


# The standard library's JSON, since msgspec's refuses a file name that is not UTF-8.
def save(path: Path, record: Stored) -> None:
    write_atomically(path, json.dumps(msgspec.to_builtins(record)).encode())


def load(path: Path, kind: type[S]) -> S | None:
    """None if the file is missing or damaged."""
    try:
        document = json.loads(path.read_bytes())
        refuse_newer(path, msgspec.convert(document, _Header).version, FORMAT_VERSION)
        return msgspec.convert(_unwrapped(document, kind), kind)
    except (FileNotFoundError, NotADirectoryError, ValueError, RecursionError, msgspec.ValidationError):
        return None


def _unwrapped(document: dict[str, object], kind: type[Stored]) -> object:
    """The build cache once kept each record under "content", and a pair as a list."""
    content = document["content"] if document.keys() == {"version", "content"} else document
    return (
        dict(zip(kind.__struct_fields__[1:], content, strict=True)) if isinstance(content, list) else content
    )


def load_cached(path: Path, kind: type[S]) -> S | None:
    """For a record whose loss costs only time: None if it cannot be used, whatever the reason."""
    try:
        return load(path, kind)
    except (OSError, NewerFormatError):
        return None

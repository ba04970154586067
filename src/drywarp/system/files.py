"""Reads the files that people save, and writes ours so that a crash leaves the old or the new one."""

import codecs
import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Final

from drywarp.system.errors import DrywarpError

LARGEST_TEXT: Final = 256 << 20
_LINE_END: Final = re.compile("\r\r?\n|\r")  # two CRs where a file was converted twice


def wide_encoding(head: bytes) -> str | None:
    """UTF-16 shows by its byte-order mark, or by the zeros between its first letters."""
    if head.startswith(codecs.BOM_UTF16_LE) or re.match(rb"([^\0]\0){4}", head):
        return "utf-16-le"
    return "utf-16-be" if head.startswith(codecs.BOM_UTF16_BE) or re.match(rb"(\0[^\0]){4}", head) else None


def decode_text(data: bytes) -> str:
    """UTF-16, UTF-8 or else Latin-1, without a byte-order mark."""
    if wide := wide_encoding(data):
        return data.decode(wide, "replace").removeprefix("\ufeff")
    data = data.removeprefix(codecs.BOM_UTF8)
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("latin-1")


def unix_line_ends(text: str) -> str:
    return _LINE_END.sub("\n", text) if "\r" in text else text


def read_bytes(path: Path) -> bytes:
    """Of a file that a person may have written."""
    try:
        with path.open("rb") as file:
            data = bytearray()
            while len(data) <= LARGEST_TEXT and (chunk := file.read(1 << 20)):
                data += chunk
    except OSError as error:
        raise DrywarpError(
            f"cannot read {path}: {error.strerror}", hint="check the path and its permissions"
        ) from error
    if len(data) > LARGEST_TEXT:
        message = f"{path} is larger than the limit of {LARGEST_TEXT >> 20} MiB"
        raise DrywarpError(message, hint="check that it is the right file")
    return bytes(data)


def read_text(path: Path) -> str:
    """In any encoding and with any line ends."""
    return unix_line_ends(decode_text(read_bytes(path)))


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """What is written takes the file's place in one step. A symbolic link and the file's mode stay."""
    with writing(path):
        if path.exists() and not path.is_file():  # a pipe or a device such as /dev/stdout
            with path.open("wb") as file:
                yield file
            return
        real = Path(os.path.realpath(path))
        draft = real.with_name(f".{real.name}.{os.urandom(4).hex()}.tmp")
        real.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("xb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            with suppress(FileNotFoundError):
                shutil.copymode(real, draft)
            draft.replace(real)
        except BaseException:
            draft.unlink(missing_ok=True)
            raise


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Names the file, which the error of a full disk does not."""
    try:
        yield
    except OSError as error:
        other = error.filename and not str(error.filename).endswith((path.name, ".tmp"))
        raise DrywarpError(
            f"cannot write {path}: {f'{error.filename}: ' if other else ''}{error.strerror}",
            hint="check the path, its permissions and the free space",
        ) from error

"""Opens the forms in which logs are kept, as streams of bytes that ASCII patterns can search."""

import codecs
import gzip
import io
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import IO, Final, NamedTuple

from drywarp.system.errors import DrywarpError

CHUNK: Final = 512 * 1024
MOST_UNPACKED: Final = 4 * 1024**3  # from one gzip or zip file; a plain log has no limit

_GZIP: Final = b"\x1f\x8b"
_ZIP: Final = (b"PK\x03\x04", b"PK\x05\x06")
_NOT_TEXT: Final = (*_ZIP, _GZIP, b"\x7fELF", b"\xfd7zXZ\0", b"\x28\xb5\x2f\xfd", b"BZh91AY", b"7z\xbc\xaf")
_TOO_LARGE: Final = f"it unpacks to more than {MOST_UNPACKED >> 30} GiB"
# zipfile raises the last three for a password, an unknown method and a garbled name.
_DAMAGE: Final = (
    *(EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile),
    *(RuntimeError, NotImplementedError, UnicodeError),
)


class UnreadableLogError(DrywarpError):
    """The file is there, but is damaged or is no log."""

    exit_code = 3


class Log(NamedTuple):
    path: Path  # for a member of a zip file, as if that were a folder
    chunks: Iterator[bytes]


def jobs_in(path: Path) -> Iterator[list[Log]]:
    """The logs of each job: one, or one for each step. Read them before asking for the next job."""
    with _reading(path), path.open("rb") as file:
        if not file.peek(4).startswith(_ZIP):
            yield [Log(path, _plain_chunks(path, file))]
            return
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED:
                raise _unreadable(path, _TOO_LARGE)
            jobs = _members_by_job(archive.namelist())
            if not jobs:
                raise _unreadable(path, "the archive is empty")
            for names in jobs:
                paths = [Path(f"{path}/{name}") for name in names]
                yield [
                    Log(shown, _member_chunks(shown, archive, name))
                    for shown, name in zip(paths, names, strict=True)
                ]


def _members_by_job(names: list[str]) -> list[list[str]]:
    """GitHub exports `0_job.txt`, or `job/1_step.txt` for each step, or both."""
    files = [name for name in names if not name.endswith("/") and not name.startswith("__MACOSX/")]
    jobs: dict[tuple[PurePosixPath, bool], list[str]] = {}
    whole = set()
    # Steps count from 1. An export that was unpacked and zipped again has its jobs in a folder, from 0.
    job_folders = {member.parent for member in map(PurePosixPath, files) if member.name.startswith("0_")}
    for name in sorted(files, key=_natural_order):
        member = PurePosixPath(name)
        numbered = re.fullmatch(r"-?\d+_(.*)\.txt", member.name)
        if member.parent.name and member.name == "system.txt":
            continue  # how the job was queued
        is_step = bool(numbered and member.parent.name and member.parent not in job_folders)
        jobs.setdefault((member.parent if is_step else member, is_step), []).append(name)
        if numbered and not is_step:
            whole.add(member.parent / numbered[1])
    return [members for (job, is_steps), members in jobs.items() if not (is_steps and job in whole)]


def _natural_order(name: str) -> list[str]:
    return [part.zfill(12) if part.isdigit() else part for part in re.split(r"(\d+)", name)]


def _member_chunks(path: Path, archive: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    with _reading(path), archive.open(name) as member:
        assert isinstance(member, zipfile.ZipExtFile)
        yield from _plain_chunks(path, member)


def _plain_chunks(path: Path, file: io.BufferedReader | zipfile.ZipExtFile) -> Iterator[bytes]:
    with _reading(path):
        if file.peek(2).startswith(_GZIP):
            chunks = _limited(path, gzip.GzipFile(fileobj=file))
        else:
            chunks = iter(lambda: file.read(CHUNK), b"")
        first = next(chunks, b"")
        if first.startswith(_NOT_TEXT) or first[257:262] == b"ustar":
            raise _unreadable(path, "it is not text")
        chunks = chain([first], chunks)
        if encoding := _wide_encoding(first):
            chunks = (text.encode() for text in codecs.iterdecode(chunks, encoding, "replace"))
        yield from chunks


def _limited(path: Path, file: IO[bytes] | gzip.GzipFile) -> Iterator[bytes]:
    while chunk := file.read(CHUNK):
        if file.tell() > MOST_UNPACKED:
            raise _unreadable(path, _TOO_LARGE)
        yield chunk


def _wide_encoding(head: bytes) -> str | None:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if re.match(rb"([^\0]\0){4}", head):
        return "utf-16-le"
    return "utf-16-be" if re.match(rb"(\0[^\0]){4}", head) else None


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise _unreadable(path, str(error)) from error
    except OSError as error:
        raise DrywarpError(
            f"cannot read {path}: {error.strerror or error}", hint="give the path of a log that you can read"
        ) from error


def _unreadable(path: Path, reason: str) -> UnreadableLogError:
    return UnreadableLogError(
        f"cannot read {path}: {reason}", hint="give a whole log: plain, gzipped, or in a zip file"
    )

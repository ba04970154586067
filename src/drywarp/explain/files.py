"""Opens the forms in which logs are kept, as streams of bytes that ASCII patterns can search."""

import codecs
import gzip
import io
import os
import re
import tempfile
import zipfile
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import IO, Final, NamedTuple

from drywarp.system import zips
from drywarp.system.errors import DrywarpError
from drywarp.system.expansion import Allowance, ExpansionError
from drywarp.system.files import wide_encoding

CHUNK: Final = 512 * 1024
MOST_UNPACKED: Final = 4 * 1024**3  # from one gzip or zip file; a plain log has no limit

_USUAL_RATIO: Final = 50  # build logs pack to a tenth or a twentieth
_MEASURED_AT_ONCE: Final = 96 << 10  # a larger buffer would be mapped anew for each read
_IN_MEMORY: Final = 16 << 20
_GZIP: Final = b"\x1f\x8b"
_NOT_TEXT: Final = (*zips.MAGICS, b"\x7fELF")
_TOO_LARGE: Final = f"it unpacks to more than {MOST_UNPACKED >> 30} GiB"
_DAMAGE: Final = (*zips.ERRORS, gzip.BadGzipFile, ExpansionError)


class UnreadableLogError(DrywarpError):
    """The file is there, but is damaged or is no log."""

    exit_code = 3


class Log(NamedTuple):
    path: Path  # for a member of a zip file, as if that were a folder
    chunks: Iterator[bytes]


def jobs_in(path: Path) -> Iterator[list[Log]]:
    """The logs of each job: one, or one for each step. Read them before asking for the next job."""
    with _reading(path), path.open("rb") as file:
        allowance = Allowance(os.fstat(file.fileno()).st_size)
        if not file.peek(4).startswith(zips.MAGICS):
            yield [Log(path, _plain_chunks(path, file, allowance))]
            return
        with zipfile.ZipFile(file) as archive:
            if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED:
                raise _unreadable(path, _TOO_LARGE)
            for member in archive.infolist():
                allowance.spend(member.file_size)
            jobs = _members_by_job(archive.namelist())
            if not jobs:
                raise _unreadable(path, "the archive is empty")
            for names in jobs:
                paths = [Path(f"{path}/{name}") for name in names]
                yield [
                    Log(shown, _member_chunks(shown, archive, name, allowance))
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


def _member_chunks(path: Path, archive: zipfile.ZipFile, name: str, allowance: Allowance) -> Iterator[bytes]:
    with _reading(path), zips.open_member(archive, archive.getinfo(name)) as member:
        yield from _plain_chunks(path, member, allowance)


def _plain_chunks(path: Path, file: io.BufferedReader, allowance: Allowance) -> Iterator[bytes]:
    with _reading(path):
        if file.peek(2).startswith(_GZIP):
            chunks = _gunzipped(path, file, allowance)
        else:
            chunks = iter(lambda: file.read(CHUNK), b"")
        first = next(chunks, b"")
        if first.startswith(_NOT_TEXT) or zips.is_packed_otherwise(first):
            raise _unreadable(path, "it is not text")
        chunks = chain([first], chunks)
        if encoding := wide_encoding(first):
            chunks = (text.encode() for text in codecs.iterdecode(chunks, encoding, "replace"))
        if b"\n" not in first and b"\r" in first:  # elsewhere, a CR redraws a line
            chunks = (chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n") for chunk in chunks)
        yield from chunks


def _gunzipped(path: Path, file: io.BufferedReader, allowance: Allowance) -> Iterator[bytes]:
    """gzip states no size. Unpacking is far quicker than searching, so a suspect file is measured first."""
    with _rewindable(path, file) as packed, gzip.GzipFile(fileobj=packed, mode="rb") as text:
        for chunk in _limited(path, text, allowance, CHUNK):
            yield chunk
            if (position := text.tell()) > _USUAL_RATIO * packed.tell():
                deque(_limited(path, text, allowance, _MEASURED_AT_ONCE), maxlen=0)
                text.seek(position)
                break
        yield from iter(lambda: text.read(CHUNK), b"")


@contextmanager
def _rewindable(path: Path, file: io.BufferedReader) -> Iterator[IO[bytes]]:
    if file.seekable():
        yield file
        return
    with tempfile.SpooledTemporaryFile(_IN_MEMORY) as copy:
        while chunk := file.read(CHUNK):
            copy.write(chunk)
            if copy.tell() > MOST_UNPACKED:
                raise _unreadable(path, _TOO_LARGE)
        copy.seek(0)
        yield copy


def _limited(path: Path, file: gzip.GzipFile, allowance: Allowance, step: int) -> Iterator[bytes]:
    while chunk := file.read(step):
        allowance.spend(len(chunk))
        if file.tell() > MOST_UNPACKED:
            raise _unreadable(path, _TOO_LARGE)
        yield chunk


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

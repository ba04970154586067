"""The file of `check --save-build`: a tar of output folders after a header, compressed with zstd."""

import io
import json
import os
import tarfile
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Final, Self

import msgspec
import zstandard

from drywarp.pipeline.records import HandedOver
from drywarp.system.errors import DrywarpError
from drywarp.system.expansion import Allowance, ExpansionError
from drywarp.system.files import LARGEST_TEXT, replacing
from drywarp.system.folders import remove_tree
from drywarp.system.stored import refuse_newer
from drywarp.system.text import some

FORMAT_VERSION: Final = 1
SAVE_AGAIN: Final = "make it again with `check --save-build`, or leave --use-build out to build here"
_HEADER: Final = "drywarp-build.json"
_LARGEST_OF_TARS_OWN: Final = 1 << 20  # a long name or a PAX header, which tarfile reads whole
_DAMAGE: Final = (tarfile.TarError, zstandard.ZstdError, ValueError, KeyError, RecursionError)


def write(path: Path, header: HandedOver, root: Path, folders: Iterable[Path]) -> None:
    data = json.dumps(msgspec.to_builtins(header)).encode()
    first = tarfile.TarInfo(_HEADER)
    first.size = len(data)
    compressor = zstandard.ZstdCompressor(write_checksum=True, threads=-1)
    with (
        replacing(path) as file,
        compressor.stream_writer(file, closefd=False) as stream,
        tarfile.open(fileobj=stream, mode="w|") as archive,
    ):
        archive.addfile(first, io.BytesIO(data))
        for folder in folders:
            archive.add(folder, str(folder.relative_to(root)))


def read_header(path: Path) -> HandedOver:
    with _opened(path) as (archive, _):
        first = archive.next()
        is_header = first and first.name == _HEADER and first.size <= LARGEST_TEXT
        content = archive.extractfile(first) if first and is_header else None
        document = json.loads(content.read()) if content else None
        version = document.get("version") if isinstance(document, dict) else None
        refuse_newer(path, version, FORMAT_VERSION)
        if version != FORMAT_VERSION:
            raise ValueError("it has no header")
        return msgspec.convert(document, HandedOver)


def unpack(path: Path, root: Path, folders: Collection[Path]) -> None:
    """Replaces these folders below `root`, and passes over the others."""
    for folder in folders:
        remove_tree(folder)
    with _opened(path) as (archive, stream):
        # Links may point anywhere, as a virtual environment's do. Nothing is written through one.
        archive.extraction_filter = lambda member, _: member
        allowance = Allowance(path.stat().st_size)
        for member in archive:
            allowance.spend(member.size + member.offset_data - member.offset)
            name = PurePosixPath(member.name)
            if name.is_absolute() or ".." in name.parts:
                raise ValueError(f"{member.name} would land outside {root}")
            if (folder := root.joinpath(*name.parts[:2])) in folders:
                _extract(archive, member, root, folder)
        # tarfile takes a cut between two members for the end. zstd's checksum comes after the real one.
        while stream.read(1 << 20) and stream.tell() < archive.offset + 2 * tarfile.RECORDSIZE:
            pass
        if stream.tell() < archive.offset + 2 * tarfile.BLOCKSIZE:
            raise ValueError("it is cut short")
        if missing := [folder.name for folder in folders if folder.is_symlink() or not folder.is_dir()]:
            raise ValueError(f"it lacks {some(missing)}")


def _extract(archive: tarfile.TarFile, member: tarfile.TarInfo, root: Path, folder: Path) -> None:
    if member.ischr() or member.isblk():
        raise ValueError(f"{member.name} is a device")
    bounds = {member.name: root.resolve() / folder.relative_to(root)}
    if member.islnk():
        bounds[member.linkname] = root.resolve()
    for name, bound in bounds.items():
        if not Path(os.path.realpath(root / name)).is_relative_to(bound):
            raise ValueError(f"{member.name} would land outside {folder}")
    member.uid, member.gid, member.uname, member.gname = os.getuid(), os.getgid(), "", ""
    member.mode = member.mode & 0o777 | (0o700 if member.isdir() else 0)
    archive.extract(member, root)


class _Member(tarfile.TarInfo):
    """Sees each header before tarfile reads what follows it."""

    @classmethod
    def frombuf(cls, buf: bytes | bytearray, encoding: str, errors: str) -> Self:
        member = super().frombuf(buf, encoding, errors)
        if member.size < 0 or (member.size > _LARGEST_OF_TARS_OWN and not member.isreg()):
            raise ValueError("it has a damaged header")
        return member


@contextmanager
def _opened(path: Path) -> Iterator[tuple[tarfile.TarFile, zstandard.ZstdDecompressionReader]]:
    try:
        with (
            zstandard.ZstdDecompressor().stream_reader(path.open("rb")) as stream,
            tarfile.open(fileobj=stream, mode="r|", tarinfo=_Member) as archive,
        ):
            yield archive, stream
    except ExpansionError as error:
        raise DrywarpError(f"{path} is refused: {error}", hint=SAVE_AGAIN) from error
    except (*_DAMAGE, msgspec.ValidationError) as error:
        raise DrywarpError(f"{path} is not a whole saved build: {error}", hint=SAVE_AGAIN) from error

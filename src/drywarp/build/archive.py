"""A tar.gz whose bytes depend on nothing but its files' names, content and execute bits."""

import gzip
import hashlib
import io
import os
import tarfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Final

from drywarp.build.environment import PYTHON_ENVIRONMENT
from drywarp.system.errors import DrywarpError
from drywarp.system.files import replacing

CHECKSUMS: Final = "SHA256SUMS"


def shipped_files(out: Path) -> Iterator[Path]:
    """A component's files and links, less the Python environment in which its wheels were tried."""
    for folder, subfolders, files in os.walk(out):
        environment = Path(folder) == out and (out / PYTHON_ENVIRONMENT / "bin" / "python").exists()
        left_out = {"__pycache__", *([PYTHON_ENVIRONMENT] if environment else [])}
        subfolders[:] = [name for name in subfolders if name not in left_out]
        paths = (Path(folder, name) for name in (*files, *subfolders))
        yield from (path for path in paths if path.is_symlink() or path.is_file())


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def checksum_lines(digests: Mapping[str, str]) -> bytes:
    """As `sha256sum --check` reads them."""
    lines = []
    for name, digest in sorted(digests.items()):
        escaped = name.replace("\\", "\\\\").replace("\n", "\\n")
        lines.append(("\\" if escaped != name else "") + f"{digest}  {escaped}\n")
    return os.fsencode("".join(lines))


def write_archive(path: Path, top: str, members: Mapping[str, Path | bytes]) -> None:
    """Puts the members, and their checksums, in the folder `top` of a new archive."""
    digests = {
        name: hashlib.sha256(content).hexdigest() if isinstance(content, bytes) else sha256(content)
        for name, content in members.items()
        if isinstance(content, bytes) or not content.is_symlink()
    }
    with (
        replacing(path) as file,
        gzip.GzipFile(filename="", mode="wb", fileobj=file, mtime=0, compresslevel=6) as compressed,
        tarfile.open(fileobj=compressed, mode="w", format=tarfile.PAX_FORMAT) as archive,
    ):
        for name, content in sorted({**members, CHECKSUMS: checksum_lines(digests)}.items()):
            _add(archive, f"{top}/{name}", content)


def _add(archive: tarfile.TarFile, name: str, content: Path | bytes) -> None:
    member = tarfile.TarInfo(name)  # owned by 0:0, with mode 644
    member.mtime = _epoch()
    if isinstance(content, bytes):
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    elif content.is_symlink():
        target = content.readlink()
        member.type, member.mode = tarfile.SYMTYPE, 0o777
        beside = target.is_absolute() and target.is_relative_to(content.parent)
        member.linkname = str(target.relative_to(content.parent) if beside else target)
        archive.addfile(member)
    else:
        status = content.stat()
        member.size, member.mode = status.st_size, 0o755 if status.st_mode & 0o100 else 0o644
        with content.open("rb") as file:
            archive.addfile(member, file)


def _epoch() -> int:
    text = os.environ.get("SOURCE_DATE_EPOCH") or "0"
    if not text.isascii() or not text.isdigit():
        raise DrywarpError(
            f'SOURCE_DATE_EPOCH is "{text}"', hint="set it to a number of seconds, or unset it"
        )
    return int(text)

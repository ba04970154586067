"""Machine code on disk. Any number of processes may fill the cache at once, and none trusts what it reads."""

import contextlib
import functools
import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Final

import platformdirs

import drywarp
from drywarp.system.errors import DrywarpError
from drywarp.system.files import write_atomically

OVERRIDE: Final = "DRYWARP_CACHE"
_DIGEST: Final = 16
_IMPORT: Final = re.compile(rb"^\s*from (drywarp[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def cache_folder() -> Path:
    return Path(os.environ.get(OVERRIDE) or platformdirs.user_cache_path("drywarp")) / "emulator"


def cached(folder: str, key: str, make: Callable[[], bytes]) -> bytes:
    """What `make` returns, from the disk if an undamaged copy is there. A read-only disk only costs time."""
    name = _digest(key.encode()).hex()
    path = cache_folder() / folder / name
    with contextlib.suppress(OSError):
        stored = path.read_bytes()
        if stored[:_DIGEST] == _digest(name.encode() + stored[_DIGEST:]):
            return stored[_DIGEST:]
    content = make()
    with contextlib.suppress(OSError, DrywarpError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, _digest(name.encode() + content) + content)
    return content


@functools.cache
def source_digest(module: str) -> str:
    """Changes whenever the module does, or any module of drywarp that it imports. It imports none of them."""
    root = Path(drywarp.__file__).parent.parent
    sources: dict[str, bytes] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        stem = root.joinpath(*name.split("."))
        path = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
        if name in sources or not path.is_file():
            continue
        sources[name] = path.read_bytes()
        for parent, names in _IMPORT.findall(sources[name]):
            waiting.append(parent.decode())
            if root.joinpath(*parent.decode().split(".")).is_dir():
                waiting += [f"{parent.decode()}.{each}" for each in re.findall(r"\w+", names.decode())]
    return _digest(b"\0".join(sources[name] for name in sorted(sources))).hex()


def _digest(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=_DIGEST).digest()

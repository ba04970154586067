"""Machine code on disk. Any number of processes may fill the cache at once, and none trusts what it reads."""

import contextlib
import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from typing import Final

from drywarp.system.caches import code_cache, writable
from drywarp.system.errors import DrywarpError
from drywarp.system.files import write_atomically
from drywarp.system.folders import exclusive

_DIGEST: Final = 16
_IMPORT: Final = re.compile(rb"^\s*from (drywarp[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def cache_folder() -> Path:
    return writable(code_cache(), "emulator")


def cached(folder: str, key: str, make: Callable[[], bytes], *, is_slow: bool = False) -> bytes:
    """What `make` returns, from the disk if an undamaged copy is there. A read-only disk only costs time.

    If it `is_slow`, a process waits for another that is making it.
    """
    path = cache_folder() / folder / _digest(key.encode()).hex()
    if content := _stored(path) or _stored(code_cache() / "emulator" / folder / path.name):  # even read-only
        return content
    with contextlib.ExitStack() as stack:
        if is_slow:
            with contextlib.suppress(OSError):
                stack.enter_context(exclusive(path.with_suffix(".lock")))
            if content := _stored(path):
                return content
        content = make()
        with contextlib.suppress(DrywarpError):
            write_atomically(path, _digest(path.name.encode() + content) + content)
    return content


def _stored(path: Path) -> bytes | None:
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    return stored[_DIGEST:] if stored[:_DIGEST] == _digest(path.name.encode() + stored[_DIGEST:]) else None


@functools.cache
def source_digest(module: str) -> str:
    """Changes whenever the module does, or any module of drywarp that it imports. It imports none of them."""
    root = Path(__file__).parents[3]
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

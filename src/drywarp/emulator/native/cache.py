"""Machine code on disk. Any number of processes may fill the cache at once, and none trusts what it reads."""

import contextlib
import functools
import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Final

from drywarp.system.caches import code_cache, writable
from drywarp.system.folders import exclusive

_FOLDER: Final = "emulator"
_DIGEST: Final = 16
_PLUMBING: Final = ("drywarp.system.", __name__)  # which has no say in any machine code
_IMPORT: Final = re.compile(rb"^\s*from (drywarp[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def cache_folder() -> Path:
    return code_cache() / _FOLDER


def cached(folder: str, key: str, make: Callable[[], bytes], *, is_slow: bool = False) -> bytes:
    """What `make` returns, from the disk if an undamaged copy is there. A full disk only costs time.

    If it `is_slow`, a process waits for another that is making it.
    """
    name = _digest(key.encode()).hex()
    if content := _stored(cache_folder() / folder / name):
        return content
    with contextlib.ExitStack() as stack:
        path = None
        with contextlib.suppress(OSError):
            path = writable(code_cache(), f"{_FOLDER}/{folder}") / name
            if is_slow:
                stack.enter_context(exclusive(path.with_suffix(".lock")))
        if path and (content := _stored(path)):
            return content
        content = make()
        if path:
            _store(path, content)
    return content


def _store(path: Path, content: bytes) -> None:
    """With no wait for the disk, which would take longer than making a handler. The digest shows what a crash tore."""
    draft = path.with_suffix(f".{os.urandom(4).hex()}.tmp")
    with contextlib.suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(_digest(path.name.encode() + content) + content)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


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
        if name in sources or name.startswith(_PLUMBING) or not path.is_file():
            continue
        sources[name] = path.read_bytes()
        for parent, names in _IMPORT.findall(sources[name]):
            waiting.append(parent.decode())
            if root.joinpath(*parent.decode().split(".")).is_dir():
                waiting += [f"{parent.decode()}.{each}" for each in re.findall(r"\w+", names.decode())]
    return _digest(b"\0".join(sources[name] for name in sorted(sources))).hex()


def _digest(content: bytes) -> bytes:
    return hashlib.blake2b(content, digest_size=_DIGEST).digest()

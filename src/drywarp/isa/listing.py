"""The text of a stretch of machine code. Unlike `table`, it is meant for one kernel, and starts quickly."""

import atexit
import os
import struct
import threading
from collections.abc import Iterable, Mapping
from typing import Final, NamedTuple

from drywarp.isa.disassembler import SLOT
from drywarp.isa.length import instruction_length
from drywarp.isa.pool import Pool


class Listed(NamedTuple):
    address: int
    encoding: bytes
    text: str | None  # None if it does not decode


_LOCK: Final = threading.Lock()
_POOLS: Final[dict[int, Pool]] = {}  # by process, since a forked child cannot share its parent's pipes
_TEXTS: Final[dict[str, dict[bytes, str | None]]] = {}


def listing(arch: str, code: bytes, address: int) -> list[Listed]:
    encodings = split(code, address)
    texts = texts_of(arch, encodings.values())
    return [Listed(place, encoding, texts[encoding]) for place, encoding in encodings.items()]


def split(code: bytes, address: int) -> dict[int, bytes]:
    """Each instruction's encoding, by its address."""
    count = len(code) // 4
    words = (*struct.unpack_from(f"<{count}I", code), 0, 0)
    encodings, word = {}, 0
    while word < count:
        length = instruction_length(words[word], words[word + 2])
        encodings[address + 4 * word] = code[4 * word : 4 * min(word + length, count)]
        word += length
    return encodings


def texts_of(arch: str, encodings: Iterable[bytes]) -> Mapping[bytes, str | None]:
    """It holds at least these encodings."""
    with _LOCK:
        texts = _TEXTS.setdefault(arch, {})
        if new := list({encoding for encoding in encodings if encoding not in texts}):
            texts.update(zip(new, _disassemble(arch, new), strict=True))
    return texts


def _disassemble(arch: str, encodings: list[bytes]) -> list[str | None]:
    pool = _POOLS.pop(os.getpid(), None) or Pool(1)
    try:
        replies = pool.decode(
            arch, b"".join(each.ljust(SLOT, b"\0") for each in encodings), bytes(map(len, encodings))
        )
    except BaseException:
        pool.close()  # a reply may be left in its pipe
        raise
    _POOLS[os.getpid()] = pool
    return [text for reply in replies for text in reply.texts]


@atexit.register
def _close() -> None:
    if pool := _POOLS.pop(os.getpid(), None):
        pool.close()

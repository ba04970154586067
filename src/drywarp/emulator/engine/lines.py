"""The storage of a history: its lines, and their chains of entries."""

from typing import Final

from drywarp.emulator.engine.access import WRITE
from drywarp.emulator.engine.shadow import LINE, Entry, History, Line
from drywarp.emulator.engine.state import Worker
from drywarp.emulator.engine.vectors import discard, reserve
from drywarp.emulator.native.bare import at, inlined, items_at, memset, native, size_of, words_at

MIX: Final = 0x2545F4914F6CDD1D


@inlined
def line_at(history: History, index: int) -> Line:
    return items_at(Line, history.lines.items)[index - 1]


@inlined
def entry_at(history: History, index: int) -> Entry:
    return items_at(Entry, history.entries.items)[index - 1]


@inlined
def byte_mask(start: int, end: int) -> int:
    """The bytes of a line from `start` up to `end`, which may lie outside it but must span some of it."""
    return (-1 if end >= LINE else (1 << end) - 1) & -1 << max(start, 0)


@inlined
def lanes_at(entry: Entry, byte: int) -> int:
    """The lanes that accessed one of the entry's bytes."""
    if entry.is_merged:
        return 1
    is_shared = entry.site.action != WRITE and entry.current != 0
    return entry.current if is_shared else 1 << entry.lane + (byte - entry.origin) // entry.size


@inlined
def _bucket(history: History, number: int) -> int:
    # Neighbouring lines get neighbouring buckets, which spares the host's cache.
    return ((number >> 4) * MIX >> 32) + number & history.buckets.count - 1


@native
def line_for(worker: Worker, history: History, number: int) -> Line:
    """Null if memory has run out. Otherwise there is room for two more entries as well."""
    if not reserve(worker, history.entries, history.entries.count + 2, size_of(Entry)):
        return at(Line, 0)
    if history.lines.count >= history.buckets.count and not _rehash(worker, history):
        return at(Line, 0)
    buckets, bucket = words_at(history.buckets.items), _bucket(history, number)
    index = buckets[bucket]
    while index:
        line = line_at(history, index)
        if line.number == number:
            return line
        index = line.next
    history.lines.count += 1
    line = line_at(history, history.lines.count)
    memset(line.address, 0, size_of(Line))
    line.number, line.next = number, buckets[bucket]
    buckets[bucket] = history.lines.count
    return line


@native
def _rehash(worker: Worker, history: History) -> bool:
    count = max(2 * history.buckets.count, 256)
    if not reserve(worker, history.buckets, count, 4) or not reserve(
        worker, history.lines, count, size_of(Line)
    ):
        return False
    history.buckets.count = count
    buckets = words_at(history.buckets.items)
    memset(buckets.address, 0, 4 * count)
    for index in range(1, history.lines.count + 1):
        line = line_at(history, index)
        bucket = _bucket(history, line.number)
        line.next, buckets[bucket] = buckets[bucket], index
    return True


@inlined
def push_entry(history: History, line: Line, chain: int) -> Entry:
    index, history.added = history.spare_entry, history.added + 1
    if index:
        history.spare_entry = entry_at(history, index).next
    else:
        index = history.entries.count = history.entries.count + 1
    entry = entry_at(history, index)
    entry.next, entry.is_merged, line.chains[chain] = line.chains[chain], 0, index
    return entry


@inlined
def step(history: History, line: Line, chain: int, previous: int, index: int) -> tuple[int, int]:
    """Moves along a chain, and unlinks the entry that it leaves if that has no bytes left."""
    entry = entry_at(history, index)
    following = entry.next
    if entry.mask:
        return index, following
    if previous:
        entry_at(history, previous).next = following
    else:
        line.chains[chain] = following
    entry.next, history.spare_entry = history.spare_entry, index
    return previous, following


@native
def clear(history: History) -> None:
    for index in range(1, history.lines.count + 1):
        words_at(history.buckets.items)[_bucket(history, line_at(history, index).number)] = 0
    history.lines.count = history.entries.count = history.spare_entry = 0


@native
def discard_history(history: History) -> None:
    discard(history.lines)
    discard(history.entries)
    discard(history.buckets)

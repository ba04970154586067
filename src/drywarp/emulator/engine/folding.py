"""Shrinks a history once every workgroup in it has ended, and nothing can order them before a later one.

A line is *folded*, which keeps only the bytes that were used. Where workgroups meet, its entries are *merged*,
which keeps the instructions too. Should a finding need more, the launch runs again and keeps that.
"""

from typing import Final

from drywarp.emulator.engine.access import ATOMIC, DEVICE_SCOPE, READ, WRITE
from drywarp.emulator.engine.lines import entry_at, line_at, line_for, step
from drywarp.emulator.engine.shadow import Entry, History, Line
from drywarp.emulator.engine.state import Worker
from drywarp.emulator.native.bare import inlined, native

_FEWEST_ADDED: Final = 1 << 16


@native
def shrink_history(worker: Worker) -> None:
    launch, history = worker.launch, worker.history
    if history.added < max(_FEWEST_ADDED, history.lines.count // 2, history.entries.count // 4):
        return
    history.added = 0
    for index in range(launch.detailed_count):
        line = line_for(worker, history, launch.detailed_lines[index])
        if line.address:
            line.is_detailed = 1
    for index in range(1, history.lines.count + 1):
        line = line_at(history, index)
        for chain in range(0 if line.is_detailed else ATOMIC + 1):
            if launch.folds and not line.is_contested:
                _fold(history, line, chain)
            else:
                _merge(history, line, chain)


@inlined
def _fold(history: History, line: Line, chain: int) -> None:
    index = line.chains[chain]
    while index:
        entry = entry_at(history, index)
        is_narrow = chain == ATOMIC and entry.site.scope != DEVICE_SCOPE
        line.folded[WRITE if is_narrow else chain] |= entry.mask
        entry.mask = 0
        index = step(history, line, chain, 0, index)[1]


@inlined
def _merge(history: History, line: Line, chain: int) -> None:
    """Leaves one entry for each instruction."""
    previous, index = 0, line.chains[chain]
    while index:
        entry, kept = entry_at(history, index), entry_at(history, line.chains[chain])
        while kept.site.address != entry.site.address:
            kept = entry_at(history, kept.next)
        if kept.address != entry.address:
            overwritten = kept.mask & ~kept.current | entry.mask & ~entry.current
            kept.mask, kept.is_merged, entry.mask = kept.mask | entry.mask, 1, 0
            kept.current = kept.mask & ~overwritten if chain == WRITE else 0
        previous, index = step(history, line, chain, previous, index)


@inlined
def meets_folded(line: Line, new: Entry) -> bool:
    action, conflicts = new.site.action, line.folded[WRITE]
    conflicts |= line.folded[READ] if action != READ else 0
    conflicts |= line.folded[ATOMIC] if action != ATOMIC or new.site.scope != DEVICE_SCOPE else 0
    return conflicts & new.mask != 0

"""Packs a function's registers into few rows, so that a warp's registers stay in the CPU's cache.

A lane touches only its own column, and takes one path through the code. So liveness is that of one thread.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Final, NamedTuple

from drywarp.emulator.ptx.code.blocks import Block
from drywarp.emulator.ptx.syntax.tree import Address, Group, Negated, Selected, Statement, Term, Virtual

# Their first operand is no result, although it is no address.
_WITHOUT_RESULT: Final = frozenset(
    {"bar", "barrier", "brx", "call", "cp", "nanosleep", "pmevent", "setmaxnreg", "stackrestore"}
)


class Use(NamedTuple):
    reads: list[Virtual]
    writes: list[Virtual]


class Rows(NamedTuple):
    of: dict[Virtual, int]
    total: int


def use_of(statement: Statement) -> Use:
    operands = statement.operands
    has_result = statement.opcode not in _WITHOUT_RESULT or "red" in statement.suffixes
    results = int(bool(operands) and has_result and not isinstance(operands[0], Address))
    reads, writes = _registers(operands[results:]), _registers(operands[:results])
    if statement.guard:
        reads += _registers([statement.guard])
    return Use(reads, writes)


def _registers(terms: Iterable[Term]) -> list[Virtual]:
    found = []
    for term in terms:
        if isinstance(term, Virtual):
            found.append(term)
        elif isinstance(term, Group):
            found += _registers(term.parts)
        elif isinstance(term, Address | Negated | Selected) and isinstance(term[0], Virtual):
            found.append(term[0])
    return found


def allot_rows(blocks: Sequence[Block], uses: dict[Statement, Use]) -> Rows:
    """A linear scan. A register keeps its rows from the first point at which it is live to the last."""
    first, last = _lifetimes(blocks, uses)
    ending: defaultdict[int, list[Virtual]] = defaultdict(list)
    for register, point in last.items():
        ending[point].append(register)
    rows: dict[Virtual, int] = {}
    spare: defaultdict[int, list[int]] = defaultdict(list)
    total = now = 0
    for register in sorted(first, key=first.__getitem__):
        while now < first[register]:
            for ended in ending.get(now, ()):
                spare[ended.rows].append(rows[ended])
            now += 1
        if spare[register.rows]:
            rows[register] = spare[register.rows].pop()
        else:
            rows[register], total = total, total + register.rows
    return Rows(rows, total)


def _lifetimes(
    blocks: Sequence[Block], uses: dict[Statement, Use]
) -> tuple[dict[Virtual, int], dict[Virtual, int]]:
    first: dict[Virtual, int] = {}
    last: dict[Virtual, int] = {}
    spans, point = {}, 0
    for block in blocks:
        spans[block] = (point, point + len(block.statements) - 1)
        for statement in block.statements:
            for registers in uses[statement]:
                for register in registers:
                    first.setdefault(register, point)
                    last[register] = point
            point += 1

    crossing, live_in = _live_in(blocks, uses)
    seen = 0
    for block in blocks:
        for number in _bits(live_in[block] & ~seen):
            first[crossing[number]] = min(first[crossing[number]], spans[block][0])
        seen |= live_in[block]
    seen = 0
    for block in reversed(blocks):
        live_out = _live_out(block, live_in)
        for number in _bits(live_out & ~seen):
            last[crossing[number]] = max(last[crossing[number]], spans[block][1])
        seen |= live_out
    return first, last


def _live_in(blocks: Sequence[Block], uses: dict[Statement, Use]) -> tuple[list[Virtual], dict[Block, int]]:
    """The registers that are live where some block starts, and for each block a bit for each of those."""
    numbers: dict[Virtual, int] = {}
    live_in, overwritten = {}, {}
    for block in blocks:
        written: set[Virtual] = set()
        live_in[block] = 0
        for statement in block.statements:
            reads, writes = uses[statement]
            for register in reads:
                if register not in written:
                    live_in[block] |= 1 << numbers.setdefault(register, len(numbers))
            if not statement.guard:
                written.update(writes)
        overwritten[block] = written
    kept = {
        block: ~sum(1 << numbers[each] for each in written if each in numbers)
        for block, written in overwritten.items()
    }
    has_changed = True
    while has_changed:
        has_changed = False
        for block in reversed(blocks):
            live = live_in[block] | _live_out(block, live_in) & kept[block]
            has_changed |= live != live_in[block]
            live_in[block] = live
    return list(numbers), live_in


def _live_out(block: Block, live_in: dict[Block, int]) -> int:
    live = 0
    for successor in block.successors:
        live |= live_in[successor]
    return live


def _bits(mask: int) -> Iterator[int]:
    while mask:
        yield (number := mask.bit_length() - 1)
        mask ^= 1 << number

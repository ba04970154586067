"""DPP: the first source comes from another lane ("Data Parallel Primitives" in the ISA guides)."""

import functools
import operator
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Final

from drywarp.emulator.amdgpu.alu.form import Shuffle
from drywarp.emulator.amdgpu.alu.wave import ROW_BYTES, Wave
from drywarp.emulator.amdgpu.registers import LANES
from drywarp.emulator.symbolic.function import Address
from drywarp.emulator.symbolic.types import U32
from drywarp.emulator.symbolic.values import Int, select
from drywarp.isa.instruction import UnknownInstructionError
from drywarp.isa.operands import Modifiers

_ROW: Final = 16
_BANK: Final = 4
_ABSENT: Final = -1


def _in_row(lane: int, position: int) -> int:
    return lane - lane % _ROW + position if 0 <= position < _ROW else _ABSENT


def _broadcast(lane: int, origin: int) -> int:
    """Lane 15 of each row goes to the next row, or lane 31 to the last two."""
    return lane - lane % (origin + 1) - 1


# From a lane and the pattern's amounts, the lane that it reads.
_PATTERNS: Final[dict[str, Callable[..., int]]] = {
    "quad_perm": lambda lane, *order: lane - lane % _BANK + order[lane % _BANK],
    "row_shl": lambda lane, n: _in_row(lane, lane % _ROW + n),
    "row_shr": lambda lane, n: _in_row(lane, lane % _ROW - n),
    "row_ror": lambda lane, n: _in_row(lane, (lane - n) % _ROW),
    "row_newbcast": _in_row,
    "row_mirror": lambda lane: lane ^ _ROW - 1,
    "row_half_mirror": lambda lane: lane ^ _ROW // 2 - 1,
    "row_bcast": _broadcast,
    "wave_shl": operator.add,
    "wave_shr": operator.sub,
    "wave_rol": lambda lane, n: (lane + n) % LANES,
    "wave_ror": lambda lane, n: (lane - n) % LANES,
}


def read_shuffle(modifiers: Modifiers) -> Shuffle:
    pattern = next(filter(modifiers.has, _PATTERNS), None)
    if pattern is None:
        raise UnknownInstructionError("its DPP control is not modelled")
    rows, banks = modifiers.number("row_mask", 0xF), modifiers.number("bank_mask", 0xF)
    enabled = sum((rows >> lane // _ROW & banks >> lane % _ROW // _BANK & 1) << lane for lane in range(LANES))
    return Shuffle(pattern, tuple(modifiers.numbers(pattern)), enabled, modifiers.flag("bound_ctrl"))


def shuffled(wave: Wave, rows: Address, count: int, shuffle: Shuffle, active: Int) -> tuple[Address, Int]:
    """A shuffled copy of `count` registers, and the lanes that write."""
    origins = [_PATTERNS[shuffle.pattern](lane, *shuffle.amounts) for lane in range(LANES)]
    readable = moved_bits(active, origins)
    copy = wave.reserve(count * ROW_BYTES)
    for offset in range(0, count * ROW_BYTES, ROW_BYTES):
        row = (rows + offset).load(U32, LANES).shuffled([origin % LANES for origin in origins])
        (copy + offset).store(select(readable.lane_flags(LANES), row, 0) if shuffle.reads_zero else row)
    writing = active & shuffle.enabled
    return copy, writing if shuffle.reads_zero else writing & readable


def moved_bits(mask: Int, origins: Sequence[int]) -> Int:
    """Bit n is the mask's bit `origins[n]`, or 0 if there is no such bit."""
    by_distance: dict[int, int] = defaultdict(int)
    for lane, origin in enumerate(origins):
        if 0 <= origin < LANES:
            by_distance[origin - lane] |= 1 << lane
    moved = ((mask >> far if far > 0 else mask << -far) & lanes for far, lanes in by_distance.items())
    return functools.reduce(operator.or_, moved)

"""Loads, stores and atomics, in every state space."""

from typing import Final

from drywarp.emulator.engine.access import PLAIN, READ, Access
from drywarp.emulator.engine.events import Cause
from drywarp.emulator.engine.global_memory import access_global
from drywarp.emulator.engine.reporting import report_access
from drywarp.emulator.engine.shared_memory import access_private, access_shared
from drywarp.emulator.engine.state import LOCAL_RETIRED
from drywarp.emulator.native.bare import entry, inlined, memset, native, words_at
from drywarp.emulator.ptx.core.meetings import note_effect
from drywarp.emulator.ptx.core.operands import Piece, Transfer, Values
from drywarp.emulator.ptx.core.registers import (
    below,
    fill,
    lanes_with,
    program_of,
    put,
    row,
    source_row,
    warp_of,
)
from drywarp.emulator.ptx.core.state import AGAIN, DONE, NONE, ROW_SIZE, ZERO_ROW, Op, Warp
from drywarp.emulator.ptx.operation import LANES, Frame
from drywarp.emulator.ptx.spaces import FRAME, GENERIC, GLOBAL, LOCAL, LOCAL_WINDOW, SHARED, SHARED_WINDOW

_SHARED_HIGH: Final = SHARED_WINDOW >> 32
_LOCAL_HIGH: Final = LOCAL_WINDOW >> 32


@inlined
def staged_access(warp: Warp, op: Op) -> Access:
    access = warp.wave.worker.access
    access.site, access.lanes, access.size = op.site, LANES, op.size
    access.source = access.target = warp.staging
    return access


@inlined
def aim(warp: Warp, access: Access, space: int, base: int, is_wide: int, offset: int) -> int:
    """Forms each lane's offset, and its address if that may be global. Returns all their bits together."""
    low, offsets, bits = row(warp.frame, base), access.offsets, 0
    offset += warp.running.stack if space == FRAME else 0
    for lane in range(LANES):
        place = low[lane] + offset
        offsets[lane], bits = place, bits | place
    if space == GLOBAL or space == GENERIC:  # noqa: SIM109
        high, addresses = row(warp.frame, base + 1 if is_wide else ZERO_ROW), access.addresses
        for lane in range(LANES):
            addresses[lane] = (low[lane] | high[lane] << 32) + offset
    return bits


@native
def check_alignment(warp: Warp, access: Access, space: int, lanes: int) -> None:
    for lane in range(LANES):
        if lanes >> lane & 1 and access.offsets[lane] & access.size - 1:
            high = access.addresses[lane] >> 32 if space == GENERIC else 0
            is_shared = space == SHARED or high == _SHARED_HIGH
            is_global = space == GLOBAL or (space == GENERIC and not is_shared and high != _LOCAL_HIGH)
            place = access.addresses[lane] if is_global else access.offsets[lane]
            report_access(warp.wave, Cause.MISALIGNED.value, access.site, lane, place, is_shared)


@native
def reach(warp: Warp, op: Op, access: Access, space: int, lanes: int) -> None:
    """Makes an access that has been aimed."""
    wave, shared, local = warp.wave, lanes * (space == SHARED), lanes * (space in (LOCAL, FRAME))
    if space == GENERIC:
        for lane in range(LANES):
            warp.scratch[lane] = access.addresses[lane] >> 32
        shared = lanes & lanes_with(warp.scratch, _SHARED_HIGH)
        local = lanes & lanes_with(warp.scratch, _LOCAL_HIGH)
    if lanes != local:
        wave.time += 1
        if lanes & ~shared & ~local:
            access_global(wave, access, lanes & ~shared & ~local)
        access_shared(wave, access, shared)
        wave.retired[LOCAL_RETIRED] = wave.time
        warp.has_polled |= access.site.scope != PLAIN
        if access.site.action != READ:
            note_effect(warp, op, lanes)
    if local:
        access_private(wave, access, local)


@native
def aim_and_reach(warp: Warp, op: Op, access: Access, lanes: int) -> None:
    if aim(warp, access, op.space, op.base, op.is_wide, op.offset) & access.size - 1 and op.space != FRAME:
        check_alignment(warp, access, op.space, lanes)
    reach(warp, op, access, op.space, lanes)


@inlined
def _extended(word: int, piece: Piece) -> int:
    sign = piece.is_signed << piece.bits - 1
    return (word >> piece.shift & (1 << piece.bits) - 1 ^ sign) - sign


@native
def _unpack(warp: Warp, operands: Transfer) -> None:
    frame, low, high = warp.frame, warp.scratch, below(warp.scratch, 1)
    for index in range(operands.count):
        piece = operands.pieces[index]
        words = below(warp.staging, piece.word)
        if piece.bits < 32 or piece.is_long:
            for lane in range(LANES):
                value = _extended(words[lane], piece)
                low[lane], high[lane] = value, value >> 32
            words = low
        put(row(frame, piece.row), words, frame.active)
        if piece.is_long:
            put(row(frame, piece.row + 1), high, frame.active)


@native
def pack(warp: Warp, operands: Transfer) -> None:
    memset(warp.staging.address, 0, 4 * ROW_SIZE)
    for index in range(operands.count):
        piece = operands.pieces[index]
        words, values = below(warp.staging, piece.word), source_row(warp.frame, piece.row, warp.scratch)
        bits, shift = (1 << piece.bits) - 1, piece.shift
        for lane in range(LANES):
            words[lane] |= (values[lane] & bits) << shift


@entry
def load(frame: Frame, operands: Transfer, op: Op) -> int:
    warp = warp_of(frame)
    access = staged_access(warp, op)
    if operands.row != NONE:
        access.target = row(frame, operands.row)
    aim_and_reach(warp, op, access, frame.active)
    warp.has_read_shared |= op.space == SHARED
    if operands.count:
        _unpack(warp, operands)
    return DONE


@entry
def store(frame: Frame, operands: Transfer, op: Op) -> int:
    warp = warp_of(frame)
    if op.space == SHARED and warp.has_read_shared and not warp.wave.launch.reverse:
        return AGAIN  # real warps run nearly in step, and kernels with a race may give right values only then
    access = staged_access(warp, op)
    if operands.row != NONE:
        access.source = row(frame, operands.row)
    else:
        pack(warp, operands)
    aim_and_reach(warp, op, access, frame.active)
    return DONE


@entry
def update(frame: Frame, operands: Transfer, op: Op) -> int:
    """The first two words that are packed hold the data, and the others what it is compared with."""
    warp = warp_of(frame)
    access = staged_access(warp, op)
    pack(warp, operands)
    access.second_source, access.target = below(warp.staging, 2), row(frame, operands.row)
    aim_and_reach(warp, op, access, frame.active)
    return DONE


@entry
def load_argument(frame: Frame, operands: Transfer, op: Op) -> int:
    words = words_at(program_of(warp_of(frame)).arguments.address + op.offset)
    for index in range(operands.count):
        piece = operands.pieces[index]
        value = _extended(words[piece.word], piece)
        fill(frame, piece.row, value)
        if piece.is_long:
            fill(frame, piece.row + 1, value >> 32)
    return DONE


@entry
def test_space(frame: Frame, operands: Values, op: Op) -> int:
    """The result goes to the row `op.value`: whether the address lies in one of some ranges."""
    warp = warp_of(frame)
    access = staged_access(warp, op)
    aim(warp, access, GENERIC, op.base, op.is_wide, op.offset)
    for lane in range(LANES):
        is_inside = False
        for index in range(operands.count):
            is_inside |= operands.items[2 * index] <= access.addresses[lane] < operands.items[2 * index + 1]
        warp.staging[lane] = -is_inside ^ op.value_flip
    put(row(frame, op.value), warp.staging, frame.active)
    return DONE

"""Turns an instruction's encoding into an `Op`, whichever family it is of."""

import functools
import re
from collections.abc import Sequence
from typing import Final, NamedTuple

import numpy as np

from drywarp.emulator.amdgpu.alu import lower as alu
from drywarp.emulator.amdgpu.control_ops import lower_control
from drywarp.emulator.amdgpu.core.state import MASK_WORDS, NONE, REGISTERS, SLOTS, Op
from drywarp.emulator.amdgpu.lds_ops import lower_lds
from drywarp.emulator.amdgpu.lowered import Lowered
from drywarp.emulator.amdgpu.matrix import lower as matrix
from drywarp.emulator.amdgpu.memory_ops import MEMORY, lower_memory
from drywarp.emulator.engine.access import WRITE
from drywarp.emulator.native.handlers import Handler, addresses
from drywarp.emulator.native.library import entry_address
from drywarp.emulator.native.structs import dtype_of
from drywarp.isa.effects import Effects, Role
from drywarp.isa.families import effects_of
from drywarp.isa.form import split_form
from drywarp.isa.instruction import Instruction, UnknownInstructionError, parse_instruction
from drywarp.isa.listing import Listed
from drywarp.isa.registers import FIRST_VGPR, Registers

CORE: Final = "drywarp.emulator.amdgpu.core.waves"

READS, WRITES, LOADS = int(Role.READ), int(Role.WRITE), int(Role.LOADED)
_CROSSES_LANES: Final = re.compile(r"v_(readlane|writelane|permlane|s?mfma)|\w+_dpp$")
_effects_of: Final = functools.cache(effects_of)


class Slot(NamedTuple):
    position: int  # among the operands
    registers: Registers
    roles: int


class Decoded(NamedTuple):
    text: str
    lowered: Lowered
    effects: Effects = Effects()
    slots: tuple[Slot, ...] = ()
    refusal: str | None = None  # why it cannot run

    @property
    def mnemonic(self) -> str:
        return self.text.partition(" ")[0]

    def registers(self, roles: int) -> int:
        """A bit for each."""
        found = 0
        for slot in self.slots:
            if slot.roles & roles:
                found |= (1 << slot.registers.end) - (1 << slot.registers.first)
        return found


@functools.lru_cache(maxsize=1 << 16)
def _decode(text: str, encoding: bytes, arch: str, keeps_half: bool) -> Decoded:
    try:
        instruction = parse_instruction(text)
        form, registers = split_form(instruction)
        effects = _effects_of(form, arch)
        operands = [
            *zip(range(SLOTS), registers, effects.operands, strict=False),
            (SLOTS - 1, *effects.implicit),
        ]
        slots = tuple(
            Slot(position, each, int(role) & (READS | WRITES | LOADS))
            for position, each, role in operands
            if each and role and each.end <= REGISTERS
        )
        return Decoded(text, _lower(instruction, encoding, arch, keeps_half), effects, slots)
    except UnknownInstructionError as error:
        return Decoded(text, Lowered("refuse"), refusal=str(error))


def decode(listed: Listed, arch: str, *, keeps_half: bool) -> Decoded:
    if listed.text is None:
        words = ", ".join(f"{word:#010x}" for word in np.frombuffer(listed.encoding, np.uint32))
        return Decoded(f".long {words}", Lowered("refuse"), refusal="it does not decode")
    return _decode(listed.text, listed.encoding, arch, keeps_half)


def _lower(instruction: Instruction, encoding: bytes, arch: str, keeps_half: bool) -> Lowered:
    name = instruction.mnemonic
    if lowered := lower_control(instruction):
        return lowered
    if name.startswith("ds_"):
        return lower_lds(instruction, encoding, keeps_half=keeps_half)
    if parts := MEMORY.fullmatch(name):
        return lower_memory(instruction, parts, keeps_half=keeps_half)
    return Lowered(*(matrix if name.startswith(("v_mfma", "v_smfmac")) else alu).lower(instruction, arch))


def op_records(instructions: Sequence[Decoded]) -> np.ndarray:
    """Complete but for what depends on their place."""
    distinct = list({id(each): each for each in instructions}.values())
    wanted = (handler for each in distinct for handler in (each.lowered.handler, each.lowered.combine))
    generated = addresses(handler for handler in wanted if isinstance(handler, Handler))
    records = np.zeros(len(distinct), dtype_of(Op))
    for number, each in enumerate(distinct):
        _fill(Op(records.ctypes.data + number * Op.byte_size), each, generated)
    numbers = {id(each): number for number, each in enumerate(distinct)}
    return records[[numbers[id(each)] for each in instructions]]


@functools.cache
def _table_address(table: tuple[int, ...]) -> tuple[int, object]:
    stored = np.array(table, np.uint16)
    return stored.ctypes.data, stored


def _fill(op: Op, decoded: Decoded, generated: dict[Handler, int]) -> None:
    lowered, name = decoded.lowered, decoded.mnemonic
    is_generated = isinstance(lowered.handler, Handler)
    op.handler = (
        generated[lowered.handler]
        if isinstance(lowered.handler, Handler)
        else entry_address(CORE, lowered.handler)
    )
    op.operands.fill(lowered.operands)
    for field, value in lowered.fields.items():
        setattr(op, field, value)
    for field, value in lowered.site.items():
        setattr(op.site, field, value)
    if lowered.combine:
        op.site.combine = generated[lowered.combine]
    if lowered.table:
        setattr(op, "table", _table_address(lowered.table)[0])  # noqa: B010
    if lowered.loads_to_lds:
        op.lds_site.action, op.lds_site.is_async = WRITE, 1

    op.is_vector = not name.startswith("s_") and not decoded.refusal
    op.reads_lds = name.startswith("ds_read")
    op.writes_lds = name.startswith("ds_write") or lowered.loads_to_lds
    op.crosses_lanes = bool(_CROSSES_LANES.match(name))
    op.is_counted = any(decoded.effects.orders)
    op.orders.fill(decoded.effects.orders)
    touched = decoded.registers(READS | WRITES | LOADS)
    op.touches.fill([touched >> 64 * word for word in range(MASK_WORDS)])
    first, end, roles = [0] * SLOTS, [0] * SLOTS, [0] * SLOTS
    for slot in decoded.slots:
        (first[slot.position], end[slot.position]), roles[slot.position] = slot.registers, slot.roles
        if slot.roles & LOADS:
            op.loaded_first, op.loaded_end = slot.registers
    op.first.fill(first)
    op.end.fill(end)
    op.roles.fill(roles)
    if is_generated:
        results = 2 if roles[1] == WRITES else 1  # a carry comes second
        positions = (results, results + 1, results + 2, 0)
        op.indexed_slots.fill([each if first[each] >= FIRST_VGPR else NONE for each in positions])

"""Lowers the global, flat, scratch, buffer and scalar memory instructions."""

import re
from typing import Final, NamedTuple

from drywarp.emulator.amdgpu.control_ops import scalar_register, scalar_source
from drywarp.emulator.amdgpu.core.state import NONE
from drywarp.emulator.amdgpu.lowered import Lowered
from drywarp.emulator.atomics import Atomic, atomic_handler
from drywarp.emulator.engine.access import ATOMIC, DEVICE_SCOPE, GROUP_SCOPE, PLAIN, READ, WRITE
from drywarp.emulator.native.handlers import Handler
from drywarp.isa.instruction import Instruction, UnknownInstructionError, operand_registers
from drywarp.isa.operands import Modifiers
from drywarp.isa.registers import FIRST_VGPR

MEMORY: Final = re.compile(r"(global|flat|scratch|buffer|s_buffer|s)_(load|store|atomic)_(lds_)?(\w+)")

_ACTIONS: Final = {"load": READ, "store": WRITE, "atomic": ATOMIC}
_HANDLERS: Final = {"s": "scalar_memory", "s_buffer": "scalar_buffer_memory"}
_TRANSFER: Final = re.compile(r"([us]?)(byte|short|dword)(?:x(\d+))?(_d16)?(_hi)?")
_UNITS: Final = {"byte": 1, "short": 2, "dword": 4}
_ATOMIC: Final = re.compile(r"(pk_)?([us](?=m[ia]))?([a-z]+)(?:_(b?f\d\d))?(_x2)?")


class Data(NamedTuple):
    """What the mnemonic says of the data that each lane moves."""

    size: int
    site: dict[str, int]
    combine: Handler | None = None


def transfer_data(size: int, *, signed: bool, half: bool, high: bool, keeps_half: bool) -> Data:
    """A load of a `half` fills 16 bits of its register. With SRAM ECC it zeroes the others (R5)."""
    result_bits = (0xFFFF << 16 * high) if half else 0xFFFF_FFFF
    kept_bits = ~result_bits & 0xFFFF_FFFF if keeps_half else 0
    return Data(
        size, {"is_signed": signed, "shift": 16 * high, "result_bits": result_bits, "kept_bits": kept_bits}
    )


def atomic_data(operation: str, element: str, elements: int = 1) -> Data:
    combine = atomic_handler(atomic := Atomic(operation, element, elements))
    if combine is None:
        raise UnknownInstructionError("it is not modelled")
    return Data(elements * int(element[-2:]) // 8, atomic.site, combine)


def row_of(operand: str) -> int:
    registers = operand_registers(operand)
    return registers.first - FIRST_VGPR if registers else NONE


def lower_memory(instruction: Instruction, parts: re.Match[str], *, keeps_half: bool) -> Lowered:
    space, action, modifiers = parts[1], _ACTIONS[parts[2]], Modifiers(instruction.modifiers)
    data = _atomic(parts[4]) if action == ATOMIC else _transfer(parts[4], keeps_half)
    is_scalar, to_lds = space in _HANDLERS, bool(parts[3]) or modifiers.flag("lds")
    narrow, wide = modifiers.flag("glc" if is_scalar else "sc0"), modifiers.flag("sc1")
    modifiers.flag("nt")  # a hint for the caches
    reaches_device = action == ATOMIC or wide or (narrow and is_scalar)
    scope = DEVICE_SCOPE if reaches_device else GROUP_SCOPE if narrow else PLAIN
    returns = action == ATOMIC and narrow

    operands = list(instruction.operands)
    fields = {"size": data.size, "immediate": modifiers.number("offset", 0)}
    if is_scalar:
        register = scalar_register(operands[0])
        fields |= {"data_row": register, "result_row": register, "base": scalar_register(operands[1])}
        fields["offset_register"], offset = _scalar_offset(operands[2])
        fields["immediate"] += offset
    elif space == "buffer":
        fields["data_row"] = fields["result_row"] = 0 if to_lds else row_of(operands.pop(0))
        fields |= _buffer_address(operands, modifiers)
    else:
        if returns or (action == READ and not to_lds):
            fields["result_row"] = row_of(operands.pop(0))
        fields["address_row"] = row_of(operands.pop(0))
        if action != READ:
            fields["data_row"] = row_of(operands.pop(0))
        fields["base"] = NONE if operands in ([], ["off"]) else scalar_register(operands[0])
    if data.site.get("compares"):
        fields["second_data_row"] = fields["data_row"] + data.size // 4
    modifiers.finish()
    site = {**data.site, "action": action, "scope": scope, "is_scalar": is_scalar, "returns": returns}
    site["is_volatile"] = action != ATOMIC and narrow and wide
    return Lowered(
        _HANDLERS.get(space, f"{space}_memory"), (), fields, site, data.combine, loads_to_lds=to_lds
    )


def _transfer(name: str, keeps_half: bool) -> Data:
    parts = _TRANSFER.fullmatch(name)
    if parts is None:
        raise UnknownInstructionError("formatted buffer accesses are not modelled")
    size = _UNITS[parts[2]] * int(parts[3] or 1)
    return transfer_data(
        size, signed=parts[1] == "s", half=bool(parts[4]), high=bool(parts[5]), keeps_half=keeps_half
    )


def _atomic(name: str) -> Data:
    parts = _ATOMIC.fullmatch(name)
    if parts is None:
        raise UnknownInstructionError("it is not modelled")
    element = parts[4] or ("i" if parts[2] == "s" else "u") + ("64" if parts[5] else "32")
    return atomic_data(parts[3].replace("cmpswap", "compare_swap"), element, 2 if parts[1] else 1)


def _scalar_offset(operand: str) -> tuple[int, int]:
    return (NONE, int(operand, 16)) if "0x" in operand else scalar_source(operand)


def _buffer_address(operands: list[str], modifiers: Modifiers) -> dict[str, int]:
    address, descriptor, offset = operands
    has_index, has_offset = modifiers.flag("idxen"), modifiers.flag("offen")
    register, constant = scalar_source(offset)
    return {
        "index_row": row_of(address) if has_index else NONE,
        "address_row": row_of(address) + has_index if has_offset else NONE,
        "base": scalar_register(descriptor),
        "offset_register": register,
        "second_immediate": constant,
    }

"""Lowers the instructions that steer a wave or its caches."""

import re
from collections.abc import Callable
from typing import Final

from drywarp.emulator.amdgpu.core.state import EXEC_SET, NONE, SCC_SET, VCC_SET
from drywarp.emulator.amdgpu.lowered import Lowered
from drywarp.isa.effects import COUNTER_LIMITS, COUNTER_NAMES
from drywarp.isa.instruction import Instruction, UnknownInstructionError
from drywarp.isa.operands import HardwareField, Kind, parse_operand

_CONDITIONS: Final = {
    "scc1": (SCC_SET, 0), "vccnz": (VCC_SET, 0), "execnz": (EXEC_SET, 0),
    "scc0": (SCC_SET, 1), "vccz": (VCC_SET, 1), "execz": (EXEC_SET, 1),
}  # fmt: skip
_INDEXED: Final = ("SRC0", "SRC1", "SRC2", "DST")
_PLACEMENT_SHIFTS: Final = {4: 0, 20: 32}  # HW_ID and XCC_ID
_INDEX, _INDEX_MODE = 0x00FF, 0xF000  # in M0


def scalar_register(operand: str) -> int:
    parsed = parse_operand(operand)
    if parsed.kind is not Kind.SCALAR or not isinstance(parsed.value, int):
        raise UnknownInstructionError(f"the operand {operand} is not modelled here")
    return parsed.value


def scalar_source(operand: str) -> tuple[int, int]:
    """A register or NONE, and a constant."""
    parsed = parse_operand(operand)
    if parsed.kind in (Kind.INTEGER, Kind.LITERAL) and isinstance(parsed.value, int):
        return NONE, parsed.value
    return scalar_register(operand), 0


def _registers(instruction: Instruction) -> tuple[int, ...]:
    return tuple(map(scalar_register, instruction.operands))


def _distance(instruction: Instruction) -> dict[str, int]:
    words = (int(instruction.operands[-1], 0) + 0x8000) % 0x10000 - 0x8000
    return {"immediate": 4 + 4 * words}


def _wait(instruction: Instruction) -> Lowered:
    counts = dict(re.findall(r"(\w+)\((\d+)\)", " ".join(instruction.modifiers)))
    limits = zip(COUNTER_NAMES, COUNTER_LIMITS, strict=True)
    return Lowered("wait", tuple(int(counts.get(name, limit)) for name, limit in limits))


def _indexing(instruction: Instruction) -> Lowered:
    part = instruction.mnemonic.rpartition("_")[2]
    index = (NONE, 0) if part == "mode" else scalar_source(instruction.operands[0])
    mode = sum(1 << bit for bit, name in enumerate(_INDEXED) if name in instruction.operands[-1])
    changed = {"on": _INDEX | _INDEX_MODE, "idx": _INDEX, "mode": _INDEX_MODE}[part]
    return Lowered("set_indexing", (*index, mode, changed, part == "on"))


def _relative_move(instruction: Instruction) -> Lowered:
    name = instruction.mnemonic
    return Lowered("move_relative", (*_registers(instruction), int(name[-2:]) // 32, "movreld" in name))


def _message(instruction: Instruction) -> Lowered:
    if instruction.operands != ["sendmsg(MSG_INTERRUPT)"]:
        raise UnknownInstructionError("only the message that interrupts the host is modelled")
    return Lowered("call_host", site={"is_scalar": 1})


def _placement(instruction: Instruction) -> Lowered | None:
    field = parse_operand(instruction.operands[1]).value
    if not isinstance(field, HardwareField) or field.register not in _PLACEMENT_SHIFTS:
        return None
    shift, bits = _PLACEMENT_SHIFTS[field.register] + field.offset, min(field.bits, 32 - field.offset)
    return Lowered("read_placement", (scalar_register(instruction.operands[0]), shift, (1 << bits) - 1))


def _device_fence(handler: str) -> Callable[[Instruction], Lowered]:
    """Without sc1 it concerns one workgroup, whose waves share their cache anyway."""
    return lambda instruction: Lowered(handler if "sc1" in instruction.modifiers else "nothing")


# By a pattern for the whole mnemonic.
_CONTROL: Final[dict[str, Callable[[Instruction], Lowered | None]]] = {
    r"s_waitcnt": _wait,
    r"s_(nop|sleep|setprio|wakeup|icache_inv|(inc|dec)perflevel|ttracedata|cbranch_cdbg\w+)|ds_nop": (
        lambda _: Lowered("nothing")
    ),
    r"s_(dcache_(wb\w*|discard\w*)|atc_probe\w*)": lambda _: Lowered("nothing", site={"is_scalar": 1}),
    r"s_branch": lambda each: Lowered("branch", fields=_distance(each)),
    r"s_cbranch_(scc[01]|(vcc|exec)n?z)": (
        lambda each: Lowered("branch_if", _CONDITIONS[each.mnemonic.rpartition("_")[2]], _distance(each))
    ),
    r"s_barrier": lambda _: Lowered("barrier"),
    r"s_endpgm": lambda _: Lowered("end_program"),
    r"s_sendmsg": _message,
    r"s_getreg_b32": _placement,
    r"s_trap": lambda _: Lowered("trap"),
    r"s_getpc_b64": lambda each: Lowered("get_pc", _registers(each)),
    r"s_setpc_b64": lambda each: Lowered("set_pc", _registers(each)),
    r"s_swappc_b64": lambda each: Lowered("swap_pc", _registers(each)),
    r"s_call_b64": lambda each: Lowered("call_offset", (scalar_register(each.operands[0]),), _distance(each)),
    r"s_mem(real)?time": lambda each: Lowered("read_clock", _registers(each), site={"is_scalar": 1}),
    r"buffer_wbl2": _device_fence("write_back_cache"),
    r"buffer_inv": _device_fence("invalidate_cache"),
    r"s_dcache_inv\w*": lambda _: Lowered("invalidate_scalar_cache", site={"is_scalar": 1}),
    r"s_setvskip": lambda each: Lowered("set_skipping", sum(map(scalar_source, each.operands), ())),
    r"s_set_gpr_idx_(on|idx|mode)": _indexing,
    r"s_set_gpr_idx_off": lambda _: Lowered("stop_indexing"),
    r"s_movrel[sd]_b(32|64)": _relative_move,
}
_BY_MNEMONIC: Final[dict[str, Callable[[Instruction], Lowered | None] | None]] = {}


def lower_control(instruction: Instruction) -> Lowered | None:
    """None if it is no such instruction."""
    name = instruction.mnemonic
    if name not in _BY_MNEMONIC:
        _BY_MNEMONIC[name] = next(
            (lower for pattern, lower in _CONTROL.items() if re.fullmatch(pattern, name)), None
        )
    lower = _BY_MNEMONIC[name]
    return lower(instruction) if lower else None

"""Lowers the ds_ instructions."""

import functools
import re
from typing import Final

from drywarp.emulator.amdgpu.lowered import Lowered
from drywarp.emulator.amdgpu.matrix.transposes import element_sources
from drywarp.emulator.amdgpu.memory_ops import atomic_data, row_of, transfer_data
from drywarp.emulator.amdgpu.registers import LANES
from drywarp.emulator.engine.access import ATOMIC, GROUP_SCOPE, READ, WRITE
from drywarp.isa.instruction import Instruction, UnknownInstructionError
from drywarp.isa.operands import Modifiers

_ACCESS: Final = re.compile(
    r"ds_(?P<packed>pk_)?(?P<operation>[a-z]+)(?P<two>2(?P<far>st64)?)?(?P<returns>_rtn)?(?P<by_lane>_addtid)?"
    r"_(?P<kind>[biuf]|bf)(?P<bits>\d+)(?P<half>_d16)?(?P<high>_hi)?(?:_tr_b(?P<element>\d+))?"
)
_OPERATIONS: Final = {"wrxchg": "swap", "cmpst": "compare_swap"}
_PERMUTES: Final = {"ds_bpermute_b32": "permute_backward", "ds_permute_b32": "permute_forward"}
_COUNTS: Final = {"ds_append": "add", "ds_consume": "sub"}


def lower_lds(instruction: Instruction, encoding: bytes, *, keeps_half: bool) -> Lowered:
    name, rows = instruction.mnemonic, list(map(row_of, instruction.operands))
    if "gds" in instruction.modifiers:
        raise UnknownInstructionError("GDS is not modelled")
    if name == "ds_swizzle_b32":  # LLVM prints its offset in many forms
        table = _swizzle_sources(int.from_bytes(encoding[:2], "little"))
        return Lowered("swizzle", fields={"result_row": rows[0], "data_row": rows[1]}, table=table)
    modifiers = Modifiers(instruction.modifiers)
    fields = {"immediate": modifiers.number("offset", 0)}
    if name in _PERMUTES:
        return Lowered(
            _PERMUTES[name],
            fields=fields | dict(zip(("result_row", "address_row", "data_row"), rows, strict=True)),
        )
    if name in _COUNTS:
        combine = atomic_data(_COUNTS[name], "u32").combine
        site = {"action": ATOMIC, "scope": GROUP_SCOPE, "returns": 1}
        return Lowered("lds_count_lanes", (), fields | {"size": 4, "result_row": rows[0]}, site, combine)
    parts = _ACCESS.fullmatch(name)
    if parts is None:
        raise UnknownInstructionError("it is not modelled")
    return _lower_access(parts, rows, fields, modifiers, keeps_half)


def _lower_access(
    parts: re.Match[str], rows: list[int], fields: dict[str, int], modifiers: Modifiers, keeps_half: bool
) -> Lowered:
    operation, kind, bits = parts["operation"], parts["kind"], int(parts["bits"])
    action = {"read": READ, "write": WRITE}.get(operation, ATOMIC)
    if action == ATOMIC:
        element = f"{'u' if kind == 'b' else kind}{bits}"
        data = atomic_data(_OPERATIONS.get(operation, operation), element, 2 if parts["packed"] else 1)
    else:
        half, high = bool(parts["half"]), bool(parts["high"])
        data = transfer_data(bits // 8, signed=kind == "i", half=half, high=high, keeps_half=keeps_half)
    names = ["result_row"] if action == READ or parts["returns"] else []
    names += [] if parts["by_lane"] else ["address_row"]
    names += ["second_data_row", "data_row"] if operation == "cmpst" else ["data_row", "second_data_row"]
    fields |= {"size": data.size, **dict(zip(names, rows, strict=False))}
    site = {
        **data.site,
        "action": action,
        "returns": bool(parts["returns"]),
        "scope": GROUP_SCOPE * (action == ATOMIC),
    }

    handler = "lds_by_lane" if parts["by_lane"] else "lds_memory"
    if parts["two"]:
        unit, handler = data.size * (64 if parts["far"] else 1), "lds_two_places"
        fields["immediate"], fields["second_immediate"] = (
            unit * modifiers.number(f"offset{n}", 0) for n in "01"
        )
    modifiers.finish()
    if parts["element"]:
        element_bits = int(parts["element"])
        return Lowered("lds_transposed", (element_bits,), fields, site, table=_transposition(element_bits))
    return Lowered(handler, (), fields, site, data.combine)


def _swizzle_sources(pattern: int) -> tuple[int, ...]:
    """ "DS_SWIZZLE_B32" in the ISA guide. Each half of the wave keeps to itself."""

    def source(lane: int) -> int:
        low, middle, high = (pattern >> shift & 31 for shift in (0, 5, 10))
        if pattern >= 0xE000:  # FFT
            return int(f"{lane:05b}"[::-1], 2) >> low.bit_count() | lane & low
        if pattern >= 0xC000:  # rotate
            return lane & low | lane + (-middle if high & 1 else middle) & ~low & 31
        if pattern >= 0x8000:
            return lane & ~3 | pattern >> 2 * (lane & 3) & 3
        return (lane & low | middle) ^ high

    return tuple(lane & 32 | source(lane & 31) for lane in range(LANES))


@functools.cache
def _transposition(bits: int) -> tuple[int, ...]:
    """For halves, the source of each; otherwise pairs of source and target. Places count through the rows."""
    sources = element_sources(bits)
    count = len(sources) // LANES

    def first_bit(element: int) -> int:
        lane, bit = element // count, element % count * bits
        return 32 * (bit // 32 * LANES + lane) + bit % 32

    moves = sorted((first_bit(target), first_bit(source)) for target, source in enumerate(sources))
    if bits == 16:
        return tuple(source // 16 for _, source in moves)
    return tuple(place for target, source in moves for place in (source, target))

"""From the text of a matrix instruction to its handler and operands."""

import struct
from typing import Any, Final

from drywarp.emulator.amdgpu.matrix.opcodes import MIXED, MIXED_FORMATS, OPCODES, Product, Variant
from drywarp.emulator.amdgpu.registers import LANES, ROWS, Call
from drywarp.emulator.native.handlers import Handler
from drywarp.isa.instruction import Instruction, UnknownInstructionError, integer_operand, operand_registers
from drywarp.isa.registers import FIRST_VGPR, File

_INLINE_INTEGERS: Final = range(-16, 65)
_INLINE_FLOATS: Final = {
    **{text: float(text) for size in (0.5, 1.0, 2.0, 4.0) for text in (f"{size}", f"{-size}")},
    **dict.fromkeys(("0.15915494", "0.15915494309189532"), float.fromhex("0x1.45f306dc9c882p-3")),  # 1 / 2 pi
}


class _Modifiers:
    """Each is taken once, so that none that is left over goes unnoticed."""

    def __init__(self, modifiers: list[str]) -> None:
        self.left = {name: value for name, _, value in (each.partition(":") for each in modifiers)}

    def number(self, name: str) -> int:
        return int(self.left.pop(name, "0"), 0)

    def bits(self, name: str) -> tuple[int, ...]:
        return tuple(map(int, self.left.pop(name, "[0,0,0]").strip("[]").split(",")))


def lower(instruction: Instruction, arch: str) -> Call:
    product = OPCODES[arch].get(instruction.mnemonic)
    if product is None:
        raise UnknownInstructionError(f"{instruction.mnemonic} is not modelled")
    if len(instruction.operands) != (6 if product.scaled else 4):
        raise UnknownInstructionError("its operands are invalid")
    modifiers = _Modifiers(instruction.modifiers)
    variant = _variant(product, modifiers)
    sizes = variant.product.registers
    operands = [_first_row(operand, size) for operand, size in zip(instruction.operands, sizes, strict=False)]

    third = instruction.operands[3]
    if product.sparse:
        operands += [_first_row(third, 1), _index_bit(product, modifiers)]
    elif operand_registers(third) is None:
        variant = variant._replace(constant_addend=True)
        operands.append(_constant(third, product))
    else:
        operands.append(_first_row(third, sizes[0]))
        if 0 < abs(operands[3] - operands[0]) < sizes[0] and sizes[0] > 4:  # LLVM's assembler refuses it too
            raise UnknownInstructionError("its C overlaps a part of its D")
    if product.scaled:
        selectors = zip(modifiers.bits("op_sel")[:2], modifiers.bits("op_sel_hi"), strict=False)
        operands += [_first_row(operand, 1) for operand in instruction.operands[4:]]
        operands += [8 * (low + 2 * high) for low, high in selectors]

    if modifiers.left:
        raise UnknownInstructionError(f"the modifier {next(iter(modifiers.left))} is not modelled")
    return Call(Handler(_define, variant), tuple(operands))


def _define(module: Any, name: str, variant: Variant) -> None:
    from drywarp.emulator.amdgpu.matrix.multiply import define  # a warm cache never needs it

    define(module, name, variant)


def _variant(product: Product, modifiers: _Modifiers) -> Variant:
    """cbsz, abid and blgp mean something else in each family."""
    if product.sparse:
        return Variant(product)
    cbsz = modifiers.number("cbsz")
    if product.a == MIXED:
        blgp = modifiers.number("blgp")
        if max(cbsz, blgp) >= len(MIXED_FORMATS):
            raise UnknownInstructionError(f"the format {max(cbsz, blgp)} is reserved")
        return Variant(product._replace(a=MIXED_FORMATS[cbsz], b=MIXED_FORMATS[blgp]))
    abid = modifiers.number("abid")
    if product.a == "f64":  # the ISA says that these ignore cbsz and abid
        return Variant(product, negated=modifiers.bits("neg"))
    if 1 << cbsz > product.blocks or abid >= 1 << cbsz:
        raise UnknownInstructionError(f"the ISA leaves cbsz:{cbsz} abid:{abid} undefined for this shape")
    return Variant(product, cbsz=cbsz, abid=abid, blgp=modifiers.number("blgp"))


def _index_bit(product: Product, modifiers: _Modifiers) -> int:
    """The index register holds as many sets of two-bit indices as fit, and abid picks one."""
    set_bits = 2 * product.stored_depth * product.width // LANES
    cbsz, abid = modifiers.number("cbsz"), modifiers.number("abid")
    return 0 if cbsz & 3 else abid * set_bits % 32


def _first_row(operand: str, count: int) -> int:
    registers = operand_registers(operand) if operand[:1] in ("v", "a") else None
    if registers is None or registers.file != File.VECTOR or registers.end - registers.first != count:
        raise UnknownInstructionError(f"the operand {operand} is not modelled")
    assert registers.end - FIRST_VGPR <= ROWS
    return registers.first - FIRST_VGPR


def _constant(operand: str, product: Product) -> int:
    """The bits of every element of C. An integer is not converted to a float, nor a float to an integer."""
    if operand in _INLINE_FLOATS:
        packed = struct.pack("<d" if product.result == "f64" else "<f", _INLINE_FLOATS[operand])
        return int.from_bytes(packed, "little", signed=True)
    value = integer_operand(operand)
    if value is None or value not in _INLINE_INTEGERS:
        raise UnknownInstructionError(f"the operand {operand} is not modelled")
    return value

"""From the text of a matrix instruction to its handler and operands."""

from typing import Any

from drywarp.emulator.amdgpu.matrix.opcodes import MIXED_FORMATS, OPCODES, Product, Variant
from drywarp.emulator.amdgpu.registers import LANES, Call
from drywarp.emulator.native.handlers import Handler
from drywarp.emulator.symbolic.types import F32, F64
from drywarp.isa.instruction import Instruction, UnknownInstructionError
from drywarp.isa.operands import Kind, Modifiers, Signs, parse_operand
from drywarp.isa.registers import FIRST_VGPR


def lower(instruction: Instruction, arch: str) -> Call:
    product = OPCODES[arch].get(instruction.mnemonic)
    if product is None:
        raise UnknownInstructionError(f"{instruction.mnemonic} is not modelled")
    if len(instruction.operands) != (6 if product.scaled else 4):
        raise UnknownInstructionError("its operands are invalid")
    modifiers = Modifiers(instruction.modifiers)
    variant = _variant(product, modifiers)
    sizes = variant.product.registers
    operands = [_first_row(operand, size) for operand, size in zip(instruction.operands, sizes, strict=False)]

    third = instruction.operands[3]
    if product.sparse:
        operands += [_first_row(third, 1), _index_bit(product, modifiers)]
    elif parse_operand(third).kind is not Kind.VECTOR:
        variant = variant._replace(constant_addend=True)
        operands.append(_constant(third, product))
    else:
        operands.append(_first_row(third, sizes[0]))
        if 0 < abs(operands[3] - operands[0]) < sizes[0] and sizes[0] > 4:  # LLVM's assembler refuses it too
            raise UnknownInstructionError("its C overlaps a part of its D")
    if product.scaled:
        low, high = _three_bits(modifiers, "op_sel"), _three_bits(modifiers, "op_sel_hi")
        operands += [_first_row(operand, 1) for operand in instruction.operands[4:]]
        operands += [8 * (low[side] + 2 * high[side]) for side in (0, 1)]

    modifiers.finish()
    return Call(Handler(_define, variant), tuple(operands))


def _define(module: Any, name: str, variant: Variant) -> None:
    from drywarp.emulator.amdgpu.matrix.multiply import define  # a warm cache never needs it

    define(module, name, variant)


def _variant(product: Product, modifiers: Modifiers) -> Variant:
    """cbsz, abid and blgp mean something else in each family."""
    if product.sparse:
        return Variant(product)
    cbsz = modifiers.number("cbsz", 0)
    if product.mixed:
        blgp = modifiers.number("blgp", 0)
        if max(cbsz, blgp) >= len(MIXED_FORMATS):
            raise UnknownInstructionError(f"the format {max(cbsz, blgp)} is reserved")
        return Variant(product._replace(a=MIXED_FORMATS[cbsz], b=MIXED_FORMATS[blgp]))
    abid = modifiers.number("abid", 0)
    if product.a == F64:  # the ISA says that these ignore cbsz and abid
        return Variant(product, negated=_three_bits(modifiers, "neg"))
    if 1 << cbsz > product.blocks or abid >= 1 << cbsz:
        raise UnknownInstructionError(f"the ISA leaves cbsz:{cbsz} abid:{abid} undefined for this shape")
    return Variant(product, cbsz=cbsz, abid=abid, blgp=modifiers.number("blgp", 0))


def _index_bit(product: Product, modifiers: Modifiers) -> int:
    """The index register holds as many sets of two-bit indices as fit, and abid picks one."""
    set_bits = 2 * product.stored_depth * product.width // LANES
    cbsz, abid = modifiers.number("cbsz", 0), modifiers.number("abid", 0)
    return 0 if cbsz & 3 else abid * set_bits % 32


def _three_bits(modifiers: Modifiers, name: str) -> tuple[int, ...]:
    return tuple(modifiers.numbers(name)) or (0, 0, 0)


def _first_row(text: str, count: int) -> int:
    kind, first, registers, signs = parse_operand(text)
    if (kind, registers, signs) != (Kind.VECTOR, count, Signs()) or not isinstance(first, int):
        raise UnknownInstructionError(f"the operand {text} is not modelled")
    return first - FIRST_VGPR


def _constant(text: str, product: Product) -> int:
    """The bits of every element of C. An integer is not converted to a float, nor a float to an integer."""
    kind, value, _, signs = parse_operand(text)
    if kind not in (Kind.INTEGER, Kind.REAL) or signs != Signs() or not isinstance(value, int | float):
        raise UnknownInstructionError(f"the operand {text} is not modelled")
    if isinstance(value, int):
        return value
    code = (F64 if product.result == F64 else F32).code(value)
    return code - (code >> 63 << 64)  # the slots are signed

"""From an instruction that only computes on registers to the handler that runs it."""

import functools
from collections.abc import Iterator

from drywarp.emulator.native.handlers import Handler
from drywarp.emulator.ptx.alu import handler
from drywarp.emulator.ptx.alu.constants import constant_bits
from drywarp.emulator.ptx.alu.form import DIRECTED, DIRECTIONS, Form, Place
from drywarp.emulator.ptx.alu.op import Carry, Listed, Op, Options, split_types
from drywarp.emulator.ptx.alu.ops.catalogue import OPS
from drywarp.emulator.ptx.alu.ops.video import VIDEO_OPCODES
from drywarp.emulator.ptx.alu.warp import row_offset
from drywarp.emulator.ptx.matrix import lower as matrix
from drywarp.emulator.ptx.operation import Bundle, Call, Immediate, Operand, Operation, Register, Sink
from drywarp.emulator.symbolic.packing import Element, Packed
from drywarp.emulator.symbolic.types import BOOL
from drywarp.isa.instruction import UnknownInstructionError


def lower(operation: Operation) -> Call:
    opcode, suffixes, operands = operation
    if opcode in matrix.OPCODES:
        return matrix.lower(operation)
    outline = tuple(len(operand.parts) if isinstance(operand, Bundle) else 0 for operand in operands)
    selectors = tuple(map(_selector, operands)) if opcode in VIDEO_OPCODES else ()
    row, options, direction = _find(opcode, suffixes, outline, selectors)
    op, places, slots = OPS[opcode][row], [], []
    for position, shape, operand in _flattened(op, operation):
        if isinstance(operand, Register):
            register = Register(operand.row, operand.bits) if selectors else operand
            places.append(_place_of(register, shape, opcode, is_result=position == 0))
            slots.append(row_offset(operand.row))
        elif isinstance(operand, Sink) != (position == 0):
            raise UnknownInstructionError(f"operand {position} of {opcode} is invalid")
        else:
            places.append(Place.SINK if isinstance(operand, Sink) else Place.CONSTANT)
            slots.append(0 if isinstance(operand, Sink) else constant_bits(operand, shape))
    return Call(Handler(handler.define, Form(opcode, row, options, tuple(places))), (*slots, *direction))


def _selector(operand: Operand) -> str:
    return "-" * operand.negated + operand.selector if isinstance(operand, Register) else ""


@functools.lru_cache(maxsize=1 << 12)
def _find(
    opcode: str, suffixes: tuple[str, ...], outline: tuple[int, ...], selectors: tuple[str, ...]
) -> tuple[int, Options, tuple[int, ...]]:
    """The row, its options, and the direction in which it rounds if that is not to nearest."""
    types, others = split_types(suffixes)
    name, problem = ".".join([opcode, *suffixes]), "is not modelled"
    for row, op in enumerate(OPS.get(opcode, ())):
        if op.types != types or (options := op.options(others)) is None:
            continue
        lists = tuple(len(shape.parts) if isinstance(shape, Listed) else 0 for shape in op.written)
        if outline != lists or (selections := op.selections(selectors)) is None:
            problem = "with these operands is not modelled"
            continue
        chosen = dict(options + selections)
        rounding = chosen.pop("rounding", "rn")
        if rounding == "rn":
            return row, tuple(chosen.items()), ()
        return row, (*chosen.items(), ("rounding", DIRECTED)), (int(DIRECTIONS[rounding]),)
    raise UnknownInstructionError(f"{name} {problem}")


def _flattened(
    op: Op, operation: Operation
) -> Iterator[tuple[int, Element | Packed, Register | Immediate | Sink]]:
    for position, (shape, operand) in enumerate(zip(op.written, operation.operands, strict=True)):
        if isinstance(shape, Listed) and isinstance(operand, Bundle):
            yield from ((position, *pair) for pair in zip(shape.parts, operand.parts, strict=True))
        else:
            assert not isinstance(shape, Listed | Carry)
            assert not isinstance(operand, Bundle)
            yield position, shape, operand


def _place_of(register: Register, shape: Element | Packed, opcode: str, *, is_result: bool) -> Place:
    if register.selector or (register.negated and (is_result or shape != BOOL)):
        raise UnknownInstructionError(f"a modifier on this operand of {opcode} is not modelled")
    may_be_longer = shape != BOOL and (opcode == "cvt" or (opcode == "mov" and not is_result))
    if register.bits != shape.bits and not (may_be_longer and shape.bits < register.bits <= 64):
        raise UnknownInstructionError(
            f"{opcode} needs {shape.bits} bits where a register has {register.bits}"
        )
    if is_result and shape.bits < register.bits == 64:
        return Place.LONG
    return Place.NEGATED if register.negated else Place.REGISTER

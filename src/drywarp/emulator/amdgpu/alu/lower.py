"""From an ALU instruction to the handler that runs it."""

import functools
from typing import Final, TypeAlias

from drywarp.emulator.amdgpu.alu import hardware, lanes, scalar, vector
from drywarp.emulator.amdgpu.alu.constants import constant_bits
from drywarp.emulator.amdgpu.alu.dpp import read_shuffle
from drywarp.emulator.amdgpu.alu.form import CONSTANTS_SLOT, Form, Result, Source
from drywarp.emulator.amdgpu.alu.op import Implicit, Op, Place, element_of
from drywarp.emulator.amdgpu.alu.ops.catalogue import find_op
from drywarp.emulator.amdgpu.alu.selection import Selection, elements
from drywarp.emulator.amdgpu.registers import OPERAND_SLOTS, Call
from drywarp.emulator.native.handlers import Handler
from drywarp.emulator.symbolic.packing import Element, Packed
from drywarp.emulator.symbolic.types import BOOL, FloatType
from drywarp.isa.instruction import Instruction, UnknownInstructionError
from drywarp.isa.operands import NO_SIGNS, Kind, Modifiers, Operand, Signs, parse_operand, split_encoding
from drywarp.isa.registers import FIRST_VGPR

_FLAGS: Final = {"scc": Place.SCC, "vccz": Place.VCCZ, "execz": Place.EXECZ}

# What a form takes from an operand: where it is, how many registers it has, and its signs.
_Outline: TypeAlias = tuple[Place, int, Signs]


def lower(instruction: Instruction, arch: str) -> Call:
    mnemonic, texts, modifiers = instruction
    if mnemonic.startswith("v_bitop3_"):  # one handler serves all truth tables, as a last operand
        table = Modifiers(modifiers).number("bitop3", 0)
        texts, modifiers = [*texts, str(table)], [each for each in modifiers if not each.startswith("bitop3")]
    operands = list(map(parse_operand, texts))
    if mnemonic.startswith(("s_getreg_", "s_setreg_")):
        mnemonic, operands = hardware.resolve(mnemonic, operands)
    handler, sources, encoding = _handler(mnemonic, tuple(map(_outline, operands)), tuple(modifiers), arch)

    slots = [0] * OPERAND_SLOTS
    for slot, operand in enumerate(operands):
        if operand.registers:
            assert isinstance(operand.value, int)
            slots[slot] = operand.value - (FIRST_VGPR if operand.kind is Kind.VECTOR else 0)
        elif sources[slot].place is Place.UNIFORM:
            slots[slot] = constant_bits(operand, sources[slot], encoding)
            slots[CONSTANTS_SLOT] |= 1 << slot
    return Call(handler, tuple(slots))


def _outline(operand: Operand) -> _Outline:
    flag = _FLAGS.get(operand.value) if isinstance(operand.value, str) else None
    return flag or (Place.VECTOR if operand.kind is Kind.VECTOR else Place.UNIFORM), *operand[2:]


@functools.lru_cache(maxsize=1 << 14)
def _handler(
    mnemonic: str, operands: tuple[_Outline, ...], modifier_texts: tuple[str, ...], arch: str
) -> tuple[Handler, dict[int, Source], str]:
    name, encoding = split_encoding(mnemonic)
    op, modifiers = lanes.OPS.get((name, arch)) or find_op(name, arch), Modifiers(modifier_texts)
    if op is None:
        raise UnknownInstructionError(f"{name} is not modelled")
    if sum(not isinstance(shape, Implicit) for shape in (*op.results, *op.sources)) != len(operands):
        raise UnknownInstructionError(f"{name} with {len(operands)} operands is not modelled")

    selection = Selection(op, modifiers)
    results = _results(op, operands, selection)
    form = Form(name, op.arch, results, _sources(op, operands, selection, results))
    if (name, arch) in lanes.OPS:
        handler = lanes.handler(form, modifiers)
    elif name.startswith("s_"):
        handler, encoding = Handler(scalar.define, form), "scalar"
    else:
        shuffle = read_shuffle(modifiers) if encoding == "dpp" else None
        handler = Handler(
            vector.define, _with_output_modifiers(form._replace(shuffle=shuffle), op, modifiers)
        )
    selection.finish()
    modifiers.finish()
    return handler, {source.slot: source for source in form.sources}, encoding


def _results(op: Op, operands: tuple[_Outline, ...], selection: Selection) -> tuple[Result, ...]:
    results = []
    for slot, shape in enumerate(op.results):  # the implicit ones come last
        if isinstance(shape, Implicit):
            assert isinstance(shape.place, Place)
            results.append(Result(shape.place, -1, shape.type.bits))
            continue
        place, registers, signs = operands[slot]
        if registers != _registers(shape) or signs != NO_SIGNS:
            raise UnknownInstructionError("its destination is not modelled")
        field = selection.result() if slot == 0 and place is Place.VECTOR else (shape.bits,)
        results.append(Result(place, slot, *field))
    return tuple(results)


def _sources(
    op: Op, operands: tuple[_Outline, ...], selection: Selection, results: tuple[Result, ...]
) -> tuple[Source, ...]:
    sources = []
    slot = first = sum(not isinstance(shape, Implicit) for shape in op.results)
    for shape in op.sources:
        if isinstance(shape, Implicit):
            home = (shape.place, -1) if isinstance(shape.place, Place) else results[shape.place][:2]
            sources.append(Source(*home, shape.type.bits, elements(shape.type)))
            continue
        place, registers, signs = operands[slot]
        is_wide_scalar = place is Place.UNIFORM and shape.bits > 64
        if (
            registers not in (0, _registers(shape))
            or is_wide_scalar
            or (shape == BOOL and place is Place.VECTOR)
        ):
            raise UnknownInstructionError(f"operand {slot} of this size is not modelled")
        sources.append(Source(place, slot, shape.bits, selection.source(slot - first, shape, signs)))
        slot += 1
    return tuple(sources)


def _with_output_modifiers(form: Form, op: Op, modifiers: Modifiers) -> Form:
    if not op.results:
        return form
    result = element_of(op.results[0])
    if isinstance(result, FloatType):
        factor = modifiers.number("mul", 1) / modifiers.number("div", 1)
        return form._replace(clamp=modifiers.flag("clamp"), factor=factor)
    if op.clamped and form.results[0].bits >= result.bits:
        return form._replace(clamp=modifiers.flag("clamp"))
    if isinstance(element_of(op.sources[0]), FloatType):
        modifiers.flag("clamp")  # on a comparison or a conversion it only asks for exceptions
    return form


def _registers(shape: Element | Packed) -> int:
    return 2 if shape == BOOL else -(-shape.bits // 32)

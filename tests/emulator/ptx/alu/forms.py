"""Instructions that cover the catalogue: every row, and for each opcode every choice that its rows offer."""

import functools
import random
import re

from drywarp.emulator.ptx.alu.op import Listed
from drywarp.emulator.ptx.alu.ops.catalogue import OPS
from drywarp.emulator.ptx.operation import Bundle, Immediate, Operation
from drywarp.emulator.symbolic.packing import Packed
from drywarp.emulator.symbolic.types import FloatType
from tests.emulator.alu.reference.numbers import number_format
from tests.emulator.ptx.alu.bench import allocator, parts_of

_SELECTORS = (
    "",
    "b0",
    "b1",
    "b3",
    "h0",
    "h1",
    "b20",
    "b321",
    "h10",
    "h03",
    "h22",
    "b0527",
    "b6413",
    "-",
    "-h1",
)
_FLOATS = {(11, 52): "f64", (8, 23): "f32", (5, 10): "f16", (8, 7): "bf16", (4, 3): "fp8", (5, 2): "bf8"}


@functools.cache
def forms(opcode, stride=1):
    """Pairs of a row and an instruction. A stride leaves rows out."""
    chance, seen, made = random.Random(opcode), set(), []
    for op in OPS[opcode][::stride]:
        kind = tuple(_name_of(shape) for shape in op.written if isinstance(_element(shape), FloatType))
        choices = [[*each.choices, *[""] * each.is_optional] for each in op.suffixes]
        choices += [[each for each in _SELECTORS if re.fullmatch(pattern, each)] for pattern in op.selectors]
        while True:
            unseen = [
                [each for each in some if (kind, n, each) not in seen] for n, some in enumerate(choices)
            ]
            picks = [chance.choice(new or some) for new, some in zip(unseen, choices, strict=True)]
            made.append((op, _instruction(op, picks, chance)))
            seen.update((kind, n, each) for n, each in enumerate(picks))
            if all(len(new) <= 1 for new in unseen):
                break
    return made


def _instruction(op, picks, chance):
    suffixes, selectors, new = picks[: len(op.suffixes)], picks[len(op.suffixes) :], allocator()
    if "po" in suffixes or (selectors[-1:] == ["-"] and "".join(selectors).count("-") == 2):
        selectors = [each.lstrip("-") for each in selectors]  # vmad may negate only one thing

    def operand(position, shape):
        if isinstance(shape, Listed):
            return Bundle(tuple(operand(position, part) for part in shape.parts))
        if (op.opcode, position) == ("lop3", 4):
            return Immediate(chance.getrandbits(8))
        if selectors:
            return new(
                shape.bits, negated="-" in selectors[position], selector=selectors[position].lstrip("-")
            )
        return new(shape.bits, negated=shape.bits == 1 and position > 0 and chance.random() < 0.3)

    others = tuple(filter(None, suffixes))
    ordered = op.types + others if selectors or op.opcode == "prmt" else others + op.types
    return Operation(op.opcode, ordered, tuple(operand(*each) for each in enumerate(op.written)))


def _element(shape):
    return shape.element if isinstance(shape, Packed) else shape


def _name_of(element):
    element = _element(element)
    return (
        _FLOATS[element.exponent_bits, element.fraction_bits]
        if isinstance(element, FloatType)
        else f"u{element.bits}"
    )


@functools.cache
def _pool(name):
    chance = random.Random(name)
    return [number_format(name).sample(chance) for _ in range(4000)]


def draw_sources(op, instruction, count, chance):
    """For each source register, that many codes: edges, small numbers and noise, often equal to the last one's."""
    shapes = [
        part for shape in op.written[1:] for part in (shape.parts if isinstance(shape, Listed) else [shape])
    ]
    columns = []
    for position, shape in enumerate(shapes):
        bits, pool = _element(shape).bits, _pool(_name_of(shape)) if shape.bits > 1 else (0, 1)
        elements = zip(*(chance.choices(pool, k=count) for _ in range(shape.bits // bits)), strict=True)
        codes = [sum(code << n * bits for n, code in enumerate(each)) for each in elements]
        if position and shapes[position - 1] == shape:
            codes[::11] = columns[-1][::11]
        columns.append(codes)
    if op.opcode == "fns":  # a larger base is undefined
        columns[1] = [code % 32 for code in columns[1]]
    if op.opcode == "lop3":
        columns[3] = [instruction.operands[4].value] * count
    return dict(zip(parts_of(*instruction.operands[1:]), columns, strict=True))

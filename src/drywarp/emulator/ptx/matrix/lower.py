"""From mma or wmma.mma to its handler. The caller must see to it that the whole warp takes part."""

import functools
from typing import Any, Final

from drywarp.emulator.native.handlers import Handler
from drywarp.emulator.ptx.alu.constants import constant_bits
from drywarp.emulator.ptx.alu.form import DIRECTIONS, Place
from drywarp.emulator.ptx.alu.warp import row_offset
from drywarp.emulator.ptx.matrix.layouts import fragments
from drywarp.emulator.ptx.matrix.shapes import PRODUCTS, TYPES
from drywarp.emulator.ptx.matrix.variant import Variant
from drywarp.emulator.ptx.operation import Bundle, Call, Immediate, Operation, Register
from drywarp.emulator.symbolic.types import U32, U64
from drywarp.isa.instruction import UnknownInstructionError

OPCODES: Final = ("mma", "wmma")


def lower(operation: Operation) -> Call:
    variant, direction = _read(operation.opcode, operation.suffixes)
    product, operands = variant.product, operation.operands
    wanted = [each.registers for each in fragments(product)] + [1, 1] * product.is_sparse
    lists = [each.parts if isinstance(each, Bundle) else (each,) for each in operands]
    if list(map(len, lists)) != wanted or not all(isinstance(part, Register) for part in lists[0]):
        raise UnknownInstructionError(f"{product.opcode}.{product.shape} with these operands is not modelled")
    word, places, slots = U64 if product.a == "f64" else U32, [], []
    for part in (part for parts in lists for part in parts):
        if isinstance(part, Immediate):
            places.append(Place.CONSTANT)
            slots.append(constant_bits(part, word))
        elif isinstance(part, Register) and part.bits == word.bits:
            places.append(Place.REGISTER)
            slots.append(row_offset(part.row))
        else:
            raise UnknownInstructionError(f"{product.opcode} needs registers of {word.bits} bits")
    if product.is_sparse and not (
        places[-1] is Place.CONSTANT and 0 <= slots[-1] < 4 // product.metadata_lanes
    ):
        raise UnknownInstructionError("the ISA leaves this sparsity selector undefined")
    return Call(Handler(_define, variant._replace(places=tuple(places))), (*slots, *direction))


def _define(module: Any, name: str, variant: Variant) -> None:
    from drywarp.emulator.ptx.matrix.multiply import define  # a warm cache never needs it

    define(module, name, variant)


@functools.lru_cache(maxsize=1 << 8)
def _read(opcode: str, suffixes: tuple[str, ...]) -> tuple[Variant, tuple[int, ...]]:
    left = list(suffixes)

    def take(*choices: str) -> tuple[str, ...]:
        taken = tuple(each for each in left if each in choices)
        left[:] = [each for each in left if each not in choices]
        return taken

    refusal = UnknownInstructionError(f"{'.'.join([opcode, *suffixes])} is not modelled")
    if opcode == "wmma" and not take("mma"):
        raise refusal
    take("sync", "aligned")
    family = f"{opcode}.sp" if take("sp", "sp::ordered_metadata") else opcode
    types, orders = take(*TYPES), take("row", "col")
    if opcode == "wmma" and len(types) == 2:
        types = types[0], "f16", "f16", types[1]
    shape = "".join(take(*(each for each in left if each.startswith("m"))))
    if (product := PRODUCTS.get((family, shape, *types))) is None or len(orders) != 2:
        raise refusal
    if opcode == "wmma" and TYPES[product.a].bits >= 8:
        orders = "row", "col"  # they only describe memory
    rounding = take("rn", *DIRECTIONS) if product.a == "f64" else ()
    logic = "".join(take("and", "xor")) if product.a == "b1" and take("popc") else ""
    saturates = product.d == "s32" and product.a != "b1" and bool(take("satfinite"))
    is_ordered = orders == ("row", "col") or product.is_fourfold
    if left or not is_ordered or len(rounding) > 1 or (product.a == "b1" and logic not in ("and", "xor")):
        raise refusal
    direction = tuple(int(DIRECTIONS[each]) for each in rounding if each != "rn")
    return Variant(product, orders, (), saturates, logic, bool(direction)), direction

"""The scalar ALU."""

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Final

from drywarp.emulator.amdgpu.alu.op import EXEC, SCC, Implicit, Op, Place, previous
from drywarp.emulator.amdgpu.alu.ops.common import first_one_from_bottom
from drywarp.emulator.symbolic.integers import (
    RELATIONS,
    add_with_carry,
    bit_field,
    first_one_from_top,
    multiply_high,
    ones,
    subtract_with_borrow,
)
from drywarp.emulator.symbolic.types import BOOL, I8, I16, I32, I64, U16, U32, U64, IntType
from drywarp.emulator.symbolic.values import Bool, Int, identity, select

_MODE: Final = Implicit(Place.MODE, U32)
_REFUSAL: Final = Implicit(Place.REFUSAL, BOOL)
_FLOAT_CONTROLS: Final = 0x3FF | 1 << 23  # the rest of MODE enables traps, skipping and indexing

_LOGIC: Final[dict[str, Callable[[Int, Int], Int]]] = {
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
    "andn2": lambda a, b: a & ~b,
    "orn2": lambda a, b: a | ~b,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xnor": lambda a, b: ~(a ^ b),
}
_EXEC_LOGIC: Final = _LOGIC | {"andn1": lambda a, b: ~a & b, "orn1": lambda a, b: ~a | b}


def flagging(name: str, function: Callable[..., Int], result: IntType, *sources: IntType) -> Op:
    """SCC tells whether the result is other than 0."""

    def with_flag(*operands: Int) -> tuple[Int, Bool]:
        value = function(*operands)
        return value, ~value.is_zero()

    return Op(name, with_flag, (result, SCC), *sources)


def add_with_overflow(a: Int, b: Int) -> tuple[Int, Bool]:
    a, b = a.to(I32), b.to(I32)
    total = a + b
    return total, (total ^ a) & (total ^ b) < 0


def subtract_with_overflow(a: Int, b: Int) -> tuple[Int, Bool]:
    difference = a - b
    return difference, (a ^ b) & (difference ^ a) < 0


def shift_and_add(shift: int, a: Int, b: Int) -> tuple[Int, Bool]:
    total = (a.to(U64) << shift) + b.to(U64)
    return total, total > U32.highest


def choose(relation: Callable[[Int, Int], Bool], a: Int, b: Int) -> tuple[Int, Bool]:
    first = relation(a, b)
    return select(first, a, b), first


def compare(relation: Callable[[Int, Int], Bool], a: Int, b: Int) -> Bool:
    return relation(a, b.to(a.type))


def extract(value: Int, field: Int) -> Int:
    return bit_field(value, field, field.field(16, 7))


def whole_quads(value: Int) -> Int:
    pairs = value | value >> 1
    return ((pairs | pairs >> 2) & 0x1111_1111_1111_1111) * 0xF


def quad_mask(value: Int) -> Int:
    quads = (value.has(0xF << 4 * n).to(value.type) << n for n in range(value.type.bits // 4))
    return functools.reduce(operator.or_, quads)


def double_each_bit(value: Int) -> Int:
    return functools.reduce(operator.or_, (value.to(U64).field(n, 1) * 3 << 2 * n for n in range(U32.bits)))


def change_exec(
    logic: Callable[[Int, Int], Int], saves: bool, mask: Int, active: Int
) -> tuple[Int, Int, Bool]:
    changed = logic(mask, active)
    return active if saves else changed, changed, ~changed.is_zero()


def set_mode(value: Int, offset: Int, mask: Int, mode: Int) -> tuple[Int, Bool]:
    changed = mode & ~mask | value << offset & mask
    return changed, (changed ^ mode).has(~_FLOAT_CONTROLS)


def _of_width(word: IntType, signed: IntType) -> Iterator[Op]:
    b, u, i = f"b{word.bits}", f"u{word.bits}", f"i{word.bits}"
    yield from (flagging(f"s_{name}_{b}", logic, word, word, word) for name, logic in _LOGIC.items())
    yield from (
        Op(f"s_mov_{b}", identity, word, word),
        Op(f"s_cmov_{b}", select, word, SCC, word, previous(word)),
        Op(f"s_cselect_{b}", select, word, SCC, word, word),
        flagging(f"s_not_{b}", operator.invert, word, word),
        flagging(f"s_lshl_{b}", operator.lshift, word, word, U32),
        flagging(f"s_lshr_{b}", operator.rshift, word, word, U32),
        flagging(f"s_ashr_{i}", operator.rshift, word, signed, U32),
        flagging(f"s_bfe_{u}", extract, word, word, U32),
        flagging(f"s_bfe_{i}", extract, word, signed, U32),
        flagging(f"s_wqm_{b}", whole_quads, word, word),
        flagging(f"s_quadmask_{b}", quad_mask, word, word),
        flagging(f"s_bcnt0_i32_{b}", lambda a: (~a).count_ones(), U32, word),
        flagging(f"s_bcnt1_i32_{b}", Int.count_ones, U32, word),
        Op(f"s_bfm_{b}", lambda width, offset: ones(width.to(word), width) << offset, word, U32, U32),
        Op(f"s_brev_{b}", Int.reversed, word, word),
        Op(f"s_ff0_i32_{b}", lambda a: first_one_from_bottom(~a), U32, word),
        Op(f"s_ff1_i32_{b}", first_one_from_bottom, U32, word),
        Op(f"s_flbit_i32_{b}", first_one_from_top, U32, word),
        Op(f"s_bitset0_{b}", lambda n, old: old & ~(old.constant(1) << n), word, U32, previous(word)),
        Op(f"s_bitset1_{b}", lambda n, old: old | old.constant(1) << n, word, U32, previous(word)),
        Op(f"s_bitcmp0_{b}", lambda a, n: ~a.bit(n), SCC, word, U32),
        Op(f"s_bitcmp1_{b}", Int.bit, SCC, word, U32),
    )


def _comparisons() -> Iterator[Op]:
    for name, relation in RELATIONS.items():
        condition, function = "lg" if name == "ne" else name, functools.partial(compare, relation)
        for suffix, word, short in (("i32", I32, I16), ("u32", U32, U16)):
            yield Op(f"s_cmp_{condition}_{suffix}", function, SCC, word, word)
            yield Op(f"s_cmpk_{condition}_{suffix}", function, SCC, word, short)
        if name in ("eq", "ne"):
            yield Op(f"s_cmp_{condition}_u64", function, SCC, U64, U64)


def _on_exec(name: str, *, saves: bool) -> Op:
    function = functools.partial(change_exec, _EXEC_LOGIC[name], saves)
    return Op(f"s_{name}_{'save' if saves else 'wr'}exec_b64", function, (U64, EXEC, SCC), U64, EXEC)


OPS: Final = (
    *_of_width(U32, I32),
    *_of_width(U64, I64),
    *_comparisons(),
    *(_on_exec(name, saves=True) for name in _EXEC_LOGIC),
    *(_on_exec(name, saves=False) for name in ("andn1", "andn2")),
    Op("s_add_u32", add_with_carry, (U32, SCC), U32, U32),
    Op("s_addc_u32", add_with_carry, (U32, SCC), U32, U32, SCC),
    Op("s_sub_u32", subtract_with_borrow, (U32, SCC), U32, U32),
    Op("s_subb_u32", subtract_with_borrow, (U32, SCC), U32, U32, SCC),
    Op("s_add_i32", add_with_overflow, (I32, SCC), I32, I32),
    Op("s_sub_i32", subtract_with_overflow, (I32, SCC), I32, I32),
    *(
        Op(f"s_lshl{n}_add_u32", functools.partial(shift_and_add, n), (U32, SCC), U32, U32)
        for n in (1, 2, 3, 4)
    ),
    Op("s_min_i32", functools.partial(choose, operator.lt), (I32, SCC), I32, I32),
    Op("s_min_u32", functools.partial(choose, operator.lt), (U32, SCC), U32, U32),
    Op("s_max_i32", functools.partial(choose, operator.ge), (I32, SCC), I32, I32),
    Op("s_max_u32", functools.partial(choose, operator.ge), (U32, SCC), U32, U32),
    Op("s_mul_i32", operator.mul, I32, I32, I32),
    Op("s_mul_hi_i32", multiply_high, I32, I32, I32),
    Op("s_mul_hi_u32", multiply_high, U32, U32, U32),
    flagging("s_abs_i32", abs, I32, I32),
    flagging("s_absdiff_i32", lambda a, b: abs(a - b), I32, I32, I32),
    Op("s_flbit_i32", first_one_from_top, I32, I32),
    Op("s_flbit_i32_i64", first_one_from_top, I32, I64),
    Op("s_sext_i32_i8", identity, I32, I8),
    Op("s_sext_i32_i16", identity, I32, I16),
    Op("s_bitreplicate_b64_b32", double_each_bit, U64, U32),
    Op("s_pack_ll_b32_b16", lambda a, b: a & 0xFFFF | b << 16, U32, U32, U32),
    Op("s_pack_lh_b32_b16", lambda a, b: a & 0xFFFF | b & 0xFFFF_0000, U32, U32, U32),
    Op("s_pack_hh_b32_b16", lambda a, b: a >> 16 | b & 0xFFFF_0000, U32, U32, U32),
    Op("s_movk_i32", identity, I32, I16),
    Op("s_cmovk_i32", lambda flag, k, old: select(flag, k.to(I32), old), I32, SCC, I16, previous(I32)),
    Op("s_addk_i32", add_with_overflow, (I32, SCC), I16, previous(I32)),
    Op("s_mulk_i32", lambda k, old: k.to(I32) * old, I32, I16, previous(I32)),
    # `hardware.resolve` has replaced hwreg(...) with an offset and a mask.
    Op("s_getreg_b32", lambda offset, mask, mode: (mode & mask) >> offset, U32, U32, U32, _MODE),
    Op("s_setreg_b32", set_mode, (_MODE, _REFUSAL), U32, U32, U32, _MODE),
    Op("s_setreg_imm32_b32", set_mode, (_MODE, _REFUSAL), U32, U32, U32, _MODE),
)

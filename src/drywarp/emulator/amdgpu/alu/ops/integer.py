"""Vector instructions on integers and bits."""

import functools
import operator
from collections.abc import Callable, Iterator
from typing import Any, Final

from drywarp.emulator.amdgpu.alu.op import LANE, Implicit, Op, Trait, previous
from drywarp.emulator.amdgpu.alu.ops.common import (
    PAIRWISE,
    clamping,
    first_one_from_bottom,
    next_random,
    swapped,
)
from drywarp.emulator.symbolic.integers import (
    add_with_carry,
    bit_field,
    first_one_from_top,
    funnel_shift,
    multiply_add,
    multiply_high,
    ones,
    subtract_with_borrow,
    truth_table,
)
from drywarp.emulator.symbolic.packing import Packed
from drywarp.emulator.symbolic.types import BOOL, F32, I16, I24, I32, I64, U8, U16, U24, U32, U64, IntType
from drywarp.emulator.symbolic.values import Bool, Int, first_of, identity, maximum, minimum, select

_BYTES: Final = Packed(U8, 4)
_HALF: Final = Trait.KEEPS_REST  # the 16-bit instructions that came with op_sel


def multiply_add_wide(a: Int, b: Int, c: Int) -> tuple[Int, Bool]:
    """The flag is bit 64 of the exact sum."""
    product = a.to(c.type) * b.to(c.type)
    total, carry = add_with_carry(product.to(U64), c.to(U64))
    return total, carry ^ (product < 0) ^ (c < 0)


def median3(a: Int, b: Int, c: Int) -> Int:
    return maximum(minimum(a, b), minimum(maximum(a, b), c))


def permute_bytes(high: Int, low: Int, selectors: list[Int]) -> list[Int]:
    def chosen(selector: Int) -> Int:
        byte = select(selector.has(4), high, low) >> selector * 8
        sign = (select(selector.has(2), high, low) << ~selector * 16 & 0x8000_0000).to(I32) >> 31
        return first_of(
            (selector < 8, byte), (selector < 12, sign.to(U32)), otherwise=-(selector > 12).to(U32)
        )

    return list(map(chosen, selectors))


def count_lower_lanes(first: int, mask: Int, total: Int, lane: Int) -> Int:
    below = first_of((lane < first, 0), (lane >= first + U32.bits, -1), otherwise=ones(lane, lane))
    return (mask & below).count_ones() + total


def _carrying(name: str, function: Callable[..., tuple[Int, Bool]], limit: int, *carry_in: Any) -> Op:
    def clamped(*operands: Any) -> tuple[Int, Bool]:
        value, carry = function(*operands)
        return select(carry, limit, value), carry

    return Op(f"v_{name}_co_u32", function, (U32, BOOL), U32, U32, *carry_in, clamped=clamped)


def _ordering(suffix: str, word: IntType) -> Iterator[Op]:
    traits = _HALF if word.bits == 16 else Trait.NONE
    yield Op(f"v_min_{suffix}", minimum, word, word, word)
    yield Op(f"v_max_{suffix}", maximum, word, word, word)
    yield Op(
        f"v_min3_{suffix}", lambda *each: functools.reduce(minimum, each), word, *[word] * 3, traits=traits
    )
    yield Op(
        f"v_max3_{suffix}", lambda *each: functools.reduce(maximum, each), word, *[word] * 3, traits=traits
    )
    yield Op(f"v_med3_{suffix}", median3, word, word, word, word, traits=traits)


def _shifts(word: IntType, signed: IntType) -> Iterator[Op]:
    count = U16 if word == U16 else U32
    for name, shift, value in (
        ("lshlrev_b", "lshift", word),
        ("lshrrev_b", "rshift", word),
        ("ashrrev_i", "rshift", signed),
    ):
        function = swapped(getattr(operator, shift))
        yield Op(f"v_{name}{word.bits}", function, value, count, value)
        if word == U16:
            both = Packed(value, 2)
            yield Op(f"v_pk_{name}16", function, both, Packed(count, 2), both, traits=PAIRWISE)


def _of_16_bits(sign: str, half: IntType, word: IntType) -> Iterator[Op]:
    both = Packed(half, 2)
    yield from (
        clamping(f"v_mad_{sign}16", multiply_add, half, half, half, half, traits=_HALF),
        clamping(f"v_mad_legacy_{sign}16", multiply_add, half, half, half, half),
        clamping(f"v_mad_{sign}32_{sign}16", multiply_add, word, half, half, word),
        clamping(f"v_pk_add_{sign}16", operator.add, both, both, both, traits=PAIRWISE),
        clamping(f"v_pk_sub_{sign}16", operator.sub, both, both, both, traits=PAIRWISE),
        clamping(f"v_pk_mad_{sign}16", multiply_add, both, both, both, both, traits=PAIRWISE),
        Op(f"v_pk_min_{sign}16", minimum, both, both, both, traits=PAIRWISE),
        Op(f"v_pk_max_{sign}16", maximum, both, both, both, traits=PAIRWISE),
    )


def _of_32_bits(sign: str, short: IntType, word: IntType, double: IntType) -> Iterator[Op]:
    yield from (
        clamping(f"v_mul_{sign}32_{sign}24", operator.mul, word, short, short),
        clamping(f"v_mad_{sign}32_{sign}24", multiply_add, word, short, short, word),
        Op(f"v_mul_hi_{sign}32_{sign}24", multiply_high, word, short, short),
        Op(f"v_mul_hi_{sign}32", multiply_high, word, word, word),
        Op(f"v_mad_{sign}64_{sign}32", multiply_add_wide, (double, BOOL), word, word, double),
        Op(
            f"v_bfe_{sign}32", lambda a, offset, width: bit_field(a, offset, width & 31), word, word, U32, U32
        ),
        Op(f"v_ffbh_{sign}32", first_one_from_top, word, word),
    )


_MOVES: Final = (
    Op("v_nop", tuple, ()),
    Op("v_clrexcp", tuple, ()),  # nothing can read the exception flags
    *(
        Op(f"v_{name}_b32", identity, U32, U32)
        for name in ("mov", "accvgpr_read", "accvgpr_write", "accvgpr_mov")
    ),
    Op("v_mov_b64", identity, U64, U64),
    Op("v_pk_mov_b32", operator.add, *[Packed(U32, 2)] * 3, traits=Trait.ONE_HALF),  # it joins two lists
    Op("v_swap_b32", lambda a, b: (b, a), (U32, U32), previous(U32), Implicit(1, U32)),
    Op("v_cndmask_b32", lambda a, b, mask: select(mask, b, a), F32, F32, F32, BOOL, traits=Trait.RAW),
)
_SUMS: Final = (
    *(clamping(f"v_add_u{word.bits}", operator.add, word, word, word) for word in (U16, U32)),
    *(clamping(f"v_sub_u{word.bits}", operator.sub, word, word, word) for word in (U16, U32)),
    *(clamping(f"v_subrev_u{word.bits}", swapped(operator.sub), word, word, word) for word in (U16, U32)),
    clamping("v_add_i32", operator.add, I32, I32, I32),
    clamping("v_sub_i32", operator.sub, I32, I32, I32),
    clamping("v_add_i16", operator.add, I16, I16, I16, traits=_HALF),
    clamping("v_sub_i16", operator.sub, I16, I16, I16, traits=_HALF),
    _carrying("add", add_with_carry, -1),
    _carrying("addc", add_with_carry, -1, BOOL),
    _carrying("sub", subtract_with_borrow, 0),
    _carrying("subb", subtract_with_borrow, 0, BOOL),
    _carrying("subrev", swapped(subtract_with_borrow), 0),
    _carrying("subbrev", swapped(subtract_with_borrow), 0, BOOL),
    Op("v_add3_u32", lambda a, b, c: a + b + c, U32, U32, U32, U32),
    Op("v_xad_u32", lambda a, b, c: (a ^ b) + c, U32, U32, U32, U32),
    Op("v_add_lshl_u32", lambda a, b, c: a + b << c, U32, U32, U32, U32),
    Op("v_lshl_add_u32", lambda a, b, c: (a << b) + c, U32, U32, U32, U32),
    Op("v_lshl_add_u64", lambda a, b, c: (a << (b & 7)) + c, U64, U64, U32, U64),
    Op("v_mul_lo_u32", operator.mul, U32, U32, U32),
    Op("v_mul_lo_u16", operator.mul, U16, U16, U16),
    Op("v_pk_mul_lo_u16", operator.mul, *[Packed(U16, 2)] * 3, traits=PAIRWISE),
)
_BITS: Final = (
    Op("v_and_b32", operator.and_, U32, U32, U32),
    Op("v_or_b32", operator.or_, U32, U32, U32),
    Op("v_xor_b32", operator.xor, U32, U32, U32),
    Op("v_xnor_b32", lambda a, b: ~(a ^ b), U32, U32, U32),
    Op("v_not_b32", operator.invert, U32, U32),
    Op("v_or3_b32", lambda a, b, c: a | b | c, U32, U32, U32, U32),
    Op("v_and_or_b32", lambda a, b, c: a & b | c, U32, U32, U32, U32),
    Op("v_lshl_or_b32", lambda a, b, c: a << b | c, U32, U32, U32, U32),
    Op("v_bfi_b32", lambda mask, a, b: mask & a | ~mask & b, U32, U32, U32, U32),
    Op("v_bfm_b32", lambda width, offset: ones(width, width) << offset, U32, U32, U32),
    Op("v_bfrev_b32", Int.reversed, U32, U32),
    Op("v_ffbl_b32", first_one_from_bottom, U32, U32),
    Op("v_bcnt_u32_b32", lambda a, total: a.count_ones() + total, U32, U32, U32),
    Op("v_mbcnt_lo_u32_b32", functools.partial(count_lower_lanes, 0), U32, U32, U32, LANE),
    Op("v_mbcnt_hi_u32_b32", functools.partial(count_lower_lanes, 32), U32, U32, U32, LANE),
    Op("v_alignbit_b32", funnel_shift, U32, U32, U32, U32),
    Op("v_alignbyte_b32", lambda high, low, count: funnel_shift(high, low, count * 8), U32, U32, U32, U32),
    Op("v_perm_b32", permute_bytes, _BYTES, U32, U32, _BYTES),
    Op("v_bitop3_b32", truth_table, U32, U32, U32, U32, U32, arch="gfx950"),
    Op("v_bitop3_b16", truth_table, U16, U16, U16, U16, U32, traits=_HALF, arch="gfx950"),
    Op("v_prng_b32", next_random, U32, U32, arch="gfx950"),
)
OPS: Final = (
    *_MOVES,
    *_SUMS,
    *_BITS,
    *_ordering("i16", I16),
    *_ordering("u16", U16),
    *_ordering("i32", I32),
    *_ordering("u32", U32),
    *_shifts(U16, I16),
    *_shifts(U32, I32),
    *_shifts(U64, I64),
    *_of_16_bits("i", I16, I32),
    *_of_16_bits("u", U16, U32),
    *_of_32_bits("i", I24, I32, I64),
    *_of_32_bits("u", U24, U32, U64),
)

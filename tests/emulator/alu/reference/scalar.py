"""The scalar instructions, on Python's integers. Results wrap when they are stored."""

import operator

from tests.emulator.alu.reference.row import Row

RELATIONS = {"lt": operator.lt, "eq": operator.eq, "le": operator.le, "gt": operator.gt, "ge": operator.ge}
LOGIC = {
    "and": lambda a, b: a and b,
    "or": lambda a, b: a or b,
    "xor": lambda a, b: a != b,
    "nand": lambda a, b: not (a and b),
    "nor": lambda a, b: not (a or b),
    "xnor": lambda a, b: a == b,
    "andn2": lambda a, b: a and not b,
    "orn2": lambda a, b: a or not b,
    "andn1": lambda a, b: not a and b,
    "orn1": lambda a, b: not a or b,
}


def digits(value, bits):
    """The highest first."""
    return format(value % (1 << bits), f"0{bits}b")


def bitwise(function, bits, *values):
    return sum(bool(function(*(value >> n & 1 for value in values))) << n for n in range(bits))


def field(value, offset, width, *, signed):
    taken = (value >> offset) % (1 << width)
    return taken - (1 << width) if signed and width and taken >> width - 1 else taken


def first_change(value, bits):
    return digits(value, bits).find("0" if value < 0 else "1")


def quads(value, bits):
    return [digits(value, bits)[n : n + 4] != "0000" for n in range(0, bits, 4)]


def flagged(name, signature, function):
    result, sources = signature.split("=")
    modulus = 1 << int(result[1:])
    return Row(
        name, f"{result} scc = {sources}", lambda *each: (function(*each), function(*each) % modulus != 0)
    )


def carrying(value):
    return value, not 0 <= value < 1 << 32


def overflowing(value):
    return value, not -(1 << 31) <= value < 1 << 31


def of_width(n):
    u, i = f"u{n}", f"i{n}"
    for name in list(LOGIC)[:8]:
        yield flagged(f"s_{name}_b{n}", f"{u} = {u} {u}", lambda a, b, f=LOGIC[name]: bitwise(f, n, a, b))
    yield Row(f"s_mov_b{n}", f"{u} = {u}", lambda a: a)
    yield Row(f"s_cmov_b{n}", f"{u} = {u} old:{u} scc", lambda a, old, scc: a if scc else old)
    yield Row(f"s_cselect_b{n}", f"{u} = {u} {u} scc", lambda a, b, scc: a if scc else b)
    yield flagged(f"s_not_b{n}", f"{u} = {u}", lambda a: -1 - a)
    yield flagged(f"s_lshl_b{n}", f"{u} = {u} u32", lambda a, b: a * 2 ** (b % n))
    yield flagged(f"s_lshr_b{n}", f"{u} = {u} u32", lambda a, b: a // 2 ** (b % n))
    yield flagged(f"s_ashr_{i}", f"{i} = {i} u32", lambda a, b: a // 2 ** (b % n))
    yield flagged(f"s_bfe_{u}", f"{u} = {u} u32", lambda a, b: field(a, b % n, b >> 16 & 127, signed=False))
    yield flagged(f"s_bfe_{i}", f"{i} = {i} u32", lambda a, b: field(a, b % n, b >> 16 & 127, signed=True))
    yield flagged(f"s_wqm_b{n}", f"{u} = {u}", lambda a: int("".join("0f"[each] for each in quads(a, n)), 16))
    yield flagged(
        f"s_quadmask_b{n}", f"{u} = {u}", lambda a: int("".join("01"[each] for each in quads(a, n)), 2)
    )
    yield Row(f"s_bfm_b{n}", f"{u} = u32 u32", lambda a, b: int("0" + "1" * (a % n) + "0" * (b % n), 2))
    yield Row(f"s_brev_b{n}", f"{u} = {u}", lambda a: int(digits(a, n)[::-1], 2))
    yield Row(f"s_flbit_i32_b{n}", f"i32 = {u}", lambda a: first_change(a, n))
    yield Row("s_flbit_i32" + "_i64" * (n == 64), f"i32 = {i}", lambda a: first_change(a, n))
    for d in "01":
        yield flagged(f"s_bcnt{d}_i32_b{n}", f"i32 = {u}", lambda a, d=d: digits(a, n).count(d))
        yield Row(f"s_ff{d}_i32_b{n}", f"i32 = {u}", lambda a, d=d: digits(a, n)[::-1].find(d))
        yield Row(f"s_bitcmp{d}_b{n}", f"scc = {u} u32", lambda a, b, d=d: digits(a, n)[::-1][b % n] == d)
    yield Row(f"s_bitset0_b{n}", f"{u} = u32 old:{u}", lambda a, old: old - (old & 2 ** (a % n)))
    yield Row(f"s_bitset1_b{n}", f"{u} = u32 old:{u}", lambda a, old: old | 2 ** (a % n))


def on_exec(name, kind):
    def function(mask, active):
        new = bitwise(LOGIC[name], 64, mask, active)
        return active if kind == "save" else new, new, new != 0

    return Row(f"s_{name}_{kind}exec_b64", "u64 exec:u64 scc = u64 exec:u64", function)


def rows():
    yield from (*of_width(32), *of_width(64))
    yield from (on_exec(name, "save") for name in LOGIC)
    yield from (on_exec(name, "wr") for name in ("andn1", "andn2"))
    for s in "iu":
        for name, relation in (RELATIONS | {"lg": operator.ne}).items():
            yield Row(f"s_cmp_{name}_{s}32", f"scc = {s}32 {s}32", relation)
            yield Row(f"s_cmpk_{name}_{s}32", f"scc = {s}32 k:{s}16", relation)
        yield Row(f"s_min_{s}32", f"{s}32 scc = {s}32 {s}32", lambda a, b: (min(a, b), a < b))
        yield Row(f"s_max_{s}32", f"{s}32 scc = {s}32 {s}32", lambda a, b: (max(a, b), a >= b))
        yield Row(f"s_mul_hi_{s}32", f"{s}32 = {s}32 {s}32", lambda a, b: a * b >> 32)
    for n in (1, 2, 3, 4):
        yield Row(f"s_lshl{n}_add_u32", "u32 scc = u32 u32", lambda a, b, n=n: carrying(a * 2**n + b))
    for name in ("ll", "lh", "hh"):
        low, high = map("lh".index, name)
        yield Row(f"s_pack_{name}_b32_b16", "u16x2 = u16x2 u16x2", lambda a, b, i=low, j=high: [a[i], b[j]])
    yield Row("s_cmp_eq_u64", "scc = u64 u64", operator.eq)
    yield Row("s_cmp_lg_u64", "scc = u64 u64", operator.ne)
    yield Row("s_add_u32", "u32 scc = u32 u32", lambda a, b: carrying(a + b))
    yield Row("s_sub_u32", "u32 scc = u32 u32", lambda a, b: carrying(a - b))
    yield Row("s_addc_u32", "u32 scc = u32 u32 scc", lambda a, b, scc: carrying(a + b + scc))
    yield Row("s_subb_u32", "u32 scc = u32 u32 scc", lambda a, b, scc: carrying(a - b - scc))
    yield Row("s_add_i32", "i32 scc = i32 i32", lambda a, b: overflowing(a + b))
    yield Row("s_sub_i32", "i32 scc = i32 i32", lambda a, b: overflowing(a - b))
    yield Row("s_mul_i32", "i32 = i32 i32", operator.mul)
    yield flagged("s_abs_i32", "i32 = i32", abs)
    yield flagged("s_absdiff_i32", "i32 = i32 i32", lambda a, b: abs(field(a - b, 0, 32, signed=True)))
    yield Row("s_sext_i32_i8", "i32 = i8", int)
    yield Row("s_sext_i32_i16", "i32 = i16", int)
    yield Row("s_bitreplicate_b64_b32", "u64 = u32", lambda a: int("".join(d + d for d in digits(a, 32)), 2))
    yield Row("s_movk_i32", "i32 = k:i16", int)
    yield Row("s_cmovk_i32", "i32 = k:i16 old:i32 scc", lambda k, old, scc: k if scc else old)
    yield Row("s_addk_i32", "i32 scc = k:i16 old:i32", lambda k, old: overflowing(old + k))
    yield Row("s_mulk_i32", "i32 = k:i16 old:i32", operator.mul)

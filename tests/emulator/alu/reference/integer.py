"""The vector instructions on integers. Results wrap when they are stored."""

import operator

from tests.emulator.alu.reference.numbers import number_format
from tests.emulator.alu.reference.row import Row
from tests.emulator.alu.reference.scalar import RELATIONS, bitwise, carrying, digits, field, first_change

THREE = "u32 = u32 u32 u32"


def elementwise(function):
    return lambda *packed: list(map(function, *packed))


def comparisons(name, signature, relation, notes=""):
    yield Row(f"v_cmp_{name}", f"mask = {signature}", relation, notes)
    yield Row(f"v_cmpx_{name}", f"mask exec:u1 = {signature}", lambda a, b: (relation(a, b),) * 2, notes)


def mad(a, b, c):
    return a * b + c


def sad(a, b, total=0):
    return sum(abs(x - y) for x, y in zip(a, b, strict=True)) + total


def msad(a, b, total):
    return sum(abs(x - y) for x, y in zip(a, b, strict=True) if y) + total


def dot(a, b, total):
    return sum(map(operator.mul, a, b)) + total


def windows(function):
    return lambda data, pattern, totals: [
        function(data[n : n + 4], pattern, each) for n, each in enumerate(totals)
    ]


def perm(high, low, selectors):
    data = low + high
    choices = [*data, *(255 * (data[n] > 127) for n in (1, 3, 5, 7)), 0]
    return [choices[each] if each < len(choices) else 255 for each in selectors]


def prng(seed):
    return (seed * 2 ^ 197 * (seed >= 1 << 31)) % (1 << 32)


def of_sign(s):
    half, word = number_format(f"{s}16"), number_format(f"{s}32")
    pairs = f"{s}16x2 = {s}16x2 {s}16x2"
    for t, keep in ((half.name, "keep"), (word.name, "")):
        yield Row(f"v_min_{t}", f"{t} = {t} {t}", min)
        yield Row(f"v_max_{t}", f"{t} = {t} {t}", max)
        for rank, name in enumerate(("min3", "med3", "max3")):
            yield Row(
                f"v_{name}_{t}", f"{t} = {t} {t} {t}", lambda *each, rank=rank: sorted(each)[rank], keep
            )
        for name in ("add", "sub"):
            yield Row(
                f"v_{name}_{t}", f"{t} = {t} {t}", getattr(operator, name), f"clamp {keep * (s == 'i')}"
            )
    for t in (f"{s}16", f"{s}32", f"{s}64"):
        for name, relation in (
            RELATIONS | {"ne": operator.ne, "f": lambda *_: False, "t": lambda *_: True}
        ).items():
            yield from comparisons(f"{name}_{t}", f"{t} {t}", relation)
    for name, function in {"add": operator.add, "sub": operator.sub, "min": min, "max": max}.items():
        yield Row(f"v_pk_{name}_{s}16", pairs, elementwise(function), "clamp" * (name[0] != "m"))
    for bits in (16, 8, 4):
        n, factors = 32 // bits, f"{s}{bits}x{32 // bits}"
        yield Row(f"v_dot{n}_{s}32_{s}{bits}", f"{s}32 = {factors} {factors} {s}32", dot, "clamp")
        if s == "i":
            yield Row(f"v_dot{n}c_i32_i{bits}", f"i32 = {factors} {factors} old:i32", dot)
    yield Row(f"v_pk_mad_{s}16", f"{pairs} {s}16x2", elementwise(mad), "clamp")
    yield Row(f"v_mad_{s}16", f"{s}16 = {s}16 {s}16 {s}16", mad, "clamp keep")
    yield Row(f"v_mad_legacy_{s}16", f"{s}16 = {s}16 {s}16 {s}16", mad, "clamp")
    yield Row(f"v_mad_{s}32_{s}16", f"{s}32 = {s}16 {s}16 {s}32", mad, "clamp")
    yield Row(f"v_mad_{s}32_{s}24", f"{s}32 = {s}24 {s}24 {s}32", mad, "clamp")
    yield Row(f"v_mad_{s}64_{s}32", f"{s}64 mask = {s}32 {s}32 {s}64", lambda *x: (mad(*x), mad(*x) >> 64))
    yield Row(f"v_mul_{s}32_{s}24", f"{s}32 = {s}24 {s}24", operator.mul, "clamp")
    yield Row(f"v_mul_hi_{s}32_{s}24", f"{s}32 = {s}24 {s}24", lambda a, b: a * b >> 32)
    yield Row(f"v_mul_hi_{s}32", f"{s}32 = {s}32 {s}32", lambda a, b: a * b >> 32)
    yield Row(f"v_bfe_{s}32", f"{s}32 = {s}32 u5 u5", lambda *each: field(*each, signed=word.signed))
    yield Row(f"v_ffbh_{s}32", f"i32 = {s}32", lambda a: first_change(a, 32))
    yield Row(f"v_cvt_pk_{s}16_{s}32", f"{s}16x2 = {s}32 {s}32", lambda *each: [*map(half.saturated, each)])
    saturated = number_format(f"{s}8").saturated
    signature = f"{s}8x2 = i32 i32 u5"
    yield Row(
        f"v_ashr_pk_{s}8_i32", signature, lambda a, b, n: [saturated(a >> n), saturated(b >> n)], "keep"
    )


def shifts():
    for name, s, shift in (
        ("lshlrev_b", "u", operator.mul),
        ("lshrrev_b", "u", operator.floordiv),
        ("ashrrev_i", "i", operator.floordiv),
    ):
        for bits in (64, 32, 16):

            def function(n, a, shift=shift, bits=bits):
                return shift(a, 2 ** (n % bits))

            yield Row(f"v_{name}{bits}", f"{s}{bits} = u32 {s}{bits}", function)
        yield Row(f"v_pk_{name}16", f"{s}16x2 = u16x2 {s}16x2", elementwise(function))


def rows():
    yield from (*of_sign("i"), *of_sign("u"), *shifts())
    for name, function in {
        "add": lambda a, b, c=0: a + b + c,
        "sub": lambda a, b, c=0: a - b - c,
        "subrev": lambda a, b, c=0: b - a - c,
    }.items():
        chained = {"add": "addc", "sub": "subb", "subrev": "subbrev"}[name]
        yield Row(f"v_{name}_co_u32", "u32 mask = u32 u32", lambda *x, f=function: carrying(f(*x)), "clamp")
        yield Row(
            f"v_{chained}_co_u32", "u32 mask = u32 u32 mask", lambda *x, f=function: carrying(f(*x)), "clamp"
        )
    for t, keep in (("u16", "keep"), ("u32", "")):
        yield Row(f"v_subrev_{t}", f"{t} = {t} {t}", lambda a, b: b - a, "clamp")
        yield Row(f"v_mul_lo_{t}", f"{t} = {t} {t}", operator.mul)
        for table in (0, 0x1B, 0xCA, 0x96):

            def look_up(*values, table=table):
                return bitwise(lambda a, b, c: table >> 4 * a + 2 * b + c & 1, 32, *values)

            yield Row(f"v_bitop3_b{t[1:]}", f"{t} = {t} {t} {t}", look_up, keep, modifiers=f"bitop3:{table}")
    yield Row("v_pk_mul_lo_u16", "u16x2 = u16x2 u16x2", elementwise(operator.mul))
    yield Row("v_mov_b32", "u32 = u32", int)
    yield Row("v_mov_b64", "u64 = u64", int)
    yield Row("v_pk_mov_b32", "u32x2 = u32x2 u32x2", lambda a, b: [a[0], b[0]])
    yield Row("v_pk_mov_b32", "u32x2 = u32x2 u32x2", lambda a, b: [a[1], b[1]], modifiers="op_sel:[1,1]")
    yield Row("v_cndmask_b32", "u32 = u32 u32 mask", lambda a, b, mask: b if mask else a)
    yield Row("v_and_b32", "u32 = u32 u32", operator.and_)
    yield Row("v_or_b32", "u32 = u32 u32", operator.or_)
    yield Row("v_xor_b32", "u32 = u32 u32", operator.xor)
    yield Row("v_xnor_b32", "u32 = u32 u32", lambda a, b: bitwise(operator.eq, 32, a, b))
    yield Row("v_not_b32", "u32 = u32", lambda a: -1 - a)
    yield Row("v_bfrev_b32", "u32 = u32", lambda a: int(digits(a, 32)[::-1], 2))
    yield Row("v_ffbl_b32", "i32 = u32", lambda a: digits(a, 32)[::-1].find("1"))
    yield Row("v_bcnt_u32_b32", "u32 = u32 u32", lambda a, b: a.bit_count() + b)
    yield Row("v_bfm_b32", "u32 = u5 u5", lambda a, b: (2**a - 1) * 2**b)
    yield Row("v_mbcnt_lo_u32_b32", "u32 = u32 u32 lane:u6", lambda a, b, n: (a % 2**n).bit_count() + b)
    yield Row(
        "v_mbcnt_hi_u32_b32", "u32 = u32 u32 lane:u6", lambda a, b, n: ((a << 32) % 2**n).bit_count() + b
    )
    yield Row("v_prng_b32", "u32 = u32", prng)
    yield Row("v_add3_u32", THREE, lambda *each: sum(each))
    yield Row("v_or3_b32", THREE, lambda a, b, c: a | b | c)
    yield Row("v_and_or_b32", THREE, lambda a, b, c: (a & b) | c)
    yield Row("v_xad_u32", THREE, lambda a, b, c: (a ^ b) + c)
    yield Row("v_lshl_or_b32", THREE, lambda a, b, c: a * 2 ** (b % 32) | c)
    yield Row("v_lshl_add_u32", THREE, lambda a, b, c: a * 2 ** (b % 32) + c)
    yield Row("v_add_lshl_u32", THREE, lambda a, b, c: (a + b) * 2 ** (c % 32))
    yield Row("v_lshl_add_u64", "u64 = u64 u3 u64", lambda a, b, c: a * 2**b + c)
    yield Row("v_bfi_b32", THREE, lambda *each: bitwise(lambda m, a, b: a if m else b, 32, *each))
    yield Row("v_alignbit_b32", THREE, lambda a, b, c: (a * 2**32 + b) >> c % 32)
    yield Row("v_alignbyte_b32", "u8x4 = u8x4 u8x4 u2", lambda a, b, n: (b + a)[n : n + 4])
    yield Row("v_perm_b32", "u8x4 = u8x4 u8x4 u8x4", perm)
    yield Row("v_lerp_u8", "u8x4 = u8x4 u8x4 u8x4", elementwise(lambda a, b, c: (a + b + c % 2) // 2))
    yield Row("v_sat_pk_u8_i16", "u8x2 = i16x2", elementwise(number_format("u8").saturated))
    yield Row("v_sad_u32", THREE, lambda a, b, c: abs(a - b) + c, "clamp")
    yield Row("v_sad_u16", "u32 = u16x2 u16x2 u32", sad, "clamp")
    yield Row("v_sad_u8", "u32 = u8x4 u8x4 u32", sad, "clamp")
    yield Row("v_sad_hi_u8", "u32 = u8x4 u8x4 u32", lambda a, b, c: sad(a, b) * 65536 + c, "clamp")
    yield Row("v_msad_u8", "u32 = u8x4 u8x4 u32", msad, "clamp")
    yield Row("v_qsad_pk_u16_u8", "u16x4 = u8x8 u8x4 u16x4", windows(sad), "clamp")
    yield Row("v_mqsad_pk_u16_u8", "u16x4 = u8x8 u8x4 u16x4", windows(msad), "clamp")
    yield Row("v_mqsad_u32_u8", "u32x4 = u8x8 u8x4 u32x4", windows(msad), "clamp")

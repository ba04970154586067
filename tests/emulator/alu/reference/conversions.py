"""The conversions. Storing a result rounds it, so many have nothing to compute."""

import functools
import math
from fractions import Fraction

from tests.emulator.alu.reference.integer import prng
from tests.emulator.alu.reference.numbers import ZERO, is_finite, number_format, product
from tests.emulator.alu.reference.row import Row


def same(value):
    return value


def both(function):
    return lambda a, b: [function(a), function(b)]


def whole(name, rounding, value):
    value = 0 if math.isnan(value) else min(max(value, -(2**40)), 2**40)
    return number_format(name).saturated(rounding(Fraction(value)))


def normalized(name, value):
    return whole(name, lambda each: round(min(max(each, -1), 1) * number_format(name).highest), value)


def insert_byte(value, position, word, mode):
    rounding = (round, math.ceil, math.floor, math.trunc)[mode.rounding("f32")]
    return [whole("u8", rounding, value) if n == position else each for n, each in enumerate(word)]


def randomly(name, value, seed):
    """Rounds away from zero if the dropped part and the seed, as fractions of a unit, reach 1 together."""
    if not value or not is_finite(value):
        return value
    real = number_format(name)
    unit, dropped = real.unit(value), 23 - real.info.nmant
    size = unit * int(abs(Fraction(value)) / unit + Fraction(seed >> 32 - dropped, 2**dropped))
    return (size or 0.0) * (-1 if value < 0 else 1)


def factor(scale):
    exponent = scale >> 23 & 0xFF
    return math.nan if exponent == 0xFF else Fraction(2) ** (exponent - 127)


def scaled_up(values, scale):
    return [product(value, factor(scale)) for value in (values if isinstance(values, list) else [values])]


def scaled_down(values, scale):
    divided = [product(value, 1 / factor(scale)) for value in values]
    return [
        new if is_finite(new) else math.copysign(new, old) for new, old in zip(divided, values, strict=True)
    ]


def scaled_randomly(name, values, seed, scale):
    results = []
    for value in scaled_down(values if isinstance(values, list) else [values], scale):
        results.append(randomly(name, value, seed))
        seed = prng(seed)
    return results


def with_integers():
    for f, bits in (("f16", 16), ("f32", 32), ("f64", 32)):
        for i in (f"i{bits}", f"u{bits}"):
            yield Row(f"v_cvt_{f}_{i}", f"{f} = {i}", same)
            yield Row(f"v_cvt_{i}_{f}", f"{i} = {f}", functools.partial(whole, i, math.trunc))
    for i in ("i16", "u16"):
        yield Row(f"v_cvt_norm_{i}_f16", f"{i} = f16", functools.partial(normalized, i))
        for f in ("f16", "f32"):
            yield Row(f"v_cvt_pknorm_{i}_{f}", f"{i}x2 = {f} {f}", both(functools.partial(normalized, i)))
    for n in range(4):
        yield Row(f"v_cvt_f32_ubyte{n}", "f32 = u8x4", lambda each, n=n: each[n])
    yield Row("v_cvt_flr_i32_f32", "i32 = f32", functools.partial(whole, "i32", math.floor))
    yield Row("v_cvt_rpi_i32_f32", "i32 = f32", functools.partial(whole, "i32", lambda x: (2 * x + 1) // 2))
    yield Row("v_cvt_off_f32_i4", "f32 = i4", lambda n: n * 0.0625)
    yield Row("v_cvt_pk_u8_f32", "u8x4 = f32 u2 u8x4", insert_byte)
    yield Row("v_cvt_pkaccum_u8_f32", "u8x4 = f32 u2 old:u8x4", insert_byte)


def unscaled():
    yield Row("v_cvt_f16_f32", "f16 = f32", same)
    yield Row("v_cvt_f32_f16", "f32 = f16", same)
    yield Row("v_cvt_f64_f32", "f64 = f32", same)
    yield Row("v_cvt_f32_f64", "f32 = f64", same, "wide")
    yield Row("v_cvt_f32_bf16", "u32 = u16", lambda code: code * 65536)
    yield Row("v_cvt_pkrtz_f16_f32", "f16x2 = f32 f32", both(lambda x: number_format("f16").rounded(x, ZERO)))
    for t in ("f16", "bf16"):
        yield Row(f"v_cvt_pk_{t}_f32", f"{t}x2 = f32 f32", both(same), "nearest")
        yield Row(f"v_cvt_sr_{t}_f32", f"{t} = f32 u32", functools.partial(randomly, t), "nearest keep")
    for arch, suffix in (("gfx942", "uz"), ("gfx950", "")):
        for name in ("fp8", "bf8"):
            t = name + suffix
            yield Row(f"v_cvt_f32_{name}", f"f32 = {t}", same, arch=arch)
            yield Row(f"v_cvt_pk_f32_{name}", f"f32x2 = {t}x2", same, arch=arch)
            yield Row(f"v_cvt_pk_{name}_f32", f"{t}x2 = f32 f32", both(same), "nearest keep", arch=arch)
            yield Row(
                f"v_cvt_sr_{name}_f32",
                f"{t} = f32 u32",
                functools.partial(randomly, t),
                "nearest keep",
                arch=arch,
            )


def scaled(name, signature, function):
    return Row(f"v_cvt_scalef32_{name}", f"{signature} scale:u32", function, "nearest keep")


def interleaved(a, b, scale):
    return scaled_down([each for pair in zip(a, b, strict=True) for each in pair], scale)


def with_scale(w):
    for s, prefix, n in (
        ("fp8", "pk", 2),
        ("bf8", "pk", 2),
        ("fp4", "pk", 2),
        ("fp6", "pk32", 32),
        ("bf6", "pk32", 32),
    ):
        yield scaled(f"{prefix}_{w}_{s}", f"{w}x{n} = {s}x{n}", scaled_up)
        if w != "f32":
            yield scaled(f"{prefix}_{s}_{w}", f"{s}x{n} = {w}x{n}", scaled_down)
        elif n == 2:
            yield scaled(f"pk_{s}_f32", f"{s}x2 = f32 f32", lambda a, b, scale: scaled_down([a, b], scale))
        else:
            yield scaled(f"2xpk16_{s}_f32", f"{s}x32 = f32x16 f32x16", interleaved)
        stochastic = functools.partial(scaled_randomly, s)
        if not s.endswith("8"):
            yield scaled(f"sr_{prefix}_{s}_{w}", f"{s}x{n} = {w}x{n} u32", stochastic)
            continue
        yield scaled(f"sr_{s}_{w}", f"{s} = {w} u32", stochastic)
        if w != "bf16":
            yield scaled(f"{w}_{s}", f"{w} = {s}", scaled_up)


def rows():
    yield from (*with_integers(), *unscaled(), *with_scale("f32"), *with_scale("f16"), *with_scale("bf16"))

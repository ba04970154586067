"""The vector instructions on floats. Each gives an exact number, which is rounded when it is stored."""

import functools
import math
from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np

from tests.emulator.alu.reference.integer import comparisons, elementwise
from tests.emulator.alu.reference.numbers import (
    Signalling,
    fma,
    is_negative,
    number_format,
    product,
    quotient,
    total,
)
from tests.emulator.alu.reference.row import Row
from tests.emulator.alu.reference.scalar import RELATIONS

F16, F32 = number_format("f16"), number_format("f32")


def by_numpy(function):
    def quietly(value):
        with np.errstate(all="ignore"):
            return float(function(np.float64(value)))

    return quietly


def order(value):
    return value, not is_negative(value)


def extreme(choose):
    def step(a, b, mode):
        if mode.ieee and any(isinstance(each, Signalling) for each in (a, b)):
            return math.nan
        return b if math.isnan(a) else a if math.isnan(b) else choose(a, b, key=order)

    return lambda *values, mode: functools.reduce(lambda a, b: step(a, b, mode), values)


def strict_extreme(choose):
    return lambda *values: math.nan if any(map(math.isnan, values)) else choose(values, key=order)


def median(*values, mode):
    if any(map(math.isnan, values)):
        return extreme(min)(*values, mode=mode)
    others = list(values)
    others.remove(max(values))
    return max(others, key=order)


def unfused(a, b, c, mode):
    return total(F16.flushed(F16.rounded(product(a, b), mode.rounding("f16"), saturate=mode.saturates)), c)


def fraction(real, value):
    if not math.isfinite(value):
        return math.nan
    return min(total(value, -float(np.floor(value))), Fraction(1 - float(real.info.epsneg)))


def exp2(value):
    return 2.0 ** min(value, 200) if value != math.inf else value


def sine(turns, phase=0):
    if not math.isfinite(turns):
        return math.nan
    turns = Fraction(turns) + phase if turns or phase else turns
    if (2 * turns) % 1 == 0:
        return 0.0 if turns else turns * 1.0
    nearest = round(2 * turns)
    return math.sin(math.tau * float(turns - Fraction(nearest, 2))) * (-1) ** (nearest % 2)


def class_of(real, value):
    if math.isnan(value):
        return 0 if isinstance(value, Signalling) else 1
    size = (value != 0) + (abs(value) >= real.normal) + math.isinf(value)
    return 5 - size if is_negative(value) else 6 + size


def cube(x, y, z):
    if abs(z) >= abs(x) and abs(z) >= abs(y):
        return (5, -x, -y, product(z, 2)) if z < 0 else (4, x, -y, product(z, 2))
    if abs(y) >= abs(x):
        return (3, x, -z, product(y, 2)) if y < 0 else (2, x, z, product(y, 2))
    return (1, z, -y, product(x, 2)) if x < 0 else (0, -z, -y, product(x, 2))


def dot(a, b, addend):
    return total(total(product(a[0], b[0]), product(a[1], b[1])), addend)


def mixed(a, b, c, mode):
    return F32.rounded(fma(a, b, c), mode.rounding("f16"))


def fix_up(real, result, denominator, numerator, mode):
    if not mode.keeps(real.name, results=False):
        denominator, numerator = real.flushed(denominator), real.flushed(numerator)
    exact = quotient(numerator, denominator)
    if isinstance(exact, float):
        return exact
    sign = -1 if exact < 0 else 1
    top, bottom = (real.code(abs(each)) >> real.info.nmant for each in (numerator, denominator))
    if real is not F16 and top - bottom < real.info.minexp - real.info.nmant - 1:
        return Fraction(sign, 2**2000)
    return sign * abs(result) if math.isfinite(result) else sign * 2**2000


@functools.cache
def two_over_pi():
    """By the Gauss-Legendre iteration."""
    with localcontext(prec=420):
        a, b, t = Decimal(1), Decimal("0.5").sqrt(), Decimal("0.25")
        for n in range(12):
            a, b, t = (a + b) / 2, (a * b).sqrt(), t - 2**n * ((a - b) / 2) ** 2
        return Fraction(int(8 * t / (a + b) ** 2 * 2**1201), 2**1201)


def trig_preop(angle, segment):
    exponent = angle >> 52 & 0x7FF
    shift = segment * 53 + max(exponent - 1077, 0)
    bits = int(two_over_pi() * 2 ** (shift + 53)) % 2**53
    return number_format("f64").rounded(bits * Fraction(2) ** (128 * (exponent >= 1968) - 53 - shift), 3)


def of_width(real):
    t, keep, whole = real.name, "keep" * (real is F16), "i16" if real is F16 else "i32"
    one, two, three = (f"{t} =" + f" {t}" * n for n in (1, 2, 3))
    rough = "nearest approx" + " flush" * (real is F32)
    ordered = RELATIONS | {
        "lg": lambda a, b: a < b or a > b,
        "o": lambda a, b: a <= b or a > b,
        "f": lambda *_: False,
    }
    for name, relation in ordered.items():
        opposite = {"o": "u", "f": "tru"}.get(name, f"n{name}")
        yield from comparisons(f"{name}_{t}", f"{t} {t}", relation)
        yield from comparisons(f"{opposite}_{t}", f"{t} {t}", lambda a, b, f=relation: not f(a, b))
    yield from comparisons(f"class_{t}", f"{t} u32", lambda a, mask: mask >> class_of(real, a), "raw")
    for name, function in {"floor": np.floor, "ceil": np.ceil, "trunc": np.trunc, "rndne": np.rint}.items():
        yield Row(f"v_{name}_{t}", one, by_numpy(function))
    yield Row(f"v_add_{t}", two, total)
    yield Row(f"v_mul_{t}", two, product)
    yield Row(f"v_fma_{t}", three, fma, keep)
    yield Row(f"v_min_{t}", two, extreme(min))
    yield Row(f"v_max_{t}", two, extreme(max))
    yield Row(f"v_fract_{t}", one, functools.partial(fraction, real))
    yield Row(
        f"v_ldexp_{t}", f"{one} {whole}", lambda a, n: product(a, Fraction(2) ** min(max(n, -3000), 3000))
    )
    yield Row(f"v_frexp_mant_{t}", one, lambda a: math.frexp(a)[0])
    yield Row(f"v_frexp_exp_{whole}_{t}", f"{whole} = {t}", lambda a: math.frexp(a)[1])
    yield Row(f"v_rcp_{t}", one, functools.partial(quotient, 1), rough)
    yield Row(f"v_sqrt_{t}", one, by_numpy(np.sqrt), rough)
    yield Row(f"v_rsq_{t}", one, lambda a: quotient(1, by_numpy(np.sqrt)(a)), rough)
    yield Row(f"v_div_fixup_{t}", three, lambda *each, mode: fix_up(real, *each, mode), f"raw {keep}")
    if real.bits < 64:
        yield Row(f"v_sub_{t}", two, lambda a, b: total(a, -b))
        yield Row(f"v_subrev_{t}", two, lambda a, b: total(b, -a))
        yield Row(f"v_min3_{t}", three, extreme(min), keep)
        yield Row(f"v_max3_{t}", three, extreme(max), keep)
        yield Row(f"v_med3_{t}", three, median, keep)
        yield Row(f"v_exp_{t}", one, exp2, rough)
        yield Row(f"v_log_{t}", one, by_numpy(np.log2), rough)
        yield Row(f"v_sin_{t}", one, sine, "nearest approx")
        yield Row(f"v_cos_{t}", one, lambda a: sine(a, Fraction(1, 4)), "nearest approx")
        yield Row(f"v_pk_add_{t}", two.replace(t, f"{t}x2"), elementwise(total))
        yield Row(f"v_pk_mul_{t}", two.replace(t, f"{t}x2"), elementwise(product))
        yield Row(f"v_pk_fma_{t}", three.replace(t, f"{t}x2"), elementwise(fma))
    if real.bits > 16:
        yield Row(f"v_fmac_{t}", f"{two} old:{t}", fma)


def rows():
    for name in ("f16", "f32", "f64"):
        yield from of_width(number_format(name))
    halves, pairs = "f16 = f16 f16 f16", "f16x2 = f16x2 f16x2"
    for name, choose in {"min": min, "max": max}.items():
        yield Row(f"v_{name}imum3_f32", "f32 = f32 f32 f32", strict_extreme(choose))
        yield Row(f"v_pk_{name}imum3_f16", f"{pairs} f16x2", elementwise(strict_extreme(choose)))
        function = extreme(choose)
        yield Row(
            f"v_pk_{name}_f16",
            pairs,
            lambda a, b, mode, f=function: [*map(functools.partial(f, mode=mode), a, b)],
        )
    for n, name in enumerate(("id", "sc", "tc", "ma")):
        yield Row(f"v_cube{name}_f32", "f32 = f32 f32 f32", lambda *each, n=n: cube(*each)[n])
    for t in ("f16", "bf16"):
        yield Row(f"v_dot2_f32_{t}", f"f32 = {t}x2 {t}x2 f32", dot, "nearest flush approx")
        yield Row(f"v_dot2c_f32_{t}", f"f32 = {t}x2 {t}x2 old:f32", dot, "nearest flush approx")
    yield Row("v_fmamk_f32", "f32 = f32 k:f32 f32", fma)
    yield Row("v_fmaak_f32", "f32 = f32 f32 k:f32", fma)
    yield Row("v_madmk_f16", "f16 = f16 k:f16 f16", unfused, "flush")
    yield Row("v_madak_f16", "f16 = f16 f16 k:f16", unfused, "flush")
    yield Row("v_mac_f16", "f16 = f16 f16 old:f16", unfused, "flush")
    yield Row("v_mad_f16", halves, unfused, "flush keep")
    yield Row("v_mad_legacy_f16", halves, unfused, "flush")
    yield Row("v_fma_legacy_f16", halves, fma)
    yield Row("v_div_fixup_legacy_f16", halves, lambda *each, mode: fix_up(F16, *each, mode), "raw")
    yield Row("v_pk_fmac_f16", f"{pairs} old:f16x2", elementwise(fma))
    yield Row("v_mul_legacy_f32", "f32 = f32 f32", lambda a, b: product(a, b) if a and b else 0.0)
    yield Row("v_rcp_iflag_f32", "f32 = f32", functools.partial(quotient, 1), "nearest approx flush")
    yield Row("v_trig_preop_f64", "f64 = u64 u5", trig_preop)
    yield Row("v_fma_mix_f32", "f32 = f32 f32 f32", fma)
    selects = "op_sel:[1,0,0] op_sel_hi:[1,1,0]"
    yield Row("v_fma_mix_f32", "f32 = f16x2 f16 f32", lambda a, b, c: fma(a[1], b, c), modifiers=selects)
    yield Row("v_fma_mixlo_f16", "f16 = f32 f32 f32", mixed, "keep")
    yield Row("v_fma_mixhi_f16", "f16 = f32 f32 f32", mixed, "keep high")
    yield Row("v_pack_b32_f16", "f16x2 = f16 f16", lambda *each: list(each))

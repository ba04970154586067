"""Comparisons and conversions, which name two types."""

import math
import operator
from fractions import Fraction

from tests.emulator.ptx.alu.reference.floating import finished, sources
from tests.emulator.ptx.alu.reference.integer import LOGIC
from tests.emulator.ptx.alu.reference.text import format_of, join, paired, split

RELATIONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
_UNSIGNED = {"lo": "lt", "ls": "le", "hi": "gt", "hs": "ge"}
_TO_WHOLE = {"rni": round, "rzi": math.trunc, "rmi": math.floor, "rpi": math.ceil}


def holds(t, a, b):
    name, (x, y) = t.suffixes[0], sources(t, [a, b])
    if t.is_real and (math.isnan(x) or math.isnan(y)):
        return name == "nan" or name.endswith("u")
    if name in ("num", "nan"):
        return name == "num"
    return RELATIONS[_UNSIGNED.get(name, name[:2])](x, y)


def predicates(t, a, b, *other):
    if t.is_paired:
        outcomes = [holds(t, x, y) for x, y in zip(split(a, 16, 2), split(b, 16, 2), strict=True)]
    else:
        outcomes = [holds(t, a, b), not holds(t, a, b)][: t.results]
    return tuple(LOGIC[t.among(LOGIC)](each, *other) if other else each for each in outcomes)


def truth(t, *codes):
    result = format_of(t.types[0])
    true = result.code(1) if hasattr(result, "dtype") else -1
    return join([true * each for each in predicates(t, *codes)], 16 if t.is_paired else 32)


def convert_one(t, code):
    source, target = t.type, format_of(t.types[0])
    value = source.flushed(source.value(code)) if "ftz" in t and source.name == "f32" else source.value(code)
    if (whole := t.among(_TO_WHOLE)) and math.isfinite(value):
        value = math.copysign(_TO_WHOLE[whole](value), value)
    if hasattr(target, "dtype"):
        return finished(t, target, value, flushes="ftz" in t and target.name == "f32")
    if math.isnan(value):
        return 2 ** (target.bits - 1) if 64 in (source.bits, target.bits) else 0
    return int(target.saturated(value)) if "sat" in t or t.is_real else value


def to_tf32(t, code):
    value, largest = t.type.value(code), t.type.value(0x7F7FE000)
    if math.isnan(value):
        return 0x7FFFE000
    size = abs(value)
    if 0 < size < math.inf:
        unit = t.type.unit(size) * 2**13
        rounding = {"rn": round, "rz": math.floor, "rna": lambda x: math.floor(x + Fraction(1, 2))}[
            t.suffixes[0]
        ]
        size = rounding(Fraction(size) / unit) * unit
    if size > largest:
        size = largest if "satfinite" in t else math.inf
    return 0 if "relu" in t and value <= 0 else t.type.code(math.copysign(size, value))


def convert(t, *codes):
    target = format_of(t.types[0])
    if "pack" in t:
        high, low = (target.saturated(format_of("s32").value(code)) for code in codes[:2])
        return join([low, high], target.bits) + sum(codes[2:]) * 4**target.bits
    if "tf32" in t:
        return to_tf32(t, *codes)
    if t.types[0].endswith("x2"):
        halves = split(*codes, t.type.bits, 2) if t.is_paired else codes[::-1]
        return paired(*(convert_one(t, each) for each in halves), target.bits)
    return convert_one(t, *codes)


OF_TWO_TYPES = {"setp": predicates, "set": truth, "cvt": convert}

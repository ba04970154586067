"""Integers, bits and moves, in Python's unbounded integers and a bit at a time."""

import operator
from fractions import Fraction

from tests.emulator.ptx.alu.reference.text import format_of, join, split

LOGIC = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
# For each mode and selector, the bytes of the result from the highest down, as the ISA tabulates them.
_PERMUTATIONS = {
    "f4e": lambda s: [s + 3, s + 2, s + 1, s],
    "b4e": lambda s: [(s - n) % 8 for n in (3, 2, 1, 0)],
    "rc8": lambda s: [s] * 4,
    "ecl": lambda s: [max(n, s) for n in (3, 2, 1, 0)],
    "ecr": lambda s: [min(n, s) for n in (3, 2, 1, 0)],
    "rc16": lambda s: [s % 2 * 2 + 1, s % 2 * 2] * 2,
}


def plain(function):
    def reference(t, *codes):
        exact = function(*t.values(*codes))
        return t.type.saturated(exact) if "sat" in t else max(exact, 0) if "relu" in t else exact

    return reference


def summed(t, a, b, carry=0):
    if "sat" in t:
        return t.type.saturated(t.type.value(a) + (-1 if t.opcode == "sub" else 1) * t.type.value(b))
    a, b = a % 2**t.type.bits, b % 2**t.type.bits
    exact = a - b - carry if t.opcode.startswith("sub") else a + b + carry
    return (exact, not 0 <= exact < 2**t.type.bits) if "cc" in t else exact


def product(t, a, b):
    if "24" in t.opcode:
        short = format_of(f"{t.types[0][0]}24")
        return short.value(a) * short.value(b) >> 16 * ("hi" in t)
    return t.type.value(a) * t.type.value(b) >> t.type.bits * ("hi" in t)


def product_and_sum(t, a, b, c, carry=0):
    return product(t, a, b) + c if "wide" in t else summed(t, product(t, a, b), c, carry)


def dot(t, a, b, c):
    count = int(t.opcode[2])
    left, right = format_of(f"{t.types[0][0]}{32 // count}"), format_of(f"{t.types[1][0]}8")
    pairs = zip(split(a, left.bits, count), split(b, 8, 4)[2 * ("hi" in t) :], strict=False)
    return c + sum(left.value(x) * right.value(y) for x, y in pairs)


def find_bit(t, a):
    value = t.type.value(a)
    position = (~value if value < 0 else value).bit_length() - 1
    return t.type.bits - 1 - position if "shiftamt" in t and position >= 0 else position


def find_nth(t, mask, base, offset):
    offset = format_of("s32").value(offset)
    positions = range(base, 32) if offset > 0 else range(base, -1, -1) if offset else [base]
    found = [each for each in positions if mask >> each & 1][max(abs(offset) - 1, 0) :]
    return found[0] if found else -1


def extract(t, a, position, length):
    position, length, top = position % 256, length % 256, t.type.bits - 1
    sign = a >> min(position + length - 1, top) & 1 if t.type.signed and length else 0
    return join(
        [a >> position + i if i < length and position + i <= top else sign for i in range(top + 1)], 1
    )


def insert(t, a, b, position, length):
    bits = split(b, 1, t.type.bits)
    for i, place in enumerate(range(position % 256, min(position % 256 + length % 256, t.type.bits))):
        bits[place] = a >> i
    return join(bits, 1)


def amount(t, count):
    return min(count, 32) if "clamp" in t else count % 32


def extend(t, a, width):
    return format_of(f"{t.types[0][0]}{amount(t, width)}").value(a) if amount(t, width) else 0


def funnel(t, low, high, count):
    return join([low, high], 32) >> (32 - amount(t, count) if "l" in t else amount(t, count))


def permute(t, a, b, selector):
    mode, source = t.among(_PERMUTATIONS), split(join([a, b], 32), 8, 8)
    numbers = _PERMUTATIONS[mode](selector % 4)[::-1] if mode else split(selector, 4, 4)
    return join([source[n] if n < 8 else -(source[n - 8] >> 7) for n in numbers], 8)


def look_up(t, a, b, c, table, *other):
    d = join([table >> join([c >> i, b >> i, a >> i], 1) for i in range(32)], 1)
    return (d, LOGIC[t.among(LOGIC)](d != 0, *other)) if other else d


def move(t, *codes):
    bits = t.type.bits * int(t.among(("v2", "v4"), "v1")[1])
    return tuple(split(join(codes, bits // len(codes)), bits // t.results, t.results))


def select_by_sign(t, a, b, c):
    value = t.type.value(c)
    return a if (t.type.flushed(value) if "ftz" in t else value) >= 0 else b


OF_INTEGERS = {
    **dict.fromkeys(("add", "addc", "sub", "subc"), summed),
    **dict.fromkeys(("mul", "mul24"), product),
    **dict.fromkeys(("mad", "madc", "mad24"), product_and_sum),
    **dict.fromkeys(("dp2a", "dp4a"), dot),
    **{name: plain(function) for name, function in LOGIC.items()},
    "div": plain(lambda a, b: int(Fraction(a, b)) if b else -1),
    "rem": plain(lambda a, b: a - b * int(Fraction(a, b)) if b else -1),
    "sad": plain(lambda a, b, c: abs(a - b) + c),
    "abs": plain(abs),
    "neg": plain(operator.neg),
    "min": plain(min),
    "max": plain(max),
    "not": plain(operator.invert),
    "cnot": plain(operator.not_),
    "popc": plain(int.bit_count),
    "shl": lambda t, a, count: a << min(count, 64),
    "shr": lambda t, a, count: t.type.value(a) >> count,
    "clz": lambda t, a: t.type.bits - a.bit_length(),
    "brev": lambda t, a: join(split(a, 1, t.type.bits)[::-1], 1),
    "bmsk": lambda t, a, b: 2 ** amount(t, b) - 1 << amount(t, a),
    "bfind": find_bit,
    "fns": find_nth,
    "bfe": extract,
    "bfi": insert,
    "szext": extend,
    "shf": funnel,
    "prmt": permute,
    "lop3": look_up,
}
OF_ANY_TYPE = {"mov": move, "selp": lambda t, a, b, c: a if c else b, "slct": select_by_sign}

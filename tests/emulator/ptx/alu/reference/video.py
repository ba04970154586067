"""The video instructions, stage by stage as the ISA lists them."""

import operator

from tests.emulator.ptx.alu.reference.integer import amount
from tests.emulator.ptx.alu.reference.mixed import RELATIONS
from tests.emulator.ptx.alu.reference.text import format_of, join, split

_SIZES = {"b": 8, "h": 16, "": 32}
_SECOND = {"add": operator.add, "min": min, "max": max}


def first_stage(t, a, b):
    return {
        "vadd": lambda: a + b,
        "vsub": lambda: a - b,
        "vabsdiff": lambda: abs(a - b),
        "vmin": lambda: min(a, b),
        "vmax": lambda: max(a, b),
        "vavrg": lambda: (a + b + 1) // 2 if a + b >= 0 else (a + b) // 2,
        "vshl": lambda: a * 2 ** amount(t, b),
        "vshr": lambda: a // 2 ** amount(t, b),
        "vset": lambda: int(RELATIONS[t.among(RELATIONS)](a, b)),
    }[t.opcode.rstrip("24")]()


def sized(t, operand, bits):
    """The type of d, a or b, cut down to that size."""
    return format_of(f"{['u', *t.types][operand - 3][0]}{bits}")


def part(t, operand, code):
    selector = t.operands[operand].selector
    bits = _SIZES[selector[:1]]
    return sized(t, operand, bits).value(split(code, bits, 4)[int(selector[1:] or 0)])


def scalar(t, a, b, c=None):
    selector = t.operands[0].selector
    bits, value = _SIZES[selector[:1]], first_stage(t, part(t, 1, a), part(t, 2, b))
    if "sat" in t:
        value = sized(t, 0, bits).saturated(value)
    if second := t.among(_SECOND):
        return _SECOND[second](value, sized(t, 0, 32).value(c))
    parts = split(c or 0, bits, 32 // bits)
    parts[int(selector[1:] or 0)] = value
    return join(parts, bits)


def parallel(t, a, b, c):
    count = int(t.opcode[-1])
    bits, defaults = 32 // count, {2: ("10", "10", "32"), 4: ("3210", "3210", "7654")}[count]
    mask, left, right = (
        each.selector[1:] or default for each, default in zip(t.operands, defaults, strict=False)
    )
    pool, results = split(join([a, b], 32), bits, 2 * count), {}
    for n in map(int, mask):
        x, y = (sized(t, k, bits).value(pool[int(picks[-1 - n])]) for k, picks in ((1, left), (2, right)))
        results[n] = sized(t, 0, bits).saturated(first_stage(t, x, y)) if "sat" in t else first_stage(t, x, y)
    if "add" in t:
        return c + sum(results.values())
    return join([results.get(n, old) for n, old in enumerate(split(c, bits, count))], bits)


def multiply_add(t, a, b, c):
    _, first, second, third = (-1 if each.negated else 1 for each in t.operands)
    final = format_of("s32" if "s32" in t.types[1:] or first != second or third < 0 else "u32")
    value = first * second * part(t, 1, a) * part(t, 2, b) + third * final.value(c) + ("po" in t)
    value >>= 7 * ("shr7" in t) + 15 * ("shr15" in t)
    return final.saturated(value) if "sat" in t else value


_COMMON = ("vadd", "vsub", "vabsdiff", "vmin", "vmax", "vset")
OF_VIDEO = {
    **dict.fromkeys((*_COMMON, "vshl", "vshr"), scalar),
    **{f"{name}{count}": parallel for name in (*_COMMON, "vavrg") for count in (2, 4)},
    "vmad": multiply_add,
}

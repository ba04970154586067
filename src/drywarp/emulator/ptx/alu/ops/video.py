"""The video instructions, which pick parts of their operands and may add a second operation."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterator
from typing import Final

from drywarp.emulator.ptx.alu.op import Op, integers
from drywarp.emulator.ptx.alu.ops.bits import MODE, limited
from drywarp.emulator.symbolic.integers import RELATIONS, distance
from drywarp.emulator.symbolic.types import I32, I64, U32, IntType
from drywarp.emulator.symbolic.values import Int, maximum, minimum

_Binary = Callable[[Int, Int], Int]

_WORDS: Final = integers("us", 32)
_PART: Final = "(b[0-3]|h[01])"
_RELATION: Final = f"relation={'|'.join(RELATIONS)}"
_SECOND: Final[dict[str, _Binary]] = {"add": operator.add, "min": minimum, "max": maximum}
_FIRST: Final[dict[str, _Binary]] = {**_SECOND, "sub": operator.sub, "absdiff": distance}
_IN_PARALLEL: Final[dict[str, _Binary]] = {**_FIRST, "avrg": lambda a, b: a + b + (a + b >= 0).to(I32) >> 1}


def _field(selector: str) -> tuple[int, int]:
    """The first bit and the size of what it picks."""
    bits = {"b": 8, "h": 16}.get(selector[:1], 32)
    return bits * int(selector[1:] or 0), bits


def _picked(value: Int, selector: str) -> Int:
    return value.field(*_field(selector), signed=value.type.signed)


def _merged(value: Int, into: Int, offset: int, bits: int) -> Int:
    return into ^ (into ^ value.to(into.type) << offset) & (1 << bits) - 1 << offset


def _first(function: _Binary | None, relation: str) -> _Binary:
    return function or (lambda a, b: RELATIONS[relation](a, b).to(a.type))


def on_words(
    function: _Binary | None,
    result: IntType,
    a: Int,
    b: Int,
    c: Int | None = None,
    *,
    relation: str = "",
    mode: str = "",
    sat: str = "",
    second: str = "",
    of_d: str = "",
    of_a: str = "",
    of_b: str = "",
) -> Int:
    right = limited(_picked(b, of_b), mode) if mode else _picked(b, of_b)
    value = _first(function, relation)(_picked(a, of_a).to(I64), right.to(I64))
    offset, bits = _field(of_d)
    if sat:
        value = value.saturated(IntType(bits, result.signed))
    if c is None:
        return value
    return _SECOND[second](value, c.to(I64)) if second else _merged(value, c, offset, bits)


def in_parallel(
    function: _Binary | None,
    part: IntType,
    a: Int,
    b: Int,
    c: Int,
    *,
    relation: str = "",
    sat: str = "",
    second: str = "",
    of_d: str = "",
    of_a: str = "",
    of_b: str = "",
) -> Int:
    """A selector lists parts from the highest down. Those of b follow those of a."""
    count = U32.bits // part.bits

    def parts(selector: str, first: int, word: IntType) -> list[Int]:
        numbers = map(int, selector[:0:-1]) if selector else range(first, first + count)
        return [
            (a, b)[n // count].field(n % count * part.bits, part.bits, signed=word.signed).to(I32)
            for n in numbers
        ]

    values = list(map(_first(function, relation), parts(of_a, 0, a.type), parts(of_b, count, b.type)))
    for n in map(int, of_d[1:]) if of_d else range(count):
        value = values[n].saturated(part) if sat else values[n]
        c = c + value.to(c.type) if second else _merged(value, c, n * part.bits, part.bits)
    return c


def multiply_and_scale(
    a: Int,
    b: Int,
    c: Int,
    *,
    po: str = "",
    sat: str = "",
    scale: str = "shr0",
    of_a: str = "",
    of_b: str = "",
    of_c: str = "",
) -> Int:
    exact, negates = IntType(128, signed=True), ("-" in of_a) != ("-" in of_b)
    final = I32 if a.type.signed or b.type.signed or negates or of_c else U32
    product = _picked(a, of_a.lstrip("-")).to(exact) * _picked(b, of_b.lstrip("-")).to(exact)
    addend = c.to(final).to(exact)
    total = (-product if negates else product) + (-addend if of_c else addend) + bool(po) >> int(scale[3:])
    return total.saturated(final) if sat else total


def _on_words(syntax: str, function: _Binary | None, d: IntType, a: IntType, b: IntType) -> Iterator[Op]:
    compute, sources = functools.partial(on_words, function, d), (f"{_PART}?",) * 2
    # The ISA does not say what a left shift saturates or compares, once it has outgrown 34 bits.
    seconds = "add" if function is operator.lshift else "|".join(_SECOND)
    syntax += "" if function in (None, operator.lshift) else "[.sat]"
    yield Op(syntax, compute, d, a, b, selectors=("", *sources))
    yield Op(f"{syntax}.second={seconds}", compute, d, a, b, d, selectors=("", *sources, ""))
    yield Op(syntax, compute, d, a, b, d, selectors=(_PART, *sources, ""))


def _in_parallel(
    name: str, rest: str, function: _Binary | None, d: IntType, a: IntType, b: IntType
) -> Iterator[Op]:
    for count, mask, source in ((2, "(h1?0?)?", "(h[0-3]{2})?"), (4, "(b3?2?1?0?)?", "(b[0-7]{4})?")):
        compute = functools.partial(in_parallel, function, IntType(U32.bits // count, d.signed))
        for last in (".second=add", "[.sat]" if function else ""):
            yield Op(f"v{name}{count}{rest}{last}", compute, d, a, b, d, selectors=(mask, source, source, ""))


def _all() -> Iterator[Op]:
    for (first, a), (second, b) in itertools.product(_WORDS, repeat=2):
        yield from _on_words(f"vset.{first}.{second}.{_RELATION}", None, U32, a, b)
        yield from _in_parallel("set", f".{first}.{second}.{_RELATION}", None, U32, a, b)
        for result, d in _WORDS:
            types = f".{result}.{first}.{second}"
            for name, function in _FIRST.items():
                yield from _on_words(f"v{name}{types}", function, d, a, b)
            for name, function in _IN_PARALLEL.items():
                yield from _in_parallel(name, types, function, d, a, b)
            if b == U32:
                yield from _on_words(f"vshl{types}.{MODE}", operator.lshift, d, a, b)
                yield from _on_words(f"vshr{types}.{MODE}", operator.rshift, d, a, b)
            syntax, signed = f"vmad{types}[.po][.sat][.scale=shr7|shr15]", f"-?{_PART}?"
            yield Op(syntax, multiply_and_scale, d, a, b, U32, selectors=("", signed, signed, "-?"))


OPS: Final = tuple(_all())
VIDEO_OPCODES: Final = frozenset(op.opcode for op in OPS)

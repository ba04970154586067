"""Constant expressions ("Constants" in the PTX ISA)."""

import operator
import re
from collections.abc import Callable
from typing import Any, Final, NamedTuple

from drywarp.emulator.ptx.operation import LANES, Immediate
from drywarp.emulator.ptx.syntax.tree import PtxError

NAME: Final = r"[A-Za-z_$%][\w$]*"

_TOKEN: Final = re.compile(
    r"0[fF][\da-fA-F]{8}|0[dD][\da-fA-F]{16}|0[xX][\da-fA-F]+U?|0[bB][01]+U?"
    rf"|(?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+|\d+U?|\(\s*\.[su]64\s*\)|{NAME}|<<|>>|[<>=!]=|&&|\|\||\S"
)
_WORD: Final = 1 << 64


class Reference(NamedTuple):
    """A value that depends on where something is placed."""

    name: str
    offset: int = 0
    mask: int = 0  # picks one byte of the address, for a pointer in a packed struct


def _divide(a: Any, b: Any) -> Any:
    return a / b if isinstance(a + b, float) else abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


_LEVELS: Final[tuple[dict[str, Callable[[Any, Any], Any]], ...]] = (
    {"||": lambda a, b: bool(a or b)},
    {"&&": lambda a, b: bool(a and b)},
    {"|": operator.or_},
    {"^": operator.xor},
    {"&": operator.and_},
    {"==": operator.eq, "!=": operator.ne},
    {"<": operator.lt, ">": operator.gt, "<=": operator.le, ">=": operator.ge},
    {"<<": lambda a, b: a << min(b, 64), ">>": operator.rshift},
    {"+": operator.add, "-": operator.sub},
    {"*": operator.mul, "/": _divide, "%": lambda a, b: a % _WORD % (b % _WORD)},
)
_BINARY: Final = {sign: (level, apply) for level, row in enumerate(_LEVELS) for sign, apply in row.items()}
_UNARY: Final[dict[str, Callable[[Any], Any]]] = {
    "+": operator.pos,
    "-": operator.neg,
    "~": operator.invert,
    "!": operator.not_,
    "(.u64)": lambda a: a % _WORD,
    "(.s64)": lambda a: (a + _WORD // 2) % _WORD - _WORD // 2,
}


def evaluate(text: str) -> Immediate | Reference:
    tokens = ["", *reversed(_TOKEN.findall(text))]
    try:
        value = _choice(tokens)
        _expect(tokens, "")
    except (ArithmeticError, LookupError, RecursionError, TypeError, ValueError):
        raise PtxError(f"`{' '.join(text.split())}` is neither a constant nor an address") from None
    if isinstance(value, Immediate | Reference):
        return value
    return Immediate(value if isinstance(value, float) else int(value))


def _expect(tokens: list[str], wanted: str) -> None:
    if tokens.pop() != wanted:
        raise ValueError(wanted)


def _choice(tokens: list[str]) -> Any:
    value = _binary(tokens, 0)
    if tokens[-1] != "?":
        return value
    tokens.pop()
    first = _choice(tokens)
    _expect(tokens, ":")
    second = _choice(tokens)
    return first if value else second


def _binary(tokens: list[str], lowest: int) -> Any:
    left = _primary(tokens)
    while tokens[-1] in _BINARY and _BINARY[tokens[-1]][0] >= lowest:
        sign = tokens.pop()
        level, apply = _BINARY[sign]
        right = _binary(tokens, level + 1)
        if isinstance(left, Reference) and sign in "+-":
            left = left._replace(offset=apply(left.offset, operator.index(right)))
        else:
            left = apply(_number(left), _number(right))
    return left


def _number(value: Any) -> Any:
    if isinstance(value, tuple):
        raise TypeError(value)
    return value


def _primary(tokens: list[str]) -> Any:
    token = "".join(tokens.pop().split())
    if token in _UNARY:
        value = _primary(tokens)
        if token == "-" and isinstance(value, Immediate):
            return value._replace(value=int(value.value) ^ 1 << value.bits - 1)
        return _UNARY[token](_number(value))
    if token == "(":
        value = _choice(tokens)
        _expect(tokens, ")")
        return value
    if token == "WARP_SZ":
        return LANES
    if tokens[-1] == "(":
        return _applied(token, _primary(tokens))
    return Reference(token) if re.fullmatch(NAME, token) else _literal(token)


def _applied(function: str, value: Any) -> Any:
    if function == "generic":
        return Reference(*value)
    mask = _literal(function)
    return value._replace(mask=mask) if isinstance(value, Reference) else (value & mask) // (mask & -mask)


def _literal(token: str) -> Any:
    kind = token[:2].lower()
    if kind in ("0f", "0d"):
        return Immediate(int(token[2:], 16), is_code=True, bits=32 if kind == "0f" else 64)
    digits = token.removesuffix("U")
    if kind in ("0x", "0b"):
        return int(digits, 0)
    return int(digits, 8 if digits[0] == "0" else 10) if digits.isdecimal() else float(token)

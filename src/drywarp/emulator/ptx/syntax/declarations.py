"""Declarations of variables, registers and parameters, and the bytes that an initializer gives."""

import math
import re
import struct
from collections.abc import Iterator
from typing import Final

from drywarp.emulator.ptx.operation import Immediate
from drywarp.emulator.ptx.syntax.constants import NAME, Reference, evaluate
from drywarp.emulator.ptx.syntax.tree import PtxError, Variable

SPACES: Final = ("reg", "param", "local", "shared", "const", "global")
TYPE_BITS: Final = {
    "pred": 1,
    **{f"{kind}{bits}": bits for kind in "bus" for bits in (8, 16, 32, 64)},
    "b128": 128,
    "f16": 16,
    "bf16": 16,
    "f16x2": 32,
    "bf16x2": 32,
    "f32": 32,
    "f64": 64,
    "texref": 64,
    "surfref": 64,
    "samplerref": 64,
}

_LINKAGES: Final = ("visible", "extern", "weak", "common")
_FLOATS: Final = {16: struct.Struct("<e"), 32: struct.Struct("<f"), 64: struct.Struct("<d")}
_WORD: Final = re.compile(r"\s*\.(?:align\s+(\w+)|attribute\s*\((?:[^()]|\([^()]*\))*\)|(\w+)(?:::\w+)?)")
_DECLARATOR: Final = re.compile(
    rf"\s*({NAME})\s*(?:<\s*(\d{{1,7}})\s*>)?((?:\s*\[[^\]]*\])*)\s*(?:=(.*))?", re.DOTALL
)
_DIMENSION: Final = re.compile(r"\[([^\]]*)\]")
_PLAIN_LIST: Final = re.compile(r"\s*\{([\d\s,]*)\}\s*")
_OCTAL: Final = re.compile(r"\b0\d")
_LIST_PART: Final = re.compile(r"[^,(){}\[\]]+|.", re.DOTALL)


def split_list(text: str) -> list[str]:
    """At the commas that no bracket encloses."""
    if "{" not in text and "(" not in text:
        return text.split(",") if text.strip() else []
    parts, start, depth = [], 0, 0
    for part in _LIST_PART.finditer(text):
        depth += (part[0] in "({[") - (part[0] in ")}]")
        if part[0] == "," and not depth:
            parts.append(text[start : part.start()])
            start = part.end()
    return [*parts, text[start:]]


def whole_number(text: str) -> int:
    if text.isdecimal() and text[0] != "0":
        return int(text)
    value = evaluate(text)
    if not isinstance(value, Immediate) or not isinstance(value.value, int) or value.is_code:
        raise PtxError(f"`{text.strip()}` is not a whole number")
    return value.value


def declared(text: str) -> list[Variable]:
    """Of one declaration, without its semicolon."""
    words: list[str] = []
    alignment, position = 0, 0
    while word := _WORD.match(text, position):
        position = word.end()
        if word[1] and "ptr" not in words:  # after .ptr, it is that of what the parameter points to
            alignment = whole_number(word[1])
        words.append(word[2])
    space = next((each for each in words if each in SPACES), None)
    kind = next((each for each in words if each in TYPE_BITS), None)
    rest = text[position:]
    is_one_list = rest.count("=") == 1 and rest.rstrip().endswith("}") and "," not in rest.partition("=")[0]
    declarators = [_DECLARATOR.fullmatch(each) for each in ([rest] if is_one_list else split_list(rest))]
    if not (space and kind and declarators and all(declarators)) or alignment & alignment - 1:
        raise PtxError(f"`{' '.join(text[:200].split())}` is not a declaration")
    vector = tuple(int(each[1]) for each in words if each in ("v2", "v4", "v8"))
    item_size = max(TYPE_BITS[kind] // 8, 1)
    linkage = next((each for each in words if each in _LINKAGES), "")
    variables = []
    for name, copies, dimensions, initializer in (each.groups("") for each in declarators if each):
        shape = [whole_number(each.strip() or "0") for each in _DIMENSION.findall(dimensions)] + [*vector]
        if min(shape, default=0) < 0:
            raise PtxError(f"{name} has a negative size")
        if initializer and shape and not shape[0]:
            shape[0] = len(split_list(initializer.strip()[1:-1]))
        size, natural = item_size * math.prod(shape), item_size * math.prod(vector)
        variable = Variable(name, space, kind, tuple(shape), size, alignment or natural, linkage, initializer)
        variable.copies = int(copies) if copies else None
        variables.append(variable)
    return variables


def parameters(text: str) -> list[Variable]:
    return [variable for each in split_list(text) for variable in declared(each)]


def initial_values(variable: Variable) -> Iterator[tuple[int, bytes | Reference]]:
    """By offset. What is left out is zero."""
    if variable.initializer:
        yield from _values(variable, variable.initializer, 0, variable.size, variable.shape)


def _values(
    variable: Variable, text: str, offset: int, size: int, shape: tuple[int, ...]
) -> Iterator[tuple[int, bytes | Reference]]:
    bits, text = TYPE_BITS[variable.type], text.strip()
    if not shape:
        value = evaluate(text)
        yield offset, value if isinstance(value, Reference) else encoded(value, variable.type)
        return
    is_plain = len(shape) == 1 and bits == 8 and _PLAIN_LIST.fullmatch(text) and not _OCTAL.search(text)
    items = split_list(text[1:-1])
    if text[:1] + text[-1:] != "{}" or len(items) > shape[0] or not all(map(str.strip, items)):
        raise PtxError(f"the initializer of {variable.name} does not fit its shape")
    if is_plain and all(item.strip().isdecimal() for item in items):  # as compilers write all their tables
        yield offset, bytes(int(item) & 0xFF for item in items)
        return
    for index, item in enumerate(items):
        step = size // shape[0]
        yield from _values(variable, item, offset + index * step, step, shape[1:])


def encoded(constant: Immediate, kind: str) -> bytes:
    """As a value of that type lies in memory."""
    bits, value = max(TYPE_BITS[kind], 8), constant.value
    is_float = kind in ("f16", "f32", "f64")
    if constant.is_code and is_float and constant.bits != bits:
        (value,) = _FLOATS[constant.bits].unpack(int(value).to_bytes(constant.bits // 8, "little"))
    elif isinstance(value, int) and (constant.is_code or not is_float):
        return (value % (1 << bits)).to_bytes(bits // 8, "little")
    if bits not in _FLOATS:
        raise PtxError(f"{value} is not a value of the type .{kind}")
    try:
        return _FLOATS[bits].pack(value)
    except OverflowError:
        return _FLOATS[bits].pack(math.copysign(math.inf, value))

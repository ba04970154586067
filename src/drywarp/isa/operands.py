"""The operands and modifiers of arithmetic instructions, read from LLVM's text."""

import functools
import re
from collections.abc import Iterable
from enum import Enum, auto
from typing import Final, NamedTuple

from drywarp.isa.instruction import UnknownInstructionError, operand_registers
from drywarp.isa.registers import FIRST_HWREG, File

_ENCODING: Final = re.compile(r"(\w+?)(?:_(e32|e64|sdwa|dpp))?")
_HARDWARE_FIELD: Final = re.compile(r"hwreg\(\w+(?:,(\d+),(\d+))?\)")
_SIGNS: Final = re.compile(r"(?:(sext)\(|(neg\(|-(?![\d.])))?(\|)?(?:lit\()?([^|()]+)\)?\|?\)?")
_REAL: Final = re.compile(r"-?\d+\.\d+")
_INLINE_INTEGER: Final = re.compile(r"-?\d+")
_LITERAL: Final = re.compile(r"0x[\da-f]+")


class Kind(Enum):
    VECTOR = auto()  # the value is the first register's number, in `isa.registers`
    SCALAR = auto()
    INTEGER = auto()  # an inline constant, which is sign-extended to any width
    REAL = auto()  # an inline constant, which takes the operand's format
    LITERAL = auto()  # up to 32 bits that follow the instruction
    SPECIAL = auto()  # the value is the name, less "src_"
    HARDWARE = auto()  # the value is a `HardwareField`


class HardwareField(NamedTuple):
    register: int
    offset: int
    bits: int


class Signs(NamedTuple):
    absolute: bool = False
    negated: bool = False  # after `absolute`
    extended: bool = False  # SDWA's sext


NO_SIGNS: Final = Signs()


class Operand(NamedTuple):
    kind: Kind
    value: int | float | str | HardwareField
    registers: int = 0
    signs: Signs = NO_SIGNS


class Modifiers:
    """Each is taken once, so that whatever is left over is known not to have been understood."""

    def __init__(self, texts: Iterable[str]) -> None:
        self._left = dict(text.partition(":")[::2] for text in texts)

    def has(self, name: str) -> bool:
        return name in self._left

    def text(self, name: str) -> str | None:
        return self._left.pop(name, None)

    def flag(self, name: str) -> bool:
        return self.text(name) not in (None, "0")

    def number(self, name: str, default: int) -> int:
        text = self.text(name)
        return default if text is None else int(text, 0)

    def numbers(self, name: str) -> list[int]:
        text = self.text(name)
        return [int(each) for each in text.strip("[]").split(",")] if text else []

    def finish(self) -> None:
        if self._left:
            raise UnknownInstructionError(f"the modifier {next(iter(self._left))} is not modelled here")


@functools.cache
def split_encoding(mnemonic: str) -> tuple[str, str]:
    """Such as ("v_add_f32", "sdwa"). The second is empty for an opcode that has only one encoding."""
    parts = _ENCODING.fullmatch(mnemonic)
    return (parts[1], parts[2] or "") if parts else (mnemonic, "")


@functools.lru_cache(maxsize=1 << 16)
def parse_operand(text: str) -> Operand:
    if (field := _HARDWARE_FIELD.fullmatch(text)) and (register := operand_registers(text)):
        offset, bits = int(field[1] or 0), int(field[2] or 32)
        return Operand(Kind.HARDWARE, HardwareField(register.first - FIRST_HWREG, offset, bits))
    if parts := _SIGNS.fullmatch(text):
        signs, bare = (
            Signs(absolute=bool(parts[3]), negated=bool(parts[2]), extended=bool(parts[1])),
            parts[4],
        )
        if bare.startswith("src_"):
            return Operand(Kind.SPECIAL, bare.removeprefix("src_"), signs=signs)
        if _LITERAL.fullmatch(bare):
            return Operand(Kind.LITERAL, int(bare, 16), signs=signs)
        if _INLINE_INTEGER.fullmatch(bare):
            return Operand(Kind.INTEGER, int(bare), signs=signs)
        if _REAL.fullmatch(bare):
            return Operand(Kind.REAL, float(bare), signs=signs)
        if registers := operand_registers(bare):
            kind = Kind.VECTOR if registers.file is File.VECTOR else Kind.SCALAR
            return Operand(kind, registers.first, registers.end - registers.first, signs)
    raise UnknownInstructionError(f"the operand {text} is not modelled")

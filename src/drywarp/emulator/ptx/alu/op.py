"""An instruction: its syntax, a pure function, and the types of its operands.

The syntax reads like the ISA's. In `add[.rounding=rn|rz][.ftz].f32` the brackets mark what may be left out.
Those suffixes and the named choices are *options*. The function takes the ones it wants as keyword-only
parameters, and `evaluation` applies the rest.
"""

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any, Final, NamedTuple, TypeAlias

import msgspec

from drywarp.emulator.symbolic.packing import Element, Packed
from drywarp.emulator.symbolic.types import BF16, F16, F32, F64, FloatType, IntType

Options: TypeAlias = tuple[tuple[str, str], ...]

ROUNDING: Final = "rounding=rn|rz|rm|rp"
FLOATS: Final[dict[str, FloatType]] = {"f16": F16, "bf16": BF16, "f32": F32, "f64": F64}
_TYPE: Final = re.compile(r"pred|(?:[bsuf]|bf|tf|e\dm)\d+(?:x2)?")
_SUFFIX: Final = re.compile(r"(\[?)\.(?:(\w+)=)?([\w|]+)")


class Carry(msgspec.Struct, frozen=True):
    """CC.CF, which the text does not show."""


class Listed(msgspec.Struct, frozen=True):
    """`{a, b}` or `a|b`. The function sees a list."""

    parts: tuple[Element | Packed, ...]


CARRY: Final = Carry()
Shape: TypeAlias = Element | Packed | Listed | Carry


def integers(kinds: str, *sizes: int) -> list[tuple[str, IntType]]:
    """The types with those letters and sizes, by name."""
    return [(f"{kind}{bits}", IntType(bits, signed=kind == "s")) for kind in kinds for bits in sizes]


def split_types(suffixes: Sequence[str]) -> tuple[tuple[str, ...], list[str]]:
    """The types, whose order matters, and the other suffixes, which ptxas takes in any order."""
    types = tuple(filter(_TYPE.fullmatch, suffixes))
    return types, [suffix for suffix in suffixes if suffix not in types]


class Suffix(NamedTuple):
    is_optional: bool
    option: str  # its name as an option; empty if it only tells rows apart
    choices: list[str]


class Op:
    """Operands are listed as in the text. A function with several results returns a tuple."""

    def __init__(
        self,
        syntax: str,
        function: Callable[..., Any],
        results: Shape | tuple[Shape, ...],
        *sources: Shape,
        pairwise: bool = False,  # the function is called for each element of packed operands
        selectors: Sequence[str] = (),  # patterns for the text around d, a, b and c, as in -%r.b0
    ) -> None:
        self.syntax, self.function, self.sources, self.pairwise = syntax, function, sources, pairwise
        self.results = results if isinstance(results, tuple) else (results,)
        self.selectors = selectors
        self.opcode = syntax.partition(".")[0].rstrip("[")

    @functools.cached_property
    def types(self) -> tuple[str, ...]:
        return split_types([choices for _, _, choices in _SUFFIX.findall(self.syntax)])[0]

    @functools.cached_property
    def suffixes(self) -> list[Suffix]:
        """Other than the types."""
        return [
            Suffix(bool(bracket), name or (choices if bracket else ""), choices.split("|"))
            for bracket, name, choices in _SUFFIX.findall(self.syntax)
            if choices not in self.types
        ]

    @functools.cached_property
    def written(self) -> list[Shape]:
        """The operands that the text shows."""
        return [shape for shape in (*self.results, *self.sources) if shape != CARRY]

    def selections(self, given: Sequence[str]) -> Options | None:
        """The options that a video instruction has on its operands, or None if they do not fit this row."""
        if not all(map(re.fullmatch, self.selectors, given)):
            return None
        return tuple((f"of_{operand}", text) for operand, text in zip("dabc", given, strict=False) if text)

    def options(self, given: Sequence[str]) -> Options | None:
        """None if those suffixes, which are not types, do not fit this row."""
        left, options = list(given), []
        for suffix in self.suffixes:
            choice = next((each for each in left if each in suffix.choices), None)
            if choice is not None:
                left.remove(choice)
                options += [(suffix.option, choice)] if suffix.option else []
            elif not suffix.is_optional:
                return None
        return None if left else tuple(options)

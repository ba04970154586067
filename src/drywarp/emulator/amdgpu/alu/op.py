"""An opcode: a pure function, and the types of its operands."""

from collections.abc import Callable
from enum import Enum, Flag, auto
from typing import Any, Final, TypeAlias

import msgspec

from drywarp.emulator.symbolic.packing import Element, Packed
from drywarp.emulator.symbolic.types import BOOL, U32, U64


class Place(Enum):
    VECTOR = auto()
    UNIFORM = auto()  # scalar registers or a constant: the handler finds out which when it runs
    SCC = auto()
    VCC = auto()
    EXEC = auto()
    VCCZ = auto()
    EXECZ = auto()
    MODE = auto()
    LANE = auto()  # the lane's own number
    REFUSAL = auto()  # a result: whether the instruction cannot be carried out


class Implicit(msgspec.Struct, frozen=True):
    """An operand that the text does not show."""

    place: Place | int  # a number means that result's registers, as they were
    type: Element | Packed


Shape: TypeAlias = Element | Packed | Implicit

SCC: Final = Implicit(Place.SCC, BOOL)
EXEC: Final = Implicit(Place.EXEC, U64)
LANE: Final = Implicit(Place.LANE, U32)


def previous(shape: Element | Packed) -> Implicit:
    return Implicit(0, shape)


class Trait(Flag):
    NONE = 0
    # How the function is called
    TAKES_MODE = auto()  # with `mode=`
    EACH_ELEMENT = auto()  # once for each element of its packed operands
    # What is done to floats around it. By default they are flushed and rounded as the mode says.
    RAW = auto()  # nothing
    RAW_SOURCES = auto()
    NEAREST = auto()  # the rounding mode does not apply
    FLUSHES = auto()  # operands of the result's type, whatever the mode
    # How the text selects parts of registers
    PACKED_MATH = auto()  # op_sel, op_sel_hi, neg_lo and neg_hi describe two halves
    ONE_HALF = auto()  # as packed math, but only op_sel's half is read
    MIXED = auto()  # op_sel_hi makes a source an f16
    KEEPS_REST = auto()  # a narrow result leaves its register's other bits alone; by default they become 0
    HIGH_HALF = auto()  # where the result always goes


class Op:
    """Operands are listed as in the text. A function with several results returns a tuple."""

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        results: Shape | tuple[Shape, ...],
        *sources: Shape,
        traits: Trait = Trait.NONE,
        clamped: Callable[..., Any] | None = None,  # what an integer instruction computes under `clamp`
        arch: str | None = None,  # None if it is the same on each
    ) -> None:
        self.name, self.function, self.sources = name, function, sources
        self.results = results if isinstance(results, tuple) else (results,)
        self.traits, self.clamped, self.arch = traits, clamped, arch


def type_of(shape: Shape) -> Element | Packed:
    return shape.type if isinstance(shape, Implicit) else shape


def element_of(shape: Shape) -> Element:
    whole = type_of(shape)
    return whole.element if isinstance(whole, Packed) else whole

"""All that a handler is specialised for. Register numbers and constants reach it when it runs."""

from enum import Enum, auto
from typing import Final, NamedTuple

from drywarp.emulator.amdgpu.alu.op import Place
from drywarp.emulator.amdgpu.registers import OPERAND_SLOTS
from drywarp.emulator.symbolic.packing import Element
from drywarp.isa.operands import Signs

CONSTANTS_SLOT: Final = OPERAND_SLOTS - 1  # has a bit for each slot that holds a constant


class Part(NamedTuple):
    """One element of a source."""

    type: Element
    offset: int  # in bits, from the start of the first register
    bits: int
    signs: Signs


class Source(NamedTuple):
    place: Place
    slot: int
    bits: int  # of the whole operand
    parts: tuple[Part, ...]


class Rest(Enum):
    """What becomes of the bits around a narrow result."""

    ZEROED = auto()
    EXTENDED = auto()  # the sign above, and zeros below
    KEPT = auto()


class Result(NamedTuple):
    place: Place
    slot: int
    bits: int
    offset: int = 0
    rest: Rest = Rest.ZEROED


class Shuffle(NamedTuple):
    """Which lane each lane reads its first source from."""

    pattern: str
    amounts: tuple[int, ...]
    enabled: int  # a bit for each lane that may write
    reads_zero: bool  # from a lane that is absent or inactive; otherwise the reading lane does not write


class Form(NamedTuple):
    name: str
    arch: str | None
    results: tuple[Result, ...]
    sources: tuple[Source, ...]
    clamp: bool = False
    factor: float = 1.0  # the output modifier
    shuffle: Shuffle | None = None

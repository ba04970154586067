"""All that a handler is specialised for. Rows and constants reach it when it runs, one slot for each."""

from enum import Enum, auto
from typing import Final, NamedTuple

from drywarp.emulator.ptx.alu.op import Options
from drywarp.emulator.symbolic.types import Rounding

DIRECTIONS: Final = {"rz": Rounding.ZERO, "rm": Rounding.DOWN, "rp": Rounding.UP}
DIRECTED: Final = "directed"  # in place of those: the last slot then holds the direction


class Place(Enum):
    REGISTER = auto()
    NEGATED = auto()  # a predicate
    LONG = auto()  # a 64-bit register that takes a shorter result
    CONSTANT = auto()
    SINK = auto()


class Form(NamedTuple):
    opcode: str
    row: int  # among those of the opcode
    options: Options
    places: tuple[Place, ...]  # of each operand, and of each part of a list

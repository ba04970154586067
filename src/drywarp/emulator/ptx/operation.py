"""A PTX instruction whose registers have their places, and how the handler that computes it is called.

A handler is `int64 handler(Frame *, const int64 *operands)`, and returns 0. It changes only the active lanes.
"""

from typing import Annotated, Final, NamedTuple, TypeAlias

from drywarp.emulator.native.handlers import Handler
from drywarp.emulator.native.structs import U32, Count, Pointer, Struct

LANES: Final = 32


class Frame(Struct):
    """The registers of one warp in one call."""

    active: U32  # the lanes that run this instruction, with its guard applied
    carry: U32  # CC.CF, a bit for each lane
    rows: Annotated[Pointer[U32], Count(LANES)]  # the first of many, each with a word for every lane


class Register(NamedTuple):
    """64 bits take two rows, low words first, and 128 take four.

    A predicate is 0 or all ones. The bits of a word above a narrow register's own are undefined.
    """

    row: int
    bits: int  # as declared; 1 for a predicate
    negated: bool = False  # !%p, or -%r in vmad
    selector: str = ""  # the b0 of %r.b0, in a video instruction


class Immediate(NamedTuple):
    value: int | float
    is_code: bool = False  # the integer is the bits of a float: 0f3F800000, 0d…
    bits: int = 0  # of that float


class Sink(NamedTuple):
    """The `_` in place of a result."""


class Bundle(NamedTuple):
    """{a, b, …}, or the two results of `a|b`."""

    parts: tuple[Register | Immediate | Sink, ...]


Operand: TypeAlias = Register | Immediate | Sink | Bundle


class Operation(NamedTuple):
    opcode: str  # such as "fma"
    suffixes: tuple[str, ...]  # such as ("rn", "ftz", "f32")
    operands: tuple[Operand, ...]  # the results first. A result may share its rows with a source.


class Call(NamedTuple):
    handler: Handler
    operands: tuple[int, ...]  # of any length, with whatever meaning the handler gives them

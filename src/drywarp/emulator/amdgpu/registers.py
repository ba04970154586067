"""What an arithmetic handler sees of a wave, and how it is called.

A handler is `int64 handler(RegisterFile *, const int64 operands[OPERAND_SLOTS])`. It returns DONE, or REFUSED
if it cannot compute a right result in the wave's present mode.
"""

from typing import Annotated, Final, NamedTuple

from drywarp.emulator.native.handlers import Handler
from drywarp.emulator.native.structs import U32, Count, Pointer, Struct

EMULATED_ARCHS: Final = ("gfx942", "gfx950")
LANES: Final = 64
ROWS: Final = 512  # v0 to v255, then a0 to a255: the numbers of `isa.registers`, less FIRST_VGPR
OPERAND_SLOTS: Final = 8

DONE: Final = 0
REFUSED: Final = 1

# A flat address is in LDS or in scratch if its upper half is one of these.
SHARED_APERTURE: Final = 0x1_0000
PRIVATE_APERTURE: Final = 0x2_0000

DEFAULT_MODE: Final = 0x3F0  # round to nearest even, keep denormals, DX10_CLAMP and IEEE


class RegisterFile(Struct):
    vectors: Annotated[Pointer[U32], Count(ROWS * LANES)]
    scalars: Annotated[Pointer[U32], Count(128)]  # by the hardware's numbers: VCC, M0 and EXEC are here
    scc: U32  # 0 or 1
    mode: U32  # the MODE register


class Call(NamedTuple):
    """One instruction, ready to run.

    If operand n of the instruction's text is a vector register, `operands[n]` is its first row, so that
    indexed addressing can move it. The handler may give the other slots any meaning.
    """

    handler: Handler
    operands: tuple[int, ...]

"""What an instruction does to registers, counters and control flow, in the terms that the rules use."""

from collections.abc import Iterable
from enum import IntEnum, IntFlag, auto
from typing import Final, NamedTuple

from drywarp.isa.registers import NO_REGISTERS, Registers

SCANNED_ARCHS: Final = ("gfx90a", "gfx942", "gfx950")

# The two counters, and the count at which each is full, so that the wave stalls with no wait (rule C9).
VMCNT: Final = 0
LGKMCNT: Final = 1
COUNTER_NAMES: Final = ("vmcnt", "lgkmcnt")
COUNTER_LIMITS: Final = (63, 15)

NEAR: Final = 64  # a use with at most this many instructions since its load is an error


def wait_instruction(counts: Iterable[int]) -> str:
    """With a count for each counter. One that is full asks for no wait."""
    waits = zip(COUNTER_NAMES, counts, COUNTER_LIMITS, strict=True)
    return " ".join(["s_waitcnt", *(f"{name}({count})" for name, count, limit in waits if count < limit)])


class Order(IntEnum):
    """How an instruction leaves one counter."""

    UNCOUNTED = 0
    IN_ORDER = 1  # after the older ones of its kind (C5, C6)
    ANY_TIME = 2  # only a wait for zero retires it (C7, C8)


class Flow(IntEnum):
    UNKNOWN = 0  # not decoded, or not modelled
    NEXT = auto()
    BRANCH = auto()
    CONDITIONAL = auto()
    END = auto()
    TRAP = auto()
    GET_PC = auto()
    # From here on, the target needs working out.
    CALL = auto()  # s_call_b64, to an offset
    CALL_REGISTER = auto()  # s_swappc_b64
    JUMP_REGISTER = auto()  # s_setpc_b64: a long branch, a tail call or a return


class Role(IntFlag):
    """What an instruction does with one operand."""

    NONE = 0
    READ = auto()
    WRITE = auto()
    LOADED = auto()  # written when the load lands

    # Vector ALU, less the matrix instructions
    VALU_READ = auto()
    VALU_WRITE = auto()
    VALU_SCALAR_READ = auto()  # as an operand: not a carry, and not the mask of v_cndmask
    TRANSCENDENTAL_RESULT = auto()
    OTHER_THAN_TRANSCENDENTAL_READ = auto()
    MOVED_RESULT = auto()  # into the upper bits of its register
    NARROWED_RESULT = auto()  # cut down to the lowest bits
    DOT_RESULT = auto()
    OTHER_THAN_DOT_RESULT = auto()
    DOT_FACTOR = auto()
    DPP_SOURCE = auto()
    DPP_EXEC = auto()
    LANE_SELECT = auto()
    LANE_SOURCE = auto()
    LANE_EXEC = auto()
    SWAP_SOURCE = auto()
    SWAP_EXEC = auto()
    DIVISION_VCC = auto()

    # Matrix instructions. XDL ones have inputs narrower than f32.
    XDL_RESULT = auto()
    F32_RESULT = auto()
    F64_4X4_RESULT = auto()
    F64_16X16_RESULT = auto()
    MATRIX_FACTOR = auto()  # A, B, a scale or a sparse index
    XDL_C = auto()
    F32_C = auto()
    F64_C = auto()
    MATRIX_EXEC = auto()

    # Memory and scalar ALU
    MEMORY_READ = auto()  # a vector register, as an address or as data
    VMEM_SCALAR_READ = auto()
    WIDE_STORE_DATA = auto()
    WIDE_STORE_DATA_WITH_OFFSET = auto()  # of a buffer store whose offset is in an SGPR
    SALU_WRITE = auto()
    M0_USE = auto()
    HWREG_WRITE = auto()
    HWREG_READ = auto()


NO_IMPLICIT: Final = (NO_REGISTERS, Role.NONE)


class Effects(NamedTuple):
    operands: tuple[Role, ...] = ()
    implicit: tuple[Registers, Role] = NO_IMPLICIT  # an operand that the text does not show
    flow: Flow = Flow.NEXT
    orders: tuple[Order, Order] = (Order.UNCOUNTED, Order.UNCOUNTED)  # by counter
    passes: int = 0  # of a matrix instruction
    assumption: str | None = None  # what the scan takes on trust where it meets this instruction

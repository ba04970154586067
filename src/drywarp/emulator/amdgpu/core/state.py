"""Decoded instructions, and what a wave holds beyond the engine's own record of it."""

from typing import Annotated, Final

from drywarp.emulator.amdgpu.registers import LANES, OPERAND_SLOTS, ROWS, RegisterFile
from drywarp.emulator.engine.access import Site
from drywarp.emulator.engine.state import Wave
from drywarp.emulator.native.structs import I8, I16, I32, U8, U16, U32, Count, Pointer, Struct
from drywarp.isa.registers import EXEC, FIRST_VGPR, M0, VCC

EXEC_LO: Final = EXEC.first
VCC_LO: Final = VCC.first
M0_REGISTER: Final = M0.first
NONE: Final = -1  # in place of a register

REGISTERS: Final = FIRST_VGPR + ROWS
MASK_WORDS: Final = REGISTERS // 64
SLOTS: Final = 7  # six operands and an implicit one

# What a handler returns, beyond DONE and REFUSED.
BRANCH, JUMP, ARRIVE, END, PAUSE, HALT = range(2, 8)

# Bits of `Machine.special`, each of which takes instructions off the quick path.
SKIPPING: Final = 1
INDEXING: Final = 2
LANDING_LATE: Final = 4

# When a conditional branch is taken.
SCC_SET, VCC_SET, EXEC_SET = range(3)

MOST_DEFERRED: Final = 128


class Op(Struct):
    operands: Annotated[Pointer[int], Count(OPERAND_SLOTS)]  # first, where an arithmetic handler expects them
    touches: Annotated[Pointer[int], Count(MASK_WORDS)]  # a bit for each register
    handler: int
    index: I32
    place: U32  # its address in the code object
    is_counted: U8
    is_vector: U8
    reads_lds: U8
    writes_lds: U8
    is_past_end: U8  # no instruction: it follows a stretch of code, and jumps to whatever lies there
    crosses_lanes: U8  # it uses lanes that EXEC leaves out
    orders: Annotated[Pointer[U8], Count(2)]  # by counter
    loaded_first: I16
    loaded_end: I16
    target: "Op"  # of a branch; null if it was not decoded
    immediate: int

    # Of memory instructions. Vector registers are rows.
    size: U8
    address_row: I16
    index_row: I16
    data_row: I16
    second_data_row: I16
    result_row: I16
    base: I16  # the SGPRs of a base address or a buffer descriptor
    offset_register: I16
    second_immediate: I32
    table: Pointer[U16]  # where each lane or element of a shuffle comes from
    site: Annotated[Site, Count(1)]
    lds_site: Annotated[Site, Count(1)]  # of a load to LDS

    first: Annotated[Pointer[I16], Count(SLOTS)]  # each slot's registers
    end: Annotated[Pointer[I16], Count(SLOTS)]
    roles: Annotated[Pointer[U8], Count(SLOTS)]
    indexed_slots: Annotated[Pointer[I8], Count(4)]  # of the three sources and the result, if they are VGPRs


class Ticket(Struct):
    """The last load of a register."""

    op: Op
    time: int
    executed: int
    lanes: int
    numbers: Annotated[Pointer[U32], Count(2)]  # by counter: its place among those that retire in order


class Machine(RegisterFile):
    wave: Wave
    op: Op  # the next to run
    special: int
    has_read_lds: int  # since it last let other waves run
    loading: Annotated[Pointer[int], Count(MASK_WORDS)]  # registers whose load is not known to have landed
    drained: Annotated[Pointer[int], Count(2)]  # by counter: the time of the last wait for zero
    issued: Annotated[Pointer[int], Count(2)]  # by counter: instructions that retire in order
    issue_times: Annotated[Pointer[int], Count(2 * 64)]  # of the latest of those, in two rings
    staging: Annotated[Pointer[U32], Count(4 * LANES)]
    moved_op: Annotated[Op, Count(1)]
    tickets: Annotated[Pointer[Ticket], Count(REGISTERS)]


class Deferred(Struct):
    """A memory instruction's operands, or its result if it has run."""

    op: Op
    time: int
    has_run: int
    scalars: Annotated[Pointer[U32], Count(FIRST_VGPR)]
    rows: Annotated[Pointer[U32], Count(12 * LANES)]


class LateMachine(Machine):
    deferred_count: int
    deferred: Annotated[Pointer[Deferred], Count(MOST_DEFERRED)]
    spare: Annotated[Machine, Count(1)]


class Program(Struct):
    """The code and the start state of one launch."""

    ops: Pointer[Op]  # by address
    op_count: int
    entry: Op
    base: int
    items: Annotated[Pointer[int], Count(3)]
    block: Annotated[Pointer[int], Count(3)]
    group_id_registers: Annotated[Pointer[int], Count(3)]
    group_info_register: int
    item_id_dimensions: int
    mode: int
    vgprs: int  # rows that the code can reach
    agprs: int
    scalars: Annotated[Pointer[U32], Count(FIRST_VGPR)]

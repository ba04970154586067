"""Reads and writes a wave's registers."""

from drywarp.emulator.amdgpu.core.state import EXEC_LO, Machine
from drywarp.emulator.amdgpu.registers import LANES
from drywarp.emulator.native.bare import inlined, longs_at, words_at
from drywarp.emulator.native.structs import Pointer


@inlined
def row(machine: Machine, number: int) -> Pointer[int]:
    return words_at(machine.vectors.address + 4 * LANES * number)


@inlined
def scalars_from(machine: Machine, register: int) -> Pointer[int]:
    return words_at(machine.scalars.address + 4 * register)


@inlined
def pair(machine: Machine, register: int) -> Pointer[int]:
    return longs_at(machine.scalars.address + 4 * register)


@inlined
def active_lanes(machine: Machine) -> int:
    return pair(machine, EXEC_LO)[0]


@inlined
def scalar_or_zero(machine: Machine, register: int) -> int:
    return machine.scalars[register] if register >= 0 else 0

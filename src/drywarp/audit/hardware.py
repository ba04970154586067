"""What each GPU offers a kernel, and how many waves of that kernel fit."""

import functools
import re
from typing import Final

import msgspec

from drywarp.binary.cubin import RESERVED_SHARED
from drywarp.binary.resources import Resources
from drywarp.toolchain.archs import Arch

KIB: Final = 1024
_SIMDS: Final = 4  # in a compute unit, an RDNA workgroup processor or an NVIDIA multiprocessor
_LARGEST_WORKGROUP: Final = 1024


class Hardware(msgspec.Struct, frozen=True, kw_only=True):
    waves: int  # for each SIMD
    register_file: int = 512  # registers in each lane of a SIMD, for waves of `wave_size`
    register_granule: int = 8
    wave_size: int = 64
    scalar_file: int | None = None  # where scalar registers can run out
    shared_pool: int = 64 * KIB  # for all the workgroups on those four SIMDs
    shared_granule: int = 512
    shared_reserved: int = 0  # for each workgroup
    # The most that one kernel may declare.
    shared: int = 64 * KIB
    registers: int = 256
    scratch: int = 131_056


def _rdna(waves: int, register_file: int, granule: int, scratch: int) -> Hardware:
    return Hardware(
        waves=waves,
        register_file=register_file,
        register_granule=granule,
        wave_size=32,
        shared_pool=128 * KIB,
        scratch=scratch,
    )


def _nvidia(warps: int, shared_pool_kib: int, reserved: int = RESERVED_SHARED) -> Hardware:
    return Hardware(
        waves=warps // _SIMDS,
        wave_size=32,
        shared_pool=shared_pool_kib * KIB,
        shared_granule=128 if reserved else 256,
        shared_reserved=reserved,
        shared=shared_pool_kib * KIB - reserved,
        registers=255,
        scratch=512 * KIB,
    )


# AMD: LLVM's AMDGPUBaseInfo.cpp. NVIDIA: "Compute Capabilities" in the CUDA programming guide.
_BY_CHIP: Final = {
    r"gfx950": Hardware(
        waves=8, registers=512, scalar_file=800, shared_pool=160 * KIB, shared=160 * KIB, shared_granule=1280
    ),
    r"gfx90a|gfx94.|gfx9-4-generic": Hardware(waves=8, registers=512, scalar_file=800),
    r"gfx[89]..|gfx9-generic": Hardware(waves=10, register_file=256, register_granule=4, scalar_file=800),
    r"gfx101.|gfx10-1-generic": _rdna(20, 1024, 8, 262_112),
    r"gfx103.|gfx10-3-generic": _rdna(16, 1024, 16, 262_112),
    r"gfx110[01]|gfx1151": _rdna(16, 1536, 24, 262_136),
    r"gfx11..|gfx11-generic": _rdna(16, 1024, 16, 262_136),
    r"gfx120.|gfx12-generic": _rdna(16, 1536, 24, 2_097_144),
    r"gfx125.": msgspec.structs.replace(
        _rdna(16, 1024, 16, 2_097_144), registers=1024, shared=320 * KIB, shared_pool=320 * KIB
    ),
    r"sm_(5[03]|6[02])": _nvidia(64, 64, reserved=0),
    r"sm_(52|61|7[02])": _nvidia(64, 96, reserved=0),
    r"sm_75": _nvidia(32, 64, reserved=0),
    r"sm_80": _nvidia(64, 164),
    r"sm_87": _nvidia(48, 164),
    r"sm_(8[689]|12[01])": _nvidia(48, 100),
    r"sm_(90|10[03])": _nvidia(64, 228),
    r"sm_(101|110)": _nvidia(48, 228),
}


class Occupancy(msgspec.Struct, frozen=True, kw_only=True):
    waves: int  # resident on each SIMD
    most: int
    limited_by: str | None  # "registers", "scalar registers" or "shared"


@functools.cache
def hardware_of(arch: Arch) -> Hardware | None:
    return next((found for chips, found in _BY_CHIP.items() if re.fullmatch(chips, arch.chip)), None)


def waves_by_registers(kernel: Resources, hardware: Hardware) -> int:
    scale = kernel.wave_size // hardware.wave_size or 1  # a wave of 64 takes twice the room on RDNA
    granule = hardware.register_granule // scale
    registers = max(kernel.allocated_registers or kernel.registers or 0, 1)
    return hardware.register_file // scale // _round_up(registers, granule)


def waves_of_a_workgroup(kernel: Resources) -> int:
    """On the fullest SIMD, for the largest workgroup."""
    return _divide_up(_workgroup_waves(kernel), _SIMDS)


def occupancy(kernel: Resources, hardware: Hardware) -> Occupancy | None:
    """An upper bound: dynamic shared memory, or a smaller workgroup, can only lower it."""
    if kernel.registers is None:
        return None
    limits: dict[str | None, int] = {None: hardware.waves, "registers": waves_by_registers(kernel, hardware)}
    if hardware.scalar_file and kernel.scalar_registers:
        limits["scalar registers"] = hardware.scalar_file // kernel.scalar_registers
    if kernel.shared:
        taken = _round_up(kernel.shared + hardware.shared_reserved, hardware.shared_granule)
        workgroups = hardware.shared_pool // taken
        limits["shared"] = _divide_up(workgroups * _workgroup_waves(kernel), _SIMDS)
    # On a tie shared memory is the cause: LLVM allocates all the registers that its limit leaves unused.
    limited_by = min(limits, key=lambda cause: (limits[cause], cause is not None, cause != "shared"))
    return Occupancy(waves=limits[limited_by], most=hardware.waves, limited_by=limited_by)


def _workgroup_waves(kernel: Resources) -> int:
    return _divide_up(kernel.workgroup_size or _LARGEST_WORKGROUP, kernel.wave_size)


def _divide_up(value: int, unit: int) -> int:
    return -(-value // unit)


def _round_up(value: int, unit: int) -> int:
    return _divide_up(value, unit) * unit

"""What each architecture offers a kernel."""

import functools
import re
from typing import Final

import msgspec

from drywarp.binary.cubin import RESERVED_SHARED
from drywarp.toolchain.archs import Arch

KIB: Final = 1024
SIMDS: Final = 4  # in a compute unit, an RDNA workgroup processor or an NVIDIA multiprocessor
LARGEST_WORKGROUP: Final = 1024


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
        waves=warps // SIMDS,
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


@functools.cache
def hardware_of(arch: Arch) -> Hardware | None:
    return next((found for chips, found in _BY_CHIP.items() if re.fullmatch(chips, arch.chip)), None)

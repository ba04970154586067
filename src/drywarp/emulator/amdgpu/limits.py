"""The launches that the hardware or ROCm's runtime refuses."""

from typing import Final

from drywarp.binary.code_object import Interface
from drywarp.emulator.amdgpu.registers import LANES, ROWS
from drywarp.emulator.amdgpu.start import Start
from drywarp.emulator.backend import Geometry, LaunchError, times

LARGEST_WORKGROUP: Final = 1024
SHARED_BYTES: Final = {"gfx942": 64 << 10, "gfx950": 160 << 10}
SCRATCH_BYTES: Final = 131_056  # for each work-item
_LARGEST_GRID: Final = (1 << 32) - 1  # work-items in one dimension: the dispatch packet has 32 bits for them
_SIMDS: Final = 4


def check_geometry(geometry: Geometry, stated: Interface) -> None:
    if min(*geometry.items, *geometry.block) < 1:
        raise LaunchError("the grid or the block is empty", hint="every size must be 1 or more")
    if min(geometry.shared, geometry.stack) < 0:
        raise LaunchError("a size of shared memory or stack is negative", hint="give it in bytes")
    if geometry.block_size > LARGEST_WORKGROUP:
        raise LaunchError(
            f"a block of {times(geometry.block)} has {geometry.block_size:,} work-items",
            hint=f"a workgroup can have at most {LARGEST_WORKGROUP:,}",
        )
    if max(geometry.items) > _LARGEST_GRID:
        raise LaunchError(
            f"the grid has {times(geometry.items)} work-items",
            hint=f"a dimension can have at most {_LARGEST_GRID:,}; the grid counts workgroups",
        )
    if stated.is_compiled:  # a compiler relies on what it states, but an author seldom keeps it true
        _check_promises(geometry, stated)


def _check_promises(geometry: Geometry, stated: Interface) -> None:
    required, most = stated.reqd_workgroup_size, stated.max_flat_workgroup_size
    if any(required) and required != geometry.block:
        raise LaunchError(
            f"the kernel was compiled for a block of {' x '.join(map(str, required))}, not {times(geometry.block)}",
            hint="use that block, or change its reqd_work_group_size",
        )
    if most and geometry.block_size > most:
        raise LaunchError(
            f"the kernel was compiled for at most {most:,} work-items a block, not {geometry.block_size:,}",
            hint="use a smaller block, or raise its __launch_bounds__",
        )
    if stated.uniform_work_group_size and any(map(int.__mod__, geometry.items, geometry.block)):
        raise LaunchError(
            f"the kernel was compiled for whole workgroups, and {times(geometry.items)} work-items"
            f" do not divide into blocks of {times(geometry.block)}",
            hint="round the grid up, or compile with -fno-offload-uniform-block",
        )


def check_resources(start: Start, geometry: Geometry, arch: str) -> None:
    if start.shared > SHARED_BYTES[arch]:
        raise LaunchError(
            f"the launch needs {start.shared:,} bytes of LDS, of which {geometry.shared:,} are dynamic",
            hint=f"{arch} has {SHARED_BYTES[arch]:,} for a workgroup",
        )
    if start.scratch > SCRATCH_BYTES:
        raise LaunchError(
            f"the launch needs {start.scratch:,} bytes of scratch for each work-item",
            hint=f"{arch} has at most {SCRATCH_BYTES:,}",
        )
    most = ROWS // start.vector_registers * _SIMDS * LANES
    if geometry.block_size > most and not start.split_groups:
        raise LaunchError(
            f"a block of {geometry.block_size:,} work-items with {start.vector_registers} vector registers each"
            " does not fit into a compute unit",
            hint=f"at most {most:,} do",
        )

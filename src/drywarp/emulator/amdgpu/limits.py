"""The launches that the hardware or ROCm's runtime refuses."""

from typing import Final

from drywarp.binary.code_object import Interface
from drywarp.emulator.amdgpu.start import Start
from drywarp.emulator.backend import Geometry, LaunchError, times
from drywarp.emulator.devices import DEVICES
from drywarp.isa.hardware import LARGEST_WORKGROUP

_LARGEST_GRID: Final = (1 << 32) - 1  # work-items in one dimension: the dispatch packet has 32 bits for them


def check_geometry(geometry: Geometry, stated: Interface) -> None:
    geometry.check_signs()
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
    device = DEVICES[arch]
    if start.shared > device.most_shared:
        raise LaunchError(
            f"the launch needs {start.shared:,} bytes of LDS, of which {geometry.shared:,} are dynamic",
            hint=f"{arch} has {device.most_shared:,} for a workgroup",
        )
    if start.scratch > device.hardware.scratch:
        raise LaunchError(
            f"the launch needs {start.scratch:,} bytes of scratch for each work-item",
            hint=f"{arch} has at most {device.hardware.scratch:,}",
        )
    most = device.most_threads(start.vector_registers)
    if geometry.block_size > most and not start.split_groups:
        raise LaunchError(
            f"a block of {geometry.block_size:,} work-items with {start.vector_registers} vector registers each"
            " does not fit into a compute unit",
            hint=f"at most {most:,} do",
        )

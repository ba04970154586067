"""The kernels of any piece of GPU code, with their resources."""

import math
from collections.abc import Iterator
from typing import Final

from drywarp.binary.code_object import CodeObject, Descriptor, Metadata
from drywarp.binary.cubin import cubin_kernels
from drywarp.binary.items import Format, GpuCode
from drywarp.binary.ptx import ptx_kernels
from drywarp.binary.resources import Resources
from drywarp.toolchain.archs import Arch

_UNIFIED_REGISTER_FILE: Final = ("gfx90a", "gfx94", "gfx95", "gfx9-4")


def kernel_resources(code: GpuCode) -> list[Resources]:
    match code.format:
        case Format.CODE_OBJECT:
            return list(_amd_kernels(CodeObject(code.data), code.arch))
        case Format.CUBIN:
            return list(cubin_kernels(code.data))
        case Format.PTX:
            return list(ptx_kernels(code.data))
        case Format.UNLINKED:
            return []


def _amd_kernels(code_object: CodeObject, arch: Arch) -> Iterator[Resources]:
    metadata = code_object.metadata()
    for kernel in code_object.kernels:
        stated, descriptor = metadata.get(kernel.name, Metadata()), kernel.descriptor
        granule = _register_granule(arch, descriptor)
        allocated = ((descriptor.resources & 0x3F) + 1) * granule
        compiled = stated.is_compiled
        # A compiler may allocate more than it uses. By hand, only the descriptor is sure to be right.
        credible = compiled or allocated - granule < (stated.vgpr_count or 0) <= allocated
        yield Resources(
            name=kernel.name,
            shared=descriptor.shared,
            registers=stated.vgpr_count if credible and stated.vgpr_count is not None else allocated,
            scratch=descriptor.scratch,
            spills=(stated.vgpr_spill_count or 0) + (stated.sgpr_spill_count or 0) if compiled else None,
            scalar_registers=stated.sgpr_count,
            allocated_registers=allocated,
            wave_size=descriptor.wave_size,
            workgroup_size=(
                math.prod(stated.reqd_workgroup_size)
                if stated.reqd_workgroup_size
                else stated.max_flat_workgroup_size
            ),
            fixed_workgroup_size=bool(stated.reqd_workgroup_size),
            dynamic_stack=stated.uses_dynamic_stack,
            empty=not kernel.size,
        )


def _register_granule(arch: Arch, descriptor: Descriptor) -> int:
    """The unit of GRANULATED_WORKITEM_VGPR_COUNT."""
    if arch.name.startswith("gfx125"):
        return 16
    return 8 if arch.name.startswith(_UNIFIED_REGISTER_FILE) or descriptor.wave_size == 32 else 4

"""The kernel's arguments, with the hidden ones that the runtime adds ("Kernel Argument Metadata" in AMDGPUUsage)."""

from collections.abc import Callable, Mapping
from typing import Final

from drywarp.binary.code_object import Argument, Interface, Kernel
from drywarp.binary.region import CorruptError
from drywarp.emulator.amdgpu.placement import WIDEST_SCALAR_LOAD
from drywarp.emulator.amdgpu.registers import PRIVATE_APERTURE, SHARED_APERTURE
from drywarp.emulator.backend import Geometry, Parameter, Signature

_HIDDEN: Final = "hidden_"
_LARGEST: Final = 1 << 24  # far above what any runtime takes

HOSTCALL: Final = "hidden_hostcall_buffer"
PRINTF_BUFFER: Final = "hidden_printf_buffer"
# What a kernel reaches through each of these pointers. Unoptimised code lists them all, used or not.
SERVICES: Final = {
    HOSTCALL: "a call to the host",
    PRINTF_BUFFER: "OpenCL's printf",
    "hidden_heap_v1": "malloc",
    "hidden_multigrid_sync_arg": "a cooperative launch",
    "hidden_default_queue": "device-side enqueue",
    "hidden_completion_action": "device-side enqueue",
}


def _by_axis(kind: str, value: Callable[[int, int], int]) -> dict[str, Callable[[Geometry], int]]:
    def of_axis(axis: int) -> Callable[[Geometry], int]:
        return lambda geometry: value(geometry.items[axis], geometry.block[axis])

    return {f"{kind}_{letter}": of_axis(axis) for axis, letter in enumerate("xyz")}


_FROM_GEOMETRY: Final[dict[str, Callable[[Geometry], int]]] = {
    **_by_axis("hidden_block_count", lambda items, block: items // block),  # whole workgroups only
    **_by_axis("hidden_group_size", lambda items, block: block),
    **_by_axis("hidden_remainder", lambda items, block: items % block),
    **_by_axis("hidden_global_offset", lambda items, block: 0),
    "hidden_grid_dims": lambda geometry: geometry.dimensions,
    "hidden_dynamic_lds_size": lambda geometry: geometry.shared,
    "hidden_private_base": lambda geometry: PRIVATE_APERTURE,
    "hidden_shared_base": lambda geometry: SHARED_APERTURE,
    "hidden_none": lambda geometry: 0,
}


class Kernarg:
    """The layout of one kernel's segment."""

    def __init__(self, kernel: Kernel, stated: Interface) -> None:
        ends = [argument.offset + argument.size for argument in stated.args]
        self._size = max(kernel.descriptor.kernarg_size, stated.kernarg_segment_size, *ends)
        if self._size > _LARGEST or any(min(each.offset, each.size) < 0 for each in stated.args):
            raise CorruptError(f"the arguments of {kernel.name} have impossible offsets or sizes")
        self._hidden = [argument for argument in stated.args if argument.value_kind.startswith(_HIDDEN)]
        self.pointers = {each.value_kind for each in self._hidden} - _FROM_GEOMETRY.keys()
        if unknown := self.pointers - {*SERVICES, "hidden_queue_ptr"}:
            raise CorruptError(f"{kernel.name} has an argument of the unknown kind {min(unknown)}")
        own = [_parameter(each, stated) for each in stated.args if not each.value_kind.startswith(_HIDDEN)]
        is_described = bool(stated.args) or stated.is_compiled
        self.signature = Signature(tuple(own) if is_described else None, kernel.descriptor.shared)

    def fill(self, arguments: bytes, geometry: Geometry, pointers: Mapping[str, int]) -> bytes:
        """`pointers` has an address for each of `self.pointers`."""
        size = max(self._size, len(arguments))
        # A runtime cuts the segment from a large pool, so a load that runs on past its end does no harm.
        segment = bytearray(arguments.ljust(size + -size % WIDEST_SCALAR_LOAD + WIDEST_SCALAR_LOAD, b"\0"))
        for argument in self._hidden:
            kind, size = argument.value_kind, argument.size
            value = pointers[kind] if kind in self.pointers else _FROM_GEOMETRY[kind](geometry)
            segment[argument.offset : argument.offset + size] = (value % 256**size).to_bytes(size, "little")
        return bytes(segment)


def _parameter(argument: Argument, stated: Interface) -> Parameter:
    is_shared = argument.value_kind == "dynamic_shared_pointer"
    return Parameter(
        argument.name.removesuffix(".coerce"),  # as clang calls a pointer that it moved to global memory
        argument.offset,
        argument.size,
        by_value=stated.is_compiled and argument.value_kind == "by_value",
        shared_alignment=max(argument.pointee_align, 1) if is_shared else 0,
    )

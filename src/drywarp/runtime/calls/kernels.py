"""Launches, and what a program may ask or set about a kernel."""

import math
from typing import Final

from drywarp.emulator.backend import Geometry
from drywarp.runtime.calls.arguments import Dim3, Handler, Int, Unsigned, extent, succeed
from drywarp.runtime.calls.ordering import record
from drywarp.runtime.context import Call
from drywarp.runtime.errors import CallError, Code, UnservedError, require
from drywarp.runtime.launches import launch, whole_blocks
from drywarp.runtime.modules import Function

_DYNAMIC_LIMIT, _CARVEOUT = 8, 9
_ANY_ORDER: Final = 1
# By their numbers in the driver's interface.
_ATTRIBUTES: Final = (
    *("maxThreadsPerBlock", "sharedSizeBytes", "constSizeBytes", "localSizeBytes", "numRegs", "ptxVersion"),
    *("binaryVersion", "cacheModeCA", "maxDynamicSharedSizeBytes", "preferredShmemCarveout"),
)
# Attributes of a launch that change only its speed: ignore, access policy, synchronisation policy, cluster
# scheduling, priority, the two of memory domains, and carveout.
_HINTS: Final = (0, 1, 3, 5, 8, 9, 10, 14)
_COOPERATIVE, _CLUSTER, _MAY_OVERLAP = 2, 4, 6
_NO_OVERLAP: Final = "a launch that may start before the kernel ahead of it ends was taken to wait for that"


def _function(call: Call, handle: int) -> Function:
    by_handle = call.library.is_driver or "Module" in call.name
    return call.context.loader.function(handle, Code.INVALID_HANDLE if by_handle else Code.INVALID_FUNCTION)


def by_stub(call: Call, stub: int, grid: Dim3, block: Dim3, arguments: int, shared: int, stream: int) -> None:
    shape = whole_blocks(extent(grid), extent(block), shared)
    launch(call, _function(call, stub), shape, stream, arguments=arguments)


def cooperative_by_stub(
    call: Call, stub: int, grid: Dim3, block: Dim3, arguments: int, shared: Unsigned, stream: int
) -> None:
    shape = whole_blocks(extent(grid), extent(block), shared, is_cooperative=True)
    launch(call, _function(call, stub), shape, stream, arguments=arguments)


def by_stub_timed(
    call: Call, stub: int, grid: Dim3, block: Dim3, arguments: int, shared: int, stream: int,
    start: int, stop: int, flags: Unsigned,
) -> None:  # fmt: skip
    shape = whole_blocks(extent(grid), extent(block), shared)
    _timed(call, stub, shape, stream, arguments, 0, start, stop, flags)


def by_handle(
    call: Call, handle: int, across: Unsigned, down: Unsigned, deep: Unsigned, x: Unsigned, y: Unsigned, z: Unsigned,
    shared: Unsigned, stream: int, arguments: int, extra: int,
) -> None:  # fmt: skip
    shape = whole_blocks((across, down, deep), (x, y, z), shared)
    launch(call, _function(call, handle), shape, stream, arguments=arguments, extra=extra)


def cooperative_by_handle(
    call: Call, handle: int, across: Unsigned, down: Unsigned, deep: Unsigned, x: Unsigned, y: Unsigned, z: Unsigned,
    shared: Unsigned, stream: int, arguments: int,
) -> None:  # fmt: skip
    shape = whole_blocks((across, down, deep), (x, y, z), shared, is_cooperative=True)
    launch(call, _function(call, handle), shape, stream, arguments=arguments)


def by_items(
    call: Call, handle: int, across: Unsigned, down: Unsigned, deep: Unsigned, x: Unsigned, y: Unsigned, z: Unsigned,
    shared: int, stream: int, arguments: int, extra: int, start: int, stop: int, flags: Unsigned,
) -> None:  # fmt: skip
    """The grid counts work-items. A block that is larger than the grid shrinks to it."""
    block = min(x, across), min(y, down), min(z, deep)
    shape = Geometry(items=(across, down, deep), block=block, shared=shared, is_cooperative=False)
    _timed(call, handle, shape, stream, arguments, extra, start, stop, 0 if "Hcc" in call.name else flags)


def _timed(
    call: Call, handle: int, shape: Geometry, stream: int, arguments: int, extra: int, start: int, stop: int, flags: int
) -> None:  # fmt: skip
    if flags & _ANY_ORDER:
        call.context.assume(_NO_OVERLAP)
    if start:
        record(call, start, stream)
    launch(call, _function(call, handle), shape, stream, arguments=arguments, extra=extra)
    if stop:
        record(call, stop, stream)


def configured(call: Call, configuration: int, handle: int, arguments: int, extra: int) -> None:
    is_driver = call.library.is_driver or "Drv" in call.name
    layout = "7IQQI" if is_driver else "6IQQQI"
    across, down, deep, x, y, z, shared, stream, attributes, count = call.client.unpack(configuration, layout)
    is_cooperative = False
    for number in range(count):
        key, *values = call.client.unpack(attributes + 72 * number, "I4x3I")
        if key == _COOPERATIVE:
            is_cooperative = bool(values[0])
        elif key == _MAY_OVERLAP and values[0]:
            call.context.assume(_NO_OVERLAP)
        elif key not in _HINTS and (math.prod(values) > 1 if key == _CLUSTER else values[0]):
            raise UnservedError(f"{call.name} is not supported with the launch attribute {key}")
    shape = whole_blocks((across, down, deep), (x, y, z), shared, is_cooperative=is_cooperative)
    launch(
        call,
        _function(call, handle),
        shape,
        stream,
        arguments=arguments,
        extra=extra * is_driver,
    )


def _attributes(function: Function) -> dict[str, int]:
    major, minor = function.module.device.version
    compiled_for = function.module.codes[0].arch.chip
    return {
        "maxThreadsPerBlock": function.most_threads,
        "sharedSizeBytes": function.signature.shared,
        "localSizeBytes": function.resources.scratch or 0,
        "numRegs": function.registers,
        "ptxVersion": int(compiled_for[3:]) if compiled_for.startswith("sm_") else 30,
        "binaryVersion": 10 * major + minor,
        "maxDynamicSharedSizeBytes": function.most_dynamic,
        "preferredShmemCarveout": -1,
    }


def describe(call: Call, result: int, handle: int) -> None:
    call.client.write(result, call.library.structs["function"].pack(_attributes(_function(call, handle))))


def get_attribute(call: Call, result: int, number: Int, handle: int) -> None:
    require(number >= 0)
    name = _ATTRIBUTES[number] if number < len(_ATTRIBUTES) else ""
    call.client.put(result, _attributes(_function(call, handle)).get(name, 0), 4)


def set_attribute(call: Call, handle: int, number: Int, value: Int) -> None:
    function = _function(call, handle)
    if number == _DYNAMIC_LIMIT:
        require(0 <= value <= function.module.device.most_shared - function.signature.shared)
        function.dynamic_limit, function.accepted = value, None
    elif number < _DYNAMIC_LIMIT:
        raise CallError
    elif number != _CARVEOUT and value:
        raise UnservedError(f"{call.name} is not supported for attribute {number}")


def set_kernel_attribute(call: Call, number: Int, value: Int, handle: int) -> None:
    set_attribute(call, handle, number, value)


def name(call: Call, result: int, handle: int) -> None:
    call.client.put(result, call.client.keep(_function(call, handle).symbol))


def occupancy(call: Call, result: int, handle: int, threads: Int, dynamic: int) -> None:
    require(threads > 0)
    call.client.put(result, _function(call, handle).resident_blocks(threads, dynamic), 4)


def best_block(call: Call, grid: int, block: int, handle: int, dynamic: int, limit: Int) -> None:
    """The largest of the blocks that keep most threads resident, and a grid that fills the device."""
    function, device = _function(call, handle), call.device
    most = min(limit or function.most_threads, function.most_threads)
    require(most > 0)
    sizes = [*range(device.lanes, most, device.lanes), most]
    threads = max(sizes, key=lambda each: (each * function.resident_blocks(each, dynamic), each))
    call.client.put(grid, device.units * function.resident_blocks(threads, dynamic), 4)
    call.client.put(block, threads, 4)


def best_block_by_driver(
    call: Call, grid: int, block: int, handle: int, sizer: int, dynamic: int, limit: Int
) -> None:
    if sizer:
        raise UnservedError(f"{call.name} is not supported with a function for the shared memory")
    best_block(call, grid, block, handle, dynamic, limit)


_OCCUPANCY: Final = "OccupancyMaxActiveBlocksPerMultiprocessor"
CALLS: Final[dict[str, Handler]] = {
    "hipLaunchKernel cudaLaunchKernel __cudaLaunchKernel": by_stub,
    "hipLaunchCooperativeKernel cudaLaunchCooperativeKernel": cooperative_by_stub,
    "hipModuleLaunchCooperativeKernel cuLaunchCooperativeKernel": cooperative_by_handle,
    "hipExtLaunchKernel": by_stub_timed,
    "hipModuleLaunchKernel cuLaunchKernel": by_handle,
    "hipExtModuleLaunchKernel hipHccModuleLaunchKernel": by_items,
    "cudaLaunchKernelExC cuLaunchKernelEx hipLaunchKernelExC hipDrvLaunchKernelEx": configured,
    "hipFuncGetAttributes cudaFuncGetAttributes": describe,
    "hipFuncGetAttribute cuFuncGetAttribute cuKernelGetAttribute": get_attribute,
    "hipFuncSetAttribute cudaFuncSetAttribute cuFuncSetAttribute cudaKernelSetAttributeForDevice": set_attribute,
    "cuKernelSetAttribute": set_kernel_attribute,
    "cudaFuncGetName cuFuncGetName cuKernelGetName": name,
    **{
        f"{api}{_OCCUPANCY} {api}{_OCCUPANCY}WithFlags": occupancy
        for api in ("hip", "hipModule", "cuda", "cu")
    },
    "hipOccupancyMaxPotentialBlockSize hipModuleOccupancyMaxPotentialBlockSize": best_block,
    "hipModuleOccupancyMaxPotentialBlockSizeWithFlags": best_block,
    "cuOccupancyMaxPotentialBlockSize cuOccupancyMaxPotentialBlockSizeWithFlags": best_block_by_driver,
    "hipFuncSetCacheConfig cudaFuncSetCacheConfig cuFuncSetCacheConfig": succeed,
    "hipFuncSetSharedMemConfig cudaFuncSetSharedMemConfig cuFuncSetSharedMemConfig": succeed,
}

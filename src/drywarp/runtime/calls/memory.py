"""Allocations, and questions about pointers."""

import struct
from typing import Final

from drywarp.emulator.engine.access import WRITE
from drywarp.emulator.memory import Buffer
from drywarp.results.findings import Kind as FindingKind
from drywarp.results.findings import Severity
from drywarp.runtime.area import Area
from drywarp.runtime.calls.arguments import Handler, Int, Unsigned, constant, succeed
from drywarp.runtime.context import CONTEXT_HANDLE, Call
from drywarp.runtime.copies import whole_access
from drywarp.runtime.errors import CallError, Code, UnservedError, require
from drywarp.runtime.heap import Allocation, Kind
from drywarp.runtime.host_findings import host_finding
from drywarp.runtime.properties import pitch_alignment
from drywarp.runtime.streams import Actor, Stream

_POOL_HANDLE: Final = CONTEXT_HANDLE + 8
_TYPES: Final = {Kind.DEVICE: "Device", Kind.PINNED: "Host", Kind.REGISTERED: "Host", Kind.MANAGED: "Managed"}


def on_device(call: Call, result: int, size: int) -> None:
    _allocate(call, result, size, Kind.DEVICE)


def managed(call: Call, result: int, size: int) -> None:
    _allocate(call, result, size, Kind.MANAGED)


def pinned(call: Call, result: int, size: int) -> None:
    _allocate(call, result, size, Kind.PINNED)


def pinned_with_flags(call: Call, result: int, size: int, flags: Unsigned) -> None:
    _allocate(call, result, size, Kind.PINNED, flags)


def pitched(call: Call, result: int, pitch_result: int, width: int, height: int) -> None:
    pitch = width + -width % pitch_alignment(call.device)
    call.client.put(pitch_result, pitch)
    on_device(call, result, pitch * height)


def volume(call: Call, result: int) -> None:
    width, height, depth = struct.unpack_from("3Q", call.request.stack)  # a struct of three words goes there
    pitched(call, result, result + 8, width, height * depth)
    call.client.write(result + 16, struct.pack("2Q", width, height))


def in_stream(call: Call, result: int, size: int, handle: int) -> None:
    """Until the stream gets there, the memory may still be another's."""
    stream = call.stream(handle)
    if address := _allocate(call, result, size, Kind.DEVICE):
        _touch_whole(call, call.context.heap.allocations[address].buffer, stream)


def from_pool(call: Call, result: int, size: int, pool: int, stream: int) -> None:
    require(pool == _POOL_HANDLE)
    in_stream(call, result, size, stream)


def _allocate(call: Call, result: int, size: int, kind: Kind, flags: int = 0) -> int:
    heap = call.context.heap
    call.client.put(result, 0)
    call.require_health()
    require(size or not call.library.is_driver)
    require(size <= call.device.memory - heap.used, Code.OUT_OF_MEMORY)
    address = heap.allocate(size, kind, maker=call.name, flags=flags).buffer.address if size else 0
    call.client.put(result, address)
    return address


def free(call: Call, address: int) -> None:
    """It waits for the whole device. HIP's takes pinned memory too."""
    _free(call, address, Kind.DEVICE, Kind.MANAGED, *[Kind.PINNED] * call.library.is_hip)


def free_host(call: Call, address: int) -> None:
    _free(call, address, Kind.PINNED)


def _free(call: Call, address: int, *kinds: Kind) -> None:
    if address:
        allocation = _allocation(call, address, *kinds)
        call.context.order.synchronize_all()
        call.context.heap.release(allocation)
    call.require_health()


def free_in_stream(call: Call, address: int, handle: int) -> None:
    context, stream = call.context, call.stream(handle)
    if address:
        allocation = _allocation(call, address, Kind.DEVICE, Kind.MANAGED)
        _touch_whole(call, allocation.buffer, stream, frees=True)
        context.order.forget(allocation.buffer)
        context.heap.release(allocation)


def _touch_whole(call: Call, buffer: Buffer, stream: Stream, *, frees: bool = False) -> None:
    actor = Actor(call.name, caller=call.request.caller, frees=frees)
    access = whole_access(actor, buffer, Area(buffer.address, len(buffer.data)), WRITE)
    call.context.order.begin(stream)
    call.context.check(stream, [(buffer, access)], lasts=not frees)


def _allocation(call: Call, address: int, *kinds: Kind) -> Allocation:
    heap = call.context.heap
    if (allocation := heap.allocations.get(address)) and allocation.kind in kinds:
        return allocation
    if freed := heap.freed_at(address):
        # A runtime refuses this unless it has used the address again, and test suites try that it does.
        place = freed.place(address)
        message, fix = f"frees {place}, which was freed before", "free it once"
        call.context.find(
            host_finding(call, FindingKind.USE_AFTER_FREE, message, fix, place, Severity.WARNING)
        )
    raise CallError


def register(call: Call, address: int, size: int, flags: Unsigned) -> None:
    require(address and 0 < size <= call.device.memory)
    allocation = call.context.heap.register(address, size, maker=call.name, flags=flags)
    call.context.mirrors.add(address, allocation.buffer.data, allocation)


def unregister(call: Call, address: int) -> None:
    allocation = call.context.heap.allocations.get(address)
    if not (allocation and allocation.kind is Kind.REGISTERED):
        raise CallError(Code.NOT_REGISTERED)
    call.context.order.synchronize_all()
    call.context.heap.release(allocation)
    call.context.mirrors.drop(allocation)


def _kind_at(call: Call, address: int) -> Kind | None:
    heap = call.context.heap
    buffer = heap.holder(address)
    if buffer and buffer.address not in heap.allocations and call.context.mirrors.holds(address):
        return Kind.MANAGED
    return heap.kind(buffer) if buffer else None


def device_pointer(call: Call, result: int, address: int) -> None:
    require(_kind_at(call, address) not in (None, Kind.DEVICE))
    call.client.put(result, address)


def host_flags(call: Call, result: int, address: int) -> None:
    heap = call.context.heap
    buffer = heap.holder(address)
    if not buffer or heap.kind(buffer) not in (Kind.PINNED, Kind.REGISTERED):
        raise CallError
    call.client.put(result, heap.allocations[buffer.address].flags, 4)


def address_range(call: Call, start: int, size: int, address: int) -> None:
    if not (buffer := call.context.heap.holder(address)):
        raise CallError(Code.NOT_FOUND)
    for result, value in ((start, buffer.address), (size, len(buffer.data))):
        if result:
            call.client.put(result, value)


def room(call: Call, left: int, total: int) -> None:
    for result, value in ((left, call.device.memory - call.context.heap.used), (total, call.device.memory)):
        if result:
            call.client.put(result, value)


def describe(call: Call, result: int, address: int) -> None:
    kind, types = _kind_at(call, address), call.library.memory_types
    require(kind or "Unregistered" in types)
    number = types.get(_TYPES[kind], types["Host"]) if kind else types["Unregistered"]
    values = {
        "type": number,
        "memoryType": number,
        "device": 0 if kind else -2,
        "devicePointer": address if kind else 0,
        "hostPointer": 0 if kind is Kind.DEVICE else address,
        "isManaged": kind is Kind.MANAGED,
    }
    call.client.write(result, call.library.structs["pointer"].pack(values))


def attribute(call: Call, result: int, number: Int, address: int) -> None:
    buffer, kind = call.context.heap.holder(address), _kind_at(call, address)
    if not (buffer and kind):
        raise CallError
    types = {name.lower(): value for name, value in call.library.memory_types.items()}
    answers = {
        1: (CONTEXT_HANDLE, 8),
        2: (types["host" if _TYPES[kind] == "Host" else "device"], 4),
        3: (address, 8),
        4: (address, 8),
        8: (kind is Kind.MANAGED, 4),
        9: (0, 4),  # the device
        11: (buffer.address, 8),
        12: (len(buffer.data), 8),
    }
    if number not in answers:
        raise UnservedError(f"{call.name} is not supported for attribute {number}")
    require(number != 4 or kind is not Kind.DEVICE)
    call.client.put(result, *answers[number])


CALLS: Final[dict[str, Handler]] = {
    "hipMalloc hipExtMallocWithFlags cudaMalloc cuMemAlloc": on_device,
    "hipMallocManaged cudaMallocManaged cuMemAllocManaged": managed,
    "hipMallocHost hipMemAllocHost cudaMallocHost cuMemAllocHost": pinned,
    "hipHostMalloc hipHostAlloc cudaHostAlloc cuMemHostAlloc": pinned_with_flags,
    "hipMallocPitch hipMemAllocPitch cudaMallocPitch cuMemAllocPitch": pitched,
    "hipMalloc3D cudaMalloc3D": volume,
    "hipMallocAsync cudaMallocAsync cuMemAllocAsync": in_stream,
    "hipMallocFromPoolAsync cudaMallocFromPoolAsync cuMemAllocFromPoolAsync": from_pool,
    "hipDeviceGetDefaultMemPool cudaDeviceGetDefaultMemPool cuDeviceGetDefaultMemPool": constant(
        _POOL_HANDLE, 8
    ),
    "hipDeviceGetMemPool cudaDeviceGetMemPool cuDeviceGetMemPool": constant(_POOL_HANDLE, 8),
    "hipFree cudaFree cuMemFree": free,
    "hipHostFree hipFreeHost cudaFreeHost cuMemFreeHost": free_host,
    "hipFreeAsync cudaFreeAsync cuMemFreeAsync": free_in_stream,
    "hipHostRegister cudaHostRegister cuMemHostRegister": register,
    "hipHostUnregister cudaHostUnregister cuMemHostUnregister": unregister,
    "hipHostGetDevicePointer cudaHostGetDevicePointer cuMemHostGetDevicePointer": device_pointer,
    "hipHostGetFlags cudaHostGetFlags cuMemHostGetFlags": host_flags,
    "hipMemGetAddressRange cuMemGetAddressRange": address_range,
    "hipMemGetInfo cudaMemGetInfo cuMemGetInfo": room,
    "hipPointerGetAttributes cudaPointerGetAttributes": describe,
    "hipPointerGetAttribute cuPointerGetAttribute": attribute,
    "hipMemAdvise cudaMemAdvise cuMemAdvise hipMemPrefetchAsync cudaMemPrefetchAsync cuMemPrefetchAsync": succeed,
    "hipStreamAttachMemAsync cudaStreamAttachMemAsync cuStreamAttachMemAsync": succeed,
    "hipMemPoolSetAttribute cudaMemPoolSetAttribute cuMemPoolSetAttribute": succeed,
    "hipMemPoolTrimTo cudaMemPoolTrimTo cuMemPoolTrimTo": succeed,
}

"""Queries and settings of the one device, its one context, and errors."""

from typing import Final

from drywarp.runtime.calls.arguments import Handler, Int, Unsigned, constant, succeed
from drywarp.runtime.context import CONTEXT_HANDLE, Call
from drywarp.runtime.errors import STATIC_RUNTIME, Code, UnservedError, require
from drywarp.runtime.launches import STACK_LIMIT
from drywarp.runtime.library import library
from drywarp.runtime.properties import PCI_BUS, UUID, attribute_key, attributes, properties

_LIMITS: Final = {STACK_LIMIT: 1024, 1: 1 << 20, 2: 8 << 20}  # also printf's buffer and malloc's heap
_CUDA_LIMITS: Final = {**_LIMITS, 3: 2, 4: 2048, 5: 64, 6: 0}
_PER_THREAD_LOOKUP: Final = 2


def count(call: Call, result: int) -> None:
    call.client.put(result, bool(call.device), 4)


def choose(call: Call, device: Int) -> None:
    require(device == 0, Code.INVALID_DEVICE)


def by_ordinal(call: Call, result: int, ordinal: Int) -> None:
    choose(call, ordinal)
    call.client.put(result, 0, 4)


def describe(call: Call, result: int, device: Int) -> None:
    choose(call, device)
    is_old = call.library.is_hip and "R0600" not in call.name  # HIP 6 gave the name a suffix with the layout
    layout = (library("libamdhip64.so.5") if is_old else call.library).structs["properties"]
    call.client.write(result, layout.pack(properties(call.device)))


def attribute(call: Call, result: int, number: Int, device: Int) -> None:
    choose(call, device)
    keys = [attribute_key(name) for name, value in call.library.attributes.items() if value == number]
    require(keys)
    known = attributes(call.device)
    call.client.put(result, next((known[key] for key in keys if key in known), 0), 4)


def name(call: Call, result: int, room: Int, device: Int) -> None:
    _put_text(call, result, room, device, call.device.name)


def bus_id(call: Call, result: int, room: Int, device: Int) -> None:
    _put_text(call, result, room, device, f"0000:{PCI_BUS:02x}:00.0")


def _put_text(call: Call, result: int, room: int, device: int, text: str) -> None:
    choose(call, device)
    require(room > 0)
    call.client.write(result, text.encode()[: room - 1] + b"\0")


def uuid(call: Call, result: int, device: Int) -> None:
    choose(call, device)
    call.client.write(result, UUID)


def total_memory(call: Call, result: int, device: Int) -> None:
    choose(call, device)
    call.client.put(result, call.device.memory)


def capability(call: Call, major: int, minor: int, device: Int) -> None:
    choose(call, device)
    for result, value in zip((major, minor), call.device.version, strict=True):
        call.client.put(result, value, 4)


def version(call: Call, result: int) -> None:
    call.client.put(result, call.library.version, 4)


def get_limit(call: Call, result: int, limit: Int) -> None:
    defaults = _LIMITS if call.library.is_hip else _CUDA_LIMITS
    require(limit in defaults, Code.UNSUPPORTED_LIMIT)
    call.client.put(result, call.context.limits.get(limit, defaults[limit]))


def set_limit(call: Call, limit: Int, value: int) -> None:
    require(limit in (_LIMITS if call.library.is_hip else _CUDA_LIMITS), Code.UNSUPPORTED_LIMIT)
    call.context.limits[limit] = value


def set_flags(call: Call, flags: Unsigned) -> None:
    call.context.device_flags = flags


def get_flags(call: Call, result: int) -> None:
    call.client.put(result, call.context.device_flags, 4)


def synchronize(call: Call) -> None:
    call.context.order.synchronize_all()
    call.require_health()


def reset(call: Call) -> None:
    context = call.context
    context.order.synchronize_all()
    for allocation in list(context.heap.allocations.values()):
        context.heap.release(allocation)
        context.mirrors.drop(allocation)
    context.loader.reset()
    context.order.streams.clear()
    context.order.events.clear()
    context.fault = Code.SUCCESS
    context.last_errors.clear()


def create_context(call: Call, result: int) -> None:
    call.client.put(result, CONTEXT_HANDLE)
    push_context(call, CONTEXT_HANDLE)


def push_context(call: Call, handle: int) -> None:
    call.context.current_contexts.setdefault(call.request.thread, []).append(handle)


def pop_context(call: Call, result: int) -> None:
    if result:
        current_context(call, result)
    del call.context.current_contexts.setdefault(call.request.thread, [])[-1:]


def set_context(call: Call, handle: int) -> None:
    call.context.current_contexts.setdefault(call.request.thread, [])[-1:] = [handle]


def current_context(call: Call, result: int) -> None:
    call.client.put(result, [CONTEXT_HANDLE, *call.context.current_contexts.get(call.request.thread, ())][-1])


def context_state(call: Call, device: Int, flags: int, is_active: int) -> None:
    choose(call, device)
    get_flags(call, flags)
    call.client.put(is_active, 1, 4)


def take_error(call: Call) -> int:
    return call.context.last_errors.pop(call.request.thread, 0)


def peek_error(call: Call) -> int:
    return call.context.last_errors.get(call.request.thread, 0)


def error_text(call: Call, code: Int) -> int:
    unknown = "hipErrorUnknown" if call.library.is_hip else "unrecognized error code"
    return call.client.keep(_error_text(call, code) or unknown)


def put_error_text(call: Call, code: Int, result: int) -> None:
    text = _error_text(call, code)
    call.client.put(result, call.client.keep(text) if text else 0)
    require(text)


def _error_text(call: Call, code: int) -> str | None:
    return (
        call.library.error_names.get(code) if call.name.endswith("Name") else call.library.error_string(code)
    )


def entry_point(call: Call, symbol: int, result: int, release: Int, flags: int, status: int) -> None:
    """The newest form of the call, whatever the release, since that is the one that is served."""
    soname, stem = call.library.soname if call.library.is_hip else "libcuda.so.1", call.client.string(symbol)
    streams = ("_spt", "_ptsz", "_ptds", "") if flags & _PER_THREAD_LOOKUP else ("",)
    names = (stem + form + stream for form in ("R0600", "_v2", "") for stream in streams)
    address = next(filter(None, (call.client.look_up(soname, each) for each in names)), 0)
    call.client.put(result, address)
    if status:
        call.client.put(status, not address, 4)
    require(address or status, Code.NOT_FOUND)


def first_entry_point(call: Call, symbol: int, result: int, release: Int, flags: int) -> None:
    entry_point(call, symbol, result, release, flags, 0)


def any_entry_point(call: Call, symbol: int, result: int, flags: int, status: int) -> None:
    entry_point(call, symbol, result, 0, flags, status)


def export_table(call: Call) -> None:
    raise UnservedError(f"{call.client.artifact_at(call.request.caller)}: {STATIC_RUNTIME}")


CALLS: Final[dict[str, Handler]] = {
    "hipGetDeviceCount cudaGetDeviceCount cuDeviceGetCount": count,
    "hipSetDevice cudaSetDevice cudaInitDevice hipDevicePrimaryCtxSetFlags cuDevicePrimaryCtxSetFlags": choose,
    "hipDevicePrimaryCtxRelease cuDevicePrimaryCtxRelease": choose,
    "hipDeviceGet cuDeviceGet": by_ordinal,
    "hipGetDevice cudaGetDevice hipCtxGetDevice cuCtxGetDevice hipChooseDevice hipChooseDeviceR0600": constant(
        0
    ),
    "cudaChooseDevice hipDeviceCanAccessPeer cudaDeviceCanAccessPeer cuDeviceCanAccessPeer": constant(0),
    "hipDeviceGetCacheConfig cudaDeviceGetCacheConfig cuCtxGetCacheConfig": constant(0),
    "hipDeviceGetSharedMemConfig cudaDeviceGetSharedMemConfig": constant(1),
    "hipGetDeviceProperties hipGetDevicePropertiesR0000 hipGetDevicePropertiesR0600": describe,
    "cudaGetDeviceProperties": describe,
    "hipDeviceGetAttribute cudaDeviceGetAttribute cuDeviceGetAttribute": attribute,
    "hipDeviceGetName cuDeviceGetName": name,
    "hipDeviceGetPCIBusId cudaDeviceGetPCIBusId cuDeviceGetPCIBusId": bus_id,
    "hipDeviceGetUuid cuDeviceGetUuid": uuid,
    "hipDeviceTotalMem cuDeviceTotalMem": total_memory,
    "hipDeviceComputeCapability cuDeviceComputeCapability": capability,
    "hipRuntimeGetVersion hipDriverGetVersion cudaRuntimeGetVersion cudaDriverGetVersion cuDriverGetVersion": version,
    "hipDeviceGetLimit cudaDeviceGetLimit cudaThreadGetLimit cuCtxGetLimit": get_limit,
    "hipDeviceSetLimit cudaDeviceSetLimit cudaThreadSetLimit cuCtxSetLimit": set_limit,
    "hipSetDeviceFlags cudaSetDeviceFlags": set_flags,
    "hipGetDeviceFlags cudaGetDeviceFlags cuCtxGetFlags": get_flags,
    "hipDeviceSynchronize cudaDeviceSynchronize cudaThreadSynchronize hipCtxSynchronize cuCtxSynchronize": synchronize,
    "hipCtxDestroy cuCtxDestroy": synchronize,
    "hipDeviceReset cudaDeviceReset cudaThreadExit hipDevicePrimaryCtxReset cuDevicePrimaryCtxReset": reset,
    "hipDevicePrimaryCtxRetain cuDevicePrimaryCtxRetain": constant(CONTEXT_HANDLE, 8),
    "hipDevicePrimaryCtxGetState cuDevicePrimaryCtxGetState": context_state,
    "hipCtxCreate cuCtxCreate cuCtxCreate_v3 cuCtxCreate_v4": create_context,
    "hipCtxPushCurrent cuCtxPushCurrent": push_context,
    "hipCtxPopCurrent cuCtxPopCurrent": pop_context,
    "hipCtxSetCurrent cuCtxSetCurrent": set_context,
    "hipCtxGetCurrent cuCtxGetCurrent": current_context,
    "hipGetLastError hipExtGetLastError cudaGetLastError": take_error,
    "hipPeekAtLastError cudaPeekAtLastError": peek_error,
    "hipGetErrorName hipGetErrorString cudaGetErrorName cudaGetErrorString": error_text,
    "hipDrvGetErrorName hipDrvGetErrorString cuGetErrorName cuGetErrorString": put_error_text,
    "hipGetProcAddress cuGetProcAddress_v2 cudaGetDriverEntryPointByVersion": entry_point,
    "cuGetProcAddress": first_entry_point,
    "cudaGetDriverEntryPoint": any_entry_point,
    "cuGetExportTable": export_table,
    "hipInit cuInit hipProfilerStart hipProfilerStop cudaProfilerStart cudaProfilerStop": succeed,
    "hipDeviceSetCacheConfig cudaDeviceSetCacheConfig cuCtxSetCacheConfig cudaCtxResetPersistingL2Cache": succeed,
    "hipDeviceSetSharedMemConfig cudaDeviceSetSharedMemConfig": succeed,
}

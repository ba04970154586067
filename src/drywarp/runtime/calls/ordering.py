"""Streams and events. Work has always ended by the time that a program asks, so a query synchronises too."""

import struct
from typing import Final

from drywarp.runtime.calls.arguments import Handler, Int, Unsigned, succeed
from drywarp.runtime.context import CONTEXT_HANDLE, Call
from drywarp.runtime.errors import CallError, Code, require
from drywarp.runtime.streams import NON_BLOCKING, Event, Stream

_NO_TIMING: Final = 2


def create(call: Call, result: int) -> None:
    create_with_priority(call, result, 0, 0)


def create_with_flags(call: Call, result: int, flags: Unsigned) -> None:
    create_with_priority(call, result, flags, 0)


def create_with_priority(call: Call, result: int, flags: Unsigned, priority: Int) -> None:
    require(flags in (0, NON_BLOCKING))
    context, (least, greatest) = call.context, _priorities(call)
    call.client.put(result, handle := context.new_handle())
    context.streams_made += 1
    context.order.streams[handle] = Stream(
        f"stream {context.streams_made}", flags, max(min(priority, least), greatest)
    )


def _priorities(call: Call) -> tuple[int, int]:
    return (1, -1) if call.library.is_hip else (0, -5)


def priority_range(call: Call, least: int, greatest: int) -> None:
    for result, value in zip((least, greatest), _priorities(call), strict=True):
        if result:
            call.client.put(result, value, 4)


def destroy(call: Call, handle: int) -> None:
    require(handle in call.context.order.streams, Code.INVALID_HANDLE)
    call.context.order.destroy(handle)


def synchronize(call: Call, handle: int) -> None:
    call.context.order.synchronize(call.stream(handle))
    call.require_health()


def get_flags(call: Call, handle: int, result: int) -> None:
    call.client.put(result, call.stream(handle).flags, 4)


def get_priority(call: Call, handle: int, result: int) -> None:
    call.client.put(result, call.stream(handle).priority, 4)


def get_zero(call: Call, handle: int, result: int) -> None:
    """Its device, or whether it is being captured."""
    call.stream(handle)
    call.client.put(result, 0, 4)


def device_of(call: Call, handle: int) -> int:
    return 0


def get_context(call: Call, handle: int, result: int) -> None:
    call.stream(handle)
    call.client.put(result, CONTEXT_HANDLE)


def get_id(call: Call, handle: int, result: int) -> None:
    call.client.put(result, id(call.stream(handle)))


def host_function(call: Call, handle: int, function: int, data: int) -> None:
    _call_back(call, handle, function, data)


def callback(call: Call, handle: int, function: int, data: int) -> None:
    _call_back(call, handle, function, handle, call.context.fault, data)


def _call_back(call: Call, handle: int, function: int, *arguments: int) -> None:
    stream = call.stream(handle)
    require(function)
    call.context.order.tell(stream)
    call.client.call_back(function, *arguments)


def create_event(call: Call, result: int) -> None:
    create_event_with_flags(call, result, 0)


def create_event_with_flags(call: Call, result: int, flags: Unsigned) -> None:
    call.client.put(result, handle := call.context.new_handle())
    call.context.order.events[handle] = Event(flags)


def event_of(call: Call, handle: int) -> Event:
    if handle not in call.context.order.events:
        raise CallError(Code.INVALID_HANDLE)
    return call.context.order.events[handle]


def destroy_event(call: Call, handle: int) -> None:
    require(call.context.order.events.pop(handle, None), Code.INVALID_HANDLE)


def record(call: Call, event: int, stream: int) -> None:
    call.context.order.record(event_of(call, event), call.stream(stream))


def wait(call: Call, stream: int, event: int) -> None:
    call.context.order.wait(call.stream(stream), event_of(call, event))


def synchronize_event(call: Call, event: int) -> None:
    call.context.order.complete(event_of(call, event).clock)
    call.require_health()


def elapsed(call: Call, result: int, first: int, second: int) -> None:
    """The emulator's time, which says nothing of a GPU's."""
    start, stop = event_of(call, first), event_of(call, second)
    if start.time is None or stop.time is None or (start.flags | stop.flags) & _NO_TIMING:
        raise CallError(Code.INVALID_HANDLE)
    call.client.write(result, struct.pack("f", 1000 * (stop.time - start.time)))


CALLS: Final[dict[str, Handler]] = {
    "hipStreamCreate hipExtStreamCreateWithCUMask cudaStreamCreate": create,
    "hipStreamCreateWithFlags cudaStreamCreateWithFlags cuStreamCreate": create_with_flags,
    "hipStreamCreateWithPriority cudaStreamCreateWithPriority cuStreamCreateWithPriority": create_with_priority,
    "hipDeviceGetStreamPriorityRange cudaDeviceGetStreamPriorityRange cuCtxGetStreamPriorityRange": priority_range,
    "hipStreamDestroy cudaStreamDestroy cuStreamDestroy": destroy,
    "hipStreamSynchronize cudaStreamSynchronize cuStreamSynchronize": synchronize,
    "hipStreamQuery cudaStreamQuery cuStreamQuery": synchronize,
    "hipStreamGetFlags cudaStreamGetFlags cuStreamGetFlags": get_flags,
    "hipStreamGetPriority cudaStreamGetPriority cuStreamGetPriority": get_priority,
    "hipStreamGetDevice cudaStreamGetDevice cuStreamGetDevice": get_zero,
    "hipStreamIsCapturing cudaStreamIsCapturing cuStreamIsCapturing": get_zero,
    "hipStreamGetCaptureInfo cudaStreamGetCaptureInfo cudaStreamGetCaptureInfo_v3 cuStreamGetCaptureInfo": get_zero,
    "hipGetStreamDeviceId": device_of,
    "cuStreamGetCtx": get_context,
    "hipStreamGetId cudaStreamGetId cuStreamGetId": get_id,
    "hipLaunchHostFunc cudaLaunchHostFunc cuLaunchHostFunc": host_function,
    "hipStreamAddCallback cudaStreamAddCallback cuStreamAddCallback": callback,
    "hipEventCreate cudaEventCreate": create_event,
    "hipEventCreateWithFlags cudaEventCreateWithFlags cuEventCreate": create_event_with_flags,
    "hipEventDestroy cudaEventDestroy cuEventDestroy": destroy_event,
    "hipEventRecord cudaEventRecord cuEventRecord": record,
    "hipEventRecordWithFlags cudaEventRecordWithFlags cuEventRecordWithFlags": record,
    "hipStreamWaitEvent cudaStreamWaitEvent cuStreamWaitEvent": wait,
    "hipEventSynchronize cudaEventSynchronize cuEventSynchronize": synchronize_event,
    "hipEventQuery cudaEventQuery cuEventQuery": synchronize_event,
    "hipEventElapsedTime cudaEventElapsedTime cuEventElapsedTime": elapsed,
    "hipThreadExchangeStreamCaptureMode cudaThreadExchangeStreamCaptureMode cudaStreamSetAttribute": succeed,
}

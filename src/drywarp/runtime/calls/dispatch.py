"""From a request to the function that serves it, and from that to the result."""

import functools
import re
import struct
from typing import Final, NamedTuple

from drywarp.binary.region import CorruptError
from drywarp.results.outcome import incomplete
from drywarp.runtime.calls import code, device, kernels, memory, ordering, transfers
from drywarp.runtime.calls.arguments import Handler, layout
from drywarp.runtime.client import CALLBACK_STUCK, LOST, Request
from drywarp.runtime.context import Call, Context
from drywarp.runtime.errors import CallError, UnservedError
from drywarp.runtime.library import Library, library

HANDLERS: Final = {
    name: handler
    for module in (code, device, kernels, memory, ordering, transfers)
    for names, handler in module.CALLS.items()
    for name in names.split()
}
_SYMBOL: Final = re.compile(r"(?:_Z24(\w{24})\w*|(\w+?))(_spt|_ptsz|_ptds)?")  # a few have C++ linkage
_SILENT: Final = (device.take_error, device.peek_error, device.error_text)  # they leave the last error alone
_STUCK: Final = "a host function had not returned after 10 s, and later work did not wait for it"


class _Route(NamedTuple):
    library: Library
    name: str
    per_thread: bool
    handler: Handler
    arguments: struct.Struct


def serve(context: Context, request: Request) -> int:
    caller, name, per_thread, handler, arguments = _route(request.library, request.name)
    call = Call(context, context.client, caller, request, name, per_thread)
    if request.flags & CALLBACK_STUCK:
        context.report(incomplete(_STUCK))
    if request.flags & LOST:
        context.report(
            incomplete(f"a process lost its connection to the emulator, and failed from {name} on")
        )
        return 0
    try:
        result = handler(call, *arguments.unpack_from(request.registers + request.stack))
    except (CallError, CorruptError) as raised:
        error = raised if isinstance(raised, CallError) else UnservedError(f"{name}: {raised}")
        if isinstance(error, UnservedError):
            context.report(incomplete(str(error)))
        if not caller.is_driver:
            context.last_errors[request.thread] = error.code
        return error.code
    if caller.forgets_errors and handler not in _SILENT:
        context.last_errors.pop(request.thread, None)
    return result or 0


@functools.cache
def _route(soname: bytes, symbol: bytes) -> _Route:
    parts = _SYMBOL.fullmatch(symbol.rstrip(b"\0").decode())
    assert parts
    name = parts[1] or parts[2]
    if name not in HANDLERS:
        name = name.removesuffix("_v2")
    handler = HANDLERS.get(name, _unsupported)
    return _Route(library(soname.rstrip(b"\0").decode()), name, bool(parts[3]), handler, layout(handler))


def _unsupported(call: Call) -> None:
    raise UnservedError(f"the program calls {call.name}, which is not supported")

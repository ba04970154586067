"""Copies and fills, with the checks that a kernel's accesses get."""

from collections.abc import Iterator
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from drywarp.emulator.engine.access import ACTION_VERBS, READ, WRITE
from drywarp.emulator.memory import Buffer
from drywarp.results.findings import Kind as FindingKind
from drywarp.results.findings import Severity
from drywarp.runtime.area import Area
from drywarp.runtime.client import BadPointerError
from drywarp.runtime.context import Call
from drywarp.runtime.errors import CallError
from drywarp.runtime.heap import Kind, host_view, is_device_address
from drywarp.runtime.host_findings import host_finding
from drywarp.runtime.streams import Access, Actor, Stream
from drywarp.system.text import counted

_PROBED_SPAN: Final = 1 << 24


class _Side(NamedTuple):
    area: Area
    action: int
    buffer: Buffer | None  # None for memory of which the device knows nothing
    is_here: bool  # its bytes are in this process
    is_device: bool

    def view(self) -> NDArray[np.uint8]:
        assert self.buffer
        return self.area.within(host_view(self.buffer), self.buffer.address)


def copy(call: Call, target: Area, source: Area, stream: Stream, *, is_async: bool) -> None:
    if not target.size:
        return
    call.require_health()
    to, origin = _side(call, target, WRITE), _side(call, source, READ)
    # Between two places on the device, even the plain call does not wait.
    _order(call, stream, [origin, to], waits=not is_async and not (to.is_device and origin.is_device))
    defined = source.defined(origin.buffer) if origin.buffer else None
    if to.buffer and to.buffer.defined is not None:
        target.define(to.buffer, None if defined is None else defined.copy())
    elif defined is not None and not to.is_device:
        _report_unwritten(call, origin, defined)
    _store(call, to, _load(call, origin))


def fill(call: Call, target: Area, pattern: bytes, stream: Stream, *, is_async: bool) -> None:
    if not target.size:
        return
    call.require_health()
    to = _side(call, target, WRITE)
    if not to.buffer:
        raise CallError
    _order(call, stream, [to], waits=not is_async and not to.is_device)
    target.define(to.buffer)
    row = np.frombuffer(pattern * (target.width // len(pattern)), np.uint8)
    _store(call, to, np.broadcast_to(row, (target.depth, target.height, target.width)))


def whole_access(actor: Actor, buffer: Buffer, area: Area, action: int) -> Access:
    lines = area.lines(buffer)
    masks = np.zeros((lines.stop - lines.start, 3), np.uint64)
    masks[:, action] = area.masks()
    return Access(actor, lines.start, masks)


def _side(call: Call, area: Area, action: int) -> _Side:
    context, verb = call.context, ACTION_VERBS[action]
    heap, buffer = context.heap, context.heap.holder(area.address)
    if buffer and area.address + area.span <= buffer.address + len(buffer.data):
        is_here = not context.mirrors.holds(area.address)
        return _Side(area, action, buffer, is_here, heap.kind(buffer) is Kind.DEVICE and is_here)
    if not area.address:
        raise CallError
    if not (buffer or is_device_address(area.address)):
        side = _Side(area, action, None, False, False)
        if area.span > _PROBED_SPAN:
            _probe(call, side)
        return side
    if not buffer and (freed := heap.freed_at(area.address)):
        place = freed.place(area.address)
        message, fix = f"{verb} {place}, which was freed", "free it after its last use"
        context.find(host_finding(call, FindingKind.USE_AFTER_FREE, message, fix, place))
    else:
        buffer = buffer or heap.nearest(area.address)
        place = buffer.place(area.address) if buffer else f"address {area.address:#x}"
        room = f"that has {counted(len(buffer.data), 'byte')}" if buffer else "nothing is allocated there"
        message = f"{verb} {counted(area.span, 'byte')} from {place} on, and {room}"
        context.find(
            host_finding(call, FindingKind.OUT_OF_BOUNDS, message, "check the pointer and the size", place)
        )
    raise CallError


def _order(call: Call, stream: Stream, sides: list[_Side], *, waits: bool) -> None:
    order = call.context.order
    order.begin(stream)

    def accesses() -> Iterator[tuple[Buffer, Access]]:
        for area, action, buffer, *_ in sides:
            if buffer and (not waits or any(order.unordered(stream, buffer))):
                yield buffer, whole_access(Actor(call.name, caller=call.request.caller), buffer, area, action)

    call.context.check(stream, accesses(), lasts=not waits)
    if waits:
        order.complete(stream.clock)


def _report_unwritten(call: Call, origin: _Side, defined: NDArray[np.uint8]) -> None:
    """Programs often fetch a whole buffer of which they wrote a part, or structs with padding."""
    area, written = origin.area, int(np.count_nonzero(defined))
    assert origin.buffer
    z, y, x = map(int, np.unravel_index(defined.argmin(), defined.shape))
    place = origin.buffer.place(area.address + z * area.slice_pitch + y * area.pitch + x)
    message = (
        f"reads {area.size - written:,} of {counted(area.size, 'byte')} that nothing wrote, from {place} on"
    )
    fix = "write or fill the memory first, or copy only what was written"
    severity = Severity.WARNING if written else Severity.ERROR
    call.context.find(host_finding(call, FindingKind.UNINITIALIZED_GLOBAL, message, fix, place, severity))


def _load(call: Call, side: _Side) -> NDArray[np.uint8]:
    if side.is_here:
        return side.view()
    flat = np.empty(side.area.span, np.uint8)
    try:
        call.client.read_into(side.area.address, flat.data)
    except BadPointerError:
        _report_bad_pointer(call, side)
        raise
    return side.area.within(flat, side.area.address)


def _store(call: Call, side: _Side, data: NDArray[np.uint8]) -> None:
    area = side.area
    if side.is_here:
        side.view()[...] = data
        return
    rows = np.ascontiguousarray(data).reshape(-1, area.size if area.span == area.size else area.width)
    try:
        for address, row in zip(area.row_addresses(), rows, strict=False):
            call.client.write(address, row.data)
    except BadPointerError:
        _report_bad_pointer(call, side)
        raise


def _probe(call: Call, side: _Side) -> None:
    """A wild size must be caught before room is made for it."""
    try:
        call.client.read(min(side.area.address + side.area.span, 1 << 63) - 1, 1)
    except BadPointerError:
        _report_bad_pointer(call, side)
        raise


def _report_bad_pointer(call: Call, side: _Side) -> None:
    message = (
        f"{ACTION_VERBS[side.action]} {counted(side.area.span, 'byte')} of host memory that the program lacks"
    )
    call.context.find(
        host_finding(call, FindingKind.OUT_OF_BOUNDS, message, "check the pointer and the size")
    )

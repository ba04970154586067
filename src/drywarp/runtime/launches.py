"""Runs a kernel for a program."""

import math
from collections.abc import Iterator
from typing import Final

from msgspec.structs import replace

from drywarp.binary.region import CorruptError
from drywarp.emulator.backend import DEFAULT_STACK, Extent, Geometry, LaunchError, times
from drywarp.emulator.memory import Buffer
from drywarp.isa.hardware import LARGEST_WORKGROUP
from drywarp.results.findings import Kind
from drywarp.results.outcome import Coverage, Outcome
from drywarp.runtime.context import Call, Context
from drywarp.runtime.errors import CallError, Code, UnservedError, require
from drywarp.runtime.modules import Function
from drywarp.runtime.streams import Access, Stream
from drywarp.system.errors import MissingToolError
from drywarp.toolchain.demangle import spellings

STACK_LIMIT: Final = 0
_BUFFER, _BUFFER_SIZE = 1, 2  # keys in `extra`
_LARGEST_ARGUMENTS: Final = 1 << 20
_FATAL: Final = (Kind.TRAP, Kind.DEADLOCK)


def launch(
    call: Call, function: Function, shape: Geometry, stream_handle: int, *, arguments: int, extra: int = 0
) -> None:
    """The arguments are an array of pointers, or else packed in a buffer that `extra` describes."""
    context = call.context
    call.require_health()
    if (stack := context.limits.get(STACK_LIMIT, 0)) > DEFAULT_STACK:
        shape = replace(shape, stack=stack)
    try:
        stream = _stream(call, stream_handle)
        if shape != function.accepted:
            _check_shape(call, function, shape)
            function.accepted = shape
        require(not (arguments and extra))
        packed = _buffered(call, function, extra) if extra else _gathered(call, function, arguments)
        lent = context.mirrors.lend()
        outcome = _run(context, function, packed, shape)
        _conclude(context, function, stream, outcome)
        context.mirrors.take_back(lent)
    except LaunchError as error:
        # Test suites do this on purpose, and it is for the program to look at the error.
        context.excuse(f"a launch of {spellings(function.symbol)[3]} got the error that a GPU gives: {error}")
        raise (error.reason if isinstance(error, _RefusedError) else CallError()) from None
    except CorruptError as error:
        raise UnservedError(f"{function.module.artifact}: {error}") from None
    except MissingToolError as error:
        raise UnservedError(f"{error}: {error.hint}") from None
    if context.printed:
        call.client.print(bytes(context.printed))
        context.printed.clear()
    if outcome.coverage.unchecked and not context.fault:
        raise CallError(Code.NOT_SUPPORTED)


def whole_blocks(grid: Extent, block: Extent, shared: int, *, is_cooperative: bool = False) -> Geometry:
    x, y, z = (count * size for count, size in zip(grid, block, strict=True))
    return Geometry(items=(x, y, z), block=block, shared=shared, is_cooperative=is_cooperative)


class _RefusedError(LaunchError):
    def __init__(self, code: Code, message: str) -> None:
        super().__init__(message, hint="")
        self.reason = CallError(code)


def _stream(call: Call, handle: int) -> Stream:
    try:
        return call.stream(handle)
    except CallError as error:
        raise _RefusedError(error.code, "its stream was destroyed, or never made") from None


def _check_shape(call: Call, function: Function, shape: Geometry) -> None:
    device = function.module.device
    code = Code.INVALID_VALUE if call.library.is_driver else Code.INVALID_CONFIGURATION
    if not (all(shape.items) and all(shape.block)):
        raise _RefusedError(code, "the grid or the block is empty")
    if math.prod(shape.block) > LARGEST_WORKGROUP or shape.block[2] > device.largest_block[2]:
        raise _RefusedError(code, f"a block of {times(shape.block)} is too large")
    most = [(1 << 32) - 1] * 3 if device.is_amd else map(int.__mul__, device.largest_grid, shape.block)
    if any(map(int.__gt__, shape.items, most)):
        raise _RefusedError(code, "the grid is too large")
    if shape.shared > function.most_dynamic:
        message = f"it asks for more than {function.most_dynamic:,} bytes of dynamic shared memory"
        raise _RefusedError(Code.INVALID_VALUE, message)
    if shape.is_cooperative:
        room = device.units * function.resident_blocks(shape.block_size, shape.shared)
        if math.prod(shape.items) > room * shape.block_size:
            raise _RefusedError(Code.COOPERATIVE_TOO_LARGE, f"only {room:,} of its blocks can be resident")


def _gathered(call: Call, function: Function, pointers: int) -> bytes:
    parameters = function.signature.parameters
    if parameters is None and pointers:
        raise CorruptError(
            f"{function.symbol} does not describe its arguments, so they must come in one buffer"
        )
    if not parameters:
        return b""
    first = int.from_bytes(call.request.registers[:8], "little")
    repeats = call.context.loader.functions.get(first) is function
    values, start = call.client.gather(pointers, [each.size for each in parameters], repeats=repeats), 0
    packed = bytearray(max(each.offset + each.size for each in parameters))
    for each in parameters:
        packed[each.offset : each.offset + each.size] = values[start : start + each.size]
        start += each.size
    return bytes(packed)


def _buffered(call: Call, function: Function, extra: int) -> bytes:
    first, one, second, other = call.client.unpack(extra, "4Q")
    values = {first: one, second: other}
    require(values.keys() == {_BUFFER, _BUFFER_SIZE})
    size = call.client.word(values[_BUFFER_SIZE])
    require(size <= _LARGEST_ARGUMENTS)
    needed = max((each.offset + each.size for each in function.signature.parameters or ()), default=0)
    return call.client.read(values[_BUFFER], size).ljust(needed, b"\0")


def _run(context: Context, function: Function, packed: bytes, shape: Geometry) -> Outcome:
    context.heap.footprints = []
    context.running = f"{function.module.artifact}: {function.symbol}"
    try:
        return function.module.program.launch(function.symbol, packed, shape, context.options)
    finally:
        context.running = None


def _conclude(context: Context, function: Function, stream: Stream, outcome: Outcome) -> None:
    def accesses() -> Iterator[tuple[Buffer, Access]]:
        for buffer, first_line, masks, instructions, site in context.heap.footprints:
            if context.heap.holder(buffer.address) is buffer:  # the launch's own buffers are gone
                yield buffer, Access(function.actor, first_line, masks, instructions, site)

    context.report(outcome if context.selects(function.symbol) else _unselected(outcome))
    context.order.begin(stream)
    context.check(stream, accesses())
    for finding in outcome.findings:
        if finding.kind in _FATAL:
            said = " ".join([finding.message, *(detail.text for detail in finding.details)])
            is_assert = "Assertion" in said and not function.module.device.is_amd
            context.fault = Code.ASSERT if is_assert else Code.LAUNCH_FAILURE


def _unselected(outcome: Outcome) -> Outcome:
    """It ran with every check, since later kernels depend on what it wrote. That it did not end still counts."""
    excuse = "the findings of kernels that --kernel does not select"
    return Outcome(coverage=Coverage(unchecked=outcome.coverage.unchecked, excused=(excuse,)))

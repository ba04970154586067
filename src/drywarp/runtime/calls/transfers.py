"""Copies and fills. Each call and its asynchronous twin differ in a last argument, the stream."""

import struct
from typing import Final

from drywarp.runtime import copies
from drywarp.runtime.area import Area
from drywarp.runtime.calls.arguments import Handler, Int
from drywarp.runtime.context import Call
from drywarp.runtime.errors import Code, UnservedError, require
from drywarp.runtime.heap import is_device_address
from drywarp.runtime.streams import Stream

_TO_DEVICE, _TO_HOST, _ON_DEVICE, _BY_ADDRESS = 1, 2, 3, 4
_WITHOUT_COMPUTE_UNITS: Final = 1024
_HOST, _ARRAY = 1, 3  # the driver's types of memory


def _stream(call: Call, handle: int) -> Stream:
    """A plain call has no such argument, and `handle` is then a leftover."""
    return call.stream(handle if call.name.endswith(("Async", "WithStream")) else 0)


def _copy(call: Call, target: Area, source: Area, direction: int, stream: int) -> None:
    require(0 <= direction <= _BY_ADDRESS or direction == _WITHOUT_COMPUTE_UNITS, Code.INVALID_DIRECTION)
    if not call.library.is_hip and target.size:  # HIP goes by the addresses alone
        for area, named in ((target, _TO_DEVICE), (source, _TO_HOST)):
            is_known = call.context.heap.holder(area.address) or is_device_address(area.address)
            require(is_known or direction not in (named, _ON_DEVICE))
    copies.copy(call, target, source, _stream(call, stream), is_async=call.name.endswith("Async"))


def linear(call: Call, target: int, source: int, size: int, direction: Int, stream: int) -> None:
    _copy(call, Area(target, size), Area(source, size), direction, stream)


def by_address(call: Call, target: int, source: int, size: int, stream: int) -> None:
    linear(call, target, source, size, _BY_ADDRESS, stream)


def peer(call: Call, target: int, to: Int, source: int, origin: Int, size: int, stream: int) -> None:
    require(to == origin == 0, Code.INVALID_DEVICE)
    linear(call, target, source, size, _ON_DEVICE, stream)


def planar(
    call: Call,
    target: int,
    target_pitch: int,
    source: int,
    source_pitch: int,
    width: int,
    height: int,
    direction: Int,
    stream: int,
) -> None:
    require(width <= min(target_pitch, source_pitch), Code.INVALID_PITCH)
    areas = Area(target, width, height, pitch=target_pitch), Area(source, width, height, pitch=source_pitch)
    _copy(call, *areas, direction, stream)


def spatial(call: Call, parameters: int, stream: int) -> None:
    *words, width, height, depth, direction = call.client.unpack(parameters, "19Qi")

    def area(array: int, x: int, y: int, z: int, start: int, pitch: int, _: int, rows: int) -> Area:
        _refuse_arrays(call, array)
        require(x + width <= pitch, Code.INVALID_PITCH)
        require(depth <= 1 or y + height <= rows)
        return Area(start + (z * rows + y) * pitch + x, width, height, depth, pitch, pitch * rows)

    _copy(call, area(*words[8:]), area(*words[:8]), direction, stream)


def described(call: Call, parameters: int, stream: int) -> None:
    """The driver's two-dimensional copy."""
    *words, width, height = call.client.unpack(parameters, "2Qi4Q" * 2 + "2Q")
    host = call.library.memory_types["Host"] if call.library.is_hip else _HOST

    def area(x: int, y: int, kind: int, on_host: int, on_device: int, array: int, pitch: int) -> Area:
        _refuse_arrays(call, kind == call.library.memory_types.get("Array", _ARRAY))
        require(width <= pitch or height <= 1)
        return Area((on_host if kind == host else on_device) + y * pitch + x, width, height, pitch=pitch)

    _copy(call, area(*words[7:]), area(*words[:7]), _BY_ADDRESS, stream)


def _refuse_arrays(call: Call, is_array: int) -> None:
    if is_array:
        raise UnservedError(f"{call.name} is not supported for texture arrays")


def to_symbol(
    call: Call, symbol: int, source: int, size: int, offset: int, direction: Int, stream: int
) -> None:
    require(direction not in (0, _TO_HOST), Code.INVALID_DIRECTION)
    linear(call, _within_symbol(call, symbol, size, offset), source, size, direction, stream)


def from_symbol(
    call: Call, target: int, symbol: int, size: int, offset: int, direction: Int, stream: int
) -> None:
    require(direction not in (0, _TO_DEVICE), Code.INVALID_DIRECTION)
    linear(call, target, _within_symbol(call, symbol, size, offset), size, direction, stream)


def _within_symbol(call: Call, symbol: int, size: int, offset: int) -> int:
    address, data = call.context.loader.variable(symbol)
    require(offset + size <= len(data))
    return address + offset


def _fill(call: Call, area: Area, value: int, stream: int, size: int = 1) -> None:
    require(
        area.address % size == 0 and (area.width <= area.pitch or area.size == area.width or not area.size)
    )
    pattern = (value % 256**size).to_bytes(size, "little")
    copies.fill(call, area, pattern, _stream(call, stream), is_async=call.name.endswith("Async"))


def linear_fill(size: int) -> Handler:
    def fill(call: Call, target: int, value: Int, count: int, stream: int) -> None:
        _fill(call, Area(target, count * size), value, stream, size)

    return fill


def planar_fill(size: int) -> Handler:
    def fill(call: Call, target: int, pitch: int, value: Int, width: int, height: int, stream: int) -> None:
        _fill(call, Area(target, width * size, height, pitch=pitch), value, stream, size)

    return fill


def spatial_fill(call: Call, value: Int, stream: int) -> None:
    """Its two structs are passed on the stack."""
    target, pitch, _, rows, width, height, depth = struct.unpack_from("7Q", call.request.stack)
    require(depth <= 1 or height <= rows)
    _fill(call, Area(target, width, height, depth, pitch, pitch * rows), value, stream)


_PLAIN: Final[dict[str, Handler]] = {
    "hipMemcpy cudaMemcpy": linear,
    "hipMemcpyHtoD hipMemcpyDtoH hipMemcpyDtoD cuMemcpy cuMemcpyHtoD cuMemcpyDtoH cuMemcpyDtoD": by_address,
    "hipMemcpyPeer cudaMemcpyPeer": peer,
    "hipMemcpy2D cudaMemcpy2D": planar,
    "hipMemcpy3D cudaMemcpy3D": spatial,
    "hipMemcpyParam2D cuMemcpy2D": described,
    "hipMemcpyToSymbol cudaMemcpyToSymbol": to_symbol,
    "hipMemcpyFromSymbol cudaMemcpyFromSymbol": from_symbol,
    "hipMemset cudaMemset hipMemsetD8 cuMemsetD8": linear_fill(1),
    "hipMemsetD16 cuMemsetD16": linear_fill(2),
    "hipMemsetD32 cuMemsetD32": linear_fill(4),
    "hipMemset2D cudaMemset2D hipMemsetD2D8 cuMemsetD2D8": planar_fill(1),
    "hipMemsetD2D16 cuMemsetD2D16": planar_fill(2),
    "hipMemsetD2D32 cuMemsetD2D32": planar_fill(4),
    "hipMemset3D cudaMemset3D": spatial_fill,
}
CALLS: Final = {
    **_PLAIN,
    **{names.replace(" ", "Async ") + "Async": handler for names, handler in _PLAIN.items()},
    "hipMemcpyWithStream": linear,
    "hipDrvMemcpy2DUnaligned cuMemcpy2DUnaligned": described,
}

"""The caller's arrays as device memory, with no copy."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, Final, NamedTuple

import numpy as np

from drywarp.emulator.memory import Buffer, Label, Memory
from drywarp.system.errors import DrywarpError

_ALIGNMENT: Final = 16  # that of the widest item


class HostArray(NamedTuple):
    """The bytes from an array's lowest item to its highest, by their addresses in this process."""

    low: int
    high: int
    first: int  # where item 0 is
    item_size: int
    writeable: bool
    name: str
    owner: object


def host_array(value: Any, name: str) -> HostArray | None:
    """None if the value is no array of any kind."""
    if isinstance(value, str):  # NumPy's has a buffer
        return None
    if not isinstance(value, np.ndarray):
        try:
            if hasattr(value, "__dlpack__"):
                from drywarp.api.dlpack import export

                return _span(*export(value), name)
            try:
                view = memoryview(value)
            except TypeError:
                return None
            value = np.asarray(view)
        except (BufferError, RuntimeError, ValueError) as error:
            hint = "pass a dense array in the CPU's memory"
            raise DrywarpError(f"{name} cannot be given to a kernel: {error}", hint=hint) from error
    if value.dtype.hasobject:
        raise DrywarpError(f"{name} holds Python objects", hint="give it a numeric dtype")
    if not value.dtype.isnative:
        raise DrywarpError(f"{name} is big-endian", hint='convert it with .astype(dtype.newbyteorder("<"))')
    interface = value.__array_interface__
    address, read_only = interface["data"]
    return _span(address, value.shape, interface["strides"], value.itemsize, not read_only, value, name)


def required_array(value: Any, name: str) -> HostArray:
    array = host_array(value, name)
    if not array:
        raise DrywarpError(f"a {type(value).__name__} has no address", hint="pass an array")
    return array


def _span(
    address: int,
    shape: Sequence[int],
    strides: Sequence[int] | None,
    item_size: int,
    writeable: bool,
    owner: object,
    name: str,
) -> HostArray:
    if strides is None or 0 in shape:
        low, high = address, address + math.prod(shape) * item_size
    else:
        reaches = [(count - 1) * stride for count, stride in zip(shape, strides, strict=True)]
        low = address + sum(reach for reach in reaches if reach < 0)
        high = address + sum(reach for reach in reaches if reach > 0) + item_size
    return HostArray(low, high, address, max(item_size, 1), writeable, name, owner)


class _Bytes:
    """Shows NumPy a range of addresses, and keeps their owners alive for as long as it looks."""

    def __init__(self, low: int, high: int, owners: Sequence[HostArray]) -> None:
        self._owners = owners
        read_only = not any(owner.writeable for owner in owners)
        self.__array_interface__ = {
            "version": 3,
            "typestr": "|u1",
            "shape": (high - low,),
            "data": (low, read_only),
        }


class Mapped(NamedTuple):
    low: int
    high: int
    start: int  # the device's address for `low`
    buffer: Buffer | None  # None if the bytes are a module's own

    def holds(self, array: HostArray) -> bool:
        return self.low <= array.low < array.high <= self.high

    def touches(self, array: HostArray) -> bool:
        return max(self.low, array.low) < min(self.high, array.high)

    def address(self, array: HostArray) -> int:
        return self.start + array.first - self.low


def overlapping(arrays: Sequence[HostArray]) -> Iterator[list[int]]:
    """The arrays' indexes, in groups that share bytes. The order does not depend on where the host put them."""
    groups: list[list[int]] = []
    empty: list[list[int]] = []
    end = 0
    for index in sorted(range(len(arrays)), key=lambda index: arrays[index].low):
        array = arrays[index]
        if array.low == array.high:
            empty.append([index])
            continue
        if array.low >= end:
            groups.append([])
        groups[-1].append(index)
        end = max(end, array.high)
    return iter(sorted(map(sorted, groups + empty)))


def map_together(memory: Memory, arrays: Sequence[HostArray]) -> Mapped:
    """One buffer for arrays that overlap, so that a race through two names is seen."""
    low, high = min(array.low for array in arrays), max(array.high for array in arrays)
    data = np.asarray(_Bytes(low, high, arrays)) if high > low else np.empty(0, np.uint8)
    labels = [Label(each.name, each.first - low, each.item_size, each.high - each.first) for each in arrays]
    buffer = memory.map(data, *labels)
    widest = max(arrays, key=lambda array: array.item_size)
    if skew := (low - widest.first) % math.gcd(widest.item_size, _ALIGNMENT):
        memory.unmap(buffer)
        buffer = memory.map(data, *labels, address=buffer.address + skew)
    return Mapped(low, high, buffer.address, buffer)

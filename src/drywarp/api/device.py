"""The memory of one emulated GPU, and which of the caller's arrays are in it."""

import bisect
import threading
from collections.abc import Sequence
from operator import attrgetter
from typing import Final

import numpy as np
from msgspec.structs import replace

from drywarp.api.arrays import HostArray, Mapped, map_together, overlapping
from drywarp.emulator.memory import Memory
from drywarp.system.errors import DrywarpError

_LOW: Final = attrgetter("low")


class Device:
    def __init__(self) -> None:
        self.memory = Memory()
        self.lock = threading.RLock()  # one launch at a time
        self._kept: list[Mapped] = []  # by host address. None is empty, and no two overlap.
        self._lent: list[Mapped] = []

    def keep(self, array: HostArray) -> int:
        """The array's address, which holds until it is released."""
        mapped = self._keeper(array)
        if not mapped:
            self._remember(mapped := map_together(self.memory, [array]))
        return mapped.address(array)

    def alias(self, array: HostArray, address: int) -> None:
        """Notes bytes that are in device memory already, so that they are never mapped a second time."""
        if not self._keeper(array):
            self._remember(Mapped(array.low, array.high, address, None))

    def release(self, array: HostArray) -> None:
        if array.low == array.high:
            return
        mapped = self._keeper(array)
        if not (mapped and mapped.buffer and (mapped.low, mapped.high) == (array.low, array.high)):
            raise DrywarpError("this array has no pointer to release", hint="pass what `pointer` was given")
        del self._kept[bisect.bisect_left(self._kept, mapped.low, key=_LOW)]
        self.memory.unmap(mapped.buffer)
        # The address stays taken, or a stale pointer would lead into the next array to be mapped.
        labels = (replace(label, name=f"the released {label.name}") for label in mapped.buffer.labels)
        self.memory.map(np.empty(0, np.uint8), *labels, address=mapped.start)

    def lend(self, arrays: Sequence[HostArray]) -> list[int]:
        """The arrays' addresses, which hold until `take_back`."""
        homes = list(map(self._keeper, arrays))
        homeless = [index for index, home in enumerate(homes) if not home]
        for group in overlapping([arrays[index] for index in homeless]):
            self._lent.append(map_together(self.memory, [arrays[homeless[each]] for each in group]))
            for each in group:
                homes[homeless[each]] = self._lent[-1]
        return [home.address(array) for home, array in zip(homes, arrays, strict=True) if home]

    def take_back(self) -> None:
        while self._lent:
            if buffer := self._lent.pop().buffer:
                self.memory.unmap(buffer)

    def _remember(self, mapped: Mapped) -> None:
        if mapped.low < mapped.high:
            bisect.insort(self._kept, mapped, key=_LOW)

    def _keeper(self, array: HostArray) -> Mapped | None:
        before = bisect.bisect_left(self._kept, array.high, key=_LOW)
        if not before or not (mapped := self._kept[before - 1]).touches(array):
            return None
        if not mapped.holds(array):
            raise DrywarpError(
                f"{array.name} overlaps an array that has a pointer already, and reaches past it",
                hint="take the pointer of the whole array first",
            )
        return mapped

"""The memory of one emulated GPU, and which of the caller's arrays are in it."""

import threading
from collections.abc import Sequence

from drywarp.api.arrays import HostArray, Mapped, map_together, overlapping
from drywarp.emulator.memory import Memory
from drywarp.system.errors import DrywarpError


class Device:
    def __init__(self) -> None:
        self.memory = Memory()
        self.lock = threading.RLock()  # one launch at a time
        self._kept: list[Mapped] = []
        self._lent: list[Mapped] = []

    def keep(self, array: HostArray) -> int:
        """The array's address, which holds until it is released."""
        mapped = self._keeper(array)
        if not mapped:
            self._kept.append(mapped := map_together(self.memory, [array]))
        return mapped.address(array)

    def release(self, array: HostArray) -> None:
        mapped = next((each for each in self._kept if (each.low, each.high) == (array.low, array.high)), None)
        if not (mapped and mapped.buffer):
            raise DrywarpError("this array has no pointer to release", hint="pass what `pointer` was given")
        self._kept.remove(mapped)
        self.memory.unmap(mapped.buffer)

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

    def alias(self, array: HostArray, address: int) -> None:
        """Notes bytes that are in device memory already, so that they are never mapped a second time."""
        if not self._keeper(array):
            self._kept.append(Mapped(array.low, array.high, address, None))

    def _keeper(self, array: HostArray) -> Mapped | None:
        for mapped in self._kept:
            if mapped.holds(array):
                return mapped
            if mapped.touches(array):
                raise DrywarpError(
                    f"{array.name} overlaps an array that has a pointer already, and reaches past it",
                    hint="take the pointer of the whole array first",
                )
        return None

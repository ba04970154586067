"""Memory of the program's that kernels may use though it is not shared: registered, or HIP's managed variables."""

from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray

from drywarp.runtime.client import Client

_MOST_RUNS: Final = 256  # of changed bytes that are written back one by one


class _View(NamedTuple):
    data: NDArray[np.uint8]
    owner: object


class Mirrors:
    """The program's bytes are the true ones, but for the time of a launch."""

    def __init__(self, client: Client) -> None:
        self.views: dict[int, _View] = {}
        self._client = client

    def add(self, address: int, data: NDArray[np.uint8], owner: object) -> None:
        self.views[address] = _View(data, owner)

    def drop(self, owner: object) -> None:
        self.views = {address: view for address, view in self.views.items() if view.owner is not owner}

    def holds(self, address: int) -> bool:
        return any(0 <= address - start < len(view.data) for start, view in self.views.items())

    def lend(self) -> list[NDArray[np.uint8]]:
        for address, view in self.views.items():
            self._client.read_into(address, view.data.data)
        return [view.data.copy() for view in self.views.values()]

    def take_back(self, before: list[NDArray[np.uint8]]) -> None:
        for (address, view), old in zip(self.views.items(), before, strict=True):
            # Other threads may be writing the bytes that the kernel left alone.
            edges = np.flatnonzero(np.diff(view.data != old, prepend=False, append=False)).tolist()
            edges = edges if len(edges) <= 2 * _MOST_RUNS else [edges[0], edges[-1]]
            for start, end in zip(edges[::2], edges[1::2], strict=True):
                self._client.write(address + start, view.data[start:end].data)

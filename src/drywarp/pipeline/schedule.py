"""Runs the nodes of a graph in parallel, each after those it needs, within a number of cores."""

import threading
from collections import deque
from collections.abc import Callable, Hashable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from graphlib import TopologicalSorter
from typing import Generic, TypeVar

Node = TypeVar("Node", bound=Hashable)


class Scheduler(Generic[Node]):
    """The shares of the nodes that are running never add up to more than `cores`."""

    def __init__(self, needs: Mapping[Node, Sequence[Node]], cores: int) -> None:
        self.cancel = threading.Event()
        self._needs, self._cores = needs, cores
        self._shares: dict[Node, int] = {}
        self._waiting: deque[Node] = deque()
        self._lock = threading.Lock()

    def share(self, node: Node) -> int:
        """A running node's cores, with its part of any that have come free since it last asked."""
        with self._lock:
            if not self._waiting:
                self._shares[node] += self._free // len(self._shares)
            return self._shares[node]

    def run(self, work: Callable[[Node], None]) -> None:
        """An exception, Ctrl-C included, sets `cancel`, and is raised once the other nodes have stopped."""
        order = TopologicalSorter(self._needs)
        order.prepare()
        running: dict[Future[None], Node] = {}
        with ThreadPoolExecutor(self._cores) as threads:
            try:
                while order.is_active():
                    with self._lock:
                        self._waiting.extend(order.get_ready())
                        while self._waiting and self._free:
                            share = max(self._free // len(self._waiting), 1)
                            self._shares[node := self._waiting.popleft()] = share
                            running[threads.submit(work, node)] = node
                    # With a timeout, since a signal that another thread receives does not wake this one.
                    for future in wait(running, timeout=0.2, return_when=FIRST_COMPLETED).done:
                        future.result()
                        order.done(node := running.pop(future))
                        with self._lock:
                            del self._shares[node]
            finally:
                self.cancel.set()

    @property
    def _free(self) -> int:
        return self._cores - sum(self._shares.values())

"""The special registers. Each that a kernel reads has a row, which is filled when a warp starts."""

import math
from collections.abc import Callable, Iterable
from typing import Final, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from drywarp.binary.cubin import RESERVED_SHARED
from drywarp.emulator.backend import Extent
from drywarp.emulator.ptx.core.state import NONE, ZERO_ROW
from drywarp.emulator.ptx.operation import LANES


class Setting(NamedTuple):
    grid: Extent
    block: Extent
    dynamic_shared: int
    total_shared: int
    processors: int
    workspace: int  # the address through which a whole grid synchronises


_Threads: TypeAlias = NDArray[np.int64]  # their numbers in the block
_Value: TypeAlias = Callable[[Setting, _Threads], _Threads | int]

CLOCK: Final = "%clock64"
# Which word of the clock's two rows, and how many bits.
CLOCK_WORDS: Final = {
    "%clock": (0, 32), "%clock_hi": (1, 32), CLOCK: (0, 64),
    "%globaltimer_lo": (0, 32), "%globaltimer_hi": (1, 32), "%globaltimer": (0, 64),
}  # fmt: skip


def _by_axis(name: str, value: Callable[[Setting, _Threads, int], _Threads | int]) -> dict[str, _Value]:
    def of_axis(axis: int) -> _Value:
        return lambda setting, threads: value(setting, threads, axis)

    return {f"%{name}.{letter}": of_axis(axis) for axis, letter in enumerate("xyz")}


_VALUES: Final[dict[str, _Value]] = {
    **_by_axis("tid", lambda at, threads, axis: threads // math.prod(at.block[:axis]) % at.block[axis]),
    **_by_axis("ntid", lambda at, threads, axis: at.block[axis]),
    **_by_axis("nctaid", lambda at, threads, axis: at.grid[axis]),
    "%laneid": lambda at, threads: threads % LANES,
    "%warpid": lambda at, threads: threads // LANES,
    "%nwarpid": lambda at, threads: 64,
    "%nsmid": lambda at, threads: at.processors,
    "%lanemask_eq": lambda at, threads: 1 << threads % LANES,
    "%lanemask_lt": lambda at, threads: (1 << threads % LANES) - 1,
    "%lanemask_le": lambda at, threads: (2 << threads % LANES) - 1,
    "%lanemask_ge": lambda at, threads: -1 << threads % LANES,
    "%lanemask_gt": lambda at, threads: -2 << threads % LANES,
    "%dynamic_smem_size": lambda at, threads: at.dynamic_shared,
    "%total_smem_size": lambda at, threads: at.total_shared,
    "%envreg1": lambda at, threads: at.workspace >> 32,
    "%envreg2": lambda at, threads: at.workspace % (1 << 32),
    "%cluster_nctarank": lambda at, threads: 1,
}
# The driver keeps the start of shared memory for itself, and cooperative groups have their scratch there.
_RESERVED: Final = {
    f"%reserved_smem_offset_{name}": offset
    for name, offset in {"begin": 0, "0": 0, "1": 512, "end": RESERVED_SHARED, "cap": RESERVED_SHARED}.items()
}
_OF_BLOCK: Final = ("%ctaid.x", "%ctaid.y", "%ctaid.z", "%smid")
_ZERO: Final = "%zero"
# A launch with no clusters has clusters of one block.
_ALIASES: Final = {
    **{f"%clusterid.{axis}": f"%ctaid.{axis}" for axis in "xyz"},
    **{f"%nclusterid.{axis}": f"%nctaid.{axis}" for axis in "xyz"},
    **{f"%cluster_nctaid.{axis}": "%cluster_nctarank" for axis in "xyz"},
    **{f"%cluster_ctaid.{axis}": _ZERO for axis in "xyz"},
    "%cluster_ctarank": _ZERO,
}


class Specials:
    """Those that are not modelled get no row."""

    def __init__(self, used: Iterable[str]) -> None:
        self.rows = {_ZERO: ZERO_ROW}
        self.count = 1
        for name in used:
            home = CLOCK if name in CLOCK_WORDS else _ALIASES.get(name, name)
            if home not in self.rows and (home == CLOCK or home in (*_VALUES, *_RESERVED, *_OF_BLOCK)):
                self.rows[home] = self.count
                self.count += 2 if home == CLOCK else 1
            if home in self.rows and name not in CLOCK_WORDS:
                self.rows[name] = self.rows[home]
        self.block_rows = [self.rows.get(name, NONE) for name in _OF_BLOCK]
        self.reserved_shared = RESERVED_SHARED * any(name in _RESERVED for name in self.rows)
        self._last: tuple[Setting, NDArray[np.uint32]] | None = None

    def values(self, setting: Setting) -> NDArray[np.uint32]:
        """By warp, row and lane."""
        if not self._last or self._last[0] != setting:
            threads = np.arange(-(-math.prod(setting.block) // LANES) * LANES).reshape(-1, LANES)
            table = np.zeros((len(threads), self.count, LANES), np.uint32)
            for name, row in self.rows.items():
                if name in _VALUES:
                    table[:, row] = _VALUES[name](setting, threads)
                elif name in _RESERVED:
                    table[:, row] = _RESERVED[name]
            self._last = setting, table
        return self._last[1]

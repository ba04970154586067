"""Finds the stores of `count[i]++`. Lanes that meet in one store the same value, and yet lose updates (rule W11)."""

import re
from collections.abc import Iterator, Sequence
from typing import Final

from drywarp.emulator.amdgpu.ops import Decoded
from drywarp.emulator.flags import Flow

_REACH: Final = 16  # instructions from the load to the store
_STEPS: Final = re.compile(r"[sv]_(add|sub|subrev|lshl_add)_")
_MOVES: Final = re.compile(r"[sv]_mov_")


def counting_stores(code: Sequence[Decoded], flows: Sequence[Flow]) -> Iterator[int]:
    """Those that store the sum of a constant and the last value to be loaded, wherever that came from."""
    for load, first in enumerate(flows):
        if not first.load or first.is_atomic:
            continue
        loaded, constants, sums = first.writes, 0, 0
        for index in range(load + 1, min(load + _REACH, len(flows))):
            flow, text = flows[index], code[index].text
            if flow.load or flow.has_effect:
                if flow.reads & sums and not (flow.load or flow.is_atomic):
                    yield index
                break
            is_sum = _STEPS.match(text) and flow.reads & loaded and not flow.reads & ~(loaded | constants)
            is_move = _MOVES.match(text)
            sums = sums | flow.writes if is_sum or (is_move and flow.reads & sums) else sums & ~flow.writes
            constants = constants | flow.writes if is_move and not flow.reads else constants & ~flow.writes
            loaded &= ~flow.writes

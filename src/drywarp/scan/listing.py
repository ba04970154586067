"""The instructions of one code object, in address order."""

from bisect import bisect_right
from functools import cached_property
from itertools import pairwise
from typing import Final

import numpy as np
from numpy.typing import NDArray

from drywarp.binary.code_object import CodeObject, Function
from drywarp.binary.region import CorruptError
from drywarp.isa.effects import Flow
from drywarp.isa.table import Records, Table
from drywarp.system.native import compiled

NO_TARGET: Final = -1
BAD_TARGET: Final = -2  # outside the code, or in the middle of an instruction

_ABORT: Final = 2  # s_trap 2 never returns; the other traps do
_ADDRESS_LIMIT: Final = 1 << 62
_MAY_NOT_RETURN: Final = (Flow.TRAP, Flow.CALL, Flow.CALL_REGISTER)


class Listing:
    """Creating it only splits the code. The rest may be used once the table has decoded the new encodings."""

    def __init__(self, code_object: CodeObject, table: Table) -> None:
        self.code_object = code_object
        self.table = table
        self.functions = sorted(
            (each for each in (*code_object.kernels, *code_object.functions) if each.size),
            key=lambda function: function.address,
        )
        starts = [function.address for function in self.functions]
        encodings, addresses = [], []
        self._text_ends: list[int] = []
        end = 0
        for text in code_object.texts():
            if not end <= text.address < _ADDRESS_LIMIT:
                raise CorruptError("its code sections overlap, or lie outside memory")
            end = text.address + len(text.data)
            self._text_ends.append(end)
            # Splitting starts afresh at each function, in case data lies before it.
            inside = starts[bisect_right(starts, text.address) : bisect_right(starts, end - 1)]
            for start, stop in pairwise([text.address, *inside, end]):
                numbers, offsets = table.encodings.split(
                    text.data[start - text.address : stop - text.address]
                )
                encodings.append(numbers)
                addresses.append(offsets + start)
        self.encoding: NDArray[np.int32] = np.concatenate(encodings)
        self.address: NDArray[np.int64] = np.concatenate(addresses)

    @cached_property
    def rows(self) -> Records:
        return self.table.rows.take(self.encoding)

    @cached_property
    def successors(self) -> NDArray[np.int32]:
        """For each instruction, the next one and its branch target, where it has them. A call goes on."""
        successors = _successors(self.rows, self.address)
        last_of_texts = np.searchsorted(self.address, self._text_ends) - 1
        last_of_functions = np.searchsorted(self.address, self.code_object.stated_ends) - 1
        for last in {*last_of_texts.tolist(), *last_of_functions.tolist()}:
            if successors[last, 0] == NO_TARGET:
                continue
            # A compiler emits nothing where the source is unreachable. By hand, code may well run on.
            if self.rows[last]["flow"] in _MAY_NOT_RETURN or self.code_object.is_compiled:
                successors[last, 0] = NO_TARGET
            elif last in last_of_texts:
                successors[last, 0] = BAD_TARGET
        return successors

    def index_of(self, address: int) -> int | None:
        index = int(np.searchsorted(self.address, address))
        return index if index < len(self.address) and self.address[index] == address else None

    def text(self, index: int) -> str:
        return self.table.texts[int(self.encoding[index])]

    def function_at(self, address: int) -> Function | None:
        before = bisect_right(self.functions, address, key=lambda function: function.address)
        found = self.functions[before - 1] if before else None
        return found if found and address < found.address + found.size else None


@compiled
def _successors(rows: Records, address: NDArray[np.int64]) -> NDArray[np.int32]:
    successors = np.full((len(rows), 2), NO_TARGET, np.int32)
    for index in range(len(rows)):
        flow, immediate = rows[index].flow, rows[index].immediate
        stops = flow == Flow.BRANCH or flow == Flow.END or flow == Flow.JUMP_REGISTER or flow == Flow.UNKNOWN
        if not stops and not (flow == Flow.TRAP and immediate == _ABORT):
            successors[index, 0] = index + 1
        if flow == Flow.BRANCH or flow == Flow.CONDITIONAL:
            target = address[index] + 4 + 4 * immediate
            found = np.searchsorted(address, target)
            successors[index, 1] = found if found < len(rows) and address[found] == target else BAD_TARGET
    return successors

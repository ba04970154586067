"""A handler being written, and its way to the warp's registers."""

from collections.abc import Sequence
from typing import Final

from drywarp.emulator.ptx.operation import LANES, Frame
from drywarp.emulator.symbolic.function import Address, Function
from drywarp.emulator.symbolic.types import U32, U64
from drywarp.emulator.symbolic.values import Int, Ir

LANE_BYTES: Final = 4
ROW_BYTES: Final = LANES * LANE_BYTES
_SLOT_BYTES: Final = 8


def row_offset(row: int) -> int:
    """What the slot of a register holds."""
    return Frame.fields["rows"].offset + row * ROW_BYTES


class Warp(Function):
    def __init__(self, module: Ir, name: str) -> None:
        super().__init__(module, name, arguments=2)
        self.frame, self._slots = self.arguments
        self.carry = self.frame + Frame.fields["carry"].offset
        self.active = (self.frame + Frame.fields["active"].offset).load(U32)

    def slot(self, number: Int | int) -> Int:
        return (self._slots + number * _SLOT_BYTES).load(U64)

    def row(self, slot: Int | int) -> Address:
        return self.frame + self.slot(slot)

    def write(self, stores: Sequence[tuple[Address, Int]], first: Int) -> None:
        """The active ones of the lanes from `first` on."""
        with self.either((~self.active).is_zero()) as (whole_warp, some_lanes):
            with whole_warp:
                for address, words in stores:
                    address.store(words)
            with some_lanes:
                unseen_zero = self.slot(0) >> U64.bits - 1
                for address, words in stores:
                    active = (self.active >> first).lane_flags(words.lanes)
                    address.merge(words, active, unseen_zero)

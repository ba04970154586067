"""A handler being written, and its way to the warp's registers."""

import functools
from collections.abc import Iterable
from typing import Final

from drywarp.emulator.ptx.alu.form import Place
from drywarp.emulator.ptx.operation import LANES, Frame
from drywarp.emulator.symbolic.function import Function
from drywarp.emulator.symbolic.packing import Words, words_of
from drywarp.emulator.symbolic.types import U32, U64
from drywarp.emulator.symbolic.values import Int, Ir

_LANE_BYTES: Final = 4
_ROW_BYTES: Final = LANES * _LANE_BYTES
_SLOT_BYTES: Final = 8


def row_offset(row: int) -> int:
    """What the slot of a register holds."""
    return Frame.fields["rows"].offset + row * _ROW_BYTES


class Warp(Function):
    def __init__(self, module: Ir, name: str) -> None:
        super().__init__(module, name, arguments=2)
        self.frame, self._slots = self.arguments
        self.carry = self.frame + Frame.fields["carry"].offset
        self.active = (self.frame + Frame.fields["active"].offset).load(U32)

    def slot(self, number: Int | int) -> Int:
        return (self._slots + number * _SLOT_BYTES).load(U64)

    def words(self, place: Place, slot: Int, first: Int | int = 0, lanes: int = LANES) -> Words:
        """Of a source, in the lanes from `first` on. A constant's are not vectors."""
        if place is Place.CONSTANT:
            return words_of(slot)
        row = self.frame + slot + first * _LANE_BYTES
        return functools.cache(lambda position: (row + position * _ROW_BYTES).load(U32, lanes))

    def write(
        self, results: Iterable[tuple[Int, list[Int]]], first: Int | int = 0, lanes: int = LANES
    ) -> None:
        """The words of each slot's register, in the active ones of the lanes from `first` on."""
        stores = [
            (self.frame + slot + first * _LANE_BYTES + position * _ROW_BYTES, word.spread(lanes))
            for slot, words in results
            for position, word in enumerate(words)
        ]
        with self.either((~self.active).is_zero()) as (whole_warp, some_lanes):
            with whole_warp:
                for address, word in stores:
                    address.store(word)
            with some_lanes:
                active, unseen_zero = (self.active >> first).lane_flags(lanes), self.slot(0) >> U64.bits - 1
                for address, word in stores:
                    address.merge(word, active, unseen_zero)

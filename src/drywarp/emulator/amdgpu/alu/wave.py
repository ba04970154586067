"""A handler being written, and its way to the wave's registers."""

from typing import Final

from drywarp.emulator.amdgpu.alu.form import CONSTANTS_SLOT, Result, Source
from drywarp.emulator.amdgpu.alu.op import Place
from drywarp.emulator.amdgpu.registers import LANES, OPERAND_SLOTS, RegisterFile
from drywarp.emulator.symbolic.function import Address, Function
from drywarp.emulator.symbolic.types import BOOL, I64, U32, U64
from drywarp.emulator.symbolic.values import Int, Ir
from drywarp.isa.registers import EXEC, VCC

LANE_BYTES: Final = 4
ROW_BYTES: Final = LANES * LANE_BYTES
_SLOT_BYTES: Final = 8


class Wave(Function):
    def __init__(self, module: Ir, name: str) -> None:
        super().__init__(module, name, arguments=2)
        self._file, self._slots = self.arguments
        self.unseen_zero = self._slot(CONSTANTS_SLOT).load(U64) >> OPERAND_SLOTS

    def active(self) -> Int:
        return self._fixed(Place.EXEC).load(U64)

    def mode(self) -> Int:
        return self._fixed(Place.MODE).load(U32)

    def row(self, slot: int) -> Address:
        """The first register of a vector operand."""
        return self._field("vectors") + self._slot(slot).load(I64) * ROW_BYTES

    def read(self, source: Source) -> Int:
        """All the bits of an operand that is the same in each lane."""
        size = U64 if source.bits > U32.bits or source.parts[0].type == BOOL else U32
        if source.place is Place.UNIFORM:
            is_constant = self._slot(CONSTANTS_SLOT).load(U64).bit(source.slot)
            return self._scalar(source.slot).unless(is_constant, self._slot(source.slot)).load(size)
        if source.place in (Place.VCCZ, Place.EXECZ):
            mask = self._fixed(Place.VCC if source.place is Place.VCCZ else Place.EXEC)
            return mask.load(U64).is_zero().to(size)
        return self._fixed(source.place).load(U32 if source.place is Place.SCC else size).to(size)

    def write(self, result: Result, value: Int) -> None:
        """To anything but a vector register."""
        home = self._scalar(result.slot) if result.place is Place.UNIFORM else self._fixed(result.place)
        home.store(value)

    def _slot(self, slot: int) -> Address:
        return self._slots + slot * _SLOT_BYTES

    def _scalar(self, slot: int) -> Address:
        return self._field("scalars") + self._slot(slot).load(I64) * LANE_BYTES

    def _fixed(self, place: Place) -> Address:
        if place in (Place.SCC, Place.MODE):
            return self._field(place.name.lower())
        return self._field("scalars") + {Place.VCC: VCC, Place.EXEC: EXEC}[place].first * LANE_BYTES

    def _field(self, name: str) -> Address:
        return self._file + RegisterFile.fields[name].offset

"""s_getreg and s_setreg. Registers that tell where or when a wave runs have no right value here."""

from typing import Final

from drywarp.isa.instruction import UnknownInstructionError
from drywarp.isa.operands import HardwareField, Kind, Operand

_MODE: Final = 1


def resolve(mnemonic: str, operands: list[Operand]) -> tuple[str, list[Operand]]:
    """Replaces the field of MODE with two constants: its offset and its mask."""
    field = next((each.value for each in operands if isinstance(each.value, HardwareField)), None)
    if field is None or field.register != _MODE:
        raise UnknownInstructionError("of the hardware registers, only MODE is modelled")
    others = [each for each in operands if each.kind is not Kind.HARDWARE]
    mask = (1 << field.bits) - 1 << field.offset
    return mnemonic, [*others, Operand(Kind.INTEGER, field.offset), Operand(Kind.INTEGER, mask)]

"""An instruction without its register numbers and offsets. Millions of instructions have a few thousand forms."""

from typing import Final, NamedTuple

from drywarp.isa.instruction import Instruction, operand_registers
from drywarp.isa.registers import File, Registers

# The modifiers that change which registers an instruction touches, or when.
_TELLING: Final = ("lds", "gds", "glc", "sc0", "op_sel", "dst_", "cbsz", "blgp")


class Form(NamedTuple):
    mnemonic: str
    files: tuple[File | None, ...]  # of each operand; None for a constant
    modifiers: tuple[str, ...]

    def modifier(self, name: str) -> str | None:
        """The value of a modifier such as "dst_sel:WORD_1"."""
        return next((each[len(name) + 1 :] for each in self.modifiers if each.startswith(f"{name}:")), None)


def split_form(instruction: Instruction) -> tuple[Form, list[Registers | None]]:
    registers = list(map(operand_registers, instruction.operands))
    files = tuple([each and each.file for each in registers])
    modifiers = tuple([modifier for modifier in instruction.modifiers if modifier.startswith(_TELLING)])
    return Form(instruction.mnemonic, files, modifiers), registers

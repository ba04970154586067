"""Every row, by its opcode."""

from typing import Final

from drywarp.emulator.ptx.alu.op import Op
from drywarp.emulator.ptx.alu.ops import bits, comparisons, conversions, floating, integer, moves, video


def _by_opcode() -> dict[str, list[Op]]:
    rows: dict[str, list[Op]] = {}
    for family in (moves, integer, bits, floating, comparisons, conversions, video):
        for op in family.OPS:
            rows.setdefault(op.opcode, []).append(op)
    return rows


OPS: Final = _by_opcode()

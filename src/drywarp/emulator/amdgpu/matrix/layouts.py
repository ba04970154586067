"""Which lane and register hold each element of a matrix (ISA 7.1.4, 7.1.5 and "Sparse Matrices").

A lane's registers, taken together, are a sequence of elements called items.
"""

from typing import NamedTuple

from drywarp.emulator.amdgpu.matrix.opcodes import Format, Product
from drywarp.emulator.amdgpu.registers import LANES
from drywarp.emulator.symbolic.types import F64


class Factor(NamedTuple):
    """The layout of A or B. Lane `group * width + block * size + i` holds part of row or column i."""

    width: int
    depth: int
    format: Format

    @property
    def items(self) -> int:
        return self.depth * self.width // LANES

    @property
    def registers(self) -> int:
        return self.items * self.format.bits // 32

    def k(self, lane: int, item: int) -> int:
        """Each group of lanes holds the next run of k. A factor of eight registers goes round twice."""
        run = self.items // 2 if self.registers == 8 else self.items
        turn, step = divmod(item, run)
        return (turn * (LANES // self.width) + lane // self.width) * run + step


def factors(product: Product) -> tuple[Factor, Factor]:
    width = product.width
    return Factor(width, product.stored_depth, product.a), Factor(width, product.depth, product.b)


class Element(NamedTuple):
    block: int
    row: int
    column: int


def result_element(product: Product, lane: int, item: int) -> Element:
    """Of C and D. Columns go along the lanes."""
    size = product.size
    group, column = divmod(lane, size)
    if product.result == F64:
        if size == 4:
            return Element(group % 4, group // 4, column)
        return Element(0, 4 * item + group, column)
    # Four registers hold four rows. The next four rows are in the next lanes, and then in the next registers.
    block, row = divmod(4 * (item // 4 * (LANES // size) + group) + item % 4, size)
    return Element(block, row, column)


def a_lanes(cbsz: int, abid: int) -> list[int]:
    """The lane from which each lane takes A: part number `abid`, of 2 ** `cbsz`, serves them all."""
    part = LANES >> cbsz
    return [abid * part + lane % part for lane in range(LANES)]


def b_lanes(blgp: int) -> list[int]:
    """The lane from which each lane takes B."""
    first, period = ((0, 64), (0, 32), (32, 32), (16, 64), (0, 16), (16, 16), (32, 16), (48, 16))[blgp]
    return [(first + lane % period) % LANES for lane in range(LANES)]

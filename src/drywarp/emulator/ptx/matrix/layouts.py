"""Which lane holds each element of a matrix. A lane's registers, taken together, are a sequence of *items*.

Those of mma are in the ISA ("Matrix Fragments for mma…"). It leaves wmma's open, so they are the ones that
ptxas uses for sm_80. Nearly all are made of tiles with eight lines, in which four lanes share a line.
"""

import functools
from collections.abc import Callable
from typing import Final, NamedTuple

from drywarp.emulator.ptx.matrix.shapes import PRODUCTS, TYPES, Product, Shape
from drywarp.emulator.ptx.operation import LANES
from drywarp.isa.instruction import UnknownInstructionError

TILE: Final = 8
_WMMA_HALVES: Final = 16  # an f16 factor always has this many items, and repeats itself to fill them


class Fragment(NamedTuple):
    bits: int  # of an item
    items: int
    element: Callable[[int, int], tuple[int, int]]  # from a lane and an item to a row and a column

    @property
    def registers(self) -> int:
        """An f64 counts as one."""
        return self.items * self.bits // max(self.bits, 32)

    def transposed(self) -> "Fragment":
        return self._replace(element=lambda lane, item: self.element(lane, item)[::-1])


def wmma_fragment(shape: str, matrix: str, type_name: str) -> Fragment:
    """Of matrix a, b, c or d. It is the same whether memory holds rows or columns."""
    for product in PRODUCTS.values():
        if (product.opcode, str(product.shape), getattr(product, matrix)) == ("wmma", shape, type_name):
            return fragments(product)["dabc".index(matrix)]
    raise UnknownInstructionError(f"wmma has no {shape} fragment {matrix} of {type_name}")


@functools.cache
def fragments(product: Product, orders: tuple[str, ...] = ("row", "col")) -> tuple[Fragment, ...]:
    """Of D, A, B and C. A sparse A has only the columns that it stores."""
    if product.is_fourfold:
        a, b = _fourfold_factor(orders[0] == "row"), _fourfold_factor(orders[1] == "col").transposed()
        return _fourfold_sum(product.d), a, b, _fourfold_sum(product.c)
    (m, n, k), bits = product.shape, TYPES[product.a].bits
    if m < n:  # the hardware computes the transposed product
        d, a, b, c = fragments(product._replace(shape=Shape(n, m, k)))
        return d.transposed(), b.transposed(), a.transposed(), c.transposed()
    a, b = _factor(m, k // 2 if product.is_sparse else k, bits, min(m // TILE, 2)), _factor(n, k, bits, 1)
    if (product.opcode, product.a) == ("wmma", "f16"):
        a, b = a._replace(items=_WMMA_HALVES), b._replace(items=_WMMA_HALVES)
    return _sum(m, n, product.d), a, b.transposed(), _sum(m, n, product.c)


def _factor(lines: int, depth: int, bits: int, abreast: int) -> Fragment:
    """A register is a tile. `abreast` of them lie one below the other, and then k moves on."""
    run = max(32 // bits, 1)
    items = lines * depth // LANES

    def element(lane: int, item: int) -> tuple[int, int]:
        register, step = divmod(item % items, run)
        slab, along = divmod(register // abreast, depth // (4 * run))
        return (slab * abreast + register % abreast) * TILE + lane // 4, (4 * along + lane % 4) * run + step

    return Fragment(bits, items, element)


def _sum(rows: int, columns: int, type_name: str) -> Fragment:
    def element(lane: int, item: int) -> tuple[int, int]:
        across, down = divmod(item // 2, rows // TILE)
        return down * TILE + lane // 4, across * TILE + lane % 4 * 2 + item % 2

    return Fragment(TYPES[type_name].bits, rows * columns // LANES, element)


def _quarter(lane: int) -> tuple[int, int]:
    """The four products lie along the diagonal of a larger one. Where this lane's begins, and its half of that."""
    first = lane // 4 % 4 * TILE
    return first, first + lane // 16 * 4


def _fourfold_factor(items_follow_k: bool) -> Fragment:
    def element(lane: int, item: int) -> tuple[int, int]:
        line, k = (lane % 4, item) if items_follow_k else (item, lane % 4)
        return _quarter(lane)[1] + line, k

    return Fragment(16, 4, element)


def _fourfold_sum(type_name: str) -> Fragment:
    def element(lane: int, item: int) -> tuple[int, int]:
        first, half = _quarter(lane)
        if type_name == "f16":
            return half + lane % 4, first + item
        return half + (lane & 1 | item & 2), first + (item & 5 | lane & 2)

    return Fragment(TYPES[type_name].bits, TILE, element)

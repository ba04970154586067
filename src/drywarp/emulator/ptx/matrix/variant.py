"""All that the handler of a product is specialised for."""

from typing import NamedTuple

from drywarp.emulator.ptx.alu.form import Place
from drywarp.emulator.ptx.matrix.shapes import Product


class Variant(NamedTuple):
    """There is a slot for each register of D, A, B and C, then for a sparse A's metadata and selector.

    If the product is `directed`, a last slot says how it rounds.
    """

    product: Product
    orders: tuple[str, ...]  # row or col, for A and for B
    places: tuple[Place, ...]
    saturates: bool = False
    logic: str = ""  # what stands for the product of two bits
    directed: bool = False

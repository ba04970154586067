"""A product of matrices with small whole elements, so that the order of its sums does not matter."""

import numpy as np

from drywarp.emulator.ptx.matrix.shapes import PRODUCTS
from drywarp.emulator.ptx.operation import Bundle, Immediate
from tests.emulator.ptx.alu.bench import allocator, operation
from tests.emulator.ptx.alu.fragments import BITS, DTYPES, is_fourfold, places, to_codes
from tests.emulator.ptx.alu.reference.text import join


class Problem:
    """`sources` and `results` have the codes of each register, lane by lane."""

    def __init__(self, product, *suffixes, orders=("row", "col"), selector=0, **given):
        self.product, self._new, self._chance = product, allocator(), np.random.default_rng(0)
        (m, n, k), count, is_sparse = (
            product.shape,
            4 if is_fourfold(product) else 1,
            product.opcode == "mma.sp",
        )
        shapes = {"a": (count, m, k // (1 + is_sparse)), "b": (count, k, n), "c": (count, m, n)}
        a, b, c = (np.full(shapes[x], given[x]) if x in given else self._drawn(x, shapes[x]) for x in "abc")
        dense, metadata = self._scattered(a[0], selector) if is_sparse else (a, None)
        d = c + ((a[..., None] != b[:, None]).sum(axis=2) if "xor" in suffixes else dense @ b)
        self.results = self._registers("d", d.clip(-(2**31), 2**31 - 1) if "satfinite" in suffixes else d)
        lists = [self._registers(*each) for each in zip("abc", (a, b, c), (*orders, None), strict=True)]
        self.sources = lists[0] | lists[1] | lists[2]
        operands = [Bundle(tuple(each)) for each in (self.results, *lists)]
        if is_sparse:
            operands += [self._new(32), Immediate(selector)]
            self.sources[operands[-2]] = metadata

        types = product[2::3] if (product.opcode, product.a) == ("wmma", "f16") else product[2:]
        opcode = {"wmma": "wmma.mma", "mma.sp": "mma.sp::ordered_metadata"}.get(product.opcode, "mma")
        name = ".".join([opcode, "sync", "aligned", str(product.shape), *orders, *types, *suffixes])
        self.instruction = operation(name, *operands)

    def _drawn(self, matrix, shape):
        name = getattr(self.product, matrix)
        lowest = -(2 ** (BITS[name] - 1)) * (name[0] == "s")
        return self._chance.integers(
            *(-7, 8) if name in DTYPES else (lowest, lowest + 2 ** BITS[name]), shape
        )

    def _registers(self, matrix, values, order=None):
        name = getattr(self.product, matrix)
        items = to_codes(values[places(self.product, matrix, values.shape, order)], name)
        size = max(BITS[name], 32)
        registers = items.reshape(32, -1, size // BITS[name]).swapaxes(0, 1).tolist()
        return {self._new(size): [join(lane, BITS[name]) for lane in register] for register in registers}

    def _scattered(self, stored, selector):
        """The whole of a sparse A, and its metadata. In each four units of a row, two hold the stored ones."""
        bits = BITS[self.product.a]
        chunks = self.product.shape.k // {32: 2, 4: 8}.get(bits, 4)
        choices = [(0, 1), (2, 3)] if bits == 32 else [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)]
        indices = self._chance.choice(choices, (16, chunks))
        kept = (indices[..., None] == np.arange(4)).any(axis=2).reshape(16, -1)
        dense = np.zeros((16, self.product.shape.k), int)
        dense[kept[:, ::2] if bits == 32 else kept.repeat(1 + (bits == 4), axis=1)] = stored.flat
        # By half of A, group, and run of 16 or 32 bits; the ISA's figures give each run to a lane.
        runs = indices.reshape(2, 8, -1, 8 if bits >= 16 else 16)
        words = runs.transpose(1, 2, 0, 3).reshape(8, -1, 16)
        metadata = np.full((8, 4), 0x4444_4444)
        for group, lanes in enumerate(words.tolist()):
            metadata[group, selector * len(lanes) :][: len(lanes)] = [join(lane, 2) for lane in lanes]
        return dense[None], metadata.ravel().tolist()


def problems():
    """Every product, with each suffix and order that changes it."""
    for product in PRODUCTS.values():
        if is_fourfold(product):
            yield from (Problem(product, orders=(a, b)) for a in ("row", "col") for b in ("row", "col"))
        elif product.a == "b1":
            yield from (Problem(product, logic, "popc") for logic in ("and", "xor"))
        elif product.opcode == "mma.sp":
            yield Problem(product, selector=4 // product.metadata_lanes - 1)
        else:
            yield Problem(product)

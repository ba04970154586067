"""Matrix instructions in NumPy, from the formulas of AMD's ISA guides. It shares no code with the emulator.

The emulator asks which element a lane holds. This asks, as the guides do, which lane holds an element.
"""

import re

import ml_dtypes
import numpy as np

MIXED = [
    ml_dtypes.float8_e4m3fn,
    ml_dtypes.float8_e5m2,
    ml_dtypes.float6_e2m3fn,
    ml_dtypes.float6_e3m2fn,
    ml_dtypes.float4_e2m1fn,
]
PLAIN = {
    "f64": "f8",
    "f32": "f4",
    "xf32": "f4",
    "f16": "f2",
    "bf16": ml_dtypes.bfloat16,
    "i8": "i1",
    "i32": "i4",
}
BYTES = {
    "gfx942": {"fp8": ml_dtypes.float8_e4m3fnuz, "bf8": ml_dtypes.float8_e5m2fnuz},
    "gfx950": {"fp8": ml_dtypes.float8_e4m3fn, "bf8": ml_dtypes.float8_e5m2},
}
BLGP = [
    lambda lane: lane,
    lambda lane: lane % 32,
    lambda lane: lane % 32 + 32,
    lambda lane: (lane + 16) % 64,
    *(lambda lane, n=n: lane % 16 + 16 * n for n in range(4)),
]


def bits_of(dtype):
    return 8 * dtype.itemsize if dtype.kind == "i" else ml_dtypes.finfo(dtype).bits


def pack(items):
    """From [lane, item] to registers, as [register, lane]."""
    bits = np.unpackbits(items.copy().view(np.uint8).reshape(*items.shape, -1), axis=2, bitorder="little")
    stream = bits[:, :, : bits_of(items.dtype)].reshape(64, -1)
    return np.packbits(stream, axis=1, bitorder="little").view(np.uint32).T


class Shape:
    def __init__(self, mnemonic, arch, cbsz=0, blgp=0):
        family, result, size, depth, blocks, inputs = re.fullmatch(
            r"v_(\w+)_([fi]\d\d)_(\d+)x\d+x(\d+)_(?:(\d+)b_)?(\w+)", mnemonic
        ).groups()
        self.size, self.depth, self.blocks, self.inputs = int(size), int(depth), int(blocks or 1), inputs
        self.sparse, self.scaled, self.mixed = family == "smfmac", family == "mfma_scale", inputs == "f8f6f4"
        known, names = PLAIN | BYTES[arch], inputs.split("_")
        types = (MIXED[cbsz], MIXED[blgp]) if self.mixed else (known[names[0]], known[names[-1]])
        self.a, self.b, self.result = map(np.dtype, (*types, PLAIN[result]))
        groups = 64 // (self.size * self.blocks)
        self.a_items, self.b_items = self.depth // groups // (1 + self.sparse), self.depth // groups
        self.result_items = self.blocks * self.size**2 // 64

    def factor_places(self, items, dtype):
        """The lane and the item of each element, as [block, row or column, k]."""
        block, i, k = np.indices((self.blocks, self.size, items * 64 // (self.size * self.blocks)))
        half, per_lane = 0, items
        if items * bits_of(dtype) == 256:  # the first four registers hold the first half of k
            per_lane = items // 2
            half, k = np.divmod(k, self.depth // 2)
        return i + self.size * (block + self.blocks * (k // per_lane)), k % per_lane + half * per_lane

    def result_places(self):
        """The same, as [block, row, column]."""
        size, height = self.size, 1 if self.inputs == "f64" else 4
        block, i, j = np.indices((self.blocks, size, size))
        blocks_an_item = -(-64 // (size * size // height))
        groups = 64 // blocks_an_item // size
        group_items = size // (height * groups)
        item = i % height + height * (i // (height * groups) + group_items * (block // blocks_an_item))
        return j + size * (i // height % groups * blocks_an_item + block % blocks_an_item), item


def multiply(shape, a, b, c, *, index=None, scales=None, cbsz=0, abid=0, blgp=0, neg=(0, 0, 0)):
    """D, and the sum of its terms' magnitudes. Like the inputs, they are [lane, item]."""
    if shape.inputs == "xf32":
        a, b = ((each.view(np.uint32) >> 13 << 13).view(np.float32) for each in (a, b))
    (a_lane, a_item), (b_lane, b_item) = (
        shape.factor_places(shape.a_items, shape.a),
        shape.factor_places(shape.b_items, shape.b),
    )
    if not (shape.sparse or shape.mixed or shape.inputs == "f64"):
        a_lane, b_lane = a_lane % (64 >> cbsz) + (64 >> cbsz) * abid, BLGP[blgp](b_lane)
    wide = np.longdouble if shape.inputs == "f64" else np.float64
    a, b, c = (each.astype(wide) * (-1) ** sign for each, sign in zip((a, b, c), neg, strict=True))
    left, right = a[a_lane, a_item], b[b_lane, b_item]
    if shape.scaled:
        _, i, k = np.indices(left.shape)
        left, right = (
            matrix * scale.view(ml_dtypes.float8_e8m0fnu).astype(wide)[k // 32 * shape.size + i]
            for matrix, scale in zip((left, right), scales, strict=True)
        )
    if shape.sparse:
        chosen = 0 if cbsz % 4 else abid % (16 // shape.a_items)
        k = np.arange(left.shape[2]) // 2 * 4 + (index[a_lane] >> 2 * (chosen * shape.a_items + a_item)) % 4
        right = right[0][:, k[0]].transpose(1, 0, 2)[None]
    else:
        right = right[:, None]
    terms = left[:, :, None] * right
    total, magnitude, places = c.copy(), abs(c), shape.result_places()
    total[places] += terms.sum(axis=3)
    magnitude[places] += abs(terms).sum(axis=3)
    return total, magnitude

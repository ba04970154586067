"""What is measured."""

from dataclasses import dataclass
from typing import Literal

Layout = Literal["plain", "transposed", "packed"]


@dataclass(frozen=True)
class Matmul:
    dtype: str
    m: int
    n: int
    k: int
    layout: Layout = "plain"
    # oneDNN without VNNI is right only for int8 weights of 7 bits, so timed cases give everyone those.
    full_range: bool = False


@dataclass(frozen=True)
class Attention:
    dtype: str
    batch: int
    heads: int
    kv_heads: int
    queries: int
    keys: int
    head_size: int
    causal: bool = False


Case = Matmul | Attention

SQUARE = tuple(Matmul(dtype, 1024, 1024, 1024) for dtype in ("float32", "bfloat16", "int8"))
TINY = (Matmul("float32", 8, 8, 8),)
FULL_RANGE_INT8 = Matmul("int8", 256, 256, 256, full_range=True)

WEIGHTS: tuple[tuple[str, Layout], ...] = (
    ("float32", "plain"),
    ("float32", "transposed"),
    ("float32", "packed"),
    ("bfloat16", "packed"),
    ("int8", "packed"),
)
DECODING = tuple(Matmul(dtype, m, 4096, 4096, layout) for dtype, layout in WEIGHTS for m in (1, 4, 16))

ATTENTION = (
    Attention("float32", 1, 12, 12, 512, 512, 64),
    Attention("float32", 1, 12, 12, 1024, 1024, 64, causal=True),
    Attention("float32", 1, 32, 8, 1024, 1024, 128, causal=True),
    Attention("bfloat16", 1, 32, 8, 1024, 1024, 128, causal=True),
    Attention("float32", 1, 12, 12, 1, 1024, 64),
    Attention("float32", 1, 32, 8, 1, 4096, 128),
    Attention("bfloat16", 1, 32, 8, 1, 4096, 128),
    Attention("float32", 8, 32, 8, 1, 1024, 128),
)

# The cases of each table, and how many rounds they get.
SUITES: dict[str, tuple[tuple[Case, ...], int]] = {
    "square": (SQUARE, 11),
    "tiny": (TINY, 9),
    "decoding": (DECODING, 5),
    "attention": (ATTENTION, 5),
}

"""Matrix products, and the packing and quantising of their operands."""

from collections.abc import Sequence
from typing import Literal

from tilekit import _cpu
from tilekit._cpu import PackedWeights
from tilekit._types import Activation, Array, ArrayT, DType, name_of


def matmul(
    a: ArrayT,
    b: Array | PackedWeights,
    out: ArrayT | None = None,
    *,
    bias: Array | None = None,
    activation: Activation | None = None,
    scale: float = 1.0,
    a_scales: Array | None = None,
    b_scales: Array | None = None,
    out_dtype: DType | None = None,
    backend: Literal["native", "onednn"] = "native",
) -> ArrayT:
    """activation(scale * a @ b + bias), with the shapes and the broadcasting of `numpy.matmul`.

    a and b are both float32, bfloat16 or int8. With b from `pack`, a floating-point a is rounded or quantised
    to match it. `a_scales` has a factor for each row of a, and `b_scales` and `bias` a value for each column.

    The result has a's type unless `out_dtype` says otherwise. For int8 it is the exact int32, or float32 if
    there is a scale, a bias or an activation.
    """
    dtype = None if out_dtype is None else name_of(out_dtype)  # a call would show in a small product
    return _cpu.matmul(a, b, bias, activation, scale, a_scales, b_scales, dtype, backend, out)


def linear(
    x: ArrayT,
    weight: Array,
    bias: Array | None = None,
    *,
    activation: Activation | None = None,
    out_dtype: DType | None = None,
    out: ArrayT | None = None,
) -> ArrayT:
    """activation(x @ weight.T + bias), like `torch.nn.functional.linear`."""
    if isinstance(weight, PackedWeights):
        raise TypeError(
            "linear: packed weights cannot be transposed; use matmul(x, pack(weight.T), bias=bias)"
        )
    return _cpu.linear(x, weight, bias, activation, name_of(out_dtype), out)


def group_matmul(
    a: Sequence[ArrayT],
    b: Sequence[Array | PackedWeights],
    *,
    bias: Sequence[Array | None] | None = None,
    activation: Activation | None = None,
    out_dtype: DType | None = None,
    out: Sequence[ArrayT | None] | None = None,
) -> list[ArrayT]:
    """The `matmul` of each a[i] and b[i], which may differ in size and type. The threads share them all.

    Each array in `out` must have contiguous rows, and overlap no other and no input.
    """
    absent = [None] * len(a)
    columns = {"b": b, "bias": absent if bias is None else bias, "out": absent if out is None else out}
    for name, column in columns.items():
        if len(column) != len(a):
            raise ValueError(f"group_matmul: a has {len(a)} arrays, but {name} has {len(column)}")
    rows = tuple(zip(a, *columns.values(), strict=True))
    return _cpu.group_matmul(rows, activation, name_of(out_dtype))


def pack(b: Array, dtype: DType | None = None) -> PackedWeights:
    """Copies a matrix into the order in which `matmul` reads its b. For a linear layer, pack `weight.T`.

    With `dtype`, it is rounded to bfloat16, or quantised to int8 with a scale for each column.
    """
    return _cpu.pack(b, name_of(dtype))


def quantize(x: ArrayT, *, out: tuple[ArrayT | None, ArrayT | None] = (None, None)) -> tuple[ArrayT, ArrayT]:
    """int8 values and a float32 scale for each row, such that x is close to values * scales[..., None].

    A row that holds an infinity or a NaN becomes zeros with a scale of NaN.
    """
    if not isinstance(out, tuple) or len(out) != 2:
        raise TypeError("quantize: out must be a tuple of the values and the scales")
    values, scales = _cpu.quantize(x, *out)
    return values, scales


def convert(x: ArrayT, dtype: DType, *, out: ArrayT | None = None) -> ArrayT:
    """A copy as float32 or bfloat16, rounded to nearest."""
    return _cpu.convert(x, name_of(dtype), out)

"""The types in the operators' signatures."""

from typing import Any, Literal, Protocol, TypeVar

import numpy as np

Activation = Literal["relu", "gelu", "gelu_tanh", "silu", "sigmoid", "tanh"]
DType = Any  # a name such as "bfloat16", or a type of NumPy, ml_dtypes or PyTorch


class Array(Protocol):
    """A NumPy array or a PyTorch tensor."""

    @property
    def shape(self) -> tuple[int, ...]: ...


ArrayT = TypeVar("ArrayT", bound=Array)


def name_of(dtype: DType | None) -> str | None:
    """The same name for a type from any library."""
    if dtype is None or isinstance(dtype, str):
        return dtype
    if type(dtype).__module__ == "torch":
        return str(dtype).removeprefix("torch.")
    return str(np.dtype(dtype))

"""NumPy arrays, made to look like the PyTorch tensors that Triton and its users' code expect."""

import copy
from typing import Any, Final, Self

import numpy as np
from numpy.typing import ArrayLike

from drywarp.api.arrays import host_array

_USER_DEFINED: Final = 2  # of `dtype.isbuiltin`


class Tensor(np.ndarray[Any, np.dtype[Any]]):
    """An array with the few methods of a tensor that launchers, heuristics and autotuning call."""

    def data_ptr(self) -> int:
        return int(np.asarray(self).ctypes.data)

    def ptr_range(self) -> int:
        """Triton's AMD backend uses buffer instructions if this is below 2 GiB."""
        span = host_array(np.asarray(self), "the array")
        return span.high - span.low if span else 0

    def stride(self, axis: int | None = None) -> int | tuple[int, ...]:
        strides = tuple(stride // self.itemsize for stride in self.strides)
        return strides if axis is None else strides[axis]

    def numel(self) -> int:
        return self.size

    def dim(self) -> int:
        return self.ndim

    def element_size(self) -> int:
        return self.itemsize

    def is_contiguous(self) -> bool:
        return self.flags.c_contiguous

    def clone(self) -> Self:
        return self.copy(order="K")

    def copy_(self, source: ArrayLike) -> Self:
        self[...] = source
        return self

    def zero_(self) -> Self:
        return self.copy_(0)


def tensor(array: ArrayLike) -> Tensor:
    """A view of the same bytes."""
    return np.asarray(array).view(Tensor)


class _TypedByName(Tensor):
    """Triton remembers the type of a pointer by the hash of its dtype, and ml_dtypes' formats share hashes."""

    @property
    def dtype(self) -> Any:
        return super().dtype.name


def for_triton(value: Any, *, to_specialize: bool) -> Any:
    """An argument as Triton can take it. Anything that is not NumPy's passes as it is."""
    if isinstance(value, np.ndarray):
        array = np.asarray(value)
        return array.view(
            _TypedByName if to_specialize and array.dtype.isbuiltin == _USER_DEFINED else Tensor
        )
    if isinstance(value, np.integer | np.floating | np.bool_):
        return value.item()
    if isinstance(value, tuple):
        items = [for_triton(item, to_specialize=to_specialize) for item in value]
        return value._make(items) if hasattr(value, "_make") else tuple(items)
    if to_specialize and hasattr(value, "block_shape") and isinstance(getattr(value, "base", None), Tensor):
        value = copy.copy(value)  # a tensor descriptor
        value.base = for_triton(value.base, to_specialize=True)
    return value

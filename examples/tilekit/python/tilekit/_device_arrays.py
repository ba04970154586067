"""Arrays in a GPU's memory: tilekit's own, and those of any library that speaks DLPack."""

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tilekit._torch_tensors import lost_gradient

try:
    from tilekit import _gpu as _gpu
except ImportError as error:
    raise ImportError(
        "tilekit.gpu needs a build with `pip install --config-settings cmake.define.TILEKIT_GPU=cuda` or hip, "
        "and that runtime's library"
    ) from error

# DLPack's numbers: the kind of device with its index, and the kind of element with its bits.
DEVICE = (2 if _gpu.backend() == "cuda" else 10, 0)
TYPES = {"float32": (2, 32), "float16": (2, 16), "int8": (0, 8), "int32": (0, 32)}


class DeviceArray:
    """A contiguous array in device memory, for programs that have no other GPU library. It starts undefined."""

    def __init__(self, shape: tuple[int, ...], dtype: str) -> None:
        if dtype not in TYPES:
            raise TypeError(f"a DeviceArray holds {', '.join(TYPES)}, not {dtype}")
        if any(size < 0 for size in shape):
            raise ValueError(f"the shape {shape} has a negative size")
        self._shape, self._dtype = tuple(shape), dtype
        self._buffer = _gpu.Buffer(math.prod(shape) * np.dtype(dtype).itemsize)

    @classmethod
    def from_numpy(cls, array: NDArray[Any]) -> "DeviceArray":
        """Copies an array to the device."""
        copy = cls(array.shape, str(array.dtype))
        copy._buffer.upload(np.ravel(array).view(np.uint8))
        return copy

    def numpy(self) -> NDArray[Any]:
        """Copies it back."""
        array = np.empty(self.shape, self.dtype)
        self._buffer.download(array.ravel().view(np.uint8))
        return array

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @property
    def dtype(self) -> str:
        return self._dtype

    def __dlpack__(self, **options: Any) -> Any:
        return self._buffer.view(self.shape, *TYPES[self.dtype], DEVICE[0]).__dlpack__(**options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return DEVICE

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype!r})"


class Argument:
    """A device array that has been checked for one operator."""

    def __init__(self, op: str, name: str, array: Any, *dtypes: str) -> None:
        self.array, self._label = array, f"{op}: {name}"
        if not hasattr(array, "__dlpack_device__"):
            raise TypeError(f"{self._label} must be a device array, not {type(array).__name__}")
        if (device := tuple(map(int, array.__dlpack_device__()))) != DEVICE:
            raise ValueError(
                f"{self._label} is not on the first {_gpu.backend()} device, but on DLPack's {device}"
            )
        if hasattr(array, "requires_grad") and (problem := lost_gradient(sys.modules["torch"], array)):
            raise ValueError(f"{self._label} {problem}")
        try:
            self.memory = _gpu.Memory.of(array, name == "out")
        except RuntimeError:
            raise ValueError(
                f"{self._label} cannot be shared through DLPack, or is a read-only out"
            ) from None
        self.shape = tuple(self.memory.shape)
        self.dtype = next((dtype for dtype in dtypes if TYPES[dtype] == self.memory.type), "")
        if not self.dtype:
            raise TypeError(f"{self._label} must be {' or '.join(dtypes)}")

    def shaped(self, shape: tuple[int, ...]) -> "Argument":
        if self.shape != shape:
            raise ValueError(f"{self._label} has shape {self.shape}, not {shape}")
        return self

    def matrix(self) -> "Argument":
        if len(self.shape) != 2:
            raise ValueError(f"{self._label} has shape {self.shape}, but must be a matrix")
        return self

    def contiguous(self) -> _gpu.Memory:
        if self._step(self.shape, self.memory.strides) != 1:
            raise ValueError(f"{self._label} must be contiguous")
        return self.memory

    def rows(self) -> _gpu.Rows:
        """The last axis as the columns of a matrix, and all others as its rows."""
        if not self.shape:
            raise ValueError(f"{self._label} needs at least one axis")
        columns, strides = self.shape[-1], self.memory.strides
        stride = self._step(self.shape[:-1], strides[:-1], default=columns)
        if stride is None or stride < columns or self._step(self.shape[-1:], strides[-1:]) != 1:
            raise ValueError(f"{self._label} must have contiguous rows that follow each other at even steps")
        return _gpu.Rows(self.memory, math.prod(self.shape[:-1]), columns, stride)

    def _step(self, shape: tuple[int, ...], strides: list[int], default: int = 1) -> int | None:
        """The one stride that walks through all of these axes, if there is one."""
        if 0 in self.shape:
            return default
        steps = {
            strides[axis] / math.prod(shape[axis + 1 :]) for axis in range(len(shape)) if shape[axis] > 1
        }
        return None if len(steps) > 1 else int(steps.pop()) if steps else default

    def result(self, op: str, out: Any, shape: tuple[int, ...], dtype: str = "float32") -> "Argument":
        """`out`, or else a new array from this one's library, or a DeviceArray if that cannot take one in."""
        if out is None:
            out = DeviceArray(shape, dtype)
            library = sys.modules.get(type(self.array).__module__.partition(".")[0])
            if from_dlpack := getattr(library, "from_dlpack", None):
                out = from_dlpack(out)
        elif hasattr(out, "requires_grad"):
            sys.modules["torch"].autograd.graph.increment_version(out)
        return Argument(op, "out", out, dtype).shaped(shape)

    def when_ready(self) -> Any:
        _gpu.synchronize()
        return self.array

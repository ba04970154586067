"""The GPU operators, for the device arrays of any library that speaks DLPack.

They run on the first device, and return when the result is ready. Nothing is copied or converted, so a layout
that a kernel cannot read is an error. All but `gemm` take float32, and may work in place unless they move or
reduce elements.
"""

from typing import Any

from tilekit._device_arrays import Argument, DeviceArray, _gpu
from tilekit._layers import FLOAT32_EPSILON
from tilekit._types import Activation

__all__ = [
    "DeviceArray",
    "activate",
    "add",
    "backend",
    "gemm",
    "layer_norm",
    "max",
    "rms_norm",
    "softmax",
    "sum",
    "transpose",
]

_ACTIVATIONS = ("relu", "sigmoid", "tanh", "silu", "gelu", "gelu_tanh")  # in the order of gpu::Activation

# For each type of input: the launch, the type of the result, and the steps of the ladder that take it.
_GEMMS = {
    "float32": (_gpu.gemm_float32, "float32", range(1, 5)),
    "float16": (_gpu.gemm_float16, "float32", range(5, 8)),
    "int8": (_gpu.gemm_int8, "int32", range(1, 8)),
}


def backend() -> str:
    """What this build runs on: 'cuda' or 'hip'."""
    return _gpu.backend()


def gemm(a: Any, b: Any, *, step: int | None = None, out: Any = None) -> Any:
    """a @ b.T, so b is laid out as the weight of a linear layer is.

    float32 and float16 give float32, and int8 gives int32. `step` picks a step of the ladder: 1 to 4 for
    float32, 5 to 7 for float16 and any for int8, by default the last.
    """
    left = Argument("gemm", "a", a, *_GEMMS)
    right = Argument("gemm", "b", b, left.dtype).matrix()
    launch, dtype, steps = _GEMMS[left.dtype]
    if step is not None and step not in steps:
        raise ValueError(f"gemm: {left.dtype} has steps {steps[0]} to {steps[-1]}, not {step}")
    if left.shape[-1:] != right.shape[-1:]:
        raise ValueError(
            f"gemm: a @ b.T needs rows of one size, but the shapes are {left.shape} and {right.shape}"
        )
    result = left.result("gemm", out, (*left.shape[:-1], right.shape[0]), dtype)
    launch(step or steps[-1], left.rows(), right.rows(), result.rows())
    return result.when_ready()


def activate(x: Any, activation: Activation, *, out: Any = None) -> Any:
    """An activation function of each element."""
    if activation not in _ACTIVATIONS:
        raise ValueError(f"unknown activation {activation!r}; there are {', '.join(_ACTIVATIONS)}")
    source, result = _elementwise("activate", x, out)
    _gpu.activate(_ACTIVATIONS.index(activation), source.contiguous(), result.contiguous())
    return result.when_ready()


def add(x: Any, y: Any, *, out: Any = None) -> Any:
    """x + y, for arrays of one shape."""
    source, result = _elementwise("add", x, out)
    _gpu.add(source.contiguous(), _parameter("add", "y", y, source.shape), result.contiguous())
    return result.when_ready()


def transpose(x: Any, *, out: Any = None) -> Any:
    """A transposed copy of a matrix."""
    source = Argument("transpose", "x", x, "float32").matrix()
    result = source.result("transpose", out, source.shape[::-1])
    _gpu.transpose(source.rows(), result.rows())
    return result.when_ready()


def sum(x: Any, *, out: Any = None) -> Any:  # noqa: A001
    """The sum of all elements, as an array with no axes."""
    source = Argument("sum", "x", x, "float32")
    result = source.result("sum", out, ())
    _gpu.sum(source.contiguous(), result.memory)
    return result.when_ready()


def max(x: Any, *, out: Any = None) -> Any:  # noqa: A001
    """The largest element, as an array with no axes. That of an empty array is -infinity."""
    source = Argument("max", "x", x, "float32")
    result = source.result("max", out, ())
    _gpu.max(source.contiguous(), result.memory)
    return result.when_ready()


def softmax(x: Any, *, out: Any = None) -> Any:
    """exp(x) / sum(exp(x)) along the last axis."""
    source, result = _elementwise("softmax", x, out)
    _gpu.softmax(source.rows(), result.rows())
    return result.when_ready()


def layer_norm(x: Any, *, weight: Any = None, bias: Any = None, eps: float = 1e-5, out: Any = None) -> Any:
    """(x - mean) / sqrt(variance + eps) * weight + bias, along the last axis."""
    source, result = _elementwise("layer_norm", x, out)
    scale = _optional("layer_norm", "weight", weight, source.shape[-1:])
    shift = _optional("layer_norm", "bias", bias, source.shape[-1:])
    _gpu.layer_norm(source.rows(), scale, shift, result.rows(), eps)
    return result.when_ready()


def rms_norm(x: Any, *, weight: Any = None, eps: float = FLOAT32_EPSILON, out: Any = None) -> Any:
    """x / sqrt(mean(x**2) + eps) * weight, along the last axis."""
    source, result = _elementwise("rms_norm", x, out)
    _gpu.rms_norm(
        source.rows(), _optional("rms_norm", "weight", weight, source.shape[-1:]), result.rows(), eps
    )
    return result.when_ready()


def _elementwise(op: str, x: Any, out: Any) -> tuple[Argument, Argument]:
    source = Argument(op, "x", x, "float32")
    return source, source.result(op, out, source.shape)


def _parameter(op: str, name: str, array: Any, shape: tuple[int, ...]) -> _gpu.Memory:
    return Argument(op, name, array, "float32").shaped(shape).contiguous()


def _optional(op: str, name: str, array: Any, shape: tuple[int, ...]) -> _gpu.Memory:
    return _gpu.Memory() if array is None else _parameter(op, name, array, shape)

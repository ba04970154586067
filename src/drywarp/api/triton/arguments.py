"""From the arguments of a Triton call to those of its machine code."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Final

import ml_dtypes
import numpy as np

from drywarp.system.errors import DrywarpError
from drywarp.system.text import counted

_FLOATS: Final = {"fp16": np.float16, "bf16": ml_dtypes.bfloat16, "fp32": np.float32, "fp64": np.float64}


def machine_arguments(kernel: str, signature: Mapping[str, Any], values: Sequence[Any]) -> dict[str, Any]:
    """By the names that findings use. Tuples and descriptors fall apart, and constants are compiled in."""
    if len(values) != len(signature):
        raise DrywarpError(
            f"{kernel} takes {counted(len(signature), 'argument')}, and got {len(values)}",
            hint=f"it takes {', '.join(signature)}",
        )
    pairs = zip(signature.items(), values, strict=True)
    return dict(part for (name, kind), value in pairs for part in _parts(name, kind, value))


def _parts(name: str, kind: Any, value: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(kind, tuple):
        for index, item in enumerate(value):
            yield from _parts(f"{name}[{index}]", kind[index], item)
    elif kind.startswith("tensordesc"):
        yield name, _array(value.base)
        flags = [value.padding == "nan"]
        if hasattr(value, "round_f32_to_tf32"):  # not in older releases
            flags.append(value.round_f32_to_tf32)
        extents = [*value.shape, *value.strides]
        yield from ((f"{name}.{index}", int(each)) for index, each in enumerate([*extents, *flags, *extents]))
    elif kind.startswith("*"):
        yield name, _array(value)
    elif kind != "constexpr":
        yield name, _FLOATS[kind](value) if kind in _FLOATS else value


def _array(value: Any) -> Any:
    from triton.runtime.jit import TensorWrapper

    if isinstance(value, TensorWrapper):  # from `triton.reinterpret`
        value = value.base
    return np.asarray(value) if isinstance(value, np.ndarray) else value

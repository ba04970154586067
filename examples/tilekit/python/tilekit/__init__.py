"""Inference operators for NumPy arrays and PyTorch tensors.

Arrays are read where they lie, and a result is of the same kind as the first argument. Nothing is converted
behind your back: a type that an operator does not take is an error. `tilekit.torch` swaps a model's linear
layers, and `tilekit.gpu` has the operators for device memory.
"""

from importlib import import_module
from types import ModuleType

from tilekit._cpu import (
    PackedWeights,
    get_isa,
    get_num_threads,
    has_backend,
    set_isa,
    set_num_threads,
    supported_isas,
)
from tilekit._layers import (
    avg_pool2d,
    batch_norm,
    layer_norm,
    max_pool2d,
    rms_norm,
    scaled_dot_product_attention,
    softmax,
)
from tilekit._matmul import convert, group_matmul, linear, matmul, pack, quantize

attention = scaled_dot_product_attention

__all__ = [
    "PackedWeights",
    "attention",
    "avg_pool2d",
    "batch_norm",
    "convert",
    "get_isa",
    "get_num_threads",
    "group_matmul",
    "has_backend",
    "layer_norm",
    "linear",
    "matmul",
    "max_pool2d",
    "pack",
    "quantize",
    "rms_norm",
    "scaled_dot_product_attention",
    "set_isa",
    "set_num_threads",
    "softmax",
    "supported_isas",
]


def __getattr__(name: str) -> ModuleType:
    """These two load on first use, since each needs something that may not be installed."""
    if name not in ("gpu", "torch"):
        raise AttributeError(f"module 'tilekit' has no attribute {name!r}")
    try:
        return import_module(f"tilekit.{name}")
    except ImportError as error:
        raise AttributeError(f"tilekit.{name} cannot be loaded: {error}") from error

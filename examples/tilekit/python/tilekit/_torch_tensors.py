"""What the extension needs to know of PyTorch. Whoever has a tensor has imported it, so this file never does."""

import sys
from functools import cache
from importlib import import_module
from typing import Any

TYPES = ("float32", "bfloat16", "int8", "int32", "bool")  # in the extension's order


@cache
def _codes() -> dict[object, int]:
    return {getattr(sys.modules["torch"], name): code for code, name in enumerate(TYPES)}


def describe(
    op: str, name: str, tensor: Any, written: bool
) -> tuple[int, int, tuple[int, ...], tuple[int, ...]]:
    """The address, type, shape and strides of a tensor whose memory can stand for it."""
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(tensor, torch.Tensor):
        raise TypeError(
            f"{op}: {name} must be a NumPy array or a PyTorch tensor, not {type(tensor).__name__}"
        )
    if problem := _obstacle(torch, tensor) or _lost_gradient(torch, tensor):
        raise ValueError(f"{op}: {name} {problem}")
    if written:  # a backward pass that needs the old values will say so
        torch.autograd.graph.increment_version(tensor)
    address = tensor.data_ptr if written else getattr(tensor, "const_data_ptr", tensor.data_ptr)
    return address(), _codes().get(tensor.dtype, -1), tensor.shape, tensor.stride()


def empty(like: Any, code: int, shape: list[int], strides: list[int]) -> Any:
    return like.new_empty_strided(shape, strides, dtype=getattr(sys.modules["torch"], TYPES[code]))


def _lost_gradient(torch: Any, tensor: Any) -> str | None:
    """Why PyTorch would go on with a wrong gradient or a wrong trace, if it would."""
    if tensor.requires_grad and torch.is_grad_enabled():
        return "requires grad, which tilekit does not compute; use torch.no_grad() or .detach()"
    forward_ad = torch.autograd.forward_ad
    if forward_ad._current_level >= 0 and forward_ad.unpack_dual(tensor).tangent is not None:
        return "has a tangent, which tilekit does not compute"
    if torch.jit.is_tracing() or _is_making_a_graph(torch):
        return "is being traced, and the trace would leave tilekit's operator out"
    return None


def _is_making_a_graph(torch: Any) -> bool:
    if not torch.utils._python_dispatch.is_in_torch_dispatch_mode():
        return False
    return import_module("torch.fx.experimental.proxy_tensor").get_proxy_mode() is not None


def _obstacle(torch: Any, tensor: Any) -> str | None:
    """Why the tensor's memory cannot stand for it, if it cannot."""
    if not tensor.is_cpu:
        return f"is on the device {tensor.device}, not on the CPU"
    if tensor.layout is not torch.strided or tensor.is_nested:
        return "is sparse or nested; tilekit takes dense tensors"
    if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        return f"is a {type(tensor).__name__}, whose memory may not hold its values"
    if tensor.is_neg():
        return "is a negated view; use .resolve_neg()"
    if tensor.untyped_storage().nbytes() == 0 and tensor.numel() > 0:
        return "has no memory"
    return None

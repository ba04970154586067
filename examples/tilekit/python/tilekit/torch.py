"""Runs the linear layers of a PyTorch model on tilekit."""

from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import is_in_torch_dispatch_mode

from tilekit import PackedWeights, matmul
from tilekit._packed_copy import PackedCopy
from tilekit._types import DType, name_of

__all__ = ["Linear", "swap_linear"]

ModuleT = TypeVar("ModuleT", bound=nn.Module)

_MOST_AXES = 8


def swap_linear(model: ModuleT, dtype: DType | None = None) -> ModuleT:
    """Turns each `nn.Linear` of the model into a `tilekit.torch.Linear`, in place, and returns the model.

    `dtype` is what the weights are packed as: float32, bfloat16 or int8, and by default their own type.
    The layers stay the same objects, with their parameters and hooks. Subclasses are left alone, since they
    may compute something else.
    """
    packed_dtype = _checked(dtype)
    for module in model.modules():
        if type(module) in (nn.Linear, Linear):
            module.__class__ = Linear
            module.packed = PackedCopy(packed_dtype)
    return model


class Linear(nn.Linear):
    """An `nn.Linear` that multiplies by a packed copy of its weight, made anew whenever the weight changes.

    What tilekit cannot run, such as float64, another device or a trace, goes to PyTorch's own product.
    """

    def __init__(self, *arguments: Any, packed_dtype: DType | None = None, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.packed = PackedCopy(_checked(packed_dtype))

    def forward(self, input: Tensor) -> Tensor:  # noqa: A002 (PyTorch's name)
        weight, bias = self.weight, self.bias
        if torch.jit.is_scripting():  # alone in its condition, it keeps TorchScript from reading on
            return nn.functional.linear(input, weight, bias)
        if not _can_run(input, weight, bias):
            return nn.functional.linear(input, weight, bias)
        packed = self.packed.of(weight)
        if torch.is_grad_enabled():
            return _Product.apply(input, weight, bias, packed)
        return matmul(input, packed, bias=bias)

    def extra_repr(self) -> str:
        return f"{super().extra_repr()}, packed_dtype={self.packed.dtype}"


class _Product(torch.autograd.Function):
    """tilekit forward, and PyTorch backward."""

    @staticmethod
    def forward(
        context: Any, x: Tensor, weight: Tensor, bias: Tensor | None, packed: PackedWeights
    ) -> Tensor:
        for_x, for_weight = context.needs_input_grad[:2]
        context.save_for_backward(x if for_weight else None, weight if for_x else None)
        context.types = packed.dtype, name_of(weight.dtype)
        return matmul(x, packed, bias=bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        packed_type, own_type = context.types
        if packed_type not in (own_type, "float32"):
            raise RuntimeError(
                f"a layer whose weight is rounded to {packed_type} has no gradient; "
                "to train, call swap_linear(model) with no dtype"
            )
        x, weight = context.saved_tensors
        rows = gradient.reshape(-1, gradient.shape[-1])
        return (
            None if weight is None else gradient @ weight,
            None if x is None else rows.T @ x.reshape(-1, x.shape[-1]),
            rows.sum(0) if context.needs_input_grad[2] else None,
            None,
        )


def _checked(dtype: DType | None) -> str | None:
    name = name_of(dtype)
    if name not in (None, "float32", "bfloat16", "int8"):
        raise ValueError(f"weights can be packed as float32, bfloat16 or int8, not as {name}")
    return name


def _can_run(x: Tensor, weight: Tensor, bias: Tensor | None) -> bool:
    return (
        not _is_transformed()
        and all(
            _is_plain(tensor) and tensor.dtype is weight.dtype
            for tensor in (weight, x, bias)
            if tensor is not None
        )
        and weight.dtype in (torch.float32, torch.bfloat16)
        and _has_usual_shapes(x, weight, bias)
    )


def _has_usual_shapes(x: Tensor, weight: Tensor, bias: Tensor | None) -> bool:
    """PyTorch has a result for some others, and for the rest the error that its users expect."""
    if weight.dim() != 2 or weight.numel() == 0 or not 1 <= x.dim() <= _MOST_AXES:
        return False
    outputs, inputs = weight.shape
    return x.size(-1) == inputs and (bias is None or bias.shape == (outputs,))


def _is_plain(tensor: Tensor) -> bool:
    return (
        type(tensor) in (Tensor, nn.Parameter)
        and tensor.is_cpu
        and tensor.layout is torch.strided
        and not (tensor.is_nested or tensor.is_neg())
    )


def _is_transformed() -> bool:
    """Whether PyTorch is recording or rewriting the operators, and so has to see its own."""
    return (
        torch.compiler.is_compiling()
        or torch.jit.is_tracing()
        or is_in_torch_dispatch_mode()
        or torch.is_autocast_enabled("cpu")
        or torch._C._are_functorch_transforms_active()
        or torch.autograd.forward_ad._current_level >= 0
    )

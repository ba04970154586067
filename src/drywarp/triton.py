"""Runs unchanged `@triton.jit` kernels on the emulator."""

from drywarp.api.triton.session import Failed, Session, emulate
from drywarp.api.triton.tensors import Tensor, tensor

__all__ = ["Failed", "Session", "Tensor", "emulate", "tensor"]

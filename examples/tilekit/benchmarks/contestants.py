"""Each library's ways to compute a case. A library is imported only by the process that measures it."""

import ctypes
import os
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np
from cases import Attention, Case, Matmul
from operands import attention_operands, matmul_operands, wrong_in_attention, wrong_in_matmul


@dataclass(frozen=True)
class Way:
    """It keeps its operands alive."""

    name: str
    call: Callable[[], Any]
    wrong: Callable[[Any], float]  # the share of wrong elements, given what the call returned


class Library(Protocol):
    about: dict[str, str]

    def ways(self, case: Case) -> Iterator[Way]: ...


class Tilekit:
    def __init__(self) -> None:
        import tilekit

        self.tilekit = tilekit
        self.about = {"kernel": tilekit.get_isa()}

    def ways(self, case: Case) -> Iterator[Way]:
        if isinstance(case, Attention):
            attend = partial(
                self.tilekit.scaled_dot_product_attention, is_causal=case.causal, enable_gqa=True
            )
            yield Way("", partial(attend, *attention_operands(case)), partial(wrong_in_attention, case))
            return
        a, b, c = matmul_operands(case)
        weights = self.tilekit.pack(b) if case.layout == "packed" else b
        options = {"out_dtype": "float32"} if case.dtype == "bfloat16" else {}
        yield matmul_way(case, partial(self.tilekit.matmul, a, weights, **options), a, b, c)


class NumPy:
    def __init__(self) -> None:
        from threadpoolctl import threadpool_info

        (blas,) = (pool for pool in threadpool_info() if pool["user_api"] == "blas")
        version = f"{np.__version__} with {blas['internal_api']} {blas['version']}"
        self.about = {"version": version, "kernel": blas.get("architecture", "")}

    def ways(self, case: Case) -> Iterator[Way]:
        if isinstance(case, Matmul) and case.dtype == "float32" and case.layout != "packed":
            a, b, c = matmul_operands(case)
            yield matmul_way(case, partial(np.matmul, a, b), a, b, c)


def matmul_way(case: Matmul, multiply: Callable[..., Any], a: Any, b: Any, c: Any) -> Way:
    """The tiny case is about the cost of an everyday call, which makes its own output."""
    return Way("", multiply if case.k <= 8 else partial(multiply, out=c), partial(wrong_in_matmul, a, b))


class OneDnn:
    def __init__(self) -> None:
        self.peer = ctypes.CDLL(os.environ["ONEDNN_PEER"])
        self.peer.prepare.restype = ctypes.c_void_p
        self.peer.dnnl_version.restype = ctypes.POINTER(ctypes.c_int)
        self.about = {"version": ".".join(map(str, self.peer.dnnl_version()[:3]))}

    def ways(self, case: Case) -> Iterator[Way]:
        if isinstance(case, Attention) or case.k <= 8:  # oneDNN has no interface for Python
            return
        signed, b, c = matmul_operands(case)
        layout = (case.layout == "transposed", case.layout == "packed")
        # oneDNN's kernels take A as unsigned. They are faster if it is so already.
        for a in (signed, signed.view(np.uint8)) if case.dtype == "int8" else (signed,):
            types = [x.dtype.name.encode() for x in (a, b, c)]
            pointers = [x.ctypes.data_as(ctypes.c_void_p) for x in (a, b, c)]
            for interface in ("primitive", "gemm"):
                handle = self.peer.prepare(
                    interface == "primitive", *types, case.m, case.n, case.k, *layout, *pointers
                )
                if handle:
                    call = partial(self.peer.run, ctypes.c_void_p(handle))
                    weakref.finalize(call, self.peer.release, ctypes.c_void_p(handle))
                    name = f"{interface}, {a.dtype.name} A" if case.dtype == "int8" else interface
                    c.fill(-1)  # so that no way passes on the result of the one before
                    yield Way(name, call, lambda _, a=a: wrong_in_matmul(a, b, c))


class PyTorch:
    def __init__(self) -> None:
        import torch

        self.torch = torch
        self.about = {"version": torch.__version__, "kernel": torch.backends.cpu.get_cpu_capability()}

    def ways(self, case: Case) -> Iterator[Way]:
        if isinstance(case, Attention):
            dtype = getattr(self.torch, case.dtype)
            q, k, v = (
                self.torch.from_numpy(x.astype(np.float32)).to(dtype) for x in attention_operands(case)
            )
            attend = self.torch.nn.functional.scaled_dot_product_attention
            call = partial(attend, q, k, v, is_causal=case.causal, enable_gqa=True)
            yield Way("", call, lambda result: wrong_in_attention(case, result.float().numpy()))


LIBRARIES: dict[str, Callable[[], Library]] = {
    "tilekit": Tilekit,
    "NumPy": NumPy,
    "oneDNN": OneDnn,
    "PyTorch": PyTorch,
}

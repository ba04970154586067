"""Needs a build with TILEKIT_GPU, and a GPU or `drywarp run`."""

import ctypes
import importlib.util

import numpy as np
import pytest
from support import assert_close, wide

if not importlib.util.find_spec("tilekit._gpu"):
    pytest.skip("tilekit was built without TILEKIT_GPU", allow_module_level=True)

from tilekit import gpu
from tilekit.gpu import DeviceArray

upload = DeviceArray.from_numpy


class Foreign:
    """Device memory that tilekit did not allocate, offered through DLPack as another library would."""

    runtime = ctypes.CDLL(importlib.util.find_spec("tilekit._gpu").origin)  # finds what the module links to
    device = {"cuda": 2, "hip": 10}[gpu.backend()]

    def __init__(self, array, view=lambda whole: whole):
        self.host, self.view, self.address = array.copy(), view, ctypes.c_void_p()
        self.call("Malloc", ctypes.byref(self.address), ctypes.c_size_t(array.nbytes))
        self.call("Memcpy", self.address, self.host.ctypes, ctypes.c_size_t(array.nbytes), 1)

    def call(self, name, *arguments):
        assert getattr(self.runtime, gpu.backend() + name)(*arguments) == 0

    def numpy(self):
        self.call("Memcpy", self.host.ctypes, self.address, ctypes.c_size_t(self.host.nbytes), 2)
        return self.host

    def __dlpack_device__(self):
        return self.device, 0

    def __dlpack__(self, **options):
        """NumPy's description of the view, with its first two fields, the address and the device, replaced."""
        capsule = self.view(self.host).__dlpack__()
        prototype = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_uint64), ctypes.py_object, ctypes.c_char_p)
        fields = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        fields[0] += self.address.value - self.host.ctypes.data
        fields[1] = self.device
        return capsule


@pytest.mark.parametrize(
    ("dtype", "steps"), [("float32", [1, 2, 3, 4]), ("float16", [5, 6, 7]), ("int8", range(1, 8))]
)
def test_gemm_runs_every_step(random, dtype, steps):
    a, b = (np.round(10 * random(*shape)).astype(dtype) for shape in ((2, 9, 21), (17, 21)))
    for step in (*steps, None):
        result = gpu.gemm(upload(a), upload(b), step=step).numpy()
        assert_close(result, wide(a) @ wide(b).T, np.int32 if dtype == "int8" else np.float32)


def test_the_other_operators(random):
    x, weight, bias = random(5, 37), random(37), random(37)
    on_device, centred, sigmoid = (
        upload(x),
        wide(x) - wide(x).mean(-1, keepdims=True),
        1 / (1 + np.exp(-wide(x))),
    )
    cases = [
        (gpu.activate(on_device, "relu"), np.maximum(x, 0)),
        (gpu.activate(on_device, "silu"), x * sigmoid),
        (gpu.activate(on_device, "tanh"), np.tanh(x)),
        (gpu.add(on_device, upload(x**2)), x + x**2),
        (gpu.transpose(on_device), x.T),
        (gpu.sum(on_device), wide(x).sum()),
        (gpu.max(on_device), x.max()),
        (gpu.softmax(on_device), np.exp(x) / np.exp(x).sum(-1, keepdims=True)),
        (gpu.softmax(upload(x[:0])), x[:0]),
        (gpu.rms_norm(on_device), x / np.sqrt((x**2).mean(-1, keepdims=True))),
        (
            gpu.layer_norm(on_device, weight=upload(weight), bias=upload(bias), eps=0.5),
            centred / np.sqrt(centred.var(-1, keepdims=True) + 0.5) * weight + bias,
        ),
    ]
    for result, expected in cases:
        assert_close(result.numpy(), expected)


def test_another_librarys_view_is_worked_on_in_place(random):
    x = random(6, 10)
    part = Foreign(x, lambda whole: whole[1::2, 2:9])
    assert gpu.softmax(part, out=part) is part
    x[1::2, 2:9] = np.exp(x[1::2, 2:9]) / np.exp(x[1::2, 2:9]).sum(-1, keepdims=True)
    assert_close(part.numpy(), x)


def test_bad_arguments_are_named(random):
    x = random(4, 6)
    on_device, square = upload(x), upload(x[:, :4])
    calls = {
        "not on the first": lambda: gpu.softmax(x),
        "must be a device array": lambda: gpu.softmax([1.0]),
        "must be float32": lambda: gpu.softmax(upload(x.astype(np.int8))),
        "contiguous rows": lambda: gpu.softmax(Foreign(x, np.transpose)),
        "even steps": lambda: gpu.softmax(Foreign(x, lambda whole: whole[::-1])),
        "must be contiguous": lambda: gpu.sum(Foreign(x, lambda whole: whole[:, :3])),
        "out has shape": lambda: gpu.softmax(on_device, out=square),
        "weight has shape": lambda: gpu.rms_norm(on_device, weight=on_device),
        "rows of one size": lambda: gpu.gemm(on_device, square),
        "steps 1 to 4": lambda: gpu.gemm(square, square, step=7),
        "overlap": lambda: gpu.transpose(square, out=square),
    }
    for words, call in calls.items():
        with pytest.raises((TypeError, ValueError), match=words):
            call()

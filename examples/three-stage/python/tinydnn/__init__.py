import ctypes
from pathlib import Path

_native = ctypes.CDLL(str(next(Path(__file__).parent.glob("_native*.so"))))
_native.tinydnn_total.restype = ctypes.c_float


def total(values):
    return _native.tinydnn_total((ctypes.c_float * len(values))(*values), len(values))

"""Reads a DLPack capsule. NumPy's own reader refuses bf16 and fp8, and a kernel needs only the bytes."""

import ctypes
from typing import Any, Final, NamedTuple

_HOST_DEVICES: Final = (1, 3, 11)  # the CPU, and pinned memory of CUDA and of ROCm
_READ_ONLY: Final = 1
_COPIED: Final = 2
_VERSION: Final = (1, 0)


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class _Versioned(ctypes.Structure):
    _fields_ = (
        ("version", ctypes.c_uint32 * 2),
        ("manager", ctypes.c_void_p),
        ("deleter", ctypes.c_void_p),
        ("flags", ctypes.c_uint64),
        ("tensor", _Tensor),
    )


_capsule_name: Final = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer: Final = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class Exported(NamedTuple):
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None  # in bytes; None if the items are in C order with no gaps
    item_size: int
    writeable: bool
    capsule: object  # left unconsumed, so it frees the tensor when it goes


def export(tensor: Any) -> Exported:
    """Raises BufferError if a kernel could not work on the tensor's own bytes."""
    if tensor.__dlpack_device__()[0] not in _HOST_DEVICES:
        raise BufferError("it is not in the CPU's memory")
    if getattr(tensor, "requires_grad", False):  # PyTorch exports only what autograd does not watch
        tensor = tensor.detach()
    try:
        capsule = tensor.__dlpack__(max_version=_VERSION)
    except TypeError:  # older than DLPack 1.0
        capsule = tensor.__dlpack__()
    name = _capsule_name(capsule)
    if name == b"dltensor_versioned":
        versioned = _Versioned.from_address(_capsule_pointer(capsule, name))
        if versioned.version[0] != _VERSION[0]:
            raise BufferError(f"it speaks DLPack {versioned.version[0]}")
        found, flags = versioned.tensor, versioned.flags
    else:
        found, flags = _Tensor.from_address(_capsule_pointer(capsule, name)), 0
    item_size, odd_bits = divmod(found.bits * found.lanes, 8)
    if odd_bits:
        raise BufferError("its items are not whole bytes")
    if flags & _COPIED:
        raise BufferError("it gives out only copies of itself")
    return Exported(
        address=(found.data or 0) + found.byte_offset,
        shape=tuple(found.shape[: found.ndim]),
        strides=tuple(step * item_size for step in found.strides[: found.ndim]) if found.strides else None,
        item_size=item_size,
        writeable=not flags & _READ_ONLY,
        capsule=capsule,
    )

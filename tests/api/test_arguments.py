"""What a launch takes as an argument, and what it refuses."""

import array
import ctypes
import mmap

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import drywarp
from tests.support.errors import refused


def copy(module, source, target, count, steps=(1, 1)):
    return module["copy_bytes"].launch(source, target, *steps, grid=1, block=count)


def text(report):
    assert report.status == "failed"
    return str(report)


class Tensor:
    """Offers nothing but DLPack, with a type that NumPy's own reader refuses."""

    def __init__(self, values, *, device=1, versioned=True):
        self.values, self.device, self.versioned = values, device, versioned

    def __dlpack_device__(self):
        return self.device, 0

    def __dlpack__(self, **options):
        if options and not self.versioned:
            raise TypeError("max_version is unknown")
        capsule = self.values.__dlpack__(**options)
        pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        name, code_at = (b"dltensor_versioned", 52) if options else (b"dltensor", 20)
        address = pointer(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, name)
        ctypes.c_uint8.from_address(address + code_at).value = 4  # kDLBfloat
        return capsule


TARGETS = {
    "bf16": lambda: np.zeros(4, ml_dtypes.bfloat16),
    "fp8": lambda: np.zeros((2, 4), ml_dtypes.float8_e4m3fnuz),
    "structs": lambda: np.zeros(2, "u1, u1, u2"),
    "no dimensions": lambda: np.zeros((), "u8"),
    "bytearray": lambda: bytearray(8),
    "memoryview": lambda: memoryview(bytearray(16))[8:],
    "array": lambda: array.array("h", [0] * 4),
    "mmap": lambda: mmap.mmap(-1, 8),
    "ctypes": ctypes.c_float * 2,
}


@pytest.mark.parametrize("make", TARGETS.values(), ids=TARGETS)
def test_any_buffer_changes_in_place_and_ends_where_it_ends(module, make):
    target = make()
    assert not copy(module, b"dry warp", target, 8).findings
    assert (target.tobytes() if isinstance(target, np.ndarray) else bytes(target)) == b"dry warp"
    assert [finding.kind for finding in copy(module, b"dry warp!", target, 9).findings] == ["out-of-bounds"]


@pytest.mark.parametrize("versioned", [True, False])
def test_a_dlpack_tensor_changes_in_place_whatever_its_type(module, versioned):
    values = np.zeros(8, "u2")
    tensor = Tensor(values[2::2], versioned=versioned)
    with pytest.raises((BufferError, RuntimeError)):
        np.from_dlpack(tensor)
    assert not copy(module, b"abc", tensor, 3, (1, 4)).findings
    assert values.tolist() == [0, 0, 97, 0, 98, 0, 99, 0]
    assert "to[6]" in text(copy(module, b"abcd", tensor, 4, (1, 4)))


def test_a_strided_view_passes_the_address_of_its_first_item(module):
    source, target = np.arange(40, dtype="u1").reshape(8, 5), np.zeros(8, "u1")
    assert not copy(module, source[::-1, 2], target, 8, (-5, 1)).findings
    assert_array_equal(target, source[::-1, 2])


def test_arrays_that_overlap_are_the_same_memory(module):
    values = np.arange(257, dtype="f4")
    assert not module["scale"].launch(values, values, 2.0, grid=2, block=128).findings
    assert_array_equal(values[:256], 2 * np.arange(256))
    report = module["scale"].launch(values[:-1], values[1:], 2.0, grid=2, block=128)
    assert {finding.kind for finding in report.findings} == {"global-race"}


def test_an_array_stays_aligned_when_a_view_of_bytes_overlaps_it(module):
    spare = np.zeros(4, "u8")
    module["store_u64"].launch(spare[1:], spare.view("u1")[5:20], grid=1, block=1)
    assert spare[1] % 8 == 5


@pytest.mark.parametrize("wrap", [np.asarray, Tensor, memoryview])
def test_a_read_only_array_is_never_written(module, wrap):
    frozen = np.frombuffer(bytes(8), "u2")
    assert "to[0]" in text(copy(module, b"abc", wrap(frozen), 3))
    assert not frozen.any()


def test_an_empty_array_and_none_have_no_bytes(module):
    assert "from[0]" in text(copy(module, np.zeros(0), bytearray(1), 1))
    assert [finding.kind for finding in copy(module, None, bytearray(1), 1).findings] == ["out-of-bounds"]


VALUES = {
    "negative": (-2, 2**64 - 2),
    "unsigned": (2**64 - 1, 2**64 - 1),
    "bool": (True, 1),
    "float": (1.0, 0x3FF0_0000_0000_0000),
    "none": (None, 0),
    "scalar": (np.int64(-1), 2**64 - 1),
    "struct": (np.array((1, 2), "u4, u4")[()], 2 << 32 | 1),
    "struct with no dimensions": (np.array((1, 2), "u4, u4"), 2 << 32 | 1),
    "ctypes": (ctypes.c_uint64(9), 9),
}


@pytest.mark.parametrize(("value", "bits"), VALUES.values(), ids=VALUES)
def test_a_value_passes_as_its_bytes(module, value, bits):
    out = np.ones(1, "u8")
    module["store_u64"].launch(out, value, grid=1, block=1)
    assert out[0] == bits


def test_arguments_go_by_name_or_place_and_the_rest_are_zero(module):
    target = bytearray(3)
    module["copy_bytes"].launch(b"x", to=target, arg3=2, grid=1, block=2)
    assert target == b"x\0x"


X = np.zeros(4, "f4")
MISTAKES = {
    "too few": (
        (X, X),
        {},
        r"takes 3 arguments, and got 2.*x \(8 bytes\), y \(8 bytes\), factor \(4 bytes\)",
    ),
    "too many": ((X, X, 1.0, 1), {}, "takes 3 arguments, and got 4"),
    "wide scalar": ((X, X, np.float64(1)), {}, "factor of scale has 4 bytes, and got float64 of 8"),
    "narrow scalar": ((np.int32(0), X, 1.0), {}, "x of scale has 8 bytes, and got int32 of 4"),
    "array for a value": ((X, X, X), {}, "factor of scale has 4 bytes, and got a pointer"),
    "none for a value": ((X, X, None), {}, "factor of scale has 4 bytes, and got a pointer"),
    "large integer": ((X, X, 2**32), {}, "cannot hold 4294967296"),
    "small integer": ((X, X, -(2**31) - 1), {}, "cannot hold -2147483649"),
    "large float": ((X, X, 1e39), {}, r"cannot hold 1e\+39"),
    "list": (([1.0], X, 1.0), {}, "x of scale got a list"),
    "text": (("x.npy", X, 1.0), {}, "x of scale got a str"),
    "NumPy text": ((np.str_("ab"), X, 1.0), {}, "x of scale got a str"),
    "objects": ((X.astype(object), X, 1.0), {}, "x holds Python objects"),
    "big-endian": ((X.astype(">f4"), X, 1.0), {}, "x is big-endian"),
    "on a GPU": ((Tensor(X, device=10), X, 1.0), {}, "not in the CPU's memory"),
    "not local": ((X, X, drywarp.Shared(4)), {}, "not a `local` pointer"),
    "misspelt": ((X, X), {"factr": 1.0}, 'no argument "factr".*did you mean "factor"'),
    "twice": ((X, X), {"y": X}, "got y twice"),
    "no threads": ((X, X, 1.0), {"threads": 0}, "threads is 0"),
    "fractional shared": ((X, X, 1.0), {"shared": 1.5}, "shared is 1.5"),
}


@pytest.mark.parametrize(("values", "named", "pattern"), MISTAKES.values(), ids=MISTAKES)
def test_a_wrong_argument_is_named(module, values, named, pattern):
    with refused(pattern):
        module["scale"].launch(*values, **named, grid=1, block=4)


def test_a_pointer_inside_a_struct_lasts_until_it_is_released(module):
    items, total = np.arange(10, dtype="i4"), np.zeros(1, "i4")
    layout = np.dtype([("items", "u8"), ("count", "i4")], align=True)

    def add(count):
        return module["sum_slice"].launch(np.array((address, count), layout), total, grid=1, block=1)

    address = 0
    add(0)  # the module takes its place first, so the array's address is the next to be given out
    address = module.pointer(items, "items")
    assert not add(10).findings
    assert total[0] == 45
    assert "items[10]" in text(add(11))
    module.release(items)
    assert "the released items[0]" in text(add(1))


def test_a_table_can_point_to_thousands_of_arrays(module):
    arrays = [np.array([n], "i4") for n in range(3000)]
    table, out = np.array(list(map(module.pointer, arrays)), "u8"), np.zeros(3000, "i4")
    assert not module["gather"].launch(table, out, grid=30, block=100).findings
    assert_array_equal(out, np.arange(3000))


def test_an_array_has_one_address_however_it_is_passed(module):
    values, out = np.zeros(8, "u8"), np.zeros(1, "u8")
    address = module.pointer(values[:6])
    module["store_u64"].launch(out, values[2:4], grid=1, block=1)
    assert out[0] == address + 16 == module.pointer(values[2:3])
    with refused("reaches past it"):
        module["store_u64"].launch(out, values, grid=1, block=1)

"""A kernel is called as on a GPU, and Triton is left as it was found."""

import subprocess
import sys
from collections import namedtuple

import ml_dtypes
import numpy as np
import pytest
import triton
import triton.language as tl
from numpy.testing import assert_array_equal
from triton.tools.tensor_descriptor import TensorDescriptor

from drywarp import DrywarpError
from drywarp.triton import Failed, emulate, tensor
from tests.support.triton_kernels import add


@triton.jit
def affine(x, out, stride, factor, shift: tl.float64, extra, negate, BLOCK: tl.constexpr = 64):
    offsets = tl.arange(0, BLOCK)
    values = tl.load(x + offsets * stride).to(tl.float64) * factor + shift
    if extra is not None:
        values += tl.load(extra[0] + offsets) * extra[1]
    tl.store(out + offsets, tl.where(negate, -values, values))


@triton.jit
def increment(x, count, BLOCK: tl.constexpr, WHOLE: tl.constexpr):
    tl.static_assert(BLOCK > 32)
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = None if WHOLE else offsets < count
    tl.store(x + offsets, tl.load(x + offsets, inside) + 1, inside)


@triton.jit
def copy_tile(source, target):
    target.store([0, 16], source.load([8, 16]))


@triton.jit
def gather(table, out):
    row = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.int32))
    tl.store(out + tl.program_id(0), tl.load(row))


@triton.jit
def ignore(arrays, descriptor):
    pass


def tuned(is_whole, **options):
    configs = [triton.Config({"BLOCK": size}, num_warps=1) for size in (32, 64, 256)]
    return triton.autotune(configs, key=["count"], **options)(
        triton.heuristics({"WHOLE": is_whole})(increment)
    )


def blocks(meta):
    return (triton.cdiv(meta["count"], meta["BLOCK"]),)


def test_arguments_are_specialised_as_on_a_gpu():
    x, out = np.arange(256).astype(ml_dtypes.bfloat16), np.zeros(64)
    extra = namedtuple("Extra", ["values", "factor"])(np.ones(64, np.int8), 2**40)
    with emulate():
        plain = affine[(1,)](x, out, 1, 0.5, 3, None, False)
        assert_array_equal(out, np.arange(64) * 0.5 + 3)
        strided = affine[1, 1](
            x[1:], out=out, stride=np.int64(3), factor=2, shift=0.25, extra=extra, negate=True, num_warps=1
        )
        assert_array_equal(out, -(np.arange(1, 193, 3) * 2 + 0.25 + 2**40))
    assert plain.src.signature["stride"] == "constexpr"
    assert "buffer_load" in plain.asm["amdgcn"]
    assert ["tt.divisibility", 16] in plain.src.attrs[(0,)]
    assert ["tt.divisibility", 16] not in strided.src.attrs[(0,)]


def test_every_small_float_keeps_its_own_type():
    names = ("float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz")
    arrays = [np.zeros((16, 32), getattr(ml_dtypes, name)) for name in names]
    descriptors = [TensorDescriptor.from_tensor(tensor(each), [16, 16]) for each in arrays]
    with emulate():
        for array, descriptor, kind in zip(arrays, descriptors, ("e4nv", "e4b8", "e5", "e5b16"), strict=True):
            compiled = ignore[(1,)]((array,), descriptor)
            assert compiled.src.signature["arrays"] == (f"*fp8{kind}",)
            assert compiled.src.signature["descriptor"].startswith(f"tensordesc<fp8{kind}[")


def test_each_architecture_gets_its_own_code():
    x = np.ones(3001, np.float32)
    for arch in ("gfx942", "gfx950", "gfx942"):
        with emulate(arch):
            assert triton.runtime.driver.active.get_current_target().arch == arch
            assert f"{arch}" in add[(3,)](x, x, x, len(x), BLOCK=1024).asm["amdgcn"]
    assert_array_equal(x, 8)


def test_a_kernel_compiled_ahead_can_be_launched():
    x = np.ones(3001, np.float32)
    with emulate():
        compiled = add.warmup(x, x, x, len(x), BLOCK=1024, grid=(1,))
        compiled._init_handles()
        assert 0 < compiled.n_regs < 64
        compiled[(3, 1, 1)](x, x, x, len(x), 1024)
    assert_array_equal(x, 2)


def test_descriptors_and_reinterpreted_arrays():
    source, target = np.arange(16 * 32, dtype=np.float32).reshape(16, 32), np.zeros((16, 32), np.float32)
    bits = np.ones(3001, np.float32).view(np.int32)
    with emulate():
        copy_tile[(1,)](*(TensorDescriptor.from_tensor(tensor(each), [16, 16]) for each in (source, target)))
        add[(3,)](*[triton.reinterpret(tensor(bits), tl.float32)] * 3, len(bits), BLOCK=1024)
    assert_array_equal(target, np.pad(source[8:, 16:], [(0, 8), (16, 0)]))
    assert_array_equal(bits.view(np.float32), 2)


def test_a_table_of_pointers():
    rows, out = [np.full(4, value, np.int32) for value in (7, 9)], np.zeros(2, np.int32)
    with emulate() as session:
        gather[(2,)](np.array([session.pointer(row) for row in rows]), out)
    assert out.tolist() == [7, 9]


@pytest.mark.parametrize(("autotune", "launches"), [("all", 4), ("first", 2)])
def test_tuning_leaves_the_effect_of_one_launch(autotune, launches):
    kernel, x = (
        tuned(lambda given: given["x"].numel() % given["BLOCK"] == 0, restore_value=["x"]),
        np.zeros(320, np.int32),
    )
    with emulate(autotune=autotune) as session:
        kernel[blocks](x, len(x))
        assert_array_equal(x, 1)
        kernel[blocks](x, len(x))
    assert_array_equal(x, 2)
    assert (len(session.reports), kernel.best_config.kwargs) == (launches, {"BLOCK": 64})
    assert not kernel.cache


def test_a_fault_in_any_configuration_is_found():
    kernel, x = tuned(lambda given: given["count"] % 64 == 0), np.zeros(320, np.int32)
    with pytest.raises(Failed, match="BLOCK=256, WHOLE=True"), emulate():
        kernel[blocks](x, len(x))
    assert_array_equal(x, 0)


def test_triton_is_left_as_it_was():
    owners = (
        triton.runtime.driver,
        triton.JITFunction,
        triton.runtime.Autotuner,
        triton.compiler.CompiledKernel,
    )
    before = [dict(vars(owner)) for owner in owners]
    with pytest.raises(ZeroDivisionError), emulate(), emulate("gfx950"):
        add[lambda _: (1 // 0,)](*[np.ones(3001, np.float32)] * 3, 3001, BLOCK=1024)
    assert [dict(vars(owner)) for owner in owners] == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"arch": "gfx1100"}, "cannot be emulated for gfx1100"),
        ({"arch": "mi300"}, "not a GPU architecture"),
        ({"autotune": "best"}, "autotune is 'best'"),
        ({"threads": 0}, "threads is 0"),
        ({}, "x is an array of complex64"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(DrywarpError, match=message), emulate(**options):
        add[(1,)](*[np.ones(4, np.complex64)] * 3, 4, BLOCK=4)


def test_a_missing_triton_is_named():
    program = "import sys, drywarp; sys.modules['triton'] = None; drywarp.triton.emulate().__enter__()"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=False)
    assert done.stderr.endswith("MissingToolError: Triton is not installed\n")


def test_the_fixture_judges_each_test_on_each_architecture(tmp_path):
    (tmp_path / "test_add.py").write_text("""
import numpy as np, pytest
from tests.support.triton_kernels import add

@pytest.mark.parametrize("size", [3001, 3000])
def test_add(drywarp_triton, size):
    x = np.ones(size, np.float32)
    add[(3,)](x, x, x, 3001, BLOCK=1024)
    assert (x == 2).all()
""")
    command = [sys.executable, "-m", "pytest", "--drywarp-arch=gfx942,gfx950", "-rA", tmp_path]
    output = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    assert "2 failed, 2 passed" in output
    assert "error[out-of-bounds]" in output
    assert "triton_kernels.py:" in output

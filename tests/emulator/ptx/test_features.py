"""What nvcc makes of CUDA's own constructs gives the values that NumPy works out, and no finding."""

import re

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import drywarp
from drywarp.emulator.backend import LaunchError
from tests.emulator.ptx.compiled import LEVELS, SOURCES, module, ptx_file

X = np.random.default_rng(7).integers(-(1 << 20), 1 << 20, 64, np.int32)
THREAD = np.arange(64)
LANE = THREAD % 32
PRODUCTS = re.findall(r"^PRODUCT\((.*)\)", (SOURCES / "features.cu").read_text(), re.MULTILINE)
TYPES = {"half": "f2", "float": "f4", "double": "f8", "int": "i4", "signed char": "i1"}
TYPES["__nv_bfloat16"] = ml_dtypes.bfloat16

pytestmark = pytest.mark.parametrize("level", LEVELS)


def given(level, name, rows, data=X, **options):
    out = np.zeros((rows, 64), np.int32)
    report = module("features", level)[name].launch(data, out, grid=1, block=64, **options)
    assert not report.findings, str(report)
    return out


def check(level, name, *rows, **options):
    expected = np.array([np.broadcast_to(row, 64) for row in rows], np.int64).astype(np.int32)
    assert_array_equal(given(level, name, len(rows), **options), expected)


def over(width, function, values):
    """Each thread gets the result for its own run of threads."""
    return np.repeat([function(each) for each in values.reshape(-1, width)], width)


def ballot(votes, width=32):
    return over(width, np.sum, votes.astype(np.int64) << LANE)


def test_shuffles(level):
    def moved(step, width):
        return X[np.where((THREAD + step) // width == THREAD // width, THREAD + step, THREAD)]

    indexed = X[THREAD - LANE + 5], X[THREAD // 8 * 8 + X % 8]
    flipped = X[THREAD ^ 9], X[THREAD & ~8]  # a lane can read an earlier group, but not a later one
    check(level, "shuffles", *indexed, moved(-3, 32), moved(-1, 4), moved(5, 32), moved(2, 16), *flipped)


def test_votes_and_matches(level):
    def matches(keys):
        return [ballot(keys == keys[thread])[thread] for thread in THREAD]

    low = LANE < 16
    ballots = ballot(X > 0), ballot(X <= 0, 16)
    check(level, "votes", *ballots, low, ~low, low, matches(X & 3), matches(X & 1), low * 0xFFFF, low)


def test_reductions_over_a_warp_and_over_a_block(level):
    ordered = [over(32, each, X) for each in (np.sum, np.min, np.max)] + [over(32, np.min, X.view("u4"))]
    operations = {np.bitwise_xor: X, np.bitwise_or: X & 0x1111, np.bitwise_and: X | 0x1111}
    bitwise = [over(32, operation.reduce, values) for operation, values in operations.items()]
    check(level, "reductions", *ordered, *bitwise, (X > 0).sum(), 0, 1, 1)


def test_lanes_meet_again_after_each_construct(level):
    def total(thread):
        own, lane, result = int(X[thread]), thread % 32, 0
        for i in (i for i in range(own & 7) if not X[i] >> lane & 1):
            if np.fmod(own, 5) == i:
                break
            result += int(X[i])
        for i in (i for i in range(4) if not X[i] >> lane & 1):
            result = [result ^ int(X[1]), (result + int(X[2])) * 3, result * 3, result][own >> i & 3]
        return result

    check(level, "reconvergence", list(map(total, range(64))), -1, LANE % 2 * 0xAAAAAAAA)


def test_cooperative_groups(level):
    x = X[::-1]
    check(level, "tiles", over(8, np.max, x), x[THREAD | 7], over(32, np.sum, x * (x & 1)) * (x & 1))


def test_a_tile_of_two_warps(level):
    out = np.zeros(128, np.int32)
    report = module("features", level)["wide_tiles"].launch(np.append(X, -X), out, grid=1, block=128)
    assert not report.findings, str(report)
    assert_array_equal(out, np.repeat([X.sum(), -X.sum()], 64))


def test_a_whole_grid_synchronises(level):
    out = np.zeros(64, np.int32)
    report = module("features", level)["grid_sync"].launch(X, out, grid=4, block=16)
    assert not report.findings, str(report)
    assert_array_equal(out, np.roll(X, -60))


def test_a_copy_fills_up_with_zeros(level):
    copied = X.view("u1").reshape(16, 16)[THREAD // 4] * (np.arange(16) < THREAD[:, None] % 17)
    check(level, "zero_filled_copies", *copied.view("i4").T)


def test_the_barrier_of_libcudacxx(level):
    check(level, "library_barrier", sum(np.roll(X, -shift) for shift in range(3))[::-1])


def test_atomics(level):
    (out,) = given(level, "atomics", 1)
    assert list(out[:4]) == [X.min(), X.view("u4").max().view("i4"), 100 - 64, 64 % 10]
    assert (out.view("i8")[2], out.view("f4")[6]) == (X.sum(), (X & 255).sum())
    assert [*out.view("f2")[14:16], *out.view(ml_dtypes.bfloat16)[16:18]] == [32, 32, 64, 128]
    assert (out[9], *out.view("i2")[20:22]) == (np.bitwise_xor.reduce(X), 0, 64)


def test_variables_in_every_space(level):
    squares = np.array([[0, 1, 0], [4, 9, 16]])[THREAD % 2, THREAD % 3]
    offsets = np.tile([-1, 2, -3, 4], 16)
    check(level, "variables", squares, 14, offsets, 64 - THREAD, 1 << THREAD % 4, shared=256)


def test_the_host_reads_and_writes_variables(level):
    own = drywarp.load(ptx_file("features", level))
    own.variable("OFFSETS", np.int16)[:] = 77
    out = np.zeros((5, 64), np.int32)
    own["variables"].launch(X, out, grid=1, block=64, shared=256)
    assert set(out[2]) == {77}
    assert own.variable("launches", np.int32) == 11


def test_virtual_calls_and_recursion_on_the_heap(level):
    check(level, "heap_objects", np.cumsum([0, *X[:4] * (1 + X[:4] % 2)])[THREAD % 5])


def test_a_function_reads_a_parameter_of_its_kernel(level):
    table = np.array((5, [3, -1, 4, -1, 5, 9]), [("size", "i4"), ("entries", "i2", 6)])
    check(level, "grid_constant", table["entries"][THREAD % 5], data=table)
    with pytest.raises(LaunchError, match="at most 64 threads"):
        module("features", level)["grid_constant"].launch(table, None, grid=1, block=65)


def test_printf_prints_once_and_in_order(level, capsys):
    out = np.zeros(2, np.int32)
    module("features", level)["printing"].launch(np.int32([5]), out, grid=2, block=64)
    lines = [f"lane {thread} of {block}: 1.25 {1 << 40}" for block in "ab" for thread in (1, 33)]
    assert capsys.readouterr().out.splitlines() == lines
    assert list(out) == [5, 5]


def test_a_failed_assertion_is_a_trap_with_its_text(level):
    kernel = module("features", level)["asserting"]
    assert not kernel.launch(np.int32([64]), None, grid=1, block=64).findings
    (finding,) = kernel.launch(np.int32([33]), None, grid=1, block=64).findings
    assert finding.kind == "trap"
    assert "block: [0,0,0], thread: [33,0,0] Assertion `" in finding.details[-1].text
    assert finding.details[-1].text.endswith("!= in[0]` failed.")


@pytest.mark.parametrize("product", PRODUCTS, ids=lambda text: text.partition(",")[0])
def test_wmma_multiplies(level, product):
    name, m, n, k, _, held, total, *orders = product.split(", ")
    random = np.random.default_rng(3)
    stored = [random.integers(-4, 5, (48, 48)).astype(TYPES[kind]) for kind in (held, held, total)]
    a, b, c = (each if order == "row" else each.T for each, order in zip(stored, orders, strict=True))
    expected = c.astype(float)
    expected[: int(m), : int(n)] += a[: int(m), : int(k)].astype(float) @ b[: int(k), : int(n)].astype(float)
    report = module("features", level)[name].launch(*stored, grid=1, block=32)
    assert not report.findings, str(report)
    assert_array_equal(c, expected)

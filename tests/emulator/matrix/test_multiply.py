"""Every matrix opcode that LLVM knows, called directly and compared with NumPy."""

import ctypes
import functools
import itertools
import struct
import subprocess

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from drywarp.emulator.amdgpu.matrix.lower import lower
from drywarp.emulator.amdgpu.matrix.opcodes import OPCODES
from drywarp.emulator.amdgpu.registers import DEFAULT_MODE, DONE, EMULATED_ARCHS, REFUSED, RegisterFile
from drywarp.emulator.native.handlers import addresses
from drywarp.isa.instruction import UnknownInstructionError, parse_instruction
from tests.emulator.matrix.reference import Shape, bits_of, multiply, pack
from tests.support.sweeps import sample
from tests.support.tools import tool

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy's, for NaNs and overflows

FP16_OVFL = 1 << 23
ALL = [(arch, mnemonic) for arch in EMULATED_ARCHS for mnemonic in OPCODES[arch]]
INDEX_ROW, SCALE_ROWS = 100, (101, 102)


def llvm_mc(arch, text, *options):
    command = [tool("llvm-mc-22"), "-triple=amdgcn", f"-mcpu={arch}", *options]
    done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    return [line.strip() for line in done.stdout.splitlines()]


def named(row, count=1):
    file, first = "va"[row // 256], row % 256
    return f"{file}{first}" if count == 1 else f"{file}[{first}:{first + count - 1}]"


def small(rng, dtype, items):
    """Whole numbers, so that no sum is rounded."""
    return rng.integers(-4, 5, (64, items)).astype(np.float32).astype(dtype)


def any_bits(rng, dtype, items):
    patterns = rng.integers(0, 1 << bits_of(dtype), (64, items), dtype=f"u{dtype.itemsize}")
    return patterns.view(dtype)


def finite(rng, dtype, items):
    """Every bit counts, but no product leaves the range of f32."""
    if dtype.kind != "i" and (dtype.itemsize > 2 or dtype == ml_dtypes.bfloat16):
        return rng.standard_normal((64, items)).astype(dtype)
    values = any_bits(rng, dtype, items)
    values[~np.isfinite(values.astype(np.float32))] = 0
    return values


def edges(rng, dtype, items):
    """A few edge values among ordinary ones, so that most results stay finite."""
    if dtype.kind == "i":
        return rng.choice(np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, -1], dtype), (64, items))
    values, limits = small(rng, dtype, items), ml_dtypes.finfo(dtype)
    for special in (np.nan, np.inf, -np.inf, -0.0, limits.smallest_subnormal):
        values[rng.integers(64), rng.integers(items)] = np.array(special).astype(dtype)
    return values


class Case:
    """One instruction with its inputs, which a test may change before it runs."""

    def __init__(
        self, arch, mnemonic, fill=small, *, rows=(256, 8, 330, 288), scale_bytes=(0, 0), **modifiers
    ):
        self.arch, self.mnemonic, self.rows, self.modifiers = arch, mnemonic, rows, modifiers
        self.shape = shape = Shape(mnemonic, arch, modifiers.get("cbsz", 0), modifiers.get("blgp", 0))
        rng = np.random.default_rng(list(mnemonic.encode()))
        self.a, self.b = fill(rng, shape.a, shape.a_items), fill(rng, shape.b, shape.b_items)
        self.c = fill(rng, shape.result, shape.result_items)
        pairs = rng.choice([low + 4 * high for low, high in itertools.combinations(range(4), 2)], (64, 8))
        self.index = (pairs << 4 * np.arange(8)).sum(axis=1).astype(np.uint32)
        self.scales, self.scale_bytes = rng.integers(126, 129, (2, 64, 4), np.uint8), scale_bytes
        self.constant, self.mode = None, DEFAULT_MODE

    def text(self):
        sizes = [len(pack(each)) for each in (self.c, self.a, self.b, self.c)]
        operands = list(map(named, self.rows, sizes))
        operands[3] = named(INDEX_ROW) if self.shape.sparse else self.constant or operands[3]
        modifiers = dict(self.modifiers)
        if self.shape.scaled:
            operands += map(named, SCALE_ROWS)
            high, low = np.divmod([*self.scale_bytes, 0], 2)
            modifiers = {"op_sel": low.tolist(), "op_sel_hi": high.tolist(), **modifiers}
        suffix = "".join(f" {name}:{str(value).replace(' ', '')}" for name, value in modifiers.items())
        return f"{self.mnemonic} {', '.join(operands)}{suffix}"

    def run(self, status=DONE):
        """D, as [lane, item]. EXEC is zero throughout, which must not matter."""
        file = RegisterFile()
        file.mode = self.mode
        vectors = np.ctypeslib.as_array(
            (ctypes.c_uint32 * (512 * 64)).from_address(file.vectors.address)
        ).reshape(512, 64)
        vectors[:] = 0xDEADBEEF
        d, a, b, c = self.rows
        inputs = {a: pack(self.a), b: pack(self.b), d if self.shape.sparse else c: pack(self.c)}
        for row, registers in inputs.items():
            if not (self.constant and row == c):
                vectors[row : row + len(registers)] = registers
        vectors[INDEX_ROW], vectors[list(SCALE_ROWS)] = self.index, self.scales.view(np.uint32)[..., 0]
        before = vectors.copy()

        call = lower(parse_instruction(self.text()), self.arch)
        prototype = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p)
        handler = prototype(addresses([call.handler])[call.handler])
        assert handler(file.address, (ctypes.c_int64 * 8)(*call.operands)) == status
        written = slice(d, d + len(pack(self.c)))
        assert_array_equal(np.delete(vectors, written, axis=0), np.delete(before, written, axis=0))
        return vectors[written].T.copy().view(self.shape.result)

    def expected(self):
        scales = [scale[:, byte].copy() for scale, byte in zip(self.scales, self.scale_bytes, strict=True)]
        return multiply(self.shape, self.a, self.b, self.c, index=self.index, scales=scales, **self.modifiers)

    def check(self, *, exact=True):
        actual, (total, magnitude) = self.run(), self.expected()
        if actual.dtype.kind == "i":
            assert_array_equal(actual, total.astype(np.int64).astype(np.int32))
        elif exact:
            assert_array_equal(actual, total.astype(actual.dtype))
        else:
            is_finite, limits = np.isfinite(total), np.finfo(actual.dtype)
            assert is_finite.any()
            assert_array_equal(actual[~is_finite], total[~is_finite])
            assert (abs(actual - total) <= 8 * limits.eps * magnitude + limits.smallest_subnormal)[
                is_finite
            ].all()


@pytest.mark.parametrize("arch", EMULATED_ARCHS)
def test_the_table_has_exactly_the_opcodes_and_operands_of_llvm(arch):
    sources = 0x140 | 0x160 << 9 | 0x180 << 18
    plain = [struct.pack("<II", 0xD3800000 | opcode << 16, sources) for opcode in range(0x2D, 0x80)]
    scaled = [
        struct.pack("<4I", 0xD3AC0000, 0x20301, 0xD3800800 | opcode << 16, sources) for opcode in (0x2D, 0x2E)
    ]
    listing = llvm_mc(
        arch, "\n".join(f"[{','.join(map(hex, each))}]" for each in plain + scaled), "-disassemble"
    )
    known = [parse_instruction(line) for line in listing if "mfma" in line]
    assert {each.mnemonic for each in known} == set(OPCODES[arch])
    assert {lower(each, arch).operands[:4] for each in known} == {(0, 64, 96, 128)}


@pytest.mark.parametrize(("arch", "mnemonic"), sample(ALL, 4))
def test_every_opcode_agrees_with_numpy(arch, mnemonic):
    Case(arch, mnemonic).check()
    Case(arch, mnemonic, finite, rows=(32, 504, 0, 64)).check(exact=False)
    Case(arch, mnemonic, edges).check(exact=False)


@pytest.mark.parametrize("mnemonic", [name for name in OPCODES["gfx950"] if name.endswith("f8f6f4")])
def test_mixed_formats(mnemonic):
    everything = mnemonic == "v_mfma_scale_f32_16x16x128_f8f6f4"
    pairs = itertools.product(range(5), repeat=2) if everything else [(n, (n + 3) % 5) for n in range(5)]
    for cbsz, blgp in sample(pairs, 3):
        variant = functools.partial(
            Case, "gfx950", mnemonic, cbsz=cbsz, blgp=blgp, scale_bytes=(cbsz % 4, blgp % 4)
        )
        variant().check()
        variant(finite).check(exact=False)


def test_scales_reach_beyond_the_range_of_f32():
    case = Case("gfx950", "v_mfma_scale_f32_32x32x64_f8f6f4")
    case.scales[0], case.scales[1] = 254, 0
    case.scales[0, 5], case.scales[1, 40], case.scales[1, [9, 41]] = 255, 255, 254
    case.a[:] = abs(case.a)
    case.check()
    assert np.isnan(case.run()).sum() == 63
    assert np.isinf(case.run()).any()


@pytest.mark.parametrize(
    ("mnemonic", "cbsz", "abid", "blgp"),
    [
        *(("v_mfma_f32_16x16x1_4b_f32", blgp % 3, blgp % (1 << blgp % 3), blgp) for blgp in range(8)),
        ("v_mfma_f32_32x32x4_2b_bf16", 1, 1, 2),
        ("v_mfma_f32_4x4x4_16b_f16", 4, 11, 0),
        ("v_mfma_i32_4x4x4_16b_i8", 3, 5, 3),
        ("v_mfma_f32_16x16x16_f16", 0, 0, 3),
    ],
)
def test_broadcasts(mnemonic, cbsz, abid, blgp):
    Case("gfx942", mnemonic, cbsz=cbsz, abid=abid, blgp=blgp).check()


@pytest.mark.parametrize("neg", [[1, 0, 0], [0, 1, 1], [1, 1, 0]])
@pytest.mark.parametrize("mnemonic", ["v_mfma_f64_16x16x4_f64", "v_mfma_f64_4x4x4_4b_f64"])
def test_negations(mnemonic, neg):
    Case("gfx942", mnemonic, cbsz=1, abid=1, neg=neg).check()


@pytest.mark.parametrize(
    "mnemonic", ["16x16x32_f16", "32x32x32_bf16", "16x16x64_fp8_bf8", "32x32x64_bf8_fp8"]
)
def test_abid_picks_a_set_of_indices(mnemonic):
    for cbsz, abid in itertools.product((0, 1, 4), range(6)):
        Case("gfx950", f"v_smfmac_f32_{mnemonic}", cbsz=cbsz, abid=abid).check()


@pytest.mark.parametrize(
    ("mnemonic", "constant", "value"),
    [
        ("v_mfma_f32_32x32x8_f16", "0", 0),
        ("v_mfma_f32_32x32x8_f16", "-4.0", -4),
        ("v_mfma_f32_16x16x4_f32", "0.15915494", 0.5 / np.pi),
        ("v_mfma_f32_16x16x4_f32", "3", 3 * 2.0**-149),
        ("v_mfma_i32_16x16x32_i8", "-16", -16),
        ("v_mfma_i32_16x16x32_i8", "1.0", 0x3F800000),
        ("v_mfma_f64_16x16x4_f64", "-0.5", -0.5),
        ("v_mfma_f64_16x16x4_f64", "-1", np.nan),
        ("v_mfma_f64_4x4x4_4b_f64", "0.15915494309189532", 0.15915494309189532),
        ("v_mfma_scale_f32_16x16x128_f8f6f4", "2.0", 2),
    ],
)
def test_a_constant_fills_c(mnemonic, constant, value):
    case = Case("gfx950", mnemonic)
    case.constant, case.c[:] = constant, value
    if constant.startswith(("0.159", "3")):  # sums of these would be rounded
        case.a[:] = 0
    case.check()


@pytest.mark.parametrize("rows", [(8, 8, 10, 20), (20, 8, 10, 20), (22, 8, 10, 20), (18, 8, 10, 20)])
def test_d_may_overlap_its_inputs(rows):
    Case("gfx942", "v_mfma_f32_16x16x16_f16", rows=rows).check()


@pytest.mark.parametrize(
    ("arch", "mnemonic", "flushes"),
    [
        ("gfx942", "v_mfma_f32_16x16x4_f32", True),
        ("gfx942", "v_mfma_f32_16x16x16_f16", False),
        ("gfx942", "v_mfma_f32_16x16x16_bf16", False),
        ("gfx942", "v_mfma_f64_16x16x4_f64", False),
        ("gfx942", "v_mfma_f32_16x16x32_fp8_bf8", False),
    ],
)
def test_only_f32_inputs_heed_the_denormal_mode(arch, mnemonic, flushes):
    case = Case(arch, mnemonic)
    case.a[:], case.b[:] = ml_dtypes.finfo(case.shape.a).smallest_subnormal, 1
    case.c[:] = np.finfo(case.shape.result).smallest_subnormal
    case.check()
    kept, case.mode = case.run(), 0
    assert_array_equal(case.run(), case.c if flushes else kept)


def test_f32_products_are_fused():
    case = Case("gfx942", "v_mfma_f32_32x32x1_2b_f32")
    case.a[:], case.b[:], case.c[:] = 1 + 2**-20, 1 - 2**-20, -1
    assert_array_equal(case.run(), -(2.0**-40))


def test_overflow_is_clamped_only_under_fp16_ovfl():
    floats, integers = Case("gfx942", "v_mfma_f32_32x32x8_bf16"), Case("gfx942", "v_mfma_i32_16x16x32_i8")
    floats.a[:], floats.b[:] = -1e30, 1e30
    integers.a[:], integers.b[:], integers.c[:] = 1, 1, 2**31 - 1
    assert_array_equal(floats.run(), -np.inf)
    assert_array_equal(integers.run(), -(2**31) + 31)
    floats.mode = integers.mode = DEFAULT_MODE | FP16_OVFL
    assert_array_equal(floats.run(), np.finfo(np.float32).min)
    assert_array_equal(integers.run(), 2**31 - 1)
    floats.c[63, 15] = np.nan
    floats.run(REFUSED)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("v_mfma_f32_16x16x8_xf32 v[0:3], v[4:5], v[6:7], 0", "xf32 is not modelled"),
        ("v_mfma_ld_scale_b32 v0, v1", "ld_scale_b32 is not modelled"),
        ("v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], src_scc", "operand src_scc"),
        ("v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], s[6:7], 0", "operand s"),
        ("v_mfma_f32_16x16x16_f16 v[0:3], -v[4:5], v[6:7], 0", "operand -v"),
        ("v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], 0 clamp", "modifier clamp"),
        ("v_mfma_f32_16x16x16_f16 v[0:3], v[4:5], v[6:7], 0 cbsz:1", "undefined"),
        ("v_mfma_f32_16x16x4_4b_f16 v[0:15], v[24:25], v[26:27], 0 cbsz:1 abid:2", "undefined"),
        ("v_mfma_f32_32x32x8_f16 v[0:15], v[24:25], v[26:27], v[2:17]", "overlaps"),
        ("v_mfma_f32_16x16x128_f8f6f4 v[0:3], v[4:11], v[12:19], 0 cbsz:7", "reserved"),
        ("v_mfma_f32_16x16x128_f8f6f4 v[0:3], v[4:11], v[12:19], 0 cbsz:4", "operand v"),
    ],
)
def test_what_is_not_modelled_is_refused(text, message):
    with pytest.raises(UnknownInstructionError, match=message):
        lower(parse_instruction(text), "gfx950")

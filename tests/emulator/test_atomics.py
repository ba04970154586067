"""Every atomic in every space, on all pairs of eight edge values, against NumPy."""

import itertools

import ml_dtypes
import numpy as np
import pytest

from tests.support.emulate import assembled

BF16 = ml_dtypes.bfloat16
REFERENCES = {
    "swap": lambda old, data, _: data,
    "cmpswap": lambda old, data, second: np.where(old == second, data, old),
    "cmpst": lambda old, data, second: np.where(old == data, second, old),
    "add": lambda old, data, _: old + data,
    "sub": lambda old, data, _: old - data,
    "rsub": lambda old, data, _: data - old,
    "min": lambda old, data, _: np.fmin(old, data),
    "max": lambda old, data, _: np.fmax(old, data),
    "and": lambda old, data, _: old & data,
    "or": lambda old, data, _: old | data,
    "xor": lambda old, data, _: old ^ data,
    "inc": lambda old, data, _: np.where(old >= data, 0, old + 1),
    "dec": lambda old, data, _: np.where((old == 0) | (old > data), data, old - 1),
    "mskor": lambda old, data, second: old & ~data | second,
    "wrap": lambda old, data, second: np.where(old >= data, old - data, old + second),
}
TYPES = {"u": "uint", "b": "uint", "i": "int", "f": "float"}

# (opcode, reference, dtype)
IN_MEMORY = [
    (
        name + suffix,
        name.removeprefix("s").removeprefix("u") if "m" in name[:2] and name != "cmpswap" else name,
        f"{'int' if name[:2] == 'sm' else 'uint'}{bits}",
    )
    for name in (
        "swap",
        "cmpswap",
        "add",
        "sub",
        "smin",
        "umin",
        "smax",
        "umax",
        "and",
        "or",
        "xor",
        "inc",
        "dec",
    )
    for suffix, bits in (("", 32), ("_x2", 64))
]
ON_FLOATS = [
    ("add_f32", "add", "float32"),
    ("add_f64", "add", "float64"),
    ("min_f64", "min", "float64"),
    ("max_f64", "max", "float64"),
    ("pk_add_f16", "add", "float16"),
    ("pk_add_bf16", "add", BF16),
]
IN_LDS = [
    *(
        (f"{name}_rtn_{kind}{bits}", name.replace("wrxchg", "swap"), f"{TYPES[kind]}{bits}")
        for names, kinds in (
            ("add", "uf"),
            ("sub rsub inc dec", "u"),
            ("min max", "uif"),
            ("and or xor mskor wrxchg", "b"),
            ("cmpst", "bf"),
        )
        for name, kind, bits in itertools.product(names.split(), kinds, (32, 64))
    ),
    ("wrap_rtn_b32", "wrap", "uint32"),
    ("pk_add_rtn_f16", "add", "float16"),
    ("pk_add_rtn_bf16", "add", BF16),
]
CASES = [
    *((space, *row) for space in ("global", "flat", "buffer") for row in IN_MEMORY + ON_FLOATS),
    *(("s", *row) for row in IN_MEMORY),
    *(("ds", *row) for row in IN_LDS),
]


def size_of(dtype):
    return max(np.dtype(dtype).itemsize, 4)


def body(space, opcode, reference, dtype):
    """Each lane has 16 bytes of `src` with its operands, and 16 of `out`: its place in memory, and the old value."""
    last = size_of(dtype) // 4 - 1
    has_second = reference in ("cmpswap", "cmpst", "mskor", "wrap")
    result, first, second = f"v[12:{12 + last}]", f"v[8:{8 + last}]", f"v[{9 + last}:{9 + 2 * last}]"
    data = f"v[8:{9 + 2 * last}]" if has_second else first
    instruction = {
        "global": f"global_atomic_{opcode} {result}, v2, {data}, s[6:7] sc0",
        "flat": "v_mov_b32 v3, 0 | v_lshl_add_u64 v[4:5], v[2:3], 0, s[6:7]"
        f" | flat_atomic_{opcode} {result}, v[4:5], {data} sc0",
        "buffer": "s_mov_b64 s[12:13], s[6:7] | s_mov_b32 s14, -1"
        f" | buffer_atomic_{opcode} {data}, v2, s[12:15], 0 offen sc0"
        " | s_waitcnt vmcnt(0) | v_mov_b64 v[12:13], v[8:9]",
        "s": "@lane: | s_load_dwordx4 s[8:11], s[4:5], s20 | s_waitcnt lgkmcnt(0)"
        f" | s_atomic_{opcode} {data.replace('v', 's')}, s[6:7], s20 glc | s_waitcnt lgkmcnt(0) | s_lshr_b32 m0, s20, 4"
        " | v_writelane_b32 v12, s8, m0 | v_writelane_b32 v13, s9, m0 | s_add_u32 s20, s20, 16"
        " | s_cmp_lt_u32 s20, 1024 | s_cbranch_scc1 @lane",
        "ds": f"ds_write_b64 v2, v[14:15] | ds_{opcode} {result}, v2, {first}{f', {second}' * has_second}"
        " | ds_read_b64 v[14:15], v2 | s_waitcnt lgkmcnt(0) | global_store_dwordx2 v2, v[14:15], s[6:7]",
    }[space]
    return (
        "v_lshlrev_b32 v2, 4, v0 | global_load_dwordx4 v[8:11], v2, s[4:5] | global_load_dwordx2 v[14:15], v2, s[6:7]"
        f" | s_waitcnt vmcnt(0) | {instruction} | s_waitcnt vmcnt(0) lgkmcnt(0)"
        " | global_store_dwordx2 v2, v[12:13], s[6:7] offset:8"
    )


def edges(dtype):
    if np.dtype(dtype).kind in "iu":
        limits = np.iinfo(dtype)
        return np.array([0, 1, 2, 77, limits.max // 2 + 1, limits.max - 1, limits.max, limits.min + 3], dtype)
    limits = ml_dtypes.finfo(dtype)
    return np.array(
        [0, 1 + limits.eps, -2.5, 1 / 3, limits.max, limits.smallest_subnormal, -np.inf, np.nan], dtype
    )


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    return assembled(
        tmp_path_factory.mktemp("atomics"),
        {f"k{n}": body(*case) for n, case in enumerate(CASES)},
        arch="gfx950",
    )


@pytest.mark.parametrize("space", ["global", "flat", "buffer", "s", "ds"])
def test_atomics(module, space):
    for number, (_, opcode, reference, dtype) in (
        (n, case) for n, case in enumerate(CASES) if case[0] == space
    ):
        values, width = edges(dtype), size_of(dtype) // np.dtype(dtype).itemsize
        source, out = np.zeros((2, 64, 16), np.uint8).view(dtype)
        source, out = source.copy(), out.copy()
        old = np.stack([np.roll(np.repeat(values, 8), 8 * n) for n in range(width)], axis=1)
        data = np.stack([np.roll(np.tile(values, 8), n) for n in range(width)], axis=1)
        second = np.roll(data, 3, axis=0)
        out[:, :width], source[:, :width], source[:, width : 2 * width] = old, data, second
        assert not module[f"k{number}"].launch(source, out, grid=1, block=64).findings
        with np.errstate(all="ignore"):
            expected = REFERENCES[reference](old, data, second).astype(dtype)
        comparable = np.float32 if dtype is BF16 else dtype
        returned = out[:, out.shape[1] // 2 :][:, :width]
        np.testing.assert_array_equal(out[:, :width].astype(comparable), expected.astype(comparable), opcode)
        np.testing.assert_array_equal(returned.astype(comparable), old.astype(comparable), opcode)

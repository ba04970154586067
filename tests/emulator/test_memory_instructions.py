"""Every load, store and shuffle, against a model in plain Python that is written from the ISA's description."""

import re
import struct

import numpy as np
import pytest

from tests.support.emulate import assembled

MASK = 0xF0F0_FFFF_0FFF_FFFD  # the active lanes
ACTIVE = [lane for lane in range(64) if MASK >> lane & 1]
STRIDE, OFFSET, OLD = 32, 4, 0x5A5AC3C3  # each lane has 32 bytes of its own; v[8:11] start as OLD
SOURCE = np.random.default_rng(1).integers(0, 256, 64 * STRIDE, np.uint8)

DESCRIPTOR = "s_mov_b64 s[12:13], s[{}] | s_mov_b32 s14, -1 | s_mov_b32 s15, 0x20000"
SET_UP = (
    f"v_mul_u32_u24 v2, {STRIDE}, v0 | global_load_dwordx4 v[12:15], v2, s[4:5]"
    " | global_load_dwordx4 v[16:19], v2, s[4:5] offset:16 | s_waitcnt vmcnt(0) | "
    + " | ".join(f"v_mov_b32 v{n}, {OLD}" for n in range(8, 12))
)
SOME = f"s_mov_b32 exec_lo, {MASK & 0xFFFFFFFF} | s_mov_b32 exec_hi, {MASK >> 32}"
ALL = "s_waitcnt vmcnt(0) lgkmcnt(0) | s_mov_b64 exec, -1"
KEEP = f"{ALL} | global_store_dwordx4 v2, v[8:11], s[6:7]"


def wide_address(base):
    return f"v_mov_b32 v3, 0 | v_lshl_add_u64 v[4:5], v[2:3], 0, s[{base}]"


# For each space: how to point it at a buffer, a load and a store. Spaces of their own are copied in and out.
SPACES = {
    "global": ("", "global_load_{0} {1}, v2, s[4:5]", "global_store_{0} v2, {1}, s[6:7]"),
    "global_wide": (
        wide_address("{0}"),
        "global_load_{0} {1}, v[4:5], off",
        "global_store_{0} v[4:5], {1}, off",
    ),
    "flat": (wide_address("{0}"), "flat_load_{0} {1}, v[4:5]", "flat_store_{0} v[4:5], {1}"),
    "buffer": (
        DESCRIPTOR,
        "buffer_load_{0} {1}, v2, s[12:15], 0 offen",
        "buffer_store_{0} {1}, v2, s[12:15], 0 offen",
    ),
    "scratch": ("s_mov_b32 s8, 0", "scratch_load_{0} {1}, off, s8", "scratch_store_{0} off, {1}, s8"),
    "flat_scratch": (
        "s_mov_b64 s[8:9], src_private_base | v_mov_b32 v4, 0 | v_mov_b32 v5, s9",
        "flat_load_{0} {1}, v[4:5]",
        "flat_store_{0} v[4:5], {1}",
    ),
    "flat_lds": (
        "s_mov_b64 s[8:9], src_shared_base | v_mov_b32 v4, v2 | v_mov_b32 v5, s9",
        "flat_load_{0} {1}, v[4:5]",
        "flat_store_{0} v[4:5], {1}",
    ),
    "lds": ("", "ds_read_{0} {1}, v2", "ds_write_{0} v2, {1}"),
}
FILL = {
    "scratch": "scratch_store_dwordx4 off, v[{}], off | scratch_store_dwordx4 off, v[{}], off offset:16",
    "lds": "ds_write_b128 v2, v[{}] | ds_write_b128 v2, v[{}] offset:16",
}
DUMP = {
    "scratch": "scratch_load_dwordx4 v[12:15], off, off | scratch_load_dwordx4 v[16:19], off, off offset:16",
    "lds": "ds_read_b128 v[12:15], v2 | ds_read_b128 v[16:19], v2 offset:16",
}
DUMPED = (
    f"{ALL} | global_store_dwordx4 v2, v[12:15], s[6:7] | global_store_dwordx4 v2, v[16:19], s[6:7] offset:16"
)
ZEROS = " | ".join(f"v_mov_b32 v{n}, 0" for n in range(20, 24))

# (name, its name for LDS, struct format, bit at which it lies in the register)
LOADS = [
    ("ubyte", "u8", "B", None),
    ("sbyte", "i8", "b", None),
    ("ushort", "u16", "H", None),
    ("sshort", "i16", "h", None),
    ("ubyte_d16", "u8_d16", "B", 0),
    ("sbyte_d16", "i8_d16", "b", 0),
    ("short_d16", "u16_d16", "H", 0),
    ("ubyte_d16_hi", "u8_d16_hi", "B", 16),
    ("sbyte_d16_hi", "i8_d16_hi", "b", 16),
    ("short_d16_hi", "u16_d16_hi", "H", 16),
    ("dword", "b32", "I", None),
    ("dwordx2", "b64", "2I", None),
    ("dwordx3", "b96", "3I", None),
    ("dwordx4", "b128", "4I", None),
]
# (name, its name for LDS, bytes, first byte of the register)
STORES = [
    ("byte", "b8", 1, 0),
    ("short", "b16", 2, 0),
    ("byte_d16_hi", "b8_d16_hi", 1, 2),
    ("short_d16_hi", "b16_d16_hi", 2, 2),
    ("dword", "b32", 4, 0),
    ("dwordx2", "b64", 8, 0),
    ("dwordx3", "b96", 12, 0),
    ("dwordx4", "b128", 16, 0),
]


def registers(first, size):
    return f"v[{first}:{first + (size - 1) // 4}]"


def load_body(space, name, lds_name, layout, _):
    point, load, _ = SPACES[space]
    text = load.format(lds_name if space == "lds" else name, registers(8, struct.calcsize(layout)))
    fill = FILL.get(space.removeprefix("flat_"), "").format("12:15", "16:19")
    return " | ".join(
        filter(None, [SET_UP, fill, ALL, point.format("4:5"), SOME, f"{text} offset:{OFFSET}", KEEP])
    )


def store_body(space, name, lds_name, size, _):
    point, _, store = SPACES[space]
    text, own = (
        store.format(lds_name if space == "lds" else name, registers(12, size)),
        space.removeprefix("flat_"),
    )
    before, after = (
        ([ZEROS, FILL[own].format("20:23", "20:23")], [ALL, DUMP[own], DUMPED]) if own in FILL else ([], [])
    )
    return " | ".join(
        filter(None, [SET_UP, *before, point.format("6:7"), SOME, f"{text} offset:{OFFSET}", *after])
    )


def launched(module, name, source=SOURCE, **options):
    out = np.zeros(64 * STRIDE, np.uint8)
    report = module[name].launch(source, out, grid=1, block=64, **options)
    assert not report.findings
    return out


def words(out):
    return out.view(np.uint32).reshape(64, -1)


@pytest.fixture(scope="module")
def transfers(tmp_path_factory):
    bodies = {f"load_{space}_{row[0]}": load_body(space, *row) for space in SPACES for row in LOADS}
    bodies |= {f"store_{space}_{row[0]}": store_body(space, *row) for space in SPACES for row in STORES}
    return assembled(tmp_path_factory.mktemp("transfers"), bodies)


@pytest.mark.parametrize("space", SPACES)
def test_loads(transfers, space):
    for name, _, layout, half in LOADS:
        expected = np.full((64, 4), OLD, np.uint32)
        for lane in ACTIVE:
            values = struct.unpack_from(f"<{layout}", SOURCE, STRIDE * lane + OFFSET)
            expected[lane, : len(values)] = [
                each % 2**32 if half is None else each % 2**16 << half for each in values
            ]
        np.testing.assert_array_equal(
            words(launched(transfers, f"load_{space}_{name}"))[:, :4], expected, name
        )


@pytest.mark.parametrize("space", SPACES)
def test_stores(transfers, space):
    for name, _, size, first in STORES:
        expected = np.zeros((64, STRIDE), np.uint8)
        expected[ACTIVE, OFFSET : OFFSET + size] = SOURCE.reshape(64, -1)[ACTIVE, first : first + size]
        np.testing.assert_array_equal(
            launched(transfers, f"store_{space}_{name}").reshape(64, -1), expected, name
        )


def test_half_load_keeps_the_other_half_without_sram_ecc(tmp_path):
    body = load_body("global", "short_d16_hi", "", "H", 16)
    out = launched(assembled(tmp_path, {"k": body}, arch="gfx942:sramecc-"), "k")
    assert words(out)[0, 0] == OLD & 0xFFFF | int(SOURCE.view(np.uint16)[OFFSET // 2]) << 16


WORDS = SOURCE.view(np.uint32)
IN_LDS = f"{SET_UP} | {FILL['lds'].format('12:15', '16:19')} | {ALL}"
RECORDS_AND_STRIDE = "s_mov_b32 s14, {} | s_or_b32 s13, s13, {} << 16"
RANGED = f"{SET_UP} | {DESCRIPTOR.format('4:5')} | {RECORDS_AND_STRIDE} | s_mov_b32 s8, 16"
COPIED = f"{ALL} | v_mul_u32_u24 v3, {{}}, v0 | ds_read_{{}}, v3 offset:68"
SCALARS = " | ".join(f"v_mov_b32 v{8 + n}, s{{{n}}}" for n in range(4))


def own(lane, first, count):
    return WORDS[8 * lane + first :][:count]


def within(word, records):
    return WORDS[word] if 4 * word + 4 <= records else 0


# name: (body, what a lane then holds from v8 on)
OTHERS = {
    "two_words": (f"{IN_LDS} | ds_read2_b32 v[8:9], v2 offset0:3 offset1:1", lambda n: own(n, 0, 4)[[3, 1]]),
    "two_pairs": (f"{IN_LDS} | ds_read2_b64 v[8:11], v2 offset0:2", lambda n: own(n, 0, 6)[[4, 5, 0, 1]]),
    "two_far": (
        f"{IN_LDS} | ds_read2st64_b32 v[8:9], v1 offset0:1 offset1:3",
        lambda n: WORDS[[n + 64, n + 192]],
    ),
    "two_over_the_address": (
        f"{IN_LDS} | v_mov_b32 v8, v2 | ds_read2_b32 v[8:9], v8 offset1:1",
        lambda n: own(n, 0, 2),
    ),
    "write_two": (
        f"{IN_LDS} | ds_write2_b64 v2, v[16:17], v[12:13] offset1:1 | ds_read_b128 v[8:11], v2",
        lambda n: own(n, 0, 6)[[4, 5, 0, 1]],
    ),
    "write_two_far": (
        f"{SET_UP} | ds_write2st64_b32 v1, v12, v13 offset0:2 offset1:1"
        " | ds_read2_b32 v[8:9], v1 offset0:64 offset1:128",
        lambda n: own(n, 0, 2)[::-1],
    ),
    "exchange_two": (
        f"{IN_LDS} | ds_wrxchg2_rtn_b32 v[8:9], v2, v16, v17 offset0:1 | ds_read_b64 v[10:11], v2",
        lambda n: own(n, 0, 6)[[1, 0, 5, 4]],
    ),
    "by_lane": (
        f"{SET_UP} | s_mov_b32 m0, 64 | ds_write_addtid_b32 v13 offset:4 | s_mov_b32 m0, 0"
        " | ds_read_addtid_b32 v8 offset:68",
        lambda n: own(n, 1, 1),
    ),
    "append": (
        f"{SET_UP} | v_mov_b32 v3, 7 | ds_write_b32 v3, v3 offset:1 | s_mov_b32 m0, 4"
        " | ds_append v8 offset:4 | ds_append v9 offset:4"
        " | ds_consume v10 offset:4 | ds_read_b32 v11, v3 offset:1",
        lambda n: [7, 71, 135, 71],
    ),
    "gather": (
        f"{SET_UP} | {SOME} | ds_bpermute_b32 v8, v12, v13 offset:8",
        lambda n: [
            OLD
            if n not in ACTIVE
            else own(source, 1, 1)[0]
            if (source := (int(own(n, 0, 1)[0]) + 8) // 4 % 64) in ACTIVE
            else 0
        ],
    ),
    "scatter": (
        f"{SET_UP} | ds_permute_b32 v8, v12, v13",
        lambda n: [0, *(own(each, 1, 1)[0] for each in range(64) if own(each, 0, 1)[0] // 4 % 64 == n)][-1:],
    ),
    "swizzle_quad": (
        f"{SET_UP} | ds_swizzle_b32 v8, v0 offset:swizzle(QUAD_PERM,3,3,0,1)",
        lambda n: [n // 4 * 4 + (3, 3, 0, 1)[n % 4]],
    ),
    "swizzle_swap": (f"{SET_UP} | ds_swizzle_b32 v8, v0 offset:swizzle(SWAP,16)", lambda n: [n ^ 16]),
    "swizzle_reverse": (
        f"{SET_UP} | ds_swizzle_b32 v8, v0 offset:swizzle(REVERSE,8)",
        lambda n: [n // 8 * 8 + 7 - n % 8],
    ),
    "swizzle_broadcast": (
        f"{SET_UP} | ds_swizzle_b32 v8, v0 offset:swizzle(BROADCAST,16,5)",
        lambda n: [n // 16 * 16 + 5],
    ),
    "swizzle_rotate": (
        f"{SET_UP} | ds_swizzle_b32 v8, v0 offset:swizzle(ROTATE,0,3)",
        lambda n: [n // 32 * 32 + (n + 3) % 32],
    ),
    "range_by_word": (
        f"{RANGED.format(104, 0)} | buffer_load_dwordx4 v[8:11], v2, s[12:15], 0 offen",
        lambda n: [within(8 * n + word, 104) for word in range(4)],
    ),
    "range_less_the_scalar_offset": (
        f"{RANGED.format(40, 0)} | buffer_load_dword v8, v1, s[12:15], s8 offen offset:8",
        lambda n: [WORDS[n + 6] if n < 8 else 0],
    ),
    "range_by_index": (
        f"{RANGED.format(50, 32)} | v_mov_b32 v4, v0 | v_mov_b32 v5, 4"
        " | buffer_load_dword v8, v[4:5], s[12:15], s8 idxen offen",
        lambda n: own(n, 5, 1) if n < 50 else [0],
    ),
    "copy_words": (
        f"{SET_UP} | s_mov_b32 m0, 64 | global_load_lds_dword v2, s[4:5] offset:4 | {COPIED.format(4, 'b32 v8')}",
        lambda n: own(n, 1, 1),
    ),
    "copy_bytes": (
        f"{SET_UP} | s_mov_b32 m0, 68 | global_load_lds_sbyte v2, s[4:5] | {COPIED.format(4, 'b32 v8')}",
        lambda n: [int(SOURCE.view(np.int8)[32 * n]) % 2**32],
    ),
    "copy_four_words": (
        f"{RANGED.format(104, 0)} | s_mov_b32 m0, 68 | buffer_load_dwordx4 v2, s[12:15], 0 offen lds"
        f" | {COPIED.format(16, 'b128 v[8:11]')}",
        lambda n: [within(8 * n + word, 104) for word in range(4)],
    ),
    "scalar_loads": (
        f"{SET_UP} | s_mov_b32 s8, 64 | s_load_dwordx16 s[16:31], s[4:5], s8 offset:4"
        f" | s_load_dword s9, s[4:5], 8 | {ALL}"
        f" | {SCALARS.format(16, 17, 31, 9)}",
        lambda n: WORDS[[17, 18, 32, 2]],
    ),
    "scalar_range": (
        f"{RANGED.format(24, 0)} | s_buffer_load_dwordx4 s[16:19], s[12:15], s8 | {ALL}"
        f" | {SCALARS.format(16, 17, 18, 19)}",
        lambda n: [WORDS[4], WORDS[5], 0, 0],
    ),
    "scalar_store": (
        f"{SET_UP} | s_mov_b64 s[8:9], -2 | s_store_dwordx2 s[8:9], s[6:7], 24 glc"
        f" | s_load_dwordx2 s[10:11], s[6:7], 24 glc | {ALL}"
        f" | {SCALARS.format(10, 11, 10, 11)}",
        lambda n: [2**32 - 2, 2**32 - 1],
    ),
    "indexed_registers": (
        f"{SET_UP} | s_mov_b32 s8, 2 | s_set_gpr_idx_on s8, gpr_idx(SRC0) | v_mov_b32 v8, v12"
        " | s_set_gpr_idx_mode gpr_idx(SRC1,DST)"
        " | s_set_gpr_idx_idx 1 | v_xor_b32 v8, v12, v12 | s_set_gpr_idx_off | v_mov_b32 v10, v12",
        lambda n: [own(n, 2, 1)[0], own(n, 0, 1)[0] ^ own(n, 1, 1)[0], own(n, 0, 1)[0]],
    ),
    "relative_scalars": (
        f"{SET_UP} | s_mov_b32 s19, 5 | s_mov_b32 m0, 3 | s_movrels_b32 s8, s16 | s_movreld_b32 s20, s8"
        f" | {SCALARS.format(8, 23, 20, 8)}",
        lambda n: [5, 5, 0],
    ),
    "skipping": (
        f"{SET_UP} | s_setvskip 2, 1 | v_mov_b32 v8, 1 | global_load_dword v9, v2, s[4:5]"
        " | s_mov_b32 s8, 9 | s_setvskip 2, 0 | v_mov_b32 v10, s8",
        lambda n: [OLD, OLD, 9],
    ),
}


@pytest.fixture(scope="module")
def others(tmp_path_factory):
    bodies = {name: f"{body} | {KEEP}" for name, (body, _) in OTHERS.items()}
    return assembled(tmp_path_factory.mktemp("others"), bodies, arch="gfx950")


@pytest.mark.parametrize("options", [{}, {"checks": False, "late_loads": True}], ids=["ordinary", "late"])
@pytest.mark.parametrize("name", OTHERS)
def test_instruction(others, name, options):
    expected = np.array([OTHERS[name][1](lane) for lane in range(64)], np.uint32)
    np.testing.assert_array_equal(words(launched(others, name, **options))[:, : expected.shape[1]], expected)


@pytest.mark.parametrize("opcode", ["b64_tr_b16", "b64_tr_b8", "b64_tr_b4", "b96_tr_b6"])
def test_transposed_read_gives_each_of_16_lanes_a_column(tmp_path, opcode):
    total, bits = map(int, re.findall(r"\d+", opcode))
    body = f"{IN_LDS} | ds_read_{opcode} {registers(8, total // 8)}, v2 | {KEEP}"
    out = launched(assembled(tmp_path, {"k": body}, arch="gfx950"), "k")

    def elements(data):
        return np.unpackbits(data.reshape(64, -1)[:, : total // 8], axis=1, bitorder="little").reshape(
            4, -1, bits
        )

    rows = elements(SOURCE).reshape(4, -1, 16, bits)
    np.testing.assert_array_equal(elements(out), rows.transpose(0, 2, 1, 3).reshape(4, -1, bits))

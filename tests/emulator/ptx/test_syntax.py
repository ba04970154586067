"""PTX as people and tools write it. ptxas judges whether each text is valid."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import drywarp
from tests.emulator.ptx.compiled import of_text, ptx_file
from tests.support.kernels import run
from tests.support.tools import tool

T = np.arange(32)
STORE = "st.global.u32 [%out], %r0;"
TURNED = np.arange(64, dtype="u2").reshape(8, 8).T.ravel().view("u4")
_SECTIONS = (Path(__file__).parent / "idioms.txt").read_text().split("\n=== ")[1:]
IDIOMS = {each.partition("\n")[0]: each.partition("\n")[2].split("---\n") for each in _SECTIONS}
RESULTS = {
    "constant expression": T + 50,
    "shadowed register": 3,
    "one label in two blocks": 4,
    "vector register": 6,
    "no spaces": (T < 5) * 7,
    "comments": 5,
    "rows of an array": -2,
    "floats": 2,
    "pointer": -1,
    "narrow vectors": 0x4FFFE,
    "registers as parameters": 3 * T + 1,
    "mutual recursion": T * (T + 1) // 2,
    "alias": 6,
    "jump table": np.array([1, 4, 3])[T % 3],
    "loop with two entries": 101 * (T + 1) - 100 * (T < 9),
    "shuffles in both branches": (T ^ 16) + 100 * (T >= 16),
    "shuffle after some have ended": (T < 20) * 0xFFFFF,
    "election": 1,
    "lane masks": 1 << T,
    "time passes": 1,
    "vector atomic": 64,
    **dict.fromkeys(("movmatrix", "stmatrix", "ldmatrix"), TURNED),
}
NOT_MODELLED = {
    "wgmma.fence.sync.aligned;": "wgmma is not modelled",
    "cp.async.bulk.commit_group;": "the only bulk copy",
    "barrier.cluster.arrive;": "cluster",
    "tex.1d.v4.u32.s32 {%r0, %r1, %r2, %r3}, [%d0, {%t}];": "tex is not modelled",
    "mov.u32 %r0, %pm0;": "%pm0",
    "shfl.up.b32 %r0, %t, 1, 0;": "only with .sync",
    "ld.global.u32 %r9, [%out];": "%r9 is not declared",
    "ld.global.sideways.u32 %r0, [%out];": "ld with .sideways",
    "ld.global.u64 %r0, [%out];": "right size",
    "ld.param.u32 %r0, [out + 64];": "outside the kernel's parameters",
    "ld.global.u32 %r0, [elsewhere];": "uses elsewhere, which it does not define",
    "call missing;": "no module defines the function missing",
}
MALFORMED = {
    "bra nowhere;": r"line 11 of the PTX: kernel has no label nowhere",
    "mov.u32 %r0, 1\n": r"line 11 of the PTX: `mov.u32 %r0, 1` is not a statement",
    ".reg .b33 wide;": r"line 11 of the PTX: `.reg .b33 wide` is not a declaration",
    "{": r"truncated: the PTX ends inside kernel",
    "} ret; {": r"line 11 of the PTX: `ret; {` is not a directive",
}


def values_of(path):
    out = np.zeros(32, np.uint32)
    report = drywarp.load(path)["kernel"].launch(out, grid=1, block=32)
    assert not report.findings, str(report)
    return out


@pytest.mark.parametrize("name", IDIOMS)
def test_valid_ptx_runs(tmp_path, name):
    before, body = IDIOMS[name]
    path = of_text(tmp_path, f"{body}\n{STORE}", before=before)
    run(tool("ptxas"), "-arch=sm_90", "-O0", path, "-o", tmp_path / "kernel.cubin")
    assert_array_equal(values_of(path), np.broadcast_to(RESULTS[name], 32).astype(np.uint32))


@pytest.mark.parametrize("line", NOT_MODELLED)
def test_what_is_not_modelled_is_named_if_a_thread_reaches_it(tmp_path, line):
    before = ".extern .global .u32 elsewhere; .extern .func missing;"
    path = of_text(tmp_path, f"setp.lt.u32 %p0, %t, 32; @%p0 ret; {line}", before=before)
    assert not values_of(path).any()
    with pytest.raises(drywarp.Incomplete, match=re.escape(NOT_MODELLED[line])):
        drywarp.load(path)["kernel"].launch(None, grid=1, block=33)


@pytest.mark.parametrize("line", MALFORMED)
def test_malformed_ptx_says_where(tmp_path, line):
    with pytest.raises(drywarp.Incomplete, match=re.escape(MALFORMED[line])):
        values_of(of_text(tmp_path, line))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_runs_however_an_editor_saved_it(tmp_path, encoding, newline):
    path = of_text(tmp_path, f"// größer\nmov.u32 %r0, %t;\n{STORE}")
    path.write_text(path.read_text(), encoding, newline=newline)
    assert_array_equal(values_of(path), T)


@pytest.mark.parametrize(("wait", "kinds"), [("@!%p1 bra again;", []), ("", ["shared-race"])])
def test_a_bulk_copy_has_landed_once_its_mbarrier_says_so(tmp_path, wait, kinds):
    body = f""".shared .align 16 .b32 tile[32]; .shared .b64 full;
        mov.u32 %r1, tile; mad.lo.u32 %r2, %t, 4, %r1; setp.eq.u32 %p0, %t, 0;
        @%p0 mbarrier.init.shared.b64 [full], 1;
        @%p0 mbarrier.arrive.expect_tx.shared.b64 _, [full], 128;
        @%p0 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [tile], [words], 128, [full];
        bar.sync 0;
        {wait and "again: mbarrier.try_wait.parity.shared.b64 %p1, [full], 0;"} {wait}
        ld.shared.u32 %r0, [%r2]; {STORE}"""
    path = of_text(
        tmp_path, body, before=f".global .align 16 .u32 words[] = {{{str(list(range(32)))[1:-1]}}};"
    )
    run(tool("ptxas"), "-arch=sm_90", "-O0", path, "-o", tmp_path / "kernel.cubin")
    out = np.zeros(32, np.uint32)
    assert [
        each.kind for each in drywarp.load(path)["kernel"].launch(out, grid=1, block=32).findings
    ] == kinds
    assert_array_equal(out, T)


def test_ptx_for_an_old_gpu_runs_on_a_newer_one(tmp_path):
    path = of_text(tmp_path, f"mov.u32 %r0, %t; {STORE}", target="sm_52")
    assert (drywarp.load(path).arch, drywarp.load(path, "sm_89").arch) == ("sm_75", "sm_89")
    assert_array_equal(values_of(path), T)


def test_a_cut_file_never_passes_for_less_than_it_was(tmp_path):
    text, path = ptx_file("twins", "-G").read_text(), tmp_path / "cut.ptx"
    start = re.search(r"\.entry _Z8warp_sumILi1\w+\(", text).start()
    for end in range(start, text.index("\n}", start) + 2, 97):
        path.write_text(text[:end])
        with pytest.raises(drywarp.Incomplete, match="truncated"):
            drywarp.load(path)


def test_damaged_text_gives_a_verdict_or_an_error_and_never_a_crash(tmp_path):
    random, outcomes = np.random.default_rng(1), set()
    for before, body in IDIOMS.values():
        path = of_text(tmp_path, f"{body}\n{STORE}", before=before)
        words = re.findall(r"[\w%$]+|\s+|.", path.read_text())
        for place, other in random.integers(len(words), size=(12, 2)):
            path.write_text("".join([*words[:place], words[other], *words[place + 1 :]]))
            try:
                kernel = drywarp.load(path)["kernel"]
                outcomes.add(
                    kernel.launch(np.zeros(32, "u4"), grid=1, block=32, max_instructions=9999).status
                )
            except drywarp.DrywarpError as error:
                outcomes.add(type(error))
    assert {"passed", drywarp.Incomplete} <= outcomes

"""Wait counters: the rules one by one, and random kernels against a reference that walks every path."""

import random
import re

import pytest

from drywarp.scan.waits import NEAR
from tests.support.kernels import findings_by_kernel
from tests.support.reference import disassemble, early_uses

LOAD = "global_load_dword v{}, v0, s[0:1]".format
READ = "ds_read_b32 v{}, v0".format
USE = "v_mov_b32 v100, v{}".format
STORE = "global_store_dword v0, v0, s[0:1]"


def times(count, instruction):
    return " | ".join([instruction] * count)


# The body, and the wait that each finding asks for.
CASES = {
    "store_counts_as_younger": (f"{LOAD(1)} | {STORE} | {USE(1)}", ["vmcnt(1)"]),
    "write_back_counts": (f"{LOAD(1)} | buffer_wbl2 sc1 | s_waitcnt vmcnt(1) | {USE(1)}", []),
    "invalidate_does_not_count": (f"{LOAD(1)} | buffer_inv sc1 | s_waitcnt vmcnt(1) | {USE(1)}", ["vmcnt(0)"]),
    "high_bits_of_vmcnt": (f"{LOAD(1)} | {times(16, STORE)} | s_waitcnt vmcnt(17) | {USE(1)}", ["vmcnt(16)"]),
    "vmcnt_one_short_of_full": (f"{LOAD(1)} | {times(62, STORE)} | {USE(1)}", ["vmcnt(62)"]),
    "vmcnt_full": (f"{LOAD(1)} | {times(63, STORE)} | {USE(1)}", []),
    "lgkmcnt_one_short_of_full": (f"{READ(1)} | {times(14, READ(2))} | {USE(1)}", ["lgkmcnt(14)"]),
    "scalar_is_not_younger": (f"{READ(1)} | s_load_dword s4, s[0:1] | s_waitcnt lgkmcnt(1) | {USE(1)}", ["lgkmcnt(0)"]),
    "scalar_outlasts_lds": (f"s_load_dword s4, s[0:1] | {times(20, READ(2))} | s_mov_b32 s5, s4", ["lgkmcnt(0)"]),
    "flat_is_not_younger": (f"{LOAD(1)} | flat_store_dword v[2:3], v0 | s_waitcnt vmcnt(1) | {USE(1)}", ["vmcnt(0)"]),
    "flat_needs_both": (f"flat_load_dword v1, v[2:3] | {USE(1)}", ["vmcnt(0) lgkmcnt(0)"]),
    "flat_waited_apart": (f"flat_load_dword v1, v[2:3] | s_waitcnt vmcnt(0) | s_waitcnt lgkmcnt(0) | {USE(1)}", []),
    "load_over_flat": (f"flat_load_dword v1, v[2:3] | s_waitcnt lgkmcnt(0) | {LOAD(1)}", ["vmcnt(0)"]),
    "load_over_other_counter": (f"{LOAD(1)} | {READ(1)}", ["vmcnt(0)"]),
    "two_scalar_loads": (times(2, "s_load_dword s4, s[0:1]"), ["lgkmcnt(0)"]),
    "younger_load_owns": (f"{LOAD(1)} | {LOAD(1)} | s_waitcnt vmcnt(1) | {USE(1)}", ["vmcnt(0)"]),
    "load_over_its_address": (f"{LOAD(1)} | global_load_dword v1, v1, s[0:1]", ["vmcnt(0)"]),
    "last_of_a_tuple": (f"global_load_dwordx4 v[4:7], v0, s[0:1] | {USE(7)} | {USE(8)}", ["vmcnt(0)"]),
    "accumulator": (
        "ds_read_b128 a[4:7], v0 | v_mfma_f32_16x16x16_f16 a[8:11], v[2:3], v[2:3], a[4:7]", ["lgkmcnt(0)"]
    ),
    "agpr_is_not_vgpr": (f"ds_read_b32 a1, v0 | {USE(1)}", []),
    "atomic_without_result": (f"buffer_atomic_add v1, v0, s[0:3], 0 offen | {USE(1)}", []),
    "atomic_with_result": (f"buffer_atomic_add v1, v0, s[0:3], 0 offen sc0 | {USE(1)}", ["vmcnt(0)"]),
    "lds_atomic_with_result": (f"ds_add_rtn_u32 v1, v0, v0 | {USE(1)}", ["lgkmcnt(0)"]),
    "permute": (f"ds_bpermute_b32 v1, v0, v0 | {USE(1)}", ["lgkmcnt(0)"]),
    "load_to_lds_has_no_result": (f"buffer_load_dword v1, s[0:3], 0 offen lds | {USE(1)}", []),
    "clock": ("s_memtime s[4:5] | s_mov_b32 s6, s5", ["lgkmcnt(0)"]),
    "implicit_vcc": ("s_load_dwordx2 vcc, s[0:1] | s_cbranch_vccz @a | @a:", ["lgkmcnt(0)"]),
    "negated_operand": (f"{LOAD(1)} | v_add_f32 v2, -|v1|, v0", ["vmcnt(0)"]),
    "overwritten_address": (f"{LOAD(1)} | v_mov_b32 v0, 0", []),
    "dead_code": (f"{LOAD(1)} | s_branch @a | {USE(1)} | @a:", []),
    "after_abort": (f"{LOAD(1)} | s_trap 2 | {USE(1)}", []),
    "after_debug_trap": (f"{LOAD(1)} | s_trap 3 | {USE(1)}", ["vmcnt(0)"]),
    "fewest_younger": (f"{LOAD(1)} | {STORE} | s_cbranch_scc0 @a | {STORE} | @a: | {USE(1)}", ["vmcnt(1)"]),
    "one_wait_for_many_uses": (f"{LOAD(1)} | {LOAD(2)} | {STORE} | {USE(1)} | {STORE} | {USE(2)}", ["vmcnt(1)"]),
    "two_weak_waits": (
        f"{LOAD(1)} | {LOAD(2)} | s_waitcnt vmcnt(2) | {USE(1)} | s_waitcnt vmcnt(1) | {USE(2)}",
        ["vmcnt(1)", "vmcnt(0)"],
    ),
}  # fmt: skip


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    return findings_by_kernel(
        tmp_path_factory.mktemp("waits"), {name: case[0] for name, case in CASES.items()}
    )


@pytest.mark.parametrize("name", CASES)
def test_rule(name, found):
    assert [re.search("`s_waitcnt (.+)`", finding.fix)[1] for finding in found[name]] == CASES[name][1]


def test_on_gfx90a_glc_gives_an_atomic_its_result(tmp_path):
    bodies = {
        "plain": "global_atomic_add v1, v0, s[0:1]",
        "returns": "global_atomic_add v1, v0, v0, s[0:1] glc",
    }
    found = findings_by_kernel(
        tmp_path, {name: f"{body} | {USE(1)}" for name, body in bodies.items()}, "gfx90a"
    )
    assert list(found) == ["returns"]


def test_distance_decides_severity_and_a_far_use_hides_no_near_one(tmp_path):
    filler = "s_mov_b32 s9, 0"
    bodies = {
        "near": f"{LOAD(1)} | {times(NEAR, filler)} | {USE(1)}",
        "far": f"{LOAD(1)} | {times(NEAR + 1, filler)} | {USE(1)} | s_cbranch_scc0 @a | @a: | {USE(1)}",
        "both": f"s_load_dword s4, s[0:1] | {times(200, filler)} | {READ(1)} | s_mov_b32 s5, s4 | {USE(1)}",
    }
    found = findings_by_kernel(tmp_path, bodies)
    assert {name: [(each.severity, each.distance) for each in found[name]] for name in bodies} == {
        "near": [("error", NEAR)],
        "far": [("warning", NEAR + 1)],
        "both": [("warning", 201), ("error", 1)],
    }


def test_path_follows_the_back_edge(tmp_path):
    body = f"s_nop 0 | @top: | {USE(1)} | {LOAD(1)} | s_nop 0 | s_cbranch_scc0 @top"
    (finding,) = findings_by_kernel(tmp_path, {"k": body})["k"]
    assert [site.offset for site in finding.sites] == [8, 4]
    assert [(span.first, span.last) for span in finding.path] == [(8, 20), (4, 4)]
    assert finding.distance == 2


def random_body(rng):
    def register():
        return rng.randrange(1, 9)

    kinds = [
        lambda: LOAD(register()),
        lambda: READ(register()),
        lambda: f"flat_load_dword v{register()}, v[20:21]",
        lambda: f"s_load_dword s{register() + 3}, s[0:1]",
        lambda: f"global_store_dword v0, v{register()}, s[0:1]",
        lambda: "ds_write_b32 v0, v0",
        lambda: f"v_add_u32 v{register()}, s{register() + 3}, v0",
        lambda: f"s_waitcnt vmcnt({rng.randrange(3)})",
        lambda: f"s_waitcnt lgkmcnt({rng.randrange(3)})",
        lambda: f"s_cbranch_scc0 @{rng.randrange(3)}",
        lambda: times(rng.choice([7, 70]), "s_mov_b32 s20, 0"),
    ]
    parts = [
        kind() for kind in rng.choices(kinds, [3, 3, 0.5, 1, 1, 2, 2, 4, 4, 2, 1], k=rng.randrange(4, 25))
    ]
    for label in range(3):
        parts.insert(rng.randrange(len(parts) + 1), f"@{label}:")
    return " | ".join(parts).split(" | ")


def test_random_kernels_agree_with_the_reference_and_their_fixes_mend_them(tmp_path):
    rng = random.Random(7)
    bodies = {f"k{n}": random_body(rng) for n in range(600)}
    found = findings_by_kernel(tmp_path, {name: " | ".join(body) for name, body in bodies.items()})
    listing = disassemble(tmp_path / "kernels.hsaco")
    assert 100 < len(found) < 500

    mended = {}
    for name, body in bodies.items():
        lines = listing[name]
        place = {line.address - lines[0].address: n for n, line in enumerate(lines)}
        pairs = [tuple(place[site.offset] for site in finding.sites) for finding in found[name]]
        assert set(pairs) <= early_uses(lines), body
        instructions = [n for n, line in enumerate(body) if not line.endswith(":")]
        for (_, use), finding in zip(pairs, found[name], strict=True):
            body[instructions[use]] = f"{re.search('`(.+)`', finding.fix)[1]} | {body[instructions[use]]}"
        mended[name] = " | ".join(body)
    assert not findings_by_kernel(tmp_path, mended)
    assert not any(map(early_uses, disassemble(tmp_path / "kernels.hsaco").values()))

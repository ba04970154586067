"""Calls, returns and computed jumps (rule R7)."""

import pytest

from drywarp.scan.describe import NAMELESS
from drywarp.scan.run import scan
from tests.support.kernels import build, call, function, kernel

LOAD = "global_load_dword v1, v0, s[0:1]"
USE = "v_mov_b32 v2, v1"
RETURN = "s_setpc_b64 s[30:31]"
WAIT = "s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)"
UNKNOWN_CALL = "s_load_dwordx2 s[8:9], s[0:1] | s_waitcnt lgkmcnt(0) | s_swappc_b64 s[30:31], s[8:9]"


def address(label):
    return f"s_getpc_b64 s[8:9] | 1: | s_add_u32 s8, s8, {label}-1b | s_addc_u32 s9, s9, 0"


def either_way_jump(label):
    """Tensile's long branch, for a distance whose sign the generator does not know."""
    return (
        f"s_getpc_b64 s[8:9] | 1: | s_add_i32 s10, {label}-1b, 0 | s_cmp_ge_i32 s10, 0 | s_cbranch_scc1 2f"
        " | s_abs_i32 s10, s10 | s_sub_u32 s8, s8, s10 | s_subb_u32 s9, s9, 0 | s_setpc_b64 s[8:9]"
        " | 2: | s_add_u32 s8, s8, s10 | s_addc_u32 s9, s9, 0 | s_setpc_b64 s[8:9]"
    )


# The kernel, its functions, and each finding's kernel, rule, and the functions of its two sites.
CASES = {
    "callee_waits": (f"{LOAD} | {call('f')} | {USE}", {"f": f"{WAIT} | {RETURN}"}, []),
    "load_outlives_the_call": (f"{LOAD} | {call('f')} | {USE}", {"f": RETURN}, [("k", "R1", None, None)]),
    "callee_leaves_a_load": (f"{call('f')} | {USE}", {"f": f"{LOAD} | {RETURN}"}, [("k", "R1", "f", None)]),
    "return_goes_to_its_own_caller": (
        f"{call('f')} | {USE} | {LOAD} | {call('f')} | {WAIT}",
        {"f": RETURN},
        [],
    ),
    "one_fault_for_two_calls": (
        f"{LOAD} | {call('f')} | {LOAD} | {call('f')}",
        {"f": f"{USE} | {RETURN}"},
        [("k", "R1", None, "f")],
    ),
    "direct_call": (
        f"{LOAD} | s_call_b64 s[4:5], f",
        {"f": f"{USE} | s_setpc_b64 s[4:5]"},
        [("k", "R1", None, "f")],
    ),
    "nested": (
        f"{LOAD} | {call('f')}",
        {"f": f"s_mov_b64 s[40:41], s[30:31] | {call('g')} | s_setpc_b64 s[40:41]", "g": f"{USE} | {RETURN}"},
        [("k", "R1", None, "g")],
    ),
    "recursive": (
        f"{call('f')} | {USE}",
        {"f": f"s_cbranch_scc0 1f | {call('f')} | {LOAD} | 1: | {RETURN}"},
        [("k", "R1", "f", None)],
    ),
    "copied_address": (
        f"{address('f')} | s_mov_b64 s[12:13], s[8:9]"
        f" | @top: | {LOAD} | s_swappc_b64 s[30:31], s[12:13] | s_cbranch_scc0 @top",
        {"f": f"{USE} | {RETURN}"},
        [("k", "R1", None, "f")],
    ),
    "either_of_two_callees": (
        f"{address('f')} | s_cbranch_scc0 @a | {address('g')} | @a: | {LOAD} | s_swappc_b64 s[30:31], s[8:9]",
        {"f": f"{USE} | {RETURN}", "g": f"{USE} | {RETURN}"},
        [("k", "R1", None, "f"), ("k", "R1", None, "g")],
    ),
    "spacing_into_a_callee": (
        "v_readfirstlane_b32 s0, v0 | s_call_b64 s[30:31], f",
        {"f": f"{LOAD} | {RETURN}"},
        [("k", "S1", None, "f")],
    ),
    "long_branch": (
        f"{LOAD} | {address('@a')} | s_setpc_b64 s[8:9] | {WAIT} | @a: | {USE}",
        {},
        [("k", "R1", None, None)],
    ),
    "tensile_forward": (
        f"{LOAD} | {either_way_jump('@a')} | {WAIT} | @a: | {USE}",
        {},
        [("k", "R1", None, None)],
    ),
    "tensile_backward": (f"@a: | {USE} | {LOAD} | {either_way_jump('@a')}", {}, [("k", "R1", None, None)]),
    "jump_with_two_targets": (
        f"{LOAD} | {address('@a')} | s_cbranch_scc0 @go | {address('@b')} | @go: | s_setpc_b64 s[8:9]"
        f" | @a: | {USE} | s_endpgm | @b: | {WAIT}",
        {},
        [("k", "R1", None, None)],
    ),
    "unknown_callee_keeps_the_convention": (
        f"{LOAD} | {UNKNOWN_CALL} | {USE}",
        {"f": f"{WAIT} | {LOAD} | {WAIT} | {RETURN}"},
        [],
    ),
    "no_wait_on_entry": (
        UNKNOWN_CALL,
        {"f": f"s_waitcnt vmcnt(0) | {USE} | {RETURN}"},
        [("f", "R7", None, None)],
    ),
    "no_wait_before_return": (UNKNOWN_CALL, {"f": f"{WAIT} | {LOAD} | {RETURN}"}, [("f", "R7", None, None)]),
    "counted_loop_after_getpc": (
        f"s_getpc_b64 s[8:9] | s_mov_b32 s4, 0 | @top: | s_add_u32 s4, s4, 1 | s_cmp_lt_i32 s4, 8"
        f" | s_cbranch_scc1 @top | {LOAD} | {USE}",
        {"f": RETURN},
        [("k", "R1", None, None)],
    ),
    "falls_into_the_next_function": (
        "s_branch f",
        {"f": f"{LOAD} | s_nop 0", "g": f"s_nop 0 | {USE} | s_endpgm"},
        [("k", "R1", "f", "g")],
    ),
    "callee_with_no_symbol": (
        f"{UNKNOWN_CALL} | s_endpgm | s_nop 0 | {WAIT} | {LOAD} | {USE} | {RETURN}",
        {},
        [(NAMELESS, "R1", None, None)],
    ),
    "function_that_nothing_calls": (
        "s_nop 0",
        {"f": f"{LOAD} | {USE} | {RETURN}"},
        [("f", "R1", None, None)],
    ),
}


def scanned(folder, body, functions=(), **options):
    source = kernel("k", body, **options) + "".join(function(*each) for each in dict(functions).items())
    linked = build(folder / "k.hsaco", source)
    return scan([linked]), scan([linked.with_suffix(".o")])


@pytest.mark.parametrize("name", CASES)
def test_case_linked_or_not(name, tmp_path):
    body, functions, expected = CASES[name]
    for outcome in scanned(tmp_path, body, functions):
        assert not outcome.coverage.unchecked
        found = [
            (each.kernel, each.rule, *(site.function for site in each.sites)) for each in outcome.findings
        ]
        assert found == expected
        assert bool(outcome.coverage.assumed) == (UNKNOWN_CALL in body)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("s_setpc_b64 s[4:5]", "+0, `s_setpc_b64 s[4:5]`: its target is not known"),
        ("s_nop 0 | s_branch 5000", "+4, `s_branch 5000`: its target is not known"),
        ("s_branch 1 | v_mov_b32 v1, 0x12345678", "its target is not known"),
        ("s_nop 0 | .long 0xffffffff, 0xffffffff", "+4, `.long 0xffffffff, 0xffffffff`: it does not decode"),
        (".long 0x15b4e8f9, 0xe7d4169d", "it does not decode"),  # these two crash LLVM's disassembler
        (".long 0xe8b463bf, 0xffb2e1c5", "it does not decode"),
        (
            "s_call_b64 s[30:31], 1 | s_endpgm | s_setpc_b64 s[4:5]",
            "`s_setpc_b64 s[4:5]`: its target is not known",
        ),
        (f"s_call_b64 s[30:31], 1 | s_endpgm | s_add_u32 s30, s30, 4 | {RETURN}", "its target is not known"),
        ("s_cbranch_join s4", "s_cbranch_join is not modelled"),
    ],
)
def test_code_that_cannot_be_followed_is_incomplete(body, cause, tmp_path):
    outcome, _ = scanned(tmp_path, body)
    assert outcome.status == "incomplete"
    assert outcome.coverage.kernels == 0
    (reason,) = outcome.coverage.unchecked
    assert cause in reason


def test_an_undecoded_word_hides_no_earlier_fault(tmp_path):
    outcome, _ = scanned(tmp_path, f"{LOAD} | {USE} | .long 0xffffffff, 0xffffffff")
    assert outcome.status == "failed"
    assert outcome.coverage.unchecked


def test_a_kernel_with_no_end_is_incomplete(tmp_path):
    path = build(tmp_path / "k.hsaco", kernel("k", LOAD).replace("s_endpgm", ""))
    assert scan([path]).coverage.unchecked[0].endswith("the code ends with no s_endpgm")


def test_a_path_over_very_many_jumps(tmp_path):
    outcome, _ = scanned(tmp_path, f"{LOAD} | {'s_branch 1 | s_endpgm | ' * 1500}{USE}")
    assert len(outcome.findings[0].path) == 1501


def test_preloaded_arguments_give_a_second_entry(tmp_path):
    directives = ".amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_user_sgpr_kernarg_preload_length 2"
    outcome, _ = scanned(tmp_path, f"s_endpgm | .p2align 8 | {LOAD} | {USE}", directives=directives)
    assert [site.offset for finding in outcome.findings for site in finding.sites] == [256, 264]

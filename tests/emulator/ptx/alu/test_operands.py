"""What is common to all rows: active lanes, constants, sinks, overlaps, and what is refused."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from drywarp.emulator.ptx.alu.lower import lower
from drywarp.emulator.ptx.operation import LANES, Bundle, Immediate, Register, Sink
from drywarp.isa.instruction import UnknownInstructionError
from tests.emulator.ptx.alu.bench import Bench, operation

D, A, B, C = (Register(row, 32) for row in range(4))
LONG, OTHER_LONG, SHORT, P = Register(4, 64), Register(6, 64), Register(8, 16), Register(9, 1)
SOME = 0x8F00_F0A5


@pytest.mark.parametrize(
    "instruction",
    [
        operation("add.s32", A, A, B),
        operation("mul.hi.u64", LONG, LONG, OTHER_LONG),
        operation("ex2.approx.f32", D, A),
        operation("fma.rm.f32", D, A, B, C),
        operation("addc.cc.u32", D, A, B),
        operation("setp.lt.s32", Bundle((P, Register(10, 1))), A, B),
    ],
    ids=lambda each: each.opcode,
)
def test_only_active_lanes_change(instruction):
    untouched, whole, part = Bench(), Bench(), Bench()
    whole.run(instruction)
    part.run(instruction, SOME)
    assert (whole.rows != untouched.rows).any(axis=0).sum() > LANES - 3
    assert_array_equal(part.rows, np.where(SOME >> np.arange(LANES) & 1, whole.rows, untouched.rows))
    assert part.frame.carry == whole.frame.carry & SOME | untouched.frame.carry & ~SOME


@pytest.mark.parametrize(
    ("name", "result", "sources", "expected"),
    [
        ("mov.u64", LONG, [Immediate(2**64 - 2)], 2**64 - 2),
        ("mov.b16", SHORT, [Immediate(0x3C00)], 0x3C00),
        ("mov.pred", P, [Immediate(1)], 1),
        ("mov.f32", D, [Immediate(0x7F800001, is_code=True, bits=32)], 0x7F800001),
        ("mov.f32", D, [Immediate(1.5)], 0x3FC00000),
        ("mov.f32", D, [Immediate(0x3FF8 << 48, is_code=True, bits=64)], 0x3FC00000),
        ("mov.f64", LONG, [Immediate(0x3FC00000, is_code=True, bits=32)], 0x3FF8 << 48),
        ("mov.b64", LONG, [Bundle((Immediate(-1), Immediate(2)))], 0x2_FFFFFFFF),
        ("add.f32", D, [Immediate(-1e300), Immediate(1.0)], 0xFF800000),
        ("add.rp.f32", D, [Immediate(1.0), Immediate(1e-30)], 0x3F800001),
        ("add.rm.f64", LONG, [Immediate(1.0), Immediate(-1.0)], 2**63),
        ("mul.wide.s32", LONG, [Immediate(-3), Immediate(4)], 2**64 - 12),
        ("div.s64", LONG, [Immediate(-(2**63)), Immediate(-1)], 2**63),
        ("rem.u64", LONG, [Immediate(7), Immediate(0)], 2**64 - 1),
        ("add.cc.u32", D, [Immediate(-1), Immediate(2)], 1),
        ("selp.b32", D, [Immediate(5), Immediate(6), Immediate(0)], 6),
        ("cvt.s8.s32", LONG, [Immediate(0x180)], 2**64 - 128),
        ("cvt.u8.s32", D, [Immediate(-1)], 255),
        ("cvt.rzi.s16.f32", D, [Immediate(-1e9)], 2**32 - 2**15),
        ("cvt.rn.f32.s32", LONG, [Immediate(-1)], 0xBF800000),
    ],
)
def test_constants_and_longer_results(name, result, sources, expected):
    bench = Bench()
    bench.run(operation(name, result, *sources))
    assert bench.read(result) == [expected] * LANES


def test_a_directed_rounding_does_not_outlast_its_instruction():
    Bench().run(operation("add.rp.f32", D, A, B))
    assert np.float32(1) + np.float32(1e-30) == 1


def test_cvt_reads_the_low_bits_of_a_longer_register():
    bench = Bench()
    bench.write(LONG, [0x1234_5678_9ABC_DE00 + 8 * lane for lane in range(LANES)])
    bench.run(operation("cvt.s32.s8", D, LONG))
    assert_array_equal(bench.rows[D.row].view(np.int32), (8 * np.arange(LANES)).astype(np.int8))


def test_results_may_overlap_sources_and_a_sink_takes_nothing():
    bench, before = Bench(), Bench().rows
    bench.run(operation("mov.v2.b32", Bundle((A, B)), Bundle((B, A))))
    bench.run(operation("mov.b64", Bundle((Sink(), D)), LONG))
    assert_array_equal(bench.rows, before[[LONG.row + 1, B.row, A.row, *range(3, len(before))]])


def test_suffixes_come_in_any_order_but_types_do_not():
    assert lower(operation("cvt.rn.ftz.f16.f32", D, A)) == lower(operation("cvt.f16.f32.ftz.rn", D, A))
    assert lower(operation("cvt.u32.s16", D, A)) != lower(operation("cvt.s16.u32", D, A))


@pytest.mark.parametrize(
    "instruction",
    [
        operation("frobnicate.b32", D, A),
        operation("add.f32x2", LONG, LONG, LONG),
        operation("add.ftz.f64", LONG, LONG, LONG),
        operation("add.rn.rz.f32", D, A, B),
        operation("fma.f32", D, A, B, C),
        operation("fma.rn.oob.f16", SHORT, SHORT, SHORT, SHORT),
        operation("max.f32", D, A, B, C),
        operation("add.s64", LONG, LONG, A),
        operation("add.s32", Immediate(1), A, B),
        operation("add.s32", D, Sink(), B),
        operation("add.s32", D, A._replace(negated=True), B),
        operation("add.s32", D, A._replace(selector="b0"), B),
        operation("add.f16", SHORT, SHORT, Immediate(1.0)),
        operation("vadd.u32.u32.u32", D, A._replace(selector="b7"), B),
        operation("mov.b64", LONG, Bundle((A, B, C))),
    ],
    ids=lambda each: ".".join([each.opcode, *each.suffixes]),
)
def test_what_is_not_modelled_is_refused(instruction):
    with pytest.raises(UnknownInstructionError):
        lower(instruction)

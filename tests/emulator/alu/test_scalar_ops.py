"""Each scalar instruction against its reference."""

import random

import pytest
from numpy.testing import assert_array_equal

from drywarp.emulator.amdgpu.registers import DEFAULT_MODE, REFUSED
from tests.emulator.alu.bench import EXEC, Bench, printed
from tests.emulator.alu.reference import scalar
from tests.support.sweeps import sample

ROWS = list(scalar.rows())
CONSTANTS = (0, 1, 0x7FFF, 0x8000, 0xFFFF, 0xFFBD)
RESULT = 20
TESTED_HERE = ["s_getreg_b32", "s_setreg_b32", "s_setreg_imm32_b32"]


def line(row, constant):
    def named(slot, first):
        return f"s[{first}:{first + 1}]" if slot.bits == 64 else f"s{first}"

    results = [named(slot, RESULT) for slot in row.results if not slot.role]
    sources = [
        hex(constant) if each.role else named(each, 2 * n)
        for n, each in enumerate(row.sources)
        if each.role in ("", "k")
    ]
    return f"{row.name} {', '.join(results + sources)}"


def put(bench, slot, first, bits):
    if slot.role == "scc":
        bench.file.scc = bits
    elif slot.bits == 64:
        bench.set_pair(EXEC if slot.role == "exec" else first, bits)
    else:
        bench.s[first] = int(bench.s[first]) >> slot.bits << slot.bits | bits


@pytest.fixture(scope="module")
def _assembled():
    printed("gfx950", *(line(row, constant) for row in ROWS for constant in CONSTANTS))


@pytest.mark.usefixtures("_assembled")
@pytest.mark.parametrize("row", sample(ROWS, 2), ids=str)
def test_agrees_with_the_reference(row):
    chance, bench, expected = random.Random(row.name), Bench(), Bench()
    for _ in range(200):
        constant, values = chance.choice(CONSTANTS), []
        bench.file.scc, common = chance.getrandbits(1), chance.choice([None, None, None, constant])
        for n, slot in enumerate(row.sources):
            codes = [slot.format.code(common or slot.format.sample(chance)) for _ in range(slot.count or 1)]
            if slot.role == "k":
                codes = [constant]
            else:
                put(bench, slot, RESULT if slot.role == "old" else 2 * n, slot.join(codes))
            values.append(codes if slot.count else slot.format.value(*codes))
        expected.s[:], expected.file.scc = bench.s, bench.file.scc
        returned = row.function(*values)
        for slot, value in zip(
            row.results, returned if isinstance(returned, tuple) else [returned], strict=True
        ):
            put(expected, slot, RESULT, slot.join(value) if slot.count else slot.format.code(value))
        bench.run(line(row, constant))
        assert (bench.s.tolist(), bench.file.scc) == (expected.s.tolist(), expected.file.scc), values
    assert_array_equal(bench.v, expected.v)


def test_a_source_may_be_the_result_or_exec():
    bench = Bench()
    bench.set_pair(0, 0xFF00_0000_00F0)
    bench.set_pair(EXEC, 0x0FF0_0000_0030)
    bench.run("s_and_saveexec_b64 s[0:1], s[0:1]", "s_xor_b64 s[2:3], exec, s[0:1]")
    assert [bench.pair(each) for each in (0, 2, EXEC)] == [
        0x0FF0_0000_0030,
        0x00F0_0000_0000,
        0x0F00_0000_0030,
    ]


def test_fields_of_mode_are_set_and_read():
    bench = Bench()
    bench.s[0] = 0xFFFF_FFF6
    bench.run(
        "s_setreg_b32 hwreg(HW_REG_MODE, 2, 3), s0",
        "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 23, 1), 1",
        "s_getreg_b32 s1, hwreg(HW_REG_MODE)",
        "s_getreg_b32 s2, hwreg(HW_REG_MODE, 3, 4)",
    )
    assert [bench.file.mode, *bench.s[1:3]] == [0x80_03F8, 0x80_03F8, 0xF]


@pytest.mark.parametrize("bit", [12, 27, 28])
def test_a_mode_that_traps_indexes_or_skips_is_refused(bit):
    bench = Bench()
    assert bench.attempt(f"s_setreg_imm32_b32 hwreg(HW_REG_MODE, {bit}, 1), 1") == REFUSED
    assert bench.file.mode == DEFAULT_MODE

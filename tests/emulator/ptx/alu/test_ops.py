"""Every row of the catalogue is an instruction that ptxas knows, and computes what the ISA says."""

import random

import pytest

from drywarp.emulator.ptx.alu.ops.catalogue import OPS
from drywarp.emulator.ptx.alu.ops.video import VIDEO_OPCODES
from drywarp.emulator.ptx.operation import LANES, Register
from tests.emulator.ptx.alu.bench import Bench, assemble, parts_of, text_of
from tests.emulator.ptx.alu.forms import draw_sources, forms
from tests.emulator.ptx.alu.reference import results_of
from tests.emulator.ptx.alu.reference.text import Text, matches
from tests.support.sweeps import sample


def wrong_lanes(op, instruction, chance):
    bench, text, results = Bench(), Text(instruction), parts_of(instruction.operands[0])
    for _ in range(4):
        sources, carries = draw_sources(op, instruction, LANES, chance), chance.getrandbits(LANES)
        for register, codes in sources.items():
            if isinstance(register, Register):
                bench.write(register, [code ^ (register.negated and register.bits == 1) for code in codes])
        bench.frame.carry = carries
        bench.run(instruction)
        for lane, actual in enumerate(zip(*map(bench.read, results), strict=True)):
            codes, carry = [each[lane] for each in sources.values()], carries >> lane & 1
            expected = results_of(text, codes + [carry] * (op.opcode in ("addc", "subc", "madc")))
            expected += (carry,) * ("cc" not in text)
            sizes, found = [*(each.bits for each in results), 1], (*actual, bench.frame.carry >> lane & 1)
            if not all(matches(*each) for each in zip(expected, found, sizes, strict=True)):
                yield f"{text_of(instruction)} of {list(map(hex, codes))} gives {list(map(hex, found))}, not {expected}"


@pytest.mark.parametrize("opcode", OPS)
def test_against_the_reference(opcode):
    # These have hundreds of rows for the combinations of their types, and each row takes a compilation.
    chance, stride = random.Random(0), 5 if opcode in (*VIDEO_OPCODES, "set") and opcode != "vmad" else 1
    wrong = [next(wrong_lanes(*form, chance), None) for form in sample(forms(opcode, stride), 6)]
    assert not any(wrong), "\n".join(filter(None, wrong))


def test_ptxas_accepts_every_form(tmp_path):
    assert assemble([instruction for opcode in OPS for _, instruction in forms(opcode)], tmp_path) == []

"""Each instruction as a kernel that loads its sources from a bench's rows, and stores its results there."""

import random
from typing import NamedTuple

import numpy as np

from drywarp.emulator.ptx.alu.ops.catalogue import OPS
from drywarp.emulator.ptx.operation import LANES, Register
from tests.emulator.ptx.alu.bench import HEADER, Bench, declarations, name_of, parts_of, text_of
from tests.emulator.ptx.alu.forms import draw_sources, forms
from tests.emulator.ptx.alu.products import problems
from tests.emulator.ptx.alu.reference.text import Text, format_of, split


class Trial(NamedTuple):
    instruction: object
    sources: dict

    def bench(self, rows=None):
        bench = Bench()
        for register, codes in self.sources.items():
            if isinstance(register, Register):
                bench.write(register, codes)
        if rows is not None:
            bench.rows[:] = np.frombuffer(rows, np.uint32).reshape(-1, LANES)
        return bench

    def results(self, bench):
        return [bench.read(register) for register in parts_of(self.instruction.operands[0])]

    def agrees(self, first, second):
        """As far as the ISA promises."""
        pairs = zip(self.results(first), self.results(second), strict=True)
        return all(a == b or self._is_near(a, b) for both in pairs for a, b in zip(*both, strict=True))

    def _is_near(self, a, b):
        if self.instruction.opcode in (
            "mma",
            "wmma",
            "mov",
            "selp",
            "slct",
            "set",
            "setp",
            "testp",
            "copysign",
        ):
            return False
        text = Text(self.instruction)
        real, count = format_of(text.types[0]), 2 if text.types[0].endswith("x2") else 1
        if not hasattr(real, "dtype"):
            return False
        x, y = ([real.value(each) for each in split(code, real.bits, count)] for code in (a, b))
        if "approx" not in text and "full" not in text:
            return all(repr(p) == repr(q) for p, q in zip(x, y, strict=True))  # NaNs may differ
        relative = 2.0**-6 if real.bits == 16 else 2.0**-10 if text.opcode == "tanh" else 2.0**-19
        absolute = 2.0**-19 if text.opcode in ("sin", "cos", "lg2") else real.normal
        return np.allclose(x, y, relative, absolute, equal_nan=True)


def trials(opcodes=OPS, stride=1):
    chance = random.Random(0)
    for op, instruction in (form for opcode in opcodes for form in forms(opcode, stride)):
        sources = draw_sources(op, instruction, LANES, chance)
        last = next(reversed(sources))
        if op.opcode in ("div", "rem") and instruction.suffixes[-1][0] != "f":  # by zero it is unspecified
            sources[last] = [code or 1 for code in sources[last]]
        if op.opcode in ("sin", "cos"):  # their error is bounded only near zero
            sources[last] = [format_of("f32").code(chance.uniform(-3.14, 3.14)) for _ in range(LANES)]
        yield Trial(instruction, sources)


def matrix_trials():
    return [Trial(problem.instruction, problem.sources) for problem in problems()]


def _moves(register, *, is_load):
    name, count = name_of(register), -(-register.bits // 32)
    words = ", ".join(f"%w{n}" for n in range(count))
    rows = [(f"%w{n}", f"[%rows+{4 * LANES * (register.row + n)}]") for n in range(count)]
    if register.bits == 1:
        into, out_of = f"setp.ne.b32 {name}, %w0, 0;", f"selp.b32 %w0, -1, 0, {name};"
    elif register.bits <= 32:
        into, out_of = f"cvt.u{register.bits}.u32 {name}, %w0;", f"cvt.u32.u{register.bits} %w0, {name};"
    else:
        into, out_of = (
            f"mov.b{register.bits} {name}, {{{words}}};",
            f"mov.b{register.bits} {{{words}}}, {name};",
        )
    if is_load:
        return [*(f"ld.b32 {word}, {place};" for word, place in rows), into]
    return [out_of, *(f"st.b32 {place}, {word};" for word, place in rows)]


def module_text(some, architecture):
    """Kernel `trial{n}` runs the nth. The carry starts clear."""
    lines = [HEADER.format(architecture)]
    for number, (instruction, sources) in enumerate(some):
        lines += [
            f".visible .entry trial{number}(.param .u64 rows) {{",
            f".reg .b32 %w<4>; .reg .b64 %rows; {declarations([instruction])}",
            "ld.param.u64 %rows, [rows]; mov.u32 %w0, %tid.x; mad.wide.u32 %rows, %w0, 4, %rows;",
            *(line for each in sources if isinstance(each, Register) for line in _moves(each, is_load=True)),
            f"add.cc.u32 %w0, %w0, 0; {text_of(instruction)}",
            *(line for each in parts_of(instruction.operands[0]) for line in _moves(each, is_load=False)),
            "ret; }",
        ]
    return "\n".join(lines)

"""Calls the handler of one instruction on a frame of its own, and writes the same instruction as text."""

import ctypes
import itertools
import re
import subprocess

import numpy as np

from drywarp.emulator.native.handlers import addresses
from drywarp.emulator.ptx.alu.lower import lower
from drywarp.emulator.ptx.operation import LANES, Bundle, Frame, Immediate, Operation, Register, Sink
from tests.support.tools import tool

HEADER = ".version 8.7 .target sm_{} .address_size 64"
ALL = 2**LANES - 1
_HANDLER = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p)
_ROWS = 80


def operation(name, *operands):
    opcode, *suffixes = name.split(".")
    return Operation(opcode, tuple(suffixes), operands)


def allocator():
    """Gives each register rows of its own."""
    rows = itertools.count()
    return lambda bits, **modifiers: Register(min(itertools.islice(rows, -(-bits // 32))), bits, **modifiers)


def parts_of(*operands):
    return [part for each in operands for part in (each.parts if isinstance(each, Bundle) else [each])]


def name_of(register):
    return f"%x{register.bits}_{register.row}"


def declarations(operations):
    registers = {
        each[:2] for one in operations for each in parts_of(*one.operands) if isinstance(each, Register)
    }
    return "".join(
        f".reg .{f'b{bits}' if bits > 1 else 'pred'} {name_of(Register(row, bits))};"
        for row, bits in sorted(registers)
    )


def text_of(instruction):
    def written(operand):
        if isinstance(operand, Bundle):
            parts = list(map(written, operand.parts))
            return "|".join(parts) if instruction.opcode in ("setp", "lop3") else f"{{{', '.join(parts)}}}"
        if isinstance(operand, Sink | Immediate):
            return str(operand.value) if isinstance(operand, Immediate) else "_"
        sign = ("!" if operand.bits == 1 else "-") * operand.negated
        return sign + ".".join(filter(None, [name_of(operand), operand.selector]))

    return f"{'.'.join([instruction.opcode, *instruction.suffixes])} {', '.join(map(written, instruction.operands))};"


def assemble(instructions, folder, architecture=90):
    """What ptxas has against them."""
    lines = [
        f"{HEADER.format(architecture)} .entry forms() {{ {declarations(instructions)}",
        *map(text_of, instructions),
        "}",
    ]
    (folder / "forms.ptx").write_text("\n".join(lines))
    command = [tool("ptxas"), f"-arch=sm_{architecture}", "forms.ptx", "-o", "forms.cubin"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    errors = re.findall(r"line (\d+); (?:error|fatal) *: (.*)", done.stderr)
    return [f"{lines[int(line) - 1]} {error}" for line, error in errors] or [done.stderr] * bool(
        done.returncode
    )


class Bench:
    """Every bit that a test does not set is noise."""

    def __init__(self):
        start = Frame.fields["rows"].offset // 4
        self._words = np.random.default_rng(0).integers(2**32, size=start + _ROWS * LANES, dtype=np.uint32)
        self.frame, self.rows = Frame(self._words.ctypes.data), self._words[start:].reshape(_ROWS, LANES)

    def write(self, register, codes):
        if register.bits == 1:
            self.rows[register.row] = [ALL * code for code in codes]
            return
        noise = self.rows[register.row] & np.uint32(ALL << register.bits & ALL)
        for word in range(-(-register.bits // 32)):
            self.rows[register.row + word] = noise | np.uint32([code >> 32 * word & ALL for code in codes])

    def read(self, register):
        words = self.rows[register.row :][: -(-register.bits // 32)].T.tolist()
        if register.bits == 1:
            return [{0: 0, ALL: 1}[word] for (word,) in words]
        return [sum(word << 32 * n for n, word in enumerate(lane)) % 2**register.bits for lane in words]

    def run(self, instruction, active=ALL):
        handler, slots = lower(instruction)
        self.frame.active, operands = active, np.array(slots, np.int64)
        assert _HANDLER(addresses([handler])[handler])(self.frame.address, operands.ctypes.data) == 0

"""Runs single instructions on a register file, with no dispatch loop."""

import atexit
import ctypes
import functools
import re
import subprocess

import numpy as np

from drywarp.emulator.amdgpu.alu.lower import lower
from drywarp.emulator.amdgpu.registers import DEFAULT_MODE, DONE, LANES, ROWS, RegisterFile
from drywarp.emulator.native.handlers import addresses
from drywarp.isa.disassembler import SLOT
from drywarp.isa.instruction import parse_instruction
from drywarp.isa.pool import Pool
from tests.support.tools import tool

VCC, M0, EXEC = 106, 124, 126
EVERY_LANE = (1 << LANES) - 1
_HANDLER = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p, ctypes.c_void_p)
_PRINTED = {}


@functools.cache
def _pool():
    pool = Pool(1)
    atexit.register(pool.close)
    return pool


def disassembled(arch, encodings):
    padded = b"".join(each.ljust(SLOT, b"\0") for each in encodings)
    return [
        text for reply in _pool().decode(arch, padded, bytes(map(len, encodings))) for text in reply.texts
    ]


def printed(arch, *lines):
    """Each line of assembly as the disassembler gives it back."""
    if new := [line for line in dict.fromkeys(lines) if (arch, line) not in _PRINTED]:
        command = [tool("llvm-mc-22"), "-triple=amdgcn-amd-amdhsa", f"-mcpu={arch}", "-show-encoding"]
        listing = subprocess.run(command, input="\n".join(new), capture_output=True, text=True, check=False)
        assert not listing.returncode, listing.stderr
        encodings = [
            bytes.fromhex(re.sub("0x|,", "", each)) for each in re.findall(r"g: \[(.*)\]", listing.stdout)
        ]
        _PRINTED.update(zip([(arch, line) for line in new], disassembled(arch, encodings), strict=True))
    return [_PRINTED[arch, line] for line in lines]


@functools.cache
def _compiled(arch, line):
    call = lower(parse_instruction(*printed(arch, line)), arch)
    return _HANDLER(addresses([call.handler])[call.handler]), np.array(call.operands, np.int64)


class Bench:
    """Its registers start with noise, and all its lanes are active."""

    def __init__(self, arch="gfx950", mode=DEFAULT_MODE, seed=0):
        self.arch, self.file = arch, RegisterFile()
        self.v = self._view(self.file.vectors, ROWS * LANES).reshape(ROWS, LANES)
        self.s = self._view(self.file.scalars, 128)
        noise = np.random.default_rng(seed)
        self.v[:], self.s[:] = (noise.integers(1 << 32, size=each.shape) for each in (self.v, self.s))
        self.file.mode = mode
        self.set_pair(EXEC, EVERY_LANE)

    @staticmethod
    def _view(pointer, count):
        return np.ctypeslib.as_array((ctypes.c_uint32 * count).from_address(pointer.address))

    def pair(self, first):
        return int(self.s[first]) | int(self.s[first + 1]) << 32

    def set_pair(self, first, value):
        self.s[first : first + 2] = value & 0xFFFF_FFFF, value >> 32

    def lanes(self, first, count):
        """Each lane's value in a run of registers."""
        return [int.from_bytes(each.tobytes(), "little") for each in self.v[first : first + count].T]

    def set_lanes(self, first, count, values):
        data = b"".join(value.to_bytes(4 * count, "little") for value in values)
        self.v[first : first + count] = np.frombuffer(data, np.uint32).reshape(LANES, count).T

    def attempt(self, line):
        handler, operands = _compiled(self.arch, line)
        return handler(self.file.address, operands.ctypes.data)

    def run(self, *lines):
        printed(self.arch, *lines)
        for line in lines:
            assert self.attempt(line) == DONE, line
        return self


def flags(mask):
    return np.array([mask >> lane & 1 for lane in range(LANES)], bool)

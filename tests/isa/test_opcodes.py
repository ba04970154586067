"""Sweeps the opcode space of each architecture, and holds the tables against LLVM's tools."""

import contextlib
import re
import struct

import pytest

from drywarp.isa.effects import SCANNED_ARCHS, Flow
from drywarp.isa.pool import Pool
from drywarp.isa.table import Table
from tests.support.kernels import run
from tests.support.tools import tool

# Compute kernels have no use for these, and the scan says so rather than guess.
NOT_MODELLED = r"image_\w+|s_cbranch_([gi]_fork|join)|s_rfe_\w+|v_mfma_ld_scale_b32"


def candidates():
    """Each opcode of each format, with operands of several kinds: registers, literals, SDWA and DPP."""
    literal = 0x12345678
    for opcode in range(128):
        yield from ((0x80000000 | opcode << 23 | low,) for low in (0x080404, 0x000004, 0x080000, 0))
        yield from (
            (0xBF000408 | opcode << 16,),
            (0xBF0004FF | opcode << 16, literal),
            (0xBF800001 | opcode << 16,),
        )
        yield (0xBF800000 | opcode << 16,)
        for bits in (0, 0x4000, 0x8000, 0x10000, 0x14000, 0x18000):
            yield from (
                (0xDC000000 | opcode << 18 | bits, high)
                for high in (0x087F0402, 0x08000002, 0x402, 0x7F0402, 0x087F0002)
            )
        yield from ((0xE0000000 | opcode << 18 | bits, 0x01020802) for bits in (0x1000, 0x5000, 0x11000))
        yield (0xE0000000 | opcode << 18, 0)
    for opcode in range(256):
        yield from ((0xBE800000 | opcode << 8 | low,) for low in (0x080004, 0x080000, 4, 0))
        for word in (0x7E100000 | opcode << 9, 0x7C000800 | opcode << 17, (opcode & 63) << 25 | 0x100800):
            yield from (
                (word | 0x104,),
                (word | 0xFF, literal),
                (word | 0xF9, 0x06060604),
                (word | 0xFA, 0xFF015004),
            )
        yield from ((0xC0000000 | opcode << 18 | low, 0) for low in (0x20202, 0x20002, 0x200, 0, 0x30202))
        for high in (0x10080402, 0x10000402, 0x10000002, 0x80402, 0x402, 2, 0, 0x10000000, 0x400):
            yield (0xD8000000 | opcode << 17, high)
    for opcode in range(1024):
        yield from (
            (0xD0000040 | opcode << 16, high) for high in (0x04821110, 0x21110, 0x110, 0x910, 0x421110)
        )
        yield (0xD0004040 | opcode << 16, 0x18021110)


@pytest.fixture(scope="module", params=SCANNED_ARCHS)
def table(request):
    table = Table(request.param)
    for words in candidates():
        table.encodings.split(struct.pack(f"<{len(words)}I", *words))
    with contextlib.closing(Pool(2)) as pool:
        table.decode_new(pool)
    return table


def decoded(table):
    valid = ((text, row) for text, row in zip(table.texts, table.rows, strict=True) if "/*" not in text)
    return [(text, row) for text, row in valid if not text.startswith(".long")]


def test_every_mnemonic_is_modelled(table):
    mnemonics = {text.split()[0] for text, _ in decoded(table)}
    modelled = {text.split()[0] for text, row in decoded(table) if row["flow"] != Flow.UNKNOWN}
    assert len(modelled) > 1500
    assert {name for name in mnemonics - modelled if not re.fullmatch(NOT_MODELLED, name)} == set()


def test_every_register_operand_has_a_role(table):
    for text, row in decoded(table):
        if row["flow"] != Flow.UNKNOWN and "hwreg" not in text:
            assert table.forms[row["form"]]["access"][:-1][row["end"][:-1] > 0].all(), text


def test_passes_agree_with_the_scheduling_model(table):
    ours = {
        text: table.forms[row["form"]]["passes"]
        for text, row in decoded(table)
        if re.match("v_s?mfmac?_[fi]", text)
    }
    # llvm-mca does not see that the formats change the passes of f8f6f4. The test of spacing covers those.
    ours = {text: passes for text, passes in ours.items() if not re.search(r"[, ]s[\d\[]|f8f6f4", text)}
    report = run(
        tool("llvm-mca-22"), "-mtriple=amdgcn", f"-mcpu={table.arch}", "-instruction-tables", "-resource-pressure=0",
        "-skip-unsupported-instructions=parse-failure", input="\n".join(ours),
    )  # fmt: skip
    latencies = {
        text.strip(): int(cycles) for cycles, text in re.findall(r"^ \d+ +(\d+) .*?(v_.*)", report, re.M)
    }
    assert len({text.split()[0] for text in latencies}) == len({text.split()[0] for text in ours}) > 25
    assert {text: ours[text] + 4 for text in latencies} == latencies

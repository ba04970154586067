"""The instructions that move matrices: `ldmatrix` and its kin, `wmma.load` and `wmma.store`."""

import functools
import re
from collections.abc import Iterator
from typing import Final

from drywarp.emulator.engine.access import READ, WRITE
from drywarp.emulator.ptx.core.state import EVERY_LANE, NONE
from drywarp.emulator.ptx.lowering.lowered import Context, Lowered, Suffixes, operands_of, parts_of, refuse
from drywarp.emulator.ptx.lowering.meetings import of_whole_warp
from drywarp.emulator.ptx.lowering.memory import SHARED_SPACES, address_fields
from drywarp.emulator.ptx.matrix.layouts import wmma_fragment
from drywarp.emulator.ptx.matrix.shapes import TYPES
from drywarp.emulator.ptx.operation import LANES, Immediate
from drywarp.emulator.ptx.syntax.tree import Statement

_SHAPE: Final = re.compile(r"m(\d+)n(\d+)k(\d+)")


def _aligned(statement: Statement) -> Suffixes:
    suffixes = Suffixes(statement)
    suffixes.need("sync")
    suffixes.take("aligned")
    return suffixes


def lower_tiles(statement: Statement, context: Context) -> Iterator[Lowered]:
    suffixes, is_load = _aligned(statement), statement.opcode == "ldmatrix"
    suffixes.need("m8n8")
    suffixes.need("b16")
    transposes = bool(suffixes.take("trans"))
    first, second = operands_of(statement, 2)
    if statement.opcode == "movmatrix" and transposes:
        suffixes.finish()
        yield of_whole_warp(
            Lowered("transpose_matrix", (context.register(first, 32), context.source(second), NONE))
        )
        return
    count, space = int(suffixes.need("x1", "x2", "x4")[1]), suffixes.take(*SHARED_SPACES)
    suffixes.finish()
    data, address = (first, second) if is_load else (second, first)
    rows = [context.register(each, 32) if is_load else context.source(each) for each in parts_of(data, count)]
    fields = {**address_fields(context, address, space), "size": 16}
    handler, site = "load_matrices" if is_load else "store_matrices", {"action": READ if is_load else WRITE}
    yield of_whole_warp(Lowered(handler, (count, transposes, *rows), fields, site))


def lower_fragment(statement: Statement, context: Context) -> Iterator[Lowered]:
    suffixes = _aligned(statement)
    is_load, by_rows = suffixes.need("load", "store") == "load", suffixes.need("row", "col") == "row"
    matrix, kind = suffixes.need(*("abc" if is_load else "d")), suffixes.need(*TYPES)
    shape = suffixes.take(*filter(_SHAPE.fullmatch, statement.suffixes)) or refuse("wmma needs a shape")
    space = suffixes.take("global", *SHARED_SPACES)
    suffixes.finish()
    fragment = wmma_fragment(shape, matrix, kind)
    m, n, k = map(int, re.findall(r"\d+", shape))
    rows, columns = {"a": (m, k), "b": (k, n)}.get(matrix, (m, n))
    first, second, stride, *_ = (*operands_of(statement, 2, 3), Immediate(columns if by_rows else rows))
    data, address = (first, second) if is_load else (second, first)
    width = max(fragment.bits, 32)
    words = [
        context.register(each, width) + word if is_load else context.source(each, f"b{width}", word)
        for each in parts_of(data, fragment.registers)
        for word in range(width // 32)
    ]
    bits, parts = _parts(shape, matrix, kind, by_rows)
    table = (value for start, places in parts for value in (words[start // 32], start % 32, *places))
    fields = {**address_fields(context, address, space), "size": bits // 8}
    site = {"action": READ if is_load else WRITE, "result_bits": EVERY_LANE}
    operands = (context.source(stride), fragment.bits, len(parts), *table)
    yield of_whole_warp(Lowered("move_fragment", operands, fields, site))


@functools.cache
def _parts(shape: str, matrix: str, kind: str, by_rows: bool) -> tuple[int, list[tuple[int, list[int]]]]:
    """The bits of a part. For each part: the bit of the fragment at which it starts, its lines, and its bytes."""
    fragment = wmma_fragment(shape, matrix, kind)
    fragment = fragment if by_rows else fragment.transposed()
    lies_together = fragment.bits >= 32 or fragment.element(0, 1) == (0, 1)
    bits = 32 if lies_together else fragment.bits
    if bits < 8:
        refuse(f"fragment {matrix} of {kind} cannot have this layout")
    parts = []
    for start in range(0, fragment.items * fragment.bits, bits):
        item, rest = divmod(start, fragment.bits)
        lines, places = zip(*(fragment.element(lane, item) for lane in range(LANES)), strict=True)
        parts.append((start, [*lines, *((place * fragment.bits + rest) // 8 for place in places)]))
    return bits, parts

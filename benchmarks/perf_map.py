"""Names the emulator's generated code for Linux's `perf`."""

import os
import re
from itertools import pairwise
from pathlib import Path

from drywarp.binary.elf import STT_FUNC, Elf
from drywarp.binary.region import Region
from drywarp.emulator.native import handlers, library

_LONGEST_HANDLER = 1 << 12


def write_perf_map(core: str) -> None:
    """Call it once the kernels have run."""
    symbols = Elf(Region.of_bytes(library.object_code(core))).all_symbols()
    functions = [symbol for symbol in symbols if symbol.type == STT_FUNC]
    anchor = next(symbol for symbol in functions if symbol.name == library.symbol_of(core, "run_slice"))
    base = library.entry_address(core, "run_slice") - anchor.value
    rows = [(base + symbol.value, symbol.size, _plain_name(symbol.name)) for symbol in functions]
    starts = sorted((address, handler.define.__module__) for handler, address in handlers.LOADED.items())
    for (start, module), (end, _) in pairwise([*starts, (1 << 63, "")]):
        rows.append((start, min(end - start, _LONGEST_HANDLER), f"handlers of {module.split('.', 2)[2]}"))
    Path(f"/tmp/perf-{os.getpid()}.map").write_text(
        "".join(f"{a:x} {size:x} {name}\n" for a, size, name in rows)
    )


def _plain_name(symbol: str) -> str:
    """The last part of a mangled or a dotted name."""
    name, rest = symbol.rpartition(".")[2], symbol.removeprefix("_ZN")
    while length := re.match(r"\d+", rest):
        name, rest = rest[length.end() :][: int(length[0])], rest[length.end() + int(length[0]) :]
    return name

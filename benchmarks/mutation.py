"""Weakens one s_waitcnt or s_nop in compiler-made kernels, and counts how often the scan notices.

Mutants are drawn from the bytes, without asking the scan. Each survivor is then sorted by `survivors`, which
does not use the scan either. One that fits no class fails the run.
"""

import argparse
import random
import struct
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.packages import VERSIONS, wheel
from benchmarks.survivors import why_nop_survives, why_wait_survives
from drywarp.binary.code_object import CodeObject, Function
from drywarp.binary.elf import Elf
from drywarp.binary.find import find_items
from drywarp.binary.items import GpuCode
from drywarp.binary.region import Region
from drywarp.isa.effects import SCANNED_ARCHS
from drywarp.scan.run import scan
from tests.support.reference import Line, branch_target, disassemble, reachable

S_NOP, S_WAITCNT = 0xBF80, 0xBF8C
BATCH = 100


class Site(NamedTuple):
    path: Path
    function: Function
    file_offset: int  # of the function
    address: int


class Mutant(NamedTuple):
    site: Site
    lines: list[Line]  # the function before the change
    place: int
    counter: str | None  # the field that was raised by one; None for an s_nop that lost a wait state


def candidate_sites(package: str, folder: Path) -> Iterator[Site]:
    """Every word in a function that looks like one of the two. `draw` drops constants and padding."""
    for number, item in enumerate(find_items([wheel(package)])):
        if (
            not isinstance(item, GpuCode)
            or item.arch.name not in SCANNED_ARCHS
            or item.place.artifact.endswith(".co")
        ):
            continue  # amd-aiter's .co files are hand-written; its .hsaco files come from Triton
        path = folder / f"{package}-{number}.co"
        path.write_bytes(item.data)
        text = next(each for each in Elf(Region.of_bytes(item.data)).sections if each.name == ".text")
        code_object = CodeObject(item.data)
        for function in (*code_object.kernels, *code_object.functions):
            offset = function.address - text.address + text.offset
            opcodes = np.frombuffer(item.data, "<u4", function.size // 4, offset) >> 16
            for word in np.flatnonzero((opcodes == S_NOP) | (opcodes == S_WAITCNT)).tolist():
                yield Site(path, function, offset, function.address + 4 * word)


def draw(sites: list[Site], count: int, rng: random.Random) -> Iterator[Mutant]:
    rng.shuffle(sites)
    for site in sites:
        start, end = site.function.address, site.function.address + site.function.size
        listing = disassemble(site.path, f"--start-address={start}", f"--stop-address={end}")
        lines = [line for lines in listing.values() for line in lines]
        place = next((n for n, line in enumerate(lines) if line.address == site.address), None)
        if place is None or place not in reachable(lines):
            continue
        counters = [name for name in ("vmcnt", "lgkmcnt") if name in lines[place].text]
        if counters or lines[place].mnemonic == "s_nop":
            yield Mutant(site, lines, place, rng.choice(counters) if counters else None)
            if not (count := count - 1):
                return


def weakened(wait: int, counter: str) -> int:
    """The s_waitcnt that leaves one more instruction in flight."""
    if counter == "lgkmcnt":
        return wait + (1 << 8)
    count = (wait & 0xF | wait >> 10 & 0x30) + 1
    return wait & ~0xC00F | count & 0xF | count >> 4 << 14


def mutated(mutant: Mutant) -> bytes:
    site, data = mutant.site, bytearray(mutant.site.path.read_bytes())
    shift = site.file_offset - site.function.address
    (word,) = struct.unpack_from("<I", data, site.address + shift)
    if mutant.counter:
        word = weakened(word, mutant.counter)
    elif word & 0xF:
        word -= 1
    else:
        return _without_word(data, mutant, shift)
    struct.pack_into("<I", data, site.address + shift, word)
    return bytes(data)


def _without_word(data: bytearray, mutant: Mutant, shift: int) -> bytes:
    """Any instruction in place of `s_nop 0` would be a wait state too, so the rest of the function moves up."""
    removed, end = mutant.site.address, mutant.site.function.address + mutant.site.function.size

    def moved(address: int) -> int:
        return address - 4 if removed < address < end else address

    for previous, line in pairwise([mutant.lines[0], *mutant.lines]):
        if (target := branch_target(line)) is not None:
            struct.pack_into("<h", data, line.address + shift, (moved(target) - moved(line.address) - 4) // 4)
        elif previous.mnemonic == "s_getpc_b64" and line.mnemonic == "s_add_u32" and line.size == 8:
            (distance,) = struct.unpack_from("<i", data, line.address + 4 + shift)
            struct.pack_into(
                "<i", data, line.address + 4 + shift, moved(line.address + distance) - moved(line.address)
            )
    data[removed + shift : end + shift] = data[removed + 4 + shift : end + shift] + struct.pack(
        "<I", S_NOP << 16
    )
    return bytes(data)


def verdicts(mutants: list[Mutant], folder: Path) -> Iterator[bool]:
    """Whether the scan finds more in each mutant than in its original."""
    paths = [folder / f"mutant-{number}.co" for number in range(len(mutants))]
    for path, mutant in zip(paths, mutants, strict=True):
        path.write_bytes(mutated(mutant))
    outcome = scan([*paths, *{mutant.site.path for mutant in mutants}])
    assert not outcome.coverage.unchecked, outcome.coverage.unchecked
    found = Counter(finding.artifact for finding in outcome.findings)
    return (
        found[str(path)] > found[str(mutant.site.path)] for path, mutant in zip(paths, mutants, strict=True)
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--each", type=int, default=400, help="mutants from each package")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    rng = random.Random(options.seed)
    tally: Counter[tuple[str, str]] = Counter()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for package in VERSIONS:
            mutants = list(draw(list(candidate_sites(package, folder)), options.each, rng))
            for batch in (mutants[start : start + BATCH] for start in range(0, len(mutants), BATCH)):
                for mutant, found in zip(batch, verdicts(batch, folder), strict=True):
                    tally[mutant.lines[mutant.place].mnemonic, "found" if found else _why(mutant)] += 1

    total, found_count = tally.total(), sum(count for (_, why), count in tally.items() if why == "found")
    print(f"{found_count} of {total} mutants found: {found_count / total:.1%}")
    for (mnemonic, why), count in sorted(tally.items(), key=lambda item: (item[0][0], -item[1])):
        print(f"{count:5}  {mnemonic:9}  {why}")
    return any(why == "NO REASON" for _, why in tally)


def _why(mutant: Mutant) -> str:
    lines, place = mutant.lines, mutant.place
    reason = (
        why_wait_survives(lines, place, mutant.counter) if mutant.counter else why_nop_survives(lines, place)
    )
    if reason is None:
        print(f"no reason for {mutant.site.path.name}, {mutant.counter or ''} at {mutant.site.address:#x}:")
        for n in range(max(place - 6, 0), min(place + 5, len(lines))):
            print(f"  {'>' if n == place else ' '} {lines[n].text}")
    return reason or "NO REASON"


if __name__ == "__main__":
    sys.exit(main())

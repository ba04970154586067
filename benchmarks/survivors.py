"""Why a weakened s_waitcnt or s_nop is no hazard, worked out from llvm-objdump's text alone.

The names in parentheses are the rules in docs/hazards.md.
"""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tests.support.reference import Line, early_uses, loaded, memory_kind, registers, successors

ORDERS_OTHER_WAVES = re.compile(r"buffer_(inv|wbl2|wbinvl1)|\w+_atomic|.* (sc1|glc)\b")


def why_wait_survives(lines: list[Line], place: int, counter: str) -> str | None:
    wait = lines[place]
    raised = re.sub(rf"{counter}\((\d+)\)", lambda field: f"{counter}({int(field[1]) + 1})", wait.text)
    weakened = [*lines[:place], wait._replace(text=raised), *lines[place + 1 :]]

    def breaks(leniency: str | None) -> bool:
        return bool(early_uses(weakened, without=leniency) - early_uses(lines, without=leniency))

    if breaks(None):
        return None  # a real hazard, which the scan missed
    if place == 0 or lines[place + 1].mnemonic == "s_setpc_b64":
        return "the calling convention asks for it, and no caller in the file depends on it (R7)"
    if breaks("R3"):
        return "a load goes over an older one that lands first (R3)"
    if breaks("C9"):
        return "a full counter has retired the load already (C9)"
    ahead = [lines[n] for n in _until_memory(lines, place)]
    if any(line.mnemonic == "s_barrier" for line in ahead):
        return "it only orders memory for a barrier (W3)"
    if any(ORDERS_OTHER_WAVES.match(line.text) for line in (lines[place - 1], *ahead)):
        return "it only orders memory for a fence, an atomic or a volatile access (W8 to W10)"
    if counter == "lgkmcnt" and breaks("C6"):
        return "LLVM waits for zero, yet the LDS read has enough younger ones behind it (C6)"
    return "it is stronger than any register needs: each load is still retired before its use (C5 to C8)"


def _until_memory(lines: list[Line], place: int) -> Iterator[int]:
    """The instructions after `place`, on each path up to the next one that touches memory or waits."""
    onward, seen = successors(lines), set()
    pending = list(onward[place])
    while pending:
        if (n := pending.pop()) not in seen:
            seen.add(n)
            yield n
            if not memory_kind(lines[n]) and lines[n].mnemonic != "s_barrier":
                pending += onward[n]


def _results(line: Line) -> set[str]:
    two = re.match(r"v_(\w+_co_|div_scale|mad_[iu]64)", line.text)
    return registers(", ".join(line.operands[: 2 if two else 1])) if line.text.startswith("v_") else set()


class Padding(NamedTuple):
    """A pair that LLVM pads and the rules do not."""

    reason: str
    states: int
    applies: Callable[[Line, Line], object]


PADDINGS = (
    Padding(
        "LLVM pads a carry-in or the mask of v_cndmask, which the ISA does not ask for (S2)",
        2,
        lambda first, then: (
            re.match(r"v_(cndmask|addc|subb)", then.text) and _results(first) & registers(then.operands[-1])
        ),
    ),
    Padding(
        "LLVM pads the old value of a DPP result, which is no source (S5)",
        2,
        lambda first, then: then.mnemonic.endswith("_dpp") and _results(first) & _results(then),
    ),
    Padding(
        "LLVM pads DPP after any write, and only a VALU's is a hazard (S5)",
        2,
        lambda first, then: then.mnemonic.endswith("_dpp") and loaded(first) & registers(then.text),
    ),
    Padding(
        "LLVM takes a v_writelane that spills an SGPR pair for a write to that pair, and it only reads it (S2)",
        2,
        lambda first, then: first.mnemonic == then.mnemonic == "v_writelane_b32",
    ),
    Padding(
        "LLVM pads after packed math, which moves no result within its register (S9)",
        1,
        lambda first, then: (
            re.match(r"v_(pk_|fma_mix(lo)?_)", first.text)
            and then.text.startswith("v_")
            and _results(first) & registers(then.text)
        ),
    ),
    Padding(
        "LLVM pads a write over a moved result, and only a read is a hazard (S9)",
        1,
        lambda first, then: (
            re.search(r"dst_sel:(BYTE|WORD)|op_sel:", first.text) and _results(first) & _results(then)
        ),
    ),
    Padding(
        "LLVM pads a load over the C of a matrix instruction, and only a VALU is a hazard (M5)",
        15,
        lambda first, then: (
            first.text.startswith("v_mfma")
            and memory_kind(then)
            and registers(first.operands[3].split()[0]) & registers(then.operands[0])
        ),
    ),
)


def why_nop_survives(lines: list[Line], place: int) -> str | None:
    onward = successors(lines)
    backward: list[list[int]] = [[] for _ in lines]
    for n, targets in enumerate(onward):
        for target in targets:
            backward[target].append(n)
    left = _states(lines[place]) - 1
    for padding in PADDINGS:
        for first, before in _within(lines, backward, place, padding.states - left):
            for then, _ in _within(lines, onward, place, padding.states - left - before):
                if padding.applies(lines[first], lines[then]):
                    return padding.reason
    replaced = registers(lines[place - 1].operands[0]) if lines[place - 1].text.startswith("s_") else set()
    if replaced & _results(lines[place - 2]) & registers(lines[place + 1].text):
        return "LLVM pads a VALU's SGPR result that the scalar ALU has already replaced (S2)"
    neighbours = {memory_kind(lines[place - 1]), memory_kind(lines[place + 1])}
    if not left and (neighbours == {"scalar"} or neighbours <= {"vector", "flat"}):
        return "it breaks a run of memory instructions for XNACK replay, which the rules leave out"
    return None


def _states(line: Line) -> int:
    return int(line.operands[0], 0) + 1 if line.mnemonic == "s_nop" else 1


def _within(lines: list[Line], edges: list[list[int]], start: int, states: int) -> Iterator[tuple[int, int]]:
    """Each instruction with fewer than `states` wait states between it and `start`, and how many there are."""
    pending = [(n, 0) for n in edges[start]] if states > 0 else []
    while pending:
        n, gap = pending.pop()
        yield n, gap
        if gap + _states(lines[n]) < states:
            pending += [(further, gap + _states(lines[n])) for further in edges[n]]

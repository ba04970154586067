"""A second, slow opinion on wait counters. It reads llvm-objdump's text and shares no code with the scan.

It follows each load along every path, where the scan merges all loads in one data flow.
"""

import re
from typing import NamedTuple

from tests.support.kernels import run
from tests.support.tools import tool

LIMITS = {"vmcnt": 63, "lgkmcnt": 15}


class Line(NamedTuple):
    address: int
    size: int
    text: str

    @property
    def mnemonic(self):
        return self.text.split()[0]

    @property
    def operands(self):
        return self.text.partition(" ")[2].split(", ")


def disassemble(path, *options):
    """The instructions of each function, by its name."""
    functions = {}
    for line in run(tool("llvm-objdump-22"), "-d", *options, path).splitlines():
        if header := re.fullmatch(r"[\da-f]+ <(.*)>:", line):
            lines = functions[header[1]] = []
        elif found := re.match(r"\t(.*?) *// ([\dA-F]+):((?: [\dA-F]{8})+)", line):
            lines.append(Line(int(found[2], 16), 4 * len(found[3].split()), found[1]))
    return functions


def registers(text):
    found = set()
    for file, single, first, last in re.findall(r"\b([vsa])(?:(\d+)\b|\[(\d+):(\d+)\])", text):
        found |= {f"{file}{n}" for n in range(int(single or first), int(single or last) + 1)}
    for half in ("lo", "hi"):
        if re.search(rf"\bvcc(_{half})?\b|v_div_fmas|s_cbranch_vcc", text):
            found.add(f"vcc_{half}")
    return found


def branch_target(line):
    if line.mnemonic.startswith(("s_branch", "s_cbranch")):
        return line.address + 4 + 4 * ((int(line.operands[0]) + 0x8000) % 0x10000 - 0x8000)
    return None


def successors(lines):
    place = {line.address: n for n, line in enumerate(lines)}
    found = []
    for n, line in enumerate(lines):
        stops = line.mnemonic in ("s_branch", "s_endpgm", "s_setpc_b64") or line.text == "s_trap 2"
        onward = [] if stops or n + 1 == len(lines) else [n + 1]
        found.append(onward + ([place[branch_target(line)]] if branch_target(line) is not None else []))
    return found


def reachable(lines):
    onward, seen, pending = successors(lines), set(), [0]
    while pending:
        if (n := pending.pop()) not in seen:
            seen.add(n)
            pending += onward[n]
    return seen


def memory_kind(line):
    patterns = {
        "vector": r"(global|buffer|scratch)_(load|store|atomic|wbl2)",
        "flat": r"flat_",
        "lds": r"ds_",
        "scalar": r"s_(buffer_)?load|s_mem(real)?time",
    }
    return next((kind for kind, pattern in patterns.items() if re.match(pattern, line.text)), None)


def loaded(line):
    if not memory_kind(line) or re.search(r"_lds_| lds\b", line.text):
        return set()
    has_result = re.match(
        r"\w+_load|ds_(read|b?permute|swizzle|\w+_rtn)|s_mem|\w+_atomic.* (sc0|glc)", line.text
    )
    return registers(line.operands[0]) if has_result else set()


def wait_counts(line):
    if line.mnemonic == "s_swappc_b64":  # the callee waits for everything
        return dict.fromkeys(LIMITS, 0)
    return {name: int(count) for name, count in re.findall(r"(vmcnt|lgkmcnt)\((\d+)\)", line.text)}


def early_uses(lines, *, without=None):
    """The (load, use) pairs, as places in `lines`. `without` withdraws one leniency: "C6", "C9" or "R3"."""
    onward, pairs = successors(lines), set()
    facts = [(memory_kind(line), loaded(line), registers(line.text), wait_counts(line)) for line in lines]
    for load in sorted(reachable(lines)):
        kind, targets, _, _ = facts[load]
        counters = {"vector": ["vmcnt"], "flat": list(LIMITS)}.get(kind, ["lgkmcnt"]) if targets else []
        in_order = kind == "vector" or (kind == "lds" and without != "C6")
        for counter in counters:
            seen, pending = set(), [(n, 0) for n in onward[load]]
            while pending:
                state = n, younger = pending.pop()
                if state in seen:
                    continue
                seen.add(state)
                other_kind, other_targets, touched, waits = facts[n]
                if other_kind == kind and kind in ("vector", "lds") and without != "R3" and other_targets:
                    reads_result = lines[n].mnemonic.startswith("buffer_atomic")
                    touched = touched if reads_result else registers(", ".join(lines[n].operands[1:]))
                if touched & targets:
                    pairs.add((load, n))
                if waits.get(counter, 99) <= (younger if in_order else 0):
                    continue
                younger = min(younger + (in_order and other_kind == kind), LIMITS[counter])
                if younger < LIMITS[counter] or without == "C9":
                    pending += [(successor, younger) for successor in onward[n]]
    return pairs

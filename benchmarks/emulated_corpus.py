"""Runs hand-written amd-aiter kernels against NumPy, and looks for instructions that the emulator would refuse.

It fails on a wrong value, on a finding other than those that docs/emulator-evidence.md shows to be real, and on any
instruction of a gfx942 or gfx950 kernel in the corpus that cannot be emulated.
"""

import sys
from collections import Counter
from collections.abc import Iterator

import numpy as np

from benchmarks import aiter_workloads
from benchmarks.packages import VERSIONS, wheel
from drywarp.binary.code_object import CodeObject
from drywarp.binary.find import find_items
from drywarp.binary.items import GpuCode
from drywarp.emulator.amdgpu.ops import decode
from drywarp.emulator.amdgpu.registers import EMULATED_ARCHS
from drywarp.isa.encodings import Encodings
from drywarp.isa.listing import listing
from drywarp.system.text import counted
from drywarp.toolchain.archs import Arch

# By file: the rule and the two offsets of each finding.
REAL = {
    "gfx942/layer_norm": {("W1", 1884, 1740)},
    "gfx942/i8gemm/I8gemm_bf16_perTokenI8_BpreShuffle_128x128": {("W1", 4616, 10020), ("W5", 4092, 11308)},
    "gfx950/f8_block_scale_mi350_x32": {
        ("W1", 2752, 3028),
        ("W1", 7128, 3028),
        ("W1", 7128, 7336),
        ("W5", 2576, 3036),
        ("W5", 6884, 3420),
        ("W5", 6884, 7360),
    },
    "gfx950/fmha_v3_fwd/fwd_hd128_bf16_causal": {("W1", 16820, 1292), ("W3", 7572, 2088), ("W5", 7444, 1124)},
}


def wrong_runs() -> Iterator[str]:
    for name, workload in aiter_workloads.WORKLOADS.items():
        try:
            report = workload(aiter_workloads.kernel(name))
        except AssertionError as error:
            yield f"{name} disagrees with NumPy: {error}"
            continue
        found = {(each.rule, *(site.offset for site in each.sites)) for each in report.findings}
        print(f"{name}: agrees with NumPy, with {counted(len(found), 'finding')}")
        if found != REAL.get(name, set()):
            yield f"{name} gives {sorted(found)}, and not the findings that were read:\n{report}"


def refusals() -> Iterator[str]:
    encodings, kernels = {arch: Encodings() for arch in EMULATED_ARCHS}, 0
    for item in find_items(list(map(wheel, VERSIONS)), list(map(Arch, EMULATED_ARCHS))):
        if isinstance(item, GpuCode) and item.arch.name in encodings:
            code_object = CodeObject(item.data)
            kernels += sum(bool(kernel.size) for kernel in code_object.kernels)
            for text in code_object.texts():
                for function in (*code_object.kernels, *code_object.functions):
                    if (start := function.address - text.address) >= 0:
                        encodings[item.arch.name].split(text.data[start : start + function.size])

    mnemonics, refused = set(), Counter()
    for arch, distinct in encodings.items():
        words = distinct.words(0)
        code = words[4 * np.arange(words.shape[1]) < distinct.sizes(0)[:, None]].tobytes()
        for listed in listing(arch, code, 0):
            decoded = decode(listed, arch, keeps_half=False)
            mnemonics.add(decoded.mnemonic)
            if decoded.refusal:
                refused[f"{arch} {decoded.mnemonic}: {decoded.refusal}"] += 1
    count = sum(distinct.count for distinct in encodings.values())
    print(
        f"{kernels:,} kernels have {len(mnemonics)} mnemonics in {count:,} encodings; {refused.total()} are refused"
    )
    return (f"{reason} ({times:,} encodings)" for reason, times in refused.items())


if __name__ == "__main__":
    sys.exit("\n".join([*wrong_runs(), *refusals()]) or 0)

"""Random programs, judged by comparing every pair of accesses, byte by byte."""

import itertools
import random
from collections import Counter, defaultdict
from typing import NamedTuple

import numpy as np

from tests.support.emulate import assembled

WAVES, GROUPS, PROGRAMS = 3, 2, 400
LDS_NAMES = {1: ("u8", "b8"), 2: ("u16", "b16"), 4: ("b32", "b32"), 8: ("b64", "b64"), 16: ("b128", "b128")}
GLOBAL_NAMES = {
    1: ("ubyte", "byte"),
    2: ("ushort", "short"),
    4: ("dword",) * 2,
    8: ("dwordx2",) * 2,
    16: ("dwordx4",) * 2,
}


class Access(NamedTuple):
    space: str  # "lds", "global", or "copy" from global memory to LDS
    action: str
    size: int
    offset: int
    lane_step: int
    wave_step: int
    group_step: int
    lanes: int
    value: int  # of every byte that it writes

    def places(self, group, wave):
        start = self.offset + wave * self.wave_step + group * self.group_step
        lanes = (lane for lane in range(64) if self.lanes >> lane & 1)
        return {start + lane * self.lane_step + byte for lane in lanes for byte in range(self.size)}


def random_access(rng):
    space = rng.choice(["lds", "lds", "global", "global", "copy"])
    action = "write" if space == "copy" else rng.choice(["read", "read", "write", "write", "atomic"])
    size = 4 if space == "copy" or action == "atomic" else rng.choice(list(LDS_NAMES))
    lanes = rng.choice([(1 << 64) - 1, 0xFF, 1, rng.getrandbits(16), rng.getrandbits(64)])
    lane_step = 4 if space == "copy" else size * rng.choice([0, 1, 1, 1, 3])
    unit = 4 if action == "atomic" or space == "copy" else 1
    offset = rng.choice([0, 0, 4096, unit * rng.randrange(200), 4096 + unit * rng.randrange(200)])
    wave_step = rng.choice([0, unit, 64, *[8192] * 7])
    group_step = rng.choice([0, 16, *[1 << 15] * 8]) * (space == "global")
    value = 0 if space == "copy" else rng.choice([1, 1, 2])
    return Access(space, action, size, offset, lane_step, wave_step, group_step, lanes, value)


def random_program(rng):
    steps = []
    for _ in range(rng.randrange(2, 9)):
        steps.append(random_access(rng))
        if rng.random() < 0.5:
            steps.append(("wait", rng.choice([0, 0, 1, 63]), rng.choice([0, 0, 1, 15])))
        if rng.random() < 0.5:
            steps.append(("barrier",))
    return steps


def text_of(step):
    if not isinstance(step, Access):
        return "s_barrier" if step[0] == "barrier" else f"s_waitcnt vmcnt({step[1]}) lgkmcnt({step[2]})"
    lines = [
        "s_mov_b64 exec, -1 | v_and_b32 v2, 63, v0",
        f"s_mul_i32 s8, s3, {step.wave_step} | s_mul_i32 s9, s2, {step.group_step} | s_add_u32 s8, s8, s9",
        f"s_add_u32 s8, s8, {step.offset} | v_mul_u32_u24 v2, {step.lane_step}, v2",
        *(f"v_mov_b32 v{4 + n}, {step.value * 0x01010101}" for n in range(4)),
        "s_mov_b32 m0, s8" if step.space == "copy" else "v_add_u32 v2, s8, v2",
        f"s_mov_b32 exec_lo, {step.lanes & 0xFFFFFFFF} | s_mov_b32 exec_hi, {step.lanes >> 32}",
    ]
    first = 4 if step.action != "read" else 8 if step.space == "lds" else 12
    data = f"v[{first}:{first + (step.size - 1) // 4}]"
    return " | ".join([*lines, {
        ("copy", "write"): "global_load_lds_dword v2, s[4:5]",
        ("lds", "read"): f"ds_read_{LDS_NAMES[step.size][0]} {data}, v2",
        ("lds", "write"): f"ds_write_{LDS_NAMES[step.size][1]} v2, {data}",
        ("lds", "atomic"): "ds_add_u32 v2, v4",
        ("global", "read"): f"global_load_{GLOBAL_NAMES[step.size][0]} {data}, v2, s[6:7]",
        ("global", "write"): f"global_store_{GLOBAL_NAMES[step.size][1]} v2, {data}, s[6:7]",
        ("global", "atomic"): "global_atomic_add v2, v4, s[6:7]",
    }[step.space, step.action]])  # fmt: skip


def retirements(steps):
    """For each access, the step of the wait that retires it."""
    retired, queues = defaultdict(lambda: len(steps)), ([], [])
    for index, step in enumerate(steps):
        if isinstance(step, Access):
            queues[step.space == "lds"].append(index)
        elif step[0] == "wait":
            for queue, count in zip(queues, step[1:], strict=True):
                while len(queue) > count:
                    retired[queue.pop(0)] = index
    return retired


def racy_kinds(steps):
    retired = retirements(steps)
    barriers = [index for index, step in enumerate(steps) if step == ("barrier",)]
    events = [
        (index, group, wave, step, step.places(group, wave))
        for index, step in enumerate(steps)
        if isinstance(step, Access)
        for group in range(GROUPS)
        for wave in range(WAVES)
    ]
    kinds = set()
    for (i, group, wave, a, places), (j, other_group, other_wave, b, other_places) in itertools.combinations(
        events, 2
    ):
        is_global = a.space == "global"
        if is_global != (b.space == "global") or (group != other_group and not is_global):
            continue
        is_harmless = a.action == b.action and (a.action != "write" or a.value == b.value)
        if is_harmless or not places & other_places:
            continue
        if group != other_group:
            is_ordered = False
        elif wave == other_wave:
            is_ordered = a.space == b.space or retired[i] < j
        else:
            is_ordered = any((i if is_global else retired[i]) < barrier < j for barrier in barriers)
        if not is_ordered:
            kinds.add("global-race" if is_global else "shared-race")
    return kinds


def test_verdict_is_that_of_comparing_every_pair(tmp_path):
    rng = random.Random(0)
    programs = {f"k{n}": random_program(rng) for n in range(PROGRAMS)}
    bodies = {name: " | ".join(map(text_of, steps)) for name, steps in programs.items()}
    module, tally = assembled(tmp_path, bodies, shared=1 << 15), Counter()
    for name, steps in programs.items():
        expected = racy_kinds(steps)
        tally.update(expected or ["clean"])
        for reverse in (False, True):
            source, out = np.zeros(256, np.uint8), np.zeros(1 << 16, np.uint8)
            report = module[name].launch(source, out, grid=GROUPS, block=64 * WAVES, reverse=reverse)
            found = {each.kind for each in report.findings if each.kind != "uninitialized-shared"}
            assert found == expected, (steps, reverse, report.findings)
    assert min(tally[each] for each in ("clean", "shared-race", "global-race")) > PROGRAMS // 10

"""Random programs give each thread what it would compute alone, however their code is ordered and their rows shared."""

import random

import numpy as np
import pytest

import drywarp
from tests.emulator.ptx.compiled import of_text

REGISTERS, BLOCKS, FUEL = 12, 14, 40
OPERATIONS = {"add.u32": int.__add__, "xor.b32": int.__xor__, "mul.lo.u32": int.__mul__}


def random_block(rng, number):
    """Its steps, each with the bit of v0 that guards it or None, and where it goes by a bit of one register."""
    steps = [
        (
            rng.choice([None, None, rng.randrange(8)]),
            rng.choice([*OPERATIONS]),
            *rng.choices(range(REGISTERS), k=3),
        )
        for _ in range(rng.randrange(4))
    ]
    forward = rng.randrange(number + 1, BLOCKS + 1)
    return steps, rng.randrange(REGISTERS), rng.randrange(8), rng.randrange(BLOCKS + 1), forward


def text_of(blocks, results):
    lines = [f".reg .b32 v<{REGISTERS}>, fuel;", f"mov.u32 fuel, {FUEL};"]
    lines += [f"mad.lo.u32 v{n}, %t, {2 * n + 77}, {n};" for n in range(REGISTERS)]
    for number, (steps, decider, bit, taken, otherwise) in enumerate(blocks):
        lines.append(f"b{number}: sub.s32 fuel, fuel, 1;")
        for guard, operation, target, a, b in steps:
            if guard is not None:
                lines.append(f"and.b32 %r0, v0, {1 << guard}; setp.ne.u32 %p0, %r0, 0; @%p0")
            lines.append(f"{operation} v{target}, v{a}, v{b};")
        lines.append(f"and.b32 %r0, v{decider}, {1 << bit}; setp.ne.u32 %p0, %r0, 0;")
        lines.append(f"setp.gt.and.s32 %p0, fuel, 0, %p0; @%p0 bra b{taken};")
        lines += [f"bra b{otherwise};"] * (otherwise != number + 1)
    lines += [f"b{BLOCKS}: activemask.b32 %r0;", *(f"mad.lo.u32 %r0, %r0, 31, v{n};" for n in results)]
    return "\n".join([*lines, "st.global.u32 [%out], %r0;"])


def alone(blocks, results, thread):
    values, number, fuel = [thread * (2 * n + 77) + n for n in range(REGISTERS)], 0, FUEL
    while number < BLOCKS:
        steps, decider, bit, taken, otherwise = blocks[number]
        fuel -= 1
        for guard, operation, target, a, b in steps:
            if guard is None or values[0] >> guard & 1:
                values[target] = OPERATIONS[operation](values[a], values[b]) % 2**32
        number = taken if values[decider] >> bit & 1 and fuel > 0 else otherwise
    total = 2**32 - 1  # every lane is there again at the end
    for n in results:
        total = (31 * total + values[n]) % 2**32
    return total


@pytest.mark.parametrize("seed", range(4))
def test_every_thread_takes_its_own_path(tmp_path, seed):
    rng = random.Random(seed)
    for _ in range(40):
        blocks, results = [random_block(rng, n) for n in range(BLOCKS)], rng.sample(range(REGISTERS), 2)
        out = np.zeros(64, np.uint32)
        kernel = drywarp.load(of_text(tmp_path, text_of(blocks, results)))["kernel"]
        assert kernel.launch(out, grid=1, block=64).status == "passed"
        assert list(out) == [alone(blocks, results, thread) for thread in range(64)], text_of(blocks, results)

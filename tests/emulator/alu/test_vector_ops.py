"""Each vector instruction against its reference, in several modes and with lanes switched off."""

import math
import random

import pytest
from numpy.testing import assert_array_equal

from drywarp.emulator.amdgpu.registers import DEFAULT_MODE, LANES
from tests.emulator.alu.bench import EVERY_LANE, EXEC, Bench, printed
from tests.emulator.alu.reference import conversions, floating, integer
from tests.emulator.alu.reference.numbers import NEAREST, Mode, Real
from tests.support.sweeps import sample

ROWS = [*integer.rows(), *floating.rows(), *conversions.rows()]
# Between them, each field has each of its values, and those for f32 differ from those for f64 and f16.
MODES = (DEFAULT_MODE, DEFAULT_MODE, DEFAULT_MODE, 0x3F9, 0x0FE, 0x80_0397, 0x160, 0x80_03C0, 0x231)
RESULT, MASK_IN, MASK_OUT = 96, 10, 12
CONSTANT = 0x4049_C123


def line(row, clamp):
    def named(slot, first, mask):
        if slot.role == "k":
            return hex(CONSTANT % (1 << slot.bits))
        return f"s[{mask}:{mask + 1}]" if slot.role == "mask" else f"v[{first}:{first + slot.registers - 1}]"

    shown = ("", "mask", "k", "scale")
    results = [named(slot, RESULT, MASK_OUT) for slot in row.results if slot.role in shown]
    sources = [named(slot, 32 * n, MASK_IN) for n, slot in enumerate(row.sources) if slot.role in shown]
    return f"{row.name} {', '.join(results + sources)} {row.modifiers} {'clamp' * clamp}"


def clamps(row):
    return (False, True) if "clamp" in row.notes else (False,)


def fill(bench, n, slot, chance):
    """Gives a source a value in each lane, and returns their bits."""
    if slot.role in ("k", "lane"):
        return [CONSTANT] * LANES if slot.role == "k" else range(LANES)
    if slot.role == "mask":
        return [bench.pair(MASK_IN) >> lane & 1 for lane in range(LANES)]
    if slot.role == "scale":
        exponents = chance.choices([0, 1, 254, 255, *range(115, 140)], k=LANES)
        values = [chance.getrandbits(32) & 0x807F_FFFF | exponent << 23 for exponent in exponents]
    else:
        values = [slot.join(slot.format.sample(chance) for _ in range(slot.count or 1)) for _ in range(LANES)]
        first_source = bench.lanes(0, slot.registers)
        values[::8] = [value % (1 << slot.bits) for value in first_source[::8]]
        values = [
            value | chance.getrandbits(32 * slot.registers - slot.bits) << slot.bits for value in values
        ]
    bench.set_lanes(RESULT if slot.role == "old" else 32 * n, slot.registers, values)
    return values


def flushed(row, real, number, mode, *, results):
    if not isinstance(real, Real) or real.bits < 16 or "raw" in row.notes:
        return number
    always = "flush" in row.notes and real is row.results[0].format
    return real.flushed(number) if always or not mode.keeps(real.name, results=results) else number


def compute(row, mode, lane_bits):
    values = []
    for slot, bits in zip(row.sources, lane_bits, strict=True):
        numbers = [
            flushed(row, slot.format, slot.format.value(each), mode, results=False)
            for each in slot.split(bits)
        ]
        values.append(numbers if slot.count else numbers[0])
    returned = row.function(*values, **({"mode": mode} if row.takes_mode else {}))
    return values, returned if isinstance(returned, tuple) else (returned,)


def agrees(row, layout, exact, code, mode, clamp):
    if not isinstance(layout, Real):
        return code == layout.code(layout.saturated(exact) if clamp else exact)
    direction = (
        NEAREST if "nearest" in row.notes else mode.rounding("f64" if "wide" in row.notes else layout.name)
    )
    rounded = layout.rounded(exact, direction, saturate=mode.saturates and layout.bits < 32)
    wanted = layout.code(flushed(row, layout, rounded, mode, results=True))
    if math.isnan(layout.value(wanted)):
        return math.isnan(layout.value(code))
    is_rough = "approx" in row.notes and rounded != exact and math.isfinite(rounded)
    return abs(code - wanted) <= is_rough


def check_register(row, exact, before, after, mode, clamp):
    slot = row.results[0]
    offset = 16 * ("high" in row.notes)
    pairs = zip(exact if isinstance(exact, list) else [exact], slot.split(after >> offset), strict=True)
    outside = ~((1 << slot.bits) - 1 << offset)
    is_rest_right = after & outside == (before & outside if "keep" in row.notes else 0)
    return is_rest_right and all(agrees(row, slot.format, *pair, mode, clamp) for pair in pairs)


def check(row, mode, active, clamp, chance):
    bench = Bench(row.arch, mode.bits, chance.getrandbits(32))
    bench.set_pair(EXEC, active)
    sources = [fill(bench, n, slot, chance) for n, slot in enumerate(row.sources)]
    count = 0 if row.results[0].role else row.results[0].registers
    vectors, scalars, before = bench.v.copy(), bench.s.copy(), bench.lanes(RESULT, count)
    after, mask = bench.run(line(row, clamp)).lanes(RESULT, count), 0
    for lane, lane_bits in enumerate(zip(*sources, strict=True)):
        if not active >> lane & 1:
            assert after[lane] == before[lane]
            continue
        values, results = compute(row, mode, lane_bits)
        mask |= (results[-1] & 1) << lane if row.results[-1].role else 0
        is_right = not count or check_register(row, results[0], before[lane], after[lane], mode, clamp)
        assert is_right, f"{values} in mode {mode.bits:#x} gave {after[lane]:#x}, not {results[0]}"
    for first in ({"mask": MASK_OUT, "exec": EXEC}[slot.role] for slot in row.results if slot.role):
        scalars[first : first + 2] = mask % (1 << 32), mask >> 32
    vectors[RESULT : RESULT + count] = bench.v[RESULT : RESULT + count]
    assert_array_equal(bench.s, scalars)
    assert_array_equal(bench.v, vectors)


@pytest.fixture(scope="module")
def _assembled():
    for arch in ("gfx942", "gfx950"):
        printed(arch, *(line(row, clamp) for row in ROWS if row.arch == arch for clamp in clamps(row)))


@pytest.mark.usefixtures("_assembled")
@pytest.mark.parametrize("row", sample(ROWS, 4), ids=str)
def test_agrees_with_the_reference(row):
    chance = random.Random(str(row))
    has_floats = any(isinstance(slot.format, Real) for slot in row.results + row.sources)
    modes = MODES[2::5] if row.results[0].count > 4 else MODES if has_floats else MODES[:3]
    for n, mode in enumerate(modes):
        active = chance.getrandbits(LANES) | chance.getrandbits(LANES) if n % 3 == 1 else EVERY_LANE
        for clamp in clamps(row):
            check(row, Mode(mode), active, clamp, chance)

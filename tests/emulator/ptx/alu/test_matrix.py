"""mma and wmma.mma against NumPy."""

import numpy as np
import pytest

from drywarp.emulator.ptx.alu.lower import lower
from drywarp.emulator.ptx.matrix.layouts import wmma_fragment
from drywarp.emulator.ptx.matrix.shapes import PRODUCTS
from drywarp.emulator.ptx.operation import LANES, Bundle, Immediate
from drywarp.isa.instruction import UnknownInstructionError
from tests.emulator.ptx.alu.bench import Bench, assemble
from tests.emulator.ptx.alu.fragments import BITS, is_fourfold, places
from tests.emulator.ptx.alu.products import Problem, problems
from tests.support.sweeps import sample

HALVES = PRODUCTS["mma", "m16n8k16", "f32", "f16", "f16", "f32"]


def computed(problem):
    bench = Bench()
    for register, codes in problem.sources.items():
        bench.write(register, codes)
    bench.run(problem.instruction)
    return [bench.read(register) for register in problem.instruction.operands[0].parts]


def with_operand(problem, position, operand):
    operands = problem.instruction.operands
    problem.instruction = problem.instruction._replace(
        operands=(*operands[:position], operand, *operands[position + 1 :])
    )
    return problem


@pytest.fixture(scope="module")
def every_problem():
    return list(problems())


def traits(problem):
    """What selects code in its handler. A compilation is slow, so only a problem with a new trait is run."""
    opcode, shape, d, a, b, c = problem.product
    layout = (
        opcode,
        shape,
        BITS[a],
        *(each for each in problem.instruction.suffixes if each in ("row", "col")),
    )
    return {
        layout,
        ("a", a),
        ("b", b),
        (opcode, d, c, is_fourfold(problem.product)),
        problem.instruction.suffixes[-2],
    }


@pytest.mark.parametrize("opcode", ["mma", "mma.sp", "wmma"])
def test_every_layout_and_type(opcode, every_problem):
    seen, chosen = set(), []
    for problem in every_problem:
        chosen += [problem] if traits(problem) - seen and problem.product.opcode == opcode else []
        seen |= traits(problem)
    assert chosen
    for problem in sample(chosen, 4):
        assert computed(problem) == list(problem.results.values()), problem.instruction.suffixes


def test_ptxas_accepts_every_product(every_problem, tmp_path):
    assert assemble([each.instruction for each in every_problem], tmp_path) == []


def test_loads_and_stores_get_the_fragments_that_products_use():
    for product in (each for each in PRODUCTS.values() if each.opcode == "wmma"):
        m, n, k = product.shape
        for matrix, shape in zip("abcd", [(m, k), (k, n), (m, n), (m, n)], strict=True):
            _, items, element = wmma_fragment(str(product.shape), matrix, getattr(product, matrix))
            expected = np.stack(places(product, matrix, (1, *shape))[1:], axis=2).tolist()
            assert [[list(element(lane, item)) for item in range(items)] for lane in range(LANES)] == expected


@pytest.mark.parametrize("suffixes", [(), ("satfinite",)])
def test_integers_wrap_or_saturate(suffixes):
    problem = Problem(
        PRODUCTS["mma", "m16n8k32", "s32", "u8", "u8", "s32"], *suffixes, a=255, b=255, c=2**31 - 9
    )
    assert computed(problem) == [[2**31 - 1 if suffixes else 2**31 - 9 + 32 * 255**2] * LANES] * 4


@pytest.mark.parametrize(("rounding", "steps"), [("rn", 0), ("rp", 4), ("rz", 0)])
def test_f64_rounds_each_step_as_told(rounding, steps):
    problem = Problem(PRODUCTS["wmma", "m8n8k4", *["f64"] * 4], rounding, a=1e-20, b=1.0, c=1.0)
    assert computed(problem) == [[(0x3FF << 52) + steps] * LANES] * 2


def test_tf32_ignores_its_low_bits():
    problem = Problem(
        PRODUCTS["mma", "m16n8k4", "f32", "tf32", "tf32", "f32"], a=1 + 2**-10 - 2**-23, b=1, c=0
    )
    assert computed(problem) == [[0x40800000] * LANES] * 4


def test_c_may_be_constants_and_d_may_be_a():
    problem = with_operand(
        Problem(HALVES, c=2), 3, Bundle((Immediate(0x40000000, is_code=True, bits=32),) * 4)
    )
    assert computed(with_operand(problem, 0, problem.instruction.operands[1])) == list(
        problem.results.values()
    )


@pytest.mark.parametrize(
    "problem",
    [
        lambda: Problem(HALVES, "satfinite"),
        lambda: Problem(HALVES, "kind::f8f6f4"),
        lambda: Problem(HALVES, orders=("col", "row")),
        lambda: with_operand(Problem(HALVES), 3, Bundle((Immediate(0),))),
        lambda: with_operand(Problem(HALVES._replace(opcode="mma.sp")), 5, Immediate(4)),
    ],
)
def test_what_is_not_modelled_is_refused(problem):
    with pytest.raises(UnknownInstructionError):
        lower(problem().instruction)

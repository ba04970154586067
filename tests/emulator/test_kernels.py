"""Realistic kernels give the right values and no finding, however they were compiled."""

import functools
import itertools

import pytest

import drywarp
from tests.emulator.kernels import ARCHS, CASES, LEVELS, assembly, make_case
from tests.support.sweeps import FULL

BUILDS = list(itertools.product(ARCHS, LEVELS) if FULL else zip(itertools.cycle(ARCHS), LEVELS))


@functools.cache
def module(arch, level):
    return drywarp.load(assembly(arch, level))


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize(("arch", "level"), BUILDS)
def test_a_kernel_agrees_with_its_reference(arch, level, name):
    case = make_case(name)
    report = case.launch(module(arch, level))
    assert not report.findings, str(report)
    case.check()


@pytest.mark.parametrize("name", CASES)
def test_a_kernel_with_no_race_is_right_in_any_schedule(name):
    case = make_case(name)
    case.launch(module("gfx942", "-O3"), checks=False, reverse=True, late_loads=True)
    case.check()


def test_every_kernel_has_a_case():
    assert sorted(module("gfx942", "-O3")) == sorted(CASES)

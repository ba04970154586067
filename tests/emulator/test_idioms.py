import re
from pathlib import Path

import numpy as np
import pytest

import drywarp
from tests.support.compilers import compile_hip
from tests.support.emulate import verdicts, zeros

SOURCE = Path(__file__).with_name("idioms.hip")
NAMES = re.findall(r"^IDIOM\((\w+)\)", SOURCE.read_text(), re.MULTILINE)


@pytest.fixture(scope="module", params=["-O0", "-O2"])
def module(request, tmp_path_factory):
    return drywarp.load(compile_hip(SOURCE, tmp_path_factory.mktemp("idioms"), request.param))


@pytest.mark.parametrize("name", NAMES)
def test_idiom(module, name):
    numbers = np.arange(4096, dtype=np.int32)
    arrays = (numbers, np.zeros_like(numbers), np.zeros_like(numbers))
    report = module[name].launch(*arrays, grid=4, block=256, max_instructions=2_000_000)
    if name.startswith("racy"):
        assert report.status == "failed"
        assert {each.kind for each in report.findings} <= {
            "shared-race",
            "global-race",
            "uninitialized-shared",
        }
    else:
        assert not report.findings


def test_lanes_that_all_count_in_one_place_may_mean_to_count_once(module):
    out = zeros()
    assert verdicts(module["all_lanes_count"].launch(out, grid=1, block=64)) == [
        ("global-race", "warning", "W11")
    ]
    assert not module["all_lanes_count"].launch(out, grid=1, block=1).findings
    assert out[0] == 2


def test_a_load_is_excused_only_as_the_guess_of_a_swap(module):
    report = module["load_that_is_no_guess"].launch(zeros(), zeros(), grid=3, block=1)
    assert ("global-race", "error", "W1") in verdicts(report)


@pytest.mark.parametrize(("threads", "expected"), [(100, []), (101, [("out-of-bounds", "warning", "B3")])])
def test_a_write_into_the_rounding_of_lds_is_seen(module, threads, expected):
    assert verdicts(module["past_the_array"].launch(zeros(), grid=1, block=threads)) == expected


def test_one_missing_barrier_is_one_finding_with_no_source_lines(module):
    (finding,) = module["unrolled_sum"].launch(zeros(), grid=1, block=1024).findings
    assert (finding.kind, finding.sites[0].line) == ("shared-race", None)
